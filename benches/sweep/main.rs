//! Times the cases of `cases.txt`: other sizes, extents, ranks and dtypes than the array workloads have.
//!
//! It records a few elements of each result, which `sweep_peers.py` holds against PyTorch's.
//!
//! Usage: `sweep [--only 'sum f32,softmax'] [--json FILE]`, where `--only` gives the starts of lines.

mod families;

use families::Call;
use gpuarray::cuda_safe::Context;
use serde_json::{Map, Value, json};
use std::time::Instant;

type Failure = Box<dyn std::error::Error>;

/// How long a batch of calls should take, in seconds.
const BATCH: f64 = 4e-3;

fn main() -> Result<(), Failure> {
    let (mut only, mut json_path) = (String::new(), None);
    let mut arguments = std::env::args().skip(1);
    while let Some(flag) = arguments.next() {
        let mut value = || arguments.next().ok_or(format!("{flag} needs a value"));
        match flag.as_str() {
            "--only" => only = value()?,
            "--json" => json_path = Some(value()?),
            // `cargo bench` passes it.
            "--bench" => {}
            _ => return Err(format!("unknown option {flag}; there are --only and --json").into()),
        }
    }
    let context = Context::current()?;
    println!("{}\n{:40}{:>10}{:>9}{:>18}", context.device().name(), "", "us", "kernels", "temporary bytes");
    let mut results = Map::new();
    let cases = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    for case in cases.filter(|case| only.split(',').any(|start| case.starts_with(start))) {
        let result = run(&context, case).map_err(|failure| format!("{case}: {failure}"))?;
        let [us, kernels, bytes] = ["us", "kernels", "temporary_bytes"].map(|key| result[key].as_f64().unwrap_or(0.0));
        println!("{case:40}{us:10.1}{kernels:9}{bytes:18}");
        results.insert(case.into(), result);
        if let Some(path) = &json_path {
            std::fs::write(path, json!({"device": context.device().name(), "cases": results}).to_string())?;
        }
    }
    Ok(())
}

fn run(context: &Context, case: &str) -> Result<Value, Failure> {
    let mut words = case.split(' ');
    let mut word = || words.next().unwrap_or_default();
    let (family, dtype) = (word(), word());
    let shape: Vec<usize> = word().split('x').map(str::parse).collect::<Result<_, _>>()?;
    let axes: Vec<isize> = word().split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
    families::visit(family, dtype, &shape, &axes, &mut |call| {
        let (samples, plan) = (call.samples()?, call.explain()?);
        let us = measure(context, call)?;
        Ok(json!({"us": us, "kernels": plan.kernels(), "temporary_bytes": plan.temporary_bytes(), "samples": samples}))
    })
}

/// Microseconds a call: the median of 7 batches after one to warm up, each from an idle device to an idle device.
fn measure(context: &Context, call: &dyn Call) -> Result<f64, Failure> {
    let batch = |calls: u32| -> Result<f64, Failure> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call.run())?;
        context.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    };
    let calls = ((BATCH / batch(2)?) as u32).clamp(2, 500);
    let mut batches = (0..8).map(|_| batch(calls)).collect::<Result<Vec<_>, _>>()?;
    batches[1..].sort_by(f64::total_cmp);
    Ok(batches[4] * 1e6)
}
