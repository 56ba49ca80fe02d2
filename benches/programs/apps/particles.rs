//! Particles and pixels.

use super::{Array, Outputs, Run, field, noise};
use gpuarray::{Complex, concatenate, prelude::*};

pub(super) fn nbody(run: &mut Run) -> Outputs {
    let (n, steps) = run.size((20, 3), (4096, 10));
    let (mut pos, mut vel) = (field(&[n, 3], 1)?, field(&[n, 3], 2)?);
    let mass = ((noise(&[n, 1], 3) + 0.5) / n as f64).eval()?;
    let dt = 0.01;
    fn gaps(pos: &Array) -> [Expr<'_, f64>; 3] {
        [0, 1, 2].map(|k| {
            let x = pos.expr().slice(s![.., k..k + 1]);
            x.t() - x
        })
    }
    let pull = |pos: &Array| {
        let [dx, dy, dz] = gaps(pos);
        let w = (dx.square() + dy.square() + dz.square() + 0.01).pow(-1.5);
        concatenate(1, [(dx * &w).matmul(&mass), (dy * &w).matmul(&mass), (dz * &w).matmul(&mass)]).eval()
    };
    run.start()?;
    vel.update(|v| &v - (&mass * &v).mean_axis(0) / mass.mean())?;
    let mut acc = pull(&pos)?;
    let mut energy = Array::zeros([steps, 2])?;
    for t in 0..steps {
        vel += &acc * (dt / 2.0);
        pos += &vel * dt;
        acc = pull(&pos)?;
        vel += &acc * (dt / 2.0);
        let [dx, dy, dz] = gaps(&pos);
        let r = (dx.square() + dy.square() + dz.square()).sqrt();
        let pair = r.greater(0.0).select(-(&mass * mass.t()) / &r, 0.0);
        let upper = Expr::indices([n, n], 0).less(Expr::indices([n, n], 1));
        energy.slice_mut(s![t, 0])?.assign(0.5 * (&mass * vel.square()).sum())?;
        energy.slice_mut(s![t, 1])?.assign(upper.select(pair, 0.0).sum())?;
    }
    run.stop()?;
    Ok(vec![pos, vel, energy])
}

pub(super) fn mandelbrot(run: &mut Run) -> Outputs {
    let (n, rounds) = run.size((32, 12), (2048, 100));
    let ramp = Expr::positions([n]).cast::<f64>() / n as f64;
    let (x, y) = ((3.0 * &ramp - 2.25).eval()?, (2.5 * &ramp - 1.25).eval()?);
    run.start()?;
    let c = x.complex(y.insert_axis(1)?).eval()?;
    let mut z = GpuArray::<Complex<f64>>::zeros([n, n])?;
    let mut count = GpuArray::<i64>::zeros([n, n])?;
    for round in 0..rounds {
        let inside = z.abs().less(2.0).eval()?;
        count.update(|count| inside.select(round as i64, count))?;
        z.update(|z| inside.select(&z * &z + &c, &z))?;
    }
    run.stop()?;
    Ok(vec![count.cast::<f64>().eval()?, z.abs().eval()?])
}

/// The mean of the data in each ring.
pub(super) fn azimint_hist(run: &mut Run) -> Outputs {
    let (n, bins) = run.size((900, 10), (40_000_000, 1000));
    let (data, radius) = (field(&[n], 1)?, field(&[n], 2)?);
    run.start()?;
    let (low, high) = (radius.min(), radius.max());
    let ring = ((&radius - &low) / (high - &low) * bins as f64).cast::<i64>().minimum(bins as i64 - 1);
    let mean = (data.segment_sum(&ring, bins) / ring.bincount(bins).cast::<f64>()).eval()?;
    run.stop()?;
    Ok(vec![mean])
}
