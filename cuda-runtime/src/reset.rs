//! The record of what was made through this crate, which `cudaDeviceReset` destroys.

use crate::error::Check;
use crate::runtime::{Runtime, functions, pointer};
use cuda_sys::{CUcontext, CUresult};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// In the order of destruction: users come before what they use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    ExecutableGraph,
    Texture,
    Surface,
    Graphics,
    Array,
    MipmappedArray,
    Device,
    Pinned,
    Registered,
    Imported,
    Event,
    Stream,
}

/// Whether it is the emulator's, its kind, and its handle or address.
type Key = (bool, Kind, u64);

/// Each thing's context.
fn made() -> MutexGuard<'static, BTreeMap<Key, usize>> {
    static MADE: Mutex<BTreeMap<Key, usize>> = Mutex::new(BTreeMap::new());
    MADE.lock().unwrap_or_else(PoisonError::into_inner)
}

static RESETS: AtomicU64 = AtomicU64::new(0);
static LAST_RESET: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());

/// Changes with each reset of the context.
#[inline]
pub(crate) fn generation(context: CUcontext) -> u64 {
    if RESETS.load(Relaxed) == 0 {
        return 0;
    }
    LAST_RESET.lock().unwrap_or_else(PoisonError::into_inner).get(&context.addr()).copied().unwrap_or(0)
}

impl Runtime {
    pub(crate) fn note(&self, kind: Kind, handle: u64) {
        made().insert((self.is_cpu(), kind, handle), self.context.addr());
    }

    /// Returns whether it was on record.
    pub(crate) fn forget(&self, kind: Kind, handle: u64) -> bool {
        made().remove(&(self.is_cpu(), kind, handle)).is_some()
    }

    /// # Safety
    ///
    /// As for the driver's function that destroys this kind of thing.
    pub(crate) unsafe fn destroy(&self, kind: Kind, handle: u64) -> CUresult {
        // Forgotten first: once it is gone, another thread may be given the same handle.
        let context = made().remove(&(self.is_cpu(), kind, handle));
        // SAFETY: the caller's promise.
        let status = unsafe {
            match kind {
                Kind::ExecutableGraph => self.cuGraphExecDestroy(pointer(handle)),
                Kind::Texture => self.cuTexObjectDestroy(handle),
                Kind::Surface => self.cuSurfObjectDestroy(handle),
                Kind::Graphics => self.cuGraphicsUnregisterResource(pointer(handle)),
                Kind::Array => self.cuArrayDestroy(pointer(handle)),
                Kind::MipmappedArray => self.cuMipmappedArrayDestroy(pointer(handle)),
                Kind::Device => self.cuMemFree(handle),
                Kind::Pinned => self.cuMemFreeHost(pointer(handle)),
                Kind::Registered => self.cuMemHostUnregister(pointer(handle)),
                Kind::Imported => self.cuIpcCloseMemHandle(handle),
                Kind::Event => self.cuEventDestroy(pointer(handle)),
                Kind::Stream => self.cuStreamDestroy(pointer(handle)),
            }
        };
        if let (Err(_), Some(context)) = (status.check(), context) {
            made().insert((self.is_cpu(), kind, handle), context);
        }
        status
    }
}

functions! {
    api = unbound;

    /// Waits for the current device, and destroys the memory, streams, events and other things made on it through this
    /// crate. Modules that were used on it start again with fresh variables.
    ///
    /// The context itself stays, with its limits and all that `cuda-safe` holds in it.
    fn cudaDeviceReset() {
        let (mut flags, mut is_active) = (0, 0);
        api.cuDevicePrimaryCtxGetState(api.ordinal()?, &mut flags, &mut is_active).check()?;
        if api.context.is_null() && is_active == 0 {
            return Ok(());
        }
        let api = Runtime::bound()?;
        api.cuCtxSynchronize().check()?;
        let context = api.context.addr();
        LAST_RESET.lock().unwrap_or_else(PoisonError::into_inner).insert(context, RESETS.fetch_add(1, Relaxed) + 1);
        let doomed: Vec<Key> = made().iter().filter(|&(_, &owner)| owner == context).map(|(&key, _)| key).collect();
        doomed.into_iter().map(|(_, kind, handle)| api.destroy(kind, handle).check()).fold(Ok(()), Result::and)
    }
}
