//! The apps that loop, with their loops said as loops.

use super::stencils::{momentum, pressure_source, walled};
use super::{Outputs, Run, field, hash, noise};
use gpuarray::{Complex, concatenate, for_loop, prelude::*, scan, stack, while_loop};

type Field<'a> = Expr<'a, f64>;

pub(super) fn jacobi_2d(run: &mut Run) -> Outputs {
    let (n, steps) = run.size((21, 3), (4096, 20));
    let (a, b) = (field(&[n, n], 1)?, field(&[n, n], 2)?);
    fn relax<'a>(to: &Field<'a>, from: &Field<'a>) -> Field<'a> {
        let [centre, e, w, n, s] = walled(from.clone());
        to.with_slice(s![1..-1, 1..-1], 0.2 * (centre + w + e + n + s))
    }
    run.start()?;
    let (a, b) = for_loop(0..steps, (a.expr(), b.expr()), |_, (a, b)| {
        let b = relax(&b, &a);
        (relax(&a, &b), b)
    })
    .eval()?;
    run.stop()?;
    Ok(vec![a, b])
}

pub(super) fn fdtd_2d(run: &mut Run) -> Outputs {
    let (nx, ny, steps) = run.size((17, 22, 4), (4000, 4600, 20));
    let (ex, ey, hz) = (field(&[nx, ny], 1)?, field(&[nx, ny], 2)?, field(&[nx, ny], 3)?);
    let source = field(&[steps], 4)?;
    run.start()?;
    let (ex, ey, hz) = for_loop(0..steps, (ex.expr(), ey.expr(), hz.expr()), |t, (ex, ey, hz)| {
        let ey = ey.with_slice(s![0], source.take(t));
        let ey = ey.with_slice(s![1..], ey.at(s![1..]) - 0.5 * (hz.at(s![1..]) - hz.at(s![..-1])));
        let ex = ex.with_slice(s![.., 1..], ex.at(s![.., 1..]) - 0.5 * (hz.at(s![.., 1..]) - hz.at(s![.., ..-1])));
        let curl = ex.at(s![..-1, 1..]) - ex.at(s![..-1, ..-1]) + ey.at(s![1.., ..-1]) - ey.at(s![..-1, ..-1]);
        (ex, ey, hz.with_slice(s![..-1, ..-1], hz.at(s![..-1, ..-1]) - 0.7 * curl))
    })
    .eval()?;
    run.stop()?;
    Ok(vec![ex, ey, hz])
}

pub(super) fn cavity_flow(run: &mut Run) -> Outputs {
    let (n, steps, sweeps) = run.size((15, 4, 3), (1024, 10, 50));
    let h = 2.0 / (n - 1) as f64;
    let dt = 0.25 * h * h;
    let rest = GpuArray::<f64>::zeros([n, n])?;
    run.start()?;
    let (u, v, p) = for_loop(0..steps, (rest.expr(), rest.expr(), rest.expr()), |_, (u, v, p)| {
        let (us, vs) = (walled(u.clone()), walled(v.clone()));
        let b = pressure_source(&us, &vs, h, dt);
        let p = for_loop(0..sweeps, p, |_, p| {
            let [_, e, w, n, s] = walled(p.clone());
            let p = p.with_slice(s![1..-1, 1..-1], 0.25 * (e + w + n + s - h * h * &b));
            let p = p.with_slice(s![.., -1], p.at(s![.., -2]));
            let p = p.with_slice(s![0], p.at(s![1]));
            p.with_slice(s![.., 0], p.at(s![.., 1])).with_slice(s![-1], 0.0)
        });
        let [_, e, w, n, s] = walled(p.clone());
        let u = u.with_slice(s![1..-1, 1..-1], momentum(&us, &us, &vs, e - w, h, dt)).with_slice(s![-1], 1.0);
        (u, v.with_slice(s![1..-1, 1..-1], momentum(&vs, &us, &vs, n - s, h, dt)), p)
    })
    .eval()?;
    run.stop()?;
    Ok(vec![u, v, p])
}

