//! Stream-ordered allocation. A pool caches nothing, so that memory which was freed too early faults.

use super::device::{self, total_bytes};
use super::graph::Action;
use super::queue::Work;
use super::region::{ALIGNMENT, Kind, Region};
use super::state::{Handle, State, new_handle, state};
use super::stream::submit;
use super::{Result, require, valid};
use crate::emulator::ffi::{Array, Null, Out, exports};
use cuda_sys::*;
use std::collections::BTreeMap;
use std::sync::Arc;

exports! {
    cuMemAllocAsync, cuMemAllocFromPoolAsync, cuMemFreeAsync, cuDeviceGetDefaultMemPool, cuDeviceGetMemPool,
    cuDeviceSetMemPool, cuMemPoolCreate, cuMemPoolDestroy, cuMemPoolTrimTo, cuMemPoolSetAttribute,
    cuMemPoolGetAttribute, cuMemPoolSetAccess, cuMemPoolGetAccess,
}

const DEFAULT: Handle = 0x200;
/// Freed memory lasts until its stream gets there. After this much, the stream is started.
const MAX_PENDING: usize = 256 << 20;

pub(super) struct Pools {
    created: BTreeMap<Handle, Pool>,
    default: Pool,
    current: Handle,
    /// The pool of each live allocation.
    owners: BTreeMap<usize, Handle>,
    pending: usize,
}

struct Pool {
    /// The three rules of reuse, which change nothing here.
    rules: [i32; 3],
    threshold: u64,
    /// 0 for no limit.
    limit: usize,
    used: usize,
    high: usize,
}

impl Pool {
    const NEW: Self = Self { rules: [1; 3], threshold: 0, limit: 0, used: 0, high: 0 };
}

impl Pools {
    pub(super) const NEW: Self =
        Self { created: BTreeMap::new(), default: Pool::NEW, current: DEFAULT, owners: BTreeMap::new(), pending: 0 };

    fn get(&mut self, handle: Handle) -> Result<&mut Pool> {
        if handle == DEFAULT { Ok(&mut self.default) } else { Ok(self.created.get_mut(&handle).ok_or(Null)?) }
    }

    pub(super) fn forget(&mut self, region: &Region) {
        if let Some(Ok(pool)) = self.owners.remove(&region.start).map(|handle| self.get(handle)) {
            pool.used -= region.bytes;
        }
    }
}

impl State {
    /// Device memory for a call that is allowed in a capture.
    pub(super) fn allocate_at_once(&mut self, bytes: usize) -> Result<Arc<Region>> {
        let context = self.current()?;
        valid(bytes > 0)?;
        require(bytes <= total_bytes().saturating_sub(self.device_bytes_used), CUDA_ERROR_OUT_OF_MEMORY)?;
        let region = Region::allocate(bytes, ALIGNMENT, Kind::Device, context, 0).ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
        let start = region.start;
        self.add_region(region);
        Ok(Arc::clone(&self.regions[&start]))
    }
}

fn cuMemAllocAsync(address: Out<usize>, bytes: usize, stream: Handle) -> Result {
    let pool = state().pools.current;
    cuMemAllocFromPoolAsync(address, bytes, pool, stream)
}

fn cuMemAllocFromPoolAsync(address: Out<usize>, bytes: usize, handle: Handle, stream: Handle) -> Result {
    let (address, mut state) = (address.required()?, state());
    let (stream, _) = state.usable_stream(stream)?;
    let &mut Pool { limit, used, .. } = state.pools.get(handle)?;
    if bytes == 0 {
        return address.set(0);
    }
    if state.streams.get(stream)?.capture.is_some() {
        let region = state.reserve_for_graph(bytes)?;
        return address.set(region.start).and_then(|()| state.capture(stream, Action::Allocate(region)));
    }
    require(limit == 0 || bytes <= limit.saturating_sub(used), CUDA_ERROR_OUT_OF_MEMORY)?;
    let start = state.allocate_at_once(bytes)?.start;
    state.pools.owners.insert(start, handle);
    let pool = state.pools.get(handle)?;
    (pool.used, pool.high) = (used + bytes, pool.high.max(used + bytes));
    address.set(start)
}

