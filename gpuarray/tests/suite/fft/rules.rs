//! Edge values, empty and symbolic shapes, and bad input.

use super::{C64, Host};
use crate::refused;
use gpuarray::cuda_safe::Graph;
use gpuarray::prelude::*;
use gpuarray::{Fft, Function, Result, fftfreq, for_loop, next_fast_len, rfftfreq};

#[test]
fn a_nan_or_an_infinity_stays_in_its_line() -> Result<()> {
    let mut values = [0.0f64; 30];
    (values[2], values[7], values[12], values[18]) = (f64::NAN, f64::INFINITY, 1e300, 5e-324);
    let spectra = GpuArray::from_shape_slice([5, 6], &values)?.rfft().to_vec()?;
    let lines: Vec<&[C64]> = spectra.chunks(4).collect();
    assert!(lines[0].iter().all(|z| z.is_nan()) && lines[1].iter().all(|z| !z.is_finite()), "{lines:?}");
    assert_eq!(lines[2..], [1e300, 5e-324, 0.0].map(|x| [C64::from(x); 4]));
    Ok(())
}

#[test]
fn a_real_inverse_ignores_the_imaginary_parts_that_no_real_line_has() -> Result<()> {
    // In a block, at an odd length, and by convolution.
    for len in [10, 5, 34] {
        let clean = Host::random(&[5, len / 2 + 1]);
        let dirty = clean.map(|k, z| if k == 0 || 2 * k == len { C64::new(z.re, f64::NAN) } else { z });
        clean.irfft(1, len).is(1, dirty.on_device::<C64>().irfft(len))?;
    }
    Ok(())
}

#[test]
fn empty_batches_and_empty_lines() -> Result<()> {
    let none = GpuArray::<f64>::zeros([0, 6])?;
    assert_eq!(none.rfft().eval()?.shape(), [0, 4]);
    assert_eq!(none.irfft(34).eval()?.shape(), [0, 34]);
    assert_eq!(none.fftshift().eval()?.shape(), [0, 6]);
    assert_eq!(none.t().fft_with(&Fft::new().lengths([2])).to_vec()?, [C64::ZERO; 12]);
    assert_eq!(GpuArray::from_slice(&[3.0f64])?.fft_axes([]).to_vec()?, [C64::from(3.0)]);
    Ok(())
}

#[test]
fn long_columns_beside_rows_of_one_point_or_none() -> Result<()> {
    let column = GpuArray::<f32>::ones([4096, 1])?;
    assert_eq!(column.rfft_axes([0, 1]).shape()?, [4096, 1]);
    assert_eq!(column.irfft_axes([0, 1], 1).shape()?, [4096, 1]);
    let none = GpuArray::<f32>::zeros([8, 4096, 0])?;
    assert_eq!(none.fft_axes([1, 0]).eval()?.shape(), [8, 4096, 0]);
    assert_eq!(none.rfft_axes([1, 0]).eval()?.shape(), [5, 4096, 0]);
    Ok(())
}

#[test]
fn bad_axes_and_lengths_are_named() -> Result<()> {
    let x = GpuArray::<f32>::zeros([2, 0, 1])?;
    refused(x.fft_axis(3).eval(), &["fft_axis", "axis 3", "rules.rs"]);
    refused(x.ifft_axes([0, -3]).eval(), &["ifft_axes", "twice"]);
    refused(x.rfft_axis(1).eval(), &["rfft_axis", "0 points", "axis 1"]);
    refused(x.irfft(0).eval(), &["irfft", "0 points"]);
    refused(x.hfft_with(&Fft::new()).eval(), &["hfft_with", "0 points"]);
    refused(x.rfft_axes([]).eval(), &["rfft_axes", "at least one axis"]);
    refused(x.fft_with(&Fft::new().axes([0]).lengths([2, 2])).eval(), &["one length each"]);
    refused(x.fft_with(&Fft::new().lengths([2; 4])).eval(), &["axis -4"]);
    refused(x.irfft((1 << 32) + 1).eval(), &["2^31", "next_fast_len"]);
    refused(x.irfft(1 << 62).eval(), &["irfft", "overflows"]);
    refused(x.sum().fft().eval(), &["fft", "rank 0"]);
    refused(x.fftshift_axes([5]).eval(), &["fftshift_axes", "axis 5"]);
    refused(fftfreq(0, 1f32).eval(), &["fftfreq", "not 0"]);
    refused(rfftfreq(0, 1f32).eval(), &["rfftfreq", "not 0"]);
    refused(fftfreq(usize::MAX, 1f32).eval(), &["overflows"]);
    Ok(())
}

#[test]
fn next_fast_len_is_the_next_length_with_small_factors() {
    let is_fast = |&len: &usize| (210u128.pow(12)).is_multiple_of(len as u128);
    (1..3000).for_each(|len| assert_eq!(Some(next_fast_len(len)), (len..).find(is_fast)));
    assert_eq!([0, 1 << 63, usize::MAX].map(next_fast_len), [1, 1 << 63, usize::MAX]);
}

#[test]
fn in_a_function_and_in_a_graph() -> Result<()> {
    let (signal, function) = (Host::real(&[5, 6]), Function::new(|x: Expr<'static, f64>| x.rfft().ifftshift_axes([]))?);
    let x = signal.on_device::<f64>();
    signal.rfft(1).is(1, function.call(&x)?.expr())?;
    let mut spectrum = GpuArray::<C64>::zeros([5, 4])?;
    Graph::capture(|| spectrum.assign(x.rfft()))?.launch()?;
    signal.rfft(1).is(1, spectrum.expr())
}

#[test]
fn in_a_loop() -> Result<()> {
    let signal = Host::random(&[3, 8]);
    let z = signal.on_device::<C64>();
    let expected = (0..5).fold(signal, |state, _| state.fft(1).map(|_, z| z * 2.0));
    expected.is(5, for_loop(0..5, z.expr(), |_, state| state.fft() * 2.0))
}
