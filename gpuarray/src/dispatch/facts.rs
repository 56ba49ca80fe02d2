//! All that the planner knows of a device.

use crate::Result;
use cuda_safe::{Device, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DeviceFacts {
    pub(crate) multiprocessors: usize,
    /// A multiprocessor holds one block at a time. It cannot hide a wait by switching, so threads should work alone
    /// on long runs of memory, and not meet at barriers.
    pub(crate) serial: bool,
    /// A real GPU's major compute capability. NVIDIA's libraries run on nothing else.
    pub(crate) generation: Option<u32>,
}

impl DeviceFacts {
    pub(crate) fn of(device: &Device) -> Result<Self> {
        Ok(Self {
            multiprocessors: device.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as usize,
            serial: device.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)? == 1,
            generation: (!device.is_cpu()).then(|| device.compute_capability().0),
        })
    }
}
