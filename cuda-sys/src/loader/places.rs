//! Where NVIDIA's libraries and headers may be installed. Nothing here opens a library.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// A file to try.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Candidate {
    pub(super) path: PathBuf,
    /// The override variable that asked for it, which makes its absence a mistake.
    pub(super) named_by: Option<&'static str>,
}

impl From<PathBuf> for Candidate {
    fn from(path: PathBuf) -> Self {
        Self { path, named_by: None }
    }
}

/// As a folder: leaves the search to the system loader.
const LOADER_PATH: &str = "";

/// What the search depends on, so that tests can describe any machine.
pub(super) struct Host {
    pub(super) windows: bool,
    /// What system folders such as `usr/local` are relative to.
    pub(super) root: PathBuf,
    pub(super) variables: Vec<(OsString, OsString)>,
}

impl Host {
    pub(super) fn current() -> Self {
        Self { windows: cfg!(windows), root: "/".into(), variables: env::vars_os().collect() }
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        let is_named = |key: &OsString| if self.windows { key.eq_ignore_ascii_case(name) } else { key == name };
        self.variables.iter().find(|(key, value)| is_named(key) && !value.is_empty()).map(|(_, value)| value.into())
    }

    fn path_list(&self, name: &str) -> Vec<PathBuf> {
        let list = self.variable(name).unwrap_or_default();
        env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
    }

    /// What `variable` names if it is set, else each of `names` in each of `places`.
    pub(super) fn candidates(
        &self,
        variable: &'static str,
        names: &[&str],
        places: impl FnOnce() -> Vec<PathBuf>,
    ) -> Vec<Candidate> {
        let Some(chosen) = self.variable(variable) else {
            let paths = places().into_iter().flat_map(|dir| names.iter().map(move |name| dir.join(name)));
            return distinct(paths).into_iter().map(Candidate::from).collect();
        };
        let mut paths =
            if chosen.is_dir() { names.iter().map(|name| chosen.join(name)).collect() } else { vec![chosen] };
        if paths.iter().any(|path| path.exists()) {
            paths.retain(|path| path.exists());
        }
        paths.into_iter().map(|path| Candidate { path, named_by: Some(variable) }).collect()
    }

    pub(super) fn driver_candidates(&self) -> Vec<Candidate> {
        let name = if self.windows { "nvcuda.dll" } else { "libcuda.so.1" };
        self.candidates("CUDA_DRIVER_LIBRARY", &[name], || {
            let mut places = vec![LOADER_PATH.into()];
            if self.windows {
                places.extend(self.variable("SystemRoot").map(|windows| windows.join("System32")));
            } else {
                // The loader stops at the first file of the name. If that is the stub, the driver may be further on.
                let multiarch = format!("usr/lib/{}-linux-gnu", env::consts::ARCH);
                let system =
                    ["usr/lib/wsl/lib", &multiarch, "usr/lib64", "usr/local/nvidia/lib64", "run/opengl-driver/lib"];
                places.extend(self.path_list("LD_LIBRARY_PATH"));
                places.extend(system.map(|dir| self.root.join(dir)));
                places.extend(Some(self.root.join("usr/lib")).filter(|dir| dir.join(name).exists()));
            }
            places
        })
    }

    pub(super) fn nvrtc_candidates(&self, newest_major: u32) -> Vec<Candidate> {
        let mut names = match self.windows {
            true => ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"],
            false => ["libnvrtc.so.13", "libnvrtc.so.12"],
        };
        if newest_major < 13 {
            names.reverse();
        }
        self.candidates("CUDA_NVRTC_LIBRARY", &names, || self.toolkit_places())
    }

    /// The folders that may hold a toolkit library, best first.
    pub(super) fn toolkit_places(&self) -> Vec<PathBuf> {
        let mut places: Vec<_> = self.chosen_toolkits().iter().flat_map(|root| self.library_dirs_of(root)).collect();
        places.push(LOADER_PATH.into());
        places.extend(self.other_toolkits().iter().flat_map(|root| self.library_dirs_of(root)));
        places
    }

    /// The folders that may hold a static library, those of the installation that holds `nvrtc` first.
    pub(super) fn library_dirs(&self, nvrtc: Option<&Path>) -> Vec<PathBuf> {
        let beside = nvrtc.and_then(Path::parent).map(Path::to_owned);
        beside.into_iter().chain(self.toolkits(nvrtc).iter().flat_map(|root| self.library_dirs_of(root))).collect()
    }

    /// The include folders of the first installation whose headers have NVRTC's major version, else of the first.
    pub(super) fn include_dirs(&self, nvrtc: Option<&Path>, nvrtc_version: Option<u32>) -> Vec<PathBuf> {
        let target = format!("targets/{}-linux/include", toolkit_architecture());
        let with_headers: Vec<_> = (self.toolkits(nvrtc).iter())
            .flat_map(|root| [root.join("include"), root.join(&target)])
            .filter(|dir| dir.join("cuda_fp16.h").is_file())
            .collect();
        let major = nvrtc_version.map(|version| version / 1000);
        let matching = with_headers.iter().find(|dir| header_version(dir).map(|version| version / 1000) == major);
        let Some(main) = matching.or(with_headers.first()) else { return Vec::new() };
        // CUDA 13 moved libcu++ and CUB into a subfolder; CUDA 12's wheels keep them and crt/ in packages of their own.
        let mut dirs = vec![main.clone(), main.join("cccl")];
        if let Some(packages) = main.parent().filter(|dir| dir.ends_with("cuda_runtime")).and_then(Path::parent) {
            dirs.extend(["cuda_cccl/include", "cuda_nvcc/include"].map(|dir| packages.join(dir)));
        }
        dirs.retain(|dir| dir.is_dir());
        dirs
    }

