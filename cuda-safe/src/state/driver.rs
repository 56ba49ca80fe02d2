//! How the records reach the driver without knowing their context.

use crate::error::{call, check};
use crate::process::Handle;
use crate::{Error, Result};
use cuda_sys::*;
use std::ptr::null_mut;

/// The driver, while a context is current on this thread. Pass it to [`call!`].
pub(crate) trait Driver {
    fn api(&self) -> &'static Api;

    /// Passes an error on. The context keeps its first sticky fault.
    fn remember(&self, error: Error) -> Error;

    #[inline]
    fn check(&self, call: &'static str, code: CUresult) -> Result<()> {
        check(call, code).map_err(|error| self.remember(error))
    }

    /// Checks the answer of a query, for which "not ready" is no error.
    fn ready(&self, call: &'static str, code: CUresult) -> Result<bool> {
        if code == CUDA_ERROR_NOT_READY { Ok(false) } else { self.check(call, code).map(|()| true) }
    }

    fn create_event(&self, flags: u32) -> Result<Handle<CUevent_st>> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a live local.
        unsafe { call!(self, cuEventCreate(&mut event, flags)) }?;
        Ok(Handle::new(event))
    }
}
