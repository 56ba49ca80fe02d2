//! Times array workloads as `peers.py` times them in other libraries, and checks every result.
//!
//! Usage: `arrays [--only add_f32,sum] [--json FILE] [--log2-size 27]`

#[path = "../common/clock.rs"]
mod clock;
mod measure;
#[path = "../common/options.rs"]
mod options;
mod workloads;

use gpuarray::cuda_safe::Context;
use measure::{Data, Failure};
use options::Options;
use serde_json::{Map, json};

fn main() -> Result<(), Failure> {
    let options = Options::parse(&["--only", "--log2-size"])?;
    let (only, log2_size) = (options.get::<String>("--only")?, options.get("--log2-size")?.unwrap_or(27));
    if !(16..=30).contains(&log2_size) {
        return Err("--log2-size must be from 16 to 30".into());
    }
    let names: Vec<&str> = match &only {
        Some(only) => only.split(',').collect(),
        None => workloads::ALL.iter().map(|(name, _)| *name).collect(),
    };

    let device = Context::current()?.device().name().to_owned();
    println!("{device}, 2^{log2_size} floats\n{:16}{:>10}{:>16}{:>13}", "", "us", "first call, ms", "allocations");
    let data = Data::new(1 << log2_size);
    let mut results = Map::new();
    for name in names {
        let (_, workload) = workloads::ALL.iter().find(|row| row.0 == name).ok_or(format!("no workload {name}"))?;
        let timing = workload(&data).map_err(|failure| format!("{name}: {failure}"))?;
        println!("{name:16}{:10.1}{:16.1}{:13}", timing.us, timing.first_ms, timing.allocations);
        let ours = json!({"us": timing.us, "first_ms": timing.first_ms, "allocations": timing.allocations});
        results.insert(name.into(), json!({"ours": ours}));
    }
    Ok(options.save(&json!({"device": device, "workloads": results}))?)
}
