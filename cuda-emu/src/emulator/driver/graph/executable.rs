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
    /// A child graph, or the bodies of a conditional node.
    inner: Vec<Plan>,
    /// Places in `steps`.
    after: Vec<usize>,
    is_enabled: bool,
}

/// Why an update fails, and at which node.
type Misfit = (CUgraphExecUpdateResult, Handle);

impl Plan {
    fn enabled(&self) -> impl Iterator<Item = &Step> {
        self.order.iter().map(|&place| &self.steps[place]).filter(|step| step.is_enabled)
    }

    /// The actions at every depth.
    fn actions(&self) -> Vec<&Action> {
        self.enabled().flat_map(|step| step.inner.iter().flat_map(Plan::actions).chain([&step.action])).collect()
    }

    /// What a launch does, with child graphs in line and each conditional node as one piece of work.
    fn flatten(&self) -> Vec<Action> {
        let work = |action| if let Action::Work(work) = action { Some(work) } else { None };
        let mut actions = Vec::new();
        for step in self.enabled() {
            let inner = step.inner.iter().map(Plan::flatten);
            match &step.action {
                Action::Child(_) => actions.extend(inner.flatten()),
                Action::Conditional(node) => {
                    let bodies = inner.map(|body| body.into_iter().filter_map(work).collect()).collect();
                    actions.push(Action::Work(Work::Branch(node.kind, node.condition.clone(), bodies)));
                }
                action => actions.push(action.clone()),
            }
        }
        actions
    }

    /// The step for a node of the source, or of a graph nested in it.
    fn step(&mut self, node: Handle) -> Option<&mut Step> {
        let (graph, index) = split(node);
        if graph != self.source {
            return self.steps.iter_mut().flat_map(|step| &mut step.inner).find_map(|inner| inner.step(node));
        }
        let place = self.steps.binary_search_by_key(&index, |step| step.index).ok()?;
        self.steps.get_mut(place)
    }

    fn compare(&self, new: &Plan) -> std::result::Result<(), Misfit> {
        if self.steps.len() != new.steps.len() {
            return Err((CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, 0));
        }
        let branching = |step: &Step| match &step.action {
            Action::Conditional(node) => Some((node.kind, node.bodies.len())),
            _ => None,
        };
        self.steps.iter().zip(&new.steps).try_for_each(|(old, step)| {
            let misfit = |why| Err((why, node_handle(new.source, step.index)));
            match () {
                _ if old.after != step.after => misfit(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED),
                _ if old.action.kind() != step.action.kind() => misfit(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED),
                _ if branching(old) != branching(step) => misfit(CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED),
                _ => old.inner.iter().zip(&step.inner).try_for_each(|(old, new)| old.compare(new)),
            }
        })
    }

    /// `new` has passed `compare`. The steps go on answering to the old nodes.
    fn update(&mut self, new: Plan) {
        for (old, step) in self.steps.iter_mut().zip(new.steps) {
            old.action = step.action;
            old.inner.iter_mut().zip(step.inner).for_each(|(old, new)| old.update(new));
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
        valid(self.graph(source)?.unused_handles.is_empty())?;
        let nodes: Vec<_> = self.graph(source)?.iter().map(|(index, node)| (index, node.clone())).collect();
        let mut steps = Vec::new();
        for (index, node) in &nodes {
            let inner = node.action.graphs().iter().map(|&graph| self.plan(graph)).collect::<Result<Vec<_>>>()?;
            if let Action::Conditional(node) = &node.action {
                let mut actions = inner.iter().flat_map(Plan::actions);
                require(actions.all(|action| self.suits_a_body(action, node.context)), CUDA_ERROR_NOT_SUPPORTED)?;
            }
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
    if state.graph(graph)?.is_unique() {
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
    valid(matches!(step.action, Action::Child(_)) && step.inner[0].compare(&new).is_ok())?;
    step.inner[0].update(new);
    Ok(())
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
    let mut state = state();
    let (stream, _) = state.current_stream(stream)?;
    state.forbid_while_capturing(stream)?;
    let &Executable { ref plan, flags, last_launch, .. } = state.executables.0.get(&handle).ok_or(Null)?;
    let mut actions = Vec::new();
    for action in plan.actions() {
        valid(state.is_intact(action))?;
        // Once a launch, so a nested node that is reached again finds the value that it last had.
        if let Action::Conditional(node) = action {
            actions.push(Action::Work(Work::Reset(node.condition.clone())));
        }
    }
    actions.extend(plan.flatten());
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
            Action::Child(_) | Action::Conditional(_) => continue,
        };
        state.enqueue(stream, work);
    }
    let end = state.end_of(stream);
    state.executable(handle)?.last_launch = Some(end);
    relieve(state, end);
    Ok(())
}
