//! Managed memory, and hints about it.

use crate::error::Check;
use crate::reset::Kind;
use crate::runtime::{address, functions};
use crate::*;

/// The first driver that takes a location, and not only a device.
const LOCATIONS: (u32, u32) = (12, 2);

functions! {
    api = bound;

    /// Allocates memory that both the host and the devices reach. C++'s default flag is [`cudaMemAttachGlobal`].
    fn cudaMallocManaged<T>(devPtr: *mut *mut T, size: usize, flags: u32) {
        api.allocate(devPtr, size, Kind::Device, |address| api.cuMemAllocManaged(address, size, flags))
    }

    /// Starts moving managed memory to a place: a [`cudaMemLocation`], or a device's number as in CUDA 12.
    fn cudaMemPrefetchAsync<T>(
        devPtr: *const T,
        count: usize,
        location: impl Into<cudaMemLocation>,
        flags: u32,
        stream: cudaStream_t,
    ) {
        match api.version() >= LOCATIONS {
            true => api.cuMemPrefetchAsync(address(devPtr), count, location.into().raw(), flags, stream).check(),
            false => api.cuMemPrefetchAsync_v1(address(devPtr), count, location.into().device(), stream).check(),
        }
    }

    /// Says how managed memory will be used from a place: a [`cudaMemLocation`], or a device's number as in CUDA 12.
    fn cudaMemAdvise<T>(devPtr: *const T, count: usize, advice: cudaMemoryAdvise, location: impl Into<cudaMemLocation>) {
        match api.version() >= LOCATIONS {
            true => api.cuMemAdvise(address(devPtr), count, advice, location.into().raw()).check(),
            false => api.cuMemAdvise_v1(address(devPtr), count, advice, location.into().device()).check(),
        }
    }

    /// The advice that a range of managed memory was given, or where it was last sent.
    fn cudaMemRangeGetAttribute<V, T>(
        data: *mut V,
        dataSize: usize,
        attribute: cudaMemRangeAttribute,
        devPtr: *const T,
        count: usize,
    ) {
        api.cuMemRangeGetAttribute(data.cast(), dataSize, attribute, address(devPtr), count).check()
    }

    /// Says which streams use managed memory, so that the host may touch it while others are busy.
    fn cudaStreamAttachMemAsync<T>(stream: cudaStream_t, devPtr: *mut T, length: usize, flags: u32) {
        api.cuStreamAttachMemAsync(stream, address(devPtr), length, flags).check()
    }
}
