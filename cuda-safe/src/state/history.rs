//! Who last wrote and read a resource, as a whole and in parts.

use super::{Access, Driver, Stamp, TimelineId, Timelines};
use crate::Result;
use smallvec::SmallVec;

/// Past this many parts, those that are done are dropped, and if that is not enough each timeline's are merged.
const MANY_PARTS: usize = 64;

/// The addresses that an access stays within.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    start: u64,
    end: u64,
}

impl Part {
    pub(crate) const WHOLE: Self = Self { start: 0, end: u64::MAX };

    /// An empty range counts as a byte, so that whatever covers a part also overlaps it.
    #[inline]
    pub(crate) fn new(start: u64, bytes: usize) -> Self {
        Self { start, end: start.saturating_add(bytes.max(1) as u64) }
    }

    fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

struct PartUse {
    part: Part,
    access: Access,
    stamp: Stamp,
}

#[derive(Default)]
pub(crate) struct History {
    writer: Stamp,
    /// At most one for each timeline, in the timelines' order, and all later than the writer.
    readers: SmallVec<[Stamp; 2]>,
    /// All later than the writer.
    parts: Vec<PartUse>,
}

impl History {
    /// The work that has to come before a new access.
    #[inline]
    pub(crate) fn conflicts(&self, access: Access, part: Part) -> impl Iterator<Item = Stamp> {
        let readers = if access == Access::Write { &self.readers[..] } else { &[] };
        let parts =
            self.parts.iter().filter(move |old| old.access.max(access) == Access::Write && old.part.overlaps(part));
        readers.iter().copied().chain([self.writer]).chain(parts.map(|old| old.stamp))
    }

    /// Whether `timeline` can write all of it with no wait.
    #[inline]
    pub(super) fn is_ready_for(&self, timelines: &Timelines, timeline: TimelineId) -> bool {
        self.conflicts(Access::Write, Part::WHOLE).all(|stamp| timelines.follows(timeline, stamp))
    }

    /// Stamps a resource that only this timeline uses, where nothing needs ordering. Returns whether that was the case.
    #[inline(always)]
    pub(super) fn restamp(&mut self, access: Access, stamp: Stamp) -> bool {
        if !self.parts.is_empty() || (self.writer.timeline != stamp.timeline && self.writer != Stamp::default()) {
            return false;
        }
        match (access, &mut self.readers[..]) {
            (Access::Read, [reader]) if reader.timeline == stamp.timeline => *reader = stamp,
            (Access::Write, []) => self.writer = stamp,
            _ => return false,
        }
        true
    }

    /// Makes the work `stamp` wait for what it conflicts with, and puts it on record.
    pub(crate) fn order(
        &mut self,
        timelines: &mut Timelines,
        bound: &impl Driver,
        access: Access,
        part: Part,
        stamp: Stamp,
    ) -> Result<()> {
        self.conflicts(access, part).try_for_each(|earlier| timelines.order(bound, stamp.timeline, earlier))?;
        if part != Part::WHOLE {
            self.stamp_part(timelines, PartUse { part, access, stamp });
        } else if access == Access::Write {
            self.writer = stamp;
            self.readers.clear();
            self.parts.clear();
        } else {
            match self.readers.binary_search_by_key(&stamp.timeline, |reader| reader.timeline) {
                Ok(index) => self.readers[index] = stamp,
                Err(index) => self.readers.insert(index, stamp),
            }
            // Else a buffer that is only read from now on would never get back to `restamp`.
            self.parts.retain(|old| !timelines.is_complete(old.stamp));
        }
        Ok(())
    }

    fn stamp_part(&mut self, timelines: &Timelines, mut new: PartUse) {
        let given = new.part;
        self.parts.retain(|old| {
            // A wait is for all that a timeline has by then, so its neighbouring parts lose nothing by sharing a stamp.
            let merges =
                (old.stamp.timeline, old.access) == (new.stamp.timeline, new.access) && old.part.touches(given);
            new.part = if merges { new.part.hull(old.part) } else { new.part };
            !(merges || (new.access == Access::Write && given.covers(old.part)))
        });
        self.parts.push(new);
        if !self.parts.len().is_multiple_of(MANY_PARTS) {
            return;
        }
        self.parts.retain(|old| !timelines.is_complete(old.stamp));
        if self.parts.len() > MANY_PARTS / 2 {
            self.parts.sort_unstable_by_key(|old| (old.stamp.timeline, old.access, old.stamp.number));
            self.parts.dedup_by(|later, kept| {
                let merges = (later.stamp.timeline, later.access) == (kept.stamp.timeline, kept.access);
                if merges {
                    (kept.part, kept.stamp) = (kept.part.hull(later.part), later.stamp);
                }
                merges
            });
        }
    }
}
