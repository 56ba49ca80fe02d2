//! Bounds the stored values that wait for one kernel's reductions, so that work which is done in chunks to save memory
//! does save it.

use super::Partitioner;
use crate::plan::graph::{Graph, NodeId, PlanOp};

/// One more launch is negligible next to the time to read this much.
const MAX_HELD_BYTES: f64 = (256 << 20) as f64;
/// A reduction must shrink its source by this factor to free enough memory to count.
const MIN_SHRINKAGE: f64 = 4.0;

fn bytes(graph: &Graph<'_>, id: NodeId) -> f64 {
    graph[id].volume() * graph[id].dtype.size() as f64
}

/// For each node, the largest materialized one that it is computed from with no reduction between.
pub(super) fn largest_sources(graph: &Graph<'_>) -> Vec<Option<NodeId>> {
    let mut sources: Vec<Option<NodeId>> = Vec::with_capacity(graph.nodes.len());
    for id in graph.ids() {
        let below = graph[id].operands.iter().filter_map(|operand| sources[operand.index()]);
        sources.push(match graph[id].op {
            PlanOp::Reduce(..) => None,
            ref op if op.is_materialized() => Some(id),
            _ => below.max_by_key(|&source| bytes(graph, source) as u128),
        });
    }
    sources
}

impl Partitioner<'_, '_> {
    /// The stored value that the group would newly keep alive by computing `id` instead of loading it.
    pub(super) fn newly_held(&self, group: usize, id: NodeId) -> Option<NodeId> {
        let node = &self.graph[id];
        let source =
            if let PlanOp::Reduce(..) = node.op { self.sources[node.operands[0].index()]? } else { return None };
        let shrinks = node.volume() * MIN_SHRINKAGE <= self.graph[source].volume();
        (shrinks && !self.builders[group].held.contains(&source)).then_some(source)
    }

    pub(super) fn would_hold_too_much(&self, group: usize, id: NodeId) -> bool {
        let held = &self.builders[group].held;
        self.newly_held(group, id).filter(|_| !held.is_empty()).is_some_and(|new| {
            held.iter().chain([&new]).map(|&source| bytes(self.graph, source)).sum::<f64>() > MAX_HELD_BYTES
        })
    }
}
