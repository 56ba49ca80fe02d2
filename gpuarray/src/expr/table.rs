//! The table of elementwise operations: for each, its dtypes, its result type, its device code and its derivative.
//!
//! [`Operation::code`] says what the code may use. `wrap(a)` is `a` as an unsigned integer, in which overflow is defined.
//!
//! `d(a, b, y, g)` names the operands, the result and its cotangent, as far as the row needs them. The list after it has
//! a [`Partial`](super::Partial) for each operand.

use super::Partial::{Cotangent, Share};
use super::derivative::*;
use super::{Expr, Operation, Term};
use crate::dtype::{DType, class};
use crate::{Complex, Element, Float, Inexact, Number, Ordered, Part, Scalar};
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

operations! {
    ADD = "add", {
        INTEGER => "wrap(a) + wrap(b)", HALF => "half_math::add(half_a, half_b)", INEXACT => "a + b"; d() = [1.0, 1.0]
    }
    SUBTRACT = "subtract", {
        INTEGER => "wrap(a) - wrap(b)", HALF => "half_math::subtract(half_a, half_b)", INEXACT => "a - b";
        d() = [1.0, -1.0]
    }
    MULTIPLY = "multiply", {
        INTEGER => "wrap(a) * wrap(b)", HALF => "half_math::multiply(half_a, half_b)", INEXACT => "a * b";
        d(a, b) = [b, a]
    }
    DIVIDE = "divide", {
        INTEGER => "num::divide(a, b)", HALF => "half_math::divide<R>(a, b)", INEXACT => "a / b";
        d(_, b, y) = [RECIP.of(b), y * -RECIP.of(b)]
    }
    REMAINDER = "remainder", {
        INTEGER => "num::remainder(a, b)", FLOAT => "fmod(a, b)"; d(a, b, y) = [1.0, ROUND.of(&((y - a) / b))]
    }
    NEGATE = "negate", { INTEGER => "0u - wrap(a)", INEXACT => "-a"; d() = [-1.0] }
    AND = "and", { BOOL | INTEGER => "a & b" }
    OR = "or", { BOOL | INTEGER => "a | b" }
    XOR = "xor", { BOOL | INTEGER => "a ^ b" }
    NOT = "not", { BOOL => "!a", INTEGER => "~a" }
    SHIFT_LEFT = "shift_left", { INTEGER => "num::shift_left(a, b)" }
    SHIFT_RIGHT = "shift_right", { INTEGER => "num::shift_right(a, b)" }

    FROM_PARTS = "complex", { FLOAT => "R(a, b)"; d(_, _, _, g) = [1.0, Cotangent(imaginary_part(g))] }
    CIS = "cis", { FLOAT => "R(cos(a), sin(a))"; d(_, y, g) = [Cotangent(imaginary_part(&TIMES.of_two(g, y.conj())))] }
    LDEXP = "ldexp", { FLOAT => "ldexp(a, b)"; d(_, b, _, g) = [Cotangent(LDEXP.of_two(g, b))] }
    MANTISSA = "frexp_mantissa", {
        FLOAT => "num::mantissa(a)";
        d(a, _, g) = [Cotangent(LDEXP.of_two(g, -Term::apply(&EXPONENT, DType::I32, [a.clone()])))]
    }
    EXPONENT = "frexp_exponent", { FLOAT => "num::exponent(a)" }
    FRACTION = "modf_fraction", { FLOAT => "copysign(isinf(a) ? T(0) : a - trunc(a), a)"; d() = [1.0] }
}

pub(crate) static SELECT: Operation = Operation {
    code: &[(class::BOOL, "a ? b : c")],
    derivative: derivative!(d(a, _, _, _, g) = [0.0, Cotangent(g.only_where(a)), Cotangent(g.only_where(&NOT.of(a)))]),
    ..Operation::moving_bits("select")
};
pub(crate) static REINTERPRET: Operation =
    Operation { code: &[(class::SCALAR | class::OPAQUE, "bit_cast<R>(a)")], ..Operation::moving_bits("reinterpret") };

