//! Graphs, whether captured or built by hand: what they are, and making, copying and printing them.

mod conditional;
mod edges;
mod executable;
mod memory;
mod nodes;

pub(super) use edges::{EdgeData, ordinary};
pub(super) use executable::Executable;
pub(super) use memory::GraphMemory;

use super::queue::Work;
use super::region::Region;
use super::state::{Handle, State, state, this_thread};
use super::{Result, require, valid};
use crate::emulator::ffi::{Null, Out, Text, exports};
use conditional::{Conditional, Unused};
use cuda_sys::*;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt::Write;
use std::sync::Arc;

#[derive(Clone)]
pub(super) enum Action {
    Work(Work),
    /// A graph that the node owns.
    Child(Handle),
    Conditional(Arc<Conditional>),
    Record(Handle),
    Await(Handle),
    Allocate(Arc<Region>),
    Free(Arc<Region>),
}

#[derive(Clone)]
pub(super) struct Node {
    action: Action,
    /// Indices of the nodes that it depends on.
    pub(super) after: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Graph {
    /// 0 while a capture or a node owns it.
    pub(super) maker: Handle,
    /// A destroyed node leaves a gap, so that the others keep their handles.
    pub(super) nodes: Vec<Option<Node>>,
    /// The graph that it is a clone of.
    original: Handle,
    /// For the body of a conditional node, the graph of that node.
    parent: Handle,
    unused_handles: BTreeMap<u64, Unused>,
}

/// A node's handle holds its graph's above this many bits, and its index below.
const NODE_BITS: u32 = 24;

pub(super) fn node_handle(graph: Handle, index: usize) -> Handle {
    graph << NODE_BITS | index
}

fn split(node: Handle) -> (Handle, usize) {
    (node >> NODE_BITS, node % (1 << NODE_BITS))
}

impl Graph {
    fn iter(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.as_ref()?)))
    }

    /// Such a graph cannot be cloned, nested, or have anything removed.
    fn has_memory_nodes(&self) -> bool {
        self.iter().any(|(_, node)| matches!(node.action, Action::Allocate(_) | Action::Free(_)))
    }

    /// Whether its copies or instances would share addresses or conditions.
    fn is_unique(&self) -> bool {
        self.has_memory_nodes() || self.iter().any(|(_, node)| matches!(node.action, Action::Conditional(_)))
    }
}

impl Action {
    /// The graphs that the node owns.
    fn graphs(&self) -> &[Handle] {
        match self {
            Self::Child(child) => std::slice::from_ref(child),
            Self::Conditional(node) => &node.bodies,
            _ => &[],
        }
    }

    fn kind(&self) -> CUgraphNodeType {
        match self {
            Self::Work(Work::Kernel(_)) => CU_GRAPH_NODE_TYPE_KERNEL,
            Self::Work(Work::Transfer(_)) => CU_GRAPH_NODE_TYPE_MEMCPY,
            Self::Work(Work::Fill(_)) => CU_GRAPH_NODE_TYPE_MEMSET,
            Self::Work(Work::HostFunction(..)) => CU_GRAPH_NODE_TYPE_HOST,
            Self::Work(_) => CU_GRAPH_NODE_TYPE_EMPTY,
            Self::Child(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Self::Conditional(_) => CU_GRAPH_NODE_TYPE_CONDITIONAL,
            Self::Record(_) => CU_GRAPH_NODE_TYPE_EVENT_RECORD,
            Self::Await(_) => CU_GRAPH_NODE_TYPE_WAIT_EVENT,
            Self::Allocate(_) => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            Self::Free(_) => CU_GRAPH_NODE_TYPE_MEM_FREE,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Work(Work::Kernel(launch)) => {
                let name = launch.kernel().name.to_string_lossy();
                format!("KERNEL\\n{name}\\ngrid {:?}, block {:?}", launch.grid, launch.block)
            }
            Self::Work(Work::Transfer(transfer)) => format!("MEMCPY\\n{} bytes", transfer.extent.bytes()),
            Self::Work(Work::Fill(fill)) => format!("MEMSET\\n{} bytes", fill.extent.bytes()),
            Self::Work(Work::HostFunction(..)) => "HOST".into(),
            Self::Work(_) => "EMPTY".into(),
            Self::Child(_) => "GRAPH".into(),
            Self::Conditional(_) => "CONDITIONAL".into(),
            Self::Record(_) => "EVENT_RECORD".into(),
            Self::Await(_) => "EVENT_WAIT".into(),
            Self::Allocate(region) => format!("MEM_ALLOC\\n{} bytes", region.bytes),
            Self::Free(_) => "MEM_FREE".into(),
        }
    }
}

impl State {
    pub(super) fn graph(&mut self, handle: Handle) -> Result<&mut Graph> {
        self.graphs.get(handle).map_err(|_| CUDA_ERROR_INVALID_VALUE)
    }

