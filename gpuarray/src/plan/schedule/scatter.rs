//! The skeletons of additions at indices, which combine equal indices before they reach memory. Minima and
//! maxima go the same way.

use super::{Choice, Loads, SHARED_BYTES, Scheduler, Skeleton, THREADS, Table, count};
use crate::dispatch::{Geometry, WARP};
use crate::dtype::class;
use crate::expr::Combine;
use crate::plan::kernel::{Indexed, Output};

/// With fewer additions than this, contention is negligible.
const MIN_ADDITIONS: usize = 2048;
/// The sizes in which a block's bins come.
const BIN_BYTES: [usize; 2] = [16 << 10, SHARED_BYTES];
/// A block adds its bins to the output at the end, which must be the smaller part of its work.
const MIN_ADDS_PER_BIN: usize = 4;
/// Blocks for each multiprocessor.
const BLOCKS: usize = 8;
/// A hashed table, and the most additions that go through it: a longer sum would lose its small terms.
const HASHED_SLOTS: usize = 1024;
const MAX_HASHED_SPAN: usize = 8192;
/// The most rows that a thread adds up, if the device is full even so.
const MAX_HEIGHT: usize = 64;

impl Scheduler<'_> {
    /// The output, if it is many additions whose indices can be equal.
    fn contended(&self) -> Option<(&Output, Indexed)> {
        let [ref output @ Output { indexed: Some(indexed), .. }] = self.kernel.outputs[..] else { return None };
        let varies = !self.values.free(indexed.index).is_empty();
        let combines = indexed.mode.combine != Combine::Overwrite;
        (combines && varies && count(&self.kernel.kept) >= MIN_ADDITIONS).then_some((output, indexed))
    }

    pub(super) fn scatter(&self, loads: &Loads) -> Option<Choice> {
        let ((output, indexed), additions) = (self.contended()?, count(&self.kernel.kept));
        let (along, round) = (self.kernel.lane_var(), THREADS * loads.unroll);
        let has_runs = self.values.free(indexed.index).contains(&along);
        let (table, span, combines_runs) = match self.bins(output, indexed, round) {
            // A shared-memory atomic adds integers in one instruction, but floats in a retry loop that contention prolongs.
            Some((table, blocks)) => {
                let loops = indexed.mode.combine == Combine::Add && self.values[output.value].dtype.is(class::INEXACT);
                (table, additions.div_ceil(blocks), has_runs && loops)
            }
            None if !has_runs && along.extent >= WARP => {
                let height = (additions / (self.multiprocessors * BLOCKS * THREADS)).clamp(loads.unroll, MAX_HEIGHT);
                return self.scatter_strips(loads, height);
            }
            None => {
                let span = additions.div_ceil(self.multiprocessors * BLOCKS).min(MAX_HASHED_SPAN);
                (Table::Hashed { capacity: HASHED_SLOTS }, span, has_runs)
            }
        };
        let span = span.next_multiple_of(round);
        let geometry = Geometry::linear(additions.div_ceil(span), THREADS);
        Some((Skeleton::Scatter { table, span, combines_runs }, loads.clone(), geometry))
    }

    /// A table with room for the whole output, and how many blocks have one, if many values are added to a few places.
    fn bins(&self, output: &Output, indexed: Indexed, round: usize) -> Option<(Table, usize)> {
        let (size, (low, high)) = (self.size(output.value), output.to.at.range());
        let forwards = low == output.to.at.offset && indexed.stride >= 0 && indexed.extent > 0;
        if size < 4 || !forwards {
            return None;
        }
        let used = (high - low + indexed.stride * (indexed.extent as i64 - 1)) as usize / size + 1;
        let bytes = BIN_BYTES.into_iter().find(|&bytes| used * size <= bytes)?;
        let worthwhile = count(&self.kernel.kept) / (used * MIN_ADDS_PER_BIN).max(round);
        let table = Table::Dense { used, capacity: bytes / size };
        (worthwhile >= self.multiprocessors).then_some((table, worthwhile.min(self.multiprocessors * BLOCKS)))
    }

    pub(super) fn scatter_strips(&self, loads: &Loads, height: usize) -> Option<Choice> {
        let (_, indexed) = self.contended()?;
        let down = *self.values.free(indexed.index).iter().max_by_key(|var| var.extent)?;
        let height = height.next_multiple_of(loads.unroll);
        let threads = count(&self.kernel.kept) / down.extent * down.extent.div_ceil(height);
        Some((
            Skeleton::ScatterStrips { down, height },
            loads.clone(),
            Geometry::linear(threads.div_ceil(THREADS), THREADS),
        ))
    }
}
