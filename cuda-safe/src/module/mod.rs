//! Loaded code: modules, their kernels and their variables.

mod global;
mod image;
mod kernel;
mod link;
mod linker;
mod routine;
mod source;

pub use global::Global;
pub use kernel::{Kernel, KernelAttributes};
pub use linker::{LinkedModule, Linker};
pub use routine::Routine;
pub use source::{SourceBuilder, SourceModule};

use crate::context::Resource;
use crate::error::call;
use crate::process::Handle;
use crate::{Context, Element, Error, Result};
use cuda_sys::*;
use std::ffi::CStr;
use std::fmt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// Compiled code, loaded into a context. To compile CUDA C, use [`SourceModule`].
///
/// Clones are the same module. Its kernels and variables keep it loaded, and so does work in flight.
#[derive(Clone)]
#[doc(alias = "CUmodule")]
pub struct Module(Arc<Inner>);

struct Inner {
    /// Launches read it, and access to a variable writes it.
    resource: Resource,
    raw: Handle<CUmod_st>,
}

impl Module {
    /// Loads PTX into the current context.
    ///
    /// # Errors
    ///
    /// Those of [`from_image`](Self::from_image), and [`Error::Argument`] if it is a cubin or a fatbin.
    pub fn from_ptx(ptx: &str) -> Result<Self> {
        let ptx = cuda_source::decode(ptx.as_bytes());
        if image::is_binary(ptx.as_bytes()) {
            return Err(Error::argument("this is a cubin or fatbin, not PTX: load it with Module::from_image"));
        }
        // SAFETY: the driver takes it as text, and parses that with care.
        unsafe { Self::from_image(ptx.as_bytes()) }
    }

