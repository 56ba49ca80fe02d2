//! `managed.cu`, line for line.
use cuda_runtime::*;
use cuda_safe::{Result, SourceModule, Value};
use std::ptr::null_mut;

#[derive(Clone, Copy)]
#[repr(C)]
struct Line { cells: *mut i64, length: i32 }

pub(crate) unsafe fn main(module: &SourceModule) -> Result<()> {
    let mut device = 0;
    cudaGetDevice(&mut device)?;
    let mut properties = cudaDeviceProp::default();
    cudaGetDeviceProperties(&mut properties, device)?;
    let mut line = Line { cells: null_mut(), length: 61 };
    let bytes = line.length as usize * size_of::<i64>();
    cudaMallocManaged(&mut line.cells, bytes, cudaMemAttachGlobal)?;
    for i in 0..line.length as usize { *line.cells.add(i) = (i == 0).into(); }
    let mut stream = null_mut();
    cudaStreamCreate(&mut stream)?;
    cudaStreamAttachMemAsync(stream, line.cells, 0, cudaMemAttachSingle)?;
    let here = cudaMemLocation { type_: cudaMemLocationTypeDevice, id: device };
    if properties.concurrentManagedAccess != 0 { cudaMemAdvise(line.cells, bytes, cudaMemAdviseSetAccessedBy, here)?; }
    if properties.concurrentManagedAccess != 0 { cudaMemPrefetchAsync(line.cells, bytes, here, 0, stream)?; }
    let mut next = null_mut::<i64>();
    cudaMallocAsync(&mut next, bytes, stream)?;
    for _row in 1..line.length {
        launch!(module, step<<<2, properties.warpSize, 0, stream>>>(next, Value(line)))?;
        cudaMemcpyAsync(line.cells, next, bytes, cudaMemcpyDefault, stream)?;
    }
    cudaFreeAsync(next, stream)?;
    cudaStreamSynchronize(stream)?;
    let mut attributes = cudaPointerAttributes::default();
    cudaPointerGetAttributes(&mut attributes, line.cells)?;
    println!("60 choose 30 is {}, in memory of type {}", *line.cells.add(30), attributes.type_.0);
    cudaStreamDestroy(stream)?;
    cudaFree(line.cells)
}
