//! The launch itself, in each of the API's forms.

use super::arguments::{Passed, pack};
use crate::error::{Check, Outcome, because};
use crate::runtime::{Runtime, functions, get};
use crate::types::structs;
use crate::*;
use cuda_safe::{Dim3, Extent, Kernel, Stream, runtime_support as support};
use cuda_sys::*;
use sealed::LaunchStream;
use std::ffi::c_void;
use std::ptr::null_mut;

structs! {
    /// The shape, stream and properties of a launch.
    cudaLaunchConfig_t {
        gridDim: dim3,
        blockDim: dim3,
        dynamicSmemBytes: usize,
        stream: cudaStream_t,
        attrs: *mut cudaLaunchAttribute,
        numAttrs: u32,
    }
}

/// One property of a launch. `id` says which member of `val` counts.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(missing_docs, missing_debug_implementations)]
pub struct cudaLaunchAttribute {
    pub id: cudaLaunchAttributeID,
    pub val: cudaLaunchAttributeValue,
}

// Lists of them go to the driver as they are.
const _: () = assert!(std::mem::offset_of!(cudaLaunchAttribute, val) == std::mem::offset_of!(CUlaunchAttribute, value));

impl Default for cudaLaunchAttribute {
    fn default() -> Self {
        Self { id: cudaLaunchAttributeIgnore, val: Default::default() }
    }
}

mod sealed {
    /// The fourth thing between `<<<` and `>>>`.
    pub trait LaunchStream {
        /// `None` for a number other than 0.
        fn handle(self) -> Option<crate::cudaStream_t>;
    }
}

impl LaunchStream for cudaStream_t {
    #[inline]
    fn handle(self) -> Option<cudaStream_t> {
        Some(self)
    }
}

impl LaunchStream for i32 {
    #[inline]
    fn handle(self) -> Option<cudaStream_t> {
        (self == 0).then(null_mut)
    }
}

impl LaunchStream for &Stream {
    #[inline]
    fn handle(self) -> Option<cudaStream_t> {
        Some(self.as_raw())
    }
}

/// A launch's extents and dynamic shared memory, before they are checked.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) grid: Dim3,
    pub(crate) block: Dim3,
    pub(crate) bytes: i64,
}

impl Shape {
    pub(crate) fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>, bytes: impl Extent) -> Self {
        Self { grid: grid.into(), block: block.into(), bytes: support::extents(bytes.into())[0] }
    }

    /// Makes a driver call with the grid, the block and the bytes. The driver checks them; this only says what it minded.
    #[inline]
    pub(crate) fn submit(self, kernel: &Kernel, call: impl FnOnce([u32; 3], [u32; 3], u32) -> CUresult) -> Outcome {
        // What does not fit becomes a number that the driver refuses.
        let narrow = |value: i64| u32::try_from(value).unwrap_or(u32::MAX);
        match call(
            support::extents(self.grid).map(narrow),
            support::extents(self.block).map(narrow),
            narrow(self.bytes),
        ) {
            CUDA_ERROR_INVALID_VALUE => self.explain(kernel),
            status => status.check(),
        }
    }

    #[cold]
    fn explain(self, kernel: &Kernel) -> Outcome {
        support::check_shape(kernel, self.grid, self.block).map_err(|error| because(cudaErrorInvalidValue, error))?;
        let allowed = kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?;
        if !(0..=allowed.into()).contains(&self.bytes) {
            let (name, bytes) = (kernel.name(), self.bytes);
            let cause = format!(
                "kernel `{name}` may have {allowed} bytes of dynamic shared memory, not {bytes}: \
                 raise cudaFuncAttributeMaxDynamicSharedMemorySize"
            );
            return Err(because(cudaErrorInvalidValue, cause));
        }
        CUDA_ERROR_INVALID_VALUE.check()
    }
}

