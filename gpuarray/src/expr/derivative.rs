//! What an operation says of its derivative. The `gradient` folder applies it.
//!
//! Every rule is a vector-Jacobian product: it takes the cotangents of the results to those of the operands. It is linear
//! in them and made of differentiable terms, so the same rule serves forward mode and higher orders. For complex values
//! it is the adjoint under the inner product `Re(conj(a) * b)`.

use super::{Operation, Term, table};
use crate::Error;
use crate::dtype::{DType, class};

/// The derivative of an elementwise operation in one operand.
pub(crate) enum Partial {
    Constant(f64),
    /// `dy = factor * da`, or the real part of that if `y` is real.
    Factor(Term),
    /// A factor that is zero where another operand alone gives the result.
    Share(Term),
    /// The operand's cotangent itself.
    Cotangent(Term),
}

impl From<f64> for Partial {
    fn from(value: f64) -> Self {
        Self::Constant(value)
    }
}

impl From<Term> for Partial {
    fn from(factor: Term) -> Self {
        Self::Factor(factor)
    }
}

impl From<&Term> for Partial {
    fn from(factor: &Term) -> Self {
        Self::Factor(factor.clone())
    }
}

/// Takes the operands, the result and its cotangent in one list, and the number of an operand.
pub(crate) type Derivative = fn(&[Term], usize) -> Partial;

/// Why a cotangent may hold zeros that must stay zeros, even times an infinity or a NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Zeros {
    #[default]
    None,
    /// A slice, a gather or a maximum leaves elements out.
    Unread,
    /// A `select` does.
    Untaken,
}

impl Zeros {
    pub(crate) fn times(self, cotangent: &Term, factor: Term) -> Term {
        if self == Self::None { cotangent * factor } else { TIMES.of_two(cotangent, factor) }
    }
}

/// One node of the backward pass, as the rule of an [`Algorithm`](super::Algorithm) sees it.
pub(crate) struct Backward<'s> {
    pub(crate) operands: &'s [Term],
    /// For each operand, whether its cotangent is of any use.
    pub(crate) wanted: &'s [bool],
    /// For each operand, whether it is itself a variable, or a cast of one.
    pub(crate) is_variable: &'s [bool],
    /// The node, or each of its outputs.
    pub(crate) results: &'s [Term],
    /// For each result, in its shape and dtype. `None` is zero, and not all are.
    pub(crate) cotangents: &'s [Option<Term>],
    pub(crate) zeros: Zeros,
}

impl Backward<'_> {
    /// That of a result, with zeros for none.
    pub(crate) fn cotangent(&self, number: usize) -> Term {
        let result = &self.results[number];
        let zeros = || Term::attempt(|| Ok(Term::zeros(result.shape()?, result.dtype())));
        self.cotangents[number].clone().unwrap_or_else(zeros)
    }

    /// An operand's `cotangent` with zero for each infinity and NaN in a member of the batch whose results have none. The
    /// batch is the first `rank` axes of that and of each result, and its members must be computed apart.
    pub(crate) fn without_unused(&self, cotangent: &Term, rank: usize) -> Term {
        Term::attempt(|| {
            let shape = cotangent.shape()?;
            let members = [&shape[..rank], &vec![1; shape.len() - rank]].concat();
            let mut stays = Term::apply(&table::IS_FINITE, DType::Bool, [cotangent.clone()]);
            for g in self.cotangents.iter().flatten() {
                let is_used = table::NOT_EQUAL.holds(g, 0.0).sum_over(&Vec::from_iter(rank..g.shape()?.len()));
                stays = table::OR.holds(&stays, is_used.reshape(&members));
            }
            Ok(cotangent.only_where(&stays))
        })
    }
}

pub(crate) fn no_rule(operation: &str) -> Error {
    Error::argument(format!(
        "grad: `{operation}` has no derivative rule; give it one with `custom_gradient`, or use `stop_gradient`"
    ))
}

operations! {
    // A product in which zero wins over infinity and NaN.
    TIMES = "times", {
        FLOAT => "a == 0 || b == 0 ? T(0) : a * b", COMPLEX => "a == T(0) || b == T(0) ? T(0) : a * b";
        d(a, b) = [Partial::Share(b.clone()), Partial::Share(a.clone())]
    }
    // Derivative number `b` of the digamma function.
    POLYGAMMA = "polygamma", { FLOAT => "polygamma::of(a, int(b))"; d(a, b) = [POLYGAMMA.of_two(a, b + 1.0), 0.0] }
}

/// Its operand, as a constant. The planner drops it.
pub(crate) static STOP_GRADIENT: Operation =
    Operation { code: &[(class::SCALAR | class::OPAQUE, "a")], ..Operation::moving_bits("stop_gradient") };

impl Term {
    pub(crate) fn stop_gradient(&self) -> Self {
        STOP_GRADIENT.of(self)
    }
}

