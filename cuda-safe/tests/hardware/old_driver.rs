//! The paths for CUDA 12, on an emulator that poses as its first driver.

use crate::{assert_refused, is_child, this_test_as_child};
use cuda_emu::testing;
use cuda_safe::*;

const SOURCE: &str = r#"
    __global__ void bump(int *x) { x[threadIdx.x] += 1; }
    extern "C" __global__ void clear(int *x) { x[threadIdx.x] = 0; }"#;

#[test]
fn a_driver_for_cuda_12_0_works_or_names_the_version_needed() -> Result<()> {
    if !is_child() {
        let output = this_test_as_child().env("CUDA_EMU_DRIVER_VERSION", "12000").output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && text.contains("1 passed"), "{text}");
        return Ok(());
    }
    let device = Device::cpu()?;
    assert_eq!(device.driver_version(), (12, 0));
    let _pushed = device.create_context()?.push()?;
    let (module, launch) = (SourceModule::new(SOURCE)?, Launch::new(1, 2));
    let (bump, mut x) = (module.kernel("bump")?, ManagedBuffer::from_slice(&[1, 2])?);

    // Advice, prefetching and timing each have a newer form, which this driver lacks.
    x.advise(Advice::PreferredLocation(Some(Location::Host)))?;
    x.prefetch(Location::Device)?;
    // SAFETY: two threads, two elements.
    unsafe {
        bump.launch_timed(&launch, &mut x)?;
        Graph::capture(|| bump.launch(&launch, &mut x))?.launch()?;
        assert_refused(bump.launch(&launch, InOut(&mut [0f32; 2])), "`int *`");
    }
    assert_eq!(*x.read()?, [3, 4]);
    assert_eq!(["cuMemAdvise", "cuMemPrefetchAsync", "cuEventElapsedTime"].map(testing::calls), [1; 3]);

    // SAFETY: as above.
    unsafe { module.module().kernel("clear")?.launch(&launch, &mut x) }?;
    assert_eq!(*x.read()?, [0, 0]);
    assert_refused(module.module().kernel("bump"), "extern \"C\"");
    assert_refused(module.module().kernel_symbols(), "CUDA 12.4");
    assert_refused(device.green_contexts(1, 1), "CUDA 12.5");
    Ok(())
}
