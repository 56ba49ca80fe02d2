//! The jobs. Each checks its result, and leaves nothing behind.

use cuda_safe::*;
use gpuarray::{Generator, prelude::*};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const THREADS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(60);
/// Many, but few enough that the plan cache holds them all once warm. They share their kernels.
const ROWS: [usize; 7] = [17, 23, 31, 40, 53, 67, 90];
const COLUMNS: [usize; 7] = [68, 76, 84, 92, 100, 112, 124];

const SOURCE: &str = "__global__ void add(int *x, int amount, size_t n) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) x[i] += amount;
}";

/// A matrix of small whole numbers, so that every result is exact.
pub(crate) struct Case {
    pub(crate) shape: [usize; 2],
    pub(crate) values: Vec<i32>,
    pub(crate) amount: i32,
}

impl Case {
    fn new(shape: [usize; 2], random: &mut fastrand::Rng) -> Self {
        Self {
            shape,
            values: (0..shape[0] * shape[1]).map(|_| random.i32(0..100)).collect(),
            // A loop has another plan where a number is zero, and those would keep joining the cache.
            amount: random.i32(1..100),
        }
    }

    pub(crate) fn array(&self) -> Result<GpuArray<i32>> {
        GpuArray::from_shape_slice(self.shape, &self.values)
    }

    pub(crate) fn plus(&self, times: i32) -> Vec<i32> {
        self.values.iter().map(|value| value + times * self.amount).collect()
    }
}

type Job = fn(&Work, &Case) -> Result<()>;

const JOBS: [Job; 15] = [
    Work::fuse,
    Work::sort_and_scan,
    Work::cross_streams,
    Work::replay,
    Work::own_kernel,
    Work::load_module,
    Work::host_memory,
    Work::transfer,
    Work::make_mistakes,
    Work::counted_loops,
    Work::conditional_loops,
    Work::batched,
    Work::transform,
    Work::solve_and_differentiate,
    Work::rust_kernels,
];

pub(crate) struct Work {
    add: Kernel,
    streams: [Stream; 3],
}

