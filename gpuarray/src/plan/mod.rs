//! The planner: a pure function from an expression's structure and a device's facts to a list of kernels and calls.
//!
//! | pass | gives |
//! | --- | --- |
//! | `simplify` | A graph with equal nodes merged, views folded, unread parts cropped, and epilogues in their calls |
//! | `partition` | Groups: what is stored, what is computed again and what shares a kernel, by the model in `cost` |
//! | `lines` | Those groups joined to the calls that work along lines, as their loads and stores |
//! | `buffers` | The memory of each stored node, in place wherever the old value is dead |
//! | `lower` | For each group, a kernel: values as functions of an index. `hazards` and `axes` finish it |
//! | `schedule` | For each kernel, its skeleton, vector width and launch shape |

mod affine;
mod axes;
mod buffers;
mod cost;
mod crossing;
mod footprint;
mod graph;
mod hazards;
mod index;
mod kernel;
mod lines;
mod lower;
mod overlap;
mod partition;
#[cfg(test)]
pub(crate) mod print;
mod schedule;
mod simplify;
mod slabs;
pub(crate) mod stencil;
mod summary;
mod value;

pub(crate) use affine::{Access, Affine, Edge, Var, count};
pub(crate) use kernel::{Kernel, Output};
pub(crate) use lines::{LineKernel, Section};
pub(crate) use partition::BUILT_IN_EXTENT;
pub(crate) use schedule::{INDEX_ROOM, LineSchedule, Packing, Pairs, Schedule, Skeleton, Table};
pub(crate) use value::{Id, Kind, Recurrence};

use crate::Result;
use crate::dispatch::{Place, Summary};
use crate::expr::{self, Algorithm, Call, Recorder, Role, Tensor};
use crate::layout::{self, Shape};
use buffers::{Buffers, Location};
use foldhash::HashMap;
use graph::{Graph, NodeId, PlanOp};
use kernel::Sharing;
use partition::{Group, Write};

/// Takes the steps of a plan, in order.
pub(crate) trait Backend: Recorder {
    /// `fills_parts` if the kernel only fills parts of concatenations, which no other kernel touches meanwhile.
    fn generate(&mut self, kernel: &Kernel, schedule: &Schedule, summary: Summary, fills_parts: bool);
    fn generate_lines(&mut self, kernel: &LineKernel, schedule: &LineSchedule, summary: Summary);
    fn call(&mut self, algorithm: &dyn Algorithm, call: &Call, summary: Summary) -> Result<()>;
}

/// Returns, for each root that has no target, the place that holds it in row-major order.
pub(crate) fn plan(expression: &expr::Graph<'_>, backend: &mut impl Backend) -> Result<Vec<Place>> {
    let graph = simplify::simplify(expression, backend.facts());
    let mut partition = partition::partition(&graph, backend.facts());
    lines::fuse(&graph, &mut partition, backend.facts());
    let buffers = buffers::assign(&graph, &mut partition, backend);
    let mut outputs = HashMap::<NodeId, Vec<NodeId>>::default();
    for id in graph.ids().filter(|&id| matches!(graph[id].op, PlanOp::Output(_))) {
        outputs.entry(graph[id].operands[0]).or_default().push(id);
    }
    let mut emitter = Emitter { graph: &graph, buffers: &buffers, backend };
    let mut groups = partition.groups.into_iter().peekable();
    while let Some(group) = groups.next() {
        if let Some(id) = group.call {
            emitter.call(id, outputs.get(&id).map_or(&[id], Vec::as_slice))?;
        } else if let Some(chain) = &group.chain {
            emitter.lines(&group, chain);
        } else if !emitter.around_parts(&group)
            && groups.next_if(|next| next.chain.is_none() && emitter.both_directions([&group, next])).is_none()
        {
            let fills_parts =
                group.writes.iter().all(|write| matches!(graph[write.owner()].op, PlanOp::Concatenate(_)));
            emitter.kernel(lower::lower(&graph, &group, &buffers), &group.shape, fills_parts);
        }
    }
    let mut late = buffers.late.clone();
    late.sort_by(|a, b| graph[a.0].shape.cmp(&graph[b.0].shape));
    for alike in late.chunk_by(|a, b| graph[a.0].shape == graph[b.0].shape) {
        let words = 2 * (1 + graph[alike[0].0].shape.len());
        alike
            .chunks((cost::MAX_OUTPUT_WORDS / words).clamp(1, cost::MAX_OUTPUTS / 2))
            .for_each(|some| emitter.copies(some, some.iter().map(|copy| copy.0).collect()));
    }
    let new = graph.roots.iter().filter(|root| root.target.is_none());
    Ok(new.map(|root| buffers.location(&graph, root.value).place).collect())
}

struct Emitter<'g, 'a, B> {
    graph: &'g Graph<'a>,
    buffers: &'g Buffers,
    backend: &'g mut B,
}

impl<B: Backend> Emitter<'_, '_, B> {
    fn kernel(&mut self, kernel: Kernel, shape: &[usize], fills_parts: bool) {
        let kernels = hazards::resolve(kernel, self.backend);
        let is_alone = kernels.len() == 1;
        for mut kernel in kernels {
            let own: Shape = kernel.kept.iter().map(|var| var.extent).collect();
            let is_whole = layout::count(&own) * if kernel.writes_elements() { count(&kernel.reduced) } else { 1 }
                == layout::count(shape);
            let summary = summary::of_kernel(&kernel, if is_whole { shape } else { &own });
            axes::arrange(&mut kernel);
            let schedule = schedule::schedule(&kernel, self.backend.facts());
            self.backend.generate(&kernel, &schedule, summary, fills_parts && is_alone);
        }
    }

