//! Executable graphs: instantiating, updating and launching them.

use super::{Action, node_handle, split};
use crate::emulator::driver::queue::{Point, Work, relieve};
use crate::emulator::driver::state::{Handle, State, state, this_thread};
use crate::emulator::driver::{Result, require, valid};
use crate::emulator::ffi::{Null, Out, exports};
use cuda_sys::*;
use std::collections::BinaryHeap;
use std::sync::Arc;

exports! {
    cuGraphInstantiateWithFlags, cuGraphExecDestroy, cuGraphExecGetFlags, cuGraphUpload, cuGraphLaunch,
    cuGraphExecUpdate_v2, cuGraphExecChildGraphNodeSetParams, cuGraphNodeSetEnabled, cuGraphNodeGetEnabled,
}

pub(in crate::emulator::driver) struct Executable {
    pub(in crate::emulator::driver) maker: Handle,
    plan: Plan,
    flags: u64,
    /// The launches of one executable graph never overlap.
    last_launch: Option<Point>,
}

/// A graph as it was at some moment.
#[derive(Default)]
struct Plan {
    source: Handle,
    /// In the order in which the nodes were made.
    steps: Vec<Step>,
    order: Vec<usize>,
}

struct Step {
    /// The node's index in the source.
    index: usize,
    action: Action,
    /// A child graph.
    inner: Plan,
    /// Places in `steps`.
    after: Vec<usize>,
    is_enabled: bool,
}

/// Why an update fails, and at which node.
type Misfit = (CUgraphExecUpdateResult, Handle);

impl Plan {
    fn flatten(&self, actions: &mut Vec<Action>) {
        for step in self.order.iter().map(|&place| &self.steps[place]).filter(|step| step.is_enabled) {
            step.inner.flatten(actions);
            actions.push(step.action.clone());
        }
    }

    /// The step for a node of the source, or of a graph nested in it.
    fn step(&mut self, node: Handle) -> Option<&mut Step> {
        let (graph, index) = split(node);
        if graph != self.source {
            return self.steps.iter_mut().find_map(|step| step.inner.step(node));
        }
        let place = self.steps.binary_search_by_key(&index, |step| step.index).ok()?;
        self.steps.get_mut(place)
    }

    fn compare(&self, new: &Plan) -> std::result::Result<(), Misfit> {
        if self.steps.len() != new.steps.len() {
            return Err((CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, 0));
        }
        self.steps.iter().zip(&new.steps).try_for_each(|(old, step)| {
            let misfit = |why| Err((why, node_handle(new.source, step.index)));
            match () {
                _ if old.after != step.after => misfit(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED),
                _ if old.action.kind() != step.action.kind() => misfit(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED),
                _ => old.inner.compare(&step.inner),
            }
        })
    }

    /// `new` has passed `compare`. The steps go on answering to the old nodes.
    fn update(&mut self, new: Plan) {
        for (old, step) in self.steps.iter_mut().zip(new.steps) {
            old.action = step.action;
            old.inner.update(step.inner);
        }
    }
}

/// Of the nodes that may run, the one made last goes first, so that a missing dependency shows. A cycle is left out.
fn least_expected_order(steps: &[Step]) -> Vec<usize> {
    let mut followers = vec![Vec::new(); steps.len()];
    for (place, step) in steps.iter().enumerate() {
        step.after.iter().for_each(|&earlier| followers[earlier].push(place));
    }
    let mut unmet: Vec<usize> = steps.iter().map(|step| step.after.len()).collect();
    let mut ready: BinaryHeap<usize> = (0..steps.len()).filter(|&place| unmet[place] == 0).collect();
    let mut order = Vec::new();
    while let Some(place) = ready.pop() {
        order.push(place);
        for &follower in &followers[place] {
            unmet[follower] -= 1;
            ready.extend((unmet[follower] == 0).then_some(follower));
        }
    }
    order
}

impl State {
    fn executable(&mut self, handle: Handle) -> Result<&mut Executable> {
        self.executables.get(handle).map_err(|_| CUDA_ERROR_INVALID_VALUE)
    }

    fn plan(&mut self, source: Handle) -> Result<Plan> {
        let nodes: Vec<_> = self.graph(source)?.iter().map(|(index, node)| (index, node.clone())).collect();
        let mut steps = Vec::new();
        for (index, node) in &nodes {
            let inner = if let Action::Child(child) = node.action { self.plan(child)? } else { Plan::default() };
            let after = node.after.iter().map(|earlier| nodes.partition_point(|(index, _)| index < earlier)).collect();
            steps.push(Step { index: *index, action: node.action.clone(), inner, after, is_enabled: true });
        }
        let order = least_expected_order(&steps);
        valid(order.len() == steps.len()).map(|()| Plan { source, steps, order })
    }

