//! Sliding windows, and the filters and interpolation that read an array's neighbourhoods.

mod boundary;
mod convolution;
mod direct;
mod filters;
mod gradient;
mod interpolation;
mod spectral;

pub use boundary::{Boundary, Overlap};
pub use interpolation::Interpolation;

use crate::expr::{Op, Term};
use crate::{Element, Error, Expr, Result};

/// The number of the first of the last `count` axes of `shape`.
fn first_of_last(operation: &str, shape: &[usize], count: usize, what: &str) -> Result<usize> {
    shape.len().checked_sub(count).ok_or_else(|| {
        Error::shape(format!("{operation}: the {what} are for {count} axes, but shape {shape:?} has {}", shape.len()))
    })
}

/// Every box of `sizes` in the last axes.
fn windows(operation: &str, mut source: Term, sizes: &[usize]) -> Result<Term> {
    let mut shape = source.shape()?.to_vec();
    let first = first_of_last(operation, &shape, sizes.len(), "sizes")?;
    if sizes.iter().zip(&shape[first..]).any(|(size, length)| !(1..=*length).contains(size)) {
        return Err(Error::shape(format!(
            "{operation}: a window of {sizes:?} must have elements, and fit in the last axes of shape {shape:?}"
        )));
    }
    for (axis, &size) in (first..).zip(sizes) {
        shape[axis] -= size - 1;
        shape.push(size);
        source = Term::node(Op::Windows(axis), source.dtype(), &shape, [source]);
    }
    Ok(source)
}

array_methods! {
    impl[T: Element] for T {
        /// Every box of `sizes` that fits in the last axes. Those axes then say where a box starts, and the box's own
        /// axes come after them. It is a view: nothing is stored for it.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1i32, 5, 2, 4])?;
        /// assert_eq!(x.windows([2]).to_vec()?, [1, 5, 5, 2, 2, 4]);
        /// assert_eq!(x.windows([3]).sum_axis(-1).to_vec()?, [8, 11]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "sliding_window_view", alias = "unfold", alias = "rolling", alias = "im2col")]
        pub fn windows(&self, sizes: impl AsRef<[usize]>) -> Expr<'r, T> {
            Expr::new(self.term().shaped_by(sizes.as_ref(), |source, sizes| windows("windows", source.clone(), sizes)))
        }
    }
}
