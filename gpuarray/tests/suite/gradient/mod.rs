//! Derivatives. Every rule is held against central differences in `f64`.

mod custom;
mod differences;
mod elementwise;
mod loops;
mod meaning;
mod random_graphs;
mod statistics;
mod structure;

pub(crate) use differences::{Value, check, check_orders, parts, sample};
