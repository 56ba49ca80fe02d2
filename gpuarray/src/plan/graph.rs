//! The graph that the passes work on. Equal nodes are merged, and views are folded, as they are added.

use super::affine::Var;
use super::footprint::Footprint;
use super::value::Recurrence;
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::expr::{Algorithm, Bounds, EdgeRule, Epilogue, Operation, Reducer, Scatter};
use crate::layout::{Layout, Reindex, Shape, Source, count};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

/// A node's number. Operands have lower numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct NodeId(pub(super) u32);

impl NodeId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// `offset + sum(index[k] * strides[k])`. An axis of length 1 has stride 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Strides {
    pub(super) offset: i64,
    pub(super) strides: SmallVec<[i64; 4]>,
}

impl Strides {
    pub(super) fn new(offset: i64, shape: &[usize], strides: impl IntoIterator<Item = i64>) -> Self {
        Self {
            offset,
            strides: strides.into_iter().zip(shape).map(|(stride, &n)| if n > 1 { stride } else { 0 }).collect(),
        }
    }

    pub(super) fn row_major(shape: &[usize], unit: usize) -> Self {
        let stride = |axis: usize| shape[axis + 1..].iter().fold(unit as i64, |step, &n| step.saturating_mul(n as i64));
        Self::new(0, shape, (0..shape.len()).map(stride))
    }

    fn layout(&self, shape: &[usize]) -> Layout {
        let strides = self.strides.iter().map(|&stride| stride as isize).collect();
        Layout { shape: Shape::from_slice(shape), strides, offset: self.offset as isize }
    }

    fn of(layout: &Layout) -> Self {
        Self::new(layout.offset as i64, &layout.shape, layout.strides.iter().map(|&stride| stride as i64))
    }

    pub(super) fn viewed(&self, map: &Reindex) -> Self {
        Self::of(&self.layout(&[]).reindexed(map))
    }

    /// Of [`PlanOp::Windows`], whose shape is `shape`.
    pub(super) fn windows(&self, axis: usize, shape: &[usize]) -> Self {
        Self::new(self.offset, shape, self.strides.iter().copied().chain([self.strides[axis]]))
    }

    /// `None` if no strides express it.
    pub(super) fn reshaped(&self, from: &[usize], to: &[usize]) -> Option<Self> {
        self.strides.iter().zip(from).try_for_each(|(stride, &n)| stride.checked_mul(n as i64).map(drop))?;
        self.layout(from).reshaped(to).as_ref().map(Self::of)
    }
}

/// An algorithm, with what tells it from others.
#[derive(Clone, Debug)]
pub(super) struct Callee<'a> {
    pub(super) algorithm: &'a dyn Algorithm,
    identity: Rc<[u8]>,
    /// As in [`Call`](crate::expr::Call).
    pub(super) scalars: Rc<[(usize, usize, Option<bool>)]>,
    pub(super) refusal: &'static str,
}

impl<'a> Callee<'a> {
    /// `serial` keeps apart the calls of an algorithm that is not pure.
    pub(super) fn new(algorithm: &'a dyn Algorithm, serial: usize) -> Self {
        struct Bytes(Vec<u8>);
        impl Hasher for Bytes {
            fn write(&mut self, bytes: &[u8]) {
                self.0.extend_from_slice(bytes);
            }

            fn finish(&self) -> u64 {
                unreachable!("the bytes are compared whole")
            }
        }
        let mut bytes = Bytes(Vec::new());
        algorithm.dyn_hash(&mut bytes);
        (!algorithm.is_pure()).then_some(serial).hash(&mut bytes);
        Self { algorithm, identity: bytes.0.into(), scalars: Rc::default(), refusal: "" }
    }
}

impl PartialEq for Callee<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.scalars == other.scalars && self.identity == other.identity
    }
}

impl Eq for Callee<'_> {}

impl Hash for Callee<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

