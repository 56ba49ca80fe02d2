//! Statistical tests. Seeds are fixed, and each bound is one that a true sample passes 9,999 times in 10,000 or more.

use gpuarray::prelude::*;
use gpuarray::{Generator, Result};

pub(super) const N: usize = 200_000;

/// Kolmogorov and Smirnov's test.
pub(super) fn assert_uniform(mut values: Vec<f64>) {
    values.sort_by(f64::total_cmp);
    let n = values.len() as f64;
    let distance = values.iter().enumerate().map(|(k, x)| (x - (k as f64 + 0.5) / n).abs()).fold(0.0, f64::max);
    assert!(distance * n.sqrt() < 2.3, "{distance}");
}

/// Pearson's test, on the bins that expect enough.
pub(super) fn assert_counts(bins: impl Iterator<Item = usize>, probabilities: &[f64]) {
    let mut counts = vec![0.0; probabilities.len()];
    bins.for_each(|bin| counts[bin] += 1.0);
    let total: f64 = counts.iter().sum();
    let pairs = counts.iter().zip(probabilities).map(|(count, p)| (count, p * total));
    let terms: Vec<f64> =
        pairs.filter(|pair| pair.1 > 10.0).map(|(count, mean)| (count - mean).powi(2) / mean).collect();
    let (statistic, freedom) = (terms.iter().sum::<f64>(), terms.len() as f64);
    assert!(freedom > 2.0 && statistic < freedom + 5.0 * (2.0 * freedom).sqrt() + 6.0, "{statistic} on {freedom}");
}

/// Uniform, and independent of the next few.
pub(super) fn assert_independent_uniform(values: Vec<f64>) {
    assert!(values.iter().all(|x| (0.0..1.0).contains(x)));
    for lag in 1..=4 {
        let cells = values.chunks_exact(8).map(|run| (run[0] * 8.0) as usize * 8 + (run[lag] * 8.0) as usize);
        assert_counts(cells, &[1.0 / 64.0; 64]);
    }
    assert_uniform(values);
}

/// Good to 1e-7 (Abramowitz and Stegun, 26.2.17).
pub(super) fn normal_cdf(x: f64) -> f64 {
    assert!(x.is_finite());
    let t = 1.0 / (1.0 + 0.2316419 * x.abs());
    let series =
        [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530].iter().fold(0.0, |s, c| (s + c) * t);
    let tail = series * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt();
    if x < 0.0 { tail } else { 1.0 - tail }
}

#[test]
fn uniform() -> Result<()> {
    let mut random = Generator::new(11);
    assert_independent_uniform(random.uniform::<f32>([N]).to_vec()?.into_iter().map(f64::from).collect());
    assert_independent_uniform(random.uniform::<f64>([N]).to_vec()?);
    for (low, high) in [(-3.0, 5.0), (f32::MIN, f32::MAX)] {
        let scaled = |x: f32| (f64::from(x) - f64::from(low)) / (f64::from(high) - f64::from(low));
        assert_independent_uniform(random.uniform_range([N], low..high).to_vec()?.into_iter().map(scaled).collect());
    }
    let four_floats = random.uniform_range([N], 8388608f32..8388612.0).to_vec()?;
    assert_counts(four_floats.into_iter().map(|x| x as usize - 8388608), &[0.25; 4]);
    Ok(())
}

#[test]
fn normal_and_log_normal() -> Result<()> {
    let mut random = Generator::new(12);
    assert_independent_uniform(random.normal::<f32>([N]).to_vec()?.into_iter().map(|x| normal_cdf(x.into())).collect());
    let doubles = random.normal::<f64>([N]).to_vec()?;
    let beyond_three_sigma = doubles.iter().filter(|x| x.abs() > 3.0).count();
    assert!(beyond_three_sigma.abs_diff(540) < 100, "{beyond_three_sigma}");
    assert_independent_uniform(doubles.into_iter().map(normal_cdf).collect());
    let logs = random.log_normal::<f32>([N], 1.5, 0.25).to_vec()?.into_iter().map(|x| f64::from(x).ln());
    assert_uniform(logs.map(|x| normal_cdf((x - 1.5) / 0.25)).collect());
    Ok(())
}

#[test]
fn poisson() -> Result<()> {
    let mut random = Generator::new(13);
    assert!(random.poisson([N], 0.0).to_vec()?.iter().all(|&k| k == 0));
    for rate in [0.3, 9.99, 10.0, 61.5, 500.0] {
        let mut probabilities = vec![f64::exp(-rate)];
        (1..800).for_each(|k| probabilities.push(probabilities[k - 1] * rate / k as f64));
        assert_counts(random.poisson([N], rate).to_vec()?.into_iter().map(|k| k as usize), &probabilities);
    }
    let huge = random.poisson([N], 1e15).to_vec()?;
    assert_uniform(huge.into_iter().map(|k| normal_cdf((k as f64 - 1e15) / 1e15f64.sqrt())).collect());

    let rates = GpuArray::from_slice(&[0.0f32, 1e6, -1.0, f32::NAN, f32::INFINITY])?;
    let counts = random.poisson_each(&rates).to_vec()?;
    assert!(counts[0] == 0.0 && (counts[1] - 1e6).abs() < 5e3 && counts[2..].iter().all(|k| k.is_nan()), "{counts:?}");
    Ok(())
}

#[test]
fn integers() -> Result<()> {
    let mut random = Generator::new(14);
    let bins = |values: Vec<i8>, low: i32| values.into_iter().map(move |x| (i32::from(x) - low) as usize);
    assert_counts(bins(random.integers([N], -2..=3).to_vec()?, -2), &[1.0 / 6.0; 6]);
    assert_counts(bins(random.integers([N], ..).to_vec()?, -128), &[1.0 / 256.0; 256]);
    // Scaling only 64 bits to this range would make one residue twice as likely.
    let wide = random.integers([N], ..3u64 << 62).to_vec()?;
    assert_counts(wide.iter().map(|x| (x % 3) as usize), &[1.0 / 3.0; 3]);
    assert_counts(wide.iter().map(|x| (x >> 62) as usize), &[1.0 / 3.0; 3]);
    assert!(random.integers([N], u64::MAX..).to_vec()?.iter().all(|&x| x == u64::MAX));
    Ok(())
}

#[test]
fn permutations() -> Result<()> {
    let mut random = Generator::new(15);
    for len in [2, 63, 64, 65, 1000, 1 << 16] {
        let mut values = random.permutation(len).to_vec()?;
        if len == 1 << 16 {
            assert_independent_uniform(values.iter().map(|&x| x as f64 / len as f64).collect());
        }
        values.sort_unstable();
        assert!(values.into_iter().eq(0..len as i64));
    }

    let rank = |p: &[i64]| (0..4).fold(0, |rank, k| rank * (4 - k) + p[k..].iter().filter(|&&x| x < p[k]).count());
    let ranks: Result<Vec<usize>> = (0..2400).map(|_| Ok(rank(&random.permutation(4).to_vec()?))).collect();
    assert_counts(ranks?.into_iter(), &[1.0 / 24.0; 24]);

    let sample = random.permutation(1 << 40).slice(s![..4096]).to_vec()?;
    assert_uniform(sample.into_iter().map(|x| x as f64 / (1u64 << 40) as f64).collect());
    Ok(())
}
