//! The workloads of `peers.py`, under the same names and written as a user would write them.

use crate::measure::{Data, Failure, Timing, check, check_close, measure, random};
use gpuarray::prelude::*;
use gpuarray::{Complex, Number, f16};
use std::f32::consts::FRAC_1_SQRT_2;

type Outcome = Result<Timing, Failure>;
type Workload = fn(&Data) -> Outcome;

pub(crate) const ALL: &[(&str, Workload)] = &[
    ("add_f32", |data| add_floats(data, data.len, CALLS)),
    ("add_u8", |data| add(4 * data.len, |rng| rng.u8(..), u8::wrapping_add)),
    ("add_f16", |data| add(2 * data.len, |rng| f16::from_f32(rng.f32() + 0.5), |a, b| a + b)),
    ("mul_c64", mul_c64),
    ("add_offset", add_offset),
    ("axpy", axpy),
    ("chain", |data| chain(data, data.len, CALLS)),
    ("sum_and_diff", sum_and_diff),
    ("black_scholes", black_scholes),
    ("add_row", add_row),
    ("add_transposed", add_transposed),
    ("stencil", stencil),
    ("sum", sum),
    ("sq_distance", sq_distance),
    ("argmax", argmax),
    ("sum_axis0", sum_axis0),
    ("sum_axis1", |data| sum_rows(data, grid(data))),
    ("sum_narrow", |data| sum_rows(data, [data.len / 4, 4])),
    ("softmax", softmax),
    ("nearest", nearest),
    ("cumsum", cumsum),
    ("sort", sort),
    ("small_add", |data| add_floats(data, SMALL, SMALL_CALLS)),
    ("small_chain", |data| chain(data, SMALL, SMALL_CALLS)),
];

const CALLS: u32 = 20;
const SMALL: usize = 1000;
const SMALL_CALLS: u32 = 2000;

/// 8192 x 16384 at full size.
fn grid(data: &Data) -> [usize; 2] {
    let rows = 1 << (data.len.ilog2() / 2);
    [rows, data.len / rows]
}

fn total(values: impl IntoIterator<Item = f32>) -> f64 {
    values.into_iter().map(f64::from).sum()
}

fn add_floats(data: &Data, n: usize, calls: u32) -> Outcome {
    let ((ha, a), (hb, b)) = (data.floats(0, &[n])?, data.floats(1, &[n])?);
    let (timing, result) = measure(calls, || (&a + &b).eval())?;
    check(&result, n, |i, value| value == ha[i] + hb[i]).map(|()| timing)
}

fn add<T: Number>(n: usize, draw: impl Fn(&mut fastrand::Rng) -> T, expected: fn(T, T) -> T) -> Outcome {
    let (ha, hb) = (random(0, n, &draw), random(1, n, &draw));
    let (a, b) = (GpuArray::from_slice(&ha)?, GpuArray::from_slice(&hb)?);
    let (timing, result) = measure(CALLS, || (&a + &b).eval())?;
    check(&result, n, |i, value| value == expected(ha[i], hb[i])).map(|()| timing)
}

fn mul_c64(data: &Data) -> Outcome {
    let ((ha, a), (hb, b)) = (data.floats(0, &[data.len])?, data.floats(1, &[data.len])?);
    let (a, b) = (a.reinterpret::<Complex<f32>>()?, b.reinterpret::<Complex<f32>>()?);
    let (timing, result) = measure(CALLS, || (&a * &b).eval())?;
    let at = |parts: &[f32], i: usize| Complex::new(parts[2 * i], parts[2 * i + 1]);
    check(&result, data.len / 2, |i, value| value == at(ha, i) * at(hb, i)).map(|()| timing)
}

fn add_offset(data: &Data) -> Outcome {
    let ((ha, a), (hb, b)) = (data.floats(0, &[data.len])?, data.floats(1, &[data.len])?);
    let (timing, result) = measure(CALLS, || (a.slice(s![1..])? + b.slice(s![..-1])?).eval())?;
    check(&result, data.len - 1, |i, value| value == ha[i + 1] + hb[i]).map(|()| timing)
}

fn axpy(data: &Data) -> Outcome {
    let ((hx, x), (hy, y)) = (data.floats(0, &[data.len])?, data.floats(1, &[data.len])?);
    let (timing, result) = measure(CALLS, || (2.0 * &x + &y).eval())?;
    check(&result, data.len, |i, value| value == 2.0 * hx[i] + hy[i]).map(|()| timing)
}

