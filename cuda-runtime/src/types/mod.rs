//! Handles, flags and the small structs that several parts of the API share.

mod attributes;
mod codes;
mod enums;

pub(crate) use enums::shared;
pub use {attributes::*, codes::*, enums::*};

use cuda_sys::*;
use std::ffi::c_void;

/// Gives the runtime's names to types that the driver has with the same fields.
macro_rules! same_types {
    ($($name:ident = $driver:ty;)*) => {$(
        #[doc = concat!("The driver's [`", stringify!($driver), "`].")]
        pub type $name = $driver;
    )*};
}

same_types! {
    cudaStream_t = CUstream;
    cudaEvent_t = CUevent;
    cudaArray_t = CUarray;
    cudaArray_const_t = CUarray;
    cudaMipmappedArray_t = CUmipmappedArray;
    cudaTextureObject_t = CUtexObject;
    cudaSurfaceObject_t = CUsurfObject;
    cudaGraph_t = CUgraph;
    cudaGraphNode_t = CUgraphNode;
    cudaGraphExec_t = CUgraphExec;
    cudaGraphConditionalHandle = CUgraphConditionalHandle;
    cudaGraphEdgeData = CUgraphEdgeData;
    cudaGraphExecUpdateResultInfo = CUgraphExecUpdateResultInfo;
    cudaGraphicsResource_t = CUgraphicsResource;
    cudaMemPool_t = CUmemoryPool;
    cudaMemPoolPtrExportData = CUmemPoolPtrExportData;
    cudaIpcMemHandle_t = CUipcMemHandle;
    cudaIpcEventHandle_t = CUipcEventHandle;
    cudaUUID_t = CUuuid;
    cudaHostFn_t = CUhostFn;
    cudaHostNodeParams = CUDA_HOST_NODE_PARAMS;
    cudaAccessPolicyWindow = CUaccessPolicyWindow;
    cudaResourceViewDesc = CUDA_RESOURCE_VIEW_DESC;
    cudaLaunchAttributeValue = CUlaunchAttributeValue;
    cudaStreamAttrID = CUlaunchAttributeID;
    cudaStreamAttrValue = CUlaunchAttributeValue;
    cudaKernelNodeAttrID = CUlaunchAttributeID;
    cudaKernelNodeAttrValue = CUlaunchAttributeValue;
}

/// Constants that C passes as plain integers, in groups that share a description.
macro_rules! constants {
    ($($doc:literal $type:ty { $($name:ident = $value:expr),* $(,)? })*) => {
        $($(#[doc = $doc] pub const $name: $type = $value;)*)*
    };
}

constants! {
    "The release whose prototypes this crate has." i32 { CUDART_VERSION = 13000 }
    "A place that is no GPU." i32 { cudaCpuDeviceId = -1, cudaInvalidDeviceId = -2 }
    "A default stream." cudaStream_t { cudaStreamLegacy = CU_STREAM_LEGACY, cudaStreamPerThread = CU_STREAM_PER_THREAD }
    "A flag of a device." u32 {
        cudaDeviceScheduleAuto = 0, cudaDeviceScheduleSpin = 1, cudaDeviceScheduleYield = 2,
        cudaDeviceScheduleBlockingSync = 4, cudaDeviceBlockingSync = 4, cudaDeviceScheduleMask = 7,
        cudaDeviceMapHost = 8, cudaDeviceLmemResizeToMax = 0x10, cudaDeviceSyncMemops = 0x80, cudaDeviceMask = 0xff,
        cudaInitDeviceFlagsAreValid = 1, cudaPeerAccessDefault = 0,
    }
    "Who may use a device." i32 {
        cudaComputeModeDefault = 0, cudaComputeModeExclusive = 1, cudaComputeModeProhibited = 2,
        cudaComputeModeExclusiveProcess = 3,
    }
    "A flag of a stream." u32 { cudaStreamDefault = 0, cudaStreamNonBlocking = 1 }
    "A property of a stream." cudaStreamAttrID {
        cudaStreamAttributeAccessPolicyWindow = cudaLaunchAttributeAccessPolicyWindow,
        cudaStreamAttributeSynchronizationPolicy = cudaLaunchAttributeSynchronizationPolicy,
        cudaStreamAttributePriority = cudaLaunchAttributePriority,
    }
    "A property of a kernel node." cudaKernelNodeAttrID {
        cudaKernelNodeAttributeAccessPolicyWindow = cudaLaunchAttributeAccessPolicyWindow,
        cudaKernelNodeAttributeCooperative = cudaLaunchAttributeCooperative,
        cudaKernelNodeAttributeClusterDimension = cudaLaunchAttributeClusterDimension,
        cudaKernelNodeAttributePriority = cudaLaunchAttributePriority,
    }
    "How a capture's dependencies change." u32 {
        cudaStreamAddCaptureDependencies = 0, cudaStreamSetCaptureDependencies = 1,
    }
    "A flag of an event, its recording or a wait for it." u32 {
        cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2, cudaEventInterprocess = 4,
        cudaEventRecordDefault = 0, cudaEventRecordExternal = 1, cudaEventWaitDefault = 0, cudaEventWaitExternal = 1,
    }
    "A flag of pinned memory." u32 {
        cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2, cudaHostAllocWriteCombined = 4,
        cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1, cudaHostRegisterMapped = 2,
        cudaHostRegisterIoMemory = 4, cudaHostRegisterReadOnly = 8,
    }
    "Who may reach managed memory." u32 { cudaMemAttachGlobal = 1, cudaMemAttachHost = 2, cudaMemAttachSingle = 4 }
    "The flag of memory from another process." u32 { cudaIpcMemLazyEnablePeerAccess = 1 }
    "A flag of an array." u32 {
        cudaArrayDefault = 0, cudaArrayLayered = 1, cudaArraySurfaceLoadStore = 2, cudaArrayCubemap = 4,
        cudaArrayTextureGather = 8, cudaArrayColorAttachment = 0x20, cudaArraySparse = 0x40,
        cudaArrayDeferredMapping = 0x80,
    }
    "A flag of an occupancy query." u32 { cudaOccupancyDefault = 0, cudaOccupancyDisableCachingOverride = 1 }
    "The share of on-chip memory that is shared memory." i32 {
        cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1 = 0, cudaSharedmemCarveoutMaxShared = 100,
    }
    "A flag of an executable graph." u64 {
        cudaGraphInstantiateFlagAutoFreeOnLaunch = 1, cudaGraphInstantiateFlagUpload = 2,
        cudaGraphInstantiateFlagDeviceLaunch = 4, cudaGraphInstantiateFlagUseNodePriority = 8,
    }
    "Makes each launch set a condition to its default." u32 { cudaGraphCondAssignDefault = 1 }
    "What the picture of a graph shows." u32 {
        cudaGraphDebugDotFlagsVerbose = 1, cudaGraphDebugDotFlagsKernelNodeParams = 4,
        cudaGraphDebugDotFlagsMemcpyNodeParams = 8, cudaGraphDebugDotFlagsMemsetNodeParams = 0x10,
        cudaGraphDebugDotFlagsHostNodeParams = 0x20, cudaGraphDebugDotFlagsEventNodeParams = 0x40,
        cudaGraphDebugDotFlagsKernelNodeAttributes = 0x200, cudaGraphDebugDotFlagsHandles = 0x400,
    }
    "How CUDA uses a graphics resource." u32 {
        cudaGraphicsRegisterFlagsNone = 0, cudaGraphicsRegisterFlagsReadOnly = 1,
        cudaGraphicsRegisterFlagsWriteDiscard = 2, cudaGraphicsRegisterFlagsSurfaceLoadStore = 4,
        cudaGraphicsRegisterFlagsTextureGather = 8, cudaGraphicsMapFlagsNone = 0, cudaGraphicsMapFlagsReadOnly = 1,
        cudaGraphicsMapFlagsWriteDiscard = 2,
    }
}

/// The extents of a grid or a block. Missing ones are 1: `dim3::from(256)`, `dim3::from((16, 16))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[allow(missing_docs)]
pub struct dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// C++'s `dim3(x, y, z)`.
pub const fn dim3(x: u32, y: u32, z: u32) -> dim3 {
    dim3 { x, y, z }
}

impl Default for dim3 {
    fn default() -> Self {
        dim3(1, 1, 1)
    }
}

impl From<u32> for dim3 {
    fn from(x: u32) -> Self {
        dim3(x, 1, 1)
    }
}

impl From<(u32, u32)> for dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        dim3(x, y, 1)
    }
}

