//! Fits algorithms into the graph: they take over the arithmetic after them, and get operands that they can read.

use crate::dispatch::{DeviceFacts, PACK_BYTES, Place, Pointer};
use crate::expr::{Algorithm, Epilogue, Factor, Role, Tensor, table};
use crate::layout::{Reindex, count};
use crate::plan::graph::{Graph, Node, NodeId, PlanOp, Strides};
use smallvec::SmallVec;

/// A call, and what it does after its own work to give some node.
#[derive(Clone, Copy)]
struct Fused {
    call: NodeId,
    epilogue: Epilogue,
    addend: Option<NodeId>,
}

pub(super) fn prepare(graph: Graph<'_>, facts: DeviceFacts) -> Graph<'_> {
    let (users, is_root) = (graph.users(), graph.is_root());
    let is_private = |id: NodeId| users[id.index()].len() == 1 && !is_root[id.index()];
    let mut fused: Vec<Option<Fused>> = Vec::with_capacity(graph.nodes.len());
    for id in graph.ids() {
        let so_far = |id: NodeId| fused[id.index()].filter(|_| is_private(id));
        let longer = extended(&graph, id, &so_far, &is_private).filter(|Fused { call, epilogue, addend }| {
            let PlanOp::Call(callee, _) = &graph[*call].op else { unreachable!("it started at a call") };
            let is_bias = addend.is_some_and(|addend| is_row(&graph[addend]));
            let shapes: Vec<_> = graph[*call].operands.iter().map(|&operand| graph[operand].shape.clone()).collect();
            *call == id || callee.algorithm.fuses(facts, &shapes, graph[id].dtype, epilogue, is_bias)
        });
        fused.push(longer);
    }
    // Where more arithmetic follows, a kernel runs anyway, and absorbs this at no cost.
    let mut is_written = is_root.clone();
    for id in graph.ids().rev() {
        is_written[id.index()] |= users[id.index()].iter().any(|&user| match graph[user].op {
            PlanOp::View(_) | PlanOp::Reshape => is_written[user.index()],
            PlanOp::Call(..) => true,
            _ => is_written[user.index()] && fused[user.index()].is_some_and(|fused| fused.addend == Some(id)),
        });
    }
    graph.rebuilt(|new, id, renamed| {
        let renamed = |ids: &[NodeId]| ids.iter().map(|id| renamed[id.index()]).collect::<SmallVec<[NodeId; 4]>>();
        match fused[id.index()].filter(|fused| fused.call == id || is_written[id.index()]) {
            Some(Fused { call, epilogue, addend }) => new.call(
                &graph[call],
                renamed(&graph[call].operands),
                epilogue,
                renamed(addend.as_slice()).pop(),
                facts,
            ),
            None => new.add_like(&graph[id], &renamed(&graph[id].operands)),
        }
    })
}

/// Whether it depends on its last axis alone.
fn is_row(node: &Node<'_>) -> bool {
    node.shape
        .last()
        .is_some_and(|&last| last > 1 && node.footprint.varies(node.shape.len() - 1) && node.volume() == last as f64)
}

/// The node as a call with an epilogue, given those of its operands that are one.
fn extended(
    graph: &Graph<'_>,
    id: NodeId,
    so_far: &dyn Fn(NodeId) -> Option<Fused>,
    is_private: &dyn Fn(NodeId) -> bool,
) -> Option<Fused> {
    let node = &graph[id];
    let operation = match node.op {
        PlanOp::Call(..) => return Some(Fused { call: id, epilogue: Epilogue::default(), addend: None }),
        PlanOp::Apply(operation) => operation,
        _ => return None,
    };
    // Libraries skip what is multiplied by zero, and its NaNs would be lost.
    let factor = |id: NodeId| graph[id].known_scalar().filter(|&(_, is_zero)| !is_zero).map(|(slot, _)| slot);
    let &[a, b] = &node.operands[..] else { return None };
    [(a, b, false), (b, a, true)].into_iter().find_map(|(own, other, is_second)| {
        let mut fused =
            so_far(own).filter(|fused| own != other && graph[own].shape == node.shape && !fused.epilogue.relu)?;
        let epilogue = &mut fused.epilogue;
        if operation == &table::MAXIMUM {
            epilogue.relu = graph[other].known_scalar()?.1.then_some(true)?;
        } else if epilogue.addend.is_some() {
            return None;
        } else if operation == &table::MULTIPLY && epilogue.scale.scalar.is_none() {
            epilogue.scale.scalar = Some(factor(other)?);
        } else if operation == &table::ADD || operation == &table::SUBTRACT {
            let (addend, scalar) = match (&graph[other].op, &graph[other].operands[..]) {
                (&PlanOp::Apply(operation), &[x, y]) if operation == &table::MULTIPLY && is_private(other) => {
                    [(x, y), (y, x)].into_iter().find_map(|(x, y)| Some((x, Some(factor(y)?)))).unwrap_or((other, None))
                }
                _ => (other, None),
            };
            // Anything else would take a pass of its own to store.
            let base = &graph[graph.base(addend)].op;
            let is_at_hand = matches!(base, PlanOp::Array(..)) || base.is_materialized() || so_far(addend).is_some();
            if !is_at_hand && !is_row(&graph[addend])
                || !is_row(&graph[addend]) && graph[addend].volume() < node.volume()
            {
                return None;
            }
            let subtracts = operation == &table::SUBTRACT;
            epilogue.scale.is_negated = subtracts && is_second;
            epilogue.addend = Some(Factor { scalar, is_negated: subtracts && !is_second });
            fused.addend = Some(addend);
        } else {
            return None;
        }
        Some(fused)
    })
}

/// The node's elements, if they lie `at` in `place`, and whether that is row-major from a multiple of 16 bytes.
pub(in crate::plan) fn tensor(graph: &Graph<'_>, id: NodeId, place: Place, at: &Strides) -> (Tensor, bool) {
    let Node { dtype, shape, .. } = &graph[id];
    let misalignment = if let Place::Input(input) = place { graph.misalignments[input].into() } else { 0 };
    let is_aligned = (at.offset + misalignment) % PACK_BYTES as i64 == 0;
    let strides = at.strides.iter().map(|stride| stride / dtype.size().max(1) as i64).collect();
    let tensor = Tensor { pointer: Pointer { place, offset: at.offset }, dtype: *dtype, shape: shape.clone(), strides };
    (tensor, is_aligned && at.strides == Strides::row_major(shape, dtype.size()).strides)
}

impl<'a> Graph<'a> {
    fn call(
        &mut self,
        model: &Node<'a>,
        mut operands: SmallVec<[NodeId; 4]>,
        epilogue: Epilogue,
        addend: Option<NodeId>,
        facts: DeviceFacts,
    ) -> NodeId {
        let PlanOp::Call(callee, _) = &model.op else { unreachable!("it is a call") };
        let shapes: Vec<_> = operands.iter().map(|&operand| self[operand].shape.clone()).collect();
        for (number, operand) in operands.iter_mut().enumerate() {
            *operand = self.readable(*operand, callee.algorithm, Role::Operand(number, &shapes), facts);
        }
        if let Some(mut addend) = addend {
            let spread = |graph: &mut Self, id: NodeId| {
                let map =
                    Reindex::broadcast("", &graph[id].shape, &model.shape).expect("it was an operand beside the call");
                graph.view(id, &map)
            };
            let whole = spread(self, addend);
            if !self.is_readable(whole, callee.algorithm, Role::Addend, facts) {
                addend = self.copy(addend);
            }
            operands.push(spread(self, addend));
        }
        self.add(PlanOp::Call(callee.clone(), epilogue), model.dtype, &model.shape, &operands)
    }

    fn readable(&mut self, id: NodeId, algorithm: &dyn Algorithm, role: Role<'_>, facts: DeviceFacts) -> NodeId {
        if self.is_readable(id, algorithm, role, facts) {
            return id;
        }
        // A copy of its distinct elements may do.
        let (shape, compact) = (self[id].shape.clone(), self[id].compact_shape());
        let distinct = self.view(id, &Reindex { shape: compact.clone(), ..Reindex::identity(&shape) });
        let copy = self.copy(distinct);
        let repeated = self.view(copy, &Reindex::broadcast("", &compact, &shape).expect("only ones differ"));
        if count(&shape) > 0 && self.is_readable(repeated, algorithm, role, facts) { repeated } else { self.copy(id) }
    }

    /// Whether it can be read where it lies, once its base is stored.
    fn is_readable(&self, id: NodeId, algorithm: &dyn Algorithm, role: Role<'_>, facts: DeviceFacts) -> bool {
        let base = &self[self.base(id)];
        let (place, at) = match &base.op {
            PlanOp::Array(input, at) => (Place::Input(*input), at.clone()),
            op if op.is_leaf() => return false,
            op if !op.is_materialized() && base.volume() > 2.0 * self[id].volume() => return false,
            _ => (Place::Fresh(0), Strides::row_major(&base.compact_shape(), base.dtype.size())),
        };
        self.seen_through(id, at).is_some_and(|at| {
            let (tensor, is_dense) = tensor(self, id, place, &at);
            is_dense || algorithm.accepts(facts, role, &tensor)
        })
    }
}
