//! Runs kernels: the thread that needs the result works on the blocks, and a pool of helpers joins in.

mod abi;
mod condition;
mod library;
pub(super) mod mapping;
mod scheduler;
mod signals;
mod switch;
pub(super) mod texture;
mod threads;

pub(super) use condition::Condition;
pub(super) use library::{Kernel, Library};

use super::{lock, settings, wait};
use cuda_sys::{CUDA_ERROR_LAUNCH_FAILED, CUresult};
use scheduler::Scheduler;
use std::borrow::Cow;
use std::io::Write;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{FromRawFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, LazyLock, Mutex, Once, OnceLock};

pub(super) const MAX_THREADS: u32 = 1024;
pub(super) const STATIC_SHARED_LIMIT: usize = 48 << 10;
pub(super) const SHARED_LIMIT: usize = 64 << 10;
/// Fills fresh memory. It reads as a huge integer, a huge float, a NaN half and an invalid `bool`.
pub(super) const GARBAGE: u8 = 0x7f;

// A scheduler may come to hold 2,048 mappings, and a process gets 65,530.
pub(super) const MAX_WORKERS: usize = 16;
const MAX_LAUNCHES: usize = 8;

/// Storage for arguments, aligned for any parameter.
#[repr(C, align(128))]
#[derive(Clone)]
pub(super) struct Aligned(MaybeUninit<[u8; 128]>);

impl Aligned {
    pub(super) const EMPTY: Self = Self(MaybeUninit::zeroed());
}

/// A launch whose shape is within the device's limits.
pub(super) struct Launch {
    pub(super) library: Arc<Library>,
    pub(super) kernel: usize,
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) dynamic_shared_bytes: u32,
    pub(super) is_cooperative: bool,
    pub(super) arguments: Vec<Aligned>,
}

impl Launch {
    pub(super) fn kernel(&self) -> &Kernel {
        &self.library.kernels[self.kernel]
    }

    pub(super) fn blocks(&self) -> u64 {
        self.grid[0] as u64 * self.grid[1] as u64 * self.grid[2] as u64
    }
}

struct Fault {
    code: CUresult,
    what: Cow<'static, str>,
    block: u64,
}

impl Fault {
    /// Allocates nothing, so a signal handler may call it.
    fn new(code: CUresult, what: &'static str) -> Self {
        Self { code, what: what.into(), block: 0 }
    }
}

struct Job {
    launch: Arc<Launch>,
    next_block: AtomicU64,
    grid_barrier: AtomicU32,
    stopped: AtomicBool,
    fault: OnceLock<Fault>,
    /// Changes only under the pool's lock.
    helpers: AtomicUsize,
}

struct Pool {
    /// Helpers join the oldest, so a job whose blocks wait for each other gets them all in the end.
    jobs: Vec<Arc<Job>>,
    #[allow(clippy::vec_box, reason = "a scheduler is too large to move")]
    spare: Vec<Box<Scheduler>>,
    launches: usize,
    sleepers: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: Vec::new(), spare: Vec::new(), launches: 0, sleepers: 0 });
static JOB_POSTED: Condvar = Condvar::new();
static WORK_ENDED: Condvar = Condvar::new();

/// How many blocks run at once.
pub(super) fn workers() -> usize {
    static WORKERS: LazyLock<usize> = LazyLock::new(|| {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        settings::WORKERS.get().unwrap_or_else(cores).min(MAX_WORKERS)
    });
    *WORKERS
}

/// Runs a launch to its end. A fault is also described on standard error, as a GPU does for an assertion.
pub(super) fn run(launch: Arc<Launch>) -> Result<(), CUresult> {
    let helpers_wanted = launch.blocks().min(workers() as u64) - 1;
    let job = Arc::new(Job {
        launch,
        next_block: AtomicU64::new(0),
        grid_barrier: AtomicU32::new(0),
        stopped: AtomicBool::new(false),
        fault: OnceLock::new(),
        helpers: AtomicUsize::new(0),
    });

    let mut pool = lock(&POOL);
    while pool.launches == MAX_LAUNCHES {
        pool.sleepers += 1;
        pool = wait(&WORK_ENDED, pool);
        pool.sleepers -= 1;
    }
    let mut scheduler = pool.spare.pop().or_else(Scheduler::new).ok_or(CUDA_ERROR_LAUNCH_FAILED)?;
    pool.launches += 1;
    pool.jobs.extend((helpers_wanted > 0).then(|| job.clone()));
    drop(pool);
    if helpers_wanted > 0 {
        start_helpers();
        JOB_POSTED.notify_all();
    }

    job.work(&mut scheduler);

    let mut pool = lock(&POOL);
    pool.spare.push(scheduler);
    pool.launches -= 1;
    pool.leave(&job);
    while job.helpers.load(Relaxed) > 0 {
        pool.sleepers += 1;
        pool = wait(&WORK_ENDED, pool);
        pool.sleepers -= 1;
    }
    drop(pool);

    let Some(Fault { code, what, block }) = job.fault.get() else { return Ok(()) };
    let (name, [columns, rows, _]) = (job.launch.kernel().name.to_string_lossy(), job.launch.grid.map(u64::from));
    let block = (block % columns, block / columns % rows, block / columns / rows);
    report(format_args!("kernel {name}, block {block:?}: {what}"));
    Err(*code)
}

fn report(message: std::fmt::Arguments) {
    write_unlocked(libc::STDERR_FILENO, format!("cuda-emu: {message}\n").as_bytes());
}

/// Goes round Rust's locks on the standard streams: a thread that prints an array holds one while it waits for kernels.
fn write_unlocked(stream: RawFd, text: &[u8]) {
    // SAFETY: the standard streams are open for the life of the process, and the file is never dropped.
    let _ = ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(stream) }).write_all(text);
}

impl Job {
    fn work(&self, scheduler: &mut Scheduler) {
        // Blocks start in order, so one may wait for an earlier one.
        let blocks = self.launch.blocks();
        let batch = (blocks / (32 * workers() as u64)).max(1);
        let claim = || {
            let first = self.next_block.fetch_add(batch, Relaxed);
            (first < blocks).then(|| first..blocks.min(first + batch))
        };
        if let Err(fault) = scheduler.run(&self.launch, &self.grid_barrier, &self.stopped, claim) {
            let _ = self.fault.set(fault);
            self.stopped.store(true, Relaxed);
        }
    }
}

impl Pool {
    /// Called by each worker that finds no more blocks in `job`.
    fn leave(&mut self, job: &Arc<Job>) {
        self.jobs.retain(|other| !Arc::ptr_eq(other, job));
        if self.sleepers > 0 {
            WORK_ENDED.notify_all();
        }
    }
}

fn start_helpers() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        for _ in 1..workers() {
            // Without a helper, launches only take longer.
            let _ = std::thread::Builder::new().name("cuda-emu worker".into()).spawn(help);
        }
    });
}

fn help() {
    let Some(mut scheduler) = Scheduler::new() else { return };
    let mut pool = lock(&POOL);
    loop {
        let Some(job) = pool.jobs.first().cloned() else {
            pool = wait(&JOB_POSTED, pool);
            continue;
        };
        job.helpers.fetch_add(1, Relaxed);
        drop(pool);
        job.work(&mut scheduler);
        pool = lock(&POOL);
        job.helpers.fetch_sub(1, Relaxed);
        pool.leave(&job);
    }
}
