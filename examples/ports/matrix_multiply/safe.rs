//! Multiplies two matrices through tiles in shared memory. Small whole numbers keep the result exact.

use cuda_safe::{In, Launch, Out, Result, SourceModule};

const N: usize = 100;
const TILES: usize = N.div_ceil(16);

pub(crate) fn main() -> Result<()> {
    let (a, b): (Vec<f32>, Vec<f32>) = (0..N * N).map(|i| ((i % 11) as f32, (i % 13) as f32)).unzip();
    let mut c = vec![0.0f32; N * N];
    let multiply = SourceModule::new(include_str!("kernel.cu"))?.kernel("multiply")?;
    // SAFETY: the kernel touches N x N elements of each array and writes only `c`.
    unsafe { multiply.launch(&Launch::new((TILES, TILES), (16, 16)), (Out(&mut c), In(&a), In(&b), N as i32)) }?;
    assert!((0..N * N).all(|i| c[i] == (0..N).map(|k| a[i / N * N + k] * b[k * N + i % N]).sum::<f32>()));
    println!("corners {:.0} {:.0} {:.0} {:.0}", c[0], c[N - 1], c[N * N - N], c[N * N - 1]);
    Ok(())
}
