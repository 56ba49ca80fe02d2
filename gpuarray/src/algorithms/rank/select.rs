//! The element of one rank in each row: by a network for short rows, and by radix selection for the others.

use super::{TEAM, THREADS, Teams};
use crate::Result;
use crate::algorithms::order::launch_ordered;
use crate::dispatch::{Arguments, DeviceFacts, Geometry, WARP};
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, ExprOp, Recorder, Role, Tensor, Term};
use crate::layout::{Reindex, count};
use std::fmt::Write;

const ROWS: &str = include_str!("rows.cuh");
const NETWORK_THREADS: usize = 128;
/// The registers that a thread gives to a row, for a network and for radix selection.
const NETWORK_WORDS: usize = 64;
const HELD_WORDS: usize = 32;
/// Loads in flight for each thread, on a row that is read again for each pass.
const STREAMED_ROUNDS: usize = 16;
/// At least `Progress` in `radix.cuh`.
const PROGRESS_BYTES: usize = 64 + 2048 * 8;

/// A row is the last `axes` axes of the first operand. A second operand has a rank for each row, if `rank` is `None`.
#[derive(Clone, Copy, Debug, Hash)]
pub(in crate::algorithms) struct Select {
    pub(in crate::algorithms) axes: usize,
    pub(in crate::algorithms) rank: Option<usize>,
    /// The result has a new first axis: this rank, and the next one if there is one.
    pub(in crate::algorithms) with_next: bool,
    /// A row that has a NaN gives NaN. Otherwise NaNs rank last.
    pub(in crate::algorithms) nan_wins: bool,
}

/// The element of `rank` among the last `axes` axes, which have more than that many, or NaN if they hold one.
pub(crate) fn element_of_rank(values: Term, axes: usize, rank: usize) -> Result<Term> {
    Select { axes, rank: Some(rank), with_next: false, nan_wins: true }.of(values, None)
}

/// Lengths and strides, with neighbours merged where one stride serves both. There is at least one.
fn merged(given: &[(usize, i64)]) -> Vec<(i64, i64)> {
    let mut axes: Vec<(i64, i64)> = Vec::new();
    for &(length, stride) in given.iter().filter(|(length, _)| *length > 1) {
        match axes.last_mut() {
            Some(outer) if Some(outer.1) == stride.checked_mul(length as i64) => {
                *outer = (outer.0 * length as i64, stride)
            }
            _ => axes.push((length as i64, stride)),
        }
    }
    if axes.is_empty() { vec![(1, 1)] } else { axes }
}

fn table(arguments: &mut Arguments, name: &str, entries: impl IntoIterator<Item = i64>) {
    let entries: Vec<i64> = entries.into_iter().collect();
    arguments.field(&format!("i64 {name}[{}]", entries.len()), 8, bytemuck::cast_slice(&entries));
}

/// Batcher's odd-even merge sort, less the comparisons with elements past `length`.
fn sort_network(length: usize) -> String {
    let mut code = String::from(
        "DEVICE void order(Key& a, Key& b) {\n    const Key low = smaller(a, b);\n    b = larger(a, b);\n    a = low;\n}\n\
         DEVICE void sort_network(Key (&k)[LENGTH]) {\n",
    );
    for run in (0..).map(|level| 1 << level).take_while(|&run| run < length) {
        for gap in (0..=usize::ilog2(run)).rev().map(|level| 1 << level) {
            let is_lower = |low: &usize| {
                (low / gap).is_multiple_of(2) == (gap == run) && low / (2 * run) == (low + gap) / (2 * run)
            };
            for low in (0..length - gap).filter(is_lower) {
                let _ = writeln!(code, "    order(k[{low}], k[{}]);", low + gap);
            }
        }
    }
    code + "}\n"
}

/// How many elements of `dtype` fill that many registers.
fn held_in(words: usize, dtype: DType) -> usize {
    words / dtype.size().div_ceil(4)
}

/// The rows of an operand, as merged axes.
struct RowLayout {
    dtype: DType,
    count: usize,
    length: usize,
    outer: Vec<(i64, i64)>,
    inner: Vec<(i64, i64)>,
}

impl RowLayout {
    fn new(values: &Tensor, axes: usize) -> Self {
        let kept = values.shape.len() - axes;
        let mut all: Vec<_> = values.shape.iter().copied().zip(values.strides.iter().copied()).collect();
        let (outer, inner) = all.split_at_mut(kept);
        // The order within a row does not matter, so it is that of memory.
        inner.sort_by_key(|(_, stride)| std::cmp::Reverse(stride.unsigned_abs()));
        let (count, length) = (count(&values.shape[..kept]), count(&values.shape[kept..]));
        Self { dtype: values.dtype, count, length, outer: merged(outer), inner: merged(inner) }
    }

    fn are_contiguous(&self) -> bool {
        matches!(self.inner[..], [(_, 1)])
    }
}

impl Select {
    pub(in crate::algorithms) fn of(self, values: Term, ranks: Option<Term>) -> Result<Term> {
        let shape = values.shape()?;
        let kept = &shape[..shape.len() - self.axes];
        let ranks = ranks.map(|ranks| ranks.broadcast("quantile", kept));
        let shape = [if self.with_next { &[2][..] } else { &[] }, kept].concat();
        Ok(Term::node(ExprOp::algorithm(self), values.dtype(), &shape, [values].into_iter().chain(ranks)))
    }

