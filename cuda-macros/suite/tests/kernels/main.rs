//! Kernels in Rust, on the default device.
#![forbid(unsafe_code)]

mod arguments;
mod faults;
mod generated;
mod language;
mod methods;
mod names;
mod order;
mod sources;
mod threads;
mod trees;
