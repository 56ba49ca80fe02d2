//! What can stand beside an array in an operation.

use super::{Expr, Term};
use crate::dtype::{DType, ScalarValue};
use crate::{Complex, GpuArray, Part, Scalar, View, ViewMut, bf16, f16};

pub(super) mod sealed {
    use super::{Scalar, Term};

    pub struct Erased(pub(crate) Term);

    pub trait IntoTerm {
        type Element: Scalar;
        fn into_term(self) -> Erased;
    }
}
use sealed::{Erased, IntoTerm};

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
    label = "nothing converts by itself",
    note = "a scalar must have the array's type: write `n as {T}`, and literals as `2.0` for floats and `2` for integers",
    note = "to compute in another type, cast the array, as in `Expr::indices(..).cast::<f32>() * 0.5`",
    note = "pass arrays as `&array`"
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
    // A literal beside halves stays a scalar, which a product can take into its epilogue.
    let single = |scalar: ScalarValue| bytemuck::pod_read_unaligned::<f32>(scalar.bytes());
    match (term, DType::of::<T>()) {
        (term, _) if is_converted => term,
        (Term::Scalar(scalar), DType::F16) if scalar.dtype == DType::F32 => Term::scalar(f16::from_f32(single(scalar))),
        (Term::Scalar(scalar), DType::BF16) if scalar.dtype == DType::F32 => {
            Term::scalar(bf16::from_f32(single(scalar)))
        }
        (term, dtype) => term.cast(dtype),
    }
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
