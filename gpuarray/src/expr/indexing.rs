//! Reading and writing at indices that are themselves data.
//!
//! A bad index reads zero or writes nothing, and the next host read of the result returns `Error::Index`.

use super::{Bounds, Expr, Op, Scatter, Term, table};
use crate::dtype::DType;
use crate::layout::{Shape, broadcast_shapes, resolve_axis};
use crate::{Element, Error, Integer, Number, Result};

impl Term {
    /// As `i64`. A `u64` too large for that must stay out of range, not turn negative.
    pub(crate) fn into_indices(self) -> Self {
        match self.dtype() {
            DType::U64 => self.with(&table::MINIMUM, Self::scalar(i64::MAX as u64)).cast(DType::I64),
            _ => self.cast(DType::I64),
        }
    }

    #[track_caller]
    pub(crate) fn take(self, axis: usize, indices: Self) -> Self {
        self.gather(axis, indices, Bounds::Checked)
    }

    /// [`take`](Self::take) for indices that our own arithmetic keeps in `0..extent`, whatever the data.
    pub(crate) fn take_in_range(self, axis: usize, indices: Self) -> Self {
        self.gather(axis, indices, Bounds::Known)
    }

    #[track_caller]
    pub(crate) fn gather(self, axis: usize, indices: Self, bounds: Bounds) -> Self {
        Self::shaped(self.dtype(), [self, indices], move |[source, indices]| {
            let shape = source.shape()?;
            let shape = [&shape[..axis], indices.shape()?, &shape[axis + 1..]].concat();
            Ok(Self::node(Op::Take(axis, bounds), source.dtype(), &shape, [source, indices.into_indices()]))
        })
    }

    /// `self` with `values` written at `indices` along its first axis.
    #[track_caller]
    pub(crate) fn scatter(self, operation: &str, mode: Scatter, indices: Self, values: Self) -> Self {
        Self::attempt(|| {
            let shape = self.shape()?.to_vec();
            let Some((_, row)) = shape.split_first() else {
                return Err(Error::shape(format!("{operation}: an array with no axes cannot be indexed")));
            };
            let values = values.broadcast(operation, &[indices.shape()?, row].concat());
            Ok(Self::node(Op::Scatter(mode), self.dtype(), &shape, [self, indices.into_indices(), values]))
        })
    }
}

fn take_along_axis(source: Term, axis: isize, indices: Term) -> Result<Term> {
    const NAME: &str = "take_along_axis";
    let (source_shape, index_shape) = (source.shape()?, indices.shape()?);
    let axis = resolve_axis(NAME, axis, source_shape.len())?;
    let with_len = |shape: &[usize], len: usize| {
        let mut shape = Shape::from_slice(shape);
        shape[axis] = len;
        shape
    };
    let shape = (index_shape.len() == source_shape.len())
        .then(|| broadcast_shapes(&with_len(source_shape, 1), index_shape))
        .flatten()
        .ok_or_else(|| {
            Error::shape(format!(
                "{NAME}: indices of shape {index_shape:?} must have as many axes as shape {source_shape:?}, and \
                 broadcast with it off axis {axis}"
            ))
        })?;
    let lines = source.clone().broadcast(NAME, &with_len(&shape, source_shape[axis]));
    Ok(Term::node(Op::TakeAlong(axis), source.dtype(), &shape, [lines, indices.into_indices().broadcast(NAME, &shape)]))
}

array_methods! {
    impl[T: Element] for T {
        /// The elements at the given positions in row-major order, in the shape of `indices`.
        ///
        /// A negative index counts from the end. One that is out of range reads zero, and reading the result, or anything
        /// computed from it, to the host returns [`Error::Index`].
        #[doc(alias = "gather")]
        pub fn take[I: Integer](&self, indices: impl Into<Expr<'r, I>>) -> Expr<'r, T> {
            Expr::new(self.term().flatten().take(0, indices.into().term))
        }

        /// [`take`](Self::take) along `axis`, which the axes of `indices` replace.
        #[doc(alias = "index_select")]
        pub fn take_axis[I: Integer](&self, axis: isize, indices: impl Into<Expr<'r, I>>) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), indices.into().term], move |[source, indices]| {
                let axis = resolve_axis("take_axis", axis, source.shape()?.len())?;
                Ok(source.take(axis, indices))
            }))
        }

        /// [`take`](Self::take) in each line along `axis`, at that line's own `indices`, such as those of
        /// [`argsort`](Self::argsort). They have as many axes as this array, and broadcast with it off `axis`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let scores = GpuArray::from_shape_slice([2, 3], &[5, 3, 4, 7, 9, 8])?;
        /// let labels = GpuArray::from_slice(&[2, 0])?;
        /// assert_eq!(scores.take_along_axis(1, labels.insert_axis(1)?).to_vec()?, [4, 7]);
        /// assert_eq!(scores.take_along_axis(1, scores.argsort()).to_vec()?, [3, 4, 5, 7, 8, 9]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "gather", alias = "take_along_dim")]
        pub fn take_along_axis[I: Integer](&self, axis: isize, indices: impl Into<Expr<'r, I>>) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), indices.into().term], move |[source, indices]| {
                take_along_axis(source, axis, indices)
            }))
        }
    }
}

array_methods! {
    impl[T: Integer] for T {
        /// How often each of `0..bins` occurs. Any other value is a bad index, as in [`take`](Self::take).
        #[doc(alias = "histogram")]
        pub fn bincount(&self, bins: usize) -> Expr<'r, i64> {
            Expr::new(Term::shaped(DType::I64, [self.term()], move |[labels]| {
                Ok(Expr::full([bins], 0i64).term.scatter("bincount", Scatter::Count, labels, Term::scalar(1i64)))
            }))
        }
    }
}

array_methods! {
    impl[T: Number] for T {
        /// Row `k` of the result is the sum of the rows whose entry in `segments` is `k`, for `k` in `0..count`.
        ///
        /// `segments` has the shape of the leading axes, and need not be sorted. An entry outside `0..count` is a bad
        /// index, as in [`take`](Self::take). Floats are added in no fixed order, so their last bits can differ between runs.
        pub fn segment_sum[I: Integer](&self, segments: impl Into<Expr<'r, I>>, count: usize) -> Expr<'r, T::Sum> {
            let operands = [self.term(), segments.into().term];
            Expr::new(Term::shaped(DType::of::<T::Sum>(), operands, move |[values, segments]| {
                let (shape, labels) = (values.shape()?, segments.shape()?);
                let Some(row) = shape.strip_prefix(labels) else {
                    return Err(Error::shape(format!(
                        "segment_sum: segments of shape {labels:?} do not match the leading axes of shape {shape:?}"
                    )));
                };
                let dtype = DType::of::<T::Sum>().widened();
                let zeros = Term::scalar(0).cast(dtype).broadcast("segment_sum", &[&[count], row].concat());
                Ok(zeros.scatter("segment_sum", Scatter::Count, segments, values.cast(dtype)).cast(DType::of::<T::Sum>()))
            }))
        }
    }
}
