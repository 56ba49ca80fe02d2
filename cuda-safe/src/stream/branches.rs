//! The branches of a capture that forks and joins.
//!
//! A user's stream never captures, since other threads may go on using it. A new stream stands in for it.

use super::{RawEvent, Stream};
use crate::Result;
use crate::error::call;
use crate::order::{Queue, Target};
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Branches {
    /// No other capture has it, and it is never 0.
    pub(super) id: u64,
    /// Stands for the capture's start, where each branch begins.
    start: RawEvent,
    /// Each stream with its stand-in. The first stand-in is the stream that began the capture.
    streams: RefCell<Vec<(Stream, Stream)>>,
}

impl Stream {
    /// Begins a piece of work on a stream that records a graph.
    pub(super) fn recording_queue(&self) -> Result<Queue<'_>> {
        self.context().queue_on(Target { lane: self.lane(), capturing: true })
    }

    pub(super) fn wait_in_capture(&self, event: &RawEvent) -> Result<()> {
        let queue = self.recording_queue()?;
        // SAFETY: the stream and the event are alive.
        unsafe { call!(queue, cuStreamWaitEvent(queue.stream(), event.get(), 0)) }
    }
}

impl Branches {
    /// `origin` has just begun to capture, and stands in for `outer`.
    pub(crate) fn new(outer: Stream, origin: Stream) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let start = RawEvent::new(origin.context(), cuda_sys::CU_EVENT_DISABLE_TIMING)?;
        start.record(&origin.recording_queue()?)?;
        origin.context().add_branch(origin.lane(), origin.lane())?;
        Ok(Self { id: NEXT_ID.fetch_add(1, Relaxed), start, streams: RefCell::new(vec![(outer, origin)]) })
    }

    fn origin(&self) -> Stream {
        self.streams.borrow()[0].1.clone()
    }

    /// The stand-in of a stream that has a branch.
    pub(crate) fn find(&self, stream: &Stream) -> Option<Stream> {
        let streams = self.streams.borrow();
        streams.iter().find(|(user, stand_in)| user == stream || stand_in == stream).map(|pair| pair.1.clone())
    }

    /// The stand-in of a stream, which forks from the start if it is new.
    pub(crate) fn fork(&self, stream: &Stream) -> Result<Stream> {
        if let Some(known) = self.find(stream) {
            return Ok(known);
        }
        let origin = self.origin();
        origin.context().require_same(stream.context())?;
        let stand_in = stream.stand_in(stream.priority()?)?;
        origin.context().add_branch(origin.lane(), stand_in.lane())?;
        // Kept also on failure, since the capture now knows its lane.
        self.streams.borrow_mut().push((stream.clone(), stand_in.clone()));
        stand_in.wait_in_capture(&self.start).map(|()| stand_in)
    }

    /// Makes the origin wait for every branch, without which the capture cannot end.
    pub(crate) fn join(&self) -> Result<()> {
        let origin = self.origin();
        self.streams.borrow()[1..].iter().try_for_each(|(_, branch)| {
            self.start.record(&branch.recording_queue()?)?;
            origin.wait_in_capture(&self.start)
        })
    }
}
