//! Times square matrix products as `matmul_peer.py` times PyTorch's, and checks each result.
//!
//! Usage: `matmul [--json FILE] [--size 8192]`

#[path = "common/clock.rs"]
mod clock;
#[path = "common/options.rs"]
mod options;

use gpuarray::cuda_safe::Context;
use gpuarray::prelude::*;
use gpuarray::{Float, Generator, Matmul, bf16, cublas_version};
use options::Options;
use serde_json::{Map, json};
use std::time::Duration;

type Failure = Box<dyn std::error::Error>;

/// A GPU slows down under load, so each workload starts after the same rest and runs a fixed number of times.
const REST: Duration = Duration::from_millis(200);

/// Microseconds a call.
fn measure<T: Float>(size: usize, method: Matmul, calls: u32, tolerance: f64) -> Result<f64, Failure> {
    let (context, mut random) = (Context::current()?, Generator::new(1));
    let mut matrix = || random.normal::<f32>([size, size]).cast::<T>().eval();
    let (a, b) = (matrix()?, matrix()?);

    // Rows from all over the product, against sums in f64. Its elements are about the root of `size`.
    let rows = || s![..;(size / 4) as isize + 1];
    let exact = (a.slice(rows())?.cast::<f64>().insert_axis(2) * b.cast::<f64>()).sum_axis(1);
    let error = (a.matmul_with(&b, method).slice(rows()).cast::<f64>() - exact).abs().max().item()?;
    if error.is_nan() || error > tolerance * (size as f64).sqrt() {
        return Err(format!("an element is off by {error}").into());
    }

    std::thread::sleep(REST);
    Ok(clock::steady_us(&context, calls, || a.matmul_with(&b, method).eval().map(drop))?)
}

fn main() -> Result<(), Failure> {
    let device = Context::current()?.device().clone();
    let options = Options::parse(&["--size"])?;
    let size = options.get("--size")?.unwrap_or(if device.is_cpu() { 256 } else { 8192 });
    let cublas = match cublas_version() {
        Ok((major, minor, patch)) if !device.is_cpu() => format!("cuBLAS {major}.{minor}.{patch}"),
        _ => "no cuBLAS".into(),
    };
    println!("{}, {cublas}, {size} x {size}\n{:16}{:>10}{:>10}", device.name(), "", "us", "TFLOP/s");

    let mut results = Map::new();
    let mut report = |name: &str, us: Result<f64, Failure>| -> Result<(), Failure> {
        let us = us.map_err(|failure| format!("{name}: {failure}"))?;
        println!("{name:16}{us:10.1}{:10.1}", 2.0 * (size as f64).powi(3) / us / 1e6);
        results.insert(name.into(), json!({"ours": {"us": us}}));
        Ok(())
    };
    report("bf16", measure::<bf16>(size, Matmul::Full, 20, 0.03))?;
    report("f32", measure::<f32>(size, Matmul::Full, 3, 1e-4))?;
    report("tf32", measure::<f32>(size, Matmul::Tf32, 10, 0.01))?;
    report("bf16_built_in", measure::<bf16>(size, Matmul::BuiltIn, 1, 0.03))?;
    report("f32_built_in", measure::<f32>(size, Matmul::BuiltIn, 1, 1e-4))?;
    Ok(options.save(&json!({"device": device.name(), "library": cublas, "size": size, "workloads": results}))?)
}
