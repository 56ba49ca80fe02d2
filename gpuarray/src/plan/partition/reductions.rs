//! Where a reduction runs: across the threads of the kernel that wants it, in a serial loop there, or in an earlier one.

use super::{Partitioner, Scope, Use};
use crate::layout::MAX_RANK;
use crate::plan::affine::{Var, Vars, volume};
use crate::plan::graph::{Graph, Node, NodeId, PlanOp};

/// The longest loop whose length is built into a kernel, which bounds the number of variants.
pub(crate) const BUILT_IN_EXTENT: usize = 16;
/// With fewer rows than this, threads share even a short row, so small arrays need no kernel for each length.
pub(in crate::plan) const MANY_ROWS: f64 = 1024.0;
/// A fold is computed again for each of up to this many users, such as the 3 or 4 components of a vector.
const MAX_REPEATS: f64 = 4.0;
/// A long fold runs in one thread only if it has this many results, and more than it has terms. So the device is full, and
/// no sum is long enough to lose its small terms.
const MIN_EXPANDED_ELEMENTS: f64 = (1 << 20) as f64;
/// An expanded result is recomputed for any number of users, if storing it would take more than this.
const MAX_EXPANDED_BYTES: f64 = (256 << 20) as f64;
/// A fold over all pairs of two sets runs in tiles if there are at least `MIN_PAIRS` pairs, `MIN_SET` members in each
/// set, and at most `MAX_PAIR_TERMS` terms.
const MIN_PAIRS: f64 = (1 << 16) as f64;
const MIN_SET: usize = 8;
const MAX_PAIR_TERMS: f64 = 4096.0;
/// A fold over overlapping windows runs in one thread if it has at least this many results, and at most
/// `MAX_WINDOW_TERMS` terms.
const MIN_WINDOWS: f64 = (1 << 15) as f64;
const MAX_WINDOW_TERMS: f64 = 1024.0;
/// Keeps the partial results of a block within shared memory.
const MAX_STATE_BYTES: usize = 128;
/// Each total of a resident kernel is a stage, whose code is unrolled for the whole row.
const MAX_TOTALS: usize = 12;
/// Serial loops nest no deeper.
const MAX_LEVEL: u8 = 8;
/// What a thread of a resident kernel holds: elements, and bytes. 1,024 threads have 256 bytes of registers each.
const RESIDENT_ITEMS: usize = 16;
const RESIDENT_BYTES: usize = 128;
pub(in crate::plan) const RESIDENT_THREADS: usize = 1024;
/// A longer row is read again for each reduction. Up to this size, the L2 cache holds one for each multiprocessor.
const CACHED_ROW_BYTES: usize = 512 << 10;

pub(in crate::plan) fn resident_items(bytes_per_element: usize) -> usize {
    1 << (RESIDENT_BYTES / bytes_per_element.max(1)).clamp(1, RESIDENT_ITEMS).ilog2()
}

/// The reductions that a kernel's threads compute together, and the rows over which they run.
#[derive(Clone, Debug)]
pub(in crate::plan) struct RowTotals {
    /// The axes that tell rows apart, and those that run along one. Those are the kernel's too if it writes elements.
    pub(in crate::plan) kept: Vars,
    pub(in crate::plan) reduced: Vars,
    pub(in crate::plan) totals: Vec<NodeId>,
    state_bytes: usize,
    /// A row stays in registers or in the cache, so one total can use another.
    is_resident: bool,
    along_memory: bool,
    fits_block: bool,
}

pub(super) enum Placement {
    Serial,
    /// With the rows that the kernel then has.
    Total(RowTotals),
}

/// Whether to compute an expanded value `repeats` times, rather than store its `bytes`.
pub(super) fn is_worth_repeating(repeats: f64, bytes: f64) -> bool {
    repeats <= MAX_REPEATS || bytes > MAX_EXPANDED_BYTES
}

/// A reduction, by the axes of its operand.
struct Reduction<'g, 'a> {
    graph: &'g Graph<'a>,
    id: NodeId,
    operand: NodeId,
    axes: &'g [usize],
}

impl<'g, 'a> Reduction<'g, 'a> {
    fn new(graph: &'g Graph<'a>, id: NodeId) -> Self {
        let PlanOp::Reduce(_, axes) = &graph[id].op else { unreachable!("it is a reduction") };
        Self { graph, id, operand: graph[id].operands[0], axes }
    }

    fn extents(&self) -> impl Iterator<Item = usize> + Clone {
        self.axes.iter().map(|&axis| self.graph[self.operand].shape[axis]).filter(|&extent| extent > 1)
    }

    fn length(&self) -> f64 {
        self.extents().map(|extent| extent as f64).product()
    }

