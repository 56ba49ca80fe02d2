//! The skeletons in which threads share a reduction.

use super::{COLUMN_TOTAL_BYTES, MAX_UNROLL, THREADS, count, floor_power_of_two};
use crate::dispatch::{Geometry, PACK_BYTES, WARP};
use crate::expr::Recorder;
use crate::plan::Plan;
use crate::plan::affine::Var;
use crate::plan::folds::{BUILT_IN_EXTENT, MANY_ROWS, RESIDENT_THREADS, resident_items};
use crate::plan::kernel::{Kernel, Schedule, Skeleton, Split};
use crate::plan::value::Id;

/// A reduction with fewer blocks than this for each multiprocessor splits its rows. A variance takes 75 us
/// with 32, and 69 with 16 or 8; the greatest of many bytes 66, 67 and 81.
const BLOCKS_PER_MULTIPROCESSOR: usize = 16;
/// A plain sum of few columns in whole packs does better as one wave of so many blocks, with twice the loads in flight
/// and so many packs side by side: 122 us in place of 128.
const ONE_WAVE_BLOCKS: usize = 4;
const ONE_WAVE_WIDTH: usize = 64;
/// What a thread may hold of each column when it takes a pair of them.
const MAX_HELD_BYTES: usize = 64;
/// A thread makes at least this many rounds before a second launch to combine the parts pays.
const MIN_ROUNDS: usize = 4;
const SERIAL_MIN_ROUNDS: usize = 1024;
/// A short resident row still goes to this many threads, which read whole sectors.
const MIN_RESIDENT_WIDTH: usize = 8;
/// What a thread holds of a resident row that a block of the usual size can hold: bytes, and at most so many elements.
const USUAL_RESIDENT_BYTES: usize = 64;
const USUAL_RESIDENT_ITEMS: usize = 32;

impl Plan {
    /// Into how many parts to cut `steps` accesses, of which `threads` make `unroll` at a time, and each part's span.
    fn parts(&self, schedule: &Schedule, steps: usize, threads: usize) -> (usize, usize) {
        let (blocks, round) = (schedule.geometry.grid[0], threads * schedule.unroll);
        let wanted = self.facts.multiprocessors * schedule.blocks.unwrap_or(BLOCKS_PER_MULTIPROCESSOR) / blocks;
        let rounds = if self.facts.serial { SERIAL_MIN_ROUNDS } else { MIN_ROUNDS };
        let parts = wanted.min(steps / (round * rounds)).clamp(1, u16::MAX.into());
        let span = steps.div_ceil(parts).next_multiple_of(round).max(1);
        (steps.div_ceil(span).max(1), span)
    }

    fn split(&mut self, kernel: &Kernel, totals: &[Id], (parts, span): (usize, usize), combine: Geometry) -> Split {
        let state: usize = totals.iter().map(|&total| self.values[total].state_bytes()).sum();
        let bytes = parts * count(&kernel.kept) * state;
        Split { span, partials: (parts > 1).then(|| (self.allocate(bytes), combine)) }
    }

    pub(super) fn share_rows(&mut self, kernel: &Kernel, totals: &[Id], schedule: &mut Schedule) {
        let (rows, packs) = (count(&kernel.kept), count(&kernel.reduced) / schedule.lanes);
        if rows as f64 >= MANY_ROWS {
            schedule.unroll = schedule.unroll.min(packs.next_power_of_two());
        }
        let geometry = |steps: usize| {
            let width = if self.facts.serial { 1 } else { steps.next_power_of_two().min(THREADS) };
            let height = match self.facts.serial {
                true => (rows / (self.facts.multiprocessors * BLOCKS_PER_MULTIPROCESSOR)).clamp(1, THREADS),
                false => THREADS / width,
            };
            Geometry { grid: [rows.div_ceil(height), 1], block: [width, height] }
        };
        schedule.geometry = geometry(packs.div_ceil(schedule.unroll));
        let parts = self.parts(schedule, packs, schedule.geometry.block[0]);
        schedule.geometry.grid[1] = parts.0;
        let combine = geometry(parts.0);
        schedule.skeleton = Skeleton::Rows(self.split(kernel, totals, parts, combine));
    }

