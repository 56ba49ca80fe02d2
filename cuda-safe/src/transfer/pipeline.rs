//! Large copies to and from pageable memory.
//!
//! One core cannot copy as fast as the bus, so several threads share the pieces. Each has two halves of a pinned chunk,
//! and fills or empties one while the device works on the other.

use super::fill::fill;
use super::staging::CHUNK;
use super::workers::share;
use super::{Lease, Span};
use crate::context::{Queue, RawEvent};
use crate::element::Bits;
use crate::process::lock;
use crate::state::{Stamp, Target};
use crate::{Context, Result};
use cuda_sys::CU_EVENT_DISABLE_TIMING;
use std::mem::MaybeUninit;
use std::sync::{LazyLock, Mutex};

/// Up to this size a copy goes in one piece. Each piece costs the bus about 10 us, in which it could move half of this.
pub(super) const WORTHWHILE: usize = 1 << 20;
/// On an H200, fourteen were no faster.
const MOST_THREADS: usize = 8;

/// Host memory that must only ever hold valid elements.
pub(super) struct Sink<'a> {
    pub(super) into: &'a mut [MaybeUninit<u8>],
    pub(super) bits: Bits,
}

impl Sink<'_> {
    pub(super) fn put(self, bytes: &[u8]) -> Result<()> {
        assert_eq!(self.into.len(), bytes.len(), "a piece fills its place");
        self.bits.check(bytes)?;
        // SAFETY: the two have one length, and a shared and an exclusive slice cannot overlap.
        unsafe { self.into.as_mut_ptr().copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
        Ok(())
    }
}

/// How many threads, and how many bytes in a piece of whole elements.
fn plan(bytes: usize, element: usize) -> (usize, usize) {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let threads = bytes.div_ceil(WORTHWHILE).clamp(1, MOST_THREADS.min(*CORES));
    let piece = (bytes / threads / 4).next_power_of_two().clamp(WORTHWHILE, CHUNK / 2);
    (threads, (piece / element).max(1) * element)
}

/// One thread's two halves, each with an event for the last copy that used it.
struct Halves<'c> {
    context: &'c Context,
    target: Target,
    lease: Lease<'c>,
    piece: usize,
    events: [RawEvent; 2],
    pending: [Option<Stamp>; 2],
}

impl<'c> Halves<'c> {
    fn new(context: &'c Context, target: Target, piece: usize) -> Result<Option<Self>> {
        let Some(lease) = Lease::take(context, target.timeline, piece.saturating_mul(2))? else { return Ok(None) };
        let event = || RawEvent::new(context, CU_EVENT_DISABLE_TIMING);
        Ok(Some(Self { context, target, lease, piece, events: [event()?, event()?], pending: [None; 2] }))
    }

    fn start(
        &mut self,
        half: usize,
        copy: impl FnOnce(&mut Lease<'c>, &mut Queue<'_>, usize) -> Result<()>,
    ) -> Result<()> {
        let mut queue = self.context.queue_on(self.target)?;
        copy(&mut self.lease, &mut queue, half * self.piece)?;
        queue.record(&self.events[half])?;
        self.pending[half] = Some(queue.stamp());
        Ok(())
    }

    /// Waits until the device is done with a half. Not to be called after `start` has failed.
    fn finish(&mut self, half: usize, bytes: usize) -> Result<&mut [u8]> {
        self.pending[half].take().map_or(Ok(()), |stamp| self.events[half].wait(stamp))?;
        // SAFETY: the last copy on this half was just waited for.
        Ok(unsafe { self.lease.bytes(half * self.piece..half * self.piece + bytes) })
    }
}

pub(super) fn upload(to: Span<'_>, target: Target, values: &[u8]) -> Result<()> {
    let (whole, (threads, piece)) = (values.len(), plan(values.len(), 1));
    let pieces = Mutex::new(values.chunks(piece).enumerate());
    let next = || lock(&pieces).next().map(|(index, values)| (to.part(index * piece, values.len()), values));
    share(threads, || {
        let _bound = to.context().bind()?;
        let Some(mut halves) = Halves::new(to.context(), target, piece)? else { return Ok(()) };
        for (half, (to, values)) in [0, 1].into_iter().cycle().zip(std::iter::from_fn(next)) {
            fill(halves.finish(half, values.len())?, values, whole);
            halves.start(half, |lease, queue, offset| lease.send(queue, offset, to))?;
        }
        Ok(())
    })?;
    // Pieces are left only if no thread got pinned memory.
    std::iter::from_fn(next).try_for_each(|(to, values)| to.upload_unstaged(target, values))
}

pub(super) fn download(from: Span<'_>, target: Target, into: &mut [MaybeUninit<u8>], bits: Bits) -> Result<()> {
    let (threads, piece) = plan(into.len(), bits.size);
    let pieces = Mutex::new(into.chunks_mut(piece).enumerate());
    let next = || lock(&pieces).next().map(|(index, into)| (from.part(index * piece, into.len()), Sink { into, bits }));
    share(threads, || {
        let _bound = from.context().bind()?;
        let Some(mut halves) = Halves::new(from.context(), target, piece)? else { return Ok(()) };
        let (mut half, mut arriving) = (0, None::<Sink<'_>>);
        loop {
            let asked = next();
            if let Some((from, _)) = asked {
                halves.start(half, |lease, queue, offset| lease.receive(queue, offset, from))?;
            }
            half = 1 - half;
            if let Some(sink) = arriving {
                let bytes = halves.finish(half, sink.into.len())?;
                sink.put(bytes)?;
            }
            let Some((_, sink)) = asked else { return Ok(()) };
            arriving = Some(sink);
        }
    })?;
    // Pieces are left only if no thread got pinned memory.
    std::iter::from_fn(next).try_for_each(|(from, sink)| sink.put(&from.download_unstaged(target)?))
}
