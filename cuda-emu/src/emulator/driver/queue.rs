//! The work in streams, which runs as late as CUDA allows: only when somebody waits for it, polls it, or has put a
//! host callback behind it. Work that nobody ordered therefore shows its missing wait.

use super::IN_CALLBACK;
use super::region::Region;
use super::state::{Handle, Locked, State, new_handle, state};
use super::transfer::{Fill, Transfer};
use crate::emulator::runner::{self, Condition, Launch};
use crate::emulator::wait;
use cuda_sys::*;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, OnceLock};
use std::time::Instant;

/// A fuller queue makes the submitter wait, as a GPU's does.
const CAPACITY: usize = 4096;

static ADVANCED: Condvar = Condvar::new();

/// The moment when a stream has done its first `count` pieces of work.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) stream: Handle,
    pub(super) count: u64,
}

#[derive(Clone)]
pub(super) enum Work {
    Kernel(Arc<Launch>),
    Transfer(Arc<Transfer>),
    Fill(Arc<Fill>),
    /// Gives a condition the value that it starts a graph with.
    Reset(Arc<Condition>),
    /// A conditional node, with the work of each body.
    Branch(CUgraphConditionalNodeType, Arc<Condition>, Vec<Vec<Work>>),
    /// Skipped after a fault.
    HostFunction(extern "C" fn(usize), usize),
    /// Told about a fault. The stream is as its caller named it.
    Callback(extern "C" fn(Handle, CUresult, usize), Handle, usize),
    Stamp(Arc<OnceLock<Instant>>),
    Wait(Point),
    /// Keeps memory that was freed in stream order until the stream gets here.
    Hold(#[allow(dead_code, reason = "it is held to be dropped")] Arc<Region>),
    Nothing,
}

#[derive(Default)]
pub(super) struct Stream {
    pub(super) context: Handle,
    /// `None` for the streams that a context comes with.
    pub(super) maker: Option<Handle>,
    pub(super) is_non_blocking: bool,
    pub(super) priority: i32,
    /// It stays until its work is done.
    pub(super) is_destroyed: bool,
    /// The capture that it is part of, and the nodes that its next one depends on.
    pub(super) capture: Option<(Handle, Vec<usize>)>,
    /// Those nodes' handles, as they were last lent to the caller.
    pub(super) dependencies: Vec<Handle>,
    /// Hints that are only kept.
    pub(super) attributes: BTreeMap<u32, [u8; 64]>,
    pub(super) queue: VecDeque<Work>,
    pub(super) submitted: u64,
    pub(super) done: u64,
    /// Orders streams by their last submission.
    pub(super) last_used: usize,
    pub(super) is_running: bool,
    /// How far a background thread is taking the stream.
    pub(super) background_goal: Option<u64>,
}

impl Stream {
    pub(super) fn built_in(context: Handle) -> Self {
        Self { context, ..Self::default() }
    }
}

impl Work {
    fn calls_the_host(&self) -> bool {
        matches!(self, Work::HostFunction(..) | Work::Callback(..))
    }

    fn execute(self, fault: Option<CUresult>) -> Result<(), CUresult> {
        IN_CALLBACK.set(self.calls_the_host());
        match self {
            Work::Callback(function, stream, data) => function(stream, fault.unwrap_or(CUDA_SUCCESS), data),
            _ if fault.is_some() => {}
            Work::Kernel(launch) => runner::run(launch)?,
            Work::Transfer(transfer) => transfer.execute(),
            Work::Fill(fill) => fill.execute(),
            Work::Reset(condition) => condition.reset(),
            Work::Branch(kind, condition, bodies) => {
                let run =
                    |body: usize| bodies.get(body).into_iter().flatten().try_for_each(|w| w.clone().execute(None));
                match kind {
                    CU_GRAPH_COND_TYPE_WHILE => {
                        while condition.value() != 0 {
                            run(0)?;
                        }
                    }
                    CU_GRAPH_COND_TYPE_IF => run(usize::from(condition.value() == 0))?,
                    _ => run(condition.value() as usize)?,
                }
            }
            Work::HostFunction(function, data) => function(data),
            Work::Stamp(time) => drop(time.set(Instant::now())),
            Work::Wait(_) | Work::Hold(_) | Work::Nothing => {}
        }
        IN_CALLBACK.set(false);
        Ok(())
    }
}

impl State {
    pub(super) fn has_reached(&self, point: Point) -> bool {
        self.streams.0.get(&point.stream).is_none_or(|stream| stream.done >= point.count)
    }

    pub(super) fn end_of(&self, stream: Handle) -> Point {
        Point { stream, count: self.streams.0.get(&stream).map_or(0, |stream| stream.submitted) }
    }

    /// Appends to a stream that is not capturing, and gives the point after the new work.
    pub(super) fn enqueue(&mut self, handle: Handle, work: Work) -> Point {
        self.order_with_null_stream(handle);
        let calls_the_host = work.calls_the_host();
        let point = self.append(handle, work);
        if calls_the_host {
            self.start_in_background(point);
        }
        point
    }

