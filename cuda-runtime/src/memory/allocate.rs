//! Allocating, freeing, describing and sharing linear memory.

use crate::error::{Check, Outcome, because};
use crate::reset::Kind;
use crate::runtime::{Runtime, address, functions, pointer, put, required};
use crate::types::structs;
use crate::*;
use cuda_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;

structs! {
    /// What is known about a pointer.
    cudaPointerAttributes { type_: cudaMemoryType, device: i32, devicePointer: *mut c_void, hostPointer: *mut c_void }
}

impl Runtime {
    /// Stores the address that `allocate` gives. No bytes give a null pointer, where the driver would refuse.
    ///
    /// # Safety
    ///
    /// `out` is null or writable.
    pub(crate) unsafe fn allocate<T>(
        &self,
        out: *mut *mut T,
        bytes: usize,
        kind: Kind,
        mut allocate: impl FnMut(&mut u64) -> CUresult,
    ) -> Outcome {
        let mut address = 0;
        required(out)?;
        if bytes > 0 {
            let mut status = allocate(&mut address);
            if status == CUDA_ERROR_OUT_OF_MEMORY {
                // `cuda-safe` may be keeping the memory for reuse.
                // SAFETY: the context is current for the length of this call.
                cuda_safe::raw::make_room(&unsafe { self.safe_context() }?, usize::MAX)?;
                status = allocate(&mut address);
            }
            match status {
                CUDA_ERROR_OUT_OF_MEMORY => {
                    Err(because(cudaErrorMemoryAllocation, format!("{bytes} bytes do not fit")))
                }
                status => status.check(),
            }?;
            self.note(kind, address);
        }
        // SAFETY: the caller's promise.
        unsafe { put(out, pointer(address)) }
    }

    /// Returns the pitch.
    ///
    /// # Safety
    ///
    /// `out` is null or writable.
    unsafe fn allocate_rows<T>(&self, out: *mut *mut T, width: usize, rows: usize) -> Outcome<usize> {
        let mut pitch = 0;
        // SAFETY: the caller's promise; the other pointers are to live locals.
        unsafe {
            let allocate = |address: &mut u64| self.cuMemAllocPitch(address, &mut pitch, width, rows, 4);
            self.allocate(out, width.saturating_mul(rows), Kind::Device, allocate)?;
        }
        Ok(pitch)
    }

    /// # Safety
    ///
    /// Nothing uses the memory any more, but for work that was submitted.
    unsafe fn free(&self, kind: Kind, address: u64, makers: &str) -> Outcome {
        // SAFETY: the caller's promise.
        match if address == 0 { CUDA_SUCCESS } else { unsafe { self.destroy(kind, address) } } {
            CUDA_ERROR_INVALID_VALUE => Err(because(
                cudaErrorInvalidValue,
                format!("{address:#x} is not the start of live memory from {makers}"),
            )),
            status => status.check(),
        }
    }
}

