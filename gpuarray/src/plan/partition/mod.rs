//! The second pass: chooses what is stored, what is computed again, and what shares a kernel.
//!
//! It visits the nodes from the last to the first. By the time that it meets one, it knows every kernel that wants the
//! node, at which indices, and how often. The cost model then says whether those kernels compute it or load it.

mod cuts;
mod groups;
mod held;
mod loops;
mod reductions;

use super::cost::{self, Cost, Storing};
use super::graph::{Graph, NodeId, PlanOp, Strides};
use super::index::{Dependence, Linear, MapId, Maps};
use crate::dispatch::DeviceFacts;
use crate::layout::{Reindex, Shape, count};
use cuts::Cuts;
use foldhash::{HashMap, HashSet};
use groups::GroupBuilder;
use reductions::Placement;
use smallvec::SmallVec;

pub(super) use loops::{MAX_LOOP_WORDS, loop_needs};
pub(crate) use reductions::BUILT_IN_EXTENT;
pub(super) use reductions::{MANY_ROWS, RESIDENT_THREADS, RowTotals, bound_vars, is_cheap_to_repeat, resident_items};

/// A value with this many times the elements of its largest input is *expanded*, as an outer product is.
const MIN_EXPANSION: f64 = 4.0;

/// Elements that a kernel stores.
#[derive(Clone, Debug)]
pub(super) enum Write {
    /// Those of a node that could have been fused.
    Node(NodeId),
    /// Those of `from`, as all of `to` or as a part of it.
    Into { from: NodeId, to: NodeId, part: Option<Box<Reindex>> },
    /// The values of a scatter, at its indices.
    Scatter(NodeId),
}

impl Write {
    pub(super) fn owner(&self) -> NodeId {
        match *self {
            Self::Node(id) | Self::Into { to: id, .. } | Self::Scatter(id) => id,
        }
    }
}

/// One kernel over `shape`, or one call of an algorithm.
#[derive(Clone, Debug, Default)]
pub(super) struct Group {
    pub(super) shape: Shape,
    pub(super) writes: Vec<Write>,
    pub(super) call: Option<NodeId>,
    /// The arrays and stored nodes that it reads. It computes every other node that it needs.
    pub(super) loads: Vec<NodeId>,
    pub(super) rows: Option<RowTotals>,
    /// The calls that the kernel makes on its way. Only `lines` sets it.
    pub(super) chain: Option<Box<super::lines::Chain>>,
}

pub(super) struct Partition {
    /// In the order in which they run.
    pub(super) groups: Vec<Group>,
}

/// A kernel's need of a node.
#[derive(Clone, Copy, Debug)]
struct Use {
    group: usize,
    map: MapId,
    scope: usize,
    in_total: bool,
}

/// The kernel's own loops, or those of a reduction inside them.
#[derive(Clone, Copy)]
struct Scope {
    parent: usize,
    /// The level of its variables.
    level: u8,
    /// How often its body runs.
    iterations: f64,
    in_fold: bool,
}

/// Uses with equal keys share one value in the kernel.
#[derive(PartialEq, Eq, Hash)]
enum Need {
    Element(NodeId, MapId),
    /// Two views of one array can have the same address. Boxed, since every group keeps its needs to the end.
    Address(usize, Box<Linear>),
}

struct Partitioner<'g, 'a> {
    graph: &'g Graph<'a>,
    facts: DeviceFacts,
    costs: Vec<Cost>,
    cuts: Cuts,
    /// For each node, a reduction of which it is an elementwise function, with as many elements.
    leading_reductions: Vec<Option<NodeId>>,
    /// As in [`held::largest_sources`].
    sources: Vec<Option<NodeId>>,
    maps: Maps,
    scopes: Vec<Scope>,
    builders: Vec<GroupBuilder>,
    /// The groups that a write of some shape may join.
    by_shape: HashMap<Shape, Vec<usize>>,
    /// For each node that is yet to be visited.
    uses: Vec<Vec<Use>>,
    /// For each node, the latest stage that may store it, given the calls that read it.
    read_by_call: Vec<Option<usize>>,
    is_root: Vec<bool>,
    /// The node that is being visited.
    position: NodeId,
}

