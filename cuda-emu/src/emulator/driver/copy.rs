//! The copy and memset functions. Each returns as early as CUDA allows it to.

use super::queue::{Work, run_until};
use super::region::Kind;
use super::state::{Handle, Locked, State, state};
use super::stream::submit;
use super::transfer::{Extent, Fill, Place, Side, Transfer};
use super::{Result, require, valid};
use crate::emulator::ffi::{Null, exports};
use cuda_sys::*;
use cuda_sys::{CU_MEMORYTYPE_DEVICE as DEVICE, CU_MEMORYTYPE_HOST as HOST, CU_MEMORYTYPE_UNIFIED as ANY};
use std::sync::Arc;

/// A larger copy from pageable memory waits for its stream instead.
const MAX_STAGED: usize = 1 << 20;

exports! {
    cuMemcpy, cuMemcpyAsync, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2,
    cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, cuMemcpyPeer, cuMemcpyPeerAsync, cuMemcpy2D_v2 | cuMemcpy2DUnaligned_v2,
    cuMemcpy2DAsync_v2, cuMemcpy3D_v2 | cuMemcpy3DPeer, cuMemcpy3DAsync_v2 | cuMemcpy3DPeerAsync,
    cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, cuMemcpyDtoA_v2, cuMemcpyAtoD_v2,
    cuMemcpyAtoA_v2,
    cuMemsetD8_v2, cuMemsetD16_v2, cuMemsetD32_v2, cuMemsetD8Async, cuMemsetD16Async, cuMemsetD32Async,
    cuMemsetD2D8_v2, cuMemsetD2D16_v2, cuMemsetD2D32_v2, cuMemsetD2D8Async, cuMemsetD2D16Async, cuMemsetD2D32Async,
}

/// `stream` is `None` for the plain forms, which use the null stream.
fn copy(to: Place, from: Place, extent: Extent, stream: Option<Handle>) -> Result {
    let mut state = state();
    let (queue, context) = state.current_stream(stream.unwrap_or(0))?;
    if extent.bytes() == 0 {
        return Ok(());
    }
    let mut transfer =
        Transfer { to: to.check(&state, extent, true)?, from: from.check(&state, extent, false)?, extent };
    let (to, from) = (&transfer.to, &transfer.from);
    let is_misplaced = |side, other: &Side| is_foreign(side, context) && other.is_on_host();
    require(!is_misplaced(to, from) && !is_misplaced(from, to), CUDA_ERROR_INVALID_CONTEXT)?;

    let is_captured = state.streams.get(queue)?.capture.is_some();
    let waits = match (to.is_on_host(), from.is_on_host()) {
        _ if is_captured => false,
        (_, true) if from.region.is_none() => {
            let is_staged =
                extent.bytes() <= MAX_STAGED && to.region.is_some() && (stream.is_some() || !to.is_on_host());
            if is_staged {
                transfer.stage();
            }
            !is_staged
        }
        (true, true) if to.region.is_none() => true,
        (false, false) => false,
        _ => stream.is_none(),
    };
    finish(state, queue, context, Work::Transfer(Arc::new(transfer)), waits)
}

/// Device memory of another context may be copied to and from this device, but its other work belongs there.
fn is_foreign(side: &Side, context: Handle) -> bool {
    side.region.as_ref().is_some_and(|region| region.kind == Kind::Device && region.context != context)
}

fn finish(mut state: Locked, queue: Handle, context: Handle, work: Work, waits: bool) -> Result {
    if !waits {
        return submit(state, queue, work);
    }
    let end = state.enqueue(queue, work);
    run_until(state, end).healthy(context).map(drop)
}

macro_rules! line_copies {
    ($($plain:ident, $async:ident: $to:ident <- $from:ident;)*) => {$(
        fn $plain(to: usize, from: usize, bytes: usize) -> Result {
            copy(Place::line($to, to), Place::line($from, from), Extent::line(bytes), None)
        }

        fn $async(to: usize, from: usize, bytes: usize, stream: Handle) -> Result {
            copy(Place::line($to, to), Place::line($from, from), Extent::line(bytes), Some(stream))
        }
    )*};
}

line_copies! {
    cuMemcpy, cuMemcpyAsync: ANY <- ANY;
    cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2: DEVICE <- HOST;
    cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2: HOST <- DEVICE;
    cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2: DEVICE <- DEVICE;
}

/// Bytes of a 1-D array.
fn in_array(array: Handle, offset: usize, bytes: usize) -> Result<Place> {
    state().place_in_array(array, [offset, 0, 0], Extent::line(bytes))
}

