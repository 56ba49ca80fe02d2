//! Logistic regression by gradient descent. Two functions share the weights, which never leave the device.

use gpuarray::prelude::*;
use gpuarray::{Function, Generator, Shared};

type Input = Expr<'static, f32>;

const FEATURES: usize = 16;
const RATE: f32 = 2.0;

fn main() -> gpuarray::Result<()> {
    let mut random = Generator::new(1);
    let truth = random.normal::<f32>([FEATURES]).eval()?;
    let mut sample = |len: usize| {
        let points = random.normal::<f32>([len, FEATURES]);
        (&points, (points.matmul(&truth) + 0.5).greater(0.0).cast::<f32>()).eval()
    };
    let ((points, labels), (test_points, test_labels)) = (sample(2000)?, sample(500)?);

    let (weights, bias) = (Shared::new(GpuArray::<f32>::zeros([FEATURES])?), Shared::new(GpuArray::<f32>::zeros([])?));
    let logits = |x: &Input| x.matmul(weights.expr()) + bias.expr();
    let train = Function::with_updates(|(x, y): (Input, Input), next| {
        let logits = logits(&x);
        let loss = (logits.logaddexp(0.0) - y * logits).mean();
        let (of_weights, of_bias) = loss.grad((&weights, &bias));
        next.set(&weights, weights.expr() - RATE * of_weights);
        next.set(&bias, bias.expr() - RATE * of_bias);
        loss
    })?;
    let accuracy = Function::new(|(x, y): (Input, Input)| logits(&x).greater(0.0).equal(y.cast::<bool>()).mean())?;

    let first = train.call((&points, &labels))?.item()?;
    for _ in 0..100 {
        train.call((&points, &labels))?;
    }
    let last = train.call((&points, &labels))?.item()?;
    let right = accuracy.call((&test_points, &test_labels))?.item()?;
    println!("the loss fell from {first:.3} to {last:.3}; {:.1}% of unseen points are labelled right", 100.0 * right);
    assert!((first - std::f32::consts::LN_2).abs() < 1e-4 && last < 0.15 && right > 0.96);
    Ok(())
}
