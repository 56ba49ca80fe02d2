//! Takes a loop into the graph: node by node if one kernel can run it, and otherwise as a call.
//!
//! The nodes of a body that runs in a kernel are ordinary ones that depend on a [`Step`](PlanOp::Step) or on a
//! [`Carried`](PlanOp::Carried) state. None of them can be stored, so the kernel that has the loop computes them all.

use super::rows::AxisClasses;
use crate::dtype::DType;
use crate::expr::{Algorithm, Bounds, Epilogue, Loop, table};
use crate::layout::{Reindex, Shape, Source, count};
use crate::plan::affine::Var;
use crate::plan::cost::MAX_OUTPUTS;
use crate::plan::graph::{Callee, Graph, NodeId, PlanOp};
use crate::plan::index::Maps;
use crate::plan::partition::{MAX_LOOP_WORDS, loop_needs};
use crate::plan::value::Recurrence;
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

/// Loops in one kernel nest no deeper.
const MAX_DEPTH: u8 = 8;
/// The operations of a step, past which compiling takes seconds; and the longest chain of them, since passes recurse.
const MAX_OPERATIONS: usize = 2048;
const MAX_HEIGHT: usize = 256;
/// A thread may reduce this many terms at each step, or up to `MAX_TERMS` if there are at least as many threads as terms.
const FEW_TERMS: usize = 64;
const MAX_TERMS: usize = 4096;

/// Why a loop cannot run in one kernel.
pub(super) type Refusal = &'static str;
pub(super) const TOO_LARGE: Refusal = "a step is too large for one kernel";

/// One result of a body, or one state: a node for each index along its rows.
pub(super) struct Value {
    pub(super) shape: Shape,
    /// For each axis, the axis of the kernel that it is. The others are rows, or have length 1.
    pub(super) axes: Vec<Option<usize>>,
    /// In row-major order, each of length 1 along the rows.
    pub(super) components: Vec<NodeId>,
}

/// A body whose states have no rows.
struct Unrolled {
    step: Var,
    /// For each carried component, in the order of their numbers: its first value, its next, and its state's number.
    carried: Vec<(NodeId, NodeId, usize)>,
    /// The states, the slices of the stacked arrays, and the condition, which then has one component.
    values: Vec<Value>,
}

impl<'a> Graph<'a> {
    pub(super) fn import_loop(
        &mut self,
        algorithm: &'a dyn Algorithm,
        looped: &'a Loop,
        operands: &[NodeId],
    ) -> NodeId {
        let operands = &operands[..operands.len() - looped.copied.len()];
        let outputs = if looped.steps == 0 && !looped.has_condition {
            let empty = |(dtype, shape): (DType, Shape)| self.add(PlanOp::Constant(0), dtype, &shape, &[]);
            let stacked = looped.outputs().into_iter().skip(looped.states).map(empty);
            Ok(operands[..looped.states].iter().copied().chain(stacked).collect())
        } else {
            self.unrolled(looped, operands).and_then(|body| self.outputs(looped, &body))
        };
        let refusal = match outputs {
            Ok(outputs) => return self.add(PlanOp::Tuple, DType::Bool, &[], &outputs),
            Err(refusal) => refusal,
        };
        let (mut callee, mut arrays, mut scalars) = (Callee::new(algorithm, self.nodes.len()), Vec::new(), Vec::new());
        for (number, &operand) in operands.iter().enumerate() {
            match self[operand].op {
                PlanOp::Scalar { slot, is_zero } => scalars.push((number, slot, is_zero)),
                _ => arrays.push(operand),
            }
        }
        (callee.scalars, callee.refusal) = (scalars.into(), refusal);
        self.add(PlanOp::Call(callee, Epilogue::default()), DType::Bool, &[], &arrays)
    }

    fn unrolled(&mut self, looped: &'a Loop, operands: &[NodeId]) -> Result<Unrolled, Refusal> {
        if self.depth == MAX_DEPTH || looped.body.statements.len() > 2 * MAX_OPERATIONS {
            return Err(TOO_LARGE);
        }
        let (step, first) = (Var::step(self.depth, looped.steps), &operands[..looped.states]);
        let mut arguments = vec![self.add(PlanOp::Step(step, looped.steps), DType::I64, &[], &[])];
        for (number, &operand) in operands.iter().enumerate() {
            let Some(other) = number.checked_sub(looped.states) else {
                let (dtype, shape) = (self[operand].dtype, self[operand].shape.clone());
                let op = if count(&shape) == 0 { PlanOp::Constant(0) } else { PlanOp::Carried(step, number) };
                arguments.push(self.add(op, dtype, &shape, &[]));
                continue;
            };
            arguments.push(match looped.scanned.get(other) {
                Some(&axis) => {
                    let (statement, operands) = (looped.body.parameter(number + 1), [operand, arguments[0]]);
                    self.add(PlanOp::Take(axis, Bounds::Known), statement.dtype, &statement.shape, &operands)
                }
                None => operand,
            });
        }
        self.depth += 1;
        let results = looped.body.evaluate(
            |number| arguments[number],
            |statement, op, operands| self.import(op, statement.dtype, &statement.shape, operands),
        );
        self.depth -= 1;
        if results.iter().any(|&id| count(&self[id].shape) == 0) {
            return Err("a part of the state is empty");
        }

        let states = &arguments[1..=looped.states];
        let mut rows = AxisClasses::find(self, step, states, &results, looped.has_condition)?;
        let (before, mut values) = rows.unroll(self, states, &results)?;
        if looped.has_condition {
            self.freeze(&before, &mut values);
        }
        let mut carried = Vec::new();
        for (number, &first) in first.iter().enumerate() {
            let firsts = rows.split(self, first, &values[number]);
            carried.extend(firsts.into_iter().zip(&values[number].components).map(|(a, &b)| (a, b, number)));
        }
        Ok(Unrolled { step, carried, values })
    }

