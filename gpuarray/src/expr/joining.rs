//! Joining and repeating arrays.

use super::{Expr, ExprOp, Term};
use crate::dtype::DType;
use crate::layout::{Reindex, Shape, resolve_axis};
use crate::{Element, Error, Result};

fn join(operation: &str, axis: isize, parts: Vec<Term>) -> Result<Term> {
    let first = parts.first().ok_or_else(|| Error::argument(format!("{operation}: there are no arrays to join")))?;
    let expected = first.shape()?;
    let axis = resolve_axis(operation, axis, expected.len())?;
    let mut shape = Shape::from_slice(expected);
    shape[axis] = 0;
    for (number, part) in parts.iter().enumerate() {
        let own = part.shape()?;
        if own.len() != expected.len() || (0..own.len()).any(|k| k != axis && own[k] != expected[k]) {
            return Err(Error::shape(format!(
                "{operation}: array {number} has shape {own:?}, which differs from {expected:?} off axis {axis}"
            )));
        }
        shape[axis] = shape[axis].saturating_add(own[axis]);
    }
    Ok(Term::node(ExprOp::Concatenate(axis), first.dtype(), &shape, parts))
}

/// Joins arrays end to end along an existing axis. Each part is computed straight into its place.
///
/// ```
/// use gpuarray::prelude::*;
/// let x = GpuArray::from_slice(&[1, 2])?;
/// assert_eq!(gpuarray::concatenate(0, [x.expr(), &x * 10]).to_vec()?, [1, 2, 10, 20]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Argument`] if there are no parts. [`Error::Shape`] if their shapes differ off `axis`.
#[doc(alias = "cat", alias = "hstack", alias = "vstack")]
#[track_caller]
pub fn concatenate<'a, T: Element>(axis: isize, parts: impl IntoIterator<Item: Into<Expr<'a, T>>>) -> Expr<'a, T> {
    let parts = parts.into_iter().map(|part| part.into().term).collect();
    Expr::new(Term::shaped_all(DType::of::<T>(), parts, move |parts| join("concatenate", axis, parts)))
}

/// Joins arrays of one shape along a new axis at position `axis`.
///
/// ```
/// use gpuarray::prelude::*;
/// let (x, y) = (GpuArray::from_slice(&[1, 2])?, GpuArray::from_slice(&[10, 20])?);
/// assert_eq!(gpuarray::stack(1, [&x, &y]).to_vec()?, [1, 10, 2, 20]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Argument`] if there are no parts. [`Error::Shape`] if their shapes differ.
#[track_caller]
pub fn stack<'a, T: Element>(axis: isize, parts: impl IntoIterator<Item: Into<Expr<'a, T>>>) -> Expr<'a, T> {
    let raised = move |part: &Term| part.view(|shape| Reindex::insert_axis("stack", shape, axis));
    let parts = parts.into_iter().map(|part| part.into().term).collect();
    Expr::new(Term::shaped_all(DType::of::<T>(), parts, move |parts| {
        join("stack", axis, parts.iter().map(raised).collect())
    }))
}

fn tile(source: &Term, repeats: &[usize]) -> Result<Term> {
    let rank = source.shape()?.len().max(repeats.len());
    let padded = |list: &[usize]| [&vec![1; rank - list.len()], list].concat();
    let (shape, repeats) = (padded(source.shape()?), padded(repeats));
    let tiled: Shape = shape.iter().zip(&repeats).map(|(extent, times)| extent.saturating_mul(*times)).collect();
    crate::layout::checked_shape("tile", &tiled, source.dtype().size())?;
    // Each repeat is an axis of its own in front of the one that it repeats, until the last reshape.
    let (mut single, mut repeated) = (Shape::new(), Shape::new());
    for (&extent, &times) in shape.iter().zip(&repeats) {
        for (one, many) in [(1, times), (extent, extent)].into_iter().filter(|&(_, many)| many != 1) {
            single.push(one);
            repeated.push(many);
        }
    }
    Ok(source.reshape(&single).broadcast("tile", &repeated).reshape(&tiled))
}

array_methods! {
    impl[T: Element] for T {
        /// The whole array repeated `repeats[k]` times along axis `k`. The shorter of the shape and `repeats` is filled
        /// with ones at the front.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// assert_eq!(GpuArray::from_slice(&[1, 2])?.tile([2]).to_vec()?, [1, 2, 1, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn tile(&self, repeats: impl AsRef<[usize]>) -> Expr<'r, T> {
            Expr::new(self.term().shaped_by(repeats.as_ref(), tile))
        }
    }
}
