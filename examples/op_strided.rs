//! An operation that reads a matrix in any layout, so that no view is copied for it.

use cuda_safe::{Launch, SourceModule};
use gpuarray::prelude::*;
use gpuarray::{Error, Op, OpCall};

const SOURCE: &str = "
__global__ void twice(const float *x, long long down, long long across, float *y, long long rows, long long columns) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i < rows * columns) y[i] = 2 * x[i / columns * down + i % columns * across];
}";

fn rule(shapes: &[&[usize]]) -> gpuarray::Result<OpCall> {
    let &[rows, columns] = shapes[0] else {
        return Err(Error::shape(format!("twice: shape {:?} is not a matrix", shapes[0])));
    };
    let call = OpCall::new(Launch::for_elements(rows * columns)).strided(0);
    Ok(call.output([rows, columns]).args((rows as i64, columns as i64)))
}

fn main() -> gpuarray::Result<()> {
    // SAFETY: it follows the strides of `x` inside its shape, and writes each element of `y`.
    let twice = unsafe { Op::<f32, f32>::new(SourceModule::new(SOURCE)?.kernel("twice")?, rule) };
    let x = GpuArray::from_shape_slice([2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    for (view, expected) in [
        (x.t(), &[2.0, 8.0, 4.0, 10.0, 6.0, 12.0][..]),
        (x.slice(s![..;-1, ..;2])?, &[8.0, 12.0, 2.0, 6.0]),
        (x.slice(s![0, 1..])?.broadcast([2, 2])?, &[4.0, 6.0, 4.0, 6.0]),
    ] {
        let doubled = twice.apply(view);
        let plan = doubled.explain()?;
        assert_eq!((plan.kernels(), plan.temporary_bytes()), (1, 0));
        assert_eq!(doubled.to_vec()?, expected);
    }
    Ok(())
}
