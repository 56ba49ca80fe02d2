//! A context's record of its resources: who last wrote and read each, and what frees it.

use super::{Access, LaneId, Lanes, Stamp, State};
use crate::memory::Block;
use cuda_sys::Api;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use std::sync::Weak;
use std::sync::atomic::{Ordering::Acquire, fence};

/// Frees a resource. It runs once, with the context current and unlocked, and must not own the context.
pub(crate) type Release = Box<dyn FnOnce(&'static Api) + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SlotId(u32);

pub(crate) enum Backing {
    Vacant,
    /// Goes back to its pool.
    Block(Block),
    Custom(Release),
}

pub(crate) struct Slot {
    pub(crate) backing: Backing,
    /// The memory that a custom backing keeps from others.
    pub(crate) bytes: usize,
    /// One for the owner and one for each graph.
    pub(crate) holds: u32,
    /// Its address was handed out, so work that we know nothing of may use it.
    pub(crate) untracked: bool,
    /// Pinned or managed memory.
    pub(crate) host_visible: bool,
    pub(super) writer: Stamp,
    /// At most one for each lane, in the lanes' order, and all later than the writer.
    pub(super) readers: SmallVec<[Stamp; 2]>,
    /// The host's latest access, which lasts while a guard holds the token. Letting go of that takes no lock.
    pub(super) host: Option<(Access, Weak<()>)>,
}

impl Slot {
    /// The work that has to come before a new access.
    #[inline]
    pub(super) fn conflicts(&self, access: Access) -> impl Iterator<Item = Stamp> {
        let readers = if access == Access::Write { &self.readers[..] } else { &[] };
        readers.iter().copied().chain([self.writer])
    }

    #[inline]
    pub(super) fn stamp(&mut self, access: Access, stamp: Stamp) {
        if access == Access::Write {
            self.writer = stamp;
            self.readers.clear();
            return;
        }
        match self.readers.binary_search_by_key(&stamp.lane, |reader| reader.lane) {
            Ok(index) => self.readers[index] = stamp,
            Err(index) => self.readers.insert(index, stamp),
        }
    }

    /// Stamps a slot that only this lane uses, where nothing needs ordering. Returns whether that was the case.
    #[inline(always)]
    pub(super) fn restamp(&mut self, access: Access, stamp: Stamp) -> bool {
        if self.host_forbids(access) || (self.writer.lane != stamp.lane && self.writer != Stamp::default()) {
            return false;
        }
        match (access, &mut self.readers[..]) {
            (Access::Read, [reader]) if reader.lane == stamp.lane => *reader = stamp,
            (Access::Write, []) => self.writer = stamp,
            _ => return false,
        }
        true
    }

    #[inline]
    pub(super) fn host_forbids(&self, access: Access) -> bool {
        let Some((held, token)) = &self.host else { return false };
        let forbids = access.max(*held) == Access::Write && token.strong_count() > 0;
        // Pairs with the release in the last guard's drop, so that the host's accesses come before the device's.
        fence(Acquire);
        forbids
    }

    pub(crate) fn is_idle(&self, lanes: &Lanes) -> bool {
        self.conflicts(Access::Write).all(|stamp| lanes.is_complete(stamp))
    }

    /// Whether `lane` can write it with no wait.
    #[inline]
    pub(crate) fn is_ready_for(&self, lanes: &Lanes, lane: LaneId) -> bool {
        self.conflicts(Access::Write).all(|stamp| lanes.follows(lane, stamp))
    }
}

#[derive(Default)]
pub(crate) struct Slots {
    slots: Vec<Slot>,
    vacant: Vec<SlotId>,
}

impl Slots {
    /// A slot with one hold.
    pub(crate) fn insert(&mut self, backing: Backing) -> SlotId {
        let (writer, readers) = Default::default();
        let slot =
            Slot { backing, bytes: 0, holds: 1, untracked: false, host_visible: false, writer, readers, host: None };
        if let Some(id) = self.vacant.pop() {
            self[id] = slot;
            return id;
        }
        self.slots.push(slot);
        SlotId(self.slots.len() as u32 - 1)
    }

    pub(crate) fn remove(&mut self, id: SlotId) -> Backing {
        self.vacant.push(id);
        std::mem::replace(&mut self[id].backing, Backing::Vacant)
    }

    pub(super) fn release_all(self, api: &'static Api) {
        self.slots.into_iter().rev().for_each(|slot| slot.backing.release(api));
    }
}

impl Backing {
    /// The context must be current and unlocked, and no work may use the resource any more.
    pub(crate) fn release(self, api: &'static Api) {
        match self {
            Self::Vacant => {}
            Self::Block(block) => block.free(api),
            Self::Custom(release) => release(api),
        }
    }
}

impl Index<SlotId> for Slots {
    type Output = Slot;

    #[inline]
    fn index(&self, id: SlotId) -> &Slot {
        &self.slots[id.0 as usize]
    }
}

impl IndexMut<SlotId> for Slots {
    #[inline]
    fn index_mut(&mut self, id: SlotId) -> &mut Slot {
        &mut self.slots[id.0 as usize]
    }
}

impl State {
    /// Gives up one hold. Returns whether something now waits for [`Context::collect`](crate::Context::collect).
    #[inline]
    pub(crate) fn let_go(&mut self, id: SlotId) -> bool {
        let slot = &mut self.slots[id];
        slot.holds -= 1;
        if slot.holds > 0 {
            return false;
        }
        if slot.untracked {
            self.quarantined.push(id);
            return false;
        }
        self.recycle(id)
    }

    /// Lets go for the owner. Any host guard that is left was forgotten, since guards borrow the owner.
    #[inline]
    pub(crate) fn disown(&mut self, id: SlotId) -> bool {
        let slot = &mut self.slots[id];
        slot.host = None;
        if slot.holds == 2 {
            self.offer_to_capture(id);
        }
        self.let_go(id)
    }

    #[inline]
    pub(super) fn recycle(&mut self, id: SlotId) -> bool {
        let slot = &mut self.slots[id];
        slot.untracked = false;
        if let Backing::Block(block) = slot.backing {
            self.pool(block.space).put(id, block.capacity);
            return false;
        }
        self.retire(id);
        true
    }
}
