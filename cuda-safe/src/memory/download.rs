//! A copy to the host as a future.

use super::{Memory, PinnedBuffer};
use crate::context::stack;
use crate::transfer::Span;
use crate::{Completion, Element, Result};
use cuda_sys::CU_EVENT_DISABLE_TIMING;
use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll, ready};

/// A copy to the host that is under way. Await it, or [`wait`](Self::wait) for it.
///
/// It owns the memory that the device writes, so dropping or forgetting it is harmless.
#[must_use = "the values are lost unless it is awaited"]
pub struct Download<T> {
    buffer: PinnedBuffer<T>,
    done: Completion,
}

impl<T: Element> Download<T> {
    /// The span holds whole elements, and a fault flag of `flagged` goes with them.
    pub(super) fn start(source: Span<'_>, flagged: Option<&Memory>) -> Result<Self> {
        stack::refuse_in_capture("a read to the host")?;
        let buffer = PinnedBuffer::uninit_in(source.context(), source.bytes() / size_of::<T>())?;
        buffer.as_slice().span().copy_from(source)?;
        buffer.as_slice().memory().overwritten(source.bytes(), flagged)?;
        let done = buffer.context().current_stream()?.record_with(CU_EVENT_DISABLE_TIMING)?.into_future();
        Ok(Self { buffer, done })
    }

    /// Blocks until the values are there.
    pub fn wait(self) -> Result<Vec<T>> {
        self.done.event().synchronize()?;
        self.buffer.to_vec()
    }

    /// The pinned memory that the values arrive in, which saves copying them to a `Vec`.
    pub fn into_pinned(self) -> PinnedBuffer<T> {
        self.buffer
    }
}

impl<T: Element> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Download").field(&self.buffer).finish()
    }
}

impl<T> Unpin for Download<T> {}

impl<T: Element> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.done).poll(task))?;
        Poll::Ready(self.buffer.to_vec())
    }
}
