//! Copies of a line of bytes, also to and from variables, and fills.

use crate::error::{Check, Outcome, because};
use crate::runtime::{Runtime, address, functions, pointer, put};
use crate::*;
use cuda_sys::*;

impl cudaMemcpyKind {
    /// Where the destination and the source lie.
    pub(crate) fn sides(self) -> Outcome<(CUmemorytype, CUmemorytype)> {
        Ok(match self {
            cudaMemcpyHostToHost => (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST),
            cudaMemcpyHostToDevice => (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST),
            cudaMemcpyDeviceToHost => (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE),
            cudaMemcpyDeviceToDevice => (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE),
            cudaMemcpyDefault => (CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED),
            _ => return Err(because(cudaErrorInvalidMemcpyDirection, format!("{} is no direction", self.0))),
        })
    }

    /// Fails unless `side`, where a variable or an array is, can be the device.
    pub(crate) fn require_device(self, side: CUmemorytype) -> Outcome {
        if side == CU_MEMORYTYPE_HOST {
            let cause = format!("{self:?} says host where there is a variable or an array");
            return Err(because(cudaErrorInvalidMemcpyDirection, cause));
        }
        Ok(())
    }
}

impl Runtime {
    /// `stream` is `None` for the form that may wait.
    ///
    /// # Safety
    ///
    /// As for `cudaMemcpyAsync`.
    unsafe fn copy(&self, to: u64, from: u64, bytes: usize, kind: cudaMemcpyKind, stream: Option<CUstream>) -> Outcome {
        kind.sides()?;
        // SAFETY: the caller's promise.
        let status = unsafe {
            match (kind, stream) {
                _ if bytes == 0 => CUDA_SUCCESS,
                (cudaMemcpyHostToDevice, None) => self.cuMemcpyHtoD(to, pointer(from), bytes),
                (cudaMemcpyHostToDevice, Some(stream)) => self.cuMemcpyHtoDAsync(to, pointer(from), bytes, stream),
                (cudaMemcpyDeviceToHost, None) => self.cuMemcpyDtoH(pointer(to), from, bytes),
                (cudaMemcpyDeviceToHost, Some(stream)) => self.cuMemcpyDtoHAsync(pointer(to), from, bytes, stream),
                (cudaMemcpyDeviceToDevice, None) => self.cuMemcpyDtoD(to, from, bytes),
                (cudaMemcpyDeviceToDevice, Some(stream)) => self.cuMemcpyDtoDAsync(to, from, bytes, stream),
                (_, None) => self.cuMemcpy(to, from, bytes),
                (_, Some(stream)) => self.cuMemcpyAsync(to, from, bytes, stream),
            }
        };
        if status == CUDA_ERROR_INVALID_VALUE {
            let cause = format!("{bytes} bytes from {from:#x} to {to:#x} leave an allocation, or are not {kind:?}");
            return Err(because(cudaErrorInvalidValue, cause));
        }
        status.check()
    }

    /// Sets the rows of a box whose width is in bytes.
    ///
    /// # Safety
    ///
    /// As for `cudaMemset3DAsync`.
    unsafe fn fill(&self, to: cudaPitchedPtr, value: i32, extent: cudaExtent, stream: Option<CUstream>) -> Outcome {
        let cudaExtent { width, height, depth } = extent;
        if width == 0 || height == 0 || depth == 0 {
            return Ok(());
        }
        if ((height > 1 || depth > 1) && width > to.pitch) || (depth > 1 && height > to.ysize) {
            return Err(because(cudaErrorInvalidValue, format!("{extent:?} does not fit in {to:?}")));
        }
        // Whole slices lie one after the other, so one call sets them all.
        let (rows, slices) = if height == to.ysize { (height.saturating_mul(depth), 1) } else { (height, depth) };
        (0..slices).try_for_each(|slice| {
            let offset = slice.saturating_mul(to.pitch).saturating_mul(to.ysize);
            let start = address(to.ptr).saturating_add(offset as u64);
            // SAFETY: the caller's promise.
            unsafe {
                match stream {
                    None => self.cuMemsetD2D8(start, to.pitch, value as u8, width, rows).check(),
                    Some(stream) => self.cuMemsetD2D8Async(start, to.pitch, value as u8, width, rows, stream).check(),
                }
            }
        })
    }
}

