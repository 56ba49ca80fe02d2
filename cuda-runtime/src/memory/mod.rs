//! Memory of every kind, and copies and fills.

mod allocate;
mod array;
mod boxes;
mod copy;
mod managed;
mod pool;

pub use {allocate::*, array::*, boxes::*, copy::*, managed::*, pool::*};
