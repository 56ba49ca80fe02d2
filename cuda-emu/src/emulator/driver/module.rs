//! Modules, and the facts about their kernels.

use super::queue::drain_context;
use super::region::{Backing, Kind, Region};
use super::state::{Handle, State, new_handle, state, this_thread};
use super::{Result, require, valid};
use crate::emulator::compiler::image;
use crate::emulator::ffi::{Array, Null, Out, Text, exports};
use crate::emulator::runner::{Kernel, Library, SHARED_LIMIT, STATIC_SHARED_LIMIT, workers};
use cuda_sys::*;
use std::ffi::c_char;
use std::sync::Arc;

pub(super) struct Module {
    pub(super) context: Handle,
    pub(super) maker: Handle,
    pub(super) library: Arc<Library>,
    /// One for each of the library's kernels.
    functions: Vec<Handle>,
}

pub(super) struct Function {
    pub(super) context: Handle,
    pub(super) library: Arc<Library>,
    pub(super) index: usize,
    pub(super) max_dynamic_shared_bytes: usize,
    module: Handle,
    carveout: i32,
}

impl Function {
    pub(super) fn kernel(&self) -> &Kernel {
        &self.library.kernels[self.index]
    }

    fn fits(&self, threads: i32, dynamic_shared_bytes: usize) -> bool {
        threads as u32 <= self.kernel().max_threads && dynamic_shared_bytes <= self.max_dynamic_shared_bytes
    }
}

impl State {
    fn module(&mut self, handle: Handle) -> Result<&mut Module> {
        let (current, module) = (self.current()?, self.modules.get(handle)?);
        require(module.context == current, CUDA_ERROR_INVALID_CONTEXT).map(|()| module)
    }
}

exports! {
    cuModuleLoad, cuModuleLoadData | cuModuleLoadFatBinary, cuModuleLoadDataEx, cuModuleUnload, cuModuleGetFunction,
    cuModuleGetFunctionCount, cuModuleEnumerateFunctions, cuModuleGetGlobal_v2, cuFuncGetAttribute, cuFuncSetAttribute,
    cuFuncSetCacheConfig, cuFuncGetModule, cuFuncGetName, cuFuncGetParamInfo, cuFuncGetParamCount,
    cuOccupancyMaxActiveBlocksPerMultiprocessor | cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
    cuOccupancyMaxPotentialBlockSize | cuOccupancyMaxPotentialBlockSizeWithFlags,
    cuOccupancyAvailableDynamicSMemPerBlock,
}

fn load(out: Out<Handle>, library: Result<&[u8]>) -> Result {
    let (out, context) = (out.required()?, state().current()?);
    let library = Arc::new(Library::open(library?).map_err(|_| CUDA_ERROR_INVALID_IMAGE)?);
    let (module, mut state) = (new_handle(), state());
    state.healthy(context)?;
    for variable in &library.variables {
        let (kind, backing) = (Kind::Variable { is_writable: variable.is_writable }, Backing::Module(library.clone()));
        state.add_region(Region::new(variable.address, variable.bytes, kind, context, 0, backing));
    }
    let functions = library.kernels.iter().enumerate().map(|(index, kernel)| {
        let max_dynamic_shared_bytes = STATIC_SHARED_LIMIT.saturating_sub(kernel.static_shared_bytes);
        let library = library.clone();
        state.functions.add(Function { context, library, index, max_dynamic_shared_bytes, module, carveout: -1 })
    });
    let functions = functions.collect();
    state.modules.0.insert(module, Module { context, maker: this_thread(), library, functions });
    out.set(module)
}

fn cuModuleLoad(module: Out<Handle>, path: Text) -> Result {
    let bytes = std::fs::read(path.get()?).map_err(|_| CUDA_ERROR_FILE_NOT_FOUND)?;
    load(module, image::unpack(|count| bytes.get(..count)))
}

fn cuModuleLoadData(module: Out<Handle>, bytes: Array<u8>) -> Result {
    valid(!bytes.is_null())?;
    load(module, image::unpack(|count| bytes.first(count).ok()))
}

/// The options steer the translation of PTX, which does not happen.
fn cuModuleLoadDataEx(module: Out<Handle>, bytes: Array<u8>, _count: u32, _options: usize, _values: usize) -> Result {
    cuModuleLoadData(module, bytes)
}

fn cuModuleUnload(handle: Handle) -> Result {
    let mut state = state();
    let context = state.module(handle)?.context;
    let mut state = drain_context(state, context);
    state.healthy(context)?;
    let module = state.modules.remove(handle)?;
    module.library.variables.iter().for_each(|variable| state.remove_region(variable.address));
    module.functions.iter().try_for_each(|&function| state.functions.remove(function).map(drop))
}

fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) -> Result {
    let (name, mut state) = (name.get()?, state());
    let module = state.module(module)?;
    let index = module.library.kernels.iter().position(|kernel| kernel.name.as_bytes() == name.as_bytes());
    function.set(module.functions[index.ok_or(CUDA_ERROR_NOT_FOUND)?])
}

