//! Neural networks, in f32.

use super::{Outputs, Run, centred32};
use gpuarray::prelude::*;

fn normalised(x: Expr<'_, f32>) -> Expr<'_, f32> {
    let e = (&x - x.max_axis(-1).insert_axis(-1)).exp();
    &e / e.sum_axis(-1).insert_axis(-1)
}

pub(super) fn mlp(run: &mut Run) -> Outputs {
    let (n, a, b, c, d) = run.size((6, 20, 30, 25, 18), (1024, 2048, 4096, 4096, 1000));
    let x = centred32(&[n, a], 1, 1.0)?;
    let (w1, w2, w3) = (centred32(&[a, b], 2, 0.125)?, centred32(&[b, c], 3, 0.125)?, centred32(&[c, d], 4, 0.125)?);
    let (b1, b2, b3) = (centred32(&[b], 5, 1.0)?, centred32(&[c], 6, 1.0)?, centred32(&[d], 7, 1.0)?);
    run.start()?;
    let hidden = (x.matmul(&w1) + &b1).maximum(0.0);
    let hidden = (hidden.matmul(&w2) + &b2).maximum(0.0);
    let out = normalised(hidden.matmul(&w3) + &b3).eval()?;
    run.stop()?;
    Ok(vec![out.cast::<f64>().eval()?])
}

/// NHWC, no padding: one product for each tap.
pub(super) fn conv2d(run: &mut Run) -> Outputs {
    let (n, side, from, to) = run.size((2, 9, 3, 5), (32, 128, 32, 64));
    let (x, w) = (centred32(&[n, side, side, from], 1, 1.0)?, centred32(&[3, 3, from, to], 2, 1.0)?);
    let bias = centred32(&[to], 3, 1.0)?;
    run.start()?;
    let m = side - 2;
    let mut out = GpuArray::<f32>::zeros([n, m, m, to])?;
    for i in 0..3 {
        for j in 0..3 {
            out += x.slice(s![.., i..i + m, j..j + m, ..])?.matmul(w.slice(s![i, j])?);
        }
    }
    out += &bias;
    run.stop()?;
    Ok(vec![out.cast::<f64>().eval()?])
}
