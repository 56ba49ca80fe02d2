//! All facts about a device at once.

use crate::error::Outcome;
use crate::runtime::{functions, put};
use crate::*;
use cuda_safe::{Device, bytemuck};
use cuda_sys::*;
use std::ffi::{CStr, c_char};

macro_rules! properties {
    ($($field:ident: $type:ty = $attribute:ident,)*; $($array:ident[$len:literal] = [$($each:ident),*],)*) => {
        /// The facts about a device. It also has the fields that CUDA 13 dropped, such as `clockRate`.
        ///
        /// What the driver is too old to know is 0.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct cudaDeviceProp {
            /// The product name as a C string; [`name`](Self::name()) gives it as text.
            pub name: [c_char; 256],
            /// The identifier that stays the same across processes and reboots.
            pub uuid: cudaUUID_t,
            /// The identifier that Direct3D knows it by.
            pub luid: [c_char; 8],
            /// Its node within that adapter.
            pub luidDeviceNodeMask: u32,
            /// Bytes of memory.
            pub totalGlobalMem: usize,
            $(#[doc = concat!("[`", stringify!($attribute), "`].")] pub $field: $type,)*
            $(#[doc = concat!($("[`", stringify!($each), "`] "),*)] pub $array: [i32; $len],)*
        }

        impl Default for cudaDeviceProp {
            fn default() -> Self {
                let (name, uuid, luid) = ([0; 256], cudaUUID_t::default(), [0; 8]);
                Self { name, uuid, luid, luidDeviceNodeMask: 0, totalGlobalMem: 0, $($field: 0,)* $($array: [0; $len],)* }
            }
        }

        fn attributes(device: &Device) -> Outcome<cudaDeviceProp> {
            Ok(cudaDeviceProp {
                $($field: attribute(device, $attribute)? as $type,)*
                $($array: [$(attribute(device, $each)?),*],)*
                ..Default::default()
            })
        }
    };
}

properties! {
    sharedMemPerBlock: usize = cudaDevAttrMaxSharedMemoryPerBlock,
    regsPerBlock: i32 = cudaDevAttrMaxRegistersPerBlock,
    warpSize: i32 = cudaDevAttrWarpSize,
    memPitch: usize = cudaDevAttrMaxPitch,
    maxThreadsPerBlock: i32 = cudaDevAttrMaxThreadsPerBlock,
    totalConstMem: usize = cudaDevAttrTotalConstantMemory,
    major: i32 = cudaDevAttrComputeCapabilityMajor,
    minor: i32 = cudaDevAttrComputeCapabilityMinor,
    textureAlignment: usize = cudaDevAttrTextureAlignment,
    texturePitchAlignment: usize = cudaDevAttrTexturePitchAlignment,
    multiProcessorCount: i32 = cudaDevAttrMultiProcessorCount,
    integrated: i32 = cudaDevAttrIntegrated,
    canMapHostMemory: i32 = cudaDevAttrCanMapHostMemory,
    maxTexture1D: i32 = cudaDevAttrMaxTexture1DWidth,
    maxTexture1DMipmap: i32 = cudaDevAttrMaxTexture1DMipmappedWidth,
    maxTextureCubemap: i32 = cudaDevAttrMaxTextureCubemapWidth,
    maxSurface1D: i32 = cudaDevAttrMaxSurface1DWidth,
    maxSurfaceCubemap: i32 = cudaDevAttrMaxSurfaceCubemapWidth,
    surfaceAlignment: usize = cudaDevAttrSurfaceAlignment,
    concurrentKernels: i32 = cudaDevAttrConcurrentKernels,
    ECCEnabled: i32 = cudaDevAttrEccEnabled,
    pciBusID: i32 = cudaDevAttrPciBusId,
    pciDeviceID: i32 = cudaDevAttrPciDeviceId,
    pciDomainID: i32 = cudaDevAttrPciDomainId,
    tccDriver: i32 = cudaDevAttrTccDriver,
    asyncEngineCount: i32 = cudaDevAttrAsyncEngineCount,
    unifiedAddressing: i32 = cudaDevAttrUnifiedAddressing,
    memoryBusWidth: i32 = cudaDevAttrGlobalMemoryBusWidth,
    l2CacheSize: i32 = cudaDevAttrL2CacheSize,
    persistingL2CacheMaxSize: i32 = cudaDevAttrMaxPersistingL2CacheSize,
    maxThreadsPerMultiProcessor: i32 = cudaDevAttrMaxThreadsPerMultiProcessor,
    streamPrioritiesSupported: i32 = cudaDevAttrStreamPrioritiesSupported,
    globalL1CacheSupported: i32 = cudaDevAttrGlobalL1CacheSupported,
    localL1CacheSupported: i32 = cudaDevAttrLocalL1CacheSupported,
    sharedMemPerMultiprocessor: usize = cudaDevAttrMaxSharedMemoryPerMultiprocessor,
    regsPerMultiprocessor: i32 = cudaDevAttrMaxRegistersPerMultiprocessor,
    managedMemory: i32 = cudaDevAttrManagedMemory,
    isMultiGpuBoard: i32 = cudaDevAttrIsMultiGpuBoard,
    multiGpuBoardGroupID: i32 = cudaDevAttrMultiGpuBoardGroupID,
    hostNativeAtomicSupported: i32 = cudaDevAttrHostNativeAtomicSupported,
    pageableMemoryAccess: i32 = cudaDevAttrPageableMemoryAccess,
    concurrentManagedAccess: i32 = cudaDevAttrConcurrentManagedAccess,
    computePreemptionSupported: i32 = cudaDevAttrComputePreemptionSupported,
    canUseHostPointerForRegisteredMem: i32 = cudaDevAttrCanUseHostPointerForRegisteredMem,
    cooperativeLaunch: i32 = cudaDevAttrCooperativeLaunch,
    sharedMemPerBlockOptin: usize = cudaDevAttrMaxSharedMemoryPerBlockOptin,
    pageableMemoryAccessUsesHostPageTables: i32 = cudaDevAttrPageableMemoryAccessUsesHostPageTables,
    directManagedMemAccessFromHost: i32 = cudaDevAttrDirectManagedMemAccessFromHost,
    maxBlocksPerMultiProcessor: i32 = cudaDevAttrMaxBlocksPerMultiprocessor,
    accessPolicyMaxWindowSize: i32 = cudaDevAttrMaxAccessPolicyWindowSize,
    reservedSharedMemPerBlock: usize = cudaDevAttrReservedSharedMemoryPerBlock,
    hostRegisterSupported: i32 = cudaDevAttrHostRegisterSupported,
    sparseCudaArraySupported: i32 = cudaDevAttrSparseCudaArraySupported,
    hostRegisterReadOnlySupported: i32 = cudaDevAttrHostRegisterReadOnlySupported,
    timelineSemaphoreInteropSupported: i32 = cudaDevAttrTimelineSemaphoreInteropSupported,
    memoryPoolsSupported: i32 = cudaDevAttrMemoryPoolsSupported,
    gpuDirectRDMASupported: i32 = cudaDevAttrGPUDirectRDMASupported,
    gpuDirectRDMAFlushWritesOptions: u32 = cudaDevAttrGPUDirectRDMAFlushWritesOptions,
    gpuDirectRDMAWritesOrdering: i32 = cudaDevAttrGPUDirectRDMAWritesOrdering,
    memoryPoolSupportedHandleTypes: u32 = cudaDevAttrMemoryPoolSupportedHandleTypes,
    deferredMappingCudaArraySupported: i32 = cudaDevAttrDeferredMappingCudaArraySupported,
    ipcEventSupported: i32 = cudaDevAttrIpcEventSupport,
    clusterLaunch: i32 = cudaDevAttrClusterLaunch,
    unifiedFunctionPointers: i32 = CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS,
    deviceNumaConfig: i32 = cudaDevAttrNumaConfig,
    deviceNumaId: i32 = cudaDevAttrNumaId,
    mpsEnabled: i32 = cudaDevAttrMpsEnabled,
    hostNumaId: i32 = cudaDevAttrHostNumaId,
    gpuPciDeviceID: u32 = cudaDevAttrGpuPciDeviceId,
    gpuPciSubsystemID: u32 = cudaDevAttrGpuPciSubsystemId,
    hostNumaMultinodeIpcSupported: i32 = cudaDevAttrHostNumaMultinodeIpcSupported,
    clockRate: i32 = cudaDevAttrClockRate,
    memoryClockRate: i32 = cudaDevAttrMemoryClockRate,
    computeMode: i32 = cudaDevAttrComputeMode,
    deviceOverlap: i32 = cudaDevAttrGpuOverlap,
    kernelExecTimeoutEnabled: i32 = cudaDevAttrKernelExecTimeout,
    singleToDoublePrecisionPerfRatio: i32 = cudaDevAttrSingleToDoublePrecisionPerfRatio,
    ;
    maxThreadsDim[3] = [cudaDevAttrMaxBlockDimX, cudaDevAttrMaxBlockDimY, cudaDevAttrMaxBlockDimZ],
    maxGridSize[3] = [cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY, cudaDevAttrMaxGridDimZ],
    maxTexture2D[2] = [cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxTexture2DHeight],
    maxTexture2DMipmap[2] = [cudaDevAttrMaxTexture2DMipmappedWidth, cudaDevAttrMaxTexture2DMipmappedHeight],
    maxTexture2DLinear[3] = [
        cudaDevAttrMaxTexture2DLinearWidth, cudaDevAttrMaxTexture2DLinearHeight, cudaDevAttrMaxTexture2DLinearPitch
    ],
    maxTexture2DGather[2] = [cudaDevAttrMaxTexture2DGatherWidth, cudaDevAttrMaxTexture2DGatherHeight],
    maxTexture3D[3] = [cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxTexture3DHeight, cudaDevAttrMaxTexture3DDepth],
    maxTexture3DAlt[3] = [
        cudaDevAttrMaxTexture3DWidthAlt, cudaDevAttrMaxTexture3DHeightAlt, cudaDevAttrMaxTexture3DDepthAlt
    ],
    maxTexture1DLayered[2] = [cudaDevAttrMaxTexture1DLayeredWidth, cudaDevAttrMaxTexture1DLayeredLayers],
    maxTexture2DLayered[3] = [
        cudaDevAttrMaxTexture2DLayeredWidth, cudaDevAttrMaxTexture2DLayeredHeight, cudaDevAttrMaxTexture2DLayeredLayers
    ],
    maxTextureCubemapLayered[2] = [cudaDevAttrMaxTextureCubemapLayeredWidth, cudaDevAttrMaxTextureCubemapLayeredLayers],
    maxSurface2D[2] = [cudaDevAttrMaxSurface2DWidth, cudaDevAttrMaxSurface2DHeight],
    maxSurface3D[3] = [cudaDevAttrMaxSurface3DWidth, cudaDevAttrMaxSurface3DHeight, cudaDevAttrMaxSurface3DDepth],
    maxSurface1DLayered[2] = [cudaDevAttrMaxSurface1DLayeredWidth, cudaDevAttrMaxSurface1DLayeredLayers],
    maxSurface2DLayered[3] = [
        cudaDevAttrMaxSurface2DLayeredWidth, cudaDevAttrMaxSurface2DLayeredHeight, cudaDevAttrMaxSurface2DLayeredLayers
    ],
    maxSurfaceCubemapLayered[2] = [cudaDevAttrMaxSurfaceCubemapLayeredWidth, cudaDevAttrMaxSurfaceCubemapLayeredLayers],
}

fn attribute(device: &Device, name: cudaDeviceAttr) -> Outcome<i32> {
    match device.attribute(name) {
        Err(error) if matches!(error.code(), Some(CUDA_ERROR_INVALID_VALUE | CUDA_ERROR_NOT_SUPPORTED)) => Ok(0),
        value => Ok(value?),
    }
}

impl cudaDeviceProp {
    /// The product name.
    pub fn name(&self) -> &str {
        let name = CStr::from_bytes_until_nul(bytemuck::cast_slice(&self.name)).unwrap_or_default();
        name.to_str().unwrap_or_default()
    }

    pub(crate) fn read(device: &Device) -> Outcome<Self> {
        let uuid = cudaUUID_t { bytes: bytemuck::cast(device.uuid()?) };
        let mut all = Self { uuid, totalGlobalMem: device.total_memory()?, ..attributes(device)? };
        all.name[..255].iter_mut().zip(device.name().bytes()).for_each(|(to, from)| *to = from as c_char);
        if cfg!(windows) {
            // A card that Windows does not draw with has none.
            // SAFETY: the pointers are to live fields of the sizes that the call writes.
            unsafe {
                device.api().cuDeviceGetLuid(all.luid.as_mut_ptr(), &mut all.luidDeviceNodeMask, device.as_raw())
            };
        }
        Ok(all)
    }
}

functions! {
    api = unbound;

    /// All facts about a device.
    fn cudaGetDeviceProperties(prop: *mut cudaDeviceProp, device: i32) {
        put(prop, cudaDeviceProp::read(&api.device(device)?)?)
    }
}
