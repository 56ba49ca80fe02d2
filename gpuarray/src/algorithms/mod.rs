//! Operations that bring hand-written kernels: scans, sorting, searching and selection.
//!
//! Each is an [`Algorithm`](crate::expr::Algorithm): it gets dense operands, and records launches as a pure function of
//! their shapes. Device code lies beside the Rust that launches it.

mod cumulative;
mod gradients;
mod kernel;
mod order;
mod scan;
mod scatter;
mod search;
mod select;
mod sort;
#[cfg(test)]
mod tests;

pub use cumulative::Running;
#[allow(unused_imports, reason = "until another folder has such a kernel")]
pub(crate) use kernel::Kernel;
pub(crate) use scan::Scan;
