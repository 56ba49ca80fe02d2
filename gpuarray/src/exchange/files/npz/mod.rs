//! `.npz` files: zip archives of `.npy` files.

mod reader;
mod sink;
mod writer;

pub use reader::{NpzEntry, NpzReader};
pub use writer::NpzWriter;

use super::Subject;
use crate::Error;
use std::path::Path;
use zip::result::ZipError;

const SUFFIX: &str = ".npy";

impl Subject {
    fn member(operation: &str, path: &Path, name: &str) -> Self {
        Self(format!("{operation}: `{name}` in {}", path.display()))
    }

    fn zip_failed(&self, error: ZipError) -> Error {
        match error {
            ZipError::Io(error) => self.failed(error),
            ZipError::InvalidArchive(cause) => {
                self.invalid(format_args!("the file is cut short, damaged or not a zip archive ({cause})"))
            }
            other => self.invalid(other),
        }
    }
}
