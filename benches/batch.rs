//! A thousand small launches, plain and under `cuda_safe::batch`.
//!
//! Usage: `batch [--json FILE]`
//!
//! Times are from the host's clock, idle device to idle device. The two take turns, and each figure is the median of its
//! rounds. Every launch has a new scalar and depends on the one before, and the sums are checked.

#[path = "common/options.rs"]
mod options;

use cuda_safe::{Context, DeviceBuffer, Launch, SourceModule};
use gpuarray::{GpuArray, Result};
use options::Options;
use serde_json::{Value, json};
use std::time::Instant;

const LAUNCHES: i64 = 1000;
const LEN: usize = 1000;
const ROUNDS: usize = 15;
/// Both ways, in each round and in one to warm up.
const TOTAL: i64 = 2 * (ROUNDS as i64 + 1) * LAUNCHES * (LAUNCHES + 1) / 2;

const SOURCE: &str = "__global__ void add(long long *sums, long long term, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) sums[i] += term;
}";

/// Microseconds a launch, each way.
fn measure(name: &str, mut step: impl FnMut(i64) -> Result<()>) -> Result<Value> {
    let (context, mut times) = (Context::current()?, [Vec::new(), Vec::new()]);
    for _ in 0..=ROUNDS {
        for (times, is_batched) in times.iter_mut().zip([false, true]) {
            let (start, mut steps) = (Instant::now(), || (1..=LAUNCHES).try_for_each(&mut step));
            if is_batched { cuda_safe::batch(steps) } else { steps() }?;
            context.synchronize()?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / LAUNCHES as f64);
        }
    }
    let first = times[1][0];
    let [plain, batched] = times.map(|mut times| {
        times[1..].sort_by(f64::total_cmp);
        times[1 + ROUNDS / 2]
    });
    println!("{name:14}{plain:9.2}{batched:9.2}{:9.2}{first:14.2}", batched / plain);
    Ok(json!({"plain": {"us": plain}, "batched": {"us": batched, "first_us": first}}))
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse(&[])?;
    let device = Context::current()?.device().name().to_owned();
    println!("{device}\n{:14}{:>9}{:>9}{:>9}{:>14}", "us a launch", "plain", "batched", "ratio", "first batch");

    let mut x = GpuArray::<i64>::zeros([LEN])?;
    let evaluations = measure("evaluations", |k| (&x + k).eval().map(|sum| x = sum))?;

    let (add, mut sums) = (SourceModule::new(SOURCE)?.kernel("add")?, DeviceBuffer::<i64>::zeros(LEN)?);
    // SAFETY: it touches the first `LEN` elements, and there are that many.
    let launches = measure("launches", |k| unsafe { add.launch(&Launch::for_elements(LEN), (&mut sums, k, LEN)) })?;

    if x.to_vec()? != [TOTAL; LEN] || sums.to_vec()? != [TOTAL; LEN] {
        return Err("a sum is wrong".into());
    }
    Ok(options.save(&json!({"device": device, "workloads": {"evaluations": evaluations, "launches": launches}}))?)
}
