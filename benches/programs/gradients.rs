//! Gradients. `peer_science.py` has the same losses. But for `:function`, each call builds the loss and differentiates it anew.

use crate::bench::{Bench, Pipeline};
use gpuarray::{Function, Result, for_loop, prelude::*};

pub(crate) const ALL: &[(&str, Pipeline)] = &[
    ("grad_rosenbrock", rosenbrock),
    ("grad_network", network),
    ("grad_network:function", network_function),
    ("grad_layer_norm", layer_norm),
    ("grad_pendulum", pendulum),
];

/// Times the gradient of a loss in two arrays.
fn in_both<'a>(b: &mut Bench, arrays: [&'a GpuArray<f32>; 2], loss: impl Fn() -> Expr<'a, f32>) -> Result<()> {
    b.explain(&loss().grad(arrays))?;
    b.time(|results| loss().grad(arrays).eval()?.iter().try_for_each(|gradient| results.add(gradient)))
}

fn rosenbrock(b: &mut Bench) -> Result<()> {
    let x = b.normal(&[b.size(1 << 26, 1000)])?;
    b.run(|| {
        let (next, this) = (x.at(s![1..]), x.at(s![..-1]));
        Ok((100.0 * (next - this.square()).square() + (1.0 - this).square()).sum().grad(&x))
    })
}

/// Two layers of weights, a batch and its targets.
fn network_inputs(b: &mut Bench) -> Result<[GpuArray<f32>; 4]> {
    let [batch, pixels, hidden, classes] = b.size([256, 784, 512, 10], [8, 20, 12, 5]);
    let (w1, w2) = (b.random.normal::<f32>([pixels, hidden]) / 28.0, b.random.normal::<f32>([hidden, classes]) / 22.0);
    Ok([b.input(w1)?, b.input(w2)?, b.normal(&[batch, pixels])?, b.normal(&[batch, classes])?])
}

fn network_loss([w1, w2, x, y]: [Expr<'_, f32>; 4]) -> Expr<'_, f32> {
    let z = x.matmul(w1).tanh().matmul(w2);
    (z.exp().sum_axis(1).log() - (z * y).sum_axis(1)).mean()
}

fn network(b: &mut Bench) -> Result<()> {
    let inputs = network_inputs(b)?;
    in_both(b, [&inputs[0], &inputs[1]], || network_loss(inputs.each_ref().map(GpuArray::expr)))
}

/// Traced once, as the peers' are.
fn network_function(b: &mut Bench) -> Result<()> {
    let inputs = network_inputs(b)?;
    let gradients =
        Function::new(|inputs: [Expr<'static, f32>; 4]| network_loss(inputs.clone()).grad([&inputs[0], &inputs[1]]))?;
    b.time(|results| gradients.call(inputs.each_ref())?.iter().try_for_each(|gradient| results.add(gradient)))
}

fn layer_norm(b: &mut Bench) -> Result<()> {
    let [rows, width] = b.size([32768, 1024], [6, 40]);
    let (x, gain) = (b.normal(&[rows, width])?, b.normal(&[width])?);
    in_both(b, [&x, &gain], || {
        let centred = &x - x.mean_axis(1).insert_axis(1);
        let variance = (&centred * &centred).mean_axis(1).insert_axis(1);
        (centred / (variance + 1e-5).sqrt() * &gain).tanh().sum()
    })
}

fn pendulum(b: &mut Bench) -> Result<()> {
    let len = b.size(1 << 18, 50);
    let (stiffness, start) = (b.normal(&[len])?, b.normal(&[len])?);
    in_both(b, [&stiffness, &start], || {
        let (angle, _) = for_loop(0..200, (start.expr(), 0.0 * &start), |_, (angle, speed)| {
            let speed = speed - 0.01 * (1.0 + &stiffness * &stiffness) * angle.sin();
            (angle + 0.01 * &speed, speed)
        });
        angle.square().sum()
    })
}