array_methods! {
    /// # Casts and selection
    impl[T: Scalar] for T {
        /// Converted to `U`. Floats saturate into integers and NaN gives 0, integers wrap into narrower ones, a complex
        /// number gives its real part, and anything but zero is `true`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[-1.5f32, 2.7, 300.0])?;
        /// assert_eq!(x.cast::<u8>().to_vec()?, [0, 2, 255]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "astype")]
        pub fn cast[U: Scalar](&self) -> Expr<'r, U> {
            Expr::new(self.term().cast(DType::of::<U>()))
        }
    }
}

array_methods! {
    impl[] for bool {
        /// `yes` where `self` is true, and `no` elsewhere.
        ///
        /// The three broadcast together. A comparison gives the condition:
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[-2, 5, -1])?;
        /// assert_eq!(x.less(0).select(0, &x * 10).to_vec()?, [0, 50, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "where", alias = "if_positive")]
        pub fn select[U: Element](&self, yes: impl Into<Expr<'r, U>>, no: impl Into<Expr<'r, U>>) -> Expr<'r, U> {
            Expr::new(self.term().select(yes.into().term, no.into().term))
        }
    }
}

functions! {
    /// # Comparisons
    ///
    /// Rust's `==` and `<` cannot give arrays, so these are methods. The other side is a scalar, an array or an
    /// expression, and the two broadcast. `&`, `|` and `!` combine the results.
    impl[T: Scalar];

    /// `self == other`.
    EQUAL equal(other) -> bool { SCALAR => "a == b" }
    /// `self != other`; true where either is NaN.
    NOT_EQUAL not_equal(other) -> bool { SCALAR => "!(a == b)" }
    /// Whether the value, or either part of it, is NaN.
    #[doc(alias = "isnan")]
    IS_NAN is_nan() -> bool { SCALAR => "!(a == a)" }
    /// Whether the value, or either part of it, is infinite.
    #[doc(alias = "isinf")]
    IS_INFINITE is_infinite() -> bool {
        BOOL | INTEGER => "false", FLOAT => "isinf(a)", COMPLEX => "isinf(a.re) || isinf(a.im)"
    }
    /// Whether no part of the value is infinite or NaN.
    #[doc(alias = "isfinite")]
    IS_FINITE is_finite() -> bool {
        BOOL | INTEGER => "true", FLOAT => "isfinite(a)", COMPLEX => "isfinite(a.re) && isfinite(a.im)"
    }
}

functions! {
    impl[T: Ordered];

    /// `self < other`.
    LESS less(other) -> bool { ORDERED => "a < b" }
    /// `self <= other`.
    LESS_EQUAL less_equal(other) -> bool { ORDERED => "a <= b" }
    /// `self > other`.
    GREATER greater(other) -> bool { ORDERED => "a > b" }
    /// `self >= other`.
    GREATER_EQUAL greater_equal(other) -> bool { ORDERED => "a >= b" }
}

functions! {
    /// # Arithmetic
    ///
    /// The operators work too, with a scalar or any form of array on either side. [`Operand`](crate::Operand) says
    /// which types mix.
    impl[T: Number];

    /// -1, 0 or 1, and NaN for NaN; `z / |z|` for a complex number.
    #[doc(alias = "signum")]
    SIGN sign() -> T {
        UNSIGNED => "a != 0", SIGNED | FLOAT => "a != a ? a : T((a > 0) - (a < 0))", COMPLEX => "cx::sign(a)";
        d(a, y, g) = [if_complex(a, || from_angle(a, &imaginary_part(&TIMES.of_two(g, y.conj()))))]
    }
    /// `self` to the power `exponent`. Integers wrap, and a negative power of one truncates: only 1 and -1 do not give 0.
    #[doc(alias = "power", alias = "powf", alias = "powi")]
    POW pow(exponent) -> T {
        INTEGER => "num::integer_pow(a, b)", FLOAT => "num::power(a, b)", COMPLEX => "cx::pow(a, b)";
        d(a, b, y) = [power_rule(a, b), y * LOG.of(&nonzero(a))]
    }
    /// `self * factor + addend`, with one rounding for real floats. Nothing else contracts into a fused multiply-add.
    #[doc(alias = "fma")]
    MUL_ADD mul_add(factor, addend) -> T {
        INTEGER => "wrap(a) * wrap(b) + wrap(c)", FLOAT => "num::mul_add<R>(a, b, c)", COMPLEX => "a * b + c";
        d(a, b) = [b, a, 1.0]
    }
    /// `self * self`. Integers wrap; [`norm_sqr`](Self::norm_sqr) squares a complex number's magnitude.
    SQUARE square() -> T { INTEGER => "wrap(a) * wrap(a)", INEXACT => "a * a"; d(a) = [a + a] }
}

