//! Adds two vectors over many blocks. The length argument keeps the last block's spare threads out.

use cuda_safe::{DeviceBuffer, Launch, Result, SourceModule};

const SOURCE: &str = "
__global__ void add(float *sum, const float *left, const float *right, size_t len) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < len) sum[i] = left[i] + right[i];
}";

fn main() -> Result<()> {
    let (add, len) = (SourceModule::new(SOURCE)?.kernel("add")?, 100_003usize);
    let left: Vec<f32> = (0..len).map(|_| fastrand::f32()).collect();
    let right: Vec<f32> = (0..len).map(|_| fastrand::f32()).collect();
    let inputs = (&DeviceBuffer::from_slice(&left)?, &DeviceBuffer::from_slice(&right)?);
    let mut sum = DeviceBuffer::<f32>::uninit(len)?;

    // SAFETY: the kernel touches `len` elements of each buffer and writes only `sum`.
    let time = unsafe { add.launch_timed(&Launch::for_elements(len), (&mut sum, inputs, len)) }?;

    assert!(sum.to_vec()?.into_iter().enumerate().all(|(i, sum)| sum == left[i] + right[i]));
    println!("added {len} elements in {time:?}");
    Ok(())
}
