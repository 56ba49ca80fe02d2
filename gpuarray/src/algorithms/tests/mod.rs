//! Tests that need more than the public API.

mod for_gpu;
mod sources;
