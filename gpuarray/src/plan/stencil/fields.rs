//! Turns the nodes of a step into fields on the grid. Slices and shifts become taps; joins and overwrites become selects.

use super::{Field, GridIndex, Refusal, Rule, SweptArray, Tap, Walk};
use crate::dtype::DType;
use crate::expr::{EdgeRule, table};
use crate::layout::Source;
use crate::plan::graph::{Graph, Node, NodeId, PlanOp, Strides};
use crate::plan::simplify::inside;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// The farthest that one tap reaches.
const MAX_REACH: i64 = 8;
/// They bound the recursion, and the kernel's parameters.
const MAX_NODES: usize = 400;
const MAX_FIELDS: usize = 300;
const MAX_WORDS: usize = 400;

const NOT_LOCAL: Refusal = "a step reads more than near neighbours";
const TOO_LARGE: Refusal = "a step is too large";

/// The index along an axis of a node, at each position of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Index {
    Fixed(i64),
    /// The position along this axis of the grid, less this.
    Follows(usize, i64),
}

/// Where a node is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Request {
    indices: SmallVec<[Index; 4]>,
    /// For each axis of the grid, the one position at which the value matters, if there is one.
    only: [Option<i64>; 2],
}

struct Builder<'g, 'a> {
    graph: &'g Graph<'a>,
    grid: [usize; 2],
    slot: usize,
    /// For each node, whether it depends on a state.
    flows: Vec<bool>,
    fields: Vec<Field>,
    swept: Vec<SweptArray>,
    taps: HashMap<(NodeId, Request), Tap>,
    /// The offsets at which each node that flows is computed, keyed by the node and its request without offsets.
    anchors: HashMap<(NodeId, Request), [i64; 2]>,
}

pub(super) fn of(graph: &Graph<'_>, grid: [usize; 2], slot: usize) -> Result<(Vec<Field>, Vec<SweptArray>), Refusal> {
    if graph.nodes.len() > MAX_NODES {
        return Err(TOO_LARGE);
    }
    let mut flows: Vec<bool> = Vec::new();
    for node in &graph.nodes {
        let is_state = matches!(node.op, PlanOp::Array(input, _) if input < graph.roots.len());
        flows.push(is_state || node.operands.iter().any(|operand| flows[operand.index()]));
    }
    let (fields, swept, taps, anchors) = Default::default();
    let mut builder = Builder { graph, grid, slot, flows, fields, swept, taps, anchors };
    graph.roots.iter().for_each(|root| _ = builder.swept_array(graph[root.value].dtype, None));
    for (number, root) in graph.roots.iter().enumerate() {
        let indices = (2 - graph[root.value].shape.len()..2).map(|axis| Index::Follows(axis, 0)).collect();
        builder.swept[number].next = builder.tap(root.value, Request { indices, only: [None; 2] })?;
    }
    let Builder { fields, swept, .. } = builder;
    let mut taps = fields.iter().flat_map(|field| &field.operands).chain(swept.iter().map(|array| &array.next));
    let words = |field: &Field| match field.rule {
        Rule::Swept(_) | Rule::Load(..) | Rule::Position(_) => 8,
        Rule::Apply(_) | Rule::Cast => 0,
        _ => 2,
    };
    match taps.any(|tap| tap.by.iter().any(|by| by.abs() > MAX_REACH)) {
        true => Err(NOT_LOCAL),
        false if fields.iter().map(words).sum::<usize>() > MAX_WORDS => Err(TOO_LARGE),
        false => Ok((fields, swept)),
    }
}

impl Builder<'_, '_> {
    fn add(&mut self, rule: Rule, dtype: DType, operands: &[Tap]) -> Tap {
        let mut varies = [false, false, rule == Rule::Step];
        match &rule {
            Rule::Swept(_) => varies = [true; 3],
            Rule::Load(_, walk, _) | Rule::Position(walk) => {
                walk.grid_indices.iter().for_each(|own| varies[own.axis] = true)
            }
            &Rule::Within(axis, _) => varies[axis] = true,
            _ => {}
        }
        let mut flows = matches!(rule, Rule::Swept(_));
        for operand in operands.iter().map(|tap| &self.fields[tap.field]) {
            (flows, varies) = (flows | operand.flows, std::array::from_fn(|k| varies[k] | operand.varies[k]));
        }
        let field = Field { rule, dtype, operands: SmallVec::from_slice(operands), flows, varies };
        let number = self.fields.iter().position(|other| *other == field).unwrap_or_else(|| {
            self.fields.push(field);
            self.fields.len() - 1
        });
        Tap { field: number, by: [0; 2] }
    }

