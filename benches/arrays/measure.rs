//! Inputs, timings, and comparison with values computed on the host.

use crate::clock::steady_us;
use gpuarray::cuda_safe::Context;
use gpuarray::{Element, GpuArray};
use std::cell::OnceCell;
use std::time::Instant;

pub(crate) type Failure = Box<dyn std::error::Error>;

/// Three vectors of random floats in `[0.5, 1.5)`, each made on first use.
pub(crate) struct Data {
    pub(crate) len: usize,
    vectors: [OnceCell<Vec<f32>>; 3],
}

impl Data {
    pub(crate) fn new(len: usize) -> Self {
        Self { len, vectors: Default::default() }
    }

    /// The start of vector `which`, on the host and as an array of `shape`.
    pub(crate) fn floats(&self, which: usize, shape: &[usize]) -> Result<(&[f32], GpuArray<f32>), Failure> {
        let all = self.vectors[which].get_or_init(|| random(which, self.len, |rng| rng.f32() + 0.5));
        let host = &all[..shape.iter().product()];
        Ok((host, GpuArray::from_shape_slice(shape, host)?))
    }
}

pub(crate) fn random<T>(seed: usize, len: usize, draw: impl Fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| draw(&mut rng)).collect()
}

pub(crate) struct Timing {
    pub(crate) us: f64,
    pub(crate) first_ms: f64,
    /// Of device memory, in one call.
    pub(crate) allocations: u64,
}

/// Times the first call and batches of `calls`. Also returns a result.
pub(crate) fn measure<R>(calls: u32, call: impl Fn() -> gpuarray::Result<R>) -> Result<(Timing, R), Failure> {
    let context = Context::current()?;
    context.synchronize()?;
    let (allocated, start) = (context.pool_stats().allocations, Instant::now());
    let mut result = call()?;
    context.synchronize()?;
    let first_ms = start.elapsed().as_secs_f64() * 1e3;
    let allocations = context.pool_stats().allocations - allocated;
    let us = steady_us(&context, calls, || call().map(|next| result = next))?;
    Ok((Timing { us, first_ms, allocations }, result))
}

/// Holds both ends of `result`, and some thousands of elements between, against `expected`.
pub(crate) fn check<T: Element + std::fmt::Debug>(
    result: &GpuArray<T>,
    len: usize,
    is_right: impl Fn(usize, T) -> bool,
) -> Result<(), Failure> {
    let values = result.to_vec()?;
    if values.len() != len {
        return Err(format!("{} elements, not {len}", values.len()).into());
    }
    let ends = (0..len.min(64)).chain(len.saturating_sub(64)..len);
    match ends.chain(random(9, len.min(2000), |rng| rng.usize(..len))).find(|&i| !is_right(i, values[i])) {
        Some(i) => Err(format!("element {i} is wrong: {:?}", values[i]).into()),
        None => Ok(()),
    }
}

/// [`check`] for floats that may differ from `expected` by rounding.
pub(crate) fn check_close(result: &GpuArray<f32>, len: usize, expected: impl Fn(usize) -> f64) -> Result<(), Failure> {
    check(result, len, |i, value| (f64::from(value) - expected(i)).abs() <= 1e-5 * expected(i).abs().max(0.1))
}
