//! Contractions, and a few of the smaller routines.

use crate::bench::{Bench, Pipeline};
use gpuarray::{Generator, Result, einsum};

pub(crate) const ALL: &[(&str, Pipeline)] = &[
    ("einsum_chain", einsum_chain),
    ("einsum_heads", einsum_heads),
    ("cross_3", cross_3),
    ("kron", kron),
    ("upsample_2", upsample_2),
    ("histogram_256", histogram_256),
    ("segment_max", segment_max),
];

fn einsum_chain(b: &mut Bench) -> Result<()> {
    let (batch, rows, width) = (b.size(64, 3), b.size(512, 20), b.size(256, 16));
    let (x, w, y) = (b.normal(&[batch, rows, width])?, b.normal(&[width, width])?, b.normal(&[batch, rows, width])?);
    b.run(|| Ok(einsum("bij,jk,bik->bi", [&x, &w, &y])))
}

fn einsum_heads(b: &mut Bench) -> Result<()> {
    let shape = b.size([16, 256, 12, 64], [2, 10, 3, 8]);
    let (q, k) = (b.normal(&shape)?, b.normal(&shape)?);
    b.run(|| Ok(einsum("bqhd,bkhd->bhqk", [&q, &k])))
}

fn cross_3(b: &mut Bench) -> Result<()> {
    let shape = [b.size(1 << 22, 100), 3];
    let (x, y) = (b.normal(&shape)?, b.normal(&shape)?);
    b.run(|| Ok(x.cross(&y)))
}

fn kron(b: &mut Bench) -> Result<()> {
    let (x, y) = (b.normal(&[b.size(128, 5); 2])?, b.normal(&[b.size(32, 3); 2])?);
    b.run(|| Ok(x.kron(&y)))
}

fn upsample_2(b: &mut Bench) -> Result<()> {
    let x = b.normal(&[b.size(2048, 20); 2])?;
    b.run(|| Ok(x.repeat_axis(0, 2).repeat_axis(1, 2)))
}

/// The values are multiples of 2^-10, so that every library puts each in the same bin.
fn histogram_256(b: &mut Bench) -> Result<()> {
    let x = b.input((Generator::new(1).normal::<f32>([b.size(1 << 24, 5000)]) * 1024.0).round() / 1024.0)?;
    b.run(|| Ok(x.histogram(256, -4.0..=4.0)))
}

fn segment_max(b: &mut Bench) -> Result<()> {
    let len = b.size(1 << 23, 50_000);
    let (x, labels) = (b.normal(&[len])?, b.input(Generator::new(1).integers::<i64>([len], 0..1000))?);
    b.run(|| Ok(x.segment_max(&labels, 1000)))
}
