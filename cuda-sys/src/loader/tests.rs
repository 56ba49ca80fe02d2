//! Searches of made-up machines, with mock libraries that the C compiler builds.

use super::places::{Candidate, Host};
use super::{Outcome, Search, driver, library, nvrtc, others};
use crate::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const SITE: &str = "venv/lib/python3.12/site-packages/nvidia";

struct Machine {
    root: TempDir,
    host: Host,
}

impl Machine {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let host = Host { windows: false, root: root.path().to_owned(), variables: Vec::new() };
        Self { root, host }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    fn set(&mut self, variable: &str, folders: &[&str]) {
        let value = std::env::join_paths(folders.iter().map(|folder| self.path(folder))).unwrap();
        self.host.variables.push((variable.into(), value));
    }

    fn file(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn library(&self, relative: &str, source: &str, options: &[&str]) -> PathBuf {
        let (source, path) = (self.file("mock.c", source), self.file(relative, ""));
        let status = Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&path, &source]).args(options).status();
        assert!(status.unwrap().success());
        path
    }

    fn driver(&self, relative: &str, version: u32, status: u32) -> PathBuf {
        self.library(relative, &format!("int cuDriverGetVersion(int *v) {{ *v = {version}; return {status}; }}"), &[])
    }

    /// Like the real one, it opens its builtins by bare name when asked to compile.
    fn nvrtc(&self, folder: &str, major: u32, minor: u32) -> PathBuf {
        let source = format!(
            "#include <dlfcn.h>
            int nvrtcVersion(int *major, int *minor) {{ *major = {major}; *minor = {minor}; return 0; }}
            int nvrtcCompileProgram() {{ return dlopen(\"libnvrtc-builtins.so.{major}.{minor}\", RTLD_NOW) ? 0 : 7; }}"
        );
        self.library(&format!("{folder}/libnvrtc.so.{major}"), &source, &["-ldl"])
    }

    fn find_driver(&self) -> Search<Api> {
        driver::search(without_loader_path(self.host.driver_candidates()))
    }

    fn find_nvrtc(&self, driver_version: Option<u32>) -> Search<Nvrtc> {
        self.find_nvrtc_below(nvrtc::Ceiling { driver: driver_version, is_for_old_gpus: false })
    }

    fn find_nvrtc_below(&self, ceiling: nvrtc::Ceiling) -> Search<Nvrtc> {
        nvrtc::search(without_loader_path(self.host.nvrtc_candidates(ceiling.major())), ceiling)
    }
}

/// The real loader's path may have real libraries on it.
fn without_loader_path(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    candidates.retain(|candidate| !library::is_bare(&candidate.path));
    candidates
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

#[test]
fn no_driver_is_not_found_and_the_error_says_where_and_what_to_install() {
    let error = Machine::new().find_driver().0.unwrap_err();
    assert!(error.is_not_found());
    assert_mentions(
        &error,
        &["was not found", "Install NVIDIA's driver", "usr/lib/wsl/lib/libcuda.so.1: no such file"],
    );
    assert_eq!(format!("{error:?}"), error.to_string());
}

#[test]
fn a_name_that_the_system_loader_does_not_know_is_absent() {
    let (result, report) = driver::search(vec![PathBuf::from("libcuda-sys-absent.so.1").into()]);
    assert!(result.unwrap_err().is_not_found());
    assert_mentions(report, &["not on the system loader's path"]);
}

#[test]
fn the_wsl_driver_is_found() {
    let machine = Machine::new();
    let file = machine.driver("usr/lib/wsl/lib/libcuda.so.1", 12040, 0);
    let report = machine.find_driver().1;
    assert_eq!((report.path(), report.version()), (Some(&*file), Some(12040)));
    assert_eq!(report.to_string(), format!("CUDA driver 12.4 from {}", file.display()));
}

#[test]
fn a_stub_alone_is_no_driver_and_its_path_is_given() {
    let mut machine = Machine::new();
    machine.driver("stubs/libcuda.so.1", 0, 34);
    machine.set("LD_LIBRARY_PATH", &["stubs"]);
    let error = machine.find_driver().0.unwrap_err();
    assert!(error.is_not_found());
    assert_mentions(error, &["stubs/libcuda.so.1: the toolkit's link stub"]);
}

#[test]
fn a_driver_that_is_broken_or_old_is_more_than_not_found() {
    let (machine, name) = (Machine::new(), "usr/lib64/libcuda.so.1");
    let refused_for = |reason| {
        let error = machine.find_driver().0.unwrap_err();
        assert!(!error.is_not_found());
        assert_mentions(error, &["could not be loaded", reason]);
        fs::remove_file(machine.path(name)).unwrap();
    };
    machine.file(name, "");
    refused_for(name);
    machine.driver(name, 11080, 0);
    refused_for("supports CUDA 11.8, and 12.0 is needed");
    machine.driver(name, 0, 803);
    refused_for("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
    machine.library(name, "int other;", &[]);
    refused_for("no cuDriverGetVersion");
}

#[test]
fn an_override_is_the_only_place_tried() {
    let mut machine = Machine::new();
    machine.driver("usr/lib64/libcuda.so.1", 13000, 0);
    machine.nvrtc("usr/local/cuda/lib64", 13, 0);
    machine.set("CUDA_DRIVER_LIBRARY", &["typo.so"]);
    machine.set("CUDA_NVRTC_LIBRARY", &["mine"]);
    let error = machine.find_driver().0.unwrap_err();
    assert!(!error.is_not_found());
    assert_mentions(error, &["typo.so: no such file (set by CUDA_DRIVER_LIBRARY)"]);

    let mine = machine.nvrtc("mine", 12, 1);
    let report = machine.find_nvrtc(None).1;
    assert_eq!(report.to_string(), format!("NVRTC 12.1 from {}", mine.display()));
}

#[test]
fn no_nvrtc_is_not_found_and_the_error_says_where_and_what_to_install() {
    let error = Machine::new().find_nvrtc(None).0.unwrap_err();
    assert!(error.is_not_found());
    assert_mentions(error, &["pip install nvidia-cuda-nvrtc", "usr/local/cuda/lib64/libnvrtc.so.13: no such file"]);
}

#[test]
fn nvrtc_is_found_with_its_builtins_in_every_kind_of_installation() {
    let cases = [
        ("CUDA_HOME", "toolkit", "toolkit/lib64".to_owned(), 13),
        ("CONDA_PREFIX", "conda", "conda/lib".into(), 12),
        ("CONDA_PREFIX", "venv", format!("{SITE}/cu13/lib"), 13),
        ("VIRTUAL_ENV", "venv", format!("{SITE}/cuda_nvrtc/lib"), 12),
        ("PATH", "venv/bin", format!("{SITE}/cu13/lib"), 13),
        ("PATH", "pyenv/shims", "pyenv/versions/3.11.2/lib/python3.11/site-packages/nvidia/cu13/lib".into(), 13),
        ("PATH", "toolkit/bin", "toolkit/lib64".into(), 12),
        ("PYTHONPATH", "site", "site/nvidia/cu13/lib".into(), 13),
        ("HOME", "me", "me/.local/lib/python3.9/site-packages/nvidia/cu13/lib".into(), 13),
        ("HOME", "me", "usr/local/lib/python3.9/dist-packages/nvidia/cu13/lib".into(), 13),
        ("HOME", "me", "usr/local/cuda-12.6/lib64".into(), 12),
    ];
    // Each case has a minor version of its own, since builtins stay loaded under their name.
    for ((variable, value, folder, major), minor) in cases.into_iter().zip(50..) {
        let mut machine = Machine::new();
        for program in ["venv/bin/python3", "pyenv/shims/python3", "toolkit/bin/nvcc"] {
            machine.file(program, "");
        }
        machine.set(variable, &[value]);
        let file = machine.nvrtc(&folder, major, minor);
        let builtins = format!("libnvrtc-builtins.so.{major}.{minor}");
        machine.library(&format!("{folder}/{builtins}"), "int data;", &[&format!("-Wl,-soname,{builtins}")]);

        let (table, report) = machine.find_nvrtc(Some(13000));
        assert_eq!(report.path(), Some(&*file), "{report}");
        // SAFETY: the mock reads no argument.
        let status = unsafe { table.unwrap().nvrtcCompileProgram(std::ptr::null_mut(), 0, std::ptr::null()) };
        assert_eq!(status, NVRTC_SUCCESS, "{folder}");
    }
}

#[test]
fn nvrtc_newer_than_the_driver_is_the_last_choice() {
    let mut machine = Machine::new();
    let new = machine.nvrtc("toolkit/lib64", 13, 1);
    machine.set("CUDA_HOME", &["toolkit"]);
    assert_eq!(machine.find_nvrtc(Some(12040)).1.path(), Some(&*new));

    machine.nvrtc("usr/local/cuda-12.9/lib64", 12, 9);
    let old = machine.nvrtc("usr/local/cuda-12.10/lib64", 12, 10);
    let (old_table, report) = machine.find_nvrtc(Some(12040));
    assert_eq!((report.path(), report.version()), (Some(&*old), Some(12100)));
    assert_mentions(report, &["version 13.1 is too new for the driver's CUDA 12.4"]);

    let (new_table, report) = machine.find_nvrtc(Some(13000));
    assert_eq!(report.path(), Some(&*new));
    assert_ne!(new_table.unwrap().identity(), old_table.unwrap().identity());
}

#[test]
fn a_gpu_before_turing_gets_nvrtc_12_under_any_driver() {
    let mut machine = Machine::new();
    machine.nvrtc("toolkit/lib64", 13, 0);
    machine.set("CUDA_HOME", &["toolkit"]);
    let old = machine.nvrtc("usr/local/cuda-12.9/lib64", 12, 9);
    let report = machine.find_nvrtc_below(nvrtc::Ceiling { driver: Some(13000), is_for_old_gpus: true }).1;
    assert_eq!(report.path(), Some(&*old));
    assert_mentions(report, &["version 13.0 cannot compile for a compute capability below 7.5"]);
}

#[test]
fn a_broken_nvrtc_does_not_hide_the_next() {
    let mut machine = Machine::new();
    let broken = machine.file("toolkit/lib64/libnvrtc.so.13", "not a library");
    let good = machine.nvrtc("opt/cuda/lib64", 13, 0);
    machine.set("CUDA_HOME", &["toolkit"]);
    let report = machine.find_nvrtc(None).1;
    assert_eq!(report.path(), Some(&*good));
    assert!(matches!(&report.attempts()[0], Attempt { path, outcome: Outcome::Rejected(_) } if *path == broken));
}

#[test]
fn windows_layouts_are_searched_in_order() {
    let mut machine = Machine::new();
    machine.host.windows = true;
    let expected = [
        "toolkit/bin/x64/nvrtc64_130_0.dll",
        "conda/Library/bin/nvrtc64_120_0.dll",
        "venv/Lib/site-packages/nvidia/cu13/bin/x86_64/nvrtc64_130_0.dll",
        "venv/Lib/site-packages/nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll",
        "programs/NVIDIA GPU Computing Toolkit/CUDA/v12.8/bin/nvrtc64_120_0.dll",
        "venv/Lib/site-packages/torch/lib/nvrtc64_120_0.dll",
    ]
    .map(|file| machine.file(file, ""));
    for (variable, value) in
        [("Cuda_Path", "toolkit"), ("CONDA_PREFIX", "conda"), ("VIRTUAL_ENV", "venv"), ("ProgramFiles", "programs")]
    {
        machine.set(variable, &[value]);
    }
    let found = machine.host.nvrtc_candidates(13).into_iter().map(|c| c.path).filter(|path| path.exists());
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!(machine.host.driver_candidates()[0].path, Path::new("nvcuda.dll"));
}

#[test]
fn headers_come_from_one_installation_of_nvrtcs_major_version() {
    let mut machine = Machine::new();
    assert!(machine.host.include_dirs(None, None).is_empty());
    let wheel = format!("{SITE}/cuda_runtime/include");
    for (folder, version) in [("toolkit/include", 13000), (&wheel, 12090)] {
        machine.file(&format!("{folder}/cuda_fp16.h"), "");
        machine.file(&format!("{folder}/cuda.h"), &format!("#define CUDA_VERSION {version}\n"));
    }
    machine.file("toolkit/include/cccl/cuda/atomic", "");
    machine.file(&format!("{SITE}/cuda_cccl/include/cuda/atomic"), "");
    machine.set("CUDA_HOME", &["toolkit"]);

    let nvrtc = machine.path(&format!("{SITE}/cuda_nvrtc/lib/libnvrtc.so.12"));
    let for_version = |version| machine.host.include_dirs(Some(&nvrtc), Some(version));
    assert_eq!(for_version(12090), [machine.path(&wheel), machine.path(&format!("{SITE}/cuda_cccl/include"))]);
    assert_eq!(for_version(13020), [machine.path("toolkit/include"), machine.path("toolkit/include/cccl")]);
}

#[test]
fn cublas_in_a_wheel_gets_the_cublaslt_beside_it() {
    let mut machine = Machine::new();
    machine.set("VIRTUAL_ENV", &["venv"]);
    let (lt_name, source) = ("libcublasLt.so.99", "int release(void); int version(void) { return release(); }");
    let (lt, soname) = (format!("{SITE}/cublas/lib/{lt_name}"), format!("-Wl,-soname,{lt_name}"));
    let lt = machine.library(&lt, "int release(void) { return 99; }", &[&soname]);
    let cublas = machine.library(&format!("{SITE}/cublas/lib/libcublas.so.99"), source, &[lt.to_str().unwrap()]);
    assert!(Library::open_path(&cublas).is_err(), "it has no RUNPATH, so alone it should not load");

    let candidates = machine.host.candidates("UNSET", &["libcublas.so.99"], || machine.host.toolkit_places());
    let found = others::search(candidates, Report::new("cuBLAS", "")).unwrap();
    assert_eq!(found.path(), cublas);
}
