//! The runtime API on the default device. What mistaken calls return is held against C in `examples/runtime_ports`.

// These are C programs in all but syntax: each test is unsafe from start to end.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks, clippy::field_reassign_with_default)]

mod devices;
mod graphs;
mod launches;
mod memory;

use cuda_runtime::*;
use cuda_safe::{Device, Result, SourceModule};
use std::ptr::null_mut;

const SOURCE: &str = r#"
#include <cuda_fp16.h>
enum Mode { OFF, ON };
struct Pair { int *to; short amount; };
__device__ int counter = 5;
namespace tables { __constant__ short squares[4]; }

__global__ void bump(int *x, int amount) { x[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void twice(int *x) { x[threadIdx.x] *= 2; }
__global__ void count() { counter++; }
__global__ void pair(Pair p, const void *, int2 v) { *p.to = p.amount + v.y; }
__global__ void wide(const float4 *) {}
__global__ void numbers(double *out, bool b, signed char c, unsigned short s, int i, unsigned long long u, __half h,
                        float f, double d, Mode m) {
    double all[] = {double(b), double(c), double(s), double(i), double(u), __half2float(h), f, d, double(m)};
    for (int k = 0; k < 9; k++) out[k] = all[k];
}
template <class T> struct Box { T value; };
namespace outer { template <class B, int N> __global__ void shape(int *x) {
    extern __shared__ int room[];
    *x = N + gridDim.x + 10 * gridDim.y + 100 * blockDim.x + 1000 * blockDim.z;
} }
__global__ void fetch(float *out, cudaTextureObject_t line) { out[threadIdx.x] = tex1Dfetch<float>(line, threadIdx.x); }
"#;

fn module() -> Result<SourceModule> {
    SourceModule::builder(SOURCE).instantiate("outer::shape<Box<Box<int>>, 50000>").build()
}

/// Runs a test in a context of its own, whose null stream and captures no other test meets.
fn alone(test: impl FnOnce() -> Result<()>) -> Result<()> {
    Device::auto()?.create_context()?.with(test)
}

unsafe fn upload<T: Copy>(values: &[T]) -> Result<*mut T> {
    let mut memory = null_mut();
    cudaMalloc(&mut memory, size_of_val(values))?;
    cudaMemcpy(memory, values.as_ptr(), size_of_val(values), cudaMemcpyHostToDevice)?;
    Ok(memory)
}

unsafe fn download<T: Copy + Default, const N: usize>(memory: *const T) -> Result<[T; N]> {
    let mut values = [T::default(); N];
    cudaMemcpy(values.as_mut_ptr(), memory, size_of_val(&values), cudaMemcpyDeviceToHost)?;
    Ok(values)
}

unsafe fn new_stream() -> Result<cudaStream_t> {
    let mut stream = null_mut();
    cudaStreamCreate(&mut stream).map(|()| stream)
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, code: cudaError_t, part: &str) {
    assert_eq!(result.cuda_error(), code);
    let message = result.err().map(|error| error.to_string()).unwrap_or_default();
    assert!(message.contains(part), "`{message}` lacks `{part}`");
}