pub(super) fn adi(run: &mut Run) -> Outputs {
    let (n, steps) = run.size((12, 2), (512, 2));
    let u = field(&[n, n], 1)?;
    fn sweep<'a>(to: Field<'a>, from: Field<'a>, n: usize, r: f64) -> Field<'a> {
        let line = |value: f64| Expr::full([n - 2], value);
        let rhs =
            r * from.at(s![1..-1, ..-2]) + (1.0 - 2.0 * r) * from.at(s![1..-1, 1..-1]) + r * from.at(s![1..-1, 2..]);
        let (_, (p, q)) = scan(0, rhs, (line(0.0), line(1.0)), |(p, q), rhs| {
            let pivot = (1.0 + 2.0 * r) - r * p;
            let next = (r / &pivot, (rhs + r * q) / &pivot);
            (next.clone(), next)
        });
        let (_, rows) = scan(0, (p.flip(0), q.flip(0)), line(1.0), |below, (p, q)| {
            let row = p * below + q;
            (row.clone(), row)
        });
        to.with_slice(s![.., 1..-1], 1.0).with_slice(s![1..-1, 1..-1], rows.flip(0))
    }
    run.start()?;
    let (u, _) = for_loop(0..steps, (u.expr(), Expr::full([n, n], 1.0)), |_, (u, v)| {
        let v = sweep(v, u.clone(), n, 0.8);
        (sweep(u.t(), v.t(), n, 0.8).t(), v)
    });
    let u = u.eval()?;
    run.stop()?;
    Ok(vec![u])
}

pub(super) fn floyd_warshall(run: &mut Run) -> Outputs {
    let n = run.size(23, 2048);
    let path = (hash(&[n, n], 1) + 1).cast::<i32>().eval()?;
    run.start()?;
    let path =
        for_loop(0..n, path.expr(), |k, p| p.minimum(p.take_axis(1, &k).insert_axis(1) + p.take_axis(0, &k))).eval()?;
    run.stop()?;
    Ok(vec![path.cast::<f64>().eval()?])
}

pub(super) fn nbody(run: &mut Run) -> Outputs {
    let (n, steps) = run.size((20, 3), (4096, 10));
    let (pos, vel) = (field(&[n, 3], 1)?, field(&[n, 3], 2)?);
    let mass = ((noise(&[n, 1], 3) + 0.5) / n as f64).eval()?;
    let (mass, dt) = (mass.expr(), 0.01);
    fn gaps<'a>(pos: &Field<'a>) -> [Field<'a>; 3] {
        [0, 1, 2].map(|k| {
            let x = pos.at(s![.., k..k + 1]);
            x.t() - x
        })
    }
    fn pull<'a>(pos: &Field<'a>, mass: &Field<'a>) -> Field<'a> {
        let [dx, dy, dz] = gaps(pos);
        let w = (dx.square() + dy.square() + dz.square() + 0.01).pow(-1.5);
        concatenate(1, [(dx * &w).matmul(mass), (dy * &w).matmul(mass), (dz * &w).matmul(mass)])
    }
    run.start()?;
    let first = (pos.expr(), &vel - (&mass * &vel).mean_axis(0) / mass.mean(), pull(&pos.expr(), &mass));
    let ((pos, vel, _), energy) = scan(0, Expr::<i64>::positions([steps]), first, |(pos, vel, acc), _| {
        let vel = vel + acc * (dt / 2.0);
        let pos = pos + &vel * dt;
        let acc = pull(&pos, &mass);
        let vel = vel + &acc * (dt / 2.0);
        let [dx, dy, dz] = gaps(&pos);
        let r = (dx.square() + dy.square() + dz.square()).sqrt();
        let pair = r.greater(0.0).select(-(&mass * mass.t()) / &r, 0.0);
        let upper = Expr::indices([n, n], 0).less(Expr::indices([n, n], 1));
        let energy = stack(0, [0.5 * (&mass * vel.square()).sum(), upper.select(pair, 0.0).sum()]);
        ((pos, vel, acc), energy)
    });
    let (pos, vel, energy) = (pos, vel, energy).eval()?;
    run.stop()?;
    Ok(vec![pos, vel, energy])
}

pub(super) fn mandelbrot(run: &mut Run) -> Outputs {
    let (n, rounds) = run.size((32, 12i64), (2048, 100));
    let ramp = Expr::positions([n]).cast::<f64>() / n as f64;
    let (x, y) = ((3.0 * &ramp - 2.25).eval()?, (2.5 * &ramp - 1.25).eval()?);
    run.start()?;
    let c = x.complex(y.insert_axis(1)?);
    let (z, done) = while_loop(
        (Expr::full([n, n], Complex::new(0.0f64, 0.0)), Expr::full([n, n], 0i64)),
        |(z, done)| z.abs().less(2.0) & done.less(rounds),
        |(z, done)| (&z * &z + &c, done + 1),
    );
    let (z, count) = (z, done - 1).eval()?;
    run.stop()?;
    Ok(vec![count.cast::<f64>().eval()?, z.abs().eval()?])
}
