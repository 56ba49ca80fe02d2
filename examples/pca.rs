//! Principal components of noisy measurements, and a least-squares fit on the few that matter.

use gpuarray::Generator;
use gpuarray::prelude::*;

const SAMPLES: usize = 4000;
const SENSORS: usize = 24;
/// The hidden causes that every sensor sees a mixture of.
const CAUSES: usize = 3;

fn main() -> gpuarray::Result<()> {
    let mut random = Generator::new(1);
    let causes = random.normal::<f64>([SAMPLES, CAUSES]).eval()?;
    let mixed = causes.matmul(random.normal::<f64>([CAUSES, SENSORS]));
    let readings = (mixed + 0.05 * random.normal::<f64>([SAMPLES, SENSORS]) + 10.0).eval()?;
    let yields = (causes.matmul(GpuArray::from_slice(&[2.0, -1.0, 0.5])?) + 7.0).eval()?;

    // The rows of `axes` are the principal axes, with the most variance first.
    let centred = (&readings - readings.mean_axis(0)).eval()?;
    let (_, singular, axes) = centred.svd();
    let (shares, axes) = (singular.square().cumsum() / singular.square().sum(), axes).eval()?;
    let kept = 1 + shares.less(0.99).sum().item()? as usize;
    println!("{kept} of {SENSORS} components hold 99% of the variance");

    let scores = centred.matmul(axes.at(s![..kept]).t());
    let design = gpuarray::concatenate(1, [scores, Expr::full([SAMPLES, 1], 1.0)]).eval()?;
    let weights = design.lstsq(&yields).eval()?;
    let miss = (design.matmul(&weights) - &yields).square().mean().sqrt().item()?;
    println!("they predict the yield to within {miss:.3}, with the weights {weights:.3}");
    assert!(kept == CAUSES && miss < 0.05);
    Ok(())
}