impl Work {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            add: SourceModule::new(SOURCE)?.kernel("add")?,
            streams: [Stream::new()?, Stream::new()?, Stream::new()?],
        })
    }

    pub(crate) fn context(&self) -> &Context {
        self.add.context()
    }

    /// Runs every job on every shape.
    pub(crate) fn warm_up(&self) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut shapes = ROWS.into_iter().flat_map(|rows| COLUMNS.map(|columns| [rows, columns]));
        shapes.try_for_each(|shape| JOBS.iter().try_for_each(|job| job(self, &Case::new(shape, &mut random))))
    }

    /// Returns how many jobs ran. One of the threads works in a context that lasts only this round.
    pub(crate) fn round(&self, number: usize, time: Duration) -> Result<usize> {
        let (doing, (done, finished)) = ([const { AtomicUsize::new(usize::MAX) }; THREADS], mpsc::channel::<()>());
        let run = |thread: usize, _done| {
            let (seed, doing) = ((number * THREADS + thread) as u64, &doing[thread]);
            match thread {
                0 => Device::auto()?.create_context()?.with(|| Self::new()?.run(seed, time, doing)),
                _ => self.run(seed, time, doing),
            }
        };
        std::thread::scope(|scope| {
            let spawn = |(thread, done)| scope.spawn(move || run(thread, done));
            let threads: Vec<_> = (0..THREADS).zip(std::iter::repeat_n(done, THREADS)).map(spawn).collect();
            if finished.recv_timeout(time + PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                eprintln!("round {number} hangs, with the threads in these entries of JOBS: {doing:?}");
                std::process::abort();
            }
            threads.into_iter().map(|thread| thread.join().expect("a job got a wrong result")).sum()
        })
    }

    fn run(&self, seed: u64, time: Duration, doing: &AtomicUsize) -> Result<usize> {
        let (start, mut random, mut jobs) = (Instant::now(), fastrand::Rng::with_seed(seed), 0);
        while jobs < JOBS.len() || start.elapsed() < time {
            let shape = [ROWS[random.usize(..ROWS.len())], COLUMNS[random.usize(..COLUMNS.len())]];
            let (case, job) = (Case::new(shape, &mut random), random.usize(..JOBS.len()));
            doing.store(job, Relaxed);
            let stream = &self.streams[random.usize(..self.streams.len())];
            stream
                .with(|| JOBS[job](self, &case))
                .inspect_err(|error| eprintln!("JOBS[{job}] on {shape:?}: {error}"))?;
            jobs += 1;
        }
        doing.store(usize::MAX, Relaxed);
        Ok(jobs)
    }

    fn fuse(&self, case: &Case) -> Result<()> {
        let x = case.array()?;
        assert_eq!((&x + case.amount).to_vec()?, case.plus(1));
        let sums = case.values.chunks(case.shape[1]).map(|row| i64::from(row.iter().sum::<i32>()));
        assert!(x.sum_axis(1).to_vec()?.into_iter().eq(sums));
        let draws = Generator::new(case.amount as u64).uniform::<f32>(case.shape).to_vec()?;
        assert!(draws.iter().all(|draw| (0.0..1.0).contains(draw)));
        Ok(())
    }

    fn sort_and_scan(&self, case: &Case) -> Result<()> {
        let (x, mut sorted) = (case.array()?, case.values.clone());
        sorted.chunks_mut(case.shape[1]).for_each(<[i32]>::sort);
        assert_eq!(x.sort().to_vec()?, sorted);
        assert_eq!(x.cumsum().to_vec()?.last(), Some(&sorted.iter().sum::<i32>().into()));
        Ok(())
    }

    fn cross_streams(&self, case: &Case) -> Result<()> {
        let (x, stream, (sender, called)) = (case.array()?, Stream::new()?, mpsc::channel());
        let start = Event::record()?;
        let y = stream.with(|| (&x + case.amount).eval())?;
        stream.add_callback(move || _ = sender.send(x))?;
        assert_eq!((&y + case.amount).eval()?.to_vec_async()?.wait()?, case.plus(2));
        stream.record()?.elapsed_since(&start)?;
        assert_eq!(called.try_recv().map(|x| x.len()), Ok(case.values.len()));
        Ok(())
    }

    fn replay(&self, case: &Case) -> Result<()> {
        let mut x = case.array()?;
        let graph = Graph::capture(|| x.assign(&(&x + case.amount).eval()?))?;
        (0..3).try_for_each(|_| graph.launch().map(drop))?;
        drop(graph);
        assert_eq!(x.to_vec()?, case.plus(3));
        Ok(())
    }

    fn add(kernel: &Kernel, values: impl Args, case: &Case) -> Result<()> {
        let len = case.values.len();
        // SAFETY: callers pass `len` elements that may be written, and the kernel checks its index.
        unsafe { kernel.launch(&Launch::for_elements(len), (values, case.amount, len)) }
    }

    fn own_kernel(&self, case: &Case) -> Result<()> {
        let mut values = case.values.clone();
        Self::add(&self.add, InOut(&mut values), case)?;
        assert_eq!(values, case.plus(1));
        Ok(())
    }

    fn load_module(&self, case: &Case) -> Result<()> {
        let mut buffer = DeviceBuffer::from_slice(&case.values)?;
        Self::add(&SourceModule::new(SOURCE)?.kernel("add")?, &mut buffer, case)?;
        assert_eq!(buffer.to_vec()?, case.plus(1));
        Ok(())
    }

    fn host_memory(&self, case: &Case) -> Result<()> {
        let mut pinned = PinnedBuffer::from_slice(&case.values)?;
        Self::add(&self.add, &mut pinned, case)?;
        let mut managed = ManagedBuffer::zeros(pinned.len())?;
        managed.copy_from(&pinned)?;
        assert_eq!(*managed.read()?, case.plus(1));
        Ok(())
    }

    /// Up to 3 MB, past the size at which threads share a copy.
    fn transfer(&self, case: &Case) -> Result<()> {
        let bytes = bytemuck::cast_slice::<_, u8>(&case.values).repeat(case.shape[0].min(64));
        assert!(DeviceBuffer::from_slice(&bytes)?.try_clone()?.to_vec()? == bytes);
        Ok(())
    }

    fn make_mistakes(&self, case: &Case) -> Result<()> {
        let x = case.array()?;
        assert!(matches!((&x + x.t()).eval(), Err(Error::Shape { .. })));
        let beyond = GpuArray::from_slice(&[0, case.shape[0] as i64])?;
        assert!(matches!(x.take_axis(0, &beyond).to_vec(), Err(Error::Index { .. })));
        assert!(matches!(Self::add(&self.add, 1.0, case), Err(Error::Argument { .. })));
        assert!(matches!(Graph::capture(|| x.to_vec()), Err(Error::Capture { .. })));
        if case.amount == 0 {
            // Rarely, since the pools give their caches back first.
            let too_much = DeviceBuffer::<u8>::uninit(2 * self.context().device().total_memory()?);
            assert!(matches!(too_much, Err(Error::OutOfMemory { .. })));
        }
        Ok(())
    }
}
