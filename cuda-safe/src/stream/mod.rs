//! Streams, events, host callbacks and futures.

mod branches;

// In the order in which rustdoc shows their methods.
mod control;
mod event;
mod callback;
mod future;

pub use event::Event;
pub use future::{Completion, OnStream};
