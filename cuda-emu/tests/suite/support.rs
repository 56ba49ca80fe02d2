//! Thin helpers over the raw tables.

use cuda_sys::*;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Sender, channel};

/// Calls a driver function and gives its result.
macro_rules! cu {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_unsafe)]
        let result = unsafe { cuda_emu::driver().$function($($argument),*) };
        result
    }};
}

/// Calls a driver function that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cu!($($call)*).name(), Some("CUDA_SUCCESS"), "{}", stringify!($($call)*)) };
}

/// Calls a driver function that must succeed, and gives what it wrote through its first parameter.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut value = std::mem::MaybeUninit::zeroed();
        ok!($function(value.as_mut_ptr(), $($argument),*));
        unsafe { value.assume_init() }
    }};
}

/// The `kernelParams` of a launch.
macro_rules! args {
    ($($value:expr),*) => { &mut [$(std::ptr::from_ref(&$value).cast_mut().cast::<std::ffi::c_void>()),*] };
}

/// A context of the test's own, current until it drops.
pub(crate) struct Context(pub(crate) CUcontext);

impl Context {
    pub(crate) fn new() -> Self {
        ok!(cuInit(0));
        Self(get!(cuCtxCreate_v2(0, 0)))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        cu!(cuCtxDestroy(self.0));
    }
}

pub(crate) fn stream() -> CUstream {
    get!(cuStreamCreate(CU_STREAM_NON_BLOCKING))
}

/// Device memory, freed with its context. As an argument it is its address.
#[repr(C)]
pub(crate) struct Buffer<T> {
    pub(crate) address: CUdeviceptr,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Copy + Default> Buffer<T> {
    pub(crate) fn fresh(len: usize) -> Self {
        Self { address: get!(cuMemAlloc(len * size_of::<T>())), len, element: PhantomData }
    }

    pub(crate) fn from(values: &[T]) -> Self {
        let buffer = Self::fresh(values.len());
        ok!(cuMemcpyHtoD(buffer.address, values.as_ptr().cast(), size_of_val(values)));
        ok!(cuStreamSynchronize(null_mut()));
        buffer
    }

    pub(crate) fn zeros(len: usize) -> Self {
        Self::from(&vec![T::default(); len])
    }

    /// Reads on the null stream, so it waits for no non-blocking stream.
    pub(crate) fn read(&self) -> Vec<T> {
        let mut values = vec![T::default(); self.len];
        ok!(cuMemcpyDtoH(values.as_mut_ptr().cast(), self.address, size_of_val(&*values)));
        values
    }
}

#[derive(Default)]
pub(crate) struct Program<'a> {
    pub(crate) source: &'a str,
    pub(crate) options: &'a [&'a CStr],
    pub(crate) names: &'a [&'a CStr],
    pub(crate) headers: &'a [(&'a CStr, &'a CStr)],
}

pub(crate) struct Compiled {
    pub(crate) status: nvrtcResult,
    pub(crate) log: String,
    pub(crate) image: Vec<u8>,
    pub(crate) lowered: Vec<String>,
}

impl Program<'_> {
    pub(crate) fn compile(&self) -> Compiled {
        self.compile_with(cuda_emu::nvrtc())
    }

    pub(crate) fn compile_with(&self, nvrtc: &Nvrtc) -> Compiled {
        let source = CString::new(self.source).unwrap();
        let (names, texts): (Vec<_>, Vec<_>) = self.headers.iter().map(|(n, t)| (n.as_ptr(), t.as_ptr())).unzip();
        let options: Vec<_> = self.options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, mut log_bytes, mut image_bytes) = (null_mut(), 0, 0);
        unsafe {
            let (name, count) = (c"test.cu".as_ptr(), names.len() as i32);
            nvrtc.nvrtcCreateProgram(&mut program, source.as_ptr(), name, count, texts.as_ptr(), names.as_ptr());
            for name in self.names {
                assert_eq!(nvrtc.nvrtcAddNameExpression(program, name.as_ptr()), NVRTC_SUCCESS);
            }
            let status = nvrtc.nvrtcCompileProgram(program, options.len() as i32, options.as_ptr());
            nvrtc.nvrtcGetProgramLogSize(program, &mut log_bytes);
            nvrtc.nvrtcGetCUBINSize(program, &mut image_bytes);
            let (mut log, mut image) = (vec![0u8; log_bytes], vec![0u8; image_bytes]);
            nvrtc.nvrtcGetProgramLog(program, log.as_mut_ptr().cast());
            nvrtc.nvrtcGetCUBIN(program, image.as_mut_ptr().cast());
            let lower = |name: &&CStr| {
                let mut lowered = null();
                let status = nvrtc.nvrtcGetLoweredName(program, name.as_ptr(), &mut lowered);
                (status == NVRTC_SUCCESS).then(|| CStr::from_ptr(lowered).to_string_lossy().into_owned())
            };
            let lowered = self.names.iter().filter_map(lower).collect();
            assert_eq!(nvrtc.nvrtcDestroyProgram(&mut program), NVRTC_SUCCESS);
            Compiled { status, log: String::from_utf8_lossy(&log[..log_bytes - 1]).into_owned(), image, lowered }
        }
    }
}

