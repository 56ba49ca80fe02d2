//! Keeping what was dropped from standing in the way of what is needed.

use super::Space;
use crate::context::Bound;
use crate::error::call;
use crate::order::{Backing, SlotId, Stamp, State};
use crate::{Context, Device, Error, Result};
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

    /// Makes a driver call that needs memory. If there is none, the device's pools give their caches back and the call
    /// is made again. The caller must not hold the context's lock.
    #[inline]
    pub(crate) fn retry_when_full<R>(&self, mut call: impl FnMut() -> Result<R>) -> Result<R> {
        let mut is_first = true;
        loop {
            match call() {
                Err(error) if error.is_driver_full() && std::mem::take(&mut is_first) => self.give_back_all_caches()?,
                outcome => return outcome,
            }
        }
    }

    /// [`retry_when_full`](Self::retry_when_full) for a call that allocates `bytes` outside the pool.
    pub(crate) fn allocate_unpooled(&self, bytes: usize, allocate: impl FnMut() -> Result<()>) -> Result<()> {
        self.limit_backlog()?;
        let outcome = self.retry_when_full(allocate);
        outcome.map_err(|error| if error.is_driver_full() { self.out_of_memory(Space::Device, bytes) } else { error })
    }

    #[cold]
    pub(crate) fn give_back_all_caches(&self) -> Result<()> {
        self.give_back_cache()?;
        self.device().give_back_caches(Some(self));
        Ok(())
    }
}

impl Device {
    /// [`Context::retry_when_full`] for a call that makes a context.
    pub(crate) fn retry_when_full(&self, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        match call() {
            Err(error) if error.is_driver_full() => self.give_back_caches(None),
            outcome => return outcome,
        }
        call()
    }

    pub(super) fn give_back_caches(&self, except: Option<&Context>) {
        for context in self.contexts().all().iter().filter(|&context| Some(context) != except) {
            if context.state().holds_unused_memory() {
                // Another context's failure is its own affair, and it reports it on its next call.
                _ = context.give_back_cache();
            }
        }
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
