//! A thousand small launches, plain and under `cuda_safe::batch`, and a small solver that tests on the host or the device.
//!
//! Usage: `batch [--json FILE]`
//!
//! Times are from the host's clock, idle device to idle device. The two take turns, and each figure is the median of its
//! rounds. Every launch has a new scalar and depends on the one before, and the sums are checked.

#[path = "common/options.rs"]
mod options;

use cuda_safe::{Context, DeviceBuffer, Launch, SourceModule};
use gpuarray::{Edge, Generator, Result, prelude::*, while_loop};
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

/// Of the rounds after the first.
fn median(mut times: Vec<f64>) -> f64 {
    times[1..].sort_by(f64::total_cmp);
    times[1 + ROUNDS / 2]
}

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
    let [plain, batched] = times.map(median);
    println!("{name:14}{plain:9.2}{batched:9.2}{:9.2}{first:14.2}", batched / plain);
    Ok(json!({"plain": {"us": plain}, "batched": {"us": batched, "first_us": first}}))
}

/// The solution, the residual, the direction and the residual's squared norm.
type Iterate<'a> = (Expr<'a, f64>, Expr<'a, f64>, Expr<'a, f64>, Expr<'a, f64>);

/// One iteration of conjugate gradient for Poisson's equation on a square.
fn iterate((x, r, p, norm): Iterate<'_>) -> Iterate<'_> {
    let at = |axis, by| p.shift(axis, by, Edge::Constant(0.0));
    let q = 4.0 * &p - at(0, 1) - at(0, -1) - at(1, 1) - at(1, -1);
    let alpha = &norm / (&p * &q).sum();
    let r = r - &alpha * q;
    let next = r.square().sum();
    (x + alpha * &p, r.clone(), r + &next / norm * p, next)
}

/// Microseconds an iteration, with one read to the host in each, and as a `while_loop`.
fn conjugate_gradient() -> std::result::Result<Value, Box<dyn std::error::Error>> {
    const GRID: [usize; 2] = [64, 64];
    const TOLERANCE: f64 = 1e-24;
    let (context, b) = (Context::current()?, Generator::new(1).normal::<f64>(GRID).eval()?);
    let first = || (Expr::full(GRID, 0.0), b.expr(), b.expr(), b.square().sum());
    let (mut times, mut iterations) = ([Vec::new(), Vec::new()], 0);
    for _ in 0..=ROUNDS {
        context.synchronize()?;
        let start = Instant::now();
        let (mut x, mut r, mut p, mut norm) = first().eval()?;
        iterations = 0;
        while norm.item()? > TOLERANCE {
            (&mut x, &mut r, &mut p, &mut norm).update(|state| iterate(state))?;
            iterations += 1;
        }
        times[0].push(start.elapsed().as_secs_f64() * 1e6 / f64::from(iterations));

        let start = Instant::now();
        let looped = while_loop(first(), |(.., norm)| norm.greater(TOLERANCE), iterate).0.eval()?;
        context.synchronize()?;
        times[1].push(start.elapsed().as_secs_f64() * 1e6 / f64::from(iterations));
        if !(&looped - &x).abs().less(1e-9).all().item()? {
            return Err("the two solutions differ".into());
        }
    }
    let [host, looped] = times.map(median);
    println!("\nconjugate gradient on 4,096 unknowns, us for each of {iterations} iterations");
    println!("tested on the host {host:.2}, while_loop {looped:.2}, ratio {:.2}", looped / host);
    Ok(json!({"iterations": iterations, "tested_on_the_host": {"us": host}, "while_loop": {"us": looped}}))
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
    let workloads = json!({"evaluations": evaluations, "launches": launches});
    Ok(options.save(&json!({"device": device, "workloads": workloads, "conjugate_gradient": conjugate_gradient()?}))?)
}
