//! Pseudo-random draws.

use super::counter::{Counter, First};
use super::unit_interval;
use crate::dtype::{DType, class};
use crate::expr::{Operation, Term, table};
use crate::layout::checked_shape;
use crate::{Error, Expr, Float, Integer, Result};
use std::ops::{Bound, Range, RangeBounds};

operations! {
    BITS_32 = "random_bits", { UNSIGNED => "rng::bits_32(a, b, c)" }
    BITS_64 = "random_bits", { UNSIGNED => "rng::bits_64(a, b, c)" }
    NORMAL_32 = "normal", { UNSIGNED => "rng::normal_32(a, b, c)" }
    NORMAL_64 = "normal", { UNSIGNED => "rng::normal_64(a, b, c)" }
    BELOW = "integers", { UNSIGNED => "rng::below(a, b + c, d)" }
    POISSON = "poisson", { UNSIGNED => "rng::poisson(a, b + c, d)" }
    PERMUTED = "permutation", { UNSIGNED => "rng::permuted(a, b, c, d)" }
}

/// Counts stay exact in `f64` up to this rate, or number of trials. The device code has the same limit.
pub(super) const MAX_RATE: f64 = 1e15;

/// Random numbers from the counter-based Philox4x32-10. Not for cryptography.
///
/// A draw is an [`Expr`] that stores nothing, and fuses into whatever uses it. It reserves one counter for each value
/// when it is built. A value depends only on the seed and its counter, so evaluating a draw again, slicing it or fusing
/// it otherwise gives the same numbers. A bad parameter comes back from evaluation, and reserves nothing.
///
/// A draw inside the closure of a [`Function`](crate::Function) reserves its counters at each call instead.
///
/// ```
/// let mut random = gpuarray::Generator::new(7);
/// let (u, v) = (random.uniform::<f32>([100_000]), random.uniform::<f32>([100_000]));
/// let pi = 4.0 * u.hypot(v).less(1.0).mean().item()?;
/// assert!((pi - std::f64::consts::PI).abs() < 0.03);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "default_rng", alias = "curandom", alias = "XORWOWRandomNumberGenerator", alias = "Philox")]
pub struct Generator {
    seed: u64,
    pub(super) offset: Counter,
}

/// # Constructors and position
impl Generator {
    /// A generator at offset 0. Any two seeds give independent sequences.
    pub fn new(seed: u64) -> Self {
        Self { seed, offset: Counter::Own(0) }
    }

    /// A generator with a seed that differs from call to call and from run to run. [`seed`](Self::seed) tells it.
    #[doc(alias = "seed_getter_uniform")]
    pub fn from_entropy() -> Self {
        Self::new(std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()))
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// How many values were drawn or skipped. With the seed, it is the whole state.
    pub fn offset(&self) -> u64 {
        self.offset.offset()
    }

    /// Moves on as if `count` values had been drawn. A draw that would pass offset `u64::MAX` is an error.
    #[doc(alias = "call_skip_ahead", alias = "advance")]
    pub fn skip(&mut self, count: u64) {
        self.offset.skip(count);
    }
}

