//! The variables that conditional graph nodes test, and that kernels set.

use crate::emulator::lock;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The live ones by handle. Kernels carry only handles.
static VALUES: Mutex<BTreeMap<u64, u32>> = Mutex::new(BTreeMap::new());

pub(crate) struct Condition {
    handle: u64,
    /// The value at the start of each launch of the outermost graph.
    initial: u32,
}

impl Condition {
    pub(crate) fn new(handle: u64, default: Option<u32>) -> Self {
        let initial = default.unwrap_or(u32::from_ne_bytes([super::GARBAGE; 4]));
        lock(&VALUES).insert(handle, initial);
        Self { handle, initial }
    }

    pub(crate) fn value(&self) -> u32 {
        lock(&VALUES)[&self.handle]
    }

    pub(crate) fn reset(&self) {
        set(self.handle, self.initial);
    }
}

impl Drop for Condition {
    fn drop(&mut self) {
        lock(&VALUES).remove(&self.handle);
    }
}

/// False if there is no such handle.
pub(super) extern "C" fn set(handle: u64, value: u32) -> bool {
    lock(&VALUES).get_mut(&handle).map(|place| *place = value).is_some()
}