/// 1 where `a` is the larger, and a half at a tie.
pub(super) fn share_of_larger(a: &Term, b: &Term) -> Term {
    let tie = Term::constant(0.5, a.dtype()).only_where(&table::EQUAL.holds(a, b));
    table::GREATER.holds(a, b).select(Term::constant(1.0, a.dtype()), tie)
}

/// The derivative of `logaddexp` in `a`, which is a half where both are the same infinity.
pub(super) fn softer_share(a: &Term, b: &Term) -> Term {
    let is_infinite = Term::apply(&table::IS_INFINITE, DType::Bool, [a.clone()]);
    let is_undefined = table::AND.holds(&is_infinite, table::EQUAL.holds(a, b));
    table::SIGMOID.of(&(a - b).only_where(&table::NOT.of(&is_undefined)))
}

/// `1 - a²`, with no cancellation near 1.
pub(super) fn one_less_square(a: &Term) -> Term {
    (-a + 1.0) * (a + 1.0)
}

/// The derivative of `asin`.
pub(super) fn inverse_sine(a: &Term) -> Term {
    table::RECIP.of(&table::SQRT.of(&one_less_square(a)))
}

/// The derivative of `asinh`.
pub(super) fn inverse_sinh(a: &Term) -> Term {
    let is_real = a.dtype().is(class::FLOAT);
    table::RECIP.of(&if is_real { table::HYPOT.of_two(a, 1.0) } else { table::SQRT.of(&(table::SQUARE.of(a) + 1.0)) })
}

/// The derivative of `erf`.
pub(super) fn bell(a: &Term) -> Term {
    table::EXP.of(&-table::SQUARE.of(a)) * std::f64::consts::FRAC_2_SQRT_PI
}

/// The derivative of `sinc`, whose value is `y`. Near 0 the closed form cancels, and the Taylor series takes over.
pub(super) fn sinc_slope(a: &Term, y: &Term) -> Term {
    let is_near = table::LESS.holds(&table::ABS.of(a), 0.25);
    let (angle, one) = (a * std::f64::consts::PI, Term::constant(1.0, a.dtype()));
    let square = table::SQUARE.of(&angle.only_where(&is_near));
    let series = (1..8).rev().fold(one.clone(), |rest, k| &one - &square * rest / f64::from(2 * k * (2 * k + 3)));
    let closed = (table::COS.of(&angle) - y) / is_near.clone().select(one, a.clone());
    is_near.select(angle * series * -std::f64::consts::FRAC_PI_3, closed)
}

/// `a / (a² + b²)`, with no overflow on the way.
pub(super) fn over_squared_radius(a: &Term, b: &Term) -> Term {
    let radius = table::HYPOT.of_two(a, b);
    a / &radius / radius
}

/// `a` with 1 in place of 0.
pub(super) fn nonzero(a: &Term) -> Term {
    table::EQUAL.holds(a, 0.0).select(Term::constant(1.0, a.dtype()), a.clone())
}

/// The derivative of `a` to the power `b` in `a`. A constant exponent of 2 needs no second `pow`.
pub(super) fn power_rule(a: &Term, b: &Term) -> Term {
    if b.is_scalar(2.0) { a + a } else { TIMES.of_two(b, table::POW.of_two(a, b - 1.0)) }
}

/// The derivative of `abs`: 1 at a real zero, and 0 at a complex one.
pub(super) fn magnitude(a: &Term) -> Term {
    if a.dtype().is(class::COMPLEX) {
        return table::SIGN.of(a).conj();
    }
    table::LESS.holds(a, 0.0).select(Term::constant(-1.0, a.dtype()), Term::constant(1.0, a.dtype()))
}

/// -1 or 1, by the sign bit.
pub(super) fn sign_bit(a: &Term) -> Term {
    table::COPYSIGN.of_two(&Term::constant(1.0, a.dtype()), a)
}

pub(super) fn imaginary_part(z: &Term) -> Term {
    Term::apply(&table::IMAG, z.dtype().real(), [z.clone()])
}

/// `i * x` for a real `x`.
pub(super) fn imaginary(x: &Term) -> Term {
    Term::apply(&table::FROM_PARTS, x.dtype().complex(), [Term::constant(0.0, x.dtype()), x.clone()])
}

/// `rule` for a complex operand. The operation is flat in a real one.
pub(super) fn if_complex(a: &Term, rule: impl FnOnce() -> Term) -> Partial {
    if a.dtype().is(class::COMPLEX) { Partial::Cotangent(rule()) } else { Partial::Constant(0.0) }
}

/// The cotangent of `a` where `g` is that of its angle.
pub(super) fn from_angle(a: &Term, g: &Term) -> Term {
    TIMES.of_two(&imaginary(g), table::RECIP.of(a).conj())
}

impl Term {
    /// Whether it is a scalar of the expression with this value.
    pub(crate) fn is_scalar(&self, value: f64) -> bool {
        let is_float = |dtype: DType| dtype.is(class::INEXACT);
        matches!(self, Self::Scalar(own)
            if is_float(own.dtype) && matches!(Self::constant(value, own.dtype), Self::Scalar(other) if other == *own))
    }
}
