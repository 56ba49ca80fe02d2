//! The branches of a capture that forks and joins.
//!
//! A user's stream never captures, since other threads may go on using it. A new stream stands in for it.

use crate::context::stack::Branches;
use crate::context::{Queue, RawEvent};
use crate::error::call;
use crate::state::Target;
use crate::{Result, Stream};
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

impl Stream {
    /// Begins a piece of work on a stream that records a graph.
    pub(super) fn recording_queue(&self) -> Result<Queue<'_>> {
        self.context().queue_on(Target { timeline: self.timeline(), capturing: true })
    }

    /// Makes `branch` a part of the capture that began on this stream.
    fn add_branch(&self, branch: &Stream) -> Result<()> {
        let bound = self.context().bind()?;
        self.context().state().add_branch(&bound, self.timeline(), branch.timeline());
        Ok(())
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
        origin.recording_queue()?.record(&start)?;
        origin.add_branch(&origin)?;
        Ok(Self { id: NEXT_ID.fetch_add(1, Relaxed), start, streams: RefCell::new(vec![(outer, origin)]) })
    }

    fn origin(&self) -> Stream {
        self.streams.borrow()[0].1.clone()
    }

    /// The stand-in of a stream, which forks from the start if it is new.
    pub(crate) fn fork(&self, stream: &Stream) -> Result<Stream> {
        if let Some(known) = self.find(stream) {
            return Ok(known);
        }
        let origin = self.origin();
        origin.context().require_same(stream.context())?;
        let stand_in = stream.stand_in(stream.priority()?)?;
        origin.add_branch(&stand_in)?;
        // Kept also on failure, since the capture now knows its timeline.
        self.streams.borrow_mut().push((stream.clone(), stand_in.clone()));
        stand_in.wait_in_capture(&self.start).map(|()| stand_in)
    }

    /// Makes the origin wait for every branch, without which the capture cannot end.
    pub(crate) fn join(&self) -> Result<()> {
        let origin = self.origin();
        self.streams.borrow()[1..].iter().try_for_each(|(_, branch)| {
            branch.recording_queue()?.record(&self.start)?;
            origin.wait_in_capture(&self.start)
        })
    }
}
