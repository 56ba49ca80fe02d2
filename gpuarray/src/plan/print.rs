//! The results of the passes over the whole graph, as text for the snapshots.

use super::graph::{Graph, NodeId, PlanOp};
use super::partition::{Write, partition};
use super::simplify::simplify;
use crate::dispatch::DeviceFacts;
use crate::expr;
use std::fmt::Write as _;

fn list(ids: impl IntoIterator<Item = NodeId>) -> String {
    ids.into_iter().map(|id| format!(" %{}", id.0)).collect()
}

fn name(graph: &Graph<'_>, id: NodeId) -> String {
    match &graph[id].op {
        PlanOp::Array(input, at) => format!("input {input} at {} by {:?}", at.offset, at.strides),
        PlanOp::Scalar { slot, .. } => format!("scalar {slot}"),
        PlanOp::Position(at) => format!("position from {} by {:?}", at.offset, at.strides),
        PlanOp::Apply(operation) => operation.name.into(),
        PlanOp::View(_) => "view".into(),
        PlanOp::Overwrite(_) => "overwrite".into(),
        PlanOp::Reduce(reducer, axes) => format!("{} over {axes:?}", reducer.name),
        PlanOp::Call(callee, _) => callee.algorithm.name().into(),
        other => format!("{other:?}").to_lowercase(),
    }
}

/// The simplified graph, and then its groups.
pub(crate) fn passes(expression: &expr::Graph<'_>, facts: DeviceFacts) -> String {
    let (graph, mut text) = (simplify(expression, facts), String::new());
    for id in graph.ids() {
        let node = &graph[id];
        let _ = writeln!(
            text,
            "%{}: {} {:?} = {}{}",
            id.0,
            node.dtype.name(),
            node.shape,
            name(&graph, id),
            list(node.operands.clone())
        );
    }
    for group in partition(&graph, facts).groups {
        let totals = group.rows.map(|rows| format!(", totals{}", list(rows.totals))).unwrap_or_default();
        let writes = list(group.writes.iter().map(Write::owner).chain(group.call));
        let _ = writeln!(text, "group: loads{}{totals}, writes{writes}", list(group.loads));
    }
    text
}
