//! Running NVRTC.

use super::{Image, Request, Symbol, architecture, probe};
use crate::error::Version;
use crate::process::keep;
use crate::{Error, Result};
use cuda_source::standard;
use cuda_sys::*;
use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt::Display;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// An NVRTC and what is known about it.
pub(crate) struct Compiler {
    pub(crate) nvrtc: &'static Nvrtc,
    pub(crate) version: u32,
    /// As `10 * major + minor`.
    architectures: Vec<u32>,
    /// Where the toolkit's headers are.
    pub(super) toolkit: &'static [PathBuf],
    /// Passed to every compilation.
    options: Vec<String>,
}

impl Compiler {
    pub(crate) fn new(nvrtc: &'static Nvrtc) -> Self {
        let (mut major, mut minor, mut count): (c_int, c_int, c_int) = (0, 0, 0);
        // SAFETY: the pointers are to live locals, and the list has the length that NVRTC asked for. A failure leaves
        // zeros, which `architecture_for` reports.
        let architectures = unsafe {
            nvrtc.nvrtcVersion(&mut major, &mut minor);
            nvrtc.nvrtcGetNumSupportedArchs(&mut count);
            let mut list = vec![0; count.max(0) as usize];
            nvrtc.nvrtcGetSupportedArchs(list.as_mut_ptr());
            list.into_iter().map(c_int::unsigned_abs).collect()
        };
        let version = (1000 * major + 10 * minor).unsigned_abs();
        Self { nvrtc, version, architectures, toolkit: &[], options: Vec::new() }
    }

    /// NVIDIA's own, with the toolkit's headers where they are installed.
    pub(crate) fn installed() -> Result<&'static Self> {
        Self::installed_for(OLDEST_CAPABILITY_OF_CUDA_13)
    }

    /// The same, or an older one where a GPU of this compute capability needs that.
    pub(crate) fn installed_for(capability: (u32, u32)) -> Result<&'static Self> {
        static INSTALLED: [OnceLock<Compiler>; 2] = [const { OnceLock::new() }; 2];
        keep(&INSTALLED[usize::from(capability < OLDEST_CAPABILITY_OF_CUDA_13)], || {
            let toolkit = Toolkit::for_capability(capability);
            let mut compiler = Self { toolkit: toolkit.include_dirs(), ..Self::new(toolkit.nvrtc()?) };
            compiler.options.extend(compiler.toolkit.iter().map(|folder| format!("-I{}", folder.display())));
            if compiler.version >= 12_090 {
                // We have our own cache. NVRTC's loses warnings, and opens the driver.
                compiler.options.push("--no-cache".into());
            }
            Ok(compiler)
        })
    }

    /// The best target that both this compiler and the device know.
    pub(crate) fn architecture_for(
        &self,
        device: impl Display,
        (major, minor): (u32, u32),
        is_posing: bool,
    ) -> Result<String> {
        architecture::choose(&self.architectures, 10 * major + minor, is_posing).ok_or_else(|| {
            Error::unsupported(format!(
                "NVRTC {} cannot compile for {device}, of compute capability {major}.{minor}: it needs NVRTC 12. Run \
                 `pip install nvidia-cuda-nvrtc-cu12`, or set CUDA_NVRTC_LIBRARY to one",
                Version(self.version)
            ))
        })
    }

    /// Compiles, with no cache. One bad name fails a whole compilation, so the optional parts are shed in turn.
    pub(super) fn run(&self, request: &Request) -> Result<Image> {
        let all = [&request.required[..], &request.wanted].concat();
        let mut attempts = vec![(&all, !all.is_empty()), (&request.required, !request.required.is_empty())];
        attempts.push((&request.required, false));
        attempts.dedup();
        let (mut outcome, amended) = (Ok(Image::default()), OnceCell::new());
        for (names, probed) in attempts {
            outcome = self.attempt(request, names, probed);
            // Only a source that fails is amended, so nvcc's names neither change nor slow any other.
            if matches!(outcome, Err(Error::Compile { .. }))
                && let Some(amended) = amended.get_or_init(|| request.amended(self))
            {
                outcome = self.attempt(amended, names, probed);
            }
            if !matches!(outcome, Err(Error::Compile { .. })) {
                break;
            }
        }
        outcome
    }

    fn attempt(&self, request: &Request, names: &[String], probed: bool) -> Result<Image> {
        let source = if probed { probe::append_to(&request.source) } else { request.source.clone() };
        let program = Program::new(self.nvrtc, &source, request)?;
        let expressions = |name: &String| {
            let address = probe::address(name, request.wanted.contains(name));
            let signature = probed.then(|| c_string(&probe::signature(&address), "a name")).transpose()?;
            Ok((c_string(&address, "a name")?, signature))
        };
        let expressions = names.iter().map(expressions).collect::<Result<Vec<_>>>()?;
        for expression in expressions.iter().flat_map(|(name, signature)| [Some(name), signature.as_ref()]).flatten() {
            // SAFETY: the program and the string are alive.
            program.check("nvrtcAddNameExpression", unsafe {
                self.nvrtc.nvrtcAddNameExpression(program.raw, expression.as_ptr())
            })?;
        }
        let log = program.compile(request.options.iter().chain(&self.options))?;
        let symbols = names.iter().zip(&expressions).map(|(name, (address, signature))| {
            let signature = signature.as_ref().map(|expression| program.lowered(expression)).transpose()?;
            Ok(Symbol {
                name: name.clone(),
                lowered: program.lowered(address)?,
                signature: signature.unwrap_or_default(),
            })
        });
        Ok(Image { symbols: symbols.collect::<Result<_>>()?, code: program.code(request.wants_ptx())?, log })
    }
}