    fn by_network(self, plan: &mut dyn Recorder, rows: &RowLayout, mut arguments: Arguments) {
        let is_dense = rows.are_contiguous() && rows.outer == [(rows.count as i64, rows.length as i64)];
        let offset = |at: usize| {
            let step = |(at, offset), &(length, stride): &(i64, i64)| (at / length, offset + at % length * stride);
            rows.inner.iter().rev().fold((at as i64, 0), step).1
        };
        table(&mut arguments, "offsets", (0..rows.length).map(offset));
        let constants = [
            ("THREADS", NETWORK_THREADS),
            ("LENGTH", rows.length),
            ("RANK", self.rank.unwrap_or(rows.length)),
            ("WITH_NEXT", self.with_next.into()),
            ("IS_DENSE", is_dense.into()),
        ];
        let code = [ROWS, &sort_network(rows.length), include_str!("network.cuh")];
        let geometry = Geometry::linear(rows.count.div_ceil(NETWORK_THREADS), NETWORK_THREADS);
        plan.dispatch(launch_ordered("select_network", rows.dtype, &constants, &code, geometry, arguments));
    }

    fn by_radix(self, plan: &mut dyn Recorder, rows: &RowLayout, mut arguments: Arguments) {
        let mut teams = Teams::new(plan.facts(), rows.count, rows.length);
        let held = held_in(HELD_WORDS, rows.dtype);
        if teams.team == WARP && rows.length > WARP * held {
            teams.team = THREADS;
        }
        let (is_held, in_parts) = (teams.team > 1 && rows.length <= teams.team * held, teams.parts > 1);
        let rounds =
            if is_held { rows.length.div_ceil(teams.team).next_power_of_two().max(4) } else { STREAMED_ROUNDS };
        table(&mut arguments, "lengths", rows.inner.iter().map(|axis| axis.0));
        table(&mut arguments, "strides", rows.inner.iter().map(|axis| axis.1));
        arguments.write("void* progress", in_parts.then(|| plan.zeroed(rows.count * PROGRESS_BYTES).into()));
        arguments.number("i64 span", rows.length.div_ceil(teams.parts).next_multiple_of(teams.team * rounds) as i64);
        arguments.number("u32 parts", teams.parts as u32);
        let digit_bits = if teams.team > WARP && rows.dtype.size() > 2 { 11 } else { 8 };
        let constants = [
            ("THREADS", teams.threads()),
            ("TEAM", teams.team),
            ("ROUNDS", rounds),
            ("DIGIT_BITS", digit_bits),
            ("PROGRESS_BYTES", PROGRESS_BYTES),
            ("WITH_NEXT", self.with_next.into()),
            ("IS_DENSE", rows.are_contiguous().into()),
            ("IS_HELD", is_held.into()),
            ("IN_PARTS", in_parts.into()),
        ];
        for pass in 0..if in_parts { (8 * rows.dtype.size()).div_ceil(digit_bits) } else { 1 } {
            let (mut arguments, code) = (arguments.clone(), [TEAM, ROWS, include_str!("radix.cuh")]);
            arguments.number("i32 pass", pass as i32);
            plan.dispatch(launch_ordered("select_radix", rows.dtype, &constants, &code, teams.geometry(), arguments));
        }
    }
}

impl Algorithm for Select {
    fn name(&self) -> &str {
        "select by rank"
    }

    /// A row that is read once can lie anyhow, so windows and columns need no copy. A longer one must run along memory.
    fn accepts(&self, _: DeviceFacts, role: Role<'_>, values: &Tensor) -> bool {
        matches!(role, Role::Operand(0, _)) && {
            let rows = RowLayout::new(values, self.axes);
            rows.length <= THREADS * held_in(HELD_WORDS, rows.dtype) || matches!(rows.inner[..], [.., (_, -1..=1)])
        }
    }

    /// The elements that equal a result share its cotangent.
    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (values, shape) = (&step.operands[0], step.operands[0].shape()?);
        let (wide, axes) = (values.dtype().widened(), (shape.len() - self.axes..shape.len()).collect::<Vec<_>>());
        let spread = |term: Term| term.reshape(&[&shape[..shape.len() - self.axes], &vec![1; self.axes]].concat());
        let share = |side: usize| {
            let [result, g] = [step.results[0].clone(), step.cotangent(0)].map(|both| match self.with_next {
                true => both.view(|shape| Reindex::slice_axis(shape, 0, side.into())),
                false => both,
            });
            let is_chosen = values.is_same_as(&spread(result));
            spread(g.cast(wide) / is_chosen.clone().cast(wide).sum_over(&axes)).only_where(&is_chosen)
        };
        let sum = if self.with_next { share(0) + share(1) } else { share(0) };
        Ok([Some(sum.cast(values.dtype())), None].into_iter().take(step.operands.len()).collect())
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let rows = RowLayout::new(&call.operands[0], self.axes);
        let mut arguments = Arguments::default();
        arguments.read("const void* from", Some(call.operands[0].pointer));
        arguments.read("const i64* ranks", call.operands.get(1).map(|ranks| ranks.pointer));
        arguments.write("void* to", Some(call.results[0].pointer));
        arguments.number("i64 rows", rows.count as i64);
        arguments.number("i64 length", rows.length as i64);
        arguments.number("i64 rank", self.rank.unwrap_or(0) as i64);
        arguments.number("u32 nan_wins", u32::from(self.nan_wins));
        table(&mut arguments, "row_counts", rows.outer.iter().map(|axis| axis.0));
        table(&mut arguments, "row_strides", rows.outer.iter().map(|axis| axis.1));
        if rows.length <= held_in(NETWORK_WORDS, rows.dtype) {
            self.by_network(plan, &rows, arguments);
        } else {
            self.by_radix(plan, &rows, arguments);
        }
        Ok(())
    }
}
