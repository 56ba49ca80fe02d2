//! The traits with which generic code says that its elements are floating-point.

use super::{Expr, Operand};
use crate::{Complex, GpuArray, Number, Ordered, Scalar, View, bf16, f16};
use std::fmt::{Display, LowerExp};
use std::ops::{Add, Div, Mul, Neg, Sub};

pub(crate) mod sealed {
    use super::{Add, Display, Div, Expr, GpuArray, LowerExp, Mul, Neg, Scalar, Sub, View};

    /// The four operators. A blanket `T op array` would break the orphan rule, so the traits ask for them instead.
    pub trait Arith<R, O>: Add<R, Output = O> + Sub<R, Output = O> + Mul<R, Output = O> + Div<R, Output = O> {}

    impl<T, R, O> Arith<R, O> for T where
        T: Add<R, Output = O> + Sub<R, Output = O> + Mul<R, Output = O> + Div<R, Output = O>
    {
    }

    /// A real number with arithmetic on the host, which can stand on the left of every form of an array of `T`.
    pub trait Scales<T: 'static>:
        Sized
        + PartialOrd
        + Neg<Output = Self>
        + Arith<Self, Self>
        + for<'a> Arith<Expr<'a, T>, Expr<'a, T>>
        + for<'a, 'r> Arith<&'r Expr<'a, T>, Expr<'a, T>>
        + for<'a> Arith<View<'a, T>, Expr<'a, T>>
        + for<'a, 'r> Arith<&'r View<'a, T>, Expr<'a, T>>
        + for<'a> Arith<&'a GpuArray<T>, Expr<'a, T>>
    {
    }

    /// `Display` and `LowerExp` under other names. As supertraits they would make `value.fmt(f)` ambiguous with `Debug`.
    pub trait Displayed {
        fn as_display(value: &Self) -> &dyn Display;
    }

    pub trait Scientific {
        fn as_lower_exp(value: &Self) -> &dyn LowerExp;
    }

    impl<T: Display> Displayed for T {
        fn as_display(value: &Self) -> &dyn Display {
            value
        }
    }

    impl<T: LowerExp> Scientific for T {
        fn as_lower_exp(value: &Self) -> &dyn LowerExp {
            value
        }
    }

    pub trait Floating: Scalar + Displayed + Scientific {
        fn square_root_of(value: Self) -> Self;
    }
}
use sealed::{Floating, Scales};

/// Real and complex floating point.
///
/// In generic code, arrays of `T` print, a `T::Real` can stand on either side of one, and [`HostMath`] works on both
/// types of scalar.
///
/// ```
/// use gpuarray::{HostMath, Inexact, prelude::*};
///
/// fn halve<T: Inexact>(x: &GpuArray<T>) -> gpuarray::Result<String> {
///     let (half, power) = (T::real_from_f64(0.5), x.norm_sqr().sum().cast::<T::Real>().item()?);
///     Ok(format!("{} had length {}", (half * x).eval()?, power.sqrt().to_f64()))
/// }
/// assert_eq!(halve(&GpuArray::from_slice(&[6.0f32, 8.0])?)?, "[3 4] had length 10");
/// # Ok::<(), gpuarray::Error>(())
/// ```
pub trait Inexact:
    Number
    + Floating
    + Scalar<Sum = Self, Mean = Self, Real: Floating + Scales<Self> + for<'a> Operand<'a, Self, Output = Self>>
{
    /// The value of this type nearest to `value`: how generic code writes a constant.
    fn from_f64(value: f64) -> Self {
        Self::nearest_to(value)
    }

    /// [`from_f64`](Self::from_f64) for the type of the real part.
    fn real_from_f64(value: f64) -> Self::Real {
        nearest_to(value)
    }
}

fn nearest_to<T: Scalar>(value: f64) -> T {
    T::nearest_to(value)
}

/// The four real floating-point types. In generic code a `T` can stand on either side of an array of `T`.
pub trait Float: Inexact + Ordered + Scalar<Real = Self> + Scales<Self> {}

/// `f32` and `f64`: the floats that have a complex type.
pub trait Part: Float {}
impl Part for f32 {}
impl Part for f64 {}

/// Arithmetic on the host for generic code: on any [`Inexact`] type, and on the type of its real part.
///
/// It must be imported by name, since other crates' traits have methods of the same names.
pub trait HostMath: Floating {
    /// The square root; the principal one of a complex number.
    fn sqrt(self) -> Self {
        Self::square_root_of(self)
    }

    /// The value, which is exact; of a complex number, the real part.
    fn to_f64(self) -> f64 {
        self.real_as_f64()
    }
}

impl<T: Floating> HostMath for T {}

macro_rules! inexact {
    ($($t:ty: $real:ty, $sqrt:expr;)*) => {$(
        impl Floating for $t {
            fn square_root_of(value: Self) -> Self {
                $sqrt(value)
            }
        }
        impl Scales<$t> for $real {}
        impl Inexact for $t {}
    )*};
}

inexact! {
    f16: f16, |x| f16::from_f32(f32::from(x).sqrt());
    bf16: bf16, |x| bf16::from_f32(f32::from(x).sqrt());
    f32: f32, f32::sqrt;
    f64: f64, f64::sqrt;
    Complex<f32>: f32, Complex::sqrt;
    Complex<f64>: f64, Complex::sqrt;
}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}