/// What a node of the planner's graph does. A variant that [`ExprOp`](crate::expr::ExprOp) also has means the same here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum PlanOp<'a> {
    /// In bytes from the start of an input.
    Array(usize, Strides),
    /// `is_zero` is `None` if it may differ between runs of one plan.
    Scalar {
        slot: usize,
        is_zero: Option<bool>,
    },
    Constant(i64),
    Position(Strides),
    Apply(&'static Operation),
    Cast,
    View(Box<Reindex>),
    Reshape,
    Shift {
        axis: usize,
        by: i64,
        rule: EdgeRule,
    },
    Windows(usize),
    Reduce(&'static Reducer, SmallVec<[usize; 4]>),
    Take(usize, Bounds),
    TakeAlong(usize),
    /// Where its operand lies, which is a row-major array or a [`Copy`](Self::Copy), for a function that may read any of
    /// it. It has no axes, and is never stored.
    Address,
    /// Its operand, stored in row-major order.
    Copy,
    Concatenate(usize),
    Scatter(usize, Scatter),
    Overwrite(Box<Reindex>),
    /// The epilogue's addend, if any, is the last operand.
    Call(Callee<'a>, Epilogue),
    Output(usize),
    /// The outputs of an algorithm that needs no call, until each has been picked.
    Tuple,
    /// The step counter of an in-kernel loop, with the number of steps. `Carried` is the loop's state of that number,
    /// at whichever index the loop is evaluated.
    Step(Var, usize),
    Carried(Var, usize),
    /// Such a loop for each element. It has no value of its own, and its operands broadcast.
    Loop(Rc<Recurrence>),
    /// The last value of state `n` of its operand, which is a loop.
    Final(usize),
    /// Slice `n` of its operand, which is a loop, stacked over all steps along the given axis.
    Stacked(usize, usize),
}

impl PlanOp<'_> {
    pub(super) fn is_leaf(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Scalar { .. } | Self::Constant(_) | Self::Position(_))
            || matches!(self, Self::Step(..) | Self::Carried(..))
    }

    /// Whether it only changes indices, and so is never stored.
    pub(super) fn is_view(&self) -> bool {
        matches!(self, Self::View(_) | Self::Windows(_))
    }

    /// Whether its value is made in memory, whatever uses it.
    pub(super) fn is_materialized(&self) -> bool {
        matches!(self, Self::Copy | Self::Concatenate(_) | Self::Call(..) | Self::Output(_) | Self::Stacked(..))
            || self.is_update()
    }

    /// Whether it changes a part of its first operand.
    pub(super) fn is_update(&self) -> bool {
        matches!(self, Self::Scatter(..) | Self::Overwrite(_))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node<'a> {
    pub(super) op: PlanOp<'a>,
    pub(super) dtype: DType,
    pub(super) shape: Shape,
    pub(super) operands: SmallVec<[NodeId; 4]>,
    pub(super) footprint: Rc<Footprint>,
    /// A [bit](Var::loop_bit) for each loop on whose step or state it depends. With any, it cannot be stored.
    pub(super) loops: u8,
}

impl Node<'_> {
    pub(super) fn is_in_loop(&self, step: Var) -> bool {
        self.loops & step.loop_bit() != 0
    }

    /// The shape of its distinct elements: 1 along each axis on which it does not depend.
    pub(super) fn compact_shape(&self) -> Shape {
        self.shape.iter().enumerate().map(|(axis, &n)| if self.footprint.varies(axis) { n } else { 1 }).collect()
    }

    /// How many distinct elements it has.
    pub(super) fn volume(&self) -> f64 {
        count(&self.compact_shape()) as f64
    }
}

/// An array in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) input: usize,
    pub(super) at: Strides,
}

#[derive(Clone, Debug)]
pub(super) struct Root {
    pub(super) value: NodeId,
    /// What it overwrites, or `None` for a new array.
    pub(super) target: Option<Target>,
}

#[derive(Default)]
pub(super) struct Graph<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    pub(super) roots: Vec<Root>,
    /// Each input's address modulo 16.
    pub(super) misalignments: Rc<[u8]>,
    /// How many loops surround the nodes that are being added.
    pub(super) depth: u8,
    /// The device's facts, while the graph is being imported for one.
    pub(super) facts: Option<DeviceFacts>,
    by_hash: HashMap<u64, SmallVec<[NodeId; 2]>>,
}

impl<'a> std::ops::Index<NodeId> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.index()]
    }
}

impl<'a> Graph<'a> {
    pub(super) fn new(misalignments: Rc<[u8]>) -> Self {
        Self { misalignments, ..Self::default() }
    }

    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The node as it is given, or an equal one that is there already.
    pub(super) fn add(&mut self, op: PlanOp<'a>, dtype: DType, shape: &[usize], operands: &[NodeId]) -> NodeId {
        let hash = self.by_hash.hasher().hash_one((&op, dtype, shape, operands));
        let is_equal = |id: &&NodeId| {
            let node = &self[**id];
            node.op == op && node.dtype == dtype && node.shape[..] == *shape && node.operands[..] == *operands
        };
        if let Some(&id) = self.by_hash.get(&hash).and_then(|ids| ids.iter().find(is_equal)) {
            return id;
        }
        let id = self.add_distinct(op, dtype, shape, operands);
        self.by_hash.entry(hash).or_default().push(id);
        id
    }

