//! Handing a kernel to a stream: at once, or inside a [`batch`](crate::batch()) perhaps later.

use super::{Context, Queue, batch, stack};
use crate::Result;
use crate::state::{Parameters, SlotId, Slots, Start};
use cuda_sys::{CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH};

/// A [`Queue`] whose stream may lack earlier launches, so that only [`launch`](Self::launch) may use it.
pub(crate) struct LaunchQueue<'c>(pub(crate) Queue<'c>);

impl Context {
    /// Begins a kernel launch on this thread's current stream.
    #[inline(always)]
    pub(crate) fn launch_queue(&self) -> Result<LaunchQueue<'_>> {
        self.queue_behind_held(stack::target(self)?).map(LaunchQueue)
    }
}

impl LaunchQueue<'_> {
    /// `is_private` tells whether nobody outside this crate knows of any memory that the kernel gets.
    ///
    /// # Safety
    ///
    /// As for [`Start::run`], with `module` keeping the function loaded.
    #[inline(always)]
    pub(crate) unsafe fn launch(
        &mut self,
        start: &Start,
        module: SlotId,
        parameters: Parameters<'_>,
        is_private: impl FnOnce(&Slots) -> bool,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if batch::is_batching() && is_private(&self.0.state.slots) {
                return self.launch_in_batch(start, module, parameters);
            }
            self.launch_now(start, parameters)
        }
    }

    #[inline(always)]
    unsafe fn launch_now(&mut self, start: &Start, parameters: Parameters<'_>) -> Result<()> {
        let queue = &mut self.0;
        queue.state.timelines.send_held(&queue.bound)?;
        // SAFETY: the promise of `launch`'s caller.
        let started = unsafe { start.run(queue.api(), queue.stream(), parameters.pointers) };
        started.map_err(|error| queue.bound.context().remember(error))
    }

    #[inline(never)]
    unsafe fn launch_in_batch(&mut self, start: &Start, module: SlotId, parameters: Parameters<'_>) -> Result<()> {
        let (context, timeline, stream) = (self.0.bound.context(), self.0.timeline(), self.0.stream());
        let may_wait = start.is_plain() && !self.0.is_capturing() && self.0.state.timelines.is_private(timeline);
        let held = &mut self.0.state.timelines.held;
        if may_wait && held.knows(start) && batch::enlist(context) {
            // SAFETY: the promise of `launch`'s caller, and the queue has the context current.
            let pushed = unsafe { held.push(context.api(), (timeline, stream), start, module, &parameters) };
            return pushed.map_err(|error| context.remember(error));
        }
        // SAFETY: the promise of `launch`'s caller.
        unsafe { self.launch_now(start, parameters) }?;
        if may_wait && !needs_clusters(context, start) {
            self.0.state.timelines.held.note_accepted(start, module);
        }
        Ok(())
    }
}

/// Whether the kernel's own source asks for clusters. The driver may then refuse any new grid.
fn needs_clusters(context: &Context, start: &Start) -> bool {
    let is_set = |attribute| {
        let mut value = 0;
        // SAFETY: the function has just been launched, and the pointer is to a live local. A failure leaves the zero.
        unsafe { context.api().cuFuncGetAttribute(&mut value, attribute, start.raw()) };
        value != 0
    };
    context.device().compute_capability() >= (9, 0)
        && (is_set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) || is_set(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET))
}
