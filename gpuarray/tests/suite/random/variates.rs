//! The distributions with parameters, and weighted choices, under the tests of `distributions`.

use super::distributions::{N, assert_counts, assert_independent_uniform, assert_uniform, normal_cdf};
use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Generator, Result, for_loop};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, SQRT_2};

/// A parameter, and the cumulative distribution in closed form.
type Known<P> = (P, fn(f64) -> f64);

/// Draws in both precisions, each through `cdf`.
fn assert_follows(draws: (Expr<f32>, Expr<f64>), cdf: impl Fn(f64) -> f64) -> Result<()> {
    let (singles, doubles) = draws.eval()?;
    assert_independent_uniform(singles.to_vec()?.into_iter().map(|x| cdf(x.into()).min(1.0 - 1e-12)).collect());
    assert_independent_uniform(doubles.to_vec()?.into_iter().map(|x| cdf(x).min(1.0 - 1e-12)).collect());
    Ok(())
}

#[test]
fn exponential_and_gamma() -> Result<()> {
    let mut random = Generator::new(21);
    assert_follows((random.exponential([N], 2.5), random.exponential([N], 2.5)), |x| -(-x / 2.5).exp_m1())?;
    let cases: [Known<f64>; 4] = [
        (0.5, |x| (2.0 * normal_cdf(SQRT_2 * x.sqrt()) - 1.0).max(0.0)),
        (1.0, |x| -(-x).exp_m1()),
        (3.0, |x| 1.0 - (-x).exp() * (1.0 + x + x * x / 2.0)),
        // Wilson and Hilferty's cube root, which is off by 1e-7 here.
        (1e5, |x| normal_cdf(((x / 1e5).cbrt() - 1.0 + 1.0 / 9e5) * 9e5f64.sqrt())),
    ];
    for (alpha, cdf) in cases {
        assert_follows((random.gamma([N], alpha, 4.0), random.gamma([N], alpha, 4.0)), |x| cdf(x / 4.0))?;
    }
    let alphas = GpuArray::from_slice(&[0.0f32, 1e-40, 3e38, -1.0, f32::NAN, f32::INFINITY])?;
    assert_eq!(format!("{:?}", random.gamma_each(&alphas).to_vec()?), "[0.0, 0.0, 3e38, NaN, NaN, NaN]");
    Ok(())
}

#[test]
fn beta() -> Result<()> {
    let mut random = Generator::new(22);
    let cases: [Known<[f64; 2]>; 4] = [
        ([0.5, 0.5], |x| FRAC_2_PI * x.sqrt().asin()),
        ([0.125, 1.0], |x| x.powf(0.125)),
        ([1.0, 40.0], |x| 1.0 - (1.0 - x).powi(40)),
        ([2.0, 3.0], |x| x * x * (6.0 - 8.0 * x + 3.0 * x * x)),
    ];
    for ([a, b], cdf) in cases {
        assert_follows((random.beta([N], a, b), random.beta([N], a, b)), cdf)?;
    }
    // Both gamma variates underflow, and the beta is a coin.
    let coins = random.beta_each(Expr::full([N], 1e-39f32), 3e-39).to_vec()?;
    assert!(
        coins.iter().all(|&x| x == 0.0 || x == 1.0)
            && coins.iter().filter(|&&x| x == 1.0).count().abs_diff(N / 4) < 800
    );
    assert!(random.beta_each(Expr::full([N], 0f32), 1.0).to_vec()?.iter().all(|x| x.is_nan()));
    Ok(())
}

#[test]
fn binomial() -> Result<()> {
    let mut random = Generator::new(23);
    for (trials, p) in [(3, 0.5), (40, 0.24), (20, 0.5), (100, 0.87), (900, 0.3), (1 << 40, 3e-11), (1 << 40, 1e-12f64)]
    {
        let mut probabilities = vec![(trials as f64 * (-p).ln_1p()).exp()];
        (1..=trials.min(900)).for_each(|k| {
            probabilities.push(probabilities[k as usize - 1] * (trials - k + 1) as f64 / k as f64 * p / (1.0 - p));
        });
        assert_counts(random.binomial([N], trials, p).to_vec()?.into_iter().map(|k| k as usize), &probabilities);
    }
    let huge = random.binomial([N], 10u64.pow(15), 0.5).to_vec()?;
    assert_uniform(
        huge.into_iter().map(|k| normal_cdf((k as f64 - 5e14) / (FRAC_1_SQRT_2 * 5e14f64.sqrt()))).collect(),
    );

    let trials = GpuArray::from_slice(&[0.0f32, 7.0, 7.0, 2.5, -1.0, 7.0, 7.0])?;
    let chances = GpuArray::from_slice(&[0.5, 0.0, 1.0, 0.5, 0.5, 1.5, f32::NAN])?;
    assert_eq!(
        format!("{:?}", random.binomial_each(&trials, &chances).to_vec()?),
        "[0.0, 0.0, 7.0, NaN, NaN, NaN, NaN]"
    );
    Ok(())
}

