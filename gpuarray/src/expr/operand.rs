//! What can stand beside an array in an operation, and the float traits that name those combinations.

use super::{Expr, Term};
use crate::dtype::DType;
use crate::{Complex, GpuArray, Inexact, Ordered, Scalar, View, ViewMut, bf16, f16};
use std::ops::{Add, Div, Mul, Neg, Sub};

pub(super) mod sealed {
    use super::{Add, Div, Mul, Scalar, Sub, Term};

    pub struct Erased(pub(crate) Term);

    pub trait IntoTerm {
        type Element: Scalar;
        fn into_term(self) -> Erased;
    }

    /// The four operators. A blanket `T op array` would break the orphan rule, so `Float` asks for them instead.
    pub trait Arith<R, O>: Add<R, Output = O> + Sub<R, Output = O> + Mul<R, Output = O> + Div<R, Output = O> {}

    impl<T, R, O> Arith<R, O> for T where
        T: Add<R, Output = O> + Sub<R, Output = O> + Mul<R, Output = O> + Div<R, Output = O>
    {
    }
}
use sealed::{Arith, Erased, IntoTerm};

/// The four real floating-point types. In generic code a `T` can stand on either side of an array of `T`.
pub trait Float:
    Inexact
    + Ordered
    + Scalar<Real = Self>
    + PartialOrd
    + Neg<Output = Self>
    + Arith<Self, Self>
    + for<'a> Arith<Expr<'a, Self>, Expr<'a, Self>>
    + for<'a, 'r> Arith<&'r Expr<'a, Self>, Expr<'a, Self>>
    + for<'a> Arith<View<'a, Self>, Expr<'a, Self>>
    + for<'a, 'r> Arith<&'r View<'a, Self>, Expr<'a, Self>>
    + for<'a> Arith<&'a GpuArray<Self>, Expr<'a, Self>>
{
}
impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

/// `f32` and `f64`: the floats that have a complex type.
pub trait Part: Float {}
impl Part for f32 {}
impl Part for f64 {}

/// What can be combined with an array of `T`: an array or scalar of `T`, the real or complex type of the same
/// precision, and for the two half types an `f32` scalar.
///
/// Nothing else converts by itself:
///
/// ```compile_fail,E0277
/// # use gpuarray::prelude::*;
/// let (x, y) = (GpuArray::<f32>::ones([4])?, GpuArray::<f64>::ones([4])?);
/// let sum = &x + &y;
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "an array of `{T}` cannot be combined with `{Self}`",
    label = "element types differ, or an array is not borrowed",
    note = "arrays never promote: write `.cast::<{T}>()`; pass arrays as `&array`; write `2.0` for floats and `2` for integers"
)]
pub trait Operand<'a, T>: IntoTerm {
    /// The element type in which the two meet.
    type Output: Scalar;
}

/// An operand as a term of dtype `T`.
#[inline]
pub(crate) fn converted<T: Scalar>(operand: impl IntoTerm) -> Term {
    fn dtype_of<O: IntoTerm>(_: &O) -> DType {
        DType::of::<O::Element>()
    }
    let is_converted = dtype_of(&operand) == DType::of::<T>();
    let Erased(term) = operand.into_term();
    if is_converted { term } else { term.cast(DType::of::<T>()) }
}

impl<T: Scalar> IntoTerm for T {
    type Element = T;
    fn into_term(self) -> Erased {
        Erased(Term::scalar(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Operand<'_, T> for T {
    type Output = T;
}

#[diagnostic::do_not_recommend]
impl<T: Part> Operand<'_, Complex<T>> for T
where
    Complex<T>: Scalar,
{
    type Output = Complex<T>;
}

#[diagnostic::do_not_recommend]
impl<T: Part> Operand<'_, T> for Complex<T>
where
    Complex<T>: Scalar,
{
    type Output = Complex<T>;
}

// Exactly one primitive float for each dtype, or literals are no longer inferred.
#[diagnostic::do_not_recommend]
impl Operand<'_, f16> for f32 {
    type Output = f16;
}

#[diagnostic::do_not_recommend]
impl Operand<'_, bf16> for f32 {
    type Output = bf16;
}

/// Calls a macro once for each form of array operand, giving it the tokens that go before the element type and `>`.
macro_rules! operand_forms {
    ($macro:ident $($more:tt)*) => {
        $macro!({Expr<'a,} $($more)*);
        $macro!({&Expr<'a,} $($more)*);
        $macro!({View<'a,} $($more)*);
        $macro!({&View<'a,} $($more)*);
        $macro!({&'a GpuArray<} $($more)*);
        $macro!({&'a ViewMut<'_,} $($more)*);
    };
}
pub(super) use operand_forms;

macro_rules! array_operand {
    ({$($form:tt)*}) => {
        #[diagnostic::do_not_recommend]
        impl<'a, T: Scalar> Operand<'a, T> for $($form)* T> {
            type Output = T;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T: Part> Operand<'a, Complex<T>> for $($form)* T> where Complex<T>: Scalar {
            type Output = Complex<T>;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T: Part> Operand<'a, T> for $($form)* Complex<T>> where Complex<T>: Scalar {
            type Output = Complex<T>;
        }

        impl<'a, T: Scalar> IntoTerm for $($form)* T> {
            type Element = T;
            fn into_term(self) -> Erased {
                Erased(Expr::<'a, T>::from(self).term)
            }
        }
    };
}
operand_forms!(array_operand);
