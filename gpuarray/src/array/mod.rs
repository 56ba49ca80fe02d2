//! Arrays in device memory, and views that borrow them.

mod kernel_args;
mod storage;
mod views;

pub use kernel_args::WithStrides;
pub(crate) use storage::{IndexFlag, Storage, Strided};

use crate::Element;
use crate::layout::Order;
use cuda_safe::Context;
use std::marker::PhantomData;
use std::sync::Arc;

/// An array that owns its device memory. It is dense, in row-major order unless made otherwise.
///
/// Operators and methods on it build an [`Expr`](crate::Expr), which runs when it is evaluated.
#[doc(alias = "GPUArray", alias = "ndarray")]
pub struct GpuArray<T> {
    pub(crate) strided: Arc<Strided>,
    element: PhantomData<T>,
}

/// Part of an array, or the same elements arranged otherwise, with no copy.
#[must_use = "a view leaves its array as it is"]
pub struct View<'a, T> {
    pub(crate) strided: Arc<Strided>,
    borrow: PhantomData<&'a [T]>,
}

/// A view that can be written. No two of its indices name the same element, so it cannot be a broadcast:
///
/// ```compile_fail,E0599
/// # use gpuarray::prelude::*;
/// let mut row = GpuArray::<f32>::zeros([3])?;
/// row.broadcast([2, 3])?.assign(1.0)?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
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

    /// The order of the elements in memory; row-major where both apply.
    pub fn order(&self) -> Order {
        if self.strided.layout.is_dense(Order::RowMajor) { Order::RowMajor } else { Order::ColumnMajor }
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

stored_methods! {
    impl[T: Element] for T {
        /// The length of each axis.
        pub fn shape(&self) -> &[usize] {
            &self.strided.layout.shape
        }

        /// How many elements apart neighbours along each axis are. (NumPy counts bytes.)
        pub fn strides(&self) -> &[isize] {
            &self.strided.layout.strides
        }

        /// The number of axes.
        #[doc(alias = "rank")]
        pub fn ndim(&self) -> usize {
            self.strided.layout.shape.len()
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

        /// Whether the elements follow one another in memory, in the given order.
        #[doc(alias = "c_contiguous", alias = "f_contiguous")]
        pub fn is_contiguous(&self, order: Order) -> bool {
            self.strided.layout.is_dense(order)
        }

        /// The context in which the memory lives.
        pub fn context(&self) -> &Context {
            self.strided.memory().context()
        }
    }
}
