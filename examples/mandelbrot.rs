//! Draws the Mandelbrot set into a PNG: the file named on the command line, or `mandelbrot.png` in the temporary folder.

use cuda_safe::vector::{Float2, Uchar4};
use cuda_safe::{Launch, Out, SourceModule};
use std::path::PathBuf;

const SOURCE: &str = "
__global__ void mandelbrot(uchar4 *image, int width, int height, float2 corner, float step) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float c_re = corner.x + x * step, c_im = corner.y + y * step, re = 0, im = 0;
    int count = 0;
    for (; count < 255 && re * re + im * im <= 4; count++) {
        float next = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next;
    }
    float t = count == 255 ? 0 : sqrtf((count + 1) / 255.0f);
    image[y * width + x] = make_uchar4(255 * t * t, 255 * t, 255 * sqrtf(t), 255);
}";
const WIDTH: i32 = 768;
const HEIGHT: i32 = 640;
const STEP: f32 = 1.0 / 256.0;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kernel = SourceModule::new(SOURCE)?.kernel("mandelbrot")?;
    let (mut image, corner) = (vec![Uchar4::default(); (WIDTH * HEIGHT) as usize], Float2 { x: -2.25, y: -1.25 });
    let launch = Launch::new((WIDTH / 16, HEIGHT / 16), (16, 16));
    // SAFETY: the kernel writes one element for each pixel.
    unsafe { kernel.launch(&launch, (Out(&mut image), WIDTH, HEIGHT, corner, STEP)) }?;

    // The set's area is about 1.507, and a bound on the iterations adds a little.
    let inside = image.iter().filter(|&&pixel| pixel == Uchar4::from([0, 0, 0, 255])).count();
    let area = inside as f32 * STEP * STEP;
    assert!((1.50..1.55).contains(&area), "the area is {area}");

    let path = std::env::args_os().nth(1).map_or_else(|| std::env::temp_dir().join("mandelbrot.png"), PathBuf::from);
    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytemuck::cast_slice(&image))?;
    writer.finish()?;
    println!("wrote {}; the set's area is about {area:.3}", path.display());
    Ok(())
}
