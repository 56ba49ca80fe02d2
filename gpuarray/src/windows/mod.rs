//! Sliding windows, and the filters and interpolation that read an array's neighbourhoods.

mod boundary;
mod direct;
mod gradient;

// In the order in which rustdoc shows their methods.
mod convolution;
mod spectral;
mod filters;
mod interpolation;

pub use boundary::{Boundary, Overlap};
pub use interpolation::Interpolation;

use crate::expr::{ExprOp, Term};
use crate::{Error, Result};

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
        source = Term::node(ExprOp::Windows(axis), source.dtype(), &shape, [source]);
    }
    Ok(source)
}
