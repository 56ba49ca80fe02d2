//! The methods and associated functions of numbers and slices.

use super::function::{Flow, Function};
use super::operators::infix;
use super::statement::{Value, joined};
use crate::rust::tree::{Line, Node};
use crate::rust::types::class::*;
use crate::rust::types::{Scalar, Type};

/// For receivers of some classes: the namespace in `device/` that has functions of these names, and their signature. Its
/// letters are the further parameters, then the result: `T` is the receiver's type, `P` its part, `U` the unsigned type of
/// its size, `u` is `u32`, `i` is `i32` and `b` is `bool`.
const METHODS: &[(u8, &str, &str, &str)] = &[
    (INTEGER, "", "TT", "wrapping_add wrapping_sub wrapping_mul"),
    (INTEGER, "", "uT", "wrapping_shl wrapping_shr"),
    (INTEGER, "", "T", "wrapping_neg"),
    (INTEGER, "integer::", "TT", "min max saturating_add saturating_sub saturating_mul"),
    (INTEGER, "integer::", "TT", "div_euclid rem_euclid wrapping_div wrapping_rem"),
    (INTEGER, "integer::", "TTT", "clamp"),
    (INTEGER, "integer::", "TU", "abs_diff"),
    (INTEGER, "integer::", "uT", "pow wrapping_pow rotate_left rotate_right"),
    (INTEGER, "integer::", "T", "reverse_bits swap_bytes"),
    (INTEGER, "integer::", "u", "count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones ilog2"),
    (SIGNED, "integer::", "T", "abs wrapping_abs signum"),
    (SIGNED, "integer::", "U", "unsigned_abs"),
    (SIGNED, "integer::", "b", "is_negative is_positive"),
    (UNSIGNED, "integer::", "TT", "div_ceil next_multiple_of"),
    (UNSIGNED, "integer::", "Tb", "is_multiple_of"),
    (UNSIGNED, "integer::", "T", "next_power_of_two isqrt"),
    (UNSIGNED, "integer::", "b", "is_power_of_two"),
    (FLOAT | HALF, "real::", "T", "abs signum floor ceil round round_ties_even trunc fract recip sqrt cbrt"),
    (FLOAT | HALF, "real::", "T", "exp exp2 exp_m1 ln ln_1p log2 log10 to_degrees to_radians"),
    (FLOAT | HALF, "real::", "T", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    (FLOAT | HALF, "real::", "TT", "min max copysign powf log hypot atan2 div_euclid rem_euclid"),
    (FLOAT | HALF, "real::", "TTT", "clamp mul_add"),
    (FLOAT | HALF, "real::", "iT", "powi"),
    (FLOAT | HALF, "real::", "b", "is_nan is_infinite is_finite is_sign_negative is_sign_positive"),
    (FLOAT, "real::", "b", "is_normal"),
    (FLOAT | HALF, "", "U", "to_bits"),
    (COMPLEX, "complex::", "T", "conj inv recip sqrt cbrt exp exp2 ln log2 log10"),
    (COMPLEX, "complex::", "T", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    (COMPLEX, "complex::", "P", "norm abs norm_sqr l1_norm arg"),
    (COMPLEX, "complex::", "PT", "scale unscale powf log"),
    (COMPLEX, "complex::", "TT", "powc"),
    (COMPLEX, "complex::", "iT", "powi"),
    (COMPLEX, "complex::", "uT", "powu"),
    (COMPLEX, "complex::", "b", "is_nan is_infinite is_finite"),
    (INTEGER, "integer::", "Tb", "add_overflows sub_overflows mul_overflows"),
];

/// Methods that give a pair, with the method behind each part.
const PAIRS: &[(&str, [&str; 2])] = &[
    ("sin_cos", ["sin", "cos"]),
    ("to_polar", ["norm", "arg"]),
    ("overflowing_add", ["wrapping_add", "add_overflows"]),
    ("overflowing_sub", ["wrapping_sub", "sub_overflows"]),
    ("overflowing_mul", ["wrapping_mul", "mul_overflows"]),
];

/// Those that [`Function::method`] translates itself.
const OTHERS: &str = "len is_empty shape from into as_ from_f32 to_f32 to_f64 cast_signed cast_unsigned from_bits new \
    from_polar cis";

/// The methods of floats that no branch or address inside depends on.
const STRAIGHT: &str = "abs min max mul_add copysign";

const fn is_among(words: &str, name: &str) -> bool {
    let (words, name) = (words.as_bytes(), name.as_bytes());
    let (mut at, mut start, mut agrees) = (0, 0, true);
    while at <= words.len() {
        if at == words.len() || words[at] == b' ' {
            if agrees && at - start == name.len() {
                return true;
            }
            (start, agrees) = (at + 1, true);
        } else {
            agrees = agrees && at - start < name.len() && words[at] == name[at - start];
        }
        at += 1;
    }
    false
}

/// Whether any type has a method of this name in device code. The attributes ask at compile time.
pub const fn is_method(name: &str) -> bool {
    let (mut row, mut found) = (0, is_among(OTHERS, name));
    while row < METHODS.len() && !found {
        found = is_among(METHODS[row].3, name) || row < PAIRS.len() && is_among(PAIRS[row].0, name);
        row += 1;
    }
    found
}

fn unsigned(ty: &Type) -> Type {
    Type::Scalar([Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][ty.layout().0.ilog2().min(3) as usize])
}

impl Function<'_> {
    pub(super) fn method(&mut self, name: &str, operands: &[Node], result: &Type, line: Line) -> Flow {
        if let ("len" | "is_empty" | "shape", [sequence]) = (name, operands) {
            let value = self.measure(name, sequence)?;
            return self.coerce(value, result);
        }
        // A receiver behind a reference is read before the arguments, which may write it.
        let operands =
            self.in_order(operands, |this, node| this.value(node).and_then(|it| this.through_reference(it)))?;
        self.line = line;
        let has_part = |value: &Value| result.is(COMPLEX) && result.fields()[0].1 == value.ty;
        let value = match (name, &operands[..]) {
            ("from" | "into" | "as_" | "from_f32" | "to_f32" | "to_f64" | "cast_signed" | "cast_unsigned", [value]) => {
                self.cast(value.clone(), result)?
            }
            ("from_bits", [bits]) if result.is(FLOAT | HALF) && bits.ty == unsigned(result) => {
                Value::new(format!("from_bits<{}>({bits})", self.program.c_type(result)), result.clone())
            }
            ("new", _) if result.is(COMPLEX) => self.assemble(result, operands)?,
            ("from_polar", [_, _]) | ("cis", [_]) if operands.iter().all(has_part) => {
                self.program.floats_steer = true;
                Value::new(format!("complex::{name}({})", joined(&operands)), result.clone())
            }
            _ => match PAIRS.iter().find(|(pair, _)| *pair == name) {
                Some((_, parts)) => {
                    let operands =
                        operands.into_iter().map(|operand| self.stable(operand)).collect::<Flow<Vec<_>>>()?;
                    let parts = parts.iter().map(|part| self.listed(part, operands.clone())).collect::<Flow<_>>()?;
                    self.assemble(result, parts)?
                }
                None => self.listed(name, operands)?,
            },
        };
        self.coerce(value, result)
    }

    fn measure(&mut self, name: &str, sequence: &Node) -> Flow {
        let place = self.place_through_references(sequence)?;
        let len = match (&place.value.ty, name) {
            (Type::Strided(_, _, axes), "shape") => {
                return Ok(Value::new(format!("{}.shape", place.value), Type::Array(Type::USIZE.into(), *axes)));
            }
            (Type::Strided(..), _) => Value::new(format!("len({})", place.value), Type::USIZE),
            _ => self.sequence(place)?.1,
        };
        Ok(if name == "is_empty" { infix(&len, "==", &Value::new("0", Type::USIZE), Type::BOOL) } else { len })
    }

    fn listed(&mut self, name: &str, operands: Vec<Value>) -> Flow {
        let ty = operands.first().map_or(Type::UNIT, |receiver| receiver.ty.clone());
        let applies = |(classes, _, signature, names): &&(u8, &str, &str, &str)| {
            ty.is(*classes) && signature.len() == operands.len() && is_among(names, name)
        };
        let Some((_, namespace, signature, _)) = METHODS.iter().find(applies) else {
            return self.mismatch(format_args!("method `{name}`"), &ty);
        };
        let mut types = std::iter::once('T').chain(signature.chars()).map(|letter| match letter {
            'T' => ty.clone(),
            'P' => ty.fields().remove(0).1,
            'U' => unsigned(&ty),
            'u' => Type::Scalar(Scalar::U32),
            'i' => Type::Scalar(Scalar::I32),
            _ => Type::BOOL,
        });
        let typed = operands.into_iter().zip(&mut types).map(|(operand, ty)| self.coerce(operand, &ty));
        let operands = typed.collect::<Flow<Vec<_>>>()?;
        let (mut operands, result) = (self.checked(name, operands)?, types.next().unwrap_or(Type::UNIT));
        self.program.floats_steer |= ty.is(INEXACT) && !is_among(STRAIGHT, name);

        // The half crate computes these in `f32`.
        let widens = ty.is(HALF) && !namespace.is_empty();
        for operand in operands.iter_mut().filter(|operand| widens && operand.ty == ty) {
            operand.code = format!("to_f32({operand})");
        }
        let call = format!("{namespace}{name}({})", joined(operands));
        let code = if widens && result == ty { format!("{}::from({call})", self.program.c_type(&ty)) } else { call };
        Ok(Value::new(code, result))
    }

    /// Makes the checks of the methods that can panic.
    fn checked(&mut self, name: &str, operands: Vec<Value>) -> Flow<Vec<Value>> {
        match (name, &operands[..]) {
            ("clamp", [value, low, high]) => {
                let (low, high) = (self.stable(low.clone())?, self.stable(high.clone())?);
                self.panic_if(&format!("!({low} <= {high})"), "`clamp` needs its minimum to be at most its maximum")?;
                Ok(vec![value.clone(), low, high])
            }
            ("ilog2", [value]) => {
                let value = self.stable(value.clone())?;
                self.panic_if(&format!("{value} <= 0"), "argument of integer logarithm must be positive")?;
                Ok(vec![value])
            }
            (
                "div_euclid" | "rem_euclid" | "div_ceil" | "next_multiple_of" | "wrapping_div" | "wrapping_rem",
                [a, b],
            ) if a.ty.is(INTEGER) => {
                self.divisible(a.clone(), b.clone(), !name.starts_with("wrapping")).map(|(a, b)| vec![a, b])
            }
            _ => Ok(operands),
        }
    }
}
