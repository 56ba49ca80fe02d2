//! Norms of vectors and matrices, and condition numbers.

use super::job::Routine;
use super::terms::{Options, is_nan};
use crate::expr::{ExprOp, Term, reducer, table};
use crate::layout::{Shape, resolve_axes};
use crate::{Error, Expr, Inexact, Result};

/// A norm of a matrix, by NumPy's `ord`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The square root of the sum of squared magnitudes.
    #[default]
    Frobenius,
    /// The sum of the singular values.
    Nuclear,
    /// The largest sum of magnitudes in a column.
    One,
    /// The smallest such sum.
    MinusOne,
    /// The largest singular value.
    #[doc(alias = "spectral")]
    Two,
    /// The smallest singular value.
    MinusTwo,
    /// The largest sum of magnitudes in a row.
    Infinity,
    /// The smallest such sum.
    MinusInfinity,
}

fn magnitudes(values: &Term) -> Term {
    Term::apply(&table::ABS, values.dtype().real(), [values.clone()])
}

/// The largest or the smallest of values that are not negative, over axes in rising order.
fn extreme(name: &str, values: &Term, axes: &[usize], is_largest: bool) -> Result<Term> {
    let (shape, dtype) = (values.shape()?, values.dtype());
    let kept: Shape = (0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
    let reducer = match (axes.iter().any(|&axis| shape[axis] == 0), is_largest) {
        (true, true) => return Ok(Term::zeros(&kept, dtype)),
        (true, false) => return Err(Error::shape(format!("{name}: there are no values to take the smallest of"))),
        (false, true) => &reducer::MAX,
        (false, false) => &reducer::MIN,
    };
    Ok(Term::node(ExprOp::Reduce(reducer, axes.into()), dtype, &kept, [values.clone()]))
}

fn p_norm(name: &str, values: &Term, axes: &[usize], order: f64) -> Result<Term> {
    let (sizes, real) = (magnitudes(values), values.dtype().real());
    Ok(match order {
        _ if order.is_nan() => return Err(Error::argument(format!("{name}: the order is NaN"))),
        _ if order.is_infinite() => extreme(name, &sizes, axes, order > 0.0)?,
        0.0 => table::NOT_EQUAL.holds(&sizes, 0.0).cast(real).sum_over(axes),
        1.0 => sizes.sum_over(axes),
        2.0 => table::SQRT.of(&Term::apply(&table::NORM_SQR, real, [values.clone()]).sum_over(axes)),
        _ => {
            // In units of the value that weighs most, no power overflows.
            let unit = extreme(name, &sizes.stop_gradient(), axes, order > 0.0)?;
            let is_usable =
                table::AND.holds(&table::GREATER.holds(&unit, 0.0), table::LESS.holds(&unit, f64::INFINITY));
            let unit = is_usable.select(unit, Term::constant(1.0, real));
            let spread = values.shape()?.iter().enumerate().map(|(axis, &n)| if axes.contains(&axis) { 1 } else { n });
            let powers = table::POW.of_two(&(sizes / unit.reshape(&spread.collect::<Shape>())), order);
            table::POW.of_two(&powers.sum_over(axes), order.recip()) * unit
        }
    })
}

/// `None` is all the axes.
#[track_caller]
fn vector_norm(values: Term, axes: Option<&[isize]>, order: f64) -> Term {
    const NAME: &str = "vector_norm";
    let (dtype, axes) = (values.dtype(), axes.map(<[isize]>::to_vec));
    Term::shaped(dtype.real(), [values], move |[values]| {
        let rank = values.shape()?.len();
        let mut axes = axes.as_ref().map_or(Ok((0..rank).collect()), |axes| resolve_axes(NAME, axes, rank))?;
        axes.sort_unstable();
        Ok(p_norm(NAME, &values.cast(dtype.widened()), &axes, order)?.cast(dtype.real()))
    })
}

impl Options {
    pub(super) fn matrix_norm(self, a: &Term, norm: Norm) -> Result<Term> {
        let rows = self.matrices(a)?.0.len();
        let lengths = match norm {
            Norm::Frobenius => return p_norm(self.name, a, &[rows, rows + 1], 2.0),
            Norm::Nuclear => return Ok(self.singular_values(a)?.sum_over(&[rows])),
            Norm::One | Norm::MinusOne => magnitudes(a).sum_over(&[rows]),
            Norm::Two | Norm::MinusTwo => self.singular_values(a)?,
            Norm::Infinity | Norm::MinusInfinity => magnitudes(a).sum_over(&[rows + 1]),
        };
        extreme(self.name, &lengths, &[rows], matches!(norm, Norm::One | Norm::Two | Norm::Infinity))
    }

    pub(super) fn cond(self, a: &Term, norm: Norm) -> Result<Term> {
        let (size, options) = (self.matrix_norm(a, norm)?, Self { gives_nan: true, ..self });
        let ratio = match norm {
            Norm::Two => &size / self.matrix_norm(a, Norm::MinusTwo)?,
            Norm::MinusTwo => &size / self.matrix_norm(a, Norm::Two)?,
            _ => &size * options.matrix_norm(&options.first(Routine::Invert, a)?, norm)?,
        };
        let is_singular = table::AND.holds(&is_nan(&ratio), table::NOT.of(&is_nan(&size)));
        Ok(is_singular.select(Term::constant(f64::INFINITY, ratio.dtype()), ratio))
    }
}

array_methods! {
    /// # Vector norms
    impl[T: Inexact] for T {
        /// The `order`-th root of the sum of all magnitudes to that power. An order of 0 counts the values that are not
        /// zero, and the infinite ones give the largest and the smallest magnitude.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// assert_eq!(GpuArray::from_slice(&[3.0f32, -4.0])?.vector_norm(1.0).item()?, 7.0);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Argument`] if `order` is NaN. [`Error::Shape`] for a negative order of no values.
        #[doc(alias = "p_norm", alias = "lp_norm")]
        pub fn vector_norm(&self, order: f64) -> Expr<'r, T::Real> {
            Expr::new(vector_norm(self.term(), None, order))
        }

        /// [`vector_norm`](Self::vector_norm) along `axis`. The result lacks that axis.
        pub fn vector_norm_axis(&self, axis: isize, order: f64) -> Expr<'r, T::Real> {
            Expr::new(vector_norm(self.term(), Some(&[axis]), order))
        }

        /// [`vector_norm`](Self::vector_norm) over `axes`. The result lacks them.
        pub fn vector_norm_axes(&self, axes: impl AsRef<[isize]>, order: f64) -> Expr<'r, T::Real> {
            Expr::new(vector_norm(self.term(), Some(axes.as_ref()), order))
        }
    }
}