    fn node(&mut self, handle: Handle) -> Result<&mut Node> {
        let (graph, index) = split(handle);
        Ok(self.graph(graph)?.nodes.get_mut(index).and_then(Option::as_mut).ok_or(Null)?)
    }

    /// The indices of nodes that must be distinct and belong to `graph`.
    pub(super) fn indices_in(&mut self, graph: Handle, nodes: &[Handle]) -> Result<Vec<usize>> {
        self.graph(graph)?;
        let index = |&node: &Handle| valid(split(node).0 == graph).and(self.node(node)).map(|_| split(node).1);
        let indices = nodes.iter().map(index).collect::<Result<Vec<_>>>()?;
        let mut sorted = indices.clone();
        sorted.sort_unstable();
        valid(sorted.windows(2).all(|pair| pair[0] != pair[1])).map(|()| indices)
    }

    /// Returns the new node's index.
    pub(super) fn add_node(&mut self, graph: Handle, action: Action, after: Vec<usize>) -> Result<usize> {
        let nodes = &mut self.graph(graph)?.nodes;
        require(nodes.len() < 1 << NODE_BITS, CUDA_ERROR_OUT_OF_MEMORY)?;
        nodes.push(Some(Node { action, after }));
        Ok(nodes.len() - 1)
    }

    /// A copy with copies of its children, which nobody owns yet.
    fn clone_graph(&mut self, original: Handle) -> Result<Handle> {
        require(!self.graph(original)?.is_unique(), CUDA_ERROR_NOT_SUPPORTED)?;
        let mut nodes = self.graph(original)?.nodes.clone();
        for node in nodes.iter_mut().flatten() {
            if let Action::Child(child) = &mut node.action {
                *child = self.clone_graph(*child)?;
            }
        }
        Ok(self.graphs.add(Graph { nodes, original, ..Graph::default() }))
    }

    pub(super) fn remove_graph(&mut self, handle: Handle) {
        let nodes = self.graphs.remove(handle).map_or(Vec::new(), |graph| graph.nodes);
        nodes.into_iter().flatten().for_each(|node| self.discard(node.action));
        self.sweep_graph_memory();
    }

    fn discard(&mut self, action: Action) {
        action.graphs().iter().for_each(|&graph| self.remove_graph(graph));
    }
}

pub(super) fn any_entry_point(name: &str) -> Option<*const c_void> {
    let files = [
        entry_point,
        conditional::entry_point,
        edges::entry_point,
        executable::entry_point,
        memory::entry_point,
        nodes::entry_point,
    ];
    files.iter().find_map(|file| file(name))
}

exports! {
    cuGraphCreate, cuGraphDestroy, cuGraphClone, cuGraphNodeFindInClone, cuGraphNodeGetType, cuGraphDebugDotPrint,
}

fn cuGraphCreate(out: Out<Handle>, flags: u32) -> Result {
    let out = valid(flags == 0).and(out.required().map_err(Into::into))?;
    out.set(state().graphs.add(Graph { maker: this_thread(), ..Graph::default() }))
}

fn cuGraphDestroy(graph: Handle) -> Result {
    let mut state = state();
    valid(state.graph(graph)?.maker != 0).map(|()| state.remove_graph(graph))
}

fn cuGraphClone(out: Out<Handle>, original: Handle) -> Result {
    let (out, mut state) = (out.required()?, state());
    let clone = state.clone_graph(original)?;
    state.graph(clone)?.maker = this_thread();
    out.set(clone)
}

fn cuGraphNodeFindInClone(out: Out<Handle>, node: Handle, clone: Handle) -> Result {
    let (mut state, (original, index)) = (state(), split(node));
    valid(state.graph(clone)?.original == original)?;
    state.node(node)?;
    state.node(node_handle(clone, index))?;
    out.set(node_handle(clone, index))
}

fn cuGraphNodeGetType(node: Handle, kind: Out<CUgraphNodeType>) -> Result {
    kind.set(state().node(node)?.action.kind())
}

fn cuGraphDebugDotPrint(graph: Handle, path: Text, _flags: u32) -> Result {
    let mut dot = String::from("digraph dot {\n");
    for (index, node) in state().graph(graph)?.iter() {
        let _ = writeln!(dot, "    node_{index} [shape=box, label=\"{}\"];", node.action.label());
        dot.extend(node.after.iter().map(|earlier| format!("    node_{earlier} -> node_{index};\n")));
    }
    std::fs::write(path.get()?, dot + "}\n").map_err(|_| CUDA_ERROR_OPERATING_SYSTEM)
}
