//! How many neighbouring elements one access moves, and how those packs lie in memory.

use super::elementwise::MIN_STRIP_PACKS;
use super::floor_power_of_two;
use crate::dispatch::PACK_BYTES;
use crate::plan::Plan;
use crate::plan::affine::{Access, Var};
use crate::plan::kernel::{Kernel, Packing, Schedule, Sharing};
use crate::plan::value::{Id, Kind};

/// A cache line, for a serial device to fill its vector registers from.
const SERIAL_PACK_BYTES: usize = 64;
const MAX_LANES: usize = 16;
/// Narrower accesses do not fill the bus. Adding misaligned arrays one element at a time reaches 4,390 GB/s with floats,
/// and 2,750 with bytes.
const MIN_ACCESS_BYTES: usize = 4;
/// Over several axes, one float at a time also spends its registers on addresses. Adding a row to 2^26 floats takes 145 us
/// so, and 138 in ragged packs or 133 in flat ones. Stencils and reductions are quicker without, and so are five axes.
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

impl Plan {
    pub(super) fn loads(&self, ids: &[Id]) -> Vec<Moving<'_>> {
        ids.iter().filter_map(|&id| Some((self.values[id].access()?, self.values[id].dtype.size()))).collect()
    }

    fn stores<'a>(&self, kernel: &'a Kernel) -> Vec<Moving<'a>> {
        let outputs = kernel.outputs.iter().filter(|_| kernel.writes_elements());
        outputs.map(|output| (&output.to, self.values[output.value].dtype.size())).collect()
    }

    /// Those of `loads` and of the kernel's stores that differ from lane to lane.
    pub(super) fn moving<'a>(&'a self, kernel: &'a Kernel, loads: &[Id]) -> Vec<Moving<'a>> {
        let all = self.loads(loads).into_iter().chain(self.stores(kernel));
        all.filter(|(access, _)| access.at.stride(kernel.lane_var()) != 0).collect()
    }

    /// Whether `id` picks whole rows by an index, and they all start at multiples of 16 bytes from the first.
    pub(super) fn gathers_rows(&self, kernel: &Kernel, id: Id) -> bool {
        let (value, along) = (&self.values[id], kernel.lane_var());
        let Kind::Gather { ref access, stride, .. } = value.kind else { return false };
        kernel.sharing == Sharing::None
            && self.values.free(id).iter().all(|var| var.level == 0)
            && !self.values.free(value.operands[0]).contains(&along)
            && access.at.stride(along) == value.dtype.size() as i64
            && stride % PACK_BYTES as i64 == 0
    }

    /// The lanes of a pack if the layouts put nothing in its way.
    pub(super) fn most_lanes(&self, kernel: &Kernel, per_element: &[Id], schedule: &Schedule) -> usize {
        let packed = [&schedule.preloaded[..], &schedule.gathered].concat();
        // Reads made one lane at a time are coalesced only if neighbouring threads hold neighbouring elements.
        let piecemeal = |&id: &Id| {
            let moves = self.values.free(id).contains(&kernel.lane_var());
            moves && self.values[id].access().is_some() && !packed.contains(&id)
        };
        let sizes: Vec<usize> = self.moving(kernel, &packed).into_iter().map(|(_, size)| size).collect();
        if per_element.iter().any(piecemeal)
            || kernel.outputs.iter().any(|output| output.indexed.is_some())
            || !sizes.iter().all(|size| size.is_power_of_two())
        {
            return 1;
        }
        let pack = if self.facts.serial { SERIAL_PACK_BYTES } else { PACK_BYTES };
        floor_power_of_two((pack / sizes.into_iter().max().unwrap_or(PACK_BYTES)).min(MAX_LANES))
    }

    /// Whether every pack of `lanes` along `along` starts at a multiple of its size, or of 16 bytes.
    pub(super) fn are_aligned(&self, moving: &[Moving<'_>], along: Var, lanes: usize) -> bool {
        moving.iter().all(|&(access, size)| {
            access.at.stride(along) == size as i64 && self.is_aligned(access, along, lanes * size)
        })
    }

    pub(super) fn pack(&self, kernel: &Kernel, most: usize, schedule: &mut Schedule) {
        let along = kernel.lane_var();
        let moving = self.moving(kernel, &[&schedule.preloaded[..], &schedule.gathered].concat());
        let has_tail = match kernel.sharing {
            Sharing::None => kernel.kept.len() == 1,
            Sharing::Rows => kernel.reduced.len() == 1,
            _ => false,
        };
        let fits = |&lanes: &usize| has_tail || along.extent.is_multiple_of(lanes);
        schedule.lanes = widths(most).filter(fits).find(|&lanes| self.are_aligned(&moving, along, lanes)).unwrap_or(1);

        let widest = moving.iter().map(|&(_, size)| size).max().unwrap_or(PACK_BYTES);
        let is_stencil = kernel.sharing == Sharing::None && self.reads_neighbouring_rows(kernel, schedule);
        if is_stencil
            && schedule.lanes == 1
            && most > 1
            && widest == MIN_ACCESS_BYTES
            && self.stores_pairs(kernel, schedule)
        {
            schedule.lanes = 2;
        }
        let is_plain_map =
            kernel.sharing == Sharing::None && !is_stencil && (2..=MAX_PACKED_RANK).contains(&kernel.kept.len());
        if self.facts.serial
            || schedule.lanes * widest >= if is_plain_map { MIN_MAP_ACCESS_BYTES } else { MIN_ACCESS_BYTES }
            || schedule.lanes == most
            || !schedule.gathered.is_empty()
        {
            return;
        }
        let ragged = self.ragged_lanes(kernel, &moving, most).filter(|lanes| lanes * widest > MIN_ACCESS_BYTES);
        if let Some(lanes) = ragged {
            (schedule.packing, schedule.lanes) = (Packing::Ragged, lanes);
        } else if let Some(dense) = self.flat_loads(kernel, &schedule.preloaded, most) {
            (schedule.packing, schedule.lanes, schedule.preloaded) = (Packing::Flat, most, dense);
        }
    }

    /// Whether the outputs allow two lanes. A load that is not aligned for them then reads its elements one by one.
    fn stores_pairs(&self, kernel: &Kernel, schedule: &Schedule) -> bool {
        let along = kernel.lane_var();
        let is_contiguous = |&(access, size): &Moving<'_>| access.at.stride(along) == size as i64;
        along.extent.is_multiple_of(2)
            && along.extent >= 2 * MIN_STRIP_PACKS
            && schedule.gathered.is_empty()
            && self.are_aligned(&self.stores(kernel), along, 2)
            && self.moving(kernel, &schedule.preloaded).iter().all(is_contiguous)
    }

    fn ragged_lanes(&self, kernel: &Kernel, moving: &[Moving<'_>], most: usize) -> Option<usize> {
        let along = kernel.lane_var();
        let packs = match kernel.sharing {
            Sharing::None => MIN_RAGGED_PACKS,
            Sharing::Rows if kernel.reduced.len() == 1 => 1,
            // Summing odd columns of bytes takes 132 us one at a time, and 225 in ragged packs.
            _ => return None,
        };
        let contiguous = moving.iter().all(|(access, size)| access.at.stride(along).unsigned_abs() == *size as u64);
        let stores_forwards = self.stores(kernel).iter().all(|(access, _)| access.at.stride(along) > 0);
        widths(most).find(|lanes| contiguous && stores_forwards && along.extent >= packs * lanes)
    }

    /// The loads that are dense like the outputs, if all others are broadcast, and so come from a cache.
    fn flat_loads(&self, kernel: &Kernel, preloaded: &[Id], lanes: usize) -> Option<Vec<Id>> {
        let is_dense = |&(access, size): &Moving<'_>| self.is_dense(access, &kernel.kept, size, lanes * size);
        let whole: Vec<Id> =
            preloaded.iter().copied().filter(|&id| self.values.free(id).len() == kernel.kept.len()).collect();
        let all_dense = self.loads(&whole).iter().chain(&self.stores(kernel)).all(is_dense);
        (kernel.sharing == Sharing::None && all_dense).then_some(whole)
    }
}
