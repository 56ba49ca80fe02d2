//! Adding nodes of each type, and changing them in a graph or in an executable one.

use super::conditional::conditional;
use super::edges::{EdgeData, ordinary};
use super::executable::set_step;
use super::{Action, node_handle};
use crate::emulator::driver::copy::{Copy3d, fill_of, transfer_of};
use crate::emulator::driver::launch::KernelNode;
use crate::emulator::driver::queue::Work;
use crate::emulator::driver::state::{Handle, state};
use crate::emulator::driver::{Result, valid};
use crate::emulator::ffi::{Array, Null, Out, exports};
use cuda_sys::*;
use std::sync::Arc;

exports! {
    cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2,
    cuGraphAddMemcpyNode, cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams,
    cuGraphAddMemsetNode, cuGraphMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, cuGraphMemsetNodeGetParams,
    cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams, cuGraphHostNodeGetParams,
    cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent,
    cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent,
    cuGraphAddChildGraphNode, cuGraphChildGraphNodeGetGraph, cuGraphAddEmptyNode, cuGraphAddMemAllocNode,
    cuGraphAddMemFreeNode, cuGraphAddNode, cuGraphAddNode_v2, cuGraphNodeSetParams, cuGraphExecNodeSetParams,
}

/// The action is made last, since making it can allocate.
fn add(
    out: Out<Handle>,
    graph: Handle,
    after: Array<Handle>,
    count: usize,
    action: impl FnOnce() -> Result<Action>,
) -> Result {
    let (out, after) = (out.required()?, state().indices_in(graph, after.first(count)?)?);
    let action = action()?;
    out.set(node_handle(graph, state().add_node(graph, action, after)?))
}

fn set(node: Handle, action: Action) -> Result {
    let mut state = state();
    let node = state.node(node)?;
    valid(node.action.kind() == action.kind()).map(|()| node.action = action)
}

/// A `CUDA_HOST_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
struct HostNode(Option<extern "C" fn(usize)>, usize);

fn kernel(parameters: Option<&KernelNode>) -> Result<Action> {
    Ok(Action::Work(Work::Kernel(Arc::new(parameters.ok_or(Null)?.launch()?))))
}

fn copy(parameters: Option<&Copy3d>) -> Result<Action> {
    Ok(Action::Work(Work::Transfer(Arc::new(transfer_of(parameters.ok_or(Null)?)?))))
}

fn fill(parameters: Option<&CUDA_MEMSET_NODE_PARAMS>) -> Result<Action> {
    let &CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } = parameters.ok_or(Null)?;
    valid(matches!(elementSize, 1 | 2 | 4))?;
    let fill = fill_of(&state(), dst as usize, pitch, &value.to_le_bytes()[..elementSize as usize], width, height)?;
    Ok(Action::Work(Work::Fill(Arc::new(fill.ok_or(Null)?))))
}

fn host(parameters: Option<&HostNode>) -> Result<Action> {
    let &HostNode(function, data) = parameters.ok_or(Null)?;
    Ok(Action::Work(Work::HostFunction(function.ok_or(Null)?, data)))
}

fn record(event: Handle) -> Result<Action> {
    state().events.get(event).map(|_| Action::Record(event))
}

fn wait(event: Handle) -> Result<Action> {
    state().events.get(event).map(|_| Action::Await(event))
}

fn child(graph: Handle) -> Result<Action> {
    state().clone_graph(graph).map(Action::Child)
}

fn allocation(parameters: Option<&mut CUDA_MEM_ALLOC_NODE_PARAMS>) -> Result<Action> {
    let parameters = parameters.ok_or(Null)?;
    valid(parameters.poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    valid(parameters.poolProps.location.type_ == CU_MEM_LOCATION_TYPE_DEVICE)?;
    let region = state().reserve_for_graph(parameters.bytesize)?;
    parameters.dptr = region.start as u64;
    Ok(Action::Allocate(region))
}

fn free(address: usize) -> Result<Action> {
    Ok(Action::Free(state().graph_region(address).ok_or(Null)?))
}

/// The three functions of a type of node. Those for copies and fills also take a context, which changes nothing here.
macro_rules! node_functions {
    ($($action:ident($parameters:ty): $add:ident, $set:ident, $set_step:ident;)*) => {$(
        fn $add(out: Out<Handle>, graph: Handle, after: Array<Handle>, count: usize, parameters: $parameters) -> Result {
            add(out, graph, after, count, || $action(parameters))
        }

        fn $set(node: Handle, parameters: $parameters) -> Result {
            set(node, $action(parameters)?)
        }

        fn $set_step(executable: Handle, node: Handle, parameters: $parameters) -> Result {
            set_step(executable, node, $action(parameters)?)
        }
    )*};
}

node_functions! {
    kernel(Option<&KernelNode>): cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2;
    copy(Option<&Copy3d>): cuGraphAddMemcpyNode, cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams;
    fill(Option<&CUDA_MEMSET_NODE_PARAMS>): cuGraphAddMemsetNode, cuGraphMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams;
    host(Option<&HostNode>): cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams;
    record(Handle): cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent;
    wait(Handle): cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent;
}

fn cuGraphMemsetNodeGetParams(node: Handle, parameters: Out<CUDA_MEMSET_NODE_PARAMS>) -> Result {
    let Action::Work(Work::Fill(fill)) = state().node(node)?.action.clone() else { return Err(Null.into()) };
    let (place, size) = (fill.to.place, fill.pattern.len());
    parameters.set(CUDA_MEMSET_NODE_PARAMS {
        dst: place.address as u64,
        pitch: place.row_pitch,
        value: fill.pattern.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte)),
        elementSize: size as u32,
        width: fill.extent.width / size,
        height: fill.extent.rows,
    })
}

