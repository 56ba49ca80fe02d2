//! Tables of lazily resolved function pointers.

use crate::generated::{driver, nvrtc};
use crate::{CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, CUDA_ERROR_NO_DEVICE, CUresult};
use crate::{NVRTC_ERROR_INTERNAL_ERROR, nvrtcResult};
use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

/// One function of the driver API or NVRTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub(crate) name: &'static str,
    /// Empty where there is none.
    pub(crate) alias: &'static str,
    pub(crate) export: &'static str,
    pub(crate) since: u32,
}

impl Symbol {
    /// The Rust function's name, such as `cuMemAlloc_v2` or `cuEventElapsedTime_v1`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name that the library exports: [`name`](Self::name) without a `_v1`.
    pub fn export(&self) -> &'static str {
        self.export
    }

    /// The first CUDA version that has it, as `1000 * major + 10 * minor`.
    pub fn since(&self) -> u32 {
        self.since
    }

    fn is_called(&self, name: &str) -> bool {
        !name.is_empty() && (self.name == name || self.alias == name)
    }
}

/// The first CUDA version that has the function, as `1000 * major + 10 * minor`; `None` for an unknown name.
///
/// A name means what the Rust function of that name calls. NVRTC's older functions count as 12.0.
///
/// ```
/// assert_eq!(cuda_sys::required_version("cuEventElapsedTime"), Some(12080));
/// assert_eq!(cuda_sys::required_version("cuEventElapsedTime_v1"), Some(2000));
/// ```
pub fn required_version(function: &str) -> Option<u32> {
    Api::SYMBOLS.iter().chain(Nvrtc::SYMBOLS).find(|symbol| symbol.is_called(function)).map(Symbol::since)
}

/// What a call returns when there is nothing to call.
pub(crate) trait Status {
    const NO_SYMBOL: Self;
    const NO_LIBRARY: Self;
}

impl Status for CUresult {
    const NO_SYMBOL: Self = CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
    const NO_LIBRARY: Self = CUDA_ERROR_NO_DEVICE;
}

impl Status for nvrtcResult {
    const NO_SYMBOL: Self = NVRTC_ERROR_INTERNAL_ERROR;
    const NO_LIBRARY: Self = NVRTC_ERROR_INTERNAL_ERROR;
}

impl Status for *const c_char {
    const NO_SYMBOL: Self = c"this NVRTC has no nvrtcGetErrorString".as_ptr();
    const NO_LIBRARY: Self = c"NVRTC could not be loaded".as_ptr();
}

type Resolver = dyn Fn(&CStr) -> *const c_void + Send + Sync;

pub(crate) struct Table {
    symbols: &'static [Symbol],
    /// Null until resolved. An absent symbol stays null and is asked for again, which only error paths pay for.
    addresses: Box<[AtomicPtr<c_void>]>,
    resolve: Box<Resolver>,
}

impl Table {
    fn new(symbols: &'static [Symbol], resolve: Box<Resolver>) -> Self {
        Self { symbols, addresses: symbols.iter().map(|_| AtomicPtr::new(null_mut())).collect(), resolve }
    }

    #[inline]
    pub(crate) fn address(&self, index: usize) -> Option<NonNull<c_void>> {
        NonNull::new(self.addresses[index].load(Ordering::Acquire)).or_else(|| self.look_up(index))
    }

    #[cold]
    fn look_up(&self, index: usize) -> Option<NonNull<c_void>> {
        let address = (self.resolve)(&CString::new(self.symbols[index].export).ok()?).cast_mut();
        self.addresses[index].store(address, Ordering::Release);
        NonNull::new(address)
    }

    fn has(&self, function: &str) -> bool {
        self.symbols.iter().position(|symbol| symbol.is_called(function)).and_then(|i| self.address(i)).is_some()
    }
}

/// The driver API of one provider: the installed driver ([`load`](crate::load)), an emulator or a mock.
///
/// Each function is a method, under its symbol's name and its C name. One that the provider lacks returns
/// [`CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER`].
pub struct Api {
    pub(crate) table: Table,
}

impl Api {
    /// Every function of the table.
    pub const SYMBOLS: &[Symbol] = driver::SYMBOLS;

    /// Makes a table that asks `resolve` for each exported name (`cuMemAlloc_v2`) on first use. Null means absent.
    ///
    /// # Safety
    ///
    /// Each address must be a function with that symbol's signature and behaviour, for as long as the table lives.
    pub unsafe fn from_resolver(resolve: impl Fn(&CStr) -> *const c_void + Send + Sync + 'static) -> Self {
        Self { table: Table::new(Self::SYMBOLS, Box::new(resolve)) }
    }

    /// Whether the provider has what the method of this name calls. It searches by name: keep the answer.
    pub fn has(&self, function: &str) -> bool {
        self.table.has(function)
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").finish_non_exhaustive()
    }
}

/// The NVRTC functions of one provider: the installed library ([`load_nvrtc`](crate::load_nvrtc)) or an emulator.
///
/// A function that the provider lacks returns [`NVRTC_ERROR_INTERNAL_ERROR`].
pub struct Nvrtc {
    pub(crate) table: Table,
    identity: String,
}

impl Nvrtc {
    /// Every function of the table.
    pub const SYMBOLS: &[Symbol] = nvrtc::SYMBOLS;

    /// Makes a table that asks `resolve` for each exported name on first use. Null means absent.
    ///
    /// # Safety
    ///
    /// Each address must be a function with that symbol's signature and behaviour, for as long as the table lives.
    pub unsafe fn from_resolver(resolve: impl Fn(&CStr) -> *const c_void + Send + Sync + 'static) -> Self {
        Self { table: Table::new(Self::SYMBOLS, Box::new(resolve)), identity: String::new() }
    }

    /// Sets [`identity`](Self::identity).
    #[must_use]
    pub fn with_identity(mut self, identity: impl Into<String>) -> Self {
        self.identity = identity.into();
        self
    }

    /// Text that differs between compilers whose output may differ, for the key of a compile cache.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Whether the provider has the function. It searches by name: keep the answer.
    pub fn has(&self, function: &str) -> bool {
        self.table.has(function)
    }
}

impl fmt::Debug for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nvrtc").field("identity", &self.identity).finish_non_exhaustive()
    }
}
