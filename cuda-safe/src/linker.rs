//! The driver's linker: one module from several sources, PTX files and libraries.

use crate::compile::Image;
use crate::context::Bound;
use crate::error::call;
use crate::{Context, Device, Element, Error, Global, Kernel, Module, Result, SourceBuilder, SourceModule};
use cuda_sys::*;
use std::ffi::{CStr, CString, c_void};
use std::fmt;
use std::path::Path;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

const LOG_BYTES: usize = 16 << 10;

/// Links code whose parts call each other, or whose kernels launch kernels.
///
/// ```no_run
/// use cuda_safe::{Linker, SourceModule};
///
/// let module = Linker::new()
///     .source(SourceModule::builder("__device__ int twice(int x) { return 2 * x; }"))
///     .source(SourceModule::builder("__device__ int twice(int); __global__ void f(int *x) { *x = twice(*x); }"))
///     .link()?;
/// let kernel = module.kernel("f")?;
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias = "DynamicModule", alias = "DynamicSourceModule", alias = "cuLinkCreate")]
pub struct Linker {
    sources: Vec<SourceBuilder>,
    inputs: Vec<Input>,
    device_runtime: bool,
}

#[derive(Clone)]
struct Input {
    name: String,
    kind: CUjitInputType,
    bytes: Vec<u8>,
}

impl Input {
    fn recognize(name: &str, bytes: &[u8]) -> Self {
        const EM_CUDA: [u8; 2] = 190u16.to_le_bytes();
        let kind = match bytes {
            [0x7f, b'E', b'L', b'F', ..] if bytes.get(18..20) == Some(&EM_CUDA) => CU_JIT_INPUT_CUBIN,
            // The host's object files: ELF, and COFF for x64.
            [0x7f, b'E', b'L', b'F', ..] | [0x64, 0x86, ..] => CU_JIT_INPUT_OBJECT,
            [0x50, 0xed, 0x55, 0xba, ..] => CU_JIT_INPUT_FATBINARY,
            _ if bytes.starts_with(b"!<arch>\n") => CU_JIT_INPUT_LIBRARY,
            _ => CU_JIT_INPUT_PTX,
        };
        Self { name: name.into(), kind, bytes: cuda_source::unmarked(bytes).into() }
    }

    fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| Error::io(format!("cannot read {}", path.display()), error))?;
        Ok(Self::recognize(&path.to_string_lossy(), &bytes))
    }

    fn device_runtime(device: &Device) -> Result<Self> {
        let name = if cfg!(windows) { "cudadevrt.lib" } else { "libcudadevrt.a" };
        Self::read(&Toolkit::for_capability(device.compute_capability()).file(name).ok_or_else(|| {
            Error::library(format!(
                "kernels that launch kernels need {name}: install the CUDA toolkit and set CUDA_HOME, or install the \
                 nvidia-cuda-runtime wheel"
            ))
        })?)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.name, self.bytes.len())
    }
}

impl Linker {
    /// A linker with no input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds CUDA C, which is compiled as relocatable code and cached like any source.
    #[doc(alias = "add_source")]
    pub fn source(mut self, source: SourceBuilder) -> Self {
        self.sources.push(source.option("--relocatable-device-code=true"));
        self
    }

    /// Adds PTX. Messages call it `name`.
    pub fn ptx(mut self, name: &str, ptx: &str) -> Self {
        self.inputs.push(Input {
            name: name.into(),
            kind: CU_JIT_INPUT_PTX,
            bytes: cuda_source::unmarked(ptx.as_bytes()).into(),
        });
        self
    }

    /// Adds PTX, or a cubin, fatbin, object file or static library with relocatable device code. Its first bytes tell which.
    ///
    /// # Safety
    ///
    /// Anything but PTX is as a compiler wrote it: the driver trusts the offsets in it.
    #[doc(alias = "add_data", alias = "cuLinkAddData")]
    pub unsafe fn image(mut self, name: &str, image: &[u8]) -> Self {
        self.inputs.push(Input::recognize(name, image));
        self
    }

    /// [`image`](Self::image) for a file.
    ///
    /// # Safety
    ///
    /// As for `image`.
    #[doc(alias = "add_file", alias = "cuLinkAddFile")]
    pub unsafe fn file(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.inputs.push(Input::read(path.as_ref())?);
        Ok(self)
    }

    /// Adds the toolkit's device runtime, which a kernel needs to launch another with `<<<...>>>`.
    #[doc(alias = "dynamic_parallelism", alias = "add_stdlib", alias = "cudadevrt")]
    pub fn device_runtime(self) -> Self {
        Self { device_runtime: true, ..self }
    }

    /// Compiles the sources, links everything, and loads the result into the current context.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] with the compiler's or the linker's messages, or [`Error::Library`] if the device runtime is
    /// asked for and not installed.
    #[doc(alias = "link_module", alias = "cuLinkComplete")]
    pub fn link(mut self) -> Result<LinkedModule> {
        let context = Context::current()?;
        let (cubin, images) = self.run(&context)?;
        // SAFETY: the driver made it.
        let module = unsafe { Module::load(&context, &cubin) }?;
        let part = |(source, image)| SourceModule::linked_into(module.clone(), source, image);
        Ok(LinkedModule { sources: self.sources.into_iter().zip(images).map(part).collect(), module })
    }

