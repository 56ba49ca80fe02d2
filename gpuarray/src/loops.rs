//! Loops as expressions. The planner picks the means by which each runs.

use crate::dtype::DType;
use crate::expr::nest::{Exprs, Flat, Zip, check_lengths, typed};
use crate::expr::{Term, Tracer, table};
use crate::random::{draw_at_each_step, refuse_draws};
use crate::{Error, Expr};
use std::ops::Range;

/// The most steps that [`while_loop`] runs.
pub const WHILE_LOOP_LIMIT: usize = 1_000_000;

/// The state after `body` has been applied to it for each of `steps`, in order.
///
/// The state is an [`Expr`], or a tuple, array or `Vec` of them, and keeps its shapes. `body` runs once, to trace, on
/// expressions that stand for the step and the state. So Rust's `if` cannot see their values, but
/// [`select`](Expr::select) can. A [random draw](crate::Generator) in it is new at each step. Other steps compile nothing.
///
/// ```
/// use gpuarray::{for_loop, prelude::*};
///
/// let x = GpuArray::from_slice(&[2.0f64, 9.0])?;
/// let root = for_loop(0..30, x.expr(), |_, guess| 0.5 * (&guess + &x / &guess));
/// assert_eq!(root.to_vec()?[1], 3.0);
///
/// let factorial = for_loop(1..6, Expr::from(1i64), |step, product| product * step);
/// assert_eq!(factorial.item()?, 120);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// [`explain`](Expr::explain) says how the loop runs, and why not in a quicker way.
///
/// # Errors
///
/// [`Error::Shape`] if a step changes the shape of a state, or the length of a `Vec`. [`Error::Argument`] if the steps
/// do not fit an `i64`, or the step or the state is used outside the closure.
#[doc(alias = "fori_loop", alias = "fold")]
#[track_caller]
pub fn for_loop<'a, S: Zip<'a, Exprs = S> + Exprs>(
    steps: Range<usize>,
    state: S,
    body: impl FnOnce(Expr<'a, i64>, S) -> S,
) -> S {
    const NAME: &str = "for_loop";
    let first = Flat::of_zip(&state);
    let tracer = Tracer::new(NAME, Some(steps.len()), first.terms.to_vec(), Vec::new());
    let step = match steps.start {
        0 => tracer.step.clone(),
        _ if i64::try_from(steps.end).is_err() => {
            Term::attempt(|| Err(Error::argument(format!("{NAME}: the steps {steps:?} do not fit an `i64`"))))
        }
        start => tracer.step.clone().with(&table::ADD, Term::scalar(start as i64)),
    };
    let next = tracer.run(|| body(Expr::new(step), nest(&first.lengths, &tracer.states)));
    nest(&first.lengths, &tracer.finish(checked(NAME, &first, &next), Vec::new(), None))
}

/// The state after `body` has been applied to it for as long as `condition` holds. See [`for_loop`] for the closures.
///
/// A condition with no axes stops the whole state. One with axes must broadcast to each part of the state: a step changes
/// only the elements for which it holds, and the loop ends when it holds for none.
///
/// ```
/// use gpuarray::{prelude::*, while_loop};
///
/// let (a, b) = (GpuArray::from_slice(&[12, 35])?, GpuArray::from_slice(&[18, 14])?);
/// let (divisor, _) = while_loop((a.expr(), b.expr()), |(_, b)| b.not_equal(0), |(a, b)| (b.clone(), a % b));
/// assert_eq!(divisor.to_vec()?, [6, 7]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// If the condition still holds after [`WHILE_LOOP_LIMIT`] steps, reading the result to the host gives
/// [`Error::Limit`]. Evaluation gives those of [`for_loop`], [`Error::Shape`] for a condition that does not broadcast,
/// and [`Error::Argument`] for a random draw in the condition.
#[track_caller]
pub fn while_loop<'a, S: Zip<'a, Exprs = S> + Exprs>(
    state: S,
    condition: impl FnOnce(S) -> Expr<'a, bool>,
    body: impl FnOnce(S) -> S,
) -> S {
    while_loop_with_limit(WHILE_LOOP_LIMIT, state, condition, body)
}

/// [`while_loop`] with `limit` in place of [`WHILE_LOOP_LIMIT`].
///
/// ```
/// use gpuarray::{Error, prelude::*, while_loop_with_limit};
///
/// let endless = while_loop_with_limit(100, Expr::from(1), |n| n.greater(0), |n| n + 1);
/// assert!(matches!(endless.item(), Err(Error::Limit { .. })));
/// ```
#[doc(alias = "max_steps")]
#[track_caller]
pub fn while_loop_with_limit<'a, S: Zip<'a, Exprs = S> + Exprs>(
    limit: usize,
    state: S,
    condition: impl FnOnce(S) -> Expr<'a, bool>,
    body: impl FnOnce(S) -> S,
) -> S {
    const NAME: &str = "while_loop";
    let first = Flat::of_zip(&state);
    let tracer = Tracer::new(NAME, Some(limit), first.terms.to_vec(), Vec::new());
    let problem = "the condition of a `while_loop` cannot draw; draw in the body, and keep the value in the state";
    let condition = refuse_draws(problem, || condition(nest(&first.lengths, &tracer.states))).term;
    let next = tracer.run(|| body(nest(&first.lengths, &tracer.states)));
    nest(&first.lengths, &tracer.finish(checked(NAME, &first, &next), Vec::new(), Some(condition)))
}

/// A loop with a step for each index along `axis` of `inputs`. See [`for_loop`] for the closure.
///
/// `body` gets the state and that slice of each input, and gives the next state and some outputs. The result is the last
/// state, and the outputs of all steps, stacked along `axis`. To go backwards, [`flip`](Expr::flip) inputs and outputs.
///
/// ```
/// use gpuarray::{prelude::*, scan};
///
/// // A balance that cannot fall below zero.
/// let changes = GpuArray::from_slice(&[5, -8, 2, 1])?;
/// let (last, history) = scan(0, &changes, Expr::from(0), |balance, change| {
///     let balance = (balance + change).maximum(0);
///     (balance.clone(), balance)
/// });
/// assert_eq!((last.item()?, history.to_vec()?), (3, vec![5, 0, 2, 3]));
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`for_loop`]. [`Error::Shape`] for inputs that lack the axis or differ in length along it, and
/// [`Error::Argument`] if there are none.
#[doc(alias = "lfilter", alias = "recurrence")]
#[track_caller]
pub fn scan<'a, X: Zip<'a>, S: Zip<'a, Exprs = S> + Exprs, Y: Zip<'a, Exprs = Y> + Exprs>(
    axis: isize,
    inputs: X,
    state: S,
    body: impl FnOnce(S, X::Exprs) -> (S, Y),
) -> (S, Y) {
    const NAME: &str = "scan";
    let (first, inputs) = (Flat::of_zip(&state), Flat::of_zip(&inputs));
    let along_axis = |terms: &[Term]| terms.iter().map(|term| (term.clone(), axis)).collect();
    let tracer = Tracer::new(NAME, None, first.terms.to_vec(), along_axis(&inputs.terms));
    let (next, outputs) =
        tracer.run(|| body(nest(&first.lengths, &tracer.states), nest(&inputs.lengths, &tracer.slices)));
    let mut outputs = Flat::of_exprs(&outputs);
    // A state of empty lists has no term to carry this error.
    if let Err(error) = check_lengths(NAME, &first.lengths, &Flat::of_exprs(&next).lengths) {
        outputs.terms.fill(Term::attempt(|| Err(error)));
    }
    let results = tracer.finish(checked(NAME, &first, &next), along_axis(&outputs.terms), None);
    (nest(&first.lengths, &results), nest(&outputs.lengths, &results[first.terms.len()..]))
}

impl Tracer {
    fn run<R>(&self, body: impl FnOnce() -> R) -> R {
        draw_at_each_step(&self.step, &self.all_steps, body)
    }
}

/// The terms read only what the loop's own arguments and closures borrow, which outlives `E`.
fn nest<E: Exprs>(lengths: &[usize], terms: &[Term]) -> E {
    let mut terms = terms.iter();
    typed(lengths, |_: DType| terms.next().expect("each leaf has a term").clone())
}

/// A term for each of `first`: those of `next`, or the error that its lists have other lengths.
#[track_caller]
fn checked(name: &str, first: &Flat, next: &impl Exprs) -> Vec<Term> {
    let next = Flat::of_exprs(next);
    match check_lengths(name, &first.lengths, &next.lengths) {
        Ok(()) => next.terms.into_vec(),
        Err(error) => vec![Term::attempt(|| Err(error)); first.terms.len()],
    }
}
