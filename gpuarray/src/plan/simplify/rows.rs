//! Finds whether each element, or short row, of a loop's state depends only on itself, and unrolls the rows.
//!
//! Axes that elementwise work aligns with one another form a class. If all work is elementwise along a class, it
//! becomes an axis of the kernel. Otherwise it is a *row*, and is unrolled: a node that has it becomes one component
//! for each index, and slices, joins and shifts along it only pick components.

use super::loops::{Refusal, TOO_LARGE, Value};
use crate::dtype::{DType, class};
use crate::expr::{EdgeRule, reducer, table};
use crate::layout::{Reindex, Shape, Source};
use crate::plan::affine::Var;
use crate::plan::graph::{Graph, Node, NodeId, PlanOp, Strides};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

const MAX_ROW: usize = 32;
const MAX_COMPONENTS: usize = 64;
/// Nodes that unrolling may make, before it is known that the loop does not need them all.
const MAX_NODES: usize = 1 << 14;

pub(super) const COUPLED: Refusal = "the elements of the state depend on one another";

/// For each axis, one index along it or all of them.
pub(super) type Index = SmallVec<[Option<usize>; 4]>;
/// For each axis, its class, if the node's value has one there. An axis with none can be computed at any index.
type Classes = SmallVec<[Option<usize>; 4]>;

/// Every index along the rows, in row-major order.
pub(super) fn indices(shape: &[usize], is_row: impl Fn(usize) -> bool) -> Vec<Index> {
    (0..shape.len()).fold(vec![Index::new()], |all, axis| {
        let own: Vec<_> = if is_row(axis) { (0..shape[axis]).map(Some).collect() } else { vec![None] };
        all.iter().flat_map(|at| own.iter().map(|&index| at.iter().copied().chain([index]).collect())).collect()
    })
}

/// The place of `at` among the [`indices`].
pub(super) fn number_of(shape: &[usize], is_row: impl Fn(usize) -> bool, at: &[Option<usize>]) -> usize {
    (0..shape.len()).filter(|&axis| is_row(axis)).fold(0, |number, axis| number * shape[axis] + at[axis].unwrap_or(0))
}

fn shape_at(shape: &[usize], at: &[Option<usize>]) -> Shape {
    shape.iter().zip(at).map(|(&extent, index)| index.map_or(extent, |_| 1)).collect()
}

/// Whether the view takes old axis `axis` whole and unchanged, and then the new axis that it is.
fn goes_through(map: &Reindex, old: &[usize], axis: usize) -> Option<usize> {
    let Source { start: 0, follows: Some((new, 1)) } = map.sources[axis] else { return None };
    let sharing = map.sources.iter().filter(|source| source.follows.is_some_and(|(other, _)| other == new));
    (map.shape[new] == old[axis] && sharing.count() == 1).then_some(new)
}

