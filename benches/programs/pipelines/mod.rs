//! Short pipelines, as a new user would write them. `peer_pipelines.py` has each peer's best call for the same job.

mod loops;
mod operations;

use crate::bench::{Bench, Pipeline};
use gpuarray::{Edge, Generator, Result, concatenate, f16, prelude::*, stack};

pub(crate) const ALL: &[(&str, Pipeline)] = &[
    ("topk_1d", topk_1d),
    ("topk_1d:top_k", operations::topk_1d),
    ("topk_rows", topk_rows),
    ("topk_rows:top_k", operations::topk_rows),
    ("rope_f16", rope_f16),
    ("unique_counts", unique_counts),
    ("life_rolls_u8", life_rolls_u8),
    ("embedding_bag", embedding_bag),
    ("embedding_grad_f16", embedding_grad_f16),
    ("csr_power_law", csr_power_law),
    ("csr_power_law:csr", operations::csr_power_law),
    ("stack_last", stack_last),
    ("conv_7x7", conv_7x7),
    ("conv_7x7:windows", operations::conv_7x7_as_a_reduction),
    ("conv_7x7:correlate", operations::conv_7x7),
    ("median_5x5", median_5x5),
    ("median_5x5:windows", operations::median_5x5),
    ("resize_u8_to_chw", resize_u8_to_chw),
    ("cdist_128", cdist_128),
    ("bmm_4x4", bmm_4x4),
    ("linear_bias_relu_f16", linear_bias_relu_f16),
    ("adam_50_clipped", adam_50_clipped),
    ("barrier_252", barrier_252),
    ("barrier_252:loop", loops::barrier_252),
    ("cg_step_item", cg_step_item),
    ("conv_31x31", conv_31x31),
    ("conv_31x31:correlate", operations::conv_31x31),
    ("conv_31x31:fft", operations::conv_31x31_by_fft),
    ("mandelbrot_256", mandelbrot_256),
    ("mandelbrot_256:loop", loops::mandelbrot_256),
];

fn top_k<'a>(x: &'a GpuArray<f32>, k: isize) -> Expr<'a, i64> {
    let order = x.argsort().flip(-1);
    if x.shape().len() == 1 { order.slice(s![..k]) } else { order.slice(s![.., ..k]) }
}

fn topk_1d(b: &mut Bench) -> Result<()> {
    let x = b.normal(&[b.size(1 << 26, 5000)])?;
    b.run(|| Ok(top_k(&x, 100)))
}

fn topk_rows(b: &mut Bench) -> Result<()> {
    let x = b.normal(&b.size([1024, 50257], [3, 700]))?;
    b.run(|| Ok(top_k(&x, 10)))
}

fn rope_f16(b: &mut Bench) -> Result<()> {
    let [n, time, d] = b.size([256, 2048, 128], [3, 10, 8]);
    let x = b.half(&[n, time, d])?;
    b.run(|| {
        let frequency = Expr::full([], 10000.0f32).pow(Expr::positions([d / 2]).cast::<f32>() * (-2.0 / d as f32));
        let angle = Expr::positions([time, 1]).cast::<f32>() * frequency;
        let (cos, sin) = (angle.cos().cast::<f16>(), angle.sin().cast::<f16>());
        let (p, q) = (x.slice(s![.., .., ..d / 2])?, x.slice(s![.., .., d / 2..])?);
        Ok(concatenate(-1, [&p * &cos - &q * &sin, &p * &sin + &q * &cos]))
    })
}

fn unique_counts(b: &mut Bench) -> Result<()> {
    let labels = b.random.integers::<i32>([b.size(1 << 25, 12000)], 0..1000);
    let x = b.input(labels)?;
    b.time(|results| results.add(&x.unique_counts()?.1))
}

fn life_rolls_u8(b: &mut Bench) -> Result<()> {
    let cells = b.random.integers::<u8>([b.size(8192, 12); 2], 0..2);
    let x = b.input(cells)?;
    b.run(|| {
        let around = (0..9)
            .filter(|&t| t != 4)
            .map(|t| x.roll_axis(0, t / 3 - 1).roll_axis(1, t % 3 - 1))
            .reduce(|a, b| a + b)
            .unwrap();
        Ok((around.equal(3) | (around.equal(2) & x.equal(1))).cast::<u8>())
    })
}

