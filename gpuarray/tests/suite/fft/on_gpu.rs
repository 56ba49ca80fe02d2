//! What only a GPU with cuFFT shows.

use super::{C32, C64, F32_ERROR, F64_ERROR, Value};
use gpuarray::cuda_safe::Graph;
use gpuarray::prelude::*;
use gpuarray::{Fft, FftNorm, Generator, Result, cufft_version};

/// `transform` takes cuFFT unless it is told not to, and both give the same.
#[track_caller]
fn agree<'a, T: Value>(options: Fft, transform: impl Fn(&Fft) -> Expr<'a, T>) -> Result<()> {
    let (library, ours) = (transform(&options), transform(&options.clone().built_in()));
    let plans = [library.explain()?.to_string(), ours.explain()?.to_string()];
    assert!(plans[0].contains("cuFFT") && !plans[1].contains("cuFFT"), "{}\n{}", plans[0], plans[1]);
    let (library, ours) = (library.eval()?, ours.eval()?);
    let (library, ours) = (library.cast::<C64>(), ours.cast::<C64>());
    let error = ((&library - ours).norm_sqr().sum() / library.norm_sqr().sum()).sqrt().item()?;
    println!("{library:?}: {error:.1e}");
    assert!(error < 3.0 * if size_of::<T::Real>() == 4 { F32_ERROR } else { F64_ERROR }, "{error:e}\n{}", plans[1]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cufft_agrees_with_our_kernels() -> Result<()> {
    println!("cuFFT {:?}", cufft_version()?);
    let mut random = Generator::new(1);
    let x = random.normal::<f64>([30, 100_000]).eval()?;
    let z = x.complex(random.normal::<f64>([30, 100_000])).eval()?;
    let (kept, narrow, odd) = (z.expr().eval()?, z.cast::<C32>().eval()?, x.cast::<f32>().flatten().eval()?);
    agree(Fft::new(), |options| narrow.expr().flatten().fft_with(options))?;
    agree(Fft::new().norm(FftNorm::Forward), |options| z.ifft_with(options))?;
    agree(Fft::new(), |options| x.rfft_with(options))?;
    agree(Fft::new(), |options| z.expr().reshape([600_000, 5]).fft_with(options))?;
    agree(Fft::new(), |options| odd.at(s![1..=19_683]).rfft_with(options))?;
    assert!(z.equal(&kept).all().item()?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn plans_come_and_go_and_a_graph_needs_none() -> Result<()> {
    let z = Generator::new(2).normal::<f32>([20, 20_000]).cast::<C32>().eval()?;
    let (lines, ours) = (|count: isize| z.at(s![-count..]), Fft::new().built_in());
    assert!(lines(1).fft().explain()?.to_string().contains("cuFFT"));
    let mut spectrum = GpuArray::<C32>::zeros([3, 20_000])?;
    let graph = Graph::capture(|| spectrum.assign(lines(3).fft()))?;
    assert_eq!(spectrum.abs().max().item()?, 0.0);
    graph.launch()?;
    assert!(spectrum.to_vec()? == lines(3).fft_with(&ours).to_vec()?);
    // More plans than are kept, with no wait between them.
    let spectra = (1..=20).chain(1..3).map(|count| lines(count).fft().eval()).collect::<Result<Vec<_>>>()?;
    for last in spectra.iter().map(|spectra| spectra.at(s![-1])) {
        assert!((last - spectrum.at(s![-1])).abs().max().item()? < 1e-3);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn more_than_2_to_the_31_elements() -> Result<()> {
    let lines = (1 << 21) + 3;
    let level = Expr::indices([lines, 1024], 0).floor_mod(5).cast::<f32>();
    let spectra = level.rfft().real().eval()?;
    assert_eq!(spectra.at(s![-1, ..2]).to_vec()?, [((lines - 1) % 5 * 1024) as f32, 0.0]);
    Ok(())
}
