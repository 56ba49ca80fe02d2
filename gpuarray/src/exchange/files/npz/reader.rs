//! Loading from an archive.

use super::SUFFIX;
#[cfg(doc)]
use crate::Error;
use crate::array::Strided;
use crate::exchange::files::Subject;
use crate::exchange::files::header::{Header, MAGIC};
use crate::layout::Shape;
use crate::{DType, DynArray, GpuArray, Result, Scalar};
use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use zip::{CompressionMethod, ZipArchive};

/// Deflate's best: two bits for a run of 258 bytes.
const MAX_DEFLATE_RATIO: u64 = 1032;
const MAX_NAMES_IN_MESSAGE: usize = 20;
const MAX_WORD_MEMBER_BYTES: u64 = 256;

/// An open `.npz` file, compressed or not. An array is read only when it is asked for.
#[doc(alias = "NpzFile", alias = "load")]
pub struct NpzReader {
    archive: ZipArchive<BufReader<File>>,
    path: PathBuf,
    file_bytes: u64,
    names: Vec<String>,
}

/// What an array in an `.npz` file is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpzEntry {
    dtype: DType,
    shape: Shape,
}

impl NpzEntry {
    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }
}

impl NpzReader {
    /// Opens the file and reads its list of arrays.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the file cannot be read. [`Error::Data`] if it is no zip archive, is damaged, or has members
    /// that overlap or share a name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut start) = (path.as_ref(), Vec::new());
        let subject = Subject::new("NpzReader::open", path);
        let file = File::open(path).map_err(|error| subject.failed(error))?;
        let file_bytes = file.metadata().map_err(|error| subject.failed(error))?.len();
        (&file).take(MAGIC.len() as u64).read_to_end(&mut start).map_err(|error| subject.failed(error))?;
        // Searching a large file of another kind for a zip directory would be slow.
        match &start[..] {
            [b'P', b'K', ..] => {}
            [] => return Err(subject.invalid("the file is empty")),
            MAGIC => return Err(subject.invalid("this is an .npy file; `load_npy` reads it")),
            _ => return Err(subject.invalid("not an .npz file: it does not start as a zip archive does")),
        }
        let mut archive = ZipArchive::new(BufReader::new(file)).map_err(|error| subject.zip_failed(error))?;
        if archive.has_duplicate_names() {
            return Err(subject.invalid("two members have the same name"));
        }
        if archive.has_overlapping_entries().map_err(|error| subject.zip_failed(error))? {
            return Err(subject.invalid("its members overlap, as in a zip bomb"));
        }
        let members: Result<Vec<String>, _> = archive.file_names().map(|name| name.map(String::from)).collect();
        let members = members.map_err(|error| subject.zip_failed(error))?;
        let names = members.iter().filter_map(|member| array_name(&mut archive, member)).map(String::from).collect();
        Ok(Self { archive, path: path.into(), file_bytes, names })
    }

    /// The arrays' names, in the file's order and without `.npy`. The methods below take a name with or without that.
    #[doc(alias = "files", alias = "keys")]
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// An array's dtype and shape, from its header alone. A small compressed file can hold a very large array.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such array, and [`Error::Data`] if its header is bad.
    pub fn entry(&mut self, name: &str) -> Result<NpzEntry> {
        let (Header { dtype, shape, .. }, _) =
            self.start(&Subject::member("NpzReader::entry", &self.path, name), name, None)?;
        Ok(NpzEntry { dtype, shape })
    }

    /// Loads an array of `T`s as [`GpuArray::load_npy`] does, and verifies its checksum.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no such array. [`Error::Data`] if it has another dtype, or is damaged.
    pub fn load<T: Scalar>(&mut self, name: &str) -> Result<GpuArray<T>> {
        self.load_as(name, Some(DType::of::<T>())).map(GpuArray::new)
    }

    /// [`load`](Self::load) for an array of any dtype.
    pub fn load_dyn(&mut self, name: &str) -> Result<DynArray> {
        Ok(DynArray::new(self.load_as(name, None)?, false))
    }

    fn load_as(&mut self, name: &str, wanted: Option<DType>) -> Result<Arc<Strided>> {
        let subject = Subject::member("NpzReader::load", &self.path, name);
        let (header, mut member) = self.start(&subject, name, wanted)?;
        let array = header.load(&subject, &mut member)?;
        // The checksum is compared at the end.
        match member.read(&mut [0]).map_err(|error| subject.failed(error))? {
            0 => Ok(array),
            _ => Err(subject.invalid("it unpacks to more than its stated size, as in a zip bomb")),
        }
    }

    /// The letters of a short string with no axes, such as the format of a sparse matrix.
    pub(crate) fn load_word(&mut self, name: &str) -> Result<String> {
        let (subject, mut bytes) = (Subject::member("NpzReader::load", &self.path, name), Vec::new());
        let index = self.index(&subject, name)?;
        let member = self.archive.by_index(index).map_err(|error| subject.zip_failed(error))?;
        member.take(MAX_WORD_MEMBER_BYTES).read_to_end(&mut bytes).map_err(|error| subject.failed(error))?;
        // The header ends its line.
        let after_header = bytes.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        Ok(after_header.iter().filter(|byte| byte.is_ascii_alphabetic()).map(|&byte| char::from(byte)).collect())
    }

    fn index(&self, subject: &Subject, name: &str) -> Result<usize> {
        let index =
            self.archive.index_for_name(&format!("{name}{SUFFIX}")).or_else(|| self.archive.index_for_name(name));
        index.ok_or_else(|| {
            let shown = &self.names[..self.names.len().min(MAX_NAMES_IN_MESSAGE)];
            let more = if shown.len() < self.names.len() { " and more" } else { "" };
            subject.refused(format_args!("there is no such array; the file has {shown:?}{more}"))
        })
    }

    /// A member's header, which agrees with the member's size, and the elements after it.
    fn start(&mut self, subject: &Subject, name: &str, wanted: Option<DType>) -> Result<(Header, impl Read + use<'_>)> {
        let index = self.index(subject, name)?;
        let mut member = self.archive.by_index(index).map_err(|error| subject.zip_failed(error))?;
        let (size, packed) = (member.size(), member.compressed_size().min(self.file_bytes));
        let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { MAX_DEFLATE_RATIO };
        if size > packed.saturating_mul(ratio) {
            return Err(subject.invalid(format_args!("it claims {size} bytes, which {packed} cannot unpack to")));
        }
        let header = Header::read(subject, &mut member, wanted)?;
        match header.surplus(subject, size)? {
            0 => Ok((header, member)),
            surplus => Err(subject.invalid(format_args!("{}, but the member has {surplus} more", header.claim()))),
        }
    }
}

/// What a member's array is called. One with no suffix, as ndarray-npy writes them, is known by how it starts.
fn array_name<'m>(archive: &mut ZipArchive<BufReader<File>>, member: &'m str) -> Option<&'m str> {
    member.strip_suffix(SUFFIX).or_else(|| {
        let (is_hidden, mut start) = (archive.index_for_name(&format!("{member}{SUFFIX}")).is_some(), [0; MAGIC.len()]);
        archive.by_name(member).ok()?.read_exact(&mut start).ok()?;
        (start == MAGIC && !is_hidden).then_some(member)
    })
}

impl fmt::Debug for NpzReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NpzReader({:?} with {:?})", self.path, self.names)
    }
}
