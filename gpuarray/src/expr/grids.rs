//! Arrays stretched to one shape, and the coordinates of its elements.

use super::{Expr, Term, table};
use crate::dtype::DType;
use crate::layout::{self, Reindex, Shape, Source, checked_shape, count};
use crate::{Element, Error, Integer, Result};

/// `N` results of the same operands. `rule` builds the one of each number.
#[track_caller]
pub(super) fn several<'a, T: Element, const N: usize>(
    operands: &[Term],
    rule: impl Fn(usize, Vec<Term>) -> Result<Term> + Clone + Send + Sync + 'static,
) -> [Expr<'a, T>; N] {
    // A loop, since a closure would hide the caller.
    let mut results = [const { None }; N];
    for (number, result) in results.iter_mut().enumerate() {
        let rule = rule.clone();
        *result = Some(Term::shaped_all(DType::of::<T>(), operands.to_vec(), move |operands| rule(number, operands)));
    }
    results.map(|term| Expr::new(term.expect("the loop filled it")))
}

fn common_shape<'s>(name: &str, shapes: impl IntoIterator<Item = &'s [usize]>) -> Result<Shape> {
    let stretched = |all: Shape, own| {
        layout::broadcast_shapes(&all, own)
            .ok_or_else(|| Error::shape(format!("{name}: shapes {all:?} and {own:?} do not broadcast")))
    };
    checked_shape(name, &shapes.into_iter().try_fold(Shape::new(), stretched)?, 1)
}

/// The shape that arrays of these shapes have together in an elementwise operation.
///
/// ```
/// assert_eq!(gpuarray::broadcast_shapes(&[&[4, 1], &[3]])?, [4, 3]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Shape`] if they do not broadcast.
#[track_caller]
pub fn broadcast_shapes(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    crate::location::at_caller(common_shape("broadcast_shapes", shapes.iter().copied()).map(Shape::into_vec))
}

/// Each array [`broadcast`](Expr::broadcast) to the shape that they have together. Nothing is stored.
#[track_caller]
pub fn broadcast_arrays<'a, T: Element, const N: usize>(arrays: [impl Into<Expr<'a, T>>; N]) -> [Expr<'a, T>; N] {
    several(&arrays.map(|array| array.into().term), |number, arrays| {
        let shape = common_shape("broadcast_arrays", arrays.iter().map(Term::shape).collect::<Result<Vec<_>>>()?)?;
        Ok(arrays[number].clone().broadcast("broadcast_arrays", &shape))
    })
}

/// `axis_of` is its own inverse.
#[track_caller]
fn grid<'a, T: Element, const N: usize>(vectors: [Term; N], axis_of: fn(usize) -> usize) -> [Expr<'a, T>; N] {
    several(&vectors, move |number, vectors| {
        let shape = (0..N).map(|axis| vectors[axis_of(axis)].shape().map(count)).collect::<Result<Shape>>()?;
        checked_shape("meshgrid", &shape, size_of::<T>())?;
        Ok(vectors[number]
            .flatten()
            .view(|_| Ok(Reindex { shape, sources: [Source::along(axis_of(number))][..].into() })))
    })
}

/// The coordinates of each point of a grid, from a vector for each axis. Nothing is stored.
///
/// As in NumPy and in a plot, the first vector runs along axis 1 and the second along axis 0.
///
/// ```
/// use gpuarray::{meshgrid, prelude::*};
/// let [x, y] = meshgrid([GpuArray::from_slice(&[1, 2, 3])?, GpuArray::from_slice(&[10, 20])?]);
/// assert_eq!((x + y).to_vec()?, [11, 12, 13, 21, 22, 23]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[track_caller]
pub fn meshgrid<'a, T: Element, const N: usize>(vectors: [impl Into<Expr<'a, T>>; N]) -> [Expr<'a, T>; N] {
    grid(vectors.map(|vector| vector.into().term), |axis| if axis < 2 && N > 1 { 1 - axis } else { axis })
}

/// [`meshgrid`] with vector `k` along axis `k`.
#[doc(alias = "mgrid", alias = "ndgrid")]
#[track_caller]
pub fn meshgrid_ij<'a, T: Element, const N: usize>(vectors: [impl Into<Expr<'a, T>>; N]) -> [Expr<'a, T>; N] {
    grid(vectors.map(|vector| vector.into().term), |axis| axis)
}

array_methods! {
    impl[T: Integer] for T {
        /// For each axis of `shape`, the index along it of these row-major positions. They are read as by
        /// [`take`](Self::take): a negative one counts from the end, and one out of range is a bad index.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_shape_slice([2, 3], &[1, 2, 3, 9, 5, 6])?;
        /// assert_eq!(x.argmax().unravel_index([2, 3]).item()?, [1, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn unravel_index[const N: usize](&self, shape: [usize; N]) -> [Expr<'r, i64>; N] {
            several(&[self.term()], move |axis, positions| {
                checked_shape("unravel_index", &shape, size_of::<i64>())?;
                let checked = Term::position(&[count(&shape)]).take(0, positions[0].clone());
                let [stride, extent] = [count(&shape[axis + 1..]), shape[axis]].map(|number| Term::scalar(number as i64));
                Ok(checked.with(&table::DIVIDE, stride).with(&table::REMAINDER, extent))
            })
        }
    }
}
