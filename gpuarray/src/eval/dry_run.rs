//! Calls to cuBLAS or to a user's kernel create handles and load code on their first run, which can fail. If an array
//! would have changed by then, they get a dry run first: capturing them into a discarded graph does that setup, and
//! runs nothing. A call that cannot be captured is only asked to prepare.

use crate::Result;
use cuda_safe::{Context, Graph, raw};
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Stands for a context, and does not keep it alive.
#[derive(Default)]
struct Token;

/// The contexts in which the callouts of one program have had their dry run.
#[derive(Default)]
pub(super) struct DryRun(Mutex<Vec<Weak<Token>>>);

impl DryRun {
    #[inline(never)]
    pub(super) fn once_in(&self, context: &Context, calls: impl FnOnce() -> Result<()>) -> Result<()> {
        let token = Arc::downgrade(&raw::context_local::<Token>(context)?);
        let done = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A capture changes no array either.
        if done().iter().any(|known| known.ptr_eq(&token)) || context.is_capturing() {
            return Ok(());
        }
        context.with(|| Graph::capture(calls))?;
        let mut done = done();
        done.retain(|known| known.strong_count() > 0);
        done.push(token);
        Ok(())
    }
}