#[test]
fn choices_follow_their_weights() -> Result<()> {
    let (mut random, chances) = (Generator::new(24), [0.0, 0.1, 0.0, 0.2, 0.3, 0.4, 0.0]);
    let weights = GpuArray::from_slice(&chances.map(|chance| chance as f32 * 70.0))?;
    for picks in [random.choice([N], &weights), random.choice_each(weights.broadcast([N, 7])?)] {
        let picks: Vec<usize> = picks.to_vec()?.into_iter().map(|pick| pick as usize).collect();
        assert!(picks.iter().all(|&pick| chances[pick] > 0.0));
        assert_counts(picks.into_iter(), &chances);
    }
    let pair = Function::new(|weights: Expr<'static, f32>| random.choice_distinct(2, weights))?;
    let pairs = (0..1000).map(|_| pair.call(&weights)?.to_vec()).collect::<Result<Vec<_>>>()?;
    let chance = |(a, b): (usize, usize)| if a == b { 0.0 } else { chances[a] * chances[b] / (1.0 - chances[a]) };
    let of_pairs: Vec<f64> = (0..49).map(|both| chance((both / 7, both % 7))).collect();
    let pairs: Vec<usize> = pairs.iter().map(|pair| (pair[0] * 7 + pair[1]) as usize).collect();
    assert!(pairs.iter().all(|&pair| of_pairs[pair] > 0.0));
    assert_counts(pairs.into_iter(), &of_pairs);
    Ok(())
}

#[test]
fn bad_weights_are_reported_with_the_result() -> Result<()> {
    let mut random = Generator::new(25);
    for bad in [[0.0f32; 3], [1.0, -0.5, 1.0], [1.0, f32::NAN, 1.0], [1.0, f32::INFINITY, 1.0]] {
        let weights = GpuArray::from_slice(&bad)?;
        for picks in [random.choice([5], &weights), random.choice_each(&weights), random.choice_distinct(2, &weights)] {
            assert!(matches!(refused(picks.eval()?.to_vec(), &["choice", "weights"]), Error::Argument { .. }));
        }
    }
    let (one, offset) = (GpuArray::from_slice(&[0.0f32, 1e-44, 0.0])?, random.offset());
    refused(random.choice([5], one.at(s![..0])).eval(), &["choice", "[0]", "variates.rs"]);
    refused(random.choice_each(1.0).eval(), &["choice_each", "[]"]);
    refused(random.choice_distinct(4, &one).eval(), &["choice_distinct", "4 or more"]);
    refused(random.exponential::<f32>([5], 1e39).eval(), &["exponential", "1e39", "f32", "variates.rs"]);
    refused(random.gamma::<f64>([5], -1.0, 1.0).eval(), &["gamma", "alpha is -1.0"]);
    refused(random.beta::<f32>([5], 1.0, 1e-50).eval(), &["beta", "b is 1e-50", "above 0"]);
    refused(random.beta_each(&one, one.at(s![..2])).eval(), &["beta_each", "[3]", "[2]"]);
    refused(random.binomial([5], u64::MAX, 0.5).eval(), &["binomial", "trials"]);
    refused(random.binomial([5], 1, f64::NAN).eval(), &["binomial", "probability NaN"]);
    assert_eq!(random.offset(), offset);
    assert_eq!(random.choice([5], &one).to_vec()?, [1; 5]);
    refused(random.choice_distinct(2, &one).to_vec(), &["enough of them"]);
    Ok(())
}

#[test]
fn a_function_draws_what_a_loop_would() -> Result<()> {
    fn draws(random: &mut Generator, x: Expr<'static, f32>) -> (Expr<'static, f32>, Expr<'static, i64>) {
        let each = random.gamma_each(&x) + random.beta_each(&x, 2.0) + random.binomial_each(&x, 0.5);
        (each + random.exponential::<f32>([8], 1.0), random.choice([4], &x) + random.choice_each(&x))
    }
    let (mut random, mut looped) = (Generator::new(26), Generator::new(26));
    let (function, x) = (Function::new(|x| draws(&mut random, x))?, Expr::from(GpuArray::full([8], 30.0)?));
    for _ in 0..2 {
        let (got, expected) = (function.call(&x)?, draws(&mut looped, x.clone()).eval()?);
        assert_eq!((got.0.to_vec()?, got.1.to_vec()?), (expected.0.to_vec()?, expected.1.to_vec()?));
    }
    assert_eq!(random, looped);
    Ok(())
}

#[test]
fn each_step_of_a_loop_draws_anew() -> Result<()> {
    let (mut random, weights) = (Generator::new(27), GpuArray::from_slice(&[1.0f32, 2.0, 3.0])?);
    let all = random.clone().gamma::<f32>([3, 8], 2.0, 1.0).max_axis(0);
    let largest = for_loop(0..3, Expr::full([8], 0f32), |_, most| most.maximum(random.gamma::<f32>([8], 2.0, 1.0)));
    assert_eq!(largest.to_vec()?, all.to_vec()?);
    let all = random.clone().choice([3, 8], &weights).sum_axis(0);
    let total = for_loop(0..3, Expr::full([8], 0i64), |_, total| total + random.choice([8], &weights));
    assert_eq!(total.to_vec()?, all.to_vec()?);
    Ok(())
}
