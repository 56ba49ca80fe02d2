//! Radix sorts for a device whose threads work best alone.

use super::{DIGITS, Job, ROUTE};
use crate::algorithms::order::launch_ordered;
use crate::dispatch::Geometry;
use crate::expr::Recorder;

pub(super) fn record(plan: &mut dyn Recorder, job: &Job, count_bytes: usize) {
    let span = job.length.div_ceil(plan.facts().multiprocessors.div_ceil(job.rows));
    let parts = job.length.div_ceil(span);
    let counts = (parts > 1).then(|| plan.allocate(job.rows * parts * DIGITS * count_bytes).into());
    for mut pass in job.passes(plan, count_bytes) {
        pass.write("void* counts", counts);
        pass.number("i64 span", span as i64);
        for only_counts in [true, false].into_iter().skip(usize::from(parts == 1)) {
            let mut arguments = pass.clone();
            arguments.number("u32 only_counts", u32::from(only_counts));
            let (constants, code) = ([("COUNT_BYTES", count_bytes)], [ROUTE, include_str!("serial.cuh")]);
            let geometry = Geometry { grid: [job.rows, parts], block: [1, 1] };
            plan.dispatch(launch_ordered("sort_serial", job.keys(), &constants, &code, geometry, arguments));
        }
    }
}
