//! A loop that the device ends: a conditional node of a graph.

use crate::context::stack;
use crate::error::call;
use crate::graph::Recording;
use crate::{Context, Graph, Result};
use cuda_sys::*;
use std::ptr::{null, null_mut};

/// Submits the work of `start`, and then that of `step` for as long as a condition holds. It does not wait.
///
/// Each closure runs once, as in a [capture](Graph::capture), and gets the condition's handle. A kernel of each passes that
/// to `cudaGraphSetConditional`. Inside a capture the loop becomes part of that graph, so loops nest.
///
/// Not a stable API: it serves `gpuarray`'s `while_loop`, which is released with this crate.
///
/// # Errors
///
/// What the closures returned. The driver must be for CUDA 12.4 or later, and `step` may only launch kernels, fill, and
/// copy on the device.
#[doc(alias = "CU_GRAPH_COND_TYPE_WHILE", alias = "cuGraphConditionalHandleCreate")]
pub fn repeat_while(
    context: &Context,
    start: impl FnOnce(CUgraphConditionalHandle) -> Result<()>,
    step: impl FnOnce(CUgraphConditionalHandle) -> Result<()>,
) -> Result<()> {
    if context.is_capturing() {
        return record(context, start, step);
    }
    let stream = context.current_stream()?;
    let _pushed = stack::push(context, Some(&stream), false)?;
    Graph::capture(|| record(context, start, step))?.launch().map(drop)
}

/// The graph that this thread records, and the nodes that the next one follows.
fn position(context: &Context) -> Result<(CUgraph, Vec<CUgraphNode>)> {
    let (queue, mut graph, mut nodes, mut count) = (context.queue()?, null_mut(), null(), 0);
    let (mut status, stream) = (CU_STREAM_CAPTURE_STATUS_NONE, queue.stream());
    // SAFETY: the pointers are to live locals. The list of nodes lives until the next call on the stream.
    unsafe {
        call!(queue, cuStreamGetCaptureInfo_v2(stream, &mut status, null_mut(), &mut graph, &mut nodes, &mut count))?;
        Ok((graph, (0..count).map(|k| *nodes.add(k)).collect()))
    }
}

fn record(
    context: &Context,
    start: impl FnOnce(CUgraphConditionalHandle) -> Result<()>,
    step: impl FnOnce(CUgraphConditionalHandle) -> Result<()>,
) -> Result<()> {
    let (bound, (graph, _), mut handle) = (context.bind()?, position(context)?, 0);
    // SAFETY: the graph is being recorded, and the pointer is to a live local.
    unsafe { call!(bound, cuGraphConditionalHandleCreate(&mut handle, graph, context.as_raw(), 0, 0)) }?;
    start(handle)?;

    let (mut node, (_, before)) = (null_mut(), position(context)?);
    let mut parameters = CUgraphNodeParams { type_: CU_GRAPH_NODE_TYPE_CONDITIONAL, ..Default::default() };
    let (type_, ctx) = (CU_GRAPH_COND_TYPE_WHILE, context.as_raw());
    parameters.__bindgen_anon_1.conditional =
        CUDA_CONDITIONAL_NODE_PARAMS { handle, type_, size: 1, phGraph_out: null_mut(), ctx };
    // SAFETY: the nodes are the graph's. The driver fills in a list of `size` graphs, which the node owns.
    let body = unsafe {
        call!(bound, cuGraphAddNode_v2(&mut node, graph, before.as_ptr(), null(), before.len(), &mut parameters))?;
        *parameters.__bindgen_anon_1.conditional.phGraph_out
    };

    let stream = context.current_stream()?.stand_in(0)?;
    let pushed = stack::push(context, Some(&stream), true)?;
    // SAFETY: the body is empty, and lives as long as the graph that this thread goes on recording.
    let recording = unsafe { Recording::begin_in(&stream, body) }?;
    step(handle)?;
    let holds = recording.finish()?;
    drop(pushed);

    // The outer graph takes over what the body touched.
    let mut queue = context.queue()?;
    holds.touched.iter().try_for_each(|&(slot, access)| queue.access_slot(slot, access))?;
    drop(queue);
    // That made this branch wait for the others that use the same memory, and the node must wait for them too.
    for earlier in position(context)?.1.into_iter().filter(|earlier| !before.contains(earlier)) {
        // SAFETY: both nodes are in the graph, and the pointers are to live locals.
        unsafe { call!(bound, cuGraphAddDependencies_v1(graph, &earlier, &node, 1)) }?;
    }
    let queue = context.queue()?;
    let (stream, add) = (queue.stream(), CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
    // SAFETY: the node is in the graph that the stream records.
    let joined = unsafe { call!(queue, cuStreamUpdateCaptureDependencies_v1(stream, &mut node, 1, add)) };
    drop(queue);
    joined
}
