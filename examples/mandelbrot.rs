//! Draws the Mandelbrot set into a PNG: the file named on the command line, or `mandelbrot.png` in the temporary folder.

use gpuarray::prelude::*;
use gpuarray::{stack, while_loop};
use std::path::PathBuf;

const WIDTH: usize = 768;
const HEIGHT: usize = 640;
const STEP: f32 = 1.0 / 256.0;
const ROUNDS: i32 = 255;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let along = |axis| Expr::indices([HEIGHT, WIDTH], axis).cast::<f32>() * STEP;
    let c = (along(1) - 2.25).complex(along(0) - 1.25);
    // Each pixel stops by itself.
    let (_, rounds) = while_loop(
        (c.clone(), Expr::full([HEIGHT, WIDTH], 1)),
        |(z, rounds)| (z.real().square() + z.imag().square()).less_equal(4.0) & rounds.less(ROUNDS),
        |(z, rounds)| (&z * &z + &c, rounds + 1),
    );
    let inside = rounds.equal(ROUNDS);
    let shade = inside.select(0.0, (rounds.cast::<f32>() / ROUNDS as f32).sqrt());
    let colours = stack(-1, [shade.square(), shade.clone(), shade.sqrt()]);
    let (image, inside) = ((255.0 * colours).cast::<u8>(), inside.sum()).eval()?;

    // The set's area is about 1.507, and a bound on the iterations adds a little.
    let area = inside.item()? as f32 * STEP * STEP;
    assert!((1.50..1.55).contains(&area), "the area is {area}");

    let path = std::env::args_os().nth(1).map_or_else(|| std::env::temp_dir().join("mandelbrot.png"), PathBuf::from);
    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.to_vec()?)?;
    writer.finish()?;
    println!("wrote {}; the set's area is about {area:.3}", path.display());
    Ok(())
}
