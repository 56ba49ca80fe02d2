//! cuSOLVER, loaded on first use, and its handles.

use crate::dtype::DType;
use crate::library_table::OptionalLibrary;
use crate::linalg::cublas::with_room;
use crate::{Error, Result};
use cuda_safe::sys::{self, CUstream, Library, LoadError};
use cuda_safe::{Context, raw};
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

pub(super) type Raw = *mut c_void;
pub(super) type Status = c_int;

/// The idle handles that a context keeps. Each holds up to 32 MiB of the device's memory.
const IDLE_HANDLES: usize = 4;

const REMEDY: &str = "Install the CUDA toolkit, or run `pip install nvidia-cusolver` (CUDA 13 drivers) or \
    `pip install nvidia-cusolver-cu12` (CUDA 12 drivers, and GPUs before Turing), or set CUDA_CUSOLVER_LIBRARY to its path.";

library_table! {
    Common, "cuSOLVER" {
        property = c"cusolverGetProperty": fn(which: c_int, value: *mut c_int) -> Status;
        create = c"cusolverDnCreate": fn(handle: *mut Raw) -> Status;
        destroy = c"cusolverDnDestroy": fn(handle: Raw) -> Status;
        set_stream = c"cusolverDnSetStream": fn(handle: Raw, stream: CUstream) -> Status;
        create_options = c"cusolverDnCreateParams": fn(options: *mut Raw) -> Status;
        destroy_options = c"cusolverDnDestroyParams": fn(options: Raw) -> Status;
        create_jacobi = c"cusolverDnCreateGesvdjInfo": fn(options: *mut Raw) -> Status;
        destroy_jacobi = c"cusolverDnDestroyGesvdjInfo": fn(options: Raw) -> Status;
    }
}

library_table! {
    /// The routines for one element type, under the names that they have for `f32`. Device addresses are passed as
    /// integers, and workspaces count elements.
    Typed, "cuSOLVER" {
        getrf_size = c"cusolverDnSgetrf_bufferSize": fn(
            handle: Raw, m: c_int, n: c_int, a: u64, pitch: c_int, length: *mut c_int,
        ) -> Status;
        getrf = c"cusolverDnSgetrf": fn(
            handle: Raw, m: c_int, n: c_int, a: u64, pitch: c_int, work: u64, pivots: u64, info: u64,
        ) -> Status;
        getrs = c"cusolverDnSgetrs": fn(
            handle: Raw, operation: c_int, n: c_int, sides: c_int, a: u64, pitch: c_int, pivots: u64,
            b: u64, b_pitch: c_int, info: u64,
        ) -> Status;
        potrf_size = c"cusolverDnSpotrf_bufferSize": fn(
            handle: Raw, triangle: c_int, n: c_int, a: u64, pitch: c_int, length: *mut c_int,
        ) -> Status;
        potrf = c"cusolverDnSpotrf": fn(
            handle: Raw, triangle: c_int, n: c_int, a: u64, pitch: c_int, work: u64, length: c_int, info: u64,
        ) -> Status;
        geqrf_size = c"cusolverDnSgeqrf_bufferSize": fn(
            handle: Raw, m: c_int, n: c_int, a: u64, pitch: c_int, length: *mut c_int,
        ) -> Status;
        geqrf = c"cusolverDnSgeqrf": fn(
            handle: Raw, m: c_int, n: c_int, a: u64, pitch: c_int, tau: u64, work: u64, length: c_int, info: u64,
        ) -> Status;
        orgqr_size = c"cusolverDnSorgqr_bufferSize": fn(
            handle: Raw, m: c_int, n: c_int, k: c_int, a: u64, pitch: c_int, tau: u64, length: *mut c_int,
        ) -> Status;
        orgqr = c"cusolverDnSorgqr": fn(
            handle: Raw, m: c_int, n: c_int, k: c_int, a: u64, pitch: c_int, tau: u64, work: u64, length: c_int, info: u64,
        ) -> Status;
        syevd_size = c"cusolverDnSsyevd_bufferSize": fn(
            handle: Raw, vectors: c_int, triangle: c_int, n: c_int, a: u64, pitch: c_int, values: u64, length: *mut c_int,
        ) -> Status;
        syevd = c"cusolverDnSsyevd": fn(
            handle: Raw, vectors: c_int, triangle: c_int, n: c_int, a: u64, pitch: c_int, values: u64,
            work: u64, length: c_int, info: u64,
        ) -> Status;
        gesvdj_size = c"cusolverDnSgesvdj_bufferSize": fn(
            handle: Raw, vectors: c_int, thin: c_int, m: c_int, n: c_int, a: u64, pitch: c_int, values: u64,
            u: u64, u_pitch: c_int, v: u64, v_pitch: c_int, length: *mut c_int, options: Raw,
        ) -> Status;
        gesvdj = c"cusolverDnSgesvdj": fn(
            handle: Raw, vectors: c_int, thin: c_int, m: c_int, n: c_int, a: u64, pitch: c_int, values: u64,
            u: u64, u_pitch: c_int, v: u64, v_pitch: c_int, work: u64, length: c_int, info: u64, options: Raw,
        ) -> Status;
    }
}

