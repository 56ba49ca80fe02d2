//! The file under a zip writer. That writer prints to standard error if it meets an error as it is dropped, so it is
//! never shown one.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, OnceLock};

/// The first error of a [`Sink`], in parts: an `io::Error` would keep the writer from being `UnwindSafe`.
#[derive(Clone, Default)]
pub(super) struct Failure(Arc<OnceLock<(io::ErrorKind, String)>>);

impl Failure {
    pub(super) fn check(&self) -> io::Result<()> {
        self.0.get().map_or(Ok(()), |(kind, message)| Err(io::Error::new(*kind, message.clone())))
    }
}

/// After its first error it only counts bytes.
pub(super) struct Sink {
    pub(super) file: File,
    failure: Failure,
    position: u64,
    end: u64,
}

impl Sink {
    pub(super) fn new(file: File, failure: Failure) -> Self {
        Self { file, failure, position: 0, end: 0 }
    }

    fn attempt<T>(&mut self, operation: impl FnOnce(&mut File) -> io::Result<T>) {
        if self.failure.0.get().is_none()
            && let Err(error) = operation(&mut self.file)
        {
            _ = self.failure.0.set((error.kind(), error.to_string()));
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|file| file.write_all(bytes));
        self.position += bytes.len() as u64;
        self.end = self.end.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.end.saturating_add_signed(offset),
        };
        self.attempt(|file| file.seek(SeekFrom::Start(position)));
        self.position = position;
        Ok(position)
    }
}

/// A writer on top of a [`Sink`], which gets the sink's error.
pub(super) struct Checked<'a, W>(pub(super) &'a mut W, pub(super) &'a Failure);

impl<W: Write> Write for Checked<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.check().map(|()| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().and_then(|()| self.1.check())
    }
}
