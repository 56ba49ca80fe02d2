//! How many steps a pass takes, and how its warps share the grid. Costs are in the units of `cost`.

use super::{Field, Refusal, Rule, Stencil};
use crate::dispatch::{DeviceFacts, Geometry, WARP};
use crate::expr::table;
use crate::plan::cost::{BYTE, LAUNCH};

/// Neighbouring strips share a block, and so their overlap comes from its cache.
pub(crate) const SWEEP_THREADS: usize = 128;
const REGISTERS: usize = 65536;
/// For addresses, counters and the operands of one operation.
const SPARE_REGISTERS: usize = 40;
/// Blocks for each multiprocessor.
const OCCUPANCIES: [usize; 4] = [2, 3, 4, 6];
/// With this many warps, a multiprocessor issues instructions at half its peak rate.
const HALF_BUSY_WARPS: f64 = 6.0;
/// Instructions in the unrolled steps, past which compiling takes seconds.
const MAX_CODE: f64 = 3000.0;
const STEPS: [usize; 9] = [2, 3, 4, 5, 6, 8, 12, 16, 32];
/// A grid of up to this size stays in the L2 cache, whose bytes cost half.
const CACHED_BYTES: f64 = (24 << 20) as f64;
/// Positions are 32 bits wide, with room to pass the ends.
const MAX_EXTENT: usize = 1 << 29;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sweep {
    pub(crate) steps: usize,
    /// The neighbouring columns of a thread.
    pub(crate) lanes: usize,
    /// The rows that a thread prefetches while it works on as many.
    pub(crate) ahead: usize,
    /// The columns at the left of a strip that it does not store, and those that it does.
    pub(crate) margin: usize,
    pub(crate) owned: usize,
    /// The rows that a warp stores.
    pub(crate) span: usize,
    /// The blocks that a multiprocessor should hold.
    pub(crate) blocks: usize,
}

impl Sweep {
    pub(crate) fn strips(&self, [_, width]: [usize; 2]) -> usize {
        width.div_ceil(self.owned)
    }

    pub(crate) fn warps(&self, grid: [usize; 2]) -> usize {
        self.strips(grid) * grid[0].div_ceil(self.span)
    }

    pub(crate) fn geometry(&self, grid: [usize; 2]) -> Geometry {
        Geometry::linear((self.warps(grid) * WARP).div_ceil(SWEEP_THREADS), SWEEP_THREADS)
    }
}

fn words(field: &Field) -> usize {
    field.dtype.size().div_ceil(4)
}

impl Stencil {
    pub(crate) fn keeps_rows(&self) -> bool {
        self.kept.iter().any(|&rows| rows > 0)
    }

    /// The instructions of one step for each element, if a thread has `lanes` columns.
    fn instructions(&self, lanes: usize) -> f64 {
        let own = |field: &Field| match field.rule {
            Rule::Apply(operation) if operation == &table::SELECT => words(field) as f64,
            Rule::Apply(operation) => operation.instructions(self.fields[field.operands[0].field].dtype),
            Rule::Swept(_) | Rule::Scalar(_) => 0.0,
            _ => 2.0,
        };
        let share = |field: &Field| match field.varies {
            [false, _, false] => 0.0,
            [_, false, _] => 1.0 / lanes as f64,
            _ => 1.0,
        };
        let taps = self.flowing().flat_map(|(_, field)| &field.operands).filter(|tap| self.fields[tap.field].flows);
        let shuffles = taps.map(|tap| tap.by[1].abs().min(lanes as i64) as f64 * words(&self.fields[tap.field]) as f64);
        self.fields.iter().map(|field| own(field) * share(field)).sum::<f64>()
            + 4.0 * shuffles.sum::<f64>() / lanes as f64
    }

    /// The bytes read and the bytes written, for each element.
    pub(crate) fn bytes(&self) -> [usize; 2] {
        let size = |array: &super::SweptArray| self.fields[array.field].dtype.size();
        [self.swept.iter().map(size).sum(), self.swept[..self.states()].iter().map(size).sum()]
    }

    fn memory(&self) -> f64 {
        let bytes = self.bytes().iter().sum::<usize>() as f64;
        bytes * BYTE * if bytes * (self.grid[0] * self.grid[1]) as f64 <= CACHED_BYTES { 0.5 } else { 1.0 }
    }

