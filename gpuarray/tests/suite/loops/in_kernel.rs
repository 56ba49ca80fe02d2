//! Loops whose elements, or short rows, depend only on themselves.

use super::{agrees, runs_as};
use crate::counting;
use gpuarray::prelude::*;
use gpuarray::{Edge, Error, Generator, Result, for_loop, scan, stack, while_loop, while_loop_with_limit};

const IN_KERNEL: &str = "in registers";

#[test]
fn a_loop_shares_its_kernel_with_what_surrounds_it() -> Result<()> {
    let x = counting([5, 8]);
    let result = for_loop(2..6, &x + 1, |t, y| 3 * y + t.cast::<i32>() * (&x - 1)) - &x;
    assert_eq!((result.explain()?.kernels(), result.explain()?.temporary_bytes()), (1, 0));
    let expected = (0..40).map(|x| (2..6).fold(x + 1, |y, t| 3 * y + t * (x - 1)) - x);
    assert_eq!(result.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

#[test]
fn another_number_of_steps_has_the_same_code() -> Result<()> {
    let x = counting([16]);
    let source =
        |steps| Ok::<_, Error>(for_loop(0..steps, x.expr(), |_, y| y * 3).explain()?.sources().collect::<String>());
    assert!([2, 7, 100_000].into_iter().all(|steps| source(steps).ok() == source(1).ok()));
    assert_eq!(for_loop(3..3, x.expr(), |_, y| y * 3).to_vec()?, x.to_vec()?);
    Ok(())
}

#[test]
fn short_rows_stay_in_registers() -> Result<()> {
    let (rows, table) = (counting([40, 3]), counting([7]));
    agrees(IN_KERNEL, 5, &rows, |_, s| {
        let [x, y, z] = [0, 1, 2].map(|k| s.at(s![.., k]));
        stack(1, [&y - &x, &x * &z, s.sum_axis(1).cast::<i32>() + y])
    })?;
    agrees(IN_KERNEL, 4, &rows, |t, s| {
        let moved = s.roll_axis(1, 1) + s.flip(1).shift(1, -1, Edge::Constant(2)) - s.max_axis(1).insert_axis(1);
        moved.with_slice(s![.., 1], table.take(s.at(s![.., 0]).abs() % 7) + table.take(t))
    })?;
    agrees(IN_KERNEL, 3, &counting([2, 40]), |_, s| s.flip(0) * 2 + s.at(s![0]))
}

#[test]
fn a_thread_may_reduce_over_what_does_not_change() -> Result<()> {
    let (x, sources) = (counting([100]), counting([40]));
    agrees(IN_KERNEL, 3, &x, |_, x| (x.insert_axis(1) - 2 * &sources).abs().min_axis(1) + x)
}

#[test]
fn states_of_other_shapes_each_take_their_own_kernel() -> Result<()> {
    let (a, b) = (counting([50]), counting([70]));
    let first = (a.expr(), b.expr(), Expr::from(1));
    let (a, b, n) = for_loop(0..3, first, |_, (a, b, n)| (a + &n, b * &n, n + 1)).eval()?;
    assert_eq!((a.to_vec()?[49], b.to_vec()?[69], n.item()?), (55, 414, 4));
    Ok(())
}

#[test]
fn loops_nest_in_one_kernel() -> Result<()> {
    let x = counting([40]);
    let halved = |n| while_loop(n, |n: Expr<'_, i32>| n.greater(5), |n| n / 2);
    runs_as(&for_loop(0..3, x.expr(), |_, n| halved(n * 7)), "1 kernel,")?;
    agrees(IN_KERNEL, 3, &x, |t, n| for_loop(0..2, halved(n * 7), |u, n| n + (&t * u).cast::<i32>()))
}

#[test]
fn each_part_of_a_row_stops_by_itself() -> Result<()> {
    let x = counting([40, 2]);
    let done = while_loop(x.expr(), |x| x.less(50), |x| &x + x.flip(1));
    runs_as(&done, IN_KERNEL)?;
    let pair = |mut p: [i32; 2]| {
        while p.iter().any(|&x| x < 50) {
            p = p.map(|x| if x < 50 { p[0] + p[1] } else { x });
        }
        p
    };
    assert_eq!(done.to_vec()?, Vec::from_iter((0..40).flat_map(|k| pair([2 * k, 2 * k + 1]))));
    Ok(())
}

#[test]
fn a_scan_reads_and_stacks_along_any_axis() -> Result<()> {
    let x = counting([19, 21]);
    for (axis, width) in [(0, 21), (1, 19), (-1, 19)] {
        let (last, sums) = scan(axis, &x * 2, Expr::full([width], 0), |sum, x| (&sum + &x, sum + x));
        assert_eq!(sums.explain()?.kernels(), 1);
        assert_eq!(sums.cast::<i64>().to_vec()?, (&x * 2).cumsum_axis(axis).to_vec()?);
        assert_eq!(last.cast::<i64>().to_vec()?, (&x * 2).sum_axis(axis).to_vec()?);
    }
    let mut y = x.copy()?;
    y.update(|y| scan(0, y.flip(0), Expr::full([21], 0), |before, row| (row, before)).1)?;
    assert_eq!(y.to_vec()?, x.expr().flip(0).shift(0, 1, Edge::Constant(0)).to_vec()?);
    Ok(())
}

#[test]
fn the_limit_is_exact() -> Result<()> {
    let count = |limit| while_loop_with_limit(limit, counting([3]).into(), |n: Expr<'_, i32>| n.less(10), |n| n + 1);
    assert_eq!(count(10).to_vec()?, [10; 3]);
    assert!(matches!(crate::refused(count(9).to_vec(), &["while_loop", "9 steps"]), Error::Limit { .. }));
    Ok(())
}

#[test]
fn a_draw_in_a_body_is_a_row_of_one_draw_for_all_steps() -> Result<()> {
    let mut random = Generator::new(3);
    let walk = for_loop(0..5, Expr::full([8], 0), |_, sum| sum + random.integers::<i64>([8], 0..100));
    assert_eq!(walk.to_vec()?, Generator::new(3).integers::<i64>([5, 8], 0..100).sum_axis(0).to_vec()?);
    assert_eq!(random.offset(), 40);
    Ok(())
}

#[test]
fn a_loop_for_each_element_is_one_loop_for_all() -> Result<()> {
    let (x, digits) = (counting([5, 8]), counting([3]));
    let (steps, sums) = gpuarray::map(&x, |x| {
        let first = (x.clone(), Expr::from(0), digits.expr());
        let (_, steps, row) = while_loop(first, |(n, ..)| n.greater(0), |(n, steps, row)| (n / 2, steps + 1, row * 2));
        (steps, scan(0, row, x, |sum, term| (&sum + term, sum)).1)
    });
    runs_as(&steps, "1 kernel,")?;
    let bits = |x: i32| 32 - x.leading_zeros() as i32;
    assert_eq!(steps.to_vec()?, Vec::from_iter((0..40).map(bits)));
    assert_eq!(sums.to_vec()?, Vec::from_iter((0..40).flat_map(|x| [x, x, x + (1 << bits(x))])));
    Ok(())
}

#[test]
fn two_while_loops_share_a_kernel() -> Result<()> {
    let x = Expr::from(counting([6])) + 1;
    let past = |bound: i32, factor: i32| while_loop(x.clone(), |y| y.less(bound), |y| y * factor);
    let both = past(10, 2) + past(5, 3);
    assert_eq!(both.explain()?.kernels(), 1);
    assert_eq!(both.to_vec()?, [16 + 9, 16 + 6, 12 + 9, 16 + 12, 10 + 5, 12 + 6]);
    Ok(())
}
