//! Stencils and sweeps over grids.

use super::{Array, Outputs, Run, field};
use gpuarray::{Result, prelude::*};

pub(super) fn jacobi_2d(run: &mut Run) -> Outputs {
    let (n, steps) = run.size((21, 3), (4096, 20));
    let (mut a, mut b) = (field(&[n, n], 1)?, field(&[n, n], 2)?);
    fn relax(to: &mut Array, a: &Array) -> Result<()> {
        to.slice_mut(s![1..-1, 1..-1])?.assign(
            0.2 * (a.slice(s![1..-1, 1..-1])?
                + a.slice(s![1..-1, ..-2])?
                + a.slice(s![1..-1, 2..])?
                + a.slice(s![2.., 1..-1])?
                + a.slice(s![..-2, 1..-1])?),
        )
    }
    run.start()?;
    for _ in 0..steps {
        relax(&mut b, &a)?;
        relax(&mut a, &b)?;
    }
    run.stop()?;
    Ok(vec![a, b])
}

pub(super) fn fdtd_2d(run: &mut Run) -> Outputs {
    let (nx, ny, steps) = run.size((17, 22, 4), (4000, 4600, 20));
    let (mut ex, mut ey, mut hz) = (field(&[nx, ny], 1)?, field(&[nx, ny], 2)?, field(&[nx, ny], 3)?);
    let source = field(&[steps], 4)?;
    run.start()?;
    for t in 0..steps {
        ey.slice_mut(s![0, ..])?.assign(source.slice(s![t])?)?;
        let down = hz.slice(s![1.., ..])? - hz.slice(s![..-1, ..])?;
        ey.slice_mut(s![1.., ..])?.update(|e| e - 0.5 * down)?;
        let across = hz.slice(s![.., 1..])? - hz.slice(s![.., ..-1])?;
        ex.slice_mut(s![.., 1..])?.update(|e| e - 0.5 * across)?;
        let curl = ex.slice(s![..-1, 1..])? - ex.slice(s![..-1, ..-1])? + ey.slice(s![1.., ..-1])?
            - ey.slice(s![..-1, ..-1])?;
        hz.slice_mut(s![..-1, ..-1])?.update(|h| h - 0.7 * curl)?;
    }
    run.stop()?;
    Ok(vec![ex, ey, hz])
}

pub(super) fn hdiff(run: &mut Run) -> Outputs {
    let (ni, nj, nk) = run.size((9, 10, 7), (512, 512, 160));
    let (f, weight) = (field(&[ni + 4, nj + 4, nk], 1)?, field(&[ni, nj, nk], 2)?);
    run.start()?;
    let lap = 4.0 * f.slice(s![1..-1, 1..-1])?
        - (f.slice(s![2.., 1..-1])?
            + f.slice(s![..-2, 1..-1])?
            + f.slice(s![1..-1, 2..])?
            + f.slice(s![1..-1, ..-2])?);
    let fx = lap.slice(s![1.., 1..-1]) - lap.slice(s![..-1, 1..-1]);
    let fx = (&fx * (f.slice(s![2..-1, 2..-2])? - f.slice(s![1..-2, 2..-2])?)).greater(0.0).select(0.0, &fx);
    let fy = lap.slice(s![1..-1, 1..]) - lap.slice(s![1..-1, ..-1]);
    let fy = (&fy * (f.slice(s![2..-2, 2..-1])? - f.slice(s![2..-2, 1..-2])?)).greater(0.0).select(0.0, &fy);
    let div = fx.slice(s![1..]) - fx.slice(s![..-1]) + fy.slice(s![.., 1..]) - fy.slice(s![.., ..-1]);
    let out = (f.slice(s![2..-2, 2..-2])? - &weight * div).eval()?;
    run.stop()?;
    Ok(vec![out])
}

/// Centre, east, west, north and south.
type Star<'a> = [Expr<'a, f64>; 5];