library_table! {
    /// From CUDA 12.6 update 2 on. Workspaces count bytes.
    General, "cuSOLVER 11.7.1 or newer" {
        geev_size = c"cusolverDnXgeev_bufferSize": fn(
            handle: Raw, options: Raw, left: c_int, right: c_int, n: i64, a_type: c_int, a: u64, pitch: i64,
            values_type: c_int, values: u64, left_type: c_int, left_vectors: u64, left_pitch: i64,
            right_type: c_int, right_vectors: u64, right_pitch: i64, compute_type: c_int,
            bytes: *mut usize, host_bytes: *mut usize,
        ) -> Status;
        geev = c"cusolverDnXgeev": fn(
            handle: Raw, options: Raw, left: c_int, right: c_int, n: i64, a_type: c_int, a: u64, pitch: i64,
            values_type: c_int, values: u64, left_type: c_int, left_vectors: u64, left_pitch: i64,
            right_type: c_int, right_vectors: u64, right_pitch: i64, compute_type: c_int,
            work: u64, bytes: usize, host_work: *mut c_void, host_bytes: usize, info: u64,
        ) -> Status;
    }
}

const DTYPES: [DType; 4] = [DType::F32, DType::F64, DType::ComplexF32, DType::ComplexF64];

#[derive(Debug)]
pub(super) struct Cusolver {
    common: Common,
    typed: [Typed; 4],
    pub(super) general: Result<General>,
}

pub(super) static CUSOLVER: OptionalLibrary<Cusolver> = OptionalLibrary::new(open, Cusolver::resolve);

fn open(needs_cuda_12: bool) -> Result<Library, LoadError> {
    let names = match cfg!(windows) {
        true => ["cusolver64_12.dll", "cusolver64_11.dll"],
        false => ["libcusolver.so.12", "libcusolver.so.11"],
    };
    // SAFETY: NVIDIA's initialisers need nothing of their caller.
    let load = |names: &[&str]| unsafe { sys::load_library("cuSOLVER", "CUDA_CUSOLVER_LIBRARY", names, REMEDY) };
    if cfg!(windows) {
        // CUDA 12's wheels have a folder each, and a DLL does not know where those that it needs are.
        let needed = ["cublas64_12.dll", "nvJitLink_120_0.dll", "cusparse64_12.dll"];
        if needs_cuda_12 || load(&names[..1]).is_err() {
            needed.into_iter().for_each(|name| drop(load(&[name])));
        }
    }
    load(&names[needs_cuda_12.into()..])
}

/// The major, minor and patch version of the cuSOLVER that [`solve`](crate::Expr::solve) and the decompositions use for
/// large matrices on the default GPU.
///
/// # Errors
///
/// [`Error::Library`] if cuSOLVER cannot be loaded. It lists the places tried, and says what to install.
pub fn cusolver_version() -> Result<(u32, u32, u32)> {
    let library = CUSOLVER.for_default_gpu()?;
    let part = |which| {
        let mut value = 0;
        // SAFETY: the pointer is to a live local.
        check("cusolverGetProperty", unsafe { (library.common.property)(which, &mut value) }).map(|()| value as u32)
    };
    Ok((part(0)?, part(1)?, part(2)?))
}

pub(super) fn check(call: &str, status: Status) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        1 => "it could not start",
        2 => "it could not allocate",
        3 => "it refused an argument",
        4 => "it does not run on this GPU",
        6 => "a kernel did not run",
        9 => "it does not support this",
        _ => "it had an internal error",
    };
    Err(Error::library(format!("cuSOLVER's {call} failed: {cause} ({status}); `solver().built_in()` avoids cuSOLVER")))
}

