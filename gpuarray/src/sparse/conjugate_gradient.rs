//! Conjugate gradients, as one loop on the device.

use super::Csr;
use crate::algorithms::zero_if;
use crate::dispatch::Failure;
use crate::dtype::DType;
use crate::expr::Term;
use crate::layout::count;
use crate::{Error, Expr, Inexact, Part, Scalar, WHILE_LOOP_LIMIT, while_loop_with_limit};
use std::fmt;

/// Iterations for each unknown, as in SciPy. Without rounding one would do.
const ITERATIONS_EACH: usize = 10;

type Operator<'a, T> = Box<dyn Fn(Expr<'a, T>) -> Expr<'a, T> + 'a>;

/// Solves `A x = b` for a symmetric or Hermitian positive definite `A`, which need not be stored.
///
/// ```
/// use gpuarray::{ConjugateGradient, Edge, prelude::*};
/// let zero = Edge::Constant(0.0);
/// let b = GpuArray::<f64>::ones([9])?;
/// let solution = ConjugateGradient::new(1e-10).solve(|u| 2.0 * &u - u.shift(0, 1, zero) - u.shift(0, -1, zero), &b);
/// let (x, iterations) = (solution.x, solution.iterations).eval()?;
/// assert!((x.max().item()? - 12.5).abs() < 1e-9 && iterations.item()? == 5);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[doc(alias = "cg", alias = "pcg")]
#[must_use]
pub struct ConjugateGradient<'a, T> {
    tolerance: f64,
    max_iterations: Option<usize>,
    start: Option<Expr<'a, T>>,
    preconditioner: Option<Operator<'a, T>>,
}

/// The results of one loop. Evaluate those that you want together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<'a, T: Scalar> {
    /// The solution. If the tolerance was not reached, reading it to the host gives [`Error::LinearAlgebra`], and so
    /// does reading what was computed from it or evaluated with it.
    pub x: Expr<'a, T>,
    /// `x` with no such error: the last iterate.
    pub estimate: Expr<'a, T>,
    /// How many iterations ran.
    pub iterations: Expr<'a, i64>,
    /// The norm of `b - A x` as the iteration tracks it. Rounding can leave the true one larger.
    pub residual: Expr<'a, T::Real>,
}

/// The real part of the inner product over all axes.
fn inner<'a, T: Inexact>(a: &Expr<'a, T>, b: &Expr<'a, T>) -> Expr<'a, T::Real> {
    (a.conj() * b).real().sum().cast()
}

/// `map` of `vector`, if that has the same shape. Another could broadcast, and a different system would be solved.
#[track_caller]
fn mapped<'a, T: Inexact>(
    what: &'static str,
    map: impl Fn(Expr<'a, T>) -> Expr<'a, T>,
    vector: &Expr<'a, T>,
) -> Expr<'a, T> {
    Expr::new(Term::shaped(DType::of::<T>(), [vector.term(), map(vector.clone()).term], move |[vector, image]| match (
        vector.shape()?,
        image.shape()?,
    ) {
        (from, to) if from == to => Ok(image),
        (from, to) => Err(Error::shape(format!(
            "conjugate gradient: the {what} must keep the shape of `b`, and makes {to:?} of {from:?}"
        ))),
    }))
}

impl<'a, T: Inexact<Real: Part>> ConjugateGradient<'a, T> {
    /// It stops once the norm of the residual is at most `tolerance` times that of `b`.
    pub fn new(tolerance: f64) -> Self {
        Self { tolerance, max_iterations: None, start: None, preconditioner: None }
    }

    /// It gives up after this many. By default that is 10 for each unknown, up to [`WHILE_LOOP_LIMIT`].
    pub fn max_iterations(self, count: usize) -> Self {
        Self { max_iterations: Some(count), ..self }
    }

    /// The first guess, in place of zeros. It broadcasts to the shape of `b`.
    #[doc(alias = "x0")]
    pub fn start(self, guess: impl Into<Expr<'a, T>>) -> Self {
        Self { start: Some(guess.into()), ..self }
    }

