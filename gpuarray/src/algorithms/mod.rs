//! Operations that bring hand-written kernels: scans, sorting, order statistics, searching and compaction.
//!
//! Each is an [`Algorithm`](crate::expr::Algorithm): it gets dense operands, and records launches as a pure function of
//! their shapes. Device code lies beside the Rust that launches it.

mod gradients;
mod kernel;
mod order;
mod require;
mod scan;
#[cfg(test)]
mod tests;

// In the order in which rustdoc shows their methods.
mod cumulative;
mod sort;
mod search;
mod rank;
mod select;
mod sets;
mod scatter;
mod histogram;

pub use cumulative::Running;
pub(crate) use kernel::{KernelTemplate, MAILBOX, products, sum_of_products};
pub(crate) use rank::element_of_rank;
pub(crate) use require::zero_if;
pub(crate) use scan::Scan;
pub use sets::Unique;
