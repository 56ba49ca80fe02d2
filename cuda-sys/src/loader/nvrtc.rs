//! The search for NVRTC.

use super::Search;
use super::library::Library;
use super::places::{Candidate, files_in};
use super::report::{Dotted, LoadError, Outcome, Report};
use crate::{NVRTC_SUCCESS, Nvrtc};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

const REMEDY: &str = "Install the CUDA toolkit, or run `pip install nvidia-cuda-nvrtc` (CUDA 13 drivers) or \
    `pip install nvidia-cuda-nvrtc-cu12` (CUDA 12 drivers, and GPUs before Turing), or set CUDA_NVRTC_LIBRARY to its path.";

struct Found {
    table: Nvrtc,
    file: PathBuf,
    version: u32,
}

/// What keeps a newer NVRTC from being the first choice.
#[derive(Clone, Copy)]
pub(super) struct Ceiling {
    /// The driver's CUDA version.
    pub(super) driver: Option<u32>,
    pub(super) is_for_old_gpus: bool,
}

impl Ceiling {
    pub(super) fn major(self) -> u32 {
        if self.is_for_old_gpus { 12 } else { self.driver.map_or(u32::MAX, |version| version / 1000) }
    }

    fn objection(self, version: u32) -> String {
        match self.driver.filter(|_| !self.is_for_old_gpus) {
            Some(driver) => format!("version {} is too new for the driver's CUDA {}", Dotted(version), Dotted(driver)),
            None => format!("version {} cannot compile for a compute capability below 7.5", Dotted(version)),
        }
    }
}

pub(super) fn search(candidates: Vec<Candidate>, ceiling: Ceiling) -> Search<Nvrtc> {
    let mut report = Report::new("NVRTC", REMEDY);
    let mut chosen = None;
    for candidate in candidates {
        let Some(library) = Library::open(&candidate, &mut report) else { continue };
        let file = library.file(c"nvrtcVersion");
        // SAFETY: the library is NVRTC, and stays loaded.
        let table = unsafe { Nvrtc::from_resolver(move |name| library.address(name)) };
        match version(&table) {
            None => report.note(file, Outcome::Rejected("not NVRTC: it has no working nvrtcVersion".into())),
            Some(version @ ..12_000) => {
                report.note(file, Outcome::Rejected(format!("is version {}, and 12.0 is needed", Dotted(version))));
            }
            Some(version) if version / 1000 > ceiling.major() => {
                report.note(file.clone(), Outcome::Rejected(ceiling.objection(version)));
                // It still compiles for other machines, and a failed module load can then name both versions.
                chosen.get_or_insert(Found { table, file, version });
            }
            Some(version) => {
                chosen = Some(Found { table, file, version });
                break;
            }
        }
    }
    let Some(Found { table, file, version }) = chosen else {
        return (Err(LoadError::new(report.clone())), report);
    };
    preload_builtins(&file, version, &mut report);
    let table = table.with_identity(identity(&file, version));
    report.accept(file, Some(version));
    (Ok(table), report)
}

fn version(table: &Nvrtc) -> Option<u32> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live locals.
    let status = unsafe { table.nvrtcVersion(&mut major, &mut minor) };
    (status == NVRTC_SUCCESS).then(|| 1000 * major.unsigned_abs() + 10 * minor.unsigned_abs())
}

/// NVRTC opens its builtins by bare name when it first compiles, and some builds do not look beside themselves.
/// A library of that name that is already open is always found.
fn preload_builtins(file: &Path, version: u32, report: &mut Report) {
    let (major, minor) = (version / 1000, version % 1000 / 10);
    let names = [format!("libnvrtc-builtins.so.{major}.{minor}"), format!("nvrtc-builtins64_{major}{minor}.dll")];
    let files = [file.to_owned(), file.canonicalize().unwrap_or_default()];
    let mut siblings = files.iter().filter_map(|file| file.parent()).flat_map(files_in);
    if let Some(path) = siblings.find(|path| names.iter().any(|name| path.ends_with(name))) {
        Library::open(&path.into(), report);
    }
}

/// The file's size and time tell apart patch releases, which report one version.
fn identity(file: &Path, version: u32) -> String {
    let metadata = file.metadata().ok();
    let modified = metadata.as_ref().and_then(|m| m.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    format!(
        "NVRTC {} {} ({} bytes, modified {})",
        Dotted(version),
        file.canonicalize().as_deref().unwrap_or(file).display(),
        metadata.map_or(0, |m| m.len()),
        modified.map_or(0, |time| time.as_secs()),
    )
}
