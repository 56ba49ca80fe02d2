//! SciPy's `.npz` files of sparse matrices.

use super::Csr;
use crate::{Error, NpzReader, NpzWriter, Number, Result};
use std::path::Path;

/// # Files
impl<T: Number> Csr<T> {
    /// Loads a matrix of `T`s that `scipy.sparse.save_npz` wrote, in the format CSR, CSC or COO.
    ///
    /// # Errors
    ///
    /// Those of [`NpzReader::open`] and [`NpzReader::load`]. [`Error::Data`] for another format, or parts that are no
    /// matrix.
    pub fn load_npz(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let invalid =
            |cause: &dyn std::fmt::Display| Error::data(format!("Csr::load_npz: {}: {cause}", path.display()));
        let mut file = NpzReader::open(path)?;
        let format = file.load_word("format")?;
        if !["csr", "csc", "coo"].contains(&&*format) {
            return Err(invalid(&format_args!("the format is {format:?}; save the matrix's `tocsr()`")));
        }
        if file.entry("shape")?.shape() != [2] {
            return Err(invalid(&"the array does not have two axes"));
        }
        let mut integers = |name: &str| file.load_dyn(name)?.cast::<i64>().eval();
        let extents = integers("shape")?.to_vec()?;
        let (Ok(rows), Ok(columns)) = (usize::try_from(extents[0]), usize::try_from(extents[1])) else {
            return Err(invalid(&format_args!("the shape is {extents:?}")));
        };
        let [major, minor] = if format == "coo" { ["row", "col"] } else { ["indptr", "indices"] };
        let (major, minor, values) = (integers(major)?, integers(minor)?, file.load::<T>("data")?);
        let matrix = match &*format {
            "coo" => Self::from_triplets([rows, columns], &major, &minor, &values),
            "csr" => Self::from_parts([rows, columns], &major, &minor, &values),
            _ => Self::from_parts([columns, rows], &major, &minor, &values).and_then(|matrix| matrix.transpose()),
        };
        matrix.map_err(|error| match error {
            Error::Shape { .. } | Error::Index { .. } | Error::Argument { .. } => invalid(&error),
            other => other,
        })
    }

    /// Writes a file that `scipy.sparse.load_npz` reads as a `csr_array`. It replaces any file there, all at once.
    ///
    /// # Errors
    ///
    /// Those of [`NpzWriter::create`] and [`NpzWriter::add`].
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        let [rows, columns] = self.shape().map(|extent| extent as i64);
        let mut file = NpzWriter::create(path)?;
        file.add("indices", self.columns())?;
        file.add("indptr", self.offsets())?;
        file.add_word("format", "csr")?;
        file.add("shape", crate::stack(0, [rows, columns]))?;
        file.add("data", self.values())?;
        file.add("_is_array", true)?;
        file.finish()
    }
}
