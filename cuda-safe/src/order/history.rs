//! Who last wrote and read a resource, as a whole and in parts.

use super::{Access, LaneId, Lanes, Stamp};
use crate::Result;
use crate::context::Bound;
use smallvec::SmallVec;

/// Past this many parts, those that are done are dropped, and if that is not enough each lane's are merged.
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
    /// At most one for each lane, in the lanes' order, and all later than the writer.
    readers: SmallVec<[Stamp; 2]>,
    /// All later than the writer.
    parts: Vec<PartUse>,
}

impl History {
    /// The work that has to come before a new access.
    #[inline]
    pub(super) fn conflicts(&self, access: Access, part: Part) -> impl Iterator<Item = Stamp> {
        let readers = if access == Access::Write { &self.readers[..] } else { &[] };
        let parts =
            self.parts.iter().filter(move |old| old.access.max(access) == Access::Write && old.part.overlaps(part));
        readers.iter().copied().chain([self.writer]).chain(parts.map(|old| old.stamp))
    }

    /// Whether `lane` can write all of it with no wait.
    #[inline]
    pub(super) fn is_ready_for(&self, lanes: &Lanes, lane: LaneId) -> bool {
        self.conflicts(Access::Write, Part::WHOLE).all(|stamp| lanes.follows(lane, stamp))
    }

    /// Stamps a resource that only this lane uses, where nothing needs ordering. Returns whether that was the case.
    #[inline(always)]
    pub(super) fn restamp(&mut self, access: Access, stamp: Stamp) -> bool {
        if !self.parts.is_empty() || (self.writer.lane != stamp.lane && self.writer != Stamp::default()) {
            return false;
        }
        match (access, &mut self.readers[..]) {
            (Access::Read, [reader]) if reader.lane == stamp.lane => *reader = stamp,
            (Access::Write, []) => self.writer = stamp,
            _ => return false,
        }
        true
    }

    /// Makes the work `stamp` wait for what it conflicts with, and puts it on record.
    pub(super) fn order(
        &mut self,
        lanes: &mut Lanes,
        bound: &Bound<'_>,
        access: Access,
        part: Part,
        stamp: Stamp,
    ) -> Result<()> {
        self.conflicts(access, part).try_for_each(|earlier| lanes.order(bound, stamp.lane, earlier))?;
        if part != Part::WHOLE {
            self.stamp_part(lanes, PartUse { part, access, stamp });
        } else if access == Access::Write {
            self.writer = stamp;
            self.readers.clear();
            self.parts.clear();
        } else {
            match self.readers.binary_search_by_key(&stamp.lane, |reader| reader.lane) {
                Ok(index) => self.readers[index] = stamp,
                Err(index) => self.readers.insert(index, stamp),
            }
            // Else a buffer that is only read from now on would never get back to `restamp`.
            self.parts.retain(|old| !lanes.is_complete(old.stamp));
        }
        Ok(())
    }

    fn stamp_part(&mut self, lanes: &Lanes, mut new: PartUse) {
        let given = new.part;
        self.parts.retain(|old| {
            // A wait is for all that a lane has by then, so its neighbouring parts lose nothing by sharing a stamp.
            let merges = (old.stamp.lane, old.access) == (new.stamp.lane, new.access) && old.part.touches(given);
            new.part = if merges { new.part.hull(old.part) } else { new.part };
            !(merges || (new.access == Access::Write && given.covers(old.part)))
        });
        self.parts.push(new);
        if !self.parts.len().is_multiple_of(MANY_PARTS) {
            return;
        }
        self.parts.retain(|old| !lanes.is_complete(old.stamp));
        if self.parts.len() > MANY_PARTS / 2 {
            self.parts.sort_unstable_by_key(|old| (old.stamp.lane, old.access, old.stamp.number));
            self.parts.dedup_by(|later, kept| {
                let merges = (later.stamp.lane, later.access) == (kept.stamp.lane, kept.access);
                if merges {
                    (kept.part, kept.stamp) = (kept.part.hull(later.part), later.stamp);
                }
                merges
            });
        }
    }
}
