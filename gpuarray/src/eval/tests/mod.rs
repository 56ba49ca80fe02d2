//! Tests that plan for a device other than the one they run on, so that every skeleton is covered everywhere.

mod edges;
mod gradients;
mod interpreter;
mod memory;
mod model;
mod packs;
mod pairs;
mod plans;
mod random_graphs;
mod random_loops;
mod random_programs;
mod scatters;
mod skeletons;
mod snapshots;
mod sweeps;

use crate::dispatch::DeviceFacts;
use std::cell::Cell;

/// Few multiprocessors, so that small arrays take the paths of large ones.
pub(crate) const GPU: DeviceFacts = DeviceFacts {
    multiprocessors: 2,
    serial: false,
    generation: None,
    needs_cuda_12: false,
    has_conditional_nodes: false,
};
pub(crate) const H100: DeviceFacts = DeviceFacts { multiprocessors: 132, ..GPU };
const SERIAL: DeviceFacts = DeviceFacts {
    multiprocessors: 2,
    serial: true,
    generation: None,
    needs_cuda_12: false,
    has_conditional_nodes: false,
};

thread_local! {
    static PLANNED_FOR: Cell<Option<DeviceFacts>> = const { Cell::new(None) };
}

pub(super) fn planned_for() -> Option<DeviceFacts> {
    PLANNED_FOR.get()
}

/// For the rest of the test, which has a thread of its own.
pub(crate) fn plan_for(facts: DeviceFacts) {
    PLANNED_FOR.set(Some(facts));
}
