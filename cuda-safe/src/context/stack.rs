//! Each thread's stack of contexts and streams.

use super::{Context, RawEvent, Stream};
use crate::error::call;
use crate::state::{Target, TimelineId};
use crate::{Device, Error, Result, process};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::rc::Rc;

struct Entry {
    id: u64,
    context: Context,
    stream: Option<Stream>,
    /// The stream records a graph. It then takes all of this thread's work, whatever is pushed above it, but for a
    /// stream that records the body of one of its loops.
    capturing: bool,
    /// Unless the graph forks: streams that are pushed above it then each have a branch.
    branches: Option<Rc<Branches>>,
}

/// The branches of a capture that forks and joins.
pub(crate) struct Branches {
    /// No other capture has it, and it is never 0.
    pub(crate) id: u64,
    /// Stands for the capture's start, where each branch begins.
    pub(crate) start: RawEvent,
    /// Each stream with its stand-in. The first stand-in is the stream that began the capture.
    pub(crate) streams: RefCell<Vec<(Stream, Stream)>>,
}

impl Branches {
    /// The stand-in of a stream that has a branch.
    pub(crate) fn find(&self, stream: &Stream) -> Option<Stream> {
        let streams = self.streams.borrow();
        streams.iter().find(|(user, stand_in)| user == stream || stand_in == stream).map(|pair| pair.1.clone())
    }
}

thread_local! {
    static STACK: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
    static NEXT_ID: Cell<u64> = const { Cell::new(0) };
}

/// Looks at the stack, which counts as empty once the exiting thread has destroyed it.
#[inline]
fn find<R>(look: impl FnOnce(&[Entry]) -> Option<R>) -> Option<R> {
    STACK.try_with(|stack| look(&stack.borrow())).ok().flatten()
}

/// The entry whose stream takes this thread's work in `context`.
#[inline]
fn deciding<'s>(stack: &'s [Entry], context: &Context) -> Option<&'s Entry> {
    let topmost = || stack.iter().rfind(|entry| entry.stream.is_some() && entry.context == *context);
    stack.iter().rfind(|entry| entry.capturing).or_else(topmost)
}

/// The branch that takes the work of a capture that forks, unless it is the capture's own stream.
#[cold]
fn topmost_branch(stack: &[Entry], branches: &Branches) -> Option<Stream> {
    stack.iter().rev().take_while(|entry| !entry.capturing).find_map(|entry| branches.find(entry.stream.as_ref()?))
}

/// The branches of this thread's capture, if it forks.
pub(crate) fn branches() -> Option<Rc<Branches>> {
    find(|stack| stack.iter().rfind(|entry| entry.capturing)?.branches.clone())
}

/// Lets the capture that was just pushed fork.
pub(crate) fn set_branches(branches: Rc<Branches>) {
    STACK.with_borrow_mut(|stack| stack.last_mut().map(|entry| entry.branches = Some(branches)));
}

/// Where this thread's work in `context` goes.
#[inline]
pub(crate) fn target(context: &Context) -> Result<Target> {
    let found = find(|stack| {
        let entry = deciding(stack, context)?;
        let branch = entry.branches.as_ref().and_then(|branches| topmost_branch(stack, branches));
        let timeline = branch.as_ref().or(entry.stream.as_ref())?.timeline();
        Some((entry.context == *context, Target { timeline, capturing: entry.capturing }))
    });
    match found {
        None => Ok(Target { timeline: TimelineId::DEFAULT, capturing: false }),
        Some((true, target)) => Ok(target),
        Some((false, _)) => Err(Error::capture(
            "a graph records one context, and this work is in another: push that context before Graph::capture",
        )),
    }
}

/// The device of the topmost context.
#[inline]
pub(crate) fn top_device() -> Option<Device> {
    find(|stack| stack.last().map(|entry| entry.context.device().clone()))
}

/// Sends this thread's calls of `cuda-sys`'s free functions to the driver of the topmost context.
fn redirect_free_functions() {
    let emulator = top_device().filter(Device::is_cpu);
    cuda_sys::redirect(emulator.and_then(|device| Some((device.api(), device.compiler().ok()?.nvrtc))));
}

pub(crate) fn is_capturing() -> bool {
    find(|stack| stack.iter().find(|entry| entry.capturing).map(drop)).is_some()
}

/// Fails inside a capture, where `what` could not be replayed.
pub(crate) fn refuse_in_capture(what: &str) -> Result<()> {
    if is_capturing() {
        return Err(Error::capture(format!("{what} cannot be recorded in a graph: do it outside Graph::capture")));
    }
    Ok(())
}

