//! What a step of a plan does, in words for `explain`.

use super::affine::{Var, Vars, count, volume};
use super::graph::{Graph, NodeId, PlanOp};
use super::kernel::{Kernel, Output};
use super::value::Kind;
use crate::dispatch::Summary;
use crate::layout::Shape;
use foldhash::HashMap;

/// `shape` is that of the group, before its axes were merged.
pub(super) fn of_kernel(kernel: &Kernel, shape: &[usize]) -> Summary {
    let (values, mut all) = (&kernel.values, kernel.values.all(kernel.roots()));
    all.sort_unstable();
    let (mut summary, mut reads) =
        (Summary { shape: Shape::from_slice(shape), ..Summary::default() }, HashMap::default());
    for &id in &all {
        match values[id].kind {
            Kind::Apply(operation) => summary.count(operation.name),
            Kind::Loop(ref recurrence) => {
                let most = if recurrence.has_condition { "up to " } else { "" };
                summary.count(&format!("{} of {most}{} steps in registers", recurrence.name, recurrence.steps));
            }
            Kind::Cast => summary.count("cast"),
            Kind::Gather { .. } => summary.count("take"),
            Kind::Fold { reducer, .. } | Kind::Total(reducer) => summary.count(reducer.name),
            _ => {}
        }
        // Views of one array, as in a stencil, come from memory once.
        if let Some(access) = values[id].access() {
            let bytes = reads.entry(access.place).or_insert(0.0f64);
            *bytes = bytes.max(volume(values.free(id)) * values[id].dtype.size() as f64);
        }
    }
    if kernel.outputs[0].indexed.is_some() {
        summary.count("scatter");
    }
    let elements = count(&kernel.kept) * if kernel.writes_elements() { count(&kernel.reduced) } else { 1 };
    let steps = |output: &Output| count(&output.to.at.vars().copied().filter(Var::is_step).collect::<Vars>());
    let size: usize = kernel.outputs.iter().map(|output| values[output.value].dtype.size() * steps(output)).sum();
    Summary {
        bytes_read: reads.values().sum::<f64>() as u64,
        bytes_written: elements.saturating_mul(size) as u64,
        ..summary
    }
}

/// `results` are the call's node, or else its outputs.
pub(super) fn of_call(graph: &Graph<'_>, id: NodeId, results: &[NodeId]) -> Summary {
    let PlanOp::Call(callee, epilogue) = &graph[id].op else { unreachable!("it is a call") };
    let bytes =
        |ids: &[NodeId]| ids.iter().map(|&id| graph[id].volume() * graph[id].dtype.size() as f64).sum::<f64>() as u64;
    let mut summary = Summary { shape: graph[results[0]].shape.clone(), ..Summary::default() };
    summary.count(callee.algorithm.name());
    let scales = [Some(epilogue.scale), epilogue.addend].into_iter().flatten().filter_map(|factor| factor.scalar);
    scales.for_each(|_| summary.count("multiply"));
    epilogue.addend.iter().for_each(|_| summary.count("add"));
    if epilogue.relu {
        summary.count("maximum");
    }
    Summary { bytes_read: bytes(&graph[id].operands), bytes_written: bytes(results), ..summary }
}
