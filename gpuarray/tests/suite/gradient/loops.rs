//! Derivatives through `for_loop` and `scan`.

use super::{Value, check, check_orders, sample};
use crate::refused;
use gpuarray::cuda_safe::Context;
use gpuarray::prelude::*;
use gpuarray::{Edge, Function, Generator, Result, custom_gradient, f16, for_loop, map, scan, while_loop};

/// Each element by itself, with a parameter for all, a state of integers, and one that does not matter.
fn in_a_kernel(x: &[Value]) -> Vec<Value> {
    let first = (x[0].clone(), Expr::full([3], 0.0), Expr::from(1i64), x[0].clone());
    let (angle, speed, ..) = for_loop(2..7, first, |step, (angle, speed, count, idle)| {
        let speed = speed - &x[1] * angle.sin() / (step + &count).cast::<f64>();
        (angle + 0.3 * &speed, speed, count + 1, idle.cos())
    });
    let (last, all) = scan(1, &x[2], angle, |level, input| ((&level * input).tanh() + &x[0], level.exp()));
    vec![speed * last, all]
}

/// Steps that read their neighbours, multiply matrices, index by the step, and nest.
fn in_launches(x: &[Value]) -> Vec<Value> {
    let heat = for_loop(0..3, x[0].clone(), |step, u| {
        let u = (u.shift(0, 1, Edge::Constant(0.0)) + u.roll(-1)).sin() * x[0].take(step);
        for_loop(0..2, u, |_, u| &u * u.mean().cos() + &x[1])
    });
    let weights = x[2].t().matmul(&x[2]).pad([(0, 1), (0, 1)], Edge::Wrap);
    let (_, hidden) = scan(0, &x[2], Expr::full([4, 5], 0.1), |state, input| {
        let state = (state.matmul(&weights) + input.insert_axis(1)).tanh();
        (state.clone(), state.sum_axis(0))
    });
    vec![heat, hidden]
}

fn inputs() -> [GpuArray<f64>; 3] {
    [sample([3], -1.0..1.0), sample([], 0.5..1.0), sample([3, 4], -1.0..1.0)]
}

#[test]
fn loops_in_a_kernel() {
    check(&inputs(), in_a_kernel);
}

#[test]
fn loops_of_launches() {
    check(&inputs(), in_launches);
}

#[test]
#[ignore = "it compiles many kernels"]
fn loops_forward_and_twice() {
    check_orders(&inputs(), in_a_kernel);
    check_orders(&inputs(), in_launches);
}

#[test]
fn a_gradient_in_a_body_and_a_loop_in_a_function() -> Result<()> {
    // Three steps of descent on (w - target)² leave an eighth of the distance.
    let slope = Function::new(|target: Expr<'static, f32>| {
        let fitted = for_loop(0..3, &target * 0.0, |_, w| &w - 0.25 * (&w - &target).square().sum().grad(&w));
        fitted.sum().grad(&target)
    })?;
    assert_eq!(slope.call(&[1.0, 5.0])?.to_vec()?, [0.875; 2]);
    Ok(())
}

#[test]
fn the_backward_steps_see_the_same_draws() -> Result<()> {
    let (mut random, x) = (Generator::new(3), GpuArray::<f64>::ones([5])?);
    let product = for_loop(0..4, x.expr(), |_, product| product * random.uniform::<f64>([5]));
    let (slope, product) = (product.sum().grad(&x).to_vec()?, product.to_vec()?);
    assert!(slope.iter().zip(&product).all(|(a, b)| (a - b).abs() < 1e-15 && *a > 0.0), "{slope:?} {product:?}");
    Ok(())
}

