//! What a launch does, in words.

use crate::layout::Shape;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    /// Of what it writes.
    pub(crate) shape: Shape,
    /// Each with the number of places at which it stands in the code for one element.
    pub(crate) operations: Vec<(Box<str>, usize)>,
    /// The least that must come from device memory, and go to it.
    pub(crate) bytes_read: u64,
    pub(crate) bytes_written: u64,
}

impl Summary {
    pub(crate) fn count(&mut self, operation: &str) {
        match self.operations.iter_mut().find(|(name, _)| **name == *operation) {
            Some((_, times)) => *times += 1,
            None => self.operations.push((operation.into(), 1)),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named =
            |(name, times): &(Box<str>, usize)| if *times == 1 { name.to_string() } else { format!("{times} {name}") };
        let operations: Vec<String> = self.operations.iter().map(named).collect();
        let operations = if operations.is_empty() { "copy".into() } else { operations.join(", ") };
        write!(f, "{:?} by {operations}; reads {} bytes, writes {}", self.shape, self.bytes_read, self.bytes_written)
    }
}
