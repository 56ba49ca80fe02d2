//! Allocating, freeing and describing memory.

use super::device::{self, total_bytes};
use super::queue::{Work, drain_context};
use super::region::{ALIGNMENT, Backing, Kind, Region};
use super::state::{Handle, State, state};
use super::stream::submit;
use super::{Result, require, valid};
use crate::emulator::ffi::{Array, Null, Out, exports};
use cuda_sys::*;
use std::sync::Arc;

exports! {
    cuMemGetInfo_v2, cuMemAlloc_v2, cuMemAllocPitch_v2, cuMemAllocManaged, cuMemFree_v2, cuMemAllocHost_v2,
    cuMemHostAlloc, cuMemFreeHost, cuMemHostRegister_v2, cuMemHostUnregister, cuMemHostGetDevicePointer_v2,
    cuMemHostGetFlags, cuMemGetAddressRange_v2, cuPointerGetAttribute, cuPointerGetAttributes, cuMemPrefetchAsync,
    cuMemPrefetchAsync_v2, cuMemAdvise, cuMemAdvise_v2, cuStreamAttachMemAsync,
}

impl State {
    fn free_bytes(&self) -> usize {
        total_bytes().saturating_sub(self.device_bytes_used)
    }

    fn context_for_allocating(&mut self) -> Result<Handle> {
        let context = self.current()?;
        self.check_unsafe_call().map(|()| context)
    }
}

fn allocate(address: Out<usize>, bytes: usize, kind: Kind, flags: u32) -> Result {
    address.required()?.set(allocate_region(bytes, kind, flags)?.start)
}

pub(super) fn allocate_region(bytes: usize, kind: Kind, flags: u32) -> Result<Arc<Region>> {
    let context = state().context_for_allocating()?;
    valid(bytes > 0)?;
    let is_bounded = kind.uses_device_memory() && !crate::testing::spills();
    let fits = |state: &State| bytes <= if is_bounded { state.free_bytes() } else { total_bytes() };
    require(fits(&state()), CUDA_ERROR_OUT_OF_MEMORY)?;
    // Filling takes long, so other threads may go on meanwhile.
    let alignment = if kind.is_on_host() { 2 * ALIGNMENT } else { ALIGNMENT };
    let region = Region::allocate(bytes, alignment, kind, context, flags).ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
    let (start, mut state) = (region.start, state());
    state.healthy(context)?;
    require(fits(&state), CUDA_ERROR_OUT_OF_MEMORY)?;
    state.add_region(region);
    Ok(Arc::clone(&state.regions[&start]))
}

/// Waits for the context's work first, as the driver does.
pub(super) fn release(start: usize, kinds: &[Kind], unknown: CUresult) -> Result {
    let mut state = state();
    let current = state.context_for_allocating()?;
    let region = Arc::clone(state.regions.get(&start).filter(|region| kinds.contains(&region.kind)).ok_or(unknown)?);
    require(region.context == current || region.kind.is_on_host(), CUDA_ERROR_INVALID_CONTEXT)?;
    let mut state = drain_context(drain_context(state, region.context), current);
    state.healthy(current)?;
    require(state.regions.get(&start).is_some_and(|known| known.id == region.id), unknown)?;
    state.remove_region(start);
    // Unmapping takes long too.
    drop(state);
    Ok(())
}

fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Result {
    let mut state = state();
    state.current()?;
    free.set_if_wanted(state.free_bytes());
    total.set_if_wanted(total_bytes());
    Ok(())
}

fn cuMemAlloc_v2(address: Out<usize>, bytes: usize) -> Result {
    allocate(address, bytes, Kind::Device, 0)
}

fn cuMemAllocPitch_v2(address: Out<usize>, pitch: Out<usize>, width: usize, rows: usize, element: u32) -> Result {
    valid(matches!(element, 4 | 8 | 16))?;
    let padded = width.checked_next_multiple_of(512).ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
    pitch.set::<CUresult>(padded)?;
    allocate(address, padded.saturating_mul(rows), Kind::Device, 0)
}

