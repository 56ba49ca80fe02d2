//! The caching pools for device and pinned memory.
//!
//! A cached block keeps its stamps, so handing it out is always safe: its next user waits as for any other memory.
//! The pool only tries to avoid that wait.

use crate::context::{Bound, stack};
use crate::error::call;
use crate::order::{Backing, Resource, SlotId, State, Target};
use crate::{Context, Error, Result, process};
use cuda_sys::*;
use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::ptr::{null_mut, with_exposed_provenance_mut};

const ALIGNMENT: usize = 256;
/// The driver's page size. Large blocks are rounded to it, and smaller ones to eight sizes an octave.
const PAGE: usize = 2 << 20;
/// The most streams that get blocks of their own. No GPU runs more kernels at once.
const MAX_PATIENCE: usize = 128;
/// The system cannot take pinned pages back, so a miss frees the cache once it exceeds both this and twice the peak in use.
const PINNED_CACHE: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Device,
    Pinned,
}

/// One allocation of the driver's. Pinned memory has the same address on the host and the device.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) space: Space,
    pub(crate) address: u64,
    pub(crate) capacity: usize,
}

impl Block {
    pub(crate) fn allocate(bound: &Bound<'_>, space: Space, capacity: usize) -> Result<Self> {
        let (mut address, mut host) = (0, null_mut());
        if space == Space::Device {
            // SAFETY: the pointer is to a live local.
            unsafe { call!(bound, cuMemAlloc(&mut address, capacity)) }?;
        } else {
            let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
            // SAFETY: the pointer is to a live local.
            unsafe { call!(bound, cuMemHostAlloc(&mut host, capacity, flags)) }?;
            address = host.expose_provenance() as u64;
        }
        Ok(Self { space, address, capacity })
    }

    /// The context must be current, and no work may use the block any more.
    pub(crate) fn free(self, api: &Api) {
        // SAFETY: the block came from the matching call, and its slot has just given it up.
        unsafe {
            match self.space {
                Space::Device => api.cuMemFree(self.address),
                Space::Pinned => api.cuMemFreeHost(with_exposed_provenance_mut(self.address as usize)),
            }
        };
    }
}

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
    /// The most that was in use at once since the start or [`Context::reset_pool_peak`].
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
    stats: PoolStats,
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
    fn count_allocation(&mut self) {
        self.stats.allocations += 1;
        self.stats.peak_in_use = self.stats.peak_in_use.max(self.stats.in_use);
    }
}

#[inline]
fn capacity_for(bytes: usize) -> Option<usize> {
    let step = (bytes.checked_next_power_of_two()? / 16).clamp(ALIGNMENT, PAGE);
    Some((bytes.max(1) + step - 1) & !(step - 1))
}

/// The blocks that may serve a request: up to an eighth larger.
#[inline]
fn fitting(capacity: usize) -> RangeInclusive<usize> {
    capacity..=capacity.saturating_add(capacity / 8)
}

impl State {
    #[inline]
    fn take_cached(&mut self, space: Space, capacity: usize, target: Target, desperate: bool) -> Option<SlotId> {
        let (pool, slots, lanes) = self.pool_and_records(space);
        // With a block for each stream, streams that work side by side do not wait for each other.
        let patience = if desperate { 0 } else { lanes.open_count().min(MAX_PATIENCE) + 1 };
        let id = pool.take(capacity, patience, |id| match space {
            Space::Device => target.capturing || slots[id].is_ready_for(lanes, target.lane),
            Space::Pinned => slots[id].is_idle(lanes),
        })?;
        self.slots[id].holds = 1;
        Some(id)
    }

    pub(super) fn holds_unused_memory(&mut self) -> bool {
        let is_cached = [Space::Device, Space::Pinned].into_iter().any(|space| self.pool(space).stats.cached > 0);
        is_cached || self.retired.count > 0 || !self.quarantined.is_empty()
    }
}

impl Context {
    /// A block of at least `bytes`, and its address.
    #[inline]
    pub(crate) fn allocate(&self, space: Space, bytes: usize) -> Result<(Resource, u64)> {
        self.usable()?;
        let target = stack::target(self)?;
        let capacity = capacity_for(bytes).ok_or_else(|| self.out_of_memory(space, bytes))?;
        let mut state = self.state();
        let spare = target.capturing && space == Space::Device;
        let spare = spare.then(|| state.take_spare(target.lane, fitting(capacity))).flatten();
        let id = match spare.or_else(|| state.take_cached(space, capacity, target, false)) {
            Some(id) => id,
            None => {
                drop(state);
                let id = self.miss(space, capacity, target)?.ok_or_else(|| self.out_of_memory(space, bytes))?;
                state = self.state();
                id
            }
        };
        state.pool(space).count_allocation();
        if target.capturing && space == Space::Device {
            state.allocated_in_capture(target.lane, id);
        }
        let Backing::Block(block) = state.slots[id].backing else { unreachable!("pools hold only blocks") };
        Ok((Resource::owning(self, id), block.address))
    }

