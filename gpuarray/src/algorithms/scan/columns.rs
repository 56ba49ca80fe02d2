//! Scans along an axis that is not the last: one launch if there are many columns, else two.
//!
//! Where threads work alone, rows are scanned as columns too.

use super::{STATE, Scan};
use crate::algorithms::kernel::{KernelTemplate, threads_work_alone};
use crate::dispatch::{Arguments, DeviceFacts, Geometry, Pointer, WARP};
use crate::expr::{Recorder, Tensor};
use crate::layout::count;

const THREADS: usize = 256;
/// What a thread has in flight at once. 8,192 x 16,384 f32 on an H200: 357 µs, and 455 with 32 and 8 busy blocks.
const RUN_BYTES: usize = 64;
/// Blocks that keep a multiprocessor's share of the memory busy. With 8, that scan is cut into chunks and takes 438 µs.
const BUSY_BLOCKS: usize = 4;
/// Larger states are not staged in shared memory, and have less to gain.
const MAX_STAGED_BYTES: usize = 16;
/// The limit of a grid in y.
const MAX_CHUNKS: usize = 65_535;
const MIN_SERIAL_CHUNK: usize = 4096;

/// How the columns are shared out.
struct Tiling {
    /// Threads across columns, and down them.
    block: [usize; 2],
    /// Elements of a column that one block scans.
    chunk: usize,
}

fn tiling(facts: DeviceFacts, columns: usize, length: usize, inner: usize, run: usize) -> Tiling {
    if threads_work_alone(facts, columns * length) {
        // Chunks also keep a long sum accurate. Each merges all totals before it, so they must stay few.
        let chunk = (run * length.isqrt()).max(MIN_SERIAL_CHUNK).max(length.div_ceil(MAX_CHUNKS));
        return Tiling { block: [columns.div_ceil(facts.multiprocessors).min(THREADS), 1], chunk };
    }
    let busy = facts.multiprocessors * BUSY_BLOCKS;
    let runs = length.div_ceil(run);
    let block = if inner < WARP {
        // Whole rows of the array, so that the block reads one stretch of memory.
        let height = runs.min(THREADS / inner);
        [(THREADS / height / inner * inner).min(columns), height]
    } else {
        let wanted = (busy * THREADS).div_ceil(columns).min(runs);
        let height = wanted.next_power_of_two().min(THREADS / WARP);
        [THREADS / height, height]
    };
    // Chunks cost a second read, which pays only if most of the device would idle.
    let blocks = columns.div_ceil(block[0]);
    let chunks = if 2 * blocks <= busy { busy.div_ceil(blocks) } else { 1 };
    Tiling { block, chunk: length.div_ceil(chunks).next_multiple_of(block[1] * run) }
}

pub(super) fn record(
    plan: &mut dyn Recorder,
    scan: &Scan,
    values: &Tensor,
    result: &Tensor,
    length: usize,
    inner: usize,
) {
    let columns = count(&result.shape) / length;
    let run = (RUN_BYTES / scan.state_bytes.max(size_of::<u32>())).max(2);
    let Tiling { block, chunk } = tiling(plan.facts(), columns, length, inner, run);
    let (chunks, alone) = (length.div_ceil(chunk), threads_work_alone(plan.facts(), columns * length));
    let totals_bytes = (chunks - 1) * columns * scan.state_words() * size_of::<u32>();
    let totals = (chunks > 1).then(|| plan.allocate(totals_bytes).into());
    let (first, step) = if scan.reverse { ((length - 1) * inner, -(inner as i64)) } else { (0, inner as i64) };

    let mut launch = |chunks: usize, to: Option<Pointer>| {
        let mut arguments = Arguments::default();
        arguments.read("const void* from", Some(values.pointer));
        arguments.write("void* to", to);
        arguments.write("void* chunk_totals", totals);
        for (name, value) in
            [("columns", columns), ("length", length), ("inner", inner), ("chunk", chunk), ("first", first)]
        {
            arguments.number(&format!("i64 {name}"), value as i64);
        }
        arguments.number("i64 step", step);
        let kernel = KernelTemplate {
            entry: "scan_columns",
            source: scan.source(values, result),
            constants: &[
                ("THREADS", THREADS),
                ("RUN", run),
                ("ALONE", alone.into()),
                ("STAGED", (!alone && inner < WARP && scan.state_bytes <= MAX_STAGED_BYTES).into()),
                ("STATE_WORDS", scan.state_words()),
                ("EXCLUSIVE", scan.exclusive.into()),
                ("NESTED", scan.nested.into()),
            ],
            code: &[STATE, include_str!("columns.cuh")],
        };
        scan.dispatch(plan, kernel.launch(Geometry { grid: [columns.div_ceil(block[0]), chunks], block }, arguments));
    };
    if chunks > 1 {
        launch(chunks - 1, None);
    }
    launch(chunks, Some(result.pointer));
}
