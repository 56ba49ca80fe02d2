//! The array whose element type is a value.

use super::contiguous::{copied, dense_order, not_contiguous};
use super::raw_parts::{hand_to, overlap};
use crate::array::Strided;
use crate::expr::Term;
use crate::{Copying, DType, Error, Expr, GpuArray, RawParts, Result, Scalar, View, ViewMut};
use cuda_safe::{Context, Stream};
use std::fmt;
use std::sync::Arc;

/// An owned array whose element type is known only at run time, as when it comes from a file or another library.
///
/// Its elements are of one [`Scalar`] type. It can have any layout, and can be read-only. To compute, name the type or
/// [`cast`](Self::cast):
///
/// ```
/// use gpuarray::{DType, DynArray, GpuArray};
/// let any = DynArray::from(GpuArray::from_slice(&[1u8, 2, 3])?);
/// assert_eq!(any.dtype(), DType::U8);
/// assert_eq!(any.view::<u8>()?.to_vec()?, [1, 2, 3]);
/// assert_eq!(any.cast::<f32>().mean().item()?, 2.0);
/// # Ok::<(), gpuarray::Error>(())
/// ```
pub struct DynArray {
    pub(super) strided: Arc<Strided>,
    marked_read_only: bool,
}

pub(super) fn require_scalar(operation: &str, dtype: DType) -> Result<()> {
    match dtype {
        DType::Opaque(_) => Err(Error::argument(format!("{operation}: {dtype} is not a scalar type"))),
        _ => Ok(()),
    }
}

impl DynArray {
    pub(super) fn new(strided: Arc<Strided>, marked_read_only: bool) -> Self {
        Self { strided, marked_read_only }
    }

    /// Takes over memory in any layout that `owner` keeps alive. If elements may overlap, the array is read-only.
    ///
    /// `owner` is dropped on an error, if there are no elements, or once the array is dropped and our work on it is done.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for [`DType::Opaque`], and those of [adopting memory](RawParts#adopting-memory).
    ///
    /// # Safety
    ///
    /// See [`RawParts`].
    pub unsafe fn from_raw_parts(dtype: DType, parts: &RawParts, owner: impl Send + 'static) -> Result<Self> {
        require_scalar("from_raw_parts", dtype)?;
        // SAFETY: the caller's promise.
        Ok(Self::new(unsafe { parts.adopt("from_raw_parts", dtype, owner) }?, false))
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.strided.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.strided.layout.shape
    }

    /// How many elements apart neighbours along each axis are.
    pub fn strides(&self) -> &[isize] {
        &self.strided.layout.strides
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.strided.layout.len()
    }

    /// Whether an axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The context in which the memory lives.
    pub fn context(&self) -> &Context {
        self.strided.memory().context()
    }

    /// False if its producer marked it read-only, or its elements may overlap.
    #[doc(alias = "writeable")]
    pub fn is_writable(&self) -> bool {
        self.why_read_only().is_none()
    }

    /// A view of the whole.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the elements are not `T`s.
    pub fn view<T: Scalar>(&self) -> Result<View<'_, T>> {
        self.require::<T>("view")?;
        Ok(View::new(self.strided.clone()))
    }

    /// [`view`](Self::view) of an array that [is writable](Self::is_writable).
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the elements are not `T`s, or the array is read-only.
    pub fn view_mut<T: Scalar>(&mut self) -> Result<ViewMut<'_, T>> {
        self.require::<T>("view_mut")?;
        self.require_writable("view_mut")?;
        Ok(ViewMut::new(self.strided.clone()))
    }

    /// The values as `T`s, whatever their type: see [`GpuArray::cast`].
    #[doc(alias = "astype")]
    pub fn cast<T: Scalar>(&self) -> Expr<'_, T> {
        Expr::new(Term::Array(self.strided.clone()).cast(DType::of::<T>()))
    }

    /// The typed array. It can keep the memory if that is writable, and row-major or column-major.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the elements are not `T`s, or it takes a copy and `copying` is [`Copying::Never`].
    pub fn into_array<T: Scalar>(self, copying: Copying) -> Result<GpuArray<T>> {
        self.require::<T>("into_array")?;
        let order = dense_order(&self.strided.layout);
        let obstacle = self.why_read_only().or_else(|| order.is_none().then(|| not_contiguous(&self.strided.layout)));
        match copying.decide("into_array", obstacle)? {
            true => copied(&self.strided, order.unwrap_or_default()).map(GpuArray::new),
            false => Ok(GpuArray::new(self.strided)),
        }
    }

    /// See [`GpuArray::hand_to`].
    pub fn hand_to(&self, stream: &Stream) -> Result<RawParts> {
        hand_to(&self.strided, stream)
    }

    fn require<T: Scalar>(&self, operation: &str) -> Result<()> {
        match (self.dtype(), DType::of::<T>()) {
            (held, wanted) if held == wanted => Ok(()),
            (held, wanted) => {
                Err(Error::argument(format!("{operation}: the array holds {held}, not {wanted}; `cast` converts it")))
            }
        }
    }

    pub(super) fn require_writable(&self, operation: &str) -> Result<()> {
        self.why_read_only().map_or(Ok(()), |cause| Err(Error::argument(format!("{operation}: {cause}"))))
    }

    fn why_read_only(&self) -> Option<String> {
        match self.marked_read_only {
            true => Some("the array's producer marked it read-only".into()),
            false => overlap(&self.strided.layout),
        }
    }
}

impl<T: Scalar> From<GpuArray<T>> for DynArray {
    fn from(array: GpuArray<T>) -> Self {
        Self::new(array.strided, false)
    }
}

/// Prints the type and layout, and does not touch the device.
impl fmt::Debug for DynArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DynArray of {}, shape {:?}, strides {:?}", self.dtype(), self.shape(), self.strides())
    }
}
