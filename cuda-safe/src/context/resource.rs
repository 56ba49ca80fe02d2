//! The owner's handle to a slot.

use super::Context;
use crate::state::{Backing, SlotId, State};
use crate::{Result, process};
use cuda_sys::Api;

/// Owns something that device work can use, and co-owns its context. What it stands for is released once
/// it is dropped and that work is done.
pub(crate) struct Resource {
    context: Context,
    slot: SlotId,
}

impl Resource {
    /// Tracks something that `release` frees, as a [`Backing::Custom`]. The caller has bound the context or checked that
    /// it is usable.
    pub(crate) fn new(context: &Context, release: impl FnOnce(&'static Api) + Send + 'static) -> Self {
        let slot = context.state().slots.insert(Backing::Custom(Box::new(release)));
        Self::owning(context, slot)
    }

    /// Takes over one hold on a slot.
    #[inline]
    pub(crate) fn owning(context: &Context, slot: SlotId) -> Self {
        Self { context: context.clone(), slot }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    #[inline]
    pub(crate) fn slot(&self) -> SlotId {
        self.slot
    }

    /// Says how much memory it keeps, which bounds how many like it may wait for their release.
    pub(crate) fn weigh(&self, bytes: usize) {
        self.context.state().slots[self.slot].bytes = bytes;
    }

    /// From now on it is released or reused only after a wait for the whole context.
    pub(crate) fn untrack(&self) -> Result<()> {
        process::usable()?;
        self.context.state().slots[self.slot].untracked = true;
        // A failure stays with the context, and the next work in it returns that.
        _ = self.context.send_held();
        Ok(())
    }
}

impl Drop for Resource {
    #[inline]
    fn drop(&mut self) {
        if !process::may_call_driver() {
            let moved = Self::owning(&self.context, self.slot);
            return process::clean_up_elsewhere(move || drop(moved));
        }
        let retired = self.context.state().disown(self.slot);
        if retired {
            self.context.collect();
        }
    }
}

impl Context {
    /// Passes on the outcome of a wait. After a fault no work completes any more, so what waited for that goes now.
    pub(crate) fn after_wait<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if error.is_sticky() {
                self.collect();
            }
        })
    }

    /// Releases the dropped resources whose work is done, without waiting for any.
    pub(crate) fn collect(&self) {
        let Some(bound) = self.bind_for_drop() else { return };
        let mut state = self.state();
        let mut finished = state.take_finished(false);
        if state.retired.count > 0 {
            if self.poisoned().is_none() {
                let State { retired, timelines, .. } = &mut *state;
                // A fault that this meets is kept by the context, and the next call returns it.
                _ = retired.awaited().try_for_each(|stamp| timelines.poll_one(&bound, stamp.timeline));
            }
            let fault = self.poisoned();
            // Their modules and memory may be among what goes.
            fault.map(|fault| state.timelines.held.abandon(fault.clone()));
            finished.extend(state.take_finished(fault.is_some()));
        }
        drop(state);
        finished.into_iter().for_each(|backing| backing.release(self.api()));
    }
}
