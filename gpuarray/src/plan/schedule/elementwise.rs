//! The skeletons of work that reduces nothing across threads.

use super::{THREADS, count, floor_power_of_two};
use crate::dispatch::{Geometry, PACK_BYTES, WARP};
use crate::expr::Scatter;
use crate::plan::Plan;
use crate::plan::affine::{Access, Var};
use crate::plan::kernel::{Kernel, Output, Packing, Schedule, Skeleton};
use crate::plan::value::Id;

/// Counting loads and scalars. A chain of 11 is bound by memory, and gains nothing.
const HEAVY_OPERATIONS: usize = 24;
/// Rows that a thread of a stencil takes.
const STRIP_HEIGHT: usize = 8;
/// In a shorter row, a block covers several rows without strips.
pub(super) const MIN_STRIP_PACKS: usize = 2 * WARP;
/// Registers that a strip's loads may fill.
const STRIP_REGISTERS: usize = 128;
/// A tile narrower than this leaves most of its threads idle.
const MIN_TILED_EXTENT: usize = 16;
/// Crossed elements of up to this size together go through a tile in packs. A transposed add of halves takes 195 us so,
/// and 240 one at a time.
const MAX_PACKED_BYTES: usize = 2;
/// With registers for all its loads at once, a transposed add of odd extents takes 214 us in place of 241.
const LIGHT_TILE_BLOCKS: usize = 4;
/// Shared memory that every device offers a block.
const SHARED_BYTES: usize = 48 << 10;
/// The sizes in which a block's bins come.
const BIN_BYTES: [usize; 2] = [16 << 10, SHARED_BYTES];
/// A block adds its bins to the output at the end, which must be the smaller part of its work.
const MIN_ADDS_PER_BIN: usize = 4;
/// For each multiprocessor.
const BINNED_BLOCKS: usize = 8;

impl Plan {
    /// `room` is how many elements a thread's code may be unrolled for.
    pub(super) fn map_or_strips(&self, kernel: &Kernel, per_element: &[Id], room: usize, schedule: &mut Schedule) {
        let width = kernel.lane_var().extent;
        let packs = match schedule.packing {
            Packing::Ragged => count(&kernel.kept) / width * schedule.ragged_packs(width),
            _ => count(&kernel.kept) / schedule.lanes,
        };
        if self.add_to_bins(kernel, schedule) {
            return;
        }
        if schedule.packing == Packing::Flat || !self.reads_neighbouring_rows(kernel, schedule) {
            self.spare_instructions(kernel, per_element, room, schedule);
            schedule.geometry = Geometry::linear(packs.div_ceil(THREADS * schedule.unroll).max(1), THREADS);
            return;
        }
        let copies = if schedule.packing == Packing::Ragged { 2 } else { 1 };
        let registers = floor_power_of_two(STRIP_REGISTERS / (copies * schedule.preloaded.len()));
        schedule.unroll = (room / schedule.lanes).min((registers / schedule.lanes).max(2)).clamp(1, STRIP_HEIGHT);
        let height = kernel.kept[kernel.kept.len() - 2].extent;
        let threads = packs / height * height.div_ceil(schedule.unroll);
        schedule.geometry = Geometry::linear(threads.div_ceil(THREADS), THREADS);
        schedule.skeleton = Skeleton::Strips;
    }

    /// A large map of many operations is bound by its instructions. Black-Scholes takes 688 us as any other map, 675 with
    /// two packs a thread, 655 an operation at a time, and 635 with both.
    fn spare_instructions(&self, kernel: &Kernel, per_element: &[Id], room: usize, schedule: &mut Schedule) {
        let has_loops = per_element.iter().any(|&id| !self.values[id].bound().is_empty());
        let is_heavy = per_element.len() >= HEAVY_OPERATIONS && room >= 2 * schedule.lanes;
        if is_heavy
            && !has_loops
            && schedule.packing == Packing::Aligned
            && self.fills_device(kernel, 4 * schedule.lanes)
        {
            schedule.unroll = schedule.unroll.max(2);
            schedule.by_operation = schedule.lanes > 1;
        }
    }

    /// Chooses bins, and says so, if many values are added to a few places.
    fn add_to_bins(&self, kernel: &Kernel, schedule: &mut Schedule) -> bool {
        let [Output { value, ref to, indexed: Some(indexed) }] = kernel.outputs[..] else { return false };
        let (size, (low, high)) = (self.values[value].dtype.size(), to.at.range());
        let forwards = low == to.at.offset && indexed.stride >= 0 && indexed.extent > 0;
        if self.facts.serial || indexed.mode == Scatter::Put || size < 4 || !forwards {
            return false;
        }
        let used = (high - low + indexed.stride * (indexed.extent as i64 - 1)) as usize / size + 1;
        let Some(bytes) = BIN_BYTES.into_iter().find(|&bytes| used * size <= bytes) else { return false };
        let worthwhile = count(&kernel.kept) / (used * MIN_ADDS_PER_BIN).max(THREADS * schedule.unroll);
        if worthwhile < self.facts.multiprocessors {
            return false;
        }
        let blocks = worthwhile.min(self.facts.multiprocessors * BINNED_BLOCKS);
        schedule.geometry = Geometry::linear(blocks, THREADS);
        schedule.skeleton = Skeleton::Bins { used, capacity: bytes / size };
        true
    }

