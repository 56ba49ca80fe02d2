//! A user's kernel: checked launches, attributes and occupancy.

use super::Module;
use crate::c_type::CType;
use crate::context::Bound;
use crate::error::call;
use crate::launch::Signature;
use crate::state::Function;
use crate::{ArgList, Args, CacheConfig, Context, Error, Launch, Result};
use cuda_sys::*;
use std::ffi::CString;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A `__global__` function, ready to launch. It keeps its module and context alive, and clones are cheap.
#[derive(Clone)]
#[doc(alias = "Function", alias = "CUfunction")]
pub struct Kernel(Arc<Inner>);

struct Inner {
    module: Module,
    function: Function,
    signature: Signature,
}

/// What a kernel needs of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// The most threads that a block of it can have.
    pub max_threads_per_block: usize,
    /// Registers for each thread.
    #[doc(alias = "num_regs")]
    pub registers: usize,
    /// Bytes of `__shared__` memory that it declares.
    #[doc(alias = "shared_size_bytes")]
    pub shared_memory: usize,
    /// Bytes of `__constant__` memory.
    pub constant_memory: usize,
    /// Bytes of local memory for each thread: its stack, and registers that spilled.
    #[doc(alias = "local_size_bytes")]
    pub local_memory: usize,
}

/// # Launching
impl Kernel {
    /// Looks up `symbol`; `name` is for messages. Without `types`, the driver is asked for sizes.
    pub(super) fn find(module: &Module, symbol: &str, name: &str, types: Option<Vec<CType>>) -> Result<Option<Self>> {
        let bound = module.context().bind()?;
        let Ok(symbol) = CString::new(symbol) else { return Ok(None) };
        // SAFETY: the kernel keeps the module loaded.
        let Some(function) = (unsafe { Function::find(&bound, module.as_raw(), &symbol, name) })? else {
            return Ok(None);
        };
        let signature =
            types.map_or_else(|| parameter_sizes(&bound, &function), |types| Ok(Signature::Types(types)))?;
        Ok(Some(Self(Arc::new(Inner { module: module.clone(), function, signature }))))
    }

    /// Runs the kernel on the current stream of its context. It waits only if there is an [`Out`](crate::Out) or
    /// [`InOut`](crate::InOut) among the [arguments](Args).
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the arguments do not match the kernel's parameters in number or type, belong to another
    /// context, or if `launch` exceeds a limit. Nothing has run then. A fault in the kernel shows at the next wait.
    ///
    /// # Safety
    ///
    /// The kernel stays within the memory that it is given, and writes only through `&mut`, `Out` and `InOut` arguments.
    ///
    /// ```compile_fail,E0133
    /// # fn call(kernel: cuda_safe::Kernel) -> cuda_safe::Result<()> {
    /// kernel.launch(&cuda_safe::Launch::new(1, 1), ())
    /// # }
    /// ```
    #[inline]
    #[doc(alias = "cuLaunchKernel", alias = "prepared_call")]
    pub unsafe fn launch(&self, launch: &Launch, args: impl Args) -> Result<()> {
        let mut list = ArgList::new();
        list.push(args);
        // SAFETY: the caller's promise.
        unsafe { self.launch_list(launch, &mut list) }
    }

    unsafe fn launch_list(&self, launch: &Launch, list: &mut ArgList<'_>) -> Result<()> {
        self.check(launch, list)?;
        // A kernel that needs a larger stack than any before it makes the driver allocate.
        let mut run = |list: &mut ArgList<'_>| {
            // SAFETY: the caller's promise, and the checks above.
            self.context()
                .retry_when_full(|| unsafe { list.launch(&self.0.module.0.resource, &self.0.function, launch) })
        };
        if list.has_hosts() { list.with_hosts_placed(self.context(), &mut run) } else { run(list) }
    }

    /// [`launch`](Self::launch), then waits and returns the kernel's time on the device, without the copies.
    ///
    /// # Safety
    ///
    /// As for `launch`.
    #[doc(alias = "time_kernel", alias = "prepared_timed_call")]
    pub unsafe fn launch_timed(&self, launch: &Launch, args: impl Args) -> Result<Duration> {
        let (mut list, mut elapsed, stream) = (ArgList::new(), Duration::ZERO, self.context().current_stream()?);
        list.push(args);
        self.check(launch, &mut list)?;
        list.with_hosts_placed(self.context(), &mut |list| {
            let start = stream.record()?;
            // SAFETY: the caller's promise, and the checks above.
            let run = || unsafe { list.launch(&self.0.module.0.resource, &self.0.function, launch) };
            self.context().retry_when_full(run)?;
            stream.record()?.elapsed_since(&start).map(|time| elapsed = time)
        })?;
        Ok(elapsed)
    }

    #[inline]
    fn check(&self, launch: &Launch, list: &mut ArgList<'_>) -> Result<()> {
        list.check(self.context(), self.name(), &self.0.signature)?;
        self.0.function.check(self.context().device(), launch)
    }

    pub(crate) fn function_and_signature(&self) -> (&Function, &Signature) {
        (&self.0.function, &self.0.signature)
    }
}

