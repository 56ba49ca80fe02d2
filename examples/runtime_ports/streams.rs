//! `streams.cu`, line for line.
use cuda_runtime::*;
use cuda_safe::{Result, SourceModule};
use std::ffi::c_void;
use std::ptr::null_mut;

unsafe extern "C" fn mark(done: *mut c_void) { *done.cast::<i32>() = 1; }

pub(crate) unsafe fn main(module: &SourceModule) -> Result<()> {
    const PARTS: usize = 4; let part = 1 << 14; let n = PARTS * part;
    let [mut x, mut d_x] = [null_mut::<u32>(); 2];
    cudaMallocHost(&mut x, n * size_of::<u32>())?;
    cudaMalloc(&mut d_x, n * size_of::<u32>())?;
    for i in 0..n { *x.add(i) = i as u32; }
    let mut streams: [cudaStream_t; PARTS] = [null_mut(); PARTS];
    for k in 0..PARTS { cudaStreamCreate(&mut streams[k])?; }
    let (mut start, mut stop) = (null_mut(), null_mut());
    cudaEventCreate(&mut start)?;
    cudaEventCreateWithFlags(&mut stop, cudaEventBlockingSync)?;
    let mut done = [0i32; PARTS];
    // Events on the null stream wait for the other streams, so these two enclose all of the work.
    cudaEventRecord(start, null_mut())?;
    for k in 0..PARTS {
        cudaMemcpyAsync(d_x.wrapping_add(k * part), x.add(k * part), part * size_of::<u32>(), cudaMemcpyHostToDevice, streams[k])?;
        launch!(module, scramble<<<part / 128, 128, 0, streams[k]>>>(d_x.wrapping_add(k * part), part, 10 + k))?;
        cudaMemcpyAsync(x.add(k * part), d_x.wrapping_add(k * part), part * size_of::<u32>(), cudaMemcpyDeviceToHost, streams[k])?;
        cudaLaunchHostFunc(streams[k], Some(mark), &raw mut done[k])?;
    }
    cudaEventRecord(stop, null_mut())?;
    while cudaEventQuery(stop).cuda_error() == cudaErrorNotReady {}
    cudaGetLastError()?;
    let mut ms = 0.0;
    cudaEventElapsedTime(&mut ms, start, stop)?;
    let mut digest = 0u32;
    for i in 0..n { digest = digest.wrapping_mul(31).wrapping_add(*x.add(i)); }
    println!("digest {digest:08x}, {} parts done, in {} time", done.iter().sum::<i32>(), if ms > 0.0 { "some" } else { "no" });
    for k in 0..PARTS { cudaStreamDestroy(streams[k])?; }
    cudaEventDestroy(start)?;
    cudaEventDestroy(stop)?;
    cudaFreeHost(x)?;
    cudaFree(d_x)
}
