//! `for_loop`, `while_loop` and `scan`.

mod bad_input;
mod bodies;
mod in_kernel;
mod launches;
mod written_out;

use gpuarray::prelude::*;
use gpuarray::{Element, Result, for_loop};

/// The plan must mention `words`.
#[track_caller]
fn runs_as<T: Element>(value: &Expr<'_, T>, words: &str) -> Result<()> {
    let plan = value.explain()?.to_string();
    assert!(plan.contains(words), "no `{words}` in {plan}");
    Ok(())
}

/// Checks a loop over `first` against its steps, evaluated one at a time.
#[track_caller]
fn agrees<'a, T: Element + PartialEq + std::fmt::Debug>(
    means: &str,
    steps: usize,
    first: &'a GpuArray<T>,
    step: impl Fn(Expr<'a, i64>, Expr<'a, T>) -> Expr<'a, T>,
) -> Result<()> {
    let looped = for_loop(0..steps, first.expr(), &step);
    runs_as(&looped, means)?;
    let written = (0..steps as i64).try_fold(first.copy()?, |state, t| step(t.into(), state.into()).eval())?;
    assert_eq!(looped.to_vec()?, written.to_vec()?);
    Ok(())
}