fn cuMemcpyHtoA_v2(to: Handle, offset: usize, from: usize, bytes: usize) -> Result {
    copy(in_array(to, offset, bytes)?, Place::line(HOST, from), Extent::line(bytes), None)
}

fn cuMemcpyHtoAAsync_v2(to: Handle, offset: usize, from: usize, bytes: usize, stream: Handle) -> Result {
    copy(in_array(to, offset, bytes)?, Place::line(HOST, from), Extent::line(bytes), Some(stream))
}

fn cuMemcpyAtoH_v2(to: usize, from: Handle, offset: usize, bytes: usize) -> Result {
    copy(Place::line(HOST, to), in_array(from, offset, bytes)?, Extent::line(bytes), None)
}

fn cuMemcpyAtoHAsync_v2(to: usize, from: Handle, offset: usize, bytes: usize, stream: Handle) -> Result {
    copy(Place::line(HOST, to), in_array(from, offset, bytes)?, Extent::line(bytes), Some(stream))
}

fn cuMemcpyDtoA_v2(to: Handle, offset: usize, from: usize, bytes: usize) -> Result {
    copy(in_array(to, offset, bytes)?, Place::line(DEVICE, from), Extent::line(bytes), None)
}

fn cuMemcpyAtoD_v2(to: usize, from: Handle, offset: usize, bytes: usize) -> Result {
    copy(Place::line(DEVICE, to), in_array(from, offset, bytes)?, Extent::line(bytes), None)
}

fn cuMemcpyAtoA_v2(to: Handle, to_offset: usize, from: Handle, from_offset: usize, bytes: usize) -> Result {
    copy(in_array(to, to_offset, bytes)?, in_array(from, from_offset, bytes)?, Extent::line(bytes), None)
}

fn check_owner(address: usize, context: Handle) -> Result {
    let mut state = state();
    let (context, _) = state.named_context(context)?;
    valid(state.region_at(address).is_none_or(|region| region.kind != Kind::Device || region.context == context))
}

fn cuMemcpyPeer(to: usize, to_context: Handle, from: usize, from_context: Handle, bytes: usize) -> Result {
    cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, 0)
}

fn cuMemcpyPeerAsync(
    to: usize,
    to_context: Handle,
    from: usize,
    from_context: Handle,
    bytes: usize,
    stream: Handle,
) -> Result {
    check_owner(to, to_context).and(check_owner(from, from_context))?;
    cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
}

/// The fields that a `CUDA_MEMCPY3D` has for each end. The peer form has the same layout.
#[repr(C)]
#[derive(Clone, Copy)]
struct End {
    origin: [usize; 3],
    _level: usize,
    memory: CUmemorytype,
    host: usize,
    device: usize,
    array: Handle,
    _context: usize,
    pitch: usize,
    rows: usize,
}

#[repr(C)]
pub(super) struct Copy3d {
    from: End,
    to: End,
    extent: [usize; 3],
}

const _: () = assert!(size_of::<Copy3d>() == size_of::<CUDA_MEMCPY3D>());

impl End {
    fn place(&self, extent: Extent) -> Result<Place> {
        let ([x, y, z], base) = (self.origin, if self.memory == HOST { self.host } else { self.device });
        if self.memory == CU_MEMORYTYPE_ARRAY {
            return state().place_in_array(self.array, self.origin, extent);
        }
        valid(extent.rows <= 1 || x.saturating_add(extent.width) <= self.pitch)?;
        valid(extent.slices <= 1 || y.saturating_add(extent.rows) <= self.rows)?;
        let slice_pitch = self.pitch.saturating_mul(self.rows);
        let offsets = [x, y.saturating_mul(self.pitch), z.saturating_mul(slice_pitch)];
        let address = offsets.into_iter().try_fold(base, usize::checked_add).ok_or(Null)?;
        Ok(Place { memory: self.memory, address, row_pitch: self.pitch, slice_pitch })
    }
}

fn copy_3d(request: Option<&Copy3d>, stream: Option<Handle>) -> Result {
    let &Copy3d { from, to, extent: [width, rows, slices] } = request.ok_or(Null)?;
    let extent = Extent { width, rows, slices };
    copy(to.place(extent)?, from.place(extent)?, extent, stream)
}

