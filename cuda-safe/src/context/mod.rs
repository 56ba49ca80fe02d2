//! Contexts: making and binding them, and all that takes their lock to order work, wait for it or allocate.

pub(crate) mod batch;
mod event;
mod launches;
mod pressure;
mod queue;
mod resource;

// In the order in which rustdoc shows their methods.
pub(crate) mod stack;
mod stream;
mod wait;
mod pool;
mod settings;
mod create;

pub(crate) use create::Origin;
pub(crate) use event::RawEvent;
pub(crate) use queue::Queue;
pub(crate) use resource::Resource;
pub use settings::{CacheConfig, Limit, MemoryInfo};
pub use stack::Pushed;
pub(crate) use stream::PanicReport;
pub use stream::Stream;
pub(crate) use wait::HostGuard;

use crate::error::check;
use crate::process::{self, Handle, lock};
use crate::state::{Driver, State};
use crate::{Device, Error, Result};
use cuda_sys::*;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, Weak};

/// An address space on a device, with its memory pool, streams and loaded code.
///
/// Clones are the same context. Every buffer, stream and kernel keeps its context alive and binds it for each call, so
/// all of them work on any thread and in any drop order. The last handle waits for the device and frees everything.
///
/// ```
/// use cuda_safe::{Device, DeviceBuffer};
///
/// let context = Device::auto()?.create_context()?;
/// let buffer = context.with(|| DeviceBuffer::from_slice(&[1, 2, 3]))?;
/// drop(context);
/// assert_eq!(buffer.to_vec()?, [1, 2, 3]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CUcontext")]
pub struct Context(Arc<Inner>);

struct Inner {
    device: Device,
    api: &'static Api,
    raw: Handle<CUctx_st>,
    origin: Origin,
    poison: OnceLock<Error>,
    /// The same fault with the name of its kernel, where check mode found that out.
    blame: OnceLock<Error>,
    state: Mutex<State>,
    /// Signalled when a wait for the whole context ends.
    synchronized: Condvar,
    /// Shared by all handles to the default stream.
    default_panic: PanicReport,
}

/// A context that may have ended.
#[derive(Clone)]
pub(crate) struct WeakContext(Weak<Inner>);

impl WeakContext {
    pub(crate) fn upgrade(&self) -> Option<Context> {
        self.0.upgrade().map(Context)
    }

    pub(crate) fn is(&self, context: &Context) -> bool {
        self.0.as_ptr() == Arc::as_ptr(&context.0)
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// # Properties
impl Context {
    /// The device that this context is on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The fault that ended this context's work, if there was one. Every later call returns it.
    #[inline]
    pub fn poisoned(&self) -> Option<&Error> {
        self.0.poison.get().map(|cause| self.0.blame.get().unwrap_or(cause))
    }

    /// The driver's handle, valid while this context lives.
    #[doc(alias = "handle")]
    pub fn as_raw(&self) -> CUcontext {
        self.0.raw.get()
    }

    #[inline]
    pub(crate) fn api(&self) -> &'static Api {
        self.0.api
    }

    /// Turns a driver code into a result, and remembers the first sticky fault.
    #[inline]
    pub(crate) fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        check(call, code).map_err(|error| self.remember(error))
    }

    #[cold]
    pub(crate) fn remember(&self, error: Error) -> Error {
        if error.is_sticky() {
            _ = self.0.poison.set(error.clone());
            return self.poisoned().cloned().unwrap_or(error);
        }
        error
    }

    /// Names the kernel in a fault, now and whenever the fault is returned again.
    pub(crate) fn blame(&self, kernel: &str, error: Error) -> Error {
        let Some(code) = error.code().filter(|_| error.is_sticky()) else { return error };
        let named = || Error::Check { message: format!("kernel `{kernel}` failed: {error}"), code };
        self.0.blame.get_or_init(named).clone()
    }

    /// Fails after a fork, in a host callback, and once poisoned.
    #[inline]
    pub(crate) fn usable(&self) -> Result<()> {
        process::usable()?;
        self.poisoned().map_or(Ok(()), |cause| Err(cause.clone()))
    }

