//! A graph on another thread can write to a borrowed array between two launches. Kernels stay in bounds even then.

use super::VALUES;
use crate::algorithms::select::compact::Compact;
use crate::dispatch::{Callout, DeviceFacts, Dispatch, Patch, Place, Pointer};
use crate::dtype::DType;
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Term};
use crate::{Expr, GpuArray, Result};

/// After the first launch, kernels find `new` in place of `old`.
struct Switching<'a> {
    plan: &'a mut dyn Recorder,
    old: Pointer,
    new: Pointer,
    has_launched: bool,
}

impl Recorder for Switching<'_> {
    fn facts(&self) -> DeviceFacts {
        self.plan.facts()
    }

    fn allocate(&mut self, bytes: usize) -> Place {
        self.plan.allocate(bytes)
    }

    fn clear(&mut self, place: Place) {
        self.plan.clear(place);
    }

    fn call_out(&mut self, callout: Callout) {
        self.plan.call_out(callout);
    }

    fn dispatch(&mut self, mut dispatch: Dispatch) {
        if std::mem::replace(&mut self.has_launched, true) {
            dispatch.arguments.reads.push(self.new.place);
            for (_, patch) in &mut dispatch.arguments.patches {
                if matches!(*patch, Patch::Address(pointer) if pointer == self.old) {
                    *patch = Patch::Address(self.new);
                }
            }
        }
        self.plan.dispatch(dispatch);
    }
}

/// Counts its first operand, and moves its second.
#[derive(Debug, Hash)]
struct SortOfChanging;

impl Algorithm for SortOfChanging {
    fn name(&self) -> &str {
        "sort"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let operands = &call.operands;
        let mut plan = Switching { plan, old: operands[0].pointer, new: operands[1].pointer, has_launched: false };
        VALUES.record(&mut plan, call)
    }
}

/// The emulator faults on a write past the result.
#[test]
fn a_sort_whose_operand_changes_after_it_was_counted() -> Result<()> {
    for length in [1 << 15, 1 << 17] {
        let old = GpuArray::from_slice(&[0u8, 1].repeat(length / 2))?;
        let new = GpuArray::from_slice(&[0u8, 255].repeat(length / 2))?;
        let node = Term::node(ExprOp::algorithm(SortOfChanging), DType::U8, &[length], [old.term(), new.term()]);
        assert!(Expr::<u8>::new(node).to_vec()?[..length / 2].iter().all(|&value| value == 0));
    }
    Ok(())
}

#[test]
fn a_mask_that_selects_less_than_was_counted() -> Result<()> {
    let (mask, ends) = (GpuArray::from_slice(&[false; 99])?, GpuArray::from_slice(&[70i64])?);
    let node = Term::node(ExprOp::algorithm(Compact), DType::I64, &[70], [mask.term(), ends.term()]);
    assert!(Expr::<i64>::new(node).to_vec()?.iter().all(|position| (0..99).contains(position)));
    Ok(())
}
