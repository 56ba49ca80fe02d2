//! The whole CUDA driver API and NVRTC under their C names, loaded at run time.
//!
//! Building needs no toolkit, and one binary runs on CUDA 12 and 13. A missing library or symbol is an error value,
//! never a panic.
//!
//! ```
//! use cuda_sys::*;
//!
//! let mut count = 0;
//! // SAFETY: the pointer is to a live local.
//! let status = unsafe { if cuInit(0) == CUDA_SUCCESS { cuDeviceGetCount(&mut count) } else { CUDA_ERROR_NO_DEVICE } };
//! println!("{count} GPUs ({:?})\n{}", status.name(), driver_report());
//! ```
//!
//! # From C to Rust
//!
//! - A name calls what it calls in CUDA 13's headers: [`cuMemAlloc`] is [`cuMemAlloc_v2`]. Where that symbol is newer
//!   than some CUDA 12 drivers, the older one is here too: [`cuCtxCreate_v2`], or [`cuEventElapsedTime_v1`] for a symbol
//!   with no suffix. [`required_version`] tells which driver a function needs.
//! - A function that the driver lacks returns [`CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER`]. With no driver every function
//!   returns [`CUDA_ERROR_NO_DEVICE`], and [`load`] says why. NVRTC's return [`NVRTC_ERROR_INTERNAL_ERROR`] in both cases.
//! - Enums are integer newtypes, so a value from a newer driver is no undefined behaviour. Their constants work in
//!   patterns. Flags that C passes as integers are plain integer constants.
//! - Every struct's `Default` is all zeros. Anonymous members are named `__bindgen_anon_1` and so on.
//!
//! # Tables
//!
//! The free functions call the installed libraries. An [`Api`] or [`Nvrtc`] has the same functions as methods and can
//! be made from any name-to-pointer function, so several providers can live in one process. [`redirect()`] sends one
//! thread's free functions to such tables.

mod constants;
mod generated;
mod loader;
mod redirect;
mod table;

pub use constants::{
    CU_DEV_SM_RESOURCE_GROUP_LOCALITY_DOMAIN_ID_ANY, CU_DEVICE_CPU, CU_DEVICE_INVALID,
    CU_KERNEL_NODE_ATTRIBUTE_ACCESS_POLICY_WINDOW, CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_DIMENSION,
    CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE,
    CU_KERNEL_NODE_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, CU_KERNEL_NODE_ATTRIBUTE_MEM_SYNC_DOMAIN,
    CU_KERNEL_NODE_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, CU_KERNEL_NODE_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION,
    CU_KERNEL_NODE_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY,
    CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE, CU_LAUNCH_PARAM_END,
    CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN,
    CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, CU_STREAM_ATTRIBUTE_PRIORITY, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY,
    CU_STREAM_LEGACY, CU_STREAM_PER_THREAD,
};
// Thousands of generated items, all under the headers' own names.
pub use generated::{driver::*, nvrtc::*, types::*};
pub use loader::{Attempt, Library, LoadError, Outcome, Report};
pub use loader::{driver_report, include_dirs, load, load_library, load_nvrtc, nvrtc_report, toolkit_file};
pub use table::{Api, Nvrtc, Symbol, required_version};

// Not a stable API: these serve `cuda-safe`, which is released with this crate.
#[doc(hidden)]
pub use {loader::OLDEST_CAPABILITY_OF_CUDA_13, loader::Toolkit, redirect::redirect};
