//! Numbers the nodes so that few values are live at once, and so that repeated steps come one after the other.
//!
//! The partitioner cuts a graph that is too large for one kernel along this order.

use crate::plan::graph::{Graph, Node, NodeId, Root};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// A node this near the leaves, such as the start of a running total, is *at hand*: it is placed with its first user.
const AT_HAND: u32 = 3;

struct Order<'g, 'a> {
    graph: &'g Graph<'a>,
    users: Vec<SmallVec<[NodeId; 4]>>,
    /// For each node, its users that are not placed yet.
    waiting: Vec<usize>,
    /// For each node, its operands that are neither placed yet nor at hand.
    missing: Vec<usize>,
    is_at_hand: Vec<bool>,
    /// For each node, its new number.
    placed: Vec<Option<NodeId>>,
    sequence: Vec<NodeId>,
}

/// Also drops what no root needs.
pub(super) fn sorted(graph: Graph<'_>) -> Graph<'_> {
    let (users, is_root) = (graph.users(), graph.is_root());
    // The longest path to a root, and to a leaf.
    let (mut depth, mut height) = (vec![0u32; users.len()], vec![0u32; users.len()]);
    let mut missing = vec![0; users.len()];
    for id in graph.ids() {
        height[id.index()] = graph[id].operands.iter().map(|operand| height[operand.index()] + 1).max().unwrap_or(0);
    }
    let is_at_hand: Vec<bool> = height.iter().map(|&height| height <= AT_HAND).collect();
    for id in graph.ids().rev() {
        depth[id.index()] = users[id.index()].iter().map(|user| depth[user.index()] + 1).max().unwrap_or(0);
        users[id.index()].iter().for_each(|user| missing[user.index()] += usize::from(!is_at_hand[id.index()]));
    }
    // Shared nodes come as late as they can, and each brings the tree that only it uses.
    let is_shared = |id: &NodeId| is_root[id.index()] || users[id.index()].len() > 1 && !graph[*id].op.is_leaf();
    let mut shared: Vec<NodeId> = graph.ids().filter(is_shared).collect();
    shared.sort_by_key(|id| Reverse(depth[id.index()]));

    let (waiting, placed) = (users.iter().map(SmallVec::len).collect(), vec![None; users.len()]);
    let mut order = Order { graph: &graph, users, waiting, missing, is_at_hand, placed, sequence: Vec::new() };
    let mut pending: Vec<(NodeId, bool)> = shared.into_iter().rev().map(|id| (id, false)).collect();
    while let Some((id, has_operands)) = pending.pop() {
        if has_operands {
            order.place(id);
        } else if order.placed[id.index()].is_none() {
            pending.push((id, true));
            let first = pending.len();
            pending
                .extend(graph[id].operands.iter().rev().filter(|&&id| !graph[id].op.is_leaf()).map(|&id| (id, false)));
            // The taller operand goes first, or the other's value would wait for all of it.
            pending[first..].sort_by_key(|(id, _)| height[id.index()]);
        }
    }

    let Order { placed, sequence, .. } = order;
    let renamed = |id: NodeId| placed[id.index()].expect("operands are placed before their users");
    let mut sorted = Graph::new(graph.misalignments.clone());
    sorted.roots = graph.roots.iter().map(|root| Root { value: renamed(root.value), ..root.clone() }).collect();
    let node = |&id: &NodeId| Node {
        operands: graph[id].operands.iter().map(|&id| renamed(id)).collect(),
        ..graph[id].clone()
    };
    sorted.nodes = sequence.iter().map(node).collect();
    sorted
}

impl Order<'_, '_> {
    /// Places the node, and then any that is ready and is the last to use a value.
    fn place(&mut self, id: NodeId) {
        let (graph, mut ready) = (self.graph, vec![id]);
        while let Some(id) = ready.pop() {
            if self.placed[id.index()].is_some() {
                continue;
            }
            let operands = self.append(id);
            let last_users =
                operands.iter().filter(|operand| self.waiting[operand.index()] == 1).filter_map(|operand| {
                    self.users[operand.index()].iter().find(|user| self.placed[user.index()].is_none())
                });
            let ends_a_value = |user: &&NodeId| {
                graph[**user]
                    .operands
                    .iter()
                    .any(|&operand| !graph[operand].op.is_leaf() && self.waiting[operand.index()] == 1)
            };
            let is_ready = |user: &&NodeId| self.missing[user.index()] == 0;
            ready.extend(
                last_users.filter(is_ready).chain(self.users[id.index()].iter().filter(is_ready).filter(ends_a_value)),
            );
        }
    }

    /// Places the node after those of its operands that are at hand, and returns its distinct operands but the leaves.
    fn append(&mut self, id: NodeId) -> SmallVec<[NodeId; 4]> {
        let (graph, mut operands) = (self.graph, self.graph[id].operands.clone());
        for &operand in &operands {
            if self.placed[operand.index()].is_none() {
                self.append(operand);
            }
        }
        self.placed[id.index()] = Some(NodeId(self.sequence.len() as u32));
        self.sequence.push(id);
        operands.sort_unstable();
        operands.dedup();
        operands.retain(|operand| !graph[*operand].op.is_leaf());
        operands.iter().for_each(|operand| self.waiting[operand.index()] -= 1);
        if !self.is_at_hand[id.index()] {
            self.users[id.index()].iter().for_each(|user| self.missing[user.index()] -= 1);
        }
        operands
    }
}
