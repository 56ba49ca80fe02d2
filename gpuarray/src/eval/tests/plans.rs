//! What whole programs are planned as, on an H100 and on the emulator. Nothing runs.

use super::snapshots::array;
use super::{H100, SERIAL, plan_for};
use crate::prelude::*;
use crate::{Edge, Plan, Result, map, stack};
use std::collections::HashSet;

fn on_both(check: impl Fn() -> Result<()>) -> Result<()> {
    [H100, SERIAL].into_iter().try_for_each(|facts| {
        plan_for(facts);
        check()
    })
}

/// How often the operation stands in the code of the plan's launches.
fn calls(plan: &Plan, operation: &str) -> usize {
    plan.sources().map(|source| source.matches(&format!("= {operation}_f32(")).count()).sum()
}

fn distinct(plan: &Plan) -> usize {
    plan.sources().collect::<HashSet<_>>().len()
}

fn cost(plan: Result<Plan>) -> (usize, usize) {
    plan.map(|plan| (plan.kernels(), plan.temporary_bytes())).unwrap()
}

fn products(plan: &Plan) -> usize {
    plan.to_string().lines().filter(|line| line.contains("by matmul") && !line.contains("matmul_merge")).count()
}

#[test]
fn a_backward_pass_computes_each_layer_once() -> Result<()> {
    on_both(|| {
        for len in [100, 1 << 20] {
            let (x, a) = (array::<f32>(&[len]), array::<f32>(&[len]));
            let layers: Vec<_> = std::iter::successors(Some(x), |h| Some((h * &a).tanh())).skip(1).take(300).collect();
            let plan = layers.iter().rev().map(|h| 1.0 - h * h).reduce(|all, next| all * next).unwrap().explain()?;
            assert!(
                calls(&plan, "tanh") == 300 && plan.kernels() <= 30 && distinct(&plan) <= 8,
                "{} {plan}",
                distinct(&plan)
            );
        }
        Ok(())
    })
}

#[test]
fn coupled_states_take_few_kernels_over_and_over() -> Result<()> {
    on_both(|| {
        for (states, reach, len) in [(16, 1, 1 << 20), (16, 5, 1000), (7, 3, 1 << 20), (40, 1, 1 << 16)] {
            let mut x: Vec<_> = (0..states).map(|_| array::<f32>(&[len])).collect();
            for _ in 0..100 {
                x = (0..states)
                    .map(|k| (&x[k] + 0.5 * &x[(k + reach) % states] - &x[(k + states - 1) % states]).tanh())
                    .collect();
            }
            for plan in [x.clone().explain()?, x.iter().sum::<Expr<'_, f32>>().explain()?] {
                let (tanh, distinct) = (calls(&plan, "tanh"), distinct(&plan));
                assert!(
                    tanh <= 110 * states && distinct <= 2 * states.max(10),
                    "{states}: {tanh} in {distinct} distinct kernels"
                );
            }
        }
        Ok(())
    })
}

#[test]
fn a_running_total_keeps_up_with_its_steps() -> Result<()> {
    on_both(|| {
        let (c, mut count) = (array::<f32>(&[1 << 20]), Expr::full([1 << 20], 0i32));
        let mut x = c.clone();
        for _ in 0..256 {
            count += (&x * &x).less(4.0).cast::<i32>();
            x = (&x * &x + &c) * 0.5 - &x;
        }
        assert!(count.explain()?.temporary_bytes() <= 32 << 20, "{}", count.explain()?);
        Ok(())
    })
}

#[test]
fn what_is_costly_is_computed_once() -> Result<()> {
    on_both(|| {
        let (m, row) = (array::<f32>(&[2048, 2048]), array::<f32>(&[2048]));
        let h = m.tanh();
        assert_eq!(calls(&(&h, h.sum_axis(1)).explain()?, "tanh"), 1);
        assert_eq!(calls(&h.t().matmul(&h).explain()?, "tanh"), 1);
        assert_eq!(products(&(m.matmul(&m) * m.matmul(&m)).explain()?), 1);
        assert_eq!((m.sort() - m.sort().flip(1)).explain()?.kernels(), m.sort().explain()?.kernels() + 1);
        for plan in [(&m + row.tanh().exp()).explain()?, m.matmul(&row * row.tanh().exp()).explain()?] {
            assert!(plan.to_string().lines().nth(1).unwrap().contains("[2048] by tanh"), "{plan}");
        }
        // What is cheap is not worth a launch.
        assert_eq!(cost((&m + (&row * 2.0 + 1.0)).explain()), (1, 0));
        Ok(())
    })
}

#[test]
fn only_what_is_read_is_computed() -> Result<()> {
    on_both(|| {
        let (table, ids, m) = (array::<u8>(&[50_000, 512]), array::<i64>(&[8]), array::<f32>(&[2048, 2048]));
        assert_eq!(cost(table.cast::<f32>().take_axis(0, &ids).explain()), (1, 0));
        assert_eq!(cost(m.roll(1).roll(-5).explain()), (1, 0));
        assert_eq!(cost((&m * 2.0).roll_axis(0, 1).roll_axis(1, 2).roll_axis(0, 9).explain()), (1, 0));
        assert_eq!(cost(m.exp().pad([(1, 1), (2, 2)], Edge::Constant(0.0)).explain()), (1, 0));
        for part in [m.matmul(&m).at(s![3]), (m.exp().matmul(&m) + &m).tanh().at(s![3]), m.sort().at(s![3])] {
            assert!(cost(part.explain()).1 <= 64 << 10, "{}", part.explain()?);
        }
        assert_eq!(cost(stack(0, [m.exp(), m.sin()]).at(s![1]).explain()), (1, 0));
        Ok(())
    })
}

