//! Running Rust code at a point in a stream.

use crate::context::{PanicReport, Resource, stack};
use crate::error::call;
use crate::process::{self, lock};
use crate::{Error, Result, Stream};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::without_provenance_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Callback {
    work: Box<dyn FnMut() + Send>,
    /// It is a node of a graph, and stays until that is dropped.
    repeats: bool,
    panic: PanicReport,
}

/// Callbacks that have not run. The driver gets only a number, since after a fault nothing tells whether it still will.
static PENDING: Mutex<BTreeMap<usize, Callback>> = Mutex::new(BTreeMap::new());

fn take(id: usize) -> Option<Callback> {
    lock(&PENDING).remove(&id)
}

extern "C" fn run(id: *mut c_void) {
    let Some(mut callback) = take(id.addr()) else { return };
    let panic = callback.panic.clone();
    process::set_in_callback(true);
    let outcome = catch_unwind(AssertUnwindSafe(&mut callback.work));
    if callback.repeats {
        // The launches of a graph never overlap, so it was not missed meanwhile.
        lock(&PENDING).insert(id.addr(), callback);
    }
    if let Err(payload) = outcome {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        panic.set(text.unwrap_or("no message"));
        // Dropping the payload can panic in turn.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
    process::set_in_callback(false);
}

/// # Host callbacks
impl Stream {
    /// Runs `work` on a driver thread after the stream's earlier work. Later work waits until it returns.
    ///
    /// Inside it, calls that need the device return [`Error::Callback`], but anything may be dropped. It must not wait
    /// for a thread that uses the device: the driver's calls can wait for all streams, and that would deadlock.
    ///
    /// A panic is caught, and the stream's next [`synchronize`](Self::synchronize) reports it. After a fault, `work` is
    /// dropped unrun by the wait that reports the fault.
    ///
    /// ```
    /// let (stream, (sender, receiver)) = (cuda_safe::Stream::new()?, std::sync::mpsc::channel());
    /// stream.add_callback(move || _ = sender.send("done"))?;
    /// stream.synchronize()?;
    /// assert_eq!(receiver.try_recv(), Ok("done"));
    /// # Ok::<(), cuda_safe::Error>(())
    /// ```
    #[doc(alias = "cuLaunchHostFunc", alias = "launch_host_func")]
    pub fn add_callback(&self, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut work = Some(work);
        self.queue_callback(Box::new(move || work.take().map_or((), |work| work())), None)
    }

    /// [`add_callback`](Self::add_callback) for a capture: `work` runs at each launch of the graph, and is dropped with it.
    ///
    /// # Errors
    ///
    /// [`Error::Capture`] unless this thread is capturing in the stream's context.
    #[doc(alias = "cuGraphAddHostNode")]
    pub fn add_graph_callback(&self, work: impl FnMut() + Send + 'static) -> Result<()> {
        if !self.context().is_capturing() {
            return Err(Error::capture("a graph's callback is added inside its capture: elsewhere use add_callback"));
        }
        let recording =
            stack::branches().map_or_else(|| self.context().current_stream(), |branches| branches.fork(self))?;
        self.queue_callback(Box::new(work), Some(&recording))
    }

    fn queue_callback(&self, work: Box<dyn FnMut() + Send>, recording: Option<&Stream>) -> Result<()> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        self.context().usable()?;
        let id = NEXT_ID.fetch_add(1, Relaxed);
        lock(&PENDING).insert(id, Callback { work, repeats: recording.is_some(), panic: self.panic_report().clone() });
        let resource = Resource::new(self.context(), move |_| drop(take(id)));
        let mut queue = recording.map_or_else(|| self.queue("a host callback"), Stream::recording_queue)?;
        queue.read(&resource)?;
        // SAFETY: the stream is alive, and `run` takes any number.
        unsafe { call!(queue, cuLaunchHostFunc(queue.stream(), Some(run), without_provenance_mut(id))) }
    }
}