impl From<dim3> for cuda_safe::Dim3 {
    #[inline]
    fn from(extents: dim3) -> Self {
        (extents.x, extents.y, extents.z).into()
    }
}

/// Defines structs with C's fields, whose `Default` is all zeros.
macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident $(<$life:lifetime>)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        #[allow(missing_docs)]
        pub struct $name $(<$life>)? {
            $(pub $field: $type,)*
        }

        impl $(<$life>)? Default for $name $(<$life>)? {
            fn default() -> Self {
                // SAFETY: the fields are numbers, raw pointers, null `cudaSymbol`s and structs of those.
                unsafe { std::mem::zeroed() }
            }
        }
    )*};
}
pub(crate) use structs;

structs! {
    /// The size of a box. The width is in elements for an array, and else in bytes.
    cudaExtent { width: usize, height: usize, depth: usize }
    /// A corner of a box. `x` is in elements for an array, and else in bytes.
    cudaPos { x: usize, y: usize, z: usize }
    /// Memory in rows that are `pitch` bytes apart, and slices of `ysize` rows.
    cudaPitchedPtr { ptr: *mut c_void, pitch: usize, xsize: usize, ysize: usize }
    /// A device or the host. A device's number, or [`cudaCpuDeviceId`], converts to it.
    cudaMemLocation { type_: cudaMemLocationType, id: i32 }
}

/// Makes a [`cudaExtent`].
pub const fn make_cudaExtent(width: usize, height: usize, depth: usize) -> cudaExtent {
    cudaExtent { width, height, depth }
}

/// Makes a [`cudaPos`].
pub const fn make_cudaPos(x: usize, y: usize, z: usize) -> cudaPos {
    cudaPos { x, y, z }
}

/// Makes a [`cudaPitchedPtr`].
pub const fn make_cudaPitchedPtr<T>(ptr: *const T, pitch: usize, xsize: usize, ysize: usize) -> cudaPitchedPtr {
    cudaPitchedPtr { ptr: ptr.cast_mut().cast(), pitch, xsize, ysize }
}

impl From<i32> for cudaMemLocation {
    fn from(device: i32) -> Self {
        match device {
            cudaCpuDeviceId => Self { type_: cudaMemLocationTypeHost, id: 0 },
            id => Self { type_: cudaMemLocationTypeDevice, id },
        }
    }
}

impl cudaMemLocation {
    pub(crate) fn raw(self) -> CUmemLocation {
        let mut raw = CUmemLocation { type_: self.type_, ..Default::default() };
        raw.__bindgen_anon_1.id = self.id;
        raw
    }

    /// The place as drivers before CUDA 12.2 take it.
    pub(crate) fn device(self) -> i32 {
        if self.type_ == cudaMemLocationTypeDevice { self.id } else { cudaCpuDeviceId }
    }
}
