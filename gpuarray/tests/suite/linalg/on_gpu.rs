//! What only a GPU with cuBLAS shows.

use super::{METHODS, floats};
use crate::alone;
use gpuarray::prelude::*;
use gpuarray::{Complex, Matmul, Result, Scalar, bf16, cublas_version, f16};

#[test]
#[ignore = "needs a GPU"]
fn cublas_and_large_tiles_agree_in_every_dtype() -> Result<()> {
    fn agree<T: Scalar>(left: Expr<T>, right: Expr<T>) -> Result<()> {
        let (left, right) = (left.eval()?, right.eval()?);
        let [cublas, ours] = METHODS.map(|method| left.matmul_with(right.t(), method));
        let plans = format!("{}\n{}", cublas.explain()?, ours.explain()?);
        assert!(plans.contains("cuBLAS gemm") && plans.contains("matmul_tiles"), "{plans}");
        assert!(cublas.to_vec()? == ours.to_vec()?, "{left:?}: they differ\n{plans}", left = left.expr());
        Ok(())
    }
    println!("cuBLAS {:?}", cublas_version()?);
    let (a, b) = (floats(&[1601, 203]), floats(&[1555, 203]));
    agree(a.clone(), b.clone())?;
    agree(a.cast::<f16>(), b.cast::<f16>())?;
    // Before Ampere, cuBLAS has no `bf16`.
    if gpuarray::cuda_safe::Device::auto()?.compute_capability() >= (8, 0) {
        agree(a.cast::<bf16>(), b.cast::<bf16>())?;
    }
    agree(a.cast::<f64>(), b.cast::<f64>())?;
    agree(a.cast::<Complex<f32>>() * Complex::new(1.0f32, 2.0), b.cast::<Complex<f32>>() * Complex::new(3.0f32, 1.0))?;
    agree(a.cast::<Complex<f64>>() * Complex::new(1.0f64, 2.0), b.cast::<Complex<f64>>() * Complex::new(3.0f64, 1.0))?;
    let integers = a.cast::<i32>().matmul(b.t().cast::<i32>());
    assert!(integers.cast::<f32>().to_vec()? == a.matmul(b.t()).to_vec()?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn tf32_is_used_only_when_asked_for() -> Result<()> {
    let fine = 1.0 + 2f32.powi(-16);
    let (a, identity) = (GpuArray::full([1024, 1024], fine)?, GpuArray::eye(1024)?);
    for (method, expected) in [(Matmul::Full, fine), (Matmul::Tf32, 1.0), (Matmul::Full, fine), (Matmul::BuiltIn, fine)]
    {
        let product = a.matmul_with(&identity, method).eval()?;
        assert_eq!((product.min().item()?, product.max().item()?), (expected, expected), "{method:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn matrices_of_more_than_2_to_the_31_elements() -> Result<()> {
    alone(|_| {
        // Row i is i % 7 throughout, so any row of a product is known.
        let (rows, side) = ((1 << 25) + 64, 64);
        let row_values = Expr::indices([rows, side], 0) % 7;
        let (tall, ones) = (row_values.cast::<f16>().eval()?, GpuArray::<f16>::ones([side, side])?);
        for method in METHODS {
            let errors = tall.matmul_with(&ones, method).cast::<i64>() - &row_values * side as i64;
            assert_eq!(errors.abs().max().item()?, 0, "{method:?}");
        }
        drop(tall);

        // One length is past 2^31 here, and the last term of each sum counts.
        let depth = (1usize << 31) + 5;
        let marks = (Expr::positions([depth]) / (1 << 31)).cast::<u8>().eval()?;
        let sums = marks.broadcast([5, depth])?.matmul(marks.insert_axis(1)?.broadcast([depth, 5])?);
        assert_eq!(sums.to_vec()?, [5; 25]);
        Ok(())
    })
}
