//! Making graphs, and reading and changing their edges.
//!
//! Without edge data, each function calls the form that CUDA 12.0 has.

use crate::error::Check;
use crate::runtime::functions;
use crate::*;
use std::ffi::c_char;

functions! {
    api = bound;

    /// An empty graph.
    fn cudaGraphCreate(pGraph: *mut cudaGraph_t, flags: u32) { api.cuGraphCreate(pGraph, flags).check() }

    /// Destroys a graph. Executable graphs made from it stay.
    fn cudaGraphDestroy(graph: cudaGraph_t) { api.cuGraphDestroy(graph).check() }

    /// A copy of a graph.
    fn cudaGraphClone(pGraphClone: *mut cudaGraph_t, originalGraph: cudaGraph_t) {
        api.cuGraphClone(pGraphClone, originalGraph).check()
    }

    /// The node of a clone that stands for a node of the original.
    fn cudaGraphNodeFindInClone(pNode: *mut cudaGraphNode_t, originalNode: cudaGraphNode_t, clonedGraph: cudaGraph_t) {
        api.cuGraphNodeFindInClone(pNode, originalNode, clonedGraph).check()
    }

    /// Lists a graph's nodes, or with a null list counts them.
    fn cudaGraphGetNodes(graph: cudaGraph_t, nodes: *mut cudaGraphNode_t, numNodes: *mut usize) {
        api.cuGraphGetNodes(graph, nodes, numNodes).check()
    }

    /// Lists or counts the nodes that depend on none.
    fn cudaGraphGetRootNodes(graph: cudaGraph_t, pRootNodes: *mut cudaGraphNode_t, pNumRootNodes: *mut usize) {
        api.cuGraphGetRootNodes(graph, pRootNodes, pNumRootNodes).check()
    }

    /// Lists or counts a graph's edges.
    fn cudaGraphGetEdges(
        graph: cudaGraph_t, from: *mut cudaGraphNode_t, to: *mut cudaGraphNode_t, edgeData: *mut cudaGraphEdgeData,
        numEdges: *mut usize,
    ) {
        match edgeData.is_null() {
            true => api.cuGraphGetEdges_v1(graph, from, to, numEdges).check(),
            false => api.cuGraphGetEdges(graph, from, to, edgeData, numEdges).check(),
        }
    }

    /// Lists or counts the nodes that a node follows.
    fn cudaGraphNodeGetDependencies(
        node: cudaGraphNode_t, pDependencies: *mut cudaGraphNode_t, edgeData: *mut cudaGraphEdgeData,
        pNumDependencies: *mut usize,
    ) {
        match edgeData.is_null() {
            true => api.cuGraphNodeGetDependencies_v1(node, pDependencies, pNumDependencies).check(),
            false => api.cuGraphNodeGetDependencies(node, pDependencies, edgeData, pNumDependencies).check(),
        }
    }

    /// Lists or counts the nodes that follow a node.
    fn cudaGraphNodeGetDependentNodes(
        node: cudaGraphNode_t, pDependentNodes: *mut cudaGraphNode_t, edgeData: *mut cudaGraphEdgeData,
        pNumDependentNodes: *mut usize,
    ) {
        match edgeData.is_null() {
            true => api.cuGraphNodeGetDependentNodes_v1(node, pDependentNodes, pNumDependentNodes).check(),
            false => api.cuGraphNodeGetDependentNodes(node, pDependentNodes, edgeData, pNumDependentNodes).check(),
        }
    }

    /// Adds an edge from each node of `from` to its partner in `to`.
    fn cudaGraphAddDependencies(
        graph: cudaGraph_t, from: *const cudaGraphNode_t, to: *const cudaGraphNode_t,
        edgeData: *const cudaGraphEdgeData, numDependencies: usize,
    ) {
        match edgeData.is_null() {
            true => api.cuGraphAddDependencies_v1(graph, from, to, numDependencies).check(),
            false => api.cuGraphAddDependencies(graph, from, to, edgeData, numDependencies).check(),
        }
    }

    /// Removes edges.
    fn cudaGraphRemoveDependencies(
        graph: cudaGraph_t, from: *const cudaGraphNode_t, to: *const cudaGraphNode_t,
        edgeData: *const cudaGraphEdgeData, numDependencies: usize,
    ) {
        match edgeData.is_null() {
            true => api.cuGraphRemoveDependencies_v1(graph, from, to, numDependencies).check(),
            false => api.cuGraphRemoveDependencies(graph, from, to, edgeData, numDependencies).check(),
        }
    }

    /// Removes a node with its edges.
    fn cudaGraphDestroyNode(node: cudaGraphNode_t) { api.cuGraphDestroyNode(node).check() }

    /// What a node does.
    fn cudaGraphNodeGetType(node: cudaGraphNode_t, pType: *mut cudaGraphNodeType) {
        api.cuGraphNodeGetType(node, pType).check()
    }

    /// Writes a graph to a file in Graphviz's DOT language.
    fn cudaGraphDebugDotPrint(graph: cudaGraph_t, path: *const c_char, flags: u32) {
        api.cuGraphDebugDotPrint(graph, path, flags).check()
    }
}
