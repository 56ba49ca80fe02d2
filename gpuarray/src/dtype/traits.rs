//! The sealed traits that say which operations an element type has.

use crate::{Complex, Element, Inexact, bf16, f16};
use std::fmt::Debug;

mod sealed {
    pub trait Sealed: Sized {
        /// The real part, rounded.
        fn real_as_f64(self) -> f64;
        /// The real part, truncated; exact for integers.
        fn real_as_i128(self) -> i128;
        fn nearest_to(value: f64) -> Self;
    }
}

/// The 15 types that have arithmetic: `bool`, the eight integers, four floats and two complex types.
#[doc(alias = "dtype")]
pub trait Scalar: Element + sealed::Sealed + Debug + PartialEq {
    /// The type of sums and products: 64 bits wide for integers and `bool`.
    type Sum: Number;
    /// The type of means: `f64` for integers and `bool`.
    type Mean: Inexact;
    /// The type of the real part.
    type Real: Ordered;
    /// Zero, or `false`.
    const ZERO: Self;
    /// One, or `true`.
    const ONE: Self;
}

/// Every [`Scalar`] that is not complex.
pub trait Ordered: Scalar {}

/// The integers and `bool`.
pub trait Bits: Ordered {}

/// Every [`Scalar`] but `bool`.
pub trait Number: Scalar {}

/// The eight integer types.
#[diagnostic::on_unimplemented(
    note = "indices are a `GpuArray` or an `Expr` of an integer type of fixed width; convert each `usize` with `as u32` or `as i64`"
)]
pub trait Integer: Number + Bits {}

macro_rules! scalars {
    ($([$($t:ty),*]: $sum:ty, $mean:ty, $real:ty, $zero:expr, $one:expr, $kinds:tt, $to:expr, $from:expr;)*) => {$($(
        impl sealed::Sealed for $t {
            fn real_as_f64(self) -> f64 {
                $to(self) as f64
            }
            fn real_as_i128(self) -> i128 {
                $to(self) as i128
            }
            fn nearest_to(value: f64) -> Self {
                $from(value)
            }
        }
        impl Scalar for $t {
            type Sum = $sum;
            type Mean = $mean;
            type Real = $real;
            const ZERO: Self = $zero;
            const ONE: Self = $one;
        }
        kinds!($t $kinds);
    )*)*};
}

macro_rules! kinds {
    ($t:ty [$($kind:ident)*]) => { $(impl $kind for $t {})* };
}

scalars! {
    [bool]: i64, f64, Self, false, true, [Ordered Bits], u8::from, |x| x != 0.0;
    [i8, i16, i32, i64]: i64, f64, Self, 0, 1, [Ordered Bits Number Integer], i128::from, |x| x as Self;
    [u8, u16, u32, u64]: u64, f64, Self, 0, 1, [Ordered Bits Number Integer], i128::from, |x| x as Self;
    [f16, bf16]: Self, Self, Self, Self::ZERO, Self::ONE, [Ordered Number], f32::from, Self::from_f64;
    [f32, f64]: Self, Self, Self, 0.0, 1.0, [Ordered Number], f64::from, |x| x as Self;
    [Complex<f32>]: Self, Self, f32, Self::new(0.0, 0.0), Self::new(1.0, 0.0), [Number],
        |z: Self| z.re, |x| Self::new(x as f32, 0.0);
    [Complex<f64>]: Self, Self, f64, Self::new(0.0, 0.0), Self::new(1.0, 0.0), [Number],
        |z: Self| z.re, |x| Self::new(x, 0.0);
}