fn common_prefix(a: &[usize], b: &[usize]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

pub(super) struct AxisClasses {
    step: Var,
    /// A union-find forest of classes, and for each root whether it is a row.
    parents: Vec<usize>,
    is_row: Vec<bool>,
    /// The nodes that cannot be computed at any index that is wanted, in the order of the graph.
    own: Vec<NodeId>,
    classes: HashMap<NodeId, Classes>,
    /// The classes of each result of the body, which has one on every axis that is longer than 1.
    results: Vec<Classes>,
    components: HashMap<NodeId, Vec<NodeId>>,
}

impl AxisClasses {
    /// `results` start with the next value of each of `states`, and end with the condition.
    pub(super) fn find(
        graph: &Graph<'_>,
        step: Var,
        states: &[NodeId],
        results: &[NodeId],
        has_condition: bool,
    ) -> Result<Self, Refusal> {
        let (mut inside, mut pending) = (HashSet::default(), [states, results].concat());
        while let Some(id) = pending.pop() {
            if graph[id].is_in_loop(step) && inside.insert(id) {
                pending.extend(&graph[id].operands);
            }
        }
        let mut inside = Vec::from_iter(inside);
        inside.sort_unstable();
        let (parents, is_row, own, classes, found, components) = Default::default();
        let mut rows = Self { step, parents, is_row, own, classes, results: found, components };
        for id in inside {
            if let Some(classes) = rows.classify(graph, &graph[id])? {
                rows.own.push(id);
                rows.classes.insert(id, classes);
            }
        }
        for (number, &id) in results.iter().enumerate() {
            let mut classes = rows.of(graph, id);
            rows.fill(&mut classes, &graph[id].shape);
            if let Some(&state) = states.get(number) {
                rows.line_up(&mut classes, &rows.of(graph, state));
            } else if has_condition {
                states.iter().for_each(|&state| rows.line_up(&mut rows.of(graph, state), &classes));
            }
            rows.results.push(classes);
        }

        // A class that a node has twice, as `x + x.t()` does, pairs its elements with others.
        let all: Vec<Classes> = rows.classes.values().chain(&rows.results).cloned().collect();
        for classes in &all {
            let roots: Vec<usize> = classes.iter().flatten().map(|&class| rows.root(class)).collect();
            (0..roots.len()).filter(|&k| roots[..k].contains(&roots[k])).for_each(|k| rows.is_row[roots[k]] = true);
        }
        let own = rows.own.iter().map(|id| (&rows.classes[id], id));
        for (classes, &id) in own.chain(rows.results.iter().zip(results)) {
            let lengths = || classes.iter().zip(&graph[id].shape).filter(|(class, _)| rows.is_row(**class));
            if lengths().any(|(_, &n)| n > MAX_ROW) || lengths().map(|(_, n)| n).product::<usize>() > MAX_COMPONENTS {
                return Err(COUPLED);
            }
        }
        Ok(rows)
    }

    fn root(&self, mut class: usize) -> usize {
        while self.parents[class] != class {
            class = self.parents[class];
        }
        class
    }

    fn is_row(&self, class: Option<usize>) -> bool {
        class.is_some_and(|class| self.is_row[self.root(class)])
    }

    fn new_class(&mut self, extent: usize, is_row: bool) -> Option<usize> {
        self.parents.push(self.parents.len());
        self.is_row.push(is_row);
        (extent > 1).then_some(self.parents.len() - 1)
    }

    fn fill(&mut self, classes: &mut Classes, shape: &[usize]) {
        for (class, &extent) in classes.iter_mut().zip(shape) {
            *class = class.or_else(|| self.new_class(extent, false));
        }
    }

    fn make_row(&mut self, class: Option<usize>) {
        if let Some(root) = class.map(|class| self.root(class)) {
            self.is_row[root] = true;
        }
    }

    fn unite(&mut self, class: &mut Option<usize>, other: Option<usize>) {
        if let (Some(a), Some(b)) = (*class, other) {
            let (a, b) = (self.root(a), self.root(b));
            (self.parents[a.max(b)], self.is_row[a.min(b)]) = (a.min(b), self.is_row[a] || self.is_row[b]);
        }
        *class = class.or(other);
    }

    /// From the last axis, as broadcasting does.
    fn line_up(&mut self, classes: &mut Classes, other: &Classes) {
        classes.iter_mut().rev().zip(other.iter().rev()).for_each(|(class, &other)| self.unite(class, other));
    }

    fn of(&self, graph: &Graph<'_>, id: NodeId) -> Classes {
        self.classes.get(&id).cloned().unwrap_or_else(|| Classes::from_elem(None, graph[id].shape.len()))
    }

    /// The node's classes, unless it can be computed at any index.
    fn classify(&mut self, graph: &Graph<'_>, node: &Node<'_>) -> Result<Option<Classes>, Refusal> {
        let mut operands: Vec<Classes> = node.operands.iter().map(|&id| self.of(graph, id)).collect();
        let (shape, mut classes) = (&node.shape, Classes::from_elem(None, node.shape.len()));
        let old = node.operands.first().map_or(&[][..], |&id| &graph[id].shape);
        match node.op {
            PlanOp::Call(..) | PlanOp::Output(_) => {
                return Err("a step calls an operation that has kernels of its own");
            }
            PlanOp::Scatter(..) => return Err("a step writes at indices"),
            PlanOp::Stacked(..) => return Err("a step stores the outputs of a scan"),
            PlanOp::Address => return Err("a step passes an array that changes to a function that reads it whole"),
            PlanOp::Carried(step, _) if step == self.step => self.fill(&mut classes, shape),
            // An inner loop, like a state, has values only at the thread's own index.
            PlanOp::Loop(_) => {
                self.fill(&mut classes, shape);
                operands.iter().for_each(|operand| self.line_up(&mut classes, operand));
            }
            PlanOp::Concatenate(axis) => {
                for operand in &mut operands {
                    self.make_row(operand[axis].take());
                    self.line_up(&mut classes, operand);
                }
                classes[axis] = self.new_class(shape[axis], true);
            }
            PlanOp::Overwrite(ref part) => {
                classes = operands[0].clone();
                for (axis, class) in classes.iter_mut().enumerate() {
                    let other = match goes_through(part, shape, axis) {
                        Some(new) => operands[1][new].take(),
                        None => self.new_class(shape[axis], true),
                    };
                    self.unite(class, other);
                }
                operands[1].iter().for_each(|&class| self.make_row(class));
            }
            PlanOp::Copy => classes = operands[0].clone(),
            _ if !node.operands.iter().any(|id| self.classes.contains_key(id)) => return Ok(None),
            PlanOp::Apply(_) | PlanOp::Cast | PlanOp::Final(_) => {
                operands.iter().for_each(|operand| self.line_up(&mut classes, operand));
            }
            PlanOp::View(ref map) => {
                for (axis, &class) in operands[0].iter().enumerate().filter(|(_, class)| class.is_some()) {
                    if let Some(new) = goes_through(map, old, axis) {
                        classes[new] = class;
                        continue;
                    }
                    self.make_row(class);
                    if let Some((new, _)) = map.sources[axis].follows {
                        classes[new] = self.new_class(shape[new], true);
                    }
                }
            }
            PlanOp::Reshape => {
                let same = common_prefix(old, shape);
                classes[..same].copy_from_slice(&operands[0][..same]);
                operands[0][same..].iter().for_each(|&class| self.make_row(class));
            }
            PlanOp::Shift { axis, .. } => {
                classes = operands[0].clone();
                self.make_row(classes[axis]);
                classes[axis] = classes[axis].and_then(|_| self.new_class(shape[axis], true));
            }
            PlanOp::Windows(axis) => {
                self.make_row(operands[0][axis].take());
                classes[..old.len()].copy_from_slice(&operands[0]);
            }
            PlanOp::Reduce(_, ref axes) => {
                axes.iter().for_each(|&axis| self.make_row(operands[0][axis]));
                classes = (0..old.len()).filter(|axis| !axes.contains(axis)).map(|axis| operands[0][axis]).collect();
            }
            PlanOp::Take(axis, _) => {
                self.make_row(operands[0][axis]);
                classes = [&operands[0][..axis], &operands[1], &operands[0][axis + 1..]].concat().into();
            }
            PlanOp::TakeAlong(axis) => {
                self.make_row(operands[0][axis].take());
                operands.iter().for_each(|operand| self.line_up(&mut classes, operand));
            }
            _ => return Err("a step has an operation that needs memory"),
        }
        Ok(Some(classes))
    }

    /// The states, whose components are numbered from 0, and the results.
    pub(super) fn unroll<'a>(
        &mut self,
        graph: &mut Graph<'a>,
        states: &[NodeId],
        results: &[NodeId],
    ) -> Result<(Vec<Value>, Vec<Value>), Refusal> {
        let (mut numbers, limit) = (0.., graph.nodes.len() + MAX_NODES);
        let others: Vec<NodeId> = self.own.iter().copied().filter(|id| !states.contains(id)).collect();
        for &id in states.iter().chain(&others) {
            let node = graph[id].clone();
            let all = indices(&node.shape, |axis| self.is_row(self.classes[&id][axis]));
            let component = |at: &Index| match node.op {
                PlanOp::Carried(step, _) => {
                    let number = numbers.next().expect("the range has no end");
                    graph.add(PlanOp::Carried(step, number), node.dtype, &shape_at(&node.shape, at), &[])
                }
                _ => self.component(graph, &node, at),
            };
            let components = all.iter().map(component).collect();
            self.components.insert(id, components);
            if graph.nodes.len() > limit {
                return Err(TOO_LARGE);
            }
        }
        let mut value = |(&id, classes): (&NodeId, &Classes)| {
            let axis = |class: &Option<usize>| class.filter(|_| !self.is_row(*class)).map(|class| self.root(class));
            let (shape, axes) = (graph[id].shape.clone(), classes.iter().map(axis).collect());
            let mut value = Value { shape, axes, components: Vec::new() };
            value.components = self.split(graph, id, &value);
            value
        };
        let states = states.iter().zip(&self.results).map(&mut value).collect();
        Ok((states, results.iter().zip(&self.results).map(value).collect()))
    }

    /// The node as components like those of `model`.
    pub(super) fn split(&self, graph: &mut Graph<'_>, id: NodeId, model: &Value) -> Vec<NodeId> {
        model.indices().map(|at| self.pick(graph, id, &at)).collect()
    }

    /// The part `at` of any node.
    fn pick(&self, graph: &mut Graph<'_>, mut id: NodeId, at: &[Option<usize>]) -> NodeId {
        let (shape, classes) = (graph[id].shape.clone(), self.of(graph, id));
        let is_row = |axis: usize| self.is_row(classes[axis]);
        if let Some(axis) = (0..shape.len()).find(|&axis| is_row(axis) && at[axis].is_none()) {
            return self.whole_row(graph, id, at, axis);
        }
        if let Some(components) = self.components.get(&id) {
            id = components[number_of(&shape, is_row, at)];
        }
        let source = |axis: usize| match at[axis] {
            Some(index) => Source::fixed(if is_row(axis) || shape[axis] == 1 { 0 } else { index }),
            None => Source::along(axis),
        };
        graph.view(id, &Reindex { shape: shape_at(&shape, at), sources: (0..shape.len()).map(source).collect() })
    }

    /// The components along a row as one node again, which selects among them by its index.
    fn whole_row(&self, graph: &mut Graph<'_>, id: NodeId, at: &[Option<usize>], axis: usize) -> NodeId {
        let (dtype, shape, mut at) = (graph[id].dtype, shape_at(&graph[id].shape, at), Index::from_slice(at));
        let line: Shape = (axis..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
        let position = graph.add(PlanOp::Position(Strides::row_major(&line, 1)), DType::I64, &line, &[]);
        at[axis] = Some(0);
        (1..shape[axis]).fold(self.pick(graph, id, &at), |before, index| {
            at[axis] = Some(index);
            let (own, index) =
                (self.pick(graph, id, &at), graph.add(PlanOp::Constant(index as i64), DType::I64, &[], &[]));
            let is_own = graph.add(PlanOp::Apply(&table::EQUAL), DType::Bool, &line, &[position, index]);
            graph.add(PlanOp::Apply(&table::SELECT), dtype, &shape, &[is_own, own, before])
        })
    }

    fn component<'a>(&self, graph: &mut Graph<'a>, node: &Node<'a>, at: &Index) -> NodeId {
        let (shape, first) = (shape_at(&node.shape, at), node.operands[0]);
        let (old, classes) = (graph[first].shape.clone(), self.of(graph, first));
        let mut from = at.clone();
        let operands: SmallVec<[NodeId; 4]> = match node.op {
            PlanOp::Copy => return self.pick(graph, first, at),
            PlanOp::View(ref map) => {
                let mut map = Reindex { shape, sources: map.sources.clone() };
                let fixed = |(source, &class): (&mut Source, &Option<usize>)| {
                    let index = match source.follows {
                        Some((new, step)) => source.start.wrapping_add_signed(at[new]? as isize * step),
                        None => Some(source.start).filter(|_| class.is_some())?,
                    };
                    *source = Source::fixed(0);
                    Some(index)
                };
                let from: Index = map.sources.iter_mut().zip(&classes).map(fixed).collect();
                let part = self.pick(graph, first, &from);
                return graph.view(part, &map);
            }
            PlanOp::Reshape => {
                from.truncate(common_prefix(&old, &node.shape));
                from.resize(old.len(), None);
                let part = self.pick(graph, first, &from);
                return graph.reshape(part, &shape);
            }
            PlanOp::Shift { axis, by, rule } if classes[axis].is_some() => {
                from[axis] = Some(inside(rule, at[axis].unwrap_or(0) as i64 - by, old[axis] as i64));
                return self.pick(graph, first, &from);
            }
            PlanOp::Concatenate(axis) => {
                let mut index = at[axis].unwrap_or(0);
                let holds_it =
                    |&&part: &&NodeId| index.checked_sub(graph[part].shape[axis]).map(|rest| index = rest).is_none();
                let &part = node.operands.iter().find(holds_it).expect("the parts fill the axis");
                from[axis] = Some(index);
                return self.pick(graph, part, &from);
            }
            PlanOp::Overwrite(ref part) => return self.overwritten(graph, node, part, at),
            PlanOp::Reduce(reducer, ref axes) => {
                axes.iter().for_each(|&axis| from.insert(axis, None));
                let is_plain_sum = reducer == &reducer::SUM
                    && node.dtype == graph[first].dtype
                    && node.dtype.is(class::INTEGER | class::INEXACT)
                    && axes.iter().all(|&axis| classes[axis].is_some());
                if is_plain_sum {
                    let kept = Reindex::keeping(&shape_at(&old, &from), (0..old.len()).filter(|k| !axes.contains(k)));
                    let terms = indices(&old, |axis| axes.contains(&axis)).into_iter();
                    let terms = terms.map(|own| own.iter().zip(&from).map(|(a, b)| a.or(*b)).collect::<Index>());
                    let terms: Vec<NodeId> = terms.map(|at| self.pick(graph, first, &at)).collect();
                    let sum = terms.into_iter().reduce(|a, b| graph.apply(&table::ADD, a, &[a, b]));
                    return graph.view(sum.expect("a row is not empty"), &kept);
                }
                [self.pick(graph, first, &from)][..].into()
            }
            PlanOp::Take(axis, _) => {
                let rank = graph[node.operands[1]].shape.len();
                let from = [&at[..axis], &[None], &at[axis + rank..]].concat();
                [self.pick(graph, first, &from), self.pick(graph, node.operands[1], &at[axis..axis + rank])][..].into()
            }
            PlanOp::Windows(axis) => {
                from[axis] = None;
                let part = self.pick(graph, first, &from[..old.len()]);
                return graph.windows(part, axis, &shape);
            }
            PlanOp::TakeAlong(axis) => {
                from[axis] = None;
                [self.pick(graph, first, &from), self.pick(graph, node.operands[1], at)][..].into()
            }
            _ => {
                let own = |&operand: &NodeId| self.pick(graph, operand, &at[at.len() - graph[operand].shape.len()..]);
                node.operands.iter().map(own).collect()
            }
        };
        graph.add(node.op.clone(), node.dtype, &shape, &operands)
    }

    fn overwritten(&self, graph: &mut Graph<'_>, node: &Node<'_>, part: &Reindex, at: &Index) -> NodeId {
        let through = |new: usize| (0..at.len()).find(|&axis| goes_through(part, &node.shape, axis) == Some(new));
        let lies_at = |index: &Index| {
            part.sources.iter().zip(at).all(|(source, at)| match source.follows.map(|(new, step)| (index[new], step)) {
                Some((None, _)) => true,
                Some((Some(index), step)) => source.start.wrapping_add_signed(index as isize * step) == at.unwrap_or(0),
                None => source.start == at.unwrap_or(0),
            })
        };
        let Some(mut from) = indices(&part.shape, |new| through(new).is_none()).into_iter().find(lies_at) else {
            return self.pick(graph, node.operands[0], at);
        };
        let mut back = Reindex { shape: shape_at(&node.shape, at), sources: SmallVec::new() };
        for (new, index) in from.iter_mut().enumerate() {
            *index = through(new).map_or(*index, |axis| at[axis]);
            back.sources.push(through(new).map_or(Source::fixed(0), Source::along));
        }
        let value = self.pick(graph, node.operands[1], &from);
        graph.view(value, &back)
    }
}

/// Where `index` of an axis of length `n` is read.
pub(in crate::plan) fn inside(rule: EdgeRule, index: i64, n: i64) -> usize {
    let mirrored = |period: i64, edge: i64| {
        let index = index.rem_euclid(period.max(1));
        if index < n { index } else { period - edge - index }
    };
    (match rule {
        EdgeRule::Nearest => index.clamp(0, n - 1),
        EdgeRule::Wrap => index.rem_euclid(n),
        EdgeRule::Reflect => mirrored(2 * n - 2, 0),
        EdgeRule::Symmetric => mirrored(2 * n, 1),
    }) as usize
}
