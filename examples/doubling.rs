//! Doubles a 4 x 4 matrix twice: with each step spelled out, and with `InOut`.

use cuda_safe::{DeviceBuffer, InOut, Launch, Result, SourceModule};

const SOURCE: &str = "__global__ void twice(float *matrix) { matrix[4 * threadIdx.y + threadIdx.x] *= 2; }";

fn main() -> Result<()> {
    let (twice, launch) = (SourceModule::new(SOURCE)?.kernel("twice")?, Launch::new(1, (4, 4)));
    let matrix: [f32; 16] = std::array::from_fn(|_| fastrand::f32());

    let mut on_device = DeviceBuffer::<f32>::uninit(16)?;
    on_device.copy_from_slice(&matrix)?;
    // SAFETY: 4 x 4 threads, 16 elements.
    unsafe { twice.launch(&launch, &mut on_device) }?;
    let mut doubled = [0.0; 16];
    on_device.copy_to_slice(&mut doubled)?;
    assert_eq!(doubled, matrix.map(|value| 2.0 * value));

    let mut in_place = matrix;
    // SAFETY: as above.
    unsafe { twice.launch(&launch, InOut(&mut in_place)) }?;
    assert_eq!(in_place, doubled);

    doubled.chunks(4).for_each(|row| println!("{row:.3?}"));
    Ok(())
}
