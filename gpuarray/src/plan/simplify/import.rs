//! Takes an expression's entries into the planner's graph.

use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::expr::{self, Bounds, EdgeRule, Epilogue, Item, Reducer, reducer, table};
use crate::layout::{Reindex, Shape, Source, count};
use crate::plan::graph::{Callee, Graph, Node, NodeId, PlanOp, Root, Strides, Target};
use crate::plan::partition::is_cheap_to_repeat;
use foldhash::HashMap;
use smallvec::SmallVec;

pub(in crate::plan) fn import<'a>(expression: &expr::Graph<'a>, facts: Option<DeviceFacts>) -> Graph<'a> {
    let mut graph = Graph::new(expression.misalignments[..].into());
    graph.facts = facts;
    let mut nodes: Vec<NodeId> = Vec::with_capacity(expression.entries.len());
    let merged = superseded(expression);
    for (number, entry) in expression.entries.iter().enumerate() {
        let (dtype, shape) = (entry.dtype, entry.shape);
        let item = merged.get(&number).map_or(&entry.item, |&[_, longer]| &expression.entries[longer].item);
        let node = match entry.item {
            _ if merged.get(&number).is_some_and(|&[first, _]| first < number) => nodes[merged[&number][0]],
            Item::Node { ref operands, .. } => {
                let &Item::Node { op, .. } = item else { unreachable!("a call is a node") };
                let operands: SmallVec<[NodeId; 4]> = operands.iter().map(|&entry| nodes[entry as usize]).collect();
                graph.import(op, dtype, shape, &operands)
            }
            Item::Array { .. } if count(shape) > 0 => {
                let Target { input, at } = array(entry);
                graph.add(PlanOp::Array(input, at), dtype, shape, &[])
            }
            Item::Scalar { slot, is_zero } => {
                graph.add(PlanOp::Scalar { slot, is_zero: Some(is_zero) }, dtype, &[], &[])
            }
            _ => graph.add(PlanOp::Constant(0), dtype, shape, &[]),
        };
        nodes.push(node);
    }
    let root = |root: &expr::Root| Root {
        value: nodes[root.value as usize],
        target: root.target.map(|target| array(&expression.entries[target as usize])),
    };
    graph.roots = expression.roots.iter().map(root).collect();
    graph
}

/// For both entries of each pair of calls that [become one](expr::Algorithm::supersedes): the earlier, and the one to make.
fn superseded(expression: &expr::Graph<'_>) -> HashMap<usize, [usize; 2]> {
    let mut merged = HashMap::default();
    for entry in &expression.entries {
        if let Item::Node { op: expr::ExprOp::Algorithm(algorithm), operands } = &entry.item
            && algorithm.supersedes()
            && let [.., shorter, longer] = operands[..]
            && !merged.contains_key(&(shorter as usize))
            && !merged.contains_key(&(longer as usize))
        {
            merged
                .extend([shorter, longer].map(|call| (call as usize, [shorter.min(longer) as usize, longer as usize])));
        }
    }
    merged
}

/// Nothing reads an empty value, but a scatter into one has bad indices to report.
fn matters_when_empty(op: &expr::ExprOp) -> bool {
    matches!(op, expr::ExprOp::Scatter(..))
}

fn array(entry: &expr::Entry<'_>) -> Target {
    let Item::Array { input, offset, strides } = entry.item else { unreachable!("a target is an array") };
    let bytes = strides.iter().map(|&stride| (stride as i64).wrapping_mul(entry.dtype.size() as i64));
    Target { input, at: Strides::new(offset, entry.shape, bytes) }
}

