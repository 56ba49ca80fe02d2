//! The exponential, gamma, beta and binomial distributions.

use super::Generator;
use super::generator::{BITS_32, BITS_64, MAX_RATE, positions};
use crate::dtype::DType;
use crate::expr::{Operation, Term, table};
use crate::layout::broadcast_shapes;
use crate::{Error, Expr, Float, Result};

operations! {
    EXPONENTIAL = "exponential", { UNSIGNED => "variate::exponential(a)" }
    GAMMA = "random_gamma", { UNSIGNED => "variate::gamma(a, b, c)" }
    BETA = "beta", { UNSIGNED => "variate::beta(a, b, c, d)" }
    BINOMIAL = "binomial", { UNSIGNED => "variate::binomial(a, b, c, d)" }
}

/// `value` in `working`, which is `f32` or `f64`, if it is finite there and not below zero.
fn parameter(name: &str, what: &str, value: f64, working: DType, may_be_zero: bool) -> Result<Term> {
    let rounded = if working == DType::F32 { f64::from(value as f32) } else { value };
    if !(rounded.is_finite() && (rounded > 0.0 || may_be_zero && value >= 0.0)) {
        let least = if may_be_zero { "0 or more" } else { "above 0" };
        return Err(Error::argument(format!(
            "{name}: {what} is {value:?}, and must be {least} and finite in {working}"
        )));
    }
    Ok(Term::constant(value, working))
}

/// [`positions`] in the shape to which two parameters broadcast.
fn positions_for(name: &'static str, first: &Term, second: &Term) -> Term {
    Term::shaped(DType::I64, [first.clone(), second.clone()], move |[first, second]| {
        let (first, second) = (first.shape()?, second.shape()?);
        let shape = broadcast_shapes(first, second);
        positions(
            name,
            &shape.ok_or_else(|| Error::shape(format!("{name}: shapes {first:?} and {second:?} do not broadcast")))?,
        )
    })
}