fn embedding_bag(b: &mut Bench) -> Result<()> {
    let [rows, bags] = b.size([1 << 20, 1 << 16], [100, 20]);
    let (table, ids) = (b.normal(&[rows, 128])?, b.below(&[bags, 32], rows)?);
    b.run(|| Ok(table.take_axis(0, &ids).sum_axis(1)))
}

fn embedding_grad_f16(b: &mut Bench) -> Result<()> {
    let [tokens, vocabulary, width] = b.size([1 << 15, 50257, 768], [60, 40, 16]);
    let ids = b.zipf(tokens, vocabulary);
    let (ids, grad) = (b.input(ids)?, b.half(&[tokens, width])?);
    b.time(|results| {
        let mut table = GpuArray::<f16>::zeros([vocabulary, width])?;
        table.scatter_add(&ids, &grad)?;
        results.add(&table)
    })
}

/// The rows, columns and values of a square matrix, and a vector.
type Triplets = (GpuArray<i32>, GpuArray<i32>, GpuArray<f32>, GpuArray<f32>);

fn power_law(b: &mut Bench) -> Result<Triplets> {
    let [n, nnz] = b.size([1 << 21, 1 << 25], [100, 2000]);
    let rows = b.zipf(nnz, n).cast::<i32>().sort();
    let columns = b.random.integers::<i32>([nnz], 0..n as i32);
    Ok((b.input(rows)?, b.input(columns)?, b.uniform(&[nnz])?, b.uniform(&[n])?))
}

fn csr_power_law(b: &mut Bench) -> Result<()> {
    let (rows, columns, values, x) = power_law(b)?;
    b.run(|| Ok((&values * x.take(&columns)).segment_sum(&rows, x.len())))
}

fn stack_last(b: &mut Bench) -> Result<()> {
    let n = b.size(1 << 22, 100);
    let columns = (0..16).map(|_| b.normal(&[n])).collect::<Result<Vec<_>>>()?;
    b.run(|| Ok(stack(-1, &columns)))
}

fn shifted<'a>(image: &'a GpuArray<f32>, k: usize) -> Result<Vec<View<'a, f32>>> {
    let (h, w) = (image.shape()[0] - k + 1, image.shape()[1] - k + 1);
    (0..k * k).map(|t| image.slice(s![t / k..t / k + h, t % k..t % k + w])).collect()
}

fn convolution(b: &mut Bench, side: usize, k: usize) -> Result<()> {
    let (image, weights) = (b.normal(&[side, side])?, b.normal(&[k, k])?);
    let weights = weights.to_vec()?;
    b.run(|| Ok(shifted(&image, k)?.into_iter().zip(&weights).map(|(tap, &w)| tap * w).reduce(|a, b| a + b).unwrap()))
}

fn conv_7x7(b: &mut Bench) -> Result<()> {
    convolution(b, b.size(4096, 20), 7)
}

fn conv_31x31(b: &mut Bench) -> Result<()> {
    convolution(b, b.size(2048, 36), 31)
}

fn median_5x5(b: &mut Bench) -> Result<()> {
    let image = b.normal(&[b.size(2048, 12); 2])?;
    b.run(|| Ok(stack(-1, shifted(&image, 5)?).sort().slice(s![.., .., 12])))
}

fn resize_u8_to_chw(b: &mut Bench) -> Result<()> {
    let [n, from, to] = b.size([128, 512, 224], [2, 16, 7]);
    let pixels = b.random.integers::<u8>([n, from, from, 3], ..);
    let x = b.input(pixels)?;
    b.run(|| {
        let at = ((Expr::positions([to]).cast::<f32>() + 0.5) * (from as f32 / to as f32) - 0.5).maximum(0.0);
        let (low, t) = (at.cast::<i64>(), &at - at.floor());
        let high = (&low + 1).minimum(from as i64 - 1);
        let (x, down) = (x.permute([0, 3, 1, 2])?.cast::<f32>(), t.insert_axis(1));
        let rows = x.take_axis(2, &low) * (1.0 - &down) + x.take_axis(2, &high) * &down;
        Ok((rows.take_axis(3, &low) * (1.0 - &t) + rows.take_axis(3, &high) * &t) / 255.0)
    })
}

fn cdist_128(b: &mut Bench) -> Result<()> {
    let n = b.size(8192, 20);
    let (p, q) = (b.normal(&[n, 128])?, b.normal(&[n, 128])?);
    b.run(|| Ok((p.insert_axis(1)? - &q).square().sum_axis(2).sqrt()))
}

