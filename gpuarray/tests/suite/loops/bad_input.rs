//! Loops that are refused, and loops at the edges of what is allowed.

use super::runs_as;
use crate::{counting, refused};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Generator, Result, concatenate, for_loop, scan, while_loop, while_loop_with_limit};

#[test]
fn a_state_keeps_its_shape() {
    let x = counting([4]);
    let grown = for_loop(0..3, (x.expr(), Expr::from(0)), |_, (x, total)| (x.clone(), total + x));
    assert!(matches!(refused(grown.0.eval(), &["for_loop", "state 1", "[]", "[4]"]), Error::Shape { .. }));
    refused(for_loop(0..0, x.expr(), |_, x| concatenate(0, [&x, &x])).eval(), &["for_loop", "[4]", "[8]"]);
    refused(while_loop(x.expr(), |x| x.less(0), |x| x.max()).eval(), &["while_loop", "state 0"]);
    refused(scan(0, &x, x.expr(), |s, x| (s.insert_axis(0), x)).1.eval(), &["scan", "[1, 4]"]);

    let function = Function::new(|(x, y): (Expr<'static, i32>, Expr<'static, i32>)| for_loop(0..2, x, |_, x| x + &y));
    refused(function.unwrap().call((1, &x)), &["for_loop", "state 0"]);
}

#[test]
fn a_condition_broadcasts_to_each_state() {
    let (x, rows) = (counting([4]), counting([3, 4]));
    let looped = while_loop((rows.expr(), x.expr()), |(rows, _)| rows.less(0), |state| state);
    refused(looped.0.eval(), &["while_loop", "condition", "[3, 4]", "[4]", "state 1"]);
    refused(while_loop(rows.expr(), |rows| rows.sum_axis(1).less(0), |rows| rows).eval(), &["condition", "[3]"]);
    refused(while_loop((x.expr(), Expr::from(0)), |(x, _)| x.less(0), |state| state).0.eval(), &["condition", "[]"]);
    let mut random = Generator::new(1);
    refused(while_loop(x.expr(), |_| random.uniform::<f32>([4]).less(0.5), |x| x).eval(), &["condition", "draw"]);
}

#[test]
fn lists_keep_their_lengths() {
    let x = counting([4]);
    for len in [0, 1, 3] {
        let looped = for_loop(0..2, vec![x.expr(); 2], |_, list| vec![list[0].clone(); len]);
        refused(looped.eval(), &["for_loop", "2", &len.to_string()]);
    }
    let moved = while_loop((vec![x.expr()], vec![x.expr(); 2]), |_| false.into(), |(a, b)| (b, a));
    refused(moved.eval(), &["while_loop"]);
    let none: Vec<Expr<'_, i32>> = Vec::new();
    refused(scan(0, none.clone(), x.expr(), |s, _| (s, ())).0.eval(), &["scan", "no input"]);
    refused(scan(0, &x, none, |_, x| (vec![x.clone()], x)).1.eval(), &["scan", "0", "1"]);
}