pub(super) fn walled(a: Expr<'_, f64>) -> Star<'_> {
    [
        a.slice(s![1..-1, 1..-1]),
        a.slice(s![1..-1, 2..]),
        a.slice(s![1..-1, ..-2]),
        a.slice(s![2.., 1..-1]),
        a.slice(s![..-2, 1..-1]),
    ]
}

pub(super) fn pressure_source<'a>(u: &Star<'a>, v: &Star<'a>, h: f64, dt: f64) -> Expr<'a, f64> {
    let (ux, uy) = ((&u[1] - &u[2]) / (2.0 * h), (&u[3] - &u[4]) / (2.0 * h));
    let (vx, vy) = ((&v[1] - &v[2]) / (2.0 * h), (&v[3] - &v[4]) / (2.0 * h));
    (&ux + &vy) / dt - ux.square() - 2.0 * uy * vx - vy.square()
}

pub(super) fn momentum<'a>(
    q: &Star<'a>,
    u: &Star<'a>,
    v: &Star<'a>,
    dp: Expr<'a, f64>,
    h: f64,
    dt: f64,
) -> Expr<'a, f64> {
    &q[0] - dt / h * (&u[0] * (&q[0] - &q[2]) + &v[0] * (&q[0] - &q[4])) - dt / (2.0 * h) * dp
        + 0.1 * dt / (h * h) * (&q[1] + &q[2] + &q[3] + &q[4] - 4.0 * &q[0])
}

pub(super) fn cavity_flow(run: &mut Run) -> Outputs {
    let (n, steps, sweeps) = run.size((15, 4, 3), (1024, 10, 50));
    let h = 2.0 / (n - 1) as f64;
    let dt = 0.25 * h * h;
    let (mut u, mut v, mut p) = (Array::zeros([n, n])?, Array::zeros([n, n])?, Array::zeros([n, n])?);
    run.start()?;
    for _ in 0..steps {
        let (u0, v0) = (u.copy()?, v.copy()?);
        let (us, vs) = (walled(u0.expr()), walled(v0.expr()));
        let b = pressure_source(&us, &vs, h, dt).eval()?;
        for _ in 0..sweeps {
            let p0 = p.copy()?;
            let [_, e, w, n, s] = walled(p0.expr());
            p.slice_mut(s![1..-1, 1..-1])?.assign(0.25 * (e + w + n + s - h * h * &b))?;
            p.copy_within(s![.., -2], s![.., -1])?;
            p.copy_within(s![1, ..], s![0, ..])?;
            p.copy_within(s![.., 1], s![.., 0])?;
            p.slice_mut(s![-1, ..])?.fill(0.0)?;
        }
        let [_, e, w, n, s] = walled(p.expr());
        u.slice_mut(s![1..-1, 1..-1])?.assign(momentum(&us, &us, &vs, e - w, h, dt))?;
        v.slice_mut(s![1..-1, 1..-1])?.assign(momentum(&vs, &us, &vs, n - s, h, dt))?;
        u.slice_mut(s![-1, ..])?.fill(1.0)?;
    }
    run.stop()?;
    Ok(vec![u, v, p])
}

/// Alternating-direction implicit diffusion: tridiagonal solves down the columns, then along the rows.
pub(super) fn adi(run: &mut Run) -> Outputs {
    let (n, steps) = run.size((12, 2), (512, 2));
    let mut u = field(&[n, n], 1)?;
    fn sweep(mut to: ViewMut<f64>, from: View<f64>, n: usize, r: f64) -> Result<()> {
        let (mut p, mut q) = (Array::zeros([n, n - 2])?, Array::ones([n, n - 2])?);
        for j in 1..n - 1 {
            let rhs = r * from.slice(s![j, ..-2])?
                + (1.0 - 2.0 * r) * from.slice(s![j, 1..-1])?
                + r * from.slice(s![j, 2..])?;
            let pivot = (1.0 + 2.0 * r) - r * p.slice(s![j - 1])?;
            let (pj, qj) = (r / &pivot, (rhs + r * q.slice(s![j - 1])?) / &pivot).eval()?;
            p.slice_mut(s![j])?.assign(&pj)?;
            q.slice_mut(s![j])?.assign(&qj)?;
        }
        to.slice_mut(s![0, 1..-1])?.fill(1.0)?;
        to.slice_mut(s![-1, 1..-1])?.fill(1.0)?;
        for j in (1..n - 1).rev() {
            let row = (p.slice(s![j])? * to.slice(s![j + 1, 1..-1])? + q.slice(s![j])?).eval()?;
            to.slice_mut(s![j, 1..-1])?.assign(&row)?;
        }
        Ok(())
    }
    run.start()?;
    let mut v = Array::ones([n, n])?;
    for _ in 0..steps {
        sweep(v.view_mut(), u.view(), n, 0.8)?;
        sweep(u.t_mut(), v.t(), n, 0.8)?;
    }
    run.stop()?;
    Ok(vec![u])
}
