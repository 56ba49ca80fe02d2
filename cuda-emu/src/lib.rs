//! The CUDA driver API and NVRTC on the CPU, for machines with no GPU.
//!
//! [`driver`] and [`nvrtc`] are the same tables that `cuda-sys` fills from NVIDIA's libraries. The emulator compiles
//! CUDA C with the host's C++ compiler and spreads a kernel's blocks over the cores.
//!
//! ```
//! use cuda_sys::*;
//!
//! let api = cuda_emu::driver();
//! let (mut context, mut memory, mut words) = (std::ptr::null_mut(), 0, [0u32; 4]);
//! // SAFETY: every pointer is to a live local of the size passed.
//! unsafe {
//!     assert_eq!(api.cuInit(0), CUDA_SUCCESS);
//!     assert_eq!(api.cuCtxCreate_v2(&mut context, 0, 0), CUDA_SUCCESS);
//!     assert_eq!(api.cuMemAlloc(&mut memory, 16), CUDA_SUCCESS);
//!     assert_eq!(api.cuMemsetD32(memory, 7, 4), CUDA_SUCCESS);
//!     assert_eq!(api.cuMemcpyDtoH(words.as_mut_ptr().cast(), memory, 16), CUDA_SUCCESS);
//!     assert_eq!(api.cuCtxDestroy(context), CUDA_SUCCESS);
//! }
//! assert_eq!(words, [7; 4]);
//! ```
//!
//! It is strict, so that tests find what a GPU would hide: stream work runs as late as CUDA allows, fresh memory holds
//! garbage, and a wrong current context or a dead handle is an error. What it does not model returns
//! `CUDA_ERROR_NOT_SUPPORTED`. [`testing`] counts calls, injects failures and finds leaks.
//!
//! It runs on Linux, on x86-64 and AArch64. Elsewhere the crate compiles and [`check`] gives the reason.

pub mod testing;

#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod emulator;

use cuda_sys::{Api, Nvrtc};
use std::fmt;
use std::sync::LazyLock;

/// The emulator's driver API. It has one device, of compute capability 7.5.
pub fn driver() -> &'static Api {
    // SAFETY: the resolver gives each name a function with that symbol's signature.
    static API: LazyLock<Api> = LazyLock::new(|| unsafe { Api::from_resolver(emulator::driver_function) });
    &API
}

/// The emulator's NVRTC. Its cubin is an image that only [`driver`] loads, in this process or a later one.
pub fn nvrtc() -> &'static Nvrtc {
    static NVRTC: LazyLock<Nvrtc> = LazyLock::new(|| {
        // SAFETY: the resolver gives each name a function with that symbol's signature.
        unsafe { Nvrtc::from_resolver(emulator::nvrtc_function) }.with_identity(emulator::identity().unwrap_or(""))
    });
    &NVRTC
}

/// Checks that this machine can run kernels on the emulator.
///
/// # Errors
///
/// If the platform is not supported, no C++ compiler works, or a `CUDA_EMU_` variable has a bad value. The message says
/// what to do.
pub fn check() -> Result<(), Unavailable> {
    emulator::check_settings().and(emulator::identity()).map(drop).map_err(Unavailable)
}

/// Why the emulator cannot run kernels on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable(&'static str);

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Unavailable {}
