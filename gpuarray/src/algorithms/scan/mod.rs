//! Running totals along an axis, for any associative way to merge two states.

mod columns;
mod rows;

use super::kernel::threads_work_alone;
use crate::codegen::Source;
use crate::dispatch::Dispatch;
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, ExprOp, Recorder, Tensor, Term};
use crate::layout::{count, resolve_axis};
use crate::{Error, Result};
use std::sync::Arc;

/// A scan whose grouping depends on the shape and the device alone, so that it repeats bit for bit.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Scan {
    /// CUDA C that defines `struct Scanner`, after whatever that needs. It follows the prelude and the definitions of
    /// the operand's and the result's dtypes.
    ///
    /// ```text
    /// struct Scanner {
    ///     typedef .. In;     // an element of the operand
    ///     typedef .. State;
    ///     typedef .. Out;    // an element of the result
    ///     static DEVICE State lift(In value);
    ///     static DEVICE State merge(State a, State b);  // associative; `a` comes first in the scan's direction
    ///     static DEVICE State identity();               // the first result of an exclusive scan; zero if `nested`
    ///     static DEVICE Out result(State state);
    /// };
    /// ```
    pub(crate) scanner: Arc<str>,
    /// The name of the built-in merge that the scanner does, which tells its derivative.
    pub(crate) merge: Option<&'static str>,
    /// Text to go before and after the whole translation unit.
    pub(crate) around: Option<Arc<[String; 2]>>,
    /// At least `sizeof(State)`.
    pub(crate) state_bytes: usize,
    /// Each result leaves its own element out.
    pub(crate) exclusive: bool,
    /// From the last element to the first.
    pub(crate) reverse: bool,
    /// For sums of floats, which round. Each result is merged with the totals before it one at a time, nearest first,
    /// and each total is the last result of its group. So a sum never falls at a positive value, or moves at a zero.
    pub(crate) nested: bool,
}

impl Scan {
    /// A state for each thread of a block must fit in shared memory.
    const MAX_STATE_BYTES: usize = 128;

    /// The scan of `values` along `axis`, or of all of them in row-major order, as elements of `dtype`.
    #[track_caller]
    pub(crate) fn apply(self, operation: &'static str, values: Term, axis: Option<isize>, dtype: DType) -> Term {
        Term::shaped(dtype, [values], move |[values]| {
            self.check(operation)?;
            let values = if axis.is_some() { values } else { values.flatten() };
            let shape = values.shape()?;
            let axis = resolve_axis(operation, axis.unwrap_or(0), shape.len())?;
            Ok(Term::node(ExprOp::algorithm(Along { scan: self.clone(), axis }), dtype, shape, [values.clone()]))
        })
    }

    pub(crate) fn check(&self, operation: &str) -> Result<()> {
        match (self.state_bytes, Self::MAX_STATE_BYTES) {
            (bytes, limit) if bytes <= limit => Ok(()),
            (bytes, limit) => Err(Error::argument(format!(
                "{operation}: a scan's elements can have {limit} bytes at most, and these have {bytes}"
            ))),
        }
    }

    fn state_words(&self) -> usize {
        self.state_bytes.div_ceil(size_of::<u32>())
    }

    fn dispatch(&self, plan: &mut dyn Recorder, mut dispatch: Dispatch) {
        if let Some([before, after]) = self.around.as_deref() {
            dispatch.source = format!("{before}{}{after}", dispatch.source);
        }
        plan.dispatch(dispatch);
    }

    fn source(&self, values: &Tensor, result: &Tensor) -> Source {
        let mut source = Source::new([values.dtype, result.dtype]);
        if self.scanner.contains("reduce::") {
            // That header names it.
            source.push("typedef i64 Index;\n");
        }
        source.push(&self.scanner);
        source
    }
}

const STATE: &str = include_str!("state.cuh");

#[derive(Debug, Hash)]
struct Along {
    scan: Scan,
    axis: usize,
}

impl Algorithm for Along {
    fn name(&self) -> &str {
        "scan"
    }

    fn independent_axis(&self, axis: usize, _: usize) -> Option<&'static [usize]> {
        (axis != self.axis).then_some(&[0])
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        Ok(vec![Some(super::gradients::of_scan(&self.scan, self.axis, step)?)])
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (operands, result) = (&call.operands, &call.results[0]);
        let (values, length) = (&operands[0], result.shape[self.axis]);
        match count(&result.shape[self.axis + 1..]) {
            1 if !threads_work_alone(plan.facts(), count(&result.shape)) => {
                rows::record(plan, &self.scan, values, result, length)
            }
            inner => columns::record(plan, &self.scan, values, result, length, inner),
        }
        Ok(())
    }
}
