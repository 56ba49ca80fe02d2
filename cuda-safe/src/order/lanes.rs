//! A context's record of its streams: how much each was given, has finished, and has waited for.

use crate::batch::Held;
use crate::context::Bound;
use crate::error::call;
use crate::process::Handle;
use crate::{Context, Result};
use cuda_sys::*;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ptr::null_mut;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LaneId(u32);

impl LaneId {
    pub(crate) const DEFAULT: Self = Self(0);

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names one piece of work. Number 0 is no work at all, and always complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) lane: LaneId,
    pub(super) number: u64,
}

/// A lane outlives its stream and later serves another. Its numbers go on rising, so old stamps stay meaningful.
#[derive(Default)]
struct Lane {
    stream: Option<Handle<CUstream_st>>,
    owns_stream: bool,
    /// An ordinary stream whose handle no other code has, so that a batch may hold its launches back.
    is_private: bool,
    submitted: u64,
    completed: u64,
    /// Made when first needed. It fires once the work up to `recorded` is complete.
    event: Option<Handle<CUevent_st>>,
    recorded: u64,
    /// For each other lane, the number up to which this lane's next work comes after it.
    waited: FxHashMap<LaneId, u64>,
}

#[derive(Default)]
pub(crate) struct Lanes {
    lanes: Vec<Lane>,
    /// The lanes that have no stream.
    closed: VecDeque<LaneId>,
    pub(crate) held: Held,
}

impl Lanes {
    pub(crate) fn open_count(&self) -> usize {
        self.lanes.len() - self.closed.len()
    }

    /// The stream of a lane that the caller keeps open.
    #[inline]
    pub(crate) fn stream(&self, lane: LaneId) -> CUstream {
        self.lanes[lane.index()].stream.map_or(null_mut(), Handle::get)
    }

    pub(super) fn is_private(&self, lane: LaneId) -> bool {
        self.lanes[lane.index()].is_private
    }

    pub(crate) fn set_private(&mut self, lane: LaneId, is_private: bool) {
        self.lanes[lane.index()].is_private = is_private;
    }

    /// Hands the driver every launch that a batch holds back, so that each stream has all its numbered work.
    #[inline]
    pub(crate) fn send_held(&mut self, bound: &Bound<'_>) -> Result<()> {
        if !self.held.is_pending() {
            return Ok(());
        }
        self.held.send(bound.api()).map_err(|error| bound.context().remember(error))
    }

    /// Numbers a new piece of work.
    #[inline]
    pub(super) fn advance(&mut self, lane: LaneId) -> Stamp {
        self.lanes[lane.index()].submitted += 1;
        self.latest(lane)
    }

    #[inline]
    pub(crate) fn latest(&self, lane: LaneId) -> Stamp {
        Stamp { lane, number: self.lanes[lane.index()].submitted }
    }

    /// The latest work of every lane that is not known to be idle.
    pub(crate) fn unfinished(&self) -> Vec<Stamp> {
        let latest = (0..self.lanes.len() as u32).map(|index| self.latest(LaneId(index)));
        latest.filter(|&stamp| !self.is_complete(stamp)).collect()
    }

    #[inline]
    pub(crate) fn is_complete(&self, stamp: Stamp) -> bool {
        self.lanes[stamp.lane.index()].completed >= stamp.number
    }

    pub(crate) fn set_complete(&mut self, stamp: Stamp) {
        let lane = &mut self.lanes[stamp.lane.index()];
        lane.completed = lane.completed.max(stamp.number);
    }

    /// Whether new work on `lane` runs after `stamp` with no further wait.
    #[inline]
    pub(crate) fn follows(&self, lane: LaneId, stamp: Stamp) -> bool {
        stamp.lane == lane
            || self.is_complete(stamp)
            || self.lanes[lane.index()].waited.get(&stamp.lane).is_some_and(|&waited| waited >= stamp.number)
    }

    /// An event that fires no sooner than `stamp`, and the latest work that it covers.
    pub(crate) fn event_after(&mut self, bound: &Bound<'_>, stamp: Stamp) -> Result<(CUevent, Stamp)> {
        self.send_held(bound)?;
        let lane = &mut self.lanes[stamp.lane.index()];
        let event = match lane.event {
            Some(event) => event,
            None => *lane.event.insert(bound.create_event(CU_EVENT_DISABLE_TIMING)?),
        };
        // Closing a lane records or completes all its work, so a closed one needs nothing here.
        if let (true, Some(stream)) = (lane.recorded < stamp.number, lane.stream) {
            // SAFETY: both handles live as long as the lane is open, and the lock keeps it so.
            unsafe { call!(bound, cuEventRecord(event.get(), stream.get())) }?;
            lane.recorded = lane.submitted;
        }
        Ok((event.get(), Stamp { lane: stamp.lane, number: lane.recorded }))
    }

