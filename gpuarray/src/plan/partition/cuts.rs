//! Where a run of nodes that is too long for one kernel is cut: at a place with few live values.
//!
//! Ties go by a hash of the surrounding nodes, so a program that repeats a step is cut at the same point of each step,
//! and its kernels repeat too.

use super::Partitioner;
use crate::plan::affine::Var;
use crate::plan::cost::{self, MAX_WEIGHT};
use crate::plan::graph::{Graph, NodeId, PlanOp};
use crate::plan::index::Dependence;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// How many nodes before a cut go into its hash.
const CONTEXT: usize = 8;
/// A value that is used this many nodes later is stored wherever the cuts are.
const FAR: usize = 4 * MAX_WEIGHT;

/// Entry `n` of each list is about a cut before node `n`.
pub(super) struct Cuts {
    /// How many computed values are live across the cut: all of them, and those within `FAR` of their users.
    live: Vec<[i32; 2]>,
    structure: Vec<u64>,
}

impl Cuts {
    pub(super) fn new(graph: &Graph<'_>, users: &[SmallVec<[NodeId; 4]>]) -> Self {
        let mut live = vec![[0; 2]; users.len() + 1];
        for id in graph.ids().filter(|&id| !graph[id].op.is_leaf()) {
            let last = users[id.index()].first().unwrap_or(&id).index();
            for (at, change) in [(id.index(), 1), (last, -1)] {
                live[at + 1][0] += change;
                live[at + 1][1] += change * i32::from(last - id.index() < FAR);
            }
        }
        (1..live.len()).for_each(|at| live[at] = [0, 1].map(|kind| live[at - 1][kind] + live[at][kind]));

        // A plan is a function of its graph alone, so the hash has no random seed and sees no address.
        let hasher = foldhash::fast::FixedState::default();
        let own = |id: NodeId| {
            let name = if let PlanOp::Apply(operation) = graph[id].op { operation.name } else { "" };
            let computed = graph[id].operands.iter().filter(|&&operand| !graph[operand].op.is_leaf());
            let distances = computed.map(|operand| id.index() - operand.index()).filter(|&distance| distance < FAR);
            distances.fold(hasher.hash_one(name), |hash, distance| hasher.hash_one((hash, distance)))
        };
        let own: Vec<u64> = graph.ids().map(own).collect();
        let structure = (0..own.len()).map(|at| hasher.hash_one(&own[at.saturating_sub(CONTEXT)..=at])).collect();
        Self { live, structure }
    }
}

impl Partitioner<'_, '_> {
    /// Once a group is half full, looks ahead for the best place to end it. It computes each node `repeats` times, as in
    /// a stencil of a stencil, and looks again when that grows.
    pub(super) fn plan_cut(&mut self, group: usize, repeats: usize) {
        let builder = &mut self.builders[group];
        if repeats <= builder.repeats || builder.weight < MAX_WEIGHT / 2 / repeats.min(2) {
            return;
        }
        builder.repeats = repeats;
        // Expect the repeats to keep growing.
        let repeats = repeats * 3 / 2;
        let (Cuts { live, structure }, here) = (&self.cuts, self.position.index());
        let index =
            Dependence { vars: Var::all(&builder.group.shape), edges: (repeats > 1).into(), ..Dependence::default() };
        let (mut weight, mut best) = (builder.weight as i64, here);
        // With fewer nodes left than a kernel holds, repeating one gains nothing, and they may yet fit.
        for at in (MAX_WEIGHT..here).rev() {
            weight += (cost::weight(self.graph, NodeId(at as u32), &index) * repeats) as i64;
            let loads = i64::from(live[at][0] - live[here][0]) * (cost::load_weight(&index) * repeats) as i64;
            if weight + loads > MAX_WEIGHT as i64 {
                builder.cut = builder.cut.max(Some(NodeId(best as u32)));
                return;
            }
            if (live[at][1], structure[at]) <= (live[best][1], structure[best]) {
                best = at;
            }
        }
    }
}
