//! Threads that help with large copies. Starting eight takes longer than copying 16 MiB, so they are kept.

use crate::Result;
use crate::process::lock;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

/// More threads are started while several copies run at once, but only this many stay.
const KEPT: usize = 16;

type Work<'a> = &'a (dyn Fn() -> Result<()> + Sync);

struct Job {
    work: Work<'static>,
    done: Sender<std::thread::Result<Result<()>>>,
}

/// A copy never queues behind another, which may be waiting for a stream.
static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());

fn hire() -> Option<Sender<Job>> {
    let idle = lock(&IDLE).pop();
    idle.or_else(|| {
        let (sender, jobs) = channel();
        let serve = move || {
            for Job { work, done } in jobs {
                _ = done.send(catch_unwind(AssertUnwindSafe(work)));
            }
        };
        std::thread::Builder::new().name("cuda-safe-copy".into()).spawn(serve).ok().map(|_| sender)
    })
}

/// Runs `work` on this thread and on as many of the others as can be had, and waits for all of them.
pub(super) fn share(threads: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    let (workers, (done, outcomes)) = ((1..threads).filter_map(|_| hire()).collect::<Vec<_>>(), channel());
    // SAFETY: the channel of outcomes closes only when every job is over, and nothing returns or unwinds before that.
    let shared = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(&work) };
    workers.iter().for_each(|worker| _ = worker.send(Job { work: shared, done: done.clone() }));
    drop(done);
    let own = catch_unwind(AssertUnwindSafe(&work));
    let outcomes: Vec<_> = [own].into_iter().chain(outcomes).collect();

    let mut idle = lock(&IDLE);
    idle.extend(workers);
    idle.truncate(KEPT);
    drop(idle);
    outcomes.into_iter().try_for_each(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}
