//! A context's record of its streams: how much each was given, has finished, and has waited for.

use super::{Driver, Held, Stamp, TimelineId};
use crate::Result;
use crate::error::call;
use crate::process::Handle;
use cuda_sys::*;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ptr::null_mut;

/// A timeline outlives its stream and later serves another. Its numbers go on rising, so old stamps stay meaningful.
#[derive(Default)]
struct Timeline {
    stream: Option<Handle<CUstream_st>>,
    owns_stream: bool,
    /// An ordinary stream whose handle no other code has, so that a batch may hold its launches back.
    is_private: bool,
    submitted: u64,
    completed: u64,
    /// Made when first needed. It fires once the work up to `recorded` is complete.
    event: Option<Handle<CUevent_st>>,
    recorded: u64,
    /// For each other timeline, the number up to which this timeline's next work comes after it.
    waited: FxHashMap<TimelineId, u64>,
}

#[derive(Default)]
pub(crate) struct Timelines {
    timelines: Vec<Timeline>,
    /// The timelines that have no stream.
    closed: VecDeque<TimelineId>,
    pub(crate) held: Held,
}

impl Timelines {
    pub(crate) fn open_count(&self) -> usize {
        self.timelines.len() - self.closed.len()
    }

    /// The stream of a timeline that the caller keeps open.
    #[inline]
    pub(crate) fn stream(&self, timeline: TimelineId) -> CUstream {
        self.timelines[timeline.index()].stream.map_or(null_mut(), Handle::get)
    }

    pub(crate) fn is_private(&self, timeline: TimelineId) -> bool {
        self.timelines[timeline.index()].is_private
    }

    pub(crate) fn set_private(&mut self, timeline: TimelineId, is_private: bool) {
        self.timelines[timeline.index()].is_private = is_private;
    }

    /// Hands the driver every launch that a batch holds back, so that each stream has all its numbered work.
    #[inline]
    pub(crate) fn send_held(&mut self, bound: &impl Driver) -> Result<()> {
        if !self.held.is_pending() {
            return Ok(());
        }
        self.held.send(bound.api()).map_err(|error| bound.remember(error))
    }

    /// Numbers a new piece of work.
    #[inline]
    pub(crate) fn advance(&mut self, timeline: TimelineId) -> Stamp {
        self.timelines[timeline.index()].submitted += 1;
        self.latest(timeline)
    }

    #[inline]
    pub(crate) fn latest(&self, timeline: TimelineId) -> Stamp {
        Stamp { timeline, number: self.timelines[timeline.index()].submitted }
    }

    /// The latest work of every timeline that is not known to be idle.
    pub(crate) fn unfinished(&self) -> Vec<Stamp> {
        let latest = (0..self.timelines.len() as u32).map(|index| self.latest(TimelineId(index)));
        latest.filter(|&stamp| !self.is_complete(stamp)).collect()
    }

    #[inline]
    pub(crate) fn is_complete(&self, stamp: Stamp) -> bool {
        self.timelines[stamp.timeline.index()].completed >= stamp.number
    }

    pub(crate) fn set_complete(&mut self, stamp: Stamp) {
        let timeline = &mut self.timelines[stamp.timeline.index()];
        timeline.completed = timeline.completed.max(stamp.number);
    }

    /// Whether new work on `timeline` runs after `stamp` with no further wait.
    #[inline]
    pub(crate) fn follows(&self, timeline: TimelineId, stamp: Stamp) -> bool {
        stamp.timeline == timeline
            || self.is_complete(stamp)
            || self.timelines[timeline.index()]
                .waited
                .get(&stamp.timeline)
                .is_some_and(|&waited| waited >= stamp.number)
    }

    /// An event that fires no sooner than `stamp`, and the latest work that it covers.
    pub(crate) fn event_after(&mut self, bound: &impl Driver, stamp: Stamp) -> Result<(CUevent, Stamp)> {
        self.send_held(bound)?;
        let timeline = &mut self.timelines[stamp.timeline.index()];
        let event = match timeline.event {
            Some(event) => event,
            None => *timeline.event.insert(bound.create_event(CU_EVENT_DISABLE_TIMING)?),
        };
        // Closing a timeline records or completes all its work, so a closed one needs nothing here.
        if let (true, Some(stream)) = (timeline.recorded < stamp.number, timeline.stream) {
            // SAFETY: both handles live as long as the timeline is open, and the lock keeps it so.
            unsafe { call!(bound, cuEventRecord(event.get(), stream.get())) }?;
            timeline.recorded = timeline.submitted;
        }
        Ok((event.get(), Stamp { timeline: stamp.timeline, number: timeline.recorded }))
    }

