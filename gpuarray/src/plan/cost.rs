//! The cost model. Its unit is one instruction of one thread, on a device that is full.
//!
//! An H100 issues 29 * 10^12 of them a second, and moves 3 * 10^12 bytes.

use super::graph::{Graph, Node, NodeId, PlanOp};
use super::index::Dependence;
use crate::dispatch::DeviceFacts;
use smallvec::SmallVec;

/// A byte to or from device memory.
pub(super) const BYTE: f64 = 10.0;
/// A load that finds its data in a cache, as most of a stencil's do.
const CACHED_LOAD: f64 = 2.0;
/// A load with an address of its own to compute, under nested edge rules.
const UNPACKED_LOAD: f64 = 30.0;
/// A gather's load, which takes a sector of 32 bytes from the L2 cache if not from memory.
const GATHERED_LOAD: f64 = 80.0;
/// The instructions for each element that memory latency hides, and that one node may use for free.
const HIDDEN: f64 = 12.0;
/// One more launch, for each multiprocessor: about a microsecond on a GPU, and ten on the emulator.
pub(super) const LAUNCH: f64 = 2.5e5;
const SERIAL_LAUNCH: f64 = 2e4;
/// More nodes than this are not worth compiling twice.
const LONG_CHAIN: usize = 32;

/// The most that one kernel reads and computes, in units of [`weight`]. It bounds the registers, keeps a compilation
/// near a second at worst, and with [`MAX_OUTPUTS`] keeps the parameters under the 4,096 bytes that every driver takes.
pub(super) const MAX_WEIGHT: usize = 256;
pub(super) const MAX_OUTPUTS: usize = 32;
/// A word for the pointer of each output, and one for each stride.
pub(super) const MAX_OUTPUT_WORDS: usize = 128;

/// What computing the node once takes of a kernel, apart from its operands. No unit takes over 8 bytes of parameters.
pub(super) fn weight(graph: &Graph<'_>, id: NodeId, index: &Dependence) -> usize {
    let node = &graph[id];
    match node.op {
        PlanOp::Array(..) => load_weight(index),
        PlanOp::Position(_) => 2 + index.vars.len() + 4 * index.edges,
        PlanOp::Scalar { .. } => node.dtype.size().div_ceil(8),
        PlanOp::Reduce(reducer, ref axes) => 1 + axes.len() * (1 + usize::from(reducer.finds_position)),
        PlanOp::Take(..) | PlanOp::TakeAlong(_) => 3,
        PlanOp::Shift { .. } if index.edges > 0 || index.on_data => 2,
        PlanOp::Reshape => 2,
        PlanOp::View(_) | PlanOp::Windows(_) => 0,
        _ => 1,
    }
}

/// The weight of a load next to one that the kernel already has. They share their strides and most of their registers.
pub(super) const NEIGHBOUR_WEIGHT: usize = 4;

/// More than its parameters need, since a load also holds registers: 28 arrays of 16 bytes a thread fill a kernel.
pub(super) fn load_weight(index: &Dependence) -> usize {
    7 + index.vars.len() + 2 * index.edges + if index.is_nested { 8 } else { 0 }
}

/// The cost of one element of a node, assuming that every node it shares with others is loaded.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    instructions: f64,
    loads: f64,
    /// From device memory.
    pub(super) bytes: f64,
    /// A bit for each array that is read, modulo 64. Several views of one array come from memory once.
    arrays: u64,
    /// Of `bytes`, those of shared nodes, which are in memory only if a kernel stores them.
    shared_bytes: f64,
    /// The longest chain of nodes below it that could be fused.
    height: usize,
}

impl Cost {
    fn load(graph: &Graph<'_>, id: NodeId) -> Self {
        let array = if let PlanOp::Array(input, _) = graph[id].op { input } else { id.index() };
        Self { loads: 1.0, bytes: graph[id].dtype.size() as f64, arrays: 1 << (array % 64), ..Self::default() }
    }

    /// Of every node.
    pub(super) fn all(graph: &Graph<'_>, users: &[SmallVec<[NodeId; 4]>]) -> Vec<Self> {
        let mut costs: Vec<Self> = Vec::with_capacity(graph.nodes.len());
        for id in graph.ids() {
            let cost = match graph[id].op {
                PlanOp::Array(..) | PlanOp::Final(_) => Self::load(graph, id),
                PlanOp::Address | PlanOp::Loop(_) => Self::default(),
                ref op if op.is_materialized() => Self::load(graph, id),
                _ => Self::computed(graph, &graph[id], |operand| {
                    let (op, own, load) = (&graph[operand].op, costs[operand.index()], Self::load(graph, operand));
                    let is_private = users[operand.index()].len() == 1 || op.is_view();
                    let is_settled = matches!(op, PlanOp::Final(_)) || op.is_leaf() || op.is_materialized();
                    if is_private || is_settled {
                        own
                    } else {
                        Self { shared_bytes: load.bytes, height: own.height, ..load }
                    }
                }),
            };
            costs.push(cost);
        }
        costs
    }

