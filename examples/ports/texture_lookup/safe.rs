//! Has the texture unit average each 2 x 2 square of an image.

use cuda_safe::{CudaArray, Filter, Launch, Out, Result, Sampling, SourceModule, Texture};

const W: usize = 8;
const H: usize = 4;

pub(crate) fn main() -> Result<()> {
    let image: Vec<f32> = (0..W * H).map(|i| (i * i % 17) as f32).collect();
    let mut out = [0.0f32; (W - 1) * (H - 1)];
    let texture = Texture::new(&CudaArray::from_slice([W, H], &image)?, Sampling::new().filter(Filter::Linear))?;
    let blend = SourceModule::new(include_str!("kernel.cu"))?.kernel("blend")?;
    // SAFETY: one thread an element of `out`, and the texture has two dimensions of floats.
    unsafe { blend.launch(&Launch::new(1, (W - 1, H - 1)), (Out(&mut out), &texture)) }?;
    for (i, &mean) in out.iter().enumerate() {
        let corner = &image[i + i / (W - 1)..];
        assert_eq!(mean, (corner[0] + corner[1] + corner[W] + corner[W + 1]) / 4.0);
    }
    println!("{:.2} {:.2} ... {:.2}", out[0], out[1], out[out.len() - 1]);
    Ok(())
}
