//! Listing a graph's nodes and edges, and changing them. Every edge is an ordinary one, whose data is all zeros.

use super::{Node, node_handle, split};
use crate::emulator::driver::state::{Handle, state};
use crate::emulator::driver::{Result, require, valid};
use crate::emulator::ffi::{Array, Null, Out, exports};
use cuda_sys::*;

exports! {
    cuGraphGetNodes, cuGraphGetRootNodes, cuGraphGetEdges, cuGraphGetEdges_v2, cuGraphNodeGetDependencies,
    cuGraphNodeGetDependencies_v2, cuGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes_v2,
    cuGraphAddDependencies, cuGraphAddDependencies_v2, cuGraphRemoveDependencies, cuGraphRemoveDependencies_v2,
    cuGraphDestroyNode,
}

/// A `CUgraphEdgeData`.
pub(in crate::emulator::driver) type EdgeData = [u8; 8];

/// Fills a list that has room for `count` items and says how many there are, or with a null list only counts.
fn give<T: Copy + Default>(list: &Out<T>, count: &mut usize, mut items: Vec<T>) -> Result {
    let total = items.len();
    if list.is_null() {
        *count = total;
        return Ok(());
    }
    items.resize(*count, T::default());
    *count = total.min(*count);
    list.set_all(&items)
}

fn give_nodes(
    graph: Handle,
    list: Out<Handle>,
    count: Option<&mut usize>,
    is_wanted: impl Fn(&Node) -> bool,
) -> Result {
    let mut state = state();
    let wanted = state.graph(graph)?.iter().filter(|(_, node)| is_wanted(node));
    give(&list, count.ok_or(Null)?, wanted.map(|(index, _)| node_handle(graph, index)).collect())
}

/// Runs `list` and then clears the data of as many edges as there was room for.
fn with_data(
    data: Out<EdgeData>,
    count: Option<&mut usize>,
    list: impl FnOnce(Option<&mut usize>) -> Result,
) -> Result {
    let count = count.ok_or(Null)?;
    let mut room = *count;
    list(Some(count)).and_then(|()| give(&data, &mut room, Vec::new()))
}

fn cuGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Option<&mut usize>) -> Result {
    give_nodes(graph, nodes, count, |_| true)
}

fn cuGraphGetRootNodes(graph: Handle, nodes: Out<Handle>, count: Option<&mut usize>) -> Result {
    give_nodes(graph, nodes, count, |node| node.after.is_empty())
}

fn cuGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Option<&mut usize>) -> Result {
    let (mut state, count) = (state(), count.ok_or(Null)?);
    valid(from.is_null() == to.is_null())?;
    let edges = state.graph(graph)?.iter().flat_map(|(index, node)| node.after.iter().map(move |&from| (from, index)));
    let (starts, ends) = edges.map(|(from, to)| (node_handle(graph, from), node_handle(graph, to))).unzip();
    give(&from, &mut count.clone(), starts).and(give(&to, count, ends))
}

fn cuGraphGetEdges_v2(
    graph: Handle,
    from: Out<Handle>,
    to: Out<Handle>,
    data: Out<EdgeData>,
    count: Option<&mut usize>,
) -> Result {
    with_data(data, count, |count| cuGraphGetEdges(graph, from, to, count))
}

fn cuGraphNodeGetDependencies(node: Handle, nodes: Out<Handle>, count: Option<&mut usize>) -> Result {
    let after = state().node(node)?.after.iter().map(|&index| node_handle(split(node).0, index)).collect();
    give(&nodes, count.ok_or(Null)?, after)
}

fn cuGraphNodeGetDependencies_v2(
    node: Handle,
    nodes: Out<Handle>,
    data: Out<EdgeData>,
    count: Option<&mut usize>,
) -> Result {
    with_data(data, count, |count| cuGraphNodeGetDependencies(node, nodes, count))
}

fn cuGraphNodeGetDependentNodes(node: Handle, nodes: Out<Handle>, count: Option<&mut usize>) -> Result {
    let (graph, index) = state().node(node).map(|_| split(node))?;
    give_nodes(graph, nodes, count, |other| other.after.contains(&index))
}

fn cuGraphNodeGetDependentNodes_v2(
    node: Handle,
    nodes: Out<Handle>,
    data: Out<EdgeData>,
    count: Option<&mut usize>,
) -> Result {
    with_data(data, count, |count| cuGraphNodeGetDependentNodes(node, nodes, count))
}

/// Adds all the edges or removes them, or else changes nothing.
fn change(graph: Handle, from: Array<Handle>, to: Array<Handle>, count: usize, adds: bool) -> Result {
    let (mut state, mut edges) = (state(), Vec::new());
    require(adds || !state.graph(graph)?.has_memory_nodes(), CUDA_ERROR_NOT_SUPPORTED)?;
    for (&from, &to) in from.first(count)?.iter().zip(to.first(count)?) {
        let edge = (state.indices_in(graph, &[from, to])?[0], to);
        valid(state.node(to)?.after.contains(&edge.0) != adds && !edges.contains(&edge))?;
        edges.push(edge);
    }
    for (from, to) in edges {
        let after = &mut state.node(to)?.after;
        if adds { after.push(from) } else { after.retain(|&earlier| earlier != from) }
    }
    Ok(())
}

pub(in crate::emulator::driver) fn ordinary(data: &Array<EdgeData>, count: usize) -> Result {
    require(data.is_null() || data.first(count)?.iter().all(|edge| *edge == [0; 8]), CUDA_ERROR_NOT_SUPPORTED)
}

fn cuGraphAddDependencies(graph: Handle, from: Array<Handle>, to: Array<Handle>, count: usize) -> Result {
    change(graph, from, to, count, true)
}

fn cuGraphAddDependencies_v2(
    graph: Handle,
    from: Array<Handle>,
    to: Array<Handle>,
    data: Array<EdgeData>,
    count: usize,
) -> Result {
    ordinary(&data, count).and_then(|()| change(graph, from, to, count, true))
}

fn cuGraphRemoveDependencies(graph: Handle, from: Array<Handle>, to: Array<Handle>, count: usize) -> Result {
    change(graph, from, to, count, false)
}

fn cuGraphRemoveDependencies_v2(
    graph: Handle,
    from: Array<Handle>,
    to: Array<Handle>,
    data: Array<EdgeData>,
    count: usize,
) -> Result {
    ordinary(&data, count).and_then(|()| change(graph, from, to, count, false))
}

fn cuGraphDestroyNode(node: Handle) -> Result {
    let (mut state, (graph, index)) = (state(), split(node));
    state.node(node)?;
    let graph = state.graph(graph)?;
    require(!graph.has_memory_nodes(), CUDA_ERROR_NOT_SUPPORTED)?;
    graph.nodes.iter_mut().flatten().for_each(|other| other.after.retain(|&earlier| earlier != index));
    graph.nodes[index].take().into_iter().for_each(|node| state.discard(node.action));
    Ok(())
}
