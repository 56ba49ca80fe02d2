//! Kernels in Rust, on the default device.
#![forbid(unsafe_code)]

mod arguments;
mod faults;
mod generated;
mod language;
mod methods;
mod sources;
mod threads;
mod trees;
