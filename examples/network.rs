//! A small network learns two interleaved spirals, with Adam over a `Vec` of weights. Each step is one evaluation.

use gpuarray::prelude::*;
use gpuarray::{Generator, stack};

const WIDTHS: [usize; 4] = [2, 24, 24, 1];
const POINTS: usize = 256;
const STEPS: i32 = 300;
const RATE: f32 = 0.02;
/// How slowly Adam forgets the gradients, and their squares.
const DECAYS: [f32; 2] = [0.9, 0.999];

/// `weights` has a matrix and a bias for each layer.
fn logits<'a>(weights: &[Expr<'a, f32>], points: Expr<'a, f32>) -> Expr<'a, f32> {
    let layer = |(number, x): (usize, Expr<'a, f32>), pair: &[Expr<'a, f32>]| {
        (number + 1, if number > 0 { x.tanh() } else { x }.matmul(&pair[0]) + &pair[1])
    };
    weights.chunks(2).fold((0, points), layer).1.squeeze_axis(1)
}

fn main() -> gpuarray::Result<()> {
    let mut random = Generator::new(1);
    let (labels, radius) = ((Expr::positions([POINTS]) % 2).cast::<f32>(), random.uniform::<f32>([POINTS]) + 0.2);
    let angle = 6.0 * &radius + std::f32::consts::PI * &labels;
    let (points, labels) = (stack(1, [angle.cos(), angle.sin()]) * radius.insert_axis(1), labels).eval()?;

    let mut weights = Vec::new();
    for layer in WIDTHS.windows(2) {
        weights.push((random.normal::<f32>(layer) / (layer[0] as f32).sqrt()).eval()?);
        weights.push(GpuArray::zeros([layer[1]])?);
    }
    let zeros =
        || weights.iter().map(|like| GpuArray::<f32>::zeros(like.shape())).collect::<gpuarray::Result<Vec<_>>>();
    let (mut means, mut squares, mut loss) = (zeros()?, zeros()?, GpuArray::<f32>::zeros([])?);

    for step in 1..=STEPS {
        (&mut weights, &mut means, &mut squares, &mut loss).update(|(mut weights, mut means, mut squares, _)| {
            let logits = logits(&weights, points.expr());
            let loss = (logits.logaddexp(0.0) - &labels * logits).mean();
            let rate = RATE * (1.0 - DECAYS[1].powi(step)).sqrt() / (1.0 - DECAYS[0].powi(step));
            for (k, gradient) in loss.grad(&weights).iter().enumerate() {
                means[k] = DECAYS[0] * &means[k] + (1.0 - DECAYS[0]) * gradient;
                squares[k] = DECAYS[1] * &squares[k] + (1.0 - DECAYS[1]) * gradient.square();
                weights[k] = &weights[k] - rate * &means[k] / (squares[k].sqrt() + 1e-8);
            }
            (weights, means, squares, loss)
        })?;
    }

    let weights: Vec<_> = weights.iter().map(GpuArray::expr).collect();
    let right = logits(&weights, points.expr()).greater(0.0).equal(labels.cast::<bool>()).mean().item()?;
    println!(
        "after {STEPS} steps the loss is {:.4}, and {:.1}% of the points are labelled right",
        loss.item()?,
        100.0 * right
    );
    assert!(loss.item()? < 0.05 && right > 0.99);
    Ok(())
}
