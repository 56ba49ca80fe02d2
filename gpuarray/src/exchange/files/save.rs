//! From the device to an `.npy` file.

use super::replacement::Replacement;
use super::{PIECE_BYTES, Subject, header};
#[cfg(doc)]
use crate::Error;
use crate::array::Strided;
use crate::eval::bad_index;
use crate::exchange::contiguous::{dense_order, transposed};
use crate::expr::Term;
use crate::layout::{Order, Reindex};
use crate::{DynArray, Result, Scalar};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

/// An array that has passed every check, so that only the device or the writer can still fail.
pub(super) struct Encoder<'s> {
    subject: &'s Subject,
    header: Vec<u8>,
    /// In row-major order, these are the file's.
    elements: Arc<Strided>,
}

impl<'s> Encoder<'s> {
    pub(super) fn new(subject: &'s Subject, term: Term) -> Result<Self> {
        let array = match term {
            Term::Array(ref array) => array.clone(),
            _ => term.eval()?,
        };
        let order = dense_order(&array.layout).unwrap_or_default();
        let header = header::encode(subject, array.dtype, order, &array.layout.shape)?;
        bad_index::check(&array)?;
        Ok(Self { subject, header, elements: if order == Order::ColumnMajor { transposed(&array) } else { array } })
    }

    pub(super) fn write(&self, writer: &mut dyn Write) -> Result<()> {
        writer.write_all(&self.header).map_err(|error| self.subject.failed(error))?;
        self.write_part(self.elements.clone(), &mut vec![0; self.elements.bytes().min(PIECE_BYTES)], writer)
    }

    /// Halves `part` until it fits the buffer, so that a strided view takes little device memory too.
    fn write_part(&self, part: Arc<Strided>, buffer: &mut [u8], writer: &mut dyn Write) -> Result<()> {
        let shape = &part.layout.shape;
        if let Some(axis) = shape.iter().position(|&extent| extent > 1).filter(|_| part.bytes() > buffer.len()) {
            let (head, tail) = Reindex::split_at(shape, axis as isize, shape[axis].next_power_of_two() / 2)?;
            self.write_part(part.reindexed(&head), buffer, writer)?;
            return self.write_part(part.reindexed(&tail), buffer, writer);
        }
        let dense = Term::Array(part).row_major()?;
        let piece = &mut buffer[..dense.bytes()];
        // SAFETY: the range is just the part's elements, which the caller has borrowed.
        unsafe { dense.memory().download_into(dense.byte_offset(), piece) }?;
        writer.write_all(piece).map_err(|error| self.subject.failed(error))
    }
}

fn save(term: Term, path: &Path) -> Result<()> {
    let subject = Subject::new("save_npy", path);
    let encoder = Encoder::new(&subject, term)?;
    let (replacement, mut file) = Replacement::begin(path).map_err(|error| subject.failed(error))?;
    encoder.write(&mut file)?;
    replacement.commit(file).map_err(|error| subject.failed(error))
}

fn write(term: Term, writer: &mut dyn Write) -> Result<()> {
    let subject = Subject("write_npy".into());
    Encoder::new(&subject, term)?.write(writer)?;
    writer.flush().map_err(|error| subject.failed(error))
}

array_methods! {
    /// # Files and ndarray
    impl[T: Scalar] for T {
        /// Saves the values as an `.npy` file at just this path, a piece at a time. Column-major memory is saved in
        /// Fortran order.
        ///
        /// A file that is already there is replaced only by a complete one.
        ///
        /// # Errors
        ///
        /// [`Error::Io`] if the file cannot be written, [`Error::Argument`] for `bf16`, which NumPy lacks, and those of
        /// [`to_vec`](Self::to_vec).
        #[doc(alias = "save")]
        pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
            save(self.term(), path.as_ref())
        }

        /// [`save_npy`](Self::save_npy) to a writer, which is flushed.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut bytes = Vec::new();
        /// GpuArray::from_slice(&[1u8, 2, 3])?.write_npy(&mut bytes)?;
        /// assert_eq!(GpuArray::<u8>::read_npy(&bytes[..])?.to_vec()?, [1, 2, 3]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn write_npy(&self, writer: impl Write) -> Result<()> {
            write(self.term(), &mut { writer })
        }
    }
}

impl DynArray {
    /// See [`GpuArray::save_npy`](crate::GpuArray::save_npy).
    #[doc(alias = "save")]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        save(Term::Array(self.strided.clone()), path.as_ref())
    }

    /// [`save_npy`](Self::save_npy) to a writer, which is flushed.
    pub fn write_npy(&self, mut writer: impl Write) -> Result<()> {
        write(Term::Array(self.strided.clone()), &mut writer)
    }
}
