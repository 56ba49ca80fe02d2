//! Expression nodes that bring their own kernels, such as scans and sorts.

use crate::dispatch::{Callout, DeviceFacts, Dispatch, Place, Pointer};
use crate::dtype::DType;
use crate::layout::{Shape, count};
use smallvec::SmallVec;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};

/// A row-major array in device memory. Its address is a multiple of 16 bytes.
#[derive(Clone, Debug)]
pub(crate) struct Dense {
    pub(crate) pointer: Pointer,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
}

/// An array in device memory with any strides. Its address is aligned only for its dtype.
#[derive(Clone, Debug)]
pub(crate) struct Spaced {
    /// The element whose indices are all 0.
    pub(crate) pointer: Pointer,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    /// In elements. They may be negative, and are 0 along an axis that is broadcast or has length 1.
    pub(crate) strides: SmallVec<[i64; 4]>,
}

impl From<&Dense> for Spaced {
    fn from(Dense { pointer, dtype, shape }: &Dense) -> Self {
        let stride = |axis: usize| if shape[axis] > 1 { count(&shape[axis + 1..]) as i64 } else { 0 };
        let strides = (0..shape.len()).map(stride).collect();
        Self { pointer: *pointer, dtype: *dtype, shape: shape.clone(), strides }
    }
}

/// The plan under construction, as an [`Algorithm`] sees it.
pub(crate) trait Recorder {
    fn facts(&self) -> DeviceFacts;
    /// Memory with unspecified contents, which lives from its first use to its last.
    fn allocate(&mut self, bytes: usize) -> Place;
    /// Like [`allocate`](Self::allocate), filled with zeros.
    fn zeroed(&mut self, bytes: usize) -> Place;
    fn dispatch(&mut self, dispatch: Dispatch);
    fn call_out(&mut self, callout: Callout);
}

pub(crate) trait Algorithm: DynHash + Debug + Send + Sync {
    /// Records kernels that fill `result`, which is never empty, and leave `operands` as they are. What it records may
    /// depend only on its arguments and on what `self` hashes, because plans are cached under those.
    fn record(&self, plan: &mut dyn Recorder, operands: &[Dense], result: &Dense);

    fn as_strided(&self) -> Option<&dyn StridedAlgorithm> {
        None
    }
}

/// An [`Algorithm`] that reads views where they lie.
pub(crate) trait StridedAlgorithm: DynHash + Debug + Send + Sync {
    /// Whether it can read operand `number` in this layout. If not, it gets a row-major copy.
    fn accepts(&self, facts: DeviceFacts, number: usize, operand: &Spaced) -> bool;

    /// As [`Algorithm::record`].
    fn record_strided(&self, plan: &mut dyn Recorder, operands: &[Spaced], result: &Dense);
}

impl<A: StridedAlgorithm> Algorithm for A {
    fn record(&self, plan: &mut dyn Recorder, operands: &[Dense], result: &Dense) {
        self.record_strided(plan, &operands.iter().map(Spaced::from).collect::<Vec<_>>(), result);
    }

    fn as_strided(&self) -> Option<&dyn StridedAlgorithm> {
        Some(self)
    }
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
