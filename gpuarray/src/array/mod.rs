//! Arrays in device memory, and views that borrow them.

mod kernel_args;
mod shape;
mod storage;
mod views;

pub use kernel_args::WithStrides;
pub(crate) use storage::{IndexFlag, Storage, Strided};

use std::marker::PhantomData;
use std::sync::Arc;

/// An array that owns its device memory. It is dense, in row-major order unless made otherwise.
///
/// `T` is the element type. The shape is a value, with up to [`MAX_RANK`](crate::MAX_RANK) axes. Operators and most
/// methods build an [`Expr`](crate::Expr), which runs when it is evaluated.
///
/// ```
/// use gpuarray::prelude::*;
/// let mut m = GpuArray::from_shape_slice([2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// m.update(|m| &m - m.mean_axis(0))?; // the means broadcast over the rows
/// assert_eq!(m.shape(), [2, 3]);
/// assert_eq!(m.slice(s![1])?.to_vec()?, [1.5, 1.5, 1.5]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Finding a method
///
/// Start with the [constructors](#constructors), [new arrays like this one](#new-arrays-like-this-one), [writing in
/// place](#writing-in-place), [shape and layout](#shape-and-layout) and [writable views](#writable-views).
/// [DLPack](#dlpack) and [raw memory](#raw-memory-and-your-own-kernels) share an array with other libraries. The search
/// box also knows NumPy's names.
///
#[doc = include_str!("../groups.md")]
///
/// A negative `axis` counts from the end. A method that returns an expression reports its errors at evaluation. Each
/// lists only its own, and the [crate's page](crate#errors) has those that any can give.
#[doc(alias = "GPUArray", alias = "ndarray")]
pub struct GpuArray<T> {
    pub(crate) strided: Arc<Strided>,
    element: PhantomData<T>,
}

/// Part of an array, or the same elements arranged otherwise, with no copy.
///
/// It borrows its array, and has that array's methods for reading. Their results borrow the array and not the view, so
/// a chain of calls needs no variables.
///
/// ```
/// use gpuarray::prelude::*;
/// let m = GpuArray::from_shape_slice([2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let column = m.t().slice(s![1])?;
/// assert_eq!((column.shape(), column.strides()), (&[2][..], &[3][..]));
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Finding a method
///
/// See [shape and layout](#shape-and-layout) for what a view tells about itself, and [`copy`](Self::copy) for an array
/// of its own.
///
#[doc = include_str!("../groups.md")]
///
/// A negative `axis` counts from the end. A method that returns an expression reports its errors at evaluation. Each
/// lists only its own, and the [crate's page](crate#errors) has those that any can give.
#[must_use = "a view leaves its array as it is"]
pub struct View<'a, T> {
    pub(crate) strided: Arc<Strided>,
    borrow: PhantomData<&'a [T]>,
}

/// A view that can be written.
///
/// ```
/// use gpuarray::prelude::*;
/// let mut m = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
/// m.slice_mut(s![0])?.fill(0)?;
/// assert_eq!(m.to_vec()?, [0, 0, 3, 4]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// No two of its indices name the same element, so it cannot be a broadcast:
///
/// ```compile_fail,E0599
/// # use gpuarray::prelude::*;
/// let mut row = GpuArray::<f32>::zeros([3])?;
/// row.broadcast([2, 3])?.assign(1.0)?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Finding a method
///
/// It adds [writing in place](#writing-in-place) and [writable views](#writable-views) to the methods of a [`View`].
///
#[doc = include_str!("../groups.md")]
///
/// A negative `axis` counts from the end. A method that returns an expression reports its errors at evaluation. Each
/// lists only its own, and the [crate's page](crate#errors) has those that any can give.
#[must_use = "a view leaves its array as it is"]
pub struct ViewMut<'a, T> {
    pub(crate) strided: Arc<Strided>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> GpuArray<T> {
    /// `strided` must be dense, hold `T`s, and be the only array of its storage.
    pub(crate) fn new(strided: Arc<Strided>) -> Self {
        Self { strided, element: PhantomData }
    }
}

impl<T> View<'_, T> {
    pub(crate) fn new(strided: Arc<Strided>) -> Self {
        Self { strided, borrow: PhantomData }
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.strided.clone())
    }
}

impl<T> ViewMut<'_, T> {
    pub(crate) fn new(strided: Arc<Strided>) -> Self {
        Self { strided, borrow: PhantomData }
    }
}
