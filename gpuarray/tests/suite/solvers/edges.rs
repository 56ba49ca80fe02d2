//! Failures, shapes, views, and the places where an expression can stand.

use super::host::Host;
use crate::refused;
use gpuarray::cuda_safe::Graph;
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Norm, Result, Triangle, f16, for_loop};

/// Identities, with `bad` in the last corner of the matrices at `places`.
fn identities(count: usize, n: usize, places: &[usize], bad: f64) -> Host {
    let is_bad = |[matrix, i, j]: [usize; 3]| places.contains(&matrix) && [i, j] == [n - 1; 2];
    Host::identity(count, n).map(|at, value| if is_bad(at) { bad.into() } else { value })
}

#[track_caller]
fn fails<T: gpuarray::Element>(value: Expr<'_, T>, place: usize, words: &[&str]) {
    // Evaluating does not wait, so it cannot know.
    let error = refused(value.eval().unwrap().to_vec(), words);
    assert!(matches!(error, Error::LinearAlgebra { matrix, .. } if matrix == place), "{error}");
}

#[track_caller]
fn assert_near(found: Expr<'_, f64>, expected: &[f64]) {
    let found = found.to_vec().unwrap();
    let is_near = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12);
    assert!(is_near, "{found:?}, not {expected:?}");
}

#[test]
fn a_failure_names_the_first_matrix_and_travels_with_the_result() -> Result<()> {
    let singular = identities(6, 3, &[4, 2], 0.0).upload::<f64>();
    let (singular, sides) = (singular.expr().reshape([2, 3, 3, 3]), GpuArray::<f64>::ones([2, 3, 3, 1])?);
    fails(singular.inv(), 2, &["inv: matrix 2", "singular"]);
    fails(singular.solve(&sides).eval()?.into(), 2, &["solve: matrix 2"]);
    fails(singular.solve_triangular(&sides, Triangle::Upper), 2, &["solve_triangular", "singular"]);
    fails(singular.cholesky(), 2, &["cholesky", "not positive definite"]);
    // The first cause stands.
    fails(singular.inv().eigvalsh(), 2, &["inv:"]);
    assert_near(singular.solve_triangular(&sides, Triangle::UnitUpper), &[1.0; 18]);
    assert_eq!(singular.det().to_vec()?, [1.0, 1.0, 0.0, 1.0, 0.0, 1.0]);
    let (signs, logarithms) = singular.slogdet().eval()?;
    assert_eq!((signs.to_vec()?[2], logarithms.to_vec()?[2]), (0.0, f64::NEG_INFINITY));
    // Equal rows cancel, though 49 times its reciprocal is not 1.
    fails(GpuArray::full([2, 2], 49.0f64)?.inv(), 0, &["singular"]);

    fails(identities(133, 3, &[130, 131], 0.0).upload::<f32>().inv(), 130, &["singular"]);
    fails(identities(37, 11, &[36, 5], -1.0).upload::<f32>().cholesky(), 5, &["not positive definite"]);
    Ok(())
}

#[test]
fn what_is_not_finite_ends_and_spoils_only_its_own_matrix() -> Result<()> {
    for bad in [f64::NAN, f64::INFINITY] {
        let a = identities(5, 3, &[1], bad).upload::<f64>();
        fails(a.eigh().1, 1, &["eigh: matrix 1", "NaN or an infinity"]);
        fails(a.svdvals(), 1, &["svdvals: matrix 1", "NaN or an infinity"]);
        fails(a.cholesky(), 1, &["not positive definite"]);
        let quiet = a.solver().or_nan();
        for value in [quiet.eigh().1, quiet.svd().0, quiet.svd().2, quiet.cholesky()] {
            let spoilt = |matrix: &[f64]| matrix.iter().filter(|value| value.is_nan()).count();
            assert_eq!(value.to_vec()?.chunks(9).map(spoilt).collect::<Vec<_>>(), [0, 9, 0, 0, 0]);
        }
        for value in [a.inv(), a.qr_r()] {
            let is_finite = |matrix: &[f64]| matrix.iter().all(|value| value.is_finite());
            assert_eq!(value.to_vec()?.chunks(9).map(is_finite).collect::<Vec<_>>(), [true, false, true, true, true]);
        }
        fails(identities(133, 3, &[7], bad).upload::<f32>().eigvalsh(), 7, &["NaN or an infinity"]);
    }
    let inverses = identities(133, 3, &[1], 0.0).upload::<f32>().solver().or_nan().inv().to_vec()?;
    assert!(inverses.iter().enumerate().all(|(at, value)| value.is_nan() == (at / 9 == 1)));
    Ok(())
}

