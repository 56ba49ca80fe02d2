//! Running Rust code at a point in a stream.

use crate::error::call;
use crate::order::Resource;
use crate::process::{self, lock};
use crate::{Error, Result, Stream};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

/// The message of a stream's first callback that panicked, until it is reported.
#[derive(Clone, Default)]
pub(crate) struct PanicReport(Arc<Mutex<Option<String>>>);

impl PanicReport {
    pub(super) fn take(&self) -> Result<()> {
        let report = |panic| Err(Error::Callback { message: format!("a host callback panicked: {panic}") });
        lock(&self.0).take().map_or(Ok(()), report)
    }
}

struct Callback {
    work: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    panic: PanicReport,
}

/// # Safety
///
/// `callback` points to a live [`Callback`].
unsafe extern "C" fn run(callback: *mut c_void) {
    // SAFETY: the caller's promise.
    let callback = unsafe { &*callback.cast::<Callback>() };
    let Some(work) = lock(&callback.work).take() else { return };
    process::set_in_callback(true);
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        lock(&callback.panic.0).get_or_insert_with(|| text.unwrap_or("no message").into());
        // Dropping the payload can panic in turn.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
    process::set_in_callback(false);
}

impl Stream {
    /// Runs `work` on a driver thread after the stream's earlier work. Later work waits until it returns.
    ///
    /// Inside it, calls that need the device return [`Error::Callback`], but anything may be dropped. A panic is caught,
    /// and the stream's next [`synchronize`](Self::synchronize) reports it. After a fault, `work` is dropped unrun.
    #[doc(alias = "cuLaunchHostFunc", alias = "launch_host_func")]
    pub fn add_callback(&self, work: impl FnOnce() + Send + 'static) -> Result<()> {
        self.context().usable()?;
        let callback = Arc::new(Callback { work: Mutex::new(Some(Box::new(work))), panic: self.0.panic.clone() });
        let pointer = Arc::as_ptr(&callback);
        let resource = Resource::new(self.context(), move |_| drop(callback));
        let mut queue = self.queue("a host callback")?;
        queue.read(&resource)?;
        // SAFETY: the resource keeps the callback alive until this work is complete (invariant 3).
        unsafe { call!(queue, cuLaunchHostFunc(queue.stream(), Some(run), pointer.cast_mut().cast())) }
    }
}
