//! Builds the C side of the root package where CUDA's headers are found, and nothing elsewhere.
//!
//! Sets `cfg(abi_probe)` for tests/abi.rs and `cfg(c_ports)` for examples/ports.

#[path = "build/abi_probe.rs"]
mod abi_probe;
#[path = "build/c_ports.rs"]
mod c_ports;

use std::path::{Path, PathBuf};
use std::{env, fs};

/// A folder with cuda.h and nvrtc.h.
struct Headers {
    folder: PathBuf,
    version: u32,
}

impl Headers {
    fn at(folder: PathBuf) -> Option<Self> {
        let text = fs::read_to_string(folder.join("cuda.h")).ok()?;
        let version = text.lines().find_map(|line| line.strip_prefix("#define CUDA_VERSION")?.trim().parse().ok())?;
        (version >= 12_000 && folder.join("nvrtc.h").is_file()).then_some(Self { folder, version })
    }

    fn find() -> Option<Self> {
        if let Some(folder) = variable("CUDA_INCLUDE_DIR") {
            return Some(Self::at(folder).expect("CUDA_INCLUDE_DIR must hold cuda.h and nvrtc.h of CUDA 12 or later"));
        }
        let toolkits = [variable("CUDA_HOME"), variable("CUDA_PATH"), Some("/usr/local/cuda".into())];
        toolkits.into_iter().flatten().find_map(|toolkit| Self::at(toolkit.join("include")))
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Reads a file of cuda-sys's source.
fn bindings(file: &str) -> String {
    let path = Path::new("cuda-sys/src").join(file);
    println!("cargo::rerun-if-changed={}", path.display());
    fs::read_to_string(path).expect("cuda-sys is in the workspace")
}

fn main() {
    println!("cargo::rustc-check-cfg=cfg(abi_probe, c_ports)");
    let Some(headers) = Headers::find() else { return };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));

    // Structs grow between releases, so only the headers that the bindings came from can judge them.
    if bindings("generated/types.rs").contains(&format!("CUDA_VERSION: u32 = {};", headers.version)) {
        abi_probe::build(&headers, &out);
        println!("cargo::rustc-cfg=abi_probe");
    }
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        c_ports::build(&headers, &out);
        println!("cargo::rustc-cfg=c_ports");
    }
}