impl Request {
    fn architecture(&self) -> Option<&str> {
        let mut options = self.options.iter().rev();
        options.find_map(|option| option.strip_prefix("--gpu-architecture").or(option.strip_prefix("-arch")))
    }

    /// Names the architecture, unless an option does already.
    pub(crate) fn default_architecture(&mut self, choose: impl FnOnce() -> Result<String>) -> Result<()> {
        if self.architecture().is_none() {
            self.options.push(format!("--gpu-architecture={}", choose()?));
        }
        Ok(())
    }

    fn wants_ptx(&self) -> bool {
        self.architecture().is_some_and(|architecture| architecture.contains("compute_"))
    }
}

fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::argument(format!("{what} for the compiler holds a NUL character")))
}

fn c_strings<'a>(texts: impl Iterator<Item = &'a String>, what: &str) -> Result<(Vec<CString>, Vec<*const c_char>)> {
    let owned = texts.map(|text| c_string(text, what)).collect::<Result<Vec<_>>>()?;
    let pointers = owned.iter().map(|text| text.as_ptr()).collect();
    Ok((owned, pointers))
}

struct Program {
    nvrtc: &'static Nvrtc,
    raw: nvrtcProgram,
}

impl Program {
    fn new(nvrtc: &'static Nvrtc, source: &str, request: &Request) -> Result<Self> {
        let (source, name) = (c_string(source, "the source")?, c_string(&request.name, "the file name")?);
        let (_names, names) = c_strings(request.headers.iter().map(|header| &header.0), "a header's name")?;
        let (_texts, texts) = c_strings(request.headers.iter().map(|header| &header.1), "a header")?;
        let list = |pointers: &[*const c_char]| if pointers.is_empty() { null() } else { pointers.as_ptr() };
        let (mut program, count) = (Self { nvrtc, raw: null_mut() }, names.len() as c_int);
        // SAFETY: all strings are alive, and both lists have `count` entries.
        let status = unsafe {
            nvrtc.nvrtcCreateProgram(
                &mut program.raw,
                source.as_ptr(),
                name.as_ptr(),
                count,
                list(&texts),
                list(&names),
            )
        };
        program.check("nvrtcCreateProgram", status).map(|()| program)
    }

    fn check(&self, call: &str, status: nvrtcResult) -> Result<()> {
        if status == NVRTC_SUCCESS {
            return Ok(());
        }
        Err(Error::library(format!("{call} failed with {} ({})", status.name().unwrap_or("an unknown code"), status.0)))
    }

    /// Returns the warnings.
    fn compile<'a>(&self, options: impl Iterator<Item = &'a String>) -> Result<String> {
        let (_options, options) = c_strings(options, "an option")?;
        // SAFETY: the program and the options are alive.
        let status = unsafe { self.nvrtc.nvrtcCompileProgram(self.raw, options.len() as c_int, options.as_ptr()) };
        let log = self.output("nvrtcGetProgramLog", Nvrtc::nvrtcGetProgramLogSize, Nvrtc::nvrtcGetProgramLog)?;
        let log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n', ' ']).to_owned();
        match status {
            NVRTC_ERROR_COMPILATION | NVRTC_ERROR_INVALID_OPTION | NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID => {
                Err(Error::Compile { log: standard::advise(log) })
            }
            _ => match self.check("nvrtcCompileProgram", status) {
                Ok(()) => Ok(log),
                Err(error) => Err(Error::library(format!("{error}\n{log}"))),
            },
        }
    }

    fn code(&self, ptx: bool) -> Result<Vec<u8>> {
        let code = match ptx {
            true => self.output("nvrtcGetPTX", Nvrtc::nvrtcGetPTXSize, Nvrtc::nvrtcGetPTX)?,
            false => self.output("nvrtcGetCUBIN", Nvrtc::nvrtcGetCUBINSize, Nvrtc::nvrtcGetCUBIN)?,
        };
        if code.is_empty() {
            return Err(Error::argument("with these options the compiler makes no code that can be loaded"));
        }
        Ok(code)
    }

    fn output(
        &self,
        call: &str,
        size: unsafe fn(&Nvrtc, nvrtcProgram, *mut usize) -> nvrtcResult,
        read: unsafe fn(&Nvrtc, nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is alive, and the pointer is to a live local.
        self.check(call, unsafe { size(self.nvrtc, self.raw, &mut len) })?;
        let mut bytes = vec![0u8; len];
        if len > 0 {
            // SAFETY: the buffer has the size that NVRTC asked for.
            self.check(call, unsafe { read(self.nvrtc, self.raw, bytes.as_mut_ptr().cast()) })?;
        }
        Ok(bytes)
    }

    fn lowered(&self, expression: &CStr) -> Result<String> {
        let mut name = null();
        // SAFETY: the program and the string are alive, and the pointer is to a live local.
        let status = unsafe { self.nvrtc.nvrtcGetLoweredName(self.raw, expression.as_ptr(), &mut name) };
        if status == NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID {
            return Err(Error::Compile { log: format!("{expression:?} names no kernel or device variable") });
        }
        self.check("nvrtcGetLoweredName", status)?;
        // SAFETY: on success it points to a string that lives as long as the program.
        Ok(unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: the program is ours.
            unsafe { self.nvrtc.nvrtcDestroyProgram(&mut self.raw) };
        }
    }
}
