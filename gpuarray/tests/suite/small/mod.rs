//! The small functions, contractions and scatters: shapes, errors and cost. `tests/numpy` has their values.

mod einsum;
mod gradients;
mod matrices;
mod scatters;
mod shapes;
mod softmax;
mod statistics;

use gpuarray::prelude::*;
use gpuarray::{Element, Result};

/// The shape and the values.
fn read<T: Element>(x: Expr<'_, T>) -> Result<(Vec<usize>, Vec<T>)> {
    Ok((x.shape()?.to_vec(), x.to_vec()?))
}

#[track_caller]
fn assert_one_pass<T: Element>(x: &Expr<'_, T>) -> Result<()> {
    let plan = x.explain()?;
    assert_eq!((plan.sources().count(), plan.temporary_bytes()), (1, 0), "{plan}");
    Ok(())
}
