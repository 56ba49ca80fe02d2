//! Exchange with files and other libraries.

mod contiguous;
pub mod dlpack;
mod dynamic;
mod files;
#[cfg(feature = "ndarray")]
mod host_arrays;
mod raw_parts;

pub use contiguous::Copying;
pub use dynamic::DynArray;
#[cfg(feature = "npz")]
pub use files::{NpzEntry, NpzReader, NpzWriter};
pub use raw_parts::RawParts;