    /// A new node, which no other is merged with.
    pub(super) fn add_distinct(
        &mut self,
        op: PlanOp<'a>,
        dtype: DType,
        shape: &[usize],
        operands: &[NodeId],
    ) -> NodeId {
        let footprint = Footprint::of(self, &op, dtype, shape, operands);
        let (shape, operands) = (Shape::from_slice(shape), SmallVec::from_slice(operands));
        let below = operands.iter().fold(0, |loops, &operand| loops | self[operand].loops);
        let loops = match &op {
            PlanOp::Step(step, _) | PlanOp::Carried(step, _) => step.loop_bit(),
            PlanOp::Loop(recurrence) => below & !recurrence.step.loop_bit(),
            _ => below,
        };
        self.nodes.push(Node { op, dtype, shape, operands, footprint, loops });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub(super) fn apply(&mut self, operation: &'static Operation, like: NodeId, operands: &[NodeId]) -> NodeId {
        let Node { dtype, shape, .. } = self[like].clone();
        self.add(PlanOp::Apply(operation), dtype, &shape, operands)
    }

    pub(super) fn copy(&mut self, id: NodeId) -> NodeId {
        let Node { dtype, shape, .. } = self[id].clone();
        self.add(PlanOp::Copy, dtype, &shape, &[id])
    }

    /// Adds a view, pushed as far towards the leaves as it goes without duplicating a node.
    pub(super) fn view(&mut self, mut id: NodeId, map: &Reindex) -> NodeId {
        let mut map = normalized(map);
        loop {
            let node = &self[id];
            let dtype = node.dtype;
            let op = match node.op {
                _ if map == normalized(&Reindex::identity(&node.shape)) => return id,
                _ if count(&map.shape) == 0 => PlanOp::Constant(0),
                PlanOp::Array(input, ref at) => PlanOp::Array(input, at.viewed(&map)),
                PlanOp::Position(ref at) => PlanOp::Position(at.viewed(&map)),
                PlanOp::Constant(value) => PlanOp::Constant(value),
                PlanOp::View(ref inner) => {
                    (id, map) = (node.operands[0], composed(inner, &map));
                    continue;
                }
                // One tap of each window is a slice.
                PlanOp::Windows(axis) if map.sources[node.shape.len() - 1].follows.is_none() => {
                    let tap = map.sources.remove(node.shape.len() - 1).start;
                    map.sources[axis].start += tap;
                    id = node.operands[0];
                    continue;
                }
                PlanOp::Concatenate(axis) if self.part_under(id, axis, &map).is_some() => {
                    let (part, start) = self.part_under(id, axis, &map).expect("the guard found it");
                    map.sources[axis].start -= start;
                    id = part;
                    continue;
                }
                _ => return self.add(PlanOp::View(Box::new(map.clone())), dtype, &map.shape, &[id]),
            };
            return self.add(op, dtype, &map.shape, &[]);
        }
    }

    pub(super) fn windows(&mut self, id: NodeId, axis: usize, shape: &[usize]) -> NodeId {
        let leaf = match self[id].op {
            PlanOp::Array(input, ref at) => PlanOp::Array(input, at.windows(axis, shape)),
            PlanOp::Position(ref at) => PlanOp::Position(at.windows(axis, shape)),
            _ => return self.add(PlanOp::Windows(axis), self[id].dtype, shape, &[id]),
        };
        self.add(leaf, self[id].dtype, shape, &[])
    }

    /// The one part of a concatenation in which a view lies, and where that starts.
    fn part_under(&self, joined: NodeId, axis: usize, map: &Reindex) -> Option<(NodeId, usize)> {
        let (wanted, mut start) = (span(map, axis), 0);
        for &part in &self[joined].operands {
            let end = start + self[part].shape[axis];
            if wanted.start < end {
                return (wanted.end <= end).then_some((part, start));
            }
            start = end;
        }
        None
    }

    /// Inserts a copy where strides could not otherwise express every access.
    pub(super) fn reshape(&mut self, mut id: NodeId, shape: &[usize]) -> NodeId {
        if self[id].op == PlanOp::Reshape {
            id = self[id].operands[0];
        }
        let Node { op, dtype, shape: old, footprint, loops, .. } = self[id].clone();
        if let Some(map) = only_ones_differ(&old, shape) {
            return self.view(id, &map);
        }
        let leaf = match op {
            PlanOp::Array(input, at) => at.reshaped(&old, shape).map(|at| PlanOp::Array(input, at)),
            PlanOp::Position(at) => at.reshaped(&old, shape).map(PlanOp::Position),
            _ => None,
        };
        match leaf {
            Some(op) => self.add(op, dtype, shape, &[]),
            None => {
                let source = if loops != 0 || footprint.reshapes(&old, shape) { id } else { self.copy(id) };
                self.add(PlanOp::Reshape, dtype, shape, &[source])
            }
        }
    }

    /// The nodes whose [address](PlanOp::Address) is taken. They cannot lie in a target, which has any strides.
    pub(super) fn addressed(&self) -> impl Iterator<Item = NodeId> {
        self.nodes.iter().filter(|node| node.op == PlanOp::Address).map(|node| node.operands[0])
    }

    /// The node under any views and reshapes.
    pub(super) fn base(&self, mut id: NodeId) -> NodeId {
        while self[id].op.is_view() || self[id].op == PlanOp::Reshape {
            id = self[id].operands[0];
        }
        id
    }

    /// The strides of `id`, given that its [`base`](Self::base) lies `at`. `None` if no strides express it.
    pub(super) fn seen_through(&self, id: NodeId, at: Strides) -> Option<Strides> {
        let base = self.base(id);
        let below = |&id: &NodeId| (id != base).then(|| self[id].operands[0]);
        let chain: Vec<NodeId> = std::iter::successors(Some(id), below).collect();
        chain.iter().rev().skip(1).try_fold(at, |at, &id| match &self[id].op {
            PlanOp::View(map) => Some(at.viewed(map)),
            &PlanOp::Windows(axis) => Some(at.windows(axis, &self[id].shape)),
            _ => at.reshaped(&self[self[id].operands[0]].shape, &self[id].shape),
        })
    }

    /// For each node, its distinct users, leaving out those that no root needs.
    pub(super) fn users(&self) -> Vec<SmallVec<[NodeId; 4]>> {
        let mut users = vec![SmallVec::<[NodeId; 4]>::new(); self.nodes.len()];
        let is_root = self.is_root();
        for id in self.ids().rev() {
            if is_root[id.index()] || !users[id.index()].is_empty() {
                for operand in &self[id].operands {
                    let list = &mut users[operand.index()];
                    list.extend((list.last() != Some(&id)).then_some(id));
                }
            }
        }
        users
    }

    pub(super) fn is_root(&self) -> Vec<bool> {
        let mut is_root = vec![false; self.nodes.len()];
        self.roots.iter().for_each(|root| is_root[root.value.index()] = true);
        is_root
    }
}

/// The indices along old axis `axis` between which a view, which is not empty, reads.
pub(super) fn span(map: &Reindex, axis: usize) -> std::ops::Range<usize> {
    let Source { start, follows } = map.sources[axis];
    let last = start.wrapping_add_signed(follows.map_or(0, |(new, step)| (map.shape[new] as isize - 1) * step));
    start.min(last)..start.max(last) + 1
}

/// So that equal maps compare equal: nothing follows an axis of length 1.
fn normalized(map: &Reindex) -> Reindex {
    let mut map = map.clone();
    for source in &mut map.sources {
        source.follows = source.follows.filter(|&(axis, _)| map.shape[axis] > 1);
    }
    map
}

/// The view `outer` of the view `inner`.
fn composed(inner: &Reindex, outer: &Reindex) -> Reindex {
    let through = |&Source { start, follows }: &Source| match follows {
        None => Source::fixed(start),
        Some((axis, step)) => Source {
            start: start.wrapping_add_signed(outer.sources[axis].start as isize * step),
            follows: outer.sources[axis].follows.map(|(new, by)| (new, by * step)),
        },
    };
    Reindex { shape: outer.shape.clone(), sources: inner.sources.iter().map(through).collect() }
}

/// The reshape as a view, if it only adds and removes axes of length 1.
pub(super) fn only_ones_differ(from: &[usize], to: &[usize]) -> Option<Reindex> {
    let mut long = (0..to.len()).filter(|&axis| to[axis] != 1);
    let source = |&extent: &usize| match extent {
        1 => Some(Source::fixed(0)),
        _ => long.next().filter(|&axis| to[axis] == extent).map(Source::along),
    };
    Some(Reindex { shape: Shape::from_slice(to), sources: from.iter().map(source).collect::<Option<_>>()? })
}
