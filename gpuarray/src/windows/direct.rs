//! Correlation as sums of products, in tiles of shared memory and registers.

use super::boundary::{Slide, UntypedEdge};
use crate::Result;
use crate::algorithms::{KernelTemplate, products, sum_of_products};
use crate::dispatch::{Arguments, DeviceFacts, Geometry, WARP};
use crate::expr::{Algorithm, Backward, Call, EdgeRule, Recorder, Role, Tensor, Term};

const THREADS: usize = 256;
const TILE_WIDTH: usize = 64;
/// Registers for a thread's sums.
const RUN_BYTES: usize = 64;
/// Taps along each axis of a tile's weights: few if those are all, and otherwise what 48 KiB of shared memory allow.
const FEW_TAPS: usize = 8;
const MANY_TAPS_BYTES: usize = 128;
const LINE_TAPS: usize = 64;
/// A shorter last axis, such as an image's channels, would leave most of a warp idle.
const MIN_WIDTH: i64 = 16;

/// As in device code.
#[derive(Clone, Copy)]
struct Axis {
    length: i64,
    stride: i64,
    results: i64,
    result_stride: i64,
    taps: i64,
    tap_stride: i64,
    before: i64,
}

impl Axis {
    const DEFINITION: &str = "struct Axis { i64 length, stride, results, result_stride, taps, tap_stride, before; };\n\
                              enum Rule { CONSTANT, NEAREST, WRAP, REFLECT, SYMMETRIC };\n";
    const UNIT: Self = Self { length: 1, stride: 0, results: 1, result_stride: 0, taps: 1, tap_stride: 0, before: 0 };

    fn words(&self) -> [i64; 7] {
        [self.length, self.stride, self.results, self.result_stride, self.taps, self.tap_stride, self.before]
    }
}

/// Its operands are the values, and weights of their rank. The weights of halves are `f32`.
#[derive(Debug, Hash)]
pub(super) struct Correlate(pub(super) Slide);

impl Correlate {
    /// The axis along which lanes lie, the one along which a thread slides if that is another, and the outer ones.
    fn axes(&self, call: &Call) -> (Axis, Option<Axis>, Vec<Axis>) {
        let (values, weights, result) = (&call.operands[0], &call.operands[1], &call.results[0]);
        let axis = |k: usize| Axis {
            length: values.shape[k] as i64,
            stride: values.strides[k],
            results: result.shape[k] as i64,
            result_stride: result.strides[k],
            taps: weights.shape[k] as i64,
            tap_stride: weights.strides[k],
            before: self.0.before[k] as i64,
        };
        let mut axes: Vec<Axis> =
            (0..values.shape.len()).map(axis).filter(|axis| axis.results > 1 || axis.taps > 1).collect();
        let last_with_taps = |axes: &[Axis]| axes.iter().rposition(|axis| axis.taps > 1);
        let x = match (axes.last(), last_with_taps(&axes)) {
            (Some(last), Some(other)) if last.results < MIN_WIDTH => axes.remove(other),
            _ => axes.pop().unwrap_or(Axis::UNIT),
        };
        (x, last_with_taps(&axes).map(|y| axes.remove(y)), axes)
    }
}

impl Algorithm for Correlate {
    fn name(&self) -> &str {
        "correlate"
    }

    fn accepts(&self, _: DeviceFacts, role: Role<'_>, array: &Tensor) -> bool {
        // Values that lie transposed are read quicker from a copy.
        let steps = || array.strides.iter().map(|stride| stride.unsigned_abs()).filter(|&step| step > 0);
        matches!(role, Role::Operand(1, _)) || steps().next_back() == steps().min()
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        self.0.cotangents(step)
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (values, weights, dtype) = (&call.operands[0], &call.operands[1], call.results[0].dtype);
        let (x, y, outer) = self.axes(call);
        let outer_results: i64 = outer.iter().map(|axis| axis.results).product();
        let outer_taps: i64 = outer.iter().map(|axis| axis.taps).product();
        let words: Vec<i64> = [x, y.unwrap_or(Axis::UNIT)].iter().chain(&outer).flat_map(Axis::words).collect();
        let (rule, constant) = match &self.0.edge {
            UntypedEdge::Constant(value) => (0u32, value.bytes()),
            UntypedEdge::Rule(rule) => {
                let rules = [EdgeRule::Nearest, EdgeRule::Wrap, EdgeRule::Reflect, EdgeRule::Symmetric];
                (1 + rules.iter().take_while(|other| *other != rule).count() as u32, &[0; 16][..dtype.size()])
            }
        };
        let mut arguments = Arguments::default();
        arguments.read("const Value* from", Some(values.pointer));
        arguments.read(&format!("const {}* weights", weights.dtype.name()), Some(weights.pointer));
        arguments.write("Value* to", Some(call.results[0].pointer));
        arguments.field(&format!("Axis axes[{}]", 2 + outer.len()), 8, bytemuck::cast_slice(&words));
        arguments.number("i64 outer_results", outer_results);
        arguments.number("i64 outer_taps", outer_taps);
        arguments.field("Value constant", dtype.alignment(), constant);
        arguments.number("u32 rule", rule);

        let sum_bytes = sum_of_products(dtype).size();
        let mut constants = vec![("THREADS", THREADS), ("OUTER", outer.len())];
        let (run, planes) = (RUN_BYTES / sum_bytes, outer_results as usize);
        let (entry, code, blocks) = if let Some(y) = y {
            let span = if x.taps.max(y.taps) <= FEW_TAPS as i64 { FEW_TAPS } else { MANY_TAPS_BYTES / sum_bytes };
            // The sums then take no registers while the tile is loaded.
            let is_one_span = x.taps.max(y.taps) <= span as i64 && outer_taps == 1;
            let blocks = if is_one_span && sum_bytes == 4 { 3 } else { 2 };
            constants.extend([("RUN", run), ("SPAN", span), ("WIDTH", TILE_WIDTH)]);
            constants.extend([("IS_ONE_SPAN", is_one_span.into()), ("BLOCKS", blocks)]);
            let tiles =
                (x.results as usize).div_ceil(TILE_WIDTH) * (y.results as usize).div_ceil(THREADS / TILE_WIDTH * run);
            ("correlate_tiles", include_str!("tiles.cuh"), planes * tiles)
        } else {
            constants.extend([("RUN", run - 1), ("SPAN", LINE_TAPS), ("BLOCKS", 2 + usize::from(sum_bytes == 4))]);
            let strips = planes * (x.results as usize).div_ceil(WARP * (run - 1));
            ("correlate_lines", include_str!("lines.cuh"), strips.div_ceil(THREADS / WARP))
        };
        let mut source = products(dtype);
        source.push(Axis::DEFINITION);
        let kernel = KernelTemplate { entry, source, constants: &constants, code: &[include_str!("taps.cuh"), code] };
        plan.dispatch(kernel.launch(Geometry::linear(blocks, THREADS), arguments));
        Ok(())
    }
}
