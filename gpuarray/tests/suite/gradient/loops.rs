//! Derivatives through `for_loop` and `scan`.

use super::{Value, check, check_orders, sample};
use crate::refused;
use gpuarray::cuda_safe::Context;
use gpuarray::prelude::*;
use gpuarray::{Edge, Function, Generator, Result, f16, for_loop, scan, while_loop};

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
