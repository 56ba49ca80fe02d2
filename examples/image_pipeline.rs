//! Finds the edges in a noisy picture and writes them, in red, to a PNG: the optional argument, or one in the
//! temporary folder.

use gpuarray::prelude::*;
use gpuarray::{Edge, Generator};
use std::fs::File;
use std::path::PathBuf;

const HEIGHT: usize = 240;
const WIDTH: usize = 320;
const RADIUS: f32 = 80.0;

/// The weighted sum of each pixel's neighbours along `axis`.
fn filter<'a>(image: &Expr<'a, f32>, axis: isize, weights: &[f32]) -> Expr<'a, f32> {
    let middle = weights.len() as isize / 2;
    let taps = (0..).zip(weights).map(|(k, &weight)| weight * image.shift(axis, middle - k, Edge::Nearest));
    taps.reduce(|sum, tap| sum + tap).expect("there is a weight")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A yellow disc on blue.
    let centred = |axis, len: usize| Expr::indices([HEIGHT, WIDTH], axis).cast::<f32>() - len as f32 / 2.0;
    let distance = centred(0, HEIGHT).hypot(centred(1, WIDTH));
    let (yellow, blue) = (GpuArray::from_slice(&[240f32, 210.0, 60.0])?, GpuArray::from_slice(&[30f32, 60.0, 140.0])?);
    let noise = 15.0 * Generator::new(1).normal::<f32>([HEIGHT, WIDTH, 3]);
    let picture = (distance.less(RADIUS).insert_axis(2).select(&yellow, &blue) + noise).cast::<u8>().eval()?;

    let luma = GpuArray::from_slice(&[0.299f32, 0.587, 0.114])?;
    let grey = (picture.cast::<f32>() * &luma).sum_axis(2);
    let gauss = [1.0, 4.0, 6.0, 4.0, 1.0].map(|weight| weight / 16.0);
    let smooth = filter(&filter(&grey, 0, &gauss), 1, &gauss);
    let sobel = |axis| filter(&filter(&smooth, axis, &[-1.0, 0.0, 1.0]), 1 - axis, &[1.0, 2.0, 1.0]);
    let strength = sobel(0).hypot(sobel(1));
    let edges = strength.greater(0.5 * strength.max()).eval()?;
    let red = GpuArray::from_slice(&[255u8, 0, 0])?;
    let pixels = edges.insert_axis(2)?.select(&red, &picture).to_vec()?;

    let path = std::env::args_os().nth(1).map_or_else(|| std::env::temp_dir().join("edges.png"), PathBuf::from);
    let mut encoder = png::Encoder::new(File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("wrote {}", path.display());

    // The edges cover the rim of the disc, and nothing far from it.
    let from_rim = (distance - RADIUS).abs();
    assert!((&edges | from_rim.greater(0.5)).all().item()?);
    assert!(edges.select(from_rim, 0.0).max().item()? < 3.0);
    Ok(())
}
