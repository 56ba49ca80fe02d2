//! The one device and its facts.

use super::state::Handle;
use super::{Result, require, valid};
use crate::emulator::ffi::{Out, Text, exports};
use crate::emulator::runner::{MAX_THREADS, SHARED_LIMIT, STATIC_SHARED_LIMIT, workers};
use crate::emulator::settings;
use cuda_sys::*;
use std::sync::LazyLock;

pub(super) const MAX_BLOCK: [u32; 3] = [MAX_THREADS, MAX_THREADS, 64];
pub(super) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const PCI_BUS_ID: &str = "0000:00:00.0";

exports! {
    cuDeviceGet, cuDeviceGetCount, cuDeviceGetName, cuDeviceGetUuid_v2 | cuDeviceGetUuid, cuDeviceTotalMem_v2,
    cuDeviceGetAttribute, cuDeviceComputeCapability, cuDeviceGetPCIBusId, cuDeviceGetByPCIBusId, cuDeviceCanAccessPeer,
    cuCtxEnablePeerAccess, cuCtxDisablePeerAccess, cuDeviceGetP2PAttribute,
}

pub(super) fn check(device: CUdevice) -> Result {
    require(device == 0, CUDA_ERROR_INVALID_DEVICE)
}

/// Half of the host's memory, unless the environment says otherwise.
pub(super) fn total_bytes() -> usize {
    static TOTAL: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: asks for constants of the system.
        let host = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        settings::MEMORY_MIB.get().unwrap_or(host >> 21).saturating_mul(1 << 20)
    });
    *TOTAL
}

fn cuDeviceGet(device: Out<CUdevice>, ordinal: i32) -> Result {
    check(ordinal)?;
    device.set(0)
}

fn cuDeviceGetCount(count: Out<i32>) -> Result {
    count.set(1)
}

fn cuDeviceGetName(name: Out<u8>, room: i32, device: CUdevice) -> Result {
    check(device)?;
    name.set_text("CPU emulator", room)
}

fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: CUdevice) -> Result {
    check(device)?;
    uuid.set(*b"cuda-emu CPU 0.0")
}

fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: CUdevice) -> Result {
    check(device)?;
    bytes.set(total_bytes())
}

fn cuDeviceGetAttribute(value: Out<u32>, attribute: CUdevice_attribute, device: CUdevice) -> Result {
    check(device)?;
    valid(attribute.name().is_some() && attribute != CU_DEVICE_ATTRIBUTE_MAX)?;
    value.set(match attribute {
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 7,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => 5,
        CU_DEVICE_ATTRIBUTE_WARP_SIZE => 32,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => workers() as u32,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK | CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => MAX_THREADS,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X => MAX_BLOCK[0],
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => MAX_BLOCK[1],
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => MAX_BLOCK[2],
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => MAX_GRID[0],
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y => MAX_GRID[1],
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => MAX_GRID[2],
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => STATIC_SHARED_LIMIT as u32,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        | CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => SHARED_LIMIT as u32,
        CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY
        | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK
        | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR => 1 << 16,
        CU_DEVICE_ATTRIBUTE_MAX_PITCH => i32::MAX as u32,
        CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT | CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT => {
            super::region::ALIGNMENT as u32
        }
        CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT => super::texture::PITCH_ALIGNMENT as u32,
        // In kHz: `clock64` counts nanoseconds.
        CU_DEVICE_ATTRIBUTE_CLOCK_RATE | CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE => 1_000_000,
        CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH => 64,
        CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE => 1 << 20,
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO => 2,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR
        | CU_DEVICE_ATTRIBUTE_GPU_OVERLAP
        | CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT
        | CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS
        | CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH
        | CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
        | CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
        | CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
        | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY
        | CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS => 1,
        // Apart from the sizes of arrays, the rest are features that it lacks, and their limits.
        _ => super::array::limit(attribute).unwrap_or(0),
    })
}

fn cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, device: CUdevice) -> Result {
    check(device)?;
    major.set(7).and(minor.set(5))
}

fn cuDeviceGetPCIBusId(id: Out<u8>, room: i32, device: CUdevice) -> Result {
    check(device)?;
    id.set_text(PCI_BUS_ID, room)
}

fn cuDeviceGetByPCIBusId(device: Out<CUdevice>, id: Text) -> Result {
    require(id.get()? == PCI_BUS_ID, CUDA_ERROR_INVALID_DEVICE)?;
    device.set(0)
}

/// A device is not its own peer. Its contexts can still copy to each other.
fn cuDeviceCanAccessPeer(can: Out<i32>, device: CUdevice, peer: CUdevice) -> Result {
    check(device).and(check(peer))?;
    can.set(0)
}

/// No two devices differ.
fn cuDeviceGetP2PAttribute() -> Result {
    Err(CUDA_ERROR_INVALID_DEVICE)
}

fn cuCtxEnablePeerAccess(_: Handle, _: u32) -> Result {
    Err(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED)
}

fn cuCtxDisablePeerAccess(_: Handle) -> Result {
    Err(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED)
}
