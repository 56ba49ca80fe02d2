//! The skeletons in which threads share a reduction.

use super::{
    COLUMN_TOTAL_BYTES, Choice, Loads, MAX_UNROLL, Scheduler, Skeleton, Split, THREADS, count, floor_power_of_two,
};
use crate::dispatch::{Geometry, PACK_BYTES, WARP};
use crate::plan::affine::Var;
use crate::plan::partition::{BUILT_IN_EXTENT, MANY_ROWS, RESIDENT_THREADS, resident_items};
use crate::plan::value::Id;

/// A reduction with fewer blocks than this for each multiprocessor splits its rows. With 32, 16 and 8 blocks, a
/// variance takes 75, 69 and 69 µs, and the maximum of many bytes 66, 67 and 81 µs.
pub(super) const BLOCKS_PER_MULTIPROCESSOR: usize = 16;
/// A plain sum of few columns in whole packs runs as one wave: this many blocks for each multiprocessor, each
/// `ONE_WAVE_WIDTH` packs wide, with twice the loads in flight. That takes 122 µs, against 128 µs otherwise.
const ONE_WAVE_BLOCKS: usize = 4;
const ONE_WAVE_WIDTH: usize = 64;
/// What a thread may hold of each column when it takes a pair of them.
const MAX_HELD_BYTES: usize = 64;
/// A thread makes at least this many rounds before a second launch to combine the parts pays.
const MIN_ROUNDS: usize = 4;
/// A short resident row still goes to this many threads, which read whole sectors.
const MIN_RESIDENT_WIDTH: usize = 8;
/// The most bytes and elements that a thread holds of a resident row, if the row fits a block of the usual size.
const USUAL_RESIDENT_BYTES: usize = 64;
const USUAL_RESIDENT_ITEMS: usize = 32;