#[test]
fn the_ends_of_the_range() -> Result<()> {
    let diagonal = |values: [f64; 4]| Host::identity(1, 4).map(|[_, i, _], one| one * values[i]).upload::<f64>();
    let wide = diagonal([1e300, 1e300, -1e-300, 1e-300]);
    assert_near(wide.det(), &[-1.0]);
    let (signs, logarithms) = diagonal([1e300; 4]).slogdet().eval()?;
    assert!(signs.to_vec()? == [1.0] && (logarithms.to_vec()?[0] - 1200.0 * 10f64.ln()).abs() < 1e-11);
    let subnormal = diagonal([5e-324, 1e-310, f64::MAX, 1.0]);
    assert_near(subnormal.solve(GpuArray::from_shape_slice([1, 4, 1], &[5e-324, 1e-310, f64::MAX, 1.0])?), &[1.0; 4]);
    let small = diagonal([0.75, 0.75e-300, 1.0, 0.5]);
    let x = small.solve(GpuArray::from_shape_slice([1, 4, 1], &[1.2e308, 1.2e8, 5e-324, 5e-324])?).to_vec()?;
    assert!(x[..2].iter().all(|x| (x / 1.6e308 - 1.0).abs() < 1e-15) && x[2..] == [5e-324, 1e-323], "{x:?}");
    assert_eq!(diagonal([1.0, 1e-200, -1e100, 0.0]).svdvals().to_vec()?[..2], [1e100, 1.0]);
    Ok(())
}

#[test]
fn bad_shapes_and_arguments_are_refused() -> Result<()> {
    let zeros = |shape: &[usize]| Expr::full(shape, 0.0f32);
    let refusals = [
        (zeros(&[3]).inv(), "inv: shape [3] has fewer than two axes"),
        (zeros(&[]).svd().2, "svd: shape []"),
        (zeros(&[4]).cholesky_upper(), "cholesky_upper: shape [4]"),
        (zeros(&[2, 3]).det(), "det: the matrices of shape [2, 3] are not square"),
        (zeros(&[2, 3]).eigh().0, "not square"),
        (zeros(&[2, 3]).matrix_power(2), "not square"),
        (zeros(&[2, 3]).cond(Norm::One), "not square"),
        (zeros(&[3, 3]).solve(1.0), "scalar"),
        (zeros(&[5, 3, 3]).solve(zeros(&[5, 3])), "insert_axis(-1)"),
        (zeros(&[5, 3, 3]).solve(zeros(&[4, 3, 1])), "do not broadcast"),
        (zeros(&[5, 3]).lstsq(zeros(&[3])), "lstsq: shapes [5, 3] and [3] do not fit"),
        (zeros(&[1 << 31, 2]).qr_r(), "2^30"),
        (zeros(&[3, 3]).solver().rtol(-1.0).pinv(), "rtol is -1"),
        (zeros(&[3]).vector_norm(f64::NAN), "NaN"),
        (zeros(&[3]).vector_norm_axis(1, 3.0), "axis 1"),
        (zeros(&[0, 3]).matrix_norm(Norm::MinusTwo), "no values"),
    ];
    for (value, words) in refusals {
        refused(value.eval(), &[words, file!()]);
    }
    refused(Expr::full([2, 2], 1).matrix_power(-1).eval(), &["needs floats"]);
    refused(zeros(&[2, 2]).solver().built_in().eigvals().eval(), &["eigvals: only cuSOLVER", "eigh"]);
    Ok(())
}

