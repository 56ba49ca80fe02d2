//! Packs what a mask selects: count each span, sum the counts, wait for the total, and move the elements.

use crate::algorithms::cumulative::SUM;
use crate::algorithms::kernel::{KernelTemplate, threads_work_alone};
use crate::codegen::Source;
use crate::dispatch::{Arguments, Geometry, WARP};
use crate::dtype::DType;
use crate::eval::context_of;
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Term};
use crate::layout::{Reindex, count};
use crate::{Result, Running};

const THREADS: usize = 256;
/// Elements of the mask that one warp takes.
const SPAN: usize = 2048;
/// What a thread has in flight at once, if its elements are no larger. Half of 2^27 f32 on an H200: 373 µs, and 402
/// with 32.
const ROUND_BYTES: usize = 64;
const MAX_ROUNDS: usize = 16;

/// `team` threads take a span.
fn geometry(count: usize, team: usize) -> Geometry {
    Geometry::linear(count.div_ceil(SPAN * THREADS / team), THREADS)
}

/// A mask on the device, and how much it selects.
pub(super) struct Selection {
    mask: Term,
    /// For each span, how many elements are selected up to its end.
    ends: Term,
    len: usize,
}

impl Selection {
    /// Evaluates `mask` where it and `beside` live, and waits for the count. That reports a bad index in the mask.
    pub(super) fn new(mask: &Term, beside: &Term) -> Result<Self> {
        let (mask, ends) = context_of(&[(mask, None), (beside, None)])?.with(|| {
            let mask = Term::Array(mask.flatten().row_major()?);
            let ends = Term::Array(Self::ends(&mask).eval()?);
            Ok((mask, ends))
        })?;
        let spans = ends.shape()?[0];
        let last = ends.view(|shape| Ok(Reindex::window(shape, 0, spans.saturating_sub(1), spans.min(1))));
        let len = last.to_vec::<i64>()?.first().map_or(0, |&len| len as usize);
        Ok(Self { mask, ends, len })
    }

    fn ends(mask: &Term) -> Term {
        Term::attempt(|| {
            let spans = mask.shape()?[0].div_ceil(SPAN);
            let counts = Term::node(ExprOp::algorithm(Count), DType::I64, &[spans], [mask.clone()]);
            Ok(SUM.scan("filter", counts, None, Running::Inclusive, DType::I64))
        })
    }

    /// The row-major positions of what is selected.
    pub(super) fn positions(self) -> Term {
        Term::node(ExprOp::algorithm(Compact), DType::I64, &[self.len], [self.mask, self.ends])
    }

    /// What is selected of `values`, which has as many elements as the mask.
    pub(super) fn of(self, values: Term) -> Term {
        Term::node(ExprOp::algorithm(Compact), values.dtype(), &[self.len], [self.mask, self.ends, values])
    }
}

#[derive(Debug, Hash)]
pub(in crate::algorithms) struct Count;

impl Algorithm for Count {
    fn name(&self) -> &str {
        "counting"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (operands, result) = (&call.operands, &call.results[0]);
        let count = count(&operands[0].shape);
        let mut arguments = Arguments::default();
        arguments.read("const u8* mask", Some(operands[0].pointer));
        arguments.write("i64* counts", Some(result.pointer));
        arguments.number("i64 count", count as i64);
        let kernel = KernelTemplate {
            entry: "count_selected",
            source: Source::new([]),
            constants: &[("THREADS", THREADS), ("SPAN", SPAN)],
            code: &[include_str!("count.cuh")],
        };
        plan.dispatch(kernel.launch(geometry(count, WARP), arguments));
        Ok(())
    }
}

/// Its operands are the mask, the ends, and the values unless it gives positions.
#[derive(Debug, Hash)]
pub(in crate::algorithms) struct Compact;

impl Algorithm for Compact {
    fn name(&self) -> &str {
        "compaction"
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (operands, result) = (&call.operands, &call.results[0]);
        let (count, values) = (count(&operands[0].shape), operands.get(2));
        let mut arguments = Arguments::default();
        arguments.read("const u8* mask", Some(operands[0].pointer));
        arguments.read("const i64* ends", Some(operands[1].pointer));
        arguments.read("const void* from", values.map(|values| values.pointer));
        arguments.write("void* to", Some(result.pointer));
        arguments.number("i64 count", count as i64);
        let team = if threads_work_alone(plan.facts(), count) { 1 } else { WARP };
        // Elements are only moved, so one kernel serves every type of a size.
        let bytes = DType::Opaque(result.dtype.size());
        let kernel = KernelTemplate {
            entry: "compact",
            source: Source::new([bytes]),
            constants: &[
                ("THREADS", THREADS),
                ("SPAN", SPAN),
                ("ROUNDS", 1 << (ROUND_BYTES / bytes.size()).clamp(1, MAX_ROUNDS).ilog2()),
                ("TEAM", team),
                ("POSITIONS", values.is_none().into()),
            ],
            code: &[&format!("typedef {} Value;\n", bytes.name()), include_str!("compact.cuh")],
        };
        plan.dispatch(kernel.launch(geometry(count, team), arguments));
        Ok(())
    }
}
