//! How many lines a block holds, and how they lie in shared memory.

use super::{Packing, SHARED_BYTES, Schedule, Scheduler, Skeleton, floor_power_of_two};
use crate::dispatch::{DeviceFacts, Geometry, WARP};
use crate::expr::{HELD_BYTES, Holding};
use crate::plan::lines::{LineKernel, Section};

/// What a warp moves in one step of the L1 cache or of shared memory.
const ROW_BYTES: usize = 128;
/// Small blocks wait less at barriers.
const MIN_THREADS: usize = 128;
const MAX_THREADS: usize = 768;
/// The 32-bit registers of a multiprocessor.
const REGISTERS: usize = 1 << 16;
/// Registers for each thread. Fewer would ask for more resident blocks than Turing allows.
const MIN_REGISTERS: usize = 64;

pub(crate) struct LineSchedule {
    /// Of these, only the loads and the width of indices count.
    pub(crate) sections: Vec<Schedule>,
    /// The lines in a block.
    pub(crate) lines: usize,
    /// An element passes through shared memory in this many pieces. A line has room for `pitch` of them.
    pub(crate) pieces: usize,
    pub(crate) pitch: usize,
    /// The blocks that a multiprocessor should hold.
    pub(crate) blocks: usize,
}

pub(in crate::plan) fn schedule_lines(kernel: &LineKernel, facts: DeviceFacts) -> LineSchedule {
    let (first, is_across) = (&kernel.steps[0], kernel.across.contains(&true));
    let (team, size) = (first.team, first.exchanged.size());
    let most = (HELD_BYTES / (first.before.span * first.before.count * size)).min(MAX_THREADS / team).max(1);
    let lines = if is_across {
        (ROW_BYTES / size).max((MIN_THREADS / team).next_power_of_two()).min(floor_power_of_two(most))
    } else {
        // The fewest idle lanes in the last warp.
        let fewest = MIN_THREADS.div_ceil(team).min(most);
        let idle = |lines: &usize| (lines * team).next_multiple_of(WARP) * 16 / (lines * team);
        (fewest..=(2 * MIN_THREADS / team).clamp(fewest, most)).min_by_key(idle).unwrap_or(fewest)
    };

    let lines = first.bundle.map_or(lines, |(_, bundle)| (lines / bundle).max(1) * bundle);

    let room = kernel.steps.iter().map(|step| step.room).max().unwrap_or(0).max(1);
    // The lines that a warp touches at once start in different banks.
    let pitch = |pieces: usize| {
        let banks = ROW_BYTES * pieces / size;
        let skew = if is_across { banks.div_ceil(lines) } else { team } % banks;
        room + (banks + skew - room % banks) % banks
    };
    let pieces = if lines * pitch(1) * size <= SHARED_BYTES { 1 } else { 2 };

    let holdings = [first.before].into_iter().chain(kernel.steps.iter().map(|step| step.after));
    let last = kernel.steps.len();
    let section = |(number, (section, held)): (usize, (&Section, Holding))| {
        let is_whole = number < last
            || kernel.crop.or(kernel.rolls[kernel.batch.len()]).is_none() && kernel.partial_totals.is_none();
        Scheduler::new(&section.kernel, facts).section(section, if is_whole { held.run } else { 1 })
    };
    let sections: Vec<Schedule> = kernel.sections.iter().zip(holdings.clone()).enumerate().map(section).collect();

    // Twice what a thread holds, and room for totals, or for the operands that it loads beside the first.
    let slots = holdings.map(|held| held.span.div_ceil(team) * held.count).max().unwrap_or(1);
    let loaded = sections[0].loads.preloaded.iter().map(|&id| kernel.sections[0].kernel.values[id].dtype.size());
    let beside = (loaded.sum::<usize>() * first.before.run).saturating_sub(size) * slots / 4;
    let own = (slots * size / 2).max(MIN_REGISTERS);
    let registers = own + if kernel.partial_totals.is_some() { own } else { beside.min(own / 2) };
    let blocks = (REGISTERS / (registers * (lines * team).next_multiple_of(WARP))).max(1);
    LineSchedule { sections, lines, pieces, pitch: pitch(pieces), blocks }
}

impl Scheduler<'_> {
    /// A thread's runs of `run` elements are packs, if they all lie so in memory.
    fn section(&self, section: &Section, run: usize) -> Schedule {
        let (mut loads, along) = (self.plain_loads(), self.kernel.lane_var());
        loads.preloaded.retain(|&id| Some(id) != section.held);
        (loads.gathered, loads.packing) = (Vec::new(), Packing::Aligned);
        let moving = self.moving(&loads.preloaded);
        let is_plain = moving.iter().all(|(access, size)| access.edges.is_empty() && size.is_power_of_two());
        if is_plain && self.are_aligned(&moving, along, run) {
            loads.lanes = run;
        }
        self.finish((Skeleton::Map { by_operation: false }, loads, Geometry::linear(1, 1)))
    }
}
