//! The skeleton that reduces the columns and the rows of a matrix in one pass.

use super::reductions::BLOCKS_PER_MULTIPROCESSOR;
use super::{
    COLUMN_TOTAL_BYTES, MAX_UNROLL, REDUCE_BYTES, Schedule, Scheduler, Skeleton, Split, THREADS, count,
    floor_power_of_two,
};
use crate::dispatch::{DeviceFacts, Geometry, PACK_BYTES, Place, WARP};
use crate::plan::kernel::Kernel;

/// Threads that share the partial results of one row or column.
const MERGERS: usize = 8;

/// The pass of `both`, and the launch of `rows` that merges the partial totals which that leaves.
pub(in crate::plan) fn crossed(
    both: &Kernel,
    rows: &Kernel,
    facts: DeviceFacts,
    allocate: &mut dyn FnMut(usize) -> Place,
) -> [Schedule; 2] {
    let (pass, merge) = (Scheduler::new(both, facts), Scheduler::new(rows, facts));
    let (mut loads, height) = (pass.plain_loads(), count(&both.reduced));
    let most = pass.most_lanes(&loads, PACK_BYTES).min(floor_power_of_two(COLUMN_TOTAL_BYTES / pass.total_bytes()));
    loads.lanes = pass.aligned_lanes(most, &loads);
    loads.unroll = floor_power_of_two((REDUCE_BYTES / (pass.streamed_bytes().max(1) * loads.lanes)).min(MAX_UNROLL));
    let packs = count(&both.kept) / loads.lanes;
    let (blocks, warps, side) = (packs.div_ceil(THREADS), packs.div_ceil(WARP), THREADS / MERGERS);
    let (parts, span) = pass.parts(blocks, BLOCKS_PER_MULTIPROCESSOR, height, WARP, 2);
    let split = pass.split(parts, span, Geometry { grid: [packs.div_ceil(side), 1], block: [side, MERGERS] });

    let combine = Geometry { grid: [height.div_ceil(side), 1], block: [MERGERS, side] };
    let of_rows = merge.split(warps, 0, combine);
    let row_partials = allocate(of_rows.partials.expect("a row takes several warps").0);
    let of_rows = Skeleton::Rows(Split { given: Some(row_partials), ..of_rows });
    let mut schedules = [
        pass.finish((
            Skeleton::Cross { split, row_partials },
            loads,
            Geometry { grid: [blocks, parts], block: [THREADS, 1] },
        )),
        merge.finish((of_rows, merge.plain_loads(), Geometry { grid: [1, warps], ..combine })),
    ];
    // A partial result can hold an index.
    let wide = schedules.iter().any(|schedule| schedule.wide);
    schedules.iter_mut().for_each(|schedule| schedule.wide = wide);
    schedules
}
