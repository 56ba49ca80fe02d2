//! Correlation and convolution as products of Fourier transforms.

use super::boundary::{Boundary, Slide, UntypedEdge};
use super::convolution::{filtered, reversed};
use crate::dtype::{DType, class};
use crate::expr::Term;
use crate::layout::Reindex;
use crate::{Complex, Expr, Fft, Inexact, Part, Result, next_fast_len};

/// The circular convolution over the axes and lengths of `transform`, in the precision of `R`.
fn circular<R: Part>(values: Term, weights: Term, transform: &Fft) -> Term
where
    Complex<R>: Inexact<Real = R>,
{
    if values.dtype().is(class::COMPLEX) {
        let [values, weights] = [values, weights].map(|term| Expr::<Complex<R>>::new(term).fft_with(transform));
        return (values * weights).ifft_with(transform).term;
    }
    let [values, weights] =
        [values, weights].map(|term| Expr::<R>::new(term.cast(DType::of::<R>())).rfft_with(transform));
    (values * weights).irfft_with(transform).term
}

impl Slide {
    /// [`correlate`](Self::correlate) by transforms.
    fn correlate_by_fft(mut self, mut values: Term, weights: Term) -> Result<Term> {
        let (dtype, axes) =
            (values.dtype(), (0..self.taps.len()).filter(|&axis| self.taps[axis] > 1).collect::<Vec<_>>());
        if self.is_empty() || axes.is_empty() {
            return self.correlate(values, weights);
        }
        // A transform pads with zeros by itself.
        if !matches!(self.edge, UntypedEdge::Constant(value) if value.is_zero()) {
            values = self.covered(values)?;
            self.before.fill(0);
        }
        // Where the results start in the whole convolution. What wraps round must miss them.
        let (shape, start) = (values.shape()?.to_vec(), |axis: usize| self.taps[axis] - 1 - self.before[axis]);
        let length = |&axis: &usize| {
            let least = (start(axis) + self.results[axis]).max(shape[axis] + self.before[axis]).max(self.taps[axis]);
            // A real transform of even length is half the work.
            2 * next_fast_len(least.div_ceil(2))
        };
        let transform = Fft::new()
            .axes(axes.iter().map(|&axis| axis as isize).collect::<Vec<_>>())
            .lengths(axes.iter().map(length).collect::<Vec<_>>());
        let circular = if dtype.real() == DType::F64 { circular::<f64> } else { circular::<f32> };
        let crop = |all: Term, &axis: &usize| {
            all.view(|shape| Ok(Reindex::window(shape, axis, start(axis), self.results[axis])))
        };
        Ok(axes.iter().fold(circular(values, reversed(weights)?, &transform), crop).cast(dtype))
    }
}

array_methods! {
    impl[T: Inexact] for T {
        /// [`correlate`](Self::correlate) by Fourier transforms, whose time hardly depends on the number of weights.
        ///
        /// Errors are relative to the largest results, and a NaN or an infinity spreads to all along the window's axes.
        pub fn fft_correlate(&self, weights: impl Into<Expr<'r, T>>, boundary: impl Boundary<T>) -> Expr<'r, T> {
            filtered("fft_correlate", [self.term(), weights.into().term], boundary, false, Slide::correlate_by_fft)
        }

        /// [`convolve`](Self::convolve) in the manner of [`fft_correlate`](Self::fft_correlate).
        #[doc(alias = "fftconvolve")]
        pub fn fft_convolve(&self, weights: impl Into<Expr<'r, T>>, boundary: impl Boundary<T>) -> Expr<'r, T> {
            filtered("fft_convolve", [self.term(), weights.into().term], boundary, true, Slide::correlate_by_fft)
        }
    }
}