functions! {
    impl[T: Scalar];

    /// The magnitude. The most negative integer stays as it is.
    #[doc(alias = "fabs", alias = "absolute")]
    ABS abs() -> T::Real {
        BOOL | UNSIGNED => "a", SIGNED => "a < 0 ? 0u - wrap(a) : wrap(a)", FLOAT => "fabs(a)",
        COMPLEX => "num::magnitude(a.re, a.im)";
        d(a) = [magnitude(a)]
    }
}

functions! {
    impl[T: Ordered];

    /// The smaller of the two; NaN if either is.
    MINIMUM minimum(other) -> T {
        ORDERED => "smaller(a, b)"; d(a, b) = [Share(share_of_larger(b, a)), Share(share_of_larger(a, b))]
    }
    /// The larger of the two; NaN if either is.
    MAXIMUM maximum(other) -> T {
        ORDERED => "larger(a, b)"; d(a, b) = [Share(share_of_larger(a, b)), Share(share_of_larger(b, a))]
    }
    /// At least `low`, then at most `high`.
    #[doc(alias = "clip")]
    CLAMP clamp(low, high) -> T {
        ORDERED => "smaller(larger(a, b), c)";
        d(a, b, c) = [
            Share(share_of_larger(a, b) * share_of_larger(c, &MAXIMUM.of_two(a, b))),
            Share(share_of_larger(b, a) * share_of_larger(c, &MAXIMUM.of_two(a, b))),
            Share(share_of_larger(&MAXIMUM.of_two(a, b), c))
        ]
    }
}

functions! {
    impl[T: Number + Ordered];

    /// The quotient, rounded down. An integer divided by 0 gives 0.
    #[doc(alias = "floor_divide")]
    FLOOR_DIV floor_div(divisor) -> T {
        INTEGER => "num::integer_floor_div(a, b)", FLOAT => "num::floor_div(a, b)"; d() = [0.0, 0.0]
    }
    /// What [`floor_div`](Self::floor_div) leaves, with the sign of the divisor. An integer divided by 0 leaves 0.
    ///
    /// `%` has the sign of the dividend, as in Rust:
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let x = GpuArray::from_slice(&[-7])?;
    /// assert_eq!((x.floor_div(2), x.floor_mod(2), &x % 2).item()?, (-4, 1, -1));
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[doc(alias = "mod", alias = "remainder")]
    FLOOR_MOD floor_mod(divisor) -> T {
        INTEGER => "num::integer_floor_mod(a, b)", FLOAT => "num::floor_mod(a, b)";
        d(a, b) = [1.0, -FLOOR_DIV.of_two(a, b)]
    }
}

