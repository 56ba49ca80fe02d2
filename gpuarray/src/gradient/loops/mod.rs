//! The gradient of a counted loop is a loop that runs its steps backwards.
//!
//! A backward step needs some of the states that the forward one started from. Where those of all steps would take too much
//! memory, the steps go in segments: only each segment's first state is kept, and the rest are computed again from it.

mod activity;
mod step;

use crate::expr::{Algorithm, Backward, ExprOp, Loop, Term, Tracer};
use crate::layout::{Reindex, count};
use crate::{Error, Result};
use step::BackwardStep;

/// The memory for kept states, past which it pays to compute them again.
const HISTORY_BYTES: f64 = (512 << 20) as f64;

#[cfg(test)]
thread_local! {
    /// Lets a test's small loop go in segments.
    pub(crate) static FORCED_LEVELS: std::cell::Cell<Option<u32>> = const { std::cell::Cell::new(None) };
}

/// An array, and the axis along which the steps go.
type Sequence = (Term, usize);

/// Consecutive steps, with what they read.
#[derive(Clone)]
struct Span {
    /// The number of the first, unless that is 0.
    start: Option<Term>,
    steps: usize,
    states: Vec<Term>,
    /// The scanned arrays, and then the cotangents of the stacked ones that have any.
    sequences: Vec<Sequence>,
}

/// What the backward steps carry, and the cotangents of the scanned arrays that get any.
type Gathered = (Vec<Term>, Vec<Term>);

struct Reversal<'l> {
    looped: &'l Loop,
    captured: &'l [Term],
    back: BackwardStep,
}

/// As [`Algorithm::gradient`].
pub(crate) fn cotangents(looped: &Loop, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
    if looped.has_condition {
        return Err(Error::argument(format!(
            "grad: `{}` has no derivative rule, since its number of steps is not known, and neither has \
             `conjugate_gradient`, which runs one; use `custom_gradient`, `stop_gradient`, or `for_loop` with a \
             `select`",
            looped.name
        )));
    }
    if looped.steps == 0 {
        return Ok(step.cotangents[..looped.states].to_vec());
    }
    // A term that was copied into the body, and only lies between a variable and the loop, stays inside, so that its
    // large cotangent is never stored.
    let (plain, numbers) = looped.capturing(step.operands.len(), |k| step.is_variable[k] || !step.wanted[k]);
    let operands: Vec<Term> = numbers.iter().map(|&k| step.operands[k].clone()).collect();
    let [wanted, is_variable] =
        [step.wanted, step.is_variable].map(|all| Vec::from_iter(numbers.iter().map(|&k| all[k])));
    let own = Backward { operands: &operands, wanted: &wanted, is_variable: &is_variable, ..*step };
    let found = of_plain(&plain, &own, |reads| shared_history(looped, step, reads))?;
    let mut cotangents = vec![None; step.operands.len()];
    numbers.into_iter().zip(found).for_each(|(k, cotangent)| cotangents[k] = cotangent);
    Ok(cotangents)
}

/// The history of the states `reads` over the whole loop. The loop that records it also gives the outputs, and so
/// replaces the original.
fn shared_history(looped: &Loop, step: &Backward<'_>, reads: &[usize]) -> Result<Vec<Term>> {
    let Term::Node(output) = &step.results[0] else { unreachable!("a loop has outputs") };
    let mut longer = looped.clone();
    for &state in reads {
        longer.body.results.push(1 + state as u32);
        longer.stacked.push(0);
    }
    let outputs = longer.outputs().len();
    let call = Term::node(ExprOp::algorithm(longer), output.operands[0].dtype(), &[], step.operands.iter().cloned());
    let history = call.all_outputs().split_off(outputs - reads.len());
    Term::superseding(history, &output.operands[0], &call)
}