    /// Whether two loads walk one array in step, a few rows apart.
    pub(super) fn reads_neighbouring_rows(&self, kernel: &Kernel, schedule: &Schedule) -> bool {
        let [.., down, along] = kernel.kept[..] else { return false };
        let loads = || schedule.preloaded.iter().filter_map(|&id| self.values[id].access());
        let neighbours = |a: &Access, b: &Access| {
            let (row, apart) = (a.at.finest_stride(&[down]), a.at.offset.abs_diff(b.at.offset));
            let in_step = a.place == b.place && a.at.terms() == b.at.terms() && a.at.finest_stride(&[along]) < row;
            in_step && apart > row / 2 && apart / row < STRIP_HEIGHT as u64
        };
        !self.facts.serial
            && down.extent >= STRIP_HEIGHT
            && along.extent >= MIN_STRIP_PACKS * schedule.lanes
            && loads().any(|a| loads().any(|b| neighbours(a, b)))
    }

    /// The axis along which some loads are contiguous, if it is not the outputs'; and those loads, widest first.
    fn crossing(&self, along: Var, preloaded: &[Id]) -> Option<(Var, Vec<Id>)> {
        let size = |id: Id| self.values[id].dtype.size();
        let crossing = |id: Id| {
            let at = self.values[id].affine()?;
            let &(finest, stride) = at.terms().iter().min_by_key(|term| term.1.unsigned_abs())?;
            let crosses = stride.unsigned_abs() < at.stride(along).unsigned_abs() && size(id).is_power_of_two();
            let fills_tile = finest.extent >= MIN_TILED_EXTENT || along.extent >= THREADS;
            (crosses && fills_tile && size(id) <= PACK_BYTES).then_some(finest)
        };
        let across = preloaded.iter().find_map(|&id| crossing(id))?;
        let mut crossed: Vec<Id> = preloaded.iter().copied().filter(|&id| crossing(id) == Some(across)).collect();
        crossed.sort_by_key(|&id| std::cmp::Reverse(size(id)));
        Some((across, crossed))
    }

    /// Chooses tiles, and says so, if some operand is transposed against the output.
    pub(super) fn tile(&self, kernel: &Kernel, most_lanes: usize, schedule: &mut Schedule) -> bool {
        let along = kernel.lane_var();
        if self.facts.serial || along.extent < MIN_TILED_EXTENT || kernel.outputs[0].indexed.is_some() {
            return false;
        }
        let Some((across, mut crossed)) = self.crossing(along, &schedule.preloaded) else { return false };
        let size = |id: Id| self.values[id].dtype.size();
        // As members of a struct, of which only the end is padded.
        let bytes = |ids: &[Id]| ids.iter().map(|&id| size(id)).sum::<usize>().next_multiple_of(size(ids[0]));
        // The flattest tile has half as much again in padding.
        while bytes(&crossed) * WARP * WARP * 3 / 2 > SHARED_BYTES {
            crossed.pop();
        }
        let light = bytes(&crossed) <= 4 && schedule.preloaded.len() <= 3;
        schedule.preloaded.retain(|id| !crossed.contains(id));

        let packs = light
            && schedule.gathered.is_empty()
            && bytes(&crossed) <= MAX_PACKED_BYTES
            && [along, across].iter().all(|var| var.extent.is_multiple_of(most_lanes) && var.extent >= 2 * most_lanes)
            && self.are_aligned(&self.loads(&crossed), across, most_lanes)
            && self.are_aligned(&self.moving(kernel, &schedule.preloaded), along, most_lanes);
        let lanes = if packs { most_lanes } else { 1 };
        // A transposed add takes 193 us with either side; the wider one gives narrow types whole cache lines.
        let side = if light { (2 * WARP).max(8 * lanes) } else { WARP };
        let width = along.extent.next_power_of_two().min(side * side / across.extent.next_power_of_two().min(side));
        let height = across.extent.next_power_of_two().min(side * side / width).max(THREADS * lanes / width);
        let tiles = kernel.kept.iter().map(|&var| match var {
            _ if var == along => var.extent.div_ceil(width),
            _ if var == across => var.extent.div_ceil(height),
            _ => var.extent,
        });
        schedule.geometry = Geometry::linear(tiles.product(), THREADS);
        (schedule.lanes, schedule.unroll) = (lanes, height * width / (lanes * THREADS));
        schedule.blocks = light.then_some(LIGHT_TILE_BLOCKS);
        schedule.skeleton = Skeleton::Tiles { across, height, width, crossed };
        true
    }
}
