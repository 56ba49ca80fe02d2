//! Conjugate gradients.

use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Complex, ConjugateGradient, Csr, Edge, Error, Function, Result};

const N: usize = 60;

/// Tridiagonal, with a diagonal from 3 to thousands.
fn uneven() -> Result<Csr<f64>> {
    let (row, column) = (Expr::indices([N, N], 0), Expr::indices([N, N], 1));
    let off = (&row - &column).abs().equal(1).select(-1.0, 0.0);
    Csr::from_dense(row.equal(column).select((row.square() + 3).cast::<f64>(), off))
}

#[test]
fn a_sparse_system_is_solved_at_any_scale() -> Result<()> {
    let a = uneven()?;
    for scale in [1.0, 1e-200, 1e200] {
        let truth = (Expr::positions([N]).cast::<f64>().cos() * scale).eval()?;
        let x = a.conjugate_gradient(a.matmul(&truth).eval()?, 1e-13).eval()?;
        assert!((&x - &truth).abs().max().item()? < 1e-9 * scale, "{scale}");
    }
    assert_eq!(a.conjugate_gradient(GpuArray::zeros([N])?, 1e-13).to_vec()?, [0.0; N]);
    Ok(())
}

#[test]
fn no_convergence_is_an_error_that_travels_with_the_solution() -> Result<()> {
    let (a, b) = (uneven()?, GpuArray::<f64>::ones([N])?);
    let early = ConjugateGradient::new(1e-12).max_iterations(3).solve(|p| a.matmul(p), &b);
    let x = early.x.eval()?;
    assert!(matches!(refused(x.sum().item(), &["conjugate gradient", "3 iterations"]), Error::LinearAlgebra { .. }));
    let (estimate, residual) = (early.estimate, early.residual).eval()?;
    assert!(((a.matmul(&estimate) - &b).norm().item()? - residual.item()?).abs() < 1e-9);

    refused(a.conjugate_gradient(GpuArray::full([N], f64::NAN)?, 1e-6).to_vec(), &["0 iterations", "finite"]);
    refused(a.conjugate_gradient(&b, -1.0).eval(), &["tolerance", "-1"]);
    refused(a.conjugate_gradient(b.at(s![1..]), 1e-6).eval(), &["matmul", "[59]"]);
    Ok(())
}

#[test]
fn shapes_that_only_broadcast_are_refused() -> Result<()> {
    let (b, solver) = (GpuArray::<f64>::ones([3])?, || ConjugateGradient::<f64>::new(1e-6));
    let wide = Csr::from_dense(Expr::full([1, 3], 2.0))?;
    refused(wide.conjugate_gradient(&b, 1e-6).eval(), &["operator", "[1] of [3]"]);
    refused(solver().preconditioner(|r| r.sum()).solve(|p| p, &b).x.eval(), &["preconditioner", "[] of [3]"]);
    refused(solver().start(Expr::full([3, 1], 0.0)).solve(|p| p, &b).x.eval(), &["start", "[3, 1]"]);
    assert_eq!(solver().start(0.5).solve(|p| p, &b).x.shape()?, [3]);
    Ok(())
}

#[test]
fn a_preconditioner_and_a_guess_save_iterations() -> Result<()> {
    let (a, b) = (uneven()?, GpuArray::<f64>::ones([N])?);
    let diagonal = a.diagonal(0).eval()?;
    let jacobi = || ConjugateGradient::new(1e-10).preconditioner(|r| r / &diagonal);
    let solution = jacobi().solve(|p| a.matmul(p), &b);
    let (x, iterations) = (solution.x, solution.iterations).eval()?;
    assert!(iterations.item()? < 12 && (a.matmul(&x) - &b).norm().item()? < 1e-9);
    assert_eq!(jacobi().start(&x).solve(|p| a.matmul(p), &b).iterations.item()?, 0);
    Ok(())
}

#[test]
#[ignore = "compiles many kernels"]
fn a_hermitian_closure_on_a_symbolic_grid() -> Result<()> {
    type Field = Expr<'static, Complex<f32>>;
    let (i, zero) = (Complex::new(0.0f32, 1.0), Edge::Constant(Complex::new(0.0, 0.0)));
    let apply = |u: Field| &u * 3.0 + (u.shift(1, 1, zero) - u.shift(1, -1, zero)) * i;
    let solve = Function::new(|b: Field| ConjugateGradient::new(1e-6).solve(apply, b).x)?;
    let b = Expr::positions([4, 9]).cast::<f32>().cis().eval()?;
    assert!((apply(solve.call(&b)?.into()) - &b).abs().max().item()? < 1e-4);
    assert_eq!(solve.call(&GpuArray::zeros([0, 9])?)?.shape(), [0, 9]);
    Ok(())
}
