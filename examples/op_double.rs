//! A kernel of one's own that doubles a matrix, as a node in an expression and in a function.

use cuda_safe::{Launch, SourceModule};
use gpuarray::prelude::*;
use gpuarray::{Function, Op, OpCall};

const SOURCE: &str = "
__global__ void twice(const float *x, float *y, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
}";

fn rule(shapes: &[&[usize]]) -> gpuarray::Result<OpCall> {
    let n: usize = shapes[0].iter().product();
    Ok(OpCall::new(Launch::for_elements(n)).output(shapes[0]).args(n))
}

fn main() -> gpuarray::Result<()> {
    // SAFETY: it touches the first `n` elements of each array, which has that many.
    let twice = unsafe { Op::<f32, f32>::new(SourceModule::new(SOURCE)?.kernel("twice")?, rule) };
    let x = GpuArray::from_shape_slice([2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    assert_eq!(twice.apply(&x).to_vec()?, [2.0, 4.0, 6.0, 8.0, 10.0, 12.0]);

    let row_sums = Function::new(|x: Expr<'static, f32>| twice.apply(x + 1.0).sum_axis(1))?;
    assert_eq!(row_sums.call(&x)?.to_vec()?, [18.0, 36.0]);
    assert_eq!(row_sums.call(x.t())?.to_vec()?, [14.0, 18.0, 22.0]);
    Ok(())
}
