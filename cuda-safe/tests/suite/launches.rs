//! Launch shapes and limits, kernel attributes, and generated routines.

use crate::support::*;
use cuda_safe::raw::{Memory, Routine};
use cuda_safe::sys::*;
use cuda_safe::*;

const SOURCE: &str = r#"
__global__ void nothing() {}
__global__ void __launch_bounds__(64) narrow() {}
__global__ void count(unsigned *threads) { atomicAdd(threads, 1u); }
__global__ void reverse(int *values, int n) {
    extern __shared__ int tile[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = tile[n - 1 - i];
}
__global__ void speak(int n) { printf("the kernel says %d\n", n); }
"#;

fn kernel(name: &str) -> Result<Kernel> {
    SourceModule::new(SOURCE)?.kernel(name)
}

#[test]
fn an_impossible_launch_names_the_limit() -> Result<()> {
    let nothing = kernel("nothing")?;
    let run = |launch: Launch| unsafe { nothing.launch(&launch, ()) };
    assert_fails!(run(Launch::new(1, 2048)), Argument, "nothing", "2048", "1024");
    assert_fails!(run(Launch::new(1, (64, 32))), Argument, "2048 threads", "1024");
    assert_fails!(run(Launch::new(0, 32)), Argument, "grid's x extent is 0");
    assert_fails!(run(Launch::new(1, -1)), Argument, "block's x extent is -1");
    assert_fails!(run(Launch::new((1, 65_536), 1)), Argument, "grid's y", "65535");
    assert_fails!(run(Launch::new((1usize << 32) + 1, 1)), Argument, "4294967297");
    assert_fails!(run(Launch::for_elements(usize::MAX)), Argument, "grid's x");
    assert_fails!(run(Launch::new(1, 1).shared_memory(1 << 32)), Argument, "shared memory", "limit");
    Ok(())
}

#[test]
fn a_launch_for_no_elements_is_checked_and_not_run() -> Result<()> {
    let (count, none, mut threads) = (kernel("count")?, Launch::for_elements(0), [7u32]);
    unsafe { count.launch(&none, InOut(&mut threads)) }?;
    assert_eq!(threads, [7]);
    assert_fails!(unsafe { count.launch(&none, 1.0) }, Argument, "argument 1");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn launch_bounds_are_a_limit_too() -> Result<()> {
    assert_fails!(unsafe { kernel("narrow")?.launch(&Launch::new(1, 128), ()) }, Argument, "128 threads", "64");
    Ok(())
}

#[test]
fn grids_and_blocks_have_three_dimensions() -> Result<()> {
    let mut threads = [0u32];
    let time = unsafe { kernel("count")?.launch_timed(&Launch::new((2, 3u32, 4usize), (5, 6, 7)), Out(&mut threads)) }?;
    assert_eq!(threads, [5040]);
    assert!(!time.is_zero());
    Ok(())
}

#[test]
fn all_of_the_shared_memory_can_be_used() -> Result<()> {
    let bytes = Device::auto()?.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    assert!(bytes > 48 << 10 || Device::auto()?.compute_capability() < (7, 0));
    let (reverse, mut values) = (kernel("reverse")?, (0..bytes / 4).collect::<Vec<_>>());
    unsafe { reverse.launch(&Launch::new(1, 64).shared_memory(bytes as usize), (InOut(&mut values), bytes / 4)) }?;
    assert!(values.into_iter().eq((0..bytes / 4).rev()));
    // One block fills a multiprocessor, except on Pascal and where a card poses as a smaller one.
    let is_posing = std::env::var_os("CUDA_SAFE_POSE_AS").is_some();
    let most = if is_posing || bytes == 48 << 10 { 4 } else { 1 };
    assert!((1..=most).contains(&reverse.occupancy(64, bytes as usize)?));
    Ok(())
}

#[test]
fn attributes_and_occupancy_agree() -> Result<()> {
    let count = kernel("count")?;
    count.set_cache_config(CacheConfig::PreferL1)?;
    let ((blocks, threads), attributes) = (count.suggested_launch(0)?, count.attributes()?);
    assert!(threads <= attributes.max_threads_per_block && attributes.shared_memory == 0);
    let multiprocessors = Device::auto()?.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
    assert_eq!(blocks, count.occupancy(threads, 0)? * multiprocessors);
    let dynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    let bytes = Device::auto()?.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    count.set_attribute(dynamic, bytes)?;
    assert_eq!(count.attribute(dynamic)?, bytes);
    assert_fails!(count.set_attribute(dynamic, i32::MAX), Argument, "limit");
    assert_fails!(count.occupancy(0, 0), Argument, "block");
    Ok(())
}

#[test]
fn device_printf_reaches_stdout() -> Result<()> {
    if is_child() {
        unsafe { kernel("speak")?.launch(&Launch::new(1, 1), 42) }?;
        return Context::current()?.synchronize();
    }
    assert!(passed(child("launches::device_printf_reaches_stdout").output()).contains("the kernel says 42"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_cooperative_launch_synchronises_its_grid() -> Result<()> {
    let source = "#include <cooperative_groups.h>
        __global__ void census(unsigned *count, unsigned *seen) {
            atomicAdd(count, 1u);
            cooperative_groups::this_grid().sync();
            seen[blockIdx.x] = *count;
        }";
    let (census, mut seen) = (SourceModule::new(source)?.kernel("census")?, [0u32; 16]);
    unsafe { census.launch(&Launch::new(16, 32).cooperative(), (Out(&mut [0u32]), Out(&mut seen))) }?;
    assert_eq!(seen, [512; 16]);
    let too_many = unsafe { census.launch(&Launch::new(1 << 20, 32).cooperative(), (Null, Null)) };
    assert_fails!(too_many, Driver, "must fit on the device at once");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_form_clusters_from_capability_9() -> Result<()> {
    let source = r#"__global__ void ranks(unsigned *out) {
        #if __CUDA_ARCH__ >= 900
        asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(out[blockIdx.x]));
        #endif
    }"#;
    let (ranks, mut out) = (SourceModule::new(source)?.kernel("ranks")?, [9u32; 8]);
    let launched = unsafe { ranks.launch(&Launch::new(8, 1).cluster(4), Out(&mut out)) };
    if Device::auto()?.compute_capability() < (9, 0) {
        assert_fails!(launched, Unsupported, "9.0");
    } else {
        assert_eq!((launched?, out), ((), [0, 1, 2, 3, 0, 1, 2, 3]));
        assert_fails!(unsafe { ranks.launch(&Launch::new(8, 1).cluster(3), Out(&mut out)) }, Argument, "divide");
    }
    Ok(())
}

const ROUTINE: &str = r#"
struct Parameters { unsigned *out; const unsigned *in; };
extern "C" __global__ void next(Parameters p) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    p.out[threadIdx.x] = p.in[threadIdx.x] + 1;
}"#;

pub(crate) fn routine(device: &Device) -> Result<Routine> {
    Routine::compile(device, ROUTINE, "next", &[])
}

/// A new memory of 32 words, each one more than in `input`.
pub(crate) fn next(routine: &Routine, input: &Memory) -> Result<Memory> {
    let (context, out) = (input.context(), Memory::allocate(input.context(), 128)?);
    let (launch, parameters) = (unsafe { Launch::new(1, 32).dependent() }, [out.address(), input.address()]);
    unsafe { routine.launch(context, &launch, bytemuck::bytes_of(&parameters), &[input, input, &out], &[&out]) }?;
    Ok(out)
}

#[test]
fn a_routine_chains_in_any_context_and_in_a_graph() -> Result<()> {
    let routine = routine(&Device::auto()?)?;
    for context in [Context::current()?, Device::auto()?.create_context()?] {
        let (_pushed, start) = (context.push()?, DeviceBuffer::full(32, 0u32)?);
        let chain = || (0..200).try_fold(start.memory().clone(), |memory, _| next(&routine, &memory));
        let graph = Graph::capture(chain)?;
        assert_eq!(unsafe { graph.launch()?.download::<u32>(0, 32) }?, [200; 32]);
        assert_eq!(unsafe { chain()?.download::<u32>(0, 32) }?, [200; 32]);
    }
    Ok(())
}

#[test]
fn dependent_launches_wait_for_copies_and_fills_too() -> Result<()> {
    let (routine, context) = (routine(&Device::auto()?)?, Context::current()?);
    let chain = || {
        let (mut last, large) = (DeviceBuffer::full(32, 0u32)?.memory().clone(), Memory::allocate(&context, 8 << 20)?);
        for _ in 0..10 {
            unsafe { large.fill(0, large.bytes(), 0xff) }?;
            unsafe { large.copy_from(0, &next(&routine, &next(&routine, &last)?)?, 0, 128) }?;
            last = next(&routine, &large)?;
        }
        Ok(last)
    };
    assert_eq!(unsafe { Graph::capture(chain)?.launch()?.download::<u32>(0, 32) }?, [30; 32]);
    assert_eq!(unsafe { chain()?.download::<u32>(0, 32) }?, [30; 32]);
    Ok(())
}

#[test]
fn a_routine_may_go_before_its_work_and_its_graph() -> Result<()> {
    let (stream, start) = (Stream::new()?, DeviceBuffer::full(32, 0u32)?);
    let graph = Graph::capture(|| next(&routine(&Device::auto()?)?, start.memory()))?;
    stall(&stream)?;
    let out = stream.with(|| next(&routine(&Device::auto()?)?, graph.launch()?))?;
    assert_eq!(unsafe { out.download::<u32>(0, 32) }?, [2; 32]);
    let misnamed = Routine::compile(&Device::auto()?, ROUTINE, "other", &[])?;
    assert_fails!(next(&misnamed, start.memory()), Argument, "`other`");
    Ok(())
}
