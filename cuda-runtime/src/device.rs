//! Choosing a device, its settings, and access between devices.

use crate::error::{Check, because};
use crate::runtime::{functions, get, put, required};
use crate::*;
use std::ffi::c_char;

functions! {
    api = unbound;

    /// The number of devices: the GPUs, or 1 on the emulator.
    fn cudaGetDeviceCount(count: *mut i32) { api.cuDeviceGetCount(count).check() }

    /// Makes a device's primary context current on this thread.
    fn cudaSetDevice(device: i32) { api.choose(device).map(drop) }

    /// This thread's device. Until it chooses one, that is [`Device::auto`](cuda_safe::Device::auto).
    fn cudaGetDevice(device: *mut i32) { put(device, api.ordinal()?) }

    /// Makes a device's primary context, without making it current.
    fn cudaInitDevice(device: i32, deviceFlags: u32, flags: u32) {
        if flags & cudaInitDeviceFlagsAreValid != 0 {
            api.cuDevicePrimaryCtxSetFlags(api.device(device)?.as_raw(), deviceFlags & !cudaDeviceMapHost).check()?;
        }
        api.primary_context(device).map(drop)
    }

    /// Sets flags such as [`cudaDeviceScheduleBlockingSync`] for the current device.
    fn cudaSetDeviceFlags(flags: u32) {
        if flags & !cudaDeviceMask != 0 {
            return Err(because(cudaErrorInvalidValue, format!("{flags:#x} are not device flags")));
        }
        // Host memory can always be mapped, and a primary context refuses to be told so.
        api.cuDevicePrimaryCtxSetFlags(api.ordinal()?, flags & !cudaDeviceMapHost).check()
    }

    /// The flags of the current device.
    fn cudaGetDeviceFlags(flags: *mut u32) {
        let mut found = 0;
        match api.context.is_null() {
            true => api.cuDevicePrimaryCtxGetState(api.ordinal()?, &mut found, &mut 0).check()?,
            false => api.cuCtxGetFlags(&mut found).check()?,
        }
        put(flags, found | cudaDeviceMapHost)
    }

    /// One attribute of a device.
    fn cudaDeviceGetAttribute(value: *mut i32, attr: cudaDeviceAttr, device: i32) {
        api.cuDeviceGetAttribute(value, attr, api.device(device)?.as_raw()).check()
    }

    /// Writes a device's PCI address as a C string of at most `len` bytes.
    fn cudaDeviceGetPCIBusId(pciBusId: *mut c_char, len: i32, device: i32) {
        api.cuDeviceGetPCIBusId(pciBusId, len, api.device(device)?.as_raw()).check()
    }

    /// The device at a PCI address.
    fn cudaDeviceGetByPCIBusId(device: *mut i32, pciBusId: *const c_char) {
        api.cuDeviceGetByPCIBusId(device, pciBusId).check()
    }

    /// The device that meets most of the wishes in `prop`: a name, and a least capability and memory. Zero means any.
    fn cudaChooseDevice(device: *mut i32, prop: *const cudaDeviceProp) {
        let (wanted, mut count, mut best) = (get(prop)?, 0, (0, 0));
        api.cuDeviceGetCount(&mut count).check()?;
        for ordinal in 0..count {
            let has = cudaDeviceProp::read(&api.device(ordinal)?)?;
            let met = usize::from(has.name() == wanted.name())
                + usize::from((has.major, has.minor) >= (wanted.major, wanted.minor))
                + usize::from(has.totalGlobalMem >= wanted.totalGlobalMem);
            best = if met > best.1 { (ordinal, met) } else { best };
        }
        put(device, best.0)
    }

    /// The newest CUDA version that the driver supports, as `1000 * major + 10 * minor`.
    fn cudaDriverGetVersion(driverVersion: *mut i32) { api.cuDriverGetVersion(driverVersion).check() }

    /// [`CUDART_VERSION`].
    fn cudaRuntimeGetVersion(runtimeVersion: *mut i32) { put(runtimeVersion, CUDART_VERSION) }

    /// Whether `device` can be given direct access to the memory of `peerDevice`.
    fn cudaDeviceCanAccessPeer(canAccessPeer: *mut i32, device: i32, peerDevice: i32) {
        put(canAccessPeer, api.device(device)?.can_access_peer(&api.device(peerDevice)?)?.into())
    }

    /// A property of the link between two devices.
    fn cudaDeviceGetP2PAttribute(value: *mut i32, attr: cudaDeviceP2PAttr, srcDevice: i32, dstDevice: i32) {
        required(value)?;
        api.cuDeviceGetP2PAttribute(value, attr, srcDevice, dstDevice).check()
    }
}

functions! {
    api = bound;

    /// Waits for all work on the current device.
    fn cudaDeviceSynchronize() { api.cuCtxSynchronize().check() }

    /// Sets a limit, which the driver may round.
    fn cudaDeviceSetLimit(limit: cudaLimit, value: usize) { api.cuCtxSetLimit(limit, value).check() }

    /// The value of a limit.
    fn cudaDeviceGetLimit(pValue: *mut usize, limit: cudaLimit) { api.cuCtxGetLimit(pValue, limit).check() }

    /// Sets the cache preference of kernels that have none of their own.
    fn cudaDeviceSetCacheConfig(cacheConfig: cudaFuncCache) { api.cuCtxSetCacheConfig(cacheConfig).check() }

    /// The cache preference of kernels that have none of their own.
    fn cudaDeviceGetCacheConfig(pCacheConfig: *mut cudaFuncCache) { api.cuCtxGetCacheConfig(pCacheConfig).check() }

    /// The priorities that a stream can have. Lower numbers run first.
    fn cudaDeviceGetStreamPriorityRange(leastPriority: *mut i32, greatestPriority: *mut i32) {
        api.cuCtxGetStreamPriorityRange(leastPriority, greatestPriority).check()
    }

    /// Makes the L2 cache's persisting lines ordinary ones.
    fn cudaCtxResetPersistingL2Cache() { api.cuCtxResetPersistingL2Cache().check() }

    /// Lets the current device reach the memory of another.
    fn cudaDeviceEnablePeerAccess(peerDevice: i32, flags: u32) {
        if peerDevice == api.ordinal()? {
            return Err(because(cudaErrorPeerAccessUnsupported, "a device is not its own peer"));
        }
        api.cuCtxEnablePeerAccess(api.primary_context(peerDevice)?, flags).check()
    }

    /// Undoes [`cudaDeviceEnablePeerAccess`].
    fn cudaDeviceDisablePeerAccess(peerDevice: i32) {
        api.cuCtxDisablePeerAccess(api.primary_context(peerDevice)?).check()
    }

    /// Lets an attached profiler collect.
    fn cudaProfilerStart() { api.cuProfilerStart().check() }

    /// Stops an attached profiler from collecting.
    fn cudaProfilerStop() { api.cuProfilerStop().check() }
}
