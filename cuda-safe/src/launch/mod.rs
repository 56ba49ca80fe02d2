//! Launches: their shape, their arguments, and the checks on both.

mod aliased;
mod args;
mod config;
mod function;
mod host_args;
mod list;
mod signature;
mod start;

pub use aliased::Aliased;
pub use args::{Args, In, InOut, Null, Out, Uses, Value};
pub use config::{Dim3, Extent, Launch};
pub(crate) use function::Function;
pub use list::ArgList;
pub use signature::{CType, Signature};
pub(crate) use start::Start;
