//! Fourier transforms. The form `built_in` of a row is what runs where cuFFT is not installed.

use crate::bench::{Bench, Pipeline};
use gpuarray::{Complex, Fft, Result, prelude::*};

pub(crate) const ALL: &[(&str, Pipeline)] = &[
    ("fft_rows_1024", |b| fft_rows(b, 65536, 1024, Fft::new())),
    ("fft_rows_1024:built_in", |b| fft_rows(b, 65536, 1024, Fft::new().built_in())),
    ("fft_rows_1009", |b| fft_rows(b, 16384, 1009, Fft::new())),
    ("fft_rows_1009:built_in", |b| fft_rows(b, 16384, 1009, Fft::new().built_in())),
    ("fft_long", |b| fft_long(b, Fft::new())),
    ("fft_long:built_in", |b| fft_long(b, Fft::new().built_in())),
    ("fft_3d_f64", |b| fft_3d_f64(b, Fft::new())),
    ("fft_3d_f64:built_in", |b| fft_3d_f64(b, Fft::new().built_in())),
    ("rfft_2d", |b| rfft_2d(b, Fft::new())),
    ("rfft_2d:built_in", |b| rfft_2d(b, Fft::new().built_in())),
    ("fft_filter", fft_filter),
    ("power_spectrum", power_spectrum),
];

fn complex_normal(b: &mut Bench, shape: &[usize]) -> Result<GpuArray<Complex<f32>>> {
    let value = b.random.normal::<f32>(shape).complex(b.random.normal::<f32>(shape));
    b.input(value)
}

fn fft_rows(b: &mut Bench, rows: usize, len: usize, options: Fft) -> Result<()> {
    let x = complex_normal(b, &[b.size(rows, 5), len])?;
    b.run(|| Ok(x.fft_with(&options)))
}

fn fft_long(b: &mut Bench, options: Fft) -> Result<()> {
    let x = complex_normal(b, &[b.size(1 << 24, 1 << 14)])?;
    b.run(|| Ok(x.fft_with(&options)))
}

fn fft_3d_f64(b: &mut Bench, options: Fft) -> Result<()> {
    let shape = [b.size(256, 16); 3];
    let value = b.random.normal::<f64>(shape).complex(b.random.normal::<f64>(shape));
    let (x, options) = (b.input(value)?, options.axes([0, 1, 2]));
    b.run(|| Ok(x.fft_with(&options)))
}

fn rfft_2d(b: &mut Bench, options: Fft) -> Result<()> {
    let (x, options) = (b.normal(&[b.size(4096, 64); 2])?, options.axes([0, 1]));
    b.run(|| Ok(x.rfft_with(&options)))
}

fn fft_filter(b: &mut Bench) -> Result<()> {
    let (x, h) = (complex_normal(b, &[b.size(65536, 5), 1024])?, complex_normal(b, &[1024])?);
    b.run(|| Ok((x.fft() * &h).ifft()))
}

fn power_spectrum(b: &mut Bench) -> Result<()> {
    let (x, w) = (b.normal(&[b.size(131072, 300), 1024])?, b.normal(&[1024])?);
    b.run(|| Ok((&x * &w).rfft().abs().square().mean_axis(0)))
}
