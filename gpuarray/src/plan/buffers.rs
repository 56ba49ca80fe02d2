//! Gives each stored node its memory. A result goes straight to its target, and an update works in place, unless a
//! later kernel reads what that would overwrite.

use super::graph::{Graph, NodeId, PlanOp, Strides, Target};
use super::overlap::Region;
use super::partition::{Group, Partition, Write};
use super::simplify::tensor;
use crate::dispatch::Place;
use crate::expr::{Recorder, Role};
use crate::layout::count;
use foldhash::{HashMap, HashSet};

/// Where a node's elements lie, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Location {
    pub(super) place: Place,
    pub(super) at: Strides,
}

impl Location {
    pub(super) fn allocate(recorder: &mut dyn Recorder, shape: &[usize], size: usize) -> Self {
        let bytes = shape.iter().fold(size, |bytes, &extent| bytes.saturating_mul(extent));
        Self { place: recorder.allocate(bytes), at: Strides::row_major(shape, size) }
    }
}

impl From<&Target> for Location {
    fn from(target: &Target) -> Self {
        Self { place: Place::Input(target.input), at: target.at.clone() }
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    /// Of the stored nodes.
    locations: HashMap<NodeId, Location>,
    /// Results that could not go straight to their targets, and are copied there last.
    pub(super) late: Vec<(NodeId, Location)>,
}

impl Buffers {
    /// As if each of `ids` were stored in a place of its own, which no plan has.
    pub(super) fn provisional(graph: &Graph<'_>, ids: impl IntoIterator<Item = NodeId>) -> Self {
        let location = |id: NodeId| {
            let at = Strides::row_major(&graph[id].compact_shape(), graph[id].dtype.size());
            (id, Location { place: Place::Fresh(usize::MAX - id.index()), at })
        };
        Self { locations: ids.into_iter().map(location).collect(), ..Self::default() }
    }

    pub(super) fn location(&self, graph: &Graph<'_>, id: NodeId) -> Location {
        match &graph[id].op {
            PlanOp::Array(input, at) => Location { place: Place::Input(*input), at: at.clone() },
            _ => self.locations[&id].clone(),
        }
    }
}

/// When each node is first and last written, and last read, as numbers of groups.
struct Lifetimes<'g> {
    graph: &'g Graph<'g>,
    writes: HashMap<NodeId, (usize, usize)>,
    /// For an update, the write that changes it, as against the one that copies the old value.
    changes: HashMap<NodeId, usize>,
    last_read: HashMap<NodeId, usize>,
    /// For each input, the arrays in it that are read.
    arrays: HashMap<usize, Vec<NodeId>>,
    /// The calls that do not become generated kernels.
    calls: HashSet<NodeId>,
}

/// The old value, if the write only copies that for an update.
fn copied_base(graph: &Graph<'_>, write: &Write) -> Option<NodeId> {
    match *write {
        Write::Into { from, to, part: None } if graph[to].op.is_update() => Some(from),
        _ => None,
    }
}

impl<'g> Lifetimes<'g> {
    fn new(graph: &'g Graph<'g>, groups: &[Group]) -> Self {
        let (writes, changes, last_read, arrays) = Default::default();
        let calls = groups.iter().filter_map(|group| group.call).collect();
        let mut lifetimes = Self { graph, writes, changes, last_read, arrays, calls };
        for (time, group) in groups.iter().enumerate() {
            for owner in group.writes.iter().map(Write::owner).chain(group.call) {
                lifetimes.writes.entry(owner).or_insert((time, time)).1 = time;
            }
            let changes = group.writes.iter().filter(|write| graph[write.owner()].op.is_update());
            let changes = changes.filter(|write| copied_base(graph, write).is_none());
            lifetimes.changes.extend(changes.map(|write| (write.owner(), time)));
            for &id in &group.loads {
                if let (None, PlanOp::Array(input, _)) = (lifetimes.last_read.insert(id, time), &graph[id].op) {
                    lifetimes.arrays.entry(*input).or_default().push(id);
                }
            }
        }
        lifetimes
    }

    /// The arrays that are read at `time` or later, and share memory with what `id` writes if it lies at `target`.
    fn in_the_way(&self, id: NodeId, target: &Target, time: usize, is_in_place: bool) -> impl Iterator<Item = NodeId> {
        let region =
            |id: NodeId, at: &Strides| Region::of_array(at, &self.graph[id].shape, self.graph[id].dtype.size());
        let written = match &self.graph[id].op {
            PlanOp::Overwrite(part) if is_in_place => region(self.graph[id].operands[1], &target.at.viewed(part)),
            _ => region(id, &target.at),
        };
        let arrays = self.arrays.get(&target.input).into_iter().flatten().copied();
        arrays.filter(move |array| match &self.graph[*array].op {
            PlanOp::Array(_, at) => self.last_read[array] >= time && region(*array, at).overlaps(&written),
            _ => false,
        })
    }

