//! Values that GPU array libraries have been known to get wrong.

use gpuarray::prelude::*;
use gpuarray::{Complex, Result, f16};

#[test]
fn min_and_max_pass_on_a_nan() -> Result<()> {
    let x = GpuArray::from_slice(&[f32::NAN, -2.0, 3.0])?;
    let (min, max) = (x.min(), x.max()).item()?;
    assert!(min.is_nan() && max.is_nan(), "{min}, {max}");
    Ok(())
}

#[test]
fn floor_division_and_shifts_hold_at_their_edges() -> Result<()> {
    let (a, b) = (GpuArray::from_slice(&[5, -7, i32::MIN])?, GpuArray::from_slice(&[0, 2, -1])?);
    let (eights, one) = (GpuArray::from_slice(&[8, -8, 0])?, GpuArray::from_slice(&[1.0f64; 3])?);
    let (left, quotient, up, down, tenths) =
        (a.floor_mod(&b), a.floor_div(&b), &eights << 32, &eights >> 32, one.floor_div(0.1)).eval()?;
    assert_eq!(left.to_vec()?, [0, 1, 0]);
    assert_eq!(quotient.to_vec()?, [0, -4, i32::MIN]);
    assert_eq!(up.to_vec()?, [0, 0, 0]);
    assert_eq!(down.to_vec()?, [0, -1, 0]);
    assert_eq!(tenths.to_vec()?, [9.0; 3]);
    Ok(())
}

#[test]
fn large_complex_numbers_do_not_overflow_on_the_way() -> Result<()> {
    let z = GpuArray::from_slice(&[Complex::new(3e20f32, 4e20)])?;
    assert_eq!((&z / &z, z.abs()).item()?, (Complex::new(1.0, 0.0), 5e20));
    Ok(())
}

#[test]
fn a_long_sum_of_ones_keeps_counting() -> Result<()> {
    assert_eq!(GpuArray::<f32>::ones([1 << 25])?.sum().item()?, 33_554_432.0);
    Ok(())
}

#[test]
fn halves_add_with_no_toolkit_header() -> Result<()> {
    let x = GpuArray::from_slice(&[1.5, -0.25].map(f16::from_f32))?;
    assert!((&x + &x).explain()?.sources().all(|source| !source.contains("#include")));
    assert_eq!((&x + &x).to_vec()?, [3.0, -0.5].map(f16::from_f32));
    Ok(())
}

#[test]
fn subnormals_are_not_flushed() -> Result<()> {
    let x = GpuArray::from_slice(&[f32::MIN_POSITIVE])?;
    assert_eq!((&x * 0.5, &x / 2.0).item()?, (5.877472e-39, 5.877472e-39));
    Ok(())
}

#[test]
fn fusion_never_contracts_a_product_and_a_sum() -> Result<()> {
    // (1 + e)(1 - e) rounds to 1, so only a fused multiply-add sees the -e².
    let (small, tiny) = (f32::EPSILON, f64::EPSILON);
    let singles = GpuArray::from_slice(&[1.0 + small, 1.0 - small, -1.0])?;
    let doubles = GpuArray::from_slice(&[1.0 + tiny, 1.0 - tiny, -1.0])?;
    let [a, b, c] = [0, 1, 2].map(|k| singles.expr().slice(s![k]));
    let [x, y, z] = [0, 1, 2].map(|k| doubles.expr().slice(s![k]));
    let results = (&a * &b + &c, &x * &y + &z, a.mul_add(&b, &c), x.mul_add(&y, &z)).item()?;
    assert_eq!(results, (0.0, 0.0, -small * small, -tiny * tiny));
    Ok(())
}