functions! {
    /// # Roots, exponentials and logarithms
    impl[T: Inexact];

    /// `1 / self`.
    #[doc(alias = "reciprocal")]
    RECIP recip() -> T { FLOAT => "T(1) / a", COMPLEX => "cx::recip(a)"; d(_, y) = [-(y * y)] }
    /// The square root.
    SQRT sqrt() -> T { FLOAT => "sqrt(a)", COMPLEX => "cx::sqrt(a)"; d(_, y) = [RECIP.of(&(y + y))] }
    /// `e` to the power `self`.
    EXP exp() -> T { HALF => "half_math::exp(a)", FLOAT => "exp(a)", COMPLEX => "cx::exp(a)"; d(_, y) = [y] }
    /// `exp(self) - 1`, accurate near 0.
    #[doc(alias = "exp_m1")]
    EXPM1 expm1() -> T { FLOAT => "expm1(a)", COMPLEX => "cx::exp_less_one(a)"; d(a) = [EXP.of(a)] }
    /// The natural logarithm.
    #[doc(alias = "ln")]
    LOG log() -> T { FLOAT => "log(a)", COMPLEX => "cx::log(a)"; d(a) = [RECIP.of(a)] }
    /// The logarithm to base 2.
    LOG2 log2() -> T {
        FLOAT => "log2(a)", COMPLEX => "cx::scaled_log(a, 1.442695040888963407)"; d(a) = [RECIP.of(a) * LOG2_E]
    }
    /// The logarithm to base 10.
    LOG10 log10() -> T {
        FLOAT => "log10(a)", COMPLEX => "cx::scaled_log(a, 0.434294481903251828)"; d(a) = [RECIP.of(a) * LOG10_E]
    }
    /// `log(1 + self)`, accurate near 0.
    #[doc(alias = "ln_1p")]
    LOG1P log1p() -> T {
        FLOAT => "log1p(a)", COMPLEX => "cx::log_one_plus(a)"; d(a) = [RECIP.of(&(a + 1.0))]
    }
}

functions! {
    impl[T: Float];

    /// `1 / sqrt(self)`.
    RSQRT rsqrt() -> T { FLOAT => "rsqrt(a)"; d(a, y) = [y / a * -0.5] }
    /// The cube root.
    CBRT cbrt() -> T { FLOAT => "cbrt(a)"; d(_, y) = [RECIP.of(&(y * y * 3.0))] }
    /// `sqrt(self² + other²)`, with no overflow on the way.
    HYPOT hypot(other) -> T { FLOAT => "num::magnitude(a, b)"; d(a, b, y) = [a / nonzero(y), b / nonzero(y)] }
    /// 2 to the power `self`.
    EXP2 exp2() -> T { FLOAT => "exp2(a)"; d(_, y) = [y * LN_2] }
    /// `log(exp(self) + exp(other))`, with no overflow on the way.
    LOGADDEXP logaddexp(other) -> T {
        FLOAT => "num::logaddexp(a, b)"; d(a, b) = [softer_share(a, b), softer_share(b, a)]
    }
    /// `1 / (1 + exp(-self))`.
    #[doc(alias = "expit", alias = "logistic")]
    SIGMOID sigmoid() -> T { FLOAT => "num::sigmoid(a)"; d(_, y) = [y * (-y + 1.0)] }
}

functions! {
    /// # Trigonometry
    impl[T: Inexact];

    /// The sine, of radians.
    SIN sin() -> T { FLOAT => "sin(a)", COMPLEX => "cx::sin(a)"; d(a) = [COS.of(a)] }
    /// The cosine, of radians.
    COS cos() -> T { FLOAT => "cos(a)", COMPLEX => "cx::cos(a)"; d(a) = [-SIN.of(a)] }
    /// The tangent, of radians.
    TAN tan() -> T { FLOAT => "tan(a)", COMPLEX => "cx::tan(a)"; d(_, y) = [y * y + 1.0] }
    /// The inverse sine.
    #[doc(alias = "arcsin")]
    ASIN asin() -> T { FLOAT => "asin(a)", COMPLEX => "cx::asin(a)"; d(a) = [inverse_sine(a)] }
    /// The inverse cosine.
    #[doc(alias = "arccos")]
    ACOS acos() -> T { FLOAT => "acos(a)", COMPLEX => "cx::acos(a)"; d(a) = [-inverse_sine(a)] }
    /// The inverse tangent.
    #[doc(alias = "arctan")]
    ATAN atan() -> T { FLOAT => "atan(a)", COMPLEX => "cx::atan(a)"; d(a) = [RECIP.of(&(a * a + 1.0))] }
    /// The hyperbolic sine.
    SINH sinh() -> T { FLOAT => "sinh(a)", COMPLEX => "cx::sinh(a)"; d(a) = [COSH.of(a)] }
    /// The hyperbolic cosine.
    COSH cosh() -> T { FLOAT => "cosh(a)", COMPLEX => "cx::cosh(a)"; d(a) = [SINH.of(a)] }
    /// The hyperbolic tangent.
    TANH tanh() -> T { FLOAT => "tanh(a)", COMPLEX => "cx::tanh(a)"; d(_, y) = [-(y * y) + 1.0] }
    /// The inverse hyperbolic sine.
    #[doc(alias = "arcsinh")]
    ASINH asinh() -> T { FLOAT => "asinh(a)", COMPLEX => "cx::asinh(a)"; d(a) = [inverse_sinh(a)] }
    /// The inverse hyperbolic cosine.
    #[doc(alias = "arccosh")]
    ACOSH acosh() -> T {
        FLOAT => "acosh(a)", COMPLEX => "cx::acosh(a)"; d(a) = [RECIP.of(&(SQRT.of(&(a - 1.0)) * SQRT.of(&(a + 1.0))))]
    }
    /// The inverse hyperbolic tangent.
    #[doc(alias = "arctanh")]
    ATANH atanh() -> T {
        FLOAT => "atanh(a)", COMPLEX => "cx::atanh(a)"; d(a) = [RECIP.of(&one_less_square(a))]
    }
}

