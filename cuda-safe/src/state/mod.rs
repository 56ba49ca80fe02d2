//! The record of who uses what, from which streams order themselves and memory knows when it may be reused.
//!
//! Each context has one [`State`] behind one lock. It is plain data, which `context` locks and waits for. A *timeline* is
//! its record of a stream, a *stamp* a point on a timeline, and a *slot* its record of a resource. These invariants hold,
//! and unsafe code elsewhere cites them:
//!
//! 1. Work is numbered on its timeline and handed to the driver under the lock, so numbers and stream order agree.
//!    A [`batch`](crate::batch()) may hold launches back, but they are sent before anything else uses a stream.
//! 2. Before work is handed over, every slot that it touches is stamped with its number, and its stream is made to wait
//!    for the slot's last writer, and for a write also for its readers, of the [`Part`] that it touches.
//!    [`Queue`](crate::context::Queue) does both.
//! 3. A slot's backing is released only when its owner and all graphs have let go, and all its stamps are complete.
//!    A pool block may be handed out sooner, as it keeps its stamps.
//! 4. While the host holds a guard on a slot, no work that conflicts with the guard is pending or accepted.
//! 5. Nothing in the state owns the context, and no release runs under the lock.

mod backing;
mod capture;
mod driver;
mod function;
mod held;
mod history;
mod ids;
pub(crate) mod pool;
mod retired;
mod slots;
mod staging;
mod start;
mod timelines;

pub(crate) use backing::{Backing, Block, Space};
pub(crate) use capture::Touched;
pub(crate) use driver::Driver;
pub(crate) use function::Function;
pub(crate) use held::Held;
pub(crate) use history::{History, Part};
pub(crate) use ids::{Access, SlotId, Stamp, Target, TimelineId};
pub use pool::PoolStats;
pub(crate) use slots::Slots;
pub(crate) use staging::Chunk;
pub(crate) use start::{Parameters, Start};
pub(crate) use timelines::Timelines;

use cuda_sys::{Api, CUDA_SUCCESS};
use pool::Pool;
use rustc_hash::FxHashMap;

/// Everything that changes in a context.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) timelines: Timelines,
    pub(crate) slots: Slots,
    pools: [Pool; 2],
    pub(crate) staging: staging::Staging,
    /// The loaded [routines](crate::raw::Routine) by their number, each with one hold on its module's slot.
    pub(crate) routines: FxHashMap<u64, (SlotId, Function)>,
    /// Unowned slots whose release waits for their stamps.
    pub(crate) retired: retired::Retired,
    /// Unowned slots whose address was handed out, so that only a wait for the whole context frees them.
    pub(crate) quarantined: Vec<SlotId>,
    captures: Vec<capture::Capture>,
    /// Waits for the whole context that are under way. One would break a capture, so none begins meanwhile.
    pub(crate) synchronizing: usize,
    /// The values of [`context_local`](crate::raw::context_local).
    pub(crate) locals: Vec<std::sync::Arc<dyn std::any::Any + Send + Sync>>,
}

impl State {
    #[inline]
    pub(crate) fn pool(&mut self, space: Space) -> &mut Pool {
        &mut self.pools[space as usize]
    }

    #[inline]
    fn pool_and_records(&mut self, space: Space) -> (&mut Pool, &Slots, &Timelines) {
        (&mut self.pools[space as usize], &self.slots, &self.timelines)
    }

    /// Waits for the device and frees everything. The context must be current.
    pub(crate) fn tear_down(mut self, api: &'static Api) {
        _ = self.timelines.held.send(api);
        // A wait that fails twice has met a fault or a driver shutdown, and then nothing runs any more.
        // SAFETY: takes no pointer.
        _ = (0..2).any(|_| unsafe { api.cuCtxSynchronize() } == CUDA_SUCCESS);
        self.timelines.held.forget_all(api);
        self.slots.release_all(api);
        drop(self.locals);
        self.timelines.destroy_all(api);
    }
}
