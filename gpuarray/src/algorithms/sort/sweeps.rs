//! Radix sorts of long rows: a histogram, then one sweep over memory for each byte that varies, from the lowest.

use super::{DIGITS, Job, PARTITION, ROUTE, matched_bits};
use crate::algorithms::kernel::MAILBOX;
use crate::algorithms::order::launch_ordered;
use crate::dispatch::{Arguments, Geometry, Pointer};
use crate::expr::Recorder;

// Sorting 2^27 f32 on an H200, by threads x rounds x blocks: 256 x 36 x 3 takes 1,904 µs, 256 x 32 x 4 1,974,
// 384 x 22 x 3 2,063, 256 x 24 x 3 2,224, 256 x 16 x 5 2,424.
const THREADS: usize = 256;
const MAX_ROUNDS: usize = 36;
/// Blocks that the registers of one multiprocessor must hold.
const BLOCKS: usize = 3;
/// What is left for a tile's elements of 48 KiB of shared memory.
const TILE_BYTES: usize = 36 << 10;
/// Earlier tiles whose words a thread asks for at once. Sorting 2^27 f32 in 24 rounds on an H200, with 1, 2, 4, 8 and
/// 16: 2,612, 2,423, 2,353, 2,355 and 2,453 µs.
const WINDOW: usize = 4;

const HISTOGRAM_THREADS: usize = 256;
const HISTOGRAM_ROUNDS: usize = 16;
const HISTOGRAM_BLOCKS: usize = 8;
/// A block counts in 32 bits.
const MAX_HISTOGRAM_SPAN: usize = 1 << 30;

pub(super) fn record(plan: &mut dyn Recorder, job: &Job, count_bytes: usize) {
    let with_origins = job.indices.is_some();
    let element_bytes = job.dtype.size() + if with_origins { count_bytes } else { 0 };
    let rounds = (TILE_BYTES / (THREADS * element_bytes)).min(MAX_ROUNDS);
    let tiles = job.length.div_ceil(THREADS * rounds);

    let histogram_bytes = job.rows * job.dtype.size() * DIGITS * count_bytes;
    let post_bytes = job.rows * tiles * DIGITS * count_bytes;
    let place = plan.zeroed(histogram_bytes + post_bytes + size_of::<u32>());
    let [histograms, posts, varying] =
        [0, histogram_bytes, histogram_bytes + post_bytes].map(|offset| Pointer { place, offset: offset as i64 });
    histogram(plan, job, count_bytes, histograms, varying);

    for mut arguments in job.passes(plan, count_bytes) {
        arguments.read("const void* histograms", Some(histograms));
        arguments.read("const u32* varying", Some(varying));
        arguments.write("void* posts", Some(posts));
        arguments.number("u32 tiles", tiles as u32);
        let constants = [
            ("THREADS", THREADS),
            ("BLOCKS", BLOCKS),
            ("ROUNDS", rounds),
            ("WINDOW", WINDOW),
            ("MATCHED_BITS", matched_bits(plan.facts())),
            ("COUNT_BYTES", count_bytes),
            ("WITH_ORIGINS", with_origins.into()),
        ];
        let (code, geometry) =
            ([MAILBOX, PARTITION, ROUTE, include_str!("sweep.cuh")], Geometry::linear(job.rows * tiles, THREADS));
        plan.dispatch(launch_ordered("sort_sweep", job.keys(), &constants, &code, geometry, arguments));
    }
}

fn histogram(plan: &mut dyn Recorder, job: &Job, count_bytes: usize, histograms: Pointer, varying: Pointer) {
    let wanted = (plan.facts().multiprocessors * HISTOGRAM_BLOCKS).div_ceil(job.rows);
    let span =
        job.length.div_ceil(wanted).next_multiple_of(HISTOGRAM_THREADS * HISTOGRAM_ROUNDS).min(MAX_HISTOGRAM_SPAN);
    let parts = job.length.div_ceil(span);
    let mut arguments = Arguments::default();
    arguments.read("const void* from", Some(job.from));
    arguments.write("void* histograms", Some(histograms));
    arguments.write("u32* varying", Some(varying));
    arguments.number("i64 length", job.length as i64);
    arguments.number("i64 span", span as i64);
    arguments.number("u32 parts", parts as u32);
    let constants = [("THREADS", HISTOGRAM_THREADS), ("ROUNDS", HISTOGRAM_ROUNDS), ("COUNT_BYTES", count_bytes)];
    let (code, geometry) = ([include_str!("histogram.cuh")], Geometry::linear(job.rows * parts, HISTOGRAM_THREADS));
    plan.dispatch(launch_ordered("sort_histogram", job.keys(), &constants, &code, geometry, arguments));
}
