//! Where contexts come from: primary, created, or another library's.

use super::{Context, Inner, WeakContext};
use crate::error::call;
use crate::process::{self, Handle, keep, lock};
use crate::{Device, Error, Result};
use cuda_sys::*;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock};

/// How a raw context ends.
#[derive(Default)]
pub(crate) struct Origin {
    /// Runs last, with the context no longer current.
    pub(crate) destroy: Option<Box<dyn FnOnce(&'static Api) + Send + Sync>>,
}

impl Origin {
    pub(crate) fn destroyed_by(destroy: impl FnOnce(&'static Api) + Send + Sync + 'static) -> Self {
        Self { destroy: Some(Box::new(destroy)) }
    }

    fn owning(raw: CUcontext) -> Self {
        let raw = Handle::new(raw);
        // SAFETY: we own the context, and this runs once, after its last use.
        Self::destroyed_by(move |api| _ = unsafe { api.cuCtxDestroy(raw.get()) })
    }
}

/// A device's live contexts, so that one raw context has one pool and one record of work.
#[derive(Default)]
pub(super) struct Registry {
    live: Mutex<Vec<(Handle<CUctx_st>, WeakContext)>>,
    /// The primary context, once it has served as the default. It then stays for good.
    default: OnceLock<Context>,
}

impl Registry {
    pub(super) fn all(&self) -> Vec<Context> {
        lock(&self.live).iter().filter_map(|(_, context)| context.upgrade()).collect()
    }
}

/// # Contexts
impl Device {
    #[inline]
    pub(super) fn contexts(&self) -> &'static Registry {
        /// For the GPUs and for the CPU, by ordinal.
        static REGISTRIES: [OnceLock<Vec<Registry>>; 2] = [const { OnceLock::new() }; 2];
        let new = || std::iter::repeat_with(Registry::default).take(self.driver_device_count()).collect();
        &REGISTRIES[usize::from(self.is_cpu())].get_or_init(new)[self.ordinal()]
    }

    /// The context that this device shares with the CUDA runtime and most other libraries.
    #[doc(alias = "retain_primary_context", alias = "cuDevicePrimaryCtxRetain")]
    pub fn primary_context(&self) -> Result<Context> {
        process::usable()?;
        let (mut raw, device) = (null_mut(), self.as_raw());
        // SAFETY: the pointer is to a live local.
        self.retry_when_full(|| unsafe { call!(self, cuDevicePrimaryCtxRetain(&mut raw, device)) })?;
        // SAFETY: gives back the reference taken above, once.
        let origin = Origin::destroyed_by(move |api| _ = unsafe { api.cuDevicePrimaryCtxRelease(device) });
        // SAFETY: the reference keeps it alive.
        unsafe { Context::from_origin(self, raw, origin) }
    }

    /// A new context with its own memory and modules. It is not pushed.
    #[doc(alias = "make_context", alias = "cuCtxCreate")]
    pub fn create_context(&self) -> Result<Context> {
        self.create_context_with_flags(CU_CTX_SCHED_AUTO)
    }

    /// [`create_context`](Self::create_context) with flags such as [`CU_CTX_SCHED_BLOCKING_SYNC`].
    pub fn create_context_with_flags(&self, flags: u32) -> Result<Context> {
        process::usable()?;
        let mut raw = null_mut();
        // SAFETY: the pointers are to live locals. Creating pushes the context, so there is one to pop.
        unsafe {
            self.retry_when_full(|| call!(self, cuCtxCreate_v2(&mut raw, flags, self.as_raw())))?;
            let popped = call!(self, cuCtxPopCurrent(&mut null_mut()));
            let context = Context::from_origin(self, raw, Origin::owning(raw));
            popped.and(context)
        }
    }

    pub(crate) fn default_context(&self) -> Result<Context> {
        keep(&self.contexts().default, || self.primary_context()).cloned()
    }
}

/// # Another library's context
impl Context {
    /// Works in a context that another library owns. Its primary context needs no borrowing: use
    /// [`Device::primary_context`].
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `raw` is null.
    ///
    /// # Safety
    ///
    /// `raw` is a live context of `device`, and stays so until this handle and everything made in it are dropped.
    #[doc(alias = "attach")]
    pub unsafe fn borrow_raw(device: &Device, raw: CUcontext) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::from_origin(device, raw, Origin::default()) }
    }

    /// Takes over a context made with `cuCtxCreate`, and destroys it with the last handle or on failure.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `raw` is null.
    ///
    /// # Safety
    ///
    /// `raw` is a live context of `device` that nobody else destroys, and that no [`Context`] stands for yet.
    pub unsafe fn from_raw(device: &Device, raw: CUcontext) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::from_origin(device, raw, Origin::owning(raw)) }
    }

    /// Wraps a raw context. If it is wrapped already, or on failure, `origin.destroy` runs at once.
    ///
    /// # Safety
    ///
    /// `raw` is a context of `device` that lives until `origin.destroy` runs.
    pub(crate) unsafe fn from_origin(device: &Device, raw: CUcontext, origin: Origin) -> Result<Self> {
        process::usable()?;
        if raw.is_null() {
            return Err(Error::argument("the context handle is null"));
        }
        let (api, raw) = (device.api(), Handle::new(raw));
        let mut live = lock(&device.contexts().live);
        live.retain(|(_, context)| context.is_alive());
        if let Some(known) = live.iter().filter(|(known, _)| known.get() == raw.get()).find_map(|(_, c)| c.upgrade()) {
            origin.destroy.into_iter().for_each(|destroy| destroy(api));
            return Ok(known);
        }
        let (device, (poison, blame, state, synchronized, default_panic)) = (device.clone(), Default::default());
        let context =
            Self(Arc::new(Inner { device, api, raw, origin, poison, blame, state, synchronized, default_panic }));
        context.open_default_timeline()?;
        live.push((raw, context.downgrade()));
        Ok(context)
    }
}
