//! Writes a reduction over small windows as a stencil, with a term for each tap. A thread then keeps a tile of the array in
//! registers, and several steps of a loop can share one pass.

use crate::expr::{Operation, Reducer, reducer, table};
use crate::layout::{Reindex, Source, count};
use crate::plan::graph::{Graph, Node, NodeId, PlanOp};
use smallvec::SmallVec;

/// The most operations over all taps. It admits 7 x 7 alone and 5 x 5 with weights, which is about what one kernel holds.
const MAX_OPERATIONS: usize = 50;
/// For fewer results the loop is as quick, and compiles sooner.
const MIN_RESULTS: usize = 1 << 12;

fn combining(reducer: &Reducer) -> Option<&'static Operation> {
    let all = [(&reducer::SUM, &table::ADD), (&reducer::MIN, &table::MINIMUM), (&reducer::MAX, &table::MAXIMUM)];
    all.into_iter().find(|(other, _)| *other == reducer).map(|(_, operation)| operation)
}

impl Graph<'_> {
    /// `None` unless `values` has small windows along `axes`.
    pub(super) fn as_stencil(&mut self, reducer: &Reducer, axes: &[usize], values: NodeId) -> Option<NodeId> {
        let (combine, Node { shape, footprint, .. }) = (combining(reducer)?, self[values].clone());
        let taps: usize = axes.iter().map(|&axis| shape[axis]).product();
        if taps > MAX_OPERATIONS || count(&shape) / taps < MIN_RESULTS || !footprint.has_windows(&shape, axes) {
            return None;
        }
        let mut room = MAX_OPERATIONS / taps - 1;
        self.fits_taps(values, &mut room)?;
        let mut map = Reindex::keeping(&shape, (0..shape.len()).filter(|axis| !axes.contains(axis)));
        (0..taps).fold(None, |sum, tap| {
            axes.iter().rev().fold(tap, |rest, &axis| {
                map.sources[axis] = Source::fixed(rest % shape[axis]);
                rest / shape[axis]
            });
            let term = self.tap(values, &shape, &map);
            Some(sum.map_or(term, |sum| self.apply(combine, term, &[sum, term])))
        })
    }

    /// Whether each tap computes the node anew, because it has the whole `shape` of the windows.
    fn is_for_each_tap(&self, id: NodeId, shape: &[usize]) -> bool {
        matches!(self[id].op, PlanOp::Apply(_) | PlanOp::Cast) && self[id].shape[..] == *shape
    }

    /// Takes the operations of one tap from `room`. One cast in a row is free.
    fn fits_taps(&self, id: NodeId, room: &mut usize) -> Option<()> {
        let Node { op, shape, operands, .. } = &self[id];
        if !self.is_for_each_tap(id, shape) {
            return Some(());
        }
        if *op != PlanOp::Cast || self[operands[0]].op == PlanOp::Cast {
            *room = room.checked_sub(1)?;
        }
        operands.iter().filter(|&&own| self.is_for_each_tap(own, shape)).try_for_each(|&own| self.fits_taps(own, room))
    }

    /// The view `map` of a node that broadcasts to `shape`, moved below what is computed for each tap.
    fn tap(&mut self, id: NodeId, shape: &[usize], map: &Reindex) -> NodeId {
        let Node { op, dtype, shape: own, operands, .. } = self[id].clone();
        if self.is_for_each_tap(id, shape) {
            let operands: SmallVec<[NodeId; 4]> =
                operands.iter().map(|&operand| self.tap(operand, shape, map)).collect();
            return self.add(op, dtype, &map.shape, &operands);
        }
        if own.is_empty() {
            return id;
        }
        let whole = self.view(id, &Reindex::broadcast("", &own, shape).expect("it is an operand of that shape"));
        self.view(whole, map)
    }
}
