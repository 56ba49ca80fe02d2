//! OpenGL's buffers and images. The calling thread needs a current GL context.

use crate::error::Check;
use crate::reset::Kind;
use crate::runtime::{address, functions, pointer, put, required};
use crate::*;
use cuda_sys::CUGLDeviceList_enum;

types::shared! {
    /// Which of a GL context's devices to list.
    cudaGLDeviceList = CUGLDeviceList_enum {
        cudaGLDeviceListAll = 1, cudaGLDeviceListCurrentFrame = 2, cudaGLDeviceListNextFrame = 3,
    }
}

functions! {
    api = bound;

    /// The devices that the current GL context draws with.
    fn cudaGLGetDevices(
        pCudaDeviceCount: *mut u32, pCudaDevices: *mut i32, cudaDeviceCount: u32, deviceList: cudaGLDeviceList,
    ) {
        api.cuGLGetDevices(pCudaDeviceCount, pCudaDevices, cudaDeviceCount, deviceList).check()
    }

    /// Makes a GL buffer known to CUDA.
    fn cudaGraphicsGLRegisterBuffer(resource: *mut cudaGraphicsResource_t, buffer: u32, flags: u32) {
        required(resource)?;
        api.cuGraphicsGLRegisterBuffer(resource, buffer, flags).check()?;
        api.note(Kind::Graphics, address(*resource));
        Ok(())
    }

    /// Makes a GL texture or renderbuffer known to CUDA.
    fn cudaGraphicsGLRegisterImage(resource: *mut cudaGraphicsResource_t, image: u32, target: u32, flags: u32) {
        required(resource)?;
        api.cuGraphicsGLRegisterImage(resource, image, target, flags).check()?;
        api.note(Kind::Graphics, address(*resource));
        Ok(())
    }

    /// Undoes a registration.
    fn cudaGraphicsUnregisterResource(resource: cudaGraphicsResource_t) {
        api.destroy(Kind::Graphics, address(resource)).check()
    }

    /// Says how later mappings will be used.
    fn cudaGraphicsResourceSetMapFlags(resource: cudaGraphicsResource_t, flags: u32) {
        api.cuGraphicsResourceSetMapFlags(resource, flags).check()
    }

    /// Hands resources to a stream's later work, after GL's earlier work.
    fn cudaGraphicsMapResources(count: i32, resources: *mut cudaGraphicsResource_t, stream: cudaStream_t) {
        api.cuGraphicsMapResources(count.max(0) as u32, resources, stream).check()
    }

    /// Hands resources back to GL, after a stream's earlier work.
    fn cudaGraphicsUnmapResources(count: i32, resources: *mut cudaGraphicsResource_t, stream: cudaStream_t) {
        api.cuGraphicsUnmapResources(count.max(0) as u32, resources, stream).check()
    }

    /// The address and size of a mapped buffer. `size` may be null.
    fn cudaGraphicsResourceGetMappedPointer<T>(devPtr: *mut *mut T, size: *mut usize, resource: cudaGraphicsResource_t) {
        let (mut address, mut bytes) = (0, 0);
        api.cuGraphicsResourceGetMappedPointer(&mut address, &mut bytes, resource).check()?;
        _ = put(size, bytes);
        put(devPtr, pointer(address))
    }

    /// One layer or face of a mapped image, at one level of detail.
    fn cudaGraphicsSubResourceGetMappedArray(
        array: *mut cudaArray_t, resource: cudaGraphicsResource_t, arrayIndex: u32, mipLevel: u32,
    ) {
        api.cuGraphicsSubResourceGetMappedArray(array, resource, arrayIndex, mipLevel).check()
    }

    /// A mapped image with all its levels of detail.
    fn cudaGraphicsResourceGetMappedMipmappedArray(
        mipmappedArray: *mut cudaMipmappedArray_t, resource: cudaGraphicsResource_t,
    ) {
        api.cuGraphicsResourceGetMappedMipmappedArray(mipmappedArray, resource).check()
    }
}
