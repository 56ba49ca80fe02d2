//! What one generated kernel computes.

use super::affine::{Access, Affine, Var, Vars};
use super::value::{Id, Values};
use crate::dispatch::{PACK_BYTES, Place};
use crate::expr::Scatter;
use std::rc::Rc;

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

#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) values: Values,
    /// Each input's address modulo 16.
    pub(super) misalignments: Rc<[u8]>,
    /// The axes that tell rows apart, outermost first; all axes if nothing is reduced.
    pub(crate) kept: Vars,
    /// The axes over which totals run.
    pub(crate) reduced: Vars,
    pub(crate) outputs: Vec<Output>,
    pub(crate) sharing: Sharing,
    /// Row totals that a kernel which reduces columns computes in the same pass.
    pub(crate) crossed: Vec<Id>,
}

/// How threads cooperate over the reduced axes.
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
        self.outputs.iter().flat_map(Output::roots).chain(self.crossed.iter().copied())
    }

    /// Whether an output has one element for each index of all axes, not one for each row.
    pub(crate) fn writes_elements(&self) -> bool {
        matches!(self.sharing, Sharing::None | Sharing::Resident { writes_elements: true })
    }

    pub(crate) fn has_effects(&self) -> bool {
        self.values.all(self.roots()).into_iter().any(|id| self.values[id].has_effect())
    }

    /// The axis along which a thread holds neighbouring elements.
    pub(crate) fn lane_var(&self) -> Var {
        let vars = if matches!(self.sharing, Sharing::None | Sharing::Columns) { &self.kept } else { &self.reduced };
        vars[vars.len() - 1]
    }

    /// The largest power of two, up to 16, that divides the address whenever `along` is 0.
    pub(crate) fn alignment(&self, access: &Access, along: Option<Var>) -> usize {
        let start = if let Place::Input(input) = access.place { self.misalignments[input].into() } else { 0 };
        let strides = access.at.terms().iter().filter(|term| Some(term.0) != along).map(|term| term.1);
        let strides = strides.chain(access.edges.iter().map(|edge| edge.stride));
        1 << strides.fold(16 | (start + access.at.offset), |bits, stride| bits | stride).trailing_zeros()
    }

    /// The misalignment of each pack of `bytes` along `along`, if it is the same for all packs that cross no edge.
    pub(crate) fn skew(&self, access: &Access, along: Var, bytes: usize) -> Option<usize> {
        let start = if let Place::Input(input) = access.place { self.misalignments[input].into() } else { 0 };
        let strides = access.at.terms().iter().filter(|term| term.0 != along).map(|term| term.1);
        let edges = access.edges.iter().filter(|edge| edge.index.stride(along) == 0).map(|edge| edge.stride);
        let agree = strides.chain(edges).all(|stride| stride % bytes as i64 == 0);
        (agree && bytes <= PACK_BYTES).then(|| (start + access.at.offset).rem_euclid(bytes as i64) as usize)
    }

    /// Whether each pack of `bytes` along `along` starts at a multiple of its size, or of the widest access.
    pub(crate) fn is_aligned(&self, access: &Access, along: Var, bytes: usize) -> bool {
        self.alignment(access, Some(along)) >= bytes.min(PACK_BYTES)
    }

    /// Whether elements of `size` bytes lie in row-major order of `vars`, from a multiple of `alignment` bytes.
    pub(super) fn is_dense(&self, access: &Access, vars: &[Var], size: usize, alignment: usize) -> bool {
        let start = Access::new(access.place, Affine::new(access.at.offset, []));
        access.edges.is_empty()
            && access.at.terms() == Affine::row_major(vars, size).terms()
            && self.alignment(&start, None) >= alignment
    }
}