    /// A graph owns neither the memory that it copies, nor the modules of its kernels, nor its events.
    fn is_intact(&self, action: &Action) -> bool {
        match action {
            Action::Work(Work::Kernel(launch)) => {
                self.modules.0.values().any(|module| Arc::ptr_eq(&module.library, &launch.library))
            }
            Action::Work(Work::Transfer(transfer)) => transfer.to.is_live(self) && transfer.from.is_live(self),
            Action::Work(Work::Fill(fill)) => fill.to.is_live(self),
            Action::Record(event) | Action::Await(event) => self.events.0.contains_key(event),
            _ => true,
        }
    }
}

pub(super) fn set_step(executable: Handle, node: Handle, action: Action) -> Result {
    let mut state = state();
    state.node(node)?;
    let step = state.executable(executable)?.plan.step(node).ok_or(Null)?;
    valid(step.action.kind() == action.kind()).map(|()| step.action = action)
}

fn cuGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, flags: u64) -> Result {
    let (out, mut state) = (out.required()?, state());
    state.current()?;
    let modelled = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    require(flags & !modelled == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    let plan = state.plan(graph)?;
    // Two instances would allocate the same addresses.
    if state.graph(graph)?.has_memory_nodes() {
        require(state.executables.0.values().all(|other| other.plan.source != graph), CUDA_ERROR_NOT_SUPPORTED)?;
    }
    out.set(state.executables.add(Executable { maker: this_thread(), plan, flags, last_launch: None }))
}

fn cuGraphExecDestroy(handle: Handle) -> Result {
    let mut state = state();
    drop(state.executables.remove(handle).map_err(|_| CUDA_ERROR_INVALID_VALUE)?);
    state.sweep_graph_memory();
    Ok(())
}

fn cuGraphExecGetFlags(handle: Handle, flags: Out<u64>) -> Result {
    flags.set(state().executable(handle)?.flags)
}

fn cuGraphExecUpdate_v2(handle: Handle, graph: Handle, info: Out<CUgraphExecUpdateResultInfo>) -> Result {
    let (info, mut state) = (info.required()?, state());
    let new = state.plan(graph)?;
    let plan = &mut state.executable(handle)?.plan;
    let (result, node) = plan.compare(&new).map_or_else(|misfit| misfit, |()| (CU_GRAPH_EXEC_UPDATE_SUCCESS, 0));
    info.set_if_wanted(CUgraphExecUpdateResultInfo { result, errorNode: node as CUgraphNode, ..Default::default() });
    require(result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE).map(|()| plan.update(new))
}

fn cuGraphExecChildGraphNodeSetParams(handle: Handle, node: Handle, graph: Handle) -> Result {
    let mut state = state();
    let new = state.plan(graph)?;
    let step = state.executable(handle)?.plan.step(node).ok_or(Null)?;
    valid(matches!(step.action, Action::Child(_)) && step.inner.compare(&new).is_ok()).map(|()| step.inner.update(new))
}

fn with_switch(handle: Handle, node: Handle, visit: impl FnOnce(&mut bool) -> Result) -> Result {
    let mut state = state();
    let step = state.executable(handle)?.plan.step(node).ok_or(Null)?;
    valid(matches!(step.action, Action::Work(Work::Kernel(_) | Work::Transfer(_) | Work::Fill(_))))?;
    visit(&mut step.is_enabled)
}

fn cuGraphNodeSetEnabled(handle: Handle, node: Handle, is_enabled: u32) -> Result {
    with_switch(handle, node, |switch| {
        *switch = is_enabled != 0;
        Ok(())
    })
}

fn cuGraphNodeGetEnabled(handle: Handle, node: Handle, is_enabled: Out<u32>) -> Result {
    with_switch(handle, node, |switch| is_enabled.set((*switch).into()))
}

fn cuGraphUpload(handle: Handle, stream: Handle) -> Result {
    let mut state = state();
    state.current_stream(stream)?;
    state.executable(handle).map(drop)
}

fn cuGraphLaunch(handle: Handle, stream: Handle) -> Result {
    let (mut state, mut actions) = (state(), Vec::new());
    let (stream, _) = state.current_stream(stream)?;
    state.forbid_while_capturing(stream)?;
    let &mut Executable { ref plan, flags, last_launch, .. } = state.executable(handle)?;
    plan.flatten(&mut actions);
    valid(actions.iter().all(|action| state.is_intact(action)))?;
    state.graph_memory.launch(&actions, flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH != 0)?;

    state.enqueue(stream, last_launch.map_or(Work::Nothing, Work::Wait));
    for action in actions {
        let work = match action {
            Action::Work(work) => work,
            Action::Record(event) => {
                state.record_event(event, stream)?;
                continue;
            }
            Action::Await(event) => state.recorded_point(event).map_or(Work::Nothing, Work::Wait),
            Action::Allocate(region) | Action::Free(region) => Work::Hold(region),
            Action::Child(_) => continue,
        };
        state.enqueue(stream, work);
    }
    let end = state.end_of(stream);
    state.executable(handle)?.last_launch = Some(end);
    relieve(state, end);
    Ok(())
}
