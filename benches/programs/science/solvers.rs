//! Solvers and factorisations.

use crate::bench::{Bench, Pipeline};
use gpuarray::{Part, Result, prelude::*};

pub(crate) const ALL: &[(&str, Pipeline)] = &[
    ("solve_4096", solve_4096),
    ("cholesky_4096", |b| cholesky::<f64>(b, &b.size([4096; 2], [70; 2]))),
    ("eigh_1024", |b| eigh::<f64>(b, &b.size([1024; 2], [20; 2]))),
    ("qr_tall", qr_tall),
    ("svd_512", svd_512),
    ("solve_many_8", solve_many_8),
    ("inv_many_4", inv_many_4),
    ("eigh_many_3", |b| eigh::<f32>(b, &[b.size(1 << 14, 200), 3, 3])),
    ("cholesky_many_16", |b| cholesky::<f32>(b, &[b.size(1 << 16, 50), 16, 16])),
];

fn positive_definite<T: Part>(b: &mut Bench, shape: &[usize]) -> Result<GpuArray<T>> {
    let (g, n) = (b.random.normal::<T>(shape), shape[shape.len() - 1]);
    b.input(g.matmul(g.swap_axes(-1, -2)) / T::from_f64(n as f64) + Expr::from(GpuArray::<T>::eye(n)?))
}

fn solve_4096(b: &mut Bench) -> Result<()> {
    let n = b.size(4096, 90);
    let (a, sides) = (positive_definite::<f64>(b, &[n, n])?, b.random.normal::<f64>([n, 16]));
    let sides = b.input(sides)?;
    b.run(|| Ok(a.solve(&sides)))
}

fn cholesky<T: Part>(b: &mut Bench, shape: &[usize]) -> Result<()> {
    let a = positive_definite::<T>(b, shape)?;
    b.run(|| Ok(a.cholesky()))
}

fn eigh<T: Part>(b: &mut Bench, shape: &[usize]) -> Result<()> {
    let a = positive_definite::<T>(b, shape)?;
    b.explain(&[a.eigh().1])?;
    b.time(|results| {
        let (values, vectors) = a.eigh().eval()?;
        results.add(&values)?;
        results.add_with(|| (&vectors * values.expr().insert_axis(-2)).matmul(vectors.expr().swap_axes(-1, -2)))
    })
}

fn qr_tall(b: &mut Bench) -> Result<()> {
    let a = b.normal(&b.size([65536, 128], [300, 12]))?;
    b.explain(&[a.qr().0])?;
    b.time(|results| {
        let (q, r) = a.qr().eval()?;
        results.add_with(|| r.abs())?;
        results.add_with(|| q.matmul(&r))
    })
}

fn svd_512(b: &mut Bench) -> Result<()> {
    let a = b.normal(&b.size([512; 2], [20; 2]))?;
    b.explain(&[a.svd().0])?;
    b.time(|results| {
        let (u, values, vt) = a.svd().eval()?;
        results.add(&values)?;
        results.add_with(|| (&u * &values).matmul(&vt))
    })
}

fn solve_many_8(b: &mut Bench) -> Result<()> {
    let count = b.size(1 << 18, 100);
    let (a, sides) = (positive_definite::<f32>(b, &[count, 8, 8])?, b.normal(&[count, 8, 1])?);
    b.run(|| Ok(a.solve(&sides)))
}

fn inv_many_4(b: &mut Bench) -> Result<()> {
    let a = positive_definite::<f32>(b, &[b.size(1 << 20, 200), 4, 4])?;
    b.run(|| Ok(a.inv()))
}
