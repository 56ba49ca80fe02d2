//! The NVRTC functions.

use super::options::Options;
use super::{Compiled, File, Source, compile};
use crate::emulator::ffi::{Array, Out, Status, Text, exports};
use cuda_sys::*;
use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::Write;
use std::sync::LazyLock;

type Result<T = ()> = std::result::Result<T, nvrtcResult>;

struct Program {
    source: Source,
    log: String,
    is_compiled: bool,
    compiled: Option<Compiled>,
}

impl Status for nvrtcResult {
    fn around(_: &'static str, call: impl FnOnce() -> Result) -> Self {
        call().err().unwrap_or(NVRTC_SUCCESS)
    }
}

/// Null for what is not modelled, which is every output but the cubin.
pub(crate) fn nvrtc_function(name: &CStr) -> *const c_void {
    match name.to_str().unwrap_or_default() {
        "nvrtcGetErrorString" => nvrtcGetErrorString as *const c_void,
        name => entry_point(name).unwrap_or_default(),
    }
}

exports! {
    nvrtcVersion, nvrtcGetNumSupportedArchs, nvrtcGetSupportedArchs, nvrtcCreateProgram, nvrtcDestroyProgram,
    nvrtcCompileProgram, nvrtcGetCUBINSize, nvrtcGetCUBIN, nvrtcGetProgramLogSize, nvrtcGetProgramLog,
    nvrtcAddNameExpression, nvrtcGetLoweredName,
}

extern "C" fn nvrtcGetErrorString(result: nvrtcResult) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| (0..).map_while(|code| CString::new(nvrtcResult(code).name()?).ok()).collect());
    NAMES.get(result.0 as usize).map_or(c"NVRTC_ERROR unknown", CString::as_c_str).as_ptr()
}

fn nvrtcVersion(major: Out<i32>, minor: Out<i32>) -> Result {
    major.set(13).and(minor.set(0))
}

fn nvrtcGetNumSupportedArchs(count: Out<i32>) -> Result {
    count.set(1)
}

fn nvrtcGetSupportedArchs(architectures: Out<i32>) -> Result {
    architectures.set(75)
}

fn nvrtcCreateProgram(
    program: Out<*mut Program>,
    text: Text,
    name: Text,
    count: i32,
    header_texts: Array<Text>,
    header_names: Array<Text>,
) -> Result {
    let program = program.required()?;
    let name = name.get().ok().filter(|name| !name.is_empty()).unwrap_or("default_program".into());
    let headers = header_names.first(count)?.iter().zip(header_texts.first(count)?);
    let headers =
        headers.map(|(name, text)| Ok(File { name: name.get()?, text: text.get()? })).collect::<Result<_>>()?;
    let source = Source { main: File { name, text: text.get()? }, headers, name_expressions: Vec::new() };
    program.set(Box::into_raw(Box::new(Program { source, log: String::new(), is_compiled: false, compiled: None })))
}

fn nvrtcDestroyProgram(program: Option<&mut Option<Box<Program>>>) -> Result {
    program.and_then(Option::take).map(drop).ok_or(NVRTC_ERROR_INVALID_PROGRAM)
}

fn nvrtcAddNameExpression(program: Option<&mut Program>, expression: Text) -> Result {
    let program = program.ok_or(NVRTC_ERROR_INVALID_PROGRAM)?;
    if program.is_compiled {
        return Err(NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
    }
    program.source.name_expressions.push(expression.get()?);
    Ok(())
}

fn nvrtcCompileProgram(program: Option<&mut Program>, count: i32, options: Array<Text>) -> Result {
    let Program { source, log, is_compiled, compiled } = program.ok_or(NVRTC_ERROR_INVALID_PROGRAM)?;
    let options = options.first(count)?.iter().map(|option| Ok(option.get()?)).collect::<Result<Vec<_>>>()?;
    (*log, *is_compiled, *compiled) = (String::new(), true, None);
    let (code, message) = match Options::parse(&options).map(|options| compile(source, &options, log)) {
        Ok(Ok(result)) => {
            *compiled = result;
            return compiled.as_ref().map(drop).ok_or(NVRTC_ERROR_COMPILATION);
        }
        Ok(Err(error)) => (NVRTC_ERROR_COMPILATION, error.to_string()),
        Err(message) => (NVRTC_ERROR_INVALID_OPTION, message),
    };
    let _ = writeln!(log, "nvrtc: error: {message}");
    Err(code)
}

fn image(program: Option<&Program>) -> Result<&[u8]> {
    Ok(program.ok_or(NVRTC_ERROR_INVALID_PROGRAM)?.compiled.as_ref().map_or(&[], |compiled| &compiled.image))
}

fn nvrtcGetCUBINSize(program: Option<&Program>, bytes: Out<usize>) -> Result {
    bytes.set(image(program)?.len())
}

fn nvrtcGetCUBIN(program: Option<&Program>, cubin: Out<u8>) -> Result {
    cubin.set_all(image(program)?)
}

fn nvrtcGetProgramLogSize(program: Option<&Program>, bytes: Out<usize>) -> Result {
    bytes.set(program.ok_or(NVRTC_ERROR_INVALID_PROGRAM)?.log.len() + 1)
}

fn nvrtcGetProgramLog(program: Option<&Program>, log: Out<u8>) -> Result {
    log.set_all(&[program.ok_or(NVRTC_ERROR_INVALID_PROGRAM)?.log.as_bytes(), &[0]].concat())
}

fn nvrtcGetLoweredName(program: Option<&Program>, expression: Text, name: Out<*const c_char>) -> Result {
    let (program, expression) = (program.ok_or(NVRTC_ERROR_INVALID_PROGRAM)?, expression.get()?);
    let compiled = program.compiled.as_ref().ok_or(NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION)?;
    let index = program.source.name_expressions.iter().position(|known| *known == expression);
    let lowered = index.and_then(|index| compiled.lowered_names.get(index));
    name.set(lowered.ok_or(NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID)?.as_ptr())
}
