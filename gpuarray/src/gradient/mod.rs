//! Derivatives of expressions, as expressions.
//!
//! [`reverse`] walks a term from its result to its variables, and the other files have the rules of the built-in kinds of
//! node. An elementwise rule is a column of the operation table, and an algorithm brings its own.

mod arrays;
mod custom;
mod elementwise;
mod indexing;
pub(crate) mod loops;
mod reductions;
mod reverse;
mod views;

pub(crate) use views::unshifted;

pub use custom::custom_gradient;
pub(crate) use custom::traced_rule;
pub(crate) use reverse::pull_back;

use crate::dtype::{DType, class};
use crate::expr::nest::{Flat, check_lengths, typed};
use crate::expr::{Term, Zeros};
use crate::{Element, Error, Expr, Exprs, Result, Scalar, Zip};

/// Refuses what no derivative can be taken in.
fn check_variables(operation: &str, variables: &[Term]) -> Result<()> {
    for (number, variable) in variables.iter().enumerate() {
        let (shape, dtype) = (variable.shape()?, variable.dtype());
        let problem = match variable {
            _ if !dtype.is(class::INEXACT) => {
                format!("holds {dtype}, and only real and complex floats have derivatives")
            }
            Term::Scalar(_) => "is a plain number, which cannot be told from others; put it in an array".into(),
            Term::Array(array) if arrays::repeats_elements(&array.layout) => {
                format!("is a view of shape {shape:?} that repeats elements; name the array that it views")
            }
            _ => continue,
        };
        return Err(Error::argument(format!("{operation}: variable {number} {problem}")));
    }
    Ok(())
}

fn check_outputs(operation: &str, outputs: &[Term]) -> Result<()> {
    for (number, output) in outputs.iter().enumerate() {
        output.shape()?;
        if !output.dtype().is(class::INEXACT) {
            return Err(Error::argument(format!(
                "{operation}: output {number} holds {}, and only real and complex floats have derivatives",
                output.dtype()
            )));
        }
    }
    Ok(())
}

fn or_zeros(derivatives: Vec<Option<Term>>, of: &[Term]) -> Result<Vec<Term>> {
    let filled = |(derivative, of): (Option<Term>, &Term)| {
        derivative.map_or_else(|| Ok(Term::zeros(of.shape()?, of.dtype())), Ok)
    };
    derivatives.into_iter().zip(of).map(filled).collect()
}

/// Each term with its vector, which must broadcast to it.
fn seeds(operation: &str, terms: &[Term], vectors: &[Term]) -> Result<Vec<(Term, Term)>> {
    let seed = |(term, vector): (&Term, &Term)| {
        vector.clone().broadcast(operation, term.shape()?).shape()?;
        Ok((term.clone(), vector.clone()))
    };
    terms.iter().zip(vectors).map(seed).collect()
}

fn gradient(cost: &Term, variables: &[Term]) -> Result<Vec<Term>> {
    let (shape, dtype) = (cost.shape()?, cost.dtype());
    if !shape.is_empty() {
        return Err(Error::shape(format!(
            "grad: the cost has shape {shape:?}, and only one number has a gradient; sum it, or use `vjp`"
        )));
    }
    if !dtype.is(class::FLOAT) {
        return Err(Error::argument(format!("grad: the cost holds {dtype}, and must be a real float")));
    }
    check_variables("grad", variables)?;
    or_zeros(pull_back(&[(cost.clone(), Term::constant(1.0, dtype))], variables, Zeros::None)?, variables)
}

fn backward(outputs: &[Term], variables: &[Term], cotangents: &[Term]) -> Result<Vec<Term>> {
    check_outputs("vjp", outputs)?;
    check_variables("vjp", variables)?;
    or_zeros(pull_back(&seeds("vjp", outputs, cotangents)?, variables, Zeros::None)?, variables)
}

/// The backward pass is linear in its cotangents, so its own backward pass in those is the forward derivative.
fn forward(outputs: &[Term], variables: &[Term], tangents: &[Term]) -> Result<Vec<Term>> {
    check_outputs("jvp", outputs)?;
    check_variables("jvp", variables)?;
    let any = |output: &Term| Ok(Term::constant(1.0, output.dtype()).broadcast("jvp", output.shape()?).distinct());
    let cotangents: Vec<Term> = outputs.iter().map(any).collect::<Result<_>>()?;
    let gradients = pull_back(&seeds("jvp", outputs, &cotangents)?, variables, Zeros::None)?;
    let pairs = gradients.into_iter().zip(seeds("jvp", variables, tangents)?);
    let pairs: Vec<_> = pairs.filter_map(|(gradient, (_, tangent))| Some((gradient?, tangent))).collect();
    or_zeros(pull_back(&pairs, &cotangents, Zeros::None)?, outputs)
}

/// From outputs, variables and vectors to derivatives.
type Mode = fn(&[Term], &[Term], &[Term]) -> Result<Vec<Term>>;

/// What `rule` makes of the three nests once they have shapes, in the form of `like`. `vectors` must have that of `paired`.
#[track_caller]
fn derived<E: Exprs>(
    operation: &'static str,
    [outputs, variables, vectors]: [&Flat; 3],
    [paired, like]: [&Flat; 2],
    rule: Mode,
) -> E {
    let mut dtypes: Vec<DType> = Vec::new();
    let _: E = typed(&like.lengths, |dtype| {
        dtypes.push(dtype);
        Term::scalar(false)
    });
    let same_lengths = check_lengths(operation, &paired.lengths, &vectors.lengths);
    let (first, second) = (outputs.terms.len(), outputs.terms.len() + variables.terms.len());
    let operands = [outputs, variables, vectors].iter().flat_map(|nest| nest.terms.iter().cloned()).collect();
    let mut results = Term::shaped_several(&dtypes, operands, move |all| {
        same_lengths.clone()?;
        rule(&all[..first], &all[first..second], &all[second..])
    })
    .into_iter();
    typed(&like.lengths, |_| results.next().expect("there is one for each dtype"))
}

