//! Joins each call that works along lines to its neighbours, wherever nothing else needs what passes between them.
//!
//! The partitioner has already chosen what those neighbours compute and what they load. A joined group runs when its last
//! part would have.

use super::partial_totals;
use super::result_access::{ResultAccess, result_access};
use crate::dispatch::{DeviceFacts, Place};
use crate::expr::AlongLines;
use crate::layout::count;
use crate::plan::affine::{Affine, Var};
use crate::plan::buffers::{Buffers, Location};
use crate::plan::graph::{Graph, NodeId, PlanOp, Strides};
use crate::plan::kernel::{Kernel, Sharing};
use crate::plan::lower;
use crate::plan::partition::{Group, Partition, Write};
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

/// A section is unrolled for the 16 or so elements of a thread, so these bound its compile time and its registers.
const MAX_VALUES: usize = 96;
const MAX_LOADS: usize = 12;
/// Enough for a filter of a length that needs Bluestein's convolution both ways.
const MAX_STEPS: usize = 4;

/// The calls of a group, which come before its writes.
#[derive(Clone, Debug, Default)]
pub(in crate::plan) struct Chain {
    pub(super) links: Vec<Link>,
    /// The nodes that the writes load, including the last call.
    pub(super) loads: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub(super) struct Link {
    pub(super) call: NodeId,
    pub(super) code: Rc<AlongLines>,
    /// Its operand, and the nodes loaded to compute that, including the previous call.
    operand: NodeId,
    loads: Vec<NodeId>,
}

impl Link {
    /// The section before the call. Its output goes nowhere.
    pub(super) fn lowered(&self, graph: &Graph<'_>, buffers: &Buffers) -> Kernel {
        let at = Strides::row_major(&graph[self.operand].shape, 0);
        lower::copies(graph, buffers, &[(self.operand, Location { place: Place::IndexFlag, at })], self.loads.clone())
    }