/// Where this thread's capture forks, a stream that does not capture must have a branch already.
pub(crate) fn push(context: &Context, stream: Option<&Stream>, capturing: bool) -> Result<Pushed> {
    context.usable()?;
    STACK.try_with(|_| ()).map_err(|_| Error::unsupported("nothing can be pushed on a thread that is exiting"))?;
    // SAFETY: the entry keeps the context alive until the guard has popped it.
    unsafe { call!(context, cuCtxPushCurrent(context.as_raw())) }?;
    let id = NEXT_ID.replace(NEXT_ID.get() + 1);
    STACK.with_borrow_mut(|stack| {
        stack.push(Entry { id, context: context.clone(), stream: stream.cloned(), capturing, branches: None })
    });
    redirect_free_functions();
    Ok(Pushed { id, context: context.clone(), _this_thread: PhantomData })
}

/// Keeps a context or stream on this thread's stack. Guards may drop in any order.
///
/// While it lives, its context is also current in the driver, so raw calls work under it. It cannot leave its thread:
///
/// ```compile_fail,E0277
/// let pushed = cuda_safe::Context::current()?.push()?;
/// std::thread::spawn(move || drop(pushed));
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[must_use = "the push ends when the guard is dropped"]
#[derive(Debug)]
pub struct Pushed {
    id: u64,
    context: Context,
    _this_thread: PhantomData<*const ()>,
}

impl Drop for Pushed {
    fn drop(&mut self) {
        let device = self.context.device();
        let removed = STACK.try_with(|stack| {
            let mut stack = stack.borrow_mut();
            let index = stack.iter().rposition(|entry| entry.id == self.id)?;
            let entry = stack.remove(index);
            let above = stack[index..].iter().filter(|entry| entry.context.device().shares_driver_with(device));
            Some((entry, above.map(|entry| entry.context.as_raw()).collect::<Vec<_>>()))
        });
        redirect_free_functions();
        if process::is_forked() {
            return;
        }
        // The driver's stack mirrors ours, so taking an entry from the middle means lifting those above it.
        let above = removed.as_ref().ok().and_then(Option::as_ref).map_or(&[][..], |(_, above)| above);
        // SAFETY: each pop undoes a push of ours, and the stack keeps the contexts pushed back alive.
        unsafe {
            (0..=above.len()).for_each(|_| _ = device.api().cuCtxPopCurrent(&mut null_mut()));
            above.iter().for_each(|&raw| _ = device.api().cuCtxPushCurrent(raw));
        }
    }
}

/// # The current context
///
/// [`Device::primary_context`] and [`Device::create_context`] give others.
impl Context {
    /// The context in which constructors make things: the top of this thread's stack, else the primary context of
    /// [`Device::auto`]. What another library made current in the driver does not count.
    #[doc(alias = "get_current")]
    pub fn current() -> Result<Self> {
        process::usable()?;
        match find(|stack| stack.last().map(|entry| entry.context.clone())) {
            Some(context) => Ok(context),
            None => Device::auto()?.default_context(),
        }
    }

    /// Makes this the current context until the guard drops.
    ///
    /// ```
    /// use cuda_safe::{Context, Device};
    ///
    /// let context = Device::auto()?.create_context()?;
    /// let pushed = context.push()?;
    /// assert_eq!(Context::current()?, context);
    /// drop(pushed);
    /// assert_ne!(Context::current()?, context);
    /// # Ok::<(), cuda_safe::Error>(())
    /// ```
    #[doc(alias = "cuCtxPushCurrent")]
    pub fn push(&self) -> Result<Pushed> {
        push(self, None, false)
    }

    /// Runs `work` with this context pushed.
    pub fn with<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.try_with(work)
    }

    /// [`with`](Self::with) for work with an error type of its own.
    pub fn try_with<R, E: From<Error>>(&self, work: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
        let _pushed = self.push()?;
        work()
    }

    /// The stream that this thread's work in this context goes to: the topmost one pushed, else the default stream.
    pub fn current_stream(&self) -> Result<Stream> {
        target(self)?;
        let deciding = |stack: &[Entry]| {
            let entry = deciding(stack, self)?;
            entry.branches.as_ref().and_then(|branches| topmost_branch(stack, branches)).or(entry.stream.clone())
        };
        find(deciding).map_or_else(|| self.default_stream(), Ok)
    }

    /// Whether this thread's work in this context is being recorded by [`Graph::capture`](crate::Graph::capture).
    pub fn is_capturing(&self) -> bool {
        target(self).is_ok_and(|target| target.capturing)
    }
}
