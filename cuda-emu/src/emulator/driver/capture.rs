//! Stream capture and its rules.

use super::graph::{Action, EdgeData, Graph, node_handle, ordinary};
use super::state::{Handle, State, state, this_thread};
use super::{IS_DOOMED, Result, require, valid};
use crate::emulator::ffi::{Array, Null, Out, exports};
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
    graph: Handle,
    /// Not so if the caller brought it.
    owns_graph: bool,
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

    pub(super) fn capture(&mut self, stream: Handle, action: Action) -> Result {
        let (handle, after) = self.streams.get(stream)?.capture.clone().ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
        let graph = self.valid_capture(handle)?.graph;
        let index = self.add_node(graph, action, after)?;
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
            _ = self.end_capture(handle, false);
        }
    }

    /// Whether a capture may end with `last` as the origin's last nodes.
    fn judge_capture(&mut self, handle: Handle, mut last: Vec<usize>) -> Result {
        let &mut Capture { mode, thread, is_invalid, graph, .. } = self.captures.get(handle)?;
        require(
            mode == CU_STREAM_CAPTURE_MODE_RELAXED || thread == this_thread(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
        )?;
        require(!is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)?;
        let nodes = &self.graph(graph)?.nodes;
        let mut is_joined = vec![false; nodes.len()];
        while let Some(index) = last.pop() {
            if !std::mem::replace(&mut is_joined[index], true) {
                last.extend(nodes[index].iter().flat_map(|node| &node.after));
            }
        }
        let members =
            self.streams.0.values().filter_map(|stream| stream.capture.as_ref()).filter(|(of, _)| *of == handle);
        require(members.flat_map(|(_, ends)| ends).all(|&index| is_joined[index]), CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
    }

    /// The graph goes to the caller if it `is_kept`.
    fn end_capture(&mut self, handle: Handle, is_kept: bool) -> Result {
        for stream in self.streams.0.values_mut() {
            stream.capture.take_if(|(capture, _)| *capture == handle);
        }
        let Capture { graph, owns_graph, .. } = self.captures.remove(handle)?;
        match (owns_graph, is_kept) {
            (true, true) => self.graph(graph)?.maker = this_thread(),
            (true, false) => self.remove_graph(graph),
            (false, _) => {}
        }
        Ok(())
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
    cuStreamGetCaptureInfo_v3, cuThreadExchangeStreamCaptureMode, cuStreamBeginCaptureToGraph,
    cuStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies_v2,
}

/// Captures into `graph` after some of its nodes, or else into a new graph.
fn begin(handle: Handle, mode: CUstreamCaptureMode, graph: Option<Handle>, after: &[Handle]) -> Result {
    let mut state = state();
    let (origin, context) = state.stream(handle)?;
    valid(mode.0 <= CU_STREAM_CAPTURE_MODE_RELAXED.0)?;
    require(state.healthy(context)?.null_stream != origin, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)?;
    let stream = state.streams.get(origin)?;
    require(stream.capture.is_none(), CUDA_ERROR_ILLEGAL_STATE)?;
    let (thread, has_blocking_stream, owns_graph) = (this_thread(), !stream.is_non_blocking, graph.is_none());
    let graph = graph.unwrap_or_else(|| state.graphs.add(Graph::default()));
    let after = state.indices_in(graph, after)?;
    let capture = Capture { context, thread, has_blocking_stream, origin, mode, is_invalid: false, graph, owns_graph };
    let capture = state.captures.add(capture);
    state.streams.get(origin).map(|stream| stream.capture = Some((capture, after)))
}

fn cuStreamBeginCapture_v2(stream: Handle, mode: CUstreamCaptureMode) -> Result {
    begin(stream, mode, None, &[])
}

fn cuStreamBeginCaptureToGraph(
    stream: Handle,
    graph: Handle,
    after: Array<Handle>,
    data: Array<EdgeData>,
    count: usize,
    mode: CUstreamCaptureMode,
) -> Result {
    ordinary(&data, count)?;
    begin(stream, mode, Some(graph), after.first(count)?)
}

fn cuStreamEndCapture(stream: Handle, out: Out<Handle>) -> Result {
    let mut state = state();
    out.set_if_wanted(0);
    let (stream, _) = state.stream(stream)?;
    let (handle, last) = state.streams.get(stream)?.capture.clone().ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
    if state.captures.get(handle)?.origin != stream {
        return Err(state.invalidate(handle, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED));
    }
    let verdict = state.judge_capture(handle, last);
    let graph = state.captures.get(handle)?.graph;
    let is_kept = verdict.is_ok() && !out.is_null() && !IS_DOOMED.get();
    state.end_capture(handle, is_kept)?;
    out.set_if_wanted(if is_kept { graph } else { 0 });
    verdict
}

fn cuStreamUpdateCaptureDependencies(stream: Handle, nodes: Array<Handle>, count: usize, flags: u32) -> Result {
    let mut state = state();
    let (stream, _) = state.stream(stream)?;
    let (capture, mut after) = state.streams.get(stream)?.capture.clone().ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
    valid(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES)?;
    let graph = state.valid_capture(capture)?.graph;
    let added = state.indices_in(graph, nodes.first(count)?)?;
    after.retain(|index| flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES && !added.contains(index));
    after.extend(added);
    state.streams.get(stream).map(|stream| stream.capture = Some((capture, after)))
}

fn cuStreamUpdateCaptureDependencies_v2(
    stream: Handle,
    nodes: Array<Handle>,
    data: Array<EdgeData>,
    count: usize,
    flags: u32,
) -> Result {
    ordinary(&data, count).and_then(|()| cuStreamUpdateCaptureDependencies(stream, nodes, count, flags))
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
    let mut state = state();
    let (found, capture) = state.capture_status(stream)?;
    id.set_if_wanted(capture as u64);
    if found == CU_STREAM_CAPTURE_STATUS_ACTIVE {
        let (handle, (stream, _)) = (state.captures.get(capture)?.graph, state.stream(stream)?);
        let stream = state.streams.get(stream)?;
        let after = stream.capture.iter().flat_map(|(_, after)| after);
        stream.dependencies = after.map(|&index| node_handle(handle, index)).collect();
        graph.set_if_wanted(handle);
        nodes.set_if_wanted(stream.dependencies.as_ptr() as usize);
        count.set_if_wanted(stream.dependencies.len());
    }
    status.set(found)
}

fn cuStreamGetCaptureInfo_v3(
    stream: Handle,
    status: Out<CUstreamCaptureStatus>,
    id: Out<u64>,
    graph: Out<Handle>,
    nodes: Out<usize>,
    edges: Out<usize>,
    count: Out<usize>,
) -> Result {
    // A null list stands for ordinary edges wherever it is passed on.
    edges.set_if_wanted(0);
    cuStreamGetCaptureInfo_v2(stream, status, id, graph, nodes, count)
}

fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut CUstreamCaptureMode>) -> Result {
    let mode = mode.ok_or(Null)?;
    valid(mode.0 <= CU_STREAM_CAPTURE_MODE_RELAXED.0).map(|()| *mode = THREAD_MODE.replace(*mode))
}
