//! Our own kernels for matrix products. They read any strides, and index with 64 bits.

use super::problem::{BatchAxis, Problem};
use crate::codegen::Source;
use crate::dispatch::{Arguments, Dispatch, Geometry, Patch, WARP};
use crate::dtype::{DType, class};
use crate::expr::{Epilogue, Recorder};

/// A block is a square of threads with this side.
const SIDE: usize = 16;
const THREADS: usize = SIDE * SIDE;
const MAX_BLOCKS: usize = i32::MAX as usize;
/// A sum is split between blocks only into parts at least this long.
const MIN_PART: usize = 512;
/// The rows and columns of a result that a thread takes where it works alone.
const SERIAL_TILE: [usize; 2] = [8, 64];
/// Up to this many multiplications the emulator runs a GPU's kernel, so that tests cover that.
const SERIAL_WORK: usize = 1 << 18;

/// The type of sums. Unsigned integers wrap, and their low bits are right for any narrower or signed type.
fn sum_type(dtype: DType) -> DType {
    match dtype.size() {
        _ if dtype.is(class::INEXACT) => dtype.widened(),
        8 => DType::U64,
        _ => DType::U32,
    }
}

pub(super) fn record(plan: &mut dyn Recorder, problem: &Problem) {
    let (facts, [m, n, k], sum) = (plan.facts(), problem.lengths(), sum_type(problem.dtype));
    let tiles = |[rows, columns]: [usize; 2]| problem.matrices() * m.div_ceil(rows) * n.div_ceil(columns);
    if facts.serial && problem.work().saturating_mul(problem.matrices()) > SERIAL_WORK {
        let (constants, tiles) = ([("ROWS", SERIAL_TILE[0]), ("COLUMNS", SERIAL_TILE[1])], tiles(SERIAL_TILE));
        let kernel = GemmKernel { entry: "matmul_serial", constants: &constants, code: include_str!("serial.cuh") };
        return plan.dispatch(kernel.launch(problem, Geometry::linear(tiles.min(MAX_BLOCKS), 1), arguments(problem)));
    }

    // A thread's share of a large tile fills 64 registers. Small tiles waste less at edges, and make more blocks.
    let large = if sum.size() == 4 { 128 } else { 64 };
    let is_large = 2 * m.min(n) > large && tiles([large; 2]) >= facts.multiprocessors;
    let (tile, step) = if is_large { (large, 8) } else { (32, 16) };
    let tiles = tiles([tile; 2]);
    let part_length = k.div_ceil((4 * facts.multiprocessors / tiles).min(k / MIN_PART).max(1)).max(1);
    let (parts, count) = (k.div_ceil(part_length).max(1), problem.matrices() * m * n);
    let partials = (parts > 1).then(|| plan.allocate(parts * count * sum.size()).into());

    let mut tiled = arguments(problem);
    tiled.write("Sum* partials", partials);
    tiled.number("i64 part_length", part_length as i64);
    let constants = [("SIDE", SIDE), ("TILE", tile), ("STEP", step)];
    let kernel = GemmKernel { entry: "matmul_tiles", constants: &constants, code: include_str!("tiles.cuh") };
    plan.dispatch(kernel.launch(
        problem,
        Geometry { grid: [tiles.min(MAX_BLOCKS), parts], block: [THREADS, 1] },
        tiled,
    ));
    if parts > 1 {
        let mut merging = arguments(problem);
        merging.read("const Sum* partials", partials);
        merging.number("i64 count", count as i64);
        merging.number("i64 parts", parts as i64);
        let kernel = GemmKernel { entry: "matmul_merge", constants: &[], code: include_str!("merge.cuh") };
        plan.dispatch(kernel.launch(problem, Geometry::linear(count.div_ceil(THREADS), THREADS), merging));
    }
}

