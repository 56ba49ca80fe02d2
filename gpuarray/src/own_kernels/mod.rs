//! Kernels from a few lines of the user's own CUDA C, called safely on any arrays.
//!
//! `signature` parses the parameter list and `types` holds it against Rust's types. `binding` checks a call and finds
//! its `walk`, `source` writes the CUDA C for that kind of walk, and `program` compiles and launches it.

mod arguments;
mod binding;
mod elementwise;
mod program;
mod reduction;
mod scan;
mod signature;
mod source;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod walk;

pub use arguments::ArrayArgs;
pub use elementwise::ElementwiseKernel;
pub use reduction::ReductionKernel;
pub use scan::ScanKernel;