    /// A thread leaves the loop when its condition fails. If the condition has several components, it leaves when all
    /// have failed, and until then each state keeps its old value where its own has.
    fn freeze(&mut self, before: &[Value], values: &mut [Value]) {
        let Some((condition, values)) = values.split_last_mut().filter(|(last, _)| last.components.len() > 1) else {
            return;
        };
        for (old, new) in before.iter().zip(values) {
            for (number, at) in new.indices().enumerate() {
                let at = &at[at.len() - condition.shape.len()..];
                let holds = condition.components[condition.number_of(at)];
                let value = new.components[number];
                new.components[number] = self.apply(&table::SELECT, value, &[holds, value, old.components[number]]);
            }
        }
        let any = condition.components.iter().copied().reduce(|a, b| self.apply(&table::OR, a, &[a, b]));
        condition.components = Vec::from_iter(any);
    }

    /// The loop's outputs. Those with the same axes share a node, which has only the states that they need.
    fn outputs(&mut self, looped: &Loop, body: &Unrolled) -> Result<Vec<NodeId>, Refusal> {
        let (values, states) = (&body.values[..looped.states + looped.stacked.len()], looped.states);
        let mut outputs = vec![NodeId(u32::MAX); values.len()];
        // A stacked array is the larger, so its order of axes is the kernel's.
        let mut waiting: Vec<usize> = (states..values.len()).chain(0..states).collect();
        while let Some(&leader) = waiting.first() {
            let (axes, shape): (Vec<usize>, Shape) = values[leader].kernel_axes().unzip();
            let is_alike = |number: &mut usize| {
                let own = || values[*number].kernel_axes();
                own().count() == axes.len() && own().all(|(axis, _)| axes.contains(&axis))
            };
            let members: Vec<usize> = waiting.extract_if(.., is_alike).collect();
            let (node, carried) = self.recurrence(looped, body, &members, &axes, &shape)?;
            let mut stacked = 0..;
            for &number in &members {
                let (value, dtype) = (&values[number], self[values[number].components[0]].dtype);
                let (mut own, mut whole, mut kernel, mut shape) =
                    (value.axes.clone(), value.shape.clone(), axes.clone(), shape.clone());
                let ops: Vec<PlanOp<'a>> = match number.checked_sub(states).map(|k| looped.stacked[k]) {
                    None => (0..carried.len())
                        .filter(|&k| body.carried[carried[k]].2 == number)
                        .map(PlanOp::Final)
                        .collect(),
                    Some(axis) => {
                        let at = own[..axis].iter().flatten().count();
                        own.insert(axis, Some(usize::MAX));
                        kernel.insert(at, usize::MAX);
                        whole.insert(axis, looped.steps);
                        shape.insert(at, looped.steps);
                        stacked.by_ref().take(value.components.len()).map(|k| PlanOp::Stacked(k, at)).collect()
                    }
                };
                let source = |axis: &usize| own.iter().position(|own| *own == Some(*axis)).map(Source::along);
                let back = Reindex {
                    shape: own.iter().zip(&whole).map(|(axis, &extent)| axis.map_or(1, |_| extent)).collect(),
                    sources: kernel.iter().filter_map(source).collect(),
                };
                let part = |op| {
                    let part = self.add(op, dtype, &shape, &[node]);
                    self.view(part, &back)
                };
                let parts = ops.into_iter().map(part).collect();
                outputs[number] = self.joined(parts, &whole);
            }
        }
        Ok(outputs)
    }

    /// The array of `shape` whose components these are.
    fn joined(&mut self, mut parts: Vec<NodeId>, shape: &[usize]) -> NodeId {
        let mut so_far = self[parts[0]].shape.clone();
        for axis in (0..shape.len()).rev() {
            if std::mem::replace(&mut so_far[axis], shape[axis]) != shape[axis] {
                parts = parts.chunks(shape[axis]).map(|line| self.concatenate(axis, &so_far, line)).collect();
            }
        }
        parts[0]
    }

    /// The node of a loop over `axes` that gives `members` of the body's values, and the components that it carries.
    fn recurrence(
        &mut self,
        looped: &Loop,
        body: &Unrolled,
        members: &[usize],
        axes: &[usize],
        shape: &[usize],
    ) -> Result<(NodeId, Vec<usize>), Refusal> {
        let condition = body.values.last().filter(|_| looped.has_condition);
        let stacked = members.iter().filter(|&&number| number >= looped.states).map(|&number| &body.values[number]);
        let others: Vec<&Value> = condition.into_iter().chain(stacked).collect();
        let wanted = (0..body.carried.len()).filter(|&k| members.contains(&body.carried[k].2));
        let roots = others.iter().flat_map(|value| value.components.iter().copied());
        let carried = self.needed(body, wanted.collect(), roots.collect(), count(shape))?;
        if members.iter().map(|&number| body.values[number].components.len()).sum::<usize>() > MAX_OUTPUTS {
            return Err(TOO_LARGE);
        }

        let of_state = |k: usize| &body.values[body.carried[k].2];
        let firsts = carried.iter().map(|&k| (body.carried[k].0, of_state(k)));
        let nexts = carried.iter().map(|&k| (body.carried[k].1, of_state(k)));
        let rest = others.iter().flat_map(|&value| value.components.iter().map(move |&id| (id, value)));
        let mut operands = Vec::new();
        for (id, value) in firsts.chain(nexts).chain(rest) {
            let mut map = Reindex { shape: axes.iter().map(|_| 1).collect(), sources: Default::default() };
            for (axis, &extent) in value.axes.iter().zip(&value.shape) {
                let new = axis.map(|axis| axes.iter().position(|&other| other == axis).ok_or(super::rows::COUPLED));
                map.sources.push(new.transpose()?.map_or(Source::fixed(0), |new| {
                    map.shape[new] = extent;
                    Source::along(new)
                }));
            }
            operands.push(self.view(id, &map));
        }
        let &Loop { name, steps, has_condition, .. } = looped;
        let recurrence = Recurrence { name, step: body.step, steps, carried: carried.clone(), has_condition };
        let node = self.add(PlanOp::Loop(Rc::new(recurrence)), DType::Bool, shape, &operands);
        // An inner loop is weighed with the outermost.
        if self.depth == 0 {
            let mut maps = Maps::default();
            let whole = maps.along(self, node, shape, 0..shape.len());
            let needs = loop_needs(self, &mut maps, node, whole, 4 * MAX_OPERATIONS).ok_or(TOO_LARGE)?;
            if needs.words > MAX_LOOP_WORDS {
                return Err(TOO_LARGE);
            }
        }
        Ok((node, carried))
    }

    /// The components that `carried` and `roots` need, themselves included, unless that is too much for each of `threads`.
    fn needed(
        &self,
        body: &Unrolled,
        mut carried: Vec<usize>,
        mut pending: Vec<NodeId>,
        threads: usize,
    ) -> Result<Vec<usize>, Refusal> {
        pending.extend(carried.iter().map(|&k| body.carried[k].1));
        let mut inside = HashSet::default();
        while let Some(id) = pending.pop() {
            let node = &self[id];
            if !node.is_in_loop(body.step) || !inside.insert(id) {
                continue;
            }
            match node.op {
                PlanOp::Carried(step, k) if step == body.step && !carried.contains(&k) => {
                    carried.push(k);
                    pending.push(body.carried[k].1);
                }
                PlanOp::Reduce(_, ref axes) => {
                    let terms: usize = axes.iter().map(|&axis| self[node.operands[0]].shape[axis]).product();
                    if terms > FEW_TERMS.max(threads.min(MAX_TERMS)) {
                        return Err("a step has a reduction that is too long for one thread");
                    }
                }
                _ => {}
            }
            pending.extend(&node.operands);
        }
        let (mut inside, mut heights) = (Vec::from_iter(inside), HashMap::<NodeId, usize>::default());
        inside.sort_unstable();
        for &id in &inside {
            let below = self[id].operands.iter().filter_map(|operand| heights.get(operand)).max();
            heights.insert(id, below.map_or(1, |height| height + 1));
        }
        if inside.len() > MAX_OPERATIONS || heights.values().any(|&height| height > MAX_HEIGHT) {
            return Err(TOO_LARGE);
        }
        carried.sort_unstable();
        Ok(carried)
    }
}

impl Value {
    /// Each axis of the kernel that it has, with its length.
    fn kernel_axes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.axes.iter().zip(&self.shape).filter_map(|(axis, &extent)| Some(((*axis)?, extent)))
    }

    fn is_row(&self) -> impl Fn(usize) -> bool {
        |axis| self.axes[axis].is_none() && self.shape[axis] > 1
    }

    /// The index of each component.
    pub(super) fn indices(&self) -> impl Iterator<Item = super::rows::Index> + use<> {
        super::rows::indices(&self.shape, self.is_row()).into_iter()
    }

    fn number_of(&self, at: &[Option<usize>]) -> usize {
        super::rows::number_of(&self.shape, self.is_row(), at)
    }
}
