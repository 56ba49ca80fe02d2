//! What a capture has touched. It holds each such slot, and hands the holds on to its graph.

use super::{Access, Backing, History, LaneId, Lanes, Part, SlotId, State};
use crate::context::Bound;
use crate::memory::Space;
use crate::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// Slots, each with one hold and with the strongest access made to it.
pub(crate) type Touched = Vec<(SlotId, Access)>;

pub(super) struct Capture {
    lane: LaneId,
    touched: FxHashMap<SlotId, Access>,
    /// Device blocks allocated inside. No replay reads what they held before.
    allocated: FxHashSet<SlotId>,
    /// Those of them that were dropped again, with their capacity, for later work of the same branch to reuse.
    spare: Vec<(SlotId, usize)>,
    /// Empty unless the graph forks.
    order: BranchOrder,
}

/// The branches of a capture order themselves as streams do, by a record of their own: nothing in it ever completes.
#[derive(Default)]
struct BranchOrder {
    /// From the context's lane of each branch to its lane in `lanes`.
    branches: FxHashMap<LaneId, LaneId>,
    lanes: Lanes,
    histories: FxHashMap<SlotId, History>,
}

impl Capture {
    #[inline]
    fn has(&self, lane: LaneId) -> bool {
        self.lane == lane || self.order.branches.contains_key(&lane)
    }
}

impl State {
    #[inline]
    pub(super) fn capture(&mut self, lane: LaneId) -> Option<&mut Capture> {
        self.captures.iter_mut().find(|capture| capture.has(lane))
    }

    pub(super) fn record_in_capture(&mut self, lane: LaneId, id: SlotId, access: Access) {
        let Some(capture) = self.captures.iter_mut().find(|capture| capture.has(lane)) else { return };
        let recorded = capture.touched.entry(id).or_insert_with(|| {
            self.slots[id].holds += 1;
            access
        });
        *recorded = access.max(*recorded);
    }

    pub(super) fn order_in_capture(
        &mut self,
        bound: &Bound<'_>,
        lane: LaneId,
        id: SlotId,
        access: Access,
        part: Part,
    ) -> Result<()> {
        let Some(Capture { order, .. }) = self.capture(lane) else { return Ok(()) };
        let Some(&branch) = order.branches.get(&lane) else { return Ok(()) };
        let stamp = order.lanes.advance(branch);
        order.histories.entry(id).or_default().order(&mut order.lanes, bound, access, part, stamp)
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
        let Capture { spare, order, .. } = self.capture(lane)?;
        // Taking another branch's block would make this one wait for it.
        let is_ready = |id| {
            let known = order.histories.get(id).zip(order.branches.get(&lane));
            known.is_none_or(|(history, &branch)| history.is_ready_for(&order.lanes, branch))
        };
        let index = spare.iter().rposition(|(id, capacity)| capacities.contains(capacity) && is_ready(id))?;
        let (id, _) = spare.remove(index);
        self.slots[id].holds += 1;
        Some(id)
    }
}

impl Context {
    /// From now on, work on `lane`, which is new, is noted and not ordered.
    pub(crate) fn begin_capture(&self, lane: LaneId) {
        let (mut state, (touched, allocated, spare, order)) = (self.state(), Default::default());
        // Listed first, so that no new wait for the whole context begins while those under way end.
        state.captures.push(Capture { lane, touched, allocated, spare, order });
        drop(self.synchronized().wait_while(state, |state| state.synchronizing > 0));
    }

    /// Makes `lane` a branch of the capture that began on `origin`. Its stream stays open until that ends.
    pub(crate) fn add_branch(&self, origin: LaneId, lane: LaneId) -> Result<()> {
        let (bound, mut state) = (self.bind()?, self.state());
        let stream = state.lanes.stream(lane);
        if let Some(Capture { order, .. }) = state.capture(origin) {
            order.branches.insert(lane, order.lanes.open(&bound, stream, false));
        }
        Ok(())
    }

    /// The context must be current.
    pub(crate) fn end_capture(&self, lane: LaneId) -> Touched {
        let ended = self.state().captures.extract_if(.., |capture| capture.lane == lane).next();
        let Some(Capture { touched, order, .. }) = ended else { return Touched::new() };
        order.lanes.destroy_all(self.api());
        touched.into_iter().collect()
    }
}
