//! Times the cases of `cases.txt`: other sizes, extents, ranks and dtypes than the array workloads have.
//!
//! It records a few elements of each result, which `sweep_peers.py` holds against PyTorch's.
//!
//! Usage: `sweep [--only 'sum f32,softmax'] [--json FILE]`, where `--only` gives the starts of lines.

#[path = "../common/clock.rs"]
mod clock;
mod families;
#[path = "../common/options.rs"]
mod options;

use clock::{batch_us, steady_us};
use gpuarray::cuda_safe::Context;
use options::Options;
use serde_json::{Map, Value, json};

type Failure = Box<dyn std::error::Error>;

/// How long a batch of calls should take.
const BATCH_US: f64 = 4e3;

fn main() -> Result<(), Failure> {
    let options = Options::parse(&["--only"])?;
    let only: String = options.get("--only")?.unwrap_or_default();
    let context = Context::current()?;
    println!("{}\n{:40}{:>10}{:>9}{:>18}", context.device().name(), "", "us", "kernels", "temporary bytes");
    let mut results = Map::new();
    let cases = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    for case in cases.filter(|case| only.trim_end_matches(',').split(',').any(|start| case.starts_with(start))) {
        let result = run(&context, case).map_err(|failure| format!("{case}: {failure}"))?;
        let [us, kernels, bytes] = ["us", "kernels", "temporary_bytes"].map(|key| result[key].as_f64().unwrap_or(0.0));
        println!("{case:40}{us:10.1}{kernels:9}{bytes:18}");
        results.insert(case.into(), result);
        options.save(&json!({"device": context.device().name(), "cases": results}))?;
    }
    if results.is_empty() { Err(format!("no case starts with {only}").into()) } else { Ok(()) }
}

fn run(context: &Context, case: &str) -> Result<Value, Failure> {
    let mut words = case.split(' ');
    let mut word = || words.next().unwrap_or_default();
    let (family, dtype) = (word(), word());
    let shape: Vec<usize> = word().split('x').map(str::parse).collect::<Result<_, _>>()?;
    let axes: Vec<isize> = word().split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
    families::visit(family, dtype, &shape, &axes, &mut |call| {
        let (samples, plan) = (call.samples()?, call.explain()?);
        let calls = ((BATCH_US / batch_us(context, 2, || call.run())?) as u32).clamp(2, 500);
        let us = steady_us(context, calls, || call.run())?;
        Ok(json!({"us": us, "kernels": plan.kernels(), "temporary_bytes": plan.temporary_bytes(), "samples": samples}))
    })
}
