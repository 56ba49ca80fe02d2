//! What one generated kernel computes, and how its threads share the work.

use super::affine::{Access, Var, Vars};
use super::value::Id;
use crate::dispatch::{Geometry, Place};
use crate::expr::Scatter;

/// A value, and where each of its elements goes.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) value: Id,
    pub(crate) to: Access,
    pub(crate) indexed: Option<Indexed>,
}

/// Moves an output `stride` bytes on for each unit of `index`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Indexed {
    pub(crate) index: Id,
    pub(crate) stride: i64,
    pub(crate) extent: usize,
    pub(crate) mode: Scatter,
}

impl Output {
    pub(crate) fn new(value: Id, to: Access) -> Self {
        Self { value, to, indexed: None }
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = Id> + use<> {
        [self.value].into_iter().chain(self.indexed.map(|indexed| indexed.index))
    }

    pub(super) fn map_roots(&mut self, mut change: impl FnMut(Id) -> Id) {
        self.value = change(self.value);
        if let Some(indexed) = &mut self.indexed {
            indexed.index = change(indexed.index);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Kernel {
    /// The axes that tell rows apart, outermost first; all axes if nothing is reduced.
    pub(crate) kept: Vars,
    /// The axes over which totals run.
    pub(crate) reduced: Vars,
    pub(crate) outputs: Vec<Output>,
    pub(crate) sharing: Sharing,
}

/// How threads come together over the reduced axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    None,
    /// Neighbouring threads read along the reduced axes.
    Rows,
    /// Neighbouring threads read along the kept axes.
    Columns,
    /// Like `Rows`, and the row stays in registers or in the cache, so that what follows a total can use it again.
    Resident {
        writes_elements: bool,
    },
}

impl Kernel {
    pub(crate) fn roots(&self) -> impl Iterator<Item = Id> {
        self.outputs.iter().flat_map(Output::roots)
    }

    /// Whether an output has one element for each index of all axes, not one for each row.
    pub(crate) fn writes_elements(&self) -> bool {
        matches!(self.sharing, Sharing::None | Sharing::Resident { writes_elements: true })
    }

    /// The axis along which a thread holds neighbouring elements.
    pub(crate) fn lane_var(&self) -> Var {
        let vars = if matches!(self.sharing, Sharing::None | Sharing::Columns) { &self.kept } else { &self.reduced };
        vars[vars.len() - 1]
    }
}

#[derive(Debug)]
pub(crate) struct Schedule {
    pub(crate) skeleton: Skeleton,
    pub(crate) packing: Packing,
    /// Neighbouring elements that one access moves.
    pub(crate) lanes: usize,
    /// Accesses that a thread has in flight for each operand.
    pub(crate) unroll: usize,
    /// Each operation runs for all lanes before the next. The compiler cannot reorder so across the branches inside a
    /// division or a sine, and would fetch every constant again for each lane.
    pub(crate) by_operation: bool,
    /// The most threads that a block of this kernel has.
    pub(crate) threads: usize,
    /// If it is known, the blocks that a multiprocessor should hold. The compiler then uses all the registers that leaves.
    pub(crate) blocks: Option<usize>,
    /// Indices need 64 bits.
    pub(crate) wide: bool,
    /// The loads that are made before any arithmetic.
    pub(crate) preloaded: Vec<Id>,
    /// The gathers that fetch a whole pack for each index.
    pub(crate) gathered: Vec<Id>,
    pub(crate) geometry: Geometry,
}

impl Schedule {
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
    Map,
    Strips,
    /// The output is `used` elements that many are added to. Each block adds to a copy in shared memory.
    Bins {
        used: usize,
        capacity: usize,
    },
    /// `crossed` loads are contiguous along `across`, so they pass through a tile of shared memory.
    Tiles {
        across: Var,
        height: usize,
        width: usize,
        crossed: Vec<Id>,
    },
    Rows(Split),
    Columns(Split),
    /// No total needs the `late` loads, so they take no registers until the end.
    Resident {
        late: Vec<Id>,
    },
    Passes,
}

/// How the reduced axes are divided among blocks.
#[derive(Debug)]
pub(crate) struct Split {
    /// Accesses along the reduced axes that one block covers.
    pub(crate) span: usize,
    /// With more than one part: where the partial results go, and the launch that combines them.
    pub(crate) partials: Option<(Place, Geometry)>,
}
