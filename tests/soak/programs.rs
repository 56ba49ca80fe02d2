//! The jobs of whole programs: loops by each means, batches, transforms, solvers, gradients and kernels in Rust.

use crate::work::{Case, Work};
use cuda_safe::{Error, InOut, Launch, Result, batch, device, kernel, thread};
use gpuarray::{Apply, Csr, Edge, for_loop, prelude::*, while_loop, while_loop_with_limit};

/// Each length of a transform, and each order of a matrix, has kernels of its own.
const SIDE: usize = 16;

#[device]
fn twice_plus(value: i32, amount: i32) -> i32 {
    2 * value + amount
}

#[kernel]
fn add_at(values: &mut [i32], amount: i32, len: usize) {
    let i = thread::index();
    if i < len {
        values[i] += amount;
    }
}

impl Case {
    fn corner(&self) -> Result<GpuArray<f64>> {
        let values: Vec<f64> = self.values[..SIDE * SIDE].iter().map(|&value| value.into()).collect();
        GpuArray::from_shape_slice([SIDE, SIDE], &values)
    }
}

fn is_close(a: &GpuArray<f64>, b: &GpuArray<f64>) -> Result<bool> {
    Ok(a.to_vec()?.iter().zip(b.to_vec()?).all(|(a, b)| (a - b).abs() < 1e-9))
}

impl Work {
    pub(crate) fn counted_loops(&self, case: &Case) -> Result<()> {
        let (x, rows) = (case.array()?, case.shape[0]);
        assert_eq!(for_loop(0..5, x.expr(), |_, x| x + case.amount).to_vec()?, case.plus(5));
        // A stencil, which a GPU runs several steps to a pass, and then a step that only launches can run.
        let rolled = for_loop(0..rows, x.expr(), |_, x| x.shift(0, 1, Edge::Wrap) + case.amount);
        assert_eq!(rolled.to_vec()?, case.plus(rows as i32));
        assert_eq!(for_loop(0..12, x.expr(), |_, x| x.flip(1) + case.amount).to_vec()?, case.plus(12));
        Ok(())
    }

    pub(crate) fn conditional_loops(&self, case: &Case) -> Result<()> {
        let x = case.array()?;
        let first = || (x.expr(), Expr::from(0));
        let (last, _) = while_loop(first(), |(_, k)| k.less(6), |(x, k)| (x.flip(1) + case.amount, k + 1));
        assert_eq!(last.to_vec()?, case.plus(6));
        let (cut_short, _) =
            while_loop_with_limit(4, first(), |(_, k)| k.less(6), |(x, k)| (x.flip(1) + case.amount, k + 1));
        assert!(matches!(cut_short.to_vec(), Err(Error::Limit { .. })));
        Ok(())
    }

    pub(crate) fn batched(&self, case: &Case) -> Result<()> {
        let mut x = case.array()?;
        batch(|| (0..40).try_for_each(|_| x.update(|x| x + case.amount)))?;
        assert_eq!(x.to_vec()?, case.plus(40));
        Ok(())
    }

    pub(crate) fn transform(&self, case: &Case) -> Result<()> {
        let x = case.corner()?;
        assert!(is_close(&x.rfft().eval()?.irfft(SIDE).eval()?, &x)?);
        if !self.context().device().is_cpu() {
            // Too long for one pass, so cuFFT takes it where it is installed.
            let ones = GpuArray::<f32>::ones([2, 1 << 15])?;
            assert_eq!(ones.rfft().to_vec()?[0].re, 32768.0);
        }
        Ok(())
    }

    pub(crate) fn solve_and_differentiate(&self, case: &Case) -> Result<()> {
        let x = case.corner()?;
        let dominant = (&x + 100.0 * SIDE as f64 * GpuArray::<f64>::eye(SIDE)?.expr()).eval()?;
        let solved = dominant.solve(&x).eval()?;
        assert!(is_close(&Csr::from_dense(&dominant)?.matmul(&solved).eval()?, &x)?);
        assert!(is_close(&(0.5 * x.square().sum()).grad(&x).eval()?, &x)?);
        Ok(())
    }

    pub(crate) fn rust_kernels(&self, case: &Case) -> Result<()> {
        let (mut values, len) = (case.values.clone(), case.values.len());
        add_at.launch(&Launch::for_elements(len), (InOut(&mut values), case.amount, len))?;
        assert_eq!(values, case.plus(1));
        let past_the_end = add_at.launch(&Launch::for_elements(len + 1), (InOut(&mut values), 0, len + 1));
        assert!(matches!(past_the_end, Err(Error::Index { .. })));
        let x = case.array()?;
        assert_eq!((twice_plus::apply((&x, case.amount)) - &x).to_vec()?, case.plus(1));
        Ok(())
    }
}