    /// Makes new work on `timeline` run after `stamp`.
    #[inline]
    pub(crate) fn order(&mut self, bound: &impl Driver, timeline: TimelineId, stamp: Stamp) -> Result<()> {
        if self.follows(timeline, stamp) { Ok(()) } else { self.insert_wait(bound, timeline, stamp) }
    }

    fn insert_wait(&mut self, bound: &impl Driver, timeline: TimelineId, stamp: Stamp) -> Result<()> {
        let (event, covered) = self.event_after(bound, stamp)?;
        // SAFETY: the caller keeps the timeline open, and the event lives as long as the context.
        unsafe { call!(bound, cuStreamWaitEvent(self.stream(timeline), event, 0)) }?;
        self.timelines[timeline.index()].waited.insert(covered.timeline, covered.number);
        Ok(())
    }

    /// Asks the driver, without waiting, which timelines have run dry.
    pub(crate) fn poll(&mut self, bound: &impl Driver) -> Result<()> {
        self.send_held(bound)?;
        self.timelines.iter_mut().try_for_each(|timeline| timeline.poll(bound))
    }

    pub(crate) fn poll_one(&mut self, bound: &impl Driver, timeline: TimelineId) -> Result<()> {
        self.send_held(bound)?;
        self.timelines[timeline.index()].poll(bound)
    }

    /// A closed timeline whose work is done. Each call tries a few more, in turn.
    fn take_spare(&mut self, bound: &impl Driver) -> Option<usize> {
        for _ in 0..self.closed.len().min(4) {
            let id = self.closed.pop_front()?;
            if self.poll_one(bound, id).is_ok() && self.is_complete(self.latest(id)) {
                return Some(id.index());
            }
            self.closed.push_back(id);
        }
        None
    }

    /// Gives a stream a timeline.
    pub(crate) fn open(&mut self, bound: &impl Driver, stream: CUstream, owns_stream: bool) -> TimelineId {
        let index = self.take_spare(bound).unwrap_or_else(|| {
            self.timelines.push(Timeline::default());
            self.timelines.len() - 1
        });
        let timeline = &mut self.timelines[index];
        (timeline.stream, timeline.owns_stream, timeline.is_private) = (Some(Handle::new(stream)), owns_stream, false);
        timeline.waited.clear();
        TimelineId(index as u32)
    }

    /// Gives a timeline to a stream that this crate has just made.
    pub(crate) fn open_private(&mut self, bound: &impl Driver, stream: CUstream) -> TimelineId {
        let timeline = self.open(bound, stream, true);
        self.set_private(timeline, true);
        timeline
    }

    /// Parts a timeline from its stream, leaving an event in its place. Returns the stream if it is ours to destroy.
    pub(crate) fn close(&mut self, bound: &impl Driver, id: TimelineId) -> Option<CUstream> {
        let latest = self.latest(id);
        if !self.is_complete(latest) && self.event_after(bound, latest).is_err() {
            // With no event to stand for the work, it has to be over. If this fails as well, it is dead.
            // SAFETY: the timeline is still open.
            _ = unsafe { call!(bound, cuStreamSynchronize(self.stream(id))) };
            self.set_complete(latest);
        }
        self.closed.push_back(id);
        let timeline = &mut self.timelines[id.index()];
        timeline.stream.take().filter(|_| timeline.owns_stream).map(Handle::get)
    }

    pub(super) fn destroy_all(self, api: &Api) {
        for timeline in self.timelines {
            // SAFETY: the context is ending, so nothing uses these handles again.
            unsafe {
                timeline.event.map(|event| api.cuEventDestroy(event.get()));
                timeline.stream.filter(|_| timeline.owns_stream).map(|stream| api.cuStreamDestroy(stream.get()));
            }
        }
    }
}

impl Timeline {
    fn poll(&mut self, bound: &impl Driver) -> Result<()> {
        let api = bound.api();
        let idle = match (self.stream, self.event) {
            _ if self.completed == self.submitted => true,
            // SAFETY: the timeline is open, and the lock keeps it so.
            (Some(stream), _) => bound.ready("cuStreamQuery", unsafe { api.cuStreamQuery(stream.get()) })?,
            // SAFETY: the event lives as long as the context.
            (None, Some(event)) => bound.ready("cuEventQuery", unsafe { api.cuEventQuery(event.get()) })?,
            (None, None) => false,
        };
        if idle {
            self.completed = self.submitted;
        }
        Ok(())
    }
}
