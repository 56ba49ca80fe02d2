//! Times kernels in Rust, with all their checks, beside the same kernels in CUDA C. Both must give the same bits.
//!
//! Usage: `rust_kernels [--json FILE]`

#[path = "common/clock.rs"]
mod clock;
#[path = "common/options.rs"]
mod options;

use cuda_safe::{Context, DeviceBuffer, Element, Launch, Result, SourceModule, device, kernel, thread};
use options::Options;
use serde_json::{Map, json};

type Failure = Box<dyn std::error::Error>;

const TILE: usize = 16;
const BLOCK: usize = 256;

/// As a C programmer would write them, with `int` indices. Products and sums are fused only where Rust's are.
const SOURCE: &str = "
__global__ void axpy(float *y, const float *x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void mandelbrot(unsigned *times, int side, unsigned limit) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= side || row >= side) return;
    float scale = 3.0f / side, re = column * scale - 2.0f, im = row * scale - 1.5f, x = 0, y = 0;
    unsigned step = 0;
    for (; step < limit; step++) {
        if (x * x + y * y > 4.0f) break;
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
    }
    times[row * side + column] = step;
}

__global__ void tiled_product(float *c, const float *a, const float *b, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum = fmaf(left[y][k], right[k][x], sum);
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void block_sums(unsigned *sums, const unsigned *x, int n) {
    __shared__ unsigned partial[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? x[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}";

#[kernel]
fn axpy(y: &mut [f32], x: &[f32], a: f32) {
    let i = thread::index();
    if i < y.len() {
        y[i] += a * x[i];
    }
}

#[device]
fn escape_time(re: f32, im: f32, limit: u32) -> u32 {
    let (mut x, mut y) = (0.0, 0.0);
    for step in 0..limit {
        if x * x + y * y > 4.0 {
            return step;
        }
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
    }
    limit
}

#[kernel]
fn mandelbrot(times: &mut [u32], side: usize, limit: u32) {
    let [column, row, _] = thread::index_3d();
    if column < side && row < side {
        let scale = 3.0 / side as f32;
        times[row * side + column] = escape_time(column as f32 * scale - 2.0, row as f32 * scale - 1.5, limit);
    }
}

#[kernel]
fn tiled_product(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    let mut left = thread::shared::<[f32; TILE], TILE>();
    let mut right = thread::shared::<[f32; TILE], TILE>();
    let ([x, y, _], [column, row, _]) = (thread::index_in_block_3d(), thread::index_3d());
    let mut sum = 0.0f32;
    for start in (0..n).step_by(TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        thread::sync_block();
        for k in 0..TILE {
            sum = left[y][k].mul_add(right[k][x], sum);
        }
        thread::sync_block();
    }
    c[row * n + column] = sum;
}

#[kernel]
fn block_sums(sums: &mut [u32], x: &[u32]) {
    let mut partial = thread::shared::<u32, BLOCK>();
    let (i, t) = (thread::index(), thread::index_in_block());
    partial[t] = if i < x.len() { x[i] } else { 0 };
    let mut half = BLOCK / 2;
    while half > 0 {
        thread::sync_block();
        if t < half {
            partial[t] += partial[t + half];
        }
        half /= 2;
    }
    if t == 0 {
        sums[thread::block_index()] = partial[0];
    }
}

/// Microseconds a call in Rust and in C: the least of three turns each.
fn compare<T: Element + PartialEq>(
    (len, calls): (usize, u32),
    rust: impl Fn(&mut DeviceBuffer<T>) -> Result<()>,
    c: impl Fn(&mut DeviceBuffer<T>) -> Result<()>,
) -> Result<[f64; 2], Failure> {
    let (context, mut ours, mut theirs) = (Context::current()?, DeviceBuffer::zeros(len)?, DeviceBuffer::zeros(len)?);
    let (calls, mut least) = (if context.device().is_cpu() { 1 } else { calls }, [f64::INFINITY; 2]);
    for _ in 0..3 {
        least[0] = least[0].min(clock::steady_us(&context, calls, || rust(&mut ours))?);
        least[1] = least[1].min(clock::steady_us(&context, calls, || c(&mut theirs))?);
    }
    if ours.to_vec()? == theirs.to_vec()? { Ok(least) } else { Err("the results differ".into()) }
}

fn main() -> Result<(), Failure> {
    let (options, device) = (Options::parse(&[])?, Context::current()?.device().clone());
    let (len, side, n) = if device.is_cpu() { (1 << 12, 64, 64) } else { (1 << 26, 4096, 2048) };
    let module = SourceModule::builder(SOURCE).option("--fmad=false").build()?;
    let mut random = fastrand::Rng::with_seed(1);
    let floats = DeviceBuffer::from_slice(&(0..len).map(|_| random.f32()).collect::<Vec<_>>())?;
    let (a, b, integers) =
        (floats.slice(..n * n)?, floats.slice(len - n * n..)?, floats.as_slice().reinterpret::<u32>()?);

    println!("{}\n{:16}{:>12}{:>12}{:>8}", device.name(), "", "Rust, us", "C, us", "ratio");
    let mut results = Map::new();
    let mut report = |name: &str, times: Result<[f64; 2], Failure>| -> Result<(), Failure> {
        let [rust, c] = times.map_err(|failure| format!("{name}: {failure}"))?;
        println!("{name:16}{rust:12.2}{c:12.2}{:8.3}", rust / c);
        results.insert(name.into(), json!({"ours": {"us": rust}, "c": {"us": c}}));
        Ok(())
    };

    for (name, len, calls) in [("axpy", len, 20), ("launch", 256, 2000)] {
        let (in_c, launch, x) = (module.kernel("axpy")?, Launch::for_elements(len), floats.slice(..len)?);
        // SAFETY: both arrays have `len` elements, and the kernel checks its index.
        let in_c = |y: &mut DeviceBuffer<f32>| unsafe { in_c.launch(&launch, (y, x, 0.5f32, len as i32)) };
        report(name, compare((len, calls), |y| axpy.launch(&launch, (y, x, 0.5)), in_c))?;
    }

    let (in_c, launch) = (module.kernel("mandelbrot")?, Launch::new((side / 16, side / 16), (16, 16)));
    // SAFETY: the kernel writes one element for each pixel.
    let in_c = |times: &mut DeviceBuffer<u32>| unsafe { in_c.launch(&launch, (times, side as i32, 256u32)) };
    report("mandelbrot", compare((side * side, 10), |times| mandelbrot.launch(&launch, (times, side, 256)), in_c))?;

    let (in_c, launch) = (module.kernel("tiled_product")?, Launch::new((n / TILE, n / TILE), (TILE, TILE)));
    // SAFETY: the three matrices are n by n, which the tiles cover exactly.
    let in_c = |c: &mut DeviceBuffer<f32>| unsafe { in_c.launch(&launch, (c, a, b, n as i32)) };
    report("tiled_product", compare((n * n, 3), |c| tiled_product.launch(&launch, (c, a, b, n)), in_c))?;

    let (in_c, launch) = (module.kernel("block_sums")?, Launch::new(len / BLOCK, BLOCK));
    // SAFETY: the kernel reads `len` elements, and writes one for each block.
    let in_c = |sums: &mut DeviceBuffer<u32>| unsafe { in_c.launch(&launch, (sums, integers, len as i32)) };
    report("block_sums", compare((len / BLOCK, 20), |sums| block_sums.launch(&launch, (sums, integers)), in_c))?;

    Ok(options.save(&json!({"device": device.name(), "workloads": results}))?)
}
