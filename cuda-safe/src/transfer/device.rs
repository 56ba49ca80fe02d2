//! Fills, and copies between allocations of any two contexts.

use super::Span;
use crate::context::{Queue, stack};
use crate::error::call;
use crate::state::Space;
use crate::{Context, Result};
use cuda_sys::CUevent;

/// Bytes of a wide pattern that the host repeats before the device takes over.
const SEED: usize = 16 << 10;
/// Bytes that pass through the host at once between a GPU and the CPU.
const BOUNCE: usize = 64 << 20;

impl Span<'_> {
    /// Repeats `pattern`, whose length divides the span's.
    pub(crate) fn fill(self, pattern: &[u8]) -> Result<()> {
        if self.bytes == 0 {
            return self.context().usable();
        }
        let repeats = |width: usize| {
            pattern.len().is_multiple_of(width)
                && self.address.is_multiple_of(width as u64)
                && pattern.chunks(width).all(|chunk| chunk == &pattern[..width])
        };
        let Some(width) = [1, 2, 4].into_iter().find(|&width| repeats(width)) else {
            return self.fill_by_doubling(pattern);
        };
        let mut queue = self.context().queue()?;
        self.written_by(&mut queue)?;
        let (address, count, stream) = (self.address, self.bytes / width, queue.stream());
        // SAFETY: the span is valid and stamped (invariant 2), and aligned for the width.
        unsafe {
            match pattern[..width] {
                [a, b] => call!(queue, cuMemsetD16Async(address, u16::from_ne_bytes([a, b]), count, stream)),
                [a, b, c, d] => {
                    call!(queue, cuMemsetD32Async(address, u32::from_ne_bytes([a, b, c, d]), count, stream))
                }
                _ => call!(queue, cuMemsetD8Async(address, pattern[0], count, stream)),
            }
        }
    }

    fn fill_by_doubling(self, pattern: &[u8]) -> Result<()> {
        let seed = pattern.repeat((self.bytes.min(SEED) / pattern.len()).max(1));
        let mut filled = seed.len();
        self.part(0, filled).upload(&seed)?;
        while filled < self.bytes {
            let bytes = filled.min(self.bytes - filled);
            self.part(filled, bytes).copy_from(self.part(0, bytes))?;
            filled += bytes;
        }
        Ok(())
    }

    /// Copies from a span of the same size, in any context. The two may overlap.
    pub(crate) fn copy_from(self, source: Span<'_>) -> Result<()> {
        assert_eq!(self.bytes, source.bytes, "callers check the lengths");
        let (context, bytes) = (self.context(), self.bytes);
        if bytes == 0 {
            return context.usable();
        }
        if context != source.context() {
            context.usable()?;
            stack::refuse_in_capture("a copy between contexts")?;
            if !context.device().shares_driver_with(source.context().device()) {
                return self.copy_through_host(source);
            }
            // A peer copy is between device memories.
            return match [self, source].into_iter().find(Span::is_host_visible) {
                Some(host) => self.copy_through_device(host.context(), source),
                None => self.copy_from_peer(source),
            };
        }
        if self.address.abs_diff(source.address) < bytes as u64 {
            return self.copy_through_device(context, source);
        }
        let mut queue = context.queue()?;
        source.read_by(&mut queue)?;
        self.written_by(&mut queue)?;
        // SAFETY: both spans are valid and stamped (invariant 2), and apart.
        unsafe { call!(queue, cuMemcpyAsync(self.address, source.address, bytes, queue.stream())) }
    }

    /// The copy runs on the destination's stream, and the source's stream stands in for it in the source's record.
    fn copy_from_peer(self, source: Span<'_>) -> Result<()> {
        let (here, there) = (self.context(), source.context());
        // Two contexts are always locked in the same order.
        let here_first = here.as_raw() < there.as_raw();
        let (first, second) = if here_first { (here, there) } else { (there, here) };
        let mut queues = (first.queue()?, second.queue()?);
        let (to, from) = if here_first { (&mut queues.0, &mut queues.1) } else { (&mut queues.1, &mut queues.0) };
        let copied = (|| {
            let ready = mark(from, |queue| source.read_by(queue))?;
            let done = mark(to, |queue| {
                self.written_by(queue)?;
                let (stream, to, from) = (queue.stream(), self.address, source.address);
                // SAFETY: both spans are valid and stamped, and the event lives as long as its context.
                unsafe {
                    call!(queue, cuStreamWaitEvent(stream, ready, 0))?;
                    call!(queue, cuMemcpyPeerAsync(to, here.as_raw(), from, there.as_raw(), self.bytes, stream))
                }
            })?;
            let _bound = there.bind()?;
            // SAFETY: the event lives as long as its context.
            unsafe { call!(from, cuStreamWaitEvent(from.stream(), done, 0)) }?;
            from.renew();
            source.read_by(from)
        })();
        if copied.is_err() {
            // The source's record may not cover a copy that did start.
            // SAFETY: the queue keeps its stream alive.
            _ = unsafe { call!(to, cuStreamSynchronize(to.stream())) };
        }
        // Contexts are unbound in the reverse of the order in which they were bound.
        drop(queues.1);
        copied
    }

    fn is_host_visible(&self) -> bool {
        self.context().state().slots[self.resource.slot()].host_visible
    }

    fn copy_through_device(self, context: &Context, source: Span<'_>) -> Result<()> {
        let (block, address) = context.allocate(Space::Device, self.bytes)?;
        // SAFETY: the block is large enough.
        let aside = unsafe { Span::new(&block, address, self.bytes) };
        aside.copy_from(source)?;
        self.copy_from(aside)
    }

    fn copy_through_host(self, source: Span<'_>) -> Result<()> {
        (0..self.bytes).step_by(BOUNCE).try_for_each(|offset| {
            let bytes = BOUNCE.min(self.bytes - offset);
            self.part(offset, bytes).upload(&source.part(offset, bytes).to_vec::<u8>()?)
        })
    }
}

/// Submits `work` with the queue's own context current, and returns an event that fires after it.
fn mark(queue: &mut Queue<'_>, work: impl FnOnce(&mut Queue<'_>) -> Result<()>) -> Result<CUevent> {
    let bound = queue.bound.context().bind()?;
    work(queue)?;
    let stamp = queue.stamp();
    Ok(queue.state.timelines.event_after(&bound, stamp)?.0)
}
