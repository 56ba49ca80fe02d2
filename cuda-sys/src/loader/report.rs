//! What a search tried, and what came of it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What became of one file that a search tried.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It is in use.
    Loaded,
    /// There is no such file.
    Absent,
    /// It is the toolkit's link stub, which has the driver's names and does nothing.
    Stub,
    /// It could not be used, for this reason.
    Rejected(String),
}

/// One file that a search tried.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// The file. A bare name was left to the system loader to find.
    pub path: PathBuf,
    /// What became of it.
    pub outcome: Outcome,
}

/// The record of the search for one library. `Display` prints all of it.
#[derive(Clone, Debug)]
pub struct Report {
    title: &'static str,
    remedy: &'static str,
    attempts: Vec<Attempt>,
    version: Option<u32>,
}

impl Report {
    pub(super) fn new(title: &'static str, remedy: &'static str) -> Self {
        Self { title, remedy, attempts: Vec::new(), version: None }
    }

    pub(super) fn note(&mut self, path: PathBuf, outcome: Outcome) {
        // The system loader's choice comes up again among the folders.
        if !self.attempts.iter().any(|attempt| attempt.path == path) {
            self.attempts.push(Attempt { path, outcome });
        }
    }

    pub(super) fn accept(&mut self, path: PathBuf, version: Option<u32>) {
        self.attempts.retain(|attempt| attempt.path != path);
        self.note(path, Outcome::Loaded);
        self.version = version;
    }

    /// The files tried, in order.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    /// The file in use.
    pub fn path(&self) -> Option<&Path> {
        self.attempts.iter().find(|attempt| attempt.outcome == Outcome::Loaded).map(|attempt| attempt.path.as_path())
    }

    /// The CUDA version of the file in use, as `1000 * major + 10 * minor`.
    pub fn version(&self) -> Option<u32> {
        self.version
    }

    fn nothing_exists(&self) -> bool {
        self.attempts.iter().all(|attempt| matches!(attempt.outcome, Outcome::Absent | Outcome::Stub))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.version) {
            (Some(path), Some(version)) => write!(f, "{} {} from {}", self.title, Dotted(version), path.display())?,
            (Some(path), None) => write!(f, "{} from {}", self.title, path.display())?,
            (None, _) if self.nothing_exists() => write!(f, "{} was not found. {} Tried:", self.title, self.remedy)?,
            (None, _) => write!(f, "{} could not be loaded. {} Tried:", self.title, self.remedy)?,
        }
        for Attempt { path, outcome } in &self.attempts {
            let reason = match outcome {
                Outcome::Loaded => continue,
                Outcome::Absent if self.path().is_some() => continue,
                Outcome::Absent if super::library::is_bare(path) => "not on the system loader's path",
                Outcome::Absent => "no such file",
                Outcome::Stub => "the toolkit's link stub, not a driver",
                Outcome::Rejected(reason) => reason,
            };
            write!(f, "\n  {}: {reason}", path.display())?;
        }
        Ok(())
    }
}

/// Prints 12080 as 12.8.
pub(super) struct Dotted(pub(super) u32);

impl fmt::Display for Dotted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

/// A library could not be loaded. The message says what to install and lists the places tried.
#[derive(Clone)]
pub struct LoadError(Arc<Report>);

impl LoadError {
    pub(super) fn new(report: Report) -> Self {
        Self(Arc::new(report))
    }

    /// Whether the library is not installed at all, rather than broken, too old or wrongly named by its override
    /// variable. A link stub does not count as a driver.
    pub fn is_not_found(&self) -> bool {
        self.0.nothing_exists()
    }

    /// The files tried, in order.
    pub fn attempts(&self) -> &[Attempt] {
        self.0.attempts()
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}