    /// Loads a cubin, a fatbin or PTX into the current context.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] for PTX that the driver cannot compile, and [`Error::Data`] for an image that was cut short.
    ///
    /// # Safety
    ///
    /// A cubin or fatbin is as a compiler wrote it. The driver is not told its length and trusts the offsets in it;
    /// only a file that was cut short is caught here.
    #[doc(alias = "module_from_buffer", alias = "cuModuleLoadData")]
    pub unsafe fn from_image(image: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::load(&Context::current()?, &cuda_source::unmarked(image)) }
    }

    /// [`from_image`](Self::from_image) for a file.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if it cannot be read, and those of `from_image`.
    ///
    /// # Safety
    ///
    /// As for `from_image`.
    #[doc(alias = "module_from_file", alias = "cuModuleLoad")]
    pub unsafe fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let image = std::fs::read(path).map_err(|error| Error::io(format!("cannot read {}", path.display()), error))?;
        // SAFETY: the caller's promise.
        unsafe { Self::from_image(&image) }
    }

    /// # Safety
    ///
    /// As for [`from_image`](Self::from_image).
    pub(crate) unsafe fn load(context: &Context, image: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        let raw = unsafe { image::load(&context.bind()?, image) }?;
        Ok(Self(Arc::new(Inner { resource: Resource::new(context, image::unload(raw)), raw })))
    }

    /// The kernel with this symbol, or the only C++ kernel of this name, such as `physics::step`.
    ///
    /// Launches are checked for the count and sizes of their arguments. That check, and finding a C++ kernel by its plain
    /// name, need a driver for CUDA 12.4 or later.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such kernel. The message lists those that there are.
    #[doc(alias = "get_function", alias = "cuModuleGetFunction")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let advice = match self.context().device().driver_version() >= (12, 4) {
            true => "a template or an overloaded kernel goes by its mangled symbol",
            false => "before CUDA 12.4, a kernel that is not `extern \"C\"` goes by its mangled symbol",
        };
        let missing = || not_found("kernel", name, self.kernel_names(), advice);
        self.find_kernel(name)?.ok_or_else(missing)
    }

    fn find_kernel(&self, name: &str) -> Result<Option<Kernel>> {
        if let Some(kernel) = Kernel::find(self, name, name, None)? {
            return Ok(Some(kernel));
        }
        if self.context().device().driver_version() < (12, 4) {
            return Ok(None);
        }
        let mut symbols = self.kernel_symbols()?;
        symbols.retain(|symbol| plain_name(symbol).is_some_and(|plain| plain == name));
        if let [symbol] = &symbols[..] { Kernel::find(self, symbol, name, None) } else { Ok(None) }
    }

    /// What each kernel can be looked up by, for messages: its plain name where that is enough, else its symbol.
    fn kernel_names(&self) -> Vec<String> {
        let symbols = self.kernel_symbols().unwrap_or_default();
        let plain: Vec<_> = symbols.iter().map(|symbol| plain_name(symbol)).collect();
        let unique =
            |name: &Option<String>| name.clone().filter(|_| plain.iter().filter(|other| *other == name).count() == 1);
        symbols.into_iter().zip(&plain).map(|(symbol, name)| unique(name).unwrap_or(symbol)).collect()
    }

    /// The symbols of all kernels, mangled unless they are `extern "C"`. Needs a driver for CUDA 12.4 or later.
    #[doc(alias = "cuModuleEnumerateFunctions")]
    pub fn kernel_symbols(&self) -> Result<Vec<String>> {
        let (bound, mut count) = (self.context().bind()?, 0);
        // SAFETY: the module is loaded, and the pointer is to a live local.
        unsafe { call!(bound, cuModuleGetFunctionCount(&mut count, self.as_raw())) }?;
        let mut functions = vec![null_mut(); count as usize];
        if count > 0 {
            // SAFETY: the list has room for that many.
            unsafe { call!(bound, cuModuleEnumerateFunctions(functions.as_mut_ptr(), count, self.as_raw())) }?;
        }
        let symbol = |function| {
            let mut symbol = null();
            // SAFETY: on success it points to a string that lives as long as the module.
            unsafe { call!(bound, cuFuncGetName(&mut symbol, function)).map(|()| CStr::from_ptr(symbol)) }
        };
        functions.into_iter().map(|function| Ok(symbol(function)?.to_string_lossy().into_owned())).collect()
    }

    /// The `__device__` or `__constant__` variable with this symbol, as one or more `T`. Only its size is checked.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such variable, or it is not a whole number of `T`s.
    #[doc(alias = "get_global", alias = "cuModuleGetGlobal")]
    pub fn global<T: Element>(&self, symbol: &str) -> Result<Global<T>> {
        let missing = || not_found("variable", symbol, Vec::new(), "one in a namespace goes by its mangled symbol");
        Global::find(self, symbol, symbol)?.ok_or_else(missing)
    }

    /// The context that the module is loaded into.
    #[inline]
    pub fn context(&self) -> &Context {
        self.0.resource.context()
    }

    /// The driver's handle, valid while this module lives.
    pub fn as_raw(&self) -> CUmodule {
        self.0.raw.get()
    }
}

/// The qualified name in the mangled symbol of a function that is no template.
fn plain_name(symbol: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_Z")?;
    let (nested, mut rest, mut parts) = (rest.starts_with('N'), rest.trim_start_matches('N'), Vec::new());
    while parts.is_empty() || (nested && !rest.starts_with('E')) {
        let (len, after) = rest.split_at(rest.find(|character: char| !character.is_ascii_digit())?);
        let (part, after) = after.split_at_checked(len.parse().ok()?)?;
        parts.push(part);
        rest = after;
    }
    // An `I` after the name starts a template's arguments.
    (!rest.starts_with('I')).then(|| parts.join("::"))
}

fn not_found(kind: &str, name: &str, mut known: Vec<String>, advice: &str) -> Error {
    const SHOWN: usize = 20;
    known.sort();
    let mut list: Vec<String> = known.iter().take(SHOWN).map(|name| format!("`{name}`")).collect();
    list.extend((known.len() > SHOWN).then(|| format!("and {} more", known.len() - SHOWN)));
    let list = if list.is_empty() { String::new() } else { format!(" (it has {})", list.join(", ")) };
    Error::argument(format!("the module has no {kind} `{name}`{list}; {advice}"))
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({:p} in {:?})", self.as_raw(), self.context())
    }
}
