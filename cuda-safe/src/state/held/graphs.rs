//! The graphs that chains are sent as, kept by their sequence of functions.

use super::chain::Chain;
use crate::Result;
use crate::error::check;
use crate::process::Handle;
use crate::state::{SlotId, TimelineId};
use cuda_sys::*;
use std::ptr::null_mut;

/// How many sequences a context remembers.
const CAPACITY: usize = 128;

#[derive(Default)]
pub(super) struct Graphs {
    /// The most recently used comes last.
    entries: Vec<Entry>,
}

struct Entry {
    /// The launches of one graph never overlap, so streams that shared it would wait for each other.
    timeline: TimelineId,
    /// As it was last sent, which is how the graph's nodes are set.
    chain: Chain,
    state: State,
}

enum State {
    /// A graph costs about 5 µs a node to make, on an H200, so a sequence gets one only when it comes again.
    SeenOnce,
    Built(Built),
    /// The driver would not make or run it.
    Refused,
}

/// A graph of kernels that run one after another. Its [entry](Entry::destroy) destroys it.
struct Built {
    /// The nodes' handles live as long as this.
    graph: Handle<CUgraph_st>,
    nodes: Vec<Handle<CUgraphNode_st>>,
    executable: Option<Handle<CUgraphExec_st>>,
}

impl Graphs {
    /// Runs `chain` as a graph and returns true, or runs nothing. Follow it with [`remember`](Self::remember).
    ///
    /// # Errors
    ///
    /// Only a fault of the context. What else fails, plain launches may still do.
    ///
    /// # Safety
    ///
    /// The context is current, `stream` is that of `timeline`, and the launches may run now.
    pub(super) unsafe fn launch(
        &mut self,
        api: &Api,
        timeline: TimelineId,
        stream: CUstream,
        chain: &Chain,
    ) -> Result<bool> {
        let fits = |entry: &Entry| entry.timeline == timeline && entry.chain.functions().eq(chain.functions());
        let Some(found) = self.entries.iter().rposition(fits) else {
            if self.entries.len() == CAPACITY {
                self.entries.remove(0).destroy(api);
            }
            self.entries.push(Entry { timeline, chain: Chain::default(), state: State::SeenOnce });
            return Ok(false);
        };
        self.entries[found..].rotate_left(1);
        let entry = self.entries.last_mut().expect("one was found");
        // SAFETY: the caller's promise.
        unsafe { entry.launch(api, stream, chain) }.or_else(|error| {
            entry.destroy(api);
            if error.is_sticky() { Err(error) } else { Ok(false) }
        })
    }

    /// Keeps the chain of the last [`launch`](Self::launch), and leaves an older one's memory in its place.
    pub(super) fn remember(&mut self, chain: &mut Chain) {
        std::mem::swap(&mut self.entries.last_mut().expect("`launch` left an entry").chain, chain);
    }

    /// Takes out the graphs that use `module`, or all of them, and returns what destroys those.
    pub(super) fn take(&mut self, module: Option<SlotId>) -> Option<impl FnOnce(&Api) + Send + use<>> {
        let uses =
            |entry: &mut Entry| module.is_none_or(|module| entry.chain.links.iter().any(|link| link.module == module));
        let mut taken: Vec<Entry> = self.entries.extract_if(.., uses).collect();
        (!taken.is_empty()).then_some(move |api: &Api| taken.iter_mut().for_each(|entry| entry.destroy(api)))
    }
}

impl Entry {
    /// # Safety
    ///
    /// As for [`Graphs::launch`]; and `chain` has this entry's functions.
    unsafe fn launch(&mut self, api: &Api, stream: CUstream, chain: &Chain) -> Result<bool> {
        if let State::SeenOnce = self.state {
            let mut graph = null_mut();
            // SAFETY: the pointer is to a live local.
            check("cuGraphCreate", unsafe { api.cuGraphCreate(&mut graph, 0) })?;
            self.state = State::Built(Built { graph: Handle::new(graph), nodes: Vec::new(), executable: None });
        }
        let State::Built(built) = &mut self.state else { return Ok(false) };
        // SAFETY: the caller's promise. Once patched, the nodes are the chain's launches.
        unsafe {
            let executable = match built.executable {
                Some(executable) => built.patch(api, executable.get(), &self.chain, chain)?,
                None => built.instantiate(api, chain)?,
            };
            check("cuGraphLaunch", api.cuGraphLaunch(executable, stream))?;
        }
        Ok(true)
    }

    /// The context must be current.
    fn destroy(&mut self, api: &Api) {
        if let State::Built(Built { graph, executable, .. }) = std::mem::replace(&mut self.state, State::Refused) {
            // SAFETY: both handles are ours alone. The driver lets a launch that is under way finish.
            unsafe {
                executable.map(|executable| api.cuGraphExecDestroy(executable.get()));
                api.cuGraphDestroy(graph.get());
            }
        }
    }
}

impl Built {
    /// # Safety
    ///
    /// The context is current, and the chain's functions are loaded.
    unsafe fn instantiate(&mut self, api: &Api, chain: &Chain) -> Result<CUgraphExec> {
        for link in &chain.links {
            let (mut pointers, mut node) = (chain.pointers(link), null_mut());
            let (parameters, before) = (link.start.as_node(&mut pointers), self.nodes.last().map(|node| node.get()));
            let (graph, before) = (self.graph.get(), before.as_slice());
            let first = before.first().map_or(std::ptr::null(), std::ptr::from_ref);
            // SAFETY: the caller's promise, and the pointers are to live values, which the driver copies.
            let added = unsafe { api.cuGraphAddKernelNode(&mut node, graph, first, before.len(), &parameters) };
            check("cuGraphAddKernelNode", added)?;
            self.nodes.push(Handle::new(node));
        }
        let mut executable = null_mut();
        // SAFETY: the graph is alive, and the pointer is to a live local.
        let instantiated = unsafe { api.cuGraphInstantiateWithFlags(&mut executable, self.graph.get(), 0) };
        check("cuGraphInstantiateWithFlags", instantiated)?;
        self.executable = Some(Handle::new(executable));
        Ok(executable)
    }

    /// Sets the nodes in which `new` differs from `old`. Launches that are under way keep what they had.
    ///
    /// # Safety
    ///
    /// As for [`instantiate`](Self::instantiate); and both chains have the graph's functions.
    unsafe fn patch(&self, api: &Api, executable: CUgraphExec, old: &Chain, new: &Chain) -> Result<CUgraphExec> {
        for (index, link) in new.links.iter().enumerate().filter(|&(index, _)| !new.agrees_at(old, index)) {
            let mut pointers = new.pointers(link);
            let parameters = link.start.as_node(&mut pointers);
            // SAFETY: the caller's promise, and the pointers are to live values, which the driver copies.
            let set = unsafe { api.cuGraphExecKernelNodeSetParams(executable, self.nodes[index].get(), &parameters) };
            check("cuGraphExecKernelNodeSetParams", set)?;
        }
        Ok(executable)
    }
}
