use super::read;
use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Function, Result, f16};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[track_caller]
fn assert_near(got: &GpuArray<f64>, want: &[f64]) -> Result<()> {
    let got = got.to_vec()?;
    let is_near = |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-12 || (a.is_nan() && b.is_nan());
    assert!(got.len() == want.len() && got.iter().zip(want).all(is_near), "{got:?} is not {want:?}");
    Ok(())
}

#[test]
fn large_and_infinite_values_do_not_overflow() -> Result<()> {
    let rows = [[1e3, 1e3], [-1e3, -2e3], [-INF, 3.0], [-INF, -INF], [INF, 1e3], [NAN, 0.0]];
    let (x, two) = (GpuArray::from_shape_slice([6, 2], rows.as_flattened())?, 2f64.ln());
    let (totals, shares, logs) = (x.logsumexp_axis(-1), x.softmax(1), x.t().log_softmax(0).t()).eval()?;
    assert_near(&totals, &[1e3 + two, -1e3, 3.0, -INF, INF, NAN])?;
    assert_near(&shares, &[0.5, 0.5, 1.0, 0.0, 0.0, 1.0, NAN, NAN, NAN, NAN, NAN, NAN])?;
    assert_near(&logs, &[-two, -two, 0.0, -1e3, -INF, 0.0, NAN, NAN, NAN, NAN, NAN, NAN])
}

#[test]
fn derivatives_are_exact_at_a_tie_and_beside_a_mask() -> Result<()> {
    let (x, first) = (GpuArray::from_slice(&[800.0, 800.0, -INF])?, GpuArray::from_slice(&[1.0, 0.0, 0.0])?);
    let slope = x.logsumexp().grad(&x);
    let (of_share, of_log) = (x.softmax(0).vjp(&x, &first), x.log_softmax(0).vjp(&x, &first));
    let (slope, curvature, of_share, of_log) = (&slope, slope.jvp(&x, &first), of_share, of_log).eval()?;
    assert_near(&slope, &[0.5, 0.5, 0.0])?;
    assert_near(&curvature, &[0.25, -0.25, 0.0])?;
    assert_near(&of_share, &[0.25, -0.25, 0.0])?;
    assert_near(&of_log, &[0.5, -0.5, 0.0])
}

#[test]
fn halves_are_computed_in_single_precision() -> Result<()> {
    // The sum is past the largest `f16`.
    let total = Function::new(|x: Expr<'static, f16>| x.logsumexp_axes([0, 1]))?;
    assert_eq!(total.call(&GpuArray::<f16>::zeros([300, 300])?)?.item()?, f16::from_f64(9e4f64.ln()));
    Ok(())
}

#[test]
fn axes_may_be_empty_but_must_exist() -> Result<()> {
    let x = GpuArray::<f64>::zeros([2, 0])?;
    assert_eq!(read(x.logsumexp_axis(1))?, (vec![2], vec![-INF; 2]));
    assert_eq!(read(x.softmax(1))?, (vec![2, 0], vec![]));
    refused(x.log_softmax(2).eval(), &["log_softmax", "rank 2", "softmax.rs"]);
    Ok(())
}
