//! Loops whose steps are launches of their own.

use super::{agrees, runs_as};
use crate::counting;
use gpuarray::cuda_safe::{Context, Graph, Stream};
use gpuarray::prelude::*;
use gpuarray::{Error, Function, Result, for_loop, scan, while_loop, while_loop_with_limit};

const REPLAYED: &str = "replayed as graphs";

fn has_conditional_nodes() -> Result<bool> {
    Ok(Context::current()?.device().driver_version() >= (12, 4))
}

#[test]
fn a_state_whose_elements_depend_on_one_another_takes_launches() -> Result<()> {
    let x = counting([40, 40]);
    for steps in [1, 2, 41] {
        agrees(REPLAYED, steps, &x, |_, x| x.t() + 3 * x)?;
    }
    agrees(REPLAYED, 40, &x, |k, p| p.maximum(p.take_axis(1, &k).insert_axis(1) - p.take_axis(0, &k)))?;
    agrees(REPLAYED, 3, &counting([50]), |_, x| (x.cumsum() % 1000).cast::<i32>())
}

#[test]
fn a_scan_of_launches_stacks_its_outputs() -> Result<()> {
    let x = counting([6, 50]);
    let (last, tops) = scan(0, &x, Expr::full([50], 1), |s, x| (s.flip(0) + x, s.max()));
    runs_as(&tops, REPLAYED)?;
    let (mut s, mut expected) = (GpuArray::full([50], 1)?, Vec::new());
    for t in 0..6 {
        expected.push(s.max().item()?);
        s = (s.expr().flip(0) + x.at(s![t])).eval()?;
    }
    let (last, tops) = (last, tops).eval()?;
    assert_eq!((last.to_vec()?, tops.to_vec()?), (s.to_vec()?, expected));
    Ok(())
}

fn doubled_until<'a>(limit: usize, x: Expr<'a, i32>, total: i64) -> Expr<'a, i32> {
    while_loop_with_limit(limit, x, |x| x.sum().less(total), |x| 2 * x)
}

#[test]
fn one_condition_stops_the_whole_state_at_or_before_the_limit() -> Result<()> {
    let x = counting([100]);
    runs_as(&doubled_until(9, x.expr(), 0), if has_conditional_nodes()? { "conditional graph node" } else { "host" })?;
    assert_eq!(doubled_until(0, x.expr(), 0).max().item()?, 99);
    assert_eq!(doubled_until(5, x.expr(), 32 * 4950).max().item()?, 32 * 99);
    let error = crate::refused(doubled_until(4, x.expr(), 32 * 4950).to_vec(), &["while_loop", "4 steps"]);
    assert!(matches!(error, Error::Limit { .. }));
    for (limit, needed) in [(1, 2), (2, 3), (5, 7)] {
        crate::refused(doubled_until(limit, x.expr(), 4950 << needed).to_vec(), &["while_loop"]);
    }
    Ok(())
}

#[test]
fn a_condition_with_axes_freezes_elements() -> Result<()> {
    let x = counting([50]);
    let done = while_loop(x.expr(), |x| x.less(100), |x| &x + x.flip(0));
    let mut written = x.copy()?;
    while written.less(100).any().item()? {
        written.update(|x| x.less(100).select(&x + x.flip(0), &x))?;
    }
    assert_eq!(done.to_vec()?, written.to_vec()?);
    Ok(())
}

