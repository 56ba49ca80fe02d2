//! A context's record of its resources: who last wrote and read each, and what frees it.

use super::{Access, Backing, History, Part, SlotId, Stamp, State, TimelineId, Timelines};
use cuda_sys::Api;
use std::ops::{Index, IndexMut};
use std::sync::Weak;
use std::sync::atomic::{Ordering::Acquire, fence};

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
    /// It was only lent to us, and has gone back.
    pub(crate) is_revoked: bool,
    pub(crate) history: History,
    /// The host's latest access, which lasts while a guard holds the token. Letting go of that takes no lock.
    pub(crate) host: Option<(Access, Weak<()>)>,
}

impl Slot {
    /// The work that has to come before a new access.
    #[inline]
    pub(super) fn conflicts(&self, access: Access) -> impl Iterator<Item = Stamp> {
        self.history.conflicts(access, Part::WHOLE)
    }

    /// [`History::restamp`], unless the access is to be refused.
    #[inline(always)]
    pub(crate) fn restamp(&mut self, access: Access, stamp: Stamp) -> bool {
        !self.is_revoked && !self.host_forbids(access) && self.history.restamp(access, stamp)
    }

    #[inline]
    pub(crate) fn host_forbids(&self, access: Access) -> bool {
        let Some((held, token)) = &self.host else { return false };
        let forbids = access.max(*held) == Access::Write && token.strong_count() > 0;
        // Pairs with the release in the last guard's drop, so that the host's accesses come before the device's.
        fence(Acquire);
        forbids
    }

    pub(crate) fn is_idle(&self, timelines: &Timelines) -> bool {
        self.conflicts(Access::Write).all(|stamp| timelines.is_complete(stamp))
    }

    /// Whether `timeline` can write it with no wait.
    #[inline]
    pub(crate) fn is_ready_for(&self, timelines: &Timelines, timeline: TimelineId) -> bool {
        self.history.is_ready_for(timelines, timeline)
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
        let (history, (untracked, host_visible, is_revoked)) = Default::default();
        let slot = Slot { backing, bytes: 0, holds: 1, untracked, host_visible, is_revoked, history, host: None };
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
    pub(crate) fn recycle(&mut self, id: SlotId) -> bool {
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