impl Compiled {
    pub(crate) fn load(&self) -> Module {
        assert_eq!(self.status, NVRTC_SUCCESS, "{}", self.log);
        Module(get!(cuModuleLoadData(self.image.as_ptr().cast())))
    }
}

pub(crate) fn compile(source: &str) -> Compiled {
    Program { source, ..Program::default() }.compile()
}

pub(crate) struct Module(pub(crate) CUmodule);

impl Module {
    pub(crate) fn kernel(&self, name: &str) -> Kernel {
        let name = CString::new(name).unwrap();
        let function = get!(cuModuleGetFunction(self.0, name.as_ptr()));
        Kernel { function, grid: [1; 3], block: [1; 3], shared: 0, stream: null_mut() }
    }
}

/// A function, and how to launch it.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    pub(crate) function: CUfunction,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared: u32,
    pub(crate) stream: CUstream,
}

impl Kernel {
    pub(crate) fn shape(self, blocks: u32, threads: u32) -> Self {
        Self { grid: [blocks, 1, 1], block: [threads, 1, 1], ..self }
    }

    pub(crate) fn on(self, stream: CUstream) -> Self {
        Self { stream, ..self }
    }

    pub(crate) fn try_launch(self, arguments: &mut [*mut c_void]) -> CUresult {
        let Self { function, grid: [x, y, z], block: [i, j, k], shared, stream } = self;
        cu!(cuLaunchKernel(function, x, y, z, i, j, k, shared, stream, arguments.as_mut_ptr(), null_mut()))
    }

    pub(crate) fn launch(self, arguments: &mut [*mut c_void]) {
        assert_eq!(self.try_launch(arguments).name(), Some("CUDA_SUCCESS"));
    }

    /// Launches, and gives the result of waiting.
    pub(crate) fn outcome(self, arguments: &mut [*mut c_void]) -> CUresult {
        self.launch(arguments);
        cu!(cuStreamSynchronize(self.stream))
    }
}

/// Runs a kernel `check` whose assertions are the test, and makes sure that it ran to its end.
pub(crate) fn check(preamble: &str, threads: u32, body: &str) {
    let source = format!(
        "{preamble}\nextern \"C\" __global__ void check(int *finished, int zero) {{\n\
         const unsigned t = threadIdx.x; (void)t;\n{body}\natomicAdd(finished, 1);\n}}"
    );
    let _context = Context::new();
    let finished = Buffer::<u32>::zeros(1);
    assert_eq!(compile(&source).load().kernel("check").shape(1, threads).outcome(args![finished, 0]), CUDA_SUCCESS);
    assert_eq!(finished.read(), [threads]);
}

/// Holds a stream up with a host function that blocks, until the result is dropped.
pub(crate) fn hold(stream: CUstream) -> Sender<()> {
    let (sender, receiver) = channel();
    on_host(stream, move || receiver.recv().unwrap_or_default());
    sender
}

pub(crate) fn on_host<F: FnOnce() + Send + 'static>(stream: CUstream, function: F) {
    extern "C" fn call<F: FnOnce()>(function: *mut c_void) {
        unsafe { Box::from_raw(function.cast::<F>())() }
    }
    ok!(cuLaunchHostFunc(stream, Some(call::<F>), Box::into_raw(Box::new(function)).cast()));
}

/// Pinned words, freed with their context.
pub(crate) fn pinned(len: usize) -> *mut u32 {
    get!(cuMemHostAlloc(4 * len, CU_MEMHOSTALLOC_DEVICEMAP)).cast()
}