functions! {
    api = bound;

    /// Copies bytes on the null stream. It is done with pageable memory on return.
    fn cudaMemcpy<D, S>(dst: *mut D, src: *const S, count: usize, kind: cudaMemcpyKind) {
        api.copy(address(dst), address(src), count, kind, None)
    }

    /// Starts a copy of bytes on a stream.
    fn cudaMemcpyAsync<D, S>(dst: *mut D, src: *const S, count: usize, kind: cudaMemcpyKind, stream: cudaStream_t) {
        api.copy(address(dst), address(src), count, kind, Some(stream))
    }

    /// Copies bytes between devices, after the work of both.
    fn cudaMemcpyPeer<D, S>(dst: *mut D, dstDevice: i32, src: *const S, srcDevice: i32, count: usize) {
        let (to, from) = (api.primary_context(dstDevice)?, api.primary_context(srcDevice)?);
        api.cuMemcpyPeer(address(dst), to, address(src), from, count).check()
    }

    /// Starts a copy between devices on a stream.
    fn cudaMemcpyPeerAsync<D, S>(
        dst: *mut D,
        dstDevice: i32,
        src: *const S,
        srcDevice: i32,
        count: usize,
        stream: cudaStream_t,
    ) {
        let (to, from) = (api.primary_context(dstDevice)?, api.primary_context(srcDevice)?);
        api.cuMemcpyPeerAsync(address(dst), to, address(src), from, count, stream).check()
    }

    /// Copies bytes from the host or the device to a variable. For C's `offset`, use [`cudaSymbol::offset`].
    fn cudaMemcpyToSymbol<T>(symbol: cudaSymbol<'_>, src: *const T, count: usize) {
        api.copy(symbol.range(api, 0, count)?, address(src), count, cudaMemcpyDefault, None)
    }

    /// Copies bytes from a variable to the host or the device. For C's `offset`, use [`cudaSymbol::offset`].
    fn cudaMemcpyFromSymbol<T>(dst: *mut T, symbol: cudaSymbol<'_>, count: usize) {
        api.copy(address(dst), symbol.range(api, 0, count)?, count, cudaMemcpyDefault, None)
    }

    /// Starts a copy to a variable on a stream.
    fn cudaMemcpyToSymbolAsync<T>(
        symbol: cudaSymbol<'_>,
        src: *const T,
        count: usize,
        offset: usize,
        kind: cudaMemcpyKind,
        stream: cudaStream_t,
    ) {
        kind.require_device(kind.sides()?.0)?;
        api.copy(symbol.range(api, offset, count)?, address(src), count, kind, Some(stream))
    }

    /// Starts a copy from a variable on a stream.
    fn cudaMemcpyFromSymbolAsync<T>(
        dst: *mut T,
        symbol: cudaSymbol<'_>,
        count: usize,
        offset: usize,
        kind: cudaMemcpyKind,
        stream: cudaStream_t,
    ) {
        kind.require_device(kind.sides()?.1)?;
        api.copy(address(dst), symbol.range(api, offset, count)?, count, kind, Some(stream))
    }

    /// A variable's address on the current device.
    fn cudaGetSymbolAddress<T>(devPtr: *mut *mut T, symbol: cudaSymbol<'_>) { put(devPtr, pointer(symbol.variable(api)?.0)) }

    /// A variable's size in bytes.
    fn cudaGetSymbolSize(size: *mut usize, symbol: cudaSymbol<'_>) { put(size, symbol.variable(api)?.1) }

    /// Sets bytes to the low byte of `value`, on the null stream.
    fn cudaMemset<T>(devPtr: *mut T, value: i32, count: usize) {
        if count == 0 { Ok(()) } else { api.cuMemsetD8(address(devPtr), value as u8, count).check() }
    }

    /// [`cudaMemset`] on a stream.
    fn cudaMemsetAsync<T>(devPtr: *mut T, value: i32, count: usize, stream: cudaStream_t) {
        if count == 0 { Ok(()) } else { api.cuMemsetD8Async(address(devPtr), value as u8, count, stream).check() }
    }

    /// [`cudaMemset`] for `height` rows of `width` bytes.
    fn cudaMemset2D<T>(devPtr: *mut T, pitch: usize, value: i32, width: usize, height: usize) {
        api.fill(make_cudaPitchedPtr(devPtr, pitch, width, height), value, make_cudaExtent(width, height, 1), None)
    }

    /// [`cudaMemset2D`] on a stream.
    fn cudaMemset2DAsync<T>(devPtr: *mut T, pitch: usize, value: i32, width: usize, height: usize, stream: cudaStream_t) {
        let to = make_cudaPitchedPtr(devPtr, pitch, width, height);
        api.fill(to, value, make_cudaExtent(width, height, 1), Some(stream))
    }

    /// [`cudaMemset`] for a box whose width is in bytes.
    fn cudaMemset3D(pitchedDevPtr: cudaPitchedPtr, value: i32, extent: cudaExtent) {
        api.fill(pitchedDevPtr, value, extent, None)
    }

    /// [`cudaMemset3D`] on a stream.
    fn cudaMemset3DAsync(pitchedDevPtr: cudaPitchedPtr, value: i32, extent: cudaExtent, stream: cudaStream_t) {
        api.fill(pitchedDevPtr, value, extent, Some(stream))
    }
}