#[test]
fn a_product_scales_accumulates_and_writes_its_target_in_one_call() -> Result<()> {
    on_both(|| {
        let (a, b, c, bias) = (
            array::<f32>(&[2048, 300]),
            array::<f32>(&[300, 1024]),
            array::<f32>(&[2048, 1024]),
            array::<f32>(&[1024]),
        );
        let (mut out, product) = (GpuArray::<f32>::empty([2048, 1024])?, || a.matmul(&b));
        assert_eq!(cost(out.explain_assign(product())), (1, 0));
        assert_eq!(cost(out.explain_update(|out| out + product())), (1, 0));
        assert_eq!(cost(out.explain_update(|out| 0.5 * out - product())), (1, 0));
        assert_eq!(cost((1.5 * product() + 1.2 * &c).explain()), (1, 0));
        assert_eq!(cost((product() + &bias).maximum(0.0).explain()), (1, 0));
        assert_eq!(cost(out.slice_mut(s![.., ..512])?.explain_assign(product().at(s![.., 512..]))), (1, 0));
        // A library would skip what is multiplied by zero, and lose its NaNs.
        assert_eq!(cost((product() + 0.0 * &c).explain()).0, 2);
        assert_eq!(cost(product().maximum(1.0).explain()).0, 2);
        // It cannot overwrite a factor.
        assert_eq!(cost(out.explain_update(|out| out.matmul(array::<f32>(&[1024, 1024])))), (2, 8 << 20));
        Ok(())
    })
}

#[test]
fn an_update_touches_only_what_it_must() -> Result<()> {
    on_both(|| {
        let m = GpuArray::<i32>::empty([2048, 2048])?;
        assert_eq!(cost(m.explain_update(|m| m.with_slice(s![.., 5], m.at(s![.., 4])))), (1, 0));
        assert_eq!(cost(m.explain_update(|m| m.minimum(m.at(s![.., 7, NewAxis]) + m.at(s![7])))), (2, 2 * 4 * 2048));
        let edges = m.explain_update(|old| {
            let m = old.with_slice(s![0], old.at(s![1]));
            m.with_slice(s![.., 0], m.at(s![.., 1])).with_index(0, old.at(s![5, 5]) % 9, 0)
        })?;
        assert!(edges.kernels() <= 4 && edges.temporary_bytes() < 100, "{edges}");
        let chain = (0..50).fold(m.expr() + 1, |m, k| m.with_slice(s![k + 1], m.at(s![k]) * 2));
        assert_eq!(cost(chain.explain()), (51, 0));
        Ok(())
    })
}

#[test]
fn the_nearest_centre_stores_no_pairs_in_any_dimension() -> Result<()> {
    on_both(|| {
        for (points, space) in [(1 << 20, 8), ((1 << 20) + 1, 8), (1 << 20, 17), (1 << 20, 64), (100_003, 300)] {
            let apart = array::<f32>(&[points, 1, space]) - array::<f32>(&[64, space]);
            assert_eq!(cost(apart.square().sum_axis(2).argmin_axis(1).explain()), (1, 0), "{points} x {space}");
        }
        Ok(())
    })
}

#[test]
fn many_small_arrays_share_their_launches() -> Result<()> {
    on_both(|| {
        let arrays: Vec<_> = (0..50).map(|k| array::<f32>(&[512 + 4 * k])).collect();
        assert!(arrays.iter().map(|x| x * 2.0 + 1.0).collect::<Vec<_>>().explain()?.kernels() <= 2);
        let norm = arrays.iter().map(|x| x.square().sum()).sum::<Expr<'_, f32>>().explain()?;
        assert!(norm.kernels() <= 8, "{norm}");
        assert!(crate::concatenate(0, &arrays).explain()?.kernels() <= 2);
        Ok(())
    })
}

#[test]
fn a_long_run_of_rolls_takes_few_distinct_kernels() -> Result<()> {
    on_both(|| {
        let x = (0..500).fold(array::<f32>(&[1 << 20]), |x, _| x.roll(1) + x.roll(-1) - &x);
        let plan = x.explain()?;
        assert!(plan.kernels() <= 250 && distinct(&plan) <= 4, "{} of {}", distinct(&plan), plan.kernels());
        assert!(plan.temporary_bytes() <= 12 << 20);
        Ok(())
    })
}

#[test]
fn map_walks_only_what_depends_on_its_elements() {
    let v = array::<f32>(&[8]);
    let x = (0..50_000).fold(v.clone(), |x, _| map(&v, |y| &y + x.sum()));
    assert_eq!(x.shape().unwrap(), [8]);
}
