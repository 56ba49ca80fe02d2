//! The plans of gradients on an H100.

use super::snapshots::array;
use super::{GPU, H100, plan_for};
use crate::dispatch::DeviceFacts;
use crate::gradient::loops::FORCED_LEVELS;
use crate::prelude::*;
use crate::{Edge, Matmul, Result, for_loop, scan};

#[test]
fn slices_and_stencils_go_back_as_gathers() -> Result<()> {
    plan_for(H100);
    let x = array::<f32>(&[4096, 4096]);
    let results = [
        x.at(s![1..]) * x.at(s![..-1]),
        x.at(s![..;2, 1..;3]),
        x.diagonal(1),
        x.flatten().at(s![5..1005]).reshape([10, 100]),
        x.shift(0, 1, Edge::Constant(0.0)) + x.roll_axis(1, -1) + x.shift(1, 1, Edge::Reflect),
        x.take_along_axis(1, array::<i32>(&[4096, 1])),
    ];
    for result in results {
        let plan = result.square().sum().grad(&x).explain()?;
        assert!(plan.kernels() <= 3 && !plan.to_string().contains("scatter"), "{plan}");
    }
    Ok(())
}

#[test]
fn a_cost_and_its_gradients_share_the_forward_pass() -> Result<()> {
    plan_for(H100);
    let (x, first, second) = (array::<f32>(&[256, 784]), array::<f32>(&[784, 512]), array::<f32>(&[512, 64]));
    let cost = x.matmul(&first).tanh().matmul(&second).square().mean();
    let plan = (&cost, cost.grad((&first, &second))).explain()?.to_string();
    // Two forward, one for each weight, and one back through the second layer.
    assert_eq!(plan.matches("by matmul").count(), 5, "{plan}");
    Ok(())
}

fn pendulum(steps: usize, stiffness: &Expr<'static, f32>, start: &Expr<'static, f32>) -> Expr<'static, f32> {
    let (angle, _) = for_loop(0..steps, (start.clone(), 0.0 * start), |_, (angle, speed)| {
        let speed = speed - 0.01 * (1.0 + stiffness * stiffness) * angle.sin();
        (angle + 0.01 * &speed, speed)
    });
    angle.square().sum()
}

#[test]
fn a_loop_in_a_kernel_goes_back_in_a_kernel() -> Result<()> {
    plan_for(H100);
    // One stiffness for all is summed after the loop.
    for (shape, most) in [(&[1 << 18][..], 3), (&[], 5)] {
        let (stiffness, start) = (array::<f32>(shape), array::<f32>(&[1 << 18]));
        let plan = pendulum(200, &stiffness, &start).grad((&stiffness, &start)).explain()?;
        assert!(plan.kernels() <= most && !plan.to_string().contains("replayed"), "{plan}");
        // The loop runs forward once, and keeps only the angles.
        assert_eq!(plan.to_string().matches("for_loop").count(), 1, "{plan}");
        assert_eq!(plan.temporary_bytes() / (200 << 20), 1, "{plan}");
    }
    Ok(())
}

#[test]
fn a_long_loop_keeps_checkpoints() -> Result<()> {
    plan_for(H100);
    let (stiffness, start) = (array::<f32>(&[1 << 16]), array::<f32>(&[1 << 16]));
    for steps in [100_000, 100_000_000] {
        let plan = pendulum(steps, &stiffness, &start).grad((&stiffness, &start)).explain()?;
        assert!(plan.temporary_bytes() < 1 << 30, "{plan}");
    }
    Ok(())
}

#[test]
fn checkpoints_change_no_bit() -> Result<()> {
    let x = (Expr::positions([2, 23]).cast::<f64>() * 0.7).sin().eval()?;
    let (start, rate) = (GpuArray::from_slice(&[0.3, -0.8])?, GpuArray::full([], 0.9)?);
    let (last, all) = scan(1, (&x, Expr::positions([1, 23])), start.expr(), |level, (x, step)| {
        let level = (level * &rate + x * step.cast::<f64>()).sin();
        (level.clone(), level.square())
    });
    let cost = for_loop(2..25, last, |step, level| (level * step.cast::<f64>()).cos() * &rate).sum() + (all * &x).sum();
    let [plain, nested] = [1, 3].map(|levels| {
        FORCED_LEVELS.set(Some(levels));
        cost.grad([&x, &start, &rate]).eval().unwrap().map(|gradient| gradient.to_vec().unwrap())
    });
    assert_eq!(plain, nested);
    assert!(plain.iter().flatten().all(|&slope| slope != 0.0));
    Ok(())
}

#[test]
fn the_thin_products_of_a_last_layer_are_reductions() -> Result<()> {
    plan_for(DeviceFacts { generation: Some(7), ..H100 });
    let (x, y) = (array::<f32>(&[256, 784]), array::<f32>(&[256, 10]));
    let (first, last) = (array::<f32>(&[784, 512]), array::<f32>(&[512, 10]));
    let z = x.matmul_with(&first, Matmul::BuiltIn).tanh().matmul(&last);
    let plan = (z.exp().sum_axis(1).log() - (z * y).sum_axis(1)).mean().grad((&first, &last)).explain()?.to_string();
    assert_eq!(plan.matches("by matmul").count(), 2, "{plan}");

    plan_for(DeviceFacts { generation: Some(7), ..GPU });
    let whole = |shape: &[usize]| (Expr::positions(shape) % 7).cast::<f32>().eval();
    let (left, right) = (whole(&[2, 1, 6, 19])?, whole(&[3, 19, 5])?);
    assert!(!left.matmul(&right).explain()?.to_string().contains("matmul"));
    assert_eq!(left.matmul(&right).to_vec()?, left.matmul_with(&right, Matmul::BuiltIn).to_vec()?);
    Ok(())
}
