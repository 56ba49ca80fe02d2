//! Inside `batch`, everything gives what it gives outside.

use crate::support::*;
use cuda_safe::*;
use fastrand::Rng;
use std::sync::Mutex;

const LEN: usize = 40;

/// A buffer, and what it must hold once all submitted work has run.
struct Modelled {
    buffer: DeviceBuffer<u32>,
    model: Vec<u32>,
}

/// Random work by one thread on buffers that others use too. No two launches of `mix` commute.
struct Program<'a> {
    random: Rng,
    kernels: &'a Kernels,
    mix: &'a Kernel,
    streams: &'a [Stream],
    buffers: &'a [Mutex<Modelled>],
}

fn mix_kernel() -> Result<Kernel> {
    let source =
        "__global__ void mix(unsigned *values, unsigned term) { values[blockIdx.x] = 3 * values[blockIdx.x] + term; }";
    SourceModule::new(source)?.kernel("mix")
}

impl Program<'_> {
    fn mix(&mut self, target: &mut Modelled) -> Result<()> {
        // Often the same as last time, so that some nodes of a graph need no patch.
        let (len, term) = if self.random.bool() { (LEN, 1) } else { (self.random.usize(1..=LEN), self.random.u32(..)) };
        target.model[..len].iter_mut().for_each(|value| *value = value.wrapping_mul(3).wrapping_add(term));
        unsafe { self.mix.launch(&Launch::new(len, 1), (&mut target.buffer, term)) }
    }

    /// Into a new allocation, so that the old one is dropped while launches on it are held.
    fn renew(&mut self, target: &mut Modelled) -> Result<()> {
        let amount = self.random.u32(..);
        target.model.iter_mut().for_each(|value| *value = value.wrapping_add(amount));
        self.kernels.plus(&target.buffer, amount).map(|new| target.buffer = new)
    }

    fn observe(&mut self, target: &mut Modelled) -> Result<()> {
        let seen = match self.random.u32(..7) {
            0 => target.buffer.try_clone()?.to_vec()?,
            1 => block_on(target.buffer.to_vec_async()?)?,
            2 => Graph::capture(|| self.kernels.plus(&target.buffer, 0))?.launch()?.to_vec()?,
            3 => {
                let mut pinned = PinnedBuffer::<u32>::zeros(LEN)?;
                unsafe {
                    self.kernels.add.launch(&Launch::for_elements(LEN), (&mut pinned, &target.buffer, 0u32, LEN))
                }?;
                pinned.read()?.to_vec()
            }
            4 => {
                let mut out = vec![0u32; LEN];
                unsafe {
                    self.kernels.add.launch(&Launch::for_elements(LEN), (Out(&mut out), &target.buffer, 0u32, LEN))
                }?;
                out
            }
            _ => target.buffer.to_vec()?,
        };
        assert_eq!(seen, target.model);
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let target = &mut *self.buffers[self.random.usize(..self.buffers.len())].lock().unwrap();
        // The last choice is a stream that ends while it holds launches.
        let stream =
            self.streams.get(self.random.usize(..=self.streams.len())).cloned().map_or_else(Stream::new, Ok)?;
        let _pushed = stream.push()?;
        match self.random.u32(..12) {
            0..=2 => (0..[1, 5, 70][self.random.usize(..3)]).try_for_each(|_| self.mix(target)),
            3..=5 => (0..[1, 3, 40][self.random.usize(..3)]).try_for_each(|_| self.renew(target).and(self.mix(target))),
            6 => {
                let value = self.random.u32(..);
                target.model[..LEN / 2].fill(value);
                target.buffer.slice_mut(..LEN / 2)?.fill(value)
            }
            7 => match self.random.u32(..4) {
                0 => stream.synchronize(),
                1 => stream.record()?.synchronize(),
                2 => stream.is_done().map(drop),
                _ => stream.context().trim_pool(),
            },
            _ => self.observe(target),
        }
    }
}

