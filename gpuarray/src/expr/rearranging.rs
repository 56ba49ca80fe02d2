//! Splitting, turning and repeating arrays.

use super::grids::several;
use super::{Expr, MAX_NODES, Term};
use crate::dtype::DType;
use crate::layout::{Reindex, Shape, checked_shape, resolve_axes, resolve_axis};
use crate::location::at_caller;
use crate::{Element, Error, Eval, GpuArray, Integer, Result};
use std::ops::Range;
use std::sync::Arc;

/// `count` slices along `axis`. `range` gives that of each number, for an axis of some length.
#[track_caller]
fn pieces<'a, T: Element>(
    name: &'static str,
    whole: Term,
    axis: isize,
    count: usize,
    range: impl Fn(usize, usize) -> Result<Range<usize>> + Clone + Send + Sync + 'static,
) -> Result<Vec<Expr<'a, T>>> {
    if !(1..=MAX_NODES).contains(&count) {
        return at_caller(Err(Error::argument(format!("{name}: {count} parts are not between 1 and {MAX_NODES}"))));
    }
    let mut pieces = Vec::with_capacity(count);
    for number in 0..count {
        let range = range.clone();
        let piece = Term::shaped(DType::of::<T>(), [whole.clone()], move |[whole]| {
            let axis = resolve_axis(name, axis, whole.shape()?.len())?;
            let range = range(number, whole.shape()?[axis])?;
            Ok(whole.view(|shape| Ok(Reindex::window(shape, axis, range.start, range.len()))))
        });
        if let Term::Failed(error) = piece {
            return Err(Arc::unwrap_or_clone(error));
        }
        pieces.push(Expr::new(piece));
    }
    Ok(pieces)
}

fn layer(whole: &Term, axis: usize, index: usize) -> Term {
    whole.view(|shape| {
        let mut map = Reindex::keeping(shape, (0..shape.len()).filter(|&own| own != axis));
        map.sources[axis].start = index;
        Ok(map)
    })
}

#[track_caller]
fn rotated(name: &'static str, array: Term, axes: [isize; 2], turns: isize) -> Term {
    Term::shaped(array.dtype(), [array], move |[array]| {
        resolve_axes(name, &axes, array.shape()?.len())?;
        let quarter = |array: Term, _| {
            array.view(|shape| Reindex::flip(shape, axes[1])).view(|shape| Reindex::swap_axes(shape, axes[0], axes[1]))
        };
        Ok((0..turns.rem_euclid(4)).fold(array, quarter))
    })
}

#[track_caller]
fn repeated(name: &'static str, array: Term, axis: isize, times: usize) -> Term {
    Term::shaped(array.dtype(), [array], move |[array]| {
        let mut shape = Shape::from_slice(array.shape()?);
        let axis = resolve_axis(name, axis, shape.len())?;
        shape[axis] = shape[axis].saturating_mul(times);
        checked_shape(name, &shape, array.dtype().size().max(size_of::<i64>()))?;
        // A gather fuses, where the reshape of a broadcast would be stored. A GPU divides 32 bits much quicker than 64.
        let word = if u32::try_from(shape[axis]).is_ok() { DType::U32 } else { DType::U64 };
        let sources = Term::position(&shape[axis..=axis]).cast(word) / Term::scalar(times as u64).cast(word);
        Ok(array.take_in_range(axis, sources))
    })
}

fn repeated_each(array: Term, axis: isize, counts: Term) -> Result<Term> {
    let (shape, own) = (array.shape()?, counts.shape()?);
    let axis = resolve_axis("repeat_each", axis, shape.len())?;
    if !matches!(*own, [] | [1]) && own != &shape[axis..=axis] {
        return Err(Error::shape(format!(
            "repeat_each: counts of shape {own:?} do not fit axis {axis} of shape {shape:?}"
        )));
    }
    let counts = Expr::<i64>::new(counts.into_indices().broadcast("repeat_each", &shape[axis..=axis]));
    // The sum in floats shows whether the exact one has wrapped.
    let (is_negative, rough, total) = (counts.less(0).any(), counts.cast::<f64>().sum(), counts.sum()).item()?;
    if is_negative || rough > (1u64 << 59) as f64 {
        let cause = if is_negative { "a count is negative" } else { "the sum of the counts overflows" };
        return Err(Error::argument(format!("repeat_each: {cause}")));
    }
    let sources = counts.cumsum().searchsorted_right(Expr::positions([total as usize]));
    Ok(array.take(axis, sources.term))
}

