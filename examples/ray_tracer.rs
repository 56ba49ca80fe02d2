//! A ray tracer in Rust that draws into a PNG: the file named on the command line, or `spheres.png` in the temporary
//! folder. The host runs the same functions, and gets the same pixels.

use bytemuck::{Pod, Zeroable};
use cuda_safe::{In, Launch, NdSliceMut, Out, Shaped, device, kernel, thread};
use std::path::PathBuf;

type Vector = [f32; 3];

#[device]
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sphere {
    centre: Vector,
    radius: f32,
    colour: Vector,
    /// The share of light that it mirrors.
    shine: f32,
}

const SCENE: [Sphere; 4] = [
    Sphere { centre: [0.0, -201.0, 5.0], radius: 200.0, colour: [0.7, 0.7, 0.6], shine: 0.15 },
    Sphere { centre: [0.0, 0.0, 5.0], radius: 1.0, colour: [0.9, 0.9, 0.9], shine: 0.8 },
    Sphere { centre: [-1.9, -0.3, 4.4], radius: 0.7, colour: [0.9, 0.2, 0.1], shine: 0.1 },
    Sphere { centre: [1.6, -0.5, 3.9], radius: 0.5, colour: [0.1, 0.3, 0.9], shine: 0.3 },
];
const WIDTH: usize = 640;
const HEIGHT: usize = 400;

#[device]
fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// `from + by * direction`.
#[device]
fn along(from: Vector, direction: Vector, by: f32) -> Vector {
    [from[0] + by * direction[0], from[1] + by * direction[1], from[2] + by * direction[2]]
}

#[device]
fn unit(v: Vector) -> Vector {
    along([0.0; 3], v, dot(v, v).sqrt().recip())
}

/// The first sphere that a ray meets and how far away it is, which is infinite if there is none.
#[device]
fn first_hit(scene: &[Sphere], origin: Vector, direction: Vector) -> (usize, f32) {
    let mut nearest = (0, f32::INFINITY);
    for i in 0..scene.len() {
        let offset = along(scene[i].centre, origin, -1.0);
        let middle = dot(offset, direction);
        let distance = middle - (middle * middle - dot(offset, offset) + scene[i].radius * scene[i].radius).sqrt();
        if distance > 0.01 && distance < nearest.1 {
            nearest = (i, distance);
        }
    }
    nearest
}

#[device]
fn pixel(scene: &[Sphere], x: usize, y: usize) -> [u8; 3] {
    let sun = unit([-0.5, 0.8, -0.6]);
    let (mut origin, mut light, mut weight) = ([0.0; 3], [0.0; 3], 1.0);
    let mut direction = unit([x as f32 - WIDTH as f32 / 2.0, HEIGHT as f32 / 2.0 - y as f32, 0.8 * WIDTH as f32]);
    for _ in 0..5 {
        let (hit, distance) = first_hit(scene, origin, direction);
        if distance.is_infinite() {
            light = along(light, along([0.75, 0.85, 1.0], [-1.0, -0.7, 0.0], direction[1].max(0.0) * 0.7), weight);
            break;
        }
        let Sphere { centre, colour, shine, .. } = scene[hit];
        origin = along(origin, direction, distance);
        let normal = unit(along(origin, centre, -1.0));
        let sunlight = if first_hit(scene, origin, sun).1.is_finite() { 0.0 } else { dot(normal, sun).max(0.0) };
        light = along(light, colour, weight * (1.0 - shine) * (0.1 + 0.9 * sunlight));
        (direction, weight) = (along(direction, normal, -2.0 * dot(direction, normal)), weight * shine);
    }
    let mut bytes = [0; 3];
    for channel in 0..3 {
        bytes[channel] = (light[channel].sqrt() * 256.0) as u8;
    }
    bytes
}

#[kernel]
fn render(mut image: NdSliceMut<[u8; 3], 2>, scene: &[Sphere]) {
    let [x, y, _] = thread::index_3d();
    image[[y, x]] = pixel(scene, x, y);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut image = vec![[0; 3]; WIDTH * HEIGHT];
    let launch = Launch::new((WIDTH / 16, HEIGHT / 16), (16, 16));
    render.launch(&launch, (Shaped(Out(&mut image), [HEIGHT, WIDTH]), In(&SCENE)))?;
    for at in (0..image.len()).step_by(37) {
        assert_eq!(image[at], pixel(&SCENE, at % WIDTH, at / WIDTH), "pixel {at}");
    }

    let path = std::env::args_os().nth(1).map_or_else(|| std::env::temp_dir().join("spheres.png"), PathBuf::from);
    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.as_flattened())?;
    writer.finish()?;
    println!("wrote {}", path.display());
    Ok(())
}
