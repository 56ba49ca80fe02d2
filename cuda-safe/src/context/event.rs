//! The driver's events, as this crate uses them for itself.

use super::{Context, Resource};
use crate::Result;
use crate::error::call;
use crate::process::Handle;
use crate::state::{Driver, Stamp};
use cuda_sys::*;

/// An owned driver event, which can be recorded again and again.
pub(crate) struct RawEvent {
    resource: Resource,
    raw: Handle<CUevent_st>,
}

impl RawEvent {
    pub(crate) fn new(context: &Context, flags: u32) -> Result<Self> {
        let raw = context.retry_when_full(|| context.bind()?.create_event(flags))?;
        // SAFETY: the event was just made.
        Ok(unsafe { Self::owning(context, raw.get()) })
    }

    /// # Safety
    ///
    /// `raw` is an event of `context` that nobody else destroys.
    pub(crate) unsafe fn owning(context: &Context, raw: CUevent) -> Self {
        let raw = Handle::new(raw);
        // SAFETY: the event is ours, and the driver lets one be destroyed while it is pending.
        Self { resource: Resource::new(context, move |api| _ = unsafe { api.cuEventDestroy(raw.get()) }), raw }
    }

    pub(crate) fn context(&self) -> &Context {
        self.resource.context()
    }

    pub(crate) fn get(&self) -> CUevent {
        self.raw.get()
    }

    /// Waits, and notes that `stamp`, which the event covers, is complete.
    pub(crate) fn wait(&self, stamp: Stamp) -> Result<()> {
        let bound = self.resource.context().bind()?;
        // SAFETY: the event is alive.
        unsafe { call!(bound, cuEventSynchronize(self.get())) }?;
        bound.context().completed(&bound, &[stamp]);
        Ok(())
    }
}
