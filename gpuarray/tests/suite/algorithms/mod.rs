//! Scans, sorting, searching and selection, against plain Rust.

mod large;
mod ranks;
mod scans;
mod selection;
mod sorting;

use gpuarray::prelude::*;
use std::fmt::Debug;

/// `len` seeded values.
fn draw<T>(len: usize, mut one: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| one(&mut random)).collect()
}

/// Like `assert_eq`, but it prints the first difference alone.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{case:?}");
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("{case:?}: element {at} is {:?}, not {:?}", found[at], expected[at]);
    }
}

/// The row-major positions of each line along `axis`.
fn lines(shape: &[usize], axis: usize) -> impl Iterator<Item = Vec<usize>> {
    let (length, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let lines = shape[..axis].iter().product::<usize>() * inner;
    (0..lines).map(move |line| (0..length).map(|k| (line / inner * length + k) * inner + line % inner).collect())
}

/// Each kernel on a few blocks, which is quick enough for compute-sanitizer.
#[test]
fn sanitizer_tour() -> gpuarray::Result<()> {
    for [rows, length] in [[400, 7], [40, 500], [2, 20_001]] {
        // Each row counts down to 1.
        let x = draw(rows, |_| (1..=length).rev().map(|x| x as f32)).into_iter().flatten().collect::<Vec<_>>();
        let (x, n) = (GpuArray::from_shape_slice([rows, length], &x)?, length as i64);
        let column = Expr::indices([rows, length], 1);
        let rising = (&column + 1).cast::<f32>().eval()?;
        assert_same(&x.sort().to_vec()?, &rising.to_vec()?, "sort");
        assert_same(&x.argsort().to_vec()?, &(n - 1 - &column).to_vec()?, "argsort");
        assert_same(&rising.slice(s![0, ..])?.searchsorted(&x).to_vec()?, &x.argsort().to_vec()?, "searchsorted");

        let ones = GpuArray::<f32>::ones([rows, length])?;
        assert_same(&ones.cumsum_axis(1).to_vec()?, &rising.to_vec()?, "rows");
        assert_same(&ones.cumsum_with(1, gpuarray::Running::ReverseInclusive).to_vec()?, &x.to_vec()?, "in reverse");
        assert_same(&ones.t().cumsum_axis(0).to_vec()?, &rising.t().to_vec()?, "columns");

        assert_eq!(x.filter(x.less(3.0))?.to_vec()?, [2.0, 1.0].repeat(rows));
        assert_eq!(x.less(2.0).nonzero()?.to_vec()?, (1..=rows as i64).map(|row| row * n - 1).collect::<Vec<_>>());
    }
    Ok(())
}
