//! An operation that returns `x + y` and `x - y` from one launch.

use cuda_safe::{Launch, SourceModule};
use gpuarray::prelude::*;
use gpuarray::{Error, Op, OpCall};

const SOURCE: &str = "
__global__ void butterfly(const float *x, const float *y, float *sum, float *difference, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) {
        sum[i] = x[i] + y[i];
        difference[i] = x[i] - y[i];
    }
}";

fn rule(shapes: &[&[usize]]) -> gpuarray::Result<OpCall> {
    if shapes[0] != shapes[1] {
        return Err(Error::shape(format!("butterfly: the shapes {shapes:?} differ")));
    }
    let n: usize = shapes[0].iter().product();
    Ok(OpCall::new(Launch::for_elements(n)).output(shapes[0]).output(shapes[0]).args(n))
}

fn main() -> gpuarray::Result<()> {
    let kernel = SourceModule::new(SOURCE)?.kernel("butterfly")?;
    // SAFETY: it touches the first `n` elements of each array, and the rule sees that each has that many.
    let butterfly = unsafe { Op::<(f32, f32), (f32, f32)>::new(kernel, rule) };

    let (x, y) = (GpuArray::from_slice(&[5.0, 7.0])?, GpuArray::from_slice(&[1.0, 2.0])?);
    assert_eq!(butterfly.apply((&x, &y)).explain()?.kernels(), 1);
    let (sum, difference) = butterfly.apply((&x, &y)).eval()?;
    assert_eq!((sum.to_vec()?, difference.to_vec()?), (vec![6.0, 9.0], vec![4.0, 5.0]));
    Ok(())
}
