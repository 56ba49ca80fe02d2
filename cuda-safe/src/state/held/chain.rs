//! A run of launches, with copies of their arguments.

use crate::state::{Parameters, SlotId, Start};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ops::Range;

pub(super) struct Link {
    pub(super) start: Start,
    /// What keeps the function loaded.
    pub(super) module: SlotId,
    bytes: Range<usize>,
    offsets: Range<usize>,
}

#[derive(Default)]
pub(super) struct Chain {
    pub(super) links: Vec<Link>,
    bytes: Vec<u8>,
    /// Of each argument, from the start of its launch's bytes.
    offsets: Vec<usize>,
}

impl Chain {
    pub(super) fn push(&mut self, start: &Start, module: SlotId, Parameters { bytes, pointers }: &Parameters<'_>) {
        let (first_byte, first_offset) = (self.bytes.len(), self.offsets.len());
        self.bytes.extend_from_slice(bytes);
        self.offsets.extend(pointers.iter().map(|pointer| pointer.addr() - bytes.as_ptr().addr()));
        let (bytes, offsets) = (first_byte..self.bytes.len(), first_offset..self.offsets.len());
        self.links.push(Link { start: *start, module, bytes, offsets });
    }

    pub(super) fn clear(&mut self) {
        self.links.clear();
        self.bytes.clear();
        self.offsets.clear();
    }

    fn arguments(&self, link: &Link) -> (&[u8], &[usize]) {
        (&self.bytes[link.bytes.clone()], &self.offsets[link.offsets.clone()])
    }

    /// A pointer to each argument of one of its links, for the driver to read.
    pub(super) fn pointers(&self, link: &Link) -> SmallVec<[*mut c_void; 12]> {
        let (bytes, offsets) = self.arguments(link);
        offsets.iter().map(|&offset| bytes[offset..].as_ptr().cast_mut().cast()).collect()
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = usize> {
        self.links.iter().map(|link| link.start.function)
    }

    /// Whether launch `index` is the same in both, arguments and all.
    pub(super) fn agrees_at(&self, other: &Self, index: usize) -> bool {
        let (own, others) = (&self.links[index], &other.links[index]);
        own.start == others.start && self.arguments(own) == other.arguments(others)
    }
}
