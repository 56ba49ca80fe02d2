//! From an `.npy` file to the device.

use super::header::{Header, MAGIC};
use super::{PIECE_BYTES, Subject};
#[cfg(doc)]
use crate::Error;
use crate::array::Strided;
use crate::{DType, DynArray, GpuArray, Result, Scalar};
use cuda_safe::Context;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

impl Header {
    /// How many bytes follow the elements in a file of `size`.
    pub(super) fn surplus(&self, subject: &Subject, size: u64) -> Result<u64> {
        let present = size.saturating_sub(self.data_start);
        present.checked_sub(self.data_bytes() as u64).ok_or_else(|| {
            subject.invalid(format_args!("the file is cut short: {}, but {present} follow the header", self.claim()))
        })
    }

    pub(super) fn claim(&self) -> String {
        format!("shape {:?} of {} takes {} bytes", self.shape, self.dtype, self.data_bytes())
    }

    /// Reads just the elements, into the current context.
    pub(super) fn load(&self, subject: &Subject, reader: &mut dyn Read) -> Result<Arc<Strided>> {
        let (context, bytes) = (Context::current()?, self.data_bytes());
        // Failing in the pool would first empty its cache.
        let capacity = context.device().total_memory()?;
        if bytes > capacity {
            return Err(subject.invalid(format_args!("{}, and the device has {capacity}", self.claim())));
        }
        let array = Strided::allocate(&subject.0, &context, &self.shape, self.order, self.dtype)?;
        let mut buffer = vec![0; bytes.min(PIECE_BYTES)];
        for offset in (0..bytes).step_by(PIECE_BYTES) {
            let piece = &mut buffer[..PIECE_BYTES.min(bytes - offset)];
            reader.read_exact(piece).map_err(|error| subject.failed(error))?;
            self.make_native(piece);
            // SAFETY: nothing else has a handle to the new memory.
            unsafe { array.memory().upload(offset, piece) }?;
        }
        Ok(array)
    }

    fn make_native(&self, elements: &mut [u8]) {
        fn swap<const N: usize>(bytes: &mut [u8]) {
            bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|number| number.reverse());
        }
        match self.dtype.real().size() {
            // To NumPy any byte but zero is true.
            1 if self.dtype == DType::Bool => elements.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0)),
            2 if self.big_endian => swap::<2>(elements),
            4 if self.big_endian => swap::<4>(elements),
            8 if self.big_endian => swap::<8>(elements),
            _ => {}
        }
    }
}

/// Refuses a file whose length contradicts its header, and leaves it at the first element.
fn check_length(subject: &Subject, header: &Header, mut file: &File, size: u64) -> Result<()> {
    let surplus = header.surplus(subject, size)?;
    if surplus == 0 {
        return Ok(());
    }
    // NumPy can save several arrays to one open file.
    let mut next = Vec::new();
    file.seek(SeekFrom::Start(size - surplus))
        .and_then(|_| file.take(MAGIC.len() as u64).read_to_end(&mut next))
        .and_then(|_| file.seek(SeekFrom::Start(header.data_start)))
        .map_err(|error| subject.failed(error))?;
    match next == MAGIC {
        true => Ok(()),
        false => Err(subject.invalid(format_args!("{}, but the file has {surplus} more", header.claim()))),
    }
}

fn load(path: &Path, wanted: Option<DType>) -> Result<Arc<Strided>> {
    let subject = Subject::new("load_npy", path);
    let mut file = File::open(path).map_err(|error| subject.failed(error))?;
    let metadata = file.metadata().map_err(|error| subject.failed(error))?;
    let header = Header::read(&subject, &mut file, wanted)?;
    if metadata.is_file() {
        check_length(&subject, &header, &file, metadata.len())?;
    }
    header.load(&subject, &mut file)
}

fn read(reader: &mut dyn Read, wanted: Option<DType>) -> Result<Arc<Strided>> {
    let subject = Subject("read_npy".into());
    let header = Header::read(&subject, reader, wanted)?;
    header.load(&subject, reader)
}

impl<T: Scalar> GpuArray<T> {
    /// Loads an `.npy` file of `T`s, a piece at a time. One in Fortran order gives a column-major array.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the file cannot be read. [`Error::Data`] for another dtype, a bad header, a wrong length or an
    /// array larger than the device; that is found before any device memory is allocated.
    #[doc(alias = "load")]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), Some(DType::of::<T>())).map(Self::new)
    }

    /// [`load_npy`](Self::load_npy) from a reader, which is left just after the array.
    ///
    /// A reader's length is unknown, so one that is cut short is found out only when it ends.
    pub fn read_npy(mut reader: impl Read) -> Result<Self> {
        read(&mut reader, Some(DType::of::<T>())).map(Self::new)
    }
}

impl DynArray {
    /// [`GpuArray::load_npy`] for a file of any dtype.
    #[doc(alias = "load")]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(load(path.as_ref(), None)?, false))
    }

    /// [`GpuArray::read_npy`] for an array of any dtype.
    pub fn read_npy(mut reader: impl Read) -> Result<Self> {
        Ok(Self::new(read(&mut reader, None)?, false))
    }
}
