//! Modules compiled from CUDA C at run time.

use super::{Global, Kernel, Module, image, not_found};
use crate::c_type::CType;
use crate::compile::{Image, Request, Symbol, probe};
use crate::{Context, Device, Element, Error, Result};
use std::any::Any;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// CUDA C, compiled at run time and loaded into the current context.
///
/// Kernels need no `extern "C"`, and every launch is held against their real parameter types. Compiled code is cached
/// in memory and on disk. Each `SourceModule` has its own copy of the source's variables.
///
/// ```
/// use cuda_safe::{InOut, Launch, SourceModule};
///
/// let module = SourceModule::new("__global__ void scale(float *x, float by) { x[threadIdx.x] *= by; }")?;
/// let mut x = [1.0f32, 2.0, 3.0];
/// // SAFETY: three threads, three elements.
/// unsafe { module.kernel("scale")?.launch(&Launch::new(1, 3), (InOut(&mut x), 10.0f32)) }?;
/// assert_eq!(x, [10.0, 20.0, 30.0]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone)]
pub struct SourceModule {
    module: Module,
    request: Arc<Request>,
    image: Arc<Image>,
    /// The image is only a part of the module.
    is_linked: bool,
    /// What `cuda-runtime` has looked up in it.
    pub(crate) attachment: Arc<OnceLock<Box<dyn Any + Send + Sync>>>,
}

impl SourceModule {
    /// Compiles and loads `source`.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] with the compiler's messages, or [`Error::Library`] if there is no compiler.
    pub fn new(source: &str) -> Result<Self> {
        Self::builder(source).build()
    }

