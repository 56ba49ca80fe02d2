//! The `f32` functions that are our own, against the `f64` ones of the device's library.

use gpuarray::Result;
use gpuarray::prelude::*;

/// The most floats by which `erf` misses the rounded `f64` result, over one in every `step` bit patterns.
fn erf_error(step: usize) -> Result<i64> {
    let x = (Expr::positions([(1usize << 32).div_ceil(step)]) * step as i64).cast::<u32>().reinterpret::<f32>();
    let (got, want) = (x.erf(), x.cast::<f64>().erf().cast::<f32>());
    let distance = (got.reinterpret::<i32>().cast::<i64>() - want.reinterpret::<i32>().cast::<i64>()).abs();
    (distance * (!(got.is_nan() & want.is_nan())).cast::<i64>()).max().item()
}

#[test]
fn erf_is_within_two_ulps() -> Result<()> {
    assert!(erf_error(1021)? <= 2);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn erf_is_within_two_ulps_everywhere() -> Result<()> {
    assert!(erf_error(1)? <= 2);
    Ok(())
}
