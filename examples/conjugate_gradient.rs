//! Solves Poisson's equation on a grid by conjugate gradients, with the matrix in compressed sparse rows.

use gpuarray::prelude::*;
use gpuarray::{Generator, Result};

const SIDE: usize = 48;

struct Csr {
    /// The row of each entry, expanded once from the row starts.
    rows: GpuArray<i64>,
    columns: GpuArray<i32>,
    values: GpuArray<f64>,
    height: usize,
}

impl Csr {
    fn new(starts: &[i64], columns: &[i32], values: &[f64]) -> Result<Self> {
        let rows = (GpuArray::from_slice(starts)?.searchsorted_right(Expr::positions([values.len()])) - 1).eval()?;
        let (columns, values) = (GpuArray::from_slice(columns)?, GpuArray::from_slice(values)?);
        Ok(Self { rows, columns, values, height: starts.len() - 1 })
    }

    fn times<'a>(&'a self, x: &'a GpuArray<f64>) -> Expr<'a, f64> {
        (&self.values * x.take(&self.columns)).segment_sum(&self.rows, self.height)
    }
}

/// The five-point Laplacian, negated.
fn laplacian() -> Result<Csr> {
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
    Csr::new(&starts, &columns, &values)
}

/// The solution and the number of iterations.
fn solve(a: &Csr, b: &GpuArray<f64>) -> Result<(GpuArray<f64>, usize)> {
    let (mut x, mut residual, mut direction) = (b.zeros_like()?, b.copy()?, b.copy()?);
    let mut error = b.dot(b).item()?;
    let (goal, mut iterations) = (1e-22 * error, 0);
    while error > goal && iterations < a.height {
        let image = a.times(&direction).eval()?;
        let step = error / direction.dot(&image); // stays on the device
        (&mut x, &mut residual).update(|(x, residual)| (x + &step * &direction, residual - &step * &image))?;
        let previous = std::mem::replace(&mut error, residual.dot(&residual).item()?);
        direction.update(|direction| &residual + error / previous * direction)?;
        iterations += 1;
    }
    Ok((x, iterations))
}

fn main() -> Result<()> {
    let a = laplacian()?;
    let truth = Generator::new(1).normal::<f64>([SIDE * SIDE]).eval()?;
    let (x, iterations) = solve(&a, &a.times(&truth).eval()?)?;
    let error = (&x - &truth).abs().max().item()?;
    println!("{} unknowns, {iterations} iterations, largest error {error:.1e}", x.len());
    assert!(error < 1e-8 && iterations < 300);
    Ok(())
}
