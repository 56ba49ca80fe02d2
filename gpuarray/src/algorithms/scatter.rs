//! Combining values at indices. Sums are in a type that is wide enough for what each place receives.

use crate::dtype::{DType, class};
use crate::expr::{Combine, Indexing, Scatter, Term};
use crate::layout::count;
use crate::{Error, Expr, Integer, Number, Ordered, Result};

/// From this many additions a place on average, single precision would lose more than `sum` does.
const MANY_ADDITIONS: usize = 4096;
/// Halves add up in a widened copy of the array if that has at most this many rows for each index.
const MAX_ROWS_PER_INDEX: usize = 8;

/// `old` with `values` added at `indices` along its first axis.
#[track_caller]
pub(super) fn added(old: Term, blame: Indexing, indices: Term, values: Term) -> Result<Term> {
    added_along(old, 0, Scatter::new(Combine::Add, blame), indices, values)
}

impl Term {
    /// [`scatter`](Self::scatter) for a `mode` that adds, with the precision of `scatter_add`.
    pub(crate) fn added_at(self, axis: usize, mode: Scatter, indices: Self, values: Self) -> Self {
        Self::attempt(|| added_along(self, axis, mode, indices, values))
    }
}

#[track_caller]
fn added_along(old: Term, axis: usize, mode: Scatter, indices: Term, values: Term) -> Result<Term> {
    let (dtype, additions) =
        (old.dtype(), if mode.is_along { indices.shape()?[axis] } else { count(indices.shape()?) });
    let extent = old.shape()?.get(axis).copied().unwrap_or(0);
    let wide = match dtype {
        DType::F16 | DType::BF16 if additions > 1 => DType::F32,
        _ if dtype.real() != DType::F32 || additions < extent.saturating_mul(MANY_ADDITIONS) => dtype,
        _ if dtype.is(class::COMPLEX) => DType::ComplexF64,
        _ => DType::F64,
    };
    if wide != dtype && extent / MAX_ROWS_PER_INDEX > additions && axis == 0 && !mode.is_along {
        return added_to_few_rows(old, mode.blame, indices, values);
    }
    Ok(old.cast(wide).scatter(axis, mode, indices, values.cast(wide)).cast(dtype))
}

/// Sums in `f32` for the rows that are named alone, so that the time does not grow with the array.
#[track_caller]
fn added_to_few_rows(old: Term, blame: Indexing, indices: Term, values: Term) -> Result<Term> {
    let (shape, additions) = (old.shape()?.to_vec(), count(indices.shape()?));
    let rows_of = |rows: &[usize]| [rows, &shape[1..]].concat();
    let values = values.broadcast(blame.name(), &rows_of(indices.shape()?)).reshape(&rows_of(&[additions]));
    let (indices, extent) = (Expr::<i64>::new(indices.into_indices().flatten()), shape[0] as i64);
    let rows = indices.less(0).select(&indices + extent, &indices);
    // Equal rows get one slot, which is at most `additions` whatever the data.
    let slots = rows.sort().searchsorted(&rows).term;
    let zeros = Expr::full(rows_of(&[additions + 1]), 0f32).term;
    let sums = zeros.scatter(0, Scatter::new(Combine::Add, blame), slots.clone(), values.cast(DType::F32));
    let new = Expr::<f32>::new(old.clone().take_in_range(0, rows.clamp(0, extent - 1).term).cast(DType::F32))
        + Expr::<f32>::new(sums.take_in_range(0, slots));
    let dtype = old.dtype();
    Ok(old.scatter(0, Scatter::new(Combine::Overwrite, blame), indices.term, new.term.cast(dtype)))
}

/// The shape of one row of `values` for each of `count` segments.
fn segmented(blame: Indexing, values: &Term, segments: &Term, count: usize) -> Result<Vec<usize>> {
    let (name, shape, labels) = (blame.name(), values.shape()?, segments.shape()?);
    shape.strip_prefix(labels).map(|row| [&[count], row].concat()).ok_or_else(|| {
        Error::shape(format!("{name}: segments of shape {labels:?} do not match the leading axes of shape {shape:?}"))
    })
}

#[track_caller]
fn segment_extreme<T: Ordered>(mode: Scatter, values: Term, segments: Term, count: usize) -> Term {
    // An integer saturates, and any number but zero is `true`.
    let start = T::nearest_to(match mode.combine {
        Combine::Min => f64::INFINITY,
        _ if DType::of::<T>() == DType::Bool => 0.0,
        _ => f64::NEG_INFINITY,
    });
    Term::shaped(DType::of::<T>(), [values, segments, Term::scalar(start)], move |[values, segments, start]| {
        let shape = segmented(mode.blame, &values, &segments, count)?;
        Ok(start.broadcast(mode.blame.name(), &shape).scatter(0, mode, segments, values))
    })
}

