//! Batches of matrices on the host, in complex doubles whatever the device's type.

use gpuarray::prelude::*;
use gpuarray::{Complex, HostMath, Inexact, Result};

pub(super) type C32 = Complex<f32>;
pub(super) type C64 = Complex<f64>;

pub(super) trait Kind: Inexact {
    const EPSILON: f64;
    const IS_COMPLEX: bool;
    fn narrow(value: C64) -> Self;
    fn widen(self) -> C64;
}

macro_rules! kinds {
    ($($real:ty),*) => {$(
        impl Kind for $real {
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const IS_COMPLEX: bool = false;
            fn narrow(value: C64) -> Self {
                value.re as $real
            }
            fn widen(self) -> C64 {
                f64::from(self).into()
            }
        }
        impl Kind for Complex<$real> {
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const IS_COMPLEX: bool = true;
            fn narrow(value: C64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
            fn widen(self) -> C64 {
                C64::new(self.re.into(), self.im.into())
            }
        }
    )*};
}
kinds!(f32, f64);

#[derive(Clone, Debug)]
pub(super) struct Host {
    /// The count, the rows and the columns.
    pub(super) shape: [usize; 3],
    pub(super) values: Vec<C64>,
}

impl Host {
    pub(super) fn from_fn(shape @ [count, m, n]: [usize; 3], element: impl FnMut([usize; 3]) -> C64) -> Self {
        Self { shape, values: (0..count * m * n).map(|at| [at / (m * n), at / n % m, at % n]).map(element).collect() }
    }

    /// Values that `T` holds exactly.
    pub(super) fn random<T: Kind>(shape: [usize; 3]) -> Self {
        let mut rng = fastrand::Rng::with_seed(shape.iter().fold(7, |seed, &extent| seed * 131 + extent as u64));
        let mut part = || f64::from(rng.f32()) * 2.0 - 1.0;
        Self::from_fn(shape, |_| T::narrow(C64::new(part(), part())).widen())
    }

    pub(super) fn identity(count: usize, n: usize) -> Self {
        Self::from_fn([count, n, n], |[_, i, j]| f64::from(i == j).into())
    }

    /// Vectors become matrices of one row.
    pub(super) fn of<T: Kind>(array: &GpuArray<T>) -> Result<Self> {
        Ok(Self::shaped(array.shape(), array.to_vec()?.into_iter().map(T::widen)))
    }

    pub(super) fn of_real<T: Kind>(array: &GpuArray<T::Real>) -> Result<Self> {
        Ok(Self::shaped(array.shape(), array.to_vec()?.into_iter().map(|value| value.to_f64().into())))
    }

    fn shaped(shape: &[usize], values: impl Iterator<Item = C64>) -> Self {
        let shape = match *shape {
            [count] => [count, 1, 1],
            [count, n] => [count, 1, n],
            _ => shape.try_into().expect("a batch has one axis"),
        };
        Self { shape, values: values.collect() }
    }

    pub(super) fn upload<T: Kind>(&self) -> GpuArray<T> {
        GpuArray::from_shape_slice(self.shape, &self.values.iter().copied().map(T::narrow).collect::<Vec<_>>()).unwrap()
    }

    pub(super) fn at(&self, [matrix, i, j]: [usize; 3]) -> C64 {
        self.values[(matrix * self.shape[1] + i) * self.shape[2] + j]
    }

    pub(super) fn map(&self, element: impl Fn([usize; 3], C64) -> C64) -> Self {
        Self::from_fn(self.shape, |at| element(at, self.at(at)))
    }

    pub(super) fn adjoint(&self) -> Self {
        let [count, m, n] = self.shape;
        Self::from_fn([count, n, m], |[matrix, i, j]| self.at([matrix, j, i]).conj())
    }

    /// The first `m` rows and `n` columns.
    pub(super) fn corner(&self, m: usize, n: usize) -> Self {
        Self::from_fn([self.shape[0], m, n], |at| self.at(at))
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let [count, m, depth] = self.shape;
        assert_eq!([count, depth], other.shape[..2]);
        Self::from_fn([count, m, other.shape[2]], |[matrix, i, j]| {
            (0..depth).map(|k| self.at([matrix, i, k]) * other.at([matrix, k, j])).sum()
        })
    }

    /// Each column times an element of the one row of `factors`.
    pub(super) fn scaled(&self, factors: &Self) -> Self {
        self.map(|[matrix, _, j], value| value * factors.at([matrix, 0, j]))
    }

    /// The largest magnitude in one matrix.
    pub(super) fn size(&self, matrix: usize) -> f64 {
        let area = self.shape[1] * self.shape[2];
        self.values[matrix * area..][..area].iter().map(|value| value.norm()).fold(0.0, f64::max)
    }

    /// Each matrix is within `limit` of `expected`, in every element.
    #[track_caller]
    pub(super) fn assert_within(&self, expected: &Self, limit: impl Fn(usize) -> f64, what: &str) {
        assert_eq!(self.shape, expected.shape, "{what}");
        let area = (self.shape[1] * self.shape[2]).max(1);
        for (matrix, (own, wanted)) in self.values.chunks(area).zip(expected.values.chunks(area)).enumerate() {
            let limit = limit(matrix);
            for (at, (own, wanted)) in own.iter().zip(wanted).enumerate() {
                let is_near = own == wanted || (own - wanted).norm() <= limit;
                assert!(is_near, "{what}: element {at} of matrix {matrix} is {own}, not within {limit:e} of {wanted}");
            }
        }
    }
}
