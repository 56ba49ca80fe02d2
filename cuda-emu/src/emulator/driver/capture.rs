//! Stream capture and its rules.

use super::graph::{Graph, Node};
use super::queue::Work;
use super::state::{Handle, State, state, this_thread};
use super::{IS_DOOMED, Result, require, valid};
use crate::emulator::ffi::{Null, Out, exports};
use cuda_sys::*;
use std::cell::Cell;

pub(super) struct Capture {
    pub(super) context: Handle,
    pub(super) thread: Handle,
    /// The null stream cannot be used then.
    pub(super) has_blocking_stream: bool,
    origin: Handle,
    mode: CUstreamCaptureMode,
    is_invalid: bool,
    nodes: Vec<Node>,
}

thread_local! {
    static THREAD_MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

impl State {
    /// Spoils a capture, and passes on the error that says why.
    pub(super) fn invalidate(&mut self, capture: Handle, code: CUresult) -> CUresult {
        self.captures.0.entry(capture).and_modify(|capture| capture.is_invalid = true);
        code
    }

    /// Fails with `code` if any capture `conflicts` with the call, and spoils each one that does.
    pub(super) fn forbid_captures(&mut self, conflicts: impl Fn(&Capture) -> bool, code: CUresult) -> Result {
        let mut outcome = Ok(());
        for capture in self.captures.0.values_mut().filter(|capture| conflicts(capture)) {
            capture.is_invalid = true;
            outcome = Err(code);
        }
        outcome
    }

    /// For calls that a capturing stream cannot take.
    pub(super) fn forbid_while_capturing(&mut self, stream: Handle) -> Result {
        match self.streams.get(stream)?.capture {
            Some((capture, _)) => Err(self.invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)),
            None => Ok(()),
        }
    }

    /// For calls that act at once and would be missing from a graph, such as allocating and waiting.
    pub(super) fn check_unsafe_call(&mut self) -> Result {
        let (mode, thread) = (THREAD_MODE.get(), this_thread());
        let conflicts = |capture: &Capture| match (mode, capture.mode) {
            (CU_STREAM_CAPTURE_MODE_RELAXED, _) | (_, CU_STREAM_CAPTURE_MODE_RELAXED) => false,
            (CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL) => true,
            _ => capture.thread == thread,
        };
        self.forbid_captures(conflicts, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
    }

    pub(super) fn valid_capture(&mut self, handle: Handle) -> Result<&mut Capture> {
        let capture = self.captures.get(handle).map_err(|_| CUDA_ERROR_CAPTURED_EVENT)?;
        require(!capture.is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED).map(|()| capture)
    }

    pub(super) fn capture_work(&mut self, stream: Handle, work: Work) -> Result {
        let (handle, after) = self.streams.get(stream)?.capture.clone().ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
        let nodes = &mut self.valid_capture(handle)?.nodes;
        let index = nodes.len();
        nodes.push(Node { work, after });
        self.streams.get(stream).map(|stream| stream.capture = Some((handle, vec![index])))
    }

    /// A stream that waits for a captured event becomes part of the capture.
    pub(super) fn join_capture(&mut self, handle: Handle, capture: Handle, nodes: Vec<usize>) -> Result {
        let context = self.valid_capture(capture)?.context;
        if self.healthy(context)?.null_stream == handle {
            return Err(self.invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
        }
        let stream = self.streams.get(handle)?;
        let (own, after) = stream.capture.get_or_insert((capture, Vec::new()));
        let (own, is_blocking) = (*own, !stream.is_non_blocking);
        if own != capture {
            self.invalidate(own, CUDA_ERROR_STREAM_CAPTURE_MERGE);
            return Err(self.invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
        }
        after.extend(nodes);
        after.sort_unstable();
        after.dedup();
        self.valid_capture(capture).map(|capture| capture.has_blocking_stream |= is_blocking)
    }

    pub(super) fn abandon_capture_begun_on(&mut self, stream: Handle) {
        if let Some((&handle, _)) = self.captures.0.iter().find(|(_, capture)| capture.origin == stream) {
            drop(self.end_capture(handle));
        }
    }

    fn end_capture(&mut self, handle: Handle) -> Result<Capture> {
        for stream in self.streams.0.values_mut() {
            stream.capture.take_if(|(capture, _)| *capture == handle);
        }
        self.captures.remove(handle)
    }

    fn capture_status(&mut self, handle: Handle) -> Result<(CUstreamCaptureStatus, Handle)> {
        let (stream, context) = self.stream(handle)?;
        let is_barred =
            self.captures.0.values().any(|capture| capture.context == context && capture.has_blocking_stream);
        require(!(is_barred && self.healthy(context)?.null_stream == stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)?;
        let Some((capture, _)) = self.streams.get(stream)?.capture else {
            return Ok((CU_STREAM_CAPTURE_STATUS_NONE, 0));
        };
        let is_valid = self.valid_capture(capture).is_ok();
        Ok((if is_valid { CU_STREAM_CAPTURE_STATUS_ACTIVE } else { CU_STREAM_CAPTURE_STATUS_INVALIDATED }, capture))
    }
}

exports! {
    cuStreamBeginCapture_v2, cuStreamEndCapture, cuStreamIsCapturing, cuStreamGetCaptureInfo_v2,
    cuStreamGetCaptureInfo_v3, cuThreadExchangeStreamCaptureMode,
}

fn cuStreamBeginCapture_v2(handle: Handle, mode: CUstreamCaptureMode) -> Result {
    let mut state = state();
    let (origin, context) = state.stream(handle)?;
    valid(mode.0 <= CU_STREAM_CAPTURE_MODE_RELAXED.0)?;
    require(state.healthy(context)?.null_stream != origin, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)?;
    let stream = state.streams.get(origin)?;
    require(stream.capture.is_none(), CUDA_ERROR_ILLEGAL_STATE)?;
    let (thread, has_blocking_stream) = (this_thread(), !stream.is_non_blocking);
    let capture = Capture { context, thread, has_blocking_stream, origin, mode, is_invalid: false, nodes: Vec::new() };
    let capture = state.captures.add(capture);
    state.streams.get(origin).map(|stream| stream.capture = Some((capture, Vec::new())))
}

fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Result {
    let mut state = state();
    graph.set_if_wanted(0);
    let (stream, _) = state.stream(stream)?;
    let (handle, last) = state.streams.get(stream)?.capture.clone().ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
    if state.captures.get(handle)?.origin != stream {
        return Err(state.invalidate(handle, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED));
    }
    let capture = state.end_capture(handle)?;
    let may_end = capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.thread == this_thread();
    require(may_end, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)?;
    require(!capture.is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)?;

    // Every node leads to the origin's last ones exactly if no other node is a dead end.
    let mut is_followed = vec![false; capture.nodes.len()];
    capture.nodes.iter().flat_map(|node| &node.after).chain(&last).for_each(|&index| is_followed[index] = true);
    require(!is_followed.contains(&false), CUDA_ERROR_STREAM_CAPTURE_UNJOINED)?;
    if graph.is_null() || IS_DOOMED.get() {
        return Ok(());
    }
    graph.set(state.graphs.add(Graph::new(capture.nodes)))
}

fn cuStreamIsCapturing(stream: Handle, status: Out<CUstreamCaptureStatus>) -> Result {
    status.set(state().capture_status(stream)?.0)
}

fn cuStreamGetCaptureInfo_v2(
    stream: Handle,
    status: Out<CUstreamCaptureStatus>,
    id: Out<u64>,
    graph: Out<Handle>,
    nodes: Out<usize>,
    count: Out<usize>,
) -> Result {
    let (found, capture) = state().capture_status(stream)?;
    // A graph that is still being captured has no handle.
    let wants_graph = !(graph.is_null() && nodes.is_null() && count.is_null());
    require(!wants_graph || found != CU_STREAM_CAPTURE_STATUS_ACTIVE, CUDA_ERROR_NOT_SUPPORTED)?;
    id.set_if_wanted(capture as u64);
    status.set(found)
}

fn cuStreamGetCaptureInfo_v3(
    stream: Handle,
    status: Out<CUstreamCaptureStatus>,
    id: Out<u64>,
    graph: Out<Handle>,
    nodes: Out<usize>,
    _edges: usize,
    count: Out<usize>,
) -> Result {
    cuStreamGetCaptureInfo_v2(stream, status, id, graph, nodes, count)
}

fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut CUstreamCaptureMode>) -> Result {
    let mode = mode.ok_or(Null)?;
    valid(mode.0 <= CU_STREAM_CAPTURE_MODE_RELAXED.0).map(|()| *mode = THREAD_MODE.replace(*mode))
}
