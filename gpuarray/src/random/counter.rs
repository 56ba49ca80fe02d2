//! How far a sequence has been drawn. A function that draws from it moves it on at each call.

use crate::dtype::DType;
use crate::expr::{Slot, Term, table};
use crate::layout::count;
use crate::{Error, Result};
use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(super) enum Counter {
    Own(u64),
    /// Functions have it too.
    Linked(Arc<AtomicU64>),
}

/// The first counter of a draw.
pub(super) enum First {
    Known(u64),
    /// A `u64` that each call of a function, or each step of a loop, supplies: a multiple of the alignment.
    EachCall(Term),
}

/// A draw in a function, which takes new counters at each call.
pub(crate) struct Draw {
    name: &'static str,
    counter: Arc<AtomicU64>,
    alignment: u64,
    /// It takes a counter for each element of this.
    pub(crate) positions: Term,
}

/// The innermost closure that a thread is tracing.
#[derive(Default)]
enum Tracing {
    #[default]
    Nothing,
    /// With the slot of its next draw, and its draws so far.
    Function(Slot, Vec<Draw>),
    /// With the reason why it cannot draw.
    Refusing(&'static str),
    /// The body of a loop, with the step, a term that has an element for each step, and what surrounds the loop.
    Loop(Term, Term, Box<Tracing>),
}

thread_local! {
    static TRACING: RefCell<Tracing> = const { RefCell::new(Tracing::Nothing) };
}

fn tracing<R>(what: Tracing, trace: impl FnOnce() -> R) -> (R, Tracing) {
    /// Puts back the state of an enclosing trace, also on a panic.
    struct Outer(Tracing);
    impl Drop for Outer {
        fn drop(&mut self) {
            TRACING.set(std::mem::take(&mut self.0));
        }
    }
    let _outer = Outer(TRACING.replace(what));
    (trace(), TRACING.take())
}

/// Runs `trace`, and returns the draws that it makes. Their first counters are the slots from `first` on.
pub(crate) fn record_draws<R>(first: Slot, trace: impl FnOnce() -> R) -> (R, Vec<Draw>) {
    match tracing(Tracing::Function(first, Vec::new()), trace) {
        (result, Tracing::Function(_, draws)) => (result, draws),
        _ => unreachable!("an inner trace puts back what it found"),
    }
}

/// Runs a closure in which a draw is an error.
pub(crate) fn refuse_draws<R>(problem: &'static str, trace: impl FnOnce() -> R) -> R {
    tracing(Tracing::Refusing(problem), trace).0
}

/// Runs the body of a loop, where a draw takes counters for all steps, and each step uses its own.
pub(crate) fn draw_at_each_step<R>(step: &Term, all_steps: &Term, trace: impl FnOnce() -> R) -> R {
    /// Also on a panic.
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            if let Tracing::Loop(.., outer) = TRACING.take() {
                TRACING.set(*outer);
            }
        }
    }
    TRACING.set(Tracing::Loop(step.clone(), all_steps.clone(), Box::new(TRACING.take())));
    let _leave = Leave;
    trace()
}

impl Draw {
    /// Takes `len` counters, and returns the first.
    pub(crate) fn advance(&self, len: u64) -> Result<u64> {
        advance(&self.counter, self.name, len, self.alignment)
    }
}

fn advance(counter: &AtomicU64, name: &str, len: u64, alignment: u64) -> Result<u64> {
    let end = |offset: u64| offset.checked_next_multiple_of(alignment)?.checked_add(len);
    match counter.fetch_update(Relaxed, Relaxed, end) {
        Ok(offset) => Ok(offset.next_multiple_of(alignment)),
        Err(offset) => Err(past_the_end(name, len, offset)),
    }
}

fn past_the_end(name: &str, len: u64, offset: u64) -> Error {
    Error::argument(format!("{name}: {len} values from offset {offset} pass the end of the sequence"))
}

impl Counter {
    pub(super) fn offset(&self) -> u64 {
        match self {
            Self::Own(offset) => *offset,
            Self::Linked(offset) => offset.load(Relaxed),
        }
    }

