//! Heat spreading through a square plate whose edges are kept cold, by explicit finite differences.

use gpuarray::{for_loop, prelude::*};
use std::f64::consts::PI;

const SIDE: usize = 129;
const STEPS: usize = 500;
/// Diffusivity times the time step, over the spacing squared. It is stable up to 1/4.
const RATE: f64 = 0.2;

fn main() -> gpuarray::Result<()> {
    let wave = GpuArray::linspace(0.0, PI, SIDE)?;
    let start = wave.sin().insert_axis(1) * wave.sin();

    // A GPU takes several of these steps for each pass over memory.
    let u = for_loop(0..STEPS, start.clone(), |_, u| {
        let centre = u.at(s![1..-1, 1..-1]);
        let vertical = u.at(s![..-2, 1..-1]) + u.at(s![2.., 1..-1]);
        let horizontal = u.at(s![1..-1, ..-2]) + u.at(s![1..-1, 2..]);
        u.with_slice(s![1..-1, 1..-1], &centre + RATE * (vertical + horizontal - 4.0 * &centre))
    });

    // This start is an eigenvector of the scheme, so each step only scales it.
    let decay = (1.0 - 8.0 * RATE * (PI / (2 * (SIDE - 1)) as f64).sin().powi(2)).powi(STEPS as i32);
    let (peak, error) = (u.max(), (&u - decay * start).abs().max()).item()?;
    println!("after {STEPS} steps the centre is at {peak:.6}, within {error:.1e} of the exact solution");
    assert!(error < 1e-12);
    Ok(())
}
