//! One module from several sources, PTX files and libraries.

use super::link::{Input, Link};
use super::{Global, Kernel, Module, SourceBuilder, SourceModule};
use crate::compile::Image;
use crate::{Context, Element, Error, Result};
use std::path::Path;
use std::sync::Arc;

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
        self.inputs.push(Input::ptx(name, ptx));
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
    /// # Errors
    ///
    /// [`Error::Io`] if it cannot be read.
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
    /// asked for and not installed. [`Error::Argument`] if there is no input.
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
    ///
    /// # Errors
    ///
    /// Those of [`link`](Self::link).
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

/// What a [`Linker`] made.
#[derive(Clone, Debug)]
pub struct LinkedModule {
    module: Module,
    sources: Vec<SourceModule>,
}

impl LinkedModule {
    /// A kernel of one of the sources, as [`SourceModule::kernel`] finds and checks it, or else one of the other
    /// inputs, as [`Module::kernel`] does.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such kernel.
    #[doc(alias = "get_function")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.source_of(name, true)?.map_or_else(|| self.module.kernel(name), |source| source.kernel(name))
    }

    /// A `__device__` or `__constant__` variable, found in the same way.
    ///
    /// # Errors
    ///
    /// Those of [`SourceModule::global`] or [`Module::global`].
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
