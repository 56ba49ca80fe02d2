//! How the threads of a kernel share its work.

use crate::dispatch::{Geometry, Place};
use crate::plan::affine::Var;
use crate::plan::value::Id;

#[derive(Debug)]
pub(crate) struct Schedule {
    pub(crate) skeleton: Skeleton,
    pub(crate) loads: Loads,
    pub(crate) geometry: Geometry,
    /// Indices need 64 bits.
    pub(crate) wide: bool,
}

/// What a thread fetches before it computes.
#[derive(Clone, Debug)]
pub(crate) struct Loads {
    pub(crate) packing: Packing,
    /// Neighbouring elements that one access moves.
    pub(crate) lanes: usize,
    /// Accesses that a thread has in flight for each operand.
    pub(crate) unroll: usize,
    pub(crate) preloaded: Vec<Id>,
    /// The gathers that follow those loads. Each fetches a whole pack for one index.
    pub(crate) gathered: Vec<Id>,
}

impl Loads {
    /// The packs that a ragged row of `width` elements can touch, wherever it starts.
    pub(crate) fn ragged_packs(&self, width: usize) -> usize {
        (width + self.lanes - 1).div_ceil(self.lanes)
    }
}

/// How packs of neighbouring elements lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// Each is one instruction's worth.
    Aligned,
    /// Anywhere: loads shift two aligned words into place. The packs at a row's ends overlap their neighbours.
    Ragged,
    /// Across the ends of rows, in operands that are dense. Any other is read for each lane.
    Flat,
}

/// The hand-written outer loops, each in the device file of its name.
#[derive(Debug)]
pub(crate) enum Skeleton {
    Map {
        /// Each operation runs for all lanes before the next. The compiler cannot make that reordering across the
        /// branches inside a division or a sine, and would fetch every constant again for each lane.
        by_operation: bool,
    },
    Strips,
    /// `map`, for a kernel with a loop. Its lanes take each step together.
    Loop {
        threads: usize,
    },
    /// `crossed` loads are contiguous along `across`, so they pass through a tile of shared memory.
    Tiles {
        across: Var,
        height: usize,
        width: usize,
        crossed: Vec<Id>,
        /// The blocks that a multiprocessor should hold, if known. The compiler may use all the registers that this allows.
        blocks: Option<usize>,
    },
    /// Additions are combined in a table in shared memory, and a block takes `span` of them.
    Scatter {
        table: Table,
        span: usize,
        /// Neighbouring threads with equal indices add up first.
        combines_runs: bool,
    },
    /// A thread takes `height` additions along `down`, and adds up those with equal indices first.
    ScatterStrips {
        down: Var,
        height: usize,
    },
    Rows(Split),
    Columns {
        split: Split,
        /// As for tiles.
        blocks: Option<usize>,
    },
    /// Columns, with the partial totals of the rows left in `row_partials`.
    Cross {
        split: Split,
        row_partials: Place,
    },
    /// No total needs the `late` loads, so they take no registers until the end.
    Resident {
        late: Vec<Id>,
        /// The most that a block has.
        threads: usize,
    },
    Passes {
        threads: usize,
    },
    Pairs(Box<Pairs>),
}

impl Skeleton {
    pub(crate) fn split(&self) -> Option<&Split> {
        match self {
            Self::Rows(split) | Self::Columns { split, .. } | Self::Cross { split, .. } => Some(split),
            Self::Pairs(pairs) => pairs.split.as_ref(),
            _ => None,
        }
    }

    /// The most threads that a block of this kernel has.
    pub(crate) fn threads(&self) -> usize {
        match *self {
            Self::Resident { threads, .. } | Self::Passes { threads } | Self::Loop { threads } => threads,
            _ => super::THREADS,
        }
    }
}

/// A block's partial sums of a scatter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Table {
    /// A slot for each of the `used` elements of the output.
    Dense { used: usize, capacity: usize },
    /// Slots go to the first elements that claim them.
    Hashed { capacity: usize },
}

/// How the reduced axes are divided among blocks.
#[derive(Debug)]
pub(crate) struct Split {
    /// Accesses along the reduced axes that one block covers.
    pub(crate) span: usize,
    /// With more than one part: the bytes of the partial results, and the launch that combines them.
    pub(crate) partials: Option<(usize, Geometry)>,
    /// Where another kernel has left the partial results, so that only the second launch is needed.
    pub(crate) given: Option<Place>,
    /// Each thread has its rows or columns to itself, and never waits for another.
    pub(crate) is_serial: bool,
}

/// Serial folds that pair each index along `down` with each along the kernel's last axis, as a matrix product does.
#[derive(Debug)]
pub(crate) struct Pairs {
    pub(crate) down: Var,
    /// They all run over `term`.
    pub(crate) folds: Vec<Id>,
    pub(crate) term: Var,
    /// What the folds need that does not depend on the last axis, and what does not depend on `down`.
    pub(crate) sides: [Vec<Id>; 2],
    /// For each side, whether neighbouring terms lie closer in memory than neighbouring rows.
    pub(crate) along_terms: [bool; 2],
    /// The rows and columns of a thread.
    pub(crate) share: [usize; 2],
    /// The terms that shared memory holds at once.
    pub(crate) step: usize,
    /// The blocks that a multiprocessor should hold.
    pub(crate) blocks: usize,
    /// If the last axis is reduced.
    pub(crate) split: Option<Split>,
}
