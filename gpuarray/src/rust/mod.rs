//! Device code in Rust, on arrays.

mod arguments;
