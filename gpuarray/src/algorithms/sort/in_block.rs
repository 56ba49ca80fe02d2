//! Sorts of rows that fit in a block: one launch, and no temporary memory.

use super::{DIGITS, Job, PARTITION, matched_bits};
use crate::algorithms::order::launch_ordered;
use crate::dispatch::{Arguments, Geometry};
use crate::dtype::DType;
use crate::expr::Recorder;

const THREADS: usize = 256;
const SHORT_ROUNDS: usize = 4;
/// The longest row that is sorted by counting, for each pass that a radix sort would take. On an H200, 2^27 f32
/// in rows of 32, 64 and 128 take 1,383, 2,541 and 4,885 µs by counting, and about 2,250 by radix.
const SHORT_PER_BYTE: usize = 16;
// The resident kernel's last digit is the row.
const _: () = assert!(THREADS * 16 / (SHORT_PER_BYTE + 1) < DIGITS);
/// With 2, 3 or 4, rows of 1,000 f32 take the same time on an H200.
const RESIDENT_BLOCKS: usize = 3;

/// As many as fit in 48 KiB of shared memory, rounded to a power of two.
fn resident_rounds(dtype: DType) -> usize {
    if dtype.size() == 8 { 8 } else { 16 }
}

/// The longest row that is sorted by counting.
pub(super) fn short_capacity(dtype: DType) -> usize {
    SHORT_PER_BYTE * dtype.size()
}

/// The longest row.
pub(super) fn capacity(dtype: DType) -> usize {
    THREADS * resident_rounds(dtype)
}

pub(super) fn record(plan: &mut dyn Recorder, job: &Job) {
    let facts = plan.facts();
    let is_short = job.length <= short_capacity(job.dtype);
    let rounds = if is_short { SHORT_ROUNDS } else { resident_rounds(job.dtype) };
    let rows_per_block = (THREADS * rounds / job.length).min(job.rows.div_ceil(facts.multiprocessors));

    let mut arguments = Arguments::default();
    arguments.read("const void* from", Some(job.from));
    arguments.write("void* to", job.values);
    arguments.write("i64* indices", job.indices);
    arguments.number("i64 count", (job.rows * job.length) as i64);
    arguments.number("u32 length", job.length as u32);
    arguments.number("u32 span", (rows_per_block * job.length) as u32);
    let geometry = Geometry::linear(job.rows.div_ceil(rows_per_block), THREADS);
    let mut constants = vec![("THREADS", THREADS), ("ROUNDS", rounds)];
    let (entry, code): (_, &[&str]) = if is_short {
        ("sort_short", &[include_str!("short.cuh")])
    } else {
        constants.extend([("BLOCKS", RESIDENT_BLOCKS), ("MATCHED_BITS", matched_bits(facts))]);
        ("sort_resident", &[PARTITION, include_str!("resident.cuh")])
    };
    plan.dispatch(launch_ordered(entry, job.keys(), &constants, code, geometry, arguments));
}
