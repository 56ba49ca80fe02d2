//! What a capture has touched. It holds each such slot, and hands the holds on to its graph.

use super::{Access, Backing, LaneId, SlotId, State};
use crate::Context;
use crate::memory::Space;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// Slots, each with one hold and with the strongest access made to it.
pub(crate) type Touched = Vec<(SlotId, Access)>;

pub(super) struct Capture {
    lane: LaneId,
    touched: FxHashMap<SlotId, Access>,
    /// Device blocks allocated inside. No replay reads what they held before.
    allocated: FxHashSet<SlotId>,
    /// Those of them that were dropped again, with their capacity. The graph is one chain, so it can reuse them.
    spare: Vec<(SlotId, usize)>,
}

impl State {
    #[inline]
    pub(super) fn capture(&mut self, lane: LaneId) -> Option<&mut Capture> {
        self.captures.iter_mut().find(|capture| capture.lane == lane)
    }

    pub(super) fn record_in_capture(&mut self, lane: LaneId, id: SlotId, access: Access) {
        let Some(capture) = self.captures.iter_mut().find(|capture| capture.lane == lane) else { return };
        let recorded = capture.touched.entry(id).or_insert_with(|| {
            self.slots[id].holds += 1;
            access
        });
        *recorded = access.max(*recorded);
    }

    pub(crate) fn allocated_in_capture(&mut self, lane: LaneId, id: SlotId) {
        self.record_in_capture(lane, id, Access::Write);
        self.capture(lane).map(|capture| capture.allocated.insert(id));
    }

    /// The owner of a slot with one other hold is letting go.
    pub(super) fn offer_to_capture(&mut self, id: SlotId) {
        let slot = &self.slots[id];
        if let (Backing::Block(block), false) = (&slot.backing, slot.untracked)
            && block.space == Space::Device
            && let Some(capture) = self.captures.iter_mut().find(|capture| capture.allocated.contains(&id))
        {
            capture.spare.push((id, block.capacity));
        }
    }

    pub(crate) fn take_spare(&mut self, lane: LaneId, capacities: RangeInclusive<usize>) -> Option<SlotId> {
        let spare = &mut self.capture(lane)?.spare;
        let (id, _) = spare.remove(spare.iter().rposition(|(_, capacity)| capacities.contains(capacity))?);
        self.slots[id].holds += 1;
        Some(id)
    }
}

impl Context {
    /// From now on, work on `lane`, which is new, is noted and not ordered.
    pub(crate) fn begin_capture(&self, lane: LaneId) {
        let (mut state, (touched, allocated, spare)) = (self.state(), Default::default());
        // Listed first, so that no new wait for the whole context begins while those under way end.
        state.captures.push(Capture { lane, touched, allocated, spare });
        drop(self.synchronized().wait_while(state, |state| state.synchronizing > 0));
    }

    pub(crate) fn end_capture(&self, lane: LaneId) -> Touched {
        let captures = &mut self.state().captures;
        captures.extract_if(.., |capture| capture.lane == lane).flat_map(|capture| capture.touched).collect()
    }
}
