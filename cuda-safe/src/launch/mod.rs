//! Launches: their shape, their arguments, and the checks on both.

mod aliased;
mod args;
mod config;
mod function;
mod host_args;
mod list;
mod signature;

pub use aliased::Aliased;
pub(crate) use args::passed_as_slices;
pub use args::{Args, In, InOut, Null, Out, Uses, Value};
pub use config::{Dim3, Extent, Launch};
pub use list::ArgList;
pub use signature::Signature;
