//! Kernels from lines of C.

mod elementwise;
mod folds;
mod mistakes;

use gpuarray::prelude::*;
use gpuarray::{Element, ElementwiseKernel, ReductionKernel, Result, ScanKernel};

fn elementwise(preamble: &str, parameters: &str, operation: &str) -> Result<ElementwiseKernel> {
    // SAFETY: the texts in this module keep to their arrays, and write each element from one thread or with atomics.
    unsafe { ElementwiseKernel::with_preamble(preamble, parameters, operation) }
}

fn reduction<T: Element>(preamble: &str, [parameters, map, combine, neutral]: [&str; 4]) -> Result<ReductionKernel<T>> {
    // SAFETY: as above.
    unsafe { ReductionKernel::with_preamble(preamble, parameters, map, combine, neutral) }
}

fn scan<T: Element>(preamble: &str, [parameters, map, combine, neutral]: [&str; 4]) -> Result<ScanKernel<T>> {
    // SAFETY: as above.
    unsafe { ScanKernel::with_preamble(preamble, parameters, map, combine, neutral) }
}

fn axpy() -> Result<ElementwiseKernel> {
    elementwise("", "int a, const int *x, int *y", "y[i] += a * x[i]")
}

fn dot() -> Result<ReductionKernel<i64>> {
    reduction("", ["const int *x, const int *y", "(int64_t)x[i] * y[i]", "a + b", "0"])
}

fn running_sum() -> Result<ScanKernel<i64>> {
    scan("", ["const int *x", "x[i]", "a + b", "0"])
}

/// 0, 1, 2 and so on, in row-major order.
fn ramp(shape: &[usize]) -> Result<GpuArray<i32>> {
    GpuArray::from_shape_slice(shape, &(0..shape.iter().product::<usize>() as i32).collect::<Vec<_>>())
}

#[test]
fn sanitizer_tour() -> Result<()> {
    let (x, mut y) = (ramp(&[101, 103])?, GpuArray::<i32>::zeros([101, 103])?);
    let last = x.len() as i64 - 1;
    axpy()?.call((2, &x, &mut y))?;
    axpy()?.call((-1, x.t(), y.t_mut()))?;
    assert_eq!(dot()?.call((&x, &y))?.item()?, last * (last + 1) * (2 * last + 1) / 6);
    assert_eq!(running_sum()?.call(&y)?.slice(s![-1])?.item()?, last * (last + 1) / 2);
    Ok(())
}
