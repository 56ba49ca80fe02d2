//! Schedules for a device whose multiprocessors hold one block at a time, as the emulator's do.
//!
//! It cannot hide latency by switching warps, so each thread works alone on long runs of memory, with no barriers.

use super::reductions::BLOCKS_PER_MULTIPROCESSOR;
use super::{Choice, Loads, Scheduler, Skeleton, Split, THREADS, count};
use crate::dispatch::{Geometry, WARP};
use crate::plan::kernel::Sharing;

/// A cache line, for the compiler to fill its vector registers from.
const PACK_BYTES: usize = 64;
/// A thread makes at least this many rounds before a second launch to combine the parts pays.
const MIN_ROUNDS: usize = 1024;
/// Additions to a scatter that a thread takes.
const SCATTER_HEIGHT: usize = 1024;

impl Scheduler<'_> {
    pub(super) fn for_serial_device(&self) -> Choice {
        let mut loads = self.plain_loads();
        loads.lanes = self.aligned_lanes(self.most_lanes(&loads, PACK_BYTES), &loads);
        let (rows, length) = (count(&self.kernel.kept), count(&self.kernel.reduced));
        match self.kernel.sharing {
            Sharing::None => self.scatter_strips(&loads, SCATTER_HEIGHT).unwrap_or_else(|| {
                let geometry = Geometry::linear((rows / loads.lanes).div_ceil(THREADS).max(1), THREADS);
                (Skeleton::Map { by_operation: false }, loads, geometry)
            }),
            Sharing::Rows => {
                let height = (rows / (self.multiprocessors * BLOCKS_PER_MULTIPROCESSOR)).clamp(1, THREADS);
                let geometry = Geometry { grid: [rows.div_ceil(height), 1], block: [1, height] };
                let (split, geometry) = self.serial_split(geometry, length / loads.lanes, &loads);
                (Skeleton::Rows(split), loads, geometry)
            }
            Sharing::Columns => {
                let packs = rows / loads.lanes;
                let (split, geometry) =
                    self.serial_split(Geometry::linear(packs.div_ceil(WARP), packs.min(WARP)), length, &loads);
                (Skeleton::Columns { split, blocks: None }, loads, geometry)
            }
            Sharing::Resident { .. } => unreachable!("no row fits a block of a serial device"),
        }
    }

    fn serial_split(&self, geometry: Geometry, steps: usize, loads: &Loads) -> (Split, Geometry) {
        let (parts, span) = self.parts(geometry.grid[0], BLOCKS_PER_MULTIPROCESSOR, steps, loads.unroll, MIN_ROUNDS);
        let split = Split { is_serial: true, ..self.split(parts, span, geometry) };
        (split, Geometry { grid: [geometry.grid[0], parts], ..geometry })
    }
}
