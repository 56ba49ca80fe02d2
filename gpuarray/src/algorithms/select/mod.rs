//! Results whose length depends on the data. They wait for that length, and so return arrays and not expressions.

pub(super) mod compact;

use crate::dtype::DType;
use crate::expr::Term;
use crate::layout::count;
use crate::{Element, Error, Expr, GpuArray, Result, Scalar, concatenate, s};
use compact::Selection;

fn filter(values: Term, mask: Term) -> Result<Term> {
    let (shape, selected) = (values.shape()?, mask.shape()?);
    let Some(row) = shape.strip_prefix(selected) else {
        return Err(Error::shape(format!(
            "filter: a mask of shape {selected:?} does not match the leading axes of shape {shape:?}"
        )));
    };
    let selection = Selection::new(&mask, &values)?;
    if row.is_empty() {
        return Ok(selection.of(values));
    }
    Ok(values.reshape(&[&[count(selected)], row].concat()).take_in_range(0, selection.positions()))
}

fn nonzero<'r>(values: Term) -> Result<Expr<'r, i64>> {
    let mask = values.cast(DType::Bool);
    Ok(Expr::new(Selection::new(&mask, &mask)?.positions()))
}

array_methods! {
    /// # Masks and sets
    ///
    /// Where the length of a result depends on the data, the call waits for the device and returns an array. It then
    /// has the errors of [`to_vec`](Self::to_vec).
    impl[T: Element] for T {
        /// The elements at which `mask` is true, in row-major order. It waits for the device to count them.
        ///
        /// As in NumPy's `x[mask]`, the mask has the shape of the leading axes, and one axis replaces those.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_shape_slice([3, 2], &[1, -2, -3, -4, 5, 6])?;
        /// assert_eq!(x.filter(x.greater(0))?.to_vec()?, [1, 5, 6]);
        /// let rows = x.filter(x.greater(0).any_axis(1))?;
        /// assert_eq!((rows.shape(), rows.to_vec()?), (&[2, 2][..], vec![1, -2, 5, 6]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the mask has another shape.
        #[doc(alias = "compress", alias = "extract", alias = "masked_select", alias = "copy_if")]
        pub fn filter(&self, mask: impl Into<Expr<'r, bool>>) -> Result<GpuArray<T>> {
            Expr::new(filter(self.term(), mask.into().term)?).eval()
        }
    }
}

array_methods! {
    impl[T: Scalar] for T {
        /// The row-major positions of the elements that are not zero, as [`take`](Self::take) reads them. It waits for
        /// the device to count them. [`argwhere`](Self::argwhere) gives an index for each axis.
        #[doc(alias = "flatnonzero")]
        pub fn nonzero(&self) -> Result<GpuArray<i64>> {
            nonzero(self.term())?.eval()
        }

        /// A row for each element that is not zero, which holds its index along each axis. It waits for the device to
        /// count them.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 2], &[0, 7, 5, 0])?;
        /// assert_eq!(m.argwhere()?.to_vec()?, [0, 1, 1, 0]); // at [0, 1] and at [1, 0]
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn argwhere(&self) -> Result<GpuArray<i64>> {
            let values = self.term();
            let (shape, positions) = (values.shape()?, nonzero(values.clone())?.insert_axis(1));
            let index = |axis: usize| &positions / count(&shape[axis + 1..]) as i64 % shape[axis] as i64;
            match shape.len() {
                0 => positions.slice(s![.., ..0]).eval(),
                rank => concatenate(1, (0..rank).map(index)).eval(),
            }
        }
    }
}
