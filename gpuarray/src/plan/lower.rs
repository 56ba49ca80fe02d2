//! The third pass: turns one group into values, each a function of the kernel's index.

use super::affine::{Access, Affine, Edge, Var, Vars};
use super::buffers::{Buffers, Location};
use super::graph::{Graph, NodeId, PlanOp};
use super::index::{Indirect, IndirectId, IndirectSource, Linear, MapId, Maps};
use super::kernel::{Indexed, Kernel, Output, Sharing};
use super::partition::{Group, Write, bound_vars};
use super::value::{Id, Kind, Values};
use crate::dtype::DType;
use crate::expr::{Bounds, EdgeRule, Operation, table};
use foldhash::HashMap;
use smallvec::SmallVec;

/// The recursion is as deep as a kernel, which the weight limit bounds.
struct Lowering<'g, 'a> {
    graph: &'g Graph<'a>,
    group: &'g Group,
    buffers: &'g Buffers,
    maps: Maps,
    values: Values,
    lowered: HashMap<(NodeId, MapId), Id>,
}

pub(super) fn lower(graph: &Graph<'_>, group: &Group, buffers: &Buffers) -> Kernel {
    let mut lowering = Lowering::new(graph, group, buffers);
    let outputs = group.writes.iter().map(|write| lowering.output(write)).collect();
    lowering.finish(outputs)
}

/// A kernel that copies each of some nodes of one shape to a location. They are among `loads`, or views of those.
pub(super) fn copies(
    graph: &Graph<'_>,
    buffers: &Buffers,
    copies: &[(NodeId, Location)],
    mut loads: Vec<NodeId>,
) -> Kernel {
    let shape = graph[copies[0].0].shape.clone();
    loads.sort_unstable();
    let group = Group { shape, loads, ..Group::default() };
    let mut lowering = Lowering::new(graph, &group, buffers);
    let output =
        |(id, to): &(NodeId, Location)| Output::new(lowering.whole(*id), access(to, &to.at.strides, &group.shape));
    let outputs = copies.iter().map(output).collect();
    lowering.finish(outputs)
}

/// From the first element of `location` on, with a stride for each axis of a kernel over `shape`.
fn access(location: &Location, strides: &[i64], shape: &[usize]) -> Access {
    let terms = strides.iter().enumerate().map(|(axis, &stride)| (Var::of(shape, axis), stride));
    Access::new(location.place, Affine::new(location.at.offset, terms))
}

impl<'g, 'a> Lowering<'g, 'a> {
    fn new(graph: &'g Graph<'a>, group: &'g Group, buffers: &'g Buffers) -> Self {
        Self { graph, group, buffers, maps: Maps::default(), values: Values::default(), lowered: HashMap::default() }
    }

    fn finish(self, outputs: Vec<Output>) -> Kernel {
        let (values, misalignments) = (self.values, self.graph.misalignments.clone());
        let (kept, reduced) = (Var::all(&self.group.shape), Vars::new());
        let mut kernel =
            Kernel { values, misalignments, kept, reduced, outputs, sharing: Sharing::None, crossed: Vec::new() };
        let values = &kernel.values;
        let totals: Vec<Id> = values.all(kernel.roots()).into_iter().filter(|&id| values[id].is_total()).collect();
        let Some(rows) = self.group.rows.as_ref().filter(|_| !totals.is_empty()) else { return kernel };
        let inside = values.all(totals.iter().flat_map(|&total| values[total].operands.clone()));
        let along_memory = |at: &Affine| at.finest_stride(&rows.reduced) < at.finest_stride(&rows.kept);
        kernel.sharing = if rows.kept != kernel.kept || inside.iter().any(|&id| values[id].is_total()) {
            Sharing::Resident { writes_elements: rows.kept != kernel.kept }
        } else if rows.kept.is_empty() || values.dominant([totals[0]], &rows.kept).is_some_and(along_memory) {
            Sharing::Rows
        } else {
            Sharing::Columns
        };
        (kernel.kept, kernel.reduced) = (rows.kept.clone(), rows.reduced.clone());
        kernel
    }

    fn output(&mut self, write: &Write) -> Output {
        let (graph, shape) = (self.graph, &self.group.shape);
        let mut to = self.buffers.location(graph, write.owner());
        match *write {
            Write::Node(id) if matches!(graph[id].op, PlanOp::Stacked(..)) => self.stacked(id, to),
            Write::Node(id) => Output::new(self.whole(id), access(&to, &to.at.strides, shape)),
            Write::Into { from, ref part, .. } => {
                if let Some(part) = part {
                    to.at = to.at.viewed(part);
                }
                Output::new(self.whole(from), access(&to, &to.at.strides, shape))
            }
            Write::Scatter(id) => {
                let (&PlanOp::Scatter(axis, mode), &[_, indices, values]) = (&graph[id].op, &graph[id].operands[..])
                else {
                    unreachable!("it is a scatter, with three operands")
                };
                let (rank, mut strides) = (graph[indices].shape.len(), to.at.strides.to_vec());
                let stride = strides.splice(axis..=axis, vec![0; if mode.is_along { 1 } else { rank }]).sum();
                let map = self.maps.along(graph, indices, shape, mode.index_axes(axis, rank));
                let indexed = Indexed { index: self.value(indices, map), stride, extent: graph[id].shape[axis], mode };
                Output { value: self.whole(values), to: access(&to, &strides, shape), indexed: Some(indexed) }
            }
        }
    }

