//! Moving bytes: to and from the host's pageable memory, and between allocations.

mod device;
mod fill;
mod host;
mod pipeline;
mod staging;
mod workers;

pub(crate) use host::vec_with_capacity;
pub(crate) use staging::Lease;

use crate::context::{Queue, Resource};
use crate::state::{Access, Part};
use crate::{Context, Result};

/// A range of tracked memory. Its operations go to this thread's current stream in the memory's context.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    resource: &'a Resource,
    address: u64,
    bytes: usize,
    /// What reading it counts as.
    reading: Access,
    /// What its work is ordered by: no less than the span.
    extent: Part,
}

impl<'a> Span<'a> {
    /// # Safety
    ///
    /// The device can reach `bytes` bytes at `address` for as long as the slot of `resource` keeps its backing.
    #[inline]
    pub(crate) unsafe fn new(resource: &'a Resource, address: u64, bytes: usize) -> Self {
        Self { resource, address, bytes, reading: Access::Read, extent: Part::WHOLE }
    }

    /// Lets its work overlap work on the rest of a resource of `all` bytes.
    #[inline]
    pub(crate) fn within(self, all: usize) -> Self {
        if self.bytes < all { Self { extent: Part::new(self.address, self.bytes), ..self } } else { self }
    }

    #[inline]
    pub(crate) fn extent(&self) -> Part {
        self.extent
    }

    #[inline]
    fn read_by(&self, queue: &mut Queue<'_>) -> Result<()> {
        queue.access_part(self.resource, self.reading, self.extent)
    }

    #[inline]
    fn written_by(&self, queue: &mut Queue<'_>) -> Result<()> {
        queue.access_part(self.resource, Access::Write, self.extent)
    }

    /// Makes reads wait for other readers too, for memory that those may in fact write.
    pub(crate) fn exclusive(self) -> Self {
        Self { reading: Access::Write, ..self }
    }

    pub(crate) fn part(self, offset: usize, bytes: usize) -> Self {
        assert!(offset <= self.bytes && bytes <= self.bytes - offset, "a part lies within its span");
        Self { address: self.address + offset as u64, bytes, ..self }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn context(&self) -> &'a Context {
        self.resource.context()
    }
}
