//! Runs expressions, and everything else that touches a device.

pub(crate) mod bad_index;
mod cache;
mod display;
mod explain;
mod making;
mod program;
mod reading;
#[cfg(test)]
pub(crate) mod tests;
mod tuples;
mod writing;

pub use explain::Plan;
pub use reading::Download;
pub use tuples::{Eval, Update};

use crate::array::{Storage, Strided};
use crate::expr::{Bindings, Graph, Term};
use crate::layout::{Layout, Order};
use crate::{Element, Error, Expr, GpuArray, Result};
use cuda_safe::Context;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::Arc;

/// A value, and the array of the same shape and dtype that it overwrites, if any.
pub(crate) type Job<'a> = (&'a Term, Option<&'a Arc<Strided>>);

/// Computes all the values, as if before any target changed. Returns a row-major array for each that has no target.
///
/// The caller holds the arrays in the values by a shared borrow, and the targets by a unique one. Memory safety
/// does not rest on that: a graph on another thread can still write them, so kernels stay in bounds even if data changes
/// between two launches.
pub(crate) fn evaluate(jobs: &[Job<'_>]) -> Result<SmallVec<[Arc<Strided>; 2]>> {
    let (mut graph, mut bindings) = (Graph::default(), Bindings::default());
    graph.flatten(&mut bindings, jobs.iter().copied())?;
    let context = common_context(&bindings)?;
    let program = cache::program(context.device(), &graph)?;

    let read = program.inputs_read.iter().map(|&input| bindings.inputs[input].0);
    let flag = bad_index::inherited(&context, read, program.checks_indices)?;
    let mut results = program.run(&context, &bindings, flag.as_ref())?.into_iter();
    let mut arrays = SmallVec::new();
    for &(value, target) in jobs {
        match target {
            Some(target) => bad_index::pass_on(target, flag.as_ref())?,
            None => arrays.push(Arc::new(Strided {
                storage: Storage::new(
                    results.next().expect("each new array has a result"),
                    bad_index::for_new_array(flag.as_ref())?,
                ),
                layout: Layout::dense(value.shape()?, Order::RowMajor),
                dtype: value.dtype(),
            })),
        }
    }
    Ok(arrays)
}

/// The context of the arrays, or the current one if there are none.
fn common_context<'a>(bindings: &Bindings<'a>) -> Result<Cow<'a, Context>> {
    let mut contexts = bindings.inputs.iter().map(|(storage, _)| storage.memory.context());
    let Some(first) = contexts.next() else { return Context::current().map(Cow::Owned) };
    match contexts.find(|other| *other != first) {
        None => Ok(Cow::Borrowed(first)),
        Some(other) => Err(Error::argument(format!(
            "the arrays live in two contexts, {first:?} and {other:?}; `to_context` copies an array to another"
        ))),
    }
}

/// The context in which `jobs` would run.
pub(crate) fn context_of(jobs: &[Job<'_>]) -> Result<Context> {
    let mut bindings = Bindings::default();
    Graph::default().flatten(&mut bindings, jobs.iter().copied())?;
    common_context(&bindings).map(Cow::into_owned)
}

impl Term {
    pub(crate) fn eval(&self) -> Result<Arc<Strided>> {
        Ok(evaluate(&[(self, None)])?.swap_remove(0))
    }
}

impl<T: Element> Expr<'_, T> {
    /// Starts the computation, and returns the new row-major array that it fills. It does not wait for the device.
    ///
    /// The first time that an expression of this structure is evaluated, its kernels are compiled. Other scalars and
    /// lengths reuse them.
    pub fn eval(&self) -> Result<GpuArray<T>> {
        self.term.eval().map(GpuArray::new)
    }

    /// [`eval`](Self::eval) into the given order.
    #[doc(alias = "asfortranarray")]
    pub fn eval_in(&self, order: Order) -> Result<GpuArray<T>> {
        match order {
            Order::RowMajor => self.eval(),
            Order::ColumnMajor => Ok(self.t().eval()?.into_t()),
        }
    }
}
