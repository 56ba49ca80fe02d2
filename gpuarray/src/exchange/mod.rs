//! Exchange with files and other libraries.

mod dynamic;

// In the order in which rustdoc shows their methods.
mod files;
#[cfg(feature = "ndarray")]
mod host_arrays;
pub mod dlpack;
mod raw_parts;
mod contiguous;

pub use contiguous::Copying;
pub use dynamic::DynArray;
#[cfg(feature = "npz")]
pub use files::{NpzEntry, NpzReader, NpzWriter};
pub use raw_parts::RawParts;
