//! `vector_sum.cu`, line for line.
use cuda_runtime::*;
use cuda_safe::{Result, SourceModule};
use std::ptr::null_mut;

pub(crate) unsafe fn main(module: &SourceModule) -> Result<()> {
    let n = 50000;
    let bytes = n * size_of::<f32>();
    let (mut a, mut b, mut sum) = (vec![0f32; n], vec![0f32; n], vec![0f32; n]);
    for i in 0..n { a[i] = (i % 97) as f32; b[i] = 0.25 * (i % 13) as f32; }
    let [mut d_a, mut d_b, mut d_sum] = [null_mut::<f32>(); 3];
    cudaMalloc(&mut d_a, bytes)?;
    cudaMalloc(&mut d_b, bytes)?;
    cudaMalloc(&mut d_sum, bytes)?;
    cudaMemcpy(d_a, a.as_ptr(), bytes, cudaMemcpyHostToDevice)?;
    cudaMemcpy(d_b, b.as_ptr(), bytes, cudaMemcpyHostToDevice)?;
    launch!(module, add<<<n.div_ceil(256), 256>>>(d_sum, d_a, d_b, n))?;
    cudaGetLastError()?;
    cudaMemcpy(sum.as_mut_ptr(), d_sum, bytes, cudaMemcpyDeviceToHost)?;
    let mut total = 0.0;
    for i in 0..n { total += f64::from(sum[i]); }
    println!("sum[{}] = {:.2}, total {total:.2}", n - 1, sum[n - 1]);
    cudaFree(d_a)?;
    cudaFree(d_b)?;
    cudaFree(d_sum)?;
    cudaDeviceReset()
}
