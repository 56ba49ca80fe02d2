//! Correlation and convolution.

use super::boundary::{Boundary, Slide, UntypedEdge};
use super::direct::Correlate;
use super::windows;
#[cfg(doc)]
use crate::Error;
use crate::dtype::class;
use crate::expr::{ExprOp, Term, reducer, table};
use crate::layout::{Reindex, count};
use crate::{Expr, Number, Result};

/// A tile has some thousand results. With fewer than this along the axes that have taps, most of its threads would idle.
const MIN_TILED_RESULTS: usize = 128;

impl Slide {
    /// For each window of `values`, the sum of its products with `weights`, which have the shape of the taps.
    pub(super) fn correlate(self, values: Term, weights: Term) -> Result<Term> {
        let (dtype, weights) = (values.dtype(), weights.cast(values.dtype().widened()));
        let (rank, results) = (self.results.len(), self.results.clone());
        let first = self.batch_axes();
        let are_taps_the_work = count(&self.taps) > count(&results).max(1 << 10);
        if self.is_empty() || !are_taps_the_work && count(&results[first..]) >= MIN_TILED_RESULTS {
            return Ok(Term::node(ExprOp::algorithm(Correlate(self)), dtype, &results, [values, weights]));
        }
        let sum = crate::algorithms::sum_of_products(dtype);
        let all = windows("correlate", self.covered(values)?.cast(sum), &self.taps[first..])?;
        let products = all.with(&table::MULTIPLY, weights.reshape(&self.taps[first..]).cast(sum));
        let axes = (rank..2 * rank - first).collect();
        Ok(Term::node(ExprOp::Reduce(&reducer::SUM, axes), sum, &results, [products]).cast(dtype))
    }
}

/// Reversed along every axis.
pub(super) fn reversed(array: Term) -> Result<Term> {
    let flip = |array: Term, axis| array.view(|shape| Reindex::flip(shape, axis as isize));
    Ok((0..array.shape()?.len()).fold(array, flip))
}

/// How the sums are found.
type Method = fn(Slide, Term, Term) -> Result<Term>;

#[track_caller]
pub(super) fn filtered<'r, T: Number>(
    name: &'static str,
    [values, weights]: [Term; 2],
    boundary: impl Boundary<T>,
    is_convolution: bool,
    method: Method,
) -> Expr<'r, T> {
    let (edge, overlap) = boundary.parts();
    let ends = (UntypedEdge::from(edge), overlap);
    Expr::new(Term::shaped(values.dtype(), [values, weights], move |[values, weights]| {
        let slide = Slide::new(name, values.shape()?, weights.shape()?, ends, is_convolution)?;
        let weights = match is_convolution {
            true => reversed(weights)?,
            false if weights.dtype().is(class::COMPLEX) => Term::apply(&table::CONJ, weights.dtype(), [weights]),
            false => weights,
        };
        let weights = weights.reshape(&slide.taps);
        method(slide, values, weights)
    }))
}

array_methods! {
    /// # Convolution, filters and windows
    impl[T: Number] for T {
        /// For each place of a window of `weights` on the last axes, the sum of its products with the elements under it.
        /// Leading axes are a batch. Complex weights are conjugated, integers wrap, and halves add up in `f32`.
        ///
        /// With an [`Edge`](crate::Edge) the shape stays, and weight `k / 2` of `k` lies on each element, as in
        /// `scipy.ndimage`. An [`Overlap`](crate::Overlap) is a mode of `scipy.signal` and NumPy.
        ///
        /// ```
        /// use gpuarray::{Edge, Overlap, prelude::*};
        /// let (x, w) = (GpuArray::from_slice(&[1, 2, 3])?, GpuArray::from_slice(&[1, 0, -1])?);
        /// assert_eq!(x.correlate(&w, Edge::Nearest).to_vec()?, [-1, -2, -1]);
        /// assert_eq!(x.convolve(&w, Overlap::Full).to_vec()?, [1, 2, 2, -2, -3]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the weights are empty or have more axes than the array, or if with `Overlap::Valid`
        /// neither fits in the other.
        #[doc(alias = "correlate2d", alias = "filter2D")]
        pub fn correlate(&self, weights: impl Into<Expr<'r, T>>, boundary: impl Boundary<T>) -> Expr<'r, T> {
            filtered("correlate", [self.term(), weights.into().term], boundary, false, Slide::correlate)
        }

        /// [`correlate`](Self::correlate) with the weights reversed along each axis, and not conjugated.
        #[doc(alias = "convolve2d", alias = "conv")]
        pub fn convolve(&self, weights: impl Into<Expr<'r, T>>, boundary: impl Boundary<T>) -> Expr<'r, T> {
            filtered("convolve", [self.term(), weights.into().term], boundary, true, Slide::correlate)
        }
    }
}
