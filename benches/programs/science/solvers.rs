//! Solvers and factorisations.

use crate::bench::{Bench, Pipeline};
use gpuarray::{Part, Result, Solver, prelude::*};

pub(crate) const ALL: &[(&str, Pipeline)] = &[
    ("solve_4096", |b| solve_4096(b, false)),
    ("solve_4096:built_in", |b| solve_4096(b, true)),
    ("cholesky_4096", |b| cholesky::<f64>(b, &b.size([4096; 2], [70; 2]), false)),
    ("cholesky_4096:built_in", |b| cholesky::<f64>(b, &b.size([4096; 2], [70; 2]), true)),
    ("eigh_1024", |b| eigh::<f64>(b, &b.size([1024; 2], [20; 2]), false)),
    ("eigh_1024:built_in", |b| eigh::<f64>(b, &b.size([1024; 2], [20; 2]), true)),
    ("qr_tall", |b| qr_tall(b, false)),
    ("qr_tall:built_in", |b| qr_tall(b, true)),
    ("svd_512", |b| svd_512(b, false)),
    ("svd_512:built_in", |b| svd_512(b, true)),
    ("solve_many_8", solve_many_8),
    ("inv_many_4", inv_many_4),
    ("eigh_many_3", |b| eigh::<f32>(b, &[b.size(1 << 14, 200), 3, 3], false)),
    ("cholesky_many_16", |b| cholesky::<f32>(b, &[b.size(1 << 16, 50), 16, 16], false)),
];

fn positive_definite<T: Part>(b: &mut Bench, shape: &[usize]) -> Result<GpuArray<T>> {
    let (g, n) = (b.random.normal::<T>(shape), shape[shape.len() - 1]);
    b.input(g.matmul(g.swap_axes(-1, -2)) / T::from_f64(n as f64) + Expr::from(GpuArray::<T>::eye(n)?))
}

fn solver<T: Part>(a: &GpuArray<T>, is_built_in: bool) -> Solver<'_, T> {
    if is_built_in { a.solver().built_in() } else { a.solver() }
}

fn solve_4096(b: &mut Bench, is_built_in: bool) -> Result<()> {
    let n = b.size(4096, 90);
    let (a, sides) = (positive_definite::<f64>(b, &[n, n])?, b.random.normal::<f64>([n, 16]));
    let sides = b.input(sides)?;
    b.run(|| Ok(solver(&a, is_built_in).solve(&sides)))
}

fn cholesky<T: Part>(b: &mut Bench, shape: &[usize], is_built_in: bool) -> Result<()> {
    let a = positive_definite::<T>(b, shape)?;
    b.run(|| Ok(solver(&a, is_built_in).cholesky()))
}

fn eigh<T: Part>(b: &mut Bench, shape: &[usize], is_built_in: bool) -> Result<()> {
    let a = positive_definite::<T>(b, shape)?;
    b.explain(&[solver(&a, is_built_in).eigh().1])?;
    b.time(|results| {
        let (values, vectors) = solver(&a, is_built_in).eigh().eval()?;
        results.add(&values)?;
        results.add_with(|| (&vectors * values.expr().insert_axis(-2)).matmul(vectors.expr().swap_axes(-1, -2)))
    })
}

fn qr_tall(b: &mut Bench, is_built_in: bool) -> Result<()> {
    let a = b.normal(&b.size([65536, 128], [300, 12]))?;
    b.explain(&[solver(&a, is_built_in).qr().0])?;
    b.time(|results| {
        let (q, r) = solver(&a, is_built_in).qr().eval()?;
        results.add_with(|| r.abs())?;
        results.add_with(|| q.matmul(&r))
    })
}

fn svd_512(b: &mut Bench, is_built_in: bool) -> Result<()> {
    let a = b.normal(&b.size([512; 2], [20; 2]))?;
    b.explain(&[solver(&a, is_built_in).svd().0])?;
    b.time(|results| {
        let (u, values, vt) = solver(&a, is_built_in).svd().eval()?;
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
