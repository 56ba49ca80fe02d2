//! What follows from the singular values, and powers.

use super::job::{Routine, Vectors};
use super::terms::{Options, identity, is_nan, size_of, window, with_axis};
use crate::dtype::{DType, class};
use crate::expr::{Backward, ExprOp, Term, reducer, table};
use crate::{Error, Expr, Number, Result};
use std::sync::Arc;

/// An operation that takes small singular values for zeros.
#[derive(Clone, Copy)]
pub(super) struct Truncated {
    pub(super) options: Options,
    /// Of the largest.
    pub(super) rtol: Option<f64>,
}

impl Truncated {
    /// Which of the singular values of `a` count. A NaN does, so that it spreads.
    fn counts(self, a: &Term, values: &Term) -> Result<Term> {
        let ([m, n], name) = (size_of(a), self.options.name);
        let epsilon = if values.dtype() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let rtol = self.rtol.unwrap_or(epsilon * m.max(n) as f64);
        if rtol.is_nan() || rtol < 0.0 {
            return Err(Error::argument(format!("{name}: rtol is {rtol}, and must be 0 or more")));
        }
        let floor = if m.min(n) == 0 { values.clone() } else { window(values, 0, 0..1) * rtol };
        Ok(table::OR.holds(&table::GREATER.holds(values, floor), is_nan(values)))
    }

    pub(super) fn rank(self, a: &Term) -> Result<Term> {
        let values = self.options.singular_values(a)?;
        let counts = table::AND.holds(&self.counts(a, &values)?, table::NOT.of(&is_nan(&values)));
        let batch = self.options.matrices(a)?.0;
        let sum = ExprOp::Reduce(&reducer::SUM, [batch.len()].into());
        Ok(Term::node(sum, DType::U64, batch, [counts.cast(DType::U64)]).cast(DType::I64))
    }

    /// The pseudo-inverse of `a`, times `sides` if there are any.
    fn divide(self, a: &Term, sides: Option<&Term>) -> Result<Term> {
        let [u, values, vh] = self.options.svd(a, Vectors::Thin)?;
        let counts = with_axis(&self.counts(a, &values)?, -1);
        let rotated = sides.map_or_else(|| u.adjoint(), |sides| self.options.product(&u.adjoint(), sides));
        let scaled = (rotated / with_axis(&values, -1).cast(a.dtype())).only_where(&counts);
        Ok(self.options.product(&vh.adjoint(), &scaled))
    }

    /// It has a rule of its own, since the vectors have no derivative where singular values repeat, and it does.
    pub(super) fn pinv(self, a: &Term) -> Result<Term> {
        let rule = move |step: &Backward<'_>| {
            Ok(vec![Some(self.options.pinv_gradient(&step.operands[0], &step.results[0], &step.cotangent(0)))])
        };
        Ok(Term::with_rule(vec![self.divide(&a.stop_gradient(), None)?], std::slice::from_ref(a), Arc::new(rule))
            .swap_remove(0))
    }

    pub(super) fn lstsq(self, a: &Term, sides: &Term) -> Result<Term> {
        let rule = move |step: &Backward<'_>| Ok(self.options.lstsq_gradient(&self.pinv(&step.operands[0])?, step));
        self.options.with_sides(a, sides, |sides, _| {
            let solutions = self.divide(&a.stop_gradient(), Some(&sides.stop_gradient()))?;
            Ok(Term::with_rule(vec![solutions], &[a.clone(), sides.clone()], Arc::new(rule)).swap_remove(0))
        })
    }
}

/// By repeated squaring.
fn power<T: Number>(a: Term, exponent: i32) -> Result<Term> {
    let (options, dtype) = (Options { name: "matrix_power", ..Options::default() }, a.dtype());
    let (batch, n) = options.squares(&a)?;
    let base = match exponent {
        0 => return Ok(identity(batch, [n, n], dtype)),
        1.. => a.clone(),
        _ if dtype.is(class::INEXACT) => options.first(Routine::Invert, &a.clone().cast(dtype.widened()))?.cast(dtype),
        _ => return Err(Error::argument(format!("matrix_power: the power {exponent} needs floats, so `cast` first"))),
    };
    let (base, exponent) = (Expr::<T>::new(base), exponent.unsigned_abs());
    let power = (0..exponent.ilog2()).rev().fold(base.clone(), |power, bit| {
        let square = power.matmul(&power);
        if exponent >> bit & 1 == 1 { square.matmul(&base) } else { square }
    });
    Ok(power.term)
}

array_methods! {
    impl[T: Number] for T {
        /// Each square matrix multiplied by itself `exponent` times. A negative power is one of the
        /// [inverse](Self::inv), and needs floats.
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] for a negative power of integers. A negative power of floats fails as [`inv`](Self::inv)
        /// does.
        pub fn matrix_power(&self, exponent: i32) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term()], move |[a]| power::<T>(a, exponent)))
        }
    }
}
