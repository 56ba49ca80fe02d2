//! The two places where the driver must not be called: a forked child, and a host callback.

use crate::{Error, Result};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

static FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// From now on, a forked child knows that it is one.
pub(crate) fn watch_for_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Relaxed);
        }
        static WATCH: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic, which is allowed between fork and exec.
        WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// Whether this thread may call the driver and take a context's lock.
#[inline]
pub(crate) fn may_call_driver() -> bool {
    !is_forked() && !IN_CALLBACK.get()
}

/// [`may_call_driver`], with the reason as an error.
#[inline]
pub(crate) fn usable() -> Result<()> {
    if may_call_driver() { Ok(()) } else { Err(refusal()) }
}

#[cold]
fn refusal() -> Error {
    if is_forked() {
        return Error::Forked;
    }
    Error::Callback { message: "a host callback cannot use the device: send the work to another thread".into() }
}

/// Marks this thread as being inside a host callback, or no longer.
pub(crate) fn set_in_callback(inside: bool) {
    IN_CALLBACK.set(inside);
}

/// Runs the clean-up of a drop that happened where the driver must not be called.
///
/// From a callback it goes to another thread. In a forked child it is leaked: the parent owns the resources.
#[cold]
pub(crate) fn clean_up_elsewhere(clean_up: impl FnOnce() + Send + 'static) {
    type Job = Box<dyn FnOnce() + Send>;
    static CLEANER: OnceLock<Option<mpsc::Sender<Job>>> = OnceLock::new();
    let start = || {
        let (sender, jobs) = mpsc::channel::<Job>();
        let thread = std::thread::Builder::new().name("cuda-safe-cleaner".into());
        thread.spawn(move || jobs.iter().for_each(|job| job())).ok().map(|_| sender)
    };
    match if is_forked() { &None } else { CLEANER.get_or_init(start) } {
        Some(cleaner) => std::mem::forget(cleaner.send(Box::new(clean_up))),
        None => std::mem::forget(clean_up),
    }
}

/// Tells the user something on standard error, which may be closed.
pub(crate) fn notice(text: &str) {
    _ = std::io::Write::write_all(&mut std::io::stderr(), format!("cuda-safe: {text}\n").as_bytes());
}

/// Locks, also after a panic elsewhere: no user code runs under our locks, and drops must go on working.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fills `cell` on first use. A failure is not kept, so that the next call tries again.
pub(crate) fn keep<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    usable()?;
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

/// A driver handle or host address that may move between threads.
pub(crate) struct Handle<T>(*mut T);

// SAFETY: it is only an address. Whoever uses it does so in an unsafe block of their own.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    pub(crate) fn new(raw: *mut T) -> Self {
        Self(raw)
    }

    pub(crate) fn get(self) -> *mut T {
        self.0
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}