/// Puts back the NaNs of a product in `f32` or halves that cuBLASLt has rectified.
pub(super) fn repair(plan: &mut dyn Recorder, problem: &Problem) {
    let [m, n, _] = problem.lengths();
    let geometry = Geometry::linear(problem.matrices() * (m.div_ceil(WARP) + n.div_ceil(WARP)), THREADS);
    let kernel = GemmKernel { entry: "matmul_repair", constants: &[("LINES", WARP)], code: include_str!("repair.cuh") };
    plan.dispatch(kernel.launch(problem, geometry, arguments(problem)));
}

fn arguments(problem: &Problem) -> Arguments {
    let (mut arguments, Problem { left, right, .. }, [m, n, k]) = (Arguments::default(), problem, problem.lengths());
    arguments.read("const Element* left", (k > 0).then_some(left.pointer));
    arguments.read("const Element* right", (k > 0).then_some(right.pointer));
    arguments.write("Element* result", Some(problem.result.pointer));
    arguments.read("const Element* addend", problem.addend.map(|addend| addend.pointer));
    for (name, matrix) in [("result", problem.result), ("addend", problem.addend.unwrap_or(problem.result))] {
        arguments.number(&format!("i64 {name}_down"), matrix.row_stride);
        arguments.number(&format!("i64 {name}_across"), matrix.column_stride);
    }
    for (name, factor) in
        [("scale", problem.epilogue.scale), ("addend_scale", problem.epilogue.addend.unwrap_or_default())]
    {
        let offset =
            arguments.field(&format!("Element {name}"), problem.dtype.alignment(), &[0; 16][..problem.dtype.size()]);
        arguments.patches.extend(factor.scalar.map(|slot| (offset, Patch::Scalar(slot))));
        arguments.number(&format!("bool has_{name}"), factor.scalar.is_some());
        arguments.number(&format!("bool negates_{name}"), factor.is_negated);
    }
    arguments.number("bool rectifies", problem.epilogue.relu);
    for (name, length) in [("m", m), ("n", n), ("k", k), ("matrices", problem.matrices())] {
        arguments.number(&format!("i64 {name}"), length as i64);
    }
    let strides = [left.row_stride, left.column_stride, right.column_stride, right.row_stride];
    for (name, stride) in ["left_across", "left_along", "right_across", "right_along"].into_iter().zip(strides) {
        arguments.number(&format!("i64 {name}"), stride);
    }
    // Innermost first. Padding lets all the usual batches share one kernel.
    let mut axes: Vec<BatchAxis> = problem.batch.iter().rev().copied().collect();
    axes.resize(axes.len().max(2), BatchAxis::SINGLE);
    let words: Vec<i64> = axes.iter().flat_map(|axis| [axis.extent as i64].into_iter().chain(axis.strides)).collect();
    arguments.field(&format!("BatchAxis batch[{}]", axes.len()), 8, bytemuck::cast_slice(&words));
    arguments
}

struct GemmKernel<'a> {
    entry: &'static str,
    constants: &'a [(&'a str, usize)],
    code: &'a str,
}

impl GemmKernel<'_> {
    fn launch(self, &Problem { dtype, epilogue, .. }: &Problem, geometry: Geometry, arguments: Arguments) -> Dispatch {
        let (mut source, element, sum) = (Source::new([dtype]), dtype.stored_name(), sum_type(dtype).name());
        let is_boolean = dtype == DType::Bool;
        source
            .push(&format!("typedef {element} Element;\ntypedef {sum} Sum;\nconstexpr bool BOOLEAN = {is_boolean};\n"));
        source.push(&format!("constexpr bool HAS_EPILOGUE = {};\n", epilogue != Epilogue::default()));
        let constants = self.constants.iter().map(|(name, value)| format!("constexpr int {name} = {value};\n"));
        source.push(&constants.collect::<String>());
        source.push(include_str!("arithmetic.cuh"));
        source.push(&arguments.declaration());
        source.push(self.code);
        Dispatch { entry: self.entry, source: source.finish(), geometry, arguments }
    }
}