    pub(super) fn skip(&mut self, count: u64) {
        match self {
            Self::Own(offset) => *offset = offset.saturating_add(count),
            Self::Linked(offset) => _ = offset.fetch_update(Relaxed, Relaxed, |old| Some(old.saturating_add(count))),
        }
    }

    /// Takes a counter for each of `positions`: now, or at each call of the function that this thread is tracing.
    pub(super) fn reserve(&mut self, name: &'static str, positions: &Term, alignment: u64) -> Result<First> {
        let traced = TRACING.try_with(|tracing| self.reserve_in(&mut tracing.borrow_mut(), name, positions, alignment));
        traced.unwrap_or_else(|_| self.reserve_now(name, positions))
    }

    fn reserve_in(
        &mut self,
        tracing: &mut Tracing,
        name: &'static str,
        positions: &Term,
        alignment: u64,
    ) -> Result<First> {
        match tracing {
            Tracing::Function(next, draws) if !matches!(positions, Term::Failed(_)) => {
                draws.push(Draw { name, counter: self.link(), alignment, positions: positions.clone() });
                let first = Term::slot(*next, DType::U64);
                next.number += 1;
                Ok(First::EachCall(first))
            }
            Tracing::Refusing(problem) => Err(Error::argument(format!("{name}: {problem}"))),
            Tracing::Loop(step, all_steps, outer) => {
                let stride = move |positions: &Term| {
                    positions.shape().map(|shape| count(shape).next_multiple_of(alignment as usize))
                };
                let all =
                    Term::shaped(DType::I64, [all_steps.clone(), positions.clone()], move |[steps, positions]| {
                        let len = steps.shape()?[0].checked_mul(stride(&positions)?).filter(|&len| len < 1 << 60);
                        let problem = || format!("{name}: the draws of all steps pass the limit of 2^60 values");
                        Ok(Term::position(&[len.ok_or_else(|| Error::argument(problem()))?]))
                    });
                let first = match self.reserve_in(outer, name, &all, alignment)? {
                    First::Known(first) => {
                        self.skip(first.wrapping_neg() % alignment);
                        Term::scalar(first.wrapping_add(first.wrapping_neg() % alignment))
                    }
                    First::EachCall(first) => first,
                };
                let stride =
                    Term::shaped(DType::U64, [positions.clone()], move |[own]| Ok(Term::scalar(stride(&own)? as u64)));
                Ok(First::EachCall(
                    first.with(&table::ADD, step.clone().cast(DType::U64).with(&table::MULTIPLY, stride)),
                ))
            }
            _ => self.reserve_now(name, positions),
        }
    }

    fn reserve_now(&mut self, name: &'static str, positions: &Term) -> Result<First> {
        let len = count(positions.shape()?) as u64;
        Ok(First::Known(match self {
            Self::Own(offset) => {
                let end = offset.checked_add(len).ok_or_else(|| past_the_end(name, len, *offset))?;
                std::mem::replace(offset, end)
            }
            Self::Linked(offset) => advance(offset, name, len, 1)?,
        }))
    }

    fn link(&mut self) -> Arc<AtomicU64> {
        let linked = match self {
            Self::Own(offset) => Arc::new(AtomicU64::new(*offset)),
            Self::Linked(linked) => linked.clone(),
        };
        *self = Self::Linked(linked.clone());
        linked
    }
}

impl First {
    pub(super) fn into_term(self) -> Term {
        match self {
            Self::Known(first) => Term::scalar(first),
            Self::EachCall(first) => first,
        }
    }
}

/// A clone goes on alone, from where the original is now.
impl Clone for Counter {
    fn clone(&self) -> Self {
        Self::Own(self.offset())
    }
}

impl PartialEq for Counter {
    fn eq(&self, other: &Self) -> bool {
        self.offset() == other.offset()
    }
}

impl Eq for Counter {}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.offset().fmt(f)
    }
}
