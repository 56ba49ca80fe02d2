//! The last pass: chooses a kernel's skeleton, vector width and launch shape. Every timing in this folder is from an
//! H200, on the benchmarks' arrays. The emulator's choices are all in `serial`.

mod cross;
mod elementwise;
mod lines;
mod loops;
mod packing;
mod pairs;
mod reductions;
mod scatter;
mod serial;
mod skeleton;

pub(super) use cross::crossed;
pub(crate) use lines::LineSchedule;
pub(super) use lines::schedule_lines;
pub(crate) use skeleton::{Loads, Packing, Pairs, Schedule, Skeleton, Split, Table};

use super::affine::{count, volume};
use super::kernel::{Kernel, Sharing};
use super::value::{Id, Values};
use crate::dispatch::{DeviceFacts, Geometry, PACK_BYTES};

/// Threads in a block. 128 and 512 are within 3% on most workloads, but 512 slows a stencil from 418 to 497 µs.
const THREADS: usize = 256;
const MAX_UNROLL: usize = 8;
/// Bytes that a thread keeps in flight. Sums of rows of four: 165 µs with 16 bytes, 156 with 32, 157 with 64.
const MAP_BYTES: usize = 32;
/// The same for reductions. The argmax of each row: 86 µs with 32 bytes, 64 µs with 64.
const REDUCE_BYTES: usize = 64;
/// Totals that a thread holds for its neighbouring columns. Twice this takes over 100 registers.
const COLUMN_TOTAL_BYTES: usize = 64;
/// Operations in an unrolled body, past which compiling takes longer than unrolling can save.
const MAX_UNROLLED_OPERATIONS: usize = 512;
/// The threads that keep one multiprocessor busy.
const FILLING_THREADS: usize = 1024;
/// Shared memory that every device offers a block.
const SHARED_BYTES: usize = 48 << 10;
/// Indices are 32 bits wide below this, which leaves room for threads to count past the end.
const NARROW_LIMIT: i64 = (1 << 31) - INDEX_ROOM;
pub(crate) const INDEX_ROOM: i64 = 1 << 22;

fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

/// A skeleton, with its loads and its launch shape.
type Choice = (Skeleton, Loads, Geometry);

struct Scheduler<'k> {
    kernel: &'k Kernel,
    values: &'k Values,
    multiprocessors: usize,
    totals: Vec<Id>,
    /// The values that are computed for each element, as against once for a row.
    per_element: Vec<Id>,
    /// How many elements a thread's code may be unrolled for.
    room: usize,
}

pub(super) fn schedule(kernel: &Kernel, facts: DeviceFacts) -> Schedule {
    let scheduler = Scheduler::new(kernel, facts);
    let plain = || if facts.serial { scheduler.for_serial_device() } else { scheduler.for_gpu() };
    scheduler.finish(scheduler.loops(facts.serial).unwrap_or_else(plain))
}

impl<'k> Scheduler<'k> {
    fn new(kernel: &'k Kernel, DeviceFacts { multiprocessors, .. }: DeviceFacts) -> Self {
        let (values, all) = (&kernel.values, kernel.values.all(kernel.roots()));
        let totals: Vec<Id> = all.iter().copied().filter(|&id| values[id].is_total()).collect();
        let per_element =
            if kernel.writes_elements() { all } else { values.all(totals.iter().chain(&kernel.crossed).copied()) };
        let scheduler = Self { kernel, values, multiprocessors, totals, per_element, room: 0 };
        let operations = scheduler.per_element.iter().map(|&id| scheduler.repeats(id)).sum::<usize>().max(1);
        Self { room: floor_power_of_two(MAX_UNROLLED_OPERATIONS / operations), ..scheduler }
    }

    fn finish(&self, (skeleton, loads, geometry): Choice) -> Schedule {
        Schedule { skeleton, loads, geometry, wide: self.needs_wide_indices(&self.values.all(self.kernel.roots())) }
    }

