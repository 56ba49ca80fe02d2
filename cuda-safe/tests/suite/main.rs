//! cuda-safe's behaviour, on whichever device `CUDA_SAFE_DEVICE` names.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each launches a kernel of the test's own within its buffers")]

mod arguments;
mod batches;
mod branches;
mod cache;
mod compiling;
mod conditional_nodes;
mod contexts;
#[cfg(feature = "emu")]
mod driver_calls;
mod faults;
mod futures;
mod graphs;
mod guests;
mod host_code;
mod host_memory;
mod launches;
mod memory;
#[cfg(feature = "emu")]
mod pressure;
mod slices;
mod streams;
mod support;
mod transfers;
