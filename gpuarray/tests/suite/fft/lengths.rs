//! Each way to take a length apart, with our own kernels.

use super::{C32, C64, Host, Value, in_kernels};
use gpuarray::{Complex, Fft, Part, Result, Scalar};

fn ours(axis: usize) -> Fft {
    Fft::new().axes([axis as isize]).built_in()
}

fn forward<T: Value + Scalar<Real: Part>>(shape: &[usize], axis: usize, kernels: usize) -> Result<()>
where
    Complex<T::Real>: Value,
{
    let x = Host::random(shape);
    x.fft(axis).is(1, in_kernels(kernels, x.on_device::<T>().fft_with(&ours(axis))))
}

/// All four transforms of `len` points along `axis`. The inverses get any numbers, and not just a real line's spectrum.
fn every_kind<T: Value + Part>(mut shape: Vec<usize>, axis: usize) -> Result<()>
where
    Complex<T>: Value + Scalar<Real = T>,
{
    let (z, len) = (Host::random(&shape), shape[axis]);
    z.fft(axis).is(1, z.on_device::<Complex<T>>().fft_with(&ours(axis)))?;
    z.ifft(axis).is(1, z.on_device::<Complex<T>>().ifft_with(&ours(axis)))?;
    let x = Host::real(&shape);
    x.rfft(axis).is(1, x.on_device::<T>().rfft_with(&ours(axis)))?;
    shape[axis] = len / 2 + 1;
    let half = Host::random(&shape);
    half.irfft(axis, len).is(1, half.on_device::<Complex<T>>().irfft_with(&ours(axis).lengths([len])))
}

#[test]
fn sanitizer_tour_of_lines_in_a_block() -> Result<()> {
    // Radices that share out evenly, and some that leave threads idle.
    forward::<C32>(&[3, 1024], 1, 1)?;
    forward::<C32>(&[2, 11 * 13 * 7], 1, 1)?;
    // Side by side, and so long that shared memory takes half of each number at a time.
    forward::<C64>(&[2, 1024, 5], 1, 1)?;
    every_kind::<f32>(vec![5, 360], 1)
}

#[test]
fn long_lines_take_passes_with_no_transposition_of_their_own() -> Result<()> {
    forward::<C32>(&[2, 15_000], 1, 2)?;
    every_kind::<f64>(vec![8192, 2], 0)
}

#[test]
fn a_large_prime_stores_only_its_tables() -> Result<()> {
    let signal = Host::random(&[9, 509]);
    let z = signal.on_device::<C32>();
    assert!(z.fft().explain()?.temporary_bytes() <= 8 * (1024 + 509));
    signal.fft(1).is(1, z.fft())
}

#[test]
fn sanitizer_tour_of_long_columns_that_leave_a_factor_to_the_rows() -> Result<()> {
    let image = Host::real(&[2304, 12]);
    let spectrum = image.rfft(1).fft(0);
    let tables = |plan: gpuarray::Plan| plan.to_string().lines().filter(|step| !step.contains("lines:")).count() - 1;
    let (x, half) = (image.on_device::<f32>(), spectrum.on_device::<C32>());
    let (forward, back) = (x.rfft_axes([0, 1]), half.irfft_axes([0, 1], 12));
    spectrum.is(1, in_kernels(2 + tables(forward.explain()?), forward))?;
    image.is(1, in_kernels(2 + tables(back.explain()?), back))
}

#[test]
fn the_shortest_lengths() -> Result<()> {
    [1, 2].into_iter().try_for_each(|len| every_kind::<f64>(vec![3, len], 1))
}

/// `FFT_LENGTHS=5,77` chooses others.
#[test]
#[ignore = "compiles some hundreds of kernels"]
fn sweep_of_lengths() -> Result<()> {
    let listed =
        std::env::var("FFT_LENGTHS").unwrap_or("3,16,30,34,143,2187,4096,4099,8192,16384,18018,2097152".into());
    for len in listed.split(',').map(|len| len.parse().expect("a length")) {
        let lines = if len > 100_000 { 1 } else { 3 };
        every_kind::<f32>(vec![lines, len], 1)?;
        every_kind::<f64>(vec![len, lines], 0)?;
    }
    for shape in [[2, 4096, 8], [1, 2100, 128], [1, 4096, 6]] {
        let z = Host::random(&shape);
        z.fft(2).fft(1).is(1, z.on_device::<C64>().fft_axes([1, 2]))?;
        z.ifft(2).ifft(1).is(1, z.on_device::<C32>().ifft_axes([1, 2]))?;
    }
    Ok(())
}
