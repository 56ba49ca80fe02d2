//! Operators and casts, with the values that Rust gives in a release build.

use super::function::{Flow, Function};
use super::statement::{Binding, Value};
use crate::rust::types::class::*;
use crate::rust::types::{Scalar, Type};

/// Whether C's own arithmetic on the type wraps, with no promotion.
fn wraps_in_c(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::U32 | Scalar::U64))
}

pub(super) fn infix(left: &Value, operator: &str, right: &Value, ty: Type) -> Value {
    use Binding::*;
    let (binding, on_left, on_right) = match operator {
        "*" | "/" | "%" => (Product, Product, Prefix),
        "+" | "-" => (Sum, Sum, Product),
        "&" | "|" | "^" => (Loose, Prefix, Prefix),
        _ => (Loose, Sum, Sum),
    };
    Value::new(format!("{} {operator} {}", left.operand(on_left), right.operand(on_right)), ty).binding(binding)
}

impl Function<'_> {
    /// Undoes C's promotion of the narrow types.
    fn narrowed(&mut self, value: Value) -> Value {
        match value.ty {
            Type::Scalar(Scalar::Bool) => Value::new(format!("bool({value})"), value.ty),
            Type::Scalar(scalar) if scalar.size() < 4 => Value::new(format!("{}({value})", scalar.name()), value.ty),
            _ => value,
        }
    }

    pub(super) fn unary(&mut self, operator: &str, operand: Value) -> Flow {
        let operand = self.through_reference(operand)?;
        let ty = operand.ty.clone();
        let prefixed = |sign| {
            Value::new(format!("{sign}{}", operand.operand(Binding::Primary)), ty.clone()).binding(Binding::Prefix)
        };
        match operator {
            "-" if ty.is(INEXACT) => Ok(prefixed('-')),
            "-" if ty.is(SIGNED) => Ok(Value::new(format!("wrapping_neg({operand})"), ty)),
            "!" if ty.is(BOOL) => Ok(prefixed('!')),
            "!" if ty.is(INTEGER) => Ok(self.narrowed(prefixed('~'))),
            _ => self.mismatch(format_args!("unary `{operator}`"), &ty),
        }
    }

    pub(super) fn binary(&mut self, operator: &str, left: Value, right: Value) -> Flow {
        let (left, right) = (self.through_reference(left)?, self.through_reference(right)?);
        let (ty, same) = (left.ty.clone(), left.ty == right.ty);
        let call = |function: &str| Ok(Value::new(format!("{function}({left}, {right})"), ty.clone()));
        let is_part_of = |part: &Type, complex: &Type| complex.is(COMPLEX) && complex.fields()[0].1 == *part;
        match operator {
            "==" | "!=" | "<" | "<=" | ">" | ">=" if same && ty.is(BOOL | INTEGER | HALF | FLOAT) => {
                // A half may have been made from a float.
                self.program.floats_steer |= ty.is(HALF | FLOAT);
                Ok(infix(&left, operator, &right, Type::BOOL))
            }
            "==" | "!=" if same && ty.is(COMPLEX) => {
                self.program.floats_steer = true;
                Ok(infix(&left, operator, &right, Type::BOOL))
            }
            "+" | "-" | "*" | "/" if same && ty.is(INEXACT) || is_part_of(&right.ty, &ty) => {
                Ok(infix(&left, operator, &right, ty))
            }
            "+" | "-" | "*" | "/" if is_part_of(&ty, &right.ty) => Ok(infix(&left, operator, &right, right.ty.clone())),
            "+" | "-" | "*" if same && wraps_in_c(&ty) => Ok(infix(&left, operator, &right, ty)),
            "+" if same && ty.is(INTEGER) => call("wrapping_add"),
            "-" if same && ty.is(INTEGER) => call("wrapping_sub"),
            "*" if same && ty.is(INTEGER) => call("wrapping_mul"),
            "/" | "%" if same && ty.is(INTEGER) => {
                let (left, right) = self.divisible(left, right, true)?;
                Ok(self.narrowed(infix(&left, operator, &right, ty)))
            }
            "%" if same && ty.is(HALF | FLOAT) => {
                self.program.floats_steer = true;
                call("rem")
            }
            "&" | "|" | "^" if same && ty.is(BOOL | INTEGER) => Ok(self.narrowed(infix(&left, operator, &right, ty))),
            "<<" if ty.is(INTEGER) && right.ty.is(INTEGER) => call("wrapping_shl"),
            ">>" if ty.is(INTEGER) && right.ty.is(INTEGER) => call("wrapping_shr"),
            _ => self.mismatch(format_args!("such `{operator}`"), &ty),
        }
    }

    /// Checks for a zero divisor, and with `may_overflow` for the least value by -1.
    pub(super) fn divisible(&mut self, dividend: Value, divisor: Value, may_overflow: bool) -> Flow<(Value, Value)> {
        let (mut dividend, divisor) = (dividend, self.stable(divisor)?);
        if divisor.constant.is_none_or(|bits| bits == 0) {
            self.panic_if(&format!("{divisor} == 0"), "attempt to divide by zero")?;
        }
        if may_overflow && divisor.ty.is(SIGNED) && divisor.constant.is_none_or(|bits| bits == u64::MAX) {
            dividend = self.stable(dividend)?;
            self.panic_if(&format!("{divisor} == -1 && is_least({dividend})"), "attempt to divide with overflow")?;
        }
        Ok((dividend, divisor))
    }

    /// `as`, and the conversions that have the same values.
    pub(super) fn cast(&mut self, value: Value, to: &Type) -> Flow {
        let (value, name) = (self.through_reference(value)?, self.program.c_type(to));
        let code = match (&value.ty, to) {
            (from, _) if from == to => return Ok(value),
            (from, _) if from.is(HALF) => {
                let widened = Value::new(format!("to_f32({value})"), Type::Scalar(Scalar::F32));
                return self.cast(widened, to);
            }
            (Type::Scalar(Scalar::F32 | Scalar::I8 | Scalar::U8), _) if to.is(HALF) => {
                format!("{name}::from(f32({value}))")
            }
            (from, _) if from.is(FLOAT) && to.is(INTEGER) => {
                self.program.floats_steer = true;
                format!("saturating_cast<{name}>({value})")
            }
            (from, _) if from.is(BOOL | INTEGER | FLOAT) && to.is(INTEGER | FLOAT) => format!("{name}({value})"),
            (from, Type::Complex(_)) if *from == to.fields()[0].1 => format!("{name}{{{value}, 0}}"),
            (from, _) => return self.mismatch(format_args!("conversion to `{name}`"), from),
        };
        Ok(Value::new(code, to.clone()))
    }
}
