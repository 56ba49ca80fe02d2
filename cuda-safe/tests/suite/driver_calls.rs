//! What reaches the driver, and what happens when it fails: on the emulator, which counts calls and injects failures.

use crate::launches::{next, routine};
use crate::support::*;
use cuda_emu::testing::{self, Resources};
use cuda_safe::sys::*;
use cuda_safe::*;

fn emulated() -> Result<(Context, Pushed)> {
    let context = Device::cpu()?.create_context()?;
    let pushed = context.push()?;
    Ok((context, pushed))
}

#[test]
fn one_stream_needs_no_event_and_no_allocation() -> Result<()> {
    let (_context, _pushed) = emulated()?;
    let (kernels, routine, mut buffer) = (Kernels::new()?, routine(&Device::cpu()?)?, DeviceBuffer::full(32, 0)?);
    let mut work = |rounds: u32| -> Result<()> {
        for round in 0..rounds {
            buffer = kernels.plus(&buffer, 1)?.try_clone()?;
            next(&routine, buffer.memory())?;
            DeviceBuffer::from_slice(&[round; 32])?;
            if round % 100 == 0 {
                buffer.to_vec()?;
            }
        }
        Ok(())
    };
    work(2)?;
    testing::reset();
    work(2500)?;
    let calls: Vec<_> = testing::call_counts().into_keys().filter(|call| !call.ends_with("Current")).collect();
    assert_eq!(calls, ["cuLaunchKernel", "cuMemcpyAsync", "cuStreamSynchronize"]);
    assert_eq!(buffer.to_vec()?, [2502; 32]);
    Ok(())
}

#[test]
fn a_routine_costs_two_driver_calls() -> Result<()> {
    let (_context, _pushed) = emulated()?;
    let (routine, buffer) = (routine(&Device::cpu()?)?, DeviceBuffer::full(32, 0u32)?);
    next(&routine, buffer.memory())?;
    testing::reset();
    next(&routine, buffer.memory())?;
    assert_eq!(Vec::from_iter(testing::call_counts()), [("cuCtxGetCurrent", 1), ("cuLaunchKernel", 1)]);
    assert_eq!(testing::live_resources().modules, 1);
    drop(routine);
    buffer.to_vec()?;
    assert_eq!(testing::live_resources().modules, 0);
    Ok(())
}

#[test]
fn a_second_stream_waits_once_for_each_dependency() -> Result<()> {
    let (_context, _pushed) = emulated()?;
    let (kernels, stream, buffer) = (Kernels::new()?, Stream::new()?, DeviceBuffer::full(32, 0)?);
    testing::reset();
    stream.with(|| (0..10).try_for_each(|_| kernels.plus(&buffer, 1).map(drop)))?;
    assert_eq!((testing::calls("cuEventRecord"), testing::calls("cuStreamWaitEvent")), (1, 1));
    Ok(())
}

#[test]
fn small_host_arguments_travel_in_two_copies() -> Result<()> {
    let (_context, _pushed) = emulated()?;
    let (kernels, mut out) = (Kernels::new()?, [0u32; 400]);
    testing::reset();
    unsafe { kernels.add.launch(&Launch::new(1, 400), (Out(&mut out), In(&[1u32; 400]), 1u32, 400usize)) }?;
    assert_eq!((testing::calls("cuMemcpyAsync"), testing::calls("cuStreamSynchronize"), out), (2, 1, [2; 400]));
    Ok(())
}