impl<'a> Graph<'a> {
    pub(super) fn import(
        &mut self,
        op: &'a expr::ExprOp,
        dtype: DType,
        shape: &[usize],
        operands: &[NodeId],
    ) -> NodeId {
        let op = match *op {
            _ if count(shape) == 0 && !matters_when_empty(op) => {
                return self.add(PlanOp::Constant(0), dtype, shape, &[]);
            }
            expr::ExprOp::Apply(operation) if operation == &expr::derivative::STOP_GRADIENT => return operands[0],
            expr::ExprOp::Apply(operation) => PlanOp::Apply(operation),
            expr::ExprOp::ApplyWithArrays(operation) => {
                let operands = self.with_addresses(operation, operands);
                return self.add(PlanOp::Apply(operation), dtype, shape, &operands);
            }
            expr::ExprOp::Cast => PlanOp::Cast,
            expr::ExprOp::Position => PlanOp::Position(Strides::row_major(shape, 1)),
            expr::ExprOp::View(ref map) => return self.view(operands[0], map),
            expr::ExprOp::Reshape => match self[operands[0]].op {
                // A function's scalar argument, whose value is not part of the plan's key.
                PlanOp::Scalar { slot, .. } if shape.is_empty() => {
                    return self.add(PlanOp::Scalar { slot, is_zero: None }, dtype, &[], &[]);
                }
                _ => return self.reshape(operands[0], shape),
            },
            expr::ExprOp::Shift { axis, by, rule } => return self.shift(operands[0], axis, by, rule, shape),
            expr::ExprOp::Windows(axis) => return self.windows(operands[0], axis, shape),
            expr::ExprOp::Reduce(reducer, ref axes) => return self.reduce(reducer, axes, dtype, shape, operands[0]),
            expr::ExprOp::Take(axis, bounds) => {
                let is_inside = matches!(self[operands[1]].op, PlanOp::Step(_, steps) if (1..=self[operands[0]].shape[axis]).contains(&steps));
                // A loop with a condition runs one step past its limit, but there the step only numbers draws.
                return self.gather(
                    PlanOp::Take(axis, if is_inside { Bounds::Known } else { bounds }),
                    shape,
                    operands,
                );
            }
            expr::ExprOp::TakeAlong(axis) => return self.gather(PlanOp::TakeAlong(axis), shape, operands),
            expr::ExprOp::Concatenate(axis) => return self.concatenate(axis, shape, operands),
            expr::ExprOp::Scatter(axis, mode) => PlanOp::Scatter(axis, mode),
            expr::ExprOp::Overwrite(ref part) if count(&part.shape) == 0 => return operands[0],
            expr::ExprOp::Overwrite(ref part) if **part == Reindex::identity(shape) => return operands[1],
            expr::ExprOp::Overwrite(ref part) => PlanOp::Overwrite(part.clone()),
            expr::ExprOp::Algorithm(ref algorithm) if algorithm.is_transparent() => PlanOp::Tuple,
            expr::ExprOp::Algorithm(ref algorithm) => {
                if let Some(looped) = algorithm.as_loop() {
                    return self.import_loop(&**algorithm, looped, operands);
                }
                if let (&[left, right], Some(facts), 0) = (operands, self.facts, self.depth)
                    && algorithm.is_small_product(facts, &self[left].shape, &self[right].shape, shape, dtype)
                {
                    return self.sum_of_products(left, right, shape);
                }
                let call = PlanOp::Call(Callee::new(&**algorithm, self.nodes.len()), Epilogue::default());
                match self.facts.and_then(|facts| algorithm.prefers_composed(facts)).zip(operands.split_last()) {
                    Some((true, (&composed, _))) => return composed,
                    Some((false, (_, own))) => return self.add(call, dtype, shape, own),
                    None => call,
                }
            }
            expr::ExprOp::Output(number) if self[operands[0]].op == PlanOp::Tuple => {
                return self[operands[0]].operands[number];
            }
            expr::ExprOp::Output(number) => PlanOp::Output(number),
        };
        self.add(op, dtype, shape, operands)
    }

    /// A matrix product of this shape, as a reduction.
    fn sum_of_products(&mut self, left: NodeId, right: NodeId, shape: &[usize]) -> NodeId {
        let Node { dtype, shape: old, .. } = self[left].clone();
        let terms = [shape, &old[old.len() - 1..]].concat();
        // Each with its batch, then the rows, the columns and the terms.
        let factors = [(left, [0, 2]), (right, [2, 1])].map(|(factor, places)| {
            let old = &self[factor].shape;
            let batch = old.len() - 2;
            let mut map = Reindex::identity(&old[..batch]);
            map.shape.extend([1; 3]);
            for (place, &extent) in places.into_iter().zip(&old[batch..]) {
                map.shape[batch + place] = extent;
                map.sources.push(Source::along(batch + place));
            }
            self.view(factor, &map)
        });
        let products = self.add(PlanOp::Apply(&table::MULTIPLY), dtype, &terms, &factors);
        self.reduce(&reducer::SUM, &[shape.len()], dtype, shape, products)
    }

    /// A bad index reads the first element, so a source that has none must not lie in memory.
    fn gather(&mut self, op: PlanOp<'a>, shape: &[usize], operands: &[NodeId]) -> NodeId {
        let Node { dtype, shape: old, .. } = self[operands[0]].clone();
        let source = if count(&old) == 0 { self.add(PlanOp::Constant(0), dtype, &old, &[]) } else { operands[0] };
        self.add(op, dtype, shape, &[source, operands[1]])
    }

