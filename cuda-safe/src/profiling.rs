//! Telling a profiler such as Nsight Systems what to record, and what to call it. Without one, nothing here has an effect.
//!
//! ```
//! use cuda_safe::{DeviceBuffer, profiling};
//!
//! let _range = profiling::range("clear");
//! let buffer = DeviceBuffer::<f32>::zeros(1000)?;
//! # Ok::<(), cuda_safe::Error>(())
//! ```
//!
//! Ranges and marks go through NVIDIA's NVTX library, where that is installed: the toolkit has it, and so has the
//! `nvidia-nvtx` wheel. `CUDA_NVTX_LIBRARY` overrides the search.

use crate::error::call;
use crate::{Context, Error, Result};
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::sync::OnceLock;

/// Starts recording in the current context, under a profiler that was told to wait for this call
/// (`nsys profile --capture-range=cudaProfilerApi`, `ncu --profile-from-start off`).
#[doc(alias = "start_profiler", alias = "cuProfilerStart")]
pub fn start() -> Result<()> {
    let context = Context::current()?;
    context.send_held()?;
    // SAFETY: takes no argument.
    context.bind().and_then(|bound| unsafe { call!(bound, cuProfilerStart()) })
}

/// Stops recording in the current context.
#[doc(alias = "stop_profiler", alias = "cuProfilerStop")]
pub fn stop() -> Result<()> {
    let context = Context::current()?;
    context.send_held()?;
    // SAFETY: takes no argument.
    context.bind().and_then(|bound| unsafe { call!(bound, cuProfilerStop()) })
}

/// Starts a named stretch of the profiler's timeline, which ends when the result is dropped.
#[doc(alias = "nvtxRangeStart", alias = "nvtxRangePush")]
pub fn range(name: &str) -> Range {
    // SAFETY: the name is a live C string, which NVTX copies.
    Range(nvtx().ok().map(|nvtx| unsafe { (nvtx.start)(c_name(name).as_ptr()) }))
}

/// Puts a named point on the profiler's timeline.
#[doc(alias = "nvtxMark")]
pub fn mark(name: &str) {
    if let Ok(nvtx) = nvtx() {
        // SAFETY: the name is a live C string, which NVTX copies.
        unsafe { (nvtx.mark)(c_name(name).as_ptr()) };
    }
}

/// Whether ranges and marks can reach a profiler.
///
/// # Errors
///
/// [`Error::Library`] with the places tried, if NVTX is not installed.
pub fn check_nvtx() -> Result<()> {
    nvtx().map(drop).map_err(Clone::clone)
}

/// A stretch of the timeline; see [`range`]. Ranges may overlap, and end on any thread, so one can span an `await`.
#[derive(Debug)]
#[must_use = "the range ends when it is dropped"]
pub struct Range(Option<u64>);

impl Drop for Range {
    fn drop(&mut self) {
        if let (Some(id), Ok(nvtx)) = (self.0, nvtx()) {
            // SAFETY: this library gave out the id, and it is ended once.
            unsafe { (nvtx.end)(id) };
        }
    }
}

type Start = unsafe extern "system" fn(*const c_char) -> u64;
type End = unsafe extern "system" fn(u64);
type Mark = unsafe extern "system" fn(*const c_char);

struct Nvtx {
    start: Start,
    end: End,
    mark: Mark,
}

fn nvtx() -> Result<&'static Nvtx, &'static Error> {
    static NVTX: OnceLock<Result<Nvtx>> = OnceLock::new();
    NVTX.get_or_init(load).as_ref()
}

fn load() -> Result<Nvtx> {
    let names: &[&str] = match cfg!(windows) {
        true => &["nvToolsExt64_1.dll"],
        false => &["libnvtx3interop.so.1", "libnvToolsExt.so.1"],
    };
    let remedy = "Install the CUDA toolkit or the nvidia-nvtx wheel, or set CUDA_NVTX_LIBRARY to its path.";
    // SAFETY: NVTX's initialisers need nothing of their caller.
    let library = unsafe { cuda_sys::load_library("NVTX", "CUDA_NVTX_LIBRARY", names, remedy) }?;
    let find = |name: &CStr| {
        let address = Some(library.address(name)).filter(|address| !address.is_null());
        address.ok_or_else(|| Error::library(format!("{} is not NVTX: it lacks {name:?}", library.path().display())))
    };
    // SAFETY: these are the functions' signatures, no address is null, and the library is never unloaded.
    unsafe {
        Ok(Nvtx {
            start: transmute::<*const c_void, Start>(find(c"nvtxRangeStartA")?),
            end: transmute::<*const c_void, End>(find(c"nvtxRangeEnd")?),
            mark: transmute::<*const c_void, Mark>(find(c"nvtxMarkA")?),
        })
    }
}

fn c_name(name: &str) -> CString {
    CString::new(name.replace('\0', " ")).unwrap_or_default()
}
