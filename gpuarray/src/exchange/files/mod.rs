//! NumPy's `.npy` and `.npz` files.

mod descr;
mod temp_file;
mod header;
mod literal;
#[cfg(feature = "npz")]
mod npz;
mod replacement;

// In the order in which rustdoc shows their methods.
mod save;
mod load;

#[cfg(feature = "npz")]
pub use npz::{NpzEntry, NpzReader, NpzWriter};

use crate::Error;
use std::fmt::Display;
use std::io;
use std::path::Path;

/// The most of an array that is in host memory at once.
const PIECE_BYTES: usize = 4 << 20;

/// The operation and its file, with which every error starts.
struct Subject(String);

impl Subject {
    fn new(operation: &str, path: &Path) -> Self {
        Self(format!("{operation}: {}", path.display()))
    }

    fn invalid(&self, cause: impl Display) -> Error {
        Error::data(format!("{}: {cause}", self.0))
    }

    fn refused(&self, cause: impl Display) -> Error {
        Error::argument(format!("{}: {cause}", self.0))
    }

    fn failed(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => self.invalid("the file is cut short"),
            io::ErrorKind::InvalidData => self.invalid(format_args!("the file is damaged: {error}")),
            _ => Error::io(&self.0, error),
        }
    }
}