    fn swept_array(&mut self, dtype: DType, source: Option<(usize, Walk)>) -> Tap {
        let is_it = |array: &&SweptArray| array.source == source && self.fields[array.field].dtype == dtype;
        if let Some(array) = self.swept.iter().find(is_it).filter(|_| source.is_some()) {
            return array.next;
        }
        let next = self.add(Rule::Swept(self.swept.len()), dtype, &[]);
        self.swept.push(SweptArray { field: next.field, next, source });
        next
    }

    /// The nearest way round the torus.
    fn moved(&self, Tap { field, by }: Tap, more: [i64; 2]) -> Tap {
        let nearest = |by: i64, extent: i64| (by + extent / 2).rem_euclid(extent) - extent / 2;
        Tap { field, by: [0, 1].map(|axis| nearest(by[axis] + more[axis], self.grid[axis] as i64)) }
    }

    fn tap(&mut self, id: NodeId, mut request: Request) -> Result<Tap, Refusal> {
        let (shape, flows, mut by) = (&self.graph[id].shape, self.flows[id.index()], [0; 2]);
        let is_followed = |request: &Request, axis| {
            request.indices.iter().filter(|index| matches!(index, Index::Follows(own, _) if *own == axis)).count()
        };
        for axis in 0..shape.len() {
            let own = (axis + 2).wrapping_sub(shape.len());
            match (request.indices[axis], request.only.get(own)) {
                (Index::Follows(own, offset), _) if shape[axis] == 1 => {
                    (request.indices[axis], request.only[own]) = (Index::Fixed(0), Some(offset));
                }
                // A line of a grid is read from the field of all of it.
                (Index::Fixed(index), Some(&Some(at)))
                    if flows && shape[axis] > 1 && shape.len() == 2 && is_followed(&request, own) == 0 =>
                {
                    request.indices[axis] = Index::Follows(own, at - index);
                }
                _ => {}
            }
        }
        for axis in 0..2 {
            match is_followed(&request, axis) {
                0 if flows => {}
                2.. if flows => return Err(NOT_LOCAL),
                _ => request.only[axis] = None,
            }
        }
        if flows && !self.graph[id].op.is_leaf() {
            by = self.anchor(id, &mut request);
        }
        let key = (id, request);
        let tap = match self.taps.get(&key) {
            Some(&tap) => tap,
            None => self.build(id, &key.1)?,
        };
        self.taps.insert(key, tap);
        if self.fields.len().max(self.taps.len() / 8) > MAX_FIELDS { Err(TOO_LARGE) } else { Ok(self.moved(tap, by)) }
    }

    /// Moves the request to where the node is computed for all its users, and returns how far off that is.
    fn anchor(&mut self, id: NodeId, request: &mut Request) -> [i64; 2] {
        let (mut key, mut nearest, mut by) = (request.clone(), [None; 2], [0; 2]);
        for (index, &extent) in key.indices.iter_mut().zip(&self.graph[id].shape) {
            // What is padded beyond the grid has no place on it.
            if let Index::Follows(axis, offset) = index
                && let Some(room) = self.grid[*axis].checked_sub(extent)
            {
                nearest[*axis] = Some(std::mem::take(offset).clamp(0, room as i64));
            }
        }
        let anchor = *self.anchors.entry((id, key)).or_insert(nearest.map(Option::unwrap_or_default));
        for index in &mut request.indices {
            if let Index::Follows(axis, offset) = index
                && nearest[*axis].is_some()
            {
                by[*axis] = anchor[*axis] - std::mem::replace(offset, anchor[*axis]);
            }
        }
        by
    }

