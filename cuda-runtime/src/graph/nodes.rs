//! Adding nodes, and changing what they do. Each new node follows `numDependencies` nodes at `pDependencies`.

use super::parameters::line;
use crate::error::Check;
use crate::runtime::{address, functions, get, pointer, put};
use crate::*;
use cuda_sys::CUDA_MEMSET_NODE_PARAMS;

functions! {
    api = bound;

    /// Adds a node of any type. Needs a driver for CUDA 12.2.
    fn cudaGraphAddNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        dependencyData: *const cudaGraphEdgeData, numDependencies: usize, nodeParams: *mut cudaGraphNodeParams<'_>,
    ) {
        let mut raw = get(nodeParams)?.raw(api)?;
        match dependencyData.is_null() {
            true => api.cuGraphAddNode_v1(pGraphNode, graph, pDependencies, numDependencies, &mut raw),
            false => api.cuGraphAddNode(pGraphNode, graph, pDependencies, dependencyData, numDependencies, &mut raw),
        }
        .check()?;
        match raw.type_ {
            cudaGraphNodeTypeMemAlloc => (*nodeParams).alloc.dptr = pointer(raw.__bindgen_anon_1.alloc.dptr),
            cudaGraphNodeTypeConditional => {
                (*nodeParams).conditional.phGraph_out = raw.__bindgen_anon_1.conditional.phGraph_out;
            }
            _ => {}
        }
        Ok(())
    }

    /// Changes a node of any type. Needs a driver for CUDA 12.2.
    fn cudaGraphNodeSetParams(node: cudaGraphNode_t, nodeParams: *const cudaGraphNodeParams<'_>) {
        api.cuGraphNodeSetParams(node, &mut get(nodeParams)?.raw(api)?).check()
    }

    /// A condition for a conditional node, which a kernel sets. Needs a driver for CUDA 12.3.
    fn cudaGraphConditionalHandleCreate(
        pHandle_out: *mut cudaGraphConditionalHandle, graph: cudaGraph_t, defaultLaunchValue: u32, flags: u32,
    ) {
        api.cuGraphConditionalHandleCreate(pHandle_out, graph, api.context, defaultLaunchValue, flags).check()
    }

    /// Adds a launch. The arguments are copied now.
    fn cudaGraphAddKernelNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, pNodeParams: *const cudaKernelNodeParams<'_>,
    ) {
        api.cuGraphAddKernelNode(pGraphNode, graph, pDependencies, numDependencies, &get(pNodeParams)?.raw(api)?).check()
    }

    /// Changes a launch.
    fn cudaGraphKernelNodeSetParams(node: cudaGraphNode_t, pNodeParams: *const cudaKernelNodeParams<'_>) {
        api.cuGraphKernelNodeSetParams(node, &get(pNodeParams)?.raw(api)?).check()
    }

    /// Sets a property of a launch, such as its priority.
    fn cudaGraphKernelNodeSetAttribute(
        hNode: cudaGraphNode_t, attr: cudaKernelNodeAttrID, value: *const cudaKernelNodeAttrValue,
    ) {
        api.cuGraphKernelNodeSetAttribute(hNode, attr, value).check()
    }

    /// A property of a launch.
    fn cudaGraphKernelNodeGetAttribute(
        hNode: cudaGraphNode_t, attr: cudaKernelNodeAttrID, value_out: *mut cudaKernelNodeAttrValue,
    ) {
        api.cuGraphKernelNodeGetAttribute(hNode, attr, value_out).check()
    }

    /// Adds a copy of a box.
    fn cudaGraphAddMemcpyNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, pCopyParams: *const cudaMemcpy3DParms,
    ) {
        let copy = api.describe_3d(&get(pCopyParams)?)?;
        api.cuGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies, &copy, api.context).check()
    }

    /// Adds a copy of a line of bytes.
    fn cudaGraphAddMemcpyNode1D<D, S>(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, dst: *mut D, src: *const S, count: usize, kind: cudaMemcpyKind,
    ) {
        let copy = line(dst, src, count, kind)?;
        api.cuGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies, &copy, api.context).check()
    }

    /// Adds a copy to a variable.
    fn cudaGraphAddMemcpyNodeToSymbol<T>(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, symbol: cudaSymbol<'_>, src: *const T, count: usize, offset: usize, kind: cudaMemcpyKind,
    ) {
        kind.require_device(kind.sides()?.0)?;
        let copy = line(pointer::<u8>(symbol.range(api, offset, count)?), src, count, kind)?;
        api.cuGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies, &copy, api.context).check()
    }

    /// Adds a copy from a variable.
    fn cudaGraphAddMemcpyNodeFromSymbol<T>(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, dst: *mut T, symbol: cudaSymbol<'_>, count: usize, offset: usize, kind: cudaMemcpyKind,
    ) {
        kind.require_device(kind.sides()?.1)?;
        let copy = line(dst, pointer::<u8>(symbol.range(api, offset, count)?), count, kind)?;
        api.cuGraphAddMemcpyNode(pGraphNode, graph, pDependencies, numDependencies, &copy, api.context).check()
    }

    /// Changes a copy.
    fn cudaGraphMemcpyNodeSetParams(node: cudaGraphNode_t, pNodeParams: *const cudaMemcpy3DParms) {
        api.cuGraphMemcpyNodeSetParams(node, &api.describe_3d(&get(pNodeParams)?)?).check()
    }

    /// Changes a copy to one of a line of bytes.
    fn cudaGraphMemcpyNodeSetParams1D<D, S>(
        node: cudaGraphNode_t, dst: *mut D, src: *const S, count: usize, kind: cudaMemcpyKind,
    ) {
        api.cuGraphMemcpyNodeSetParams(node, &line(dst, src, count, kind)?).check()
    }

    /// Adds a fill.
    fn cudaGraphAddMemsetNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, pMemsetParams: *const cudaMemsetParams,
    ) {
        let fill = get(pMemsetParams)?.raw();
        api.cuGraphAddMemsetNode(pGraphNode, graph, pDependencies, numDependencies, &fill, api.context).check()
    }

    /// Changes a fill.
    fn cudaGraphMemsetNodeSetParams(node: cudaGraphNode_t, pNodeParams: *const cudaMemsetParams) {
        api.cuGraphMemsetNodeSetParams(node, &get(pNodeParams)?.raw()).check()
    }

    /// What a fill does.
    fn cudaGraphMemsetNodeGetParams(node: cudaGraphNode_t, pNodeParams: *mut cudaMemsetParams) {
        let mut raw = CUDA_MEMSET_NODE_PARAMS::default();
        api.cuGraphMemsetNodeGetParams(node, &mut raw).check()?;
        put(pNodeParams, cudaMemsetParams::from_raw(raw))
    }

    /// Adds a call of a host function, which must make no CUDA call.
    fn cudaGraphAddHostNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, pNodeParams: *const cudaHostNodeParams,
    ) {
        api.cuGraphAddHostNode(pGraphNode, graph, pDependencies, numDependencies, pNodeParams).check()
    }

    /// Changes a call of a host function.
    fn cudaGraphHostNodeSetParams(node: cudaGraphNode_t, pNodeParams: *const cudaHostNodeParams) {
        api.cuGraphHostNodeSetParams(node, pNodeParams).check()
    }

    /// What a host node calls.
    fn cudaGraphHostNodeGetParams(node: cudaGraphNode_t, pNodeParams: *mut cudaHostNodeParams) {
        api.cuGraphHostNodeGetParams(node, pNodeParams).check()
    }

    /// Adds a node that runs a copy of another graph.
    fn cudaGraphAddChildGraphNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, childGraph: cudaGraph_t,
    ) {
        api.cuGraphAddChildGraphNode(pGraphNode, graph, pDependencies, numDependencies, childGraph).check()
    }

    /// The graph that a child node owns.
    fn cudaGraphChildGraphNodeGetGraph(node: cudaGraphNode_t, pGraph: *mut cudaGraph_t) {
        api.cuGraphChildGraphNodeGetGraph(node, pGraph).check()
    }

    /// Adds a node that only joins others.
    fn cudaGraphAddEmptyNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize,
    ) {
        api.cuGraphAddEmptyNode(pGraphNode, graph, pDependencies, numDependencies).check()
    }

    /// Adds the recording of an event.
    fn cudaGraphAddEventRecordNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, event: cudaEvent_t,
    ) {
        api.cuGraphAddEventRecordNode(pGraphNode, graph, pDependencies, numDependencies, event).check()
    }

    /// Adds a wait for an event.
    fn cudaGraphAddEventWaitNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, event: cudaEvent_t,
    ) {
        api.cuGraphAddEventWaitNode(pGraphNode, graph, pDependencies, numDependencies, event).check()
    }

    /// Adds an allocation, which has the same address at every launch.
    fn cudaGraphAddMemAllocNode(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, nodeParams: *mut cudaMemAllocNodeParams,
    ) {
        let mut raw = get(nodeParams)?.raw();
        api.cuGraphAddMemAllocNode(pGraphNode, graph, pDependencies, numDependencies, &mut raw).check()?;
        (*nodeParams).dptr = pointer(raw.dptr);
        Ok(())
    }

    /// Adds the freeing of what an allocation node gave.
    fn cudaGraphAddMemFreeNode<T>(
        pGraphNode: *mut cudaGraphNode_t, graph: cudaGraph_t, pDependencies: *const cudaGraphNode_t,
        numDependencies: usize, dptr: *mut T,
    ) {
        api.cuGraphAddMemFreeNode(pGraphNode, graph, pDependencies, numDependencies, address(dptr)).check()
    }

    /// Gives back the memory that a device keeps for graphs and that none uses.
    fn cudaDeviceGraphMemTrim(device: i32) { api.cuDeviceGraphMemTrim(api.device(device)?.as_raw()).check() }

    /// A figure about the memory of a device's graphs, as a `u64`.
    fn cudaDeviceGetGraphMemAttribute<T>(device: i32, attr: cudaGraphMemAttributeType, value: *mut T) {
        api.cuDeviceGetGraphMemAttribute(api.device(device)?.as_raw(), attr, value.cast()).check()
    }

    /// Resets a high-water mark, with a `u64` of 0.
    fn cudaDeviceSetGraphMemAttribute<T>(device: i32, attr: cudaGraphMemAttributeType, value: *const T) {
        api.cuDeviceSetGraphMemAttribute(api.device(device)?.as_raw(), attr, value.cast_mut().cast()).check()
    }
}