/// # Attributes and occupancy
impl Kernel {
    /// The name that it was looked up by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.function.name
    }

    /// The context that the kernel runs in.
    #[inline]
    pub fn context(&self) -> &Context {
        self.0.module.context()
    }

    /// Registers, memory and the largest block.
    pub fn attributes(&self) -> Result<KernelAttributes> {
        let get = |attribute| self.attribute(attribute).map(|value| value as usize);
        Ok(KernelAttributes {
            max_threads_per_block: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            shared_memory: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            constant_memory: get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?,
            local_memory: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        })
    }

    /// Any attribute, such as [`CU_FUNC_ATTRIBUTE_BINARY_VERSION`].
    #[doc(alias = "get_attribute", alias = "cuFuncGetAttribute")]
    pub fn attribute(&self, attribute: CUfunction_attribute) -> Result<i32> {
        self.0.function.attribute(&self.context().bind()?, attribute)
    }

    /// Sets an attribute, such as [`CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT`].
    #[doc(alias = "cuFuncSetAttribute")]
    pub fn set_attribute(&self, attribute: CUfunction_attribute, value: i32) -> Result<()> {
        if attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES {
            return self.bind_allowing(usize::try_from(value).unwrap_or(usize::MAX)).map(drop);
        }
        self.context().forget_batch_graphs()?;
        let bound = self.context().bind()?;
        // SAFETY: the function is loaded.
        unsafe { call!(bound, cuFuncSetAttribute(self.as_raw(), attribute, value)) }
    }

    /// Sets the kernel's preference between L1 cache and shared memory.
    pub fn set_cache_config(&self, config: CacheConfig) -> Result<()> {
        self.context().forget_batch_graphs()?;
        let bound = self.context().bind()?;
        // SAFETY: the function is loaded.
        unsafe { call!(bound, cuFuncSetCacheConfig(self.as_raw(), config.raw())) }
    }

    /// How many blocks of `threads` threads and `shared_memory` dynamic bytes one multiprocessor runs at once.
    #[doc(alias = "OccupancyRecord", alias = "cuOccupancyMaxActiveBlocksPerMultiprocessor")]
    pub fn occupancy(&self, threads: usize, shared_memory: usize) -> Result<usize> {
        self.0.function.check(self.context().device(), &Launch::new(1, threads))?;
        let (bound, mut blocks, raw) = (self.bind_allowing(shared_memory)?, 0, self.as_raw());
        // SAFETY: the function is loaded, and the pointer is to a live local.
        unsafe {
            call!(bound, cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, raw, threads as i32, shared_memory))
        }?;
        Ok(blocks as usize)
    }

    /// The block size with the highest occupancy, and the fewest such blocks that fill the device: `(blocks, threads)`.
    #[doc(alias = "cuOccupancyMaxPotentialBlockSize")]
    pub fn suggested_launch(&self, shared_memory: usize) -> Result<(usize, usize)> {
        let (bound, mut blocks, mut threads, raw) = (self.bind_allowing(shared_memory)?, 0, 0, self.as_raw());
        // SAFETY: the function is loaded, and the pointers are to live locals.
        unsafe {
            call!(bound, cuOccupancyMaxPotentialBlockSize(&mut blocks, &mut threads, raw, None, shared_memory, 0))
        }?;
        Ok((blocks as usize, threads as usize))
    }

    fn bind_allowing(&self, shared_memory: usize) -> Result<Bound<'_>> {
        self.0.function.check_shared_memory(self.context().device(), shared_memory)?;
        let bound = self.context().bind()?;
        let _locked = self.context().state();
        self.0.function.allow_shared_memory(&bound, shared_memory)?;
        Ok(bound)
    }

    /// The driver's handle, valid while this kernel lives.
    pub fn as_raw(&self) -> CUfunction {
        self.0.function.raw()
    }
}

fn parameter_sizes(bound: &Bound<'_>, function: &Function) -> Result<Signature> {
    let mut sizes = Vec::new();
    loop {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function is loaded, and the pointers are to live locals.
        match unsafe { call!(bound, cuFuncGetParamInfo(function.raw(), sizes.len(), &mut offset, &mut size)) } {
            Ok(()) => sizes.push(size),
            Err(Error::Driver { code: CUDA_ERROR_INVALID_VALUE, .. }) => return Ok(Signature::Sizes(sizes)),
            Err(Error::Driver { code: CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, .. }) => return Ok(Signature::Unknown),
            Err(error) => return Err(error),
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} in {:?})", self.name(), self.context())
    }
}
