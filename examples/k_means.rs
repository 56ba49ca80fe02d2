//! Lloyd's algorithm finds the clusters in a cloud of points.

use gpuarray::Generator;
use gpuarray::prelude::*;

const POINTS: usize = 20_000;
const DIMENSIONS: usize = 8;
const CLUSTERS: usize = 6;

/// From each of `points` to each of `centres`. Whatever reduces it never stores it.
fn squared_distances<'a>(points: &'a GpuArray<f32>, centres: impl Into<Expr<'a, f32>>) -> Expr<'a, f32> {
    (points.expr().insert_axis(1) - centres.into()).square().sum_axis(2)
}

fn main() -> gpuarray::Result<()> {
    let mut random = Generator::new(1);
    let truth = random.uniform_range([CLUSTERS, DIMENSIONS], -20f32..20.0).eval()?;
    let sources = random.integers([POINTS], 0..CLUSTERS as i64);
    let points = (truth.take_axis(0, sources) + random.normal::<f32>([POINTS, DIMENSIONS])).eval()?;

    // Each centre starts at the point that is farthest from those before it.
    let mut centres = points.slice(s![0])?.broadcast([CLUSTERS, DIMENSIONS])?.copy()?;
    for k in 1..CLUSTERS {
        let farthest = squared_distances(&points, &centres).min_axis(1).argmax().eval()?;
        centres.slice_mut(s![k])?.assign(points.take_axis(0, &farthest))?;
    }

    let mut labels = GpuArray::full([POINTS], -1i64)?;
    for round in 1..=100 {
        let nearest = squared_distances(&points, &centres).argmin_axis(1).eval()?;
        if nearest.equal(&labels).all().item()? {
            println!("the labels settled in round {round}");
            break;
        }
        labels = nearest;
        let sizes = labels.bincount(CLUSTERS).maximum(1).cast::<f32>();
        centres.assign(points.segment_sum(&labels, CLUSTERS) / sizes.insert_axis(1))?;
    }

    let miss = squared_distances(&truth, &centres).min_axis(1).max().sqrt().item()?;
    println!("each true centre is within {miss:.3} of one that was found");
    assert!(miss < 0.15);
    Ok(())
}
