//! Expression nodes that bring their own kernels, such as scans and sorts.

use crate::dispatch::{DeviceFacts, Dispatch, Place, Pointer};
use crate::dtype::DType;
use crate::layout::Shape;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};

/// A row-major array in device memory. Its address is a multiple of 16 bytes.
#[derive(Clone, Debug)]
pub(crate) struct Dense {
    pub(crate) pointer: Pointer,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
}

/// The plan under construction, as an [`Algorithm`] sees it.
pub(crate) trait Recorder {
    fn facts(&self) -> DeviceFacts;
    /// Memory with unspecified contents, which lives from its first use to its last.
    fn allocate(&mut self, bytes: usize) -> Place;
    /// Like [`allocate`](Self::allocate), filled with zeros.
    fn zeroed(&mut self, bytes: usize) -> Place;
    fn dispatch(&mut self, dispatch: Dispatch);
}

pub(crate) trait Algorithm: DynHash + Debug + Send + Sync {
    /// Records kernels that fill `result`, which is never empty, and leave `operands` as they are. What it records may
    /// depend only on its arguments and on what `self` hashes, because plans are cached under those.
    fn record(&self, plan: &mut dyn Recorder, operands: &[Dense], result: &Dense);
}

/// [`Hash`] for trait objects.
pub(crate) trait DynHash {
    fn dyn_hash(&self, state: &mut dyn Hasher);
}

impl<T: Hash + 'static> DynHash for T {
    fn dyn_hash(&self, mut state: &mut dyn Hasher) {
        std::any::type_name::<T>().hash(&mut state);
        self.hash(&mut state);
    }
}

impl Hash for dyn Algorithm {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.dyn_hash(state);
    }
}
