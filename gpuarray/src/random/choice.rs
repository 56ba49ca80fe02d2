//! Indices drawn in proportion to weights.

use super::Generator;
use super::generator::{positions, positions_like};
use crate::dispatch::Failure;
use crate::dtype::DType;
use crate::expr::Term;
use crate::{Error, Expr, Float, Ordered, Result};

operations! {
    TICKET = "choice", { UNSIGNED => "rng::below(a, b, c)" }
}

/// What the weights are scaled to add up to. Rounding each up leaves that below 2^64.
const TICKETS: f64 = (1u64 << 62) as f64;

/// A zero that reports the weights unless `holds`.
fn zero_if(holds: Expr<'_, bool>) -> Expr<'_, i64> {
    crate::algorithms::zero_if(holds, Failure::Weights, None)
}

/// `weights`, if `fits` holds for their shape.
#[track_caller]
fn checked(
    name: &'static str,
    weights: Term,
    wanted: String,
    fits: impl Fn(&[usize]) -> bool + Send + Sync + 'static,
) -> Term {
    Term::shaped(weights.dtype(), [weights], move |[weights]| match weights.shape()? {
        shape if fits(shape) => Ok(weights),
        shape => Err(Error::shape(format!("{name}: the weights have shape {shape:?}, and must be {wanted}"))),
    })
}

/// # Weighted choices
impl Generator {
    /// Indices into a vector of `weights`, each drawn in proportion to its weight, for [`take`](crate::GpuArray::take).
    ///
    /// Weights need not add up to 1. If one is negative, or their sum is zero or not finite, reading the result or anything
    /// computed from it to the host returns [`Error::Argument`].
    ///
    /// ```
    /// use gpuarray::{Generator, prelude::*};
    /// let weights = GpuArray::from_slice(&[1.0f32, 0.0, 3.0])?;
    /// let counts = Generator::new(7).choice([4000], &weights).bincount(3).to_vec()?;
    /// assert!(counts[1] == 0 && counts[2].abs_diff(3000) < 120);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless `weights` is a vector of one or more.
    #[doc(alias = "multinomial", alias = "WeightedIndex")]
    #[track_caller]
    pub fn choice<'a, W: Ordered>(
        &mut self,
        shape: impl AsRef<[usize]>,
        weights: impl Into<Expr<'a, W>>,
    ) -> Expr<'a, i64> {
        let weights =
            checked("choice", weights.into().term, "a vector of one or more".into(), |shape| matches!(shape, [(1..)]));
        Expr::new(Term::attempt(|| {
            if let Term::Failed(_) = weights {
                return Ok(weights);
            }
            let [seed, numbers] = self.numbers("choice", positions("choice", shape.as_ref())?)?;
            let weights = Expr::<f64>::new(weights.cast(DType::F64));
            let total = weights.sum();
            let zero = zero_if(weights.greater_equal(0.0).all() & total.greater(0.0) & total.is_finite());
            // Whole tickets add up exactly, so a weight of zero is never drawn and any other can be.
            let ends = (weights / total * TICKETS).ceil().cast::<u64>().cumsum();
            let count = ends.slice_axis(0, -1) + zero.cast::<u64>();
            let tickets = Expr::<u64>::new(Term::apply(&TICKET, DType::U64, [seed, numbers, count.term]));
            Ok(ends.slice_axis(0, ..-1).searchsorted_right(tickets).term)
        }))
    }

    /// One [`choice`](Self::choice) from each line of `weights` along the last axis, which the result lacks.
    #[doc(alias = "categorical")]
    #[track_caller]
    pub fn choice_each<'a, W: Ordered>(&mut self, weights: impl Into<Expr<'a, W>>) -> Expr<'a, i64> {
        let wanted = "lines of one or more along the last axis".into();
        let weights = checked("choice_each", weights.into().term, wanted, |shape| matches!(shape, [.., (1..)]));
        let earliest =
            if DType::of::<W>().widened() == DType::F32 { Self::earliest::<f32> } else { Self::earliest::<f64> };
        Expr::new(Term::attempt(|| earliest(self, weights)))
    }

    /// [`choice`](Self::choice) without replacement: `count` distinct indices, in the order in which they are drawn. At
    /// least that many weights must be above zero.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless `weights` is a vector of `count` or more. Bad weights are reported as in
    /// [`choice`](Self::choice).
    #[track_caller]
    pub fn choice_distinct<'a, W: Ordered>(&mut self, count: usize, weights: impl Into<Expr<'a, W>>) -> Expr<'a, i64> {
        let fits = move |shape: &[usize]| matches!(*shape, [len] if len >= count);
        let wanted = format!("a vector of {count} or more");
        let weights = Expr::<W>::new(checked("choice_distinct", weights.into().term, wanted, fits));
        Expr::new(Term::attempt(|| {
            let (keys, is_valid) = self.keys("choice_distinct", &weights.cast::<f64>())?;
            let is_enough = weights.count_nonzero().greater_equal(count as i64);
            Ok(((-keys).top_k(count).1 + zero_if(is_valid.all() & is_enough)).term)
        }))
    }

    /// The logarithms of exponential times with the weights as rates, and whether each weight is valid. The earliest wins.
    fn keys<'a, W: Float>(
        &mut self,
        name: &'static str,
        weights: &Expr<'a, W>,
    ) -> Result<(Expr<'a, W>, Expr<'a, bool>)> {
        let waits = Expr::<W>::new(self.waits(name, positions_like(name, weights.term()), DType::of::<W>())?);
        Ok((waits.log() - weights.log(), weights.greater_equal(W::ZERO) & weights.is_finite()))
    }

    /// `W` is `f32` or `f64`.
    fn earliest<W: Float>(&mut self, weights: Term) -> Result<Term> {
        let weights = Expr::<W>::new(weights.cast(DType::of::<W>()));
        let (keys, is_valid) = self.keys("choice_each", &weights)?;
        Ok((keys.argmin_axis(-1) + zero_if((is_valid.all_axis(-1) & weights.any_axis(-1)).all())).term)
    }
}