    fn append(&mut self, handle: Handle, work: Work) -> Point {
        let Ok(stream) = self.streams.get(handle) else { return self.end_of(handle) };
        stream.queue.push_back(work);
        stream.submitted += 1;
        stream.last_used = new_handle();
        Point { stream: handle, count: stream.submitted }
    }

    /// The null stream and the blocking streams of its context wait for each other.
    pub(super) fn order_with_null_stream(&mut self, handle: Handle) {
        let Some(stream) = self.streams.0.get(&handle).filter(|stream| !stream.is_non_blocking) else { return };
        let Some(null_stream) = self.contexts.get(&stream.context).map(|context| context.null_stream) else { return };
        let earlier = self.streams.0.iter().filter(|&(&other, candidate)| {
            let is_ordered = other != handle && (handle == null_stream || other == null_stream);
            is_ordered
                && candidate.context == stream.context
                && !candidate.is_non_blocking
                && candidate.done < candidate.submitted
        });
        for point in earlier.map(|(&other, _)| self.end_of(other)).collect::<Vec<_>>() {
            self.append(handle, Work::Wait(point));
        }
    }

    /// Has another thread take a stream to `point`. Host callbacks run only there, since they may block.
    pub(super) fn start_in_background(&mut self, point: Point) {
        let Ok(stream) = self.streams.get(point.stream) else { return };
        let earlier = stream.background_goal.replace(point.count.max(stream.background_goal.unwrap_or(0)));
        let thread = || std::thread::Builder::new().name("cuda-emu stream".into());
        if earlier.is_none() && thread().spawn(move || work_in_background(point.stream)).is_err() {
            stream.background_goal = None;
        }
    }
}

fn work_in_background(handle: Handle) {
    let mut state = state();
    while let Ok(stream) = state.streams.get(handle) {
        match stream.background_goal.filter(|&count| count > stream.done) {
            Some(count) => state = advance(state, Point { stream: handle, count }, true),
            None => return stream.background_goal = None,
        }
    }
}

/// Returns once `point` is reached, doing on this thread what is not under way already.
pub(super) fn run_until(state: Locked, point: Point) -> Locked {
    advance(state, point, false)
}

/// Keeps the queue that ends at `end` from growing without bound.
pub(super) fn relieve(mut state: Locked, end: Point) {
    if state.streams.get(end.stream).is_ok_and(|stream| stream.queue.len() > CAPACITY) {
        drop(run_until(state, Point { count: end.count.saturating_sub(CAPACITY as u64 / 2), ..end }));
    }
}

/// Runs all of a context's work. The stream that was used last goes first, which is the order that a missing wait
/// survives least often.
pub(super) fn drain_context(state: Locked, context: Handle) -> Locked {
    let busy = state.streams.0.iter().filter(|(_, stream)| stream.context == context && stream.done < stream.submitted);
    let mut ends: Vec<_> = busy.map(|(&handle, stream)| (stream.last_used, state.end_of(handle))).collect();
    ends.sort_by_key(|&(last_used, _)| std::cmp::Reverse(last_used));
    ends.into_iter().fold(state, |state, (_, end)| run_until(state, end))
}

fn advance(mut state: Locked, point: Point, in_background: bool) -> Locked {
    loop {
        let Some(stream) = state.streams.0.get(&point.stream).filter(|stream| stream.done < point.count) else {
            return state;
        };
        let is_left_to_another =
            |work: &Work| !in_background && work.calls_the_host() && stream.background_goal.is_some();
        state = match stream.queue.front().filter(|work| !stream.is_running && !is_left_to_another(work)) {
            Some(&Work::Wait(other)) if !state.has_reached(other) => advance(state, other, in_background),
            Some(_) => run_one(state, point.stream),
            None => {
                state.sleepers += 1;
                let mut state = wait(&ADVANCED, state);
                state.sleepers -= 1;
                state
            }
        };
    }
}

fn run_one(mut locked: Locked, handle: Handle) -> Locked {
    let Ok(stream) = locked.streams.get(handle) else { return locked };
    let (work, context) = (stream.queue.pop_front(), stream.context);
    stream.is_running = true;
    let fault = locked.healthy(context).err();
    drop(locked);

    let outcome = work.map_or(Ok(()), |work| work.execute(fault));

    let mut locked = state();
    if let Err(code) = outcome
        && let Ok(context) = locked.healthy(context)
    {
        context.fault = Some(code);
    }
    if let Ok(stream) = locked.streams.get(handle) {
        stream.is_running = false;
        stream.done += 1;
        if stream.is_destroyed && stream.done == stream.submitted {
            locked.streams.0.remove(&handle);
        }
    }
    if locked.sleepers > 0 {
        ADVANCED.notify_all();
    }
    locked
}
