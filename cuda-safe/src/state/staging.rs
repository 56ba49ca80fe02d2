//! A context's pinned chunks, which copies to and from pageable memory pass through.

use super::{Backing, SlotId, State, TimelineId};

/// The device may still use the bytes before `used`, as the slot's stamps tell. The rest is free.
#[derive(Clone, Copy)]
pub(crate) struct Chunk {
    pub(crate) slot: SlotId,
    pub(crate) address: u64,
    pub(crate) used: usize,
}

#[derive(Default)]
pub(crate) struct Staging {
    /// Chunks that no thread has leased, the longest unused first.
    pub(crate) shelf: Vec<Chunk>,
    pub(crate) count: usize,
}

impl State {
    /// The places on the shelf of chunks whose work comes before the next on `timeline`.
    pub(crate) fn chunks_behind(&self, timeline: TimelineId) -> impl Iterator<Item = usize> {
        let shelf = &self.staging.shelf;
        (0..shelf.len()).filter(move |&index| self.slots[shelf[index].slot].is_ready_for(&self.timelines, timeline))
    }

    /// Takes out the chunks that no thread has leased and no work is known to use.
    pub(crate) fn take_idle_staging(&mut self) -> Vec<Backing> {
        let Self { staging, slots, timelines, .. } = self;
        let idle: Vec<Chunk> = staging.shelf.extract_if(.., |chunk| slots[chunk.slot].is_idle(timelines)).collect();
        staging.count -= idle.len();
        idle.into_iter().map(|chunk| slots.remove(chunk.slot)).collect()
    }
}
