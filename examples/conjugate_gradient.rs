//! Solves Poisson's equation on a grid by conjugate gradients, with the matrix in compressed sparse rows.

use gpuarray::prelude::*;
use gpuarray::{ConjugateGradient, Csr, Generator, Result};

const SIDE: usize = 48;

/// The five-point Laplacian, negated.
fn laplacian() -> Result<Csr<f64>> {
    let (mut starts, mut columns, mut values, side) = (vec![0], Vec::new(), Vec::new(), SIDE as i32);
    for (y, x) in (0..side * side).map(|cell| (cell / side, cell % side)) {
        for (y, x, value) in [(y - 1, x, -1.0), (y, x - 1, -1.0), (y, x, 4.0), (y, x + 1, -1.0), (y + 1, x, -1.0)] {
            if (0..side).contains(&y) && (0..side).contains(&x) {
                columns.push(y * side + x);
                values.push(value);
            }
        }
        starts.push(values.len() as i64);
    }
    let (starts, columns) = (GpuArray::from_slice(&starts)?, GpuArray::from_slice(&columns)?);
    Csr::from_parts([SIDE * SIDE; 2], starts, columns, GpuArray::from_slice(&values)?)
}

fn main() -> Result<()> {
    let a = laplacian()?;
    let truth = Generator::new(1).normal::<f64>([SIDE * SIDE]).eval()?;
    // The whole iteration is queued at once, and the device decides when to stop.
    let solution = ConjugateGradient::new(1e-11).solve(|p| a.matmul(p), a.matmul(&truth));
    let (x, iterations) = (solution.x, solution.iterations).eval()?;
    let (error, iterations) = ((&x - &truth).abs().max().item()?, iterations.item()?);
    println!("{} unknowns, {iterations} iterations, largest error {error:.1e}", x.len());
    assert!(error < 1e-8 && iterations < 300);
    Ok(())
}
