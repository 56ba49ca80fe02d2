//! Adds two vectors.

use cuda_safe::{In, Launch, Out, Result, SourceModule};

const N: usize = 10000;

pub(crate) fn main() -> Result<()> {
    let (a, b): (Vec<f32>, Vec<f32>) = (0..N).map(|i| (i as f32 * 0.5, (i % 7) as f32)).unzip();
    let mut sum = vec![0.0f32; N];
    let add = SourceModule::new(include_str!("kernel.cu"))?.kernel("add")?;
    // SAFETY: the kernel touches N elements of each array and writes only `sum`.
    unsafe { add.launch(&Launch::for_elements(N), (Out(&mut sum), In(&a), In(&b), N as i32)) }?;
    assert!((0..N).all(|i| sum[i] == a[i] + b[i]));
    println!("{:.1} {:.1} ... {:.1}", sum[0], sum[1], sum[N - 1]);
    Ok(())
}
