//! Histograms: each value's bin is computed inside the kernel that adds to it.

use super::scatter::added;
use crate::dtype::DType;
use crate::expr::{Indexing, Term, table};
use crate::layout::checked_shape;
use crate::{Error, Expr, Float, Number, Ordered, Result, concatenate};
use std::ops::RangeInclusive;

/// A bin for each value, which is in range whatever the value is, and whether the value lies in it.
struct Binned {
    bins: usize,
    indices: Term,
    is_inside: Term,
}

impl Binned {
    fn counts(self) -> Result<Term> {
        added(Expr::full([self.bins], 0i64).term, Indexing::Bincount, self.indices, self.is_inside.cast(DType::I64))
    }

    fn sums(self, weights: Term, sum: DType) -> Result<Term> {
        let weights = weights.cast(sum.widened()).broadcast("histogram_weighted", self.indices.shape()?);
        let zero = Term::scalar(0).cast(sum.widened());
        let (zeros, values) = (zero.clone().broadcast("histogram", &[self.bins]), self.is_inside.select(weights, zero));
        Ok(added(zeros, Indexing::Bincount, self.indices, values)?.cast(sum))
    }
}

/// The edges of equal bins, spaced in `f64` and rounded once.
fn edges<'a, W: Float>(name: &str, bins: usize, low: &Expr<'a, f64>, high: &Expr<'a, f64>) -> Result<Expr<'a, W>> {
    if bins == 0 {
        return Err(Error::argument(format!("{name}: there must be a bin or more")));
    }
    checked_shape(name, &[bins.saturating_add(1)], size_of::<f64>())?;
    let lower = Expr::positions([bins]).cast::<f64>() * ((high - low) / bins as f64) + low;
    // Joining stores them, so no value pays for arithmetic in `f64`.
    Ok(concatenate(0, [lower.cast::<W>(), high.cast::<W>().insert_axis(0)]))
}

