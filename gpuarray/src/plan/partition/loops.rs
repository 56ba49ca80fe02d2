//! Gives an in-kernel loop its group, and records that group's uses of what the body reads.

use super::{Partitioner, Scope, Use, Write, bound_vars};
use crate::layout::count;
use crate::plan::affine::{Var, volume};
use crate::plan::cost::{MAX_OUTPUTS, MAX_WEIGHT};
use crate::plan::graph::{Graph, NodeId, PlanOp};
use crate::plan::index::{MapId, Maps};
use foldhash::HashSet;

/// Of the parameters, 8 bytes each. With those of the outputs they stay under the 4,096 bytes that every driver takes.
pub(in crate::plan) const MAX_LOOP_WORDS: usize = 320;

/// What a loop's kernel takes from outside it.
pub(in crate::plan) struct Needs {
    /// The nodes that the loop does not change, at each index at which it reads them.
    invariants: Vec<(NodeId, MapId)>,
    /// The most that its parameters take, if it loads all of them.
    pub(in crate::plan) words: usize,
}

/// `None` if there are more than `limit` values in all.
pub(in crate::plan) fn loop_needs(
    graph: &Graph<'_>,
    maps: &mut Maps,
    id: NodeId,
    map: MapId,
    limit: usize,
) -> Option<Needs> {
    let (mut needs, mut seen) = (Needs { invariants: Vec::new(), words: 1 }, HashSet::default());
    let (mut pending, mut strides) = (vec![(id, map)], HashSet::default());
    while let Some((user, map)) = pending.pop() {
        let bound = match graph[user].op {
            PlanOp::Reduce(..) => bound_vars(graph, user, maps.dependence(map).level()),
            _ => Default::default(),
        };
        needs.words += bound.len()
            + match graph[user].op {
                PlanOp::Loop(_) | PlanOp::Shift { .. } | PlanOp::Reshape => 2,
                PlanOp::Take(..) | PlanOp::TakeAlong(_) => 3,
                _ => 0,
            };
        for (number, &operand) in graph[user].operands.iter().enumerate() {
            let map = maps.operand(graph, user, number, map, &bound);
            let (operand, map) = maps.through_view(graph, operand, map);
            let (node, is_new) = (&graph[operand], seen.insert((operand, map)));
            if is_new && node.loops != 0 {
                pending.push((operand, map));
            } else if is_new {
                needs.invariants.push((operand, map));
                needs.words += node.dtype.size().div_ceil(8).min(2) + 3 * maps.dependence(map).edges;
                // Loads with equal strides share them.
                let pattern = match &node.op {
                    PlanOp::Array(_, at) => Ok(maps.locate(at, map).affine.terms().to_vec()),
                    _ => Err((node.shape.clone(), node.dtype.size(), maps.dependence(map).vars.clone())),
                };
                needs.words += usize::from(strides.insert(pattern)) * maps.dependence(map).vars.len();
            }
        }
        if seen.len() > limit {
            return None;
        }
    }
    Some(needs)
}

impl Partitioner<'_, '_> {
    /// `outputs` are the loop's users, whose own uses are all known.
    pub(super) fn place_loop(&mut self, id: NodeId, outputs: &[NodeId]) {
        let (graph, shape) = (self.graph, &self.graph[id].shape);
        let whole = self.maps.along(graph, id, shape, 0..shape.len());
        let words = loop_needs(graph, &mut self.maps, id, whole, usize::MAX).map_or(0, |needs| needs.words);
        let uses: Vec<Vec<Use>> = outputs.iter().map(|id| std::mem::take(&mut self.uses[id.index()])).collect();
        let (group, map) = self.host(id, outputs, &uses, whole, words).unwrap_or_else(|| {
            let stages = outputs.iter().zip(&uses).map(|(&output, uses)| self.stage_before(output, uses));
            (self.new_group(shape, stages.max().unwrap_or(0)), whole)
        });
        for (&output, uses) in outputs.iter().zip(uses) {
            let others: Vec<Use> = uses.into_iter().filter(|used| used.group != group).collect();
            if self.is_stored(output) || !others.is_empty() {
                self.load_in(output, &others);
                self.builders[group].group.writes.push(Write::Node(output));
            }
        }
        self.builders[group].has_loop = true;

        let (stage, own) = (self.builders[group].stage, self.builders[group].scope);
        let needs = loop_needs(graph, &mut self.maps, id, map, usize::MAX).expect("there is no limit");
        for (id, map) in needs.invariants {
            let (index, op) = (self.maps.dependence(map).clone(), &graph[id].op);
            let inner = || index.vars.iter().filter(|var| var.level > 0);
            let iterations = count(shape) as f64 * volume(inner());
            self.scopes.push(Scope { parent: own, level: index.level(), iterations, in_fold: index.level() > 0 });
            let used = Use { group, map, scope: self.scopes.len() - 1, in_total: false };
            // The kernel would compute this again at each step.
            if !op.is_leaf() && *op != PlanOp::Address && (index.on_data || !inner().all(Var::is_step)) {
                self.load_in(id, &[used]);
                self.store_by(id, stage + 1);
            } else {
                self.want(id, used);
            }
        }
        // Reserve the loop's own parameters, so that an operand is fused only if it fits beside them.
        self.builders[group].weight = self.builders[group].weight.max(words);
    }

    fn is_stored(&self, id: NodeId) -> bool {
        self.is_root[id.index()] || self.read_by_call[id.index()].is_some() || self.graph[id].op.is_materialized()
    }

    /// The first kernel that wants a last state, and where, if it can run the loop once for each of its own elements.
    fn host(
        &self,
        id: NodeId,
        outputs: &[NodeId],
        uses: &[Vec<Use>],
        whole: MapId,
        words: usize,
    ) -> Option<(usize, MapId)> {
        let &Use { group, map, .. } = uses.iter().flatten().max_by_key(|used| self.builders[used.group].stage)?;
        let (builder, index) = (&self.builders[group], self.maps.dependence(map));
        let suits = |(&output, uses): (&NodeId, &Vec<Use>)| {
            let (own, others): (Vec<&Use>, Vec<&Use>) = uses.iter().partition(|used| used.group == group);
            let can_write = map == whole && builder.group.shape == self.graph[id].shape;
            (can_write || !self.is_stored(output) && others.is_empty())
                && own.iter().all(|used| used.map == map && !self.graph[output].op.is_materialized())
                && builder.stage >= self.stage_before(output, others)
        };
        let is_plain = builder.group.rows.is_none()
            && !builder.group.writes.iter().any(|write| matches!(write, Write::Scatter(_)))
            && count(&builder.group.shape) == count(&self.graph[id].shape)
            && index.vars == Var::all(&builder.group.shape)
            && !index.on_data
            && index.edges == 0;
        let has_room = builder.group.writes.len() + outputs.len() <= MAX_OUTPUTS
            && builder.weight + words <= MAX_WEIGHT + MAX_WEIGHT / 2;
        (is_plain && has_room && outputs.iter().zip(uses).all(suits)).then_some((group, map))
    }
}
