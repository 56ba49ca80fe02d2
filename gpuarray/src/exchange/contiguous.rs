//! Contiguous memory, for consumers that take no strides.

use crate::array::Strided;
use crate::expr::Term;
use crate::layout::{Layout, Order, Reindex};
use crate::{Element, Error, Result, View};
use std::sync::Arc;

/// Whether a conversion may copy the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "copy")]
pub enum Copying {
    /// Keeps the memory, or fails.
    Never,
    /// Keeps the memory if it can.
    IfNeeded,
    /// Makes new memory.
    Always,
}

impl Copying {
    /// Whether to copy, given what stands in the way of keeping the memory.
    pub(super) fn decide(self, operation: &str, obstacle: Option<String>) -> Result<bool> {
        match (self, obstacle) {
            (Self::Never, Some(obstacle)) => {
                Err(Error::argument(format!("{operation}: {obstacle}; `Copying::IfNeeded` allows a copy")))
            }
            (_, obstacle) => Ok(self == Self::Always || obstacle.is_some()),
        }
    }
}

/// The order in which the elements follow one another, if there is one; row-major where both apply.
pub(super) fn dense_order(layout: &Layout) -> Option<Order> {
    [Order::RowMajor, Order::ColumnMajor].into_iter().find(|&order| layout.is_dense(order))
}

pub(super) fn not_contiguous(Layout { shape, strides, .. }: &Layout) -> String {
    format!("shape {shape:?} with strides {strides:?} is not contiguous")
}

pub(super) fn transposed(array: &Strided) -> Arc<Strided> {
    array.reindexed(&Reindex::transpose(&array.layout.shape))
}

pub(super) fn copied(array: &Arc<Strided>, order: Order) -> Result<Arc<Strided>> {
    match order {
        Order::RowMajor => Term::Array(array.clone()).eval(),
        Order::ColumnMajor => Term::Array(transposed(array)).eval().map(|copy| transposed(&copy)),
    }
}

stored_methods! {
    impl[T: Element] for T {
        /// The same values, following one another in `order`. If that takes a copy, the view owns it.
        ///
        /// ```
        /// use gpuarray::{Copying, GpuArray, Order};
        /// let m = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
        /// assert!(m.t().contiguous(Order::RowMajor, Copying::Never).is_err());
        /// assert_eq!(m.t().contiguous(Order::RowMajor, Copying::IfNeeded)?.strides(), [2, 1]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] if it takes a copy, and `copying` is [`Copying::Never`].
        #[doc(alias = "ascontiguousarray", alias = "asfortranarray")]
        pub fn contiguous(&self, order: Order, copying: Copying) -> Result<View<'r, T>> {
            let obstacle = (!self.is_contiguous(order))
                .then(|| format!("{} in {order:?} order", not_contiguous(&self.strided.layout)));
            match copying.decide("contiguous", obstacle)? {
                true => copied(&self.strided, order).map(View::new),
                false => Ok(self.view()),
            }
        }
    }
}
