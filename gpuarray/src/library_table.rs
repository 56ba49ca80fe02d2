//! The functions of a C library that is loaded at run time.

use crate::{Error, Result};
use cuda_safe::Device;
use cuda_safe::sys::{Library, LoadError};
use std::sync::OnceLock;

/// Why a library cannot be used.
struct Missing {
    error: Error,
    is_installed: bool,
}

/// One of NVIDIA's libraries that we can do without. It is loaded on first use: the newest version, or CUDA 12's for a
/// driver or a GPU that needs that.
pub(crate) struct OptionalLibrary<T> {
    open: fn(needs_cuda_12: bool) -> Result<Library, LoadError>,
    resolve: fn(&Library) -> Result<T>,
    tables: [OnceLock<Result<T, Missing>>; 2],
}

impl<T> OptionalLibrary<T> {
    pub(crate) const fn new(open: fn(bool) -> Result<Library, LoadError>, resolve: fn(&Library) -> Result<T>) -> Self {
        Self { open, resolve, tables: [const { OnceLock::new() }; 2] }
    }

    fn load(&self, needs_cuda_12: bool) -> &Result<T, Missing> {
        self.tables[usize::from(needs_cuda_12)].get_or_init(|| {
            let library = (self.open)(needs_cuda_12)
                .map_err(|error| Missing { is_installed: !error.is_not_found(), error: error.into() })?;
            (self.resolve)(&library).map_err(|error| Missing { error, is_installed: true })
        })
    }

    /// `None` where it is not installed. One that is installed but broken is an error, since doing without it is slow.
    pub(crate) fn find(&self, needs_cuda_12: bool) -> Result<Option<&T>> {
        match self.load(needs_cuda_12) {
            Err(Missing { is_installed: false, .. }) => Ok(None),
            _ => self.require(needs_cuda_12).map(Some),
        }
    }

    pub(crate) fn require(&self, needs_cuda_12: bool) -> Result<&T> {
        self.load(needs_cuda_12).as_ref().map_err(|missing| missing.error.clone())
    }

    pub(crate) fn for_default_gpu(&self) -> Result<&T> {
        let gpu = Device::auto().ok().filter(|device| !device.is_cpu()).or_else(|| Device::gpu(0).ok());
        self.require(gpu.is_some_and(|gpu| gpu.newest_library_version() < 13))
    }
}

/// A struct of function pointers, and `resolve`, which fills it.
macro_rules! library_table {
    ($(#[$meta:meta])* $table:ident, $title:literal {
        $($field:ident = $symbol:literal: fn($($argument:ident: $type:ty),* $(,)?) -> $result:ty;)*
    }) => {
        $(#[$meta])*
        #[derive(Debug)]
        pub(super) struct $table {
            $(pub(super) $field: unsafe extern "C" fn($($argument: $type),*) -> $result,)*
        }

        impl $table {
            /// # Safety
            ///
            /// The library's functions have the declared signatures.
            #[allow(dead_code, reason = "some tables are only resolved under other names")]
            unsafe fn resolve(library: &cuda_safe::sys::Library) -> $crate::Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { Self::resolve_as(library, std::ffi::CStr::to_owned) }
            }

            /// # Safety
            ///
            /// The functions whose names `rename` gives have the declared signatures.
            unsafe fn resolve_as(
                library: &cuda_safe::sys::Library,
                rename: impl Fn(&std::ffi::CStr) -> std::ffi::CString,
            ) -> $crate::Result<Self> {
                use std::ffi::{CStr, c_void};
                let find = |symbol: &CStr| {
                    let symbol = &rename(symbol);
                    Some(library.address(symbol)).filter(|address| !address.is_null()).ok_or_else(|| {
                        let file = library.path().display();
                        $crate::Error::library(format!("{file} is not {}, or too old: it lacks {symbol:?}", $title))
                    })
                };
                // SAFETY: the caller's promise, and a library is never unloaded.
                unsafe {
                    Ok(Self {$(
                        $field: std::mem::transmute::<*const c_void, unsafe extern "C" fn($($type),*) -> $result>(find($symbol)?),
                    )*})
                }
            }
        }
    };
}
