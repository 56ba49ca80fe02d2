//! Selection, against sorts on the host.

use super::{assert_same, draw, lines};
use crate::refused;
use gpuarray::prelude::*;
use gpuarray::{Function, Result, f16};
use std::cmp::Reverse;

/// Rows for each kernel: networks, a warp, a block with its row in registers and not, and rows in parts.
const SHAPES: [[usize; 2]; 8] = [[300, 1], [300, 6], [40, 25], [9, 101], [3, 1000], [2, 4099], [2, 9000], [1, 50_000]];

/// Few distinct values in one half, so that ranks fall among ties, and wide ones in the other.
fn integers(len: usize) -> Vec<i32> {
    draw(len, |random| if random.bool() { random.i32(-2..3) } else { random.i32(..) >> random.u32(..32) })
}

fn sorted<T: Ord + Clone>(row: &[T]) -> Vec<T> {
    let mut row = row.to_vec();
    row.sort();
    row
}

fn median(row: &[i32]) -> f64 {
    let row = sorted(row);
    (f64::from(row[(row.len() - 1) / 2]) + f64::from(row[row.len() / 2])) / 2.0
}

/// The indices of a row from its largest element down.
fn falling<T: Ord>(row: &[T]) -> Vec<i64> {
    let mut order: Vec<i64> = (0..row.len() as i64).collect();
    order.sort_by_key(|&at| Reverse(&row[at as usize]));
    order
}

#[test]
fn medians_and_quantiles_are_those_of_the_sorted_row() -> Result<()> {
    let fractions = [0.0, 0.25, 0.875, 1.0];
    for [rows, length] in SHAPES.into_iter().chain([[1, 140_000]]) {
        let host = integers(rows * length);
        let x = GpuArray::from_shape_slice([rows, length], &host)?;
        assert_same(&x.median_axis(1).to_vec()?, &host.chunks(length).map(median).collect::<Vec<_>>(), length);
        if ![6, 101, 50_000].contains(&length) {
            continue;
        }
        let quantile = |q: f64, row: &[i32]| {
            let (row, at) = (sorted(row), q * (length - 1) as f64);
            let [low, high] = [at.floor(), at.ceil()].map(|at| f64::from(row[at as usize]));
            low + (high - low) * at.fract()
        };
        let expected: Vec<f64> =
            fractions.iter().flat_map(|&q| host.chunks(length).map(move |row| quantile(q, row))).collect();
        assert_same(&x.quantiles_axis(1, fractions).to_vec()?, &expected, length);
    }
    Ok(())
}

#[test]
fn the_next_rank_can_lie_far_from_the_first() -> Result<()> {
    for length in [5000, 40_000] {
        let x = (Expr::positions([length]) % 2).equal(0).select(-3.0e30f32, 1.0e-30).eval()?;
        assert_eq!(x.median().item()?, -1.5e30);
        assert_eq!(x.quantiles([0.25, 0.75]).to_vec()?, [-3.0e30, 1.0e-30]);
        let spoiled = x.with_slice(s![length - 2], f32::NAN);
        assert!(spoiled.median().item()?.is_nan());
        assert_eq!(spoiled.nanmedian().item()?, 1.0e-30);
    }
    Ok(())
}

#[test]
fn medians_take_any_axes_of_any_view_with_no_copy() -> Result<()> {
    let shape = [6, 25, 70];
    let host = integers(shape.iter().product());
    let x = GpuArray::from_shape_slice(shape, &host)?;
    for axis in 0..3 {
        let expected: Vec<f64> =
            lines(&shape, axis).map(|line| median(&line.iter().map(|&at| host[at]).collect::<Vec<_>>())).collect();
        assert_same(&x.flip(axis as isize)?.median_axis(axis as isize).to_vec()?, &expected, axis);
    }
    let expected = x.permute([1, 0, 2])?.to_vec()?.chunks(6 * 70).map(median).collect::<Vec<_>>();
    assert_same(&x.median_axes([2, 0]).to_vec()?, &expected, "two axes");
    assert_eq!(x.t().median().item()?, median(&host));
    assert_eq!(x.median_axes([]).to_vec()?, x.cast::<f64>().to_vec()?);

    let columns = x.cast::<f32>().eval()?;
    let plan = columns.median_axis(1).explain()?;
    assert_eq!((plan.kernels(), plan.temporary_bytes()), (1, 0), "{plan}");
    Ok(())
}

