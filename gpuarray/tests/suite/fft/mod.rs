//! Fourier transforms, against NumPy's results and against a plain transform in `f64` on the host.

mod fusion;
mod gradients;
mod lengths;
mod numpy;
mod on_gpu;
mod random_graphs;
mod rules;

use gpuarray::prelude::*;
use gpuarray::{Complex, Result, Scalar};
use std::f64::consts::TAU;

type C32 = Complex<f32>;
type C64 = Complex<f64>;

/// The stated bounds on the error's norm, relative to the result's.
const F32_ERROR: f64 = 5e-7;
const F64_ERROR: f64 = 1.5e-15;

/// Row-major values on the host.
#[derive(Clone)]
struct Host {
    shape: Vec<usize>,
    values: Vec<C64>,
}

/// By the definition, split at the least prime factor.
fn dft(x: &[C64], sign: f64) -> Vec<C64> {
    let n = x.len();
    let Some(prime) = (2..=n).find(|&p| n.is_multiple_of(p)) else { return x.to_vec() };
    let part = |first: usize| dft(&Vec::from_iter(x[first..].iter().step_by(prime).copied()), sign);
    let parts: Vec<Vec<C64>> = (0..prime).map(part).collect();
    let near_zero = |k: usize| if 2 * k > n { k as f64 - n as f64 } else { k as f64 };
    let roots: Vec<C64> = (0..n).map(|k| C64::cis(sign * TAU * near_zero(k) / n as f64)).collect();
    // In groups, so that the sums of a long prime are no less exact than ours.
    let terms = |k: usize| Vec::from_iter((0..prime).map(|j| parts[j][k % (n / prime)] * roots[j * k % n]));
    (0..n).map(|k| terms(k).chunks(32).map(|group| group.iter().sum::<C64>()).sum()).collect()
}

impl Host {
    /// Seeded by the shape. The values are exact in `f32`.
    fn random(shape: &[usize]) -> Self {
        let mut random = fastrand::Rng::with_seed(shape.iter().sum::<usize>() as u64);
        let mut part = || f64::from(random.f32() - 0.5);
        Self { shape: shape.into(), values: (0..shape.iter().product()).map(|_| C64::new(part(), part())).collect() }
    }

    fn real(shape: &[usize]) -> Self {
        Self::random(shape).map(|_, z| z.re.into())
    }

    /// `change` also gets each element's index along the last axis.
    fn map(&self, change: impl Fn(usize, C64) -> C64) -> Self {
        let len = self.shape[self.shape.len() - 1];
        Self { values: self.values.iter().enumerate().map(|(k, &z)| change(k % len, z)).collect(), ..self.clone() }
    }

    fn lines(&self, axis: usize, change: impl Fn(&[C64]) -> Vec<C64>) -> Self {
        let (len, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut result = Self { shape: self.shape.clone(), values: Vec::new() };
        for block in self.values.chunks(len * inner) {
            let line = |first: usize| change(&Vec::from_iter(block[first..].iter().step_by(inner).copied()));
            let lines: Vec<Vec<C64>> = (0..inner).map(line).collect();
            result.shape[axis] = lines[0].len();
            result.values.extend((0..lines[0].len()).flat_map(|k| lines.iter().map(move |line| line[k])));
        }
        result
    }

    fn fft(&self, axis: usize) -> Self {
        self.lines(axis, |line| dft(line, -1.0))
    }

    fn ifft(&self, axis: usize) -> Self {
        self.lines(axis, |line| dft(line, 1.0).iter().map(|z| z / line.len() as f64).collect())
    }

    fn rfft(&self, axis: usize) -> Self {
        self.lines(axis, |line| dft(line, -1.0)[..=line.len() / 2].to_vec())
    }

    fn irfft(&self, axis: usize, len: usize) -> Self {
        let whole =
            |half: &[C64]| (0..len).map(|k| if 2 * k <= len { half[k] } else { half[len - k].conj() }).collect();
        self.lines(axis, whole).ifft(axis).map(|_, z| z.re.into())
    }

    fn sum(&self, axis: usize) -> Self {
        let mut sums = self.lines(axis, |line| vec![line.iter().sum()]);
        sums.shape.remove(axis);
        sums
    }

    fn on_device<T: Value>(&self) -> GpuArray<T> {
        GpuArray::from_shape_slice(&self.shape, &Vec::from_iter(self.values.iter().map(|&z| T::narrow(z)))).unwrap()
    }

    /// Whether `got` is this to within the stated error, times the number of transforms that made it.
    #[track_caller]
    fn is<T: Value>(&self, transforms: u32, got: Expr<'_, T>) -> Result<()> {
        assert_eq!(got.shape()?, self.shape);
        let values = got.to_vec()?;
        let errors = values.iter().zip(&self.values).map(|(got, expected)| (got.widen() - expected).norm_sqr());
        let (error, size) = (errors.sum::<f64>().sqrt(), self.values.iter().map(C64::norm_sqr).sum::<f64>().sqrt());
        let bound = f64::from(transforms) * if size_of::<T::Real>() == 4 { F32_ERROR } else { F64_ERROR };
        println!("{got:?}: {:.1e}", error / size);
        assert!(error <= bound * size, "{got:?} is off by {:e}\n{}", error / size, got.explain()?);
        Ok(())
    }
}

/// The four types of a transform, converted on the host so that no kernel is compiled for it.
trait Value: Scalar {
    fn narrow(z: C64) -> Self;
    fn widen(self) -> C64;
}

macro_rules! values {
    ($($t:ty: $narrow:expr, $widen:expr;)*) => {$(
        impl Value for $t {
            fn narrow(z: C64) -> Self {
                $narrow(z)
            }
            fn widen(self) -> C64 {
                $widen(self)
            }
        }
    )*};
}

values! {
    f32: |z: C64| z.re as f32, |x| C64::from(f64::from(x));
    f64: |z: C64| z.re, C64::from;
    C32: |z: C64| C32::new(z.re as f32, z.im as f32), |z: C32| C64::new(z.re.into(), z.im.into());
    C64: C64::from, C64::from;
}

/// The expression, which must run as so many kernels.
#[track_caller]
fn in_kernels<T: Scalar>(kernels: usize, value: Expr<'_, T>) -> Expr<'_, T> {
    let plan = value.explain().unwrap();
    assert_eq!(plan.kernels(), kernels, "{plan}");
    value
}