/// [`cotangents`] of a loop that has steps, and no originals among its operands.
fn of_plain(
    looped: &Loop,
    step: &Backward<'_>,
    history: impl FnOnce(&[usize]) -> Result<Vec<Term>>,
) -> Result<Vec<Option<Term>>> {
    let (states, rest) = step.operands.split_at(looped.states);
    let (scanned, captured) = rest.split_at(looped.scanned.len());
    let reversal = Reversal { looped, captured, back: BackwardStep::new(looped, step)? };
    let back = &reversal.back;
    if back.states.is_empty() && back.inputs.is_empty() && back.sums.is_empty() {
        return Ok(Vec::new());
    }

    let mut sequences: Vec<Sequence> = scanned.iter().cloned().zip(looped.scanned.iter().copied()).collect();
    sequences.extend(back.outputs.iter().map(|&k| (step.cotangent(looped.states + k), looped.stacked[k])));
    let span = Span { start: None, steps: looped.steps, states: states.to_vec(), sequences };
    let mut carried: Vec<Term> = back.states.iter().map(|&k| step.cotangent(k)).collect();
    for (_, variable) in &back.sums {
        carried.push(Term::zeros(variable.shape()?, variable.dtype()));
    }
    let (carried, of_scanned) = match reversal.levels(states)? {
        1 => reversal.backward(&span, history(&back.reads)?, carried),
        levels => reversal.reversed(span, carried, levels)?,
    };

    let mut cotangents = vec![None; step.operands.len()];
    let mut carried = carried.into_iter();
    back.states.iter().for_each(|&k| cotangents[k] = carried.next());
    back.inputs.iter().zip(of_scanned).for_each(|(&k, cotangent)| cotangents[looped.states + k] = Some(cotangent));
    for (&(number, _), sum) in back.sums.iter().zip(carried) {
        let operand = &step.operands[number];
        let part = sum.sum_to(operand.shape()?).cast(operand.dtype());
        cotangents[number] = Some(cotangents[number].take().map_or_else(|| part.clone(), |other: Term| other + &part));
    }
    Ok(cotangents)
}

fn flipped(&(ref array, axis): &Sequence) -> Sequence {
    (array.view(|shape| Reindex::flip(shape, axis as isize)), axis)
}

fn signed(sequences: impl IntoIterator<Item = Sequence>) -> Vec<(Term, isize)> {
    sequences.into_iter().map(|(array, axis)| (array, axis as isize)).collect()
}

fn number(value: usize) -> Term {
    Term::scalar(value as i64)
}

impl Span {
    /// The number in the whole loop of its step `own`.
    fn step(&self, own: Term) -> Term {
        self.start.as_ref().map_or_else(|| own.clone(), |start| start + &own)
    }

    /// Those steps of each sequence.
    fn cut(&self, from: usize, steps: usize) -> Vec<Sequence> {
        let cut =
            |&(ref array, axis): &Sequence| (array.view(|shape| Ok(Reindex::window(shape, axis, from, steps))), axis);
        self.sequences.iter().map(cut).collect()
    }

    /// The segment of this number, whose part of each sequence is among `slices`.
    fn segment(&self, which: Term, steps: usize, states: &[Term], slices: &[Term]) -> Self {
        let sequences = slices.iter().cloned().zip(self.sequences.iter().map(|&(_, axis)| axis)).collect();
        Self { start: Some(self.step(which * number(steps))), steps, states: states.to_vec(), sequences }
    }
}

