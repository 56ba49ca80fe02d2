//! All 65,536 values of each half type, and every point at which rounding to one changes its answer.

use gpuarray::prelude::*;
use gpuarray::{Float, Result, bf16, f16};

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[track_caller]
fn assert_all(what: &str, inputs: &[f64], got: Vec<impl Into<f64>>, want: impl Fn(usize) -> f64) {
    assert_eq!(got.len(), inputs.len());
    let results = got.into_iter().enumerate().map(|(k, got)| (inputs[k], got.into(), want(k)));
    let wrong: Vec<_> = results.filter(|&(_, got, want)| !same(got, want)).collect();
    assert!(wrong.is_empty(), "{what}: {} wrong (input, got, want): {:?}", wrong.len(), &wrong[..wrong.len().min(8)]);
}

fn widens_exactly<H: Float + Into<f64>>(from_bits: fn(u16) -> H) -> Result<()> {
    let all: Vec<H> = (0..=u16::MAX).map(from_bits).collect();
    let values: Vec<f64> = all.iter().map(|&half| half.into()).collect();
    let x = GpuArray::from_slice(&all)?;
    let (single, double, integer, again) =
        (x.cast::<f32>(), x.cast::<f64>(), x.cast::<i32>(), x.cast::<f64>().cast::<H>()).eval()?;
    assert_all("to f32", &values, single.to_vec()?, |k| values[k]);
    assert_all("to f64", &values, double.to_vec()?, |k| values[k]);
    assert_all("to i32", &values, integer.to_vec()?, |k| f64::from(values[k] as i32));
    assert_all("there and back", &values, again.to_vec()?, |k| values[k]);
    Ok(())
}

fn rounds_once_to_even<H: Float + Into<f64>>(from_bits: fn(u16) -> H) -> Result<()> {
    let value = |bits: u16| -> f64 { from_bits(bits).into() };
    let (mut singles, mut doubles, mut nearest) = (Vec::new(), Vec::new(), Vec::new());
    for bits in (0..=u16::MAX).filter(|&bits| value(bits).is_finite()) {
        let (inner, outer) = (value(bits), value(bits + 1));
        let tie = inner + if outer.is_finite() { outer - inner } else { inner - value(bits - 1) } / 2.0;
        for (step, want) in [(-1, inner), (0, if bits % 2 == 0 { inner } else { outer }), (1, outer)] {
            singles.push(f32::from_bits((tie as f32).to_bits().wrapping_add_signed(step)));
            doubles.push(f64::from_bits(tie.to_bits().wrapping_add_signed(step.into())));
            nearest.push(want);
        }
    }
    let (single, double) = (GpuArray::from_slice(&singles)?, GpuArray::from_slice(&doubles)?);
    let (from_single, from_double) = (single.cast::<H>(), double.cast::<H>()).eval()?;
    assert_all("from f32", &doubles, from_single.to_vec()?, |k| nearest[k]);
    assert_all("from f64", &doubles, from_double.to_vec()?, |k| nearest[k]);
    Ok(())
}

/// How many pairs of a half and one of every `step` halves give another result than `f32` does, for `+ - * /`.
fn differences_from_f32<H: Float + bytemuck::AnyBitPattern>(step: usize) -> Result<[i64; 4]> {
    let all = GpuArray::from_slice(&(0..=u16::MAX).collect::<Vec<_>>())?;
    let all = all.expr().reinterpret::<H>();
    let (a, b) = (all.slice(s![..;step as isize]).insert_axis(1), all);
    let (x, y) = (a.cast::<f32>(), b.cast::<f32>());
    let count = |half: Expr<'_, H>, single: Expr<'_, f32>| {
        let same_bits = half.reinterpret::<u16>().equal(single.cast::<H>().reinterpret::<u16>());
        (!(same_bits | (half.is_nan() & single.is_nan()))).sum().item()
    };
    Ok([count(&a + &b, &x + &y)?, count(&a - &b, &x - &y)?, count(&a * &b, &x * &y)?, count(&a / &b, &x / &y)?])
}

#[test]
fn arithmetic_is_that_of_f32_rounded() -> Result<()> {
    assert_eq!([differences_from_f32::<f16>(509)?, differences_from_f32::<bf16>(509)?], [[0; 4]; 2]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn arithmetic_is_that_of_f32_rounded_for_every_pair() -> Result<()> {
    assert_eq!([differences_from_f32::<f16>(1)?, differences_from_f32::<bf16>(1)?], [[0; 4]; 2]);
    Ok(())
}

#[test]
fn every_half_widens_exactly() -> Result<()> {
    widens_exactly(f16::from_bits)?;
    widens_exactly(bf16::from_bits)
}

#[test]
fn every_tie_and_its_neighbours_round_once_to_even() -> Result<()> {
    rounds_once_to_even(f16::from_bits)?;
    rounds_once_to_even(bf16::from_bits)
}

#[test]
fn every_half_rounds_into_the_other_type() -> Result<()> {
    let bits = GpuArray::from_slice(&(0..=u16::MAX).collect::<Vec<_>>())?;
    let (brain, ieee) =
        (bits.reinterpret::<f16>()?.cast::<bf16>(), bits.reinterpret::<bf16>()?.cast::<f16>()).eval()?;
    let inputs: Vec<f64> = (0..=u16::MAX).map(f64::from).collect();
    assert_all("f16 bits", &inputs, brain.to_vec()?, |k| bf16::from_f32(f16::from_bits(k as u16).into()).into());
    assert_all("bf16 bits", &inputs, ieee.to_vec()?, |k| f16::from_f32(bf16::from_bits(k as u16).into()).into());
    Ok(())
}
