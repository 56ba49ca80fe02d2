//! A user's own rules.

use super::{check_orders, sample};
use crate::refused;
use gpuarray::cuda_safe::{Launch, SourceModule, device};
use gpuarray::prelude::*;
use gpuarray::{Apply, Function, Op, OpCall, Result, custom_gradient};

#[device]
fn polar(radius: f64, angle: f64) -> (f64, f64) {
    (radius * angle.cos(), radius * angle.sin())
}

#[test]
fn a_device_function_with_a_rule_has_every_derivative() {
    // The radius broadcasts, and the rule uses the outputs.
    check_orders(&[sample([], 1.0..2.0), sample([3], -1.0..1.0)], |inputs| {
        let (x, y) = custom_gradient(
            (&inputs[0], &inputs[1]),
            |inputs| polar::apply(inputs),
            |(radius, _), (x, y), (dx, dy)| ((&x * &dx + &y * &dy) / radius, x * dy - y * dx),
        );
        vec![x, y]
    });
}

#[test]
fn a_rule_costs_the_values_nothing_and_works_in_functions() -> Result<()> {
    let rounded = |x| custom_gradient(x, |x: Expr<'static, f32>| x.round(), |_, _, dy| dy);
    let both = Function::new(|x: Expr<'static, f32>| {
        let y = rounded(&x * 2.0).square();
        (y.sum().grad(&x), y)
    })?;
    assert_eq!(both.explain(&[0.4, 1.4])?.kernels(), 1);
    let (slope, y) = both.call(&[0.4, 1.4])?;
    assert_eq!((slope.to_vec()?, y.to_vec()?), (vec![4.0, 12.0], vec![1.0, 9.0]));
    Ok(())
}

#[test]
fn an_op_needs_a_rule() -> Result<()> {
    let source = "__global__ void triple(const float *x, float *y) { y[threadIdx.x] = 3 * x[threadIdx.x]; }";
    let launch = |shapes: &[&[usize]]| {
        assert_eq!(shapes[0], [2]);
        Ok(OpCall::new(Launch::new(1, 2)).output(shapes[0]))
    };
    // SAFETY: each of the two threads touches its own element of two.
    let plain = unsafe { Op::<f32, f32>::new(SourceModule::new(source)?.kernel("triple")?, launch) };
    let triple = plain.clone().with_gradient(|_, _, dy| plain.apply(dy));
    let x = GpuArray::from_slice(&[1.0f32, 2.0])?;
    assert_eq!(triple.apply(&x).square().sum().grad(&x).to_vec()?, [18.0, 36.0]);
    refused(plain.apply(&x).sum().grad(&x).eval(), &["`triple`", "no derivative rule"]);
    refused(triple.apply(&x).jvp(&x, 1.0).eval(), &["`triple`", "no derivative rule"]);
    // One that no variable reaches needs none.
    assert_eq!((plain.apply(x.stop_gradient()) * &x).sum().grad(&x).to_vec()?, [3.0, 6.0]);
    Ok(())
}

#[test]
fn mistakes_in_rules_are_named() -> Result<()> {
    let (x, y) = (sample([2], 0.0..1.0), sample([3], 0.0..1.0));
    refused(polar::apply((&x, &x)).1.sum().grad(&x).eval(), &["`polar`", "no derivative rule"]);
    let misshapen = custom_gradient(&x, |x| x.sum(), |_, _, dy| dy * &y);
    refused(misshapen.grad(&x).eval(), &["input 0", "[2]", "[3]"]);
    let captured = custom_gradient(&x, |x| x.sum() * y.sum(), |_, _, dy| dy);
    refused(captured.grad(&y).eval(), &["not among its inputs"]);
    Ok(())
}

#[test]
fn an_elementwise_rule_adds_nothing_where_it_is_not_taken() -> Result<()> {
    let x = GpuArray::from_slice(&[-1.0f32, 0.0, 4.0])?;
    let root = custom_gradient(&x, |x| x.sqrt(), |_, y, dy| dy / (2.0 * y));
    assert_eq!(x.greater(0.0).select(root, 0.0).sum().grad(&x).to_vec()?, [0.0, 0.0, 0.25]);
    Ok(())
}