    fn computed(graph: &Graph<'_>, node: &Node<'_>, cost_of: impl Fn(NodeId) -> Self) -> Self {
        let terms = match node.op {
            PlanOp::Reduce(_, ref axes) => {
                axes.iter().map(|&axis| graph[node.operands[0]].shape[axis] as f64).product()
            }
            _ => 1.0,
        };
        let instructions = match node.op {
            PlanOp::Apply(operation) => operation.instructions(graph[node.operands[0]].dtype),
            PlanOp::Shift { .. } | PlanOp::Take(..) | PlanOp::TakeAlong(_) | PlanOp::Position(_) => 3.0,
            PlanOp::Cast | PlanOp::Reduce(..) => terms,
            _ => 0.0,
        };
        let mut sum = Self { instructions, ..Self::default() };
        for (number, &operand) in node.operands.iter().enumerate() {
            if node.operands[..number].contains(&operand) {
                continue;
            }
            // What is broadcast is costed where it is made.
            let (cost, share) = (cost_of(operand), (graph[operand].volume() / node.volume()).min(terms));
            sum.instructions += cost.instructions * share;
            sum.loads += cost.loads * share;
            sum.bytes = if sum.arrays & cost.arrays == 0 {
                sum.bytes + cost.bytes * share
            } else {
                sum.bytes.max(cost.bytes * share)
            };
            sum.arrays |= cost.arrays;
            sum.shared_bytes = sum.shared_bytes.max(cost.shared_bytes * share);
            sum.height = sum.height.max(cost.height + 1);
        }
        sum
    }

    /// The cost of computing or loading it `times` times at `index`, apart from the traffic of a plain pass over memory.
    fn arithmetic(&self, times: f64, index: &Dependence) -> f64 {
        let load = match index {
            Dependence { on_data: true, .. } => GATHERED_LOAD,
            Dependence { is_nested: true, .. } => UNPACKED_LOAD,
            _ => CACHED_LOAD,
        };
        times * (self.instructions + self.loads * load)
    }

    /// What a kernel pays for a node of `volume` elements. `wanted` has each index at which it is evaluated, and how often.
    fn in_kernel<'d>(&self, volume: f64, wanted: impl Iterator<Item = (f64, &'d Dependence)>) -> f64 {
        let (mut all, mut most, mut arithmetic) = (0.0, 0.0f64, 0.0);
        for (times, index) in wanted {
            (all, most, arithmetic) = (all + times, most.max(times), arithmetic + self.arithmetic(times, index));
        }
        (arithmetic - most * HIDDEN).max(0.0) + volume.min(all) * self.bytes * BYTE
    }
}

/// What storing a node would add to a plan.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storing {
    /// It is stored anyway.
    Nothing,
    /// A kernel that wants it can write it too.
    Write,
    Kernel,
}

/// Whether loading the node is quicker than recomputing it. `kernels` has, for each kernel, how often it evaluates the
/// node at each index.
pub(super) fn pays_to_load(
    graph: &Graph<'_>,
    id: NodeId,
    cost: &Cost,
    kernels: &[Vec<(f64, &Dependence)>],
    storing: Storing,
    facts: DeviceFacts,
) -> bool {
    let (volume, load) = (graph[id].volume(), Cost::load(graph, id));
    let total = |cost: &Cost| kernels.iter().map(|wanted| cost.in_kernel(volume, wanted.iter().copied())).sum::<f64>();
    let is_repeated = kernels.len() > 1 || storing == Storing::Nothing;
    // Recomputing it in several kernels only defers the same choice to the shared nodes below it. At the end of a long
    // chain of those, one will need a launch whatever the choice.
    let put_off = if is_repeated { volume * cost.shared_bytes * BYTE } else { 0.0 };
    let launch = match facts.serial {
        _ if is_repeated && cost.height > LONG_CHAIN => 0.0,
        true => facts.multiprocessors as f64 * SERIAL_LAUNCH,
        false => facts.multiprocessors as f64 * LAUNCH,
    };
    let added = match storing {
        Storing::Nothing => 0.0,
        Storing::Write => cost.in_kernel(volume, [(volume, &Dependence::default())].into_iter()),
        Storing::Kernel => {
            cost.arithmetic(volume, &Dependence::default()) + volume * (cost.bytes + load.bytes) * BYTE + launch
        }
    };
    total(&load) + added <= total(cost) + put_off
}
