//! Heat spreading through a square plate whose edges are kept cold, by explicit finite differences.

use gpuarray::prelude::*;
use std::f64::consts::PI;

const SIDE: usize = 129;
const STEPS: i32 = 500;
/// Diffusivity times the time step, over the spacing squared. It is stable up to 1/4.
const RATE: f64 = 0.2;

fn main() -> gpuarray::Result<()> {
    let wave = GpuArray::linspace(0.0, PI, SIDE)?;
    let start = wave.sin().insert_axis(1) * wave.sin();
    let (mut u, mut next) = (start.eval()?, GpuArray::zeros([SIDE, SIDE])?);

    for _ in 0..STEPS {
        let old = u.expr();
        let centre = old.slice(s![1..-1, 1..-1]);
        let vertical = old.slice(s![..-2, 1..-1]) + old.slice(s![2.., 1..-1]);
        let horizontal = old.slice(s![1..-1, ..-2]) + old.slice(s![1..-1, 2..]);
        next.slice_mut(s![1..-1, 1..-1])?.assign(&centre + RATE * (vertical + horizontal - 4.0 * &centre))?;
        std::mem::swap(&mut u, &mut next);
    }

    // This start is an eigenvector of the scheme, so each step only scales it.
    let decay = (1.0 - 8.0 * RATE * (PI / (2 * (SIDE - 1)) as f64).sin().powi(2)).powi(STEPS);
    let (peak, error) = (u.max(), (&u - decay * start).abs().max()).item()?;
    println!("after {STEPS} steps the centre is at {peak:.6}, within {error:.1e} of the exact solution");
    assert!(error < 1e-12);
    Ok(())
}
