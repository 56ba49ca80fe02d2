//! Recording work once and replaying it.

use crate::context::Resource;
use crate::context::stack::{self, Branches};
use crate::error::call;
use crate::process::{self, Handle, lock};
use crate::state::{TimelineId, Touched};
use crate::{Context, Error, Result, Stream};
use cuda_sys::*;
use std::ffi::CString;
use std::fmt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::Mutex;

/// Work that was recorded once and can be launched many times, at a fraction of the host cost.
///
/// A graph owns everything that it touched, and a launch is ordered against other work as a kernel is. It keeps what
/// the recording closure returned: that is how buffers made inside get out. Scalars and uploads replay unchanged, so
/// what should vary belongs in a buffer.
///
/// ```
/// use cuda_safe::{DeviceBuffer, Graph};
///
/// let mut input = DeviceBuffer::from_slice(&[1, 2, 3])?;
/// let copy = Graph::capture(|| input.try_clone())?;
/// input.fill(7)?;
/// assert_eq!(copy.launch()?.to_vec()?, [7, 7, 7]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[doc(alias = "CUgraph", alias = "CUgraphExec")]
pub struct Graph<R = ()> {
    resource: Resource,
    executable: Handle<CUgraphExec_st>,
    /// The driver does not allow two threads in one graph.
    graph: Mutex<Handle<CUgraph_st>>,
    holds: Holds,
    output: R,
}

/// A graph's holds on the slots that it touched.
pub(crate) struct Holds {
    context: Context,
    pub(crate) touched: Touched,
}

impl Context {
    fn begin_capture(&self, timeline: TimelineId) {
        let mut state = self.state();
        // Listed first, so that no new wait for the whole context begins while those under way end.
        state.begin_capture(timeline);
        drop(self.synchronized().wait_while(state, |state| state.synchronizing > 0));
    }

    /// The context must be current.
    fn end_capture(&self, timeline: TimelineId) -> Touched {
        let ended = self.state().take_capture(timeline);
        ended.map_or_else(Touched::new, |capture| capture.finish(self.api()))
    }
}

impl Drop for Holds {
    fn drop(&mut self) {
        if !process::may_call_driver() {
            let moved = Self { context: self.context.clone(), touched: std::mem::take(&mut self.touched) };
            return process::clean_up_elsewhere(move || drop(moved));
        }
        let mut state = self.context.state();
        let retired = self.touched.iter().fold(false, |retired, &(slot, _)| state.let_go(slot) | retired);
        drop(state);
        if retired {
            self.context.collect();
        }
    }
}

/// A capture under way. Dropping it, on an error or a panic, ends the capture and discards what it recorded.
pub(crate) struct Recording {
    stream: Option<Stream>,
    branches: Option<Rc<Branches>>,
    /// Or else a conditional node does.
    owns_graph: bool,
}

impl Recording {
    fn begin(stream: &Stream) -> Result<Self> {
        // SAFETY: there is no graph.
        unsafe { Self::begin_in(stream, null_mut()) }
    }

    /// # Safety
    ///
    /// `graph` is null for a new one, or the body of a conditional node that outlives the recording.
    pub(crate) unsafe fn begin_in(stream: &Stream, graph: CUgraph) -> Result<Self> {
        let (context, raw) = (stream.context(), stream.as_raw());
        let bound = context.bind()?;
        context.begin_capture(stream.timeline());
        // Relaxed, so that allocating and loading code go on working, here and on other threads.
        let mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is alive, and so is any graph.
        let begun = unsafe {
            match graph.is_null() {
                true => call!(bound, cuStreamBeginCapture(raw, mode)),
                false => call!(bound, cuStreamBeginCaptureToGraph(raw, graph, null(), null(), 0, mode)),
            }
        };
        begun.inspect_err(|_| _ = context.end_capture(stream.timeline()))?;
        Ok(Self { stream: Some(stream.clone()), branches: None, owns_graph: graph.is_null() })
    }

    /// Ends the recording of a body.
    pub(crate) fn finish(mut self) -> Result<Holds> {
        Self::end(self.stream.take().expect("only this and `drop` end a body")).map(|(_, holds)| holds)
    }

    /// Returns the graph, which the caller must destroy.
    fn end(stream: Stream) -> Result<(Handle<CUgraph_st>, Holds)> {
        process::usable()?;
        let (context, mut graph) = (stream.context(), null_mut());
        let _bound = context.bind_for_drop();
        // SAFETY: the stream is alive, and the pointer is to a live local.
        let ended = unsafe { call!(context, cuStreamEndCapture(stream.as_raw(), &mut graph)) };
        let holds = Holds { context: context.clone(), touched: context.end_capture(stream.timeline()) };
        ended.map(|()| (Handle::new(graph), holds))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.stream.is_some() {
            _ = self.branches.as_ref().map(|branches| branches.join());
        }
        if let Some(Ok((graph, holds))) = self.stream.take().map(Self::end)
            && self.owns_graph
        {
            // SAFETY: the graph is ours and was never used.
            unsafe { holds.context.api().cuGraphDestroy(graph.get()) };
        }
    }
}

impl<R> Graph<R> {
    /// Records the work that `work` submits on this thread, without running it.
    ///
    /// The work must be in the current context. It is recorded in program order, whatever streams are pushed inside;
    /// [`capture_branches`](Self::capture_branches) keeps them apart.
    /// Memory allocated inside belongs to the graph.
    ///
    /// # Errors
    ///
    /// What `work` returned. Reading to the host, waiting, events and graphs give [`Error::Capture`] inside, and so
    /// does any callback but [`Stream::add_graph_callback`].
    #[doc(alias = "cuStreamBeginCapture")]
    pub fn capture(work: impl FnOnce() -> Result<R>) -> Result<Self> {
        Self::try_capture(work)
    }

