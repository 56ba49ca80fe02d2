//! A checked launch in the driver's terms, and the call that starts it.

use crate::Result;
use crate::error::check;
use cuda_sys::*;
use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Start {
    /// The address of the `CUfunction`.
    pub(crate) function: usize,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_memory: u32,
    pub(crate) cluster: Option<[u32; 3]>,
    pub(crate) cooperative: bool,
    pub(crate) dependent: bool,
}

impl Start {
    #[inline]
    pub(crate) fn raw(&self) -> CUfunction {
        with_exposed_provenance_mut(self.function)
    }

    /// Whether a graph's node can do the same with no attributes. A dependent launch only permits an overlap.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        !self.cooperative && self.cluster.is_none()
    }

    /// A [plain](Self::is_plain) launch as a graph's node, which points to `parameters`.
    pub(crate) fn as_node(&self, parameters: &mut [*mut c_void]) -> CUDA_KERNEL_NODE_PARAMS {
        CUDA_KERNEL_NODE_PARAMS {
            func: self.raw(),
            gridDimX: self.grid[0],
            gridDimY: self.grid[1],
            gridDimZ: self.grid[2],
            blockDimX: self.block[0],
            blockDimY: self.block[1],
            blockDimZ: self.block[2],
            sharedMemBytes: self.shared_memory,
            kernelParams: parameters.as_mut_ptr(),
            ..Default::default()
        }
    }

    /// The context does not learn of a fault that this returns.
    ///
    /// # Safety
    ///
    /// The function is loaded in the current context, of which `stream` is a stream. `parameters` has a pointer for each
    /// parameter, the module and all memory that the kernel touches are stamped, and it is sound with these arguments.
    #[inline]
    pub(crate) unsafe fn run(&self, api: &Api, stream: CUstream, parameters: &mut [*mut c_void]) -> Result<()> {
        let Self { grid: [gx, gy, gz], block: [bx, by, bz], shared_memory: shared, .. } = *self;
        let (raw, parameters) = (self.raw(), parameters.as_mut_ptr());
        if !self.dependent && self.is_plain() {
            // SAFETY: the caller's promise.
            let code =
                unsafe { api.cuLaunchKernel(raw, gx, gy, gz, bx, by, bz, shared, stream, parameters, null_mut()) };
            return check("cuLaunchKernel", code);
        }

        let (mut attributes, mut count) = ([CUlaunchAttribute::default(); 2], 0);
        if self.cooperative {
            (attributes[0].id, attributes[0].value.cooperative, count) = (CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1, 1);
        } else if self.dependent {
            attributes[0].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            (attributes[0].value.programmaticStreamSerializationAllowed, count) = (1, 1);
        }
        if let Some([x, y, z]) = self.cluster {
            let attribute = &mut attributes[count];
            attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            (attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z) = (x, y, z);
            count += 1;
        }
        let config = CUlaunchConfig {
            gridDimX: gx,
            gridDimY: gy,
            gridDimZ: gz,
            blockDimX: bx,
            blockDimY: by,
            blockDimZ: bz,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: count as u32,
        };
        // SAFETY: the caller's promise; the attributes outlive the call.
        check("cuLaunchKernelEx", unsafe { api.cuLaunchKernelEx(&config, raw, parameters, null_mut()) })
    }
}

/// The arguments of one launch, as the driver takes them.
pub(crate) struct Parameters<'a> {
    pub(crate) bytes: &'a [u8],
    /// To each argument's value, within `bytes`.
    pub(crate) pointers: &'a mut [*mut c_void],
}