    /// Replaces each operand that a function reads whole by its address and its extents.
    fn with_addresses(&mut self, operation: &expr::Operation, operands: &[NodeId]) -> Vec<NodeId> {
        let mut passed = Vec::new();
        for (input, &operand) in operation.rust.iter().flat_map(|function| &function.inputs).zip(operands) {
            if input.extents.is_none() {
                passed.push(operand);
                continue;
            }
            let Node { op, dtype, shape, .. } = self[operand].clone();
            let is_dense =
                matches!(op, PlanOp::Array(_, at) if at.strides == Strides::row_major(&shape, dtype.size()).strides);
            passed.push(match count(&shape) {
                0 => self.add(PlanOp::Constant(0), DType::U64, &[], &[]),
                _ => {
                    let stored = if is_dense { operand } else { self.copy(operand) };
                    self.add(PlanOp::Address, DType::U64, &[], &[stored])
                }
            });
            let extents = if input.is_flat { Shape::from_slice(&[count(&shape)]) } else { shape };
            passed
                .extend(extents.iter().map(|&extent| self.add(PlanOp::Constant(extent as i64), DType::I64, &[], &[])));
        }
        passed
    }

    pub(super) fn concatenate(&mut self, axis: usize, shape: &[usize], parts: &[NodeId]) -> NodeId {
        let parts: Vec<NodeId> = parts.iter().copied().filter(|&part| self[part].shape[axis] > 0).collect();
        match parts[..] {
            [only] => only,
            _ => self.add(PlanOp::Concatenate(axis), self[parts[0]].dtype, shape, &parts),
        }
    }

    pub(super) fn shift(&mut self, source: NodeId, axis: usize, by: i64, rule: EdgeRule, shape: &[usize]) -> NodeId {
        let (old, len) = (self[source].shape.clone(), shape[axis]);
        if by <= 0 && len as i64 - by <= old[axis] as i64 {
            return self.view(source, &Reindex::window(&old, axis, -by as usize, len));
        }
        self.add(PlanOp::Shift { axis, by, rule }, self[source].dtype, shape, &[source])
    }

    fn reduce(
        &mut self,
        reducer: &'static Reducer,
        axes: &[usize],
        dtype: DType,
        shape: &[usize],
        values: NodeId,
    ) -> NodeId {
        let old = self[values].shape.clone();
        let length: usize = axes.iter().map(|&axis| old[axis]).product();
        let kept = || (0..old.len()).filter(|axis| !axes.contains(axis));
        let is_deviations = reducer == &reducer::DEVIATIONS;
        match length {
            0 => return self.add(PlanOp::Constant(reducer.empty.unwrap_or(0).into()), dtype, shape, &[]),
            1 if reducer.finds_position => return self.add(PlanOp::Constant(0), dtype, shape, &[]),
            1 => {
                let only = self.view(values, &Reindex::keeping(&old, kept()));
                return if is_deviations { self.apply(&table::SUBTRACT, only, &[only, only]) } else { only };
            }
            _ => {}
        }
        if let Some(stencil) = self.as_stencil(reducer, axes, values) {
            return stencil;
        }
        let fold = |graph: &mut Self, reducer, values| {
            graph.add(PlanOp::Reduce(reducer, axes.into()), dtype, shape, &[values])
        };
        let at_once = fold(self, reducer, values);
        if !is_deviations || !is_cheap_to_repeat(self, at_once) {
            return at_once;
        }
        // Two plain sums are quicker, where the second finds the values in registers.
        let (sum, length) =
            (fold(self, &reducer::SUM, values), self.add(PlanOp::Constant(length as i64), dtype, &[], &[]));
        let mean = self.apply(&table::DIVIDE, sum, &[sum, length]);
        let spread: Shape = old.iter().enumerate().map(|(axis, &n)| if axes.contains(&axis) { 1 } else { n }).collect();
        let mean = self.view(mean, &Reindex { shape: spread, sources: kept().map(Source::along).collect() });
        let distance = self.apply(&table::SUBTRACT, values, &[values, mean]);
        let square = self.apply(&table::SQUARE, values, &[distance]);
        fold(self, &reducer::SUM, square)
    }
}

impl Node<'_> {
    /// The slot of a scalar and whether it is zero, if that is the same in every run of the plan.
    pub(super) fn known_scalar(&self) -> Option<(usize, bool)> {
        match self.op {
            PlanOp::Scalar { slot, is_zero } => Some((slot, is_zero?)),
            _ => None,
        }
    }
}