#[test]
fn loops_of_launches_nest() -> Result<()> {
    fn mixed(x: Expr<'_, i32>) -> Expr<'_, i32> {
        for_loop(0..3, x, |t, x| (x.flip(0) + x + t.cast::<i32>()) % 50 + 1)
    }
    let x = counting([100]);
    agrees(REPLAYED, 3, &x, |_, x| doubled_until(20, mixed(x), 100_000))?;
    let (looped, _) = while_loop(
        (x.expr(), Expr::from(0)),
        |(_, n)| n.less(2),
        |(x, n)| (doubled_until(20, mixed(x), 100_000), n + 1),
    );
    let written = (0..2).try_fold(x.copy()?, |x, _| doubled_until(20, mixed(x.expr()), 100_000).eval())?;
    assert_eq!(looped.to_vec()?, written.to_vec()?);
    Ok(())
}

#[test]
fn functions_and_graphs_hold_loops() -> Result<()> {
    let function = Function::new(|(x, by): (Expr<'static, i32>, Expr<'static, i32>)| {
        let x = for_loop(0..3, x, |_, x| x.flip(0) + &by);
        for_loop(0..2, x, |_, x| x * &by)
    })?;
    assert_eq!(function.call((&counting([50]), 2))?.to_vec()?[0], (49 + 6) * 4);
    assert_eq!(function.call((&counting([50]), 0))?.to_vec()?[0], 0);
    assert_eq!(function.call((&counting([60]), 1))?.to_vec()?[0], 59 + 3);

    let mut x = counting([100]);
    let graph = Graph::capture(|| doubled_until(9, x.expr(), 9000).eval());
    if !has_conditional_nodes()? {
        crate::refused(graph, &["cannot record", "12.4"]);
        return Ok(());
    }
    let graph = graph?;
    assert_eq!(graph.launch()?.max().item()?, 198);
    x.fill(1)?;
    assert_eq!(graph.launch()?.max().item()?, 128);
    Ok(())
}

#[test]
fn a_second_buffer_gets_only_the_edges_of_the_first() -> Result<()> {
    let (x, inner) = (counting([190, 200, 210]), s![1..-1, 2..-1, 1..]);
    fn neighbours<'a>(x: &Expr<'a, i32>) -> Expr<'a, i32> {
        x.at(s![..-2, 2..-1, 1..]) + x.at(s![2.., 1..-2, ..-1])
    }
    let mut written = x.copy()?;
    for _ in 0..3 {
        let sums = neighbours(&written.expr()).eval()?;
        written.slice_mut(inner)?.assign(&sums)?;
    }
    let looped = for_loop(0..3, x.expr(), |_, x| x.with_slice(inner, neighbours(&x)));
    assert!(looped.equal(&written).all().item()?);
    runs_as(&looped, "[1, 200, 210] by copy")
}

#[test]
fn what_does_not_change_is_computed_first_unless_it_outgrows_its_sources() -> Result<()> {
    let (x, n) = (counting([300]), 300);
    let upper = Expr::indices([n, n], 0).less(Expr::indices([n, n], 1));
    let weights = upper.select(x.at(s![.., NewAxis]) * &x, 0);
    let step = |_, y| (&weights * y).max_axis(1) % 100;
    assert!(for_loop(0..3, x.expr(), step).explain()?.temporary_bytes() < n * n);
    agrees(REPLAYED, 3, &x, step)?;

    let costly = (x.at(s![.., NewAxis]) - &x).cast::<f32>().sin();
    let plan = for_loop(0..3, x.cast::<f32>(), |_, y| (&costly * y).max_axis(1)).explain()?.to_string();
    assert!(plan.find("sin").unwrap() < plan.find("for_loop").unwrap(), "{plan}");
    Ok(())
}

#[test]
fn a_conditional_node_waits_for_other_branches() -> Result<()> {
    if !has_conditional_nodes()? {
        return Ok(());
    }
    let (left, right, x) = (Stream::new()?, Stream::new()?, GpuArray::<i32>::zeros([100])?);
    let mut by = GpuArray::<i32>::ones([100])?;
    let graph = Graph::capture_branches(|| {
        right.with(|| by.update(|by| by + 5))?;
        // Only the steps read it.
        left.with(|| while_loop(x.expr(), |x| x.max().less(10), |x| x + &by).eval())
    })?;
    assert_eq!(graph.launch()?.to_vec()?, [12; 100]);
    Ok(())
}

#[test]
fn a_condition_may_come_to_depend_on_nothing() -> Result<()> {
    let x = GpuArray::<i64>::zeros([100])?;
    assert_eq!(while_loop(x.expr(), |x| x.max().less(10), |_| Expr::positions([100])).max().item()?, 99);
    Ok(())
}
