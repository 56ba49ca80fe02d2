//! Events.

use super::graph::Action;
use super::queue::{Point, Work, relieve, run_until};
use super::state::{Handle, State, state, this_thread};
use super::stream::submit;
use super::{Result, require, valid};
use crate::emulator::ffi::{Out, exports};
use cuda_sys::*;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub(super) struct Event {
    pub(super) context: Handle,
    pub(super) maker: Handle,
    is_timed: bool,
    mark: Mark,
}

/// What the last recording left.
#[derive(Clone)]
enum Mark {
    Never,
    At(Point, Arc<OnceLock<Instant>>),
    /// A capture, and the nodes that stand for the event in it.
    Captured(Handle, Vec<usize>),
}

impl State {
    fn event(&mut self, handle: Handle) -> Result<&mut Event> {
        let context = self.events.get(handle)?.context;
        self.healthy(context)?;
        self.events.get(handle)
    }

    /// Records an event on a stream that is not capturing.
    pub(super) fn record_event(&mut self, event: Handle, stream: Handle) -> Result {
        let time = Arc::new(OnceLock::new());
        let point = self.enqueue(stream, Work::Stamp(Arc::clone(&time)));
        self.event(event).map(|event| event.mark = Mark::At(point, time))
    }

    pub(super) fn recorded_point(&self, event: Handle) -> Option<Point> {
        if let Mark::At(point, _) = self.events.0.get(&event)?.mark { Some(point) } else { None }
    }

    /// The point that the host waits for, if the event was ever recorded.
    fn point_to_await(&mut self, handle: Handle) -> Result<Option<Point>> {
        match self.event(handle)?.mark {
            Mark::Never => Ok(None),
            Mark::At(point, _) => self.check_unsafe_call().map(|()| Some(point)),
            Mark::Captured(capture, _) => Err(self.invalidate(capture, CUDA_ERROR_CAPTURED_EVENT)),
        }
    }
}

exports! {
    cuEventCreate, cuEventDestroy_v2, cuEventRecord, cuEventRecordWithFlags, cuEventQuery, cuEventSynchronize,
    cuEventElapsedTime_v2 | cuEventElapsedTime, cuStreamWaitEvent,
}

fn cuEventCreate(out: Out<Handle>, flags: u32) -> Result {
    let (out, mut state) = (out.required()?, state());
    require(flags & CU_EVENT_INTERPROCESS == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    valid(flags & !(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING) == 0)?;
    let is_timed = flags & CU_EVENT_DISABLE_TIMING == 0;
    let event = Event { context: state.current()?, maker: this_thread(), is_timed, mark: Mark::Never };
    out.set(state.events.add(event))
}

fn cuEventDestroy_v2(event: Handle) -> Result {
    let mut state = state();
    state.event(event)?;
    state.events.remove(event).map(drop)
}

fn cuEventRecord(event: Handle, stream: Handle) -> Result {
    let mut state = state();
    let (stream, context) = state.usable_stream(stream)?;
    require(state.event(event)?.context == context, CUDA_ERROR_INVALID_HANDLE)?;
    match state.streams.get(stream)?.capture.clone() {
        Some((capture, nodes)) => {
            state.event(event)?.mark = state.valid_capture(capture).map(|_| Mark::Captured(capture, nodes))?
        }
        None => state.record_event(event, stream)?,
    }
    let end = state.end_of(stream);
    relieve(state, end);
    Ok(())
}

fn cuEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) -> Result {
    if flags == 0 { cuEventRecord(event, stream) } else { capture_external(stream, event, flags, Action::Record) }
}

/// Makes a recording or a wait a node, where it would otherwise only shape the graph.
fn capture_external(stream: Handle, event: Handle, flags: u32, action: fn(Handle) -> Action) -> Result {
    let mut state = state();
    valid(flags == CU_EVENT_RECORD_EXTERNAL)?;
    let (stream, _) = state.usable_stream(stream)?;
    state.event(event)?;
    state.capture(stream, action(event))
}

fn cuEventQuery(event: Handle) -> Result {
    let mut state = state();
    state.point_to_await(event)?.map_or(Ok(()), |point| state.poll(point))
}

fn cuEventSynchronize(event: Handle) -> Result {
    let mut state = state();
    let Some(point) = state.point_to_await(event)? else { return Ok(()) };
    let context = state.event(event)?.context;
    run_until(state, point).healthy(context).map(drop)
}

fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) -> Result {
    let mut state = state();
    let mut time_of = |event| match state.event(event)? {
        Event { is_timed: true, mark: Mark::At(point, time), .. } => {
            let (point, time) = (*point, time.get().copied());
            time.ok_or_else(|| state.poll(point).err().unwrap_or(CUDA_ERROR_NOT_READY))
        }
        _ => Err(CUDA_ERROR_INVALID_HANDLE),
    };
    let (start, end) = match (time_of(start), time_of(end)) {
        (Err(CUDA_ERROR_NOT_READY), Err(code)) => return Err(code),
        (start, end) => (start?, end?),
    };
    milliseconds.set(1000.0 * (end.duration_since(start).as_secs_f32() - start.duration_since(end).as_secs_f32()))
}

fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Result {
    if flags != 0 {
        return capture_external(stream, event, flags, Action::Await);
    }
    let mut state = state();
    let (stream, _) = state.usable_stream(stream)?;
    let capture = state.streams.get(stream)?.capture.as_ref().map(|(capture, _)| *capture);
    match (state.events.get(event)?.mark.clone(), capture) {
        (Mark::Never, _) => Ok(()),
        (Mark::At(point, _), None) => submit(state, stream, Work::Wait(point)),
        (Mark::At(..), Some(capture)) => Err(state.invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)),
        (Mark::Captured(capture, nodes), _) => state.join_capture(stream, capture, nodes),
    }
}