    pub(super) fn accessed_by(&self, kernel: &Kernel, graph: &Graph<'_>, buffers: &Buffers) -> Option<ResultAccess> {
        result_access(kernel, &graph[self.call], self.code.axis, buffers.location(graph, self.call).place)
    }
}

struct Fuser<'g, 'a> {
    graph: &'g Graph<'a>,
    /// Enough to lower with, before the real ones are assigned.
    buffers: Buffers,
    /// The groups that load each node. A root counts as one more.
    readers: HashMap<NodeId, usize>,
    /// By their last call, the chains that nothing has joined yet, each with the number of that call's group.
    open: HashMap<NodeId, (usize, Vec<Link>)>,
}

pub(in crate::plan) fn fuse(graph: &Graph<'_>, partition: &mut Partition, facts: DeviceFacts) {
    let code = |group: &Group| match &graph[group.call?].op {
        PlanOp::Call(callee, _) => Some((group.call?, Rc::new(callee.algorithm.along_lines(facts)?))),
        _ => None,
    };
    let codes: HashMap<NodeId, Rc<AlongLines>> = partition.groups.iter().filter_map(code).collect();
    if codes.is_empty() {
        return;
    }
    let operands: HashSet<NodeId> = codes.keys().map(|&call| graph.base(graph[call].operands[0])).collect();
    let readers = count_readers(graph, &partition.groups);
    let is_private_operand = |id: NodeId| operands.contains(&id) && readers[&id] == 1;
    let groups = std::mem::take(&mut partition.groups).into_iter();
    let groups: Vec<Group> = groups.flat_map(|group| separated(graph, group, &is_private_operand)).collect();

    let (buffers, readers) = (Buffers::provisional(graph, graph.ids()), count_readers(graph, &groups));
    let mut fuser = Fuser { graph, buffers, readers, open: HashMap::default() };
    let alone = groups.iter().enumerate().filter(|(_, group)| group.writes.len() == 1 && group.rows.is_none());
    let makers: HashMap<NodeId, usize> = alone.map(|(number, group)| (group.writes[0].owner(), number)).collect();
    let mut groups: Vec<Option<Group>> = groups.into_iter().map(Some).collect();
    for number in 0..groups.len() {
        let Some((call, code)) = groups[number].as_ref().and_then(|group| codes.get_key_value(&group.call?)) else {
            continue;
        };
        let operand = graph[*call].operands[0];
        let plain = Link { call: *call, code: code.clone(), operand, loads: vec![graph.base(operand)] };
        let maker = makers.get(&graph.base(operand)).map(|&maker| &mut groups[maker]);
        let links = fuser.linked(plain, maker);
        fuser.open.insert(*call, (number, links));
        groups[number] = None;
    }
    for group in groups.iter_mut().flatten() {
        if let Some(call) = fuser.followed_by(group) {
            *group = joined(fuser.open.remove(&call).expect("it is open").1, std::mem::take(group));
        }
    }
    for (call, (number, links)) in fuser.open {
        let (shape, writes) = (graph[call].shape.clone(), vec![Write::Node(call)]);
        groups[number] = Some(joined(links, Group { shape, writes, loads: vec![call], ..Group::default() }));
    }
    partition.groups = groups.into_iter().flatten().collect();
}

fn count_readers(graph: &Graph<'_>, groups: &[Group]) -> HashMap<NodeId, usize> {
    let mut readers = HashMap::default();
    for &id in groups.iter().flat_map(|group| &group.loads).chain(graph.roots.iter().map(|root| &root.value)) {
        *readers.entry(id).or_default() += 1;
    }
    readers
}

/// The node whose elements a write stores.
fn source(write: &Write) -> Option<NodeId> {
    match *write {
        Write::Node(id) | Write::Into { from: id, .. } => Some(id),
        Write::Scatter(_) => None,
    }
}

/// The group, with each write of a node that `is_wanted` in a group of its own. What they shared is computed in each.
fn separated(graph: &Graph<'_>, mut group: Group, is_wanted: &dyn Fn(NodeId) -> bool) -> Vec<Group> {
    let is_apart = |write: &Write| matches!(*write, Write::Node(id) if is_wanted(id));
    if group.writes.len() < 2 || group.rows.is_some() || !group.writes.iter().any(is_apart) {
        return vec![group];
    }
    let (apart, rest): (Vec<Write>, Vec<Write>) = std::mem::take(&mut group.writes).into_iter().partition(is_apart);
    let part = |writes: Vec<Write>| {
        let (mut pending, mut seen) = (Vec::from_iter(writes.iter().filter_map(source)), HashSet::default());
        while let Some(id) = pending.pop() {
            if seen.insert(id) && group.loads.binary_search(&id).is_err() {
                pending.extend(&graph[id].operands);
            }
        }
        Group { writes, loads: group.loads.iter().copied().filter(|id| seen.contains(id)).collect(), ..group.clone() }
    };
    apart.into_iter().map(|write| vec![write]).chain([rest]).filter(|writes| !writes.is_empty()).map(part).collect()
}

fn joined(links: Vec<Link>, last: Group) -> Group {
    let mut loads: Vec<NodeId> = links.iter().flat_map(|link| &link.loads).chain(&last.loads).copied().collect();
    loads.retain(|&id| links.iter().all(|link| link.call != id));
    loads.sort_unstable();
    loads.dedup();
    Group { loads, chain: Some(Box::new(Chain { links, loads: last.loads.clone() })), ..last }
}

fn is_light(kernel: &Kernel) -> bool {
    let (values, all) = (&kernel.values, kernel.values.all(kernel.roots()));
    all.len() <= MAX_VALUES
        && all.iter().filter(|&&id| values[id].access().is_some()).count() <= MAX_LOADS
        && all.iter().all(|&id| values[id].bound().is_empty())
}

impl Fuser<'_, '_> {
    /// The open chains whose results nothing but `loads` reads.
    fn before<'s>(&'s self, loads: &'s [NodeId]) -> impl Iterator<Item = &'s [Link]> {
        loads.iter().rev().filter(|id| self.readers[id] == 1).filter_map(|id| Some(&self.open.get(id)?.1[..]))
    }

