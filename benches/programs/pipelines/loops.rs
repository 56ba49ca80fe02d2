//! The pipelines that loop, with their loops said as loops.

use crate::bench::Bench;
use gpuarray::{Generator, Result, for_loop, prelude::*, while_loop};

/// An orbit that has left the disc never returns, so a pixel can stop there.
pub(super) fn mandelbrot_256(b: &mut Bench) -> Result<()> {
    let n = b.size(2048, 12);
    let axis = |k| Expr::indices([n, n], k).cast::<f32>() * (3.0 / n as f32);
    let (cr, ci) = (b.input(axis(1) - 2.0)?, b.input(axis(0) - 1.5)?);
    b.run(|| {
        let (.., count) = while_loop(
            (cr.expr(), ci.expr(), Expr::full([n, n], 0i32)),
            |(x, y, count)| (&x * &x + &y * &y).less_equal(4.0) & count.less(256),
            |(x, y, count)| (&x * &x - &y * &y + &cr, 2.0 * &x * &y + &ci, count + 1),
        );
        Ok(count)
    })
}

/// It draws day by day, and the first form path by path, so the two agree only to the standard error.
pub(super) fn barrier_252(b: &mut Bench) -> Result<()> {
    let (paths, dt) = (b.size(1 << 20, 4000), 1.0f32 / 252.0);
    b.run(|| {
        let mut random = Generator::new(1);
        let first = (Expr::full([paths], 100.0f32), Expr::full([paths], 0.0f32));
        let (price, peak) = for_loop(0..252, first, |_, (price, peak)| {
            let price = price * ((0.05 - 0.02) * dt + 0.2 * dt.sqrt() * random.normal::<f32>([paths])).exp();
            (price.clone(), peak.maximum(price))
        });
        Ok(peak.less(130.0).select((price - 100.0).maximum(0.0), 0.0).mean())
    })
}
