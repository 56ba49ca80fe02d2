//! The record of who uses what, from which streams order themselves and memory knows when it may be reused.
//!
//! Each context has one [`State`] behind one lock. A *lane* is its record of a stream, and a *slot* its record of a
//! resource. These invariants hold, and unsafe code elsewhere cites them:
//!
//! 1. Work is numbered in its lane and handed to the driver under the lock, so numbers and stream order agree.
//!    A [`batch`](crate::batch()) may hold launches back, but they are sent before anything else uses a stream.
//! 2. Before work is handed over, every slot that it touches is stamped with its number, and its stream is made to wait
//!    for the slot's last writer, and for a write also for its readers, of the [`Part`] that it touches. [`Queue`] does both.
//! 3. A slot's backing is released only when its owner and all graphs have let go, and all its stamps are complete.
//!    A pool block may be handed out sooner, as it keeps its stamps.
//! 4. While the host holds a guard on a slot, no work that conflicts with the guard is pending or accepted.
//! 5. Nothing in the state owns the context, and no release runs under the lock.

mod capture;
mod history;
mod lanes;
mod launches;
mod queue;
mod resource;
mod retired;
mod slots;
mod wait;

pub(crate) use capture::Touched;
pub(crate) use history::{History, Part};
pub(crate) use lanes::{LaneId, Lanes, Stamp};
pub(crate) use queue::{Queue, Target};
pub(crate) use resource::{Access, Resource};
pub(crate) use slots::{Backing, SlotId, Slots};
pub(crate) use wait::HostGuard;

use crate::memory::{Pool, Space};
use crate::module::LoadedRoutines;
use crate::stream::PanicReport;
use crate::transfer::Staging;
use cuda_sys::{Api, CUDA_SUCCESS};

/// Everything that changes in a context.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) lanes: Lanes,
    pub(crate) slots: Slots,
    pools: [Pool; 2],
    pub(crate) staging: Staging,
    pub(crate) routines: LoadedRoutines,
    /// Shared by all handles to the default stream.
    pub(crate) default_panic: PanicReport,
    /// Unowned slots whose release waits for their stamps.
    pub(crate) retired: retired::Retired,
    /// Unowned slots whose address was handed out, so that only a wait for the whole context frees them.
    pub(crate) quarantined: Vec<SlotId>,
    captures: Vec<capture::Capture>,
    /// Waits for the whole context that are under way. One would break a capture, so none begins meanwhile.
    synchronizing: usize,
    /// The values of [`context_local`](crate::raw::context_local).
    pub(crate) locals: Vec<std::sync::Arc<dyn std::any::Any + Send + Sync>>,
}

impl State {
    #[inline]
    pub(crate) fn pool(&mut self, space: Space) -> &mut Pool {
        &mut self.pools[space as usize]
    }

    #[inline]
    pub(crate) fn pool_and_records(&mut self, space: Space) -> (&mut Pool, &Slots, &Lanes) {
        (&mut self.pools[space as usize], &self.slots, &self.lanes)
    }

    /// Waits for the device and frees everything. The context must be current.
    pub(crate) fn tear_down(mut self, api: &'static Api) {
        _ = self.lanes.held.send(api);
        // A wait that fails twice has met a fault or a driver shutdown, and then nothing runs any more.
        // SAFETY: takes no pointer.
        _ = (0..2).any(|_| unsafe { api.cuCtxSynchronize() } == CUDA_SUCCESS);
        self.lanes.held.forget_all(api);
        self.slots.release_all(api);
        drop(self.locals);
        self.lanes.destroy_all(api);
    }
}
