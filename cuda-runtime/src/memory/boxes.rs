//! Copies of rectangles and boxes, between pitched memory and arrays.

use crate::error::{Check, Outcome, because};
use crate::runtime::{Runtime, address, functions, get, pointer};
use crate::types::structs;
use crate::*;
use cuda_sys::*;
use std::ptr::null_mut;

structs! {
    /// A copy of a box. Each end is an array or a pitched pointer, and the other is left null.
    cudaMemcpy3DParms {
        srcArray: cudaArray_t,
        srcPos: cudaPos,
        srcPtr: cudaPitchedPtr,
        dstArray: cudaArray_t,
        dstPos: cudaPos,
        dstPtr: cudaPitchedPtr,
        extent: cudaExtent,
        kind: cudaMemcpyKind,
    }
    /// A copy of a box between devices.
    cudaMemcpy3DPeerParms {
        srcArray: cudaArray_t,
        srcPos: cudaPos,
        srcPtr: cudaPitchedPtr,
        srcDevice: i32,
        dstArray: cudaArray_t,
        dstPos: cudaPos,
        dstPtr: cudaPitchedPtr,
        dstDevice: i32,
        extent: cudaExtent,
    }
}

/// One end of a copy. Here `x` is in bytes, for an array too.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Array(cudaArray_t, cudaPos),
    Linear(cudaPitchedPtr, cudaPos),
}

impl End {
    pub(crate) fn rows<T>(start: *const T, pitch: usize) -> Self {
        Self::Linear(make_cudaPitchedPtr(start, pitch, 0, 0), cudaPos::default())
    }

    fn array(array: cudaArray_t, x: usize, y: usize) -> Self {
        Self::Array(array, make_cudaPos(x, y, 0))
    }

    /// The driver's fields: the kind of memory, the corner, the array, the address, the pitch and the rows of a slice.
    fn fields(
        self,
        side: CUmemorytype,
        kind: cudaMemcpyKind,
        extent: cudaExtent,
    ) -> Outcome<(CUmemorytype, cudaPos, CUarray, u64, usize, usize)> {
        match self {
            Self::Array(array, _) if array.is_null() => {
                Err(because(cudaErrorInvalidResourceHandle, "the array is null"))
            }
            Self::Array(array, at) => kind.require_device(side).map(|()| (CU_MEMORYTYPE_ARRAY, at, array, 0, 0, 0)),
            Self::Linear(memory, at) => {
                if extent.width > memory.pitch && extent.height > 0 && extent.depth > 0 {
                    let is_one_row = extent.height == 1 && extent.depth == 1;
                    let cause = format!("rows of {} bytes cannot be {} apart", extent.width, memory.pitch);
                    return Err(because(
                        if is_one_row { cudaErrorInvalidValue } else { cudaErrorInvalidPitchValue },
                        cause,
                    ));
                }
                // A single slice makes no use of its count of rows, which the driver checks all the same.
                let has_slices = extent.depth > 1 || at.z > 0;
                let rows = if has_slices { memory.ysize } else { memory.ysize.max(at.y.saturating_add(extent.height)) };
                Ok((side, at, null_mut(), address(memory.ptr), memory.pitch, rows))
            }
        }
    }
}

/// The driver's form of a copy whose width is in bytes.
pub(crate) fn describe(to: End, from: End, extent: cudaExtent, kind: cudaMemcpyKind) -> Outcome<CUDA_MEMCPY3D> {
    let (sides, mut copy) = (kind.sides()?, CUDA_MEMCPY3D::default());
    let at;
    (copy.dstMemoryType, at, copy.dstArray, copy.dstDevice, copy.dstPitch, copy.dstHeight) =
        to.fields(sides.0, kind, extent)?;
    (copy.dstXInBytes, copy.dstY, copy.dstZ, copy.dstHost) = (at.x, at.y, at.z, pointer(copy.dstDevice));
    let at;
    (copy.srcMemoryType, at, copy.srcArray, copy.srcDevice, copy.srcPitch, copy.srcHeight) =
        from.fields(sides.1, kind, extent)?;
    (copy.srcXInBytes, copy.srcY, copy.srcZ, copy.srcHost) = (at.x, at.y, at.z, pointer(copy.srcDevice));
    (copy.WidthInBytes, copy.Height, copy.Depth) = (extent.width, extent.height, extent.depth);
    Ok(copy)
}