    /// Whether an update can make its change in `target`, which holds the old value.
    fn can_change(&self, id: NodeId, target: &Target) -> bool {
        self.changes.get(&id).is_none_or(|time| self.in_the_way(id, target, time + 1, true).count() == 0)
    }

    /// Whether the node can be computed directly in `target`. A generated kernel resolves its own hazards; a call does not.
    fn can_write(&self, id: NodeId, target: &Target, recorder: &dyn Recorder) -> bool {
        let (graph, node, itself) = (self.graph, &self.graph[id], PlanOp::Array(target.input, target.at.clone()));
        let is_in_place = node.op.is_update() && graph[node.operands[0]].op == itself;
        let Some(&(first, _)) = self.writes.get(&id) else { return node.op.is_update() };
        match &node.op {
            PlanOp::Call(callee, epilogue) if self.calls.contains(&id) => {
                let (factors, addend) =
                    node.operands.split_at(node.operands.len() - usize::from(epilogue.addend.is_some()));
                let is_addend = |array: NodeId| {
                    addend == [array]
                        && graph[array].op == itself
                        && self.last_read[&array] == first
                        && factors.iter().all(|&factor| graph.base(factor) != array)
                };
                let (result, _) = tensor(graph, id, Place::Input(target.input), &target.at);
                callee.algorithm.accepts(recorder.facts(), Role::Result, &result)
                    && self.in_the_way(id, target, first, false).all(is_addend)
            }
            PlanOp::Stacked(..) => self.in_the_way(id, target, first, false).count() == 0,
            _ if is_in_place => self.can_change(id, target),
            _ => self.in_the_way(id, target, first + 1, false).count() == 0,
        }
    }
}

/// Also takes out of `partition` the copies that this makes needless.
pub(super) fn assign(graph: &Graph<'_>, partition: &mut Partition, recorder: &mut dyn Recorder) -> Buffers {
    let (lifetimes, is_root) = (Lifetimes::new(graph, &partition.groups), graph.is_root());
    // For each update that takes over the memory of the old value, the first node that lay there.
    let (mut origins, mut taken) = (HashMap::<NodeId, NodeId>::default(), graph.addressed().collect::<HashSet<_>>());
    for id in graph.ids().filter(|&id| graph[id].op.is_update()) {
        let (base, Some(&time)) = (graph[id].operands[0], lifetimes.changes.get(&id)) else { continue };
        let is_dead = lifetimes.last_read.get(&base).is_none_or(|&last| last <= time);
        let is_ready = lifetimes.writes.get(&base).is_some_and(|&(_, last)| last < time);
        if is_ready
            && is_dead
            && !is_root[base.index()]
            && graph[base].compact_shape() == graph[id].shape
            && taken.insert(base)
        {
            origins.insert(id, origins.get(&base).copied().unwrap_or(base));
        }
    }
    let origin = |id: NodeId| origins.get(&id).copied().unwrap_or(id);

    let mut buffers = Buffers::default();
    for root in &graph.roots {
        let Some(target) = &root.target else { continue };
        let earlier = |id: &NodeId| origins.contains_key(id).then(|| graph[*id].operands[0]);
        let mut updates = std::iter::successors(Some(root.value), earlier).filter(|id| origins.contains_key(id));
        if lifetimes.can_write(origin(root.value), target, recorder)
            && updates.all(|id| lifetimes.can_change(id, target))
        {
            buffers.locations.insert(origin(root.value), target.into());
        } else if count(&graph[root.value].shape) > 0 {
            buffers.late.push((root.value, target.into()));
        }
    }
    let is_stored = |id: &NodeId| graph[*id].op.is_materialized() || lifetimes.writes.contains_key(id);
    for id in graph.ids().filter(is_stored) {
        let node = &graph[id];
        let location = match buffers.locations.get(&origin(id)) {
            Some(location) => location.clone(),
            None if node.op.is_materialized() => Location::allocate(recorder, &node.shape, node.dtype.size()),
            None => Location::allocate(recorder, &node.compact_shape(), node.dtype.size()),
        };
        buffers.locations.insert(id, location);
    }

    let is_there = |write: &Write| {
        let base = copied_base(graph, write)
            .filter(|&base| matches!(graph[base].op, PlanOp::Array(..)) || origins.contains_key(&write.owner()));
        base.is_some_and(|base| buffers.location(graph, base) == buffers.location(graph, write.owner()))
    };
    partition.groups.iter_mut().for_each(|group| group.writes.retain(|write| !is_there(write)));
    partition.groups.retain(|group| group.call.is_some() || !group.writes.is_empty());
    buffers
}