#[test]
fn long_rows_in_runs_need_no_copy() -> Result<()> {
    let x = GpuArray::from_shape_slice([200, 210], &integers(200 * 210))?;
    let part = x.slice(s![.., 3..;-1])?.t();
    assert_eq!(part.median().item()?, median(&part.to_vec()?));
    assert!(part.median().explain()?.temporary_bytes() < 20_000);
    Ok(())
}

#[test]
fn top_k_is_the_start_of_a_stable_descending_sort() -> Result<()> {
    // The last three are thinned to chunks: with a rest, twice, and with ties alone.
    let cases = [
        ([300, 6], 2),
        ([9, 101], 101),
        ([9, 101], 40),
        ([2, 4099], 1),
        ([1, 50_000], 20_000),
        ([3, 9001], 10),
        ([1, 300_000], 70),
        ([2, 9216], 7),
    ];
    for ([rows, length], k) in cases {
        let host: Vec<i32> =
            integers(rows * length).iter().map(|&x| if length == 9216 { x.signum() } else { x }).collect();
        let (values, indices) = GpuArray::from_shape_slice([rows, length], &host)?.top_k(k).eval()?;
        let expected: Vec<i64> = host.chunks(length).flat_map(|row| falling(row).into_iter().take(k)).collect();
        assert_same(&indices.to_vec()?, &expected, (length, k));
        let taken: Vec<i32> = expected.iter().enumerate().map(|(n, &at)| host[n / k * length + at as usize]).collect();
        assert_same(&values.to_vec()?, &taken, (length, k));
    }
    Ok(())
}

#[test]
fn top_k_of_floats_puts_nan_first_along_any_axis() -> Result<()> {
    let mut host = vec![f32::NEG_INFINITY; 2 * 9000];
    (host[2 * 8999], host[2 * 77], host[2 * 500], host[2 * 40 + 1], host[2 * 3 + 1]) =
        (f32::NAN, -f32::NAN, 2.0, 0.0, -0.0);
    let x = GpuArray::from_shape_slice([9000, 2], &host)?;
    assert_eq!(x.top_k_axis(0, 4).1.to_vec()?, [77, 3, 8999, 40, 500, 0, 0, 1]);
    Ok(())
}

#[test]
fn partitions_are_stable() -> Result<()> {
    for [rows, length] in [[300, 6], [9, 101], [2, 4099], [1, 50_000], [1, 140_000]] {
        let (host, rank) = (integers(rows * length), length / 2);
        let order = |row: &[i32]| {
            let (pivot, mut order) = (sorted(row)[rank], (0..length as i64).collect::<Vec<_>>());
            order.sort_by_key(|&at| row[at as usize].cmp(&pivot));
            order
        };
        let x = GpuArray::from_shape_slice([rows, length], &host)?;
        assert_same(&x.argpartition(rank).to_vec()?, &host.chunks(length).flat_map(order).collect::<Vec<_>>(), length);
        let pivots: Vec<i32> = host.chunks(length).map(|row| sorted(row)[rank]).collect();
        assert_same(&x.t().partition_axis(0, rank).slice(s![rank, ..]).to_vec()?, &pivots, length);
    }
    Ok(())
}

#[test]
fn descending_and_paired_sorts_are_stable() -> Result<()> {
    for [rows, length] in [[5, 700], [2, 9001], [1, 70_000]] {
        let host: Vec<i16> = draw(rows * length, |random| {
            [i16::MIN, random.i16(..) >> random.u32(..16)][usize::from(random.u8(..) > 9)]
        });
        let x = GpuArray::from_shape_slice([rows, length], &host)?;
        assert_same(
            &x.argsort_descending().to_vec()?,
            &host.chunks(length).flat_map(falling).collect::<Vec<_>>(),
            length,
        );
        let (values, indices) = x.sort_with_indices().eval()?;
        assert_same(&values.to_vec()?, &host.chunks(length).flat_map(sorted).collect::<Vec<_>>(), length);
        assert_same(&indices.to_vec()?, &x.argsort().to_vec()?, length);
    }
    let x = GpuArray::from_slice(&[f32::NEG_INFINITY, 1.0, f32::NAN].repeat(100))?;
    assert_eq!(x.sort_descending().slice(s![100..]).to_vec()?, [[1.0; 100], [f32::NEG_INFINITY; 100]].concat());
    assert_eq!(x.sort_with_indices().explain()?.kernels(), 1);
    Ok(())
}

