//! Making the host wait. No wait holds the lock.

use super::{Bound, Context, Resource, stack};
use crate::error::call;
use crate::state::{Access, Part, SlotId, Stamp, TimelineId};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::sync::Arc;

impl Context {
    /// Waits for all work in this context, on every stream, and releases what was dropped meanwhile.
    ///
    /// While another thread captures a graph, it waits only for work submitted through this crate.
    ///
    /// # Errors
    ///
    /// The fault of any of that work, and [`Error::Capture`] if this thread is capturing.
    #[doc(alias = "cuCtxSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        stack::refuse_in_capture("waiting for a context")?;
        self.after_wait(self.drain())
    }

    /// [`synchronize`](Self::synchronize), also from inside a capture.
    pub(crate) fn drain(&self) -> Result<()> {
        let bound = self.bind()?;
        let mut state = self.state();
        state.timelines.send_held(&bound)?;
        let unfinished = state.timelines.unfinished();
        if state.has_captures() {
            drop(state);
            return unfinished.into_iter().try_for_each(|stamp| self.wait(stamp));
        }
        let quarantined = std::mem::take(&mut state.quarantined);
        state.synchronizing += 1;
        drop(state);

        // SAFETY: takes no pointer.
        let waited = unsafe { call!(bound, cuCtxSynchronize()) };

        let mut state = self.state();
        state.synchronizing -= 1;
        self.synchronized().notify_all();
        if waited.is_err() {
            state.quarantined.extend(quarantined);
            return waited;
        }
        quarantined.into_iter().for_each(|id| _ = state.recycle(id));
        drop(state);
        self.completed(&bound, &unfinished);
        Ok(())
    }

    /// Waits for one piece of work.
    pub(crate) fn wait(&self, stamp: Stamp) -> Result<()> {
        let bound = self.bind()?;
        let mut state = self.state();
        if state.timelines.is_complete(stamp) {
            return Ok(());
        }
        // Any other stream could be dropped by its owner while we wait, but its event cannot.
        if stamp.timeline == TimelineId::DEFAULT
            || stack::target(self).is_ok_and(|target| target.timeline == stamp.timeline)
        {
            drop(state);
            return self.wait_for_timeline(&bound, stamp.timeline);
        }
        let (event, covered) = state.timelines.event_after(&bound, stamp)?;
        drop(state);
        // SAFETY: the event lives as long as the context. Recording it again meanwhile only makes it later.
        self.after_wait(unsafe { call!(bound, cuEventSynchronize(event)) })?;
        self.completed(&bound, &[covered]);
        Ok(())
    }

    /// Waits for everything on a timeline that the caller keeps open.
    pub(crate) fn wait_for_timeline(&self, bound: &Bound<'_>, timeline: TimelineId) -> Result<()> {
        let mut state = self.state();
        if state.capture(timeline).is_some() {
            return Err(Error::capture("a stream that records a graph cannot be waited for"));
        }
        state.timelines.send_held(bound)?;
        let (stream, latest) = (state.timelines.stream(timeline), state.timelines.latest(timeline));
        drop(state);
        // SAFETY: the caller keeps the timeline open.
        self.after_wait(unsafe { call!(bound, cuStreamSynchronize(stream)) })?;
        self.completed(bound, &[latest]);
        Ok(())
    }

    /// Notes that work was seen to be complete, and releases what only that work kept.
    pub(crate) fn completed(&self, bound: &Bound<'_>, stamps: &[Stamp]) {
        let mut state = self.state();
        stamps.iter().for_each(|&stamp| state.timelines.set_complete(stamp));
        let finished = state.take_finished(false);
        drop(state);
        finished.into_iter().for_each(|backing| backing.release(bound.api()));
    }

    /// Waits for the work that the host's access to a held slot would conflict with.
    pub(crate) fn wait_for_slot(&self, id: SlotId, access: Access) -> Result<()> {
        self.wait_for_part(id, access, Part::WHOLE)
    }

    fn wait_for_part(&self, id: SlotId, access: Access, part: Part) -> Result<()> {
        self.usable()?;
        let state = self.state();
        state.timelines.held.check_intact()?;
        let pending =
            state.slots[id].history.conflicts(access, part).filter(|&stamp| !state.timelines.is_complete(stamp));
        let pending: SmallVec<[Stamp; 4]> = pending.collect();
        drop(state);
        pending.into_iter().try_for_each(|stamp| self.wait(stamp))
    }
}

/// The host's access to memory that the device can reach too: invariant 4 holds while it lives.
///
/// Dropping it takes no lock, so a host callback may do that.
pub(crate) struct HostGuard<'r> {
    _token: Arc<()>,
    _resource: PhantomData<&'r Resource>,
}

impl Resource {
    /// Shuts out conflicting work, then waits for what is already under way in the part that the host will touch.
    ///
    /// For a write the caller borrows the owner exclusively. So only readers share a token, and any other was forgotten.
    pub(crate) fn guard(&self, access: Access, part: Part) -> Result<HostGuard<'_>> {
        self.context().usable()?;
        let mut state = self.context().state();
        let host = &mut state.slots[self.slot()].host;
        let shared = host.take().filter(|(held, _)| access.max(*held) == Access::Read);
        let token = shared.and_then(|(_, token)| token.upgrade()).unwrap_or_default();
        *host = Some((access, Arc::downgrade(&token)));
        drop(state);
        self.context().wait_for_part(self.slot(), access, part)?;
        Ok(HostGuard { _token: token, _resource: PhantomData })
    }
}