    fn stacked(&mut self, id: NodeId, to: Location) -> Output {
        let (node, looped) = (&self.graph[id], self.graph[id].operands[0]);
        let (&PlanOp::Stacked(number, axis), PlanOp::Loop(recurrence)) = (&node.op, &self.graph[looped].op) else {
            unreachable!("it is the stacked array of a loop")
        };
        let (mut strides, looped) = (to.at.strides.clone(), self.whole(looped));
        let (stride, mut to) = (strides.remove(axis), access(&to, &strides, &self.group.shape));
        to.at = to.at.plus(&Affine::var(recurrence.step), stride);
        Output::new(self.values.add(Kind::Stacked(number), node.dtype, &[looped]), to)
    }

    /// The node at the kernel's own index.
    fn whole(&mut self, id: NodeId) -> Id {
        let map = self.maps.along(self.graph, id, &self.group.shape, 0..self.group.shape.len());
        self.value(id, map)
    }

    fn value(&mut self, id: NodeId, map: MapId) -> Id {
        let (id, map) = self.maps.through_view(self.graph, id, map);
        if let Some(&value) = self.lowered.get(&(id, map)) {
            return value;
        }
        let node = &self.graph[id];
        let value = match node.op {
            PlanOp::Array(..) => self.load(id, map),
            _ if self.group.loads.binary_search(&id).is_ok() => self.load(id, map),
            PlanOp::Scalar { slot, .. } => self.values.add(Kind::Scalar(slot), node.dtype, &[]),
            PlanOp::Address => {
                let Location { place, at } = self.buffers.location(self.graph, node.operands[0]);
                let array = &self.graph[node.operands[0]];
                let dense = super::graph::Strides::row_major(&array.shape, array.dtype.size());
                assert_eq!(at.strides, dense.strides, "an array that is read whole lies in row-major order");
                self.values.add(Kind::Address(Access::new(place, Affine::new(at.offset, []))), node.dtype, &[])
            }
            PlanOp::Constant(0) => self.values.add(Kind::Zero, node.dtype, &[]),
            PlanOp::Constant(value) => {
                let value = self.constant(value);
                self.values.add(Kind::Cast, node.dtype, &[value])
            }
            PlanOp::Position(ref at) => {
                let position = self.maps.locate(at, map);
                self.integer(&position)
            }
            PlanOp::Step(step, _) => self.values.add(Kind::Position(Affine::var(step)), DType::I64, &[]),
            PlanOp::Carried(step, number) => self.values.add(Kind::Carried(step, number), node.dtype, &[]),
            PlanOp::Apply(_) | PlanOp::Cast | PlanOp::Loop(_) | PlanOp::Final(_) => {
                let mut operands = SmallVec::<[Id; 4]>::new();
                for number in 0..node.operands.len() {
                    operands.push(self.operand(id, number, map, &[]));
                }
                let kind = match node.op {
                    PlanOp::Apply(operation) => Kind::Apply(operation),
                    PlanOp::Loop(ref recurrence) => Kind::Loop(recurrence.clone()),
                    PlanOp::Final(number) => Kind::Final(number),
                    _ => Kind::Cast,
                };
                self.values.add(kind, node.dtype, &operands)
            }
            PlanOp::Reshape | PlanOp::Shift { .. } | PlanOp::Take(_, Bounds::Known) => self.operand(id, 0, map, &[]),
            PlanOp::Take(axis, _) | PlanOp::TakeAlong(axis) => self.checked_take(id, axis, map),
            PlanOp::Reduce(..) => self.reduce(id, map),
            _ => unreachable!("what is materialized is loaded"),
        };
        self.lowered.insert((id, map), value);
        value
    }

    fn operand(&mut self, id: NodeId, number: usize, map: MapId, bound: &[Var]) -> Id {
        let map = self.maps.operand(self.graph, id, number, map, bound);
        self.value(self.graph[id].operands[number], map)
    }

