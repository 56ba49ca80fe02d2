//! Calls to cuBLAS or to a user's kernel make handles and load code when they first run, which can fail. Where an array
//! has changed by then, they are first recorded into a graph that is thrown away: that does all of it, and runs nothing.
//! A call that cannot be captured is only asked to prepare.

use crate::Result;
use cuda_safe::{Context, Graph, raw};
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Stands for a context, and does not keep it alive.
#[derive(Default)]
struct Token;

/// The contexts in which the calls of one program have been rehearsed.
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
