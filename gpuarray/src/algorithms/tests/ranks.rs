//! Selection and windows as they are planned for a large GPU.

use crate::algorithms::rank::split::Split;
use crate::dtype::DType;
use crate::eval::tests::{H100, plan_for};
use crate::expr::{ExprOp, Term};
use crate::{Edge, Expr, GpuArray, Result};

fn values(len: usize) -> Vec<i32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..len).map(|_| random.i32(..) >> random.u32(..32)).collect()
}

#[test]
fn a_row_in_more_parts_than_a_warp_has_lanes() -> Result<()> {
    plan_for(H100);
    let (host, length) = (values(2 * 90_002), 90_002);
    let x = GpuArray::from_shape_slice([2, length], &host)?;
    let (medians, partitioned, top) = (x.median_axis(1).to_vec()?, x.partition(777).to_vec()?, x.top_k(30).0.to_vec()?);
    for (number, row) in host.chunks(length).enumerate() {
        let (mut sorted, mut stable) = (row.to_vec(), row.to_vec());
        sorted.sort_unstable();
        stable.sort_by_key(|value| value.cmp(&sorted[777]));
        assert_eq!(medians[number], f64::from(sorted[length / 2 - 1]).midpoint(sorted[length / 2].into()));
        assert!(partitioned[number * length..][..length] == stable);
        assert!(top[number * 30..][..30].iter().eq(sorted.iter().rev().take(30)));
    }
    Ok(())
}

#[test]
fn a_thread_folds_each_of_many_windows() -> Result<()> {
    plan_for(H100);
    let host = values(40_000);
    let x = GpuArray::from_slice(&host)?;
    let maxima = x.windows([61]).max_axis(1);
    let plan = maxima.explain()?.to_string();
    assert!(plan.contains("map"), "{plan}");
    assert!(maxima.to_vec()?.iter().eq(host.windows(61).flat_map(|window| window.iter().max())));
    Ok(())
}

#[test]
fn small_windows_are_a_stencil() -> Result<()> {
    plan_for(H100);
    let (host, width) = (values(20 * 520), 520);
    let (x, w) = (GpuArray::from_shape_slice([20, width], &host)?, GpuArray::from_shape_slice([2, 3], &host[..6])?);
    let windows = x.pad([(0, 1), (0, 2)], Edge::Wrap).windows([2, 3]);
    let weighted = (&windows * &w).min_axes([-2, -1]);
    let least = |at: usize| {
        let tap = |k: usize| host[(at / width + k / 3) % 20 * width + (at + k % 3) % width].wrapping_mul(host[k]);
        (0..6).map(tap).min()
    };
    assert!(weighted.to_vec()?.into_iter().eq((0..host.len()).flat_map(least)));

    let image = GpuArray::<f32>::empty([600, 600])?;
    let (padded, weights) = (image.pad([(1, 1); 2], Edge::Nearest).windows([3, 3]), GpuArray::<f32>::empty([5, 5])?);
    let weighted = (image.windows([5, 5]) * &weights).sum_axes([-2, -1]);
    for stencil in [image.windows([7, 7]).mean_axes([-2, -1]), padded.max_axes([-2, -1]), weighted] {
        let plan = stencil.explain()?;
        assert!(plan.to_string().contains("strips") && plan.temporary_bytes() <= 4 * image.len(), "{plan}");
    }
    Ok(())
}

/// As when a graph on another thread writes to the row. The emulator faults on a write past the result.
#[test]
fn a_pivot_that_is_not_the_rows_own() -> Result<()> {
    let (row, pivot) = (GpuArray::<i32>::ones([3000])?, GpuArray::<i32>::zeros([])?);
    let node = Term::node(ExprOp::algorithm(Split::Largest), DType::I64, &[5], [row.term(), pivot.term()]);
    assert_eq!(Expr::<i64>::new(node).to_vec()?.len(), 5);
    Ok(())
}
