//! Kernels: naming them, launching them, and asking about them.

mod arguments;
mod attributes;
mod macros;
mod start;
mod symbol;

pub use {arguments::Argument, attributes::*, start::*, symbol::*};
