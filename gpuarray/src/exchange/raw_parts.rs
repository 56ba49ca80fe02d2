//! Arrays as an address, a shape and strides.

use super::contiguous::{dense_order, not_contiguous};
use crate::array::{Storage, Strided};
use crate::eval::bad_index;
use crate::layout::{Layout, Order, Shape, Strides, checked_shape, count};
use crate::{DType, Element, Error, GpuArray, Result, View, ViewMut, WithStrides};
use cuda_safe::raw::{self, Memory};
use cuda_safe::{Context, Stream};
use std::sync::Arc;

/// Where an array's elements lie in device memory. It owns nothing.
///
/// # Adopting memory
///
/// Whoever calls a `from_raw_parts` promises all of this:
///
/// - The bytes from the lowest element to the highest are memory that the current context can use. They stay so until
///   the `owner` is dropped or, for a view, until the work and the graphs that use the view are done.
/// - Others' work on the elements is complete, or comes before later work on the current stream.
/// - Meanwhile, others write the elements, or read what we write, only in turns that [`hand_to`](GpuArray::hand_to)
///   or a wait orders. A second array over the same memory counts as another library.
///
/// The call gives [`Error::Argument`] for an address that is null or misaligned, and [`Error::Shape`] for a layout that
/// leaves the address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawParts {
    address: u64,
    shape: Shape,
    strides: Strides,
}

/// The memory from the lowest element to the highest, and the layout within it.
pub(super) struct Extent {
    pub(super) start: u64,
    pub(super) bytes: usize,
    pub(super) layout: Layout,
}

impl RawParts {
    /// Elements that follow one another from `address`, in `order`.
    pub fn dense(address: u64, shape: impl AsRef<[usize]>, order: Order) -> Result<Self> {
        let Layout { shape, strides, .. } = Layout::dense(&checked_shape("RawParts", shape.as_ref(), 1)?, order);
        Ok(Self { address, shape, strides })
    }

    /// Elements in any layout. `address` is that of the one at index zero, and `strides` count elements.
    ///
    /// A column-major matrix with the leading dimension `ld` has the strides `[1, ld]`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is a stride for each axis.
    pub fn strided(address: u64, shape: impl AsRef<[usize]>, strides: impl AsRef<[isize]>) -> Result<Self> {
        let (shape, strides) = (checked_shape("RawParts", shape.as_ref(), 1)?, strides.as_ref());
        if shape.len() != strides.len() {
            return Err(Error::shape(format!("RawParts: shape {shape:?} and strides {strides:?} differ in length")));
        }
        Ok(Self { address, shape, strides: strides.into() })
    }

    /// The address of the element at index zero.
    #[doc(alias = "ptr", alias = "gpudata", alias = "data_ptr")]
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many elements apart neighbours along each axis are.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    pub(super) fn of(array: &Strided) -> Self {
        let Layout { shape, strides, .. } = array.layout.clone();
        Self { address: array.memory().address() + array.byte_offset() as u64, shape, strides }
    }

    /// Establishes the invariants of [`Layout`].
    pub(super) fn extent(&self, operation: &str, dtype: DType) -> Result<Extent> {
        let Self { address, shape, strides } = self;
        if dtype.size() == 0 {
            return Err(Error::argument(format!("{operation}: device memory cannot hold elements that have no size")));
        }
        if count(&checked_shape(operation, shape, dtype.size())?) == 0 {
            return Ok(Extent { start: 0, bytes: 0, layout: Layout::dense(shape, Order::RowMajor) });
        }
        if *address == 0 {
            return Err(Error::argument(format!("{operation}: the address is null, but shape {shape:?} is not empty")));
        }
        let measure = || {
            let (mut below, mut len, size) = (0isize, 1isize, dtype.size() as isize);
            for (&extent, &stride) in shape.iter().zip(strides) {
                let reach = stride.checked_mul(extent as isize - 1)?;
                len = len.checked_add(reach.checked_abs()?)?;
                below -= reach.min(0);
            }
            let bytes = len.checked_mul(size)? as usize;
            let start = address.checked_sub((below * size) as u64)?;
            start.checked_add(bytes as u64)?;
            // Any stride is valid along an axis of length 1, also one that would overflow later.
            let tame = |(&extent, &stride): (&usize, &isize)| if extent == 1 { stride.clamp(0, len) } else { stride };
            let strides = shape.iter().zip(strides).map(tame).collect();
            Some(Extent { start, bytes, layout: Layout { shape: shape.clone(), strides, offset: below } })
        };
        measure().ok_or_else(|| {
            Error::shape(format!(
                "{operation}: shape {shape:?} with strides {strides:?} at {address:#x} leaves the address space"
            ))
        })
    }

    /// # Safety
    ///
    /// As the [type](Self) says.
    pub(super) unsafe fn adopt(
        &self,
        operation: &str,
        dtype: DType,
        owner: impl Send + 'static,
    ) -> Result<Arc<Strided>> {
        let Extent { start, bytes, layout } = self.extent(operation, dtype)?;
        if !start.is_multiple_of(dtype.alignment() as u64) {
            return Err(Error::argument(format!(
                "{operation}: the address {:#x} is not aligned to the {} bytes that {dtype} needs",
                self.address,
                dtype.alignment()
            )));
        }
        let context = Context::current()?;
        // Its address may be null, which ours never are.
        if bytes == 0 {
            return Strided::allocate(operation, &context, &layout.shape, Order::RowMajor, dtype);
        }
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::from_raw(&context, start, bytes, owner) }?;
        // What the current stream waits for counts as a write, so that our other streams wait for it too.
        // SAFETY: no work is submitted.
        unsafe { raw::submit(&context, &[], &[&memory], |_| Ok(())) }?;
        Ok(Arc::new(Strided { storage: Storage::new(memory, None), layout, dtype }))
    }
}

