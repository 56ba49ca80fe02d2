//! The pipelines that one operation does, written with it.

use super::power_law;
use crate::bench::Bench;
use gpuarray::{Csr, Overlap, Result};

pub(super) fn topk_1d(b: &mut Bench) -> Result<()> {
    let x = b.normal(&[b.size(1 << 26, 5000)])?;
    b.run(|| Ok(x.top_k(100).1))
}

pub(super) fn topk_rows(b: &mut Bench) -> Result<()> {
    let x = b.normal(&b.size([1024, 50257], [3, 700]))?;
    b.run(|| Ok(x.top_k(10).1))
}

/// As for the peers, the matrix is built before the clock starts.
pub(super) fn csr_power_law(b: &mut Bench) -> Result<()> {
    let (rows, columns, values, x) = power_law(b)?;
    if b.settings.explain {
        return Ok(());
    }
    let a = Csr::from_triplets([x.len(); 2], &rows, &columns, &values)?;
    b.run(|| Ok(a.matmul(&x)))
}

fn convolution(b: &mut Bench, side: usize, k: usize) -> Result<()> {
    let (image, weights) = (b.normal(&[side, side])?, b.normal(&[k, k])?);
    b.run(|| Ok(image.correlate(&weights, Overlap::Valid)))
}

pub(super) fn conv_7x7(b: &mut Bench) -> Result<()> {
    convolution(b, b.size(4096, 20), 7)
}

pub(super) fn conv_7x7_as_a_reduction(b: &mut Bench) -> Result<()> {
    let (image, weights) = (b.normal(&[b.size(4096, 20); 2])?, b.normal(&[7, 7])?);
    b.run(|| Ok((image.windows([7, 7]) * &weights).sum_axes([-2, -1])))
}

pub(super) fn conv_31x31(b: &mut Bench) -> Result<()> {
    convolution(b, b.size(2048, 36), 31)
}

pub(super) fn conv_31x31_by_fft(b: &mut Bench) -> Result<()> {
    let (image, weights) = (b.normal(&[b.size(2048, 36); 2])?, b.normal(&[31, 31])?);
    b.run(|| Ok(image.fft_correlate(&weights, Overlap::Valid)))
}

pub(super) fn median_5x5(b: &mut Bench) -> Result<()> {
    let image = b.normal(&[b.size(2048, 12); 2])?;
    b.run(|| Ok(image.windows([5, 5]).median_axes([-2, -1])))
}
