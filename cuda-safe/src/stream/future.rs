//! Futures that need no particular runtime.
//!
//! One thread watches the events that tasks wait for. A host callback would stall its stream, and would never come after
//! a fault.

use super::Event;
use crate::process::lock;
use crate::{Error, Result, Stream};
use cuda_sys::CU_EVENT_DISABLE_TIMING;
use std::fmt;
use std::future::Future;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

/// The watcher looks again after an eighth of the time waited so far, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_micros(10), Duration::from_millis(1));

struct Watch {
    event: Event,
    waker: Waker,
    since: Instant,
}

fn watch(new: Weak<Watch>) -> Result<()> {
    static WATCHER: Mutex<Option<mpsc::Sender<Weak<Watch>>>> = Mutex::new(None);
    let mut watcher = lock(&WATCHER);
    if watcher.as_ref().is_none_or(|sender| sender.send(new.clone()).is_err()) {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().name("cuda-safe-futures".into());
        let started = thread.spawn(move || run_watcher(vec![new], &receiver));
        started.map_err(|error| Error::io("cannot start the thread that wakes futures", error))?;
        *watcher = Some(sender);
    }
    Ok(())
}

fn run_watcher(mut watches: Vec<Weak<Watch>>, new: &mpsc::Receiver<Weak<Watch>>) {
    loop {
        let mut pause = PAUSES.1;
        watches.retain(|watch| {
            let Some(watch) = watch.upgrade() else { return false };
            if let Ok(false) = watch.event.is_done() {
                pause = pause.min(watch.since.elapsed() / 8);
                return true;
            }
            // One task's faulty waker must not strand the others.
            _ = catch_unwind(AssertUnwindSafe(|| watch.waker.wake_by_ref()));
            false
        });
        let next = if watches.is_empty() { new.recv().ok() } else { new.recv_timeout(pause.max(PAUSES.0)).ok() };
        watches.extend(next.into_iter().chain(new.try_iter()));
    }
}

/// A future that is ready once some device work is complete or has failed. Dropping it does not cancel the work.
#[must_use = "futures do nothing unless awaited"]
pub struct Completion {
    event: Event,
    watch: Option<Arc<Watch>>,
    stream: Option<Stream>,
}

impl Completion {
    pub(crate) fn event(&self) -> &Event {
        &self.event
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Completion").field(&self.event).finish()
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<()>> {
        if self.event.context().after_wait(self.event.is_done())? {
            return Poll::Ready(self.stream.as_ref().map_or(Ok(()), |stream| stream.panic_report().take()));
        }
        // A fresh watch replaces the last, which the watcher then forgets.
        let since = self.watch.as_ref().map_or_else(Instant::now, |watch| watch.since);
        let new = Arc::new(Watch { event: self.event.clone(), waker: task.waker().clone(), since });
        watch(Arc::downgrade(self.watch.insert(new)))?;
        Poll::Pending
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: self, watch: None, stream: None }
    }
}

/// The future that [`Stream::run`] returns.
#[must_use = "futures do nothing unless awaited"]
pub struct OnStream<F> {
    stream: Stream,
    future: Pin<Box<F>>,
}

impl<F> fmt::Debug for OnStream<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OnStream").field(&self.stream).finish()
    }
}

impl<R, F: Future<Output = Result<R>>> Future for OnStream<F> {
    type Output = Result<R>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<R>> {
        let _pushed = self.stream.push()?;
        self.future.as_mut().poll(task)
    }
}

/// # Futures
impl Stream {
    /// A future for the work that this stream has now: the asynchronous [`synchronize`](Self::synchronize).
    pub fn completion(&self) -> Result<Completion> {
        Ok(Completion { event: self.record_with(CU_EVENT_DISABLE_TIMING)?, watch: None, stream: Some(self.clone()) })
    }

    /// The asynchronous [`with`](Self::with): pushes this stream whenever `future` is polled, on whichever thread.
    ///
    /// ```
    /// use cuda_safe::{DeviceBuffer, Result, Stream};
    ///
    /// async fn round_trip(values: &[f32]) -> Result<Vec<f32>> {
    ///     Stream::new()?.run(async { DeviceBuffer::from_slice(values)?.to_vec_async()?.await }).await
    /// }
    /// ```
    pub fn run<R, F: Future<Output = Result<R>>>(&self, future: F) -> OnStream<F> {
        OnStream { stream: self.clone(), future: Box::pin(future) }
    }
}
