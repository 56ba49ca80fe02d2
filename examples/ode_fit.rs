//! Finds the four rates of a predator and prey model from its populations over time, by descent through its solver.

use gpuarray::prelude::*;
use gpuarray::{scan, stack};

const TRUE_RATES: [f64; 4] = [1.1, 0.4, 0.1, 0.4];
const SAMPLES: usize = 40;
const DT: f64 = 0.1;

/// The logarithms of both populations at each sample, from each start, by the midpoint method.
fn solve<'a>(rates: &Expr<'a, f64>, starts: &'a GpuArray<f64>) -> Expr<'a, f64> {
    let [birth, predation, feeding, death] = [0, 1, 2, 3].map(|k: isize| rates.at(s![k]));
    let slopes = |prey: &Expr<'a, f64>, hunters: &Expr<'a, f64>| {
        (&birth - &predation * hunters.exp(), &feeding * prey.exp() - &death)
    };
    let first = (starts.at(s![0]).log(), starts.at(s![1]).log());
    let (_, (prey, hunters)) = scan(0, Expr::positions([SAMPLES]), first, |(prey, hunters), _| {
        let (a, b) = slopes(&prey, &hunters);
        let (a, b) = slopes(&(&prey + DT / 2.0 * a), &(&hunters + DT / 2.0 * b));
        let next = (prey + DT * a, hunters + DT * b);
        (next.clone(), next)
    });
    stack(0, [prey, hunters])
}

fn main() -> gpuarray::Result<()> {
    let starts = GpuArray::from_shape_slice([2, 3], &[5.0, 3.0, 8.0, 2.0, 4.0, 3.0])?;
    let observed = solve(&GpuArray::from_slice(&TRUE_RATES)?.into(), &starts).eval()?;

    // Descent with momentum, in the rates' logarithms, which keeps them positive.
    let (mut logs, mut velocity) = (GpuArray::full([4], 0.5f64.ln())?, GpuArray::<f64>::zeros([4])?);
    for _ in 0..600 {
        (&mut logs, &mut velocity).update(|(logs, velocity)| {
            let misfit = (solve(&logs.exp(), &starts) - &observed).square().mean();
            let velocity = 0.95 * velocity - 0.03 * misfit.grad(&logs).clamp(-1.0, 1.0);
            (logs + &velocity, velocity)
        })?;
    }

    let rates = logs.exp().to_vec()?;
    println!("the rates are {rates:.4?}, and the true ones {TRUE_RATES:?}");
    assert!(rates.iter().zip(TRUE_RATES).all(|(found, truth)| (found - truth).abs() < 1e-3));
    Ok(())
}