    /// The chain that ends with the call of `plain`, which loads its operand. `maker` is taken if it becomes part of that.
    fn linked(&mut self, plain: Link, maker: Option<&mut Option<Group>>) -> Vec<Link> {
        let (graph, base) = (self.graph, plain.loads[0]);
        let is_private = self.readers[&base] == 1 && graph[base].volume() >= count(&graph[plain.operand].shape) as f64;
        let Some(maker) = maker.filter(|_| is_private) else { return self.extended(plain) };
        let group = maker.as_ref().expect("only its one reader takes it");
        let operand = match group.writes[0] {
            Write::Node(_) => plain.operand,
            Write::Into { from, to, .. } if to == plain.operand && graph[to].op == PlanOp::Copy => from,
            _ => return self.extended(plain),
        };
        let link = Link { operand, loads: group.loads.clone(), ..plain.clone() };
        // Between two kernels, the work goes with the first unless the second then gets fewer bytes.
        let bytes = |id: NodeId| graph[id].volume() * graph[id].dtype.size() as f64;
        let stays = || self.followed_by(group).is_some_and(|call| bytes(call) >= bytes(base));
        if !is_light(&link.lowered(graph, &self.buffers)) || self.continued_by(&link).is_none() && stays() {
            return self.extended(plain);
        }
        *maker = None;
        self.extended(link)
    }

    fn extended(&mut self, link: Link) -> Vec<Link> {
        let earlier = self.continued_by(&link).and_then(|call| self.open.remove(&call));
        earlier.into_iter().flat_map(|(_, links)| links).chain([link]).collect()
    }

    /// The last call of an open chain that leaves its result in the threads where `link` needs it.
    fn continued_by(&self, link: &Link) -> Option<NodeId> {
        let (graph, code) = (self.graph, &link.code);
        let mut chains = self.before(&link.loads).filter(|links| links.len() < MAX_STEPS).filter_map(<[Link]>::last);
        let line = Var::of(&graph[link.operand].shape, code.axis);
        let is_continued = |last: &&Link| {
            (last.code.team, last.code.after, last.code.exchanged) == (code.team, code.before, code.exchanged)
                && last.code.bundle.or(code.bundle).is_none()
                && last.accessed_by(&link.lowered(graph, &self.buffers), graph, &self.buffers).is_some_and(
                    |result_access| {
                        let is_whole = result_access.crop.is_none() && result_access.rolls.is_empty();
                        is_whole && result_access.axes.contains(&(line, Affine::var(result_access.line)))
                    },
                )
        };
        chains.find(is_continued).map(|last| last.call)
    }

    /// The call of an open chain that can make the group's writes.
    fn followed_by(&self, group: &Group) -> Option<NodeId> {
        self.before(&group.loads).next()?;
        if group.writes.is_empty() || group.writes.iter().any(|write| source(write).is_none()) {
            return None;
        }
        let kernel = lower::lower(self.graph, group, &self.buffers);
        if !is_light(&kernel) || kernel.sharing != Sharing::None && !partial_totals::can_be_partial(&kernel) {
            return None;
        }
        let rank = |link: &Link| Var::all(&self.graph[link.call].shape).len();
        self.before(&group.loads).find_map(|links| {
            let last = links.last()?;
            // A roll is of one axis of the kernel, which a reshape within the chain would have split.
            let can_roll = kernel.sharing == Sharing::None && rank(last) == rank(&links[0]);
            (last.accessed_by(&kernel, self.graph, &self.buffers)?.rolls.is_empty() || can_roll).then_some(last.call)
        })
    }
}
