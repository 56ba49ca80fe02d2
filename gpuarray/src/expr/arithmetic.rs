//! Arithmetic on untyped terms, in which the rules of derivatives are written.
//!
//! Both sides of an operator have one dtype, and an `f64` on the right takes that of the left. Errors are carried.

use super::{Operation, Term, table};
use crate::dtype::{DType, class};
use crate::layout::{Reindex, Shape};
use crate::{Complex, bf16, f16};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The right side of an operation.
pub(crate) trait Beside {
    fn beside(self, left: &Term) -> Term;
}

impl Beside for Term {
    fn beside(self, _: &Term) -> Term {
        self
    }
}

impl Beside for &Term {
    fn beside(self, _: &Term) -> Term {
        self.clone()
    }
}

impl Beside for f64 {
    fn beside(self, left: &Term) -> Term {
        Term::constant(self, left.dtype())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operation:ident;)*) => {$(
        impl<R: Beside> $trait<R> for &Term {
            type Output = Term;

            fn $method(self, right: R) -> Term {
                table::$operation.of_two(self, right)
            }
        }

        impl<R: Beside> $trait<R> for Term {
            type Output = Term;

            fn $method(self, right: R) -> Term {
                table::$operation.of_two(&self, right)
            }
        }
    )*};
}

operators! {
    Add add ADD;
    Sub sub SUBTRACT;
    Mul mul MULTIPLY;
    Div div DIVIDE;
}

impl Neg for &Term {
    type Output = Term;

    fn neg(self) -> Term {
        table::NEGATE.of(self)
    }
}

impl Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        -&self
    }
}

impl Operation {
    /// The result has the operand's dtype.
    pub(crate) fn of(&'static self, operand: &Term) -> Term {
        Term::apply(self, operand.dtype(), [operand.clone()])
    }

    /// The result has the dtype of `left`.
    pub(crate) fn of_two(&'static self, left: &Term, right: impl Beside) -> Term {
        Term::apply(self, left.dtype(), [left.clone(), right.beside(left)])
    }

    /// The result is a `bool`.
    pub(crate) fn holds(&'static self, left: &Term, right: impl Beside) -> Term {
        Term::apply(self, DType::Bool, [left.clone(), right.beside(left)])
    }
}

impl Term {
    pub(crate) fn constant(value: f64, dtype: DType) -> Self {
        match dtype {
            DType::F16 => Self::scalar(f16::from_f64(value)),
            DType::BF16 => Self::scalar(bf16::from_f64(value)),
            DType::F32 => Self::scalar(value as f32),
            DType::ComplexF32 => Self::scalar(Complex::new(value as f32, 0.0)),
            DType::ComplexF64 => Self::scalar(Complex::new(value, 0.0)),
            DType::I64 => Self::scalar(value as i64),
            _ => Self::scalar(value).cast(dtype),
        }
    }

    pub(crate) fn zeros(shape: &[usize], dtype: DType) -> Self {
        Self::constant(0.0, dtype).broadcast("zeros", shape)
    }

    /// Zero where `condition` is false.
    pub(crate) fn only_where(&self, condition: &Self) -> Self {
        condition.clone().select(self.clone(), Self::constant(0.0, self.dtype()))
    }

    /// Like `==`, but NaN equals NaN.
    pub(crate) fn is_same_as(&self, other: &Self) -> Self {
        let is_nan = |term: &Self| Self::apply(&table::IS_NAN, DType::Bool, [term.clone()]);
        table::OR.holds(&table::EQUAL.holds(self, other), table::AND.holds(&is_nan(self), is_nan(other)))
    }

    pub(crate) fn conj(&self) -> Self {
        if self.dtype().is(class::COMPLEX) { table::CONJ.of(self) } else { self.clone() }
    }

    /// The conjugate transpose of each matrix in the last two axes.
    pub(crate) fn adjoint(&self) -> Self {
        self.view(|shape| Reindex::swap_axes(shape, -2, -1)).conj()
    }

    /// The sum of floats over `axes`, which are in rising order and leave the shape.
    pub(crate) fn sum_over(&self, axes: &[usize]) -> Self {
        self.clone().total("sum", axes)
    }

    /// The sum over the axes along which `shape` broadcasts to this term's.
    pub(crate) fn sum_to(&self, shape: &[usize]) -> Self {
        Self::attempt(|| {
            let own = self.shape()?;
            if own == shape {
                return Ok(self.clone());
            }
            let added = own.len() - shape.len();
            let axes: Shape = (0..own.len()).filter(|&axis| axis < added || shape[axis - added] != own[axis]).collect();
            Ok(self.sum_over(&axes).reshape(shape))
        })
    }
}
