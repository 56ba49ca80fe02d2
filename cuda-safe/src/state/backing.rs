//! What a slot stands for, and how that is freed.

use super::Driver;
use crate::Result;
use crate::error::call;
use cuda_sys::*;
use std::ptr::{null_mut, with_exposed_provenance_mut};

/// Frees a resource. It runs once, with the context current and unlocked, and must not own the context.
pub(crate) type Release = Box<dyn FnOnce(&'static Api) + Send>;

pub(crate) enum Backing {
    Vacant,
    /// Goes back to its pool.
    Block(Block),
    Custom(Release),
}

impl Backing {
    /// The context must be current and unlocked, and no work may use the resource any more.
    pub(crate) fn release(self, api: &'static Api) {
        match self {
            Self::Vacant => {}
            Self::Block(block) => block.free(api),
            Self::Custom(release) => release(api),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Device,
    Pinned,
}

/// One allocation of the driver's. Pinned memory has the same address on the host and the device.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) space: Space,
    pub(crate) address: u64,
    pub(crate) capacity: usize,
}

impl Block {
    pub(crate) fn allocate(bound: &impl Driver, space: Space, capacity: usize) -> Result<Self> {
        let (mut address, mut host) = (0, null_mut());
        if space == Space::Device {
            // SAFETY: the pointer is to a live local.
            unsafe { call!(bound, cuMemAlloc(&mut address, capacity)) }?;
        } else {
            let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
            // SAFETY: the pointer is to a live local.
            unsafe { call!(bound, cuMemHostAlloc(&mut host, capacity, flags)) }?;
            address = host.expose_provenance() as u64;
        }
        Ok(Self { space, address, capacity })
    }

    /// The context must be current, and no work may use the block any more.
    pub(crate) fn free(self, api: &Api) {
        // SAFETY: the block came from the matching call, and its slot has just given it up.
        unsafe {
            match self.space {
                Space::Device => api.cuMemFree(self.address),
                Space::Pinned => api.cuMemFreeHost(with_exposed_provenance_mut(self.address as usize)),
            }
        };
    }
}
