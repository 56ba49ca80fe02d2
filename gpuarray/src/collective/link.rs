//! One NCCL communicator. No wait on it is unbounded, and its first failure ends it.

use super::agreement::new_mailbox;
use super::nccl::{Config, ID_BYTES, IN_PROGRESS, Nccl, RawComm, SUCCESS, Status, UniqueId};
use crate::{Error, Result};
use cuda_safe::raw::{self, Memory};
use cuda_safe::sys::CUstream;
use cuda_safe::{Context, Stream};
use std::collections::HashSet;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// How long we wait for NCCL to shut a communicator down. After that it goes on in the background.
const SHUTDOWN: Duration = Duration::from_secs(5);
/// A wait spins for this long, which covers a small collective, and then naps.
const SPIN: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// NCCL allocates as it joins, and when a call first needs a connection. One rank alone cannot make a call again, so the
/// pools make this much room beforehand.
const ROOM: usize = 1 << 30;

struct Comm(RawComm);

// SAFETY: NCCL lets any one thread at a time use a communicator, and every call on it needs `&mut Link`.
unsafe impl Send for Comm {}
// SAFETY: as above.
unsafe impl Sync for Comm {}

pub(super) struct Link {
    nccl: &'static Nccl,
    context: Context,
    /// Or why it was ended.
    comm: Result<Comm>,
    pub(super) mailbox: Memory,
    /// The operations that have run, each with the logarithm of its size, by which NCCL chooses its connections.
    has_run: HashSet<(String, u32)>,
}

/// What unfinished work may still touch.
struct InFlight {
    stream: Stream,
    reads: Vec<Memory>,
    writes: Vec<Memory>,
}

impl Link {
    /// `rank` is below `size`, which fits an `int`, and `context` is a primary one.
    pub(super) fn open(
        context: &Context,
        id: [u8; ID_BYTES],
        rank: usize,
        size: usize,
        timeout: Duration,
    ) -> Result<Self> {
        let (nccl, start) = (Nccl::for_device(context.device())?, Instant::now());
        let mailbox = new_mailbox(context, size)?;
        raw::make_room(context, ROOM)?;
        let (_pushed, mut comm, mut config) = (context.push()?, null_mut(), Config::NONBLOCKING);
        // SAFETY: the pointers are to live locals, and the context is current.
        let status = unsafe { (nccl.init)(&mut comm, size as c_int, UniqueId(id), rank as c_int, &mut config) };
        if comm.is_null() {
            return Err(Error::library(format!("joining as rank {rank} of {size}: {}", nccl.explain(status))));
        }
        let mut link = Self { nccl, context: context.clone(), comm: Ok(Comm(comm)), mailbox, has_run: HashSet::new() };
        match link.wait(status, start, timeout, || Ok(true)) {
            Ok(()) => Ok(link),
            Err(cause) => Err(link.abort(&format!("joining as rank {rank} of {size}"), &cause, None)),
        }
    }

    pub(super) fn usable(&self, operation: &str) -> Result<()> {
        let ended = |first| Error::library(format!("{operation}: the communicator ended with this error: {first}"));
        self.comm.as_ref().map(drop).map_err(ended)
    }

    /// Submits work to the current stream, and waits for it.
    ///
    /// # Safety
    ///
    /// As for [`raw::submit`]. And the work of the other ranks that it meets has the same counts and types.
    pub(super) unsafe fn run(
        &mut self,
        operation: &str,
        timeout: Duration,
        reads: &[&Memory],
        writes: &[&Memory],
        submit: impl FnOnce(&Nccl, RawComm, CUstream) -> Status,
    ) -> Result<()> {
        let (comm, start) = (self.comm.as_ref().map_err(Clone::clone)?.0, Instant::now());
        let stream = self.context.current_stream()?;
        let bytes = reads.iter().chain(writes).map(|memory| memory.bytes()).max().unwrap_or(0);
        if self.has_run.insert((operation.into(), bytes.max(1).ilog2())) {
            raw::make_room(&self.context, ROOM)?;
        }
        // A thread of NCCL's submits the work, which is in the stream once the call is no longer in progress.
        let submit = |stream| self.wait(submit(self.nccl, comm, stream), start, timeout, || Ok(true));
        // SAFETY: the caller's promise. If the work could still be submitted later, `abort` keeps what it touches.
        let submitted = unsafe { raw::submit(&self.context, reads, writes, submit) };
        // The event outlives the abort. Dropping it can free memory, which would wait for a kernel that is stuck.
        let event = submitted.and_then(|()| stream.record());
        let done = event.as_ref().map_err(Clone::clone);
        done.and_then(|event| self.wait(SUCCESS, start, timeout, || event.is_done())).map_err(|cause| {
            let [reads, writes] = [reads, writes].map(|list| list.iter().copied().cloned().collect());
            self.abort(operation, &cause, Some(InFlight { stream, reads, writes }))
        })
    }