impl Reversal<'_> {
    /// How deep segments nest; 1 is none. Each level runs the loop once more, so it must halve the memory.
    fn levels(&self, states: &[Term]) -> Result<u32> {
        #[cfg(test)]
        if let Some(levels) = FORCED_LEVELS.get() {
            return Ok(levels);
        }
        let bytes = |state: &Term| Ok((count(state.shape()?) * state.dtype().size()) as f64);
        let bytes: Vec<f64> = states.iter().map(bytes).collect::<Result<_>>()?;
        let (all, read): (f64, f64) = (bytes.iter().sum(), self.back.reads.iter().map(|&k| bytes[k]).sum());
        let memory = |levels: u32| {
            (f64::from(levels - 1) * all + read) * (self.looped.steps as f64).powf(1.0 / f64::from(levels))
        };
        let is_enough = |&levels: &u32| memory(levels) <= HISTORY_BYTES || 2.0 * memory(levels + 1) > memory(levels);
        Ok((1..).find(is_enough).expect("a root of the steps cannot halve for ever"))
    }

    /// The last states of `span`, and then the history of each of `kept`: its value before each step, along a new first axis.
    fn forward(&self, span: &Span, kept: &[usize]) -> Vec<Term> {
        let scanned = signed(span.sequences[..self.looped.scanned.len()].iter().cloned());
        let tracer = Tracer::new(self.looped.name, Some(span.steps), span.states.clone(), scanned);
        let arguments = [&[span.step(tracer.step.clone())], &tracer.states[..], &tracer.slices, self.captured].concat();
        let mut next = self.looped.body.apply(&arguments);
        next.truncate(self.looped.states);
        let history = kept.iter().map(|&k| (tracer.states[k].clone(), 0)).collect();
        tracer.finish(next, history, None)
    }

    /// The steps of `span` from the last to the first.
    fn backward(&self, span: &Span, history: Vec<Term>, carried: Vec<Term>) -> Gathered {
        let read = self.back.sequences.iter().map(|&k| span.sequences[k].clone());
        let sequences: Vec<Sequence> = history.into_iter().map(|states| (states, 0)).chain(read).collect();
        let tracer = Tracer::new("grad", Some(span.steps), carried, signed(sequences.iter().map(flipped)));
        let step = span.step(number(span.steps - 1) - &tracer.step);
        let mut next = self.back.apply(step, &tracer.slices, &tracer.states);
        let of_slices = next.split_off(tracer.states.len());
        self.finished(tracer, (next, of_slices))
    }

    /// The results of a loop that runs backwards, with what it stacks in forward order.
    fn finished(&self, tracer: Tracer, (next, stacked): Gathered) -> Gathered {
        let (axes, carried) = (self.back.inputs.iter().map(|&k| self.looped.scanned[k]), next.len());
        let mut results = tracer.finish(next, signed(stacked.into_iter().zip(axes.clone())), None);
        let stacked = results.split_off(carried).into_iter().zip(axes).map(|sequence| flipped(&sequence).0).collect();
        (results, stacked)
    }

    /// [`backward`](Self::backward) with no history at hand.
    fn reversed(&self, span: Span, carried: Vec<Term>, levels: u32) -> Result<Gathered> {
        let (states, length) =
            (self.looped.states, (span.steps as f64).powf(1.0 - 1.0 / f64::from(levels)).ceil() as usize);
        if levels == 1 || span.steps < 2 * length {
            let history = self.forward(&span, &self.back.reads).split_off(states);
            return Ok(self.backward(&span, history, carried));
        }
        let (segments, rest) = (span.steps / length, span.steps % length);
        let whole = span.steps - rest;
        let in_segments = |(array, axis): Sequence| {
            let shape = array.shape()?;
            Ok((array.reshape(&[&shape[..axis], &[segments, length], &shape[axis + 1..]].concat()), axis))
        };
        let sequences: Vec<Sequence> = span.cut(0, whole).into_iter().map(in_segments).collect::<Result<_>>()?;

        let scanned = signed(sequences[..self.looped.scanned.len()].iter().cloned());
        let tracer = Tracer::new(self.looped.name, Some(segments), span.states.clone(), scanned);
        let next = self.forward(&span.segment(tracer.step.clone(), length, &tracer.states, &tracer.slices), &[]);
        let firsts = tracer.states.iter().map(|state| (state.clone(), 0)).collect();
        let mut last = tracer.finish(next, firsts, None);
        let checkpoints: Vec<Sequence> = last.split_off(states).into_iter().map(|states| (states, 0)).collect();

        let tail =
            Span { start: Some(span.step(number(whole))), steps: rest, states: last, sequences: span.cut(whole, rest) };
        let (carried, of_tail) =
            if rest > 0 { self.reversed(tail, carried, levels - 1)? } else { (carried, Vec::new()) };

        let tracer =
            Tracer::new("grad", Some(segments), carried, signed(checkpoints.iter().chain(&sequences).map(flipped)));
        let (checkpoint, slices) = tracer.slices.split_at(states);
        let segment = span.segment(number(segments - 1) - &tracer.step, length, checkpoint, slices);
        let gathered = self.reversed(segment, tracer.states.clone(), levels - 1)?;
        let (carried, of_segments) = self.finished(tracer, gathered);

        let joined = |(number, (&input, stacked)): (usize, (&usize, Term))| {
            let (array, axis) = &span.sequences[input];
            let (shape, mut head) = (array.shape()?, array.shape()?.to_vec());
            head[*axis] = whole;
            let parts = [stacked.reshape(&head)].into_iter().chain(of_tail.get(number).cloned());
            Ok(Term::node(ExprOp::Concatenate(*axis), array.dtype(), shape, parts))
        };
        Ok((carried, self.back.inputs.iter().zip(of_segments).enumerate().map(joined).collect::<Result<_>>()?))
    }
}
