//! The methods that rest on the math library agree with the host closely.

use cuda_safe::half::f16;
use cuda_safe::num_complex::{Complex, ComplexFloat};
use cuda_safe::{In, Launch, Out, Result, device, kernel, thread};

mod real {
    use cuda_safe::{device, num_traits::Float};

    #[device]
    #[rustfmt::skip]
    pub(super) fn functions<T: Float>(x: T, y: T) -> [T; 26] {
        let (sin, cos) = x.sin_cos();
        [
            x.cbrt(), x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(), x.log(y), sin, cos, x.tan(),
            x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.tanh(), x.asinh(), y.acosh(), x.atanh(), x.powf(y),
            x.powi(-3) * T::from(0.1).unwrap(), x.hypot(y), x.atan2(y), y.powi(5),
        ]
    }
}

#[device]
#[rustfmt::skip]
fn complex_functions(z: Complex<f64>) -> [Complex<f64>; 27] {
    let (radius, angle) = z.to_polar();
    [
        z.sqrt(), z.cbrt(), z.exp(), z.exp2(), z.ln(), z.log2(), z.log10(), z.log(3.0), z.sin(), z.cos(), z.tan(),
        z.asin(), z.acos(), z.atan(), z.sinh(), z.cosh(), z.tanh(), z.asinh(), z.acosh(), z.atanh(), z.powf(1.5),
        z.powc(z), z.recip(), z.unscale(z.abs()), Complex::from_polar(radius, angle), Complex::cis(z.arg()),
        Complex::from(z.re).sqrt(),
    ]
}

#[device]
fn exact(x: f32, n: u32) -> [bool; 9] {
    let (half, z, signed) = (f16::from_f32(x), Complex::new(x, 1.0 / (n % 2) as f32), (n * 5).cast_signed() - 7);
    let same = f16::from_bits(half.to_bits()).max(f16::ONE).signum() == f16::ONE;
    let signs = [x.is_sign_negative(), half.is_sign_positive(), signed.is_negative() | signed.is_positive()];
    [
        same,
        signs[0],
        signs[1],
        signs[2],
        n.is_power_of_two(),
        n.is_multiple_of(3),
        z.is_nan(),
        z.is_finite(),
        z.is_infinite(),
    ]
}

#[kernel]
pub(crate) fn run_methods(
    singles: &mut [[f32; 26]],
    doubles: &mut [[f64; 26]],
    complexes: &mut [[Complex<f64>; 27]],
    flags: &mut [bool],
    points: &[Complex<f64>],
) {
    let i = thread::index();
    let (x, y) = (points[i].re.abs(), 1.0 + points[i].im.abs());
    (singles[i], doubles[i]) = (real::functions(x as f32, y as f32), real::functions(x, y));
    complexes[i] = complex_functions(points[i]);
    for which in 0..9 {
        flags[9 * i + which] = exact(points[i].re as f32, i as u32)[which];
    }
}

#[test]
fn math_functions_are_close_to_the_hosts() -> Result<()> {
    let points = [(0.3, 0.7), (-0.9, 2.0), (0.55, -1.25), (-0.1, -0.4)].map(|(re, im)| Complex::new(re, im));
    let (mut singles, mut doubles) = ([[0.0; 26]; 4], [[0.0; 26]; 4]);
    let (mut complexes, mut flags) = ([[Complex::ZERO; 27]; 4], [false; 36]);
    let outputs = (Out(&mut singles), Out(&mut doubles), Out(&mut complexes), Out(&mut flags), In(&points));
    run_methods.launch(&Launch::new(1, 4), outputs)?;
    for (i, z) in points.into_iter().enumerate() {
        for (which, expected) in real::functions(z.re.abs(), 1.0 + z.im.abs()).into_iter().enumerate() {
            assert!((f64::from(singles[i][which]) / expected - 1.0).abs() < 1e-5, "f32 function {which} at {z}");
            assert!((doubles[i][which] / expected - 1.0).abs() < 1e-13, "f64 function {which} at {z}");
        }
        for (which, expected) in complex_functions(z).into_iter().enumerate() {
            assert!(
                (complexes[i][which] - expected).norm() < 1e-13 * expected.norm(),
                "complex function {which} at {z}"
            );
        }
        assert_eq!(flags[9 * i..][..9], exact(z.re as f32, i as u32));
    }
    Ok(())
}
