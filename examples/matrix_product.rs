//! The elementwise product of two 20 x 10 matrices, with one thread for each element of a 2-D block.

use cuda_safe::{In, Launch, Out, Result, SourceModule};
use std::array::from_fn;

const SOURCE: &str = "
__global__ void product(float (*out)[10], const float (*left)[10], const float (*right)[10]) {
    int row = threadIdx.y, column = threadIdx.x;
    out[row][column] = left[row][column] * right[row][column];
}";

fn main() -> Result<()> {
    let product = SourceModule::new(SOURCE)?.kernel("product")?;
    let random = || -> [[f32; 10]; 20] { from_fn(|_| from_fn(|_| fastrand::f32())) };
    let (left, right, mut out) = (random(), random(), [[0.0f32; 10]; 20]);

    let arguments = (Out(out.as_flattened_mut()), In(left.as_flattened()), In(right.as_flattened()));
    // SAFETY: 10 x 20 threads for 20 rows of 10, and only `out` is written.
    unsafe { product.launch(&Launch::new(1, (10, 20)), arguments) }?;

    assert_eq!(out, from_fn(|row| from_fn(|column| left[row][column] * right[row][column])));
    println!("20 x 10 products are right");
    Ok(())
}
