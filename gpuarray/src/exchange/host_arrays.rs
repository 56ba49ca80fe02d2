//! Copies to and from ndarray's arrays.

use super::contiguous::dense_order;
use crate::expr::Term;
use crate::{Element, Error, GpuArray, Order, Result};
use ndarray::{Array, ArrayRef, Dimension, ShapeBuilder};

impl<T: Element> GpuArray<T> {
    /// A copy of an ndarray array or view in any layout. It is column-major if that is, and else row-major.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `array` is a broadcast whose copy the host cannot hold.
    #[doc(alias = "to_gpu")]
    pub fn from_ndarray<D: Dimension>(array: &ArrayRef<T, D>) -> Result<Self> {
        match (array.as_slice(), array.t().to_slice()) {
            (Some(values), _) => Self::from_shape_slice(array.shape(), values),
            (None, Some(values)) => Self::from_shape_slice_in(array.shape(), Order::ColumnMajor, values),
            (None, None) => {
                // A broadcast can stand for more elements than any memory holds.
                let mut values = Vec::new();
                values.try_reserve_exact(array.len()).map_err(|_| {
                    Error::argument(format!("from_ndarray: the host cannot hold a copy of shape {:?}", array.shape()))
                })?;
                values.extend(array.iter().copied());
                Self::from_shape_slice(array.shape(), &values)
            }
        }
    }
}

array_methods! {
    impl[T: Element] for T {
        /// Waits for the values, and returns them with `D`'s number of axes, or any for `IxDyn`. They are column-major if
        /// this is, and else row-major.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `D` has another number of axes, and those of [`to_vec`](Self::to_vec).
        #[doc(alias = "get", alias = "asnumpy")]
        pub fn to_ndarray[D: Dimension](&self) -> Result<Array<T, D>> {
            let term = self.term();
            let shape = term.shape()?;
            if let Some(rank) = D::NDIM.filter(|&rank| rank != shape.len()) {
                return Err(Error::shape(format!("to_ndarray: shape {shape:?} does not have {rank} axes")));
            }
            let mut extents = D::zeros(shape.len());
            extents.as_array_view_mut().iter_mut().zip(shape).for_each(|(to, &from)| *to = from);
            let by_columns = matches!(&term, Term::Array(array) if dense_order(&array.layout) == Some(Order::ColumnMajor));
            let values = if by_columns { self.t().to_vec() } else { self.to_vec() }?;
            Array::from_shape_vec(extents.set_f(by_columns), values)
                .map_err(|error| Error::shape(format!("to_ndarray: {error}")))
        }
    }
}
