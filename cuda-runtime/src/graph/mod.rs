//! Graphs: their shape, their nodes, and running them.

mod executable;
mod nodes;
mod parameters;
mod shape;

pub use {executable::*, nodes::*, parameters::*, shape::*};