impl Runtime {
    /// The driver's form of a copy, in which arrays count elements.
    ///
    /// # Safety
    ///
    /// The arrays are null or alive.
    pub(crate) unsafe fn describe_3d(&self, copy: &cudaMemcpy3DParms) -> Outcome<CUDA_MEMCPY3D> {
        let end =
            |array: cudaArray_t, memory: cudaPitchedPtr, at: cudaPos| match (array.is_null(), memory.ptr.is_null()) {
                (true, false) => Ok((End::Linear(memory, at), None)),
                (false, true) => {
                    // SAFETY: the caller's promise.
                    let size = unsafe { self.array_info(array) }?.0.element_bytes();
                    Ok((End::Array(array, cudaPos { x: at.x.saturating_mul(size), ..at }), Some(size)))
                }
                _ => Err(because(cudaErrorInvalidValue, "each end of a copy is either an array or a pointer")),
            };
        let (to, to_size) = end(copy.dstArray, copy.dstPtr, copy.dstPos)?;
        let (from, from_size) = end(copy.srcArray, copy.srcPtr, copy.srcPos)?;
        if to_size.zip(from_size).is_some_and(|(to, from)| to != from) {
            return Err(because(cudaErrorInvalidValue, "the elements of the two arrays differ in size"));
        }
        let width = copy.extent.width.saturating_mul(to_size.or(from_size).unwrap_or(1));
        describe(to, from, cudaExtent { width, ..copy.extent }, copy.kind)
    }

    /// `stream` is `None` for the form that may wait.
    ///
    /// # Safety
    ///
    /// As for `cudaMemcpy3DAsync`.
    unsafe fn copy_box(&self, copy: CUDA_MEMCPY3D, stream: Option<CUstream>) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe {
            match stream {
                _ if copy.WidthInBytes == 0 || copy.Height == 0 || copy.Depth == 0 => Ok(()),
                None => self.cuMemcpy3D(&copy).check(),
                Some(stream) => self.cuMemcpy3DAsync(&copy, stream).check(),
            }
        }
    }

    /// # Safety
    ///
    /// As for `cudaMemcpy2DAsync`.
    unsafe fn copy_rows(
        &self,
        (to, from): (End, End),
        (width, height): (usize, usize),
        kind: cudaMemcpyKind,
        stream: Option<CUstream>,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { self.copy_box(describe(to, from, make_cudaExtent(width, height, 1), kind)?, stream) }
    }

    /// Covers `count` bytes of an array from `(x, y)` on, row after row, with up to three rectangles. `ends` pairs the
    /// array's end with the linear one, as destination and source.
    ///
    /// # Safety
    ///
    /// As for `cudaMemcpyToArray`.
    unsafe fn copy_along_rows(
        &self,
        (array, mut x, mut y): (cudaArray_t, usize, usize),
        (linear, count): (*const u8, usize),
        kind: cudaMemcpyKind,
        ends: impl Fn(End, End) -> (End, End),
    ) -> Outcome {
        // SAFETY: the caller's promise.
        let (format, extent, _) = unsafe { self.array_info(array) }?;
        let (row, rows) = (extent.width * format.element_bytes(), extent.height.max(1));
        if x >= row || y >= rows || count > (rows - y) * row - x {
            let cause = format!("{count} bytes from ({x}, {y}) on leave an array of {rows} rows of {row} bytes");
            return Err(because(cudaErrorInvalidValue, cause));
        }
        let mut done = 0;
        while done < count {
            let left = count - done;
            let size = if x > 0 || left < row { (left.min(row - x), 1) } else { (row, left / row) };
            let ends = ends(End::array(array, x, y), End::rows(linear.wrapping_add(done), row));
            // SAFETY: the caller's promise.
            unsafe { self.copy_rows(ends, size, kind, None) }?;
            (done, x, y) = (done + size.0 * size.1, 0, y + size.1);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for `cudaMemcpy3DPeerAsync`.
    unsafe fn copy_peer_box(&self, peer: cudaMemcpy3DPeerParms, stream: Option<CUstream>) -> Outcome {
        let cudaMemcpy3DPeerParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, .. } = peer;
        let kind = cudaMemcpyDeviceToDevice;
        let copy = cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind };
        // SAFETY: the caller's promise. The peer form has its contexts where the other has two null pointers.
        unsafe {
            let mut copy = std::mem::transmute::<CUDA_MEMCPY3D, CUDA_MEMCPY3D_PEER>(self.describe_3d(&copy)?);
            copy.srcContext = self.primary_context(peer.srcDevice)?;
            copy.dstContext = self.primary_context(peer.dstDevice)?;
            stream.map_or_else(|| self.cuMemcpy3DPeer(&copy), |stream| self.cuMemcpy3DPeerAsync(&copy, stream)).check()
        }
    }
}

