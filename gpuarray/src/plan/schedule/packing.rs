//! How many neighbouring elements one access moves, and how those packs lie in memory.

use super::elementwise::MIN_STRIP_PACKS;
use super::{Loads, Packing, Scheduler, floor_power_of_two};
use crate::dispatch::PACK_BYTES;
use crate::plan::affine::{Access, Var};
use crate::plan::kernel::Sharing;
use crate::plan::value::{Id, Kind};

const MAX_LANES: usize = 16;
/// Narrower accesses do not fill the bus. Adding misaligned arrays an element at a time: 4,390 GB/s for floats, 2,750
/// GB/s for bytes.
const MIN_ACCESS_BYTES: usize = 4;
/// Over several axes, a map that moves single floats also spends its registers on addresses. Adding a row to 2^26
/// floats: 145 µs with single floats, 138 with ragged packs, 133 with flat ones. Stencils, reductions and maps over
/// five axes are quicker without those packs.
const MIN_MAP_ACCESS_BYTES: usize = 8;
const MAX_PACKED_RANK: usize = 3;
/// The two ends of a ragged row are stored an element at a time, so it needs this many packs.
const MIN_RAGGED_PACKS: usize = 16;

/// An access, and the size of its elements.
pub(super) type Moving<'a> = (&'a Access, usize);

/// `most`, and its halves down to 2.
fn widths(most: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(most), |lanes| Some(lanes / 2)).take_while(|&lanes| lanes > 1)
}

