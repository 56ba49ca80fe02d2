//! Matrices and vectors.

use super::{Array, Outputs, Run, field, hash};
use gpuarray::{Csr, Result, prelude::*};

pub(super) fn atax(run: &mut Run) -> Outputs {
    let (m, n) = run.size((37, 45), (12000, 14000));
    let (a, x) = (field(&[m, n], 1)?, field(&[n], 2)?);
    run.start()?;
    let y = a.matmul(&x).matmul(&a).eval()?;
    run.stop()?;
    Ok(vec![y])
}

pub(super) fn bicg(run: &mut Run) -> Outputs {
    let (m, n) = run.size((37, 45), (12000, 14000));
    let (a, p, r) = (field(&[m, n], 1)?, field(&[n], 2)?, field(&[m], 3)?);
    run.start()?;
    let (s, q) = (r.matmul(&a), a.matmul(&p)).eval()?;
    run.stop()?;
    Ok(vec![s, q])
}

pub(super) fn gemver(run: &mut Run) -> Outputs {
    let n = run.size(41, 10000);
    let (mut a, mut x, mut w) = (field(&[n, n], 1)?, field(&[n], 2)?, field(&[n], 3)?);
    let (u1, v1, u2, v2) = (field(&[n], 4)?, field(&[n], 5)?, field(&[n], 6)?, field(&[n], 7)?);
    let (y, z) = (field(&[n], 8)?, field(&[n], 9)?);
    run.start()?;
    a += u1.insert_axis(1)? * &v1 + u2.insert_axis(1)? * &v2;
    x += 1.2 * y.matmul(&a) + &z;
    w += 1.5 * a.matmul(&x);
    run.stop()?;
    Ok(vec![a, x, w])
}

pub(super) fn correlation(run: &mut Run) -> Outputs {
    let (n, m) = run.size((50, 19), (40000, 1000));
    let data = field(&[n, m], 1)?;
    run.start()?;
    let spread = data.std_axis(0);
    let spread = spread.less_equal(0.1).select(1.0, &spread);
    let z = (&data - data.mean_axis(0)) / ((n as f64).sqrt() * spread);
    let mut corr = z.t().matmul(&z).eval()?;
    corr.diagonal_mut(0)?.fill(1.0)?;
    run.stop()?;
    Ok(vec![corr])
}

pub(super) fn floyd_warshall(run: &mut Run) -> Outputs {
    let n = run.size(23, 2048);
    let mut path = (hash(&[n, n], 1) + 1).cast::<i32>().eval()?;
    run.start()?;
    for k in 0..n {
        path.update(|p| p.minimum(p.slice(s![.., k, NewAxis]) + p.slice(s![k, ..])))?;
    }
    run.stop()?;
    Ok(vec![path.cast::<f64>().eval()?])
}

/// A CSR matrix times a vector.
/// The row starts, columns and values of a square matrix, and a vector.
fn sparse_inputs(run: &Run) -> Result<(GpuArray<i64>, GpuArray<i32>, Array, Array)> {
    let n = run.size(40, 2_000_000);
    let starts = (hash(&[n + 1], 1) % 32).cumsum();
    let starts = (&starts - starts.slice(s![0])).eval()?;
    let stored = starts.slice(s![-1])?.item()? as usize;
    let columns = ((Expr::positions([stored]) * 7919 + hash(&[stored], 2)) % n as i64).cast::<i32>().eval()?;
    Ok((starts, columns, field(&[stored], 3)?, field(&[n], 4)?))
}

/// The matrix is an input, so it is built before the clock starts.
pub(super) fn spmv_csr(run: &mut Run) -> Outputs {
    let (starts, columns, values, x) = sparse_inputs(run)?;
    let a = Csr::from_parts([x.len(); 2], &starts, &columns, &values)?;
    run.start()?;
    let y = a.matmul(&x).eval()?;
    run.stop()?;
    Ok(vec![y])
}

pub(super) fn spmv(run: &mut Run) -> Outputs {
    let (starts, columns, values, x) = sparse_inputs(run)?;
    let (stored, n) = (values.len(), x.len());
    run.start()?;
    let rows = starts.searchsorted_right(Expr::positions([stored])) - 1;
    let y = (&values * x.take(&columns)).segment_sum(rows, n).eval()?;
    run.stop()?;
    Ok(vec![y])
}
