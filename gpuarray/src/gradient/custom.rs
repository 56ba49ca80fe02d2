//! A user's own rule for a derivative.

use crate::dtype::class;
use crate::expr::nest::{Flat, check_lengths, typed};
use crate::expr::{Backward, Binder, ExprOp, Rule, Slot, Term, Zeros, derivative};
use crate::{Error, Exprs, Zip};
use foldhash::HashSet;
use std::sync::Arc;

/// What `forward` makes of `inputs`, with `rule` for its derivative in them.
///
/// This is how a `#[device]` function gets a derivative, and how any expression gets a quicker or a more stable one. The
/// values fuse as they would without it.
///
/// `rule` takes the inputs, the outputs and the outputs' cotangents, and gives the inputs' cotangents, as
/// [`vjp`](crate::vjp) would. Each is summed over the axes along which its input was broadcast, and that of an integer is
/// ignored. The rule also serves [`jvp`](crate::jvp) and higher orders, if what it uses can be differentiated.
///
/// It runs once, on symbolic expressions, as the closure of a [`Function`](crate::Function) does.
///
/// ```
/// use gpuarray::cuda_safe::device;
/// use gpuarray::{Apply, custom_gradient, prelude::*};
///
/// #[device]
/// fn cube(x: f32) -> f32 {
///     x * x * x
/// }
///
/// let x = GpuArray::from_slice(&[1.0f32, 2.0])?;
/// let y = custom_gradient(&x, |x| cube::apply(x), |x, _y, dy| 3.0 * x.square() * dy);
/// assert_eq!(y.sum().grad(&x).to_vec()?, [3.0, 12.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// Evaluating a derivative gives [`Error::Shape`] if a cotangent from the rule does not broadcast with its input, or a
/// list has another length. It gives [`Error::Argument`] if the rule uses a symbolic value from outside it.
#[doc(alias = "custom_vjp", alias = "defvjp")]
#[track_caller]
pub fn custom_gradient<'a, Z: Zip<'a>, O: Exprs>(
    inputs: Z,
    forward: impl FnOnce(Z::Exprs) -> O,
    rule: impl FnOnce(Z::Exprs, O, O) -> Z::Exprs,
) -> O {
    let inputs = Flat::of_zip(&inputs);
    let mut constants = inputs.terms.iter().map(Term::stop_gradient);
    let outputs = forward(typed(&inputs.lengths, |_| constants.next().expect("the form is the same")));
    let outputs = Flat::of_exprs(&outputs);
    let rule = traced_rule(&inputs.lengths, &outputs.lengths, rule);
    let mut results = Term::with_rule(outputs.terms.into_vec(), &inputs.terms, rule).into_iter();
    typed(&outputs.lengths, |_| results.next().expect("the form is the same"))
}

/// Runs a user's rule on symbols, which each backward pass then binds.
pub(crate) fn traced_rule<I: Exprs, O: Exprs>(
    input_lengths: &[usize],
    output_lengths: &[usize],
    rule: impl FnOnce(I, O, O) -> I,
) -> Rule {
    let mut next = Slot::first_of_new_trace();
    let trace = next.trace;
    let mut symbol = |dtype| {
        next.number += 1;
        Term::slot(Slot { trace, number: next.number - 1 }, dtype)
    };
    let inputs = typed(input_lengths, &mut symbol);
    let (outputs, cotangents) = (typed(output_lengths, &mut symbol), typed(output_lengths, &mut symbol));
    let given = Flat::of_exprs(&rule(inputs, outputs, cotangents));
    let same_lengths = check_lengths("custom_gradient", input_lengths, &given.lengths);
    Arc::new(move |step: &Backward<'_>| {
        same_lengths.clone()?;
        let cotangent = |(number, result): (usize, &Term)| {
            if result.dtype().is(class::SCALAR) { step.cotangent(number) } else { result.clone() }
        };
        let cotangents: Vec<Term> = step.results.iter().enumerate().map(cotangent).collect();
        let slots = [step.operands, step.results, &cotangents].concat();
        let mut binder = Binder::new(|slot: Slot| match slot.trace == trace {
            true => Ok(slots[slot.number].clone()),
            false => Err(Error::argument(
                "custom_gradient: the rule uses a symbolic value from outside it; pass that as one of the inputs",
            )),
        });
        let is_guarded = step.zeros != Zeros::None && is_elementwise(step);
        let fitted = |(number, given): (usize, &Term)| {
            if !step.wanted[number] {
                return Ok(None);
            }
            let mut own = binder.bind(given)?;
            let shape = own.shape()?;
            if is_guarded && step.results.iter().all(|result| result.shape().is_ok_and(|other| other == shape)) {
                own = step.without_unused(&own, shape.len());
            }
            fit(number, own, step.operands[number].shape()?).map(Some)
        };
        given.terms.iter().enumerate().map(fitted).collect()
    })
}

/// Whether each element of the results comes from the inputs at its own index alone.
fn is_elementwise(step: &Backward<'_>) -> bool {
    let Some(Term::Node(output)) = step.results.first() else { return false };
    let Term::Node(bundle) = &output.operands[0] else { return false };
    let (mut pending, mut seen) = (Vec::from_iter(&bundle.operands[..step.results.len()]), HashSet::default());
    while let Some(term) = pending.pop() {
        let Term::Node(node) = term else { continue };
        match node.op {
            ExprOp::Apply(operation) if operation == &derivative::STOP_GRADIENT => {}
            ExprOp::Apply(_) | ExprOp::Cast if seen.insert(Arc::as_ptr(node)) => pending.extend(node.operands.iter()),
            ExprOp::Apply(_) | ExprOp::Cast => {}
            _ => return false,
        }
    }
    step.results.iter().all(|result| result.dtype().is(class::SCALAR))
}

fn fit(number: usize, cotangent: Term, shape: &[usize]) -> crate::Result<Term> {
    let own = cotangent.shape()?;
    let common = crate::layout::broadcast_shapes(own, shape).ok_or_else(|| {
        Error::shape(format!(
            "custom_gradient: input {number} has shape {shape:?}, but the rule gave it a cotangent of shape {own:?}"
        ))
    })?;
    Ok(cotangent.broadcast("custom_gradient", &common).sum_to(shape))
}
