//! Eight threads share four streams, two contexts and their buffers, and do 100,000 random things to them.
//!
//! It reads the device's free memory, so it has its own binary, and needs a card that no other process is using.

#[allow(unused, clippy::undocumented_unsafe_blocks)]
#[path = "suite/support.rs"]
mod support;

use cuda_safe::*;
use std::sync::Mutex;
use support::*;

const THREADS: u64 = 8;
const STEPS: usize = 100_000;

static ALONE: Mutex<()> = Mutex::new(());

/// A buffer, and what it must hold: `first`, `first + 1` and so on.
struct Tracked {
    buffer: DeviceBuffer<u32>,
    first: u32,
}

impl Tracked {
    fn check(&self, values: Vec<u32>) {
        assert_eq!(values.len(), self.buffer.len());
        assert!(
            values.iter().zip(self.first..).all(|(&value, expected)| value == expected),
            "{values:?} from {}",
            self.first
        );
    }
}

struct Side {
    context: Context,
    kernels: Kernels,
    streams: [Stream; 2],
}

fn step(random: &mut fastrand::Rng, sides: &[Side], shelf: &[Mutex<Option<Tracked>>]) -> Result<()> {
    let _streams = sides.iter().map(|side| side.streams[random.usize(..2)].push()).collect::<Result<Vec<_>>>()?;
    let (side, mut place) = (&sides[random.usize(..2)], shelf[random.usize(..shelf.len())].lock().unwrap());
    let Some(tracked) = &mut *place else {
        let (first, len) = (random.u32(..1000), 1 << random.u32(..10));
        let values: Vec<u32> = (first..first + len + random.u32(..3)).collect();
        let buffer = side.context.with(|| match random.bool() {
            true => DeviceBuffer::from_slice(&values),
            false => PinnedBuffer::from_slice(&values)?.as_slice().to_context(&side.context),
        })?;
        *place = Some(Tracked { buffer, first });
        return Ok(());
    };
    let kernels = &sides.iter().find(|side| side.context == *tracked.buffer.context()).unwrap().kernels;
    let amount = random.u32(..10);
    match random.u32(..100) {
        0..30 => kernels.bump(&mut tracked.buffer, amount).map(|()| tracked.first += amount)?,
        30..60 => *tracked = Tracked { buffer: kernels.plus(&tracked.buffer, amount)?, first: tracked.first + amount },
        60..75 => tracked.buffer = tracked.buffer.try_clone()?,
        75..78 => tracked.buffer = tracked.buffer.to_context(&side.context)?,
        78..86 => tracked.check(tracked.buffer.to_vec()?),
        86..88 => tracked.check(tracked.buffer.to_vec_async()?.wait()?),
        _ => *place = None,
    }
    Ok(())
}

fn round(steps: usize) -> Result<()> {
    let side = || -> Result<Side> {
        let (context, _pushed) = own_context()?;
        Ok(Side { context, kernels: Kernels::new()?, streams: [Stream::new()?, Stream::new()?] })
    };
    let (sides, shelf) = ([side()?, side()?], [(); 64].map(|()| Mutex::new(None)));
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..steps / THREADS as usize).try_for_each(|_| step(&mut random, &sides, &shelf))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|seed| scope.spawn(move || work(seed))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    for tracked in shelf.into_iter().filter_map(|place| place.into_inner().unwrap()) {
        tracked.check(tracked.buffer.to_vec()?);
    }
    for Side { context, .. } in &sides {
        context.trim_pool()?;
        let pools = [context.pool_stats(), context.pinned_pool_stats()];
        assert_eq!(pools.map(|pool| pool.in_use + pool.cached), [0, 0]);
    }
    Ok(())
}

/// Short enough for `compute-sanitizer`.
#[test]
fn a_tenth_of_it_gives_right_values() -> Result<()> {
    let _alone = ALONE.lock();
    round(STEPS / 10)
}

#[test]
fn random_work_gives_right_values_and_returns_its_memory() -> Result<()> {
    let _alone = ALONE.lock();
    let observer = Device::auto()?.create_context()?;
    // The driver keeps some memory from first use on.
    round(STEPS / 100)?;
    let before = observer.memory_info()?.free;
    round(STEPS)?;
    let after = observer.memory_info()?.free;
    assert!(after >= before, "{before} bytes were free before, and {after} after; is another process using the card?");
    Ok(())
}
