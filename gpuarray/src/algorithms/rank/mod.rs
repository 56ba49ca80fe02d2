//! Order statistics by selection: the elements of a given rank, and what is built on them. No row is sorted.

mod quantiles;
pub(super) mod select;
pub(super) mod split;
mod top;

pub(crate) use select::element_of_rank;

use super::kernel::threads_work_alone;
use crate::dispatch::{DeviceFacts, Geometry, WARP};

const TEAM: &str = include_str!("team.cuh");
const THREADS: usize = 256;
/// Blocks for each multiprocessor, where long rows are cut into parts.
const BLOCKS: usize = 4;
/// A shorter part is not worth a block.
const MIN_PART: usize = 1 << 14;
/// A block counts in 32 bits.
const MAX_PART: usize = 1 << 30;
/// The longest row that one warp takes.
const WARP_ROW: usize = 1024;

/// How rows are shared out: each is cut into `parts`, and `team` threads take a part.
#[derive(Clone, Copy)]
struct Teams {
    team: usize,
    parts: usize,
    rows: usize,
}

impl Teams {
    fn new(facts: DeviceFacts, rows: usize, length: usize) -> Self {
        let team = match length {
            _ if threads_work_alone(facts, rows.saturating_mul(length)) => 1,
            ..=WARP_ROW => WARP,
            _ => THREADS,
        };
        let wanted = facts.multiprocessors * BLOCKS / rows;
        Self { team, parts: wanted.min(length / MIN_PART).max(length.div_ceil(MAX_PART)), rows }
    }

    fn threads(self) -> usize {
        if self.team == 1 { 1 } else { THREADS }
    }

    fn geometry(self) -> Geometry {
        Geometry::linear((self.rows * self.parts).div_ceil(self.threads() / self.team), self.threads())
    }
}