    /// Tries ever more costly ways to find memory.
    #[cold]
    fn miss(&self, space: Space, capacity: usize, target: Target) -> Result<Option<SlotId>> {
        let bound = self.bind()?;
        let cached = |desperate| self.state().take_cached(space, capacity, target, desperate);
        if self.state().quarantine_is_full() {
            self.drain()?;
        } else if space == Space::Pinned {
            self.state().lanes.poll(&bound)?;
        }
        if let Some(id) = cached(false) {
            return Ok(Some(id));
        }
        let PoolStats { cached: kept, peak_in_use, .. } = self.state().pool(space).stats;
        if space == Space::Pinned && kept > PINNED_CACHE.max(2 * peak_in_use) {
            self.free_idle(&bound, space);
        }
        // The driver is asked for more than the card has free only when there is nothing left to give back.
        let grow_within_card = || {
            let asks = space == Space::Device && (capacity >= PAGE || self.state().holds_unused_memory());
            if asks && !bound.card_has_free(capacity)? { Ok(None) } else { self.grow(&bound, space, capacity) }
        };
        if let Some(id) = grow_within_card()?.or_else(|| cached(true)) {
            return Ok(Some(id));
        }
        self.give_back_cache()?;
        if let Some(id) = grow_within_card()? {
            return Ok(Some(id));
        }
        let PoolStats { in_use, limit, .. } = self.state().pool(space).stats;
        if limit.is_none_or(|limit| capacity <= limit.saturating_sub(in_use)) {
            self.device().give_back_caches();
        }
        self.grow(&bound, space, capacity)
    }

    /// Asks the driver, outside the lock. `None` means that it or the limit has no room.
    fn grow(&self, bound: &Bound<'_>, space: Space, capacity: usize) -> Result<Option<SlotId>> {
        {
            let mut state = self.state();
            let stats = &mut state.pool(space).stats;
            let room = stats.limit.unwrap_or(isize::MAX as usize).saturating_sub(stats.in_use + stats.cached);
            if capacity > room {
                return Ok(None);
            }
            stats.in_use += capacity;
        }
        let block = Block::allocate(bound, space, capacity);
        let mut state = self.state();
        match block {
            Ok(block) => {
                state.pool(space).stats.driver_allocations += 1;
                Ok(Some(state.slots.insert(Backing::Block(block))))
            }
            Err(error) => {
                state.pool(space).stats.in_use -= capacity;
                if error.is_driver_full() { Ok(None) } else { Err(error) }
            }
        }
    }

    #[cold]
    pub(crate) fn out_of_memory(&self, space: Space, requested: usize) -> Error {
        let PoolStats { in_use, cached, .. } = self.state().pool(space).stats;
        Error::OutOfMemory { requested, in_use, cached }
    }

    pub(crate) fn give_back_cache(&self) -> Result<()> {
        let bound = self.bind()?;
        self.drain()?;
        self.free_idle(&bound, Space::Device);
        self.free_idle(&bound, Space::Pinned);
        Ok(())
    }

    /// Frees the cached blocks that no work is known to use.
    fn free_idle(&self, bound: &Bound<'_>, space: Space) {
        let (mut state, mut idle) = (self.state(), Vec::new());
        let (pool, slots, lanes) = state.pool_and_records(space);
        pool.free.retain(|capacity, blocks| {
            let (done, busy): (VecDeque<_>, _) = blocks.iter().partition(|&&id| slots[id].is_idle(lanes));
            pool.stats.cached -= capacity * done.len();
            idle.extend(done);
            *blocks = busy;
            !blocks.is_empty()
        });
        let idle: Vec<Backing> = idle.into_iter().map(|id| state.slots.remove(id)).collect();
        drop(state);
        idle.into_iter().for_each(|backing| backing.release(bound.api()));
    }

    /// What the pool of device memory holds. In a host callback or a forked child, all figures are zero.
    #[doc(alias = "DeviceMemoryPool")]
    pub fn pool_stats(&self) -> PoolStats {
        self.stats_of(Space::Device)
    }

    /// What the pool of pinned host memory holds.
    #[doc(alias = "PageLockedMemoryPool")]
    pub fn pinned_pool_stats(&self) -> PoolStats {
        self.stats_of(Space::Pinned)
    }

    /// Restarts [`PoolStats::peak_in_use`] from what is in use now.
    pub fn reset_pool_peak(&self) {
        self.change_pool(|stats| stats.peak_in_use = stats.in_use);
    }

    /// Bounds the device memory that the pool takes from the driver. What it has already is not given back.
    pub fn set_pool_limit(&self, bytes: Option<usize>) {
        self.change_pool(move |stats| stats.limit = bytes);
    }

    /// Waits for the context, then gives all cached device and pinned memory back to the driver, with the staging of copies.
    ///
    /// The pool does this by itself before it reports that memory has run out. Call it to make room for other libraries.
    #[doc(alias = "free_held", alias = "empty_cache")]
    pub fn trim_pool(&self) -> Result<()> {
        stack::refuse_in_capture("trimming the pool")?;
        self.give_back_cache()?;
        self.free_idle_staging()
    }

    fn stats_of(&self, space: Space) -> PoolStats {
        if process::may_call_driver() { self.state().pool(space).stats } else { PoolStats::default() }
    }

    /// A host callback must not take the lock, so its change follows from another thread.
    fn change_pool(&self, change: impl FnOnce(&mut PoolStats) + Send + 'static) {
        let context = self.clone();
        let apply = move || change(&mut context.state().pool(Space::Device).stats);
        if process::may_call_driver() { apply() } else { process::clean_up_elsewhere(apply) }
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
