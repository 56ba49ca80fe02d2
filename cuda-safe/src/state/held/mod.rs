//! Launches that are held back, and sent to the device as graphs.
//!
//! A held launch is numbered and stamped like any other, so everything that depends on it finds it. Only the driver has
//! not heard of it. So whatever else hands work to a stream, records an event, polls or waits first sends all that its
//! context holds, under the same lock.

mod chain;
mod graphs;

use super::{Backing, Parameters, SlotId, Start, TimelineId};
use crate::process::Handle;
use crate::{Error, Result};
use chain::Chain;
use cuda_sys::{Api, CUstream, CUstream_st};
use graphs::Graphs;
use rustc_hash::FxHashMap;

// On an H200, a small kernel takes 2.7 µs as a plain launch, and 1.10, 0.80 and 0.76 in a graph of 4, 20 and 100.
/// Fewer launches than this are sent one by one.
const SHORTEST_GRAPH: usize = 4;
/// From this length on, a chain ends where its first function comes again, so that a loop gives the same chain each time.
const ENOUGH: usize = 32;
const LONGEST: usize = 128;

#[derive(Default)]
pub(crate) struct Held {
    /// Whether [`send`](Self::send) may have anything to do or to report.
    is_pending: bool,
    /// Launches in two of these never depend on each other, since a wait between streams sends them all.
    waiting: Vec<Waiting>,
    /// An empty chain, for its memory.
    spare: Chain,
    graphs: Graphs,
    /// For each function, a block that the driver has accepted, and the function's module.
    accepted: FxHashMap<usize, ([u32; 3], SlotId)>,
    /// A held launch was never run, so no work that may depend on it can.
    loss: Option<Error>,
}

struct Waiting {
    timeline: TimelineId,
    stream: Handle<CUstream_st>,
    chain: Chain,
}

impl Held {
    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        self.is_pending
    }

    /// Fails once a held launch has been lost.
    pub(crate) fn check_intact(&self) -> Result<()> {
        self.loss.clone().map_or(Ok(()), Err)
    }

    /// Whether the driver has accepted such a launch. If not, its refusal must reach the caller at once.
    pub(crate) fn knows(&self, start: &Start) -> bool {
        self.loss.is_none() && self.accepted.get(&start.function).is_some_and(|&(block, _)| block == start.block)
    }

    pub(crate) fn note_accepted(&mut self, start: &Start, module: SlotId) {
        self.accepted.insert(start.function, (start.block, module));
    }

    /// # Safety
    ///
    /// The context is current. The launch is sound, stamped and [plain](Start::is_plain), and `stream` is that of
    /// `timeline`.
    pub(crate) unsafe fn push(
        &mut self,
        api: &Api,
        (timeline, stream): (TimelineId, CUstream),
        start: &Start,
        module: SlotId,
        parameters: &Parameters<'_>,
    ) -> Result<()> {
        self.is_pending = true;
        let index = self.waiting.iter().position(|waiting| waiting.timeline == timeline).unwrap_or_else(|| {
            self.waiting.push(Waiting {
                timeline,
                stream: Handle::new(stream),
                chain: std::mem::take(&mut self.spare),
            });
            self.waiting.len() - 1
        });
        let links = &self.waiting[index].chain.links;
        if links.len() == LONGEST || (links.len() >= ENOUGH && links[0].start.function == start.function) {
            self.send_one(api, index)?;
        }
        self.waiting[index].chain.push(start, module, parameters);
        Ok(())
    }

    /// Hands everything to the driver. The context must be current.
    #[cold]
    pub(crate) fn send(&mut self, api: &Api) -> Result<()> {
        self.check_intact()?;
        while let Some(last) = self.waiting.len().checked_sub(1) {
            self.send_one(api, last)?;
            self.spare = self.waiting.remove(last).chain;
        }
        self.is_pending = false;
        Ok(())
    }

    fn send_one(&mut self, api: &Api, index: usize) -> Result<()> {
        // SAFETY: `push` took only sound launches. Their stamps are incomplete, which keeps all that they use alive, and a
        // timeline sends before it closes.
        let sent = unsafe { self.waiting[index].send(api, &mut self.graphs) };
        sent.map_err(|cause| self.abandon(cause))
    }

    /// Gives up what is held, because of `cause`, and returns the error that all later work gets.
    pub(crate) fn abandon(&mut self, cause: Error) -> Error {
        self.waiting.clear();
        self.is_pending = true;
        let explained = || match cause.is_sticky() {
            true => cause,
            false => {
                Error::library(format!("a launch that `batch` held back was refused: {cause}. The context is lost"))
            }
        };
        self.loss.get_or_insert_with(explained).clone()
    }

    /// Forgets the functions of a slot that is being released, since others may get their addresses. Returns what
    /// destroys their graphs.
    pub(crate) fn forget(&mut self, module: SlotId) -> Option<Backing> {
        self.accepted.retain(|_, &mut (_, own)| own != module);
        self.graphs.take(Some(module)).map(|destroy| Backing::Custom(Box::new(destroy)))
    }

    /// The context must be current.
    pub(crate) fn forget_all(&mut self, api: &Api) {
        self.accepted.clear();
        self.graphs.take(None).into_iter().for_each(|destroy| destroy(api));
    }
}

impl Waiting {
    /// # Safety
    ///
    /// The context is current, the stream is alive, and the launches may run now.
    unsafe fn send(&mut self, api: &Api, graphs: &mut Graphs) -> Result<()> {
        let (stream, Self { timeline, chain, .. }) = (self.stream.get(), self);
        let suits_a_graph = chain.links.len() >= SHORTEST_GRAPH;
        // SAFETY: the caller's promise.
        if !(suits_a_graph && unsafe { graphs.launch(api, *timeline, stream, chain) }?) {
            for link in &chain.links {
                // SAFETY: the caller's promise.
                unsafe { link.start.run(api, stream, &mut chain.pointers(link)) }?;
            }
        }
        if suits_a_graph {
            graphs.remember(chain);
        }
        chain.clear();
        Ok(())
    }
}
