//! Events.

use crate::error::{Check, Outcome};
use crate::reset::Kind;
use crate::runtime::{Runtime, address, functions, required};
use crate::*;

impl Runtime {
    /// # Safety
    ///
    /// `event` is null or writable.
    unsafe fn create_event(&self, event: *mut cudaEvent_t, flags: u32) -> Outcome {
        required(event)?;
        // SAFETY: the caller's promise.
        unsafe { self.cuEventCreate(event, flags).check().map(|()| self.note(Kind::Event, address(*event))) }
    }
}

functions! {
    api = bound;

    /// A new event that can be timed.
    fn cudaEventCreate(event: *mut cudaEvent_t) { api.create_event(event, cudaEventDefault) }

    /// A new event with flags such as [`cudaEventDisableTiming`].
    fn cudaEventCreateWithFlags(event: *mut cudaEvent_t, flags: u32) { api.create_event(event, flags) }

    /// Destroys an event, also one that is pending.
    fn cudaEventDestroy(event: cudaEvent_t) { api.destroy(Kind::Event, address(event)).check() }

    /// Makes an event stand for the work that a stream has now.
    fn cudaEventRecord(event: cudaEvent_t, stream: cudaStream_t) { api.cuEventRecord(event, stream).check() }

    /// [`cudaEventRecord`]; with [`cudaEventRecordExternal`], a capture records it as a node.
    fn cudaEventRecordWithFlags(event: cudaEvent_t, stream: cudaStream_t, flags: u32) {
        api.cuEventRecordWithFlags(event, stream, flags).check()
    }

    /// Waits for an event's work.
    fn cudaEventSynchronize(event: cudaEvent_t) { api.cuEventSynchronize(event).check() }

    /// Fails with [`cudaErrorNotReady`] until an event's work is done.
    fn cudaEventQuery(event: cudaEvent_t) { api.cuEventQuery(event).check() }

    /// The milliseconds between two events that are both done.
    fn cudaEventElapsedTime(ms: *mut f32, start: cudaEvent_t, end: cudaEvent_t) {
        required(ms)?;
        match api.version() >= (12, 8) {
            true => api.cuEventElapsedTime(ms, start, end).check(),
            false => api.cuEventElapsedTime_v1(ms, start, end).check(),
        }
    }

    /// A handle by which another process can open an event made with [`cudaEventInterprocess`].
    fn cudaIpcGetEventHandle(handle: *mut cudaIpcEventHandle_t, event: cudaEvent_t) {
        api.cuIpcGetEventHandle(handle, event).check()
    }

    /// Opens another process's event.
    fn cudaIpcOpenEventHandle(event: *mut cudaEvent_t, handle: cudaIpcEventHandle_t) {
        required(event)?;
        api.cuIpcOpenEventHandle(event, handle).check().map(|()| api.note(Kind::Event, address(*event)))
    }
}
