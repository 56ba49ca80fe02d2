//! What shares a kernel with a transform, and that sharing changes no result.

use super::{C32, C64, Host, in_kernels};
use gpuarray::prelude::*;
use gpuarray::{Error, Fft, Result, concatenate};

#[test]
fn sanitizer_tour_of_a_filter_in_one_pass_with_the_bits_of_three() -> Result<()> {
    let (signal, response) = (Host::random(&[7, 48]), Host::random(&[48]));
    let (x, h) = (signal.on_device::<C32>(), response.on_device::<C32>());
    let filtered = in_kernels(1, (x.fft() * &h).ifft());
    assert_eq!(filtered.explain()?.temporary_bytes(), 0);
    assert_eq!(filtered.to_vec()?, (&x.fft().eval()? * &h).eval()?.ifft().to_vec()?);
    signal.fft(1).map(|k, z| z * response.values[k]).ifft(1).is(2, filtered)
}

#[test]
fn a_real_convolution_pads_and_crops_in_its_one_kernel() -> Result<()> {
    let (signal, options) = (Host::real(&[3, 21]), Fft::new().lengths([48]));
    let x = signal.on_device::<f64>();
    let squared = in_kernels(1, x.rfft_with(&options).square().irfft(48).at(s![.., 10..31]) - &x);
    let padded = signal.lines(1, |line| [line, &[C64::ZERO; 27]].concat());
    let mut expected = padded.rfft(1).map(|_, z| z * z).irfft(1, 48).lines(1, |line| line[10..31].to_vec());
    expected.values.iter_mut().zip(&signal.values).for_each(|(value, x)| *value -= x);
    expected.is(2, squared)
}

#[test]
fn the_passes_in_the_middle_of_a_round_trip_are_one() -> Result<()> {
    let image = Host::real(&[12, 20]);
    let x = image.on_device::<f32>();
    image.map(|_, z| z * 2.0).is(2, in_kernels(3, (x.rfft_axes([0, 1]) * 2.0).irfft_axes([0, 1], 20)))?;
    let (long, ours) = (Host::random(&[12_288]), Fft::new().built_in());
    let z = long.on_device::<C32>();
    long.map(|_, z| z * 3.0).is(2, in_kernels(3, (z.fft_with(&ours) * 2.0).ifft_with(&ours) + &z))
}

#[test]
fn sanitizer_tour_of_sums_that_store_no_spectrum() -> Result<()> {
    // On the emulator, a team takes several of so many lines.
    let signal = Host::real(&[20_001, 16]);
    let (x, power) = (signal.on_device::<f32>(), signal.rfft(1).map(|_, z| z.norm_sqr().into()));
    let by_frequency = x.rfft().norm_sqr().sum_axis(0);
    let plan = by_frequency.explain()?.to_string();
    assert!(plan.lines().nth(1).is_some_and(|first| first.contains("rfft") && first.contains("sum")), "{plan}");
    power.sum(0).is(2, by_frequency)?;
    power.sum(1).sum(0).is(2, x.rfft().norm_sqr().sum())?;

    let signal = Host::random(&[3, 77]);
    let z = signal.on_device::<C64>();
    let largest = |line: &[C64]| vec![line[1..].iter().map(|z| z.re).fold(f64::MIN, f64::max).into()];
    signal.fft(1).lines(1, largest).sum(1).is(1, in_kernels(2, z.fft().at(s![.., 1..]).real().max_axis(1)))
}

#[test]
fn operands_of_one_kernel_each_go_to_their_own_transform() -> Result<()> {
    let signal = Host::random(&[3, 8]);
    let (z, spectrum) = (signal.on_device::<C64>(), signal.fft(1));
    spectrum.map(|_, z| z * z * 6.0).is(2, in_kernels(2, (&z * 2.0).fft() * (&z * 3.0).fft()))?;
    // A spectrum that is used at two indices, or by two kernels, is stored.
    let mirrored = spectrum.lines(1, |line| line.iter().zip(line.iter().rev()).map(|(a, b)| a + b).collect());
    mirrored.is(1, in_kernels(2, z.fft() + z.fft().flip(1)))?;
    let (stored, back) = (z.fft(), z.fft().ifft()).eval()?;
    spectrum.is(1, stored.expr())?;
    signal.is(2, back.expr())?;
    let twice = spectrum.lines(1, |line| [line, line].concat());
    twice.is(1, concatenate(1, [z.fft(), z.fft()]))
}

#[test]
fn views_are_read_and_written_where_they_lie() -> Result<()> {
    let signal = Host::random(&[8, 8]);
    let (z, expected) = (signal.on_device::<C64>(), signal.fft(0));
    expected.is(1, in_kernels(1, z.t().fft().t()))?;
    let mut target = GpuArray::<C64>::zeros([8, 16])?;
    target.slice_mut(s![.., ..;-2])?.assign(z.fft_axis(0))?;
    expected.is(1, target.at(s![.., ..;-2]))?;
    // Pairs of a real line that starts at an odd element are not aligned.
    let line = Host::real(&[9]);
    line.lines(0, |line| line[1..].to_vec()).rfft(0).is(1, in_kernels(1, line.on_device::<f64>().at(s![1..]).rfft()))
}

#[test]
fn an_update_reads_every_old_value() -> Result<()> {
    let signal = Host::random(&[200, 8]);
    let mut z = signal.on_device::<C64>();
    assert_eq!(z.explain_update(|z| z.fft() * 2.0)?.temporary_bytes(), 0);
    assert_eq!(z.explain_update(|z| z.fft())?.temporary_bytes(), 0);
    z.update(|z| z.fft() * 2.0)?;
    z.update(|z| z.flip(0).fft() * 0.5)?;
    z.update(|z| z.fft())?;
    signal.lines(0, |line| line.iter().rev().copied().collect()).fft(1).fft(1).fft(1).is(3, z.expr())
}

#[test]
fn a_gather_fuses_and_reports_its_bad_index() -> Result<()> {
    let signal = Host::random(&[3, 8]);
    let z = signal.on_device::<C64>();
    let (good, bad) = (GpuArray::from_slice(&[2, 0])?, GpuArray::from_slice(&[2, 3])?);
    signal.lines(0, |line| vec![line[2], line[0]]).fft(1).is(1, in_kernels(1, z.take_axis(0, &good).fft()))?;
    assert!(matches!(z.take_axis(0, &bad).fft().to_vec(), Err(Error::Index { .. })));
    Ok(())
}

#[test]
fn a_shift_of_the_spectrum_only_moves_the_stores() -> Result<()> {
    let centred = |line: &[C64]| [&line[line.len().div_ceil(2)..], &line[..line.len().div_ceil(2)]].concat();
    let image = Host::random(&[2, 70, 15]);
    let (mut z, expected) = (image.on_device::<C64>(), image.fft(2).lines(1, centred).lines(2, centred));
    expected.is(1, in_kernels(1, z.fft().fftshift_axes([1, 2])))?;
    z.update(|z| z.fft().fftshift_axes([1, 2]) * 1.0)?;
    expected.is(1, z.expr())?;
    let long = Host::random(&[12_288]);
    let z = long.on_device::<C32>();
    long.fft(0).lines(0, centred).is(1, in_kernels(2, z.fft_with(&Fft::new().built_in()).fftshift()))
}
