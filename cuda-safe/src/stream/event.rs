//! Events: points in a stream that can be waited for and timed.

use crate::context::{RawEvent, stack};
use crate::error::call;
use crate::state::{Driver, Stamp};
use crate::{Context, Error, Result, Stream};
use cuda_sys::*;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A point in a stream. An event is recorded when it is made, so it always stands for some work.
///
/// ```
/// use cuda_safe::{DeviceBuffer, Event};
///
/// let start = Event::record()?;
/// let _buffer = DeviceBuffer::<f32>::zeros(1 << 20)?;
/// println!("{:?}", Event::record()?.elapsed_since(&start)?);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CUevent")]
pub struct Event(Arc<Inner>);

struct Inner {
    raw: RawEvent,
    stamp: Stamp,
    /// The capture that it was recorded in, or 0.
    capture: u64,
}

impl Event {
    /// Marks the work that the current stream has now.
    #[doc(alias = "cuEventRecord")]
    pub fn record() -> Result<Self> {
        Stream::current()?.record()
    }

    /// An event that stands for the work up to `stamp`, or for work that we know nothing of if that is the default.
    pub(crate) fn from_parts(raw: RawEvent, stamp: Stamp) -> Self {
        Self(Arc::new(Inner { raw, stamp, capture: 0 }))
    }

    /// Fails unless it is from this capture, or for 0 from none.
    fn require_capture(&self, capture: u64) -> Result<()> {
        if self.0.capture != capture {
            return Err(Error::capture(
                "an event cannot cross the edge of a capture: one from inside only orders its branches",
            ));
        }
        Ok(())
    }

    /// The context that this event belongs to.
    pub fn context(&self) -> &Context {
        self.0.raw.context()
    }

    /// Waits for the work before this event.
    #[doc(alias = "cuEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        stack::refuse_in_capture("waiting for an event")?;
        self.require_capture(0)?;
        self.context().after_wait(self.0.raw.wait(self.0.stamp))
    }

    /// Whether the work before this event is complete.
    #[doc(alias = "query", alias = "cuEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        self.require_capture(0)?;
        let bound = self.context().bind()?;
        // SAFETY: the event is alive.
        let done = bound.ready("cuEventQuery", unsafe { bound.api().cuEventQuery(self.as_raw()) })?;
        if done {
            self.context().completed(&bound, &[self.0.stamp]);
        }
        Ok(done)
    }

    /// Waits for both events, and returns the device's time between them: zero if `start` came later.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the events are from different contexts, and [`Error::Capture`] if one is from a capture.
    #[doc(alias = "time_since", alias = "time_till", alias = "cuEventElapsedTime")]
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        self.context().require_same(start.context())?;
        start.synchronize()?;
        self.synchronize()?;
        let (bound, mut milliseconds) = (self.context().bind()?, 0.0);
        // SAFETY: the events are alive, and the pointer is to a live local.
        unsafe {
            match self.context().device().driver_version() >= (12, 8) {
                true => call!(bound, cuEventElapsedTime(&mut milliseconds, start.as_raw(), self.as_raw())),
                false => call!(bound, cuEventElapsedTime_v1(&mut milliseconds, start.as_raw(), self.as_raw())),
            }
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    /// The driver's handle, valid while this event lives. It must not be recorded again.
    pub fn as_raw(&self) -> CUevent {
        self.0.raw.get()
    }
}

/// # Events
impl Stream {
    /// Marks the work that this stream has now.
    pub fn record(&self) -> Result<Event> {
        let Some(branches) = stack::branches() else { return self.record_with(CU_EVENT_DEFAULT) };
        let (branch, raw) = (branches.fork(self)?, RawEvent::new(self.context(), CU_EVENT_DISABLE_TIMING)?);
        branch.recording_queue()?.record(&raw)?;
        Ok(Event(Arc::new(Inner { raw, stamp: Stamp::default(), capture: branches.id })))
    }

    pub(crate) fn record_with(&self, flags: u32) -> Result<Event> {
        let raw = RawEvent::new(self.context(), flags)?;
        let queue = self.queue("an event")?;
        queue.record(&raw)?;
        let stamp = queue.stamp();
        drop(queue);
        Ok(Event::from_parts(raw, stamp))
    }

    /// Makes later work on this stream wait for an event, which may be from another context or GPU.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if one is on the CPU and the other on a GPU. [`Error::Capture`] if the event would cross the
    /// edge of a capture.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_for_event(&self, event: &Event) -> Result<()> {
        let (here, there) = (self.context().device(), event.context().device());
        if !here.shares_driver_with(there) {
            return Err(Error::argument(format!("a stream on {here} cannot wait for an event on {there}")));
        }
        if let Some(branches) = stack::branches() {
            event.require_capture(branches.id)?;
            return branches.fork(self)?.wait_in_capture(&event.0.raw);
        }
        event.require_capture(0)?;
        let queue = self.queue("waiting for an event")?;
        // SAFETY: the stream and the event are alive and belong to one driver.
        unsafe { call!(queue, cuStreamWaitEvent(queue.stream(), event.as_raw(), 0)) }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({:p} in {:?})", self.as_raw(), self.context())
    }
}
