//! CUDA C to a shared library: preprocess, rewrite what C++ has no spelling for, put the built-in functions that the
//! source uses in front, and compile once.

mod api;
mod builtin;
mod host;
pub(super) mod image;
mod inline_ptx;
mod log;
mod options;
mod translate;

pub(crate) use api::nvrtc_function;
pub(crate) use host::identity;

use super::runner::{Library, STATIC_SHARED_LIMIT};
use host::Compiler;
use options::Options;
use std::ffi::CString;
use std::fmt::Write;
use std::path::{Component, Path};
use std::{fs, io};

struct File {
    name: String,
    text: String,
}

struct Source {
    main: File,
    headers: Vec<File>,
    name_expressions: Vec<String>,
}

struct Compiled {
    image: Vec<u8>,
    /// One for each name expression.
    lowered_names: Vec<CString>,
}

/// Gives `None` when the source is at fault, and `log` says why.
fn compile(source: &Source, options: &Options, log: &mut String) -> io::Result<Option<Compiled>> {
    let compiler = host::compiler().map_err(io::Error::other)?;
    let folder = tempfile::Builder::new().prefix("cuda-emu-").tempdir()?;
    let Some(preprocessed) = preprocess(compiler, folder.path(), source, options, log)? else { return Ok(None) };
    let unit = translate::translate(&preprocessed, options.fmad);

    let (input, output) = (folder.path().join("unit.cpp"), folder.path().join("unit.so"));
    fs::write(&input, &unit.text)?;
    let finished = compiler.build(&input, &output, options, unit.checks).output()?;
    log::append(log, &finished.stderr, source);
    if !finished.status.success() {
        return Ok(None);
    }

    let elf = fs::read(output)?;
    let library = Library::open(&elf)?;
    if let Some(kernel) = library.kernels.iter().find(|kernel| kernel.static_shared_bytes > STATIC_SHARED_LIMIT) {
        let (name, bytes) = (&kernel.name, kernel.static_shared_bytes);
        let _ = writeln!(log, "error: {name:?} uses too much shared data ({bytes} bytes, {STATIC_SHARED_LIMIT} max)");
        return Ok(None);
    }
    Ok(Some(Compiled { image: image::pack(&elf), lowered_names: library.lowered_names.clone() }))
}

fn preprocess(
    compiler: &Compiler,
    folder: &Path,
    source: &Source,
    options: &Options,
    log: &mut String,
) -> io::Result<Option<String>> {
    let (include, built_in) = (folder.join("include"), folder.join("built-in"));
    let write_header = |include: &Path, name: &str, text: &str| {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(format!("the header name {name:?} is not supported: it must be relative")));
        }
        let path = include.join(name);
        fs::create_dir_all(path.parent().unwrap_or(include))?;
        fs::write(path, format!("#line 1 {name:?}\n{text}\n"))
    };
    if source.main.text.contains("include") || options.has_pre_include {
        builtin::STAND_INS.iter().try_for_each(|(name, text)| write_header(&include, name, text))?;
        builtin::LAST_STAND_INS.iter().try_for_each(|(name, text)| write_header(&built_in, name, text))?;
        builtin::EMPTY_HEADERS.iter().try_for_each(|name| write_header(&built_in, name, ""))?;
        source.headers.iter().try_for_each(|header| write_header(&include, &header.name, &header.text))?;
    }

    let mut text = format!("#line 1 {:?}\n{}\n\n#line 1 \"name expressions\"\n", source.main.name, source.main.text);
    for expression in &source.name_expressions {
        let _ = writeln!(text, "{}({expression})", translate::NAME_EXPRESSION);
    }
    let (predefined, input) = (folder.join("predefined.h"), folder.join("__main.cu"));
    fs::write(&predefined, builtin::PREDEFINED)?;
    fs::write(&input, text)?;

    let beside_source = Path::new(".").join(&source.main.name).with_file_name("");
    let mut command = compiler.command(options);
    command.args(["-E", "-undef", "-include"]).arg(predefined).arg("-I").arg(include).arg("-I").arg(beside_source);
    let finished = command.args(&options.preprocessor).arg("-I").arg(built_in).arg(input).output()?;
    log::append(log, &finished.stderr, source);
    Ok(finished.status.success().then(|| String::from_utf8_lossy(&finished.stdout).into_owned()))
}
