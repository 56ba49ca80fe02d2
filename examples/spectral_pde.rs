//! Two-dimensional flow in a periodic box, by the pseudo-spectral method: derivatives in Fourier space, products in real
//! space. The equation is that of vorticity, `dw/dt + u . grad w = viscosity * laplacian w`.

use gpuarray::prelude::*;
use gpuarray::{Complex, Result, fftfreq, rfftfreq};
use std::f64::consts::TAU;

const SIDE: usize = 48;
const STEP: f64 = 0.01;
const STEPS: usize = 100;

type Spectrum<'a> = Expr<'a, Complex<f64>>;

/// The wave numbers of a box of side 2 pi.
fn waves<'a>() -> [Expr<'a, f64>; 2] {
    let spacing = 1.0 / SIDE as f64;
    [fftfreq(SIDE, spacing).insert_axis(1), rfftfreq(SIDE, spacing)]
}

fn squared_waves<'a>() -> Expr<'a, f64> {
    let [ky, kx] = waves();
    ky.square() + kx.square()
}

/// The derivatives along y and x, in real space.
fn slopes<'a>(field: &Spectrum<'a>) -> [Expr<'a, f64>; 2] {
    waves().map(|k| (field * (0.0 * &k).complex(k)).irfft_axes([0, 1], SIDE))
}

fn stream_function<'a>(vorticity: &Spectrum<'a>) -> Spectrum<'a> {
    vorticity * squared_waves().maximum(1.0).recip().cast::<Complex<f64>>()
}

/// `-u . grad w`. The highest third of the frequencies is dropped, since products alias into it.
fn advection<'a>(vorticity: &Spectrum<'a>) -> Spectrum<'a> {
    let ([psi_y, psi_x], [w_y, w_x]) = (slopes(&stream_function(vorticity)), slopes(vorticity));
    let is_kept = squared_waves().less((SIDE as f64 / 3.0).powi(2));
    is_kept.select((psi_x * w_y - psi_y * w_x).rfft_axes([0, 1]), Complex::ZERO)
}

/// By the midpoint rule, with viscosity integrated exactly.
fn flow(start: &Expr<'_, f64>, viscosity: f64) -> Result<GpuArray<Complex<f64>>> {
    let decay = (-0.5 * STEP * viscosity * squared_waves()).exp().cast::<Complex<f64>>().eval()?;
    let mut vorticity = start.rfft_axes([0, 1]).eval()?;
    for _ in 0..STEPS {
        vorticity.update(|w| {
            let middle = (&w + 0.5 * STEP * advection(&w)) * &decay;
            (w * &decay + STEP * advection(&middle)) * &decay
        })?;
    }
    Ok(vorticity)
}

fn main() -> Result<()> {
    let [y, x] = [0, 1].map(|axis| Expr::indices([SIDE, SIDE], axis).cast::<f64>() * (TAU / SIDE as f64));
    let field = |vorticity: &GpuArray<Complex<f64>>| vorticity.irfft_axes([0, 1], SIDE).eval();

    // Taylor and Green's vortices keep their shape, and fade at a known rate.
    let (vortices, viscosity) = (2.0 * x.sin() * y.sin(), 0.1);
    let exact = &vortices * (-2.0 * viscosity * STEP * STEPS as f64).exp();
    let error = (&field(&flow(&vortices, viscosity)?)? - exact).abs().max().item()?;
    println!("Taylor-Green vortices are within {error:.1e} of the exact solution");
    assert!(error < 1e-12);

    // With a shear on top they deform. With no viscosity, the mean square of the vorticity stays.
    let start = &vortices + (2.0 * &y).cos();
    let end = field(&flow(&start, 0.0)?)?;
    let (change, kept) = ((&end - &start).abs().max(), end.square().mean() / start.square().mean()).item()?;
    println!("under shear the vorticity changes by up to {change:.2}, and {kept:.6} of its mean square is kept");
    assert!(change > 0.1 && (kept - 1.0).abs() < 1e-5);
    Ok(())
}