array_methods! {
    /// # Splitting and repeating
    ///
    /// [`concatenate`](crate::concatenate) and [`stack`](crate::stack) join arrays.
    impl[T: Element] for T {
        /// `parts` slices of one length along `axis`, which that number must divide. Nothing is stored.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 2, 3, 4])?;
        /// let halves = x.split(0, 2)?;
        /// assert_eq!((&halves[0] * &halves[1]).to_vec()?, [3, 8]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `parts` does not divide the axis. [`Error::Argument`] if it is 0, or more than
        /// [`MAX_NODES`].
        #[doc(alias = "chunk", alias = "hsplit", alias = "vsplit")]
        pub fn split(&self, axis: isize, parts: usize) -> Result<Vec<Expr<'r, T>>> {
            pieces("split", self.term(), axis, parts, move |number, len| match len % parts {
                0 => Ok(len / parts * number..len / parts * (number + 1)),
                _ => Err(Error::shape(format!(
                    "split: axis {axis} has length {len}, which {parts} does not divide; `array_split` allows that"
                ))),
            })
        }

        /// [`split`](Self::split) of an axis of any length. The first parts are longer by one.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 2, 3, 4, 5])?;
        /// assert_eq!(x.array_split(0, 2)?[1].to_vec()?, [4, 5]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] if `parts` is 0, or more than [`MAX_NODES`].
        pub fn array_split(&self, axis: isize, parts: usize) -> Result<Vec<Expr<'r, T>>> {
            pieces("array_split", self.term(), axis, parts, move |number, len| {
                let start = |number: usize| len / parts * number + number.min(len % parts);
                Ok(start(number)..start(number + 1))
            })
        }

        /// The slices between cuts along `axis`, one before each of `indices`. Those must not fall, or pass the end.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 2, 3, 4, 5])?;
        /// let parts = x.split_before(0, [1, 3])?;
        /// assert_eq!((parts.len(), parts[1].to_vec()?), (3, vec![2, 3]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Index`] for an index that is below the one before it, or past the end.
        pub fn split_before(&self, axis: isize, indices: impl AsRef<[usize]>) -> Result<Vec<Expr<'r, T>>> {
            let cuts: Arc<[usize]> = indices.as_ref().into();
            pieces("split_before", self.term(), axis, cuts.len() + 1, move |number, len| {
                let (start, end) = (cuts[..number].last().map_or(0, |&cut| cut), cuts.get(number).map_or(len, |&cut| cut));
                (start <= end && end <= len).then_some(start..end).ok_or_else(|| {
                    Error::index(format!("split_before: {start}..{end} is no part of axis {axis}, of length {len}"))
                })
            })
        }

        /// The `N` arrays that [`stack`](crate::stack) would join along `axis`, which must have that length.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let points = GpuArray::from_shape_slice([3, 2], &[1, 2, 3, 4, 5, 6])?;
        /// let [x, y] = points.unstack(-1);
        /// assert_eq!((x * y).to_vec()?, [2, 12, 30]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the axis has another length.
        #[doc(alias = "unbind")]
        pub fn unstack[const N: usize](&self, axis: isize) -> [Expr<'r, T>; N] {
            several(&[self.term()], move |index, whole| {
                let shape = whole[0].shape()?;
                match resolve_axis("unstack", axis, shape.len())? {
                    axis if shape[axis] == N => Ok(layer(&whole[0], axis, index)),
                    _ => Err(Error::shape(format!("unstack: axis {axis} of shape {shape:?} does not have length {N}"))),
                }
            })
        }

        /// [`unstack`](Self::unstack) of an axis of any length. It needs the shape now, so not a symbolic one.
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] for a symbolic expression. [`Error::Shape`] if the axis is longer than [`MAX_NODES`].
        #[doc(alias = "axis_iter", alias = "outer_iter")]
        pub fn unstack_all(&self, axis: isize) -> Result<Vec<Expr<'r, T>>> {
            let whole = self.term();
            let axis = at_caller(resolve_axis("unstack_all", axis, whole.shape()?.len()))?;
            match whole.shape()?[axis] {
                len @ ..=MAX_NODES => Ok((0..len).map(|index| Expr::new(layer(&whole, axis, index))).collect()),
                len => at_caller(Err(Error::shape(format!("unstack_all: {len} parts are more than {MAX_NODES}")))),
            }
        }

        /// Turned by a quarter `turns` times in the first two axes: anticlockwise, as a matrix is printed.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
        /// assert_eq!(m.rot90(1).to_vec()?, [2, 4, 1, 3]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are fewer than two axes.
        pub fn rot90(&self, turns: isize) -> Expr<'r, T> {
            Expr::new(rotated("rot90", self.term(), [0, 1], turns))
        }

        /// [`rot90`](Self::rot90) from the first of `axes` towards the second.
        pub fn rot90_axes(&self, axes: [isize; 2], turns: isize) -> Expr<'r, T> {
            Expr::new(rotated("rot90_axes", self.term(), axes, turns))
        }

        /// A vector with each element `times` in a row. [`tile`](Self::tile) repeats the whole array.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// assert_eq!(GpuArray::from_slice(&[1, 2])?.repeat(2).to_vec()?, [1, 1, 2, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "repeat_interleave")]
        pub fn repeat(&self, times: usize) -> Expr<'r, T> {
            Expr::new(repeated("repeat", self.term().flatten(), 0, times))
        }

        /// [`repeat`](Self::repeat) along `axis`.
        pub fn repeat_axis(&self, axis: isize, times: usize) -> Expr<'r, T> {
            Expr::new(repeated("repeat_axis", self.term(), axis, times))
        }

        /// [`repeat_axis`](Self::repeat_axis) with a count for each index along `axis`. It waits for the device to add
        /// them up.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[7, 8, 9])?;
        /// assert_eq!(x.repeat_each(0, GpuArray::from_slice(&[2, 0, 1])?)?.to_vec()?, [7, 7, 9]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless `counts` is one number, or a vector as long as the axis. [`Error::Argument`] if a
        /// count is negative, or their sum overflows.
        pub fn repeat_each[I: Integer](&self, axis: isize, counts: impl Into<Expr<'r, I>>) -> Result<GpuArray<T>> {
            Expr::new(Term::attempt(|| repeated_each(self.term(), axis, counts.into().term))).eval()
        }
    }
}
