//! The functions of streams.

use super::context::GREATEST_PRIORITY;
use super::graph::Action;
use super::queue::{Point, Stream, Work, relieve, run_until};
use super::state::{Handle, Locked, State, state, this_thread};
use super::{Result, require, valid};
use crate::emulator::ffi::{Array, Null, Out, exports};
use cuda_sys::*;

const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

impl State {
    /// Resolves the names of the default streams, and gives the stream with its context.
    pub(super) fn stream(&mut self, handle: Handle) -> Result<(Handle, Handle)> {
        if handle > PER_THREAD {
            let stream = self.streams.get(handle)?;
            return require(!stream.is_destroyed, CUDA_ERROR_INVALID_HANDLE).map(|()| (handle, stream.context));
        }
        let context = self.current()?;
        if handle <= LEGACY {
            return Ok((self.healthy(context)?.null_stream, context));
        }
        let known = self.healthy(context)?.per_thread_streams.get(&this_thread()).copied();
        let stream = known.unwrap_or_else(|| self.streams.add(Stream::built_in(context)));
        self.healthy(context)?.per_thread_streams.insert(this_thread(), stream);
        Ok((stream, context))
    }

    /// A stream that is about to be given work or waited for.
    pub(super) fn usable_stream(&mut self, handle: Handle) -> Result<(Handle, Handle)> {
        let (stream, context) = self.stream(handle)?;
        self.healthy(context)?;
        if handle <= LEGACY {
            self.forbid_captures(
                |c| c.context == context && c.has_blocking_stream,
                CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
            )?;
        }
        Ok((stream, context))
    }

    /// The same for kernels and copies, whose stream must be of the current context.
    pub(super) fn current_stream(&mut self, handle: Handle) -> Result<(Handle, Handle)> {
        let (current, (stream, context)) = (self.current()?, self.usable_stream(handle)?);
        require(context == current, CUDA_ERROR_INVALID_CONTEXT).map(|()| (stream, context))
    }

    /// The end of a stream's work, for a wait or a query.
    fn end_to_await(&mut self, handle: Handle) -> Result<(Point, Handle)> {
        let (stream, context) = self.usable_stream(handle)?;
        self.forbid_while_capturing(stream)?;
        self.check_unsafe_call()?;
        if handle <= LEGACY {
            self.order_with_null_stream(stream);
        }
        Ok((self.end_of(stream), context))
    }

    /// Says "not ready" and starts the work, so that polling ends.
    pub(super) fn poll(&mut self, point: Point) -> Result {
        if self.has_reached(point) {
            return Ok(());
        }
        self.start_in_background(point);
        Err(CUDA_ERROR_NOT_READY)
    }
}

/// Gives work to a stream, or to its capture.
pub(super) fn submit(mut state: Locked, stream: Handle, work: Work) -> Result {
    if state.streams.get(stream)?.capture.is_some() {
        return state.capture(stream, Action::Work(work));
    }
    let end = state.enqueue(stream, work);
    relieve(state, end);
    Ok(())
}

exports! {
    cuStreamCreate, cuStreamCreateWithPriority, cuStreamDestroy_v2, cuStreamGetPriority, cuStreamGetFlags,
    cuStreamGetId, cuStreamGetCtx, cuStreamGetDevice, cuStreamQuery, cuStreamSynchronize, cuLaunchHostFunc,
    cuStreamAddCallback, cuStreamSetAttribute, cuStreamGetAttribute, cuStreamCopyAttributes,
}

fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Result {
    cuStreamCreateWithPriority(stream, flags, 0)
}

fn cuStreamCreateWithPriority(out: Out<Handle>, flags: u32, priority: i32) -> Result {
    let (out, mut state) = (out.required()?, state());
    valid(flags <= CU_STREAM_NON_BLOCKING)?;
    let stream = Stream {
        maker: Some(this_thread()),
        is_non_blocking: flags == CU_STREAM_NON_BLOCKING,
        priority: priority.clamp(GREATEST_PRIORITY, 0),
        ..Stream::built_in(state.current()?)
    };
    out.set(state.streams.add(stream))
}