pub(super) fn partition(graph: &Graph<'_>, facts: DeviceFacts) -> Partition {
    let users = graph.users();
    let mut partitioner = Partitioner {
        graph,
        facts,
        costs: Cost::all(graph, &users),
        cuts: Cuts::new(graph, &users),
        leading_reductions: reductions::leading_reductions(graph),
        sources: held::largest_sources(graph),
        maps: Maps::default(),
        scopes: Vec::new(),
        builders: Vec::new(),
        by_shape: HashMap::default(),
        uses: vec![Vec::new(); graph.nodes.len()],
        read_by_call: vec![None; graph.nodes.len()],
        is_root: graph.is_root(),
        position: NodeId(0),
    };
    let is_loop = |id: &NodeId| matches!(graph[*id].op, PlanOp::Loop(_));
    let outputs: HashMap<_, _> = graph.ids().filter(is_loop).map(|id| (id, users[id.index()].clone())).collect();
    drop(users);
    for id in graph.ids().rev().filter(|&id| !graph[id].op.is_leaf() && !graph[id].op.is_view()) {
        partitioner.position = id;
        // These go where their loop does.
        if graph[id].loops != 0 || matches!(graph[id].op, PlanOp::Final(_) | PlanOp::Stacked(..)) {
            continue;
        }
        let uses = std::mem::take(&mut partitioner.uses[id.index()]);
        if let PlanOp::Loop(_) = graph[id].op {
            partitioner.place_loop(id, &outputs[&id]);
        } else if graph[id].op == PlanOp::Address {
            let array = graph[id].operands[0];
            partitioner.load_in(array, &uses);
            partitioner.store_by(array, partitioner.stage_before(id, &uses));
        } else if graph[id].op.is_materialized() {
            partitioner.materialize(id, &uses)
        } else {
            partitioner.fuse_or_store(id, uses)
        }
    }
    let mut builders = partitioner.builders;
    builders.reverse();
    // An update can work in place only if nothing reads the old value after it.
    let updates = |builder: &GroupBuilder| builder.group.writes.iter().any(|write| graph[write.owner()].op.is_update());
    builders.sort_by_key(|builder| (std::cmp::Reverse(builder.stage), updates(builder)));
    Partition { groups: builders.into_iter().map(|builder| builder.finish(graph)).collect() }
}