functions! {
    impl[T: Float];

    /// The angle of the point (`x`, `self`).
    #[doc(alias = "arctan2")]
    ATAN2 atan2(x) -> T {
        FLOAT => "atan2(a, b)"; d(a, b) = [over_squared_radius(b, a), -over_squared_radius(a, b)]
    }
    /// `sin(π self) / (π self)`, and 1 at 0.
    SINC sinc() -> T { FLOAT => "num::sinc(a)"; d(a, y) = [sinc_slope(a, y)] }
}

functions! {
    /// # Special functions
    impl[T: Float];

    /// The error function.
    ERF erf() -> T { FLOAT => "special::error_function(a)"; d(a) = [bell(a)] }
    /// `1 - erf(self)`, accurate for large values.
    ERFC erfc() -> T { FLOAT => "erfc(a)"; d(a) = [-bell(a)] }
    /// The inverse of [`erf`](Self::erf); NaN outside `[-1, 1]`.
    ERFINV erfinv() -> T { FLOAT => "erfinv(a)"; d(_, y) = [RECIP.of(&bell(y))] }
    /// The gamma function.
    #[doc(alias = "tgamma")]
    GAMMA gamma() -> T { FLOAT => "tgamma(a)"; d(a, y) = [y * POLYGAMMA.of_two(a, 0.0)] }
    /// The logarithm of the gamma function's magnitude.
    #[doc(alias = "gammaln")]
    LGAMMA lgamma() -> T { FLOAT => "lgamma(a)"; d(a) = [POLYGAMMA.of_two(a, 0.0)] }
}

functions! {
    /// # Rounding and the parts of a float
    impl[T: Inexact];

    /// Rounded to the nearest integer, and to the even one at a tie, as in NumPy; each part of a complex number.
    #[doc(alias = "rint", alias = "round_ties_even")]
    ROUND round() -> T { FLOAT => "rint(a)", COMPLEX => "T(rint(a.re), rint(a.im))"; d() = [0.0] }
}

functions! {
    impl[T: Float];

    /// Rounded down.
    FLOOR floor() -> T { FLOAT => "floor(a)"; d() = [0.0] }
    /// Rounded up.
    CEIL ceil() -> T { FLOAT => "ceil(a)"; d() = [0.0] }
    /// Rounded towards zero.
    TRUNC trunc() -> T { FLOAT => "trunc(a)"; d() = [0.0] }
    /// The magnitude of `self` with the sign of `sign`.
    COPYSIGN copysign(sign) -> T { FLOAT => "copysign(a, b)"; d(a, b) = [sign_bit(a) * sign_bit(b), 0.0] }
    /// Whether the sign bit is set, as it is for -0.
    #[doc(alias = "is_sign_negative")]
    SIGNBIT signbit() -> bool { HALF => "half_a.bits >> 15", FLOAT => "signbit(a)" }
    /// The next value of the type in the direction of `towards`, or that itself if the two are equal.
    #[doc(alias = "next_up", alias = "next_down")]
    NEXTAFTER nextafter(towards) -> T {
        HALF => "half_math::next_after(half_a, half_b)", FLOAT => "nextafter(a, b)"; d() = [1.0, 0.0]
    }
}