#[test]
fn empty_matrices_and_batches() -> Result<()> {
    let zeros = |shape: &[usize]| Expr::full(shape, 0.0f64);
    let shapes = [
        (zeros(&[0, 3, 3]).inv(), &[0, 3, 3][..]),
        (zeros(&[0, 3, 3]).det(), &[0]),
        (zeros(&[2, 0, 0]).eigh().1, &[2, 0, 0]),
        (zeros(&[3, 3]).solve(zeros(&[0, 3, 2])), &[0, 3, 2]),
        (zeros(&[3, 3]).solve(zeros(&[3, 0])), &[3, 0]),
        (zeros(&[0, 4]).svd().2, &[0, 4]),
        (zeros(&[3, 0]).pinv(), &[0, 3]),
        (zeros(&[3, 0]).lu().1, &[3, 0]),
    ];
    for (value, shape) in shapes {
        assert_eq!(value.eval()?.shape(), shape);
    }
    let (none, (rows, ..)) = (zeros(&[2, 0, 0]), zeros(&[2, 0]).lu());
    let pairs = [none.det(), none.slogdet().1, none.matrix_norm(Norm::Two), none.matrix_rank().cast(), rows.cast()];
    let more = [zeros(&[0, 2]).lstsq(zeros(&[0])), zeros(&[2, 0]).qr_full().0.flatten()];
    let all = gpuarray::concatenate(0, pairs.into_iter().chain(more));
    assert_near(all, &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    Ok(())
}

#[test]
fn batches_broadcast_and_views_are_read() -> Result<()> {
    let a = Host::random::<f64>([3, 4, 4]).upload::<f64>();
    let a = a.expr().swap_axes(1, 2).flip(0).insert_axis(1);
    let sides = Host::random::<f64>([10, 4, 2]).upload::<f64>();
    let sides = sides.expr().reshape([2, 1, 5, 4, 2]);
    let x = a.solve(&sides).eval()?;
    assert_eq!(x.shape(), [2, 3, 5, 4, 2]);
    assert!((a.matmul(&x) - sides).abs().max().item()? < 1e-12);
    Ok(())
}

#[test]
fn in_functions_graphs_and_updates() -> Result<()> {
    let a = GpuArray::from_shape_slice([2, 2], &[5.0f64, 2.0, 2.0, 2.0])?;
    let spectrum = Function::new(|a: Expr<'static, f64>| (a.eigh().0, a.inv()))?;
    let (values, inverse) = spectrum.call(&a)?;
    assert_near(values.into(), &[1.0, 6.0]);

    let mut x = a.copy()?;
    let graph = Graph::capture(|| x.update(|x| x.inv()))?;
    graph.launch()?;
    assert_near(x.expr(), &inverse.to_vec()?);
    graph.launch()?;
    assert_near(x.expr(), &a.to_vec()?);
    x.assign(GpuArray::zeros([2, 2])?)?;
    graph.launch()?;
    refused(x.to_vec(), &["inv: matrix 0"]);
    Ok(())
}

#[test]
fn in_loops() -> Result<()> {
    // Newton's iteration for the square root of a matrix.
    let a = GpuArray::from_shape_slice([2, 2], &[5.0f64, 4.0, 4.0, 5.0])?;
    assert_near(for_loop(0..8, a.expr(), |_, x| (x.solve(&a) + &x) * 0.5), &[2.0, 1.0, 1.0, 2.0]);
    fails(for_loop(0..3, a.expr(), |_, x| (x.solve(&a) * 0.0 + &x) * 0.0), 0, &["solve: matrix 0"]);
    Ok(())
}

#[test]
fn halves_are_computed_in_f32() -> Result<()> {
    let a = Host::identity(133, 3).map(|[_, i, j], one| one * 4.0 + f64::from(j > i)).upload::<f32>();
    let expected: Vec<f16> = a.inv().to_vec()?.into_iter().map(f16::from_f32).collect();
    assert_eq!(a.cast::<f16>().inv().to_vec()?, expected);
    Ok(())
}
