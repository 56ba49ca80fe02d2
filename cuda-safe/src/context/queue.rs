//! Handing one piece of work to a stream, in order.

use super::{Bound, Context, RawEvent, Resource, stack};
use crate::error::call;
use crate::state::{Access, Part, SlotId, Stamp, State, Target, TimelineId};
use crate::{Error, Result};
use cuda_sys::{Api, CUresult, CUstream};
use std::sync::MutexGuard;

/// One piece of work in the making. Declare what it reads and writes, then make the driver call on
/// [`stream`](Self::stream) with [`call!`].
///
/// It holds the context's lock: while it lives, do not wait, allocate, or drop a resource.
pub(crate) struct Queue<'c> {
    pub(crate) state: MutexGuard<'c, State>,
    pub(crate) bound: Bound<'c>,
    target: Target,
    stamp: Stamp,
}

impl Context {
    /// Begins a piece of work on this thread's current stream.
    #[inline(always)]
    pub(crate) fn queue(&self) -> Result<Queue<'_>> {
        self.queue_on(stack::target(self)?)
    }

    #[inline(always)]
    pub(crate) fn queue_on(&self, target: Target) -> Result<Queue<'_>> {
        let mut queue = self.queue_behind_held(target)?;
        queue.state.timelines.send_held(&queue.bound)?;
        Ok(queue)
    }

    /// The stream may lack launches that a batch holds back.
    #[inline(always)]
    pub(super) fn queue_behind_held(&self, target: Target) -> Result<Queue<'_>> {
        let bound = self.bind()?;
        let mut state = self.state();
        if state.capture(target.timeline).is_some() != target.capturing {
            return Err(Error::capture("this stream records a graph, and takes work only through that capture"));
        }
        let stamp = if target.capturing { Stamp::default() } else { state.timelines.advance(target.timeline) };
        Ok(Queue { state, bound, target, stamp })
    }
}

impl Queue<'_> {
    #[inline]
    pub(crate) fn read(&mut self, resource: &Resource) -> Result<()> {
        self.access(resource, Access::Read)
    }

    #[inline]
    pub(crate) fn write(&mut self, resource: &Resource) -> Result<()> {
        self.access(resource, Access::Write)
    }

    #[inline]
    pub(crate) fn access(&mut self, resource: &Resource, access: Access) -> Result<()> {
        self.bound.context().require_same(resource.context())?;
        self.access_slot(resource.slot(), access)
    }

    /// [`access`](Self::access) for work that stays within a part.
    #[inline]
    pub(crate) fn access_part(&mut self, resource: &Resource, access: Access, part: Part) -> Result<()> {
        self.bound.context().require_same(resource.context())?;
        self.access_slot_part(resource.slot(), access, part)
    }

    /// The caller has a hold on the slot, which belongs to this context.
    #[inline(always)]
    pub(crate) fn access_slot(&mut self, id: SlotId, access: Access) -> Result<()> {
        self.access_slot_part(id, access, Part::WHOLE)
    }

    #[inline(always)]
    pub(crate) fn access_slot_part(&mut self, id: SlotId, access: Access, part: Part) -> Result<()> {
        // With one stream nothing can overlap, and parts would only cost time.
        let part = if part != Part::WHOLE && self.state.timelines.open_count() > 1 { part } else { Part::WHOLE };
        if !self.target.capturing && part == Part::WHOLE && self.state.slots[id].restamp(access, self.stamp) {
            return Ok(());
        }
        self.access_slot_in_general(id, access, part)
    }

    #[inline(never)]
    fn access_slot_in_general(&mut self, id: SlotId, access: Access, part: Part) -> Result<()> {
        let (state, timeline) = (&mut *self.state, self.target.timeline);
        if self.target.capturing {
            state.record_in_capture(timeline, id, access);
            return state.order_in_capture(&self.bound, timeline, id, access, part);
        }
        let slot = &mut state.slots[id];
        if slot.is_revoked {
            return Err(Error::argument("this work uses a GL object that is no longer mapped"));
        }
        if slot.host_forbids(access) {
            return Err(Error::argument("the host holds a guard on memory that this work uses: drop the guard first"));
        }
        slot.history.order(&mut state.timelines, &self.bound, access, part, self.stamp)
    }

    /// Makes this work run after all that may use a resource: everything, if its address was handed out.
    pub(crate) fn after_every_use(&mut self, resource: &Resource) -> Result<()> {
        if self.state.slots[resource.slot()].untracked {
            self.state.timelines.unfinished().into_iter().try_for_each(|stamp| self.after(stamp))?;
        }
        self.write(resource)
    }

    /// Has an event of this context fire after this work.
    pub(crate) fn record(&self, event: &RawEvent) -> Result<()> {
        // SAFETY: the event and the stream are alive.
        unsafe { call!(self, cuEventRecord(event.get(), self.stream())) }
    }

    /// Makes this work run after other work of the same context.
    pub(crate) fn after(&mut self, stamp: Stamp) -> Result<()> {
        self.state.timelines.order(&self.bound, self.target.timeline, stamp)
    }

    #[inline]
    pub(crate) fn stream(&self) -> CUstream {
        self.state.timelines.stream(self.target.timeline)
    }

    pub(super) fn timeline(&self) -> TimelineId {
        self.target.timeline
    }

    /// Begins the next piece of work without giving up the lock. Not for captures.
    pub(crate) fn renew(&mut self) {
        self.stamp = self.state.timelines.advance(self.target.timeline);
    }

    pub(crate) fn stamp(&self) -> Stamp {
        self.stamp
    }

    #[inline]
    pub(crate) fn is_capturing(&self) -> bool {
        self.target.capturing
    }

    #[inline]
    pub(crate) fn api(&self) -> &'static Api {
        self.bound.api()
    }

    #[inline]
    pub(crate) fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        self.bound.check(call, code)
    }
}
