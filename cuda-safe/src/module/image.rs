//! Handing an image to the driver.

use crate::context::Bound;
use crate::error::call;
use crate::process::Handle;
use crate::{Device, Error, Result};
use cuda_sys::*;
use std::ffi::{CStr, c_void};
use std::ptr::{null_mut, without_provenance_mut};

const ELF: &[u8] = b"\x7fELF";
const FATBIN: &[u8] = &[0x50, 0xed, 0x55, 0xba];

/// Whether the driver might take it as anything but text.
pub(super) fn is_binary(image: &[u8]) -> bool {
    !image.iter().take(4).all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}

/// The size that a cubin or fatbin has by its header. `None` if even the header is cut short.
fn declared_size(image: &[u8]) -> Option<u64> {
    let number = |at: usize, bytes: usize| {
        Some(image.get(at..at + bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let table_end =
        |start, entry_size, count| number(start, 8)?.checked_add(number(entry_size, 2)? * number(count, 2)?);
    if image.starts_with(ELF) {
        Some(table_end(32, 54, 56)?.max(table_end(40, 58, 60)?))
    } else if image.starts_with(FATBIN) {
        number(6, 2)?.checked_add(number(8, 8)?)
    } else {
        Some(1)
    }
}

/// # Safety
///
/// A cubin or fatbin is as a compiler wrote it.
pub(super) unsafe fn load(bound: &Bound<'_>, image: &[u8]) -> Result<Handle<CUmod_st>> {
    if declared_size(image).is_none_or(|size| size > image.len() as u64) {
        return Err(Error::data(format!("the module's image is cut short at {} bytes", image.len())));
    }
    // Aligned for a binary, and closed with a NUL for text.
    let mut words = vec![0u64; image.len() / 8 + 1];
    bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);
    let (mut raw, mut log) = (null_mut(), vec![0u8; 16 << 10]);
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), null_mut()];
    // SAFETY: the caller's promise; the log has the size given, and all pointers are to live locals.
    let loaded = bound.context().retry_when_full(|| unsafe {
        // The driver replaces it with the length used.
        values[1] = without_provenance_mut(log.len() - 1);
        call!(bound, cuModuleLoadDataEx(&mut raw, words.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
    });
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    loaded.map(|()| Handle::new(raw)).map_err(|error| match error.code() {
        Some(CUDA_ERROR_INVALID_PTX) => Error::Compile { log: format!("{error}\n{log}").trim_end().into() },
        _ => error,
    })
}

/// Adds both versions to an error that their mismatch can cause, for code that we compiled.
pub(super) fn name_versions(device: &Device, error: Error) -> Error {
    let mismatch = [CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU, CUDA_ERROR_UNSUPPORTED_PTX_VERSION];
    match (device.nvrtc_version(), device.driver_version(), device.compute_capability()) {
        (Ok(nvrtc), driver, capability) if error.code().is_some_and(|code| mismatch.contains(&code)) => {
            Error::unsupported(format!(
                "{error}. NVRTC is version {}.{}, the driver supports CUDA {}.{}, and {device} has compute capability {}.{}",
                nvrtc.0, nvrtc.1, driver.0, driver.1, capability.0, capability.1
            ))
        }
        _ => error,
    }
}

/// The release of a module's slot.
pub(super) fn unload(raw: Handle<CUmod_st>) -> impl FnOnce(&'static Api) + Send {
    // SAFETY: the module is ours, and its last launch is complete (invariant 3).
    move |api| _ = unsafe { api.cuModuleUnload(raw.get()) }
}