impl Partitioner<'_, '_> {
    /// The first stage, counted from the end, that comes before all of `uses` and every call that reads the node.
    fn stage_before<'u>(&self, id: NodeId, uses: impl IntoIterator<Item = &'u Use>) -> usize {
        let stages = uses.into_iter().map(|used| self.builders[used.group].stage + 1);
        stages.chain(self.read_by_call[id.index()]).max().unwrap_or(0)
    }

    fn load_in(&mut self, id: NodeId, uses: &[Use]) {
        uses.iter().for_each(|used| self.builders[used.group].group.loads.push(id));
    }

    fn materialize(&mut self, id: NodeId, uses: &[Use]) {
        let (graph, stage) = (self.graph, self.stage_before(id, uses));
        let node = &graph[id];
        self.load_in(id, uses);
        let into = |from: NodeId, part: Option<Reindex>| Write::Into { from, to: id, part: part.map(Box::new) };
        match node.op {
            PlanOp::Copy => _ = self.write(into(node.operands[0], None), stage),
            PlanOp::Concatenate(axis) => {
                let mut start = 0;
                for &part in &node.operands {
                    let window = Reindex::window(&node.shape, axis, start, graph[part].shape[axis]);
                    start += window.shape[axis];
                    self.write(into(part, Some(window)), stage);
                }
            }
            PlanOp::Overwrite(ref part) => {
                let stage = self.write(into(node.operands[1], Some((**part).clone())), stage);
                self.write(into(node.operands[0], None), stage + 1);
            }
            PlanOp::Scatter(..) => {
                let stage = self.write(Write::Scatter(id), stage);
                self.write(into(node.operands[0], None), stage + 1);
            }
            PlanOp::Output(_) => self.store_by(node.operands[0], stage),
            _ => {
                let loads: Vec<NodeId> = node.operands.iter().map(|&operand| graph.base(operand)).collect();
                loads.iter().for_each(|&base| self.store_by(base, stage + 1));
                self.builders.push(GroupBuilder::new(Group { call: Some(id), loads, ..Group::default() }, stage));
            }
        }
    }

    fn store_by(&mut self, id: NodeId, stage: usize) {
        let latest = &mut self.read_by_call[id.index()];
        *latest = (*latest).max(Some(stage));
    }

    /// Has a group of `stage` or an earlier one make a write of a materialized node, and returns that group's stage.
    fn write(&mut self, write: Write, stage: usize) -> usize {
        let graph = self.graph;
        let (values, indices) = match write {
            Write::Into { from, .. } => (from, None),
            Write::Scatter(id) => {
                let PlanOp::Scatter(axis, mode) = graph[id].op else { unreachable!("it is a scatter") };
                let indices = graph[id].operands[1];
                (graph[id].operands[2], Some((indices, mode.index_axes(axis, graph[indices].shape.len()))))
            }
            Write::Node(_) => unreachable!("such a node is not materialized"),
        };
        let shape = &graph[values].shape;
        if count(shape) == 0 {
            return stage;
        }
        let mut needs = vec![(values, self.maps.along(graph, values, shape, 0..shape.len()))];
        if let Some((indices, axes)) = indices {
            needs.push((indices, self.maps.along(graph, indices, shape, axes)));
        }
        let weight = needs.iter().map(|&(_, map)| cost::load_weight(self.maps.dependence(map))).sum();
        let group = self.group_for(&write, shape, stage, values, &mut |_, _| weight);
        self.add_write(group, write, values);
        for (id, map) in needs {
            self.want(id, Use { group, map, scope: self.builders[group].scope, in_total: false });
        }
        self.builders[group].stage
    }

    fn fuse_or_store(&mut self, id: NodeId, uses: Vec<Use>) {
        let is_stored_anyway = self.is_root[id.index()] || self.read_by_call[id.index()].is_some();
        let shape = self.graph[id].compact_shape();
        let map = self.maps.along(self.graph, id, &shape, 0..shape.len());
        // The earliest kernel that wants it, if that wants each element where it would write it.
        let first =
            uses.iter().map(|used| used.group).max_by_key(|&group| self.builders[group].stage).filter(|&group| {
                let (own, others): (Vec<&Use>, Vec<&Use>) = uses.iter().partition(|used| used.group == group);
                self.builders[group].group.shape == shape
                    && self.builders[group].stage >= self.stage_before(id, others)
                    && own.iter().all(|used| used.map == map)
            });
        let storing = if first.is_some() { Storing::Write } else { Storing::Kernel };
        if !is_stored_anyway && (uses.is_empty() || self.try_to_fuse(id, &uses, storing)) {
            return;
        }
        let mut weight = |this: &mut Self, group: usize| {
            let own = Use { group, map, scope: this.builders[group].scope, in_total: false };
            let own = uses.iter().find(|used| used.group == group).unwrap_or(&own);
            this.trial(id, &[*own]).map_or(usize::MAX, |trial| trial.added)
        };
        let write = Write::Node(id);
        let group = match first.filter(|&group| self.admits(group, &write, id, &mut weight)) {
            Some(group) => group,
            // A result that is cheap to compute again holds up no kernel.
            None if is_stored_anyway && !uses.is_empty() && self.try_to_fuse(id, &uses, Storing::Nothing) => {
                return self.fuse_or_store(id, Vec::new());
            }
            None => self.group_for(&write, &shape, self.stage_before(id, &uses), id, &mut weight),
        };
        self.add_write(group, write, id);
        let (own, others): (Vec<Use>, Vec<Use>) = uses.into_iter().partition(|used| used.group == group);
        self.load_in(id, &others);
        let own = own.first().copied().unwrap_or_else(|| {
            self.builders[group].weight += cost::load_weight(self.maps.dependence(map));
            Use { group, map, scope: self.builders[group].scope, in_total: false }
        });
        let trial = self.trial(id, &[own]).expect("a group that admits a node has a place for it");
        self.fuse(id, trial);
    }

    /// Has every kernel that wants the node compute it, if that is possible and best.
    fn try_to_fuse(&mut self, id: NodeId, uses: &[Use], storing: Storing) -> bool {
        let mut uses = uses.to_vec();
        uses.sort_by_key(|used| used.group);
        let kernels = || uses.chunk_by(|a, b| a.group == b.group);
        let Some(mut trials) = kernels().map(|uses| self.trial(id, uses)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        if self.pays_to_load(id, &trials, storing) {
            return false;
        }
        let mut fits = true;
        for trial in &mut trials {
            fits &= self.has_room(trial.group, trial.added, trial.removed, trial.is_trivial);
        }
        if fits {
            trials.into_iter().for_each(|trial| self.fuse(id, trial));
        }
        fits
    }

    fn pays_to_load(&self, id: NodeId, trials: &[Trial], storing: Storing) -> bool {
        let (node, volume) = (&self.graph[id], self.graph[id].volume());
        let wanted = |trial: &Trial| -> Vec<(f64, &Dependence)> {
            trial.evaluations.iter().map(|&(times, map)| (times, self.maps.dependence(map))).collect()
        };
        let kernels: Vec<_> = trials.iter().map(wanted).collect();
        let times: f64 = kernels.iter().flatten().map(|(times, _)| times).sum();
        let is_needed_once =
            matches!(&kernels[..], [only] if only.len() == 1 && !only[0].1.is_nested) && times <= volume;
        // Recomputing is worth some arithmetic where storing would take many times the memory of the inputs.
        let is_too_large = volume > MIN_EXPANSION * node.footprint.largest_input()
            && reductions::is_worth_repeating(times / volume, volume * node.dtype.size() as f64);
        (storing == Storing::Nothing || !is_needed_once && !is_too_large)
            && cost::pays_to_load(self.graph, id, &self.costs[id.index()], &kernels, storing, self.facts)
    }

    /// What computing the node in one kernel would take, if it can be done. `uses` are all of that kernel's.
    fn trial(&mut self, id: NodeId, uses: &[Use]) -> Option<Trial> {
        let (graph, group) = (self.graph, uses[0].group);
        if self.would_hold_too_much(group, id) {
            return None;
        }
        let node = &graph[id];
        let mut trial = Trial { group, is_trivial: true, ..Trial::default() };
        let (mut rows, mut new) = (self.builders[group].group.rows.clone(), HashSet::default());
        for (number, used) in uses.iter().enumerate() {
            let (mut inside, mut times, mut bound) = (*used, self.evaluations(used), SmallVec::new());
            let fold = self.leading_reductions[id.index()].filter(|&fold| fold == id || times > 1.5 * node.volume());
            if let Some(fold) = fold {
                let placement = self.place(fold, used, rows.as_ref())?;
                let is_total = matches!(placement, Placement::Total(_));
                if let Placement::Total(claimed) = placement {
                    (rows, times) = (Some(claimed), times.min(node.volume()));
                }
                if fold == id {
                    if number > 0 && is_total != trial.is_total {
                        return None;
                    }
                    trial.is_total = is_total;
                    (inside, bound) = self.enter(id, used, rows.as_mut().filter(|_| is_total));
                }
            }
            trial.evaluations.push((times, used.map));
            trial.added += cost::weight(graph, id, self.maps.dependence(used.map));
            trial.removed += cost::load_weight(self.maps.dependence(used.map));
            for (number, &operand) in node.operands.iter().enumerate() {
                let map = self.maps.operand(graph, id, number, used.map, &bound);
                let (operand, map) = self.maps.through_view(graph, operand, map);
                let need = self.need(operand, map);
                let weight = self.pending_weight(group, operand, map, &need);
                if !self.builders[group].needs.contains_key(&need) && new.insert(need) {
                    trial.added += weight;
                    trial.is_trivial &= graph[operand].op.is_leaf();
                }
                trial.operands.push((operand, Use { map, ..inside }));
            }
        }
        trial.rows = rows;
        Some(trial)
    }

    fn fuse(&mut self, id: NodeId, trial: Trial) {
        let (held, builder) = (self.newly_held(trial.group, id), &mut self.builders[trial.group]);
        builder.held.extend(held);
        let own: usize =
            trial.evaluations.iter().map(|&(_, map)| cost::weight(self.graph, id, self.maps.dependence(map))).sum();
        builder.weight = (builder.weight + own).saturating_sub(trial.removed);
        builder.group.rows = trial.rows;
        trial.operands.iter().for_each(|&(operand, used)| self.want(operand, used));
        let in_group =
            |id: NodeId| self.uses[id.index()].iter().rev().take_while(|used| used.group == trial.group).count();
        let repeats = trial.operands.iter().map(|&(operand, _)| in_group(operand)).max().unwrap_or(0);
        self.plan_cut(trial.group, repeats.max(1));
    }

    fn need(&mut self, id: NodeId, map: MapId) -> Need {
        match &self.graph[id].op {
            PlanOp::Array(input, at) => Need::Address(*input, self.maps.locate(at, map).into()),
            _ => Need::Element(id, map),
        }
    }

    /// Until a node is visited, each kernel that wants it keeps room to load it.
    fn pending_weight(&self, group: usize, id: NodeId, map: MapId, need: &Need) -> usize {
        let index = self.maps.dependence(map);
        match need {
            Need::Address(input, at) if self.builders[group].reads_near(*input, at) => cost::NEIGHBOUR_WEIGHT,
            _ if self.graph[id].op.is_leaf() => cost::weight(self.graph, id, index),
            _ => cost::load_weight(index),
        }
    }

    fn want(&mut self, id: NodeId, mut used: Use) {
        let (id, map) = self.maps.through_view(self.graph, id, used.map);
        // What does not depend on a serial loop is computed before it.
        while self.scopes[used.scope].level > self.maps.dependence(map).level() {
            used.scope = self.scopes[used.scope].parent;
        }
        used.map = map;
        let need = self.need(id, map);
        let weight = self.pending_weight(used.group, id, map, &need);
        let (builder, uses, op) = (&mut self.builders[used.group], &mut self.uses[id.index()], &self.graph[id].op);
        match builder.needs.get(&need) {
            Some(_) if op.is_leaf() => {}
            Some(&number) => {
                let old = &mut uses[number];
                old.in_total |= used.in_total;
                if self.scopes[used.scope].iterations > self.scopes[old.scope].iterations {
                    old.scope = used.scope;
                }
            }
            None => {
                builder.needs.insert(need, uses.len());
                builder.weight += weight;
                uses.extend((!op.is_leaf()).then_some(used));
            }
        }
        if matches!(op, PlanOp::Array(..)) && builder.group.loads.last() != Some(&id) {
            builder.group.loads.push(id);
        }
    }

    /// Where the elements of a write would lie, if they go straight to the target of a result.
    fn destination(&self, write: &Write, shape: &[usize]) -> Strides {
        let owner = write.owner();
        let root = self.is_root[owner.index()].then(|| self.graph.roots.iter().find(|root| root.value == owner));
        match (write, root.flatten().and_then(|root| root.target.as_ref())) {
            (Write::Into { part: Some(part), .. }, Some(target)) => target.at.viewed(part),
            (Write::Node(_) | Write::Into { part: None, .. }, Some(target)) => target.at.clone(),
            _ => Strides::row_major(shape, 1),
        }
    }
}

/// The effect of computing a node in a kernel.
#[derive(Default)]
struct Trial {
    group: usize,
    /// The weight that it adds and removes.
    added: usize,
    removed: usize,
    /// It needs nothing new but leaves.
    is_trivial: bool,
    is_total: bool,
    rows: Option<RowTotals>,
    /// How often, and at which indices.
    evaluations: SmallVec<[(f64, MapId); 2]>,
    operands: SmallVec<[(NodeId, Use); 4]>,
}
