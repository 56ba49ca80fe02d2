//! What a context and its stack need of a stream: its timeline, and its lifetime. `stream` has the rest.

use super::{Context, Resource};
use crate::error::call;
use crate::process::{self, Handle, lock};
use crate::state::TimelineId;
use crate::{Error, Result};
use cuda_sys::*;
use std::fmt;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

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
    timeline: TimelineId,
    raw: Handle<CUstream_st>,
    panic: PanicReport,
    /// The green context that the stream runs in, which must outlast the stream and its work.
    parent: Option<Arc<Resource>>,
}

/// The message of a stream's first callback that panicked, until it is reported.
#[derive(Clone, Default)]
pub(crate) struct PanicReport(Arc<Mutex<Option<String>>>);

impl PanicReport {
    /// Keeps the message unless there is one already.
    pub(crate) fn set(&self, message: &str) {
        lock(&self.0).get_or_insert_with(|| message.into());
    }

    pub(crate) fn take(&self) -> Result<()> {
        let report = |panic| Err(Error::Callback { message: format!("a host callback panicked: {panic}") });
        lock(&self.0).take().map_or(Ok(()), report)
    }
}

/// # Properties
impl Stream {
    /// Takes over an open timeline, and closes it with the last clone.
    pub(crate) fn on_timeline(
        context: Context,
        (timeline, raw): (TimelineId, CUstream),
        panic: PanicReport,
        parent: Option<Arc<Resource>>,
    ) -> Self {
        Self(Arc::new(Inner { context, timeline, raw: Handle::new(raw), panic, parent }))
    }

    /// The context that this stream belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    #[inline]
    pub(crate) fn timeline(&self) -> TimelineId {
        self.0.timeline
    }

    /// The driver's handle, for this crate alone.
    pub(crate) fn handle(&self) -> CUstream {
        self.0.raw.get()
    }

    pub(crate) fn panic_report(&self) -> &PanicReport {
        &self.0.panic
    }
}

/// # Streams and waiting
impl Context {
    /// Makes a stream that does not synchronise with the null stream, and gives it a timeline.
    pub(crate) fn open_timeline(&self, priority: i32) -> Result<(TimelineId, CUstream)> {
        let (bound, mut stream) = (self.bind()?, null_mut());
        // SAFETY: the pointer is to a live local.
        self.retry_when_full(|| unsafe {
            call!(bound, cuStreamCreateWithPriority(&mut stream, CU_STREAM_NON_BLOCKING, priority))
        })?;
        let timeline = self.state().timelines.open_private(&bound, stream);
        Ok((timeline, stream))
    }

    /// The first timeline is the default one, and stays open as long as the context lives. The device's list of
    /// contexts is locked meanwhile, so no cache can be given back here.
    pub(super) fn open_default_timeline(&self) -> Result<()> {
        let (bound, mut stream) = (self.bind()?, null_mut());
        // SAFETY: the pointer is to a live local.
        unsafe { call!(bound, cuStreamCreateWithPriority(&mut stream, CU_STREAM_NON_BLOCKING, 0)) }?;
        self.state().timelines.open_private(&bound, stream);
        Ok(())
    }

    /// The stream that takes work while none is pushed. It is an ordinary stream, not CUDA's null stream.
    pub fn default_stream(&self) -> Result<Stream> {
        process::usable()?;
        let raw = self.state().timelines.stream(TimelineId::DEFAULT);
        Ok(Stream::on_timeline(self.clone(), (TimelineId::DEFAULT, raw), self.0.default_panic.clone(), None))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.timeline == TimelineId::DEFAULT {
            return;
        }
        let (context, timeline, parent) = (self.context.clone(), self.timeline, self.parent.take());
        let close = move || {
            let Some(bound) = context.bind_for_drop() else { return };
            if parent.is_some() {
                _ = context.wait_for_timeline(&bound, timeline);
            }
            let owned = context.state().timelines.close(&bound, timeline);
            // SAFETY: the stream is ours and the timeline has let go of it. The driver lets its work finish.
            owned.map(|stream| unsafe { bound.api().cuStreamDestroy(stream) });
            drop(parent);
        };
        if process::may_call_driver() { close() } else { process::clean_up_elsewhere(close) }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.context() == other.context() && self.timeline() == other.timeline()
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:p} in {:?})", self.0.raw.get(), self.context())
    }
}