impl Scheduler<'_> {
    /// Loads of single elements. Every load outside a serial loop is issued before the arithmetic.
    pub(super) fn plain_loads(&self) -> Loads {
        let outside_loops =
            || self.per_element.iter().copied().filter(|&id| self.values.free(id).iter().all(|var| var.level == 0));
        let preloaded = outside_loops().filter(|&id| matches!(self.values[id].kind, Kind::Load(_))).collect();
        let gathered = outside_loops().filter(|&id| self.can_gather_early(id) && self.gathers_rows(id)).collect();
        Loads { packing: Packing::Aligned, lanes: 1, unroll: 1, preloaded, gathered }
    }

    /// Adds the gathers of single elements, so that a thread has several in flight.
    pub(super) fn gather_early(&self, loads: &mut Loads) {
        if loads.lanes == 1 {
            loads.gathered = self.per_element.iter().copied().filter(|&id| self.can_gather_early(id)).collect();
        }
    }

    fn can_gather_early(&self, id: Id) -> bool {
        let is_simple = |&id: &Id| !self.values[id].is_total() && self.values[id].bound().is_empty();
        matches!(self.values[id].kind, Kind::Gather { .. })
            && !matches!(self.kernel.sharing, Sharing::Resident { .. })
            && self.values.free(id).iter().all(|var| var.level == 0)
            && self.values.all([id]).iter().all(is_simple)
    }

    /// Whether `id` picks whole rows by its indices, and they all start at multiples of 16 bytes from the first.
    fn gathers_rows(&self, id: Id) -> bool {
        let (value, along) = (&self.values[id], self.kernel.lane_var());
        let Kind::Gather { ref access, ref strides } = value.kind else { return false };
        value.operands.iter().all(|&index| !self.values.free(index).contains(&along))
            && access.at.stride(along) == value.dtype.size() as i64
            && access.edges_along(along).count() == 0
            && strides.iter().all(|stride| stride % PACK_BYTES as i64 == 0)
    }

    pub(super) fn accesses(&self, ids: &[Id]) -> Vec<Moving<'_>> {
        ids.iter().filter_map(|&id| Some((self.values[id].access()?, self.size(id)))).collect()
    }

    fn stores(&self) -> Vec<Moving<'_>> {
        let outputs = self.kernel.outputs.iter().filter(|_| self.kernel.writes_elements());
        outputs.map(|output| (&output.to, self.size(output.value))).collect()
    }

    /// Those of `loads` and of the kernel's stores that differ from lane to lane.
    pub(super) fn moving(&self, loads: &[Id]) -> Vec<Moving<'_>> {
        let all = self.accesses(loads).into_iter().chain(self.stores());
        all.filter(|(access, _)| access.moves_along(self.kernel.lane_var())).collect()
    }

    fn all_moving(&self, loads: &Loads) -> Vec<Moving<'_>> {
        self.moving(&[&loads.preloaded[..], &loads.gathered].concat())
    }

    /// The lanes of a pack of up to `bytes`, if the layouts put nothing in its way.
    pub(super) fn most_lanes(&self, loads: &Loads, bytes: usize) -> usize {
        let (along, moving) = (self.kernel.lane_var(), self.all_moving(loads));
        // Reads made one lane at a time are coalesced only if neighbouring threads hold neighbouring elements.
        let piecemeal = |&id: &Id| {
            let is_packed = loads.preloaded.contains(&id) || loads.gathered.contains(&id);
            self.values.free(id).contains(&along) && self.values[id].access().is_some() && !is_packed
        };
        // A pack that stays off the ends of its axis is then a run of memory.
        let has_runs = |&(access, size): &Moving<'_>| {
            access.edges_along(along).enumerate().all(|(number, edge)| {
                let is_contiguous =
                    edge.index.stride(along) == 1 && [edge.stride, access.at.stride(along)] == [size as i64; 2];
                number == 0 && is_contiguous && edge.extent >= MAX_LANES
            })
        };
        if self.per_element.iter().any(piecemeal)
            || self.kernel.outputs.iter().any(|output| output.indexed.is_some())
            || !moving.iter().all(|moving| moving.1.is_power_of_two() && has_runs(moving))
        {
            return 1;
        }
        let widest = moving.iter().map(|&(_, size)| size).max().unwrap_or(PACK_BYTES);
        floor_power_of_two((bytes / widest).min(MAX_LANES)).min(4 * self.room)
    }

    /// Whether every pack of `lanes` along `along` starts at a multiple of its size, or of 16 bytes. One that can
    /// cross an edge is loaded from anywhere.
    pub(super) fn are_aligned(&self, moving: &[Moving<'_>], along: Var, lanes: usize) -> bool {
        moving.iter().filter(|(access, _)| access.edges_along(along).count() == 0).all(|&(access, size)| {
            access.at.stride(along) == size as i64 && self.kernel.is_aligned(access, along, lanes * size)
        })
    }

    pub(super) fn aligned_lanes(&self, most: usize, loads: &Loads) -> usize {
        let (kernel, moving) = (self.kernel, self.all_moving(loads));
        let has_tail = match kernel.sharing {
            Sharing::None => kernel.kept.len() == 1,
            Sharing::Rows => kernel.reduced.len() == 1,
            _ => false,
        };
        let fits = |&lanes: &usize| has_tail || kernel.lane_var().extent.is_multiple_of(lanes);
        widths(most).filter(fits).find(|&lanes| self.are_aligned(&moving, kernel.lane_var(), lanes)).unwrap_or(1)
    }

    pub(super) fn pack(&self, most: usize, loads: &mut Loads) {
        let (kernel, moving) = (self.kernel, self.all_moving(loads));
        loads.lanes = self.aligned_lanes(most, loads);
        let widest = moving.iter().map(|&(_, size)| size).max().unwrap_or(PACK_BYTES);
        let is_stencil = kernel.sharing == Sharing::None && self.reads_neighbouring_rows(loads);
        if is_stencil && loads.lanes == 1 && most > 1 && widest == MIN_ACCESS_BYTES && self.stores_pairs(loads) {
            loads.lanes = 2;
        }
        let is_plain_map =
            kernel.sharing == Sharing::None && !is_stencil && (2..=MAX_PACKED_RANK).contains(&kernel.kept.len());
        if loads.lanes * widest >= if is_plain_map { MIN_MAP_ACCESS_BYTES } else { MIN_ACCESS_BYTES }
            || loads.lanes == most
            || !loads.gathered.is_empty()
        {
            return;
        }
        let ragged = self.ragged_lanes(&moving, most).filter(|lanes| lanes * widest > MIN_ACCESS_BYTES);
        if let Some(lanes) = ragged {
            (loads.packing, loads.lanes) = (Packing::Ragged, lanes);
        } else if let Some(dense) = self.flat_loads(&loads.preloaded, most) {
            (loads.packing, loads.lanes, loads.preloaded) = (Packing::Flat, most, dense);
        }
    }

    /// Whether the outputs allow two lanes. A load that is not aligned for them then reads its elements one by one.
    fn stores_pairs(&self, loads: &Loads) -> bool {
        let along = self.kernel.lane_var();
        let is_contiguous = |&(access, size): &Moving<'_>| access.at.stride(along) == size as i64;
        along.extent.is_multiple_of(2)
            && along.extent >= 2 * MIN_STRIP_PACKS
            && loads.gathered.is_empty()
            && self.are_aligned(&self.stores(), along, 2)
            && self.moving(&loads.preloaded).iter().all(is_contiguous)
    }

    fn ragged_lanes(&self, moving: &[Moving<'_>], most: usize) -> Option<usize> {
        let along = self.kernel.lane_var();
        let packs = match self.kernel.sharing {
            Sharing::None => MIN_RAGGED_PACKS,
            Sharing::Rows if self.kernel.reduced.len() == 1 => 1,
            // Column sums of bytes, with an odd width: 132 µs an element at a time, 225 µs in ragged packs.
            _ => return None,
        };
        let contiguous = moving.iter().all(|(access, size)| access.at.stride(along).unsigned_abs() == *size as u64);
        let stores_forwards = self.stores().iter().all(|(access, _)| access.at.stride(along) > 0);
        widths(most).find(|lanes| contiguous && stores_forwards && along.extent >= packs * lanes)
    }

    /// The loads that are dense like the outputs, if all others are broadcast, and so come from a cache.
    fn flat_loads(&self, preloaded: &[Id], lanes: usize) -> Option<Vec<Id>> {
        let is_dense =
            |&(access, size): &Moving<'_>| self.kernel.is_dense(access, &self.kernel.kept, size, lanes * size);
        let whole: Vec<Id> =
            preloaded.iter().copied().filter(|&id| self.values.free(id).len() == self.kernel.kept.len()).collect();
        let all_dense = self.accesses(&whole).iter().chain(&self.stores()).all(is_dense);
        (self.kernel.sharing == Sharing::None && all_dense).then_some(whole)
    }
}