    /// Compiles and loads a file. Headers beside it are found.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the file cannot be read, and those of [`new`](Self::new).
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        SourceBuilder::from_file(path)?.build()
    }

    /// Starts a compilation with options, headers or template instances.
    pub fn builder(source: &str) -> SourceBuilder {
        let source = cuda_source::decode(source.as_bytes()).into();
        SourceBuilder {
            request: Request { source, name: "source.cu".into(), ..Request::default() },
            skips_host_code: false,
        }
    }

    /// The kernel of this name, written as in C++: `add`, `physics::step`, or an instance such as `sum<float>` that was
    /// given to [`SourceBuilder::instantiate`].
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such kernel. The message lists those that there are.
    #[doc(alias = "get_function")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let found = match self.symbol(name, true)? {
            Some(symbol) => Kernel::find(&self.module, &symbol.lowered, name, probe::parse(&symbol.signature))?,
            None => None,
        };
        let found = found.map_or_else(|| self.module.find_kernel(name), |kernel| Ok(Some(kernel)))?;
        found.ok_or_else(|| {
            let (probed, mut known) = (&self.image.symbols, self.module.kernel_names());
            known.retain(|name| probed.iter().all(|symbol| symbol.lowered != *name && symbol.name != *name));
            known.extend(probed.iter().map(|symbol| symbol.name.clone()));
            let mut advice =
                String::from("a template needs SourceBuilder::instantiate, and an overloaded kernel a name of its own");
            if let Some(instance) =
                known.iter().find(|known| known.strip_prefix(name).is_some_and(|rest| rest.starts_with('<')))
            {
                advice = format!("a template is named with its arguments, as in `{instance}`");
            } else if self.context().device().driver_version() < (12, 4) {
                advice += ". One that is named like a math function needs `extern \"C\"`, or a driver for CUDA 12.4";
            }
            not_found("kernel", name, known, &advice)
        })
    }

    /// The `__device__` or `__constant__` variable of this name, as one or more `T`. Its type is checked.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such variable, or it holds another type.
    #[doc(alias = "get_global")]
    pub fn global<T: Element>(&self, name: &str) -> Result<Global<T>> {
        let by_symbol = || {
            let known = || cuda_source::variable_names(&self.request.source);
            let missing = || not_found("variable", name, known(), "it must be `__device__` or `__constant__`");
            Global::find(&self.module, name, name)?.ok_or_else(missing)
        };
        let Some(symbol) = self.symbol(name, false)? else { return by_symbol() };
        if let Some(&[declared]) = probe::parse(&symbol.signature).as_deref()
            && !declared.accepts(CType::of::<T>(true))
        {
            let (declared, rust) = (CType { pointer: false, ..declared }, std::any::type_name::<T>());
            return Err(Error::argument(format!("variable `{name}` holds `{declared}`, not `{rust}`")));
        }
        Global::find(&self.module, &symbol.lowered, name)?.map_or_else(by_symbol, Ok)
    }

    /// What the compiler said about code that it accepted. Empty if it said nothing.
    pub fn warnings(&self) -> &str {
        &self.image.log
    }

    /// The context that the module is loaded into.
    pub fn context(&self) -> &Context {
        self.module.context()
    }

    /// The loaded code.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// One of the sources that were linked into `module`.
    pub(crate) fn linked_into(module: Module, source: SourceBuilder, image: Arc<Image>) -> Self {
        Self { module, request: Arc::new(source.request), image, is_linked: true, attachment: Arc::default() }
    }

    /// Loads the same code again, with variables of its own.
    pub(crate) fn reload(&self, context: &Context) -> Result<Self> {
        let (here, there) = (self.context().device(), context.device());
        if self.is_linked || !here.shares_driver_with(there) || here.compute_capability() != there.compute_capability()
        {
            return Err(Error::unsupported(format!("{self:?} cannot be loaded into {context:?}: build it there")));
        }
        // SAFETY: the same image was loaded before.
        let module = unsafe { Module::load(context, &self.image.code) }?;
        Ok(Self { module, attachment: Arc::default(), ..self.clone() })
    }

    /// The bytes of a variable, whatever its type.
    pub(crate) fn variable(&self, name: &str) -> Result<Global<u8>> {
        let symbol = self.symbol(name, false)?;
        let found = Global::find(&self.module, symbol.as_ref().map_or(name, |symbol| &symbol.lowered), name)?;
        found.map_or_else(|| self.global(name), Ok)
    }

    pub(crate) fn declares(&self, name: &str, is_kernel: bool) -> Result<bool> {
        Ok(self.symbol(name, is_kernel)?.is_some())
    }

    /// What the first compilation found out about a name, or else a second one made for it.
    fn symbol(&self, name: &str, is_kernel: bool) -> Result<Option<Symbol>> {
        let squeeze = |name: &str| name.split_whitespace().collect::<String>();
        let (symbols, wanted) = (&self.image.symbols, squeeze(name));
        let exact = symbols.iter().find(|symbol| squeeze(&symbol.name) == wanted || symbol.lowered == name);
        if let Some(symbol) = exact {
            return Ok(Some(symbol.clone()));
        }
        let is_name = |character: char| character.is_alphanumeric() || "_:<>,*-() ".contains(character);
        if name.is_empty() || !name.chars().all(is_name) {
            return Ok(None);
        }
        let (required, wanted) = if is_kernel { (vec![], vec![name.into()]) } else { (vec![name.into()], vec![]) };
        let request = Request { required, wanted, ..Request::clone(&self.request) };
        match self.module.context().device().compiler()?.compile(&request) {
            Ok(image) => Ok(image.symbols.first().cloned()),
            Err(Error::Compile { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl fmt::Debug for SourceModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SourceModule({} in {:?})", self.request.name, self.module.context())
    }
}

/// The settings of one compilation. [`SourceModule::builder`] starts one.
///
/// ```
/// use cuda_safe::SourceModule;
///
/// let module = SourceModule::builder("#include \"scale.h\"\ntemplate <class T> __global__ void f(T *x) { *x *= SCALE; }")
///     .header("scale.h", "#define SCALE (2 * BASE)")
///     .define("BASE", 5)
///     .instantiate("f<float>")
///     .build()?;
/// let kernel = module.kernel("f<float>")?;
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SourceBuilder {
    request: Request,
    skips_host_code: bool,
}

impl SourceBuilder {
    /// Starts from a file. Headers beside it are found, and messages name it.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if it cannot be read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let cannot = |error| Error::io(format!("cannot read {}", path.display()), error);
        let (source, absolute) = (std::fs::read(path).map_err(cannot)?, std::path::absolute(path).map_err(cannot)?);
        let builder = SourceModule::builder(&cuda_source::decode(&source)).name(&path.to_string_lossy());
        Ok(builder.include_dir(absolute.parent().unwrap_or(&absolute)))
    }

    /// The file name that messages give for the source.
    pub fn name(mut self, name: &str) -> Self {
        self.request.name = name.into();
        self
    }

    /// Passes an option to NVRTC, such as `--use_fast_math` or `-std=c++20`.
    #[doc(alias = "options")]
    pub fn option(mut self, option: &str) -> Self {
        self.request.options.push(option.into());
        self
    }

    /// Defines a macro.
    pub fn define(self, name: &str, value: impl fmt::Display) -> Self {
        self.option(&format!("-D{name}={value}"))
    }

    /// Adds a folder to look for headers in. The toolkit's own are found by themselves where they are installed.
    #[doc(alias = "include_dirs")]
    pub fn include_dir(self, folder: impl AsRef<Path>) -> Self {
        self.option(&format!("-I{}", folder.as_ref().display()))
    }

    /// Provides a header from memory, under the name that `#include` uses.
    pub fn header(mut self, name: &str, text: &str) -> Self {
        self.request.headers.retain(|header| header.0 != name);
        self.request.headers.push((name.into(), cuda_source::decode(text.as_bytes()).into()));
        self
    }

    /// Instantiates a kernel template, such as `sum<float, 256>`, so that [`SourceModule::kernel`] finds it.
    #[doc(alias = "name_expressions")]
    pub fn instantiate(mut self, instance: &str) -> Self {
        if !self.request.required.iter().any(|known| known == instance) {
            self.request.required.push(instance.into());
        }
        self
    }

    /// Reads the source as a `.cu` file for nvcc, with its `main`, its launches and its host headers.
    ///
    /// The kernels and device variables stay, with the functions, types, constants and macros that they use, on their
    /// own lines. A kernel template is built for the arguments that the host code spells out, as in `fill<int, 7>`.
    /// Those that it deduces, or passes on from a template of its own, need [`instantiate`](Self::instantiate).
    /// If kernels launch kernels, [`build`](Self::build) links the toolkit's device runtime.
    ///
    /// ```
    /// let source = "
    ///     #include <iostream>
    ///     template <class T, int VALUE> __global__ void fill(T *x) { x[threadIdx.x] = VALUE; }
    ///     int main() {
    ///         int *x;
    ///         cudaMallocManaged(&x, 4 * sizeof(int));
    ///         fill<int, 7><<<1, 4>>>(x);
    ///         cudaDeviceSynchronize();
    ///         std::cout << x[3];
    ///     }";
    /// let module = cuda_safe::SourceModule::builder(source).skip_host_code().build()?;
    /// let kernel = module.kernel("fill<int, 7>")?;
    /// # Ok::<(), cuda_safe::Error>(())
    /// ```
    pub fn skip_host_code(self) -> Self {
        Self { skips_host_code: true, ..self }
    }

    /// Compiles for `sm_90a`, `compute_80` or the like, and not for what suits the device.
    #[doc(alias = "arch")]
    pub fn architecture(self, architecture: &str) -> Self {
        self.option(&format!("--gpu-architecture={architecture}"))
    }

    /// Compiles, and loads the result into the current context.
    ///
    /// # Errors
    ///
    /// Those of [`SourceModule::new`].
    pub fn build(mut self) -> Result<SourceModule> {
        let context = Context::current()?;
        let image = self.run_with_signatures(context.device())?;
        let link = || super::link::with_device_runtime(&context, &self.request.name, &image.code);
        let linked = self.request.needs_device_runtime.then(link).transpose()?;
        // SAFETY: the compiler or the driver made it, and the disk cache is checksummed.
        let loaded = unsafe { Module::load(&context, linked.as_ref().unwrap_or(&image.code)) };
        let module = loaded.map_err(|error| image::name_versions(context.device(), error))?;
        Ok(SourceModule {
            module,
            request: Arc::new(self.request),
            image,
            is_linked: false,
            attachment: Arc::default(),
        })
    }

    /// Compiles for `device` without loading: a cubin, or PTX for a `compute_` architecture.
    ///
    /// # Errors
    ///
    /// Those of [`SourceModule::new`].
    #[doc(alias = "compile")]
    pub fn to_image(mut self, device: &Device) -> Result<Vec<u8>> {
        Ok(self.run(device)?.code.clone())
    }

    pub(crate) fn run_with_signatures(&mut self, device: &Device) -> Result<Arc<Image>> {
        self.compile(device, true)
    }

    pub(super) fn run(&mut self, device: &Device) -> Result<Arc<Image>> {
        self.compile(device, false)
    }

    fn compile(&mut self, device: &Device, with_signatures: bool) -> Result<Arc<Image>> {
        let compiler = device.compiler()?;
        self.request.default_architecture(|| device.architecture())?;
        if self.skips_host_code {
            return compiler.compile_device_code(&mut self.request);
        }
        if with_signatures {
            self.request.want(cuda_source::kernel_names(&self.request.source));
        }
        compiler.compile(&self.request)
    }

    pub(crate) fn with_options(source: &str, options: &[&str]) -> Self {
        options.iter().fold(SourceModule::builder(source), |builder, option| builder.option(option))
    }

    pub(crate) fn request(&self) -> &Request {
        &self.request
    }
}
