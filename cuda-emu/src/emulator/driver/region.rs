//! The ranges of memory that the driver knows.

use super::state::{Handle, State, this_thread};
use crate::emulator::runner::mapping::Mapping;
use crate::emulator::runner::{GARBAGE, Library};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) const ALIGNMENT: usize = 256;
/// Guards take two of the 65,530 mappings that a process gets. Small allocations past this count go without.
const MAX_GUARDED: usize = 4096;
/// A larger allocation gets garbage only at its ends, so that pages which nobody uses cost nothing.
const MAX_SPOILED: usize = 64 << 20;

static GUARDED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Device,
    Managed,
    Pinned,
    Registered,
    Variable { is_writable: bool },
}

/// Keeps memory alive until the copies that were queued for it have run.
#[allow(dead_code, reason = "the values are held to be dropped")]
pub(super) enum Backing {
    Guarded(Mapping),
    Heap(Vec<u8>),
    Module(Arc<Library>),
    Borrowed,
}

pub(super) struct Region {
    pub(super) start: usize,
    pub(super) bytes: usize,
    pub(super) kind: Kind,
    pub(super) context: Handle,
    pub(super) maker: Handle,
    pub(super) flags: u32,
    pub(super) id: u64,
    backing: Backing,
}

impl Kind {
    pub(super) fn is_on_host(self) -> bool {
        matches!(self, Kind::Pinned | Kind::Registered)
    }

    pub(super) fn uses_device_memory(self) -> bool {
        matches!(self, Kind::Device | Kind::Managed)
    }
}

impl Region {
    pub(super) fn new(start: usize, bytes: usize, kind: Kind, context: Handle, flags: u32, backing: Backing) -> Self {
        let id = super::state::new_handle() as u64;
        Self { start, bytes, kind, context, maker: this_thread(), flags, id, backing }
    }

    /// New memory, full of garbage. It ends as close to a guard as `alignment` allows.
    pub(super) fn allocate(bytes: usize, alignment: usize, kind: Kind, context: Handle, flags: u32) -> Option<Self> {
        let padded = bytes.checked_next_multiple_of(alignment)?;
        let (start, backing) = if padded > 1 << 20 || GUARDED.load(Relaxed) < MAX_GUARDED {
            let (mapping, end) = Mapping::guarded(padded)?;
            GUARDED.fetch_add(1, Relaxed);
            (end - padded, Backing::Guarded(mapping))
        } else {
            let mut heap = Vec::new();
            heap.try_reserve_exact(padded + alignment).ok()?;
            ((heap.as_mut_ptr() as usize).next_multiple_of(alignment), Backing::Heap(heap))
        };
        let part = if padded > MAX_SPOILED { 2 << 20 } else { padded / 2 };
        for offset in [0, padded - part] {
            // SAFETY: both parts lie in the `padded` bytes at `start`, which nobody else knows yet.
            unsafe { ((start + offset) as *mut u8).write_bytes(GARBAGE, part) };
        }
        Some(Self::new(start, bytes, kind, context, flags, backing))
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.bytes
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if matches!(self.backing, Backing::Guarded(_)) {
            GUARDED.fetch_sub(1, Relaxed);
        }
    }
}

impl State {
    pub(super) fn region_at(&self, address: usize) -> Option<&Arc<Region>> {
        self.regions.range(..=address).next_back().map(|(_, region)| region).filter(|region| address < region.end())
    }

    pub(super) fn add_region(&mut self, region: Region) {
        self.remove_region(region.start);
        self.device_bytes_used += if region.kind.uses_device_memory() { region.bytes } else { 0 };
        self.regions.insert(region.start, Arc::new(region));
    }

    pub(super) fn remove_region(&mut self, start: usize) {
        if let Some(region) = self.regions.remove(&start).filter(|region| region.kind.uses_device_memory()) {
            self.device_bytes_used -= region.bytes;
            self.pools.forget(&region);
            self.forget_graph_memory(start);
        }
    }
}