#[test]
fn random_programs_on_several_streams_and_threads_keep_their_results() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (kernels, mix) = (&Kernels::new()?, &mix_kernel()?);
    let streams = &[context.default_stream()?, Stream::new()?, Stream::new()?];
    // Each bit says whether one thread batches.
    for (seed, batching) in (0..).zip([0b000, 0b111, 0b111, 0b101, 0b001]) {
        let new = |_| Ok(Mutex::new(Modelled { buffer: DeviceBuffer::zeros(LEN)?, model: vec![0; LEN] }));
        let buffers = &(0..4).map(new).collect::<Result<Vec<_>>>()?;
        let run = |thread: u64| {
            let mut program = Program { random: Rng::with_seed(3 * seed + thread), kernels, mix, streams, buffers };
            let mut steps = || context.with(|| (0..120).try_for_each(|_| program.step()));
            if batching >> thread & 1 == 1 { batch(steps) } else { steps() }
        };
        std::thread::scope(|scope| {
            let threads = [0, 1, 2].map(|thread| scope.spawn(move || run(thread)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        for target in buffers.iter().map(|target| target.lock().unwrap()) {
            assert_eq!(target.buffer.to_vec()?, target.model, "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn a_bad_launch_is_refused_at_once_and_the_others_run() -> Result<()> {
    let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::full(LEN, 0)?);
    let outcome = batch(|| {
        (0..50).try_for_each(|_| kernels.bump(&mut buffer, 1))?;
        unsafe { kernels.bump.launch(&Launch::new(1, 4096), (&mut buffer, 1u32, LEN)) }
    });
    assert_fails!(outcome, Argument, "4096");
    assert_eq!(buffer.to_vec()?, [50; LEN]);
    Ok(())
}

#[test]
fn a_new_module_does_not_inherit_an_old_ones_graphs() -> Result<()> {
    let (_context, _pushed) = own_context()?;
    let mut total = DeviceBuffer::from_slice(&[0])?;
    batch(|| {
        (0..4).try_for_each(|round| {
            let source = format!("__global__ void add(int *total) {{ *total += {}; }}", [1, 1000][round % 2]);
            let add = SourceModule::new(&source)?.kernel("add")?;
            (0..100).try_for_each(|_| unsafe { add.launch(&Launch::new(1, 1), &mut total) })?;
            drop(add);
            total.context().synchronize()
        })
    })?;
    assert_eq!(total.to_vec()?, [200_200]);
    Ok(())
}

#[test]
fn a_graph_is_patched_while_its_earlier_launches_have_not_begun() {
    isolated("batches::a_graph_is_patched_while_its_earlier_launches_have_not_begun", &[], || {
        let (kernels, stream, mut buffer) = (Kernels::new()?, Stream::new()?, DeviceBuffer::full(LEN, 0)?);
        let mut count = || stream.with(|| batch(|| (1..=200).try_for_each(|k| kernels.bump(&mut buffer, k))));
        count()?;
        let release = hold(&stream)?;
        count()?;
        drop(release);
        stream.synchronize()?;
        assert_eq!(buffer.to_vec()?, [2 * 20_100; LEN]);
        Ok(())
    });
}

/// What reaches the driver, and when.
#[cfg(feature = "emu")]
mod driver_calls {
    use super::*;
    use cuda_emu::testing::{self, calls};
    use cuda_safe::sys::*;

    type Observer<'a> = &'a dyn Fn(&Stream) -> Result<()>;

    /// Runs `test` in a context of the emulator's, and checks that it leaves nothing behind.
    fn emulated(test: impl FnOnce(&Kernels, &mut DeviceBuffer<u32>) -> Result<()>) -> Result<()> {
        let before = testing::live_resources();
        Device::cpu()?.create_context()?.with(|| {
            let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::full(LEN, 0)?);
            // A kernel's first launch in a batch is never held.
            batch(|| kernels.bump(&mut buffer, 0))?;
            testing::reset();
            test(&kernels, &mut buffer)
        })?;
        assert_eq!((testing::live_resources(), testing::refused_calls()), (before, vec![]));
        Ok(())
    }

    #[test]
    fn a_loop_becomes_one_graph_whose_changed_nodes_are_patched() -> Result<()> {
        emulated(|kernels, buffer| {
            batch(|| (0..320).try_for_each(|k| batch(|| kernels.bump(&mut *buffer, if k % 32 == 0 { k } else { 1 }))))?;
            let counts =
                ["cuLaunchKernel", "cuGraphCreate", "cuGraphLaunch", "cuGraphExecKernelNodeSetParams"].map(calls);
            assert_eq!(counts, [32, 1, 9, 8]);
            assert_eq!(buffer.to_vec()?, [310 + 32 * 45; LEN]);
            Ok(())
        })
    }

    #[test]
    fn whatever_could_observe_the_delay_sends_first() -> Result<()> {
        emulated(|kernels, buffer| {
            let (context, other) = (Context::current()?, Stream::new()?);
            let observers: [Observer<'_>; 10] = [
                &|stream| stream.synchronize(),
                &|stream| stream.is_done().map(drop),
                &|stream| stream.record().map(drop),
                &|stream| stream.add_callback(|| ()),
                &|stream| other.wait_for(stream),
                &|stream| Ok(_ = stream.as_raw()),
                &|_| context.synchronize(),
                &|_| runtime_support::current_device().map(drop),
                &|_| unsafe { raw::submit(&context, &[], &[], |_| Ok(())) },
                &|_| context.set_cache_config(CacheConfig::default()),
            ];
            for (number, observe) in (0..).zip(observers) {
                let stream = Stream::new()?;
                batch(|| {
                    stream.with(|| kernels.bump(&mut *buffer, 1))?;
                    assert_eq!(calls("cuLaunchKernel"), number);
                    observe(&stream)?;
                    assert_eq!(calls("cuLaunchKernel"), number + 1);
                    stream.synchronize()
                })?;
            }
            Ok(())
        })
    }

    #[test]
    fn nothing_is_held_that_other_code_could_wait_for() -> Result<()> {
        emulated(|kernels, buffer| {
            let (shared, mut lent) = (Stream::new()?, buffer.try_clone()?);
            shared.as_raw();
            lent.hand_to(&shared)?;
            batch(|| {
                shared.with(|| kernels.bump(&mut *buffer, 1))?;
                assert_eq!(calls("cuLaunchKernel"), 1);
                kernels.bump(&mut lent, 1)?;
                assert_eq!(calls("cuLaunchKernel"), 2);
                unsafe { kernels.bump.launch(&Launch::for_elements(LEN), (lent.device_ptr(), 1u32, LEN)) }?;
                assert_eq!(calls("cuLaunchKernel"), 3);
                let inside = |_| kernels.bump(&mut *buffer, 1).map(|()| calls("cuLaunchKernel"));
                assert_eq!(unsafe { raw::submit(lent.context(), &[], &[], inside) }?, 4);
                Ok(())
            })
        })
    }

    #[test]
    fn a_panic_sends_what_was_held_and_ends_the_batch() -> Result<()> {
        emulated(|kernels, buffer| {
            let work = || batch(|| kernels.bump(&mut *buffer, 1).map(|()| std::panic::resume_unwind(Box::new(()))));
            assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe::<_>(work)).map(|_: Result<()>| ()).is_err());
            assert_eq!(calls("cuLaunchKernel"), 1);
            kernels.bump(buffer, 1)?;
            assert_eq!(calls("cuLaunchKernel"), 2);
            Ok(())
        })
    }

    #[test]
    fn plain_launches_stand_in_for_a_graph_that_fails() -> Result<()> {
        let graph_calls = [
            "cuGraphCreate",
            "cuGraphAddKernelNode",
            "cuGraphInstantiateWithFlags",
            "cuGraphExecKernelNodeSetParams",
            "cuGraphLaunch",
        ];
        graph_calls.into_iter().try_for_each(|call| {
            emulated(|kernels, buffer| {
                testing::fail_next(call, CUDA_ERROR_OUT_OF_MEMORY);
                batch(|| (1..=200).try_for_each(|k| kernels.bump(&mut *buffer, k)))?;
                assert_eq!((testing::failure_pending(), buffer.to_vec()?), (false, vec![20_100; LEN]), "{call}");
                Ok(())
            })
        })
    }

    #[test]
    fn no_work_runs_after_a_held_launch_is_lost() -> Result<()> {
        emulated(|kernels, buffer| {
            let (stream, mut pinned) = (Stream::new()?, PinnedBuffer::<u32>::zeros(LEN)?);
            testing::fail_next("cuLaunchKernel", CUDA_ERROR_INVALID_VALUE);
            let lost = batch(|| stream.with(|| (0..2).try_for_each(|_| kernels.bump(pinned.as_mut_slice(), 1))));
            assert_fails!(lost, Library, "`batch`", "INVALID_VALUE");
            drop(stream);
            assert_fails!(pinned.read(), Library, "`batch`");
            assert_fails!(kernels.bump(&mut *buffer, 1), Library, "`batch`");
            assert_fails!(batch(|| kernels.bump(&mut *buffer, 1)), Library, "`batch`");
            assert_fails!(buffer.to_vec(), Library, "`batch`");
            assert_eq!(calls("cuLaunchKernel"), 1);
            Ok(())
        })
    }
}