    fn kept(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.graph[self.operand].shape.len()).filter(|axis| !self.axes.contains(axis))
    }

    fn runs_along_memory(&self) -> bool {
        let read = self.graph[self.operand].footprint.dominant(|axis| !self.axes.contains(&axis));
        self.graph[self.id].volume() == 1.0
            || read.is_some_and(|read| read.finest_stride(self.axes.iter().copied()) < read.finest_stride(self.kept()))
    }

    fn is_over_windows(&self) -> bool {
        let Node { shape, footprint, .. } = &self.graph[self.operand];
        footprint.has_windows(shape, self.axes)
    }

    /// Whether it pairs each row of one set with each of another, as distances do.
    fn is_over_pairs(&self) -> bool {
        let (shape, footprint) = (&self.graph[self.operand].shape, &self.graph[self.operand].footprint);
        let along =
            |axis: usize| footprint.reads.iter().filter(move |read| read.strides[axis] != 0 && read.elements > 0.0);
        let sets = || self.kept().filter(|&axis| shape[axis] >= MIN_SET);
        let are_apart = |a: usize, b: usize| along(a).count() > 0 && along(a).all(|read| read.strides[b] == 0);
        !footprint.is_partial
            && self.extents().count() == 1
            && self.length() <= MAX_PAIR_TERMS
            && self.graph[self.id].volume() >= MIN_PAIRS
            && sets().any(|a| sets().any(|b| are_apart(a, b) && are_apart(b, a)))
    }
}

/// The variables of a reduction's serial loops, inside loops up to `level`.
pub(in crate::plan) fn bound_vars(graph: &Graph<'_>, id: NodeId, level: u8) -> Vars {
    (0..)
        .zip(Reduction::new(graph, id).extents())
        .map(|(axis, extent)| Var { level: level + 1, axis, extent })
        .collect()
}

/// Whether a second reduction over the same values would find them in registers.
pub(in crate::plan) fn is_cheap_to_repeat(graph: &Graph<'_>, id: NodeId) -> bool {
    let reduction = Reduction::new(graph, id);
    reduction.length() <= BUILT_IN_EXTENT as f64
        || reduction.runs_along_memory() && reduction.length() <= (RESIDENT_THREADS * RESIDENT_ITEMS) as f64
}

/// For each node, the longest reduction of which it is an elementwise function with as many elements.
pub(super) fn leading_reductions(graph: &Graph<'_>) -> Vec<Option<NodeId>> {
    let mut leading_reductions: Vec<Option<NodeId>> = Vec::with_capacity(graph.nodes.len());
    for id in graph.ids() {
        let node = &graph[id];
        let alike = node.operands.iter().filter(|&&operand| graph[operand].volume() == node.volume());
        leading_reductions.push(match node.op {
            PlanOp::Reduce(..) => Some(id),
            PlanOp::Apply(_) | PlanOp::Cast | PlanOp::View(_) | PlanOp::Reshape => {
                let found = alike.filter_map(|operand| leading_reductions[operand.index()]);
                found.max_by_key(|&reduction| (Reduction::new(graph, reduction).length() as u128, reduction))
            }
            _ => None,
        });
    }
    leading_reductions
}

impl Partitioner<'_, '_> {
    /// How often a kernel would compute what it wants.
    pub(super) fn evaluations(&self, used: &Use) -> f64 {
        let (iterations, index) = (self.scopes[used.scope].iterations, self.maps.dependence(used.map));
        match &self.builders[used.group].group.rows {
            // A thread computes it once for all its share of the row.
            Some(rows) if index.level() == 0 && !index.vars.iter().any(|var| rows.reduced.contains(var)) => {
                (iterations / RESIDENT_ITEMS as f64).max(volume(&rows.kept))
            }
            _ => iterations,
        }
    }

    /// Where the kernel, which has `rows`, could run the reduction `id` for `used`. `None` if it cannot.
    pub(super) fn place(&self, id: NodeId, used: &Use, rows: Option<&RowTotals>) -> Option<Placement> {
        let (reduction, index) = (Reduction::new(self.graph, id), self.maps.dependence(used.map));
        let is_serial = index.level() < MAX_LEVEL && self.runs_serially(&reduction, used);
        let total = match rows {
            _ if index.on_data || index.level() > 0 || self.builders[used.group].has_loop => None,
            None => self.first_rows(&reduction, used, is_serial),
            Some(rows)
                if rows.kept == index.vars && rows.reduced.iter().map(|var| var.extent).eq(reduction.extents()) =>
            {
                let PlanOp::Reduce(reducer, _) = self.graph[id].op else { unreachable!("it is a reduction") };
                let is_resident = rows.is_resident || used.in_total;
                let fits = match is_resident {
                    true => rows.fits_block && rows.totals.len() < MAX_TOTALS,
                    false => {
                        rows.along_memory == reduction.runs_along_memory()
                            && rows.state_bytes + reducer.state_bytes <= MAX_STATE_BYTES
                    }
                };
                fits.then(|| RowTotals { is_resident, ..rows.clone() })
            }
            Some(_) => None,
        };
        total.map(Placement::Total).or(is_serial.then_some(Placement::Serial))
    }