fn cuStreamDestroy_v2(handle: Handle) -> Result {
    require(handle > PER_THREAD, CUDA_ERROR_INVALID_HANDLE)?;
    let mut state = state();
    let (_, context) = state.stream(handle)?;
    state.healthy(context)?;
    state.abandon_capture_begun_on(handle);
    let stream = state.streams.get(handle)?;
    stream.is_destroyed = true;
    if stream.done == stream.submitted {
        return state.streams.remove(handle).map(drop);
    }
    // Nobody can wait for the stream any more, and its work must not pile up.
    let end = state.end_of(handle);
    state.start_in_background(end);
    Ok(())
}

fn describe<T: Copy>(handle: Handle, out: Out<T>, fact: impl FnOnce(Handle, &Stream) -> T) -> Result {
    let mut state = state();
    let (handle, _) = state.stream(handle)?;
    out.set(fact(handle, state.streams.get(handle)?))
}

fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) -> Result {
    describe(stream, priority, |_, stream| stream.priority)
}

fn cuStreamGetFlags(stream: Handle, flags: Out<u32>) -> Result {
    describe(stream, flags, |_, stream| stream.is_non_blocking.into())
}

fn cuStreamGetId(stream: Handle, id: Out<u64>) -> Result {
    describe(stream, id, |handle, _| handle as u64)
}

fn cuStreamGetCtx(stream: Handle, context: Out<Handle>) -> Result {
    describe(stream, context, |_, stream| stream.context)
}

fn cuStreamGetDevice(stream: Handle, device: Out<CUdevice>) -> Result {
    describe(stream, device, |_, _| 0)
}

fn is_hint(attribute: CUstreamAttrID) -> bool {
    matches!(attribute, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW | CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY)
}

fn cuStreamSetAttribute(stream: Handle, attribute: CUstreamAttrID, value: Array<u8>) -> Result {
    let mut state = state();
    let (stream, _) = state.stream(stream)?;
    let stream = state.streams.get(stream)?;
    if attribute == CU_STREAM_ATTRIBUTE_PRIORITY {
        stream.priority = i32::from_ne_bytes(value.first(4)?.as_chunks().0[0]).clamp(GREATEST_PRIORITY, 0);
        return Ok(());
    }
    require(is_hint(attribute), CUDA_ERROR_NOT_SUPPORTED)?;
    stream.attributes.insert(attribute.0, value.first(64)?.as_chunks().0[0]);
    Ok(())
}

fn cuStreamGetAttribute(stream: Handle, attribute: CUstreamAttrID, value: Out<u8>) -> Result {
    if attribute == CU_STREAM_ATTRIBUTE_PRIORITY {
        return cuStreamGetPriority(stream, value.cast());
    }
    require(is_hint(attribute), CUDA_ERROR_NOT_SUPPORTED)?;
    describe(stream, value.cast(), |_, stream| stream.attributes.get(&attribute.0).copied().unwrap_or([0; 64]))
}

fn cuStreamCopyAttributes(to: Handle, from: Handle) -> Result {
    let mut state = state();
    let (to, from) = (state.stream(to)?.0, state.stream(from)?.0);
    let copied = state.streams.get(from).map(|from| (from.priority, from.attributes.clone()))?;
    state.streams.get(to).map(|to| (to.priority, to.attributes) = copied)
}

fn cuStreamQuery(stream: Handle) -> Result {
    let mut state = state();
    let (end, _) = state.end_to_await(stream)?;
    state.poll(end)
}

fn cuStreamSynchronize(stream: Handle) -> Result {
    let mut state = state();
    let (end, context) = state.end_to_await(stream)?;
    run_until(state, end).healthy(context).map(drop)
}

fn cuLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(usize)>, data: usize) -> Result {
    let mut state = state();
    let (stream, _) = state.usable_stream(stream)?;
    submit(state, stream, Work::HostFunction(function.ok_or(Null)?, data))
}

fn cuStreamAddCallback(
    handle: Handle,
    function: Option<extern "C" fn(Handle, CUresult, usize)>,
    data: usize,
    flags: u32,
) -> Result {
    let mut state = state();
    let (stream, _) = state.usable_stream(handle)?;
    valid(flags == 0)?;
    state.forbid_while_capturing(stream)?;
    submit(state, stream, Work::Callback(function.ok_or(Null)?, handle, data))
}
