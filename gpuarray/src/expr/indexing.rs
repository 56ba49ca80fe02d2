//! Reading and writing at indices that are themselves data.
//!
//! A bad index reads zero or writes nothing, and the next host read of the result returns `Error::Index`.

use super::{Expr, ExprOp, Term, table};
use crate::dtype::DType;
use crate::layout::{Shape, broadcast_shapes, resolve_axis};
use crate::{Element, Error, Integer, Result};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bounds {
    /// A negative index counts from the end, and one out of range is reported.
    Checked,
    /// Every index is known to be in range.
    Known,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scatter {
    pub(crate) combine: Combine,
    /// Each line along the axis has its own indices, as in [`ExprOp::TakeAlong`]. They then have the shape of the values.
    pub(crate) is_along: bool,
    pub(crate) blame: Indexing,
}

/// What a scatter makes of an element and a value that arrives there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Overwrite,
    Add,
    Min,
    Max,
}

impl Combine {
    /// The struct that does it atomically in device code.
    pub(crate) fn device(self) -> Option<&'static str> {
        match self {
            Self::Overwrite => None,
            Self::Add => Some("atomic::Add"),
            Self::Min => Some("atomic::Extreme<false>"),
            Self::Max => Some("atomic::Extreme<true>"),
        }
    }
}

impl Scatter {
    pub(crate) fn new(combine: Combine, blame: Indexing) -> Self {
        Self { combine, is_along: false, blame }
    }

    pub(crate) fn along(self) -> Self {
        Self { is_along: true, ..self }
    }

    /// The axes of the values that indices with `rank` axes span, in a scatter along `axis`.
    pub(crate) fn index_axes(self, axis: usize, rank: usize) -> Range<usize> {
        if self.is_along { 0..rank } else { axis..axis + rank }
    }
}

/// The operation that a bad index is blamed on. Its number goes in the flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Indexing {
    Take = 1,
    Put,
    ScatterAdd,
    Bincount,
    SegmentSum,
    WithIndex,
    ScatterMin,
    ScatterMax,
    SegmentMin,
    SegmentMax,
    PutAlongAxis,
    WithAlongAxis,
}

impl Indexing {
    pub(crate) fn name(self) -> &'static str {
        Self::name_of(self as u32)
    }

    pub(crate) fn name_of(number: u32) -> &'static str {
        let names = [
            "take",
            "put",
            "scatter_add",
            "bincount",
            "segment_sum",
            "with_index",
            "scatter_min",
            "scatter_max",
            "segment_min",
            "segment_max",
            "put_along_axis",
            "with_along_axis",
        ];
        names.get((number as usize).wrapping_sub(1)).unwrap_or(&"indexing")
    }

    /// A label does not, so a negative one is bad.
    pub(crate) fn counts_from_end(self) -> bool {
        !matches!(self, Self::Bincount | Self::SegmentSum | Self::SegmentMin | Self::SegmentMax)
    }
}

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
            Ok(Self::node(ExprOp::Take(axis, bounds), source.dtype(), &shape, [source, indices.into_indices()]))
        })
    }

    /// `self` with `values` written at `indices` along `axis`.
    #[track_caller]
    pub(crate) fn scatter(self, axis: usize, mode: Scatter, indices: Self, values: Self) -> Self {
        Self::attempt(|| {
            let (shape, operation) = (self.shape()?.to_vec(), mode.blame.name());
            if shape.is_empty() {
                return Err(Error::shape(format!("{operation}: an array with no axes cannot be indexed")));
            }
            let own = indices.shape()?;
            if mode.is_along && own.len() != shape.len() {
                return Err(Error::shape(format!(
                    "{operation}: indices of shape {own:?} must have as many axes as shape {shape:?}"
                )));
            }
            let written =
                [&shape[..axis], if mode.is_along { &own[axis..=axis] } else { own }, &shape[axis + 1..]].concat();
            let indices = if mode.is_along { indices.broadcast(operation, &written) } else { indices };
            let values = values.broadcast(operation, &written);
            Ok(Self::node(ExprOp::Scatter(axis, mode), self.dtype(), &shape, [self, indices.into_indices(), values]))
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
    Ok(Term::node(
        ExprOp::TakeAlong(axis),
        source.dtype(),
        &shape,
        [lines, indices.into_indices().broadcast(NAME, &shape)],
    ))
}

array_methods! {
    /// # Indexing by arrays
    impl[T: Element] for T {
        /// The elements at the given positions in row-major order, in the shape of `indices`.
        ///
        /// A negative index counts from the end. One that is out of range reads zero, and reading the result, or anything
        /// computed from it, to the host returns [`Error::Index`].
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[10, 20, 30])?;
        /// assert_eq!(x.take(GpuArray::from_slice(&[2, 0, -1])?).to_vec()?, [30, 10, 30]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "gather")]
        pub fn take[I: Integer](&self, indices: impl Into<Expr<'r, I>>) -> Expr<'r, T> {
            Expr::new(self.term().flatten().take(0, indices.into().term))
        }

        /// [`take`](Self::take) along `axis`, which the axes of `indices` replace.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 3], &[1, 2, 3, 4, 5, 6])?;
        /// assert_eq!(m.take_axis(1, GpuArray::from_slice(&[2, 0])?).to_vec()?, [3, 1, 6, 4]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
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
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `indices` has another number of axes, or does not broadcast.
        #[doc(alias = "gather", alias = "take_along_dim")]
        pub fn take_along_axis[I: Integer](&self, axis: isize, indices: impl Into<Expr<'r, I>>) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), indices.into().term], move |[source, indices]| {
                take_along_axis(source, axis, indices)
            }))
        }
    }
}
