//! Runs expressions, and everything else that touches a device.

pub(crate) mod bad_index;
mod horizontal_fusion;
mod cache;
mod display;
pub(crate) mod harvest;
mod key;
mod loops;
mod memory;
mod nests;
mod prepared;
mod program;
mod dry_run;
mod steps;
#[cfg(test)]
pub(crate) mod tests;
mod work;

// In the order in which rustdoc shows their methods.
mod making;
mod explain;
mod reading;
mod writing;

pub(crate) use cache::Bounded;
pub use explain::Plan;
pub use nests::{Eval, Update};
pub(crate) use prepared::{Given, Prepared, signature, stand_ins};
pub use reading::Download;

use crate::array::{Storage, Strided};
use crate::dtype::DType;
use crate::expr::{Bindings, Job, Term, flatten};
use crate::layout::{Layout, Order};
use crate::{Error, Result};
use cuda_safe::Context;
use key::Key;
use program::Program;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::{Arc, MutexGuard, PoisonError};

/// Computes all the values, as if before any target changed. Gives `new_array` a row-major array for each that
/// has no target.
///
/// The caller holds the arrays in the values by a shared borrow, and the targets by a unique one; shared variables
/// are locked here instead. Memory safety does not rest on that: a graph on another thread can still write them, so
/// kernels stay in bounds even if data changes between two launches.
pub(crate) fn evaluate(jobs: &[Job<'_>], new_array: &mut dyn FnMut(Arc<Strided>)) -> Result<()> {
    let (mut key, mut bindings) = (Key::new(), Bindings::default());
    flatten(jobs, &mut key, &mut bindings)?;
    let context = common_context(&bindings)?;
    let program = cache::program(context.device(), key, jobs)?;
    let targets = jobs.iter().filter_map(|&(_, target)| target);
    let new = jobs.iter().filter(|(_, target)| target.is_none());
    run(&program, &context, &bindings, targets, new.map(|(value, _)| Ok((value.shape()?, value.dtype()))), new_array)
}

/// The rest of [`evaluate`], once the program is found. `results` describes the new arrays.
#[inline(always)]
fn run<'a>(
    program: &Program,
    context: &Context,
    bindings: &Bindings<'_>,
    targets: impl Iterator<Item = &'a Arc<Strided>>,
    results: impl Iterator<Item = Result<(&'a [usize], DType)>>,
    new_array: &mut dyn FnMut(Arc<Strided>),
) -> Result<()> {
    let has_variables = bindings.inputs.iter().any(|(storage, _)| storage.variable.get().is_some());
    let _locks = has_variables.then(|| lock_variables(bindings));
    let mut flag = None;
    if program.checks_indices || bindings.inputs.iter().any(|(storage, _)| storage.has_index_flag()) {
        let read = program.inputs_read.iter().map(|&input| bindings.inputs[input].0);
        flag = bad_index::inherited(context, read, program.checks_indices)?;
    }
    let (mut fresh, mut marks) = (program::Fresh::new(), Vec::new());
    for target in targets {
        marks.extend(bad_index::Mark::prepare(target, flag.as_ref())?);
    }
    program.run(context, bindings, flag.as_ref(), &mut fresh)?;
    marks.into_iter().try_for_each(bad_index::Mark::apply)?;
    for (number, result) in results.enumerate() {
        let ((shape, dtype), memory) = (result?, program.take_result(number, context, &mut fresh)?);
        new_array(Arc::new(Strided {
            storage: Storage::new(memory, flag.as_ref().map(bad_index::for_new_array).transpose()?),
            layout: Layout::dense(shape, Order::RowMajor),
            dtype,
        }));
    }
    Ok(())
}

/// Locks the shared variables among the inputs. Every thread takes them by rising address, so none can deadlock.
#[inline(never)]
fn lock_variables<'a>(bindings: &Bindings<'a>) -> SmallVec<[MutexGuard<'a, ()>; 4]> {
    let mut locks: SmallVec<[_; 8]> =
        bindings.inputs.iter().filter_map(|(storage, _)| storage.variable.get()).collect();
    locks.sort_unstable_by_key(|&lock| std::ptr::from_ref(lock));
    locks.into_iter().map(|lock| lock.lock().unwrap_or_else(PoisonError::into_inner)).collect()
}

/// [`evaluate`] for jobs that all have a target.
pub(crate) fn overwrite(jobs: &[Job<'_>]) -> Result<()> {
    evaluate(jobs, &mut drop)
}

/// A copy between two arrays of one shape that do not overlap, ready to run with no more memory. It passes on no flag.
pub(crate) struct PlainCopy<'a> {
    from: Term,
    to: &'a Arc<Strided>,
    program: Arc<Program>,
}

impl<'a> PlainCopy<'a> {
    pub(crate) fn prepare(from: &Arc<Strided>, to: &'a Arc<Strided>) -> Result<Self> {
        let (from, context, mut key) = (Term::Array(from.clone()), to.memory().context(), Key::new());
        let jobs = [(&from, Some(to))];
        flatten(&jobs, &mut key, &mut Bindings::default())?;
        let program = cache::program(context.device(), key, &jobs)?;
        program.load(context)?;
        Ok(Self { from, to, program })
    }

    pub(crate) fn run(self) -> Result<()> {
        let (jobs, mut bindings) = ([(&self.from, Some(self.to))], Bindings::default());
        flatten(&jobs, &mut Key::new(), &mut bindings)?;
        self.program.run(self.to.memory().context(), &bindings, None, &mut program::Fresh::new())
    }
}

/// The context of the arrays, or the current one if there are none.
fn common_context<'a>(bindings: &Bindings<'a>) -> Result<Cow<'a, Context>> {
    let mut contexts = bindings.inputs.iter().map(|(storage, _)| storage.memory.context());
    let Some(first) = contexts.next() else { return Context::current().map(Cow::Owned) };
    match contexts.find(|other| *other != first) {
        None => Ok(Cow::Borrowed(first)),
        Some(other) => Err(two_contexts(first, other)),
    }
}

#[cold]
fn two_contexts(first: &Context, other: &Context) -> Error {
    Error::argument(format!(
        "the arrays live in two contexts, {first:?} and {other:?}; `to_context` copies an array to another"
    ))
}

/// The context of the first array in `terms`, whether or not they can be evaluated.
pub(crate) fn home<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Option<Context> {
    let jobs: Vec<Job<'_>> = terms.into_iter().map(|term| (term, None)).collect();
    let mut bindings = Bindings::default();
    let _ = flatten(&jobs, &mut Key::new(), &mut bindings);
    bindings.inputs.first().map(|(storage, _)| storage.memory.context().clone())
}

/// The context in which `jobs` would run.
pub(crate) fn context_of(jobs: &[Job<'_>]) -> Result<Context> {
    let mut bindings = Bindings::default();
    flatten(jobs, &mut Key::new(), &mut bindings)?;
    common_context(&bindings).map(Cow::into_owned)
}

impl Term {
    pub(crate) fn eval(&self) -> Result<Arc<Strided>> {
        let mut result = None;
        evaluate(&[(self, None)], &mut |array| result = Some(array))?;
        Ok(result.expect("a value with no target has a result"))
    }
}
