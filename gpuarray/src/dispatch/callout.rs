//! A step of a plan that calls out: to another library, or to a kernel that is not ours.

use super::Pointer;
use crate::Result;
use crate::dtype::ScalarValue;
use cuda_safe::Context;
use cuda_safe::raw::Memory;
use std::fmt::Debug;
use std::sync::Arc;

/// A [`Pointer`] while its plan runs.
#[derive(Clone, Copy)]
pub(crate) struct Located<'m> {
    pub(crate) memory: &'m Memory,
    pub(crate) address: u64,
}

/// What a [`Callout`] calls. Plans are cached for each device, so it must not hold a context.
pub(crate) trait Callee: Debug + Send + Sync {
    /// Submits the work to the current stream of `context`. `scalars` are all those of the expression.
    ///
    /// # Safety
    ///
    /// `reads` and `writes` are the callout's pointers, in order, into memory of the layouts that it was planned for.
    unsafe fn call(
        &self,
        context: &Context,
        reads: &[Located<'_>],
        writes: &[Located<'_>],
        scalars: &[&ScalarValue],
    ) -> Result<()>;

    /// Whether a graph can record the call. One that waits for the device, or computes on the host, cannot be.
    fn can_be_captured(&self) -> bool {
        true
    }

    /// Whether the library may allocate while it is captured, which the body of a conditional node may not.
    fn may_allocate(&self) -> bool {
        false
    }

    /// For a call that cannot be captured, in place of a rehearsal: makes the handles that it will need.
    fn prepare(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Callout {
    /// For `explain`.
    pub(crate) name: String,
    pub(crate) reads: Vec<Pointer>,
    /// What it writes, and perhaps reads.
    pub(crate) writes: Vec<Pointer>,
    pub(crate) callee: Arc<dyn Callee>,
}
