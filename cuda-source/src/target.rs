//! What a source is compiled for, as the preprocessor sees it.

use crate::preprocess::{Files, Preprocessor, Unit};
use crate::tokens::{self, Token};
use std::fmt::Write;
use std::path::Path;
use typed_arena::Arena;

/// The settings of a compilation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target<'a> {
    /// The source's file name.
    pub name: &'a str,
    /// NVRTC's options, with the architecture among them.
    pub options: &'a [String],
    /// The names and contents of headers in memory.
    pub headers: &'a [(String, String)],
    /// Names that will be looked up, such as template instances.
    pub required: &'a [String],
    /// NVRTC's version, as `1000 * major + 10 * minor`.
    pub version: u32,
}

/// What the options say to the preprocessor.
#[derive(Default)]
pub(crate) struct Settings<'a> {
    /// Directives for what the compiler and the options define.
    predefined: String,
    pre_included: String,
    folders: Vec<&'a Path>,
    pub(crate) is_linked: bool,
    /// All but the pre-included headers.
    pub(crate) others: Vec<String>,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(target: &Target<'a>) -> Self {
        let (mut settings, mut own) = (Self::default(), String::new());
        let (mut architecture, mut standard) = ("", "17");
        for option in crate::options::parse(target.options) {
            match (option.name, option.value) {
                ("D" | "define-macro", value) => {
                    let (name, value) = value.split_once('=').unwrap_or((value, "1"));
                    _ = writeln!(own, "#define {name} {value}");
                }
                ("U" | "undefine-macro", name) => _ = writeln!(own, "#undef {name}"),
                ("I" | "include-path", folder) => settings.folders.push(Path::new(folder)),
                ("include" | "pre-include", name) => {
                    _ = writeln!(settings.pre_included, "#include \"{name}\"");
                    continue;
                }
                ("arch" | "gpu-architecture", value) => {
                    architecture = value.trim_matches(|c: char| !c.is_ascii_digit())
                }
                ("std", value) => standard = value.trim_start_matches("c++"),
                ("rdc" | "relocatable-device-code", "true") | ("dc" | "device-c", _) => settings.is_linked = true,
                _ => {}
            }
            settings.others.extend_from_slice(option.words);
        }
        let year = match standard {
            "03" => "199711L",
            "11" => "201103L",
            "14" => "201402L",
            "17" => "201703L",
            _ => "202002L",
        };
        let (version, major, minor) = (target.version, target.version / 1000, target.version % 1000 / 10);
        settings.predefined = format!(
            "#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n#define __CUDA_ARCH__ {architecture}0\n\
             #define __CUDACC_VER_MAJOR__ {major}\n#define __CUDACC_VER_MINOR__ {minor}\n\
             #define __DRIVER_TYPES_H__\n#define __CUDA_RUNTIME_H__\n#define __VECTOR_TYPES_H__\n\
             #define CUDART_VERSION {version}\n#define __cplusplus {year}\n{}{}{own}",
            if cfg!(windows) { "#define _WIN64 1\n" } else { "#define __LP64__ 1\n" },
            if settings.is_linked { "#define __CUDACC_RDC__ 1\n" } else { "" },
        );
        settings
    }

    /// The source's tokens, and those of the required names. `extra` is directives that come first.
    pub(crate) fn preprocess<'s>(
        &'s self,
        arena: &'s Arena<u8>,
        source: &'s str,
        target: &Target<'s>,
        extra: &'s str,
    ) -> Result<(Unit<'s>, Vec<Token<'s>>), String> {
        let mut preprocessor = Preprocessor::new(arena, Files::new(arena, target.headers, self.folders.clone()));
        preprocessor.read("options", extra)?;
        preprocessor.read("options", &self.predefined)?;
        preprocessor.unit.pieces.clear();
        preprocessor.read("options", &self.pre_included)?;
        preprocessor.read(target.name, source)?;
        let mut required = Vec::new();
        for name in target.required {
            required.extend(preprocessor.expand_all(&tokens::code(name))?);
        }
        Ok((preprocessor.unit, required))
    }
}