array_methods! {
    impl[T: Float] for T {
        /// A mantissa of magnitude in `[0.5, 1)` and an exponent of 2. Zero, infinity and NaN have exponent 0.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// assert_eq!(Expr::from(12.0f32).frexp().item()?, (0.75, 4));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn frexp(&self) -> (Expr<'r, T>, Expr<'r, i32>) {
            let part = |operation, dtype| Term::apply(operation, dtype, [self.term()]);
            (Expr::new(part(&MANTISSA, DType::of::<T>())), Expr::new(part(&EXPONENT, DType::I32)))
        }

        /// `self` times 2 to the power `exponent`.
        pub fn ldexp(&self, exponent: impl Into<Expr<'r, i32>>) -> Expr<'r, T> {
            Expr::new(self.term().with(&LDEXP, exponent.into().term))
        }

        /// The fractional and the whole part, both with the sign of `self`.
        pub fn modf(&self) -> (Expr<'r, T>, Expr<'r, T>) {
            (Expr::new(Term::apply(&FRACTION, DType::of::<T>(), [self.term()])), self.trunc())
        }
    }
}

functions! {
    /// # Complex numbers
    impl[T: Scalar];

    /// The real part.
    #[doc(alias = "re")]
    REAL real() -> T::Real { ORDERED => "a", COMPLEX => "a.re"; d() = [1.0] }
    /// The imaginary part; zero for real types.
    #[doc(alias = "im")]
    IMAG imag() -> T::Real {
        ORDERED => "T(0)", COMPLEX => "a.im"; d(a, _, g) = [if_complex(a, || imaginary(g))]
    }
    /// The complex conjugate.
    #[doc(alias = "conjugate")]
    CONJ conj() -> T { ORDERED => "a", COMPLEX => "T(a.re, -a.im)"; d(_, _, g) = [Cotangent(g.conj())] }
}

functions! {
    impl[T: Inexact];

    /// The angle from the positive real axis, in radians.
    #[doc(alias = "angle", alias = "phase")]
    ARG arg() -> T::Real {
        FLOAT => "atan2(T(0), a)", COMPLEX => "atan2(a.im, a.re)"; d(a, _, g) = [if_complex(a, || from_angle(a, g))]
    }
    /// The square of the magnitude.
    NORM_SQR norm_sqr() -> T::Real {
        FLOAT => "a * a", COMPLEX => "a.re * a.re + a.im * a.im"; d(a) = [(a + a).conj()]
    }
}

array_methods! {
    impl[T: Part] for T {
        /// The complex numbers with real part `self` and imaginary part `imag`.
        #[doc(alias = "from_parts")]
        pub fn complex(&self, imag: impl Into<Expr<'r, T>>) -> Expr<'r, Complex<T>> {
            Expr::new(Term::apply(&FROM_PARTS, DType::of::<T>().complex(), [self.term(), imag.into().term]))
        }

        /// `cos(self) + i sin(self)`.
        pub fn cis(&self) -> Expr<'r, Complex<T>> {
            Expr::new(Term::apply(&CIS, DType::of::<T>().complex(), [self.term()]))
        }
    }
}

/// The device code of a cast, in the manner of [`Operation::code`].
pub(crate) fn cast_code(from: DType, to: DType) -> &'static str {
    match (from.class(), to.class()) {
        (class::COMPLEX, class::COMPLEX) => "R(a.re, a.im)",
        (class::COMPLEX, class::BOOL) => "a.re != 0 || a.im != 0",
        (class::COMPLEX, class::FLOAT) => "a.re",
        (class::COMPLEX, _) => "num::saturate<R>(a.re)",
        (class::FLOAT, class::SIGNED | class::UNSIGNED) => "num::saturate<R>(a)",
        (_, class::COMPLEX) => "R(a, 0)",
        (_, class::BOOL) => "a != 0",
        _ => "a",
    }
}

impl Term {
    #[track_caller]
    pub(crate) fn select(self, yes: Self, no: Self) -> Self {
        Self::apply(&SELECT, yes.dtype(), [self, yes, no])
    }
}
