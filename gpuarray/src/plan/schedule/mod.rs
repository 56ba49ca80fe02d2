//! Chooses a kernel's skeleton, vector width and launch shape. Measurements are on an H200, with the benchmarks' arrays.

mod elementwise;
mod packing;
mod reductions;

use super::Plan;
use super::affine::{count, volume};
use super::kernel::{Kernel, Packing, Schedule, Sharing, Skeleton};
use super::value::{Id, Kind};
use crate::dispatch::Geometry;

/// 128 and 512 are within 3% on most workloads, and 512 takes a stencil from 418 to 497 us.
const THREADS: usize = 256;
const MAX_UNROLL: usize = 8;
/// Bytes that a thread keeps in flight. Summing rows of four takes 165 us with 16, 156 with 32 and 157 with 64.
const MAP_BYTES: usize = 32;
/// Finding each row's argmax takes 86 us with 32, and 64 with 64.
const REDUCE_BYTES: usize = 64;
/// Totals that a thread holds for its neighbouring columns. Twice this takes over 100 registers.
const COLUMN_TOTAL_BYTES: usize = 64;
/// Operations in an unrolled body, past which compiling takes longer than unrolling can save.
const MAX_UNROLLED_OPERATIONS: usize = 512;
/// For each multiprocessor.
const FILLING_THREADS: usize = 1024;
/// Indices are 32 bits wide below this, which leaves room for threads to count past the end.
const NARROW_LIMIT: i64 = (1 << 31) - INDEX_ROOM;
pub(crate) const INDEX_ROOM: i64 = 1 << 22;

fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

impl Plan {
    pub(super) fn schedule(&mut self, kernel: &Kernel) -> Schedule {
        let all = self.values.all(kernel.roots());
        let totals: Vec<Id> = all.iter().copied().filter(|&id| self.values[id].is_total()).collect();
        let per_element = if kernel.writes_elements() { all.clone() } else { self.values.all(totals.iter().copied()) };
        let is_plain_load = |&id: &Id| {
            matches!(self.values[id].kind, Kind::Load(_)) && self.values.free(id).iter().all(|var| var.level == 0)
        };
        let mut schedule = Schedule {
            skeleton: Skeleton::Map,
            packing: Packing::Aligned,
            lanes: 1,
            unroll: 1,
            by_operation: false,
            threads: THREADS,
            blocks: None,
            wide: self.needs_wide_indices(kernel, &all),
            preloaded: per_element.iter().copied().filter(is_plain_load).collect(),
            gathered: Vec::new(),
            geometry: Geometry::linear(1, THREADS),
        };

        let operations = per_element.iter().map(|&id| self.repeats(id)).sum::<usize>().max(1);
        // How many elements a thread's code may be unrolled for.
        let room = floor_power_of_two(MAX_UNROLLED_OPERATIONS / operations);
        schedule.gathered = per_element.iter().copied().filter(|&id| self.gathers_rows(kernel, id)).collect();
        let mut most_lanes = self.most_lanes(kernel, &per_element, &schedule).min(4 * room);
        if kernel.sharing == Sharing::Columns && !self.facts.serial {
            let bytes: usize = totals.iter().map(|&id| self.values[id].dtype.size()).sum();
            most_lanes = most_lanes.min(floor_power_of_two(COLUMN_TOTAL_BYTES / bytes));
        }
        if kernel.sharing == Sharing::None && self.tile(kernel, most_lanes, &mut schedule) {
            return schedule;
        }
        self.pack(kernel, most_lanes, &mut schedule);
        // A ragged load takes twice the registers.
        let is_light = kernel.sharing == Sharing::None || schedule.packing == Packing::Ragged;
        let (lanes, in_flight) = (schedule.lanes, if is_light { MAP_BYTES } else { REDUCE_BYTES });
        schedule.unroll = match self.streamed_bytes(kernel, &per_element) {
            _ if self.facts.serial => 1,
            0 if kernel.sharing == Sharing::None => 1,
            bytes => floor_power_of_two((in_flight / (bytes.max(1) * lanes)).min(MAX_UNROLL).min(room / lanes)),
        };
        match kernel.sharing {
            Sharing::None => self.map_or_strips(kernel, &per_element, room, &mut schedule),
            Sharing::Rows => self.share_rows(kernel, &totals, &mut schedule),
            Sharing::Columns => {
                self.pair_columns(kernel, &totals, &per_element, &mut schedule);
                self.share_columns(kernel, &totals, room, &mut schedule)
            }
            Sharing::Resident { .. } => self.hold_rows(kernel, &totals, &mut schedule),
        }
        schedule
    }

    /// Whether a GPU is kept busy when each thread takes `elements` of the kept axes.
    fn fills_device(&self, kernel: &Kernel, elements: usize) -> bool {
        !self.facts.serial && count(&kernel.kept) / elements >= self.facts.multiprocessors * FILLING_THREADS
    }

    /// How often a value's code appears for one element, once short loops are unrolled.
    fn repeats(&self, id: Id) -> usize {
        let unrolled = self.values.free(id).iter().filter(|var| var.level > 0 && var.extent <= super::BUILT_IN_EXTENT);
        volume(unrolled).min(MAX_UNROLLED_OPERATIONS as f64) as usize
    }

    /// Bytes for one element that come from memory and not from a cache. Views of one array count once.
    fn streamed_bytes(&self, kernel: &Kernel, per_element: &[Id]) -> usize {
        let axes = || kernel.kept.iter().chain(&kernel.reduced).filter(|var| var.extent > 1);
        let mut by_place = foldhash::HashMap::default();
        for &id in per_element {
            let free = self.values.free(id);
            if let Some(access) = self.values[id].access().filter(|_| axes().all(|var| free.contains(var))) {
                by_place.insert(access.place, self.values[id].dtype.size() * self.repeats(id));
            }
        }
        by_place.values().sum()
    }

    fn needs_wide_indices(&self, kernel: &Kernel, all: &[Id]) -> bool {
        let unit = |id: Id| if self.values[id].access().is_some() { self.values[id].dtype.size() } else { 1 };
        let reads = all.iter().filter_map(|&id| Some((self.values[id].affine()?, unit(id))));
        let stores = kernel.outputs.iter().map(|output| (&output.to.at, self.values[output.value].dtype.size()));
        let spans = reads.chain(stores).map(|(at, unit)| (at.range().1 - at.range().0) / unit as i64);
        let loops = all.iter().flat_map(|&id| self.values[id].bound()).map(|var| var.extent);
        let counts = loops.chain([count(&kernel.kept), count(&kernel.reduced)]).map(|count| count as i64);
        spans.chain(counts).any(|reach| reach >= NARROW_LIMIT)
    }
}