functions! {
    api = bound;

    /// Allocates device memory.
    fn cudaMalloc<T>(devPtr: *mut *mut T, size: usize) {
        api.allocate(devPtr, size, Kind::Device, |address| api.cuMemAlloc(address, size))
    }

    /// Allocates `height` rows of `width` bytes, and gives the distance between rows.
    fn cudaMallocPitch<T>(devPtr: *mut *mut T, pitch: *mut usize, width: usize, height: usize) {
        required(pitch)?;
        put(pitch, api.allocate_rows(devPtr, width, height)?)
    }

    /// Allocates a box, whose width is in bytes, with padded rows.
    fn cudaMalloc3D(pitchedDevPtr: *mut cudaPitchedPtr, extent: cudaExtent) {
        required(pitchedDevPtr)?;
        let mut ptr = null_mut();
        let pitch = api.allocate_rows(&mut ptr, extent.width, extent.height.saturating_mul(extent.depth))?;
        put(pitchedDevPtr, cudaPitchedPtr { ptr, pitch, xsize: extent.width, ysize: extent.height })
    }

    /// Frees device or managed memory. A null pointer is no error.
    fn cudaFree<T>(devPtr: *mut T) { api.free(Kind::Device, address(devPtr), "cudaMalloc or its kin") }

    /// Allocates pinned host memory.
    fn cudaMallocHost<T>(ptr: *mut *mut T, size: usize) {
        api.allocate(ptr, size, Kind::Pinned, |address| api.cuMemHostAlloc(std::ptr::from_mut(address).cast(), size, 0))
    }

    /// [`cudaMallocHost`] with flags such as [`cudaHostAllocMapped`].
    fn cudaHostAlloc<T>(pHost: *mut *mut T, size: usize, flags: u32) {
        let allocate = |address: &mut u64| api.cuMemHostAlloc(std::ptr::from_mut(address).cast(), size, flags);
        api.allocate(pHost, size, Kind::Pinned, allocate)
    }

    /// Frees pinned memory. A null pointer is no error.
    fn cudaFreeHost<T>(ptr: *mut T) { api.free(Kind::Pinned, address(ptr), "cudaMallocHost or cudaHostAlloc") }

    /// Pins host memory where it is.
    fn cudaHostRegister<T>(ptr: *mut T, size: usize, flags: u32) {
        api.cuMemHostRegister(ptr.cast(), size, flags).check().map(|()| api.note(Kind::Registered, address(ptr)))
    }

    /// Undoes [`cudaHostRegister`].
    fn cudaHostUnregister<T>(ptr: *mut T) { api.destroy(Kind::Registered, address(ptr)).check() }

    /// The address at which kernels reach pinned memory.
    fn cudaHostGetDevicePointer<T, H>(pDevice: *mut *mut T, pHost: *mut H, flags: u32) {
        let mut address = 0;
        api.cuMemHostGetDevicePointer(&mut address, pHost.cast(), flags).check()?;
        put(pDevice, pointer(address))
    }

    /// The flags that pinned memory was allocated with.
    fn cudaHostGetFlags<T>(pFlags: *mut u32, pHost: *mut T) { api.cuMemHostGetFlags(pFlags, pHost.cast()).check() }

    /// The free and total bytes of the current device.
    fn cudaMemGetInfo(free: *mut usize, total: *mut usize) { api.cuMemGetInfo(free, total).check() }

    /// Where the memory behind a pointer lies. Ordinary host memory is [`cudaMemoryTypeUnregistered`].
    fn cudaPointerGetAttributes<T>(attributes: *mut cudaPointerAttributes, ptr: *const T) {
        let (mut found, mut kind, mut is_managed) = (cudaPointerAttributes::default(), 0u32, 0u32);
        let mut names = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
            CU_POINTER_ATTRIBUTE_HOST_POINTER,
        ];
        let mut places: [*mut c_void; 5] = [
            (&raw mut kind).cast(),
            (&raw mut is_managed).cast(),
            (&raw mut found.device).cast(),
            (&raw mut found.devicePointer).cast(),
            (&raw mut found.hostPointer).cast(),
        ];
        api.cuPointerGetAttributes(5, names.as_mut_ptr(), places.as_mut_ptr(), address(ptr)).check()?;
        found.type_ = if is_managed != 0 { cudaMemoryTypeManaged } else { cudaMemoryType(kind) };
        if found.type_ == cudaMemoryTypeUnregistered {
            (found.device, found.hostPointer) = (cudaInvalidDeviceId, ptr.cast_mut().cast());
        }
        put(attributes, found)
    }

    /// A handle by which another process can open memory from [`cudaMalloc`].
    fn cudaIpcGetMemHandle<T>(handle: *mut cudaIpcMemHandle_t, devPtr: *mut T) {
        api.cuIpcGetMemHandle(handle, address(devPtr)).check()
    }

    /// Opens another process's memory.
    fn cudaIpcOpenMemHandle<T>(devPtr: *mut *mut T, handle: cudaIpcMemHandle_t, flags: u32) {
        api.allocate(devPtr, 1, Kind::Imported, |address| api.cuIpcOpenMemHandle(address, handle, flags))
    }

    /// Undoes [`cudaIpcOpenMemHandle`].
    fn cudaIpcCloseMemHandle<T>(devPtr: *mut T) { api.destroy(Kind::Imported, address(devPtr)).check() }
}
