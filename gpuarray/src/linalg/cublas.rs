//! cuBLAS, loaded on first use, and its handles.

use crate::dispatch::DeviceFacts;
use crate::library_table::OptionalLibrary;
use crate::{Error, Result};
use cuda_safe::sys::{self, CUstream, Library, LoadError};
use cuda_safe::{Context, raw};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

pub(super) type RawHandle = *mut c_void;
pub(super) type Status = c_int;

/// `CUBLAS_DEFAULT_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: partial sums of halves stay in `f32`.
pub(super) const FULL_PRECISION_MATH: c_int = 16;

const REMEDY: &str = "Install the CUDA toolkit, or run `pip install nvidia-cublas` (CUDA 13 drivers) or \
    `pip install nvidia-cublas-cu12` (CUDA 12 drivers, and GPUs before Turing), or set CUDA_CUBLAS_LIBRARY to its path.";

library_table! {
    /// Device addresses are passed as integers. The enums are those of `cublas_api.h` and `library_types.h`.
    Cublas, "cuBLAS" {
        create = c"cublasCreate_v2": fn(handle: *mut RawHandle) -> Status;
        destroy = c"cublasDestroy_v2": fn(handle: RawHandle) -> Status;
        property = c"cublasGetProperty": fn(which: c_int, value: *mut c_int) -> Status;
        status_name = c"cublasGetStatusName": fn(status: Status) -> *const c_char;
        set_math_mode = c"cublasSetMathMode": fn(handle: RawHandle, mode: c_int) -> Status;
        set_stream = c"cublasSetStream_v2": fn(handle: RawHandle, stream: CUstream) -> Status;
        set_workspace = c"cublasSetWorkspace_v2": fn(handle: RawHandle, workspace: u64, bytes: usize) -> Status;
        gemm = c"cublasGemmEx": fn(
            handle: RawHandle, a_operation: c_int, b_operation: c_int, m: c_int, n: c_int, k: c_int,
            alpha: *const c_void, a: u64, a_type: c_int, a_pitch: c_int, b: u64, b_type: c_int, b_pitch: c_int,
            beta: *const c_void, c: u64, c_type: c_int, c_pitch: c_int, compute_type: c_int, algorithm: c_int,
        ) -> Status;
        gemm_batched = c"cublasGemmStridedBatchedEx": fn(
            handle: RawHandle, a_operation: c_int, b_operation: c_int, m: c_int, n: c_int, k: c_int,
            alpha: *const c_void, a: u64, a_type: c_int, a_pitch: c_int, a_stride: i64,
            b: u64, b_type: c_int, b_pitch: c_int, b_stride: i64,
            beta: *const c_void, c: u64, c_type: c_int, c_pitch: c_int, c_stride: i64,
            count: c_int, compute_type: c_int, algorithm: c_int,
        ) -> Status;
    }
}

// SAFETY: these names have these signatures in cuBLAS 12 and 13.
static CUBLAS: OptionalLibrary<Cublas> = OptionalLibrary::new(open, |library| unsafe { Cublas::resolve(library) });

fn open(needs_cuda_12: bool) -> Result<Library, LoadError> {
    let names =
        if cfg!(windows) { ["cublas64_13.dll", "cublas64_12.dll"] } else { ["libcublas.so.13", "libcublas.so.12"] };
    // SAFETY: NVIDIA's initialisers need nothing of their caller.
    unsafe { sys::load_library("cuBLAS", "CUDA_CUBLAS_LIBRARY", &names[needs_cuda_12.into()..], REMEDY) }
}

/// `None` on the emulator, and where cuBLAS is not installed.
pub(super) fn for_device(facts: DeviceFacts) -> Result<Option<&'static Cublas>> {
    facts.generation.map_or(Ok(None), |_| CUBLAS.find(facts.needs_cuda_12))
}

/// The major, minor and patch version of the cuBLAS that [`matmul`](crate::Expr::matmul) uses on the default GPU.
///
/// # Errors
///
/// [`Error::Library`] if cuBLAS cannot be loaded. It lists the places tried, and says what to install.
pub fn cublas_version() -> Result<(u32, u32, u32)> {
    let library = CUBLAS.for_default_gpu()?;
    Ok((library.version_part(0)?, library.version_part(1)?, library.version_part(2)?))
}

impl Cublas {
    /// The major, the minor or the patch version.
    pub(super) fn version_part(&self, which: c_int) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a live local.
        self.check("cublasGetProperty", unsafe { (self.property)(which, &mut value) }).map(|()| value as u32)
    }

    pub(super) fn check(&self, call: &str, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it returns a static string for any value.
        let name = unsafe { CStr::from_ptr((self.status_name)(status)) }.to_string_lossy();
        Err(Error::library(format!("matmul: {call} failed with {name} ({status}); `Matmul::BuiltIn` avoids cuBLAS")))
    }
}

/// cuBLAS allocates as it makes a handle or first runs a kernel, and reports a lack of memory under several codes. So
/// after any failure the pools give their caches back, and the call is made once more.
pub(super) fn with_room(context: &Context, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    call().or_else(|_| raw::make_room(context, usize::MAX).and_then(|()| call()))
}

struct Handle {
    library: &'static Cublas,
    raw: RawHandle,
}

// SAFETY: any thread may use a handle, and only the one that took it from the store does.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and its context is current. The stream that it had last may be gone.
        unsafe {
            (self.library.set_stream)(self.raw, null_mut());
            (self.library.destroy)(self.raw);
        }
    }
}

/// A context's idle handles: as many as threads were ever in cuBLAS at once. They stay until the context ends, since
/// destroying one waits for the whole device.
#[derive(Default)]
pub(super) struct Handles(Mutex<Vec<Handle>>);

impl Handles {
    /// Lends `work` a handle that no other thread has.
    ///
    /// # Safety
    ///
    /// `context` is that of this store, and is current in the driver.
    pub(super) unsafe fn with(
        &self,
        context: &Context,
        library: &'static Cublas,
        work: impl FnOnce(RawHandle) -> Result<()>,
    ) -> Result<()> {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let handle = match taken {
            Some(handle) => handle,
            None => {
                let mut raw = null_mut();
                // SAFETY: the pointer is to a live local.
                with_room(context, || library.check("cublasCreate", unsafe { (library.create)(&mut raw) }))?;
                let handle = Handle { library, raw };
                // SAFETY: the handle is live.
                library.check("cublasSetMathMode", unsafe { (library.set_math_mode)(raw, FULL_PRECISION_MATH) })?;
                handle
            }
        };
        let outcome = work(handle.raw);
        idle().push(handle);
        outcome
    }
}
