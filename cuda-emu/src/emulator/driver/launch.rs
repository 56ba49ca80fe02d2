//! Checks a launch against the limits, copies its arguments and queues it.

use super::device::{MAX_BLOCK, MAX_GRID};
use super::module::Function;
use super::queue::Work;
use super::state::{Handle, state};
use super::stream::submit;
use super::{Result, require, valid};
use crate::emulator::ffi::{Array, Null, exports};
use crate::emulator::runner::{Aligned, Kernel, Launch, workers};
use cuda_sys::*;
use std::sync::Arc;

exports! { cuLaunchKernel, cuLaunchKernelEx, cuLaunchCooperativeKernel }

struct Request {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    is_cooperative: bool,
}

/// A pointer to each argument.
type Arguments = Array<Array<u8>>;
/// Keys, each followed by a pointer, up to a null key.
type Extra = Array<Array<u8>>;

/// A `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: Array<CUlaunchAttribute>,
    count: u32,
}

fn pack(kernel: &Kernel, arguments: &Arguments, extra: Option<&Extra>) -> Result<Vec<Aligned>> {
    let bytes = kernel.parameters.last().map_or(0, |last| last.end);
    let mut packed = vec![Aligned::EMPTY; bytes.div_ceil(size_of::<Aligned>())];
    let mut put = |offset: usize, value: &[u8]| {
        // SAFETY: each value ends within `bytes`. It is copied as raw memory, since a struct's padding may be unset.
        unsafe { packed.as_mut_ptr().cast::<u8>().add(offset).copy_from(value.as_ptr(), value.len()) }
    };
    match extra.filter(|extra| !extra.is_null()) {
        Some(extra) => {
            let (buffer, size) = unpack_extra(extra)?;
            // A struct's size may include padding after the last parameter.
            valid(arguments.is_null() && (bytes..=bytes.next_multiple_of(16)).contains(&size))?;
            put(0, if bytes == 0 { &[] } else { buffer.ok_or(Null)?.first(bytes)? });
        }
        None => {
            for (place, value) in kernel.parameters.iter().zip(arguments.first(kernel.parameters.len())?) {
                put(place.start, value.first(place.len())?);
            }
        }
    }
    Ok(packed)
}

fn unpack_extra(extra: &Extra) -> Result<(Option<&Array<u8>>, usize)> {
    let (mut buffer, mut size) = (None, 0);
    for at in (0..).step_by(2) {
        let key = extra.first(at + 1)?[at].address();
        if key == CU_LAUNCH_PARAM_END.addr() {
            break;
        }
        let value = &extra.first(at + 2)?[at + 1];
        if key == CU_LAUNCH_PARAM_BUFFER_POINTER.addr() {
            buffer = Some(value);
        } else {
            valid(key == CU_LAUNCH_PARAM_BUFFER_SIZE.addr())?;
            size = usize::from_ne_bytes(value.first(size_of::<usize>())?.as_chunks().0[0]);
        }
    }
    Ok((buffer, size))
}

fn launch(handle: Handle, request: Request, arguments: &Arguments, extra: Option<&Extra>) -> Result {
    let mut state = state();
    let (stream, context) = state.current_stream(request.stream)?;
    let function = state.functions.get(handle)?;
    require(function.context == context, CUDA_ERROR_INVALID_HANDLE)?;
    let launch = prepare(function, request, arguments, extra)?;
    submit(state, stream, Work::Kernel(Arc::new(launch)))
}

/// The start of a `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
pub(super) struct KernelNode {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: Arguments,
    extra: Extra,
}

impl KernelNode {
    pub(super) fn launch(&self) -> Result<Launch> {
        let &Self { function, grid, block, shared_bytes, ref arguments, ref extra } = self;
        let request = Request { grid, block, shared_bytes, stream: 0, is_cooperative: false };
        prepare(state().functions.get(function)?, request, arguments, Some(extra))
    }
}

fn prepare(function: &Function, request: Request, arguments: &Arguments, extra: Option<&Extra>) -> Result<Launch> {
    let Request { grid, block, shared_bytes, is_cooperative, .. } = request;
    for axis in 0..3 {
        valid(grid[axis] > 0 && grid[axis] <= MAX_GRID[axis] && block[axis] > 0 && block[axis] <= MAX_BLOCK[axis])?;
    }
    valid(block[0] * block[1] * block[2] <= function.kernel().max_threads)?;
    valid(shared_bytes as usize <= function.max_dynamic_shared_bytes)?;
    let launch = Launch {
        library: Arc::clone(&function.library),
        kernel: function.index,
        grid,
        block,
        dynamic_shared_bytes: shared_bytes,
        is_cooperative,
        arguments: pack(function.kernel(), arguments, extra)?,
    };
    require(!is_cooperative || launch.blocks() <= workers() as u64, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)?;
    Ok(launch)
}

#[allow(clippy::too_many_arguments)]
fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    arguments: Arguments,
    extra: Extra,
) -> Result {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    launch(function, Request { grid, block, shared_bytes, stream, is_cooperative: false }, &arguments, Some(&extra))
}

#[allow(clippy::too_many_arguments)]
fn cuLaunchCooperativeKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    arguments: Arguments,
) -> Result {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    launch(function, Request { grid, block, shared_bytes, stream, is_cooperative: true }, &arguments, None)
}

fn cuLaunchKernelEx(config: Option<&Config>, function: Handle, arguments: Arguments, extra: Extra) -> Result {
    let &Config { grid, block, shared_bytes, stream, ref attributes, count } = config.ok_or(Null)?;
    let mut request = Request { grid, block, shared_bytes, stream, is_cooperative: false };
    for attribute in attributes.first(count)? {
        match attribute.id {
            // SAFETY: the id says that the value is this flag.
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE => request.is_cooperative = unsafe { attribute.value.cooperative } != 0,
            // Hints, and a permission to overlap that need not be used.
            CU_LAUNCH_ATTRIBUTE_IGNORE
            | CU_LAUNCH_ATTRIBUTE_PRIORITY
            | CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW
            | CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
            | CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION => {}
            _ => return Err(CUDA_ERROR_NOT_SUPPORTED),
        }
    }
    launch(function, request, &arguments, Some(&extra))
}
