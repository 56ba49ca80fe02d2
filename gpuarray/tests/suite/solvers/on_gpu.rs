//! What only a GPU with cuSOLVER shows.

use super::host::{C32, C64, Host, Kind};
use super::residuals::{Trial, hard, hard_to_solve};
use crate::refused;
use gpuarray::cuda_safe::{Device, Graph, Stream};
use gpuarray::prelude::*;
use gpuarray::{Complex, Error, Generator, Inexact, Part, Result, cusolver_version, for_loop, while_loop};

const N: usize = 200;
/// What docs/linear-algebra.md states for cuSOLVER's iterations on hard matrices.
const ITERATION_ERROR: f64 = 64.0;

#[track_caller]
fn uses<T: gpuarray::Element>(value: &Expr<'_, T>, routine: &str) -> Result<()> {
    let plan = value.explain()?.to_string();
    assert!(plan.contains(&format!("cuSOLVER {routine}")), "{plan}");
    Ok(())
}

fn agree<T: Kind>() -> Result<()> {
    let [library, ours] = [false, true].map(|is_built_in| Trial::<T>::new(Host::random::<T>([2, N, N]), is_built_in));
    let solver = library.solver();
    uses(&solver.inv(), "getrs")?;
    uses(&solver.cholesky(), "potrf")?;
    uses(&solver.qr().0, "orgqr")?;
    uses(&solver.eigvalsh(), "syevd")?;
    uses(&solver.svdvals(), "gesvdj")?;
    assert!(!ours.solver().pinv().explain()?.to_string().contains("cu"));
    library.eliminations()?;
    library.decompositions(false)?;
    let results = |trial: &Trial<T>| -> Result<[Host; 4]> {
        let solver = trial.solver();
        let (r, values, singular, logarithms) =
            (solver.qr_r(), solver.eigvalsh(), solver.svdvals(), solver.slogdet().1).eval()?;
        Ok([
            Host::of(&r)?,
            Host::of_real::<T>(&values)?,
            Host::of_real::<T>(&singular)?,
            Host::of_real::<T>(&logarithms)?,
        ])
    };
    for (theirs, own) in results(&library)?.iter().zip(results(&ours)?) {
        theirs.assert_within(&own, |matrix| 8.0 * N as f64 * T::EPSILON * own.size(matrix), "cuSOLVER against ours");
    }
    for (shape, is_full) in [([1, 150, 120], true), ([1, 120, 150], false), ([1, 600, 60], false)] {
        let trial = Trial::<T>::random(shape);
        trial.lu().and(trial.decompositions(is_full))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cusolver_agrees_with_ours_in_f32() -> Result<()> {
    println!("cuSOLVER {:?}", cusolver_version()?);
    agree::<f32>()
}

#[test]
#[ignore = "needs a GPU"]
fn cusolver_agrees_with_ours_in_f64() -> Result<()> {
    agree::<f64>()
}

#[test]
#[ignore = "needs a GPU"]
fn cusolver_agrees_with_ours_in_complex_numbers() -> Result<()> {
    agree::<C32>().and(agree::<C64>())
}

fn one_by_one<T: Kind>(batch: &Host) -> impl Iterator<Item = Trial<T>> {
    let [count, m, n] = batch.shape;
    (0..count).map(move |matrix| Trial::new(Host::from_fn([1, m, n], |[_, i, j]| batch.at([matrix, i, j])), false))
}

fn decomposes_hard_matrices<T: Kind>() -> Result<()> {
    // Whether a column's squares turn subnormal depends on the order.
    for n in [50, 64, 97] {
        one_by_one::<T>(&hard::<T>(9, n, n)).try_for_each(|trial| trial.eigh())?;
    }
    // The first reflection spreads an arrowhead's tiny diagonal over its zeros.
    let subnormal_square = if T::EPSILON > 1e-10 { 1e-21 } else { 1e-160 };
    for tiny in [subnormal_square, subnormal_square * 1e-7] {
        let element =
            |i: usize, j: usize| if i.min(j) == 0 { 1.0 } else { f64::from(i == j) * tiny * (1.0 + i as f64 / 64.0) };
        Trial::<T>::new(Host::from_fn([1, 64, 64], |[_, i, j]| element(i, j).into()), false).eigh()?;
    }
    one_by_one::<T>(&hard::<T>(9, 130, 130)).try_for_each(|trial| trial.allowing(ITERATION_ERROR).decompositions(false))
}

#[test]
#[ignore = "needs a GPU"]
fn cusolver_takes_hard_matrices() -> Result<()> {
    one_by_one::<f32>(&hard_to_solve::<f32>(4, 130)).try_for_each(|trial| trial.solve(2))?;
    decomposes_hard_matrices::<f32>()?;
    decomposes_hard_matrices::<f64>()?;
    decomposes_hard_matrices::<C32>()
}

#[test]
#[ignore = "needs a GPU"]
fn cusolver_failures_name_their_matrix() -> Result<()> {
    let with = |bad: f64| {
        Host::identity(2, N).map(|at, value| if at == [1, 150, 150] { bad.into() } else { value }).upload::<f64>()
    };
    let (singular, nan) = (with(0.0), with(f64::NAN));
    let failures = [
        (singular.inv(), "inv: matrix 1 of its batch is singular"),
        (singular.cholesky(), "cholesky: matrix 1 of its batch is not positive definite"),
        (nan.cholesky(), "cholesky: matrix 1"),
        (nan.eigvalsh(), "eigvalsh: matrix 1 of its batch holds a NaN"),
        (with(f64::INFINITY).expr().svdvals().eval()?.into(), "svdvals: matrix 1 of its batch holds a NaN"),
    ];
    for (value, words) in failures {
        assert!(matches!(refused(value.to_vec(), &[words]), Error::LinearAlgebra { matrix: 1, .. }));
    }
    for value in [singular.solver().or_nan().inv(), nan.solver().or_nan().eigh().1, nan.qr().0] {
        assert_eq!(value.is_nan().sum_axes([1, 2]).to_vec()?, [0, (N * N) as i64]);
    }
    assert_eq!(nan.inv().is_nan().any_axes([1, 2]).to_vec()?, [false, true]);
    assert_eq!(nan.det().is_nan().to_vec()?, [false, true]);
    assert_eq!(singular.det().to_vec()?, [1.0, 0.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_records_cusolver_or_says_that_it_cannot() -> Result<()> {
    let random = Host::random::<f64>([1, N, N]);
    let definite = |shift: f64| random.map(|[_, i, j], value| value + if i == j { shift } else { 0.0 }).upload::<f64>();
    let (mut a, mut sum) = (definite(50.0), GpuArray::<f64>::zeros([1, N, N])?);
    fn all(a: &GpuArray<f64>) -> Expr<'_, f64> {
        a.inv() + a.cholesky() + a.qr().0
    }
    let graph = Graph::capture(|| sum.assign(all(&a)))?;
    a.assign(definite(70.0))?;
    graph.launch()?;
    assert!((&sum - all(&a)).abs().max().item()? < 1e-12);
    let refusal = refused(Graph::capture(|| a.eigvalsh().eval().map(drop)), &["cuSOLVER syevd", "graph"]);
    assert!(matches!(refusal, Error::Capture { .. }));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn graphs_share_no_workspace_with_a_handle_that_a_capture_made() -> Result<()> {
    let _fresh = Device::gpu(0)?.create_context()?.push()?;
    let matrices = [1, 2].map(|seed| Generator::new(seed).normal::<f64>([1500, 700]).eval());
    let mut graphs = Vec::new();
    for a in matrices {
        let a = a?;
        graphs.push((Graph::capture(|| a.qr().eval())?, Stream::new()?, a));
    }
    for _ in 0..5 {
        graphs.iter().try_for_each(|(graph, stream, _)| stream.with(|| graph.launch().map(drop)))?;
    }
    for (graph, _, a) in &graphs {
        let (q, r) = graph.output();
        assert!((q.matmul(r) - a).abs().max().item()? < 1e-11);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn loops_run_whether_or_not_cusolver_can_be_captured() -> Result<()> {
    let (a, identity) = ((GpuArray::<f64>::eye(N)?.expr() * 4.0).eval()?, GpuArray::<f64>::eye(N)?);
    let root =
        while_loop(a.expr(), |x| (&x - &identity * 2.0).abs().max().greater(1e-14), |x| (x.solve(&a) + &x) * 0.5);
    assert!(root.explain()?.to_string().contains("tested on the host, since a library in a step may allocate"));
    assert!((root - &identity * 2.0).abs().max().item()? < 1e-14);
    let halved = for_loop(0..20, a.expr(), |_, x| (x.eigvalsh() * 0.5).diag_embed(0));
    assert!((halved * f64::from(1 << 20) - &a).abs().max().item()? < 1e-12);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn our_kernels_at_sizes_where_many_blocks_wait_for_each_other() -> Result<()> {
    Trial::<f32>::new(Host::random::<f32>([1, 301, 301]), true).decompositions(false)?;
    Trial::<f64>::new(Host::random::<f64>([2, 5000, 20]), true).decompositions(false)
}

#[test]
#[ignore = "needs a GPU"]
fn eig_of_real_and_complex_matrices() -> Result<()> {
    fn check<R: Part, T: Kind + Inexact<Real = R>>(n: usize) -> Result<()>
    where
        Complex<R>: Kind,
    {
        let trial = Trial::<T>::random([3, n, n]);
        let (values, vectors) = trial.solver().eig().eval()?;
        let (values, vectors) = (Host::of(&values)?, Host::of(&vectors)?);
        let limit = 20.0 * n as f64 * T::EPSILON;
        trial.a.times(&vectors).assert_within(&vectors.scaled(&values), |matrix| limit * values.size(matrix), "eig");
        let lengths = vectors.adjoint().times(&vectors).map(|[_, i, j], value| value * f64::from(i == j));
        lengths.assert_within(&Host::identity(3, n), |_| limit, "the lengths of the eigenvectors");
        let alone = Host::of(&trial.solver().eigvals().eval()?)?;
        assert!(alone.values.iter().all(|own| values.values.iter().any(|value| (own - value).norm() < 100.0 * limit)));
        Ok(())
    }
    check::<f32, f32>(1)?;
    check::<f32, f32>(40)?;
    check::<f64, f64>(7)?;
    check::<f32, C32>(9)?;
    check::<f64, C64>(40)?;
    refused(GpuArray::full([3, 3], f64::NAN)?.eigvals().to_vec(), &["eigvals: matrix 0", "NaN"]);
    Ok(())
}
