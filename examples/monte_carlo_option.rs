//! Prices three call options by simulation, and holds the prices against their closed forms.

use gpuarray::prelude::*;
use gpuarray::{Generator, Result, Sobol, for_loop};

const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.05;
const VOLATILITY: f64 = 0.2;
const YEARS: f64 = 1.0;
const DATES: usize = 12;
const BARRIER: f64 = 90.0;

/// The change of the price's logarithm over `years`, for standard normal `noise`.
fn log_return(noise: Expr<'_, f64>, years: f64) -> Expr<'_, f64> {
    (RATE - VOLATILITY.powi(2) / 2.0) * years + VOLATILITY * years.sqrt() * noise
}

/// The mean discounted payoff and its standard error.
fn price(log_growth: Expr<'_, f64>) -> Result<(f64, f64)> {
    let paths = log_growth.shape()?[0] as f64;
    let payoff = (-RATE * YEARS).exp() * (SPOT * log_growth.exp() - STRIKE).maximum(0.0);
    (payoff.mean(), payoff.std() / paths.sqrt()).item()
}

/// Black and Scholes' price for a logarithmic growth that is normal with this mean and variance.
fn exact(mean: f64, variance: f64) -> Result<f64> {
    let normal_cdf = |x: f64| (Expr::from(-x / 2f64.sqrt()).erfc() / 2.0).item();
    let d = ((SPOT / STRIKE).ln() + mean) / variance.sqrt();
    let forward = SPOT * (mean + variance / 2.0).exp();
    Ok((-RATE * YEARS).exp() * (forward * normal_cdf(d + variance.sqrt())? - STRIKE * normal_cdf(d)?))
}

fn main() -> Result<()> {
    let (drift, variance) = ((RATE - VOLATILITY.powi(2) / 2.0) * YEARS, VOLATILITY.powi(2) * YEARS);

    // No sample is ever stored: each is drawn inside the kernel that sums the payoffs.
    let (european, error) = price(log_return(Generator::new(1).normal([1 << 20]), YEARS))?;
    let expected = exact(drift, variance)?;
    println!("European: {european:.4} +- {error:.4}, exactly {expected:.4}");
    assert!((european - expected).abs() < 4.0 * error);

    // An Asian option pays on the geometric mean of the monthly prices. Quasi-random paths converge faster.
    let steps = log_return(Sobol::scrambled(DATES, 1)?.normal(1 << 14), YEARS / DATES as f64);
    let (asian, _) = price(steps.cumsum_axis(1).mean_axis(1))?;
    let n = DATES as f64;
    let expected = exact(drift * (n + 1.0) / (2.0 * n), variance * (n + 1.0) * (2.0 * n + 1.0) / (6.0 * n * n))?;
    println!("Asian: {asian:.4}, exactly {expected:.4}");
    assert!((asian - expected).abs() < 0.015);

    // This option lapses if the price ever falls to the barrier. A thread walks each path, and stores only its end.
    let (mut random, paths, years) = (Generator::new(2), 1 << 16, YEARS / DATES as f64);
    let floor = (BARRIER / SPOT).ln();
    let growth = for_loop(0..DATES, Expr::full([paths], 0.0), |_, before| {
        let after = &before + log_return(random.normal([paths]), years);
        // The chance that a Brownian bridge between the two dates touches the barrier.
        let heights = (before - floor) * (&after - floor);
        let chance = (-2.0 * heights / (VOLATILITY.powi(2) * years)).exp();
        random.uniform::<f64>([paths]).less(chance).select(f64::NEG_INFINITY, after)
    });
    let (barrier, error) = price(growth)?;
    // By reflection, less the option on a price that starts as far below the barrier.
    let weight = (2.0 * drift * floor / variance).exp();
    let expected = exact(drift, variance)? - weight * exact(drift + 2.0 * floor, variance)?;
    println!("down and out: {barrier:.4} +- {error:.4}, exactly {expected:.4}");
    assert!((barrier - expected).abs() < 4.0 * error);
    Ok(())
}
