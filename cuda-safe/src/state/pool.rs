//! The caching pools for device and pinned memory.
//!
//! A cached block keeps its stamps, so handing it out is always safe: its next user waits as for any other memory.
//! The pool only tries to avoid that wait.

use super::{Backing, SlotId, Space, State, Target};
use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

const ALIGNMENT: usize = 256;
/// The driver's page size. Large blocks are rounded to it, and smaller ones to eight sizes an octave.
pub(crate) const PAGE: usize = 2 << 20;
/// The most streams that get blocks of their own. No GPU runs more kernels at once.
const MAX_PATIENCE: usize = 128;

/// What a context's pool holds. Sizes are those of the blocks, which are rounded up from what was asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Bytes that buffers and graphs hold.
    #[doc(alias = "active_bytes")]
    pub in_use: usize,
    /// Bytes kept for reuse.
    #[doc(alias = "held_blocks")]
    pub cached: usize,
    /// The most that was in use at once since the start or [`Context::reset_pool_peak`](crate::Context::reset_pool_peak).
    pub peak_in_use: usize,
    /// Allocations served, from the cache or not.
    pub allocations: u64,
    /// Those of them that the driver had to make.
    pub driver_allocations: u64,
    /// The bound on `in_use + cached`, if one is set.
    pub limit: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Pool {
    /// By capacity, with the longest unused in front.
    free: BTreeMap<usize, VecDeque<SlotId>>,
    pub(crate) stats: PoolStats,
}

impl Pool {
    #[inline]
    pub(crate) fn put(&mut self, id: SlotId, capacity: usize) {
        self.free.entry(capacity).or_default().push_back(id);
        self.stats.in_use -= capacity;
        self.stats.cached += capacity;
    }

    /// The latest block that is `ready`. Where `patience` blocks are cached and none is, the oldest will do.
    #[inline]
    fn take(&mut self, capacity: usize, patience: usize, ready: impl Fn(SlotId) -> bool) -> Option<SlotId> {
        let (capacity, id) =
            self.free.range_mut(capacity..).take_while(|&(&size, _)| size <= *fitting(capacity).end()).find_map(
                |(&size, blocks)| {
                    let index = (0..blocks.len()).rev().take(patience).find(|&index| ready(blocks[index]));
                    Some((size, blocks.remove(index.or((blocks.len() >= patience).then_some(0))?)?))
                },
            )?;
        self.stats.cached -= capacity;
        self.stats.in_use += capacity;
        Some(id)
    }

    #[inline]
    pub(crate) fn count_allocation(&mut self) {
        self.stats.allocations += 1;
        self.stats.peak_in_use = self.stats.peak_in_use.max(self.stats.in_use);
    }
}

#[inline]
pub(crate) fn capacity_for(bytes: usize) -> Option<usize> {
    let step = (bytes.checked_next_power_of_two()? / 16).clamp(ALIGNMENT, PAGE);
    Some((bytes.max(1) + step - 1) & !(step - 1))
}

/// The blocks that may serve a request: up to an eighth larger.
#[inline]
pub(crate) fn fitting(capacity: usize) -> RangeInclusive<usize> {
    capacity..=capacity.saturating_add(capacity / 8)
}

impl State {
    #[inline]
    pub(crate) fn take_cached(
        &mut self,
        space: Space,
        capacity: usize,
        target: Target,
        desperate: bool,
    ) -> Option<SlotId> {
        let (pool, slots, timelines) = self.pool_and_records(space);
        // With a block for each stream, streams that work side by side do not wait for each other.
        let patience = if desperate { 0 } else { timelines.open_count().min(MAX_PATIENCE) + 1 };
        let id = pool.take(capacity, patience, |id| match space {
            Space::Device => target.capturing || slots[id].is_ready_for(timelines, target.timeline),
            Space::Pinned => slots[id].is_idle(timelines),
        })?;
        self.slots[id].holds = 1;
        Some(id)
    }

    /// Takes out the cached blocks that no work is known to use.
    pub(crate) fn take_idle(&mut self, space: Space) -> Vec<Backing> {
        let ((pool, slots, timelines), mut idle) = (self.pool_and_records(space), Vec::new());
        pool.free.retain(|capacity, blocks| {
            let (done, busy): (VecDeque<_>, _) = blocks.iter().partition(|&&id| slots[id].is_idle(timelines));
            pool.stats.cached -= capacity * done.len();
            idle.extend(done);
            *blocks = busy;
            !blocks.is_empty()
        });
        idle.into_iter().map(|id| self.slots.remove(id)).collect()
    }

    pub(crate) fn holds_unused_memory(&mut self) -> bool {
        let is_cached = [Space::Device, Space::Pinned].into_iter().any(|space| self.pool(space).stats.cached > 0);
        is_cached || self.retired.count > 0 || !self.quarantined.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_waste_little() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let bytes = random.usize(..) >> random.u32(20..64);
            let capacity = capacity_for(bytes).unwrap();
            assert!(capacity >= bytes.max(1) && capacity.is_multiple_of(ALIGNMENT));
            assert!(capacity - bytes <= (bytes / 8).clamp(ALIGNMENT, PAGE), "{bytes} takes {capacity}");
        }
        assert_eq!(capacity_for(usize::MAX), None);
    }
}
