//! The pinned chunks that copies to and from pageable memory pass through.

use super::Span;
use crate::error::call;
use crate::memory::{Block, Space};
use crate::order::{Access, Backing, LaneId, Queue, SlotId, State};
use crate::{Context, Result};
use cuda_sys::CUDA_ERROR_OUT_OF_MEMORY;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) const CHUNK: usize = 4 << 20;
/// Chunks in the whole process: 128 MiB.
const BUDGET: usize = 32;
const PER_CONTEXT: usize = 16;
/// While this many chunks are busy with a stream's own work, waiting for one is better than pinning another.
const ENOUGH_BUSY: usize = 3;

static CHUNKS: AtomicUsize = AtomicUsize::new(0);

/// The device may still use the bytes before `used`, as the slot's stamps tell. The rest is free.
#[derive(Clone, Copy)]
struct Chunk {
    slot: SlotId,
    address: u64,
    used: usize,
}

#[derive(Default)]
pub(crate) struct Staging {
    /// Chunks that no thread has leased, the longest unused first.
    shelf: Vec<Chunk>,
    count: usize,
}

/// Pinned bytes that this thread alone has, and that the device was done with when they were leased.
pub(crate) struct Lease<'c> {
    context: &'c Context,
    chunk: Chunk,
    bytes: usize,
}

impl<'c> Lease<'c> {
    /// It waits only for work that `lane` would wait for anyway. `None` if no pinned memory is to be had that way, or
    /// if `bytes` is more than a chunk.
    pub(crate) fn take(context: &'c Context, lane: LaneId, bytes: usize) -> Result<Option<Self>> {
        context.usable()?;
        if bytes > CHUNK {
            return Ok(None);
        }
        let lease = |chunk| Self { context, chunk, bytes };
        if let Some(chunk) = context.chunk_with_room(bytes) {
            return Ok(Some(lease(chunk)));
        }
        let bound = context.bind()?;
        context.state().lanes.poll(&bound)?;
        if let Some(chunk) = context.chunk_with_room(bytes) {
            return Ok(Some(lease(chunk)));
        }
        if let Some(chunk) = context.new_chunk(lane)? {
            return Ok(Some(lease(chunk)));
        }
        let Some(mut oldest) = context.oldest_chunk(lane).map(lease) else { return Ok(None) };
        context.wait_for_slot(oldest.chunk.slot, Access::Write)?;
        oldest.chunk.used = 0;
        Ok(Some(oldest))
    }

    /// # Safety
    ///
    /// No copy that this lease started on `range` is still pending.
    pub(crate) unsafe fn bytes(&mut self, range: Range<usize>) -> &mut [u8] {
        let start = with_exposed_provenance_mut(self.address(range.start, range.len()) as usize);
        // SAFETY: the range is inside the lease, and the caller's promise keeps the device out.
        unsafe { std::slice::from_raw_parts_mut(start, range.len()) }
    }

    fn address(&self, offset: usize, bytes: usize) -> u64 {
        assert!(offset <= self.bytes && bytes <= self.bytes - offset, "a range lies within its lease");
        self.chunk.address + (self.chunk.used + offset) as u64
    }

    /// Starts a copy from the lease at `offset`. The queue is of the lease's context, and is not capturing.
    pub(crate) fn send(&mut self, queue: &mut Queue<'_>, offset: usize, to: Span<'_>) -> Result<()> {
        to.written_by(queue)?;
        // Ranges of a chunk never conflict, so every use counts as a read and none waits for another.
        queue.access_slot(self.chunk.slot, Access::Read)?;
        // SAFETY: both ranges are valid and stamped (invariant 2).
        unsafe { call!(queue, cuMemcpyAsync(to.address, self.address(offset, to.bytes), to.bytes, queue.stream())) }
    }

    /// Starts a copy to the lease at `offset`. The queue is of the lease's context, and is not capturing.
    pub(crate) fn receive(&mut self, queue: &mut Queue<'_>, offset: usize, from: Span<'_>) -> Result<()> {
        from.read_by(queue)?;
        queue.access_slot(self.chunk.slot, Access::Read)?;
        let to = self.address(offset, from.bytes);
        // SAFETY: both ranges are valid and stamped (invariant 2).
        unsafe { call!(queue, cuMemcpyAsync(to, from.address, from.bytes, queue.stream())) }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let used = (self.chunk.used + self.bytes).next_multiple_of(256).min(CHUNK);
        self.context.state().staging.shelf.push(Chunk { used, ..self.chunk });
    }
}

impl Context {
    fn chunk_with_room(&self, bytes: usize) -> Option<Chunk> {
        let state = &mut *self.state();
        let index = state.staging.shelf.iter_mut().rposition(|chunk| {
            if state.slots[chunk.slot].is_idle(&state.lanes) {
                chunk.used = 0;
            }
            bytes <= CHUNK - chunk.used
        })?;
        Some(state.staging.shelf.remove(index))
    }

    fn new_chunk(&self, lane: LaneId) -> Result<Option<Chunk>> {
        let bound = self.bind()?;
        {
            let mut state = self.state();
            let (busy, staging) = (state.chunks_behind(lane).count(), &mut state.staging);
            if staging.count >= PER_CONTEXT
                || busy >= ENOUGH_BUSY
                || CHUNKS.fetch_update(Relaxed, Relaxed, |count| (count < BUDGET).then_some(count + 1)).is_err()
            {
                return Ok(None);
            }
            staging.count += 1;
        }
        let block = Block::allocate(&bound, Space::Pinned, CHUNK);
        let mut state = self.state();
        match block {
            Ok(block) => {
                let slot = state.slots.insert(Backing::Custom(Box::new(move |api| {
                    block.free(api);
                    CHUNKS.fetch_sub(1, Relaxed);
                })));
                Ok(Some(Chunk { slot, address: block.address, used: 0 }))
            }
            Err(error) => {
                state.staging.count -= 1;
                CHUNKS.fetch_sub(1, Relaxed);
                if error.code() == Some(CUDA_ERROR_OUT_OF_MEMORY) { Ok(None) } else { Err(error) }
            }
        }
    }

    /// Frees the chunks that no thread has leased and no work is known to use.
    pub(crate) fn free_idle_staging(&self) -> Result<()> {
        let (bound, mut guard) = (self.bind()?, self.state());
        let State { staging, slots, lanes, .. } = &mut *guard;
        let idle: Vec<Chunk> = staging.shelf.extract_if(.., |chunk| slots[chunk.slot].is_idle(lanes)).collect();
        staging.count -= idle.len();
        let idle: Vec<Backing> = idle.into_iter().map(|chunk| slots.remove(chunk.slot)).collect();
        drop(guard);
        idle.into_iter().for_each(|backing| backing.release(bound.api()));
        Ok(())
    }

    fn oldest_chunk(&self, lane: LaneId) -> Option<Chunk> {
        let mut state = self.state();
        let index = state.chunks_behind(lane).next()?;
        Some(state.staging.shelf.remove(index))
    }
}

impl State {
    /// The places on the shelf of chunks whose work comes before the next on `lane`.
    fn chunks_behind(&self, lane: LaneId) -> impl Iterator<Item = usize> {
        let shelf = &self.staging.shelf;
        (0..shelf.len()).filter(move |&index| self.slots[shelf[index].slot].is_ready_for(&self.lanes, lane))
    }
}