impl Scheduler<'_> {
    /// Into how many parts to split `steps` accesses, and each part's span. A block makes `round` accesses in a round,
    /// and at least `rounds` rounds. Each part has `blocks` blocks, and the aim is `wanted` blocks for each
    /// multiprocessor.
    pub(super) fn parts(
        &self,
        blocks: usize,
        wanted: usize,
        steps: usize,
        round: usize,
        rounds: usize,
    ) -> (usize, usize) {
        let parts = (self.multiprocessors * wanted / blocks).min(steps / (round * rounds)).clamp(1, u16::MAX.into());
        let span = steps.div_ceil(parts).next_multiple_of(round).max(1);
        (steps.div_ceil(span).max(1), span)
    }

    pub(super) fn split(&self, parts: usize, span: usize, combine: Geometry) -> Split {
        let state: usize = self.totals.iter().map(|&total| self.values[total].state_bytes()).sum();
        let partials = (parts > 1).then(|| (parts * count(&self.kernel.kept) * state, combine));
        Split { span, partials, given: None, is_serial: false }
    }

    pub(super) fn rows(&self, mut loads: Loads) -> Choice {
        let (rows, packs) = (count(&self.kernel.kept), count(&self.kernel.reduced) / loads.lanes);
        if rows as f64 >= MANY_ROWS {
            loads.unroll = loads.unroll.min(packs.next_power_of_two());
        }
        let geometry = |steps: usize| {
            let width = steps.next_power_of_two().min(THREADS);
            Geometry { grid: [rows.div_ceil(THREADS / width), 1], block: [width, THREADS / width] }
        };
        let Geometry { grid: [blocks, _], block } = geometry(packs.div_ceil(loads.unroll));
        let (parts, span) = self.parts(blocks, BLOCKS_PER_MULTIPROCESSOR, packs, block[0] * loads.unroll, MIN_ROUNDS);
        (Skeleton::Rows(self.split(parts, span, geometry(parts))), loads, Geometry { grid: [blocks, parts], block })
    }

    /// Whether a thread should take two columns: it keeps each column's own operands in registers, and the two share
    /// every other load. The nearest of 64 centres: 99 µs with one column a thread, 82 with two, 83 with four.
    fn pairs_columns(&self, loads: &Loads) -> bool {
        let (kernel, along, values) = (self.kernel, self.kernel.lane_var(), self.values);
        let reads = self.per_element.iter().copied().filter(|&id| values[id].access().is_some());
        let own: Vec<Id> = reads.filter(|&id| values.free(id).contains(&along)).collect();
        let is_held = |id: &Id| {
            let stays = |var: &Var| !kernel.reduced.contains(var) && (var.level == 0 || var.extent <= BUILT_IN_EXTENT);
            !loads.preloaded.contains(id) && values.free(*id).iter().all(stays)
        };
        let held: usize = own.iter().map(|&id| self.size(id) * self.repeats(id)).sum();
        loads.lanes == 1
            && loads.gathered.is_empty()
            && own.iter().all(is_held)
            && (1..=MAX_HELD_BYTES).contains(&held)
            && 2 * self.total_bytes() <= COLUMN_TOTAL_BYTES
            && (along.extent.is_multiple_of(2) || kernel.kept.len() == 1 && !kernel.has_effects())
            && self.fills_device(2)
    }

    pub(super) fn columns(&self, mut loads: Loads) -> Choice {
        if self.pairs_columns(&loads) {
            (loads.lanes, loads.unroll) = (2, 1);
        }
        let (packs, steps) = (count(&self.kernel.kept).div_ceil(loads.lanes), count(&self.kernel.reduced));
        // Then no threads need to share a column.
        let fills_device = self.fills_device(loads.lanes);
        let one_wave = matches!(*self.totals, [total] if self.values[total].state_bytes() <= PACK_BYTES)
            && matches!(self.accesses(&loads.preloaded)[..], [(_, size)] if 2 * size * loads.lanes >= PACK_BYTES)
            && loads.lanes > 1
            && loads.gathered.is_empty()
            && self.room >= MAX_UNROLL * loads.lanes
            && packs <= self.multiprocessors * ONE_WAVE_BLOCKS * ONE_WAVE_WIDTH;
        if one_wave {
            loads.unroll = MAX_UNROLL;
        }
        let geometry = |rounds: usize, narrowest: usize| {
            let deepest = if fills_device { 1 } else { THREADS / packs.min(narrowest) };
            let depth = floor_power_of_two(deepest.min(rounds));
            let width = packs.min(THREADS / depth);
            Geometry { grid: [packs.div_ceil(width), 1], block: [width, depth] }
        };
        let Geometry { grid, block } = geometry(steps / loads.unroll, if one_wave { ONE_WAVE_WIDTH } else { WARP });
        let blocks = one_wave.then_some(ONE_WAVE_BLOCKS);
        let wanted = blocks.unwrap_or(BLOCKS_PER_MULTIPROCESSOR);
        let (parts, span) = self.parts(grid[0], wanted, steps, block[1] * loads.unroll, MIN_ROUNDS);
        // The partial results are few and cached, so short chains of loads matter more than wide rows.
        let split = self.split(parts, span, geometry(parts, WARP / 4));
        (Skeleton::Columns { split, blocks }, loads, Geometry { grid: [grid[0], parts], block })
    }

    pub(super) fn resident(&self, mut loads: Loads) -> Choice {
        let (rows, packs) = (count(&self.kernel.kept), count(&self.kernel.reduced) / loads.lanes);
        let reduced = self.values.all(self.totals.iter().copied());
        let (held, late): (Vec<Id>, Vec<Id>) = loads.preloaded.iter().partition(|id| reduced.contains(id));
        let moving = held.iter().filter(|&&id| self.values.free(id).contains(&self.kernel.lane_var()));
        let bytes: usize = moving.map(|&id| self.size(id)).sum();
        let threads_for = |items: usize| packs.div_ceil((items / loads.lanes).max(1));
        let needed = match threads_for((USUAL_RESIDENT_BYTES / bytes.max(1)).min(USUAL_RESIDENT_ITEMS)) {
            needed if needed <= THREADS => needed,
            _ => threads_for(resident_items(bytes)),
        };
        if needed > RESIDENT_THREADS {
            return (Skeleton::Passes { threads: RESIDENT_THREADS }, loads, Geometry::linear(rows, RESIDENT_THREADS));
        }
        let needed = needed.max(packs.min(MIN_RESIDENT_WIDTH));
        let width = if needed <= WARP { needed.next_power_of_two() } else { needed.next_multiple_of(WARP) };
        let (height, threads) = ((THREADS / width).max(1), if width <= THREADS { THREADS } else { RESIDENT_THREADS });
        loads.unroll = packs.div_ceil(width);
        (
            Skeleton::Resident { late, threads },
            loads,
            Geometry { grid: [rows.div_ceil(height), 1], block: [width, height] },
        )
    }
}