    fn build(&mut self, id: NodeId, request: &Request) -> Result<Tap, Refusal> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let with = |indices| Request { indices, only: request.only };
        Ok(match node.op {
            PlanOp::Array(input, ref at) if self.flows[id.index()] => self.state(input, node, at, request)?,
            PlanOp::Array(input, ref at) => {
                let walk = walk(at, node, node.dtype.size(), &request.indices);
                match [0, 1].iter().all(|&axis| walk.grid_indices.iter().any(|own| own.axis == axis)) {
                    true if walk.grid_indices.len() == 2 => self.swept_array(node.dtype, Some((input, walk))),
                    _ => self.add(Rule::Load(input, walk, 0), node.dtype, &[]),
                }
            }
            PlanOp::Position(ref at) => self.add(Rule::Position(walk(at, node, 1, &request.indices)), node.dtype, &[]),
            PlanOp::Constant(start) => {
                let value = self.add(Rule::Position(Walk { start, grid_indices: SmallVec::new() }), DType::I64, &[]);
                self.add(Rule::Cast, node.dtype, &[value])
            }
            PlanOp::Scalar { slot, .. } => {
                self.add(if slot == self.slot { Rule::Step } else { Rule::Scalar(slot) }, node.dtype, &[])
            }
            PlanOp::Apply(operation) if operation.rust.is_some() => return Err("a step applies a function in Rust"),
            PlanOp::Apply(_) | PlanOp::Cast => {
                let mut operands = Vec::new();
                for &operand in &node.operands {
                    let shape = &graph[operand].shape;
                    let own = request.indices[node.shape.len() - shape.len()..].iter().zip(shape);
                    let own = own.map(|(&index, &extent)| if extent > 1 { index } else { Index::Fixed(0) });
                    operands.push(self.tap(operand, with(own.collect()))?);
                }
                self.add(
                    if let PlanOp::Apply(operation) = node.op { Rule::Apply(operation) } else { Rule::Cast },
                    node.dtype,
                    &operands,
                )
            }
            PlanOp::View(ref map) => {
                let old = |&Source { start, follows }: &Source| match follows
                    .map(|(new, step)| (request.indices[new], step))
                {
                    None => Ok(Index::Fixed(start as i64)),
                    Some((Index::Fixed(index), step)) => Ok(Index::Fixed(start as i64 + index * step as i64)),
                    Some((Index::Follows(axis, offset), 1)) => Ok(Index::Follows(axis, offset - start as i64)),
                    _ => Err(NOT_LOCAL),
                };
                self.tap(node.operands[0], with(map.sources.iter().map(old).collect::<Result<_, _>>()?))?
            }
            PlanOp::Shift { axis, by, rule } => self.shift(node, axis, by, rule, request)?,
            PlanOp::Concatenate(axis) => {
                let (mut start, mut all) = (0, None);
                for &part in &node.operands {
                    let window = crate::layout::Reindex::window(&node.shape, axis, start, graph[part].shape[axis]);
                    start += window.shape[axis];
                    all = self.overlay(all, part, &window, &node.shape, request)?;
                }
                all.ok_or(NOT_LOCAL)?
            }
            PlanOp::Overwrite(ref part) => {
                let old = self.tap(node.operands[0], request.clone())?;
                self.overlay(Some(old), node.operands[1], part, &node.shape, request)?.ok_or(NOT_LOCAL)?
            }
            PlanOp::Take(axis, bounds) => {
                let (source, indices) = (&graph[node.operands[0]], &graph[node.operands[1]]);
                let (PlanOp::Array(input, at), false, true) =
                    (&source.op, self.flows[id.index()], indices.shape.is_empty())
                else {
                    return Err("a step gathers");
                };
                let index = self.tap(node.operands[1], with(SmallVec::new()))?;
                let index = self.add(Rule::Index(source.shape[axis], bounds), DType::I64, &[index]);
                let (mut own, size) = (request.indices.clone(), node.dtype.size());
                own.insert(axis, Index::Fixed(0));
                let rule = Rule::Load(*input, walk(at, source, size, &own), at.strides[axis] / size as i64);
                self.add(rule, node.dtype, &[index])
            }
            PlanOp::Reduce(..) => return Err("a step has a reduction"),
            _ => return Err("a step has more than slices, shifts and elementwise work"),
        })
    }

    /// A view of a state, which lies in row-major order.
    fn state(&self, state: usize, node: &Node<'_>, at: &Strides, request: &Request) -> Result<Tap, Refusal> {
        let (size, width) = (node.dtype.size() as i64, self.grid[1] as i64);
        let Walk { start, grid_indices } = walk(at, node, size as usize, &request.indices);
        let first = [start / size / width, start / size % width];
        let by = |axis: usize| match grid_indices.iter().find(|own| own.axis == axis) {
            Some(own)
                if own.stride == [width, 1][axis] && first[axis] + own.extent as i64 <= self.grid[axis] as i64 =>
            {
                Ok(first[axis] - own.offset)
            }
            None if self.grid[axis] == 1 => Ok(0),
            None => request.only[axis].map(|at| first[axis] - at).ok_or(NOT_LOCAL),
            _ => Err(NOT_LOCAL),
        };
        Ok(self.moved(Tap { field: self.swept[state].field, by: [0; 2] }, [by(0)?, by(1)?]))
    }

    fn select(&mut self, region: &[(usize, Range<i64>)], inside: Tap, outside: Tap) -> Tap {
        let tests: Vec<Tap> =
            region.iter().map(|(axis, range)| self.add(Rule::Within(*axis, range.clone()), DType::Bool, &[])).collect();
        let all = tests.into_iter().reduce(|a, b| self.add(Rule::Apply(&table::AND), DType::Bool, &[a, b]));
        let dtype = self.fields[inside.field].dtype;
        all.map_or(inside, |all| self.add(Rule::Apply(&table::SELECT), dtype, &[all, inside, outside]))
    }

    fn shift(
        &mut self,
        node: &Node<'_>,
        axis: usize,
        by: i64,
        rule: EdgeRule,
        request: &Request,
    ) -> Result<Tap, Refusal> {
        let (source, len) = (node.operands[0], node.shape[axis] as i64);
        let (extent, mut request) = (self.graph[source].shape[axis] as i64, request.clone());
        let (own, offset) = match request.indices[axis] {
            Index::Follows(own, offset) if extent > 1 => (own, offset),
            Index::Follows(..) => return Err(NOT_LOCAL),
            Index::Fixed(index) => {
                request.indices[axis] = Index::Fixed(inside(rule, index - by, extent) as i64);
                return self.tap(source, request);
            }
        };
        let mut read = |this: &mut Self, offset: i64| {
            request.indices[axis] = Index::Follows(own, offset);
            this.tap(source, request.clone())
        };
        let mut all = read(self, offset + by)?;
        if rule == EdgeRule::Wrap && extent == self.grid[own] as i64 && self.flows[source.index()] {
            return Ok(all);
        }
        let (before, after) = (0..by.clamp(0, len), (extent + by).clamp(0, len)..len);
        if before.end.max(len - after.start) > MAX_REACH {
            return Err(NOT_LOCAL);
        }
        for index in before.chain(after) {
            let at = index + offset;
            if (0..self.grid[own] as i64).contains(&at) {
                let edge = read(self, at - inside(rule, index - by, extent) as i64)?;
                all = self.select(&[(own, at..at + 1)], edge, all);
            }
        }
        Ok(all)
    }

    /// `below` with `value` in this part of `shape`. With nothing below, what lies outside the part is arbitrary.
    fn overlay(
        &mut self,
        below: Option<Tap>,
        value: NodeId,
        part: &crate::layout::Reindex,
        shape: &[usize],
        request: &Request,
    ) -> Result<Option<Tap>, Refusal> {
        let mut inner = Request { indices: part.shape.iter().map(|_| Index::Fixed(0)).collect(), only: request.only };
        let mut region = Vec::new();
        for ((&Source { start, follows }, &index), &extent) in part.sources.iter().zip(&request.indices).zip(shape) {
            let (start, follows) = (start as i64, follows.filter(|&(new, _)| part.shape[new] > 1));
            let len = follows.map_or(1, |(new, _)| part.shape[new]);
            let own = match index {
                Index::Fixed(index) => Index::Fixed(index - start),
                Index::Follows(axis, offset) => Index::Follows(axis, offset + start),
            };
            match (own, follows) {
                (_, Some((new, step)))
                    if step != 1 || part.sources.iter().filter(|other| other.follows == Some((new, 1))).count() > 1 =>
                {
                    return Err("a step writes a part with gaps");
                }
                (Index::Fixed(index), _) if !(0..len as i64).contains(&index) => return Ok(below),
                (_, Some((new, _))) => inner.indices[new] = own,
                (Index::Follows(axis, at), None) => inner.only[axis] = Some(at),
                (Index::Fixed(_), None) => {}
            }
            if let (Index::Follows(axis, first), true) = (own, len < extent) {
                region.push((axis, first..first + len as i64));
            }
        }
        let value = self.tap(value, inner)?;
        Ok(Some(below.map_or(value, |below| self.select(&region, value, below))))
    }
}

/// Its strides are in units of `size`, and its start is not.
fn walk(at: &Strides, node: &Node<'_>, size: usize, indices: &[Index]) -> Walk {
    let mut walk = Walk { start: at.offset, grid_indices: SmallVec::new() };
    for ((&index, &stride), &extent) in indices.iter().zip(&at.strides).zip(&node.shape) {
        match index {
            // A value that nothing selects may be wanted out of range.
            Index::Fixed(index) => walk.start += index.clamp(0, extent as i64 - 1) * stride,
            Index::Follows(..) if stride == 0 => {}
            Index::Follows(axis, offset) => {
                walk.grid_indices.push(GridIndex { axis, offset, extent, stride: stride / size as i64 })
            }
        }
    }
    walk
}
