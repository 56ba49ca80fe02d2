//! Chooses a kernel's skeleton, vector width and launch shape. Measurements are on an H200 with 2^27 floats.

use super::Plan;
use super::affine::{Access, Var, volume};
use super::folds::{RESIDENT_THREADS, resident_items};
use super::kernel::{Kernel, Schedule, Sharing, Skeleton, Split};
use super::value::{Id, Kind};
use crate::dispatch::Geometry;
use crate::expr::Recorder;

const WARP: usize = 32;
/// 128 and 512 are within 3% on most workloads, and 512 takes a stencil from 418 to 497 us.
const THREADS: usize = 256;
/// The widest access of a GPU thread.
const PACK_BYTES: usize = 16;
/// A cache line, for a serial device to fill its vector registers from.
const SERIAL_PACK_BYTES: usize = 64;
const MAX_LANES: usize = 16;
const MAX_UNROLL: usize = 8;
/// Bytes that a thread keeps in flight. Summing rows of four takes 165 us with 16, 156 with 32 and 157 with 64.
const MAP_BYTES: usize = 32;
/// Summing columns takes 135 us with 32, 129 with 64 and 130 with 128.
const REDUCE_BYTES: usize = 64;
/// Operations in an unrolled body, past which compiling takes longer than unrolling can save.
const MAX_UNROLLED_OPERATIONS: usize = 512;
/// A reduction with fewer blocks than this for each multiprocessor splits its rows. Summing columns takes
/// 129 us with 8 or 32, and 145 with 128.
const BLOCKS_PER_MULTIPROCESSOR: usize = 32;
/// A thread makes at least this many rounds before a second launch to combine the parts pays.
const MIN_ROUNDS: usize = 4;
const SERIAL_MIN_ROUNDS: usize = 1024;
/// Rows that a thread of a stencil takes.
const STRIP_HEIGHT: usize = 8;
/// A tile narrower than this leaves most of its threads idle.
const MIN_TILED_EXTENT: usize = 16;
/// Shared memory that every device offers a block.
const SHARED_BYTES: usize = 48 << 10;
/// The most that a partial result takes for one total: a complex double, or a value and its position.
const STATE_BYTES: usize = 16;
/// Indices are 32 bits wide below this, which leaves room for threads to count past the end.
const NARROW_LIMIT: i64 = (1 << 31) - (1 << 22);

fn count(vars: &[Var]) -> usize {
    vars.iter().map(|var| var.extent).product()
}

fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

/// `room` is how many elements a thread's code may be unrolled for.
fn strip(kernel: &Kernel, room: usize, schedule: &mut Schedule) {
    // A thread holds at most 128 loaded values.
    let registers = floor_power_of_two(128 / schedule.preloaded.len());
    schedule.unroll = (room.min(registers) / schedule.lanes).clamp(1, STRIP_HEIGHT);
    let height = kernel.kept[kernel.kept.len() - 2].extent;
    let packs = count(&kernel.kept) / height * height.div_ceil(schedule.unroll) / schedule.lanes;
    schedule.geometry = Geometry::linear(packs.div_ceil(THREADS), THREADS);
    schedule.skeleton = Skeleton::Strips;
}

impl Plan {
    pub(super) fn schedule(&mut self, kernel: &Kernel) -> Schedule {
        let all = self.values.all(kernel.roots());
        let totals: Vec<Id> =
            all.iter().copied().filter(|&id| matches!(self.values[id].kind, Kind::Total(_))).collect();
        let per_element = if kernel.writes_elements() { all.clone() } else { self.values.all(totals.iter().copied()) };
        let is_plain_load = |&id: &Id| {
            matches!(self.values[id].kind, Kind::Load(_)) && self.values.free(id).iter().all(|var| var.level == 0)
        };
        let preloaded: Vec<Id> = per_element.iter().copied().filter(is_plain_load).collect();

        let operations = per_element.iter().map(|&id| self.repeats(id)).sum::<usize>().max(1);
        let room = floor_power_of_two(MAX_UNROLLED_OPERATIONS / operations);
        let lanes = self.lanes(kernel, &per_element, &preloaded).min(4 * room);
        let in_flight = if kernel.sharing == Sharing::None { MAP_BYTES } else { REDUCE_BYTES };
        let unroll = match self.streamed_bytes(kernel, &per_element) {
            _ if self.facts.serial => 1,
            0 if kernel.sharing == Sharing::None => 1,
            bytes => floor_power_of_two((in_flight / (bytes.max(1) * lanes)).min(MAX_UNROLL).min(room / lanes)),
        };

        let geometry = Geometry::linear((count(&kernel.kept) / lanes).div_ceil(THREADS * unroll).max(1), THREADS);
        let wide = self.needs_wide_indices(kernel, &all);
        let mut schedule =
            Schedule { skeleton: Skeleton::Map, lanes, unroll, threads: THREADS, wide, preloaded, geometry };
        match kernel.sharing {
            Sharing::None if self.reads_neighbouring_rows(kernel, &schedule) => strip(kernel, room, &mut schedule),
            Sharing::None => self.tile(kernel, &mut schedule),
            Sharing::Rows => self.share_rows(kernel, totals.len(), &mut schedule),
            Sharing::Columns => self.share_columns(kernel, totals.len(), &mut schedule),
            Sharing::Resident { .. } => self.hold_rows(kernel, &mut schedule),
        }
        schedule
    }

