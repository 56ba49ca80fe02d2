//! Turns the nodes of a graph into values, in one pass, storing what one kernel cannot hold.

use super::Plan;
use super::affine::{Access, Affine, Var, Vars, renaming, volume};
use super::kernel::{Indexed, Output};
use super::outputs::MAX_WEIGHT;
use super::value::{Id, Kind};
use crate::dispatch::{PACK_BYTES, Place, Pointer};
use crate::dtype::DType;
use crate::expr::{Algorithm, Bounds, Dense, Graph, Item, Op, Recorder, Reducer, Root, Scatter, reducer, table};
use crate::expr::{Custom, Spaced};
use crate::layout::{Layout, Reindex, Shape, count};
use foldhash::HashMap;

/// Folds nest no deeper in one value. Each level copies those below it, so this bounds the planner's own work.
const MAX_LEVEL: u8 = 8;

pub(super) fn lower(graph: &Graph<'_>, plan: &mut Plan) {
    let mut lowering =
        Lowering { graph, plan, lowered: Vec::with_capacity(graph.entries.len()), outputs: HashMap::default() };
    for entry in 0..graph.entries.len() {
        let value = lowering.fitted(entry);
        lowering.lowered.push(value);
    }
    lowering.write_roots();
}

struct Lowering<'a> {
    graph: &'a Graph<'a>,
    plan: &'a mut Plan,
    lowered: Vec<Id>,
    /// By the entry of a custom operation, where it leaves its results.
    outputs: HashMap<u32, Vec<Place>>,
}

