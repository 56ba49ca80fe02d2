//! An NVRTC with the files that belong to it. A process has two at most: CUDA 13 dropped the cards before Turing.

use super::places::Host;
use super::{LoadError, Report, Search, driver_report, nvrtc};
use crate::Nvrtc;
use std::path::PathBuf;
use std::sync::OnceLock;

/// The oldest compute capability that CUDA 13's compiler and libraries support.
pub const OLDEST_CAPABILITY_OF_CUDA_13: (u32, u32) = (7, 5);

/// The installed NVRTC that suits some GPUs, with its headers and static libraries.
#[derive(Debug)]
pub struct Toolkit {
    is_for_old_gpus: bool,
    search: OnceLock<Search<Nvrtc>>,
    include_dirs: OnceLock<Vec<PathBuf>>,
}

pub(super) static PREFERRED: Toolkit = Toolkit::new(false);
static FOR_OLD_GPUS: Toolkit = Toolkit::new(true);

impl Toolkit {
    const fn new(is_for_old_gpus: bool) -> Self {
        Self { is_for_old_gpus, search: OnceLock::new(), include_dirs: OnceLock::new() }
    }

    /// The one of [`load_nvrtc`](crate::load_nvrtc), unless that is too new for a GPU of this compute capability. Then
    /// the same places are searched for CUDA 12.
    pub fn for_capability(capability: (u32, u32)) -> &'static Self {
        let is_too_new = capability < OLDEST_CAPABILITY_OF_CUDA_13 && PREFERRED.report().version() >= Some(13_000);
        if is_too_new { &FOR_OLD_GPUS } else { &PREFERRED }
    }

    fn search(&self) -> &Search<Nvrtc> {
        self.search.get_or_init(|| {
            let ceiling = nvrtc::Ceiling { driver: driver_report().version(), is_for_old_gpus: self.is_for_old_gpus };
            nvrtc::search(Host::current().nvrtc_candidates(ceiling.major()), ceiling)
        })
    }

    /// Its compiler.
    ///
    /// # Errors
    ///
    /// No usable NVRTC was found. The error lists what was tried and says what to install.
    pub fn nvrtc(&self) -> Result<&Nvrtc, LoadError> {
        self.search().0.as_ref().map_err(Clone::clone)
    }

    /// Where its compiler was looked for, and what was found there.
    pub fn report(&self) -> &Report {
        &self.search().1
    }

    /// Its folders of headers; see [`include_dirs`](crate::include_dirs).
    pub fn include_dirs(&self) -> &[PathBuf] {
        self.include_dirs.get_or_init(|| Host::current().include_dirs(self.report().path(), self.report().version()))
    }

    /// One of its files; see [`toolkit_file`](crate::toolkit_file).
    pub fn file(&self, name: &str) -> Option<PathBuf> {
        let folders = Host::current().library_dirs(self.report().path());
        folders.into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }
}
