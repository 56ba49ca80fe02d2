//! `reduction.cu`, line for line.
use cuda_runtime::*;
use cuda_safe::{Result, SourceModule};
use std::ptr::null_mut;

pub(crate) unsafe fn main(module: &SourceModule) -> Result<()> {
    let n = 100003;
    let blocks = 24;
    let mut counts = vec![0i32; n];
    let mut heights = vec![0f64; n];
    for i in 0..n { counts[i] = (i * i % 1009) as i32; heights[i] = (i * 7919 % 65521) as f64 / 8.0; }
    let (mut d_counts, mut d_sums, mut sum) = (null_mut::<i32>(), null_mut::<i32>(), 0i32);
    let (mut d_heights, mut d_peaks, mut peak) = (null_mut::<f64>(), null_mut::<f64>(), 0f64);
    cudaMalloc(&mut d_counts, n * size_of::<i32>())?;
    cudaMalloc(&mut d_sums, (blocks + 1) * size_of::<i32>())?;
    cudaMalloc(&mut d_heights, n * size_of::<f64>())?;
    cudaMalloc(&mut d_peaks, (blocks + 1) * size_of::<f64>())?;
    cudaMemcpy(d_counts, counts.as_ptr(), n * size_of::<i32>(), cudaMemcpyHostToDevice)?;
    cudaMemcpy(d_heights, heights.as_ptr(), n * size_of::<f64>(), cudaMemcpyDefault)?;
    launch!(module, reduce<int, Sum, 256><<<blocks, 256, 256 * size_of::<i32>()>>>(d_sums.wrapping_add(1), d_counts, n, 0))?;
    launch!(module, reduce<int, Sum, 32><<<1, 32, 32 * size_of::<i32>()>>>(d_sums, d_sums.wrapping_add(1), blocks, 0))?;
    launch!(module, reduce<double, Max, 128><<<blocks, 128, 128 * size_of::<f64>()>>>(d_peaks.wrapping_add(1), d_heights, n, -1))?;
    launch!(module, reduce<double, Max, 32><<<1, 32, 32 * size_of::<f64>()>>>(d_peaks, d_peaks.wrapping_add(1), blocks, -1))?;
    cudaMemcpy(&mut sum, d_sums, size_of_val(&sum), cudaMemcpyDeviceToHost)?;
    cudaMemcpy(&mut peak, d_peaks, size_of_val(&peak), cudaMemcpyDeviceToHost)?;
    let mut resident = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&mut resident, symbol!(module, reduce<int, Sum, 256>), 256, 256 * size_of::<i32>())?;
    println!("sum {sum}, peak {peak:.3}, blocks {}", if resident > 0 { "fit" } else { "do not fit" });
    cudaFree(d_counts)?;
    cudaFree(d_sums)?;
    cudaFree(d_heights)?;
    cudaFree(d_peaks)
}
