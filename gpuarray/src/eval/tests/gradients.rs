//! The plans of gradients on an H100.

use super::snapshots::array;
use super::{H100, plan_for};
use crate::prelude::*;
use crate::{Edge, Result};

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
        assert!(plan.kernels() <= 2 && !plan.to_string().contains("scatter"), "{plan}");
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