    /// Makes new work on `lane` run after `stamp`.
    #[inline]
    pub(super) fn order(&mut self, bound: &Bound<'_>, lane: LaneId, stamp: Stamp) -> Result<()> {
        if self.follows(lane, stamp) { Ok(()) } else { self.insert_wait(bound, lane, stamp) }
    }

    fn insert_wait(&mut self, bound: &Bound<'_>, lane: LaneId, stamp: Stamp) -> Result<()> {
        let (event, covered) = self.event_after(bound, stamp)?;
        // SAFETY: the caller keeps the lane open, and the event lives as long as the context.
        unsafe { call!(bound, cuStreamWaitEvent(self.stream(lane), event, 0)) }?;
        self.lanes[lane.index()].waited.insert(covered.lane, covered.number);
        Ok(())
    }

    /// Asks the driver, without waiting, which lanes have run dry.
    pub(crate) fn poll(&mut self, bound: &Bound<'_>) -> Result<()> {
        self.send_held(bound)?;
        self.lanes.iter_mut().try_for_each(|lane| lane.poll(bound))
    }

    pub(super) fn poll_one(&mut self, bound: &Bound<'_>, lane: LaneId) -> Result<()> {
        self.send_held(bound)?;
        self.lanes[lane.index()].poll(bound)
    }

    /// A closed lane whose work is done. Each call tries a few more, in turn.
    fn take_spare(&mut self, bound: &Bound<'_>) -> Option<usize> {
        for _ in 0..self.closed.len().min(4) {
            let id = self.closed.pop_front()?;
            if self.poll_one(bound, id).is_ok() && self.is_complete(self.latest(id)) {
                return Some(id.index());
            }
            self.closed.push_back(id);
        }
        None
    }

    /// Gives a stream a lane.
    pub(crate) fn open(&mut self, bound: &Bound<'_>, stream: CUstream, owns_stream: bool) -> LaneId {
        let index = self.take_spare(bound).unwrap_or_else(|| {
            self.lanes.push(Lane::default());
            self.lanes.len() - 1
        });
        let lane = &mut self.lanes[index];
        (lane.stream, lane.owns_stream, lane.is_private) = (Some(Handle::new(stream)), owns_stream, false);
        lane.waited.clear();
        LaneId(index as u32)
    }

    /// Gives a lane to a stream that this crate has just made.
    fn open_private(&mut self, bound: &Bound<'_>, stream: CUstream) -> LaneId {
        let lane = self.open(bound, stream, true);
        self.set_private(lane, true);
        lane
    }

    /// Parts a lane from its stream, leaving an event in its place. Returns the stream if it is ours to destroy.
    pub(crate) fn close(&mut self, bound: &Bound<'_>, id: LaneId) -> Option<CUstream> {
        let latest = self.latest(id);
        if !self.is_complete(latest) && self.event_after(bound, latest).is_err() {
            // With no event to stand for the work, it has to be over. If this fails as well, it is dead.
            // SAFETY: the lane is still open.
            _ = unsafe { call!(bound, cuStreamSynchronize(self.stream(id))) };
            self.set_complete(latest);
        }
        self.closed.push_back(id);
        let lane = &mut self.lanes[id.index()];
        lane.stream.take().filter(|_| lane.owns_stream).map(Handle::get)
    }

    pub(super) fn destroy_all(self, api: &Api) {
        for lane in self.lanes {
            // SAFETY: the context is ending, so nothing uses these handles again.
            unsafe {
                lane.event.map(|event| api.cuEventDestroy(event.get()));
                lane.stream.filter(|_| lane.owns_stream).map(|stream| api.cuStreamDestroy(stream.get()));
            }
        }
    }
}

impl Lane {
    fn poll(&mut self, bound: &Bound<'_>) -> Result<()> {
        let api = bound.api();
        let idle = match (self.stream, self.event) {
            _ if self.completed == self.submitted => true,
            // SAFETY: the lane is open, and the lock keeps it so.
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

impl Context {
    /// Makes a stream that does not synchronise with the null stream, and gives it a lane.
    pub(crate) fn open_lane(&self, priority: i32) -> Result<(LaneId, CUstream)> {
        let (bound, mut stream) = (self.bind()?, null_mut());
        // SAFETY: the pointer is to a live local.
        self.retry_when_full(|| unsafe {
            call!(bound, cuStreamCreateWithPriority(&mut stream, CU_STREAM_NON_BLOCKING, priority))
        })?;
        let lane = self.state().lanes.open_private(&bound, stream);
        Ok((lane, stream))
    }

    /// The first lane is the default one, and stays open as long as the context lives. The device's list of contexts is
    /// locked meanwhile, so no cache can be given back here.
    pub(crate) fn open_default_lane(&self) -> Result<()> {
        let (bound, mut stream) = (self.bind()?, null_mut());
        // SAFETY: the pointer is to a live local.
        unsafe { call!(bound, cuStreamCreateWithPriority(&mut stream, CU_STREAM_NON_BLOCKING, 0)) }?;
        self.state().lanes.open_private(&bound, stream);
        Ok(())
    }
}
