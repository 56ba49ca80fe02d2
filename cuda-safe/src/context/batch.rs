//! The scope in which a thread's launches are held back. [`Held`](crate::state::Held) keeps them.

use super::{Context, WeakContext};
use crate::{Error, Result, process};
use std::cell::{Cell, RefCell};

thread_local! {
    static BATCHING: Cell<bool> = const { Cell::new(false) };
    /// The contexts in which this thread's batch has held a launch.
    static CONTEXTS: RefCell<Vec<WeakContext>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work`, holding this thread's kernel launches back and sending them many at a time, as cached graphs.
///
/// It is for loops of small kernels, whose time goes into launching. Nothing else changes: arguments may differ at each
/// launch, and a copy, a wait, an event or any other work that could observe the delay, on any thread, sends what is
/// held first. So does the end of `work`, which does not wait for the device. Batches nest.
///
/// ```
/// use cuda_safe::{DeviceBuffer, Launch, SourceModule};
///
/// let add = SourceModule::new("__global__ void add(int *total, int term) { *total += term; }")?.kernel("add")?;
/// let mut total = DeviceBuffer::from_slice(&[0])?;
/// // SAFETY: it touches the one element.
/// cuda_safe::batch(|| (1..=100).try_for_each(|k| unsafe { add.launch(&Launch::new(1, 1), (&mut total, k)) }))?;
/// assert_eq!(total.to_vec()?, [5050]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
///
/// A launch that other code could be waiting for is not held: one on a stream whose handle another library has, or on
/// memory whose address it has.
///
/// # Errors
///
/// What `work` returned; the launches before that still run. A launch is checked when it is made. Should the driver
/// refuse one later all the same, what follows lacks its results, so all further work in its context fails.
pub fn batch<R, E: From<Error>>(work: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
    /// Sends on a panic too.
    struct Sender;
    impl Drop for Sender {
        fn drop(&mut self) {
            _ = send_all();
        }
    }

    if is_batching() {
        return work();
    }
    let (_mode, _sender) = (Mode::set(true), Sender);
    let result = work()?;
    send_all()?;
    Ok(result)
}

#[inline]
pub(crate) fn is_batching() -> bool {
    BATCHING.get()
}

/// Whether this thread holds launches back, until the guard drops.
pub(crate) struct Mode {
    was_batching: bool,
}

impl Mode {
    pub(crate) fn set(batching: bool) -> Self {
        Self { was_batching: BATCHING.replace(batching) }
    }
}

impl Drop for Mode {
    fn drop(&mut self) {
        BATCHING.set(self.was_batching);
    }
}

/// Has the end of this thread's batch send what `context` holds. False on a thread that is exiting.
pub(crate) fn enlist(context: &Context) -> bool {
    let add = |contexts: &RefCell<Vec<WeakContext>>| {
        let mut contexts = contexts.borrow_mut();
        if !contexts.iter().any(|known| known.is(context)) {
            contexts.retain(WeakContext::is_alive);
            contexts.push(context.downgrade());
        }
    };
    CONTEXTS.try_with(add).is_ok()
}

/// Sends what this thread's batch holds, in every context. Returns the first error.
pub(crate) fn send_all() -> Result<()> {
    let contexts = CONTEXTS.try_with(RefCell::take).unwrap_or_default();
    let outcomes: Vec<_> =
        contexts.iter().filter_map(WeakContext::upgrade).map(|context| context.send_held()).collect();
    outcomes.into_iter().collect()
}

impl Context {
    /// Sends what any thread's batch holds in this context.
    pub(crate) fn send_held(&self) -> Result<()> {
        process::usable()?;
        let mut state = self.state();
        if state.timelines.held.is_pending() { state.timelines.send_held(&self.bind()?) } else { Ok(()) }
    }

    /// Sends what is held, and destroys the cached graphs. It must come before a change to how kernels are launched,
    /// which no earlier launch may see and no cached graph would.
    pub(crate) fn forget_batch_graphs(&self) -> Result<()> {
        let (bound, mut state) = (self.bind()?, self.state());
        state.timelines.send_held(&bound)?;
        state.timelines.held.forget_all(bound.api());
        Ok(())
    }
}
