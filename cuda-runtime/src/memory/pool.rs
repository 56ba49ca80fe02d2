//! Stream-ordered allocation and the driver's pools.

use crate::error::{Check, Outcome};
use crate::reset::Kind;
use crate::runtime::{address, functions, get, pointer, put, required};
use crate::types::structs;
use crate::*;
use cuda_sys::*;
use std::ffi::c_void;

structs! {
    /// What a pool holds, and where.
    cudaMemPoolProps {
        allocType: cudaMemAllocationType,
        handleTypes: cudaMemAllocationHandleType,
        location: cudaMemLocation,
        win32SecurityAttributes: *mut c_void,
        maxSize: usize,
        usage: u16,
    }
    /// What a device may do with a pool's memory.
    cudaMemAccessDesc { location: cudaMemLocation, flags: cudaMemAccessFlags }
}

// Lists of them go to the driver as they are.
const _: () = assert!(size_of::<cudaMemAccessDesc>() == size_of::<CUmemAccessDesc>());

impl cudaMemPoolProps {
    pub(crate) fn raw(&self) -> CUmemPoolProps {
        let &Self { allocType, handleTypes, location, win32SecurityAttributes, maxSize, usage } = self;
        let location = location.raw();
        CUmemPoolProps {
            allocType,
            handleTypes,
            location,
            win32SecurityAttributes,
            maxSize,
            usage,
            ..Default::default()
        }
    }
}

/// Stores the address that `allocate` gives. It is not put on record: a pool's memory outlives a reset.
///
/// # Safety
///
/// `out` is null or writable.
unsafe fn allocate<T>(out: *mut *mut T, allocate: impl FnOnce(&mut u64) -> CUresult) -> Outcome {
    let mut address = 0;
    required(out)?;
    allocate(&mut address).check()?;
    // SAFETY: the caller's promise.
    unsafe { put(out, pointer(address)) }
}

functions! {
    api = bound;

    /// Allocates from the device's current pool. The stream's later work may use the memory.
    fn cudaMallocAsync<T>(devPtr: *mut *mut T, size: usize, hStream: cudaStream_t) {
        allocate(devPtr, |address| api.cuMemAllocAsync(address, size, hStream))
    }

    /// [`cudaMallocAsync`] from a given pool.
    fn cudaMallocFromPoolAsync<T>(ptr: *mut *mut T, size: usize, memPool: cudaMemPool_t, stream: cudaStream_t) {
        allocate(ptr, |address| api.cuMemAllocFromPoolAsync(address, size, memPool, stream))
    }

    /// Frees memory after a stream's earlier work.
    fn cudaFreeAsync<T>(devPtr: *mut T, hStream: cudaStream_t) {
        // It takes memory from `cudaMalloc` too.
        api.forget(Kind::Device, address(devPtr));
        api.cuMemFreeAsync(address(devPtr), hStream).check()
    }

    /// The pool that a device comes with.
    fn cudaDeviceGetDefaultMemPool(memPool: *mut cudaMemPool_t, device: i32) {
        api.cuDeviceGetDefaultMemPool(memPool, api.device(device)?.as_raw()).check()
    }

    /// The pool that [`cudaMallocAsync`] takes from.
    fn cudaDeviceGetMemPool(memPool: *mut cudaMemPool_t, device: i32) {
        api.cuDeviceGetMemPool(memPool, api.device(device)?.as_raw()).check()
    }

    /// Sets the pool that [`cudaMallocAsync`] takes from.
    fn cudaDeviceSetMemPool(device: i32, memPool: cudaMemPool_t) {
        api.cuDeviceSetMemPool(api.device(device)?.as_raw(), memPool).check()
    }

    /// A new pool.
    fn cudaMemPoolCreate(memPool: *mut cudaMemPool_t, poolProps: *const cudaMemPoolProps) {
        api.cuMemPoolCreate(memPool, &get(poolProps)?.raw()).check()
    }

    /// Destroys a pool once all its memory is freed.
    fn cudaMemPoolDestroy(memPool: cudaMemPool_t) { api.cuMemPoolDestroy(memPool).check() }

    /// Gives back a pool's unused memory, down to a number of bytes.
    fn cudaMemPoolTrimTo(memPool: cudaMemPool_t, minBytesToKeep: usize) {
        api.cuMemPoolTrimTo(memPool, minBytesToKeep).check()
    }

    /// Sets a property of a pool: an `i32` for the rules of reuse, else a `u64`.
    fn cudaMemPoolSetAttribute<T>(memPool: cudaMemPool_t, attr: cudaMemPoolAttr, value: *const T) {
        api.cuMemPoolSetAttribute(memPool, attr, value.cast_mut().cast()).check()
    }

    /// A property of a pool: an `i32` for the rules of reuse, else a `u64`.
    fn cudaMemPoolGetAttribute<T>(memPool: cudaMemPool_t, attr: cudaMemPoolAttr, value: *mut T) {
        api.cuMemPoolGetAttribute(memPool, attr, value.cast()).check()
    }

    /// Says which devices may reach a pool's memory.
    fn cudaMemPoolSetAccess(memPool: cudaMemPool_t, descList: *const cudaMemAccessDesc, count: usize) {
        api.cuMemPoolSetAccess(memPool, descList.cast(), count).check()
    }

    /// What a device may do with a pool's memory.
    fn cudaMemPoolGetAccess(flags: *mut cudaMemAccessFlags, memPool: cudaMemPool_t, location: *const cudaMemLocation) {
        api.cuMemPoolGetAccess(flags, memPool, &mut get(location)?.raw()).check()
    }

    /// A handle of the operating system by which another process can import a pool.
    fn cudaMemPoolExportToShareableHandle<T>(
        shareableHandle: *mut T,
        memPool: cudaMemPool_t,
        handleType: cudaMemAllocationHandleType,
        flags: u32,
    ) {
        api.cuMemPoolExportToShareableHandle(shareableHandle.cast(), memPool, handleType, flags.into()).check()
    }

    /// Imports another process's pool.
    fn cudaMemPoolImportFromShareableHandle(
        memPool: *mut cudaMemPool_t,
        shareableHandle: *mut c_void,
        handleType: cudaMemAllocationHandleType,
        flags: u32,
    ) {
        api.cuMemPoolImportFromShareableHandle(memPool, shareableHandle, handleType, flags.into()).check()
    }

    /// What another process needs to open an allocation of an exported pool.
    fn cudaMemPoolExportPointer<T>(exportData: *mut cudaMemPoolPtrExportData, ptr: *mut T) {
        api.cuMemPoolExportPointer(exportData, address(ptr)).check()
    }

    /// Opens an allocation of an imported pool.
    fn cudaMemPoolImportPointer<T>(ptr: *mut *mut T, memPool: cudaMemPool_t, exportData: *mut cudaMemPoolPtrExportData) {
        allocate(ptr, |address| api.cuMemPoolImportPointer(address, memPool, exportData))
    }
}
