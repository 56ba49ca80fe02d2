//! Differences between neighbours, and derivatives estimated from them.

use super::edges::window;
use super::grids::several;
use super::reductions::inexact;
use super::{Edge, Expr, Term, table};
use crate::dtype::DType;
use crate::layout::{Reindex, resolve_axis};
use crate::{Error, Result, Scalar};

#[track_caller]
fn diff(name: &'static str, values: Term, axis: isize) -> Term {
    Term::shaped(values.dtype(), [values], move |[values]| {
        let axis = resolve_axis(name, axis, values.shape()?.len())?;
        let Some(len) = values.shape()?[axis].checked_sub(1) else { return Ok(values) };
        let [earlier, later] = [0, 1].map(|start| values.view(|shape| Ok(Reindex::window(shape, axis, start, len))));
        Ok(later.with(if values.dtype() == DType::Bool { &table::XOR } else { &table::SUBTRACT }, earlier))
    })
}

/// An axis that is long enough to have a slope.
struct DifferenceAxis {
    name: &'static str,
    axis: usize,
    /// Its length, and a 1 for each later axis.
    shape: Vec<usize>,
}

impl DifferenceAxis {
    fn new(name: &'static str, whole: &[usize], axis: isize) -> Result<Self> {
        let axis = resolve_axis(name, axis, whole.len())?;
        if whole[axis] < 2 {
            return Err(Error::shape(format!("{name}: axis {axis} of shape {whole:?} has fewer than two values")));
        }
        let mut shape = vec![1; whole.len() - axis];
        shape[0] = whole[axis];
        Ok(Self { name, axis, shape })
    }

    /// The values before and after each. At an end, the value itself stands in.
    fn neighbours(&self, values: &Term, axis: usize) -> Result<[Term; 2]> {
        let shifted = |by| window(self.name, values.clone(), axis, by, self.shape[0], Edge::Nearest);
        Ok([shifted(1)?, shifted(-1)?])
    }

    fn is_end(&self) -> Term {
        let is_at =
            |at: usize| Term::apply(&table::EQUAL, DType::Bool, [Term::position(&self.shape), Term::scalar(at as i64)]);
        is_at(0).with(&table::OR, is_at(self.shape[0] - 1))
    }

    fn evenly(&self, values: Term, spacing: f64) -> Result<Term> {
        let (dtype, [before, after]) = (values.dtype(), self.neighbours(&values, self.axis)?);
        let [one, two] = [spacing, 2.0 * spacing].map(|run| Term::constant(run, dtype));
        Ok(after.with(&table::SUBTRACT, before).with(&table::DIVIDE, self.is_end().select(one, two)))
    }

    /// The slope of the parabola through each value and its neighbours: that of each side, weighted by the other's run.
    fn unevenly(&self, values: Term, coordinates: Term) -> Result<Term> {
        if coordinates.shape()? != &self.shape[..1] {
            let (name, own, len) = (self.name, coordinates.shape()?, self.shape[0]);
            return Err(Error::shape(format!(
                "{name}: coordinates of shape {own:?} do not fit an axis of length {len}"
            )));
        }
        let (dtype, x) = (values.dtype(), coordinates.reshape(&self.shape).cast(values.dtype().real()));
        let ([before, after], [x_before, x_after]) = (self.neighbours(&values, self.axis)?, self.neighbours(&x, 0)?);
        let minus = |a: &Term, b: &Term| a.clone().with(&table::SUBTRACT, b.clone());
        let (back, ahead, whole) = (minus(&x, &x_before), minus(&x_after, &x), minus(&x_after, &x_before));
        let (is_end, one) = (self.is_end(), Term::constant(1.0, x.dtype()));
        // At an end one side has neither rise nor run, and the other has all the weight.
        let side = |rise: Term, run: &Term, other: &Term| {
            let [run, other] = [run, other].map(|run| is_end.clone().select(one.clone(), run.clone()));
            rise.with(&table::MULTIPLY, other.with(&table::DIVIDE, run).with(&table::DIVIDE, whole.clone()).cast(dtype))
        };
        Ok(side(minus(&values, &before), &back, &ahead).with(&table::ADD, side(minus(&after, &values), &ahead, &back)))
    }
}

array_methods! {
    /// # Finite differences
    impl[T: Scalar] for T {
        /// Each element less the one before it along the last axis, which gets shorter by one. Integers wrap, and `bool`
        /// tells whether the two differ. Repeat it for a higher order: that is still one pass.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 4, 9, 16])?;
        /// assert_eq!(x.diff().to_vec()?, [3, 5, 7]);
        /// assert_eq!(x.diff().diff().to_vec()?, [2, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn diff(&self) -> Expr<'r, T> {
            Expr::new(diff("diff", self.term(), -1))
        }

        /// [`diff`](Self::diff) along `axis`.
        pub fn diff_axis(&self, axis: isize) -> Expr<'r, T> {
            Expr::new(diff("diff_axis", self.term(), axis))
        }

        /// [`gradient_axis`](Self::gradient_axis) along each axis, with a spacing for each.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let height = GpuArray::from_shape_slice([2, 3], &[0.0f32, 1.0, 4.0, 2.0, 3.0, 6.0])?;
        /// let [down, across] = height.gradient([0.5, 1.0]);
        /// assert_eq!((down.to_vec()?, across.at(s![0]).to_vec()?), (vec![4.0; 6], vec![1.0, 2.0, 3.0]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless there are `N` axes, each with two values or more.
        pub fn gradient[const N: usize](&self, spacings: [f64; N]) -> [Expr<'r, T::Mean>; N] {
            several(&[self.term()], move |axis, values| match values[0].shape()? {
                shape if shape.len() == N => {
                    let slopes = DifferenceAxis::new("gradient", shape, axis as isize)?.evenly(inexact(values[0].clone()), spacings[axis])?;
                    Ok(slopes.cast(DType::of::<T::Mean>()))
                }
                shape => Err(Error::shape(format!("gradient: shape {shape:?} needs one spacing an axis, not {N}"))),
            })
        }

        /// The derivative along `axis` of samples that lie `spacing` apart: by central differences, and one-sided ones at
        /// the two ends.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the axis has fewer than two values.
        pub fn gradient_axis(&self, axis: isize, spacing: f64) -> Expr<'r, T::Mean> {
            let dtype = DType::of::<T::Mean>();
            Expr::new(Term::shaped(dtype, [self.term()], move |[values]| {
                Ok(DifferenceAxis::new("gradient_axis", values.shape()?, axis)?.evenly(inexact(values), spacing)?.cast(dtype))
            }))
        }

        /// [`gradient_axis`](Self::gradient_axis) of samples at a vector of `coordinates`. Between the ends it is exact for
        /// a parabola.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the axis has fewer than two values, or `coordinates` is not a vector of its length.
        pub fn gradient_at(
            &self,
            axis: isize,
            coordinates: impl Into<Expr<'r, <T::Mean as Scalar>::Real>>,
        ) -> Expr<'r, T::Mean> {
            let dtype = DType::of::<T::Mean>();
            Expr::new(Term::shaped(dtype, [self.term(), coordinates.into().term], move |[values, coordinates]| {
                Ok(DifferenceAxis::new("gradient_at", values.shape()?, axis)?.unevenly(inexact(values), coordinates)?.cast(dtype))
            }))
        }
    }
}
