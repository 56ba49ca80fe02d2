//! Saving to an archive.

use super::SUFFIX;
use super::sink::{Checked, Failure, Sink};
use crate::exchange::files::replacement::Replacement;
use crate::exchange::files::save::Encoder;
use crate::exchange::files::{Subject, header};
use crate::expr::Term;
use crate::{DynArray, Error, Expr, Order, Result, Scalar};
use std::collections::HashSet;
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Writes an `.npz` file, which appears only at [`finish`](Self::finish). Dropping it leaves the path as it was.
///
/// ```
/// use gpuarray::{NpzReader, NpzWriter, prelude::*};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.npz");
/// let mut file = NpzWriter::create(&path)?;
/// file.add("weights", GpuArray::from_slice(&[0.5f32, 2.0])?)?;
/// file.finish()?;
/// assert_eq!(NpzReader::open(&path)?.load::<f32>("weights")?.to_vec()?, [0.5, 2.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[must_use = "nothing is saved until `finish`"]
#[doc(alias = "savez")]
pub struct NpzWriter {
    archive: ZipWriter<Sink>,
    file_failure: Failure,
    replacement: Replacement,
    path: PathBuf,
    method: CompressionMethod,
    names: HashSet<String>,
    /// What left a member incomplete.
    failure: Option<Error>,
}

impl NpzWriter {
    /// Starts a file at just this path, whose arrays are not compressed.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if no file can be made there.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(path.as_ref(), CompressionMethod::Stored)
    }

    /// [`create`](Self::create) with compression.
    #[doc(alias = "savez_compressed")]
    pub fn create_compressed(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(path.as_ref(), CompressionMethod::Deflated)
    }

    fn new(path: &Path, method: CompressionMethod) -> Result<Self> {
        let subject = Subject::new("NpzWriter::create", path);
        let (replacement, file) = Replacement::begin(path).map_err(|error| subject.failed(error))?;
        let file_failure = Failure::default();
        let archive = ZipWriter::new(Sink::new(file, file_failure.clone()));
        Ok(Self { archive, file_failure, replacement, path: path.into(), method, names: HashSet::new(), failure: None })
    }

    /// Writes an array, view, expression or scalar under a new name, as [`save_npy`](crate::GpuArray::save_npy) does.
    ///
    /// After a refused name or value the writer still works. After a failure in mid-write, every call returns that.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for a name that is taken, holds a NUL or reaches 64 KiB, and those of
    /// [`save_npy`](crate::GpuArray::save_npy).
    pub fn add<'e, T: Scalar>(&mut self, name: &str, values: impl Into<Expr<'e, T>>) -> Result<()> {
        self.add_term(name, values.into().term)
    }

    /// [`add`](Self::add) for an array of any dtype.
    pub fn add_dyn(&mut self, name: &str, array: &DynArray) -> Result<()> {
        self.add_term(name, Term::Array(array.strided.clone()))
    }

    fn add_term(&mut self, name: &str, term: Term) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let (subject, member) = (Subject::member("NpzWriter::add", &self.path, name), format!("{name}{SUFFIX}"));
        if self.names.contains(name) {
            return Err(subject.refused("the name is taken"));
        }
        // Python cuts a name off at a NUL.
        if name.contains('\0') || member.len() > usize::from(u16::MAX) {
            return Err(subject.refused("a name cannot hold a NUL, or reach 64 KiB"));
        }
        let encoder = Encoder::new(&subject, term)?;
        self.add_member(&subject, name, |to| encoder.write(to))
    }

    /// Writes a string of bytes with no axes, under a name that is free.
    pub(crate) fn add_word(&mut self, name: &str, word: &str) -> Result<()> {
        let subject = Subject::member("NpzWriter::add", &self.path, name);
        let header = header::with_descr(&format!("|S{}", word.len()), Order::RowMajor, &[]);
        let bytes = [&header, word.as_bytes()].concat();
        self.add_member(&subject, name, |to| to.write_all(&bytes).map_err(|error| subject.failed(error)))
    }

    fn add_member(
        &mut self,
        subject: &Subject,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.names.insert(name.into());
        let options = SimpleFileOptions::default().compression_method(self.method).large_file(true);
        let started =
            self.archive.start_file(format!("{name}{SUFFIX}"), options).map_err(|error| subject.zip_failed(error));
        let written = started.and_then(|()| write(&mut Checked(&mut self.archive, &self.file_failure)));
        written.inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Completes the file, and puts it in place of any that was there.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the file cannot be written, or the error of an earlier [`add`](Self::add) that failed in
    /// mid-write.
    pub fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        let subject = Subject::new("NpzWriter::finish", &self.path);
        let sink = self.archive.finish().map_err(|error| subject.zip_failed(error))?;
        self.file_failure
            .check()
            .and_then(|()| self.replacement.commit(sink.file))
            .map_err(|error| subject.failed(error))
    }
}

impl fmt::Debug for NpzWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NpzWriter({:?} with {} arrays)", self.path, self.names.len())
    }
}