/// A multiplication finds the bin or one next to it, and the edges decide, so that the two agree.
fn evenly<W: Float>(name: &str, values: Term, bins: usize, [low, high]: [Expr<'static, f64>; 2]) -> Result<Binned> {
    let (values, edges) = (Expr::<W>::new(values.cast(DType::of::<W>())), edges::<W>(name, bins, &low, &high)?);
    let edge = |at: Expr<'_, i64>| Expr::<W>::new(edges.term().take_in_range(0, at.term));
    // Halved, since a range of `f32` can be too wide for one.
    let (half, last) = (W::from_f64(0.5), bins as i64 - 1);
    let share = (&values * half - (&low * 0.5).cast::<W>()) / ((&high - &low) * 0.5).cast::<W>();
    let guess = (share * W::from_f64(bins as f64)).cast::<i64>().clamp(0, last);
    let step = values.greater_equal(edge(&guess + 1)).cast::<i64>() - values.less(edge(guess.clone())).cast::<i64>();
    let is_inside = values.greater_equal(low.cast::<W>()) & values.less_equal(high.cast::<W>());
    Ok(Binned { bins, indices: (guess + step).clamp(0, last).term, is_inside: is_inside.term })
}

/// Whether values of this type are binned in `f32`, and not in `f64`.
fn is_single(dtype: DType) -> bool {
    dtype.widened() == DType::F32
}

fn in_range(name: &str, values: Term, bins: usize, range: &RangeInclusive<f64>) -> Result<Binned> {
    let (low, high, is_single) = (*range.start(), *range.end(), is_single(values.dtype()));
    if !(low < high && (high - low).is_finite()) {
        return Err(Error::argument(format!("{name}: the range {range:?} must have a finite width above 0")));
    }
    let [epsilon, least, largest] = match is_single {
        true => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
        false => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
    };
    let size = low.abs().max(high.abs()).max(least);
    if size > largest || (high - low) / (bins as f64) < 4.0 * epsilon * size {
        let dtype = if is_single { "f32" } else { "f64" };
        return Err(Error::argument(format!("{name}: {dtype} cannot tell {bins} bins apart in the range {range:?}")));
    }
    (if is_single { evenly::<f32> } else { evenly::<f64> })(name, values, bins, [low.into(), high.into()])
}

/// From the least finite value to the greatest. If those are one, or there are none, it is NumPy's range of width 1.
fn span(values: &Term) -> Result<[Expr<'static, f64>; 2]> {
    if values.shape()?.contains(&0) {
        return Ok([0.0.into(), 1.0.into()]);
    }
    let values = Expr::<f64>::new(values.clone().cast(DType::F64));
    let finite = |other: f64| values.is_finite().select(&values, other);
    let (low, high) = (finite(f64::INFINITY).min(), finite(f64::NEG_INFINITY).max());
    let (margin, is_empty) = (low.equal(&high).select(0.5, 0.0), low.greater(&high));
    Ok([is_empty.select(0.0, low - &margin), is_empty.select(1.0, high + margin)])
}

array_methods! {
    /// # Histograms
    impl[T: Ordered] for T {
        /// How many values lie in each of `bins` equal parts of `range`. A bin holds its lower edge, and the last its upper
        /// one too. Values outside the range, and NaN, are not counted.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[0.0f32, 0.4, 0.5, 1.0, 7.0])?;
        /// assert_eq!(x.histogram(2, 0.0..=1.0).to_vec()?, [2, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] if `bins` is 0, the range has no finite width above 0, or the bins are too narrow to
        /// tell apart: in `f32` for that type and the halves, and in `f64` for others.
        #[doc(alias = "histc")]
        pub fn histogram(&self, bins: usize, range: RangeInclusive<f64>) -> Expr<'r, i64> {
            Expr::new(Term::shaped(DType::I64, [self.term()], move |[values]| in_range("histogram", values, bins, &range)?.counts()))
        }

        /// [`histogram`](Self::histogram) that adds up `weights`, which broadcast to the values, as
        /// [`segment_sum`](Self::segment_sum) does.
        pub fn histogram_weighted[W: Number](
            &self,
            bins: usize,
            range: RangeInclusive<f64>,
            weights: impl Into<Expr<'r, W>>,
        ) -> Expr<'r, W::Sum> {
            let sum = DType::of::<W::Sum>();
            Expr::new(Term::shaped(sum, [self.term(), weights.into().term], move |[values, weights]| {
                in_range("histogram_weighted", values, bins, &range)?.sums(weights, sum)
            }))
        }

        /// [`histogram`](Self::histogram) from the least finite value to the greatest, and the `bins + 1` edges. Nothing
        /// waits for the range.
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] if `bins` is 0.
        pub fn histogram_auto(&self, bins: usize) -> (Expr<'r, i64>, Expr<'r, f64>) {
            const NAME: &str = "histogram_auto";
            let counts = Term::shaped(DType::I64, [self.term()], move |[values]| {
                let (range, is_single) = (span(&values)?, is_single(values.dtype()));
                (if is_single { evenly::<f32> } else { evenly::<f64> })(NAME, values, bins, range)?.counts()
            });
            let edges = Term::shaped(DType::F64, [self.term()], move |[values]| {
                let [low, high] = span(&values)?;
                let working = if is_single(values.dtype()) { DType::F32 } else { DType::F64 };
                Ok(edges::<f64>(NAME, bins, &low, &high)?.term.cast(working).cast(DType::F64))
            });
            (Expr::new(counts), Expr::new(edges))
        }

        /// [`histogram`](Self::histogram) with a bin between each two neighbours of `edges`, which must be a sorted vector,
        /// as for [`searchsorted`](Self::searchsorted).
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (ages, edges) = (GpuArray::from_slice(&[3, 18, 40, 99])?, GpuArray::from_slice(&[0, 18, 65])?);
        /// assert_eq!(ages.histogram_between(&edges).to_vec()?, [1, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless `edges` is a vector of two or more.
        pub fn histogram_between(&self, edges: impl Into<Expr<'r, T>>) -> Expr<'r, i64> {
            Expr::new(Term::shaped(DType::I64, [self.term(), edges.into().term], |[values, edges]| {
                let &[len @ (2..)] = edges.shape()? else {
                    let shape = edges.shape()?;
                    return Err(Error::shape(format!("histogram_between: edges of shape {shape:?} are no vector of two or more")));
                };
                let (values, edges) = (Expr::<T>::new(values), Expr::<T>::new(edges));
                let is_inside = values.greater_equal(edges.slice_axis(0, 0)).term;
                let is_inside = is_inside.with(&table::AND, values.less_equal(edges.slice_axis(0, -1)).term);
                let indices = edges.slice(crate::s![1..-1]).searchsorted_right(values).term;
                Binned { bins: len - 1, indices, is_inside }.counts()
            }))
        }
    }
}
