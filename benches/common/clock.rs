//! The timing that the benchmarks share with their Python peers.

use gpuarray::Result;
use gpuarray::cuda_safe::Context;
use std::time::Instant;

/// Microseconds a call, by the host's clock, until the device is idle.
pub(crate) fn batch_us(context: &Context, calls: u32, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    context.synchronize()?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(calls))
}

/// The median of 7 batches after one to warm up.
pub(crate) fn steady_us(context: &Context, calls: u32, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut batches = (0..8).map(|_| batch_us(context, calls, &mut call)).collect::<Result<Vec<_>>>()?;
    batches[1..].sort_by(f64::total_cmp);
    Ok(batches[4])
}