impl Runtime {
    /// # Safety
    ///
    /// As for `cudaLaunchKernel`.
    #[inline]
    unsafe fn launch(&self, kernel: &Kernel, shape: Shape, stream: CUstream, arguments: *mut *mut c_void) -> Outcome {
        // SAFETY: the caller's promise.
        shape.submit(kernel, |[gx, gy, gz], [bx, by, bz], bytes| unsafe {
            self.cuLaunchKernel(kernel.as_raw(), gx, gy, gz, bx, by, bz, bytes, stream, arguments, null_mut())
        })
    }
}

/// What [`launch!`](crate::launch) calls. Not a stable API.
///
/// # Safety
///
/// As for the launch in C.
#[doc(hidden)]
#[inline]
pub unsafe fn __launch<const N: usize>(
    kernel: cudaSymbol<'_>,
    grid: impl Into<Dim3>,
    block: impl Into<Dim3>,
    bytes: impl Extent,
    stream: impl LaunchStream,
    mut arguments: [Passed<'_>; N],
) -> cuda_safe::Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        launch_passed(kernel, Shape::new(grid, block, bytes), stream.handle(), &mut arguments, &mut [null_mut(); N])
    }
}

unsafe fn launch_passed(
    kernel: cudaSymbol<'_>,
    shape: Shape,
    stream: Option<cudaStream_t>,
    arguments: &mut [Passed<'_>],
    pointers: &mut [*mut c_void],
) -> cuda_safe::Result<()> {
    let mut run = || {
        let api = Runtime::bound()?;
        let kernel = kernel.kernel(&api)?;
        let stream =
            stream.ok_or_else(|| because(cudaErrorInvalidResourceHandle, "of all numbers only 0 is a stream"))?;
        pack(&kernel, arguments, pointers)?;
        // SAFETY: the caller's promise, and there is one pointer for each parameter, to a value of its type.
        unsafe { api.launch(&kernel, shape, stream, pointers.as_mut_ptr()) }
    };
    run().map_err(|failure| failure.report("launch!"))
}

functions! {
    api = bound;

    /// Launches a kernel with a pointer to each argument, as C does. Unlike [`launch!`](crate::launch), it cannot check them.
    fn cudaLaunchKernel(
        func: cudaSymbol<'_>, gridDim: impl Into<Dim3>, blockDim: impl Into<Dim3>, args: *mut *mut c_void, sharedMem: usize,
        stream: cudaStream_t,
    ) {
        api.launch(&func.kernel(api)?, Shape::new(gridDim, blockDim, sharedMem), stream, args)
    }

    /// [`cudaLaunchKernel`] with all blocks running at once, so that the kernel may synchronise its grid.
    fn cudaLaunchCooperativeKernel(
        func: cudaSymbol<'_>, gridDim: impl Into<Dim3>, blockDim: impl Into<Dim3>, args: *mut *mut c_void, sharedMem: usize,
        stream: cudaStream_t,
    ) {
        let kernel = func.kernel(api)?;
        Shape::new(gridDim, blockDim, sharedMem).submit(&kernel, |[gx, gy, gz], [bx, by, bz], bytes| {
            api.cuLaunchCooperativeKernel(kernel.as_raw(), gx, gy, gz, bx, by, bz, bytes, stream, args)
        })
    }

    /// [`cudaLaunchKernel`] with properties such as a cluster's shape.
    #[doc(alias = "cudaLaunchKernelEx")]
    fn cudaLaunchKernelExC(config: *const cudaLaunchConfig_t, func: cudaSymbol<'_>, args: *mut *mut c_void) {
        let (config, kernel) = (get(config)?, func.kernel(api)?);
        Shape::new(config.gridDim, config.blockDim, config.dynamicSmemBytes).submit(&kernel, |grid, block, sharedMemBytes| {
            let ([gridDimX, gridDimY, gridDimZ], [blockDimX, blockDimY, blockDimZ]) = (grid, block);
            let (hStream, attrs, numAttrs) = (config.stream, config.attrs.cast(), config.numAttrs);
            let raw = CUlaunchConfig {
                gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream, attrs, numAttrs,
            };
            api.cuLaunchKernelEx(&raw, kernel.as_raw(), args, null_mut())
        })
    }
}