    /// [`capture`](Self::capture) for work with an error type of its own.
    pub fn try_capture<E: From<Error>>(work: impl FnOnce() -> Result<R, E>) -> Result<Self, E> {
        Self::record(false, work)
    }

    /// [`capture`](Self::capture), where each stream that is pushed inside becomes a branch of the graph.
    ///
    /// Branches order themselves as streams do, and all join at the end. [`Stream::record`], [`Stream::wait_for_event`]
    /// and [`Stream::wait_for`] add order of your own. Such events can be neither waited for on the host nor timed.
    ///
    /// ```
    /// use cuda_safe::{DeviceBuffer, Graph, Stream};
    ///
    /// let (left, right, mut buffer) = (Stream::new()?, Stream::new()?, DeviceBuffer::<u32>::zeros(4)?);
    /// let graph = Graph::capture_branches(|| {
    ///     left.with(|| buffer.slice_mut(..2)?.fill(1))?;
    ///     right.with(|| buffer.slice_mut(2..)?.fill(2))?; // beside the first fill
    ///     buffer.try_clone() // after both
    /// })?;
    /// assert_eq!(graph.launch()?.to_vec()?, [1, 1, 2, 2]);
    /// # Ok::<(), cuda_safe::Error>(())
    /// ```
    #[doc(alias = "fork", alias = "join")]
    pub fn capture_branches(work: impl FnOnce() -> Result<R>) -> Result<Self> {
        Self::record(true, work)
    }

    fn record<E: From<Error>>(forks: bool, work: impl FnOnce() -> Result<R, E>) -> Result<Self, E> {
        stack::refuse_in_capture("another capture")?;
        let outer = Stream::current()?;
        let stream = outer.stand_in(0)?;
        let context = stream.context().clone();
        context.limit_backlog()?;
        let pushed = stack::push(&context, Some(&stream), true)?;
        let mut recording = Recording::begin(&stream)?;
        if forks {
            stack::set_branches(recording.branches.insert(Rc::new(Branches::new(outer, stream.clone())?)).clone());
        }
        let output = work()?;
        recording.branches.as_ref().map_or(Ok(()), |branches| branches.join())?;
        recording.stream = None;
        let (graph, holds) = Recording::end(stream)?;

        let mut executable = null_mut();
        // SAFETY: the graph is alive, and the pointer is to a live local.
        let mut instantiate = |bound: crate::context::Bound<'_>| unsafe {
            call!(bound, cuGraphInstantiateWithFlags(&mut executable, graph.get(), 0))
        };
        let instantiated = context.retry_when_full(|| instantiate(context.bind()?));
        let executable = instantiated.map(|()| Handle::new(executable));
        let to_destroy = executable.clone().ok();
        // SAFETY: both handles are ours, and the last launch is complete (invariant 3).
        let resource = Resource::new(&context, move |api| unsafe {
            to_destroy.map(|executable| api.cuGraphExecDestroy(executable.get()));
            api.cuGraphDestroy(graph.get());
        });
        drop(pushed);
        Ok(Self { resource, executable: executable?, graph: Mutex::new(graph), holds, output })
    }

    /// Runs the recorded work on the current stream, and returns what the closure returned. It does not wait.
    ///
    /// # Errors
    ///
    /// [`Error::Capture`] inside another capture.
    #[doc(alias = "cuGraphLaunch", alias = "replay")]
    pub fn launch(&self) -> Result<&R> {
        stack::refuse_in_capture("launching a graph")?;
        // The first launch uploads the graph.
        self.context().retry_when_full(|| self.launch_once())
    }

    fn launch_once(&self) -> Result<&R> {
        let mut queue = self.context().queue()?;
        queue.write(&self.resource)?;
        for &(slot, access) in &self.holds.touched {
            queue.access_slot(slot, access)?;
        }
        // SAFETY: everything that the graph touches is held and now stamped (invariant 2).
        unsafe { call!(queue, cuGraphLaunch(self.executable.get(), queue.stream())) }?;
        Ok(&self.output)
    }

    /// What the closure returned. Buffers in it hold arbitrary values until the first launch.
    pub fn output(&self) -> &R {
        &self.output
    }

    /// What the closure returned, for changing between launches.
    pub fn output_mut(&mut self) -> &mut R {
        &mut self.output
    }

    /// Drops the graph and keeps what the closure returned.
    pub fn into_output(self) -> R {
        self.output
    }

    /// The context that the graph runs in.
    pub fn context(&self) -> &Context {
        self.resource.context()
    }

    /// How many kernels, copies and fills were recorded.
    pub fn node_count(&self) -> Result<usize> {
        let (bound, graph, mut count) = (self.context().bind()?, lock(&self.graph), 0);
        // SAFETY: the graph is alive, and the pointer is to a live local.
        unsafe { call!(bound, cuGraphGetNodes(graph.get(), null_mut(), &mut count)) }?;
        Ok(count)
    }

    /// Writes the graph to a file in Graphviz's DOT language.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the file cannot be made.
    #[doc(alias = "cuGraphDebugDotPrint")]
    pub fn write_dot(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let cannot = |cause| Error::io(format!("cannot write {}", path.display()), cause);
        let bound = self.context().bind()?;
        // The driver would not say why it cannot.
        std::fs::File::create(path).map_err(cannot)?;
        let name = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|error| cannot(error.into()))?;
        let graph = lock(&self.graph);
        // SAFETY: the graph and the name are alive.
        unsafe { call!(bound, cuGraphDebugDotPrint(graph.get(), name.as_ptr(), 0)) }
    }
}

impl<R> fmt::Debug for Graph<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("context", self.context()).finish_non_exhaustive()
    }
}
