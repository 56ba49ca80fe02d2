//! Comparing within a tolerance, and replacing what is not finite.

use super::reductions::inexact;
use super::{Expr, Operand, Term, converted, table};
use crate::dtype::DType;
use crate::{Error, Inexact, Scalar, bf16, f16};

/// NumPy's.
const RELATIVE: f64 = 1e-5;
const ABSOLUTE: f64 = 1e-8;

#[track_caller]
fn close(name: &'static str, values: Term, references: Term, relative: f64, absolute: f64) -> Term {
    Term::shaped(DType::Bool, [values, references], move |[values, references]| {
        if !(relative >= 0.0 && absolute >= 0.0) {
            return Err(Error::argument(format!("{name}: the tolerances {relative} and {absolute} must be 0 or more")));
        }
        let (ours, theirs) = (values.shape()?, references.shape()?);
        if crate::layout::broadcast_shapes(ours, theirs).is_none() {
            return Err(Error::shape(format!("{name}: shapes {ours:?} and {theirs:?} do not broadcast")));
        }
        let is_equal = Term::apply(&table::EQUAL, DType::Bool, [values.clone(), references.clone()]);
        let (values, references) = (inexact(values), inexact(references));
        let real = values.dtype().real();
        let size = |term: Term| Term::apply(&table::ABS, real, [term]);
        let share = size(references.clone()).with(&table::MULTIPLY, Term::constant(relative, real));
        let distance = size(values.with(&table::SUBTRACT, references.clone()));
        let allowed = share.with(&table::ADD, Term::constant(absolute, real));
        let is_near = Term::apply(&table::LESS_EQUAL, DType::Bool, [distance, allowed]);
        Ok(is_near
            .with(&table::AND, Term::apply(&table::IS_FINITE, DType::Bool, [references]))
            .with(&table::OR, is_equal))
    })
}

fn finite<R: Scalar>(values: Term, [nan, highest, lowest]: [R; 3]) -> Term {
    let (dtype, real) = (values.dtype(), DType::of::<R>());
    let replaced = |part: Term| {
        let is =
            |value: f64| Term::apply(&table::EQUAL, DType::Bool, [part.clone(), Term::scalar(R::nearest_to(value))]);
        let above = is(f64::INFINITY).select(Term::scalar(highest), part.clone());
        let ends = is(f64::NEG_INFINITY).select(Term::scalar(lowest), above);
        Term::apply(&table::IS_NAN, DType::Bool, [part.clone()]).select(Term::scalar(nan), ends)
    };
    if dtype == real {
        return replaced(values);
    }
    let parts = [&table::REAL, &table::IMAG].map(|part| replaced(Term::apply(part, real, [values.clone()])));
    Term::apply(&table::FROM_PARTS, dtype, parts)
}

/// The largest finite value of a float, and its negative.
fn finite_ends<R: Scalar>() -> [R; 2] {
    let largest = match DType::of::<R>() {
        DType::F16 => f16::MAX.into(),
        DType::BF16 => bf16::MAX.into(),
        DType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    [largest, -largest].map(R::nearest_to)
}

array_methods! {
    /// # Tolerances and NaN
    impl[T: Scalar] for T {
        /// [`isclose_with`](Self::isclose_with) at NumPy's tolerances: 1e-5 and 1e-8.
        #[doc(alias = "is_close")]
        pub fn isclose(&self, other: impl Operand<'r, T, Output = T>) -> Expr<'r, bool> {
            Expr::new(close("isclose", self.term(), converted::<T>(other), RELATIVE, ABSOLUTE))
        }

        /// Whether `|self - other| <= absolute + relative * |other|`. An infinity is close only to itself, and NaN to
        /// nothing.
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] for a tolerance that is negative or NaN.
        pub fn isclose_with(&self, other: impl Operand<'r, T, Output = T>, relative: f64, absolute: f64) -> Expr<'r, bool> {
            Expr::new(close("isclose_with", self.term(), converted::<T>(other), relative, absolute))
        }

        /// Whether [`isclose`](Self::isclose) holds everywhere.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[2.0f32, 3.0])?;
        /// assert!(x.sqrt().square().allclose(&x).item()?);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn allclose(&self, other: impl Operand<'r, T, Output = T>) -> Expr<'r, bool> {
            Expr::<bool>::new(close("allclose", self.term(), converted::<T>(other), RELATIVE, ABSOLUTE)).all()
        }

        /// Whether [`isclose_with`](Self::isclose_with) holds everywhere.
        pub fn allclose_with(&self, other: impl Operand<'r, T, Output = T>, relative: f64, absolute: f64) -> Expr<'r, bool> {
            Expr::<bool>::new(close("allclose_with", self.term(), converted::<T>(other), relative, absolute)).all()
        }
    }
}

array_methods! {
    impl[T: Inexact] for T {
        /// With 0 for NaN, and the nearest finite value for an infinity; in each part of a complex number.
        pub fn nan_to_num(&self) -> Expr<'r, T> {
            let [highest, lowest] = finite_ends();
            Expr::new(finite(self.term(), [T::real_from_f64(0.0), highest, lowest]))
        }

        /// [`nan_to_num`](Self::nan_to_num) with these values for NaN and the two infinities.
        pub fn nan_to_num_with(&self, nan: T::Real, positive: T::Real, negative: T::Real) -> Expr<'r, T> {
            Expr::new(finite(self.term(), [nan, positive, negative]))
        }
    }
}