    /// Links without loading: a cubin for the current context's device, for [`Module::from_image`].
    pub fn to_image(mut self) -> Result<Vec<u8>> {
        Ok(self.run(&Context::current()?)?.0)
    }

    fn run(&mut self, context: &Context) -> Result<(Vec<u8>, Vec<Arc<Image>>)> {
        if self.sources.is_empty() && self.inputs.is_empty() {
            return Err(Error::argument("the linker has no input"));
        }
        let mut link = Link::start(context.bind()?)?;
        let mut images = Vec::new();
        for source in &mut self.sources {
            let image = source.run_with_signatures(context.device())?;
            link.add(&Input::recognize(&source.request().name, &image.code))?;
            images.push(image);
        }
        self.inputs.iter().try_for_each(|input| link.add(input))?;
        if self.device_runtime {
            link.add(&Input::device_runtime(context.device())?)?;
        }
        Ok((link.finish()?, images))
    }
}

/// One relocatable image that we compiled, linked with the device runtime.
pub(crate) fn with_device_runtime(context: &Context, name: &str, code: &[u8]) -> Result<Vec<u8>> {
    let mut link = Link::start(context.bind()?)?;
    link.add(&Input::recognize(name, code))?;
    link.add(&Input::device_runtime(context.device())?)?;
    link.finish()
}

/// A link under way.
struct Link<'c> {
    bound: Bound<'c>,
    raw: CUlinkState,
    /// The driver writes to these two until the link is destroyed. Moving a `Vec` leaves its elements where they are.
    log: Vec<u8>,
    _values: Vec<*mut c_void>,
}

impl<'c> Link<'c> {
    fn start(bound: Bound<'c>) -> Result<Self> {
        let (mut raw, mut log) = (null_mut(), vec![0u8; LOG_BYTES]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = vec![log.as_mut_ptr().cast(), without_provenance_mut(LOG_BYTES - 1)];
        // SAFETY: both lists have two entries, and the values and the log outlive the link.
        unsafe { call!(bound, cuLinkCreate(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut raw)) }?;
        Ok(Self { bound, raw, log, _values: values })
    }

    fn add(&mut self, input: &Input) -> Result<()> {
        let name = CString::new(input.name.replace('\0', "")).unwrap_or_default();
        // Aligned for a binary, and closed with a NUL, which counts as a part of text.
        let mut words = vec![0u64; input.bytes.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..input.bytes.len()].copy_from_slice(&input.bytes);
        let (data, size) = (words.as_mut_ptr().cast(), input.bytes.len() + usize::from(input.kind == CU_JIT_INPUT_PTX));
        // SAFETY: `size` bytes are at `data`, and whoever added a binary vouched for it. The driver keeps no pointer.
        unsafe {
            call!(self.bound, cuLinkAddData(self.raw, input.kind, data, size, name.as_ptr(), 0, null_mut(), null_mut()))
        }
        .map_err(|error| self.explain(error, &format!("cannot link {}", input.name)))
    }

    fn finish(self) -> Result<Vec<u8>> {
        let (mut cubin, mut size) = (null_mut(), 0);
        // SAFETY: the pointers are to live locals, and the driver keeps the cubin until the link is destroyed.
        unsafe {
            call!(self.bound, cuLinkComplete(self.raw, &mut cubin, &mut size))
                .map_err(|error| self.explain(error, "cannot link"))?;
            Ok(std::slice::from_raw_parts(cubin.cast(), size).to_vec())
        }
    }

    fn explain(&self, error: Error, what: &str) -> Error {
        if error.is_sticky() {
            return error;
        }
        let log = CStr::from_bytes_until_nul(&self.log).unwrap_or_default().to_string_lossy();
        let hint =
            if log.contains("__cudaCDP") { "\nTo launch from a kernel, add Linker::device_runtime." } else { "" };
        Error::Compile { log: format!("{what}: {error}\n{}{hint}", log.trim_end()).trim_end().into() }
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        // SAFETY: the link is ours, and its context is still bound.
        unsafe { self.bound.api().cuLinkDestroy(self.raw) };
    }
}

/// What a [`Linker`] made.
#[derive(Clone, Debug)]
pub struct LinkedModule {
    module: Module,
    sources: Vec<SourceModule>,
}

impl LinkedModule {
    /// A kernel of one of the sources, as [`SourceModule::kernel`] finds and checks it, or else one of the other
    /// inputs, as [`Module::kernel`] does.
    #[doc(alias = "get_function")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.source_of(name, true)?.map_or_else(|| self.module.kernel(name), |source| source.kernel(name))
    }

    /// A `__device__` or `__constant__` variable, found in the same way.
    #[doc(alias = "get_global")]
    pub fn global<T: Element>(&self, name: &str) -> Result<Global<T>> {
        self.source_of(name, false)?.map_or_else(|| self.module.global(name), |source| source.global(name))
    }

    /// The loaded code.
    pub fn module(&self) -> &Module {
        &self.module
    }

    fn source_of(&self, name: &str, is_kernel: bool) -> Result<Option<&SourceModule>> {
        for source in &self.sources {
            if source.declares(name, is_kernel)? {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }
}
