//! Programs that fill the card, or that drop things and never wait: on the emulator, which counts what is alive.

use crate::support::*;
use cuda_emu::testing;
use cuda_safe::sys::*;
use cuda_safe::*;

const MIB: usize = 1 << 20;

fn emulated() -> Result<(Context, Pushed)> {
    let context = Device::cpu()?.create_context()?;
    let pushed = context.push()?;
    Ok((context, pushed))
}

#[test]
fn unpooled_memory_that_is_dropped_in_use_is_bounded() {
    isolated("pressure::unpooled_memory_that_is_dropped_in_use_is_bounded", &[], || {
        let (_context, _pushed) = emulated()?;
        let (mut target, mut most) = (DeviceBuffer::<u8>::zeros(4 * MIB)?, 0);
        for round in 0..100 {
            // The stream is never seen idle.
            Stream::current()?.add_callback(|| std::thread::sleep(std::time::Duration::from_millis(5)))?;
            match round < 50 {
                true => target.copy_from(&ManagedBuffer::zeros(4 * MIB)?)?,
                false => target.copy_from(&PinnedBuffer::register(vec![0; 4 * MIB])?)?,
            }
            let live = testing::live_resources();
            most = most.max(live.allocations + live.host_allocations);
        }
        assert!(most <= 128 / 4 + 2, "{most} buffers were alive");
        Ok(())
    });
}

#[test]
fn managed_memory_waits_for_what_was_dropped_before_it_fails() {
    let small = [("CUDA_EMU_MEMORY_MIB", "16")];
    isolated("pressure::managed_memory_waits_for_what_was_dropped_before_it_fails", &small, || {
        let (_context, _pushed) = emulated()?;
        let mut target = DeviceBuffer::<u8>::zeros(6 * MIB)?;
        for _ in 0..3 {
            stall(&Stream::current()?)?;
            target.copy_from(&ManagedBuffer::zeros(6 * MIB)?)?;
        }
        assert_fails!(ManagedBuffer::<u8>::zeros(11 * MIB), OutOfMemory);
        Ok(())
    });
}

#[test]
fn the_pool_keeps_within_a_card_whose_driver_spills() {
    isolated("pressure::the_pool_keeps_within_a_card_whose_driver_spills", &[("CUDA_EMU_MEMORY_MIB", "32")], || {
        let (context, _pushed) = emulated()?;
        testing::spill_to_host();
        let _of_another_context = Device::cpu()?.create_context()?.with(|| DeviceBuffer::<u8>::uninit(4 * MIB))?;
        let mut growing = DeviceBuffer::<u8>::uninit(1)?;
        for step in 1..=24 {
            growing = DeviceBuffer::uninit(step * MIB / 2)?;
            assert!(testing::live_resources().bytes <= 32 * MIB, "{:?}", context.pool_stats());
        }
        // What is in use may still spill.
        let _more = DeviceBuffer::<u8>::uninit(30 * MIB)?;
        assert_eq!((context.pool_stats().cached, growing.len()), (0, 12 * MIB));
        Ok(())
    });
}

#[test]
fn whatever_needs_memory_gets_the_cache() {
    isolated("pressure::whatever_needs_memory_gets_the_cache", &[("CUDA_EMU_MEMORY_MIB", "3")], || {
        let ((context, _pushed), other) = (emulated()?, Device::cpu()?.create_context()?);
        let program = || {
            let mut values = DeviceBuffer::full(32, 0)?;
            let (kernels, _stream, _event) = (Kernels::new()?, Stream::new()?, Event::record()?);
            kernels.bump(&mut values, 1)?;
            Graph::capture(|| kernels.bump(&mut values, 1))?.launch()?;
            let _others = (ManagedBuffer::<u8>::zeros(1)?, PinnedBuffer::register(vec![0u8])?);
            Device::cpu()?.create_context()?;
            values.to_vec()
        };
        let loads = ["cuModuleLoadDataEx", "cuModuleGetFunction", "cuLaunchKernel", "cuGraphInstantiateWithFlags"];
        let others = ["cuGraphLaunch", "cuStreamCreateWithPriority", "cuEventCreate", "cuCtxCreate"];
        for call in loads.into_iter().chain(others).chain(["cuMemAllocManaged", "cuMemHostRegister"]) {
            [&context, &other].iter().try_for_each(|owner| owner.with(|| DeviceBuffer::<u8>::zeros(MIB).map(drop)))?;
            testing::fail_next(call, CUDA_ERROR_OUT_OF_MEMORY);
            assert_eq!(program().unwrap_or_else(|error| panic!("{call}: {error}")), [2; 32]);
            assert!(!testing::failure_pending(), "{call} was not called");
            assert!(context.pool_stats().cached < MIB && other.pool_stats().cached == 0, "{call}");
        }
        Ok(())
    });
}

#[test]
fn graphs_that_are_launched_and_dropped_do_not_pile_up() -> Result<()> {
    let (_context, _pushed) = emulated()?;
    let (mut buffer, count) = (DeviceBuffer::<u32>::zeros(1)?, 10_000);
    testing::reset();
    for value in 1..=count {
        Graph::capture(|| buffer.fill(value))?.launch()?;
    }
    assert!(testing::live_resources().graphs <= 2 * 4097 && testing::total_calls() < 40 * u64::from(count));
    assert_eq!(buffer.to_vec()?, [count]);
    Ok(())
}

#[test]
fn many_live_streams_cost_a_few_calls_and_blocks_each() -> Result<()> {
    let (context, _pushed) = emulated()?;
    let (shared, count) = (DeviceBuffer::full(8, 7u32)?, 3000);
    testing::reset();
    let work = |_| {
        let stream = Stream::new()?;
        stream.with(|| shared.try_clone()).map(|_| stream)
    };
    let streams: Vec<Stream> = (0..count).map(work).collect::<Result<_>>()?;
    assert!(testing::total_calls() < 30 * count && context.pool_stats().driver_allocations < 200);
    assert_eq!(streams[0].with(|| shared.try_clone())?.to_vec()?, [7; 8]);
    Ok(())
}
