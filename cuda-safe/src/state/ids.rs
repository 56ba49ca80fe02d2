//! What the records are kept in terms of.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TimelineId(pub(super) u32);

impl TimelineId {
    pub(crate) const DEFAULT: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names one piece of work. Number 0 is no work at all, and always complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) timeline: TimelineId,
    pub(super) number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SlotId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    /// Includes reading.
    Write,
}

/// A timeline that the caller keeps open, and whether the caller knows that it records a graph.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) timeline: TimelineId,
    pub(crate) capturing: bool,
}
