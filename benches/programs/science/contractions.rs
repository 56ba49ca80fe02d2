//! Contractions of several arrays.

use crate::bench::{Bench, Pipeline};
use gpuarray::{Result, einsum};

pub(crate) const ALL: &[(&str, Pipeline)] = &[("einsum_chain", einsum_chain)];

fn einsum_chain(b: &mut Bench) -> Result<()> {
    let (batch, rows, width) = (b.size(64, 3), b.size(512, 20), b.size(256, 16));
    let (x, w, y) = (b.normal(&[batch, rows, width])?, b.normal(&[width, width])?, b.normal(&[batch, rows, width])?);
    b.run(|| Ok(einsum("bij,jk,bik->bi", [&x, &w, &y])))
}
