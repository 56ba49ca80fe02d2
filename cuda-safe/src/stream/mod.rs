//! Streams, events, host callbacks and futures.

mod branches;
mod callback;
mod event;
mod future;

pub(crate) use branches::Branches;
pub(crate) use callback::PanicReport;
pub use event::Event;
pub(crate) use event::RawEvent;
pub use future::{Completion, Download, OnStream};

use crate::context::{Bound, stack};
use crate::error::call;
use crate::order::{LaneId, Queue, Resource, Target};
use crate::process::{self, Handle};
use crate::{Context, Error, Pushed, Result};
use cuda_sys::*;
use std::fmt;
use std::sync::Arc;

/// A queue of device work. Work on different streams may overlap.
///
/// Streams order themselves: work that uses a buffer waits for the work on other streams that it conflicts with. Push
/// a stream to send this thread's work to it. Clones are the same stream, and dropping it does not wait.
///
/// ```
/// use cuda_safe::{DeviceBuffer, Stream};
///
/// let (first, second) = (Stream::new()?, Stream::new()?);
/// let buffer = first.with(|| DeviceBuffer::full(1000, 7u32))?;
/// let copy = second.with(|| buffer.try_clone())?; // waits for `first` by itself
/// assert_eq!(copy.to_vec()?, [7; 1000]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CUstream")]
pub struct Stream(Arc<Inner>);

struct Inner {
    context: Context,
    lane: LaneId,
    raw: Handle<CUstream_st>,
    panic: callback::PanicReport,
    /// The green context that the stream runs in, which must outlast the stream and its work.
    parent: Option<Arc<Resource>>,
}

impl Stream {
    /// A new stream in the current context. It does not synchronise with the null stream.
    #[doc(alias = "cuStreamCreate")]
    pub fn new() -> Result<Self> {
        Self::with_priority(0)
    }

    /// A new stream whose kernels start before those of streams with a higher number.
    /// The priority is clamped to [`Context::stream_priorities`].
    pub fn with_priority(priority: i32) -> Result<Self> {
        let context = Context::current()?;
        let (lane, raw) = context.open_lane(priority)?;
        Ok(Self::on_lane(context, lane, raw))
    }

    /// A new stream to record a graph for this one, which reports its callbacks' panics.
    pub(crate) fn stand_in(&self, priority: i32) -> Result<Self> {
        let (context, panic) = (self.context().clone(), self.0.panic.clone());
        let (lane, raw) = context.open_lane(priority)?;
        Ok(Self(Arc::new(Inner { context, lane, raw: Handle::new(raw), panic, parent: None })))
    }

    /// The stream that takes this thread's work in the current context.
    pub fn current() -> Result<Self> {
        Context::current()?.current_stream()
    }

    /// Submits work to a stream that another library owns. A null handle means the legacy default stream.
    ///
    /// # Safety
    ///
    /// `raw` is a stream of `context` that lives until the last clone of the result is dropped, and is not captured by
    /// its owner meanwhile.
    #[doc(alias = "ExternalStream")]
    pub unsafe fn borrow_raw(context: &Context, raw: CUstream) -> Result<Self> {
        Self::foreign(context, raw, false)
    }

    /// Takes over a stream, and destroys it with the last clone.
    ///
    /// # Safety
    ///
    /// `raw` came from `cuStreamCreate` in `context`, and nobody else destroys or captures it.
    pub unsafe fn from_raw(context: &Context, raw: CUstream) -> Result<Self> {
        Self::foreign(context, raw, !raw.is_null() && raw != CU_STREAM_LEGACY)
    }

    fn foreign(context: &Context, raw: CUstream, owned: bool) -> Result<Self> {
        if raw == CU_STREAM_PER_THREAD {
            return Err(Error::argument("the per-thread stream differs between threads, so it cannot be a `Stream`"));
        }
        let raw = if raw.is_null() { CU_STREAM_LEGACY } else { raw };
        let bound = context.bind()?;
        let lane = context.state().lanes.open(&bound, raw, owned);
        Ok(Self::on_lane(context.clone(), lane, raw))
    }

    fn on_lane(context: Context, lane: LaneId, raw: CUstream) -> Self {
        Self(Arc::new(Inner { context, lane, raw: Handle::new(raw), panic: Default::default(), parent: None }))
    }

    /// Takes over a stream of the green context that `parent` stands for. Dropping the last clone waits for its work.
    pub(crate) fn within(bound: &Bound<'_>, raw: CUstream, parent: Arc<Resource>) -> Self {
        let context = bound.context().clone();
        let lane = context.state().lanes.open(bound, raw, true);
        Self(Arc::new(Inner { context, lane, raw: Handle::new(raw), panic: Default::default(), parent: Some(parent) }))
    }

