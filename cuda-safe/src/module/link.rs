//! The driver's linker, and what it takes.

use crate::context::Bound;
use crate::error::call;
use crate::{Context, Device, Error, Result};
use cuda_sys::*;
use std::ffi::{CStr, CString, c_void};
use std::fmt;
use std::path::Path;
use std::ptr::{null_mut, without_provenance_mut};

const LOG_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Input {
    name: String,
    kind: CUjitInputType,
    bytes: Vec<u8>,
}

impl Input {
    pub(super) fn recognize(name: &str, bytes: &[u8]) -> Self {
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

    pub(super) fn ptx(name: &str, ptx: &str) -> Self {
        Self { name: name.into(), kind: CU_JIT_INPUT_PTX, bytes: cuda_source::unmarked(ptx.as_bytes()).into() }
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| Error::io(format!("cannot read {}", path.display()), error))?;
        Ok(Self::recognize(&path.to_string_lossy(), &bytes))
    }

    pub(super) fn device_runtime(device: &Device) -> Result<Self> {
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

/// One relocatable image that we compiled, linked with the device runtime.
pub(super) fn with_device_runtime(context: &Context, name: &str, code: &[u8]) -> Result<Vec<u8>> {
    let mut link = Link::start(context.bind()?)?;
    link.add(&Input::recognize(name, code))?;
    link.add(&Input::device_runtime(context.device())?)?;
    link.finish()
}

/// A link under way.
pub(super) struct Link<'c> {
    bound: Bound<'c>,
    raw: CUlinkState,
    /// The driver writes to these two until the link is destroyed. Moving a `Vec` leaves its elements where they are.
    log: Vec<u8>,
    _values: Vec<*mut c_void>,
}

impl<'c> Link<'c> {
    pub(super) fn start(bound: Bound<'c>) -> Result<Self> {
        let (mut raw, mut log) = (null_mut(), vec![0u8; LOG_BYTES]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = vec![log.as_mut_ptr().cast(), without_provenance_mut(LOG_BYTES - 1)];
        // SAFETY: both lists have two entries, and the values and the log outlive the link.
        unsafe { call!(bound, cuLinkCreate(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut raw)) }?;
        Ok(Self { bound, raw, log, _values: values })
    }

    pub(super) fn add(&mut self, input: &Input) -> Result<()> {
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

    pub(super) fn finish(self) -> Result<Vec<u8>> {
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
