//! `graph.cu`, line for line.
use cuda_runtime::*;
use cuda_safe::{Result, SourceModule};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

unsafe extern "C" fn show(data: *mut c_void) {
    let bins = *data.cast::<[u32; 4]>();
    println!("bins {} {} {} {}", bins[0], bins[1], bins[2], bins[3]);
}

pub(crate) unsafe fn main(module: &SourceModule) -> Result<()> {
    let (mut n, shift) = (10000i32, std::cell::Cell::new(0i32));
    let [mut values, mut d_values] = [null_mut::<i32>(); 2];
    let [mut bins, mut d_bins] = [null_mut::<u32>(); 2];
    cudaMallocHost(&mut values, n as usize * size_of::<i32>())?;
    cudaMallocHost(&mut bins, 4 * size_of::<u32>())?;
    cudaMalloc(&mut d_values, n as usize * size_of::<i32>())?;
    cudaMalloc(&mut d_bins, 4 * size_of::<u32>())?;
    for i in 0..n { *values.add(i as usize) = i * i % 1013; }
    let mut graph = null_mut();
    cudaGraphCreate(&mut graph, 0)?;
    let (mut inputs, [mut count, mut back, mut print]) = ([null_mut(); 2], [null_mut(); 3]);
    cudaGraphAddMemcpyNode1D(&mut inputs[0], graph, null(), 0, d_values, values, n as usize * size_of::<i32>(), cudaMemcpyHostToDevice)?;
    let clear = cudaMemsetParams { dst: d_bins.cast(), pitch: 0, value: 0, elementSize: 4, width: 4, height: 1 };
    cudaGraphAddMemsetNode(&mut inputs[1], graph, null(), 0, &clear)?;
    let mut arguments = [(&raw mut d_bins).cast(), (&raw mut d_values).cast(), (&raw mut n).cast(), shift.as_ptr().cast()];
    let mut kernel = cudaKernelNodeParams::default();
    kernel.func = symbol!(module, histogram);
    kernel.gridDim = dim3(40, 1, 1);
    kernel.blockDim = dim3(256, 1, 1);
    kernel.kernelParams = arguments.as_mut_ptr();
    cudaGraphAddKernelNode(&mut count, graph, inputs.as_ptr(), 2, &kernel)?;
    cudaGraphAddMemcpyNode1D(&mut back, graph, &count, 1, bins, d_bins, 4 * size_of::<u32>(), cudaMemcpyDeviceToHost)?;
    let host = cudaHostNodeParams { fn_: Some(show), userData: bins.cast() };
    cudaGraphAddHostNode(&mut print, graph, &back, 1, &host)?;
    let (mut nodes, mut roots) = (0, 0);
    cudaGraphGetNodes(graph, null_mut(), &mut nodes)?;
    cudaGraphGetRootNodes(graph, null_mut(), &mut roots)?;
    println!("{nodes} nodes, {roots} roots");
    let mut executable = null_mut();
    cudaGraphInstantiate(&mut executable, graph, 0)?;
    let mut stream = null_mut();
    cudaStreamCreateWithFlags(&mut stream, cudaStreamNonBlocking)?;
    cudaGraphLaunch(executable, stream)?;
    // One node of the executable graph is changed, and then all of them from the graph.
    shift.set(3);
    cudaGraphExecKernelNodeSetParams(executable, count, &kernel)?;
    cudaGraphLaunch(executable, stream)?;
    shift.set(8);
    cudaGraphKernelNodeSetParams(count, &kernel)?;
    let mut update = cudaGraphExecUpdateResultInfo::default();
    cudaGraphExecUpdate(executable, graph, &mut update)?;
    cudaGraphLaunch(executable, stream)?;
    cudaStreamSynchronize(stream)?;
    cudaGraphExecDestroy(executable)?;
    cudaGraphDestroy(graph)?;
    cudaDeviceReset()
}
