//! Rust's operators on every form of array.

use super::operand::sealed::IntoTerm;
use super::operand::{converted, operand_forms};
use super::{Expr, Operand, Operation, Term, table};
use crate::dtype::DType;
use crate::{Bits, Complex, GpuArray, Integer, Number, Ordered, Scalar, View, ViewMut, bf16, f16};
use std::iter::{Product, Sum};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

type C32 = Complex<f32>;
type C64 = Complex<f64>;

#[track_caller]
fn binary<'a, T: Scalar>(operation: &'static Operation, left: impl IntoTerm, right: impl IntoTerm) -> Expr<'a, T> {
    Expr::new(Term::apply(operation, DType::of::<T>(), [converted::<T>(left), converted::<T>(right)]))
}

macro_rules! unary {
    ({$($form:tt)*} $trait:ident $method:ident $operation:ident $bound:ident) => {
        impl<'a, T: $bound> $trait for $($form)* T> {
            type Output = Expr<'a, T>;
            fn $method(self) -> Self::Output {
                Expr::new(Term::apply(&table::$operation, DType::of::<T>(), [converted::<T>(self)]))
            }
        }
    };
}
operand_forms!(unary Neg neg NEGATE Number);
operand_forms!(unary Not not NOT Bits);

macro_rules! array_on_the_left {
    ({$($form:tt)*} $trait:ident $method:ident $operation:ident [$($bounds:tt)*]) => {
        impl<'a, T: $($bounds)*, R: Operand<'a, T, Output: $($bounds)*>> $trait<R> for $($form)* T> {
            type Output = Expr<'a, R::Output>;
            #[track_caller]
            fn $method(self, right: R) -> Self::Output {
                binary(&table::$operation, self, right)
            }
        }
    };
}

macro_rules! scalar_on_the_left {
    ({$($form:tt)*} $trait:ident $method:ident $operation:ident $scalar:ty, $element:ty, $result:ty) => {
        impl<'a> $trait<$($form)* $element>> for $scalar {
            type Output = Expr<'a, $result>;
            #[inline]
            #[track_caller]
            fn $method(self, right: $($form)* $element>) -> Self::Output {
                binary(&table::$operation, self, right)
            }
        }
    };
}

/// `[types of T] [scalar, array => result; ..]` list the scalars that may stand on the left.
macro_rules! operators {
    (@one $bounds:tt [$($same:ty),*] [$($scalar:ty, $element:ty => $result:ty;)*]
     $trait:ident $method:ident $operation:ident) => {
        operand_forms!(array_on_the_left $trait $method $operation $bounds);
        $(operand_forms!(scalar_on_the_left $trait $method $operation $same, $same, $same);)*
        $(operand_forms!(scalar_on_the_left $trait $method $operation $scalar, $element, $result);)*
    };
    ($bounds:tt $same:tt $mixed:tt $($trait:ident $method:ident $operation:ident),*) => {
        $(operators!(@one $bounds $same $mixed $trait $method $operation);)*
    };
}

operators!([Number] [i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, C32, C64]
    [f32, f16 => f16; f32, bf16 => bf16; f32, C32 => C32; f64, C64 => C64; C32, f32 => C32; C64, f64 => C64;]
    Add add ADD, Sub sub SUBTRACT, Mul mul MULTIPLY, Div div DIVIDE);
operators!([Bits] [bool, i8, i16, i32, i64, u8, u16, u32, u64] []
    BitAnd bitand AND, BitOr bitor OR, BitXor bitxor XOR);
operators!([Integer] [i8, i16, i32, i64, u8, u16, u32, u64] [] Shl shl SHIFT_LEFT, Shr shr SHIFT_RIGHT);
operators!([Number + Ordered] [i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64]
    [f32, f16 => f16; f32, bf16 => bf16;] Rem rem REMAINDER);

macro_rules! folds {
    ($($(#[$doc:meta])* $trait:ident $method:ident $operation:ident $empty:ident;)*) => {$(
        $(#[$doc])*
        impl<'a, T: Number, A: Into<Expr<'a, T>>> $trait<A> for Expr<'a, T> {
            #[track_caller]
            fn $method<I: Iterator<Item = A>>(mut parts: I) -> Self {
                let mut all = parts.next().map_or(Term::scalar(T::$empty), |first| first.into().term);
                for part in parts {
                    all = all.with(&table::$operation, part.into().term);
                }
                Self::new(all)
            }
        }
    )*};
}

folds! {
    /// Adds arrays, views or expressions elementwise, from left to right. Of none, the sum is a zero with no axes.
    Sum sum ADD ZERO;
    /// Multiplies arrays, views or expressions elementwise, from left to right. Of none, the product is a one with no axes.
    Product product MULTIPLY ONE;
}
