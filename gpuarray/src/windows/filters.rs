//! Smoothing filters, and the windows from which others are built.

use super::boundary::{Slide, UntypedEdge};
use super::{first_of_last, windows};
use crate::algorithms::element_of_rank;
use crate::dtype::DType;
use crate::expr::{ExprOp, Term, reducer, table};
use crate::layout::count;
use crate::{Edge, Element, Error, Expr, Inexact, Ordered, Result};

/// A Gaussian is cut off after this many standard deviations, as in SciPy.
const TRUNCATE: f64 = 4.0;
const MAX_SIGMA: f64 = 1e8;

/// The weights from `-radius` to `radius`, in the real type `dtype`.
fn gaussian(sigma: f64, radius: usize, dtype: DType) -> Term {
    let distance = (Expr::positions([2 * radius + 1]) - radius as i64).term.cast(dtype);
    let exponent = distance.clone().with(&table::MULTIPLY, distance);
    let exponent = exponent.with(&table::MULTIPLY, Term::scalar(-0.5 / (sigma * sigma)).cast(dtype));
    let heights = Term::apply(&table::EXP, dtype, [exponent]);
    let total = Term::node(ExprOp::Reduce(&reducer::SUM, [0].into()), dtype, &[], [heights.clone()]);
    heights.with(&table::DIVIDE, total)
}

fn gaussian_filter(mut values: Term, sigmas: &[f64], edge: UntypedEdge) -> Result<Term> {
    const NAME: &str = "gaussian_filter";
    let shape = values.shape()?.to_vec();
    let first = first_of_last(NAME, &shape, sigmas.len(), "sigmas")?;
    for (axis, &sigma) in (first..).zip(sigmas) {
        if !(0.0..=MAX_SIGMA).contains(&sigma) {
            return Err(Error::argument(format!("{NAME}: a sigma is between 0 and {MAX_SIGMA:e}, and {sigma} is not")));
        }
        let (radius, mut sizes) = ((TRUNCATE * sigma + 0.5) as usize, vec![1; shape.len()]);
        if radius > 0 {
            sizes[axis] = 2 * radius + 1;
            let weights = gaussian(sigma, radius, values.dtype().real().widened()).reshape(&sizes);
            values = Slide::new(NAME, &shape, &sizes, (edge, None), false)?.correlate(values, weights)?;
        }
    }
    Ok(values)
}

array_methods! {
    impl[T: Inexact] for T {
        /// Blurred along the last axes by Gaussians with these standard deviations, in elements. Each is cut off at four
        /// of them, and 0 leaves its axis as it is. SciPy's default edge is [`Edge::Symmetric`].
        ///
        /// ```
        /// use gpuarray::{Edge, prelude::*};
        /// let spike = GpuArray::from_slice(&[0.0f32, 0.0, 1.0, 0.0, 0.0])?;
        /// let blurred = spike.gaussian_filter([1.0], Edge::Constant(0.0)).to_vec()?;
        /// assert!((blurred[2] - 0.399).abs() < 1e-3); // 1 / sqrt(2 pi)
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] for more sigmas than axes. [`Error::Argument`] for a sigma that is not between 0 and
        /// 10<sup>8</sup>.
        #[doc(alias = "blur", alias = "gaussian_filter1d")]
        pub fn gaussian_filter(&self, sigmas: impl AsRef<[f64]>, edge: Edge<T>) -> Expr<'r, T> {
            let edge = UntypedEdge::from(edge);
            let rule = move |values: &Term, sigmas: &[f64]| gaussian_filter(values.clone(), sigmas, edge);
            Expr::new(self.term().shaped_by(sigmas.as_ref(), rule))
        }
    }
}

array_methods! {
    impl[T: Ordered] for T {
        /// The median of the box of `sizes` around each element, on the last axes. Of an even count it is the upper of
        /// the two middle values, as in SciPy. A box that holds a NaN gives NaN.
        ///
        /// ```
        /// use gpuarray::{Edge, prelude::*};
        /// let x = GpuArray::from_slice(&[1, 90, 3, 4, 0])?;
        /// assert_eq!(x.median_filter([3], Edge::Nearest).to_vec()?, [1, 3, 4, 3, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] for a size of 0, or more sizes than axes.
        #[doc(alias = "medfilt", alias = "medianBlur")]
        pub fn median_filter(&self, sizes: impl AsRef<[usize]>, edge: Edge<T>) -> Expr<'r, T> {
            const NAME: &str = "median_filter";
            let edge = UntypedEdge::from(edge);
            Expr::new(self.term().shaped_by(sizes.as_ref(), move |values, sizes| {
                let slide = Slide::new(NAME, values.shape()?, sizes, (edge, None), false)?;
                if slide.is_empty() {
                    return Ok(values.clone());
                }
                element_of_rank(windows(NAME, slide.covered(values.clone())?, sizes)?, sizes.len(), count(sizes) / 2)
            }))
        }
    }
}

array_methods! {
    impl[T: Element] for T {
        /// Every box of `sizes` that fits in the last axes. Those axes then say where a box starts, and the box's own
        /// axes come after them. It is a view: nothing is stored for it.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1i32, 5, 2, 4])?;
        /// assert_eq!(x.windows([2]).to_vec()?, [1, 5, 5, 2, 2, 4]);
        /// assert_eq!(x.windows([3]).sum_axis(-1).to_vec()?, [8, 11]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] for a size that is 0 or longer than its axis, or more sizes than axes.
        #[doc(alias = "sliding_window_view", alias = "unfold", alias = "rolling", alias = "im2col")]
        pub fn windows(&self, sizes: impl AsRef<[usize]>) -> Expr<'r, T> {
            Expr::new(self.term().shaped_by(sizes.as_ref(), |source, sizes| windows("windows", source.clone(), sizes)))
        }
    }
}
