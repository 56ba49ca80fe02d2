//! All that the planner knows of a device.

use crate::{Error, Result};
use cuda_safe::{Device, sys};

/// Threads that run in step.
pub(crate) const WARP: usize = 32;
/// The widest access of a GPU thread.
pub(crate) const PACK_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DeviceFacts {
    pub(crate) multiprocessors: usize,
    /// A multiprocessor holds one block at a time. It cannot hide a wait by switching, so threads should work alone
    /// on long runs of memory, and not meet at barriers.
    pub(crate) serial: bool,
    /// The major compute capability, if NVIDIA's libraries run on the device. No device that they know is serial.
    pub(crate) generation: Option<u32>,
    /// The driver or the card is too old for CUDA 13's libraries.
    pub(crate) needs_cuda_12: bool,
    /// A graph can hold a loop that its kernels end.
    pub(crate) has_conditional_nodes: bool,
}

impl DeviceFacts {
    pub(crate) fn of(device: &Device) -> Result<Self> {
        if let (major @ ..6, minor) = device.compute_capability() {
            return Err(Error::unsupported(format!(
                "arrays need a GPU of compute capability 6.0 (Pascal) or newer, and {device} has {major}.{minor}"
            )));
        }
        let serial = device.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)? == 1;
        Ok(Self {
            multiprocessors: device.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as usize,
            serial,
            generation: (!serial).then(|| device.compute_capability().0),
            needs_cuda_12: device.newest_library_version() < 13,
            has_conditional_nodes: device.driver_version() >= (12, 4),
        })
    }
}