array_methods! {
    /// # Segments and scatters
    impl[T: Number] for T {
        /// Row `k` of the result is the sum of the rows whose entry in `segments` is `k`, for `k` in `0..count`.
        ///
        /// `segments` has the shape of the leading axes, and need not be sorted. An entry outside `0..count` is a bad
        /// index, as in [`take`](Self::take). Floats are added in no fixed order, so their last bits can differ between runs.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let sales = GpuArray::from_slice(&[1i32, 2, 3, 4])?;
        /// let shop = GpuArray::from_slice(&[2, 0, 2, 0])?;
        /// assert_eq!(sales.segment_sum(&shop, 3).to_vec()?, [6, 0, 4]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `segments` has another shape.
        pub fn segment_sum[I: Integer](&self, segments: impl Into<Expr<'r, I>>, count: usize) -> Expr<'r, T::Sum> {
            let operands = [self.term(), segments.into().term];
            Expr::new(Term::shaped(DType::of::<T::Sum>(), operands, move |[values, segments]| {
                let shape = segmented(Indexing::SegmentSum, &values, &segments, count)?;
                let dtype = DType::of::<T::Sum>().widened();
                let zeros = Term::scalar(0).cast(dtype).broadcast("segment_sum", &shape);
                Ok(added(zeros, Indexing::SegmentSum, segments, values.cast(dtype))?.cast(DType::of::<T::Sum>()))
            }))
        }
    }
}

array_methods! {
    impl[T: Ordered] for T {
        /// Like [`segment_sum`](Self::segment_sum), but the smallest value; NaN if there is one. A segment with no rows
        /// gets the type's highest value, which for floats is infinity.
        pub fn segment_min[I: Integer](&self, segments: impl Into<Expr<'r, I>>, count: usize) -> Expr<'r, T> {
            let mode = Scatter::new(Combine::Min, Indexing::SegmentMin);
            Expr::new(segment_extreme::<T>(mode, self.term(), segments.into().term, count))
        }

        /// Like [`segment_sum`](Self::segment_sum), but the largest value; NaN if there is one. A segment with no rows
        /// gets the type's lowest value, which for floats is minus infinity.
        pub fn segment_max[I: Integer](&self, segments: impl Into<Expr<'r, I>>, count: usize) -> Expr<'r, T> {
            let mode = Scatter::new(Combine::Max, Indexing::SegmentMax);
            Expr::new(segment_extreme::<T>(mode, self.term(), segments.into().term, count))
        }
    }
}

array_methods! {
    impl[T: Integer] for T {
        /// How often each of `0..bins` occurs. Any other value is a bad index, as in [`take`](Self::take).
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// assert_eq!(GpuArray::from_slice(&[2, 0, 2])?.bincount(4).to_vec()?, [1, 0, 2, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn bincount(&self, bins: usize) -> Expr<'r, i64> {
            Expr::new(Term::shaped(DType::I64, [self.term()], move |[labels]| {
                added(Expr::full([bins], 0i64).term, Indexing::Bincount, labels, Term::scalar(1i64))
            }))
        }
    }
}

mutable_methods! {
    impl[T: Number] for T {
        /// Like [`put`](Self::put), but adds, so every use of an index counts.
        ///
        /// Halves add up in `f32`. Floats are added in no fixed order, so their last bits can differ between runs.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut x = GpuArray::from_slice(&[10, 20, 30])?;
        /// x.scatter_add(GpuArray::from_slice(&[0, 2, 0])?, 1)?;
        /// assert_eq!(x.to_vec()?, [12, 20, 31]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// Those of [`put`](Self::put).
        #[doc(alias = "add.at", alias = "index_add")]
        pub fn scatter_add<'e, I: Integer>(
            &mut self,
            indices: impl Into<Expr<'e, I>>,
            values: impl Into<Expr<'e, T>>,
        ) -> Result<()> {
            let new = Term::attempt(|| added(self.term(), Indexing::ScatterAdd, indices.into().term, values.into().term));
            self.assign(Expr::<T>::new(new))
        }
    }
}

mutable_methods! {
    impl[T: Ordered] for T {
        /// Like [`put`](Self::put), but each element keeps the smallest of itself and all that arrives; NaN if any is.
        ///
        /// # Errors
        ///
        /// Those of [`put`](Self::put).
        #[doc(alias = "minimum.at")]
        #[track_caller]
        pub fn scatter_min<'e, I: Integer>(
            &mut self,
            indices: impl Into<Expr<'e, I>>,
            values: impl Into<Expr<'e, T>>,
        ) -> Result<()> {
            let mode = Scatter::new(Combine::Min, Indexing::ScatterMin);
            self.assign(Expr::<T>::new(self.term().scatter(0, mode, indices.into().term, values.into().term)))
        }

        /// Like [`put`](Self::put), but each element keeps the largest of itself and all that arrives; NaN if any is.
        ///
        /// # Errors
        ///
        /// Those of [`put`](Self::put).
        #[doc(alias = "maximum.at")]
        #[track_caller]
        pub fn scatter_max<'e, I: Integer>(
            &mut self,
            indices: impl Into<Expr<'e, I>>,
            values: impl Into<Expr<'e, T>>,
        ) -> Result<()> {
            let mode = Scatter::new(Combine::Max, Indexing::ScatterMax);
            self.assign(Expr::<T>::new(self.term().scatter(0, mode, indices.into().term, values.into().term)))
        }
    }
}