impl Generator {
    /// Exponential with mean `scale`, which is one over the rate. It is finite: at most 22.9 times the scale in `f32`, and
    /// 36.8 times in `f64`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless `scale` is finite, and 0 or more.
    #[doc(alias = "standard_exponential")]
    #[track_caller]
    pub fn exponential<T: Float>(&mut self, shape: impl AsRef<[usize]>, scale: f64) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            let working = DType::of::<T>().widened();
            let scale = parameter("exponential", "the scale", scale, working, true)?;
            let waits = self.waits("exponential", positions("exponential", shape.as_ref())?, working)?;
            Ok(waits.with(&table::MULTIPLY, scale).cast(DType::of::<T>()))
        }))
    }

    /// Gamma with shape parameter `alpha`, and mean `alpha * scale`. Chi-square with `k` degrees of freedom has `k / 2`
    /// and 2.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless both parameters are finite, and 0 or more.
    #[doc(alias = "standard_gamma", alias = "chisquare")]
    #[track_caller]
    pub fn gamma<T: Float>(&mut self, shape: impl AsRef<[usize]>, alpha: f64, scale: f64) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            let working = DType::of::<T>().widened();
            let alpha = parameter("gamma", "alpha", alpha, working, true)?;
            let scale = parameter("gamma", "the scale", scale, working, true)?;
            let [seed, numbers] = self.numbers("gamma", positions("gamma", shape.as_ref())?)?;
            Ok(Term::apply(&GAMMA, working, [seed, numbers, alpha])
                .with(&table::MULTIPLY, scale)
                .cast(DType::of::<T>()))
        }))
    }

    /// A [`gamma`](Self::gamma) variate of scale 1 for each of `alphas`; NaN for one that is negative or not finite.
    /// Divided by their sum, they are a Dirichlet variate.
    #[doc(alias = "dirichlet")]
    #[track_caller]
    pub fn gamma_each<'a, T: Float>(&mut self, alphas: impl Into<Expr<'a, T>>) -> Expr<'a, T> {
        let (working, alphas) = (DType::of::<T>().widened(), alphas.into().term);
        Expr::new(Term::attempt(|| {
            let [seed, numbers] = self.numbers("gamma_each", positions_for("gamma_each", &alphas, &alphas))?;
            Ok(Term::apply(&GAMMA, working, [seed, numbers, alphas.cast(working)]).cast(DType::of::<T>()))
        }))
    }

    /// Beta in `[0, 1]`, with mean `a / (a + b)`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless both parameters are finite, and above 0.
    #[track_caller]
    pub fn beta<T: Float>(&mut self, shape: impl AsRef<[usize]>, a: f64, b: f64) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            let working = DType::of::<T>().widened();
            let both = [parameter("beta", "a", a, working, false)?, parameter("beta", "b", b, working, false)?];
            Ok(self.of_two("beta", &BETA, working, positions("beta", shape.as_ref())?, both)?.cast(DType::of::<T>()))
        }))
    }

    /// A [`beta`](Self::beta) variate for each of `a` and `b`, which broadcast; NaN unless both are finite and above 0.
    #[track_caller]
    pub fn beta_each<'a, T: Float>(&mut self, a: impl Into<Expr<'a, T>>, b: impl Into<Expr<'a, T>>) -> Expr<'a, T> {
        let (dtype, both) = (DType::of::<T>(), [a.into().term, b.into().term]);
        let positions = positions_for("beta_each", &both[0], &both[1]);
        Expr::new(Term::attempt(|| Ok(self.of_two("beta_each", &BETA, dtype.widened(), positions, both)?.cast(dtype))))
    }

    /// The number of successes in up to 10<sup>15</sup> `trials`, each with this `probability`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for more trials, or a probability that is not between 0 and 1.
    #[doc(alias = "bernoulli")]
    #[track_caller]
    pub fn binomial(&mut self, shape: impl AsRef<[usize]>, trials: u64, probability: f64) -> Expr<'static, i64> {
        Expr::new(Term::attempt(|| {
            if trials as f64 > MAX_RATE {
                return Err(Error::argument(format!("binomial: {trials} trials are more than {MAX_RATE:e}")));
            }
            if !(0.0..=1.0).contains(&probability) {
                return Err(Error::argument(format!("binomial: the probability {probability} is not between 0 and 1")));
            }
            let (positions, both) =
                (positions("binomial", shape.as_ref())?, [trials as f64, probability].map(Term::scalar));
            Ok(self.of_two("binomial", &BINOMIAL, DType::F64, positions, both)?.cast(DType::I64))
        }))
    }

    /// A [`binomial`](Self::binomial) count for each of `trials` and `probabilities`, which broadcast. As with
    /// [`poisson_each`](Self::poisson_each) it is a float, and NaN where `binomial` would refuse or the trials are no whole
    /// number.
    #[track_caller]
    pub fn binomial_each<'a, T: Float>(
        &mut self,
        trials: impl Into<Expr<'a, T>>,
        probabilities: impl Into<Expr<'a, T>>,
    ) -> Expr<'a, T> {
        let both = [trials.into().term, probabilities.into().term];
        let positions = positions_for("binomial_each", &both[0], &both[1]);
        Expr::new(Term::attempt(|| {
            Ok(self.of_two("binomial_each", &BINOMIAL, DType::F64, positions, both)?.cast(DType::of::<T>()))
        }))
    }

    /// Exponential with mean 1, and above 0.
    pub(super) fn waits(&mut self, name: &'static str, positions: Term, working: DType) -> Result<Term> {
        let (operation, word) = if working == DType::F64 { (&BITS_64, DType::U64) } else { (&BITS_32, DType::U32) };
        Ok(Term::apply(&EXPONENTIAL, working, [Term::apply(operation, word, self.counters(name, positions)?)]))
    }

    /// The seed, and the counter of each value.
    pub(super) fn numbers(&mut self, name: &'static str, positions: Term) -> Result<[Term; 2]> {
        let first = self.offset.reserve(name, &positions, 1)?.into_term();
        Ok([Term::scalar(self.seed()), first.with(&table::ADD, positions.cast(DType::U64))])
    }

    fn of_two(
        &mut self,
        name: &'static str,
        operation: &'static Operation,
        working: DType,
        positions: Term,
        [first, second]: [Term; 2],
    ) -> Result<Term> {
        let [seed, numbers] = self.numbers(name, positions)?;
        Ok(Term::apply(operation, working, [seed, numbers, first.cast(working), second.cast(working)]))
    }
}