    /// Makes this context current in the driver until the guard drops.
    #[inline(always)]
    pub(crate) fn bind(&self) -> Result<Bound<'_>> {
        self.usable()?;
        Ok(Bound { context: self, _current: Current::enter(self.0.api, self.as_raw())? })
    }

    /// Binds for clean-up, which goes on when poisoned and has nobody to report a passing failure to.
    pub(crate) fn bind_for_drop(&self) -> Option<Bound<'_>> {
        Some(Bound { context: self, _current: Current::insist(self.0.api, self.as_raw())? })
    }

    /// No resource of this context may be dropped while the lock is held.
    #[inline]
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    pub(crate) fn synchronized(&self) -> &Condvar {
        &self.0.synchronized
    }

    pub(crate) fn downgrade(&self) -> WeakContext {
        WeakContext(Arc::downgrade(&self.0))
    }

    /// Fails unless `other`, which an operand belongs to, is this context.
    #[inline]
    pub(crate) fn require_same(&self, other: &Context) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.mixed_with(other)) }
    }

    #[cold]
    fn mixed_with(&self, other: &Context) -> Error {
        Error::argument(format!("operands belong to different contexts, {self:?} and {other:?}: copy one across first"))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let (api, raw) = (self.api, self.raw);
        let state = self.state.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner());
        let (state, destroy) = (std::mem::take(state), self.origin.destroy.take());
        let end = move || {
            match Current::insist(api, raw.get()) {
                Some(_current) => state.tear_down(api),
                // Work may still be running, so what it uses must stay.
                None => std::mem::forget(state),
            }
            if let Some(destroy) = destroy {
                destroy(api);
            }
        };
        if process::may_call_driver() { end() } else { process::clean_up_elsewhere(end) }
    }
}

/// Keeps a raw context current on this thread, and puts back what was current before.
struct Current {
    /// Where it was made current, and whether that was by a push.
    entered: Option<(&'static Api, bool)>,
    _this_thread: PhantomData<*const ()>,
}

impl Current {
    #[inline(always)]
    fn enter(api: &'static Api, raw: CUcontext) -> Result<Self> {
        let mut current = null_mut();
        // SAFETY: the pointer is to a live local.
        check("cuCtxGetCurrent", unsafe { api.cuCtxGetCurrent(&mut current) })?;
        // Setting a context and clearing it adds 0.13 us to a launch on an H200, and a push and a pop 0.28.
        let pushes = !current.is_null();
        if !pushes {
            // SAFETY: the caller keeps the context alive.
            check("cuCtxSetCurrent", unsafe { api.cuCtxSetCurrent(raw) })?;
        } else if current != raw {
            // SAFETY: the caller keeps the context alive.
            check("cuCtxPushCurrent", unsafe { api.cuCtxPushCurrent(raw) })?;
        }
        Ok(Self { entered: (current != raw).then_some((api, pushes)), _this_thread: PhantomData })
    }

    fn insist(api: &'static Api, raw: CUcontext) -> Option<Self> {
        Self::enter(api, raw).or_else(|_| Self::enter(api, raw)).ok()
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Some((api, pushed)) = self.entered {
            // SAFETY: either takes our own context off the top; the pointer is to a live temporary.
            unsafe { if pushed { api.cuCtxPopCurrent(&mut null_mut()) } else { api.cuCtxSetCurrent(null_mut()) } };
        }
    }
}

/// Proof that a context is current on this thread. Pass it to [`call!`](crate::error::call).
pub(crate) struct Bound<'c> {
    context: &'c Context,
    _current: Current,
}

impl<'c> Bound<'c> {
    pub(crate) fn context(&self) -> &'c Context {
        self.context
    }

    #[inline]
    pub(crate) fn api(&self) -> &'static Api {
        self.context.api()
    }

    #[inline]
    pub(crate) fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        self.context.check(call, code)
    }
}

impl Driver for Bound<'_> {
    #[inline]
    fn api(&self) -> &'static Api {
        self.context.api()
    }

    fn remember(&self, error: Error) -> Error {
        self.context.remember(error)
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl Hash for Context {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({:p} on {})", self.as_raw(), self.device())
    }
}