    /// Waits until the call that returned `status` is over and `is_done`, or NCCL reports an error.
    fn wait(
        &self,
        status: Status,
        start: Instant,
        timeout: Duration,
        is_done: impl Fn() -> Result<bool>,
    ) -> Result<()> {
        let comm = self.comm.as_ref().map_err(Clone::clone)?.0;
        let check = |status| match status {
            SUCCESS | IN_PROGRESS => Ok(status == SUCCESS),
            _ => Err(Error::library(self.nccl.explain(status))),
        };
        check(status)?;
        loop {
            // The state comes second, since a kernel that gives up is done too.
            let (is_done, mut state) = (is_done()?, SUCCESS);
            // SAFETY: the communicator is live, and the pointer is to a live local.
            check(unsafe { (self.nccl.state)(comm, &mut state) })?;
            if check(state)? && is_done {
                return Ok(());
            }
            match start.elapsed() {
                waited if waited > timeout => {
                    let cause = "a rank has died, is stuck, or is making another call";
                    return Err(Error::library(format!("timed out after {timeout:?}: {cause}")));
                }
                waited if waited < SPIN => thread::yield_now(),
                waited => thread::sleep((waited / 32).min(LONGEST_NAP)),
            }
        }
    }

    /// Ends a communicator that is idle here, but whose other ranks go on with a call that this one cannot finish.
    pub(super) fn abandon(&mut self, operation: &str, cause: &Error) -> Error {
        self.abort(operation, cause, None)
    }

    /// Stops NCCL's kernels, so that the stream can go on, and returns the error of this call and all later ones.
    fn abort(&mut self, operation: &str, cause: &Error, in_flight: Option<InFlight>) -> Error {
        let error = Error::library(format!("{operation}: {cause}"));
        self.shut_down(self.nccl.abort, error.clone(), in_flight);
        error
    }

    /// On another thread, since either way of ending can wait for ranks that are gone.
    fn shut_down(&mut self, end: unsafe extern "C" fn(RawComm) -> Status, why: Error, in_flight: Option<InFlight>) {
        let Ok(comm) = std::mem::replace(&mut self.comm, Err(why)) else { return };
        let (context, (running, ended)) = (self.context.clone(), mpsc::channel::<()>());
        // If the thread cannot start, the memory must stay.
        let in_flight = std::mem::ManuallyDrop::new(in_flight);
        let work = move || {
            let (_running, comm, pushed) = (running, comm, context.push());
            if matches!(pushed, Err(Error::Forked)) {
                return;
            }
            // SAFETY: the communicator is live, and this is its last use.
            unsafe { end(comm.0) };
            if let Some(InFlight { stream, reads, writes }) = std::mem::ManuallyDrop::into_inner(in_flight) {
                let [reads, writes] = [&reads, &writes].map(|list| list.iter().collect::<Vec<_>>());
                // SAFETY: it submits nothing. The memory is now ordered after whatever NCCL did submit.
                _ = stream.with(|| unsafe { raw::submit(&context, &reads, &writes, |_| Ok(())) });
            }
        };
        if thread::Builder::new().name("gpuarray nccl".into()).spawn(work).is_ok() {
            _ = ended.recv_timeout(SHUTDOWN);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Destroying first sends what is still buffered for other ranks.
        let end = if thread::panicking() { self.nccl.abort } else { self.nccl.destroy };
        self.shut_down(end, Error::library("it was dropped"), None);
    }
}