    /// How often a value's code appears for one element, once short loops are unrolled.
    fn repeats(&self, id: Id) -> usize {
        let unrolled = self.values.free(id).iter().filter(|var| var.level > 0 && var.extent <= super::BUILT_IN_EXTENT);
        volume(unrolled).min(MAX_UNROLLED_OPERATIONS as f64) as usize
    }

    /// The most neighbouring elements that every access can move at once, or leave to one scalar.
    fn lanes(&self, kernel: &Kernel, per_element: &[Id], preloaded: &[Id]) -> usize {
        let along = kernel.lane_var();
        // Reads made one lane at a time are coalesced only if neighbouring threads hold neighbouring elements.
        let piecemeal = |id: &Id| {
            self.values[*id].access().is_some() && !preloaded.contains(id) && self.values.free(*id).contains(&along)
        };
        if per_element.iter().any(piecemeal) || kernel.outputs.iter().any(|output| output.indexed.is_some()) {
            return 1;
        }
        let size = |id: Id| self.values[id].dtype.size();
        let loads = preloaded.iter().filter_map(|&id| Some((self.values[id].access()?, size(id))));
        let stores = kernel.outputs.iter().map(|output| (&output.to, size(output.value)));
        let mut moving: Vec<(&Access, usize)> = loads.chain(stores.filter(|_| kernel.writes_elements())).collect();
        moving.retain(|(access, _)| access.at.stride(along) != 0);

        let has_tail = match kernel.sharing {
            Sharing::None => kernel.kept.len() == 1,
            Sharing::Rows => kernel.reduced.len() == 1,
            _ => false,
        };
        let works = |&lanes: &usize| {
            (has_tail || along.extent.is_multiple_of(lanes))
                && moving.iter().all(|&(access, size)| {
                    size.is_power_of_two()
                        && access.at.stride(along) == size as i64
                        && self.alignment(access, Some(along)) >= PACK_BYTES.min(lanes * size)
                })
        };
        let pack = if self.facts.serial { SERIAL_PACK_BYTES } else { PACK_BYTES };
        let widest = moving.iter().map(|(_, size)| *size).max().unwrap_or(PACK_BYTES);
        let most = floor_power_of_two((pack / widest).min(MAX_LANES));
        std::iter::successors(Some(most), |lanes| (*lanes > 2).then_some(lanes / 2)).find(works).unwrap_or(1)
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

    /// Whether two loads walk one array in step, a few rows apart.
    fn reads_neighbouring_rows(&self, kernel: &Kernel, schedule: &Schedule) -> bool {
        let [.., down, along] = kernel.kept[..] else { return false };
        let loads = || schedule.preloaded.iter().filter_map(|&id| self.values[id].access());
        let neighbours = |a: &Access, b: &Access| {
            let (row, apart) = (a.at.finest_stride(&[down]), a.at.offset.abs_diff(b.at.offset));
            let in_step = a.place == b.place && a.at.terms() == b.at.terms() && a.at.finest_stride(&[along]) < row;
            in_step && apart > row / 2 && apart / row < STRIP_HEIGHT as u64
        };
        !self.facts.serial
            && down.extent >= STRIP_HEIGHT
            && along.extent >= 2 * WARP * schedule.lanes
            && loads().any(|a| loads().any(|b| neighbours(a, b)))
    }

    /// Switches to tiles if some operand is transposed against the output.
    fn tile(&self, kernel: &Kernel, schedule: &mut Schedule) {
        let along = kernel.lane_var();
        if self.facts.serial || along.extent < MIN_TILED_EXTENT || kernel.outputs[0].indexed.is_some() {
            return;
        }
        let size = |id: Id| self.values[id].dtype.size();
        let crossing = |id: Id| {
            let at = self.values[id].affine()?;
            let &(finest, stride) = at.terms().iter().min_by_key(|term| term.1.unsigned_abs())?;
            let crosses = stride.unsigned_abs() < at.stride(along).unsigned_abs() && size(id).is_power_of_two();
            (crosses && finest.extent >= MIN_TILED_EXTENT && size(id) <= PACK_BYTES).then_some(finest)
        };
        let Some(across) = schedule.preloaded.iter().find_map(|&id| crossing(id)) else { return };
        let mut crossed: Vec<Id> =
            schedule.preloaded.iter().copied().filter(|&id| crossing(id) == Some(across)).collect();
        // As members of a struct, widest first, so that only its end is padded.
        crossed.sort_by_key(|&id| std::cmp::Reverse(size(id)));
        let bytes = |ids: &[Id]| ids.iter().map(|&id| size(id)).sum::<usize>().next_multiple_of(size(ids[0]));
        while bytes(&crossed) * WARP * (WARP + 1) > SHARED_BYTES {
            crossed.pop();
        }
        let light = bytes(&crossed) <= 4 && schedule.preloaded.len() <= 3;
        // A transposed add takes 193 us with either side; the wider one gives narrow types whole cache lines.
        let side = if light { 2 * WARP } else { WARP };
        let tiles =
            kernel.kept.iter().map(|&var| var.extent.div_ceil(if var == along || var == across { side } else { 1 }));
        schedule.preloaded.retain(|id| !crossed.contains(id));
        schedule.geometry = Geometry { grid: [tiles.product(), 1], block: [side, THREADS / side] };
        (schedule.lanes, schedule.unroll) = (1, side * side / THREADS);
        schedule.skeleton = Skeleton::Tiles { across, side, crossed };
    }

    /// Into how many parts to cut `steps` accesses, of which a block makes `round` at a time, and each part's span.
    fn parts(&self, blocks: usize, steps: usize, round: usize) -> (usize, usize) {
        let wanted = self.facts.multiprocessors * BLOCKS_PER_MULTIPROCESSOR / blocks;
        let rounds = if self.facts.serial { SERIAL_MIN_ROUNDS } else { MIN_ROUNDS };
        let parts = wanted.min(steps / (round * rounds)).clamp(1, u16::MAX.into());
        let span = steps.div_ceil(parts).next_multiple_of(round).max(1);
        (steps.div_ceil(span).max(1), span)
    }

    fn split(&mut self, kernel: &Kernel, totals: usize, (parts, span): (usize, usize), combine: Geometry) -> Split {
        let bytes = parts * count(&kernel.kept) * totals * STATE_BYTES;
        Split { span, partials: (parts > 1).then(|| (self.allocate(bytes), combine)) }
    }

    fn share_rows(&mut self, kernel: &Kernel, totals: usize, schedule: &mut Schedule) {
        let (rows, packs) = (count(&kernel.kept), count(&kernel.reduced) / schedule.lanes);
        let geometry = |steps: usize| {
            let width = if self.facts.serial { 1 } else { steps.next_power_of_two().min(THREADS) };
            let height = match self.facts.serial {
                true => (rows / (self.facts.multiprocessors * BLOCKS_PER_MULTIPROCESSOR)).clamp(1, THREADS),
                false => THREADS / width,
            };
            Geometry { grid: [rows.div_ceil(height), 1], block: [width, height] }
        };
        schedule.geometry = geometry(packs.div_ceil(schedule.unroll));
        let parts = self.parts(schedule.geometry.grid[0], packs, schedule.geometry.block[0] * schedule.unroll);
        schedule.geometry.grid[1] = parts.0;
        let combine = geometry(parts.0);
        schedule.skeleton = Skeleton::Rows(self.split(kernel, totals, parts, combine));
    }

    fn share_columns(&mut self, kernel: &Kernel, totals: usize, schedule: &mut Schedule) {
        let (packs, steps) = (count(&kernel.kept) / schedule.lanes, count(&kernel.reduced));
        let fills_device = packs >= self.facts.multiprocessors * BLOCKS_PER_MULTIPROCESSOR * WARP;
        let geometry = |rounds: usize, narrowest: usize| {
            let deepest = if self.facts.serial || fills_device { 1 } else { THREADS / packs.min(narrowest) };
            let depth = floor_power_of_two(deepest.min(rounds));
            let width = packs.min(if self.facts.serial { WARP } else { THREADS / depth });
            Geometry { grid: [packs.div_ceil(width), 1], block: [width, depth] }
        };
        schedule.geometry = geometry(steps / schedule.unroll, WARP);
        let parts = self.parts(schedule.geometry.grid[0], steps, schedule.geometry.block[1] * schedule.unroll);
        schedule.geometry.grid[1] = parts.0;
        // The partial results are few and cached, so many short chains of loads matter more than wide rows.
        let combine = geometry(parts.0, WARP / 4);
        schedule.skeleton = Skeleton::Columns(self.split(kernel, totals, parts, combine));
    }

    fn hold_rows(&self, kernel: &Kernel, schedule: &mut Schedule) {
        let (rows, packs) = (count(&kernel.kept), count(&kernel.reduced) / schedule.lanes);
        let moving = schedule.preloaded.iter().filter(|&&id| self.values.free(id).contains(&kernel.lane_var()));
        let items = resident_items(moving.map(|&id| self.values[id].dtype.size()).sum());
        // A short row still goes to 8 threads, which read whole sectors.
        let preferred = (items / schedule.lanes).min(packs.div_ceil(8).next_power_of_two());
        schedule.unroll = preferred.max(packs.div_ceil(RESIDENT_THREADS).next_power_of_two());
        let needed = packs.div_ceil(schedule.unroll);
        let width = if needed <= WARP { needed.next_power_of_two() } else { needed.next_multiple_of(WARP) };
        let height = (THREADS / width).max(1);
        schedule.threads = if width <= THREADS { THREADS } else { RESIDENT_THREADS };
        schedule.geometry = Geometry { grid: [rows.div_ceil(height), 1], block: [width, height] };
        schedule.skeleton = Skeleton::Resident;
    }
}