/// Why threads that write different indices could race, if they could.
///
/// The exact question is NP-hard. This passes the layouts in which each axis steps over all the finer ones, as it does in
/// every slice and permutation of a dense array.
pub(super) fn overlap(layout: &Layout) -> Option<String> {
    let Layout { shape, strides, .. } = layout;
    let mut axes: Vec<_> = strides.iter().map(|stride| stride.unsigned_abs()).zip(shape).collect();
    axes.retain(|&(_, &extent)| extent > 1);
    axes.sort_unstable();
    let reach = axes.iter().try_fold(0, |reach, &(step, extent)| (step > reach).then(|| reach + step * (extent - 1)));
    (reach.is_none() && layout.len() > 0)
        .then(|| format!("the elements of shape {shape:?} with strides {strides:?} may overlap, so they are read-only"))
}

pub(super) fn hand_to(array: &Strided, stream: &Stream) -> Result<RawParts> {
    // The other library would never learn of it.
    bad_index::check(array)?;
    array.memory().hand_to(stream)?;
    Ok(RawParts::of(array))
}

/// # Raw memory and your own kernels
///
/// A row-major array is itself an argument of [`Kernel::launch`](cuda_safe::Kernel::launch), which passes its pointer.
impl<T: Element> View<'_, T> {
    /// Reads another library's memory in any layout, with no copy.
    ///
    /// # Errors
    ///
    /// Those of [adopting memory](RawParts#adopting-memory).
    ///
    /// # Safety
    ///
    /// See [`RawParts`].
    pub unsafe fn from_raw_parts(parts: &RawParts) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { parts.adopt("from_raw_parts", DType::of::<T>(), ()) }.map(Self::new)
    }
}

/// # Raw memory and your own kernels
///
/// A row-major array is itself an argument of [`Kernel::launch`](cuda_safe::Kernel::launch), which passes its pointer.
impl<T: Element> ViewMut<'_, T> {
    /// Writes another library's memory, with no copy.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for strides under which elements may overlap, and those of [adopting
    /// memory](RawParts#adopting-memory).
    ///
    /// # Safety
    ///
    /// See [`RawParts`].
    pub unsafe fn from_raw_parts(parts: &RawParts) -> Result<Self> {
        // SAFETY: the caller's promise.
        let array = unsafe { parts.adopt("from_raw_parts", DType::of::<T>(), ()) }?;
        match overlap(&array.layout) {
            Some(cause) => Err(Error::argument(format!("from_raw_parts: {cause}"))),
            None => Ok(Self::new(array)),
        }
    }
}

/// # Raw memory and your own kernels
///
/// A row-major array is itself an argument of [`Kernel::launch`](cuda_safe::Kernel::launch), which passes its pointer.
impl<T: Element> GpuArray<T> {
    /// Takes over row-major or column-major memory that `owner` keeps alive. A [`DynArray`](crate::DynArray) can own
    /// any layout.
    ///
    /// `owner` is dropped on an error, if there are no elements, or once the array is dropped and our work on it is done.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for any other layout, and those of [adopting memory](RawParts#adopting-memory).
    ///
    /// # Safety
    ///
    /// See [`RawParts`].
    pub unsafe fn from_raw_parts(parts: &RawParts, owner: impl Send + 'static) -> Result<Self> {
        // SAFETY: the caller's promise.
        let array = unsafe { parts.adopt("from_raw_parts", DType::of::<T>(), owner) }?;
        match dense_order(&array.layout) {
            Some(_) => Ok(Self::new(array)),
            None => Err(Error::argument(format!(
                "from_raw_parts: {}; a view or a `DynArray` takes any layout",
                not_contiguous(&array.layout)
            ))),
        }
    }
}

stored_methods! {
    impl[T: Element] for T {
        /// The address and layout, for another library that works on `stream`. Its later work there waits for ours.
        ///
        /// Call this again once that work is submitted: ours then waits for it. The host waits only if indices from data
        /// went into the values, to report a bad one.
        ///
        /// # Errors
        ///
        /// Any that was [found on the device](crate#errors) while the values were computed.
        #[doc(alias = "ptr", alias = "gpudata", alias = "data_ptr", alias = "raw_parts")]
        pub fn hand_to(&self, stream: &Stream) -> Result<RawParts> {
            hand_to(&self.strided, stream)
        }
    }
}

stored_methods! {
    impl[T: Element] for T {
        /// For a kernel of your own that reads any layout: passes the pointer, then each stride as a `long long`.
        pub fn with_strides(&self) -> WithStrides<'r, T> {
            WithStrides { view: self.view(), writable: false }
        }
    }
}

mutable_methods! {
    impl[T: Element] for T {
        /// [`with_strides`](Self::with_strides) for a kernel that writes.
        pub fn with_strides_mut(&mut self) -> WithStrides<'_, T> {
            WithStrides { view: self.view(), writable: true }
        }
    }
}