fn cuMemFreeAsync(address: usize, stream: Handle) -> Result {
    let mut state = state();
    let (stream, _) = state.usable_stream(stream)?;
    if address == 0 {
        return Ok(());
    }
    let of_graph = state.graph_region(address);
    if state.streams.get(stream)?.capture.is_some() {
        return state.capture(stream, Action::Free(of_graph.ok_or(Null)?));
    }
    let region = Arc::clone(state.regions.get(&address).filter(|region| region.kind == Kind::Device).ok_or(Null)?);
    if of_graph.is_some() {
        state.graph_memory.free(address)?;
    } else {
        state.remove_region(address);
    }
    state.pools.pending += region.bytes;
    if state.pools.pending <= MAX_PENDING {
        return submit(state, stream, Work::Hold(region));
    }
    state.pools.pending = 0;
    let end = state.enqueue(stream, Work::Hold(region));
    state.start_in_background(end);
    Ok(())
}

fn cuDeviceGetDefaultMemPool(pool: Out<Handle>, device: CUdevice) -> Result {
    device::check(device).and_then(|()| pool.set(DEFAULT))
}

fn cuDeviceGetMemPool(pool: Out<Handle>, device: CUdevice) -> Result {
    device::check(device).and_then(|()| pool.set(state().pools.current))
}

fn cuDeviceSetMemPool(device: CUdevice, pool: Handle) -> Result {
    let pools = &mut state().pools;
    device::check(device).and(pools.get(pool).map(drop)).map(|()| pools.current = pool)
}

fn check_location(location: &CUmemLocation) -> Result {
    require(location.type_ == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED)?;
    // SAFETY: a device's location has its number.
    device::check(unsafe { location.__bindgen_anon_1.id })
}

fn cuMemPoolCreate(out: Out<Handle>, properties: Option<&CUmemPoolProps>) -> Result {
    let (out, properties, handle) = (out.required()?, properties.ok_or(Null)?, new_handle());
    valid(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED).and(check_location(&properties.location))?;
    require(properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE, CUDA_ERROR_NOT_SUPPORTED)?;
    state().pools.created.insert(handle, Pool { limit: properties.maxSize, ..Pool::NEW });
    out.set(handle)
}

fn cuMemPoolDestroy(pool: Handle) -> Result {
    let pools = &mut state().pools;
    pools.created.remove(&pool).ok_or(Null)?;
    pools.current = if pools.current == pool { DEFAULT } else { pools.current };
    Ok(())
}

fn cuMemPoolTrimTo(pool: Handle, _keep: usize) -> Result {
    state().pools.get(pool).map(drop)
}

fn cuMemPoolSetAttribute(pool: Handle, attribute: CUmemPool_attribute, value: Array<u8>) -> Result {
    let mut state = state();
    let (pool, wide) =
        (state.pools.get(pool)?, || value.first(8).map(|bytes| u64::from_ne_bytes(bytes.as_chunks().0[0])));
    match attribute {
        CUmemPool_attribute_enum(rule @ 1..=3) => {
            pool.rules[rule as usize - 1] = i32::from_ne_bytes(value.first(4)?.as_chunks().0[0]);
        }
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => pool.threshold = wide()?,
        CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH | CU_MEMPOOL_ATTR_USED_MEM_HIGH if wide()? == 0 => pool.high = pool.used,
        _ => return Err(CUDA_ERROR_INVALID_VALUE),
    }
    Ok(())
}

fn cuMemPoolGetAttribute(pool: Handle, attribute: CUmemPool_attribute, value: Out<u8>) -> Result {
    let mut state = state();
    let pool = state.pools.get(pool)?;
    match attribute {
        CUmemPool_attribute_enum(rule @ 1..=3) => value.cast().set(pool.rules[rule as usize - 1]),
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => value.cast().set(pool.threshold),
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT | CU_MEMPOOL_ATTR_USED_MEM_CURRENT => value.cast().set(pool.used),
        CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH | CU_MEMPOOL_ATTR_USED_MEM_HIGH => value.cast().set(pool.high),
        _ => Err(CUDA_ERROR_INVALID_VALUE),
    }
}

/// The one device is the pool's own, which cannot lose its access.
fn cuMemPoolSetAccess(pool: Handle, list: Array<CUmemAccessDesc>, count: usize) -> Result {
    state().pools.get(pool)?;
    list.first(count)?.iter().try_for_each(|access| {
        check_location(&access.location)
            .and(require(access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, CUDA_ERROR_INVALID_DEVICE))
    })
}

fn cuMemPoolGetAccess(flags: Out<CUmemAccess_flags>, pool: Handle, location: Option<&CUmemLocation>) -> Result {
    state().pools.get(pool)?;
    check_location(location.ok_or(Null)?).and_then(|()| flags.set(CU_MEM_ACCESS_FLAGS_PROT_READWRITE))
}
