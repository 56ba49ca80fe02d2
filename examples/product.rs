//! The elementwise product of 400 floats. `In` and `Out` do the copying.

use cuda_safe::{In, Launch, Out, Result, SourceModule};

const SOURCE: &str = "
__global__ void product(float *out, const float *left, const float *right) {
    out[threadIdx.x] = left[threadIdx.x] * right[threadIdx.x];
}";

fn main() -> Result<()> {
    let product = SourceModule::new(SOURCE)?.kernel("product")?;
    let left: Vec<f32> = (0..400).map(|_| fastrand::f32()).collect();
    let right: Vec<f32> = (0..400).map(|_| fastrand::f32()).collect();
    let mut out = vec![0.0f32; 400];

    // SAFETY: 400 threads, 400 elements each, and only `out` is written.
    unsafe { product.launch(&Launch::new(1, 400), (Out(&mut out), In(&left), In(&right))) }?;

    assert!((0..400).all(|i| out[i] == left[i] * right[i]));
    println!("400 products are right");
    Ok(())
}
