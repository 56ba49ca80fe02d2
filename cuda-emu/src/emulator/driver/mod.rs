//! The driver API. Each file models one kind of object and lists the functions that it exports.

mod array;
mod capture;
mod context;
mod copy;
mod device;
mod event;
mod graph;
mod launch;
mod memory;
mod module;
mod pool;
mod queue;
mod region;
mod state;
mod stream;
mod texture;
mod transfer;

pub(crate) use state::live_resources;

use super::ffi::{Export, Out, Status, exports};
use super::{lock, settings};
use crate::testing;
use cuda_sys::*;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, Once};

type Result<T = ()> = std::result::Result<T, CUresult>;

static PHASE: AtomicU8 = AtomicU8::new(UNINITIALISED);
const UNINITIALISED: u8 = 0;
const READY: u8 = 1;
/// The child of a fork has none of the emulator's threads, and may have locks that they held.
const FORKED: u8 = 2;

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    /// Whether the running call will be reported as failed, whatever it returns.
    static IS_DOOMED: Cell<bool> = const { Cell::new(false) };
}

impl Status for CUresult {
    fn around(name: &'static str, call: impl FnOnce() -> Result) -> Self {
        testing::observe(name, |is_doomed| {
            match PHASE.load(Relaxed) {
                READY => {}
                phase => require(
                    name == "cuDriverGetVersion" || (name == "cuInit" && phase != FORKED),
                    CUDA_ERROR_NOT_INITIALIZED,
                )?,
            }
            require(!IN_CALLBACK.get(), CUDA_ERROR_NOT_PERMITTED)?;
            IS_DOOMED.set(is_doomed);
            call()
        })
    }
}

pub(crate) fn driver_function(name: &CStr) -> *const c_void {
    let name = name.to_str().unwrap_or_default();
    if Api::SYMBOLS.iter().any(|symbol| symbol.export() == name && symbol.since() > driver_version()) {
        return std::ptr::null();
    }
    let files = [
        entry_point,
        array::entry_point,
        capture::entry_point,
        context::entry_point,
        copy::entry_point,
        device::entry_point,
        event::entry_point,
        graph::any_entry_point,
        launch::entry_point,
        memory::entry_point,
        module::entry_point,
        pool::entry_point,
        stream::entry_point,
        texture::entry_point,
    ];
    match name {
        "cuGetErrorName" => cuGetErrorName as *const c_void,
        "cuGetErrorString" => cuGetErrorString as *const c_void,
        // In the C calling convention a function may ignore its arguments.
        _ => files.iter().find_map(|file| file(name)).unwrap_or_else(|| not_modelled.entry_point(|| "not modelled")),
    }
}

exports! { cuInit, cuDriverGetVersion }

/// Posing as an older driver lets a program test what it does without the newer functions.
fn driver_version() -> u32 {
    static VERSION: LazyLock<usize> = LazyLock::new(|| settings::DRIVER_VERSION.get().unwrap_or(13000));
    *VERSION as u32
}

fn not_modelled() -> Result {
    Err(CUDA_ERROR_NOT_SUPPORTED)
}

fn require(condition: bool, otherwise: CUresult) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

fn valid(condition: bool) -> Result {
    require(condition, CUDA_ERROR_INVALID_VALUE)
}

fn cuInit(flags: u32) -> Result {
    extern "C" fn in_child() {
        PHASE.store(FORKED, Relaxed);
    }
    static INITIALISED: Once = Once::new();
    valid(flags == 0)?;
    if let Err(fault) = settings::check() {
        let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("cuda-emu: {fault}\n").as_bytes());
        return Err(CUDA_ERROR_INVALID_VALUE);
    }
    INITIALISED.call_once(|| {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        PHASE.store(READY, Relaxed);
    });
    Ok(())
}

fn cuDriverGetVersion(version: Out<i32>) -> Result {
    version.set(driver_version() as i32)
}

extern "C" fn cuGetErrorName(code: CUresult, text: Out<*const c_char>) -> CUresult {
    give_text(code.name().map(String::from), text)
}

extern "C" fn cuGetErrorString(code: CUresult, text: Out<*const c_char>) -> CUresult {
    let description = match code {
        CUDA_SUCCESS => Some("no error".into()),
        CUDA_ERROR_ASSERT => Some("an assertion in a kernel failed".into()),
        CUDA_ERROR_LAUNCH_TIMEOUT => Some("the threads of a block are in a deadlock".into()),
        CUDA_ERROR_NOT_SUPPORTED => Some("not supported on the CPU emulator".into()),
        _ => code.name().map(|name| name.trim_start_matches("CUDA_ERROR_").replace('_', " ").to_lowercase()),
    };
    give_text(description, text)
}

fn give_text(text: Option<String>, out: Out<*const c_char>) -> CUresult {
    static KEPT: Mutex<BTreeMap<String, CString>> = Mutex::new(BTreeMap::new());
    let keep =
        |text| lock(&KEPT).entry(text).or_insert_with_key(|text| CString::new(&**text).unwrap_or_default()).as_ptr();
    let address = text.map_or(std::ptr::null(), keep);
    out.set(address).and(valid(!address.is_null())).err().unwrap_or(CUDA_SUCCESS)
}