#[test]
fn the_inputs_of_a_scan_share_its_axis() {
    let (a, b) = (counting([3, 4]), counting([4, 4]));
    refused(scan(0, (&a, &b), (), |(), (a, b)| ((), a + b)).1.eval(), &["scan", "[4, 4]", "3 steps"]);
    refused(scan(2, &a, (), |(), a| ((), a)).1.eval(), &["scan", "axis 2"]);
    refused(scan(0, 5, (), |(), a: Expr<'_, i32>| ((), a)).1.eval(), &["scan", "axis 0"]);
    refused(scan(1, &a, (), |(), a| ((), a.sum())).1.eval(), &["scan", "axis 1"]);
}

#[test]
fn a_state_has_no_value_outside_what_its_closure_returns() {
    let (x, mut escaped) = (counting([4]), Vec::new());
    let looped = for_loop(0..2, x.expr(), |step, x| {
        refused(step.item(), &["loop", "closure"]);
        refused(x.filter(x.greater(1)), &["loop", "closure"]);
        escaped.push(x.clone());
        x + 1
    });
    refused((&looped + &escaped[0]).eval(), &["loop", "closure"]);
    refused(for_loop(0..2, x.expr(), |_, x| x + &escaped[0]).eval(), &["loop", "closure"]);
    let leaked = for_loop(0..2, x.expr(), |_, x| {
        let _ = for_loop(0..2, x.clone(), |_, inner| std::mem::replace(&mut escaped[0], inner));
        x + &escaped[0]
    });
    refused(leaked.eval(), &["loop", "closure"]);
}

#[test]
fn an_error_in_a_part_is_that_of_the_loop() {
    let (x, y) = (counting([4]), counting([5]));
    refused(for_loop(0..2, &x + &y, |_, x| x).eval(), &["[4]", "[5]"]);
    refused(for_loop(0..2, x.expr(), |_, x| x + &y).eval(), &["[4]", "[5]"]);
    refused(while_loop(x.expr(), |x| x.less(&y), |x| x).eval(), &["[4]", "[5]"]);
}

#[test]
fn a_bad_index_at_any_step_is_reported() -> Result<()> {
    let (x, table) = (counting([50]), counting([4]));
    for (means, is_coupled) in [("in registers", false), ("replayed", true)] {
        let looped =
            |steps| for_loop(0..steps, x.expr(), |t, x| table.take(t) + if is_coupled { x.flip(0) } else { x });
        runs_as(&looped(4), means)?;
        assert_eq!(looped(4).to_vec()?[0], 6);
        assert!(matches!(looped(5).to_vec(), Err(Error::Index { .. })));
    }
    // A thread that has left its loop reads nothing more.
    let walked = while_loop(counting([4]).into(), |at: Expr<'_, i32>| at.less(4), |at| table.take(at) + 1);
    assert_eq!(walked.to_vec()?, [4; 4]);
    Ok(())
}

#[test]
fn empty_arrays_and_no_steps() -> Result<()> {
    let (x, empty) = (counting([3]), counting([0, 3]));
    #[allow(clippy::reversed_empty_ranges)]
    for steps in [0..0, 5..2] {
        assert_eq!(for_loop(steps, x.expr(), |_, x| x.sort() + 1).to_vec()?, [0, 1, 2]);
    }
    assert_eq!(for_loop(0..3, empty.expr(), |_, x| x.flip(0) + 1).eval()?.shape(), [0, 3]);
    assert_eq!(while_loop(empty.expr(), |x| x.less(1), |x| x).eval()?.shape(), [0, 3]);
    let (_, y) =
        for_loop(0..3, (empty.expr(), x.expr()), |_, (e, x)| (&e + &x, x + e.sum().cast::<i32>() + 1)).eval()?;
    assert_eq!(y.to_vec()?, [3, 4, 5]);
    let (_, n) = while_loop((empty.expr(), Expr::from(0)), |(_, n)| n.less(2), |(e, n)| (e, n + 1));
    assert_eq!(n.item()?, 2);

    let (last, all) = scan(0, &empty, x.expr(), |s, row| (&s + &row, s)).eval()?;
    assert_eq!((last.to_vec()?, all.shape()), (vec![0, 1, 2], &[0, 3][..]));
    let (count, all) = scan(1, &empty, Expr::from(0), |n, column| (&n + 1, column + n)).eval()?;
    assert_eq!((count.item()?, all.shape()), (3, &[0, 3][..]));
    assert_eq!(scan(0, &x, (), |(), x| ((), 2 * x)).1.to_vec()?, [0, 2, 4]);
    Ok(())
}

#[test]
fn huge_counts() -> Result<()> {
    let x = counting([50]);
    refused(for_loop(0..usize::MAX, x.expr(), |_, x| x).eval(), &["for_loop", "limit"]);
    refused(for_loop(usize::MAX - 1..usize::MAX, x.expr(), |t, x| x + t.cast::<i32>()).eval(), &["for_loop", "i64"]);
    refused(while_loop_with_limit(usize::MAX, x.expr(), |x| x.less(0), |x| x).eval(), &["while_loop", "limit"]);
    let mut random = Generator::new(1);
    refused(for_loop(0..1 << 58, x.expr(), |_, x| x + random.integers::<i32>([50], ..)).eval(), &["draws", "limit"]);
    refused(scan(0, Expr::full([1 << 58], 0u8), (), |(), t| ((), t.cast::<i32>() + &x)).1.eval(), &["scan"]);

    let far = for_loop(1 << 62..(1 << 62) + 2, Expr::from(0i64), |t, sum| sum + (t >> 61));
    assert_eq!(far.item()?, 4);
    assert_eq!(while_loop_with_limit(1 << 59, x.expr(), |x| x.less(60), |x| x + 1).to_vec()?, [60; 50]);
    assert_eq!(while_loop_with_limit(1 << 59, x.expr(), |x| x.max().less(60), |x| x + 1).max().item()?, 60);
    // Planning takes no time for each step.
    runs_as(&for_loop(0..1 << 59, x.expr(), |_, x| for_loop(0..1 << 59, x, |_, x| x.flip(0) + 1)), "replayed")?;
    runs_as(&for_loop(0..1 << 59, x.expr(), |_, x| for_loop(0..1 << 59, x, |_, x| x + 1)), "in registers")
}

#[test]
fn the_limit_of_an_inner_loop_is_reported() -> Result<()> {
    let x = counting([50]);
    let each = for_loop(0..2, x.expr(), |_, x| while_loop_with_limit(3, x, |x| x.less(10), |x| x + 1));
    let whole = for_loop(0..2, x.expr(), |_, x| while_loop_with_limit(3, x, |x| x.min().less(10), |x| x + 1));
    for looped in [each, whole] {
        assert!(matches!(refused((&looped.eval()? + 1).sum().item(), &["3 steps"]), Error::Limit { .. }));
    }
    Ok(())
}

#[test]
fn deep_nests_and_long_steps() -> Result<()> {
    fn nested(depth: usize, x: Expr<'_, i32>) -> Expr<'_, i32> {
        if depth == 0 { x + 1 } else { for_loop(0..1 + usize::from(depth < 3), x, |_, x| nested(depth - 1, x)) }
    }
    let x = counting([3]);
    assert_eq!(nested(12, x.expr()).to_vec()?, [4, 5, 6]);
    let long = for_loop(0..2, x.expr(), |_, x| (0..3000).fold(x, |x, _| x + 1));
    runs_as(&long, "too large for one kernel")?;
    let many = for_loop(0..2, vec![x.expr(); 100], |_, list| list.iter().rev().map(|x| x + &list[0]).collect());
    assert!(many.explain()?.kernels() > 0);
    Ok(())
}