fn cuModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Result {
    count.set(state().module(module)?.functions.len() as u32)
}

fn cuModuleEnumerateFunctions(functions: Out<Handle>, room: u32, module: Handle) -> Result {
    let mut state = state();
    let all = &state.module(module)?.functions;
    functions.set_all(&all[..all.len().min(room as usize)])
}

fn cuModuleGetGlobal_v2(address: Out<usize>, bytes: Out<usize>, module: Handle, name: Text) -> Result {
    let (name, mut state) = (name.get()?, state());
    // C++ decorates the name of a `const` global, and CUDA does not.
    let names = [format!("_ZL{}{name}", name.len()), name];
    let mut variables = state.module(module)?.library.variables.iter();
    let variable = variables.find(|variable| names.contains(&variable.name)).ok_or(CUDA_ERROR_NOT_FOUND)?;
    address.set_if_wanted(variable.address);
    bytes.set_if_wanted(variable.bytes);
    Ok(())
}

fn cuFuncGetAttribute(value: Out<i32>, attribute: CUfunction_attribute, function: Handle) -> Result {
    let mut state = state();
    let function = state.functions.get(function)?;
    valid(attribute.0 < CU_FUNC_ATTRIBUTE_MAX.0)?;
    value.set(match attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => function.kernel().max_threads as i32,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => function.kernel().static_shared_bytes as i32,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => function.max_dynamic_shared_bytes as i32,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => function.carveout,
        CU_FUNC_ATTRIBUTE_NUM_REGS => 32,
        CU_FUNC_ATTRIBUTE_PTX_VERSION | CU_FUNC_ATTRIBUTE_BINARY_VERSION => 75,
        _ => 0,
    })
}

fn cuFuncSetAttribute(function: Handle, attribute: CUfunction_attribute, value: i32) -> Result {
    let mut state = state();
    let function = state.functions.get(function)?;
    match attribute {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
            let room = SHARED_LIMIT.saturating_sub(function.kernel().static_shared_bytes);
            valid(value as usize <= room).map(|()| function.max_dynamic_shared_bytes = value as usize)
        }
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
            valid((-1..=100).contains(&value)).map(|()| function.carveout = value)
        }
        _ if attribute.0 < CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET.0 => Err(CUDA_ERROR_INVALID_VALUE),
        _ => Err(CUDA_ERROR_NOT_SUPPORTED),
    }
}

fn cuFuncSetCacheConfig(function: Handle, config: CUfunc_cache) -> Result {
    state().functions.get(function)?;
    valid(config.0 <= CU_FUNC_CACHE_PREFER_EQUAL.0)
}

fn cuFuncGetModule(module: Out<Handle>, function: Handle) -> Result {
    module.set(state().functions.get(function)?.module)
}

fn cuFuncGetName(name: Out<*const c_char>, function: Handle) -> Result {
    name.set(state().functions.get(function)?.kernel().name.as_ptr())
}

fn cuFuncGetParamInfo(function: Handle, index: usize, offset: Out<usize>, bytes: Out<usize>) -> Result {
    let place = state().functions.get(function)?.kernel().parameters.get(index).cloned().ok_or(Null)?;
    bytes.set_if_wanted(place.len());
    offset.set(place.start)
}

fn cuFuncGetParamCount(function: Handle, count: Out<usize>) -> Result {
    count.set(state().functions.get(function)?.kernel().parameters.len())
}

fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<i32>,
    function: Handle,
    threads: i32,
    shared: usize,
) -> Result {
    valid(threads > 0)?;
    blocks.set(state().functions.get(function)?.fits(threads, shared).into())
}

fn cuOccupancyMaxPotentialBlockSize(
    blocks: Out<i32>,
    threads: Out<i32>,
    handle: Handle,
    shared_for: Option<extern "C" fn(i32) -> usize>,
    shared: usize,
    limit: i32,
) -> Result {
    valid(limit >= 0)?;
    let (most, room) =
        state().functions.get(handle).map(|f| (f.kernel().max_threads as i32, f.max_dynamic_shared_bytes))?;
    let most = if limit > 0 { most.min(limit) } else { most };
    let mut sizes = (1..=most).rev().filter(|&size| size == most || size % 32 == 0);
    let best = sizes.find(|&size| shared_for.map_or(shared, |shared_for| shared_for(size)) <= room);
    blocks.set(best.map_or(0, |_| workers() as i32)).and(threads.set(best.unwrap_or(0)))
}

fn cuOccupancyAvailableDynamicSMemPerBlock(bytes: Out<usize>, function: Handle, blocks: i32, threads: i32) -> Result {
    let mut state = state();
    let function = state.functions.get(function)?;
    valid(blocks == 1 && threads > 0 && function.fits(threads, 0))?;
    bytes.set(function.max_dynamic_shared_bytes)
}
