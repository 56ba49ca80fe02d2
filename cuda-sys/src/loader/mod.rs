//! Finds and opens the installed driver and NVRTC.

mod driver;
mod library;
mod nvrtc;
mod others;
mod places;
mod report;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod toolkit;

pub use library::Library;
pub use report::{Attempt, LoadError, Outcome, Report};
pub use toolkit::{OLDEST_CAPABILITY_OF_CUDA_13, Toolkit};

use crate::{Api, Nvrtc};
use places::Host;
use std::path::PathBuf;
use std::sync::OnceLock;
use toolkit::PREFERRED;

/// The outcome of a search, made once for the process.
type Search<T> = (Result<T, LoadError>, Report);

fn driver_search() -> &'static Search<Api> {
    static SEARCH: OnceLock<Search<Api>> = OnceLock::new();
    SEARCH.get_or_init(|| driver::search(Host::current().driver_candidates()))
}

/// The installed driver, which is the table that the free functions call. It does not call `cuInit`.
///
/// The first call searches: `CUDA_DRIVER_LIBRARY` alone if that is set, else the system loader's path and the folders
/// where WSL and containers keep the driver. The toolkit's link stub is passed over.
///
/// # Errors
///
/// No usable driver was found. The error lists what was tried.
#[inline]
pub fn load() -> Result<&'static Api, LoadError> {
    driver_search().0.as_ref().map_err(Clone::clone)
}

/// The installed NVRTC, which is the table that the free `nvrtc*` functions call. It needs no driver.
///
/// The first call searches: `CUDA_NVRTC_LIBRARY` alone if that is set, else `CUDA_HOME`, the system loader's path,
/// conda, NVIDIA's Python wheels and the usual toolkit folders. It takes the first library whose major version is no
/// higher than the driver's, and a higher one only where there is no other.
///
/// # Errors
///
/// No usable NVRTC was found. The error lists what was tried and says what to install.
pub fn load_nvrtc() -> Result<&'static Nvrtc, LoadError> {
    PREFERRED.nvrtc()
}

/// Where [`load`] looked, and what it found there.
pub fn driver_report() -> &'static Report {
    &driver_search().1
}

/// Where [`load_nvrtc`] looked, and what it found there.
pub fn nvrtc_report() -> &'static Report {
    PREFERRED.report()
}

/// The folders to pass to the installed NVRTC with `-I` so that it finds the toolkit's headers, such as `cuda_fp16.h`.
///
/// They belong to one installation, if possible the one that NVRTC came from. Empty where no headers are installed.
pub fn include_dirs() -> &'static [PathBuf] {
    PREFERRED.include_dirs()
}

/// The path of a file that the toolkit keeps beside its shared libraries, such as `libcudadevrt.a`.
///
/// The installation that NVRTC came from is tried first.
pub fn toolkit_file(name: &str) -> Option<PathBuf> {
    PREFERRED.file(name)
}

/// Opens another of NVIDIA's libraries, such as cuBLAS or NCCL, from the places where NVRTC is looked for.
///
/// `names` are file names, best first. The environment variable `variable`, if set, names the one file or folder to try.
/// `title` and `remedy` go into the error. cuBLAS gets the cuBLASLt that lies beside it.
///
/// # Errors
///
/// None of the files could be opened. The error lists what was tried.
///
/// # Safety
///
/// Opening a library runs its initialisers.
pub unsafe fn load_library(
    title: &'static str,
    variable: &'static str,
    names: &[&str],
    remedy: &'static str,
) -> Result<Library, LoadError> {
    let host = Host::current();
    others::search(host.candidates(variable, names, || host.toolkit_places()), Report::new(title, remedy))
}
