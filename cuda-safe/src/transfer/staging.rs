//! Leasing the pinned chunks that copies to and from pageable memory pass through.

use super::Span;
use crate::context::Queue;
use crate::error::call;
use crate::state::{Access, Backing, Block, Chunk, Space, TimelineId};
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

/// Pinned bytes that this thread alone has, and that the device was done with when they were leased.
pub(crate) struct Lease<'c> {
    context: &'c Context,
    chunk: Chunk,
    bytes: usize,
}

impl<'c> Lease<'c> {
    /// It waits only for work that `timeline` would wait for anyway. `None` if no pinned memory is to be had that way, or
    /// if `bytes` is more than a chunk.
    pub(crate) fn take(context: &'c Context, timeline: TimelineId, bytes: usize) -> Result<Option<Self>> {
        context.usable()?;
        if bytes > CHUNK {
            return Ok(None);
        }
        let lease = |chunk| Self { context, chunk, bytes };
        if let Some(chunk) = context.chunk_with_room(bytes) {
            return Ok(Some(lease(chunk)));
        }
        let bound = context.bind()?;
        context.state().timelines.poll(&bound)?;
        if let Some(chunk) = context.chunk_with_room(bytes) {
            return Ok(Some(lease(chunk)));
        }
        if let Some(chunk) = context.new_chunk(timeline)? {
            return Ok(Some(lease(chunk)));
        }
        let Some(mut oldest) = context.oldest_chunk(timeline).map(lease) else { return Ok(None) };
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
            if state.slots[chunk.slot].is_idle(&state.timelines) {
                chunk.used = 0;
            }
            bytes <= CHUNK - chunk.used
        })?;
        Some(state.staging.shelf.remove(index))
    }

    fn new_chunk(&self, timeline: TimelineId) -> Result<Option<Chunk>> {
        let bound = self.bind()?;
        {
            let mut state = self.state();
            let (busy, staging) = (state.chunks_behind(timeline).count(), &mut state.staging);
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

    fn oldest_chunk(&self, timeline: TimelineId) -> Option<Chunk> {
        let mut state = self.state();
        let index = state.chunks_behind(timeline).next()?;
        Some(state.staging.shelf.remove(index))
    }
}