fn bmm_4x4(b: &mut Bench) -> Result<()> {
    let n = b.size(1 << 21, 30);
    let (p, q) = (b.normal(&[n, 4, 4])?, b.normal(&[n, 4, 4])?);
    b.run(|| Ok(p.matmul(&q)))
}

fn linear_bias_relu_f16(b: &mut Bench) -> Result<()> {
    let [batch, time, d, h] = b.size([2048, 16, 512, 2048], [3, 4, 8, 16]);
    let (x, w, bias) = (b.half(&[batch, time, d])?, b.half(&[h, d])?, b.half(&[h])?);
    b.run(|| Ok((x.matmul(w.t()) + &bias).maximum(0.0)))
}

fn adam_50_clipped(b: &mut Bench) -> Result<()> {
    let sizes: Vec<usize> =
        (0..50).map(|k| if k % 2 == 0 { b.size(1 << 18, 32) + 4 * k } else { b.size(512, 4) + 4 * k }).collect();
    let mut all = || sizes.iter().map(|&n| b.uniform(&[n])).collect::<Result<Vec<_>>>();
    let (mut p, mut m, mut v, g) = (all()?, all()?, all()?, all()?);
    fn clip(g: &[GpuArray<f32>]) -> Expr<'_, f32> {
        (g.iter().map(|g| g.square().sum()).reduce(|a, b| a + b).unwrap().sqrt() + 1e-6).recip().minimum(1.0)
    }
    b.explain(&[clip(&g)])?;
    b.time(|results| {
        let scale = clip(&g).eval()?;
        for k in 0..50 {
            (&mut p[k], &mut m[k], &mut v[k]).update(|(p, m, v)| {
                let g = &g[k] * &scale;
                let (m, v) = (0.9 * m + 0.1 * &g, 0.999 * v + 0.001 * g.square());
                (p - 1e-3 * &m / (v.sqrt() + 1e-8), m, v)
            })?;
        }
        [&p[0], &m[0], &p[49]].into_iter().try_for_each(|array| results.add(array))
    })
}

#[allow(clippy::assign_op_pattern, reason = "so that it builds against releases without `+=` on expressions")]
fn mandelbrot_256(b: &mut Bench) -> Result<()> {
    let n = b.size(2048, 12);
    let axis = |k| Expr::indices([n, n], k).cast::<f32>() * (3.0 / n as f32);
    let (cr, ci) = (b.input(axis(1) - 2.0)?, b.input(axis(0) - 1.5)?);
    b.run(|| {
        let (mut x, mut y, mut count) = (cr.expr(), ci.expr(), Expr::full([n, n], 0i32));
        for _ in 0..256 {
            count = count + (&x * &x + &y * &y).less_equal(4.0).cast::<i32>();
            (x, y) = (&x * &x - &y * &y + &cr, 2.0 * &x * &y + &ci);
        }
        Ok(count)
    })
}

fn barrier_252(b: &mut Bench) -> Result<()> {
    let (paths, dt) = (b.size(1 << 20, 4000), 1.0f32 / 252.0);
    b.run(|| {
        let steps = (0.05 - 0.02) * dt + 0.2 * dt.sqrt() * Generator::new(1).normal::<f32>([paths, 252]);
        let s = 100.0 * steps.cumsum_axis(1).exp();
        Ok(s.max_axis(1).less(130.0).select((s.slice(s![.., -1]) - 100.0).maximum(0.0), 0.0).mean())
    })
}

fn cg_step_item(b: &mut Bench) -> Result<()> {
    fn laplacian<'a>(p: &'a GpuArray<f32>) -> Expr<'a, f32> {
        let at = |axis, by| p.shift(axis, by, Edge::Constant(0.0));
        4.0 * p - at(0, 1) - at(0, -1) - at(1, 1) - at(1, -1)
    }
    let rhs = b.normal(&[b.size(4096, 16); 2])?;
    let (mut x, mut r, mut p) = (rhs.zeros_like()?, rhs.copy()?, rhs.copy()?);
    let mut rs = if b.settings.explain { 1.0 } else { r.square().sum().item()? };
    b.explain(&[laplacian(&p), (&p * &r).sum(), r.square().sum()])?;
    b.time(|results| {
        let ap = laplacian(&p).eval()?;
        let alpha = rs / (&p * &ap).sum().item()?;
        (&mut x, &mut r).update(|(x, r)| (x + alpha * &p, r - alpha * &ap))?;
        let new = r.square().sum().item()?;
        p.update(|p| &r + new / rs * p)?;
        rs = new;
        results.add(&x)
    })
}