    /// Every installation's top folder, starting with those around the file `nvrtc`.
    fn toolkits(&self, nvrtc: Option<&Path>) -> Vec<PathBuf> {
        let around = nvrtc.into_iter().flat_map(|file| file.ancestors().skip(2).take(2));
        let around = around.filter(|dir| dir.is_absolute()).flat_map(|dir| [dir.to_owned(), dir.join("cuda_runtime")]);
        distinct(around.chain(self.chosen_toolkits()).chain(self.other_toolkits()))
    }

    fn chosen_toolkits(&self) -> Vec<PathBuf> {
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].iter().filter_map(|name| self.variable(name)).collect()
    }

    fn other_toolkits(&self) -> Vec<PathBuf> {
        let conda = self.variable("CONDA_PREFIX").map(|dir| if self.windows { dir.join("Library") } else { dir });
        let mut roots = Vec::from_iter(conda);
        let packages = self.site_packages();
        roots.extend(packages.iter().flat_map(|dir| newest_first(&dir.join("nvidia"), "")));
        let nvcc = if self.windows { "nvcc.exe" } else { "nvcc" };
        let compilers = self.path_list("PATH").into_iter().filter_map(|dir| dir.join(nvcc).canonicalize().ok());
        roots.extend(compilers.filter_map(|file| Some(file.parent()?.parent()?.to_owned())));
        if self.windows {
            let programs = self.variable("ProgramFiles").map(|dir| dir.join("NVIDIA GPU Computing Toolkit/CUDA"));
            roots.extend(programs.iter().flat_map(|dir| newest_first(dir, "v")));
        } else {
            roots.extend(["usr/local/cuda", "opt/cuda"].map(|dir| self.root.join(dir)));
            roots.extend(newest_first(&self.root.join("usr/local"), "cuda-"));
        }
        // PyTorch's wheels for Windows and Arm carry the libraries themselves, with no headers.
        roots.extend(packages.iter().map(|dir| dir.join("torch")).filter(|dir| dir.is_dir()));
        roots
    }

    /// The package folders of the Pythons in use. They are found by their layout: no interpreter is started.
    fn site_packages(&self) -> Vec<PathBuf> {
        let mut prefixes: Vec<_> = ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(|n| self.variable(n)).collect();
        let python = if self.windows { "python.exe" } else { "python3" };
        for dir in self.path_list("PATH").into_iter().filter(|dir| dir.join(python).exists()) {
            let Some(parent) = dir.parent() else { continue };
            if dir.ends_with("shims") {
                // pyenv's shims stand for any of its versions.
                prefixes.extend(newest_first(&parent.join("versions"), ""));
            }
            prefixes.push(parent.to_owned());
            prefixes.extend(self.windows.then_some(dir));
        }
        let mut dirs = self.path_list("PYTHONPATH");
        if self.windows {
            dirs.extend(prefixes.iter().map(|prefix| prefix.join("Lib/site-packages")));
            let user = self.variable("APPDATA").map(|dir| newest_first(&dir.join("Python"), "Python"));
            dirs.extend(user.into_iter().flatten().map(|dir| dir.join("site-packages")));
        } else {
            prefixes.extend(self.variable("HOME").map(|home| home.join(".local")));
            prefixes.push(self.root.join("usr/local"));
            let versions = prefixes.iter().flat_map(|prefix| newest_first(&prefix.join("lib"), "python3"));
            dirs.extend(versions.flat_map(|dir| [dir.join("site-packages"), dir.join("dist-packages")]));
        }
        distinct(dirs)
    }

    /// An installation's library folders; where it has none, the usual one, so that a report shows it was tried.
    fn library_dirs_of(&self, root: &Path) -> Vec<PathBuf> {
        let target = format!("targets/{}-linux/lib", toolkit_architecture());
        let layouts: &[&str] = match self.windows {
            true => &["bin", "bin/x64", "bin/x86_64", "lib/x64", "lib"],
            false => &["lib64", "lib", &target],
        };
        let dirs: Vec<_> = layouts.iter().map(|dir| root.join(dir)).filter(|dir| dir.is_dir()).collect();
        if dirs.is_empty() { vec![root.join(layouts[0])] } else { dirs }
    }
}

fn toolkit_architecture() -> &'static str {
    if cfg!(target_arch = "aarch64") { "sbsa" } else { env::consts::ARCH }
}

fn header_version(include: &Path) -> Option<u32> {
    let text = std::fs::read_to_string(include.join("cuda.h")).ok()?;
    text.lines().find_map(|line| line.strip_prefix("#define CUDA_VERSION")?.trim().parse().ok())
}

pub(super) fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The subfolders whose names start with `prefix`, by the numbers in their names: `cuda-12.10` before `cuda-12.9`.
fn newest_first(dir: &Path, prefix: &str) -> Vec<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut dirs: Vec<_> = files_in(dir).filter(|path| name(path).starts_with(prefix) && path.is_dir()).collect();
    dirs.sort_by_cached_key(|path| {
        let numbers: Vec<u64> = name(path).split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
        (std::cmp::Reverse(numbers), path.clone())
    });
    dirs
}

fn distinct(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    paths.into_iter().filter(|path| seen.insert(path.clone())).collect()
}