    fn for_gpu(&self) -> Choice {
        let (sharing, mut loads) = (self.kernel.sharing, self.plain_loads());
        let mut most_lanes = self.most_lanes(&loads, PACK_BYTES);
        if sharing == Sharing::Columns {
            most_lanes = most_lanes.min(floor_power_of_two(COLUMN_TOTAL_BYTES / self.total_bytes()));
        }
        if let Some(choice) = self.pairs().or_else(|| self.tiles(most_lanes, &loads)) {
            return choice;
        }
        self.pack(most_lanes, &mut loads);
        self.gather_early(&mut loads);
        // A ragged load takes twice the registers.
        let is_light = sharing == Sharing::None || loads.packing == Packing::Ragged;
        let (lanes, in_flight) = (loads.lanes, if is_light { MAP_BYTES } else { REDUCE_BYTES });
        loads.unroll = match self.streamed_bytes() {
            0 if sharing == Sharing::None => 1,
            bytes => floor_power_of_two((in_flight / (bytes.max(1) * lanes)).min(MAX_UNROLL).min(self.room / lanes)),
        };
        match sharing {
            Sharing::None => self.scatter(&loads).or_else(|| self.strips(&loads)).unwrap_or_else(|| self.map(loads)),
            Sharing::Rows => self.rows(loads),
            Sharing::Columns => self.columns(loads),
            Sharing::Resident { .. } => self.resident(loads),
        }
    }

    fn size(&self, id: Id) -> usize {
        self.values[id].dtype.size()
    }

    fn total_bytes(&self) -> usize {
        self.totals.iter().map(|&id| self.size(id)).sum()
    }

    /// Whether a GPU is kept busy when each thread takes `elements` of the kept axes.
    fn fills_device(&self, elements: usize) -> bool {
        count(&self.kernel.kept) / elements >= self.multiprocessors * FILLING_THREADS
    }

    /// How often a value's code appears for one element, once short loops are unrolled.
    fn repeats(&self, id: Id) -> usize {
        let unrolled = self.values.free(id).iter().filter(|var| var.level > 0 && var.extent <= super::BUILT_IN_EXTENT);
        volume(unrolled.filter(|var| !var.is_step())).min(MAX_UNROLLED_OPERATIONS as f64) as usize
    }

    /// Bytes for one element that come from memory and not from a cache. Views of one array count once.
    fn streamed_bytes(&self) -> usize {
        let axes = || self.kernel.kept.iter().chain(&self.kernel.reduced).filter(|var| var.extent > 1);
        let mut by_place = foldhash::HashMap::default();
        for &id in &self.per_element {
            let free = self.values.free(id);
            if let Some(access) = self.values[id].access().filter(|_| axes().all(|var| free.contains(var))) {
                by_place.insert(access.place, self.size(id) * self.repeats(id));
            }
        }
        by_place.values().sum()
    }

    fn needs_wide_indices(&self, all: &[Id]) -> bool {
        let (values, kernel) = (self.values, self.kernel);
        let span = |(low, high): (i64, i64)| high.saturating_sub(low);
        let reach = |&id: &Id| match values[id].access() {
            // An edge rule can send an index anywhere on its axis.
            Some(access) => {
                let axes = access.edges.iter().map(|edge| edge.stride.abs().saturating_mul(3 * edge.extent as i64));
                axes.fold(span(access.at.range()), i64::saturating_add) / self.size(id) as i64
            }
            None => values[id].affine().map_or(0, |at| span(at.range())),
        };
        let stores = kernel.outputs.iter().map(|output| span(output.to.at.range()) / self.size(output.value) as i64);
        let loops = all.iter().flat_map(|&id| values[id].bound()).map(|var| var.extent);
        let counts = loops.chain([count(&kernel.kept), count(&kernel.reduced)]).map(|count| count as i64);
        all.iter().map(reach).chain(stores).chain(counts).any(|reach| reach >= NARROW_LIMIT)
    }
}
