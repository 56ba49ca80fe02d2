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

#[test]
fn arange_has_numpys_length_for_the_numbers_as_they_were_typed() -> Result<()> {
    let typed = [[0.0, 1.0, 0.01], [1.0, 1.3, 0.1], [0.0, 0.7, 0.1], [5.0, -0.3, -0.05], [0.0, 1e12, 1e11]];
    let binary = [[0.0, 0.125, 2f64.powi(-20)], [0.0, 2f64.powi(31), 2f64.powi(24)]];
    for [start, stop, step] in typed.into_iter().chain(binary) {
        let len = GpuArray::arange(start as f32, stop as f32, step as f32)?.len();
        assert_eq!(len, ((stop - start) / step).ceil() as usize, "{start}, {stop}, {step}");
    }
    let [zero, one, tenth] = [0.0, 1.0, 0.1].map(f16::from_f32);
    assert_eq!(GpuArray::arange(zero, one, tenth)?.len(), 10);
    Ok(())
}

#[test]
fn no_partial_product_overflows_or_underflows() -> Result<()> {
    let counting = GpuArray::arange(0f64, 1000.0, 1.0)?;
    assert_eq!((counting.prod().item()?, counting.cumprod().to_vec()?), (0.0, vec![0.0; 1000]));
    assert_eq!(counting.cast::<Complex<f64>>().prod().item()?, Complex::new(0.0, 0.0));

    // A loop stays in range, but any grouping that parts neighbours does not.
    let (up, down) = (2f32.powi(100), 2f32.powi(-100));
    let seesaw = GpuArray::from_slice(&[[down], [up], [up], [down]].concat().repeat(300))?;
    assert_eq!((seesaw.prod().item()?, seesaw.cumprod().to_vec()?), (1.0, [down, 1.0, up, 1.0].repeat(300)));
    let rows = [[0.0, f32::INFINITY], [up, -up], [down, down], [down, 2f32.powi(-40)]];
    let ends = GpuArray::from_shape_slice([4, 2], rows.as_flattened())?.prod_axis(1).to_vec()?;
    assert!(ends[0].is_nan() && ends[1..] == [f32::NEG_INFINITY, 0.0, f32::from_bits(1 << 9)], "{ends:?}");
    Ok(())
}
