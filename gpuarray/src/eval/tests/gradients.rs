//! The plans of gradients on an H100.

use super::snapshots::array;
use super::{H100, plan_for};
use crate::prelude::*;

#[test]
fn scratch() {
    plan_for(H100);
    let x = array::<f32>(&[1 << 26]);
    let (next, this) = (x.at(s![1..]), x.at(s![..-1]));
    let plan = (100.0 * (next - this.square()).square() + (1.0 - this).square()).sum().grad(&x).explain().unwrap();
    println!("{plan}");
    plan.sources().for_each(|s| println!("{}", &s[s.find("template <int V>\nstruct Inputs").unwrap()..]));
    let (w1, w2, x, y) = (array::<f32>(&[784, 512]), array::<f32>(&[512, 10]), array::<f32>(&[256, 784]), array::<f32>(&[256, 10]));
    let z = x.matmul(&w1).tanh().matmul(&w2);
    println!("{}", (z.exp().sum_axis(1).log() - (z * &y).sum_axis(1)).mean().grad((&w1, &w2)).explain().unwrap());
    let (x, gain) = (array::<f32>(&[32768, 1024]), array::<f32>(&[1024]));
    let centred = &x - x.mean_axis(1).insert_axis(1);
    let variance = (&centred * &centred).mean_axis(1).insert_axis(1);
    println!("{}", (centred / (variance + 1e-5).sqrt() * &gain).tanh().sum().grad((&x, &gain)).explain().unwrap());
    for kind in 0..3 {
    for layers in [1000, 10000] {
        let x = array::<f32>(&[64, 64]);
        let weights: Vec<_> = (0..layers).map(|_| array::<f32>(&[64, 64])).collect();
        let start = std::time::Instant::now();
        let cost = weights.iter().fold(x.clone(), |y, w| match kind { 0 => y.matmul(w).tanh(), 1 => (y * w).tanh(), _ => y.sin() + &y }).sum();
        let g = cost.grad((&x, if kind < 2 { &weights[..] } else { &[] }));
        let built = start.elapsed();
        let plan = g.explain().unwrap();
        println!("{kind} {layers}: {built:?} {:?} {}", start.elapsed(), plan.kernels());
    }}
}
