//! Reductions and scans.

use super::{dot, ramp, reduction, running_sum, scan};
use gpuarray::prelude::*;
use gpuarray::{Complex, Result, Running, f16};

#[test]
fn reductions_of_any_length_and_layout() -> Result<()> {
    let dot = dot()?;
    for len in [0, 1, 7, 8, 4096, 4097, 100_003] {
        let x = ramp(&[len])?;
        let total = dot.call((&x, &x))?;
        assert_eq!((total.ndim(), total.item()?), (0, (0..len as i64).map(|k| k * k).sum()));
    }
    let (column, row) = (ramp(&[300, 1])?, ramp(&[70])?);
    assert_eq!(dot.call((&column, row.flip(0)?))?.item()?, (299 * 150) * (69 * 35));
    Ok(())
}

#[test]
fn float_sums_are_accurate_and_repeat() -> Result<()> {
    let sum = reduction::<f32>("", ["const float *x", "x[i]", "a + b", "0"])?;
    assert_eq!(sum.call(GpuArray::from_slice(&[1f32])?.broadcast([1 << 25])?)?.item()?, 33554432.0);
    let mut random = fastrand::Rng::with_seed(2);
    let values: Vec<f32> = (0..300_001).map(|_| random.f32()).collect();
    let (x, exact) = (GpuArray::from_slice(&values)?, values.iter().map(|&x| f64::from(x)).sum::<f64>());
    let first = sum.call(&x)?.item()?;
    assert!((f64::from(first) / exact - 1.0).abs() < 1e-6);
    for _ in 0..5 {
        assert_eq!(sum.call(&x)?.item()?, first);
    }
    Ok(())
}

#[test]
fn halves_accumulate_in_single_precision() -> Result<()> {
    let text = ["const half *x", "x[i]", "a + b", "0"];
    let ones = GpuArray::from_slice(&[f16::ONE; 10_000])?;
    assert_eq!(reduction::<f16>("", text)?.call(&ones)?.item()?.to_f32(), 10_000.0);
    assert_eq!(scan::<f16>("", text)?.call(&ones)?.slice(s![-1])?.item()?.to_f32(), 10_000.0);
    Ok(())
}

#[test]
fn a_complex_product_that_also_writes() -> Result<()> {
    let product = reduction::<Complex<f32>>("", ["const float2 *z, int *visits", "visits[i]++, z[i]", "a * b", "1"])?;
    let (z, mut visits) = (GpuArray::from_slice(&[Complex::new(0f32, 1.0); 5003])?, GpuArray::<i32>::zeros([5003])?);
    assert_eq!(product.call((&z, &mut visits))?.item()?, Complex::new(0.0, -1.0));
    assert_eq!(visits.to_vec()?, [1; 5003]);
    Ok(())
}

#[test]
fn a_struct_reduces_to_several_results() -> Result<()> {
    let extremes = reduction::<[i32; 3]>(
        "struct Extremes {
             int low, high, count;
             __device__ Extremes(int low, int high, int count) : low(low), high(high), count(count) {}
         };",
        [
            "const int *x",
            "{x[i], x[i], 1}",
            "{min(a.low, b.low), max(a.high, b.high), a.count + b.count}",
            "Extremes(INT_MAX, INT_MIN, 0)",
        ],
    )?;
    assert_eq!(extremes.call(&ramp(&[9001])?)?.item()?, [0, 9000, 9001]);
    assert_eq!(extremes.call(&ramp(&[0])?)?.item()?, [i32::MAX, i32::MIN, 0]);
    Ok(())
}

#[test]
fn scans_along_axes_and_in_either_direction() -> Result<()> {
    let (sum, x) = (running_sum()?, ramp(&[2, 3])?);
    assert_eq!(sum.call(x.t())?.to_vec()?, [0, 3, 4, 8, 10, 15]);
    assert_eq!(sum.call_axis(-1, &x)?.to_vec()?, [0, 1, 3, 3, 7, 12]);
    assert_eq!(sum.call_axis(0, &x)?.to_vec()?, [0, 1, 2, 3, 5, 7]);
    assert_eq!(sum.running(Running::ReverseExclusive).call(&x)?.to_vec()?, [15, 14, 12, 9, 5, 0]);
    assert_eq!(sum.call(&ramp(&[0, 3])?)?.shape(), [0]);
    assert!(sum.call_axis(2, &x).unwrap_err().to_string().contains("ScanKernel: axis 2"));
    Ok(())
}

/// The recurrence `y = factor * y + term`, which does not commute.
#[test]
fn a_scan_keeps_the_order() -> Result<()> {
    let recurrence = scan::<[u32; 2]>(
        "#define THREADS 1\nstruct State { unsigned factor, term; };",
        [
            "unsigned factor, const int *x",
            "{factor + 2 * unsigned(i), unsigned(x[i])}",
            "{a.factor * b.factor, a.term * b.factor + b.term}",
            "State{1, 0}",
        ],
    )?;
    let mut y = 0u32;
    for (i, [_, term]) in (0..).zip(recurrence.call((3u32, &ramp(&[20_011])?))?.to_vec()?) {
        y = y.wrapping_mul(3 + 2 * i).wrapping_add(i);
        assert_eq!(term, y, "at {i}");
    }
    Ok(())
}
