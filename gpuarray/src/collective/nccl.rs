//! NCCL, loaded on first use. Types and constants are those of `nccl.h`.

use crate::dispatch::DeviceFacts;
use crate::{Error, Result};
use cuda_safe::Device;
use cuda_safe::sys::{self, CUstream, Library};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

pub(super) type RawComm = *mut c_void;
pub(super) type Status = c_int;

pub(super) const SUCCESS: Status = 0;
pub(super) const IN_PROGRESS: Status = 7;
/// `ncclUint8`, as which anything can be moved.
pub(super) const BYTES: c_int = 1;
pub(super) const ID_BYTES: usize = 128;

/// 2.18, whose layout [`Config`] has. Later releases know it by this number.
const OLDEST_VERSION: c_int = 21_800;

const REMEDY: &str = "Run `pip install nvidia-nccl-cu13` (CUDA 13 drivers) or `pip install nvidia-nccl-cu12`, or \
    install libnccl2, or set CUDA_NCCL_LIBRARY to its path.";

#[repr(C)]
pub(super) struct UniqueId(pub(super) [u8; ID_BYTES]);

#[repr(C)]
pub(super) struct Config {
    size: usize,
    magic: c_uint,
    version: c_int,
    blocking: c_int,
    cluster_size: c_int,
    min_blocks: c_int,
    max_blocks: c_int,
    network: *const c_char,
    split_share: c_int,
    /// Padding in 2.18, which later releases copy as their next setting.
    traffic_class: c_int,
}

impl Config {
    /// No call waits for another rank, so each wait is ours to limit. `c_int::MIN` leaves a setting to NCCL.
    pub(super) const NONBLOCKING: Self = Self {
        size: size_of::<Self>(),
        magic: 0xcafe_beef,
        version: OLDEST_VERSION,
        blocking: 0,
        cluster_size: c_int::MIN,
        min_blocks: c_int::MIN,
        max_blocks: c_int::MIN,
        network: null(),
        split_share: c_int::MIN,
        traffic_class: c_int::MIN,
    };
}

library_table! {
    /// Device addresses are passed as integers.
    Nccl, "NCCL" {
        version = c"ncclGetVersion": fn(version: *mut c_int) -> Status;
        describe = c"ncclGetErrorString": fn(status: Status) -> *const c_char;
        last_error = c"ncclGetLastError": fn(comm: RawComm) -> *const c_char;
        new_id = c"ncclGetUniqueId": fn(id: *mut UniqueId) -> Status;
        init = c"ncclCommInitRankConfig":
            fn(comm: *mut RawComm, size: c_int, id: UniqueId, rank: c_int, config: *mut Config) -> Status;
        state = c"ncclCommGetAsyncError": fn(comm: RawComm, state: *mut Status) -> Status;
        destroy = c"ncclCommDestroy": fn(comm: RawComm) -> Status;
        abort = c"ncclCommAbort": fn(comm: RawComm) -> Status;
        group_start = c"ncclGroupStart": fn() -> Status;
        group_end = c"ncclGroupEnd": fn() -> Status;
        all_reduce = c"ncclAllReduce":
            fn(from: u64, to: u64, count: usize, dtype: c_int, op: c_int, comm: RawComm, stream: CUstream) -> Status;
        reduce_scatter = c"ncclReduceScatter":
            fn(from: u64, to: u64, to_count: usize, dtype: c_int, op: c_int, comm: RawComm, stream: CUstream) -> Status;
        all_gather = c"ncclAllGather":
            fn(from: u64, to: u64, from_count: usize, dtype: c_int, comm: RawComm, stream: CUstream) -> Status;
        broadcast = c"ncclBroadcast":
            fn(from: u64, to: u64, count: usize, dtype: c_int, root: c_int, comm: RawComm, stream: CUstream) -> Status;
        send = c"ncclSend":
            fn(from: u64, count: usize, dtype: c_int, peer: c_int, comm: RawComm, stream: CUstream) -> Status;
        receive = c"ncclRecv":
            fn(to: u64, count: usize, dtype: c_int, peer: c_int, comm: RawComm, stream: CUstream) -> Status;
    }
}

struct Installed {
    library: Library,
    nccl: Nccl,
    version: u32,
}

fn installed() -> Result<&'static Installed> {
    static INSTALLED: OnceLock<Result<Installed>> = OnceLock::new();
    let load = || {
        // SAFETY: NVIDIA's initialisers need nothing of their caller.
        let library = unsafe { sys::load_library("NCCL", "CUDA_NCCL_LIBRARY", &["libnccl.so.2"], REMEDY) }?;
        // SAFETY: these names have these signatures in every NCCL 2 that has them.
        let (nccl, mut version) = (unsafe { Nccl::resolve(&library) }?, 0);
        // SAFETY: the pointer is to a live local.
        if unsafe { (nccl.version)(&mut version) } != SUCCESS || version < OLDEST_VERSION {
            return Err(Error::library(format!("{} is older than NCCL 2.18. {REMEDY}", library.path().display())));
        }
        Ok(Installed { library, nccl, version: version as u32 })
    };
    INSTALLED.get_or_init(load).as_ref().map_err(Clone::clone)
}

/// The major, minor and patch version of the NCCL that a [`Communicator`](crate::Communicator) uses.
///
/// # Errors
///
/// [`Error::Library`] if NCCL cannot be loaded, or is older than 2.18. It says what to install.
pub fn nccl_version() -> Result<(u32, u32, u32)> {
    installed().map(|&Installed { version, .. }| (version / 10_000, version / 100 % 100, version % 100))
}

impl Nccl {
    pub(super) fn get() -> Result<&'static Self> {
        installed().map(|installed| &installed.nccl)
    }

    /// NCCL cannot use the emulator's memory or streams. A stand-in for it that can says so by an extra symbol.
    pub(super) fn for_device(device: &Device) -> Result<&'static Self> {
        let is_stand_in = |installed: &Installed| !installed.library.address(c"standInUseEmulator").is_null();
        if DeviceFacts::of(device)?.generation.is_none() && !installed().is_ok_and(is_stand_in) {
            return Err(Error::unsupported(
                "a communicator of several ranks needs GPUs; the emulator can be one alone",
            ));
        }
        Self::get()
    }

    /// What `status` means, with the last warning that NCCL logged.
    pub(super) fn explain(&self, status: Status) -> String {
        // SAFETY: both give static strings, and the second ignores its argument.
        let [meaning, warning] = unsafe {
            [(self.describe)(status), (self.last_error)(null_mut())].map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        let warning =
            if warning.is_empty() { warning } else { format!("; its last warning: {}", warning.trim()).into() };
        format!("NCCL reports: {meaning}{warning}")
    }
}