#[test]
fn edge_cases_of_loops() -> Result<()> {
    let x = GpuArray::from_slice(&[0.0f32, 16.0])?;
    assert_eq!(for_loop(0..0, x.expr(), |_, y| y.sin()).sum().grad(&x).to_vec()?, [1.0; 2]);
    // What a later step does not take adds nothing in an earlier one.
    let roots = for_loop(0..2, x.expr(), |_, y| y.greater(0.0).select(&y, 0.0).sqrt());
    assert_eq!(roots.sum().grad(&x).to_vec()?, [0.0, 1.0 / 32.0]);
    let half = GpuArray::full([], f16::ZERO)?;
    assert_eq!(for_loop(0..4096, half.expr() * 0.0, |_, sum| sum + &half).grad(&half).item()?.to_f32(), 4096.0);
    let halved = while_loop(x.expr(), |y| y.greater(1.0), |y| y * 0.5);
    refused(halved.sum().grad(&x).eval(), &["`while_loop`", "no derivative rule"]);
    Ok(())
}

/// A loop computes a large and cheap value anew at each step.
#[test]
fn a_variable_that_is_copied_into_the_body_counts() -> Result<()> {
    const N: usize = 1 << 16;
    let (source, x) = (GpuArray::full([], 0.25f32)?, GpuArray::full([N], 3.0f32)?);
    let rate = 2.0 * source.expr().broadcast([N]);
    let cost = for_loop(0..3, x.expr(), |_, y| y * (&rate + 1.5)).sum();
    let (of_rate, of_source) = cost.grad((&rate, &source));
    assert_eq!((of_rate.min().item()?, of_source.item()?), (36.0, 72.0 * N as f32));
    assert_eq!(cost.grad(&source).item()?, 72.0 * N as f32);
    assert_eq!(cost.grad(&x).sum().grad(&rate).min().item()?, 12.0);
    let mapped = map(&source, |first| for_loop(0..2, first.broadcast([N]), |_, y| y * &rate));
    assert_eq!(mapped.sum().grad(&rate).min().item()?, 0.25);

    let (rate, first) = (Expr::full([N], f16::ONE), Expr::full([N], f16::ONE));
    let nested = for_loop(0..2, first, |_, y| for_loop(0..3, y, |_, y| y * &rate));
    assert_eq!(nested.vjp(&rate, f16::ONE).min().item()?.to_f32(), 6.0);
    Ok(())
}

#[test]
fn a_copy_between_a_variable_and_a_loop_is_not_stored() -> Result<()> {
    let (x, n) = (GpuArray::<f32>::ones([1000])?, 1000);
    let pairs = x.at(s![.., NewAxis]) * &x;
    let slope = for_loop(0..3, x.expr(), |_, y| (&pairs * y).sum_axis(1)).sum().grad(&x);
    assert!(slope.explain()?.temporary_bytes() < n * n);
    Ok(())
}

#[test]
fn the_gradient_of_a_loop_for_each_element() -> Result<()> {
    let x = GpuArray::from_slice(&[1.0f32, 2.0])?;
    assert_eq!(map(&x, |x| for_loop(0..2, x.clone(), |_, y| y.square()).grad(&x)).to_vec()?, [4.0, 32.0]);
    let with_rule = map(&x, |x| custom_gradient(x, |x| x.square(), |x, _, g| 2.0 * x * g));
    refused(with_rule.eval(), &["map", "`custom_gradient` outside"]);
    Ok(())
}

#[test]
#[ignore = "it needs a GPU"]
fn a_hundred_thousand_steps_take_under_a_gibibyte() -> Result<()> {
    crate::alone(|context: &Context| {
        const STEPS: usize = 100_000;
        let rate = (Expr::positions([1 << 16]).cast::<f64>() / f64::from(1 << 16)).eval()?;
        // Euler's method for y' = rate * y * (1 - y) over one unit of time, from a half.
        let end = for_loop(0..STEPS, Expr::full([1 << 16], 0.5), |_, y| &y + &rate / STEPS as f64 * &y * (1.0 - &y));
        let exact = rate.sigmoid() * (1.0 - rate.sigmoid());
        let error = (end.sum().grad(&rate) - exact).abs().max().item()?;
        let peak = context.pool_stats().peak_in_use;
        println!("the error is {error:e}, and the peak {peak} bytes");
        assert!(error < 1e-5 && peak < 1 << 30);
        Ok(())
    })
}
