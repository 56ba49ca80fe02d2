//! Sobol sequences.

mod directions;

use super::counter::{Counter, First};
use super::unit_interval;
use crate::dtype::DType;
use crate::expr::{Term, table};
use crate::layout::checked_shape;
use crate::{Error, Expr, Float, GpuArray, Result, s};
use directions::Directions;

operations! {
    TOP_WORD = "top_word", { UNSIGNED => "a >> 32" }
    GRAY_DIGIT = "gray_digit", { UNSIGNED => "(a ^ a >> 1) >> b & 15" }
    QUANTILE = "normal_quantile", { UNSIGNED => "rng::quantile<R>(a)" }
}

/// An index has this many hexadecimal digits, and a digit this many values.
const DIGITS: usize = 16;

/// Quasi-random points, which fill the unit cube more evenly than random ones. Take a power of two of them.
///
/// The direction numbers are those of Joe and Kuo, so the plain sequence is SciPy's. A draw is an [`Expr`] in the
/// context that was current when the sequence was made, which holds 2 KiB for each dimension.
///
/// ```
/// let points = gpuarray::Sobol::new(2)?.uniform::<f32>(4);
/// assert_eq!(points.to_vec()?, [0.0, 0.0, 0.5, 0.5, 0.75, 0.25, 0.25, 0.75]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "Sobol32RandomNumberGenerator", alias = "Sobol64RandomNumberGenerator")]
pub struct Sobol {
    /// At `[place, digit, dimension]`: what that digit of a point's Gray code contributes, as a fraction of 2^64.
    table: Expr<'static, u64>,
    dimensions: usize,
    offset: Counter,
}

impl Sobol {
    /// The most dimensions that a sequence can have.
    pub const MAX_DIMENSIONS: usize = 21201;

    /// The plain sequence, whose first point is the origin.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless `dimensions` is between 1 and [`MAX_DIMENSIONS`](Self::MAX_DIMENSIONS).
    pub fn new(dimensions: usize) -> Result<Self> {
        Self::build(dimensions, |_, _| 0)
    }

    /// The sequence under a random linear scramble and digital shift. It is as even, and each point is uniformly
    /// distributed, so several seeds give an estimate of the error.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless `dimensions` is between 1 and [`MAX_DIMENSIONS`](Self::MAX_DIMENSIONS).
    #[doc(alias = "ScrambledSobol32RandomNumberGenerator", alias = "ScrambledSobol64RandomNumberGenerator")]
    pub fn scrambled(dimensions: usize, seed: u64) -> Result<Self> {
        Self::build(dimensions, |dimension, directions| directions::scramble(directions, seed, dimension))
    }

    /// `randomise` may change a dimension's direction numbers, and returns its shift.
    fn build(dimensions: usize, randomise: impl Fn(usize, &mut Directions) -> u64) -> Result<Self> {
        if !(1..=Self::MAX_DIMENSIONS).contains(&dimensions) {
            return Err(Error::argument(format!(
                "Sobol: {dimensions} dimensions are not between 1 and {}",
                Self::MAX_DIMENSIONS
            )));
        }
        let mut table = vec![0; DIGITS * DIGITS * dimensions];
        for (dimension, mut directions) in directions::all().take(dimensions).enumerate() {
            table[dimension] = randomise(dimension, &mut directions);
            for place in 0..DIGITS {
                let at = |digit: usize| (place * DIGITS + digit) * dimensions + dimension;
                for digit in 1..DIGITS {
                    let lowest_bit = 4 * place + digit.trailing_zeros() as usize;
                    table[at(digit)] = table[at(digit & (digit - 1))] ^ directions[lowest_bit];
                }
            }
        }
        let table = GpuArray::from_shape_slice([DIGITS, DIGITS, dimensions], &table)?.into();
        Ok(Self { table, dimensions, offset: Counter::Own(0) })
    }

    /// The number of coordinates of a point.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// How many points were drawn or skipped.
    pub fn offset(&self) -> u64 {
        self.offset.offset()
    }

    /// Moves on as if `count` points had been drawn. A draw that would pass offset `u64::MAX` is an error.
    #[doc(alias = "call_skip_ahead", alias = "fast_forward")]
    pub fn skip(&mut self, count: u64) {
        self.offset.skip(count);
    }

    /// The next `count` points, in shape `[count, dimensions]`, with coordinates in `[0, 1)`.
    #[doc(alias = "random", alias = "gen_uniform")]
    #[track_caller]
    pub fn uniform<T: Float>(&mut self, count: usize) -> Expr<'static, T> {
        let fractions = self.fractions("Sobol::uniform", count);
        Expr::new(match DType::of::<T>() {
            DType::F64 => unit_interval(fractions, DType::F64),
            dtype => unit_interval(Term::apply(&TOP_WORD, DType::U32, [fractions]), dtype),
        })
    }

    /// The next `count` points through the inverse of the standard normal distribution. They are always finite, but
    /// the origin becomes about -8.2: [`skip`](Self::skip) it, or use [`scrambled`](Self::scrambled).
    #[doc(alias = "gen_normal")]
    #[track_caller]
    pub fn normal<T: Float>(&mut self, count: usize) -> Expr<'static, T> {
        let (dtype, fractions) = (DType::of::<T>(), self.fractions("Sobol::normal", count));
        Expr::new(Term::apply(&QUANTILE, dtype.widened(), [fractions]).cast(dtype))
    }

    #[track_caller]
    fn fractions(&mut self, name: &'static str, count: usize) -> Term {
        Term::attempt(|| {
            checked_shape(name, &[count, self.dimensions], size_of::<u64>())?;
            let positions = Term::position(&[count]);
            let first = self.offset.reserve(name, &positions, 1)?;
            let is_near = matches!(first, First::Known(first) if first + count as u64 <= 1 << 32);
            let index = positions.cast(DType::U64).with(&table::ADD, first.into_term());
            let part = |place: usize| {
                let digit = Term::apply(&GRAY_DIGIT, DType::I64, [index.clone(), Term::scalar(4 * place as u32)]);
                self.table.slice(s![place]).term.take_in_range(0, digit)
            };
            let places = if is_near { DIGITS / 2 } else { DIGITS };
            Ok((1..places).fold(part(0), |sum, place| sum.with(&table::XOR, part(place))))
        })
    }
}
