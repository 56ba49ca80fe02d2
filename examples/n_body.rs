//! Gravity between all pairs of bodies, whose number is the optional argument. The table of pairs is never stored.

use gpuarray::prelude::*;
use gpuarray::{Generator, for_loop};

const STEPS: usize = 10;
const DT: f32 = 0.01;
/// Added to each squared distance, so that close encounters stay finite.
const SOFTENING: f32 = 0.01;

/// At `[i, j]`: the vector from body `i` to body `j`, and one over its softened length.
fn pairs(position: Expr<'_, f32>) -> (Expr<'_, f32>, Expr<'_, f32>) {
    let offset = position.insert_axis(0) - position.insert_axis(1);
    let closeness = (offset.square().sum_axis(2) + SOFTENING).rsqrt();
    (offset, closeness)
}

fn acceleration<'a>(position: Expr<'a, f32>, mass: &'a GpuArray<f32>) -> Expr<'a, f32> {
    let (offset, closeness) = pairs(position);
    let pull = mass * closeness.square() * closeness;
    (offset * pull.insert_axis(2)).sum_axis(1)
}

/// Kinetic and potential.
fn energies(position: &GpuArray<f32>, velocity: &GpuArray<f32>, mass: &GpuArray<f32>) -> gpuarray::Result<(f32, f32)> {
    let (_, closeness) = pairs(position.expr());
    (0.5 * mass.dot(velocity.square().sum_axis(1)), -0.5 * mass.dot((mass * closeness).sum_axis(1))).item()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bodies: usize = std::env::args().nth(1).map_or(Ok(1000), |count| count.parse())?;
    let mut random = Generator::new(1);
    let mass = (random.uniform_range([bodies], 0.5f32..1.5) / bodies as f32).eval()?;
    let position = random.normal::<f32>([bodies, 3]).eval()?;
    let velocity = position.zeros_like()?;

    let (_, start) = energies(&position, &velocity, &mass)?;
    let (position, velocity) = for_loop(0..STEPS, (position.expr(), velocity.expr()), |_, (position, velocity)| {
        let halfway = position + 0.5 * DT * &velocity;
        let velocity = velocity + DT * acceleration(halfway.clone(), &mass);
        (halfway + 0.5 * DT * &velocity, velocity)
    })
    .eval()?;

    let (kinetic, potential) = energies(&position, &velocity, &mass)?;
    let momentum = (&velocity * mass.insert_axis(1)?).sum_axis(0).norm().item()?;
    let peak = position.context().pool_stats().peak_in_use;
    println!("{bodies} bodies turned {:.3e} of potential energy into {kinetic:.3e} of motion", start - potential);
    println!("at most {} KiB of device memory were in use", peak >> 10);
    assert!((kinetic + potential - start).abs() < 0.01 * kinetic + 1e-6 * start.abs());
    assert!(momentum < 1e-5);
    assert!(peak < 100 << 20);
    Ok(())
}
