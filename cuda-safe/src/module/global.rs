//! A module's `__device__` and `__constant__` variables.

use super::Module;
use crate::element::bytes_of;
use crate::error::call;
use crate::memory::{checked_range, same_length};
use crate::transfer::Span;
use crate::{DevicePtr, DeviceSlice, Element, Error, Result};
use cuda_sys::CUDA_ERROR_NOT_FOUND;
use std::any::type_name;
use std::ffi::CString;
use std::ops::RangeBounds;

/// A `__device__` or `__constant__` variable, as one or more `T`. It keeps its module loaded.
///
/// Every read and write is ordered against all launches of the module's kernels, on any stream.
///
/// ```
/// let module = cuda_safe::SourceModule::new("__constant__ float weights[3];")?;
/// let mut weights = module.global::<f32>("weights")?;
/// weights.copy_from_slice(&[0.25, 0.5, 0.25])?;
/// assert_eq!(weights.to_vec()?, [0.25, 0.5, 0.25]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Debug)]
pub struct Global<T> {
    module: Module,
    start: DevicePtr<T>,
    len: usize,
}

impl<T: Element> Global<T> {
    /// Looks up `symbol`; `name` is for messages.
    pub(super) fn find(module: &Module, symbol: &str, name: &str) -> Result<Option<Self>> {
        let (bound, size, mut address, mut bytes) = (module.context().bind()?, bytes_of::<T>(1)?, 0, 0);
        let Some(symbol) = CString::new(symbol).ok().filter(|symbol| !symbol.is_empty()) else { return Ok(None) };
        // SAFETY: the module is loaded, and the pointers are to live locals.
        match unsafe { call!(bound, cuModuleGetGlobal(&mut address, &mut bytes, module.as_raw(), symbol.as_ptr())) } {
            Err(error) if error.code() == Some(CUDA_ERROR_NOT_FOUND) => return Ok(None),
            other => other?,
        }
        if !bytes.is_multiple_of(size) {
            let rust = type_name::<T>();
            return Err(Error::argument(format!("variable `{name}` has {bytes} bytes, which are not whole `{rust}`s")));
        }
        Ok(Some(Self { module: module.clone(), start: DevicePtr::new(address), len: bytes / size }))
    }

    fn span(&self) -> Span<'_> {
        // SAFETY: the variable lives as long as its module.
        unsafe { Span::new(&self.module.0.resource, self.start.address(), self.len * size_of::<T>()) }.exclusive()
    }

    /// The number of elements: 1 unless the variable is an array.
    #[allow(clippy::len_without_is_empty, reason = "C has no empty variables")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Some elements of an array, to be read or set without the rest. A range out of bounds is an [`Error::Index`].
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = checked_range(range, self.len)?;
        Ok(Self { module: self.module.clone(), start: self.start + range.start, len: range.len() })
    }

    /// Waits for the module's kernels and returns the value.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if there is more than one element.
    pub fn get(&self) -> Result<T> {
        same_length(1, self.len)?;
        Ok(self.to_vec()?[0])
    }

    /// Sets the value for later launches.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if there is more than one element.
    pub fn set(&mut self, value: T) -> Result<()> {
        self.copy_from_slice(&[value])
    }

    /// Waits for the module's kernels and returns all elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.span().to_vec()
    }

    /// Sets all elements for later launches, from a slice of the same length.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    #[doc(alias = "cudaMemcpyToSymbol")]
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        same_length(self.len, values.len())?;
        self.span().upload(bytemuck::cast_slice(values))
    }

    /// Sets all elements for later launches, from a buffer of the same length.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    pub fn copy_from<'s>(&mut self, source: impl Into<DeviceSlice<'s, T>>) -> Result<()> {
        let source = source.into();
        same_length(self.len, source.len())?;
        self.span().copy_from(source.span())
    }

    /// The variable's address, for kernels of the same module.
    pub fn device_ptr(&self) -> DevicePtr<T> {
        self.start
    }
}
