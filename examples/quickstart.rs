//! A kernel of your own and a fused array expression, on a GPU if there is one and else on the CPU.

use cuda_safe::{Context, In, Launch, Out, kernel, thread};
use gpuarray::prelude::*;

#[kernel]
fn square(out: &mut [f32], x: &[f32]) {
    let i = thread::index();
    if i < x.len() {
        out[i] = x[i] * x[i];
    }
}

fn main() -> gpuarray::Result<()> {
    println!("running on {}", Context::current()?.device());
    let values: Vec<f32> = (0..1000).map(|i| i as f32).collect();

    let mut squares = vec![0.0f32; values.len()];
    square.launch(&Launch::for_elements(1000), (Out(&mut squares), In(&values)))?;
    assert!(values.iter().zip(&squares).all(|(x, y)| x * x == *y));
    println!("own kernel: 999 squared is {}", squares[999]);

    let (x, y) = (GpuArray::from_slice(&values)?, GpuArray::from_slice(&squares)?);
    let z = (2.0 * &x + &y + 1.0).sqrt().eval()?;
    assert!(z.equal(&x + 1.0).all().item()?);
    println!("one fused kernel: sqrt(2 x + y + 1) starts with {}", z.slice(s![..5])?);
    Ok(())
}