fn cuMemAllocManaged(address: Out<usize>, bytes: usize, flags: u32) -> Result {
    valid(matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST))?;
    allocate(address, bytes, Kind::Managed, flags)
}

fn cuMemFree_v2(address: usize) -> Result {
    if state().graph_region(address).is_some() {
        let context = state().context_for_allocating()?;
        return drain_context(state(), context).graph_memory.free(address);
    }
    if address == 0 { Ok(()) } else { release(address, &[Kind::Device, Kind::Managed], CUDA_ERROR_INVALID_VALUE) }
}

fn cuMemAllocHost_v2(address: Out<usize>, bytes: usize) -> Result {
    cuMemHostAlloc(address, bytes, 0)
}

fn cuMemHostAlloc(address: Out<usize>, bytes: usize, flags: u32) -> Result {
    valid(flags & !(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED) == 0)?;
    if bytes == 0 { address.set(0) } else { allocate(address, bytes, Kind::Pinned, flags) }
}

fn cuMemFreeHost(address: usize) -> Result {
    if address == 0 { Ok(()) } else { release(address, &[Kind::Pinned], CUDA_ERROR_INVALID_VALUE) }
}

fn cuMemHostRegister_v2(start: usize, bytes: usize, flags: u32) -> Result {
    let mut state = state();
    let context = state.context_for_allocating()?;
    let end = start.checked_add(bytes).filter(|_| start != 0 && bytes > 0).ok_or(Null)?;
    require(flags & !(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    if let Some((_, other)) = state.regions.range(..end).next_back().filter(|(_, other)| other.end() > start) {
        let is_registered = other.kind == Kind::Registered;
        return Err(if is_registered { CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED } else { CUDA_ERROR_INVALID_VALUE });
    }
    state.add_region(Region::new(start, bytes, Kind::Registered, context, flags, Backing::Borrowed));
    Ok(())
}

fn cuMemHostUnregister(address: usize) -> Result {
    release(address, &[Kind::Registered], CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)
}

fn cuMemHostGetDevicePointer_v2(on_device: Out<usize>, address: usize, flags: u32) -> Result {
    let mut state = state();
    state.current()?;
    valid(flags == 0 && state.region_at(address).is_some_and(|region| region.kind.is_on_host()))?;
    on_device.set(address)
}

fn cuMemHostGetFlags(flags: Out<u32>, address: usize) -> Result {
    flags.set(state().region_at(address).filter(|region| region.kind.is_on_host()).ok_or(Null)?.flags)
}

fn cuMemGetAddressRange_v2(start: Out<usize>, bytes: Out<usize>, address: usize) -> Result {
    let mut state = state();
    state.current()?;
    let region = state.region_at(address).ok_or(CUDA_ERROR_NOT_FOUND)?;
    start.set_if_wanted(region.start);
    bytes.set_if_wanted(region.bytes);
    Ok(())
}

/// With no region, gives the values that say "unknown memory".
fn describe(out: &Out<u8>, attribute: CUpointer_attribute, address: usize, region: Option<&Arc<Region>>) -> Result {
    let word = |fact: &dyn Fn(&Region) -> usize| out.cast().set(region.map_or(0, |region| fact(region)));
    let flag = |fact: &dyn Fn(&Region) -> u32| out.cast().set(region.map_or(0, |region| fact(region)));
    let is_host_visible = |region: &Region| region.kind.is_on_host() || region.kind == Kind::Managed;
    match attribute {
        CU_POINTER_ATTRIBUTE_CONTEXT => word(&|region| region.context),
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER => word(&|_| address),
        CU_POINTER_ATTRIBUTE_HOST_POINTER => word(&|region| if is_host_visible(region) { address } else { 0 }),
        CU_POINTER_ATTRIBUTE_BUFFER_ID => word(&|region| region.id as usize),
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR => word(&|region| region.start),
        CU_POINTER_ATTRIBUTE_RANGE_SIZE => word(&|region| region.bytes),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            flag(&|region| if region.kind.is_on_host() { CU_MEMORYTYPE_HOST.0 } else { CU_MEMORYTYPE_DEVICE.0 })
        }
        CU_POINTER_ATTRIBUTE_IS_MANAGED => flag(&|region| (region.kind == Kind::Managed).into()),
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => out.cast().set(region.map_or(CU_DEVICE_INVALID, |_| 0)),
        _ => Err(CUDA_ERROR_NOT_SUPPORTED),
    }
}

fn cuPointerGetAttribute(out: Out<u8>, attribute: CUpointer_attribute, address: usize) -> Result {
    describe(&out, attribute, address, Some(state().region_at(address).ok_or(Null)?))
}

fn cuPointerGetAttributes(
    count: u32,
    attributes: Array<CUpointer_attribute>,
    outs: Array<Out<u8>>,
    address: usize,
) -> Result {
    let (state, mut wanted) = (state(), attributes.first(count)?.iter().zip(outs.first(count)?));
    wanted.try_for_each(|(&attribute, out)| describe(out, attribute, address, state.region_at(address)))
}

/// Managed memory never moves here, so hints are only checked.
fn check_hint(state: &mut State, address: usize, bytes: usize, place: CUdevice) -> Result {
    state.current()?;
    require(place == CU_DEVICE_CPU, CUDA_ERROR_INVALID_DEVICE).or(device::check(place))?;
    let holds = |region: &Arc<Region>| region.kind == Kind::Managed && bytes <= region.end() - address;
    valid(bytes > 0 && state.region_at(address).is_some_and(holds))
}

/// A `CUmemLocation`.
#[repr(C)]
struct Location(CUmemLocationType, i32);

impl Location {
    fn device(&self) -> CUdevice {
        match self.0 {
            CU_MEM_LOCATION_TYPE_DEVICE => self.1,
            CU_MEM_LOCATION_TYPE_INVALID => CU_DEVICE_INVALID,
            _ => CU_DEVICE_CPU,
        }
    }
}

fn cuMemPrefetchAsync(address: usize, bytes: usize, place: CUdevice, stream: Handle) -> Result {
    let mut state = state();
    check_hint(&mut state, address, bytes, place)?;
    let (stream, _) = state.usable_stream(stream)?;
    state.forbid_while_capturing(stream)?;
    submit(state, stream, Work::Nothing)
}

fn cuMemPrefetchAsync_v2(address: usize, bytes: usize, place: Location, flags: u32, stream: Handle) -> Result {
    valid(flags == 0)?;
    cuMemPrefetchAsync(address, bytes, place.device(), stream)
}

fn cuStreamAttachMemAsync(stream: Handle, address: usize, bytes: usize, flags: u32) -> Result {
    let mut state = state();
    let (queue, _) = state.usable_stream(stream)?;
    let region = state.regions.get(&address).filter(|region| region.kind == Kind::Managed).ok_or(Null)?;
    valid(bytes == 0 || bytes == region.bytes)?;
    // The null stream orders itself with all others, so memory cannot be its alone.
    valid(matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST) || (flags == CU_MEM_ATTACH_SINGLE && stream > 1))?;
    state.forbid_while_capturing(queue)?;
    submit(state, queue, Work::Nothing)
}

fn cuMemAdvise(address: usize, bytes: usize, advice: CUmem_advise, place: CUdevice) -> Result {
    let place = match advice {
        CU_MEM_ADVISE_SET_READ_MOSTLY | CU_MEM_ADVISE_UNSET_READ_MOSTLY | CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => 0,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION | CU_MEM_ADVISE_SET_ACCESSED_BY | CU_MEM_ADVISE_UNSET_ACCESSED_BY => place,
        _ => return Err(CUDA_ERROR_INVALID_VALUE),
    };
    check_hint(&mut state(), address, bytes, place)
}

fn cuMemAdvise_v2(address: usize, bytes: usize, advice: CUmem_advise, place: Location) -> Result {
    cuMemAdvise(address, bytes, advice, place.device())
}
