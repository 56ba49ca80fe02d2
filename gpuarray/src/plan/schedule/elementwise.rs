//! The skeletons of work that reduces nothing across threads.

use super::{Choice, Loads, Packing, SHARED_BYTES, Scheduler, Skeleton, THREADS, count, floor_power_of_two};
use crate::dispatch::{Geometry, PACK_BYTES, WARP};
use crate::plan::affine::{Access, Var};
use crate::plan::kernel::Sharing;
use crate::plan::value::Id;

/// A map is compute-bound from this many operations, counting loads and scalars. One of 11 is still memory-bound.
const HEAVY_OPERATIONS: usize = 24;
/// Rows that a thread of a stencil takes.
const STRIP_HEIGHT: usize = 8;
/// In a shorter row, a block covers several rows without strips.
pub(super) const MIN_STRIP_PACKS: usize = 2 * WARP;
/// Registers that a strip's loads may fill.
const STRIP_REGISTERS: usize = 128;
/// A tile narrower than this leaves most of its threads idle.
const MIN_TILED_EXTENT: usize = 16;
/// Transposed operands go through a tile in packs if their elements add up to at most this size. A transposed add of
/// halves: 195 µs in packs, 240 µs an element at a time.
const MAX_PACKED_BYTES: usize = 2;
/// Blocks for each multiprocessor, which leave a thread registers for all its loads at once. A transposed add of odd
/// extents: 214 µs with this bound, 241 µs without.
const LIGHT_TILE_BLOCKS: usize = 4;

impl Scheduler<'_> {
    fn packs(&self, loads: &Loads) -> usize {
        let (elements, width) = (count(&self.kernel.kept), self.kernel.lane_var().extent);
        if loads.packing == Packing::Ragged {
            elements / width * loads.ragged_packs(width)
        } else {
            elements / loads.lanes
        }
    }

    /// A large map of many operations is compute-bound. Black-Scholes: 688 µs as a plain map, 675 with two packs a
    /// thread, 655 with `by_operation`, and 635 with both.
    pub(super) fn map(&self, mut loads: Loads) -> Choice {
        let has_loops = self.per_element.iter().any(|&id| !self.values[id].bound().is_empty());
        let is_heavy = self.per_element.len() >= HEAVY_OPERATIONS
            && self.room >= 2 * loads.lanes
            && !has_loops
            && loads.packing == Packing::Aligned
            && self.fills_device(4 * loads.lanes);
        if is_heavy {
            loads.unroll = loads.unroll.max(2);
        }
        let geometry = Geometry::linear(self.packs(&loads).div_ceil(THREADS * loads.unroll).max(1), THREADS);
        (Skeleton::Map { by_operation: is_heavy && loads.lanes > 1 }, loads, geometry)
    }

    pub(super) fn strips(&self, loads: &Loads) -> Option<Choice> {
        if loads.packing == Packing::Flat || !self.reads_neighbouring_rows(loads) {
            return None;
        }
        let copies = if loads.packing == Packing::Ragged { 2 } else { 1 };
        let registers = floor_power_of_two(STRIP_REGISTERS / (copies * loads.preloaded.len()));
        // Two rows share most of their loads, so they are worth their code.
        let unroll =
            (self.room / loads.lanes).max(self.room.min(2)).min((registers / loads.lanes).max(2)).min(STRIP_HEIGHT);
        let height = self.kernel.kept[self.kernel.kept.len() - 2].extent;
        let threads = self.packs(loads) / height * height.div_ceil(unroll);
        Some((
            Skeleton::Strips,
            Loads { unroll, ..loads.clone() },
            Geometry::linear(threads.div_ceil(THREADS), THREADS),
        ))
    }

    /// Whether two loads walk one array in step, a few rows apart.
    pub(super) fn reads_neighbouring_rows(&self, loads: &Loads) -> bool {
        let [.., down, along] = self.kernel.kept[..] else { return false };
        let accesses = || loads.preloaded.iter().filter_map(|&id| self.values[id].access());
        let neighbours = |a: &Access, b: &Access| {
            let (row, apart) = (a.at.finest_stride(&[down]), a.at.offset.abs_diff(b.at.offset));
            let in_step = a.place == b.place && a.at.terms() == b.at.terms() && a.at.finest_stride(&[along]) < row;
            in_step && apart > row / 2 && apart / row < STRIP_HEIGHT as u64
        };
        down.extent >= STRIP_HEIGHT
            && along.extent >= MIN_STRIP_PACKS * loads.lanes
            && accesses().any(|a| accesses().any(|b| neighbours(a, b)))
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

    /// Tiles, if some operand is transposed against the output.
    pub(super) fn tiles(&self, most_lanes: usize, loads: &Loads) -> Option<Choice> {
        let (kernel, along) = (self.kernel, self.kernel.lane_var());
        if kernel.sharing != Sharing::None || along.extent < MIN_TILED_EXTENT || kernel.outputs[0].indexed.is_some() {
            return None;
        }
        let (across, mut crossed) = self.crossing(along, &loads.preloaded)?;
        // As members of a struct, of which only the end is padded.
        let bytes = |ids: &[Id]| ids.iter().map(|&id| self.size(id)).sum::<usize>().next_multiple_of(self.size(ids[0]));
        // Padding adds half to the size of the flattest tile.
        while bytes(&crossed) * WARP * WARP * 3 / 2 > SHARED_BYTES {
            crossed.pop();
        }
        let light = bytes(&crossed) <= 4 && loads.preloaded.len() <= 3;
        let preloaded: Vec<Id> = loads.preloaded.iter().copied().filter(|id| !crossed.contains(id)).collect();

        let packs = light
            && loads.gathered.is_empty()
            && self.accesses(&loads.preloaded).iter().all(|(access, _)| access.edges.is_empty())
            && bytes(&crossed) <= MAX_PACKED_BYTES
            && [along, across].iter().all(|var| var.extent.is_multiple_of(most_lanes) && var.extent >= 2 * most_lanes)
            && self.are_aligned(&self.accesses(&crossed), across, most_lanes)
            && self.are_aligned(&self.moving(&preloaded), along, most_lanes);
        let lanes = if packs { most_lanes } else { 1 };
        // A transposed add takes 193 µs with either side length; the longer gives narrow types whole cache lines.
        let side = if light { (2 * WARP).max(8 * lanes) } else { WARP };
        let width = along.extent.next_power_of_two().min(side * side / across.extent.next_power_of_two().min(side));
        let height = across.extent.next_power_of_two().min(side * side / width).max(THREADS * lanes / width);
        let tiles = kernel.kept.iter().map(|&var| match var {
            _ if var == along => var.extent.div_ceil(width),
            _ if var == across => var.extent.div_ceil(height),
            _ => var.extent,
        });
        let (geometry, unroll) = (Geometry::linear(tiles.product(), THREADS), height * width / (lanes * THREADS));
        let loads = Loads { packing: Packing::Aligned, lanes, unroll, preloaded, gathered: Vec::new() };
        let blocks = light.then_some(LIGHT_TILE_BLOCKS);
        Some((Skeleton::Tiles { across, height, width, crossed, blocks }, loads, geometry))
    }
}
