//! What a row of the operation table is, and the macros that turn rows into methods.

use super::derivative::Derivative;
use crate::dtype::{DType, class};
use cuda_safe::__rust::Translation;
use std::hash::{Hash, Hasher};

/// An elementwise operation. Each is a `static`, and its address is its identity.
#[derive(Debug)]
pub(crate) struct Operation {
    pub(crate) name: &'static str,
    /// Sets of dtype classes of the first operand, each with a C expression; the first that matches applies.
    ///
    /// The operands are `a`, `b`, `c` and `d`. Halves arrive as `f32`, and unchanged as `half_a` and so on. The value
    /// is rounded to the result type `R`. `T` is the type of `a`. A namespace such as `num::` brings in
    /// the header that defines it.
    pub(crate) code: &'static [(u8, &'static str)],
    /// Halves arrive as they are, so their bits pass through unchanged.
    pub(crate) moves_bits: bool,
    /// A `#[device]` function, which takes the place of `code`.
    pub(crate) rust: Option<&'static Translation>,
    pub(crate) derivative: Option<Derivative>,
}

impl Operation {
    /// One with no code yet.
    pub(crate) const fn moving_bits(name: &'static str) -> Self {
        Self { name, code: &[], moves_bits: true, rust: None, derivative: None }
    }

    /// Roughly what the disassembly shows for `f32`. An operation that is not listed is taken for a costly one.
    pub(crate) fn instructions(&self, dtype: DType) -> f64 {
        let plain = match self.name {
            // It may loop, so it is worth storing sooner than any other.
            _ if self.rust.is_some() => 200.0,
            "real" | "imag" | "complex" | "reinterpret" => 0.0,
            "add" | "subtract" | "multiply" | "negate" | "square" | "mul_add" | "conj" | "norm_sqr" | "and" | "or"
            | "xor" | "not" | "select" | "equal" | "not_equal" | "less" | "less_equal" | "greater"
            | "greater_equal" | "is_nan" | "is_finite" | "is_infinite" | "copysign" | "signbit" | "within" => 1.0,
            "abs" | "sign" if !dtype.is(class::COMPLEX) => 1.0,
            "minimum" | "maximum" | "clamp" | "shift_left" | "shift_right" | "floor" | "ceil" | "round" | "trunc" => {
                3.0
            }
            "divide" | "recip" | "sqrt" | "rsqrt" | "exp" | "exp2" if !dtype.is(class::INTEGER) => 10.0,
            "pow" | "gamma" | "lgamma" | "erfc" => 80.0,
            "random_gamma" | "beta" | "binomial" => 200.0,
            _ => 30.0,
        };
        // Doubles run at half the rate, and their functions are longer too.
        let doubled = if dtype.real().size() == 8 { if plain > 3.0 { 4.0 } else { 2.0 } } else { 1.0 };
        plain * doubled * if dtype.is(class::COMPLEX) { 3.0 } else { 1.0 }
    }

    pub(crate) fn code_for(&self, dtype: DType) -> Option<&'static str> {
        self.code.iter().find(|(classes, _)| dtype.is(*classes)).map(|(_, code)| *code)
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Operation {}

impl Hash for Operation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// The derivative column: `d(operands.., result, cotangent) = [a partial for each operand]`, or nothing.
macro_rules! derivative {
    () => {
        None
    };
    (d($($name:pat),*) = [$($partial:expr),+]) => {
        Some(|at, operand| {
            #[allow(irrefutable_let_patterns, reason = "a row may name nothing")]
            let [$($name,)* ..] = at else { unreachable!("the row names more than its operation has") };
            let partials: &[&dyn Fn() -> $crate::expr::Partial] = &[$(&|| $partial.into()),+];
            partials[operand]()
        })
    };
}

/// Rows that have no method of their own: `STATIC = "name", { CLASSES => "code", ..; derivative }`.
macro_rules! operations {
    ($($static:ident = $name:expr, { $($($class:ident)|+ => $code:literal),+ $(,)? $(; $($derivative:tt)+)? })*) => {$(
        pub(crate) static $static: $crate::expr::Operation = $crate::expr::Operation {
            name: $name,
            code: &[$(($($crate::dtype::class::$class)|+, $code)),+],
            moves_bits: false,
            rust: None,
            derivative: derivative!($($($derivative)+)?),
        };
    )*};
}

/// Rows that are methods of every array form, after the bounds that they share: `STATIC name(more operands) -> result { code }`.
macro_rules! functions {
    ($(#[$title:meta])* impl[$($generics:tt)*];
     $($(#[$doc:meta])* $static:ident $name:ident($($operand:ident),*) -> $result:ty { $($code:tt)* })*) => {
        operations! { $($static = stringify!($name), { $($code)* })* }
        array_methods! {
            $(#[$title])*
            impl[$($generics)*] for T {$(
                $(#[$doc])*
                pub fn $name(&self $(, $operand: impl $crate::Operand<'r, T, Output = T>)*) -> $crate::Expr<'r, $result> {
                    let operands = [self.term() $(, $crate::expr::operand::converted::<T>($operand))*];
                    $crate::Expr::new($crate::expr::Term::apply(&$static, $crate::dtype::DType::of::<$result>(), operands))
                }
            )*}
        }
    };
}
