//! From CUDA C to loadable code: NVRTC, the probe for parameter types, and the caches.

mod architecture;
mod cache;
mod device_code;
mod disk;
mod includes;
mod nvrtc;
pub(crate) mod probe;
#[cfg(test)]
mod tests;

pub use cache::{CompileStats, compile_stats};
pub(crate) use nvrtc::Compiler;

/// Everything that a compilation depends on, apart from the compiler and files on disk.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Request {
    pub(crate) source: String,
    /// The file name in messages.
    pub(crate) name: String,
    /// With the architecture among them.
    pub(crate) options: Vec<String>,
    /// Names and contents.
    pub(crate) headers: Vec<(String, String)>,
    /// Names that must be instantiated and looked up.
    pub(crate) required: Vec<String>,
    /// Kernels to look up if that does not make the compilation fail.
    pub(crate) wanted: Vec<String>,
    /// Skipping the host code made the source, which therefore has nvcc's names already.
    pub(crate) is_device_code: bool,
    /// Skipping the host code made it relocatable, since it needs that library.
    pub(crate) needs_device_runtime: bool,
}

impl Request {
    pub(crate) fn want(&mut self, kernels: Vec<String>) {
        self.wanted = kernels;
        self.wanted.retain(|name| !self.required.contains(name));
    }

    fn amended(&self, compiler: &Compiler) -> Option<Self> {
        if self.is_device_code {
            return None;
        }
        let required = &[&self.required[..], &self.wanted].concat();
        let (source, options) =
            cuda_source::amend(&self.source, &cuda_source::Target { required, ..self.target(compiler) })?;
        Some(Self { source, options, ..self.clone() })
    }

    fn target(&self, compiler: &Compiler) -> cuda_source::Target<'_> {
        let Self { name, options, headers, required, .. } = self;
        cuda_source::Target { name, options, headers, required, version: compiler.version }
    }
}

/// A function or variable as the compiler sees it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Symbol {
    /// As written in the request.
    pub(crate) name: String,
    /// As the module knows it.
    pub(crate) lowered: String,
    /// The probe's answer, which [`probe::parse`] reads. Empty if the probe could not be compiled.
    pub(crate) signature: String,
}

/// The result of a compilation.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Image {
    /// A cubin, or PTX with its closing NUL.
    pub(crate) code: Vec<u8>,
    pub(crate) log: String,
    pub(crate) symbols: Vec<Symbol>,
}
