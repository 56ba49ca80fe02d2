//! During a [harvest](cuda_safe::harvest), whatever is planned is also planned for GPUs. So a run of the tests on the
//! emulator yields the kernels of every family.

use super::cache::OPTIONS;
use super::steps::Steps;
use crate::dispatch::DeviceFacts;
use crate::expr::Graph;

/// Larger graphs take long to plan, and hold no other kinds of kernel.
const MAX_ENTRIES: usize = 500;

/// The devices to plan for, the one `at_hand` first. None, unless there is a harvest.
pub(crate) fn devices(at_hand: DeviceFacts) -> impl Iterator<Item = DeviceFacts> {
    // With two multiprocessors, small arrays take the paths of large ones.
    let gpus = [2, 132].map(|multiprocessors| DeviceFacts { multiprocessors, serial: false, ..at_hand });
    [at_hand].into_iter().chain(gpus).filter(|_| cuda_safe::harvest::is_on())
}

pub(crate) fn keep(facts: DeviceFacts, entry: &str, threads: usize, options: &[&str], source: &str) {
    cuda_safe::harvest::keep(if facts.serial { "cpu" } else { "gpu" }, entry, threads, options, source);
}

pub(super) fn keep_kernels_of(graph: &Graph<'_>, at_hand: DeviceFacts) {
    for facts in devices(at_hand).filter(|&facts| facts == at_hand || graph.entries.len() <= MAX_ENTRIES) {
        for step in Steps::plan(graph, facts).into_iter().flat_map(|plan| plan.steps) {
            for launch in step.work.launches() {
                keep(facts, launch.entry, launch.geometry.block.iter().product(), OPTIONS, &launch.source);
            }
        }
    }
}
