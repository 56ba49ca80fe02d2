//! Contexts, and each thread's stack of them.

use super::queue::{Stream, drain_context};
use super::state::{Handle, Locked, State, new_handle, state, this_thread};
use super::{Result, device, require, valid};
use crate::emulator::ffi::{Out, exports};
use cuda_sys::*;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

/// The primary context keeps its handle when it is released and retained again.
const PRIMARY: Handle = 0x100;
pub(super) const GREATEST_PRIORITY: i32 = -5;

pub(super) struct Primary {
    pub(super) retained: usize,
    pub(super) flags: u32,
}

pub(super) struct Context {
    pub(super) maker: Option<Handle>,
    /// The first fault of a kernel, which every later call returns.
    pub(super) fault: Option<CUresult>,
    pub(super) null_stream: Handle,
    /// By thread.
    pub(super) per_thread_streams: BTreeMap<Handle, Handle>,
    id: u64,
    flags: u32,
    cache_config: CUfunc_cache,
    /// By `CUlimit`.
    limits: [usize; 7],
}

// Neither has a destructor, so both work in the destructors of other thread-locals.
thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
    static BELOW: RefCell<ManuallyDrop<Vec<Handle>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

fn push(context: Handle) {
    let covered = CURRENT.replace(context);
    if covered != 0 {
        BELOW.with_borrow_mut(|below| below.push(covered));
    }
}

fn pop() -> Handle {
    CURRENT.replace(BELOW.with_borrow_mut(|below| {
        let top = below.pop().unwrap_or(0);
        if below.is_empty() {
            below.shrink_to_fit();
        }
        top
    }))
}

impl State {
    /// The calling thread's context, if it can do work.
    pub(super) fn current(&mut self) -> Result<Handle> {
        let handle = CURRENT.get();
        require(handle != 0, CUDA_ERROR_INVALID_CONTEXT)?;
        self.healthy(handle).map(|_| handle)
    }

    pub(super) fn healthy(&mut self, handle: Handle) -> Result<&mut Context> {
        match self.contexts.get_mut(&handle) {
            None => Err(CUDA_ERROR_CONTEXT_IS_DESTROYED),
            Some(Context { fault: Some(fault), .. }) => Err(*fault),
            Some(context) => Ok(context),
        }
    }

    fn current_context(&mut self) -> Result<&mut Context> {
        let handle = self.current()?;
        self.healthy(handle)
    }

    /// A context passed as an argument, where null means the current one.
    pub(super) fn named_context(&mut self, handle: Handle) -> Result<(Handle, &mut Context)> {
        let handle = if handle == 0 { CURRENT.get() } else { handle };
        let is_current = handle != 0 && handle == CURRENT.get();
        let missing = if is_current { CUDA_ERROR_CONTEXT_IS_DESTROYED } else { CUDA_ERROR_INVALID_CONTEXT };
        self.contexts.get_mut(&handle).map(|context| (handle, context)).ok_or(missing)
    }

    fn add_context(&mut self, handle: Handle, flags: u32) {
        let context = Context {
            maker: (handle != PRIMARY).then(this_thread),
            fault: None,
            null_stream: self.streams.add(Stream::built_in(handle)),
            per_thread_streams: BTreeMap::new(),
            id: new_handle() as u64,
            flags,
            cache_config: CU_FUNC_CACHE_PREFER_NONE,
            limits: [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0],
        };
        self.contexts.insert(handle, context);
    }
}

/// Waits for a context's work, then removes it and all that it holds, unless `is_wanted` has become true meanwhile.
fn destroy(state: Locked, handle: Handle, is_wanted: impl Fn(&State) -> bool) -> Locked {
    let mut state = drain_context(state, handle);
    if is_wanted(&state) {
        return state;
    }
    state.contexts.remove(&handle);
    state.arrays.0.retain(|_, array| array.context != handle);
    state.mipmaps.0.retain(|_, mipmap| mipmap.context != handle);
    state.textures.0.retain(|_, texture| texture.context != handle);
    state.streams.0.retain(|_, stream| stream.context != handle);
    state.events.0.retain(|_, event| event.context != handle);
    state.modules.0.retain(|_, module| module.context != handle);
    state.functions.0.retain(|_, function| function.context != handle);
    state.captures.0.retain(|_, capture| capture.context != handle);
    let owned: Vec<usize> = state.regions.values().filter(|region| region.context == handle).map(|r| r.start).collect();
    owned.into_iter().for_each(|start| state.remove_region(start));
    state
}

exports! {
    cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxGetState,
    cuDevicePrimaryCtxSetFlags_v2, cuCtxCreate_v2, cuCtxCreate_v3, cuCtxCreate_v4, cuCtxDestroy_v2, cuCtxPushCurrent_v2,
    cuCtxPopCurrent_v2, cuCtxSetCurrent, cuCtxGetCurrent, cuCtxGetDevice, cuCtxGetDevice_v2, cuCtxGetFlags, cuCtxGetId,
    cuCtxGetApiVersion, cuCtxSynchronize, cuCtxSynchronize_v2, cuCtxGetLimit, cuCtxSetLimit, cuCtxGetCacheConfig,
    cuCtxSetCacheConfig, cuCtxGetStreamPriorityRange, cuProfilerStart | cuProfilerStop | cuCtxResetPersistingL2Cache,
}

fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: CUdevice) -> Result {
    device::check(device).and(context.set(PRIMARY))?;
    let mut state = state();
    state.primary.retained += 1;
    if !state.contexts.contains_key(&PRIMARY) {
        let flags = state.primary.flags;
        state.add_context(PRIMARY, flags);
    }
    Ok(())
}

fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) -> Result {
    device::check(device)?;
    let mut state = state();
    state.primary.retained = state.primary.retained.checked_sub(1).ok_or(CUDA_ERROR_INVALID_CONTEXT)?;
    if state.primary.retained == 0 {
        drop(destroy(state, PRIMARY, |state| state.primary.retained > 0));
    }
    Ok(())
}

fn cuDevicePrimaryCtxReset_v2(device: CUdevice) -> Result {
    device::check(device).map(|()| drop(destroy(state(), PRIMARY, |_| false)))
}

fn cuDevicePrimaryCtxGetState(device: CUdevice, flags: Out<u32>, is_active: Out<i32>) -> Result {
    device::check(device)?;
    let state = state();
    flags.set(state.primary.flags).and(is_active.set(state.contexts.contains_key(&PRIMARY).into()))
}

fn cuDevicePrimaryCtxSetFlags_v2(device: CUdevice, flags: u32) -> Result {
    device::check(device).and(valid(flags & !CU_CTX_FLAGS_MASK == 0))?;
    let mut state = state();
    state.primary.flags = flags;
    state.contexts.entry(PRIMARY).and_modify(|context| context.flags = flags);
    Ok(())
}

fn cuCtxCreate_v2(context: Out<Handle>, flags: u32, device: CUdevice) -> Result {
    let handle = new_handle();
    device::check(device).and(valid(flags & !CU_CTX_FLAGS_MASK == 0))?;
    context.set::<CUresult>(handle)?;
    state().add_context(handle, flags);
    push(handle);
    Ok(())
}

fn cuCtxCreate_v3(context: Out<Handle>, _: usize, affinities: i32, flags: u32, device: CUdevice) -> Result {
    require(affinities == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    cuCtxCreate_v2(context, flags, device)
}

fn cuCtxCreate_v4(context: Out<Handle>, extras: Option<&CUctxCreateParams>, flags: u32, device: CUdevice) -> Result {
    require(extras.is_none_or(|extras| extras.cigParams.is_null()), CUDA_ERROR_NOT_SUPPORTED)?;
    cuCtxCreate_v3(context, 0, extras.map_or(0, |extras| extras.numExecAffinityParams), flags, device)
}

fn cuCtxDestroy_v2(context: Handle) -> Result {
    let state = state();
    require(context != PRIMARY && state.contexts.contains_key(&context), CUDA_ERROR_INVALID_CONTEXT)?;
    drop(destroy(state, context, |_| false));
    if CURRENT.get() == context {
        pop();
    }
    Ok(())
}

fn check_bindable(context: Handle) -> Result {
    require(context == PRIMARY || state().contexts.contains_key(&context), CUDA_ERROR_INVALID_CONTEXT)
}

fn cuCtxPushCurrent_v2(context: Handle) -> Result {
    check_bindable(context).map(|()| push(context))
}

fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Result {
    require(CURRENT.get() != 0, CUDA_ERROR_INVALID_CONTEXT).map(|()| context.set_if_wanted(pop()))
}

fn cuCtxSetCurrent(context: Handle) -> Result {
    if context == 0 {
        pop();
        return Ok(());
    }
    check_bindable(context).map(|()| CURRENT.set(context))
}

fn cuCtxGetCurrent(context: Out<Handle>) -> Result {
    context.set(CURRENT.get())
}

fn cuCtxGetDevice(device: Out<CUdevice>) -> Result {
    cuCtxGetDevice_v2(device, 0)
}

fn cuCtxGetDevice_v2(device: Out<CUdevice>, context: Handle) -> Result {
    state().named_context(context)?;
    device.set(0)
}

fn cuCtxGetFlags(flags: Out<u32>) -> Result {
    flags.set(state().named_context(0)?.1.flags)
}

fn cuCtxGetId(context: Handle, id: Out<u64>) -> Result {
    id.set(state().named_context(context)?.1.id)
}

fn cuCtxGetApiVersion(context: Handle, version: Out<u32>) -> Result {
    state().named_context(context)?;
    version.set(3020)
}

fn cuCtxSynchronize() -> Result {
    cuCtxSynchronize_v2(0)
}

fn cuCtxSynchronize_v2(context: Handle) -> Result {
    let mut state = state();
    let (context, _) = state.named_context(context)?;
    state.forbid_captures(|capture| capture.context == context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)?;
    drain_context(state, context).healthy(context).map(drop)
}

fn cuCtxGetLimit(value: Out<usize>, limit: CUlimit) -> Result {
    value.set(*state().current_context()?.limits.get(limit.0 as usize).ok_or(CUDA_ERROR_UNSUPPORTED_LIMIT)?)
}

fn cuCtxSetLimit(limit: CUlimit, value: usize) -> Result {
    valid(limit != CU_LIMIT_STACK_SIZE || value <= 512 << 10)?;
    *state().current_context()?.limits.get_mut(limit.0 as usize).ok_or(CUDA_ERROR_UNSUPPORTED_LIMIT)? = value;
    Ok(())
}

fn cuCtxGetCacheConfig(config: Out<CUfunc_cache>) -> Result {
    config.set(state().current_context()?.cache_config)
}

fn cuCtxSetCacheConfig(config: CUfunc_cache) -> Result {
    valid(config.0 <= CU_FUNC_CACHE_PREFER_EQUAL.0)?;
    state().current_context().map(|context| context.cache_config = config)
}

fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Result {
    state().current()?;
    least.set_if_wanted(0);
    greatest.set_if_wanted(GREATEST_PRIORITY);
    Ok(())
}

/// As on a GPU with no profiler attached, nothing happens.
fn cuProfilerStart() -> Result {
    state().current().map(drop)
}
