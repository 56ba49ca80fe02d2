//! Follows thousands of Kepler orbits for one period, each with step sizes of its own, in one kernel.

use gpuarray::prelude::*;
use gpuarray::{Result, concatenate, stack, while_loop};
use std::f64::consts::TAU;

const ORBITS: usize = 2000;
/// For the error of one step.
const TOLERANCE: f64 = 1e-8;

/// Each row is a position in the plane, and then a velocity.
fn slope<'a>(y: &Expr<'a, f64>) -> Expr<'a, f64> {
    let (position, velocity) = (y.at(s![.., ..2]), y.at(s![.., 2..]));
    let closeness = position.square().sum_axis(1).rsqrt().insert_axis(1);
    concatenate(1, [velocity, -position * closeness.square() * closeness])
}

/// Bogacki and Shampine's step of third order, and an estimate of its error.
fn step<'a>(y: &Expr<'a, f64>, h: &Expr<'a, f64>) -> (Expr<'a, f64>, Expr<'a, f64>) {
    let k1 = slope(y);
    let k2 = slope(&(y + 0.5 * h * &k1));
    let k3 = slope(&(y + 0.75 * h * &k2));
    let next = y + h * (2.0 * &k1 + 3.0 * &k2 + 4.0 * &k3) / 9.0;
    let error = h * (-5.0 * k1 + 6.0 * k2 + 8.0 * k3 - 9.0 * slope(&next)) / 72.0;
    (next, error.square().sum_axis(1).sqrt().insert_axis(1))
}

fn main() -> Result<()> {
    // All have a semi-major axis of 1, and so a period of 2 pi. They start at their closest.
    let e = GpuArray::<f64>::linspace(0.0, 0.8, ORBITS)?;
    let zero = Expr::full([ORBITS], 0.0);
    let start = stack(1, [1.0 - &e, zero.clone(), zero, ((1.0 + &e) / (1.0 - &e)).sqrt()]).eval()?;

    // The condition has an element for each row, so each orbit stops by itself.
    let column = |value: f64| Expr::full([ORBITS, 1], value);
    let (end, .., tries) = while_loop(
        (start.expr(), column(TAU), column(1e-3), Expr::full([ORBITS, 1], 0)),
        |(_, left, ..)| left.greater(0.0),
        |(y, left, h, tries)| {
            let h = h.minimum(&left);
            let (next, error) = step(&y, &h);
            let (is_good, growth) = (error.less(TOLERANCE), (0.9 * (TOLERANCE / &error).cbrt()).clamp(0.2, 5.0));
            (is_good.select(next, y), is_good.select(&left - &h, &left), h * growth, tries + 1)
        },
    );
    println!("{}", (&end, &tries).explain()?);

    let (end, tries) = (end, tries).eval()?;
    let (fewest, most, error) = (tries.min(), tries.max(), (&end - &start).abs().max()).item()?;
    println!("{ORBITS} orbits took {fewest} to {most} steps, and closed to within {error:.1e}");
    assert!(fewest < most && error < 1e-3);
    Ok(())
}
