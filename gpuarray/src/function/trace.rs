//! What a function's closure built, and how that becomes an ordinary expression.

use super::Updates;
use crate::array::Strided;
use crate::eval::home;
use crate::expr::nest::{Exprs, Flat, try_typed};
use crate::expr::{Binder, Job, MAX_NODES, Origin, Slot, Term};
use crate::layout::count;
use crate::random::{Draw, record_draws};
use crate::{Error, Result};
use cuda_safe::Context;
use foldhash::HashSet;
use std::sync::Arc;

/// Its slots are the inputs, then the first counter of each draw.
pub(super) struct Trace {
    id: u64,
    pub(super) inputs: usize,
    /// Of the `Vec`s among the inputs, and among the outputs.
    pub(super) input_lengths: Vec<usize>,
    pub(super) output_lengths: Vec<usize>,
    /// The outputs, then each new value with the variable that gets it.
    values: Vec<(Term, Option<Arc<Strided>>)>,
    pub(super) draws: Vec<Draw>,
    /// Where the arrays that the closure captured live.
    pub(super) home: Option<Context>,
}

/// A trace on arguments of known shapes.
pub(super) struct Bound<'t> {
    values: Vec<(Term, Option<&'t Arc<Strided>>)>,
    /// How many counters each draw takes.
    pub(super) draw_lens: Vec<u64>,
}

impl Trace {
    pub(super) fn record<I: Exprs, O: Exprs>(
        lengths: &[usize],
        closure: impl FnOnce(I, &mut Updates) -> O,
    ) -> Result<Self> {
        if lengths.iter().any(|&len| len > MAX_NODES) {
            return Err(Error::argument(format!("Function: lengths {lengths:?} pass the limit of {MAX_NODES} inputs")));
        }
        let mut next = Slot::first_of_new_trace();
        let inputs = try_typed(lengths, |dtype| {
            let input = Term::slot(next, dtype);
            next.number += 1;
            input
        });
        let inputs = inputs.ok_or_else(|| {
            Error::argument(format!(
                "Function: lengths {lengths:?} are not one for each `Vec` among the inputs; give them to `Function::with_lengths`"
            ))
        })?;
        let mut updates = Updates::new();
        let (outputs, draws) = record_draws(next, || closure(inputs, &mut updates));
        Self::new(next, lengths, Flat::of_exprs(&outputs), updates, draws)
    }

    fn new(
        after_inputs: Slot,
        input_lengths: &[usize],
        outputs: Flat,
        updates: Updates,
        draws: Vec<Draw>,
    ) -> Result<Self> {
        let updates = updates.finish()?.into_iter().map(|(variable, value)| (value, Some(variable)));
        let values = outputs.terms.into_iter().map(|output| (output, None)).chain(updates).collect();
        let mut trace = Self {
            id: after_inputs.trace,
            inputs: after_inputs.number,
            input_lengths: input_lengths.to_vec(),
            output_lengths: outputs.lengths,
            values,
            draws,
            home: None,
        };
        let variable = trace.values.iter().find_map(|(_, variable)| variable.as_ref());
        trace.home = home(trace.checked_constants()?).or_else(|| Some(variable?.memory().context().clone()));
        Ok(trace)
    }

    /// The terms in the trace that are not symbolic, or the first error that needs no shapes to be found.
    fn checked_constants(&self) -> Result<Vec<&Term>> {
        let values = self.values.iter().map(|(value, _)| value);
        let mut pending: Vec<&Term> = values.chain(self.draws.iter().map(|draw| &draw.positions)).rev().collect();
        let (mut seen, mut constants) = (HashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            match term {
                Term::Failed(error) => return Err(Error::clone(error)),
                Term::Symbolic(symbol) if !seen.insert(Arc::as_ptr(symbol)) => {}
                Term::Symbolic(symbol) => match symbol.origin {
                    Origin::Slot(slot) => self.check_own(slot)?,
                    Origin::Rule(_) => pending.extend(&symbol.operands),
                },
                _ => constants.push(term),
            }
        }
        Ok(constants)
    }

    fn check_own(&self, slot: Slot) -> Result<()> {
        if slot.trace == self.id {
            return Ok(());
        }
        Err(Error::argument(
            "Function: the closure uses a symbolic input or draw of another function, which has a value only there",
        ))
    }

    /// `slots` has a term of the right dtype for each slot.
    pub(super) fn bind(&self, slots: &[Term]) -> Result<Bound<'_>> {
        slots.iter().try_for_each(|slot| slot.shape().map(drop))?;
        let mut binder = Binder::new(|slot| self.check_own(slot).map(|()| slots[slot.number].clone()));
        let values = self.values.iter().map(|(value, variable)| Ok((binder.bind(value)?, variable.as_ref())));
        let values = values.collect::<Result<_>>()?;
        let lens = self.draws.iter().map(|draw| Ok(count(binder.bind(&draw.positions)?.shape()?) as u64));
        Ok(Bound { values, draw_lens: lens.collect::<Result<_>>()? })
    }

    /// The numbers of outputs and of updates.
    pub(super) fn counts(&self) -> (usize, usize) {
        let outputs = self.values.iter().filter(|(_, variable)| variable.is_none()).count();
        (outputs, self.values.len() - outputs)
    }
}

impl Bound<'_> {
    pub(super) fn jobs(&self) -> Vec<Job<'_>> {
        self.values.iter().map(|(value, variable)| (value, *variable)).collect()
    }
}