fn cuGraphHostNodeGetParams(node: Handle, parameters: Out<HostNode>) -> Result {
    let Action::Work(Work::HostFunction(function, data)) = state().node(node)?.action else { return Err(Null.into()) };
    parameters.set(HostNode(Some(function), data))
}

fn cuGraphAddChildGraphNode(
    out: Out<Handle>,
    graph: Handle,
    after: Array<Handle>,
    count: usize,
    inner: Handle,
) -> Result {
    add(out, graph, after, count, || child(inner))
}

fn cuGraphChildGraphNodeGetGraph(node: Handle, graph: Out<Handle>) -> Result {
    let Action::Child(child) = state().node(node)?.action else { return Err(Null.into()) };
    graph.set(child)
}

fn cuGraphAddEmptyNode(out: Out<Handle>, graph: Handle, after: Array<Handle>, count: usize) -> Result {
    add(out, graph, after, count, || Ok(Action::Work(Work::Nothing)))
}

fn cuGraphAddMemAllocNode(
    out: Out<Handle>,
    graph: Handle,
    after: Array<Handle>,
    count: usize,
    parameters: Option<&mut CUDA_MEM_ALLOC_NODE_PARAMS>,
) -> Result {
    add(out, graph, after, count, || allocation(parameters))
}

fn cuGraphAddMemFreeNode(
    out: Out<Handle>,
    graph: Handle,
    after: Array<Handle>,
    count: usize,
    address: usize,
) -> Result {
    add(out, graph, after, count, || free(address))
}

/// The action of a node that owns nothing, and so can be changed.
fn plain(parameters: &CUgraphNodeParams) -> Result<Action> {
    let member = &parameters.__bindgen_anon_1;
    // SAFETY: the type says which member is set, and each starts with the fields of the struct that it is read as.
    unsafe {
        match parameters.type_ {
            CU_GRAPH_NODE_TYPE_KERNEL => kernel((&raw const member.kernel).cast::<KernelNode>().as_ref()),
            CU_GRAPH_NODE_TYPE_MEMCPY => copy((&raw const member.memcpy.copyParams).cast::<Copy3d>().as_ref()),
            CU_GRAPH_NODE_TYPE_MEMSET => fill((&raw const member.memset).cast::<CUDA_MEMSET_NODE_PARAMS>().as_ref()),
            CU_GRAPH_NODE_TYPE_HOST => host((&raw const member.host).cast::<HostNode>().as_ref()),
            CU_GRAPH_NODE_TYPE_EVENT_RECORD => record(member.eventRecord.event as Handle),
            CU_GRAPH_NODE_TYPE_WAIT_EVENT => wait(member.eventWait.event as Handle),
            CU_GRAPH_NODE_TYPE_EMPTY => Ok(Action::Work(Work::Nothing)),
            _ => Err(CUDA_ERROR_NOT_SUPPORTED),
        }
    }
}

fn cuGraphAddNode(
    out: Out<Handle>,
    graph: Handle,
    after: Array<Handle>,
    count: usize,
    parameters: Option<&mut CUgraphNodeParams>,
) -> Result {
    let parameters = parameters.ok_or(Null)?;
    // SAFETY: as in `plain`.
    add(out, graph, after, count, || unsafe {
        let member = &mut parameters.__bindgen_anon_1;
        match parameters.type_ {
            CU_GRAPH_NODE_TYPE_GRAPH if member.graph.ownership.0 == 0 => child(member.graph.graph as Handle),
            CU_GRAPH_NODE_TYPE_MEM_ALLOC => {
                allocation((&raw mut member.alloc).cast::<CUDA_MEM_ALLOC_NODE_PARAMS>().as_mut())
            }
            CU_GRAPH_NODE_TYPE_MEM_FREE => free(member.free.dptr as usize),
            CU_GRAPH_NODE_TYPE_CONDITIONAL => conditional(graph, &mut member.conditional),
            _ => plain(parameters),
        }
    })
}

fn cuGraphAddNode_v2(
    out: Out<Handle>,
    graph: Handle,
    after: Array<Handle>,
    data: Array<EdgeData>,
    count: usize,
    parameters: Option<&mut CUgraphNodeParams>,
) -> Result {
    ordinary(&data, count).and_then(|()| cuGraphAddNode(out, graph, after, count, parameters))
}

fn cuGraphNodeSetParams(node: Handle, parameters: Option<&CUgraphNodeParams>) -> Result {
    set(node, plain(parameters.ok_or(Null)?)?)
}

fn cuGraphExecNodeSetParams(executable: Handle, node: Handle, parameters: Option<&CUgraphNodeParams>) -> Result {
    set_step(executable, node, plain(parameters.ok_or(Null)?)?)
}
