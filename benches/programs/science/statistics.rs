//! Order statistics.

use crate::bench::{Bench, Pipeline};
use gpuarray::Result;

pub(crate) const ALL: &[(&str, Pipeline)] = &[("median", median)];

fn median(b: &mut Bench) -> Result<()> {
    let x = b.normal(&[b.size((1 << 24) - 1, 5001)])?;
    b.run(|| Ok(x.median()))
}
