//! The rules against central differences.

use super::host::C64;
use crate::gradient::{Value, check, check_orders, parts, sample};
use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Inexact, Norm, Result, Triangle};

type Of<T> = Expr<'static, T>;

fn adjoint<T: Inexact>(a: &Of<T>) -> Of<T> {
    a.swap_axes(-1, -2).conj()
}

fn definite<T: Inexact>(a: &Of<T>) -> Of<T> {
    a.with_shape(|a, shape| a + Expr::full([shape[shape.len() - 1]], T::from_f64(4.0)).diag_embed(0))
}

fn eliminations<T: Inexact>(a: &Of<T>, b: &Of<T>) -> Vec<Of<T>> {
    let (signs, logarithms) = a.slogdet();
    let triangles = [Triangle::Lower, Triangle::UnitUpper].map(|triangle| definite(a).solve_triangular(b, triangle));
    [a.solve(b), a.inv(), a.det(), signs, logarithms.cast(), definite(a).cholesky()]
        .into_iter()
        .chain(triangles)
        .collect()
}

/// Vectors appear only in products that do not depend on their signs or phases.
fn spectra<T: Inexact>(a: &Of<T>) -> Vec<Of<T>> {
    let (values, vectors) = a.eigh();
    let product = (&vectors * values.cast::<T>().sin().insert_axis(-2)).matmul(adjoint(&vectors));
    vec![product, a.eigvalsh().cast()]
}

fn rectangles<T: Inexact>(a: &Of<T>) -> Vec<Of<T>> {
    let ((q, r), (u, values, vh)) = (a.qr(), a.svd());
    vec![q, r, (u * values.cast::<T>().cos().insert_axis(-2)).matmul(vh), a.svdvals().cast()]
}

fn others<T: Inexact>(a: &Of<T>) -> Vec<Of<T>> {
    let ((_, l, u), sides) = (a.lu(), a.sin().slice_axis(-1, ..2));
    let norms = [a.matrix_norm(Norm::Nuclear), a.matrix_norm(Norm::One), a.vector_norm_axis(-1, 3.0)];
    [l, u, a.qr_r(), a.pinv(), a.lstsq(sides)].into_iter().chain(norms.map(|norm| norm.cast())).collect()
}

fn random(shape: &[usize], seed: u8) -> GpuArray<f64> {
    sample(shape, -1.0..1.0 + f64::from(seed) / 64.0)
}

/// `function` on complex numbers, as one of their parts.
fn complex(shapes: &[&[usize]], function: impl Fn(&[Of<C64>]) -> Vec<Of<C64>>) {
    let inputs: Vec<_> = shapes.iter().flat_map(|shape| [random(shape, 0), random(shape, 1)]).collect();
    check(&inputs, |x| {
        let inputs: Vec<_> = x.chunks(2).map(|pair| pair[0].complex(&pair[1])).collect();
        function(&inputs).into_iter().map(parts).collect()
    });
}

#[test]
fn of_solve_and_eigh() {
    check(&[random(&[3, 3], 0), random(&[3], 1)], |x| vec![x[0].solve(&x[1]), x[0].eigvalsh()]);
}

#[test]
#[ignore = "compiles many kernels"]
fn of_real_matrices() {
    check(&[random(&[2, 3, 3], 0), random(&[2, 1, 3, 2], 1)], |x| {
        [eliminations(&x[0], &x[1]), spectra(&x[0])].concat()
    });
    for shape in [[2, 4, 3], [1, 2, 3]] {
        check(&[random(&shape, 0)], |x| [rectangles(&x[0]), others(&x[0])].concat());
    }
}

#[test]
#[ignore = "compiles many kernels"]
fn of_complex_matrices() {
    complex(&[&[3, 3], &[3, 2]], |x| [eliminations(&x[0], &x[1]), spectra(&x[0])].concat());
    complex(&[&[4, 3]], |x| [rectangles(&x[0]), others(&x[0])].concat());
    complex(&[&[2, 3]], |x| [rectangles(&x[0]), others(&x[0])].concat());
}

#[test]
#[ignore = "compiles many kernels"]
fn of_higher_orders() {
    let function = |x: &[Value]| vec![x[0].inv(), definite(&x[0]).cholesky(), x[0].svdvals(), x[0].pinv()];
    check_orders(&[random(&[3, 3], 0)], function);
}

#[test]
#[ignore = "compiles many kernels"]
fn where_values_repeat() -> Result<()> {
    let identity = GpuArray::<f64>::eye(3)?;
    check(&[identity], |x| vec![x[0].pinv(), x[0].matrix_norm(Norm::Nuclear), x[0].eigvalsh().sum()]);
    // The vector of a value that stands alone has a derivative, whatever the others do.
    let a = GpuArray::from_shape_slice([3, 3], &[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0])?;
    check(&[a], |x| {
        let top = x[0].eigh().1.slice(s![.., -1]);
        vec![top.outer(&top)]
    });
    Ok(())
}

#[test]
fn what_has_no_derivative_says_so() {
    let a: Value = random(&[3, 2], 0).into();
    refused(a.qr_full().0.sum().grad(&a).eval(), &["qr_full", "not unique"]);
    refused(a.slice(s![..2]).eigvals().real().sum().grad(&a).eval(), &["eigvals", "no derivative rule"]);
}