    /// The rows of a kernel whose first total is `reduction`, if it can be one.
    fn first_rows(&self, reduction: &Reduction<'_, '_>, used: &Use, is_serial: bool) -> Option<RowTotals> {
        let (builder, index) = (&self.builders[used.group], self.maps.dependence(used.map));
        let (kept, row): (Vars, Vars) =
            Var::all(&builder.group.shape).into_iter().partition(|var| index.vars.contains(var));
        let (along_memory, fits_block) = (reduction.runs_along_memory(), self.fits_block(reduction));
        let rows = RowTotals {
            kept,
            reduced: row,
            totals: Vec::new(),
            state_bytes: 0,
            is_resident: true,
            along_memory,
            fits_block,
        };
        if rows.reduced.is_empty() {
            // A plain reduction: each element of the outputs has one of its own.
            let reduced =
                (MAX_RANK as u8..).zip(reduction.extents()).map(|(axis, extent)| Var { level: 0, axis, extent });
            return (!is_serial).then(|| RowTotals { reduced: reduced.collect(), is_resident: false, ..rows });
        }
        // As in softmax: the outputs broadcast the total back along the row that it reduces.
        let to = builder.destination.as_ref()?;
        let finest = |vars: &Vars| vars.iter().map(|var| to.strides[usize::from(var.axis)].unsigned_abs()).min();
        let is_resident = finest(&rows.reduced) < finest(&rows.kept).or(Some(u64::MAX))
            && rows.reduced.iter().map(|var| var.extent).eq(reduction.extents())
            && reduction.length() > MAX_REPEATS
            && fits_block;
        is_resident.then_some(rows)
    }

    /// Whether one block can keep a row of its operand in registers or in the cache.
    fn fits_block(&self, reduction: &Reduction<'_, '_>) -> bool {
        let bytes = (self.costs[reduction.operand.index()].bytes.round() as usize).max(1);
        let fills_device = self.graph[reduction.id].volume() >= self.facts.multiprocessors as f64;
        let cached = if fills_device { CACHED_ROW_BYTES / bytes.max(4) } else { 0 };
        let capacity = cached.max(RESIDENT_THREADS * resident_items(bytes)) as f64;
        !self.facts.serial && reduction.runs_along_memory() && reduction.length() <= capacity
    }

    fn runs_serially(&self, reduction: &Reduction<'_, '_>, used: &Use) -> bool {
        let Scope { iterations, in_fold, .. } = self.scopes[used.scope];
        let (node, results) = (&self.graph[reduction.id], volume(&self.maps.dependence(used.map).vars));
        let few_repeats = iterations <= MAX_REPEATS * results;
        if reduction.length() <= BUILT_IN_EXTENT as f64 && few_repeats && (in_fold || iterations >= MANY_ROWS) {
            return true;
        }
        // All pairs of two sets. A GPU has tiles for them, and on their way into another reduction they need no memory.
        if iterations <= results && results >= MIN_PAIRS && (in_fold || !self.facts.serial) && reduction.is_over_pairs()
        {
            return true;
        }
        // A block's threads then share the elements that their windows cover through the cache.
        if few_repeats
            && results >= MIN_WINDOWS
            && reduction.length() <= MAX_WINDOW_TERMS
            && reduction.is_over_windows()
        {
            return true;
        }
        let is_expanded =
            results > node.footprint.largest_input() && results >= MIN_EXPANDED_ELEMENTS.max(reduction.length());
        in_fold && is_expanded && is_worth_repeating(iterations / results, results * node.dtype.size() as f64)
    }

    /// The place of a reduction's operand, and the variables of its reduced axes. With `rows`, it is a total of those.
    pub(super) fn enter(&mut self, id: NodeId, used: &Use, rows: Option<&mut RowTotals>) -> (Use, Vars) {
        let (length, index) = (Reduction::new(self.graph, id).length(), self.maps.dependence(used.map));
        let (scope, bound) = match rows {
            Some(rows) => {
                let PlanOp::Reduce(reducer, _) = self.graph[id].op else { unreachable!("it is a reduction") };
                rows.totals.push(id);
                rows.state_bytes += reducer.state_bytes;
                ((0, volume(&rows.kept) * length), rows.reduced.clone())
            }
            None => {
                let iterations = self.scopes[used.scope].iterations * length;
                ((index.level() + 1, iterations), bound_vars(self.graph, id, index.level()))
            }
        };
        self.scopes.push(Scope { parent: used.scope, level: scope.0, iterations: scope.1, in_fold: true });
        (Use { scope: self.scopes.len() - 1, in_total: used.in_total || scope.0 == 0, ..*used }, bound)
    }
}
