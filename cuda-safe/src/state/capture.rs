//! What a capture has touched. It holds each such slot, and hands the holds on to its graph.

use super::{Access, Backing, Driver, History, Part, SlotId, Space, State, TimelineId, Timelines};
use crate::Result;
use cuda_sys::Api;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// Slots, each with one hold and with the strongest access made to it.
pub(crate) type Touched = Vec<(SlotId, Access)>;

pub(crate) struct Capture {
    timeline: TimelineId,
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
    /// From the context's timeline of each branch to its timeline in `timelines`.
    branches: FxHashMap<TimelineId, TimelineId>,
    timelines: Timelines,
    histories: FxHashMap<SlotId, History>,
}

impl Capture {
    /// The context must be current.
    pub(crate) fn finish(self, api: &Api) -> Touched {
        self.order.timelines.destroy_all(api);
        self.touched.into_iter().collect()
    }

    #[inline]
    fn has(&self, timeline: TimelineId) -> bool {
        self.timeline == timeline || self.order.branches.contains_key(&timeline)
    }
}

impl State {
    /// From now on, work on `timeline`, which is new, is noted and not ordered.
    pub(crate) fn begin_capture(&mut self, timeline: TimelineId) {
        let (touched, allocated, spare, order) = Default::default();
        self.captures.push(Capture { timeline, touched, allocated, spare, order });
    }

    /// Makes `timeline` a branch of the capture that began on `origin`. Its stream stays open until that ends.
    pub(crate) fn add_branch(&mut self, bound: &impl Driver, origin: TimelineId, timeline: TimelineId) {
        let stream = self.timelines.stream(timeline);
        if let Some(Capture { order, .. }) = self.capture(origin) {
            order.branches.insert(timeline, order.timelines.open(bound, stream, false));
        }
    }

    pub(crate) fn take_capture(&mut self, timeline: TimelineId) -> Option<Capture> {
        self.captures.extract_if(.., |capture| capture.timeline == timeline).next()
    }

    pub(crate) fn has_captures(&self) -> bool {
        !self.captures.is_empty()
    }

    #[inline]
    pub(crate) fn capture(&mut self, timeline: TimelineId) -> Option<&mut Capture> {
        self.captures.iter_mut().find(|capture| capture.has(timeline))
    }

    pub(crate) fn record_in_capture(&mut self, timeline: TimelineId, id: SlotId, access: Access) {
        let Some(capture) = self.captures.iter_mut().find(|capture| capture.has(timeline)) else { return };
        let recorded = capture.touched.entry(id).or_insert_with(|| {
            self.slots[id].holds += 1;
            access
        });
        *recorded = access.max(*recorded);
    }

    pub(crate) fn order_in_capture(
        &mut self,
        bound: &impl Driver,
        timeline: TimelineId,
        id: SlotId,
        access: Access,
        part: Part,
    ) -> Result<()> {
        let Some(Capture { order, .. }) = self.capture(timeline) else { return Ok(()) };
        let Some(&branch) = order.branches.get(&timeline) else { return Ok(()) };
        let stamp = order.timelines.advance(branch);
        order.histories.entry(id).or_default().order(&mut order.timelines, bound, access, part, stamp)
    }

    pub(crate) fn allocated_in_capture(&mut self, timeline: TimelineId, id: SlotId) {
        self.record_in_capture(timeline, id, Access::Write);
        self.capture(timeline).map(|capture| capture.allocated.insert(id));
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

    pub(crate) fn take_spare(&mut self, timeline: TimelineId, capacities: RangeInclusive<usize>) -> Option<SlotId> {
        let Capture { spare, order, .. } = self.capture(timeline)?;
        // Taking another branch's block would make this one wait for it.
        let is_ready = |id| {
            let known = order.histories.get(id).zip(order.branches.get(&timeline));
            known.is_none_or(|(history, &branch)| history.is_ready_for(&order.timelines, branch))
        };
        let index = spare.iter().rposition(|(id, capacity)| capacities.contains(capacity) && is_ready(id))?;
        let (id, _) = spare.remove(index);
        self.slots[id].holds += 1;
        Some(id)
    }
}