/// A copy for a node of a graph, which cannot be empty.
pub(super) fn transfer_of(request: &Copy3d) -> Result<Transfer> {
    let &Copy3d { from, to, extent: [width, rows, slices] } = request;
    let extent = Extent { width, rows, slices };
    valid(extent.bytes() > 0)?;
    let (to, from, state) = (to.place(extent)?, from.place(extent)?, state());
    Ok(Transfer { to: to.check(&state, extent, true)?, from: from.check(&state, extent, false)?, extent })
}

fn copy_2d(request: Option<&CUDA_MEMCPY2D>, stream: Option<Handle>) -> Result {
    let end = |x, y, memory, host, device: u64, array: CUarray, pitch| End {
        origin: [x, y, 0],
        _level: 0,
        memory,
        host,
        device: device as usize,
        array: array as Handle,
        _context: 0,
        pitch,
        rows: 0,
    };
    let request = request.map(|r| Copy3d {
        from: end(r.srcXInBytes, r.srcY, r.srcMemoryType, r.srcHost as usize, r.srcDevice, r.srcArray, r.srcPitch),
        to: end(r.dstXInBytes, r.dstY, r.dstMemoryType, r.dstHost as usize, r.dstDevice, r.dstArray, r.dstPitch),
        extent: [r.WidthInBytes, r.Height, 1],
    });
    copy_3d(request.as_ref(), stream)
}

fn cuMemcpy2D_v2(request: Option<&CUDA_MEMCPY2D>) -> Result {
    copy_2d(request, None)
}

fn cuMemcpy2DAsync_v2(request: Option<&CUDA_MEMCPY2D>, stream: Handle) -> Result {
    copy_2d(request, Some(stream))
}

fn cuMemcpy3D_v2(request: Option<&Copy3d>) -> Result {
    copy_3d(request, None)
}

fn cuMemcpy3DAsync_v2(request: Option<&Copy3d>, stream: Handle) -> Result {
    copy_3d(request, Some(stream))
}

/// `None` if there is nothing to fill.
pub(super) fn fill_of(
    state: &State,
    address: usize,
    row_pitch: usize,
    pattern: &[u8],
    count: usize,
    rows: usize,
) -> Result<Option<Fill>> {
    let extent = Extent { width: count.checked_mul(pattern.len()).ok_or(Null)?, rows, slices: 1 };
    if extent.bytes() == 0 {
        return Ok(None);
    }
    valid(address.is_multiple_of(pattern.len()) && (rows == 1 || row_pitch.is_multiple_of(pattern.len())))?;
    let to = Place { row_pitch, ..Place::line(DEVICE, address) }.check(state, extent, true)?;
    Ok(Some(Fill { to, extent, pattern: pattern.into() }))
}

fn fill(address: usize, row_pitch: usize, pattern: &[u8], count: usize, rows: usize, stream: Option<Handle>) -> Result {
    let mut state = state();
    let (queue, context) = state.current_stream(stream.unwrap_or(0))?;
    let Some(fill) = fill_of(&state, address, row_pitch, pattern, count, rows)? else { return Ok(()) };
    require(!is_foreign(&fill.to, context), CUDA_ERROR_INVALID_CONTEXT)?;
    let waits = stream.is_none() && fill.to.is_on_host();
    finish(state, queue, context, Work::Fill(Arc::new(fill)), waits)
}

macro_rules! memsets {
    ($($element:ty: $plain:ident, $async:ident, $plain_2d:ident, $async_2d:ident;)*) => {$(
        fn $plain(address: usize, value: $element, count: usize) -> Result {
            fill(address, 0, &value.to_ne_bytes(), count, 1, None)
        }

        fn $async(address: usize, value: $element, count: usize, stream: Handle) -> Result {
            fill(address, 0, &value.to_ne_bytes(), count, 1, Some(stream))
        }

        fn $plain_2d(address: usize, pitch: usize, value: $element, count: usize, rows: usize) -> Result {
            fill(address, pitch, &value.to_ne_bytes(), count, rows, None)
        }

        fn $async_2d(to: usize, pitch: usize, value: $element, count: usize, rows: usize, stream: Handle) -> Result {
            fill(to, pitch, &value.to_ne_bytes(), count, rows, Some(stream))
        }
    )*};
}

memsets! {
    u8: cuMemsetD8_v2, cuMemsetD8Async, cuMemsetD2D8_v2, cuMemsetD2D8Async;
    u16: cuMemsetD16_v2, cuMemsetD16Async, cuMemsetD2D16_v2, cuMemsetD2D16Async;
    u32: cuMemsetD32_v2, cuMemsetD32Async, cuMemsetD2D32_v2, cuMemsetD2D32Async;
}
