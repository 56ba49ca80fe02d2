//! How the time to build and to plan a gradient grows with the number of layers. Nothing is compiled or run.
//!
//! usage: depth [--json FILE]

#[path = "common/options.rs"]
mod options;

use cuda_safe::Context;
use gpuarray::prelude::*;
use options::Options;
use serde_json::{Map, json};
use std::time::Instant;

type Layer = for<'a> fn(Expr<'a, f32>, &'a GpuArray<f32>) -> Expr<'a, f32>;

const LAYERS: [(&str, Layer); 2] = [("dense", |x, w| x.matmul(w).tanh()), ("residual", |x, w| (&x * w).sin() + x)];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (options, device, mut rows) = (Options::parse(&[])?, Context::current()?.device().clone(), Map::new());
    println!("{device}\n{:<16}{:>20}{:>20}", "row", "build, us a layer", "plan, us a layer");
    let x = GpuArray::<f32>::empty([16, 16])?;
    // The first product loads cuBLAS.
    x.matmul(&x).explain()?;
    for (name, layer) in LAYERS {
        for depth in [1000, 10_000] {
            let weights = (0..depth).map(|_| GpuArray::empty([16, 16])).collect::<gpuarray::Result<Vec<_>>>()?;
            let start = Instant::now();
            let gradients = weights.iter().fold(x.expr(), layer).sum().grad(&weights);
            let built = start.elapsed();
            gradients.explain()?;
            let [build, plan] =
                [built, start.elapsed() - built].map(|time| time.as_secs_f64() * 1e6 / f64::from(depth));
            let name = format!("{name}_{depth}");
            println!("{name:<16}{build:>20.2}{plan:>20.2}");
            rows.insert(name, json!({ "build": { "us": build }, "plan": { "us": plan } }));
        }
    }
    Ok(options.save(&json!({ "device": device.name(), "workloads": rows }))?)
}
