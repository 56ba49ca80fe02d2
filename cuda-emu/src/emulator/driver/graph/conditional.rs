//! Conditional nodes: their handles, and what their bodies may hold.

use super::{Action, Graph};
use crate::emulator::driver::queue::Work;
use crate::emulator::driver::state::{Handle, State, new_handle, state};
use crate::emulator::driver::transfer::Side;
use crate::emulator::driver::{Result, driver_version, valid};
use crate::emulator::ffi::{Null, Out, exports};
use crate::emulator::runner::Condition;
use cuda_sys::*;
use std::sync::Arc;

exports! { cuGraphConditionalHandleCreate }

/// The driver that brought `else` bodies and `switch`.
const SEVERAL_BODIES_SINCE: u32 = 12080;

/// A handle that no node has taken yet.
pub(super) struct Unused {
    context: Handle,
    condition: Condition,
}

pub(in crate::emulator::driver) struct Conditional {
    pub(super) kind: CUgraphConditionalNodeType,
    pub(super) context: Handle,
    pub(super) condition: Arc<Condition>,
    /// Graphs that the node owns. The caller is lent this list.
    pub(super) bodies: Vec<Handle>,
}

fn cuGraphConditionalHandleCreate(out: Out<u64>, graph: Handle, context: Handle, default: u32, flags: u32) -> Result {
    let (out, mut state) = (out.required()?, state());
    valid(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT && state.contexts.contains_key(&context))?;
    let (unused, handle) = (&mut state.graph(graph)?.unused_handles, new_handle() as u64);
    let condition = Condition::new(handle, (flags == CU_GRAPH_COND_ASSIGN_DEFAULT).then_some(default));
    unused.insert(handle, Unused { context, condition });
    out.set(handle)
}

/// The action of a new node of `graph`, with empty bodies.
pub(super) fn conditional(graph: Handle, parameters: &mut CUDA_CONDITIONAL_NODE_PARAMS) -> Result<Action> {
    let &mut CUDA_CONDITIONAL_NODE_PARAMS { handle, type_: kind, size, ctx, .. } = parameters;
    valid(match (kind, size) {
        (CU_GRAPH_COND_TYPE_IF | CU_GRAPH_COND_TYPE_WHILE, 1) => true,
        (CU_GRAPH_COND_TYPE_IF, 2) | (CU_GRAPH_COND_TYPE_SWITCH, 1..) => driver_version() >= SEVERAL_BODIES_SINCE,
        _ => false,
    })?;
    let mut state = state();
    let owner = state.owner_of_handle(graph, handle).ok_or(Null)?;
    let unused = &mut state.graph(owner)?.unused_handles;
    valid(unused[&handle].context == ctx as Handle)?;
    let Unused { context, condition } = unused.remove(&handle).ok_or(Null)?;
    let bodies = (0..size).map(|_| state.graphs.add(Graph { parent: graph, ..Graph::default() })).collect();
    let node = Arc::new(Conditional { kind, context, condition: Arc::new(condition), bodies });
    parameters.phGraph_out = node.bodies.as_ptr().cast_mut().cast();
    Ok(Action::Conditional(node))
}

impl State {
    /// A node may take a handle of its own graph, or of one that it is nested in.
    fn owner_of_handle(&self, mut graph: Handle, handle: u64) -> Option<Handle> {
        loop {
            let found = self.graphs.0.get(&graph)?;
            if found.unused_handles.contains_key(&handle) {
                return Some(graph);
            }
            graph = found.parent;
        }
    }

    /// A body runs without the host, and in one context.
    pub(super) fn suits_a_body(&self, action: &Action, context: Handle) -> bool {
        let is_mapped = |side: &Side| side.region.is_some();
        match action {
            Action::Work(Work::Kernel(launch)) => {
                let mut modules = self.modules.0.values().filter(|module| module.context == context);
                !launch.is_cooperative && modules.any(|module| Arc::ptr_eq(&module.library, &launch.library))
            }
            Action::Work(Work::Transfer(transfer)) => is_mapped(&transfer.to) && is_mapped(&transfer.from),
            Action::Work(Work::Fill(_) | Work::Nothing) | Action::Child(_) => true,
            Action::Conditional(inner) => inner.context == context,
            _ => false,
        }
    }
}
