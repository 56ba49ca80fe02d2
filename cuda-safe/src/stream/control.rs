//! Making a stream, sending work to it and waiting for it.

use crate::context::{Bound, PanicReport, Queue, Resource, stack};
use crate::error::call;
use crate::state::{Driver, Target};
use crate::{Context, Error, Pushed, Result, Stream, process};
use cuda_sys::*;
use std::sync::Arc;

/// # Constructors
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
        let opened = context.open_timeline(priority)?;
        Ok(Self::on_timeline(context, opened, PanicReport::default(), None))
    }

    /// A new stream to record a graph for this one, which reports its callbacks' panics.
    pub(crate) fn stand_in(&self, priority: i32) -> Result<Self> {
        let opened = self.context().open_timeline(priority)?;
        Ok(Self::on_timeline(self.context().clone(), opened, self.panic_report().clone(), None))
    }

    /// The stream that takes this thread's work in the current context.
    pub fn current() -> Result<Self> {
        Context::current()?.current_stream()
    }

    /// Submits work to a stream that another library owns. A null handle means the legacy default stream.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for the per-thread stream.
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
    /// # Errors
    ///
    /// [`Error::Argument`] for the per-thread stream.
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
        let timeline = context.state().timelines.open(&bound, raw, owned);
        Ok(Self::on_timeline(context.clone(), (timeline, raw), PanicReport::default(), None))
    }

    /// Takes over a stream of the green context that `parent` stands for. Dropping the last clone waits for its work.
    pub(crate) fn within(bound: &Bound<'_>, raw: CUstream, parent: Arc<Resource>) -> Self {
        let context = bound.context().clone();
        let timeline = context.state().timelines.open(bound, raw, true);
        Self::on_timeline(context, (timeline, raw), PanicReport::default(), Some(parent))
    }
}

/// # Sending work and waiting for it
impl Stream {
    /// Sends this thread's work to this stream, and makes its context current, until the guard drops.
    pub fn push(&self) -> Result<Pushed> {
        if let Some(branches) = stack::branches()
            && self.context().is_capturing()
        {
            self.context().usable()?;
            branches.fork(self)?;
        }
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

    /// The stream's priority. Lower numbers run first.
    pub fn priority(&self) -> Result<i32> {
        let (bound, mut priority) = (self.context().bind()?, 0);
        // SAFETY: the stream is alive, and the pointer is to a live local.
        unsafe { call!(bound, cuStreamGetPriority(self.handle(), &mut priority)) }?;
        Ok(priority)
    }

    /// Waits for all work on this stream.
    ///
    /// # Errors
    ///
    /// The fault of any of that work, [`Error::Callback`] if a [callback](Self::add_callback) panicked, and
    /// [`Error::Capture`] if this thread is capturing.
    #[doc(alias = "cuStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        stack::refuse_in_capture("waiting for a stream")?;
        let bound = self.context().after_wait(self.context().bind())?;
        self.context().wait_for_timeline(&bound, self.timeline())?;
        self.panic_report().take()
    }

    /// Whether all work on this stream is complete.
    #[doc(alias = "query", alias = "cuStreamQuery")]
    pub fn is_done(&self) -> Result<bool> {
        let queue = self.queue("querying a stream")?;
        // SAFETY: the stream is alive.
        let done = queue.bound.ready("cuStreamQuery", unsafe { queue.api().cuStreamQuery(self.handle()) })?;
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
            stream.context().state().timelines.set_private(stream.timeline(), false);
            // A failure stays with the context, and the next work in it returns that.
            _ = stream.context().send_held();
        };
        if process::may_call_driver() {
            share(self);
        } else {
            let stream = self.clone();
            process::clean_up_elsewhere(move || share(&stream));
        }
        self.handle()
    }

    /// Begins a piece of work on this very stream. A graph cannot record `what`.
    pub(crate) fn queue(&self, what: &str) -> Result<Queue<'_>> {
        stack::refuse_in_capture(what)?;
        self.context().queue_on(Target { timeline: self.timeline(), capturing: false })
    }
}
