//! The schedule of a kernel with a loop, which is bound by the steps and not by memory.

use super::{Choice, Scheduler, Skeleton, THREADS, count};
use crate::dispatch::{Geometry, WARP};
use crate::plan::value::Kind;

/// A block holds its registers until its last thread leaves the loop, so blocks are small.
const LOOP_THREADS: usize = 128;
/// Neighbouring elements share the rounds of a random draw, and hide each other's latency.
const GPU_LANES: usize = 4;
const SERIAL_LANES: usize = 8;

impl Scheduler<'_> {
    pub(super) fn loops(&self, is_serial: bool) -> Option<Choice> {
        let kinds = || self.per_element.iter().map(|&id| &self.values[id].kind);
        kinds().find(|kind| matches!(kind, Kind::Loop(_)))?;
        let in_step = kinds().all(|kind| match kind {
            Kind::Loop(recurrence) => !recurrence.has_condition,
            Kind::Fold { .. } | Kind::Stacked(_) => false,
            Kind::Load(access) => access.at.vars().all(|var| var.level == 0),
            _ => true,
        });
        let (mut loads, elements) = (self.plain_loads(), count(&self.kernel.kept));
        let wanted = if is_serial { SERIAL_LANES } else { GPU_LANES };
        let is_worth_it = is_serial || self.fills_device(wanted);
        if in_step && is_worth_it && self.room >= wanted && self.kernel.lane_var().extent.is_multiple_of(wanted) {
            loads.lanes = self.aligned_lanes(self.most_lanes(&loads, 8 * wanted).min(wanted), &loads);
        }
        let packs = elements / loads.lanes;
        let threads = match packs < self.multiprocessors * THREADS {
            true if !is_serial => WARP,
            _ => LOOP_THREADS,
        };
        Some((Skeleton::Loop { threads }, loads, Geometry::linear(packs.div_ceil(threads), threads)))
    }
}
