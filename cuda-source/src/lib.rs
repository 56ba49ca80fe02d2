//! Reads CUDA C for `cuda-safe` and `cuda-emu`. Programs use it through those two.
//!
//! Nothing here knows types. Every pass accepts any text, and takes time in proportion to its length.

#![forbid(unsafe_code)]

mod declarations;
mod device;
pub mod options;
mod outline;
mod preprocess;
pub mod standard;
mod target;
pub mod tokens;

pub use device::{DeviceCode, device_code};
pub use outline::{kernel_names, variable_names};
pub use standard::names::prelude;
pub use target::Target;

/// A text file's contents, without its byte order mark.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
