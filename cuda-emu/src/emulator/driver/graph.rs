//! Captured graphs: instantiating, launching and printing them.

use super::queue::{Point, Work, relieve};
use super::state::{Handle, State, state, this_thread};
use super::{Result, require, valid};
use crate::emulator::ffi::{Null, Out, Text, exports};
use cuda_sys::*;
use std::collections::BinaryHeap;
use std::fmt::Write;
use std::sync::Arc;

pub(super) struct Node {
    pub(super) work: Work,
    /// Indices of the earlier nodes that it depends on.
    pub(super) after: Vec<usize>,
}

pub(super) struct Graph {
    pub(super) maker: Handle,
    nodes: Arc<[Node]>,
    executable: Option<Executable>,
}

struct Executable {
    order: Arc<[usize]>,
    /// The launches of one executable graph never overlap.
    last_launch: Option<Point>,
}

impl Graph {
    pub(super) fn new(nodes: Vec<Node>) -> Self {
        Self { maker: this_thread(), nodes: nodes.into(), executable: None }
    }
}

impl State {
    fn graph(&mut self, handle: Handle, is_executable: bool) -> Result<&mut Graph> {
        let graph = self.graphs.0.get_mut(&handle).filter(|graph| graph.executable.is_some() == is_executable);
        graph.ok_or(CUDA_ERROR_INVALID_VALUE)
    }

    /// A graph owns neither the memory that it copies nor the modules of its kernels.
    fn is_intact(&self, work: &Work) -> bool {
        match work {
            Work::Kernel(launch) => self.modules.0.values().any(|module| Arc::ptr_eq(&module.library, &launch.library)),
            Work::Transfer(transfer) => transfer.to.is_live(self) && transfer.from.is_live(self),
            Work::Fill(fill) => fill.to.is_live(self),
            _ => true,
        }
    }
}

/// Of the nodes that may run, the one captured last goes first, so that a missing dependency shows.
fn least_expected_order(nodes: &[Node]) -> Vec<usize> {
    let mut followers = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.after.iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut unmet: Vec<usize> = nodes.iter().map(|node| node.after.len()).collect();
    let mut ready: BinaryHeap<usize> = (0..nodes.len()).filter(|&index| unmet[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop() {
        order.push(index);
        for &follower in &followers[index] {
            unmet[follower] -= 1;
            ready.extend((unmet[follower] == 0).then_some(follower));
        }
    }
    order
}

exports! {
    cuGraphDestroy, cuGraphGetNodes, cuGraphNodeGetType, cuGraphDebugDotPrint, cuGraphInstantiateWithFlags,
    cuGraphExecDestroy, cuGraphUpload, cuGraphLaunch,
}

fn destroy(handle: Handle, is_executable: bool) -> Result {
    let mut state = state();
    state.graph(handle, is_executable)?;
    state.graphs.remove(handle).map(drop)
}

fn cuGraphDestroy(graph: Handle) -> Result {
    destroy(graph, false)
}

fn cuGraphExecDestroy(graph: Handle) -> Result {
    destroy(graph, true)
}

/// A node's handle holds its graph's above this many bits, and its index below.
const NODE_BITS: u32 = 24;

fn cuGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Option<&mut usize>) -> Result {
    let (count, total) = (count.ok_or(Null)?, state().graph(graph, false)?.nodes.len());
    if nodes.is_null() {
        *count = total;
        return Ok(());
    }
    let handles: Vec<_> = (0..*count).map(|index| if index < total { graph << NODE_BITS | index } else { 0 }).collect();
    *count = total.min(*count);
    nodes.set_all(&handles)
}

fn cuGraphNodeGetType(node: Handle, kind: Out<CUgraphNodeType>) -> Result {
    let nodes = Arc::clone(&state().graph(node >> NODE_BITS, false)?.nodes);
    kind.set(describe(&nodes.get(node % (1 << NODE_BITS)).ok_or(Null)?.work).0)
}

fn describe(work: &Work) -> (CUgraphNodeType, String) {
    match work {
        Work::Kernel(launch) => {
            let name = launch.kernel().name.to_string_lossy();
            (CU_GRAPH_NODE_TYPE_KERNEL, format!("KERNEL\\n{name}\\ngrid {:?}, block {:?}", launch.grid, launch.block))
        }
        Work::Transfer(transfer) => (CU_GRAPH_NODE_TYPE_MEMCPY, format!("MEMCPY\\n{} bytes", transfer.extent.bytes())),
        Work::Fill(fill) => (CU_GRAPH_NODE_TYPE_MEMSET, format!("MEMSET\\n{} bytes", fill.extent.bytes())),
        Work::HostFunction(..) => (CU_GRAPH_NODE_TYPE_HOST, "HOST".into()),
        _ => (CU_GRAPH_NODE_TYPE_EMPTY, "EMPTY".into()),
    }
}

fn cuGraphDebugDotPrint(graph: Handle, path: Text, _flags: u32) -> Result {
    let nodes = Arc::clone(&state().graph(graph, false)?.nodes);
    let mut dot = String::from("digraph dot {\n");
    for (index, node) in nodes.iter().enumerate() {
        let _ = writeln!(dot, "    node_{index} [shape=box, label=\"{}\"];", describe(&node.work).1);
        dot.extend(node.after.iter().map(|earlier| format!("    node_{earlier} -> node_{index};\n")));
    }
    std::fs::write(path.get()?, dot + "}\n").map_err(|_| CUDA_ERROR_OPERATING_SYSTEM)
}

fn cuGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, flags: u64) -> Result {
    let (out, mut state) = (out.required()?, state());
    state.current()?;
    let harmless = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    require(flags & !harmless == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    let nodes = Arc::clone(&state.graph(graph, false)?.nodes);
    let executable = Some(Executable { order: least_expected_order(&nodes).into(), last_launch: None });
    out.set(state.graphs.add(Graph { maker: this_thread(), nodes, executable }))
}

fn cuGraphUpload(graph: Handle, stream: Handle) -> Result {
    let mut state = state();
    state.current_stream(stream)?;
    state.graph(graph, true).map(drop)
}

fn cuGraphLaunch(handle: Handle, stream: Handle) -> Result {
    let mut state = state();
    let (stream, _) = state.current_stream(stream)?;
    state.forbid_while_capturing(stream)?;
    let Graph { nodes, executable: Some(executable), .. } = state.graph(handle, true)? else { return Ok(()) };
    let (nodes, order, last_launch) = (Arc::clone(nodes), Arc::clone(&executable.order), executable.last_launch);
    valid(nodes.iter().all(|node| state.is_intact(&node.work)))?;

    let mut end = state.enqueue(stream, last_launch.map_or(Work::Nothing, Work::Wait));
    for &index in order.iter() {
        end = state.enqueue(stream, nodes[index].work.clone());
    }
    state.graph(handle, true)?.executable = Some(Executable { order, last_launch: Some(end) });
    relieve(state, end);
    Ok(())
}
