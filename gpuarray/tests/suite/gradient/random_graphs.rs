//! Seeded random graphs with shared nodes, against central differences.

use super::differences::Numbers;
use super::{Value, check, check_orders, sample};
use gpuarray::prelude::*;
use gpuarray::{Edge, concatenate};

const SIDE: usize = 5;

/// Every node is a square matrix, so that any two combine.
fn graph(seed: u64, inputs: &[Value]) -> Vec<Value> {
    let mut random = Numbers(seed.wrapping_mul(0x2545_f491_4f6c_dd1d) | 1);
    let mut nodes = vec![inputs[0].clone(), inputs[1].broadcast([SIDE, SIDE])];
    for _ in 0..12 {
        let (a, b) = (&nodes[nodes.len() - 1 - random.below(2)], &nodes[random.below(nodes.len())]);
        let (axis, at) = (random.below(2) as isize, 1 + random.below(SIDE - 1) as isize);
        let edge = [Edge::Constant(0.5), Edge::Nearest, Edge::Wrap, Edge::Reflect, Edge::Symmetric][random.below(5)];
        let scattered = (Expr::positions([SIDE]) * at as i64 + 1).square() % SIDE as i64;
        nodes.push(match random.below(18) {
            0 => a + b,
            1 => (a * b).sin(),
            2 => a / (b.square() + 1.0),
            3 => a.tanh() - b.t(),
            4 => a.flip(axis).logaddexp(b),
            5 => a.shift(axis, at - 2, edge),
            6 => a - b.mean_axis(axis).insert_axis(axis),
            7 => a * (b.var_axis(axis) + 1.0).rsqrt(),
            8 => a.matmul(b) / SIDE as f64,
            9 => concatenate(axis, [a.slice_axis(axis, at..), b.slice_axis(axis, ..at)]),
            10 => a.with_slice(s![..;2, at], b.diagonal(0).at(s![1..4])),
            11 => a.take_axis(axis, scattered),
            12 => a.segment_sum(scattered, SIDE),
            13 => a.cumsum_axis(axis) * 0.5,
            14 => a.greater(0.123).select((a - 0.123).log1p(), b),
            15 => a.t().reshape([SIDE * SIDE]).roll(at).reshape([SIDE, SIDE]),
            16 => a.sort_axis(axis),
            _ => (a - a.max_axis(axis).insert_axis(axis)).exp(),
        });
    }
    nodes.split_off(nodes.len() - 2)
}

fn inputs() -> [GpuArray<f64>; 2] {
    [sample([SIDE, SIDE], -1.0..1.0), sample([SIDE], -1.0..1.0)]
}

#[test]
fn a_random_graph() {
    check(&inputs(), |x| graph(1, x));
}

#[test]
#[ignore = "it compiles many kernels"]
fn many_random_graphs() {
    for seed in 2..14 {
        println!("seed {seed}");
        check_orders(&inputs(), |x| graph(seed, x));
    }
}
