//! Operations that bring hand-written kernels: scans, sorting, order statistics, searching and compaction.
//!
//! Each is an [`Algorithm`](crate::expr::Algorithm): it gets dense operands, and records launches as a pure function of
//! their shapes. Device code lies beside the Rust that launches it.

mod cumulative;
mod gradients;
mod histogram;
mod kernel;
mod order;
mod rank;
mod require;
mod scan;
mod scatter;
mod search;
mod select;
mod sets;
mod sort;
#[cfg(test)]
mod tests;

pub use cumulative::Running;
pub(crate) use kernel::{Kernel, MAILBOX, products, sum_of_products};
pub(crate) use rank::element_of_rank;
pub(crate) use require::zero_if;
pub(crate) use scan::Scan;
pub use sets::Unique;
