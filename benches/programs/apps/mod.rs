//! Small scientific programs, as a NumPy user would first write them. `peer_apps.py` has the same sizes and inputs.

mod loops;
mod matrices;
mod networks;
mod particles;
mod stencils;

use crate::summary::summary;
use gpuarray::cuda_safe::Context;
use gpuarray::{Result, prelude::*};
use serde_json::{Value, json};
use std::time::Instant;

type Array = GpuArray<f64>;
type Outputs = Result<Vec<Array>>;
pub(crate) type App = fn(&mut Run) -> Outputs;

pub(crate) const ALL: &[(&str, App)] = &[
    ("jacobi_2d", stencils::jacobi_2d),
    ("jacobi_2d:loop", loops::jacobi_2d),
    ("fdtd_2d", stencils::fdtd_2d),
    ("fdtd_2d:loop", loops::fdtd_2d),
    ("hdiff", stencils::hdiff),
    ("cavity_flow", stencils::cavity_flow),
    ("cavity_flow:loop", loops::cavity_flow),
    ("adi", stencils::adi),
    ("adi:loop", loops::adi),
    ("atax", matrices::atax),
    ("bicg", matrices::bicg),
    ("gemver", matrices::gemver),
    ("correlation", matrices::correlation),
    ("floyd_warshall", matrices::floyd_warshall),
    ("floyd_warshall:loop", loops::floyd_warshall),
    ("spmv", matrices::spmv),
    ("spmv:csr", matrices::spmv_csr),
    ("nbody", particles::nbody),
    ("nbody:loop", loops::nbody),
    ("mandelbrot", particles::mandelbrot),
    ("mandelbrot:loop", loops::mandelbrot),
    ("azimint_hist", particles::azimint_hist),
    ("mlp", networks::mlp),
    ("conv2d", networks::conv2d),
];

/// One run of an app, which makes its inputs before it starts the clock.
pub(crate) struct Run {
    small: bool,
    started: Instant,
    us: f64,
}

impl Run {
    fn size<T>(&self, small: T, full: T) -> T {
        if self.small { small } else { full }
    }

    fn start(&mut self) -> Result<()> {
        Context::current()?.synchronize()?;
        self.started = Instant::now();
        Ok(())
    }

    fn stop(&mut self) -> Result<()> {
        Context::current()?.synchronize()?;
        self.us = self.started.elapsed().as_secs_f64() * 1e6;
        Ok(())
    }
}

/// Times the first run, takes the results of the second, and then the median of five more.
pub(crate) fn measure(app: App, small: bool) -> Result<Value> {
    let mut run = Run { small, started: Instant::now(), us: 0.0 };
    app(&mut run)?;
    let first_ms = run.us / 1e3;
    let results = app(&mut run)?.iter().map(summary).collect::<Result<Vec<_>>>()?;
    let mut times = (0..5).map(|_| app(&mut run).map(|_| run.us)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(json!({"us": times[2], "first_ms": first_ms, "results": results}))
}

/// Integers in 0..8191, from the row-major position.
fn hash(shape: &[usize], seed: i64) -> Expr<'static, i64> {
    let at = Expr::positions(shape);
    (&at * (&at % 97 + (31 * seed + 7)) + 1009 * seed) % 8191
}

/// Multiples of 1/8192 in [0, 1), so exact in every library.
fn noise(shape: &[usize], seed: i64) -> Expr<'static, f64> {
    hash(shape, seed).cast::<f64>() / 8192.0
}

fn field(shape: &[usize], seed: i64) -> Result<Array> {
    noise(shape, seed).eval()
}

fn centred32(shape: &[usize], seed: i64, scale: f64) -> Result<GpuArray<f32>> {
    ((noise(shape, seed) - 0.5) * scale).cast::<f32>().eval()
}
