//! Device code in Rust, on arrays.

mod apply;
mod arguments;
mod operation;

pub use apply::Apply;
