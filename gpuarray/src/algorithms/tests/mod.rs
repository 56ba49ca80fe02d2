//! Tests that need more than the public API.

mod changing;
mod for_gpu;
mod sources;
