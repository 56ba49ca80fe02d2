//! An operation that multiplies two matrices element by element, with a rule that refuses unequal shapes.

use cuda_safe::{Launch, SourceModule};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Op, OpCall};

type Input = Expr<'static, f32>;

const SOURCE: &str = "
__global__ void multiply(const float *x, const float *y, float *product, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) product[i] = x[i] * y[i];
}";

fn rule(shapes: &[&[usize]]) -> gpuarray::Result<OpCall> {
    if shapes[0] != shapes[1] {
        return Err(Error::shape(format!("multiply: the shapes {shapes:?} differ")));
    }
    let n: usize = shapes[0].iter().product();
    Ok(OpCall::new(Launch::for_elements(n)).output(shapes[0]).args(n))
}

fn main() -> gpuarray::Result<()> {
    // SAFETY: it touches the first `n` elements of each array, and the rule sees that each has that many.
    let multiply = unsafe { Op::<(f32, f32), f32>::new(SourceModule::new(SOURCE)?.kernel("multiply")?, rule) };
    let product = Function::new(|(x, y): (Input, Input)| multiply.apply((x, y)))?;

    let x = GpuArray::from_shape_slice([2, 2], &[1.0, 2.0, 3.0, 4.0])?;
    let y = GpuArray::from_shape_slice([2, 2], &[5.0, 6.0, 7.0, 8.0])?;
    assert_eq!(product.call((&x, &y))?.to_vec()?, [5.0, 12.0, 21.0, 32.0]);

    let error = product.call((&x, &[1.0, 2.0, 3.0])).expect_err("the shapes differ");
    assert_eq!(error.to_string(), "multiply: the shapes [[2, 2], [3]] differ");
    Ok(())
}