    /// Sends this thread's work to this stream, and makes its context current, until the guard drops.
    pub fn push(&self) -> Result<Pushed> {
        stack::push(self.context(), Some(self), false)
    }

    /// Runs `work` with this stream pushed. It does not wait for the device.
    pub fn with<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.try_with(work)
    }

    /// [`with`](Self::with) for work with an error type of its own.
    pub fn try_with<R, E: From<Error>>(&self, work: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
        let _pushed = self.push()?;
        work()
    }

    /// The context that this stream belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The stream's priority. Lower numbers run first.
    pub fn priority(&self) -> Result<i32> {
        let (bound, mut priority) = (self.context().bind()?, 0);
        // SAFETY: the stream is alive, and the pointer is to a live local.
        unsafe { call!(bound, cuStreamGetPriority(self.0.raw.get(), &mut priority)) }?;
        Ok(priority)
    }

    /// Waits for all work on this stream.
    ///
    /// # Errors
    ///
    /// The work faulted, a [callback](Self::add_callback) panicked, or this thread is capturing.
    #[doc(alias = "cuStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        stack::refuse_in_capture("waiting for a stream")?;
        let bound = self.context().after_wait(self.context().bind())?;
        self.context().wait_for_lane(&bound, self.lane())?;
        self.0.panic.take()
    }

    /// Whether all work on this stream is complete.
    #[doc(alias = "query", alias = "cuStreamQuery")]
    pub fn is_done(&self) -> Result<bool> {
        let queue = self.queue("querying a stream")?;
        // SAFETY: the stream is alive.
        let done = queue.bound.ready("cuStreamQuery", unsafe { queue.api().cuStreamQuery(self.0.raw.get()) })?;
        let stamp = queue.stamp();
        let Queue { state, bound, .. } = queue;
        drop(state);
        if done {
            self.context().completed(&bound, &[stamp]);
        }
        Ok(done)
    }

    /// Makes later work on this stream wait for the work that `other` has now, also what was submitted by raw calls.
    ///
    /// Buffers need none of this. It is for memory that another library works on.
    #[doc(alias = "wait_stream")]
    pub fn wait_for(&self, other: &Stream) -> Result<()> {
        if stack::branches().is_some() {
            return self.wait_for_event(&other.record()?);
        }
        if self.context() != other.context() {
            return self.wait_for_event(&other.record_with(CU_EVENT_DISABLE_TIMING)?);
        }
        let stamp = other.queue("waiting for a stream")?.stamp();
        self.queue("waiting for a stream")?.after(stamp)
    }

    /// The driver's handle, valid while this stream lives. From now on, no [`batch`](crate::batch()) holds its launches back.
    #[doc(alias = "handle")]
    pub fn as_raw(&self) -> CUstream {
        let share = |stream: &Self| {
            stream.context().state().lanes.set_private(stream.lane(), false);
            // A failure stays with the context, and the next work in it returns that.
            _ = stream.context().send_held();
        };
        if process::may_call_driver() {
            share(self);
        } else {
            let stream = self.clone();
            process::clean_up_elsewhere(move || share(&stream));
        }
        self.0.raw.get()
    }

    #[inline]
    pub(crate) fn lane(&self) -> LaneId {
        self.0.lane
    }

    /// Begins a piece of work on this very stream. A graph cannot record `what`.
    pub(crate) fn queue(&self, what: &str) -> Result<Queue<'_>> {
        stack::refuse_in_capture(what)?;
        self.context().queue_on(Target { lane: self.lane(), capturing: false })
    }
}

impl Context {
    /// The stream that takes work while none is pushed. It is an ordinary stream, not CUDA's null stream.
    pub fn default_stream(&self) -> Result<Stream> {
        process::usable()?;
        let state = self.state();
        let (raw, panic) = (Handle::new(state.lanes.stream(LaneId::DEFAULT)), state.default_panic.clone());
        drop(state);
        Ok(Stream(Arc::new(Inner { context: self.clone(), lane: LaneId::DEFAULT, raw, panic, parent: None })))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.lane == LaneId::DEFAULT {
            return;
        }
        let (context, lane, parent) = (self.context.clone(), self.lane, self.parent.take());
        let close = move || {
            let Some(bound) = context.bind_for_drop() else { return };
            if parent.is_some() {
                _ = context.wait_for_lane(&bound, lane);
            }
            let owned = context.state().lanes.close(&bound, lane);
            // SAFETY: the stream is ours and the lane has let go of it. The driver lets its work finish.
            owned.map(|stream| unsafe { bound.api().cuStreamDestroy(stream) });
            drop(parent);
        };
        if process::may_call_driver() { close() } else { process::clean_up_elsewhere(close) }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.context() == other.context() && self.lane() == other.lane()
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:p} in {:?})", self.0.raw.get(), self.context())
    }
}
