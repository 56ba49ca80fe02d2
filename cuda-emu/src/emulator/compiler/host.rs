//! The host's C++ compiler and its flags.

use super::builtin;
use super::options::Options;
use super::translate::Checks;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

const NATIVE: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

/// CUDA code reads memory as other types and overflows signed integers freely, so neither may be optimised on.
const BUILD: &str = "-O2 -fPIC -shared -pipe -nostdlib -fvisibility=hidden -fno-exceptions -fno-rtti \
    -fno-asynchronous-unwind-tables -fno-threadsafe-statics -fno-stack-protector -fno-plt -fstack-clash-protection \
    -fno-strict-aliasing -fwrapv -fno-delete-null-pointer-checks -fno-math-errno -fno-trapping-math \
    -Wunused-variable -Wno-attributes -Wno-narrowing";
const BUILD_GCC: &str =
    "-fpeel-loops -fvect-cost-model=cheap -fno-gnu-unique -Wno-builtin-declaration-mismatch -Wno-psabi";
/// Lanes often pass an unset variable to a shuffle, which clang would take for unreachable code.
const BUILD_CLANG: &str = "-ftrivial-auto-var-init=pattern -fno-sanitize-link-runtime \
    -Wno-unused-command-line-argument -Wno-undefined-inline";
/// GCC's vectoriser fuses the products of a complex multiplication whatever `-ffp-contract` says.
const UNFUSED_GCC: &str =
    if cfg!(target_arch = "x86_64") { "-mno-fma -mno-fma4 -mno-avx512f" } else { "-fno-tree-vectorize" };
const VOLATILE_GCC: &str = "--param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0 -Wno-tsan";
const VOLATILE_CLANG: &str =
    "-mllvm -tsan-distinguish-volatile=1 -fno-sanitize-thread-func-entry-exit -fno-sanitize-thread-atomics";

pub(super) struct Compiler {
    program: PathBuf,
    is_clang: bool,
    identity: String,
}

pub(super) fn compiler() -> Result<&'static Compiler, &'static str> {
    static FOUND: LazyLock<Result<Compiler, String>> = LazyLock::new(find);
    FOUND.as_ref().map_err(String::as_str)
}

/// Names everything that decides what an image holds.
pub(crate) fn identity() -> Result<&'static str, &'static str> {
    compiler().map(|compiler| compiler.identity.as_str())
}

fn find() -> Result<Compiler, String> {
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut build = cc::Build::new();
    build.cpp(true).target(&target).host(&target).opt_level(2).debug(false).cargo_metadata(false).cargo_warnings(false);
    let mut candidates: Vec<PathBuf> = build.try_get_compiler().iter().map(|tool| tool.path().into()).collect();
    match std::env::var_os("CXX") {
        Some(chosen) if candidates.is_empty() => candidates.push(chosen.into()),
        Some(_) => {}
        None => candidates.extend(["g++".into(), "clang++".into()]),
    }
    candidates.iter().find_map(|program| probe(program)).ok_or_else(|| {
        format!(
            "the CPU emulator needs a C++17 compiler, and none of {candidates:?} works: install g++ or clang++ \
             (`apt install g++`, `dnf install gcc-c++`), or name one in the CXX environment variable"
        )
    })
}

fn probe(program: &Path) -> Option<Compiler> {
    // The predefined macros tell the compiler's version and the CPU's features.
    let mut command = Command::new(program);
    let output =
        command.args(["-x", "c++", "-std=c++17", NATIVE, "-dM", "-E", "-"]).stdin(Stdio::null()).output().ok()?;
    let macros = String::from_utf8(output.stdout).ok()?;
    let version = macros.lines().find_map(|line| line.strip_prefix("#define __VERSION__ "))?;
    let mut hasher = DefaultHasher::new();
    (&macros, builtin::fingerprint()).hash(&mut hasher);
    let identity = format!("cuda-emu with {} {version} ({:016x})", program.display(), hasher.finish());
    Some(Compiler { program: program.into(), is_clang: macros.contains("__clang__"), identity })
}

impl Compiler {
    /// What preprocessing and building have in common.
    pub(super) fn command(&self, options: &Options) -> Command {
        let mut command = Command::new(&self.program);
        command.env("LC_ALL", "C").stdin(Stdio::null());
        command.args(["-x", "c++", "-nostdinc", options.standard, "-fdiagnostics-color=never"]);
        command.arg(if self.is_clang { "-fno-caret-diagnostics" } else { "-fno-diagnostics-show-caret" });
        command.args(options.quiet.then_some("-w"));
        command
    }

    pub(super) fn build(&self, input: &Path, output: &Path, options: &Options, checks: Checks) -> Command {
        let mut command = self.command(options);
        command.args(BUILD.split_whitespace()).arg(NATIVE);
        command.args(if self.is_clang { BUILD_CLANG } else { BUILD_GCC }.split_whitespace());
        command.arg(if options.fmad { "-ffp-contract=fast" } else { "-ffp-contract=off" });
        if !options.fmad && !self.is_clang {
            command.args(UNFUSED_GCC.split_whitespace());
        }
        command.args(checks.bounds.then_some("-fsanitize=bounds"));
        command.args(checks.alignment.then_some("-fsanitize=alignment"));
        command.args(["-fno-sanitize-recover=bounds,alignment", "-fsanitize=shift-exponent,float-cast-overflow"]);
        if checks.volatile {
            command.arg("-fsanitize=thread");
            command.args(if self.is_clang { VOLATILE_CLANG } else { VOLATILE_GCC }.split_whitespace());
        }
        command.arg(input).arg("-o").arg(output).args(["-lm", "-lgcc"]);
        command
    }
}