/// What a call works with.
pub(super) struct Handle {
    library: &'static Common,
    pub(super) raw: Raw,
    pub(super) options: Raw,
    pub(super) jacobi: Raw,
}

// SAFETY: any thread may use a handle, and only the one that took it from the store does.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        let Self { library, raw, options, jacobi } = *self;
        let parts = [(library.destroy_jacobi, jacobi), (library.destroy_options, options), (library.destroy, raw)];
        // SAFETY: the parts that exist are ours, and their context is current. The stream that it had last may be gone.
        unsafe {
            if !raw.is_null() {
                (library.set_stream)(raw, null_mut());
            }
            parts.into_iter().filter(|(_, part)| !part.is_null()).for_each(|(destroy, part)| _ = destroy(part));
        }
    }
}

/// A context's idle handles.
#[derive(Default)]
struct Handles(Mutex<Vec<Handle>>);

impl Cusolver {
    fn resolve(library: &Library) -> Result<Self> {
        let typed = |letter: char| {
            let rename = |symbol: &CStr| {
                let mut name = symbol.to_string_lossy().replace("DnS", &format!("Dn{letter}"));
                if matches!(letter, 'C' | 'Z') {
                    name = name.replace("orgqr", "ungqr").replace("syevd", "heevd");
                }
                CString::new(name).expect("it has no zero")
            };
            // SAFETY: the four types differ only in what the addresses hold.
            unsafe { Typed::resolve_as(library, rename) }
        };
        // SAFETY: these names have these signatures in cuSOLVER 11 and 12.
        let (common, general) = unsafe { (Common::resolve(library)?, General::resolve(library)) };
        Ok(Self { common, typed: [typed('S')?, typed('D')?, typed('C')?, typed('Z')?], general })
    }

    pub(super) fn typed(&self, dtype: DType) -> &Typed {
        &self.typed[DTYPES.iter().position(|&known| known == dtype).expect("halves were widened")]
    }

    /// Lends `work` a handle that no other thread has, set to the current stream.
    ///
    /// # Safety
    ///
    /// As for [`raw::submit`]: the work touches no memory of ours but `memory`, all of which it may write.
    pub(super) unsafe fn with_handle<R>(
        &'static self,
        context: &Context,
        memory: &[&raw::Memory],
        work: impl FnOnce(&Handle) -> Result<R>,
    ) -> Result<R> {
        let (handles, library) = (raw::context_local::<Handles>(context)?, &self.common);
        let idle = || handles.0.lock().unwrap_or_else(PoisonError::into_inner);
        let create = || {
            let mut handle = Handle { library, raw: null_mut(), options: null_mut(), jacobi: null_mut() };
            let parts = [
                (library.create, &mut handle.raw),
                (library.create_options, &mut handle.options),
                (library.create_jacobi, &mut handle.jacobi),
            ];
            for (create, part) in parts {
                let mut new = null_mut();
                // SAFETY: the pointer is to a live local.
                with_room(context, || check("cusolverDnCreate", unsafe { create(&mut new) }))?;
                *part = new;
            }
            // A handle keeps its own workspace for the first stream that it is given. Were that a capture's, graphs
            // would share the workspace and outlive it. The default stream is never captured, and lasts.
            let first = raw::default_stream_handle(context)?;
            // SAFETY: the handle and the stream are live, and of the current context.
            check("cusolverDnSetStream", unsafe { (library.set_stream)(handle.raw, first) })?;
            Ok::<_, Error>(handle)
        };
        let lend = |stream| {
            let taken = idle().pop();
            let handle = taken.map_or_else(create, Ok)?;
            // SAFETY: the handle and the stream are live, and of the current context.
            let set = check("cusolverDnSetStream", unsafe { (library.set_stream)(handle.raw, stream) });
            let outcome = set.and_then(|()| work(&handle));
            let surplus = {
                let mut idle = idle();
                idle.push(handle);
                // Destroying one waits for the device, which a capture may not.
                let keep = if context.is_capturing() { idle.len() } else { idle.len().min(IDLE_HANDLES) };
                idle.split_off(keep)
            };
            drop(surplus);
            outcome
        };
        // SAFETY: the caller's promise.
        unsafe { raw::submit(context, &[], memory, lend) }
    }
}