#[test]
fn copies_work_with_no_pinned_memory() -> Result<()> {
    let (_context, _pushed) = emulated()?;
    for len in [100, 300_000] {
        let values: Vec<u32> = (0..len).collect();
        testing::fail_next("cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY);
        let buffer = DeviceBuffer::from_slice(&values)?;
        testing::fail_next("cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY);
        assert!(buffer.to_vec()? == values);
    }
    assert_eq!(testing::live_resources().host_allocations, 0);
    Ok(())
}

#[test]
fn the_pool_gives_back_its_cache_before_it_gives_up() -> Result<()> {
    let (context, _pushed) = emulated()?;
    drop(DeviceBuffer::<u8>::zeros(1000)?);
    testing::fail_next("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
    let _larger = DeviceBuffer::<u8>::zeros(1 << 20)?;
    assert_eq!((context.pool_stats().cached, testing::live_resources().allocations), (0, 1));
    Ok(())
}

/// Touches every kind of resource. Whatever fails, it must not get a wrong value.
fn typical_program() -> Result<()> {
    let (context, _pushed) = emulated()?;
    let module = SourceModule::new(&format!("{KERNELS} __device__ int counter;"))?;
    let kernels = Kernels { add: module.kernel("add")?, bump: module.kernel("bump")? };
    module.module().global::<i32>("counter")?.set(1)?;
    let (stream, mut host) = (Stream::new()?, [1u32; 32]);
    unsafe { kernels.bump.launch(&Launch::new(1, 32), (InOut(&mut host), 1u32, 32usize)) }?;
    let input = DeviceBuffer::from_slice(&host)?;
    let mut sum = stream.with(|| kernels.plus(&input, 1))?;
    drop((stream, input));
    let graph = Graph::capture(|| kernels.bump(&mut sum, 1).and_then(|()| sum.try_clone()))?;
    let memory = next(&routine(context.device())?, graph.launch()?.memory())?;
    let mut registered = PinnedBuffer::register(vec![0u32; 32])?;
    unsafe { memory.download_pinned(0, &mut registered) }?;
    assert_eq!(*registered.read()?, [5; 32]);
    let abroad = sum.to_context(&Device::cpu()?.create_context()?)?;
    sum.fill(0)?;
    assert_eq!(abroad.to_vec_async()?.wait()?, [4; 32]);
    assert_eq!(*ManagedBuffer::from_slice(&[3u8])?.read()?, [3]);
    assert!(DeviceBuffer::from_slice(&vec![7u8; 1_100_000])?.to_vec()? == vec![7; 1_100_000]);
    Stream::current()?.add_callback(|| ())?;
    context.trim_pool()
}

#[test]
fn a_failure_at_any_call_causes_no_panic_leak_or_double_free() {
    isolated("driver_calls::a_failure_at_any_call_causes_no_panic_leak_or_double_free", &[], || {
        typical_program()?;
        for code in [CUDA_ERROR_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY] {
            let mut reported = 0;
            for call in 0.. {
                testing::reset();
                testing::fail_nth_call(call, code);
                let outcome = typical_program();
                if testing::failure_pending() {
                    assert!(outcome.is_ok() && reported > 100, "{reported} failures of {call} were reported");
                    break;
                }
                reported += usize::from(outcome.is_err());
                let (live, mut current) = (testing::live_resources(), std::ptr::null_mut());
                assert_eq!(live, Resources::default(), "call {call}: {outcome:?}");
                assert_eq!(testing::refused_calls(), [], "call {call}: {outcome:?}");
                unsafe { Device::cpu()?.api().cuCtxGetCurrent(&mut current) };
                assert!(current.is_null(), "call {call}: {outcome:?}");
            }
            testing::reset();
        }
        Ok(())
    });
}

#[test]
fn a_copy_does_not_wait_for_staging_that_another_stream_holds() {
    // Alone, so that there is staging to be had. A real driver may wait for all streams when it pins memory.
    isolated("driver_calls::a_copy_does_not_wait_for_staging_that_another_stream_holds", &[], || {
        let (_context, _pushed) = emulated()?;
        let blocked = Stream::new()?;
        let release = hold(&blocked)?;
        let fill_three_chunks = || (0..24).map(|_| DeviceBuffer::from_slice(&vec![1u8; 512 << 10])).collect();
        let _uploads: Vec<_> = blocked.with(fill_three_chunks)?;
        assert_eq!(DeviceBuffer::from_slice(&[7])?.to_vec()?, [7]);
        drop(release);
        Ok(())
    });
}

#[test]
fn trimming_gives_back_the_staging_too() -> Result<()> {
    let (context, _pushed) = emulated()?;
    for _ in 0..2 {
        assert_eq!(DeviceBuffer::from_slice(&[7])?.to_vec()?, [7]);
        context.trim_pool()?;
        assert_eq!(testing::live_resources().host_allocations, 0);
    }
    Ok(())
}

#[test]
fn the_pinned_cache_is_bounded_while_sizes_keep_changing() -> Result<()> {
    let (context, _pushed) = emulated()?;
    for mib in [4, 8, 12, 16, 20, 24, 28, 32, 38, 44, 50, 58, 66, 76] {
        PinnedBuffer::<u8>::zeros(mib << 20)?;
        assert!(context.pinned_pool_stats().cached <= (256 + 76) << 20);
    }
    let before = context.pinned_pool_stats().driver_allocations;
    PinnedBuffer::<u8>::zeros(76 << 20)?;
    assert_eq!(context.pinned_pool_stats().driver_allocations, before);
    Ok(())
}
