//! Executable graphs. A node is named by its handle in the graph that was instantiated, and changes hold for later launches.

use super::parameters::line;
use crate::error::{Check, Outcome};
use crate::reset::Kind;
use crate::runtime::{Runtime, address, functions, get, required};
use crate::*;

impl Runtime {
    /// # Safety
    ///
    /// As for `cudaGraphInstantiate`.
    unsafe fn instantiate(&self, out: *mut cudaGraphExec_t, graph: cudaGraph_t, flags: u64) -> Outcome {
        required(out)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.cuGraphInstantiate(out, graph, flags).check().map(|()| self.note(Kind::ExecutableGraph, address(*out)))
        }
    }
}

functions! {
    api = bound;

    /// Makes a graph ready to launch. Later changes to the graph do not affect the result.
    fn cudaGraphInstantiate(pGraphExec: *mut cudaGraphExec_t, graph: cudaGraph_t, flags: u64) {
        api.instantiate(pGraphExec, graph, flags)
    }

    /// The same as [`cudaGraphInstantiate`].
    fn cudaGraphInstantiateWithFlags(pGraphExec: *mut cudaGraphExec_t, graph: cudaGraph_t, flags: u64) {
        api.instantiate(pGraphExec, graph, flags)
    }

    /// Destroys an executable graph once its launches are done.
    fn cudaGraphExecDestroy(graphExec: cudaGraphExec_t) { api.destroy(Kind::ExecutableGraph, address(graphExec)).check() }

    /// Runs a graph on a stream, after its own earlier launches.
    fn cudaGraphLaunch(graphExec: cudaGraphExec_t, stream: cudaStream_t) { api.cuGraphLaunch(graphExec, stream).check() }

    /// Sends a graph to the device ahead of its first launch.
    fn cudaGraphUpload(graphExec: cudaGraphExec_t, stream: cudaStream_t) { api.cuGraphUpload(graphExec, stream).check() }

    /// The flags that a graph was instantiated with.
    fn cudaGraphExecGetFlags(graphExec: cudaGraphExec_t, flags: *mut u64) {
        api.cuGraphExecGetFlags(graphExec, flags).check()
    }

    /// Takes the parameters of all nodes from a graph of the same shape.
    fn cudaGraphExecUpdate(
        hGraphExec: cudaGraphExec_t, hGraph: cudaGraph_t, resultInfo: *mut cudaGraphExecUpdateResultInfo,
    ) {
        api.cuGraphExecUpdate(hGraphExec, hGraph, resultInfo).check()
    }

    /// Changes a node of any type. Needs a driver for CUDA 12.2.
    fn cudaGraphExecNodeSetParams(
        graphExec: cudaGraphExec_t, node: cudaGraphNode_t, nodeParams: *const cudaGraphNodeParams<'_>,
    ) {
        api.cuGraphExecNodeSetParams(graphExec, node, &mut get(nodeParams)?.raw(api)?).check()
    }

    /// Changes a launch.
    fn cudaGraphExecKernelNodeSetParams(
        hGraphExec: cudaGraphExec_t, node: cudaGraphNode_t, pNodeParams: *const cudaKernelNodeParams<'_>,
    ) {
        api.cuGraphExecKernelNodeSetParams(hGraphExec, node, &get(pNodeParams)?.raw(api)?).check()
    }

    /// Changes a copy.
    fn cudaGraphExecMemcpyNodeSetParams(
        hGraphExec: cudaGraphExec_t, node: cudaGraphNode_t, pNodeParams: *const cudaMemcpy3DParms,
    ) {
        api.cuGraphExecMemcpyNodeSetParams(hGraphExec, node, &api.describe_3d(&get(pNodeParams)?)?, api.context).check()
    }

    /// Changes a copy to one of a line of bytes.
    fn cudaGraphExecMemcpyNodeSetParams1D<D, S>(
        hGraphExec: cudaGraphExec_t, node: cudaGraphNode_t, dst: *mut D, src: *const S, count: usize,
        kind: cudaMemcpyKind,
    ) {
        api.cuGraphExecMemcpyNodeSetParams(hGraphExec, node, &line(dst, src, count, kind)?, api.context).check()
    }

    /// Changes a fill.
    fn cudaGraphExecMemsetNodeSetParams(
        hGraphExec: cudaGraphExec_t, node: cudaGraphNode_t, pNodeParams: *const cudaMemsetParams,
    ) {
        api.cuGraphExecMemsetNodeSetParams(hGraphExec, node, &get(pNodeParams)?.raw(), api.context).check()
    }

    /// Changes a call of a host function.
    fn cudaGraphExecHostNodeSetParams(
        hGraphExec: cudaGraphExec_t, node: cudaGraphNode_t, pNodeParams: *const cudaHostNodeParams,
    ) {
        api.cuGraphExecHostNodeSetParams(hGraphExec, node, pNodeParams).check()
    }

    /// Takes the parameters of a child node's graph from a graph of the same shape.
    fn cudaGraphExecChildGraphNodeSetParams(hGraphExec: cudaGraphExec_t, node: cudaGraphNode_t, childGraph: cudaGraph_t) {
        api.cuGraphExecChildGraphNodeSetParams(hGraphExec, node, childGraph).check()
    }

    /// Turns a launch, a copy or a fill off or on again.
    fn cudaGraphNodeSetEnabled(hGraphExec: cudaGraphExec_t, hNode: cudaGraphNode_t, isEnabled: u32) {
        api.cuGraphNodeSetEnabled(hGraphExec, hNode, isEnabled).check()
    }

    /// Whether a node is turned on.
    fn cudaGraphNodeGetEnabled(hGraphExec: cudaGraphExec_t, hNode: cudaGraphNode_t, isEnabled: *mut u32) {
        api.cuGraphNodeGetEnabled(hGraphExec, hNode, isEnabled).check()
    }
}
