//! Dropped resources whose release waits for device work.

use super::{Access, Backing, SlotId, Stamp, State, TimelineId};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Each slot is filed under one piece of work that it waits for, so that finding the finished ones passes no others.
#[derive(Default)]
pub(crate) struct Retired {
    by_timeline: FxHashMap<TimelineId, BTreeSet<(u64, SlotId)>>,
    pub(crate) count: usize,
    pub(crate) bytes: usize,
}

impl Retired {
    fn file(&mut self, id: SlotId, under: Stamp) {
        self.by_timeline.entry(under.timeline).or_default().insert((under.number, id));
    }

    /// For each timeline, the latest work that a slot is filed under.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = Stamp> {
        self.by_timeline.iter().filter_map(|(&timeline, slots)| Some(Stamp { timeline, number: slots.last()?.0 }))
    }
}

impl State {
    fn unfinished_use(&self, id: SlotId) -> Option<Stamp> {
        self.slots[id].conflicts(Access::Write).find(|&stamp| !self.timelines.is_complete(stamp))
    }

    /// Takes in a slot that nothing holds any more.
    pub(super) fn retire(&mut self, id: SlotId) {
        self.retired.file(id, self.unfinished_use(id).unwrap_or_default());
        self.retired.count += 1;
        self.retired.bytes = self.retired.bytes.wrapping_add(self.slots[id].bytes);
    }

    /// Takes out the retired slots whose work is complete, or all of them if no work runs any more.
    pub(crate) fn take_finished(&mut self, all: bool) -> Vec<Backing> {
        let (timelines, mut due, mut finished) = (&self.timelines, Vec::new(), Vec::new());
        self.retired.by_timeline.retain(|&timeline, slots| {
            while slots.first().is_some_and(|&(number, _)| all || timelines.is_complete(Stamp { timeline, number })) {
                due.extend(slots.pop_first());
            }
            !slots.is_empty()
        });
        for (_, id) in due {
            if let Some(stamp) = self.unfinished_use(id).filter(|_| !all) {
                self.retired.file(id, stamp);
                continue;
            }
            self.retired.count -= 1;
            self.retired.bytes = self.retired.bytes.wrapping_sub(self.slots[id].bytes);
            finished.extend(self.timelines.held.forget(id));
            finished.push(self.slots.remove(id));
        }
        finished
    }
}