functions! {
    api = bound;

    /// Copies `height` rows of `width` bytes on the null stream.
    fn cudaMemcpy2D<D, S>(
        dst: *mut D, dpitch: usize, src: *const S, spitch: usize, width: usize, height: usize, kind: cudaMemcpyKind,
    ) {
        api.copy_rows((End::rows(dst, dpitch), End::rows(src, spitch)), (width, height), kind, None)
    }

    /// [`cudaMemcpy2D`] on a stream.
    fn cudaMemcpy2DAsync<D, S>(
        dst: *mut D, dpitch: usize, src: *const S, spitch: usize, width: usize, height: usize, kind: cudaMemcpyKind,
        stream: cudaStream_t,
    ) {
        api.copy_rows((End::rows(dst, dpitch), End::rows(src, spitch)), (width, height), kind, Some(stream))
    }

    /// Copies rows to an array. `wOffset` and `width` are in bytes.
    fn cudaMemcpy2DToArray<T>(
        dst: cudaArray_t, wOffset: usize, hOffset: usize, src: *const T, spitch: usize, width: usize, height: usize,
        kind: cudaMemcpyKind,
    ) {
        api.copy_rows((End::array(dst, wOffset, hOffset), End::rows(src, spitch)), (width, height), kind, None)
    }

    /// [`cudaMemcpy2DToArray`] on a stream.
    fn cudaMemcpy2DToArrayAsync<T>(
        dst: cudaArray_t, wOffset: usize, hOffset: usize, src: *const T, spitch: usize, width: usize, height: usize,
        kind: cudaMemcpyKind, stream: cudaStream_t,
    ) {
        api.copy_rows((End::array(dst, wOffset, hOffset), End::rows(src, spitch)), (width, height), kind, Some(stream))
    }

    /// Copies rows from an array. `wOffset` and `width` are in bytes.
    fn cudaMemcpy2DFromArray<T>(
        dst: *mut T, dpitch: usize, src: cudaArray_t, wOffset: usize, hOffset: usize, width: usize, height: usize,
        kind: cudaMemcpyKind,
    ) {
        api.copy_rows((End::rows(dst, dpitch), End::array(src, wOffset, hOffset)), (width, height), kind, None)
    }

    /// [`cudaMemcpy2DFromArray`] on a stream.
    fn cudaMemcpy2DFromArrayAsync<T>(
        dst: *mut T, dpitch: usize, src: cudaArray_t, wOffset: usize, hOffset: usize, width: usize, height: usize,
        kind: cudaMemcpyKind, stream: cudaStream_t,
    ) {
        api.copy_rows((End::rows(dst, dpitch), End::array(src, wOffset, hOffset)), (width, height), kind, Some(stream))
    }

    /// Copies rows between arrays. The `w` offsets and `width` are in bytes.
    fn cudaMemcpy2DArrayToArray(
        dst: cudaArray_t, wOffsetDst: usize, hOffsetDst: usize, src: cudaArray_t, wOffsetSrc: usize, hOffsetSrc: usize,
        width: usize, height: usize, kind: cudaMemcpyKind,
    ) {
        let ends = (End::array(dst, wOffsetDst, hOffsetDst), End::array(src, wOffsetSrc, hOffsetSrc));
        api.copy_rows(ends, (width, height), kind, None)
    }

    /// Copies bytes to an array, filling it row after row from an offset on.
    fn cudaMemcpyToArray<T>(
        dst: cudaArray_t, wOffset: usize, hOffset: usize, src: *const T, count: usize, kind: cudaMemcpyKind,
    ) {
        api.copy_along_rows((dst, wOffset, hOffset), (src.cast(), count), kind, |array, linear| (array, linear))
    }

    /// Copies bytes from an array, reading it row after row from an offset on.
    fn cudaMemcpyFromArray<T>(
        dst: *mut T, src: cudaArray_t, wOffset: usize, hOffset: usize, count: usize, kind: cudaMemcpyKind,
    ) {
        api.copy_along_rows((src, wOffset, hOffset), (dst.cast(), count), kind, |array, linear| (linear, array))
    }

    /// Copies a box on the null stream.
    fn cudaMemcpy3D(p: *const cudaMemcpy3DParms) { api.copy_box(api.describe_3d(&get(p)?)?, None) }

    /// [`cudaMemcpy3D`] on a stream.
    fn cudaMemcpy3DAsync(p: *const cudaMemcpy3DParms, stream: cudaStream_t) {
        api.copy_box(api.describe_3d(&get(p)?)?, Some(stream))
    }

    /// Copies a box between devices.
    fn cudaMemcpy3DPeer(p: *const cudaMemcpy3DPeerParms) { api.copy_peer_box(get(p)?, None) }

    /// [`cudaMemcpy3DPeer`] on a stream.
    fn cudaMemcpy3DPeerAsync(p: *const cudaMemcpy3DPeerParms, stream: cudaStream_t) {
        api.copy_peer_box(get(p)?, Some(stream))
    }
}
