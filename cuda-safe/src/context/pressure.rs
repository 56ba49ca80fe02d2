//! Keeping what was dropped from standing in the way of what is needed.

use super::{Bound, Context, MemoryInfo};
use crate::error::call;
use crate::state::{Backing, SlotId, Space, Stamp, State};
use crate::{Device, Error, Result};
use cuda_sys::CUDA_ERROR_OUT_OF_MEMORY;

/// How many dropped, untracked allocations may pile up, and how large, before an allocation waits for the context.
const QUARANTINE: (usize, usize) = (256, 256 << 20);
/// The same for what is not pooled and was dropped while in use. An allocation waits only for those uses.
const RETIRED: (usize, usize) = (4096, 128 << 20);

impl Error {
    /// Whether the driver had no memory for a call.
    #[inline]
    pub(crate) fn is_driver_full(&self) -> bool {
        matches!(self, Self::Driver { code: CUDA_ERROR_OUT_OF_MEMORY, .. })
    }
}

impl State {
    pub(super) fn quarantine_is_full(&self) -> bool {
        let capacity = |&id: &SlotId| match self.slots[id].backing {
            Backing::Block(block) => block.capacity,
            // Another library's memory, which may be a part of something large.
            _ => QUARANTINE.1 / 8,
        };
        self.quarantined.len() > QUARANTINE.0 || self.quarantined.iter().map(capacity).sum::<usize>() > QUARANTINE.1
    }
}

impl Context {
    /// Bounds what a program piles up that drops things and never waits. Call it before making another.
    pub(crate) fn limit_backlog(&self) -> Result<()> {
        self.usable()?;
        let state = self.state();
        if state.quarantine_is_full() {
            drop(state);
            return self.drain();
        }
        let is_full = state.retired.count > RETIRED.0 || state.retired.bytes > RETIRED.1;
        let awaited: Vec<Stamp> = if is_full { state.retired.awaited().collect() } else { Vec::new() };
        drop(state);
        awaited.into_iter().try_for_each(|stamp| self.wait(stamp))?;
        if is_full {
            self.collect();
        }
        Ok(())
    }

    /// Makes a driver call that needs memory. If there is none, and there are caches to give back, the call is made
    /// again without them. The caller must not hold the context's lock.
    #[inline]
    pub(crate) fn retry_when_full<R>(&self, mut call: impl FnMut() -> Result<R>) -> Result<R> {
        let mut is_first = true;
        loop {
            match call() {
                Err(error) if error.is_driver_full() && std::mem::take(&mut is_first) && self.relieve()? => {}
                outcome => return outcome,
            }
        }
    }

    /// Returns whether there was anything to give back.
    #[cold]
    fn relieve(&self) -> Result<bool> {
        // The driver also runs out of host memory. Other contexts are held up only where that can help.
        let MemoryInfo { free, total } = self.memory_info()?;
        if free < total / 2 {
            return Ok(self.device().give_back_caches());
        }
        let has_cache = self.state().holds_unused_memory();
        if has_cache { self.give_back_cache().map(|()| true) } else { Ok(false) }
    }

    /// [`retry_when_full`](Self::retry_when_full) for a call that allocates `bytes` outside the pool.
    pub(crate) fn allocate_unpooled(&self, bytes: usize, allocate: impl FnMut() -> Result<()>) -> Result<()> {
        self.limit_backlog()?;
        let outcome = self.device().retry_when_full(allocate);
        outcome.map_err(|error| if error.is_driver_full() { self.out_of_memory(Space::Device, bytes) } else { error })
    }
}

impl Device {
    /// [`Context::retry_when_full`] for a call that can need any share of the card.
    pub(crate) fn retry_when_full(&self, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        match call() {
            Err(error) if error.is_driver_full() && self.give_back_caches() => call(),
            outcome => outcome,
        }
    }

    /// Returns whether any of its contexts had something to give back.
    #[cold]
    pub(crate) fn give_back_caches(&self) -> bool {
        let mut contexts = self.contexts().all();
        contexts.retain(|context| context.state().holds_unused_memory());
        // A context keeps its fault, and reports it on its next call.
        contexts.iter().for_each(|context| _ = context.give_back_cache());
        !contexts.is_empty()
    }
}

impl Bound<'_> {
    /// Whether the card itself has `bytes` free. On Windows and WSL an allocation past that succeeds, in host memory,
    /// and everything slows down.
    pub(crate) fn card_has_free(&self, bytes: usize) -> Result<bool> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to live locals.
        unsafe { call!(self, cuMemGetInfo(&mut free, &mut total)) }?;
        let stats = self.context().pool_stats();
        Ok(bytes <= free.min(total.saturating_sub(stats.in_use + stats.cached)))
    }
}
