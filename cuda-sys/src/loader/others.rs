//! The search for NVIDIA's other libraries, such as cuBLAS and NCCL.

use super::library::{Library, is_bare};
use super::places::Candidate;
use super::report::{LoadError, Report};
use std::path::{Path, PathBuf};

pub(super) fn search(candidates: Vec<Candidate>, mut report: Report) -> Result<Library, LoadError> {
    for candidate in candidates {
        let companion = companion(&candidate.path).and_then(|path| Library::open(&path.into(), &mut report));
        if let Some(library) = Library::open(&candidate, &mut report) {
            return Ok(library);
        }
        if let Some(companion) = companion {
            // SAFETY: no address was taken from it.
            unsafe { companion.unload() };
        }
    }
    Err(LoadError::new(report))
}

/// cuBLAS works only with the cuBLASLt of its own release, and the system loader may find another one, or none. A
/// library of that name that is already open always wins.
fn companion(file: &Path) -> Option<PathBuf> {
    let (before, after) = file.file_name()?.to_str()?.split_once("cublas")?;
    let companion = file.with_file_name(format!("{before}cublasLt{after}"));
    (!is_bare(file) && file.exists() && companion.exists()).then_some(companion)
}