/// # Distributions
impl Generator {
    /// Uniform in `[0, 1)`. An `f32` has 24 random bits, an `f64` 53, and a half is an `f32` rounded down.
    #[doc(alias = "rand", alias = "random", alias = "gen_uniform", alias = "fill_uniform")]
    #[track_caller]
    pub fn uniform<T: Float>(&mut self, shape: impl AsRef<[usize]>) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| self.unit("uniform", positions("uniform", shape.as_ref())?, DType::of::<T>())))
    }

    /// [`uniform`](Self::uniform) in the shape of `model`, which may be a symbolic input. Its values are not read.
    #[doc(alias = "rand_like")]
    #[track_caller]
    pub fn uniform_like<'a, T: Float>(&mut self, model: impl Into<Expr<'a, T>>) -> Expr<'static, T> {
        let positions = positions_like("uniform_like", model.into().term);
        Expr::new(Term::attempt(|| self.unit("uniform_like", positions, DType::of::<T>())))
    }

    /// Uniform in `range`, whose ends must be finite and in order. The end is never drawn.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for a range that is empty or not finite.
    #[track_caller]
    pub fn uniform_range<T: Float>(&mut self, shape: impl AsRef<[usize]>, range: Range<T>) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            let (low, high) = (range.start.real_as_f64(), range.end.real_as_f64());
            if !(low < high && low.is_finite() && high.is_finite()) {
                return Err(Error::argument(format!("uniform_range: {range:?} is empty or not finite")));
            }
            let (dtype, working) = (DType::of::<T>(), DType::of::<T>().widened());
            let unit = self.unit("uniform_range", positions("uniform_range", shape.as_ref())?, working)?;
            // Halved where the width itself would overflow.
            let largest = if working == DType::F64 { f64::MAX } else { f32::MAX.into() };
            let scale = if high - low > largest { 2.0 } else { 1.0 };
            let step = unit.with(&table::MULTIPLY, constant(high / scale - low / scale, working));
            let scaled = step.with(&table::ADD, constant(low / scale, working));
            let value = scaled.with(&table::MULTIPLY, constant(scale, working)).cast(dtype);
            let inside = Term::apply(&table::LESS, DType::Bool, [value.clone(), Term::scalar(range.end)]);
            // Rounding leaves the start half its share. What rounds up to the end makes that good.
            Ok(inside.select(value, Term::scalar(range.start)))
        }))
    }

    /// Normal with mean 0 and standard deviation 1; always finite. Scaling and shifting it fuses for free.
    #[doc(alias = "randn", alias = "standard_normal", alias = "gen_normal", alias = "fill_normal")]
    #[track_caller]
    pub fn normal<T: Float>(&mut self, shape: impl AsRef<[usize]>) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            Ok(self.gaussian::<T>("normal", positions("normal", shape.as_ref())?)?.cast(DType::of::<T>()))
        }))
    }

    /// [`normal`](Self::normal) in the shape of `model`, which may be a symbolic input. Its values are not read.
    #[doc(alias = "randn_like")]
    #[track_caller]
    pub fn normal_like<'a, T: Float>(&mut self, model: impl Into<Expr<'a, T>>) -> Expr<'static, T> {
        let positions = positions_like("normal_like", model.into().term);
        Expr::new(Term::attempt(|| Ok(self.gaussian::<T>("normal_like", positions)?.cast(DType::of::<T>()))))
    }

    /// `exp(mean + sigma * z)` for a standard normal `z`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless both are finite, and `sigma` is 0 or more.
    #[doc(alias = "lognormal", alias = "gen_log_normal", alias = "fill_log_normal")]
    #[track_caller]
    pub fn log_normal<T: Float>(&mut self, shape: impl AsRef<[usize]>, mean: f64, sigma: f64) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            if !(mean.is_finite() && sigma.is_finite() && sigma >= 0.0) {
                return Err(Error::argument(format!(
                    "log_normal: mean {mean} and sigma {sigma} must be finite, and sigma not negative"
                )));
            }
            let working = DType::of::<T>().widened();
            let scaled = self
                .gaussian::<T>("log_normal", positions("log_normal", shape.as_ref())?)?
                .with(&table::MULTIPLY, constant(sigma, working));
            let exponent = scaled.with(&table::ADD, constant(mean, working));
            Ok(Term::apply(&table::EXP, DType::of::<T>(), [exponent]))
        }))
    }

    /// Poisson counts with mean `rate`, from 0 to 10<sup>15</sup>.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for any other rate.
    #[doc(alias = "gen_poisson")]
    #[track_caller]
    pub fn poisson(&mut self, shape: impl AsRef<[usize]>, rate: f64) -> Expr<'static, i64> {
        Expr::new(Term::attempt(|| {
            if !(0.0..=MAX_RATE).contains(&rate) {
                return Err(Error::argument(format!("poisson: the rate {rate} is not between 0 and {MAX_RATE:e}")));
            }
            Ok(self
                .draw_with(&POISSON, DType::F64, positions("poisson", shape.as_ref())?, Term::scalar(rate))?
                .cast(DType::I64))
        }))
    }

    /// A Poisson count for each of `rates`. It is a float so that it can be NaN, where [`poisson`](Self::poisson) would
    /// refuse the rate. A count that `T` cannot hold is rounded: past 2<sup>24</sup> in `f32`, and past 256 in `bf16`.
    #[doc(alias = "fill_poisson")]
    #[track_caller]
    pub fn poisson_each<'a, T: Float>(&mut self, rates: impl Into<Expr<'a, T>>) -> Expr<'a, T> {
        let rates = rates.into().term;
        Expr::new(Term::attempt(|| {
            let positions = positions_like("poisson_each", rates.clone());
            let counts = self.draw_with(&POISSON, DType::F64, positions, rates.cast(DType::F64))?;
            Ok(counts.cast(DType::of::<T>()))
        }))
    }

    /// Integers that are all equally likely in `range`, such as `0..10`, `1..=6` or `..`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for a range that is empty.
    #[doc(alias = "randint")]
    #[track_caller]
    pub fn integers<T: Integer>(&mut self, shape: impl AsRef<[usize]>, range: impl RangeBounds<T>) -> Expr<'static, T> {
        Expr::new(Term::attempt(|| {
            let (dtype, values) = (DType::of::<T>(), 1i128 << (8 * size_of::<T>()));
            let least = if dtype.is(class::SIGNED) { -values / 2 } else { 0 };
            let start = match range.start_bound() {
                Bound::Included(start) => start.real_as_i128(),
                Bound::Excluded(start) => start.real_as_i128() + 1,
                Bound::Unbounded => least,
            };
            let end = match range.end_bound() {
                Bound::Included(end) => end.real_as_i128() + 1,
                Bound::Excluded(end) => end.real_as_i128(),
                Bound::Unbounded => least + values,
            };
            if start >= end {
                return Err(Error::argument(format!("integers: the range {start}..{end} is empty")));
            }
            let steps = self.draw_with(
                &BELOW,
                DType::U64,
                positions("integers", shape.as_ref())?,
                Term::scalar((end - start) as u64),
            )?;
            Ok(steps.with(&table::ADD, Term::scalar(start as u64)).cast(dtype))
        }))
    }

    /// `0..len` in random order, for [`take`](crate::GpuArray::take). It needs no sort and no memory, so a slice of it
    /// is a cheap sample without replacement.
    ///
    /// ```
    /// let mut order = gpuarray::Generator::new(7).permutation(4).to_vec()?;
    /// order.sort();
    /// assert_eq!(order, [0, 1, 2, 3]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[doc(alias = "shuffle", alias = "randperm")]
    #[track_caller]
    pub fn permutation(&mut self, len: usize) -> Expr<'static, i64> {
        Expr::new(Term::attempt(|| {
            let positions = positions("permutation", &[len])?;
            let first = self.offset.reserve("permutation", &positions, 1)?.into_term();
            let operands = [Term::scalar(self.seed), first, positions, Term::scalar(len as i64)];
            Ok(Term::apply(&PERMUTED, DType::I64, operands))
        }))
    }

    fn unit(&mut self, name: &'static str, positions: Term, dtype: DType) -> Result<Term> {
        let (operation, word) = if dtype == DType::F64 { (&BITS_64, DType::U64) } else { (&BITS_32, DType::U32) };
        Ok(unit_interval(Term::apply(operation, word, self.counters(name, positions)?), dtype))
    }

    /// In the type in which `T` computes.
    fn gaussian<T: Float>(&mut self, name: &'static str, positions: Term) -> Result<Term> {
        let working = DType::of::<T>().widened();
        let operation = if working == DType::F64 { &NORMAL_64 } else { &NORMAL_32 };
        Ok(Term::apply(operation, working, self.counters(name, positions)?))
    }

    fn draw_with(
        &mut self,
        operation: &'static Operation,
        dtype: DType,
        positions: Term,
        parameter: Term,
    ) -> Result<Term> {
        let first = self.offset.reserve(operation.name, &positions, 1)?.into_term();
        Ok(Term::apply(operation, dtype, [Term::scalar(self.seed), first, positions, parameter]))
    }

    /// The `seed`, `base` and `index` of a distribution whose neighbours share a block.
    pub(super) fn counters(&mut self, name: &'static str, positions: Term) -> Result<[Term; 3]> {
        // Adding even a zero would hide from the compiler which lanes share a block, so a function starts at a whole one.
        let (base, index) = match self.offset.reserve(name, &positions, 4)? {
            First::Known(first) if first % 4 != 0 => {
                (Term::scalar(first - first % 4), positions.with(&table::ADD, Term::scalar((first % 4) as i64)))
            }
            first => (first.into_term(), positions),
        };
        Ok([Term::scalar(self.seed), base, index])
    }
}

/// The row-major position of each value of a draw.
pub(super) fn positions(name: &str, shape: &[usize]) -> Result<Term> {
    checked_shape(name, shape, size_of::<i64>()).map(|shape| Term::position(&shape))
}

/// [`positions`] in the shape of `model`, which may be symbolic.
pub(super) fn positions_like(name: &'static str, model: Term) -> Term {
    Term::shaped(DType::I64, [model], move |[model]| positions(name, model.shape()?))
}

/// `working` is `f32` or `f64`.
fn constant(value: f64, working: DType) -> Term {
    if working == DType::F64 { Term::scalar(value) } else { Term::scalar(value as f32) }
}