    /// A positive definite linear map that is near the inverse of `A`, such as division by its diagonal.
    pub fn preconditioner(self, apply: impl Fn(Expr<'a, T>) -> Expr<'a, T> + 'a) -> Self {
        Self { preconditioner: Some(Box::new(apply)), ..self }
    }

    /// `apply` multiplies by `A`, and keeps the shape. The elements of `b`, of any shape, form one system. The closures
    /// run once or twice, to trace, as in [`while_loop`](crate::while_loop).
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for a tolerance that is negative or NaN, and [`Error::Shape`] if a closure changes the
    /// shape. [`Solution::x`] says what happens if it does not converge.
    #[track_caller]
    pub fn solve(&self, apply: impl Fn(Expr<'a, T>) -> Expr<'a, T>, b: impl Into<Expr<'a, T>>) -> Solution<'a, T> {
        let (b, tolerance) = (b.into(), self.tolerance);
        let b = Expr::<T>::new(Term::attempt(|| match tolerance >= 0.0 {
            true => Ok(b.term),
            false => Err(Error::argument(format!("conjugate gradient: the tolerance is {tolerance}, not 0 or more"))),
        }));
        // The system is solved for a `b` of about unit size, so that no square leaves the range of its type.
        let size = b.abs().sum().cast::<T::Real>();
        let scale = size.equal(T::Real::ZERO).select(T::Real::ONE, &size);
        let b = b / scale.cast::<T>();
        let zeros = b.with_shape(|_, shape| Expr::full(shape, T::ZERO));
        let (x, r) = match &self.start {
            None => (zeros, b.clone()),
            Some(guess) => {
                let guess = Expr::<T>::new(Term::shaped(DType::of::<T>(), [guess.term(), b.term()], |[guess, b]| {
                    Ok(guess.broadcast("conjugate gradient's start", b.shape()?))
                }));
                // Zero solves a `b` of zeros, which no other guess would get near enough to.
                let x = size.equal(T::Real::ZERO).select(zeros, guess / scale.cast::<T>());
                (x.clone(), &b - mapped("operator", &apply, &x))
            }
        };
        let limit = self.max_iterations.unwrap_or(WHILE_LOOP_LIMIT).min(i64::MAX as usize);
        let each = if self.max_iterations.is_some() { usize::MAX } else { ITERATIONS_EACH };
        let most = b.with_shape(move |_, shape| Expr::from(count(shape).saturating_mul(each).min(limit) as i64));
        let goal = inner(&b, &b) * T::real_from_f64(tolerance * tolerance);
        let preconditioned = |r: &Expr<'a, T>| {
            self.preconditioner.as_ref().map_or(r.clone(), |apply| mapped("preconditioner", apply, r))
        };

        let p = preconditioned(&r);
        let (x, _, _, _, error, iterations) = while_loop_with_limit(
            limit,
            (x, r.clone(), p.clone(), inner(&r, &p), inner(&r, &r), Expr::from(0i64)),
            |(.., error, iterations)| error.greater(&goal) & iterations.less(&most),
            |(x, r, p, rho, _, iterations)| {
                let image = mapped("operator", &apply, &p);
                let step = (&rho / inner(&p, &image)).cast::<T>();
                let r = r - &step * image;
                let z = preconditioned(&r);
                let (next, error) = (inner(&r, &z), inner(&r, &r));
                (x + step * &p, r, z + (&next / rho).cast::<T>() * p, next, error, iterations + 1)
            },
        );
        let estimate = x * scale.cast::<T>();
        let failure =
            zero_if(error.less_equal(goal) & scale.is_finite(), Failure::Unconverged, Some(iterations.clone()));
        Solution { x: &estimate + failure.cast::<T>(), estimate, iterations, residual: error.sqrt() * scale }
    }
}

impl<T> fmt::Debug for ConjugateGradient<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ConjugateGradient");
        fields.field("tolerance", &self.tolerance).field("max_iterations", &self.max_iterations).finish_non_exhaustive()
    }
}

/// # Solving
impl<T: Inexact<Real: Part>> Csr<T> {
    /// The `x` for which `self.matmul(x)` is `b`, to a relative `tolerance`, if the matrix is symmetric or Hermitian, and
    /// positive definite. It is [`Solution::x`]; [`ConjugateGradient`] has the options.
    #[doc(alias = "cg", alias = "solve")]
    #[track_caller]
    pub fn conjugate_gradient<'a>(&self, b: impl Into<Expr<'a, T>>, tolerance: f64) -> Expr<'a, T> {
        ConjugateGradient::new(tolerance).solve(|p| self.matmul(p), b).x
    }
}