fn chain(data: &Data, n: usize, calls: u32) -> Outcome {
    let ((ha, a), (hb, b), (hc, c)) = (data.floats(0, &[n])?, data.floats(1, &[n])?, data.floats(2, &[n])?);
    let (timing, result) = measure(calls, || ((&a * &b + &c) * (-&a * &a).exp() - 0.5 * &b).eval())?;
    check_close(&result, n, |i| {
        let [a, b, c] = [ha[i], hb[i], hc[i]].map(f64::from);
        (a * b + c) * (-a * a).exp() - 0.5 * b
    })?;
    Ok(timing)
}

fn sum_and_diff(data: &Data) -> Outcome {
    let ((hx, x), (hy, y)) = (data.floats(0, &[data.len])?, data.floats(1, &[data.len])?);
    let (timing, (sum, difference)) = measure(CALLS, || (&x + &y, &x - &y).eval())?;
    check(&sum, data.len, |i, value| value == hx[i] + hy[i])?;
    check(&difference, data.len, |i, value| value == hx[i] - hy[i]).map(|()| timing)
}

fn black_scholes(data: &Data) -> Outcome {
    let n = data.len;
    let ((hs, s), (hk, k), (ht, t)) = (data.floats(0, &[n])?, data.floats(1, &[n])?, data.floats(2, &[n])?);
    let (rate, volatility) = (0.02f32, 0.30f32);
    let (timing, (call, put)) = measure(CALLS, || {
        let spread = volatility * t.sqrt();
        let d1 = ((&s / &k).log() + (rate + 0.5 * volatility * volatility) * &t) / &spread;
        let d2 = &d1 - &spread;
        let [n1, n2] = [d1, d2].map(|d| 0.5 + 0.5 * (d * FRAC_1_SQRT_2).erf());
        let strike = &k * (-rate * &t).exp();
        (&s * &n1 - &strike * &n2, &strike * (1.0 - &n2) - &s * (1.0 - &n1)).eval()
    })?;
    // The normal distribution function, by the midpoint rule.
    let normal = |x: f64| {
        let density = |step: u32| (-0.5 * (x * (f64::from(step) + 0.5) / 2000.0).powi(2)).exp();
        0.5 + (0..2000).map(density).sum::<f64>() * x / 2000.0 / std::f64::consts::TAU.sqrt()
    };
    let prices = |i: usize| {
        let [s, k, t, rate, volatility] = [hs[i], hk[i], ht[i], rate, volatility].map(f64::from);
        let (spread, strike) = (volatility * t.sqrt(), k * (-rate * t).exp());
        let d1 = (s / strike).ln() / spread + spread / 2.0;
        let call = s * normal(d1) - strike * normal(d1 - spread);
        (call, call - s + strike)
    };
    check_close(&call, n, |i| prices(i).0)?;
    check_close(&put, n, |i| prices(i).1).map(|()| timing)
}

fn add_row(data: &Data) -> Outcome {
    let [_, columns] = grid(data);
    let ((ha, a), (hrow, row)) = (data.floats(0, &grid(data))?, data.floats(1, &[columns])?);
    let (timing, result) = measure(CALLS, || (&a + &row).eval())?;
    check(&result, data.len, |i, value| value == ha[i] + hrow[i % columns]).map(|()| timing)
}

fn add_transposed(data: &Data) -> Outcome {
    let [n, _] = grid(data);
    let ((ha, a), (hb, b)) = (data.floats(0, &[n, n])?, data.floats(1, &[n, n])?);
    let (timing, result) = measure(CALLS, || (&a + b.t()).eval())?;
    check(&result, n * n, |i, value| value == ha[i] + hb[i % n * n + i / n]).map(|()| timing)
}

fn stencil(data: &Data) -> Outcome {
    let [rows, columns] = grid(data);
    let (h, a) = data.floats(0, &[rows, columns])?;
    let (timing, result) = measure(CALLS, || {
        let vertical = a.slice(s![..-2, 1..-1])? + a.slice(s![2.., 1..-1])?;
        (0.25 * (vertical + a.slice(s![1..-1, ..-2])? + a.slice(s![1..-1, 2..])?)).eval()
    })?;
    check(&result, (rows - 2) * (columns - 2), |i, value| {
        let at = (i / (columns - 2) + 1) * columns + i % (columns - 2) + 1;
        value == 0.25 * (h[at - columns] + h[at + columns] + h[at - 1] + h[at + 1])
    })?;
    Ok(timing)
}

