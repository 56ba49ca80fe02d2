//! Draws the spectrogram of a rising tone in noise to a PNG: the optional argument, or one in the temporary folder.

use gpuarray::prelude::*;
use gpuarray::{Generator, rfftfreq};
use std::f32::consts::{PI, TAU};
use std::fs::File;
use std::path::PathBuf;

const RATE: f32 = 8000.0;
const FRAME: usize = 512;
const HOP: usize = 64;
const FRAMES: usize = 500;
/// The tone, in hertz and hertz a second.
const START: f32 = 300.0;
const RISE: f32 = 800.0;
const RANGE_DB: f32 = 60.0;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let samples = (FRAMES - 1) * HOP + FRAME;
    let time = Expr::positions([samples]).cast::<f32>() / RATE;
    let tone = (TAU * (START + 0.5 * RISE * &time) * time).sin();
    let sound = (tone + 0.1 * Generator::new(1).normal::<f32>([samples])).eval()?;

    // The frames overlap, and are never stored. One kernel reads them, applies Hann's window, transforms, and takes the level.
    let frames = sound.windows([FRAME]).at(s![..;HOP as isize]);
    let window = (Expr::positions([FRAME]).cast::<f32>() * (PI / FRAME as f32)).sin().square();
    let level = (10.0 * (&frames * window).rfft().norm_sqr().log10()).eval()?;

    // From black through red to white, with time to the right and low frequencies at the bottom.
    let heat = (1.0 + (&level - level.max()) / RANGE_DB).t().flip(0).insert_axis(2);
    let pixels = (255.0 * (3.0 * heat - Expr::positions([3]).cast::<f32>())).cast::<u8>().to_vec()?;

    let path = std::env::args_os().nth(1).map_or_else(|| std::env::temp_dir().join("spectrogram.png"), PathBuf::from);
    let mut encoder = png::Encoder::new(File::create(&path)?, FRAMES as u32, FRAME as u32 / 2 + 1);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("wrote {}", path.display());

    // The loudest bin of each frame is the tone's frequency at the middle of that frame.
    let loudest = rfftfreq(FRAME, 1.0 / RATE).take(level.argmax_axis(1));
    let middle = (Expr::positions([FRAMES]) * HOP as i64 + FRAME as i64 / 2).cast::<f32>() / RATE;
    let error = (loudest - (START + RISE * middle)).abs().max().item()?;
    println!("the tone is found to within {error:.1} Hz");
    assert!(error < RATE / FRAME as f32);
    Ok(())
}
