//! Reads CUDA C for `cuda-safe` and `cuda-emu`. Programs use it through those two.
//!
//! **Nothing here is a stable API.** The three are released together, and any release may change any of it.
//!
//! Nothing here knows types. Every pass accepts any text, and takes time in proportion to its length.

#![forbid(unsafe_code)]

mod amend;
mod declarations;
mod device;
pub mod options;
mod outline;
mod preprocess;
pub mod standard;
mod target;
pub mod tokens;

pub use amend::amend;
pub use device::{DeviceCode, device_code};
pub use outline::{kernel_names, variable_names};
pub use target::Target;

/// A text file's contents, without its byte order mark.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// For a file that is text or binary: [`decode`]'s result if it has a byte order mark, and else the file itself.
pub fn unmarked(bytes: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    encoding_rs::Encoding::for_bom(bytes).map_or(bytes.into(), |_| decode(bytes).into_owned().into_bytes().into())
}