/// The vector-Jacobian product: the gradient in `variables` of the sum of `outputs` times `cotangents`.
///
/// Each of the three is an array, a view, an expression or a nest of them. The cotangents have the form of the outputs,
/// and each broadcasts to its own. See [`grad`](Expr::grad) for what counts as a variable.
///
/// ```
/// use gpuarray::{prelude::*, vjp};
/// let x = GpuArray::from_slice(&[1.0f32, 2.0])?;
/// let weights = GpuArray::from_slice(&[10.0f32, 20.0])?;
/// assert_eq!(vjp((x.square(), x.sum()), &x, (&weights, 1.0)).to_vec()?, [21.0, 81.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Argument`] for an output that holds no floats, and for a variable or an operation that [`grad`](Expr::grad)
/// refuses. [`Error::Shape`] if a cotangent does not broadcast, or a list has another length.
#[doc(alias = "pullback", alias = "Lop")]
#[track_caller]
pub fn vjp<'a, Y: Zip<'a>, W: Zip<'a>>(
    outputs: Y,
    variables: W,
    cotangents: impl Zip<'a, Exprs = Y::Exprs>,
) -> W::Exprs {
    let (outputs, variables) = (Flat::of_zip(&outputs), Flat::of_zip(&variables));
    derived("vjp", [&outputs, &variables, &Flat::of_zip(&cotangents)], [&outputs, &variables], backward)
}

/// The Jacobian-vector product: how fast `outputs` change as `variables` move along `tangents`.
///
/// The tangents have the form of the variables, and each broadcasts to its own. See [`vjp`].
///
/// ```
/// use gpuarray::{jvp, prelude::*};
/// let x = GpuArray::from_slice(&[1.0f32, 2.0])?;
/// let (squares, total) = jvp((x.square(), x.sum()), &x, 1.0).eval()?;
/// assert_eq!((squares.to_vec()?, total.item()?), (vec![2.0, 4.0], 2.0));
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// As for [`vjp`], with the tangents in place of the cotangents.
#[doc(alias = "pushforward", alias = "Rop")]
#[track_caller]
pub fn jvp<'a, Y: Zip<'a>, W: Zip<'a>>(outputs: Y, variables: W, tangents: impl Zip<'a, Exprs = W::Exprs>) -> Y::Exprs {
    let (outputs, variables) = (Flat::of_zip(&outputs), Flat::of_zip(&variables));
    derived("jvp", [&outputs, &variables, &Flat::of_zip(&tangents)], [&variables, &outputs], forward)
}

array_methods! {
    /// # Gradients
    impl[T: Scalar] for T {
        /// The gradient of this one real number in `variables`: an array, a view, an expression, a
        /// [`Shared`](crate::Shared) variable, or a nest of them. The result has their form, shapes and types.
        ///
        /// It is an expression like any other. It fuses, shares work with the cost if they are evaluated together, and
        /// can be differentiated again.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (x, y) = (GpuArray::from_slice(&[1.0f32, 2.0])?, GpuArray::from_slice(&[3.0f32, 4.0])?);
        /// let cost = (x.square() * &y).sum();
        /// let (cost, (dx, dy)) = (&cost, cost.grad((&x, &y))).eval()?;
        /// assert_eq!((cost.item()?, dx.to_vec()?, dy.to_vec()?), (19.0, vec![6.0, 16.0], vec![1.0, 4.0]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// An array or a view counts wherever the cost reads its elements, through any view. Any other expression counts
        /// where the cost was built from it or from a clone of it. A variable that the cost does not use gets zeros, and a
        /// complex one the direction of steepest ascent.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the cost has axes. [`Error::Argument`] if it is not a real float; if a variable holds no
        /// floats, is a plain number or is a view that repeats elements; or if an operation between them has no
        /// derivative, such as a [`while_loop`](crate::while_loop).
        #[doc(alias = "gradient", alias = "backward", alias = "value_and_grad", alias = "autodiff")]
        pub fn grad[W: Zip<'r>](&self, variables: W) -> W::Exprs {
            let (cost, variables) = (Flat::of_exprs(&Expr::<T>::new(self.term())), Flat::of_zip(&variables));
            let none = Flat::default();
            derived("grad", [&cost, &variables, &none], [&none, &variables], |cost, variables, _| {
                gradient(&cost[0], variables)
            })
        }

        /// [`vjp`](crate::vjp) of this one output.
        pub fn vjp[W: Zip<'r>](&self, variables: W, cotangent: impl Into<Expr<'r, T>>) -> W::Exprs {
            vjp(Expr::<T>::new(self.term()), variables, cotangent.into())
        }

        /// [`jvp`](crate::jvp) of this one output.
        pub fn jvp[W: Zip<'r>](&self, variables: W, tangents: impl Zip<'r, Exprs = W::Exprs>) -> Expr<'r, T> {
            jvp(Expr::<T>::new(self.term()), variables, tangents)
        }
    }
}

array_methods! {
    impl[T: Element] for T {
        /// The same values, which derivatives treat as constants. It costs nothing.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[3.0f32])?;
        /// assert_eq!((&x * x.stop_gradient()).sum().grad(&x).to_vec()?, [3.0]); // not 6
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "detach", alias = "disconnected_grad")]
        pub fn stop_gradient(&self) -> Expr<'r, T> {
            Expr::new(self.term().stop_gradient())
        }
    }
}
