//! The results of NumPy and SciPy, from `ci/fft_fixtures.py`.

use super::{C64, Host, Value};
use gpuarray::prelude::*;
use gpuarray::{Fft, FftNorm, Result, fftfreq, rfftfreq};

struct Fixture(&'static [u8]);

impl Fixture {
    fn next(&mut self) -> Result<Host> {
        let array = GpuArray::<C64>::read_npy(&mut self.0)?;
        Ok(Host { shape: array.shape().into(), values: array.to_vec()? })
    }

    #[track_caller]
    fn has<T: Value>(&mut self, got: Expr<'_, T>) -> Result<()> {
        self.next()?.is(1, got)
    }
}

#[test]
fn every_function_and_option_agrees_with_numpy() -> Result<()> {
    let mut numpy = Fixture(include_bytes!("numpy.npy"));
    let given = numpy.next()?;
    let (z, x) = (given.on_device::<C64>(), given.on_device::<f64>());
    let (ortho, forward) = (Fft::new().norm(FftNorm::Ortho), Fft::new().norm(FftNorm::Forward));
    numpy.has(z.fft())?;
    numpy.has(z.ifft())?;
    numpy.has(x.fft_axis(0))?;
    numpy.has(z.fft_axes([0, 1]))?;
    numpy.has(z.ifft_with(&ortho.clone().axes([-2, -1])))?;
    numpy.has(z.fft_with(&forward.clone().lengths([4])))?;
    numpy.has(z.ifft_with(&forward.clone().lengths([17])))?;
    numpy.has(z.fft_with(&Fft::new().lengths([4, 8]).axes([1, 0])))?;

    numpy.has(x.rfft())?;
    numpy.has(x.rfft_axis(0))?;
    numpy.has(x.rfft_with(&ortho.clone().lengths([5, 6])))?;
    numpy.has(x.rfft_axes([1, 0]))?;
    numpy.has(z.irfft_with(&Fft::new()))?;
    numpy.has(z.irfft(5))?;
    numpy.has(z.irfft_axis(1, 34))?;
    numpy.has(z.irfft_axes([0, 1], 6))?;

    numpy.has(z.hfft(10))?;
    numpy.has(z.hfft_with(&forward.lengths([5])))?;
    numpy.has(x.ihfft())?;
    numpy.has(x.ihfft_with(&ortho))?;
    numpy.has(z.hfft_axes([0, 1], 6))?;
    numpy.has(x.ihfft_axes([0, 1]))?;

    for shifted in [z.fftshift(), z.ifftshift(), z.fftshift_axes([0]), z.ifftshift_axes([-2])] {
        numpy.has(shifted)?;
    }
    for len in [1, 6, 7] {
        numpy.has(fftfreq(len, 0.3))?;
        numpy.has(rfftfreq(len, 0.3))?;
    }
    assert!(numpy.0.is_empty());
    Ok(())
}