    /// A bad index reads the first element, and gives zero.
    fn checked_take(&mut self, id: NodeId, axis: usize, map: MapId) -> Id {
        let node = &self.graph[id];
        let (index, extent) = (self.operand(id, 1, map, &[]), self.graph[node.operands[0]].shape[axis]);
        let (checked, first) = (self.values.add(Kind::Checked(extent), DType::I64, &[index]), self.constant(0));
        let is_bad = self.values.add(Kind::Apply(&table::LESS), DType::Bool, &[checked, first]);
        let (zero, element) = (self.values.add(Kind::Zero, node.dtype, &[]), self.operand(id, 0, map, &[]));
        self.values.add(Kind::Apply(&table::SELECT), node.dtype, &[is_bad, zero, element])
    }

    fn reduce(&mut self, id: NodeId, map: MapId) -> Id {
        let PlanOp::Reduce(reducer, _) = self.graph[id].op else { unreachable!("it is a reduction") };
        let (kind, vars) = match self.group.rows.as_ref().filter(|rows| rows.totals.contains(&id)) {
            Some(rows) => (Kind::Total(reducer), rows.reduced.clone()),
            None => {
                let vars = bound_vars(self.graph, id, self.maps.dependence(map).level());
                (Kind::Fold { reducer, vars: vars.clone() }, vars)
            }
        };
        let mut operands = vec![self.operand(id, 0, map, &vars)];
        if reducer.finds_position {
            operands.push(self.values.add(Kind::Position(Affine::row_major(&vars, 1)), DType::I64, &[]));
        }
        self.values.add(kind, self.graph[id].dtype, &operands)
    }

    fn load(&mut self, id: NodeId, map: MapId) -> Id {
        let Location { place, at } = self.buffers.location(self.graph, id);
        let address = self.maps.locate(&at, map);
        let (mut access, mut strides, mut indices) = (Access::new(place, address.affine), SmallVec::new(), Vec::new());
        for (indirect, stride) in address.indirect {
            match self.maps.indirect(indirect) {
                &Indirect { source: IndirectSource::Edge(rule, ref index), extent } if is_near(rule, index, extent) => {
                    access.at = access.at.plus(&index.affine, stride);
                    access.edges.push(Edge { rule, index: index.affine.clone(), extent, stride });
                }
                _ => {
                    strides.push(stride);
                    indices.push(self.indirect(indirect));
                }
            }
        }
        access.edges.sort_by_key(|edge| std::cmp::Reverse(edge.stride.unsigned_abs()));
        let kind = if indices.is_empty() { Kind::Load(access) } else { Kind::Gather { access, strides } };
        self.values.add(kind, self.graph[id].dtype, &indices)
    }

    fn constant(&mut self, value: i64) -> Id {
        self.values.add(if value == 0 { Kind::Zero } else { Kind::Position(Affine::new(value, [])) }, DType::I64, &[])
    }

    fn with_constant(&mut self, operation: &'static Operation, value: Id, constant: i64) -> Id {
        let constant = self.constant(constant);
        self.values.add(Kind::Apply(operation), DType::I64, &[value, constant])
    }

    fn integer(&mut self, linear: &Linear) -> Id {
        let mut sum = self.values.add(Kind::Position(linear.affine.clone()), DType::I64, &[]);
        for &(indirect, factor) in &linear.indirect {
            let term = self.indirect(indirect);
            let term = if factor == 1 { term } else { self.with_constant(&table::MULTIPLY, term, factor) };
            sum = self.values.add(Kind::Apply(&table::ADD), DType::I64, &[sum, term]);
        }
        sum
    }

    fn indirect(&mut self, id: IndirectId) -> Id {
        let Indirect { source, extent } = self.maps.indirect(id).clone();
        match source {
            IndirectSource::Edge(rule, index) => {
                let index = self.integer(&index);
                self.with_constant(rule.operation(), index, extent as i64)
            }
            IndirectSource::Digit(position, divisor) => {
                let position = self.integer(&position);
                let quotient = self.with_constant(&table::DIVIDE, position, divisor);
                self.with_constant(&table::REMAINDER, quotient, extent as i64)
            }
            IndirectSource::Data(indices, map, Bounds::Known) => self.value(indices, map),
            IndirectSource::Data(indices, map, Bounds::Checked) => {
                let index = self.value(indices, map);
                let checked = self.values.add(Kind::Checked(extent), DType::I64, &[index]);
                self.with_constant(&table::MAXIMUM, checked, 0)
            }
        }
    }
}

/// Whether the index is affine, and stays so near its axis that one turn of the rule brings it back.
fn is_near(rule: EdgeRule, index: &Linear, extent: usize) -> bool {
    let ((low, high), reach) = (index.affine.range(), extent as i64 - i64::from(rule == EdgeRule::Reflect));
    // A clamp works from any distance, as in padding to several times the length. The bound keeps addresses in range.
    let reach = if rule == EdgeRule::Nearest { reach.saturating_mul(4).max(1 << 16) } else { reach };
    index.indirect.is_empty() && low >= -reach && high - (extent as i64) < reach
}
