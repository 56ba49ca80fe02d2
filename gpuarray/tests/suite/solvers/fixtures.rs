//! Against NumPy and SciPy, whose results `ci/linalg_fixtures.py` wrote.

use super::host::{C32, C64, Host, Kind};
use gpuarray::prelude::*;
use gpuarray::{Norm, Result, Triangle};

/// In units of epsilon times the largest element of the result. The matrices' condition numbers are under 20.
const ERROR: f64 = 100.0;

struct Fixtures<T>(std::marker::PhantomData<T>);

impl<T: Kind> Fixtures<T> {
    /// A line has a name, a shape, and the real and imaginary part of each element.
    fn get(name: &str) -> (Vec<usize>, Host) {
        let key = format!("{}/{name}:", if T::IS_COMPLEX { "complex" } else { "real" });
        let line = include_str!("fixtures.txt").lines().find_map(|line| line.strip_prefix(&key)).expect(name);
        let (shape, parts) = line.split_once(':').unwrap();
        let parts: Vec<f64> = parts.split_whitespace().map(|part| part.parse().unwrap()).collect();
        let host = Host::from_fn([1, 1, parts.len() / 2], |[.., at]| C64::new(parts[2 * at], parts[2 * at + 1]));
        (shape.split_whitespace().map(|extent| extent.parse().unwrap()).collect(), host)
    }

    fn input(name: &str) -> Expr<'static, T> {
        let (shape, values) = Self::get(name);
        Expr::from(values.upload::<T>()).reshape(shape)
    }

    /// All in one evaluation, so that they share kernels.
    fn compare(results: Vec<(&str, Expr<'static, T>)>) -> Result<()> {
        let (names, values): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        for (name, found) in names.into_iter().zip(values.eval()?) {
            let (shape, expected) = Self::get(name);
            assert_eq!(found.shape(), shape, "{name}");
            let found = Host { shape: expected.shape, values: found.to_vec()?.into_iter().map(T::widen).collect() };
            found.assert_within(&expected, |_| ERROR * T::EPSILON * expected.size(0), name);
        }
        Ok(())
    }

    fn factorisations() -> Result<()> {
        let [square, definite, tall, sides] = ["square", "definite", "tall", "sides"].map(Self::input);
        let ((signs, logarithms), (rows, l, u), (q, r)) = (square.slogdet(), tall.lu(), tall.qr());
        Self::compare(vec![
            ("solve", square.solve(&sides)),
            ("solve_triangular", definite.solve_triangular(&sides, Triangle::Upper)),
            ("inv", square.inv()),
            ("det", square.det()),
            ("sign", signs),
            ("logdet", logarithms.cast()),
            ("rows", rows.cast()),
            ("l", l),
            ("u", u),
            ("cholesky", definite.cholesky()),
            ("q", q),
            ("r", r),
            ("eigvalsh", square.eigvalsh().cast()),
            ("svdvals", tall.svdvals().cast()),
        ])
    }

    fn least_squares() -> Result<()> {
        let [deficient, sides] = ["deficient", "sides"].map(Self::input);
        Self::compare(vec![
            ("lstsq", deficient.lstsq(&sides)),
            ("pinv", deficient.pinv()),
            ("matrix_rank", deficient.matrix_rank().cast()),
        ])
    }

    fn the_rest() -> Result<()> {
        use Norm::*;
        let [square, definite, tall, sides] = ["square", "definite", "tall", "sides"].map(Self::input);
        let norms = [Frobenius, Nuclear, One, MinusOne, Two, MinusTwo, Infinity, MinusInfinity];
        let orders = [0.0, 1.0, 2.0, 3.5, -1.0, f64::INFINITY, f64::NEG_INFINITY];
        Self::compare(vec![
            ("solve_vector", square.solve(sides.slice(s![.., 0]))),
            ("cholesky_upper", definite.cholesky_upper()),
            ("cholesky_solve", definite.cholesky().cholesky_solve(&sides)),
            ("q_full", tall.qr_full().0),
            ("pinv_truncated", tall.solver().rtol(0.5).pinv()),
            ("matrix_power", gpuarray::stack(0, [0, 1, 6, -3].map(|exponent| square.matrix_power(exponent)))),
            ("matrix_norm", gpuarray::stack(0, norms.map(|norm| tall.matrix_norm(norm))).cast()),
            ("cond", gpuarray::stack(0, norms.map(|norm| square.cond(norm))).cast()),
            ("vector_norm", gpuarray::stack(0, orders.map(|order| tall.vector_norm_axis(1, order))).cast()),
        ])
    }

    fn all() -> Result<()> {
        Self::factorisations().and(Self::least_squares()).and(Self::the_rest())
    }
}

#[test]
fn of_real_doubles() -> Result<()> {
    Fixtures::<f64>::factorisations().and(Fixtures::<f64>::least_squares())
}

#[test]
#[ignore = "compiles many kernels"]
fn of_every_type() -> Result<()> {
    Fixtures::<f32>::all().and(Fixtures::<f64>::the_rest()).and(Fixtures::<C32>::all()).and(Fixtures::<C64>::all())
}

#[test]
fn norms_and_powers() -> Result<()> {
    let a = GpuArray::from_shape_slice([2, 2], &[1.0f64, -2.0, 2.0, -4.0])?;
    let norms = [a.matrix_norm(Norm::One), a.matrix_norm(Norm::MinusInfinity), a.vector_norm(0.0), a.cond(Norm::One)];
    assert_eq!(gpuarray::stack(0, norms).to_vec()?, [6.0, 3.0, 4.0, f64::INFINITY]);
    // The cubes would overflow.
    let length = GpuArray::from_slice(&[3e200f64, -4e200, 5e200])?.vector_norm(3.0).item()?;
    assert!((length / 6e200 - 1.0f64).abs() < 1e-15);
    assert_eq!(GpuArray::from_shape_slice([2, 2], &[1, 1, 1, 0])?.matrix_power(5).to_vec()?, [8, 5, 5, 3]);
    Ok(())
}