    fn lines(&mut self, group: &Group, chain: &lines::Chain) {
        let (kernel, summary, after) = lines::lower(self.graph, (group, chain), self.buffers, self.backend);
        self.backend.generate_lines(&kernel, &schedule::schedule_lines(&kernel, self.backend.facts()), summary);
        if let Some(after) = after {
            self.kernel(after, &group.shape, false);
        }
    }

    /// If a group only copies arrays of which a large box is then overwritten, emits just the slabs around the box.
    /// Returns whether it did.
    fn around_parts(&mut self, group: &Group) -> bool {
        let slabs = |write: &Write| {
            let Write::Into { to, part: None, .. } = write else { return None };
            let PlanOp::Overwrite(part) = &self.graph[*to].op else { return None };
            let slabs = slabs::around(&group.shape, part, self.graph[*to].dtype.size(), self.backend.facts())?;
            let kernel =
                lower::lower(self.graph, &Group { writes: vec![write.clone()], ..group.clone() }, self.buffers);
            Some((kernel, slabs))
        };
        let Some(all) = group.writes.iter().map(slabs).collect::<Option<Vec<_>>>() else { return false };
        // One slab must not change what another reads.
        let is_read = |place| group.loads.iter().any(|&id| self.buffers.location(self.graph, id).place == place);
        if group.rows.is_some() || all.iter().any(|(kernel, _)| is_read(kernel.outputs[0].to.place)) {
            return false;
        }
        for (kernel, slabs) in all {
            for slab in slabs {
                let shape: Shape = slab.iter().map(ExactSizeIterator::len).collect();
                self.kernel(slabs::restricted(kernel.clone(), &slab), &shape, true);
            }
        }
        true
    }

    /// If two groups reduce the columns and the rows of one matrix, emits them as one pass. Returns whether it did.
    fn both_directions(&mut self, groups: [&Group; 2]) -> bool {
        let (facts, [Some(first), Some(second)]) = (self.backend.facts(), groups.map(|group| group.rows.as_ref()))
        else {
            return false;
        };
        if facts.serial || count(&first.kept) != count(&second.reduced) || count(&first.reduced) != count(&second.kept)
        {
            return false;
        }
        let mut kernels = groups.map(|group| {
            let mut kernel = lower::lower(self.graph, group, self.buffers);
            let (summary, is_safe) = (summary::of_kernel(&kernel, &group.shape), hazards::is_safe(&kernel));
            axes::arrange(&mut kernel);
            (kernel, summary, is_safe)
        });
        kernels.sort_by_key(|(kernel, ..)| kernel.sharing != Sharing::Columns);
        let [(columns, mut summary, true), (rows, merge, true)] = kernels else { return false };
        let Some(both) = crossing::crossed(&columns, &rows, facts.multiprocessors) else { return false };
        let [pass, finish] = schedule::crossed(&both, &rows, facts, &mut |bytes| self.backend.allocate(bytes));
        merge.operations.iter().for_each(|(name, times)| (0..*times).for_each(|_| summary.count(name)));
        self.backend.generate(&both, &pass, summary, false);
        self.backend.generate(&rows, &finish, merge, false);
        true
    }

    fn copies(&mut self, copies: &[(NodeId, Location)], loads: Vec<NodeId>) {
        self.kernel(lower::copies(self.graph, self.buffers, copies, loads), &self.graph[copies[0].0].shape, false);
    }

    /// `results` are the node itself, or those of its outputs that are used.
    fn call(&mut self, id: NodeId, results: &[NodeId]) -> Result<()> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let PlanOp::Call(callee, epilogue) = &node.op else { unreachable!("it is a call") };
        let (operands, addend) = node.operands.split_at(node.operands.len() - usize::from(epilogue.addend.is_some()));
        let shapes: Vec<Shape> = operands.iter().map(|&operand| graph[operand].shape.clone()).collect();
        let mut call =
            Call { epilogue: *epilogue, scalars: callee.scalars.to_vec(), refusal: callee.refusal, ..Call::default() };
        for (number, &operand) in operands.iter().enumerate() {
            call.operands.push(self.readable(operand, callee.algorithm, Role::Operand(number, &shapes)));
        }
        call.addend = addend.first().map(|&addend| self.readable(addend, callee.algorithm, Role::Addend));
        let stored = |id: NodeId| {
            let Location { place, at } = self.buffers.location(graph, id);
            simplify::tensor(graph, id, place, &at).0
        };
        for (number, (dtype, shape)) in callee.algorithm.outputs().into_iter().enumerate() {
            call.results.push(match results.iter().find(|&&result| graph[result].op == PlanOp::Output(number)) {
                Some(&result) => stored(result),
                None => {
                    Tensor::dense(self.backend.allocate(layout::count(&shape) * dtype.size()).into(), dtype, &shape)
                }
            });
        }
        if call.results.is_empty() {
            call.results.push(stored(id));
        }
        self.backend.call(callee.algorithm, &call, summary::of_call(graph, id, results))
    }

    /// The operand in a layout that the algorithm accepts. One that was computed in a target may need a copy, since
    /// `simplify` did not know that layout.
    fn readable(&mut self, id: NodeId, algorithm: &dyn Algorithm, role: Role<'_>) -> Tensor {
        let (graph, Location { place, at }) = (self.graph, self.buffers.location(self.graph, self.graph.base(id)));
        let there = graph.seen_through(id, at).map(|at| simplify::tensor(graph, id, place, &at));
        match there {
            Some((tensor, is_dense)) if is_dense || algorithm.accepts(self.backend.facts(), role, &tensor) => tensor,
            _ => {
                let copy = Location::allocate(self.backend, &graph[id].shape, graph[id].dtype.size());
                self.copies(&[(id, copy.clone())], vec![graph.base(id)]);
                simplify::tensor(graph, id, copy.place, &copy.at).0
            }
        }
    }
}
