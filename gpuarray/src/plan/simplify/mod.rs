//! The first pass: from an expression to the smallest graph that gives its results, in the order to compute it.

mod calls;
mod crop;
mod import;
mod loops;
mod order;
mod rows;
mod taps;

use super::graph::{Graph, Node, NodeId, PlanOp, Root, Target, only_ones_differ};
use crate::dispatch::DeviceFacts;
use crate::expr;
use crate::layout::count;

pub(super) use calls::tensor;
pub(super) use import::import;
pub(super) use rows::inside;

pub(super) fn simplify<'a>(expression: &expr::Graph<'a>, facts: DeviceFacts) -> Graph<'a> {
    let mut graph = crop::crop(import(expression, Some(facts)));
    peel_roots(&mut graph);
    if graph.nodes.iter().any(|node| matches!(node.op, PlanOp::Call(..))) {
        graph = calls::prepare(graph, facts);
    }
    separate_roots(&mut graph);
    order::sorted(graph)
}

impl<'a> Graph<'a> {
    /// A graph with what `rebuild` makes of each node that a root needs. It gets the new numbers of earlier nodes.
    fn rebuilt(&self, mut rebuild: impl FnMut(&mut Self, NodeId, &[NodeId]) -> NodeId) -> Self {
        let (users, is_root) = (self.users(), self.is_root());
        let (mut graph, mut new) = (Self::new(self.misalignments.clone()), Vec::with_capacity(self.nodes.len()));
        for id in self.ids() {
            let is_needed = is_root[id.index()] || !users[id.index()].is_empty();
            new.push(if is_needed { rebuild(&mut graph, id, &new) } else { NodeId(u32::MAX) });
        }
        graph.roots = self.roots.iter().map(|root| Root { value: new[root.value.index()], ..root.clone() }).collect();
        graph
    }

    /// A node like `model`, on other operands.
    fn add_like(&mut self, model: &Node<'a>, operands: &[NodeId]) -> NodeId {
        match &model.op {
            PlanOp::View(map) => self.view(operands[0], map),
            PlanOp::Reshape => self.reshape(operands[0], &model.shape),
            &PlanOp::Windows(axis) => self.windows(operands[0], axis, &model.shape),
            op => self.add(op.clone(), model.dtype, &model.shape, operands),
        }
    }
}

/// Where a result is a reshape of a node, has that node write it, with no copy.
fn peel_roots(graph: &mut Graph<'_>) {
    for number in 0..graph.roots.len() {
        loop {
            let Root { value, target } = &graph.roots[number];
            let (node, Some(&inner)) = (&graph[*value], graph[*value].operands.first()) else { break };
            let from = &graph[inner].shape;
            let keeps_order = match &node.op {
                PlanOp::View(map) => {
                    count(from) == count(&node.shape) && only_ones_differ(from, &node.shape).as_ref() == Some(map)
                }
                op => *op == PlanOp::Reshape,
            };
            let target = match target {
                _ if !keeps_order => break,
                Some(Target { input, at }) => match at.reshaped(&node.shape, from) {
                    Some(at) => Some(Target { input: *input, at }),
                    None => break,
                },
                None => None,
            };
            graph.roots[number] = Root { value: inner, target };
        }
    }
}

/// Gives each root a node of its own that can be stored, and drops those that would change nothing.
fn separate_roots(graph: &mut Graph<'_>) {
    let mut taken: foldhash::HashSet<NodeId> = graph.addressed().collect();
    for Root { value, target } in std::mem::take(&mut graph.roots) {
        let Node { op, dtype, shape, .. } = graph[value].clone();
        let is_unchanged = |target: &Target| {
            op == PlanOp::Array(target.input, target.at.clone()) || (count(&shape) == 0 && !op.is_update())
        };
        if target.as_ref().is_some_and(is_unchanged) {
            continue;
        }
        let is_whole = op.is_materialized() || graph[value].compact_shape() == shape;
        let is_own = is_whole && !op.is_leaf() && !op.is_view() && taken.insert(value);
        let value = if is_own { value } else { graph.add_distinct(PlanOp::Copy, dtype, &shape, &[value]) };
        graph.roots.push(Root { value, target });
    }
}
