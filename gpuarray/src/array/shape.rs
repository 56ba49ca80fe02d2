//! What an array tells about its shape and layout.

use super::GpuArray;
use crate::Element;
use crate::layout::Order;
use cuda_safe::Context;

stored_methods! {
    /// # Shape and layout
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

impl<T> GpuArray<T> {
    /// The order of the elements in memory; row-major where both apply.
    pub fn order(&self) -> Order {
        if self.strided.layout.is_dense(Order::RowMajor) { Order::RowMajor } else { Order::ColumnMajor }
    }
}
