//! Functions that are traced once and called on any shapes, their shared variables, custom operations, and `map`.
//!
//! A trace is made of ordinary terms, and of symbols where a shape is missing. The first call with a new kind of
//! arguments binds the symbols and plans the result like any expression. Later ones go straight to its program.

mod arguments;
mod compiled;
mod lift;
mod map;
mod op;
mod op_call;
mod op_node;
mod shared;
mod trace;

pub use arguments::Bind;
pub use compiled::Function;
pub use map::map;
pub use op::{Elements, Op};
pub use op_call::OpCall;
pub use shared::{Shared, Updates};
