//! Parts are checked when a matrix is made, but another library can write to them afterwards.

use super::product::Product;
use crate::dtype::DType;
use crate::expr::{ExprOp, Term};
use crate::{Expr, GpuArray, Result};

/// The emulator faults on an access out of bounds.
#[test]
fn kernels_stay_in_bounds_whatever_the_parts_hold() -> Result<()> {
    let ([rows, columns, entries], mut random) = ([2500, 64, 6400], fastrand::Rng::with_seed(1));
    let mut any = |len: usize| -> Vec<i64> {
        (0..len).map(|_| [random.i64(..), i64::MAX, i64::MIN, random.i64(-9..7000)][random.usize(..9).min(3)]).collect()
    };
    for (width, step) in [(1, None), (1, Some(1792)), (4, None), (4, Some(128))] {
        let (offsets, starts) = (GpuArray::from_slice(&any(rows + 1))?, GpuArray::from_shape_slice([40, 2], &any(80))?);
        let indices = GpuArray::from_slice(&any(entries).iter().map(|&index| index as i32).collect::<Vec<_>>())?;
        let (values, dense) = (GpuArray::<i32>::ones([entries])?, GpuArray::<i32>::ones([columns, width])?);
        let operands = [values.term(), dense.term(), offsets.term(), indices.term(), starts.term()];
        let product = Term::node(ExprOp::algorithm(Product { step }), DType::I32, &[rows, width], operands);
        assert_eq!(Expr::<i32>::new(product).to_vec()?.len(), rows * width);
    }
    Ok(())
}
