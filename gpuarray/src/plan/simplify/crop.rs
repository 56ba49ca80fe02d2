//! Cuts each node down to the box of indices that its users read, so that a slice of a product is a smaller product.

use crate::layout::{Reindex, Shape, Source};
use crate::plan::graph::{Graph, Node, NodeId, PlanOp, span};
use smallvec::SmallVec;
use std::ops::Range;

/// A range for each axis.
type Bounds = SmallVec<[Range<usize>; 3]>;

fn whole(shape: &[usize]) -> Bounds {
    shape.iter().map(|&extent| 0..extent).collect()
}

fn shape_of(bounds: &Bounds) -> Shape {
    bounds.iter().map(Range::len).collect()
}

pub(super) fn crop(graph: Graph<'_>) -> Graph<'_> {
    let mut kept: Vec<Option<Bounds>> = vec![None; graph.nodes.len()];
    graph.roots.iter().for_each(|root| kept[root.value.index()] = Some(whole(&graph[root.value].shape)));
    let mut gains = false;
    for id in graph.ids().rev() {
        let node = &graph[id];
        let Some(bounds) = &mut kept[id.index()] else { continue };
        for axis in (0..bounds.len()).filter(|&axis| !can_crop(node, axis)) {
            bounds[axis] = 0..node.shape[axis];
        }
        gains |= !node.op.is_leaf() && shape_of(bounds) != node.shape;
        for (operand, read) in node.operands.iter().zip(read_by(&graph, node, bounds)) {
            let Some(read) = read else { continue };
            let union = kept[operand.index()].get_or_insert_with(|| read.clone());
            union.iter_mut().zip(read).for_each(|(a, b)| *a = a.start.min(b.start)..a.end.max(b.end));
        }
    }
    if !gains {
        return graph;
    }
    graph.rebuilt(|new, id, renamed| {
        // Only parts of a concatenation that nothing reads have no box.
        let (node, Some(bounds)) = (&graph[id], &kept[id.index()]) else { return NodeId(u32::MAX) };
        let mut operands = SmallVec::<[NodeId; 4]>::new();
        for (operand, read) in node.operands.iter().zip(read_by(&graph, node, bounds)) {
            let (Some(read), Some(has)) = (read, &kept[operand.index()]) else { continue };
            operands.push(new.view(renamed[operand.index()], &window(has, &read)));
        }
        new.cropped(node, bounds, &operands)
    })
}

/// The view that gives `read` of an array that holds `has`.
fn window(has: &Bounds, read: &Bounds) -> Reindex {
    let source = |axis: usize| Source { start: read[axis].start - has[axis].start, ..Source::along(axis) };
    Reindex { shape: shape_of(read), sources: (0..read.len()).map(source).collect() }
}

fn can_crop(node: &Node<'_>, axis: usize) -> bool {
    match &node.op {
        PlanOp::Reshape | PlanOp::Scatter(..) | PlanOp::Overwrite(_) | PlanOp::Output(_) => false,
        PlanOp::Loop(_) | PlanOp::Final(_) | PlanOp::Stacked(..) => false,
        PlanOp::Call(callee, _) => callee.algorithm.independent_axis(axis, node.shape.len()).is_some(),
        _ => true,
    }
}

/// The part of a view that gives `bounds` of it.
fn part_of(map: &Reindex, bounds: &Bounds) -> Reindex {
    let moved = |&Source { start, follows }: &Source| Source {
        start: start.wrapping_add_signed(follows.map_or(0, |(axis, step)| bounds[axis].start as isize * step)),
        follows,
    };
    Reindex { shape: shape_of(bounds), sources: map.sources.iter().map(moved).collect() }
}

/// What `bounds` of the node read of each operand, if anything.
fn read_by(graph: &Graph<'_>, node: &Node<'_>, bounds: &Bounds) -> Vec<Option<Bounds>> {
    let (rank, mut start) = (bounds.len(), 0);
    let read = |(number, &operand): (usize, &NodeId)| {
        let shape = &graph[operand].shape;
        let mut read = whole(shape);
        // Axis `k` of the operand goes with axis `own(k)` of the node, or is read whole.
        let mut follow = |own: &dyn Fn(usize) -> Option<usize>| {
            for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1) {
                if let Some(own) = own(axis) {
                    read[axis] = bounds[own].clone();
                }
            }
        };
        match node.op {
            PlanOp::Apply(_) | PlanOp::Cast | PlanOp::Copy => follow(&|k| Some(k + rank - shape.len())),
            PlanOp::Shift { axis, .. } => follow(&|k| (k != axis).then_some(k)),
            PlanOp::TakeAlong(axis) => follow(&|k| (k != axis || number == 1).then_some(k)),
            PlanOp::Take(axis, _) if number == 1 => follow(&|k| Some(axis + k)),
            PlanOp::Take(axis, _) => {
                follow(&|k| (k != axis).then(|| if k < axis { k } else { k + rank - shape.len() }))
            }
            PlanOp::Reduce(_, ref axes) => {
                follow(&|k| (!axes.contains(&k)).then(|| k - axes.iter().filter(|&&axis| axis < k).count()));
            }
            PlanOp::Call(ref callee, _) => follow(&|k| {
                let own = (k + rank).checked_sub(shape.len())?;
                callee.algorithm.independent_axis(own, rank)?.contains(&number).then_some(own)
            }),
            PlanOp::View(ref map) => read = (0..shape.len()).map(|axis| span(&part_of(map, bounds), axis)).collect(),
            PlanOp::Windows(axis) => {
                follow(&Some);
                let (starts, offsets) = (&bounds[axis], &bounds[rank - 1]);
                read[axis] = starts.start + offsets.start..starts.end + offsets.end - 1;
            }
            PlanOp::Concatenate(axis) => {
                follow(&|k| (k != axis).then_some(k));
                let (first, wanted) = (start, &bounds[axis]);
                start += shape[axis];
                read[axis] = wanted.start.saturating_sub(first)..wanted.end.min(start).saturating_sub(first);
                return (!read[axis].is_empty()).then_some(read);
            }
            _ => {}
        }
        Some(read)
    };
    node.operands.iter().enumerate().map(read).collect()
}

impl<'a> Graph<'a> {
    /// `bounds` of `node`, from just those parts of its operands that they read.
    fn cropped(&mut self, node: &Node<'a>, bounds: &Bounds, operands: &[NodeId]) -> NodeId {
        let shape = shape_of(bounds);
        match node.op {
            ref op if op.is_leaf() => {
                let leaf = self.add_like(node, &[]);
                self.view(leaf, &window(&whole(&node.shape), bounds))
            }
            PlanOp::View(ref map) => {
                let mut part = part_of(map, bounds);
                for axis in 0..part.sources.len() {
                    part.sources[axis].start -= span(&part, axis).start;
                }
                self.view(operands[0], &part)
            }
            PlanOp::Shift { axis, by, rule } => {
                self.shift(operands[0], axis, by - bounds[axis].start as i64, rule, &shape)
            }
            PlanOp::Concatenate(axis) => self.concatenate(axis, &shape, operands),
            _ => self.add_like(&Node { shape, ..node.clone() }, operands),
        }
    }
}