#[test]
fn empty_shapes_symbolic_inputs_and_mistakes() -> Result<()> {
    let (none, x) = (GpuArray::<f32>::zeros([0, 5])?, GpuArray::from_slice(&[4, 1, 3, 2, 9, 8])?);
    assert_eq!(none.median_axis(1).eval()?.shape(), [0]);
    assert!(none.median_axis(0).is_nan().all().item()? && none.nanquantile(0.3).item()?.is_nan());
    assert_eq!(none.top_k(2).1.eval()?.shape(), [0, 2]);
    assert_eq!(none.partition(4).eval()?.shape(), [0, 5]);
    assert_eq!(none.sort_with_indices().eval()?.1.shape(), [0, 5]);
    assert_eq!(none.unique_all()?.inverse.shape(), [0, 5]);
    assert_eq!((x.top_k(0).0.eval()?.shape(), x.quantiles([]).eval()?.shape()), (&[0][..], &[0][..]));
    assert_eq!(x.isin(Expr::full([0], 1)).to_vec()?, [false; 6]);

    let summary = Function::new(|x: Expr<'static, i32>| (x.median(), x.top_k(2).0, x.sort_with_indices().1))?;
    let (median, top, order) = summary.call(&x)?;
    assert_eq!((median.item()?, top.to_vec()?, order.to_vec()?), (3.5, vec![9, 8], vec![1, 3, 2, 0, 5, 4]));

    refused(x.top_k(7).0.eval(), &["top_k", "6 elements", "7"]);
    refused(x.partition(6).eval(), &["partition", "rank 6"]);
    refused(x.sum().top_k(1).1.eval(), &["top_k", "axis"]);
    refused(x.median_axis(1).eval(), &["median_axis", "axis 1"]);
    refused(x.lexsort().eval(), &["lexsort", "[6]"]);
    for q in [-0.1, 1.5, f64::NAN] {
        refused(x.quantile(q).eval(), &["quantile", "between 0 and 1"]);
    }
    Ok(())
}

#[test]
#[ignore = "compiles many kernels"]
fn every_width_of_key_and_every_network() -> Result<()> {
    for [rows, length] in SHAPES.into_iter().chain([[1, 1_000_001], [600, 8200]]) {
        let host: Vec<i32> = draw(rows * length, |random| random.i32(-128..128));
        let (x, expected) = (GpuArray::from_shape_slice([rows, length], &host)?, host.chunks(length).map(median));
        let top: Vec<i64> = host.chunks(length).flat_map(|row| falling(row).into_iter().take(length.min(5))).collect();
        let expected: Vec<f64> = expected.collect();
        macro_rules! each {
            ($($t:ty),*) => {$(
                assert_same(&x.cast::<$t>().median_axis(1).cast::<f64>().to_vec()?, &expected, (stringify!($t), length));
                assert_same(&x.cast::<$t>().top_k(length.min(5)).1.to_vec()?, &top, (stringify!($t), length));
            )*};
        }
        each!(i8, f16, f32, f64, i64);
        assert_same(&x.quantile_axis(1, 0.5).to_vec()?, &expected, length);
        let (values, indices) = x.sort_with_indices().eval()?;
        assert!(values.equal(x.sort()).all().item()? && indices.equal(x.argsort()).all().item()?, "{length}");
    }
    for length in 1..=66 {
        let host = integers(200 * length);
        let x = GpuArray::from_shape_slice([200, length], &host)?;
        assert_same(&x.median_axis(1).to_vec()?, &host.chunks(length).map(median).collect::<Vec<_>>(), length);
    }
    Ok(())
}

/// Each kernel on a few blocks, which is quick enough for compute-sanitizer.
#[test]
fn sanitizer_tour() -> Result<()> {
    for [rows, length] in [[300, 6], [9, 100], [2, 4100], [2, 9000], [1, 40_000]] {
        // Each row counts down to 0.
        let x = (length as i64 - 1 - Expr::indices([rows, length], 1)).cast::<i32>().eval()?;
        assert_eq!(x.median_axis(1).to_vec()?, vec![(length - 1) as f64 / 2.0; rows]);
        assert_eq!(x.argpartition(1).slice(s![.., 1]).to_vec()?, vec![length as i64 - 2; rows]);
    }
    Ok(())
}