    /// The sweep with these settings and what a step then costs, unless it does not fit.
    fn sweep(&self, steps: usize, lanes: usize, blocks: usize, multiprocessors: usize) -> Option<(Sweep, f64)> {
        let ([height, _], [above, left, right]) = (self.grid, self.margins);
        let (margin, ahead) = ((steps * left).next_multiple_of(lanes), if self.keeps_rows() { 2 } else { 1 });
        let owned = (WARP * lanes).checked_sub(margin + (steps * right).next_multiple_of(lanes)).filter(|&n| n > 0)?;
        let halo = steps * (above + self.lag as usize);

        let kept: usize = self.flowing().map(|(number, field)| self.kept[number] * words(field)).sum();
        let swept: usize = self.swept.iter().map(|array| words(&self.fields[array.field])).sum();
        let registers = lanes * (steps * kept + (2 * ahead + 1) * swept) + SPARE_REGISTERS;
        let step = self.instructions(lanes) * lanes as f64;
        let code = if self.keeps_rows() { step * (steps * ahead) as f64 } else { step };
        // A single wrap must bring any row that a warp reads back into the grid.
        let deepest = self.flowing().map(|(number, _)| self.lags[number] as usize).max().unwrap_or(0);
        let reaches_rows = self.fields.iter().flat_map(|field| &field.operands).any(|tap| tap.by[0] != 0) || halo > 0;
        let is_tall_enough = !reaches_rows || height >= halo + deepest + 16;
        if registers > (REGISTERS / (blocks * SWEEP_THREADS)).min(255) || code > MAX_CODE || !is_tall_enough {
            return None;
        }

        let mut sweep = Sweep { steps, lanes, ahead, margin, owned, span: height, blocks };
        let at_once = multiprocessors * blocks * SWEEP_THREADS / WARP;
        sweep.span = height.div_ceil((at_once / sweep.strips(self.grid)).max(1));
        // Cost every multiprocessor as the busiest one.
        let warps = (sweep.geometry(self.grid).blocks().div_ceil(multiprocessors) * SWEEP_THREADS / WARP) as f64;
        let threads = (multiprocessors * WARP * (sweep.span + halo)) as f64;
        let resident = warps.min((blocks * SWEEP_THREADS / WARP) as f64);
        let arithmetic =
            threads * warps * (1.0 + HALF_BUSY_WARPS / resident) * (steps as f64 * step + 10.0 * swept as f64);
        let memory = (sweep.warps(self.grid) * WARP * lanes * (sweep.span + halo)) as f64 * self.memory();
        // Arithmetic and memory overlap only in part.
        let pass = arithmetic.hypot(memory) + 2.0 * LAUNCH * multiprocessors as f64;
        Some((sweep, pass / steps as f64))
    }
}

pub(super) fn choose(stencil: &Stencil, DeviceFacts { multiprocessors, .. }: DeviceFacts) -> Result<Sweep, Refusal> {
    let sizes = || stencil.swept.iter().map(|array| stencil.fields[array.field].dtype.size());
    if stencil.grid.iter().any(|&extent| extent > MAX_EXTENT)
        || sizes().any(|size| !size.is_power_of_two() || size > 16)
    {
        return Err("the grid or its elements are too large");
    }
    let settings =
        STEPS.into_iter().flat_map(|steps| [1, 2, 4, 8].map(|lanes| OCCUPANCIES.map(|blocks| (steps, lanes, blocks))));
    let sweeps =
        settings.flatten().filter_map(|(steps, lanes, blocks)| stencil.sweep(steps, lanes, blocks, multiprocessors));
    let (sweep, cost) = sweeps
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .ok_or("the grid has too few rows, or a step needs too many registers")?;

    let elements = (stencil.grid[0] * stencil.grid[1]) as f64;
    let parts = stencil.fields.iter().filter(|field| matches!(field.rule, Rule::Within(..))).count();
    let launches = (1 + parts / 2) as f64 * LAUNCH * multiprocessors as f64;
    let one_at_a_time = elements * stencil.memory().hypot(stencil.instructions(1)) + launches;
    if cost < one_at_a_time { Ok(sweep) } else { Err("a step is bound by its arithmetic") }
}
