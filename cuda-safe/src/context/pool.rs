//! Allocating from a context's pools, and what users may see and set of them.

use super::{Bound, Context, Resource, stack};
use crate::state::pool::{PAGE, capacity_for, fitting};
use crate::state::{Backing, Block, PoolStats, SlotId, Space, Target};
use crate::{Error, Result, process};

/// The system cannot take pinned pages back, so a miss frees the cache once it exceeds both this and twice the peak in use.
const PINNED_CACHE: usize = 256 << 20;

/// # The memory pool
impl Context {
    /// A block of at least `bytes`, and its address.
    #[inline]
    pub(crate) fn allocate(&self, space: Space, bytes: usize) -> Result<(Resource, u64)> {
        self.usable()?;
        let target = stack::target(self)?;
        let capacity = capacity_for(bytes).ok_or_else(|| self.out_of_memory(space, bytes))?;
        let mut state = self.state();
        let spare = target.capturing && space == Space::Device;
        let spare = spare.then(|| state.take_spare(target.timeline, fitting(capacity))).flatten();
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
            state.allocated_in_capture(target.timeline, id);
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
            self.state().timelines.poll(&bound)?;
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
        let idle = self.state().take_idle(space);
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
    ///
    /// ```
    /// use cuda_safe::{Device, DeviceBuffer, Error};
    ///
    /// let context = Device::auto()?.create_context()?;
    /// context.set_pool_limit(Some(1 << 20));
    /// let too_large = context.with(|| DeviceBuffer::<u8>::zeros(1 << 24));
    /// assert!(matches!(too_large, Err(Error::OutOfMemory { .. })));
    /// # Ok::<(), cuda_safe::Error>(())
    /// ```
    pub fn set_pool_limit(&self, bytes: Option<usize>) {
        self.change_pool(move |stats| stats.limit = bytes);
    }

    /// Waits for the context, then gives all cached device and pinned memory back to the driver, with the staging of copies
    /// and the graphs of [batches](crate::batch()).
    ///
    /// The pool gives its memory back by itself before it reports that memory has run out. Call it to make room for other libraries.
    #[doc(alias = "free_held", alias = "empty_cache")]
    pub fn trim_pool(&self) -> Result<()> {
        stack::refuse_in_capture("trimming the pool")?;
        self.forget_batch_graphs()?;
        self.give_back_cache()?;
        let bound = self.bind()?;
        let idle = self.state().take_idle_staging();
        idle.into_iter().for_each(|backing| backing.release(bound.api()));
        Ok(())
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
