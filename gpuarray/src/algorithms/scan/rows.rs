//! Scans along the last axis: one launch, which reads and writes each element once.

use super::{STATE, Scan};
use crate::algorithms::kernel::{KernelTemplate, MAILBOX};
use crate::dispatch::{Arguments, Geometry, PACK_BYTES, WARP};
use crate::expr::{Recorder, Tensor};
use crate::layout::count;

// A tile waits for those before it, so speed follows the bytes that a multiprocessor holds meanwhile. The sum of 2^27
// f32 on an H200, where a copy takes 275 µs, by threads x rounds x blocks: 512 x 8 x 2 takes 361 µs, 256 x 8 x 4 371,
// 256 x 8 x 3 390, 256 x 4 x 6 448.
const THREADS: usize = 512;
const MAX_ROUNDS: usize = 8;
/// Blocks that the registers of one multiprocessor must hold.
const BLOCKS: usize = 2;
/// A block prefetches the tile of the block that starts this share of a wave later. The scan takes 354 µs with no
/// prefetch, 325 with a quarter, 330 with a half and 410 with a whole wave.
const WAVE_DIVISOR: usize = 4;
/// Entries of the tree that make one of the next level: one for each lane of the warp that merges them.
const FAN_IN: usize = WARP;

pub(super) fn record(plan: &mut dyn Recorder, scan: &Scan, values: &Tensor, result: &Tensor, length: usize) {
    let sizes = [values.dtype.size(), result.dtype.size()];
    let widest = sizes[0].max(sizes[1]);
    let lanes = if sizes.iter().all(|size| size.is_power_of_two()) { (PACK_BYTES / widest).max(1) } else { 1 };
    // A thread keeps its elements in registers until the tiles before it have reported.
    let rounds = (MAX_ROUNDS * PACK_BYTES / (lanes * widest.max(scan.state_bytes).max(size_of::<u32>()))).max(1);
    let rounds = rounds.min(MAX_ROUNDS);
    let tile = THREADS * rounds * lanes;

    let count = count(&result.shape);
    let padding = if scan.reverse { count.next_multiple_of(lanes) - count } else { 0 };
    let tiles = (count + padding).div_ceil(tile);
    let rows_cross_tiles = tiles > 1 && (padding > 0 || !tile.is_multiple_of(length));
    let levels: Vec<usize> =
        std::iter::successors(Some(tiles), |&below| (below > FAN_IN).then(|| below.div_ceil(FAN_IN))).collect();
    let tree_bytes = levels.iter().sum::<usize>() * scan.state_words() * size_of::<u64>();
    let tree = rows_cross_tiles.then(|| plan.zeroed(tree_bytes).into());
    let period = length.min(2 * tile);

    let mut arguments = Arguments::default();
    arguments.read("const void* from", Some(values.pointer));
    arguments.write("void* to", Some(result.pointer));
    arguments.write("u64* tree", tree);
    arguments.number("i64 count", count as i64);
    arguments.number("i64 length", length as i64);
    arguments.number("i32 padding", padding as i32);
    arguments.number("i32 levels", levels.len() as i32);
    arguments.number("u32 ahead", (plan.facts().multiprocessors * BLOCKS / WAVE_DIVISOR) as u32);
    arguments.number("u32 period", period as u32);
    arguments.number("u32 round_step", (WARP * lanes % period) as u32);
    arguments.number("u32 starts", (0..lanes).step_by(period).fold(0u32, |starts, lane| starts | 1 << lane));
    let kernel = KernelTemplate {
        entry: "scan_rows",
        source: scan.source(values, result),
        constants: &[
            ("THREADS", THREADS),
            ("BLOCKS", if scan.state_bytes <= PACK_BYTES { BLOCKS } else { 1 }),
            ("ROUNDS", rounds),
            ("LANES", lanes),
            ("STATE_WORDS", scan.state_words()),
            ("EXCLUSIVE", scan.exclusive.into()),
            ("REVERSE", scan.reverse.into()),
            ("NESTED", scan.nested.into()),
        ],
        code: &[
            MAILBOX,
            include_str!("prefetch.cuh"),
            STATE,
            include_str!("tree.cuh"),
            include_str!("tile.cuh"),
            include_str!("nested.cuh"),
            include_str!("rows.cuh"),
        ],
    };
    scan.dispatch(plan, kernel.launch(Geometry::linear(tiles, THREADS), arguments));
}