impl<'a> Lowering<'a> {
    fn shape(&self, entry: u32) -> &'a [usize] {
        self.graph.entries[entry as usize].shape
    }

    fn value(&self, entry: u32) -> Id {
        self.lowered[entry as usize]
    }

    /// The entry's value, once enough of its operands are stored for it to fit a kernel.
    fn fitted(&mut self, entry: usize) -> Id {
        loop {
            let id = self.lower(entry);
            let values = &mut self.plan.values;
            let too_deep = values.level(id) > MAX_LEVEL;
            if !too_deep && !values.is_heavier(id, MAX_WEIGHT) {
                return id;
            }
            let Item::Node { operands, .. } = &self.graph.entries[entry].item else { return id };
            let value = |&operand: &u32| self.lowered[operand as usize];
            let computed = operands.iter().filter(|operand| !values[value(operand)].operands.is_empty());
            let cost =
                |operand: &&u32| (too_deep.then(|| values.level(value(operand))), values.weight([value(operand)]));
            let Some(&heaviest) = computed.max_by_key(cost) else { return id };
            self.cut(heaviest);
        }
    }

    /// Stores an entry, so that its users load it.
    fn cut(&mut self, entry: u32) {
        // Shifted views of one value, as in a stencil, should all load one copy of it.
        if let Item::Node { op: Op::View(map), operands } = &self.graph.entries[entry as usize].item
            && count(self.shape(operands[0])) / 2 <= count(&map.shape)
        {
            self.lowered[operands[0] as usize] = self.plan.store(self.value(operands[0]));
            self.lowered[entry as usize] = self.view(operands[0], map);
        } else {
            self.lowered[entry as usize] = self.plan.store(self.value(entry));
        }
    }

    fn lower(&mut self, number: usize) -> Id {
        let entry = &self.graph.entries[number];
        let (dtype, shape) = (entry.dtype, entry.shape);
        // Nothing reads an empty value, but a scatter into one has bad indices to report.
        if count(shape) == 0 && !matches!(entry.item, Item::Node { op: Op::Scatter(_), .. }) {
            return self.plan.values.add(Kind::Zero, dtype, &[]);
        }
        let (op, operands) = match entry.item {
            Item::Scalar { slot } => return self.plan.values.add(Kind::Scalar(slot), dtype, &[]),
            Item::Array { input, offset, strides } => {
                let terms = strides.iter().enumerate().filter(|&(axis, _)| shape[axis] > 1);
                let terms = terms.map(|(axis, &stride)| (Var::of(shape, axis), stride as i64 * dtype.size() as i64));
                let access = Access { place: Place::Input(input), at: Affine::new(offset, terms) };
                return self.plan.values.add(Kind::Load(access), dtype, &[]);
            }
            Item::Node { op, ref operands } => (op, &operands[..]),
        };
        let values: Vec<Id> = operands.iter().map(|&operand| self.value(operand)).collect();
        match *op {
            Op::Apply(operation) => self.plan.values.add(Kind::Apply(operation), dtype, &values),
            Op::Cast => self.plan.values.add(Kind::Cast, dtype, &values),
            Op::Position => self.plan.values.add(Kind::Position(Affine::row_major(&Var::all(shape), 1)), dtype, &[]),
            Op::View(ref map) => self.view(operands[0], map),
            Op::Reshape => self.reshape(operands[0], shape),
            Op::Reduce(reducer, ref axes) => self.reduce(reducer, axes, operands[0], shape, dtype),
            Op::Take(axis, bounds) => self.take(axis, bounds, operands[0], operands[1], shape),
            Op::TakeAlong(axis) => self.take_along(axis, operands[0], operands[1]),
            Op::Concatenate(axis) => self.concatenate(axis, operands, shape, dtype),
            Op::Scatter(mode) => self.scatter(number as u32, mode, operands),
            Op::Algorithm(ref algorithm) => self.algorithm(&**algorithm, operands, shape, dtype),
            Op::Custom(ref custom) => self.custom(number as u32, &**custom, operands),
            Op::Output(output) => self.plan.load_dense(self.outputs[&operands[0]][output].into(), shape, dtype),
        }
    }

    fn view(&mut self, operand: u32, map: &Reindex) -> Id {
        let substitution = substitution(self.shape(operand), map);
        self.plan.values.substitute(self.value(operand), &substitution)
    }

    /// Moves the reshape onto every address and position, or else onto a dense copy.
    fn reshape(&mut self, operand: u32, shape: &[usize]) -> Id {
        let old = Var::all(self.shape(operand));
        let mut expressible = true;
        let reshaped = self.plan.values.map_affines(self.value(operand), &old, &mut |affine| {
            let strides = old.iter().map(|&var| affine.stride(var) as isize).collect();
            let layout = Layout { shape: old.iter().map(|var| var.extent).collect(), strides, offset: 0 };
            let Some(layout) = layout.reshaped(shape) else {
                expressible = false;
                return affine.clone();
            };
            let loops = affine.terms().iter().copied().filter(|(var, _)| var.level > 0);
            let axes = layout.strides.iter().enumerate().map(|(axis, &stride)| (Var::of(shape, axis), stride as i64));
            Affine::new(affine.offset, loops.chain(axes))
        });
        if expressible {
            return reshaped;
        }
        let Dense { pointer, dtype, .. } = self.dense(operand);
        self.plan.load_dense(pointer, shape, dtype)
    }

    fn reduce(&mut self, reducer: &'static Reducer, axes: &[usize], operand: u32, shape: &[usize], dtype: DType) -> Id {
        let (old, value) = (self.shape(operand), self.value(operand));
        let values = &mut self.plan.values;
        if count(old) == 0 {
            let mut truth = values.add(Kind::Zero, DType::Bool, &[]);
            if reducer.empty == Some(1) {
                truth = values.add(Kind::Apply(&table::NOT), DType::Bool, &[truth]);
            }
            return values.add(Kind::Cast, dtype, &[truth]);
        }
        let level = values.level(value) + 1;
        let (mut vars, mut substitution, mut kept) = (Vars::new(), Vec::new(), 0);
        for (axis, &extent) in old.iter().enumerate() {
            let new = if axes.contains(&axis) {
                let var = Var { level, axis: vars.len() as u8, extent };
                vars.extend((extent > 1).then_some(var));
                var
            } else {
                kept += 1;
                Var::of(shape, kept - 1)
            };
            substitution.push((Var::of(old, axis), Affine::var(new)));
        }
        let mut operands = vec![values.substitute(value, &substitution)];
        if reducer.finds_position {
            operands.push(values.add(Kind::Position(Affine::row_major(&vars, 1)), DType::I64, &[]));
        }
        if reducer == &reducer::DEVIATIONS {
            return self.deviations(operands[0], vars, dtype);
        }
        if vars.is_empty() {
            return operands[operands.len() - 1];
        }
        values.add(Kind::Fold { reducer, vars }, dtype, &operands)
    }

    /// The squared distances of `element` from its mean, summed: in two plain sums where that reads memory only once.
    fn deviations(&mut self, element: Id, vars: Vars, dtype: DType) -> Id {
        let values = &mut self.plan.values;
        let Some(level) = vars.first().map(|var| var.level) else {
            return values.add(Kind::Apply(&table::SUBTRACT), dtype, &[element, element]);
        };
        let at_once = values.add(Kind::Fold { reducer: &reducer::DEVIATIONS, vars: vars.clone() }, dtype, &[element]);
        if !self.plan.is_cheap_to_repeat(at_once) {
            return at_once;
        }
        let values = &mut self.plan.values;
        let outer: Vars = vars.iter().map(|&var| Var { level: level + 1, ..var }).collect();
        let count = values.add(Kind::Position(Affine::new(volume(&vars) as i64, [])), DType::I64, &[]);
        let count = values.add(Kind::Cast, dtype, &[count]);
        let again = values.substitute(element, &renaming(&vars, &outer));
        let sum = values.add(Kind::Fold { reducer: &reducer::SUM, vars }, dtype, &[element]);
        let mean = values.add(Kind::Apply(&table::DIVIDE), dtype, &[sum, count]);
        let distance = values.add(Kind::Apply(&table::SUBTRACT), dtype, &[again, mean]);
        let square = values.add(Kind::Apply(&table::SQUARE), dtype, &[distance]);
        values.add(Kind::Fold { reducer: &reducer::SUM, vars: outer }, dtype, &[square])
    }

    fn take(&mut self, axis: usize, bounds: Bounds, source: u32, indices: u32, shape: &[usize]) -> Id {
        let (old, index_shape) = (self.shape(source), self.shape(indices));
        let load = self.plan.store(self.value(source));
        let (mut access, dtype) = (self.plan.loaded(load), self.plan.values[load].dtype);
        let stride = access.at.stride(Var::of(old, axis));
        let moved = |old_axis: usize| match old_axis.cmp(&axis) {
            std::cmp::Ordering::Less => Affine::var(Var::of(shape, old_axis)),
            std::cmp::Ordering::Equal => Affine::default(),
            std::cmp::Ordering::Greater => Affine::var(Var::of(old, old_axis)),
        };
        access.at = access.at.substituted(&(0..old.len()).map(|k| (Var::of(old, k), moved(k))).collect::<Vec<_>>());
        let placed = (0..index_shape.len()).map(|k| (Var::of(index_shape, k), Affine::var(Var::of(shape, axis + k))));
        let index = self.plan.values.substitute(self.value(indices), &placed.collect::<Vec<_>>());
        self.plan.values.add(Kind::Gather { access, stride, extent: old[axis], bounds }, dtype, &[index])
    }

    fn take_along(&mut self, axis: usize, source: u32, indices: u32) -> Id {
        let load = self.plan.store(self.value(source));
        let (mut access, dtype) = (self.plan.loaded(load), self.plan.values[load].dtype);
        let var = Var::of(self.shape(source), axis);
        let stride = access.at.stride(var);
        access.at = access.at.substituted(&[(var, Affine::default())]);
        let gather = Kind::Gather { access, stride, extent: var.extent, bounds: Bounds::Checked };
        self.plan.values.add(gather, dtype, &[self.value(indices)])
    }

    fn concatenate(&mut self, axis: usize, parts: &[u32], shape: &[usize], dtype: DType) -> Id {
        let whole = self.plan.allocate_dense(shape, dtype);
        let (mut outputs, mut start) = (Vec::new(), 0);
        for &part in parts {
            let window = Reindex::window(shape, axis, start, self.shape(part)[axis]);
            let to = Access { place: whole.place, at: whole.at.substituted(&substitution(shape, &window)) };
            start += window.shape[axis];
            outputs.push((window.shape, Output::new(self.value(part), to)));
        }
        self.plan.write_all(outputs);
        self.plan.values.add(Kind::Load(whole), dtype, &[])
    }

    fn scatter(&mut self, entry: u32, mode: Scatter, operands: &[u32]) -> Id {
        let &[base, indices, values] = operands else { unreachable!("a scatter has three operands") };
        let (shape, dtype) = (self.shape(base), self.graph.entries[base as usize].dtype);
        let in_place =
            matches!(self.graph.roots[..], [Root { value, target }] if value == entry && target == Some(base));
        let whole = if in_place && count(shape) > 0 {
            self.plan.loaded(self.value(base))
        } else {
            let copy = self.plan.allocate_dense(shape, dtype);
            self.plan.write_all(vec![(Shape::from_slice(shape), Output::new(self.value(base), copy.clone()))]);
            copy
        };
        let (index_shape, all) = (self.shape(indices), self.shape(values));
        let first = Var::of(shape, 0);
        let placed = (0..index_shape.len()).map(|k| (Var::of(index_shape, k), Affine::var(Var::of(all, k))));
        let index = self.plan.values.substitute(self.value(indices), &placed.collect::<Vec<_>>());
        let mut output = Output {
            value: self.value(values),
            to: Access { place: whole.place, at: whole.at.substituted(&[(first, Affine::default())]) },
            indexed: Some(Indexed { index, stride: whole.at.stride(first), extent: shape[0], mode }),
        };
        let too_heavy = self.plan.values.weight(output.roots()) > MAX_WEIGHT;
        output.map_roots(|id| if too_heavy || self.plan.reads(id, whole.place) { self.plan.copy(id) } else { id });
        self.plan.write_all(vec![(Shape::from_slice(all), output)]);
        self.plan.values.add(Kind::Load(whole), dtype, &[])
    }

    fn algorithm(&mut self, algorithm: &dyn Algorithm, operands: &[u32], shape: &[usize], dtype: DType) -> Id {
        let pointer = self.plan.allocate(count(shape) * dtype.size()).into();
        let result = Dense { pointer, dtype, shape: Shape::from_slice(shape) };
        if let Some(algorithm) = algorithm.as_strided() {
            let (operands, facts) = (operands.iter().enumerate(), self.plan.facts);
            let operands: Vec<Spaced> = operands
                .map(|(number, &entry)| self.spaced(entry, |operand| algorithm.accepts(facts, number, operand)))
                .collect();
            algorithm.record_strided(self.plan, &operands, &result);
        } else {
            let operands: Vec<Dense> = operands.iter().map(|&operand| self.dense(operand)).collect();
            algorithm.record(self.plan, &operands, &result);
        }
        self.plan.load_dense(pointer, shape, dtype)
    }

    fn custom(&mut self, entry: u32, custom: &dyn Custom, operands: &[u32]) -> Id {
        let operand = |(number, &operand): (usize, &u32)| match custom.is_strided(number) {
            true => self.spaced(operand, |_| true),
            false => Spaced::from(&self.dense(operand)),
        };
        let operands: Vec<Spaced> = operands.iter().enumerate().map(operand).collect();
        self.outputs.insert(entry, custom.record(self.plan, &operands));
        self.plan.values.add(Kind::Zero, DType::Bool, &[])
    }

    /// The first that is accepted of: the entry where it lies, a copy of its distinct elements, a full copy.
    fn spaced(&mut self, entry: u32, accepts: impl Fn(&Spaced) -> bool) -> Spaced {
        let (shape, value) = (self.shape(entry), self.value(entry));
        let dtype = self.plan.values[value].dtype;
        let describe = |Access { place, at }: &Access| Spaced {
            pointer: Pointer { place: *place, offset: at.offset },
            dtype,
            shape: Shape::from_slice(shape),
            strides: (0..shape.len()).map(|axis| at.stride(Var::of(shape, axis)) / dtype.size() as i64).collect(),
        };
        if let Kind::Load(access) = &self.plan.values[value].kind
            && let operand = describe(access)
            && accepts(&operand)
        {
            return operand;
        }
        let at = Affine::row_major(&self.plan.compact(value).vars, dtype.size());
        if count(shape) > 0 && accepts(&describe(&Access { place: Place::Fresh(0), at })) {
            let copy = self.plan.copy(value);
            return describe(&self.plan.loaded(copy));
        }
        Spaced::from(&self.dense(entry))
    }

    /// Where the entry lies in row-major order at a multiple of 16 bytes, if it does.
    fn already_dense(&self, entry: u32) -> Option<Pointer> {
        let value = &self.plan.values[self.value(entry)];
        let Kind::Load(access) = &value.kind else { return None };
        let is_dense = self.plan.is_dense(access, &Var::all(self.shape(entry)), value.dtype.size(), PACK_BYTES);
        is_dense.then_some(Pointer { place: access.place, offset: access.at.offset })
    }

    fn dense(&mut self, entry: u32) -> Dense {
        let (shape, dtype) = (Shape::from_slice(self.shape(entry)), self.graph.entries[entry as usize].dtype);
        let pointer = self.already_dense(entry).unwrap_or_else(|| {
            let to = self.plan.allocate_dense(&shape, dtype);
            self.plan.write_all(vec![(shape.clone(), Output::new(self.value(entry), to.clone()))]);
            to.place.into()
        });
        Dense { pointer, dtype, shape }
    }

    fn write_roots(&mut self) {
        let mut outputs = Vec::new();
        for &Root { value: entry, target } in &self.graph.roots {
            let (shape, value) = (self.shape(entry), self.value(entry));
            let dtype = self.plan.values[value].dtype;
            let bytes = count(shape) * dtype.size();
            let to = match (target, self.already_dense(entry)) {
                (Some(target), _) if bytes == 0 || self.value(target) == value => continue,
                (Some(target), _) => self.plan.loaded(self.value(target)),
                // A temporary that is all of the result becomes the result.
                (None, Some(Pointer { place: Place::Fresh(fresh), offset: 0 }))
                    if self.plan.fresh[fresh] == bytes && !self.plan.results.contains(&fresh) =>
                {
                    self.plan.results.push(fresh);
                    continue;
                }
                (None, _) => {
                    self.plan.results.push(self.plan.fresh.len());
                    self.plan.allocate_dense(shape, dtype)
                }
            };
            outputs.push((Shape::from_slice(shape), Output::new(value, to)));
        }
        self.plan.write_all(outputs);
    }
}

/// The variables of `shape` in terms of those of its view.
fn substitution(shape: &[usize], map: &Reindex) -> Vec<(Var, Affine)> {
    let sources = map.sources.iter().enumerate();
    sources
        .map(|(axis, source)| {
            let term = source.follows.map(|(new, step)| (Var::of(&map.shape, new), step as i64));
            (Var::of(shape, axis), Affine::new(source.start as i64, term))
        })
        .collect()
}