fn sum(data: &Data) -> Outcome {
    let (h, a) = data.floats(0, &[data.len])?;
    let (timing, result) = measure(CALLS, || a.sum().eval())?;
    let expected = total(h.iter().copied());
    check_close(&result, 1, |_| expected).map(|()| timing)
}

fn sq_distance(data: &Data) -> Outcome {
    let ((ha, a), (hb, b)) = (data.floats(0, &[data.len])?, data.floats(1, &[data.len])?);
    let (timing, result) = measure(CALLS, || (&a - &b).pow(2.0).sum().eval())?;
    let expected = total(ha.iter().zip(hb).map(|(a, b)| (a - b) * (a - b)));
    check_close(&result, 1, |_| expected).map(|()| timing)
}

fn argmax(data: &Data) -> Outcome {
    let (h, a) = data.floats(0, &[data.len])?;
    let (timing, result) = measure(CALLS, || a.argmax().eval())?;
    let first = (0..h.len()).fold(0, |best, i| if h[i] > h[best] { i } else { best });
    check(&result, 1, |_, value| value == first as i64).map(|()| timing)
}

fn sum_axis0(data: &Data) -> Outcome {
    let [rows, columns] = grid(data);
    let (h, a) = data.floats(0, &[rows, columns])?;
    let (timing, result) = measure(CALLS, || a.sum_axis(0).eval())?;
    let mut sums = vec![0.0; columns];
    h.chunks(columns).for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value)));
    check_close(&result, columns, |i| sums[i]).map(|()| timing)
}

fn sum_rows(data: &Data, [rows, columns]: [usize; 2]) -> Outcome {
    let (h, a) = data.floats(0, &[rows, columns])?;
    let (timing, result) = measure(CALLS, || a.sum_axis(1).eval())?;
    check_close(&result, rows, |i| total(h[i * columns..][..columns].iter().copied())).map(|()| timing)
}

fn softmax(data: &Data) -> Outcome {
    const COLUMNS: usize = 4096;
    let (h, a) = data.floats(0, &[data.len / COLUMNS, COLUMNS])?;
    let (timing, result) = measure(CALLS, || {
        let e = (&a - a.max_axis(1).insert_axis(1)).exp();
        (&e / e.sum_axis(1).insert_axis(1)).eval()
    })?;
    check(&result, data.len, |i, value| {
        let sum = total(h[i - i % COLUMNS..][..COLUMNS].iter().map(|x| x.exp()));
        (f64::from(value) * sum / f64::from(h[i]).exp() - 1.0).abs() < 1e-5
    })?;
    Ok(timing)
}

fn nearest(data: &Data) -> Outcome {
    const CENTRES: usize = 64;
    const SPACE: usize = 8;
    let n = data.len >> 7;
    let ((hp, points), (hc, centres)) = (data.floats(0, &[n, SPACE])?, data.floats(1, &[CENTRES, SPACE])?);
    let (timing, result) = measure(CALLS, || {
        let d = points.insert_axis(1)? - centres.insert_axis(0)?;
        (&d * &d).sum_axis(2).argmin_axis(1).eval()
    })?;
    let distance = |i: usize, j: usize| total((0..SPACE).map(|k| (hp[i * SPACE + k] - hc[j * SPACE + k]).powi(2)));
    check(&result, n, |i, j| (0..CENTRES).all(|other| distance(i, j as usize) <= distance(i, other) * (1.0 + 1e-6)))?;
    Ok(timing)
}

fn cumsum(data: &Data) -> Outcome {
    let (h, a) = data.floats(0, &[data.len])?;
    let (timing, result) = measure(CALLS, || a.cumsum().eval())?;
    let running = |sum: &mut f64, &value: &f32| {
        *sum += f64::from(value);
        Some(*sum)
    };
    let expected: Vec<f64> = h.iter().scan(0.0, running).collect();
    check_close(&result, data.len, |i| expected[i]).map(|()| timing)
}

fn sort(data: &Data) -> Outcome {
    let (h, a) = data.floats(0, &[data.len])?;
    let (timing, result) = measure(CALLS, || a.sort().eval())?;
    // Sorting this many on the host would take longer than all the rest. A sum of hashes shows that none was lost.
    let hash = |value: &f32| fastrand::Rng::with_seed(value.to_bits().into()).u64(..);
    let digest = |values: &[f32]| values.iter().map(hash).fold(0, u64::wrapping_add);
    let sorted = result.to_vec()?;
    if sorted.is_sorted() && digest(&sorted) == digest(h) { Ok(timing) } else { Err("not the input in order".into()) }
}
