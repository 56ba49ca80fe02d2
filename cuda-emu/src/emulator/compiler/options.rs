//! NVRTC's options.

use cuda_source::options::{Parsed, parse};

/// Options that change only a GPU's machine code or the compiler's own behaviour, or allow less exact results.
const WITHOUT_EFFECT: &str = "minimal no-cache device-debug G generate-line-info lineinfo dopt Ofast-compile Ofc \
    maxrregcount ptxas-options Xptxas prec-sqrt prec-div extra-device-vectorization modify-stack-limit restrict \
    device-as-default-execution-space default-device device-int128 relocatable-device-code rdc device-c dc device-w dw \
    extensible-whole-program ewp builtin-move-forward builtin-initializer-list no-source-include split-compile pch \
    diag-suppress diag-warn diag-error display-error-number err-no no-display-error-number no-err-no \
    brief-diagnostics brief-diag fdevice-syntax-only frandom-seed Wno-deprecated-gpu-targets";

pub(super) struct Options {
    pub(super) preprocessor: Vec<String>,
    pub(super) has_pre_include: bool,
    pub(super) standard: &'static str,
    pub(super) fmad: bool,
    pub(super) quiet: bool,
}

impl Options {
    /// The error is a line for the log.
    pub(super) fn parse(options: &[String]) -> Result<Self, String> {
        let mut parsed =
            Self { preprocessor: Vec::new(), has_pre_include: false, standard: "-std=c++17", fmad: true, quiet: false };
        for Parsed { name, value, words, .. } in parse(options) {
            let option = words[0].trim();
            let preprocessor_flag = match name {
                "D" | "define-macro" => Some("-D"),
                "U" | "undefine-macro" => Some("-U"),
                "I" | "include-path" => Some("-I"),
                "include" | "pre-include" => Some("-include"),
                _ => None,
            };
            if let Some(flag) = preprocessor_flag {
                if value.is_empty() {
                    return Err(format!("the option {option} needs a value"));
                }
                parsed.preprocessor.extend([flag.into(), value.into()]);
                parsed.has_pre_include |= flag == "-include";
                continue;
            }
            match (name, value) {
                ("arch" | "gpu-architecture", "sm_75" | "compute_75") | ("ftz", "false") => {}
                ("std", "c++03" | "c++11" | "c++14" | "c++17") => parsed.standard = "-std=c++17",
                ("std", "c++20") => parsed.standard = "-std=c++20",
                ("fmad", "true" | "false") => parsed.fmad = value == "true",
                ("use_fast_math", "") => parsed.fmad = true,
                ("w" | "disable-warnings", "") => parsed.quiet = true,
                ("arch" | "gpu-architecture" | "ftz" | "dlto" | "dlink-time-opt" | "optix-ir", _) => {
                    return Err(format!("the option {option} is not supported on the CPU emulator"));
                }
                _ if WITHOUT_EFFECT.split_whitespace().any(|known| known == name) => {}
                _ => return Err(format!("unrecognized option {option} found")),
            }
        }
        Ok(parsed)
    }
}
