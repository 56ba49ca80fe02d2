//! Stands in for the emulator on platforms where it cannot run: every call fails.

use crate::testing::{self, Resources};
use cuda_sys::{CUDA_ERROR_NOT_SUPPORTED, CUresult};
use std::ffi::{CStr, c_void};

pub(crate) fn driver_function(_: &CStr) -> *const c_void {
    extern "C" fn refuse() -> CUresult {
        testing::observe("unsupported", |_| Err(CUDA_ERROR_NOT_SUPPORTED))
    }
    refuse as *const c_void
}

pub(crate) fn nvrtc_function(_: &CStr) -> *const c_void {
    std::ptr::null()
}

pub(crate) fn check_settings() -> Result<(), &'static str> {
    Ok(())
}

pub(crate) fn identity() -> Result<&'static str, &'static str> {
    Err("the CPU emulator runs only on Linux (x86-64 or AArch64): use WSL, a Linux container or an NVIDIA GPU")
}

pub(crate) fn live_resources() -> Resources {
    Resources::default()
}