    /// Gives a thread two columns if it holds what is their own in registers, and each step reads the same for both.
    /// The nearest of 64 centres takes 82 us so, 99 with one column and 83 with four.
    pub(super) fn pair_columns(&self, kernel: &Kernel, totals: &[Id], per_element: &[Id], schedule: &mut Schedule) {
        let (along, values) = (kernel.lane_var(), &self.values);
        let reads = per_element.iter().copied().filter(|&id| values[id].access().is_some());
        let own: Vec<Id> = reads.filter(|&id| values.free(id).contains(&along)).collect();
        let is_held = |id: &Id| {
            let stays = |var: &Var| !kernel.reduced.contains(var) && (var.level == 0 || var.extent <= BUILT_IN_EXTENT);
            !schedule.preloaded.contains(id) && values.free(*id).iter().all(stays)
        };
        let held: usize = own.iter().map(|&id| values[id].dtype.size() * self.repeats(id)).sum();
        let total_bytes: usize = totals.iter().map(|&id| values[id].dtype.size()).sum();
        if schedule.lanes == 1
            && own.iter().all(is_held)
            && (1..=MAX_HELD_BYTES).contains(&held)
            && 2 * total_bytes <= COLUMN_TOTAL_BYTES
            && along.extent.is_multiple_of(2)
            && self.fills_device(kernel, 2)
        {
            (schedule.lanes, schedule.unroll) = (2, 1);
        }
    }

    pub(super) fn share_columns(&mut self, kernel: &Kernel, totals: &[Id], room: usize, schedule: &mut Schedule) {
        let (packs, steps) = (count(&kernel.kept) / schedule.lanes, count(&kernel.reduced));
        // Then no threads need to share a column.
        let fills_device = self.fills_device(kernel, schedule.lanes);
        let one_wave = !self.facts.serial
            && matches!(*totals, [total] if self.values[total].state_bytes() <= PACK_BYTES)
            && matches!(self.loads(&schedule.preloaded)[..], [(_, size)] if 2 * size * schedule.lanes >= PACK_BYTES)
            && schedule.lanes > 1
            && room >= MAX_UNROLL * schedule.lanes
            && packs <= self.facts.multiprocessors * ONE_WAVE_BLOCKS * ONE_WAVE_WIDTH;
        if one_wave {
            (schedule.unroll, schedule.blocks) = (MAX_UNROLL, Some(ONE_WAVE_BLOCKS));
        }
        let geometry = |rounds: usize, narrowest: usize| {
            let deepest = if self.facts.serial || fills_device { 1 } else { THREADS / packs.min(narrowest) };
            let depth = floor_power_of_two(deepest.min(rounds));
            let width = packs.min(if self.facts.serial { WARP } else { THREADS / depth });
            Geometry { grid: [packs.div_ceil(width), 1], block: [width, depth] }
        };
        schedule.geometry = geometry(steps / schedule.unroll, if one_wave { ONE_WAVE_WIDTH } else { WARP });
        let parts = self.parts(schedule, steps, schedule.geometry.block[1]);
        schedule.geometry.grid[1] = parts.0;
        // The partial results are few and cached, so many short chains of loads matter more than wide rows.
        let combine = geometry(parts.0, WARP / 4);
        schedule.skeleton = Skeleton::Columns(self.split(kernel, totals, parts, combine));
    }

    pub(super) fn hold_rows(&self, kernel: &Kernel, totals: &[Id], schedule: &mut Schedule) {
        let (rows, packs) = (count(&kernel.kept), count(&kernel.reduced) / schedule.lanes);
        let reduced = self.values.all(totals.iter().copied());
        let (held, late): (Vec<Id>, Vec<Id>) = schedule.preloaded.iter().partition(|id| reduced.contains(id));
        let moving = held.iter().filter(|&&id| self.values.free(id).contains(&kernel.lane_var()));
        let bytes: usize = moving.map(|&id| self.values[id].dtype.size()).sum();
        let threads_for = |items: usize| packs.div_ceil((items / schedule.lanes).max(1));
        let needed = match threads_for((USUAL_RESIDENT_BYTES / bytes.max(1)).min(USUAL_RESIDENT_ITEMS)) {
            needed if needed <= THREADS => needed,
            _ => threads_for(resident_items(bytes)),
        };
        if needed > RESIDENT_THREADS {
            schedule.threads = RESIDENT_THREADS;
            schedule.geometry = Geometry::linear(rows, RESIDENT_THREADS);
            schedule.skeleton = Skeleton::Passes;
            return;
        }
        let needed = needed.max(packs.min(MIN_RESIDENT_WIDTH));
        let width = if needed <= WARP { needed.next_power_of_two() } else { needed.next_multiple_of(WARP) };
        let height = (THREADS / width).max(1);
        schedule.unroll = packs.div_ceil(width);
        schedule.threads = if width <= THREADS { THREADS } else { RESIDENT_THREADS };
        schedule.geometry = Geometry { grid: [rows.div_ceil(height), 1], block: [width, height] };
        schedule.skeleton = Skeleton::Resident { late };
    }
}
