//! Each result is put back together on the host, whichever kernels made it.

use super::host::{C32, C64, Host, Kind};
use gpuarray::prelude::*;
use gpuarray::{Result, Solver, Triangle};

/// The backward error that docs/linear-algebra.md states, in units of the longer side times epsilon.
const ERROR: f64 = 8.0;

/// Some matrices, and the way to work on them.
pub(super) struct Trial<T> {
    pub(super) a: Host,
    pub(super) is_built_in: bool,
    error: f64,
    array: GpuArray<T>,
}

impl<T: Kind> Trial<T> {
    pub(super) fn new(a: Host, is_built_in: bool) -> Self {
        let a = a.map(|_, value| T::narrow(value).widen());
        Self { array: a.upload(), a, is_built_in, error: ERROR }
    }

    pub(super) fn allowing(self, error: f64) -> Self {
        Self { error, ..self }
    }

    pub(super) fn random(shape: [usize; 3]) -> Self {
        Self::new(Host::random::<T>(shape), false)
    }

    fn like(&self, element: impl Fn([usize; 3], C64) -> C64) -> Self {
        Self::new(self.a.map(element), self.is_built_in).allowing(self.error)
    }

    pub(super) fn solver(&self) -> Solver<'_, T> {
        if self.is_built_in { self.array.solver().built_in() } else { self.array.solver() }
    }

    #[track_caller]
    fn near(&self, what: &str, found: &Host, expected: &Host, scale: impl Fn(usize) -> f64) {
        let [_, m, n] = self.a.shape;
        let what = format!("{what} of {:?} in {}", self.a.shape, std::any::type_name::<T>());
        found.assert_within(expected, |matrix| self.error * m.max(n) as f64 * T::EPSILON * scale(matrix), &what);
    }

    #[track_caller]
    fn restores(&self, what: &str, product: &Host) {
        self.near(what, product, &self.a, |matrix| self.a.size(matrix));
    }

    #[track_caller]
    fn orthonormal(&self, what: &str, q: &Host) {
        self.near(what, &q.adjoint().times(q), &Host::identity(q.shape[0], q.shape[2]), |_| 1.0);
    }

    #[track_caller]
    fn solves(&self, what: &str, x: Expr<'_, T>, sides: &Host) -> Result<()> {
        let x = Host::of(&x.eval()?)?;
        self.near(what, &self.a.times(&x), sides, |matrix| self.a.size(matrix) * x.size(matrix));
        Ok(())
    }

    fn sides(&self, columns: usize) -> Host {
        let sides = Host::random::<T>([self.a.shape[0], self.a.shape[1], columns]);
        sides.map(|[matrix, ..], value| T::narrow(value * self.a.size(matrix)).widen())
    }

    pub(super) fn solve(&self, columns: usize) -> Result<()> {
        let sides = self.sides(columns);
        self.solves("solve", self.solver().solve(sides.upload::<T>()), &sides)
    }

    pub(super) fn inv(&self) -> Result<()> {
        self.solves("inv", self.solver().inv(), &Host::identity(self.a.shape[0], self.a.shape[1]))
    }

    /// What should not be read is NaN.
    pub(super) fn solve_triangular(&self, triangle: Triangle) -> Result<()> {
        let is_unit = matches!(triangle, Triangle::UnitLower | Triangle::UnitUpper);
        let is_lower = matches!(triangle, Triangle::Lower | Triangle::UnitLower);
        let is_read = |i, j| if i == j { !is_unit } else { (j < i) == is_lower };
        let damped = |i, j, value: C64| if i == j { value + 2.0 } else { value * 0.25 };
        let [given, meant] = [|_| f64::NAN, f64::from].map(|unread: fn(bool) -> f64| {
            self.like(|[_, i, j], value| if is_read(i, j) { damped(i, j, value) } else { unread(i == j).into() })
        });
        let sides = self.sides(2);
        meant.solves("solve_triangular", given.solver().solve_triangular(sides.upload::<T>(), triangle), &sides)
    }

    /// The factors, and of square matrices the determinants against them.
    pub(super) fn lu(&self) -> Result<()> {
        let (rows, l, u) = self.solver().lu().eval()?;
        let (rows, l, u, [count, m, n]) = (rows.to_vec()?, Host::of(&l)?, Host::of(&u)?, self.a.shape);
        let permuted = self.a.map(|[matrix, i, j], _| self.a.at([matrix, rows[matrix * m + i] as usize, j]));
        self.near("lu", &l.times(&u), &permuted, |matrix| u.size(matrix));
        assert!((0..count).all(|matrix| l.size(matrix) < if T::IS_COMPLEX { 1.42 } else { 1.000001 }));
        assert!(rows.chunks(m).all(|rows| (0..m as i64).all(|row| rows.contains(&row))));
        if m != n {
            return Ok(());
        }
        let (signs, logarithms) = self.solver().slogdet().eval()?;
        let along = |matrix| (0..n).map(move |k| [matrix, k, k]).map(|at| u.at(at));
        let expected = Host::from_fn([count, 1, 1], |[matrix, ..]| {
            let rows = &rows[matrix * m..][..m];
            let inversions: usize = (0..m).map(|i| rows[..i].iter().filter(|&&row| row > rows[i]).count()).sum();
            along(matrix).map(|pivot| pivot / pivot.norm()).product::<C64>() * (-1f64).powi(inversions as i32)
        });
        self.near("the sign of slogdet", &Host::of(&signs)?, &expected, |_| 1.0);
        let expected = expected.map(|[matrix, ..], _| along(matrix).map(|pivot| pivot.norm().ln()).sum::<f64>().into());
        self.near("slogdet", &Host::of_real::<T>(&logarithms)?, &expected, |matrix| 1.0 + expected.size(matrix));
        Ok(())
    }

    /// The Hermitian matrices with this lower triangle plus `shift`, and that triangle under NaNs.
    fn hermitian(&self, shift: f64) -> [Self; 2] {
        let whole = self.like(|[matrix, i, j], value| match i.cmp(&j) {
            std::cmp::Ordering::Less => self.a.at([matrix, j, i]).conj(),
            std::cmp::Ordering::Equal => (value.re + shift).into(),
            std::cmp::Ordering::Greater => value,
        });
        let imaginary = |i, j| C64::new(0.0, if i == j { self.a.values[0].norm() } else { 0.0 });
        [whole.like(|[_, i, j], value| if j > i { f64::NAN.into() } else { value + imaginary(i, j) }), whole]
    }

    pub(super) fn cholesky(&self) -> Result<()> {
        let size = self.a.values.iter().map(|value| value.norm()).fold(0.0, f64::max);
        let [given, whole] = self.hermitian(size * (1.0 + 3.0 * (self.a.shape[1] as f64).sqrt()));
        let l = Host::of(&given.solver().cholesky().eval()?)?;
        let expected = l.map(|[_, i, j], value| if j < i { value } else { (value.norm() * f64::from(i == j)).into() });
        self.near("the triangle of cholesky", &l, &expected, |_| 0.0);
        whole.restores("cholesky", &l.times(&l.adjoint()));
        Ok(())
    }

    pub(super) fn qr(&self, is_full: bool) -> Result<()> {
        let (q, r) = if is_full { self.solver().qr_full() } else { self.solver().qr() }.eval()?;
        let (q, r, [count, m, n]) = (Host::of(&q)?, Host::of(&r)?, self.a.shape);
        assert_eq!(q.shape, [count, m, if is_full { m } else { m.min(n) }]);
        self.orthonormal("the Q", &q);
        self.restores("qr", &q.times(&r.map(|[_, i, j], value| if j < i { C64::default() } else { value })));
        let alone = Host::of(&self.solver().qr_r().eval()?)?;
        // Other kernels may have made it, and a nearly singular matrix fixes its R only to fewer digits.
        self.near("qr_r", &alone, &r.corner(m.min(n), n), |matrix| r.size(matrix) / T::EPSILON.powf(0.25));
        let sizes: Vec<f64> = (0..count).map(|matrix| r.size(matrix).max(f64::MIN_POSITIVE)).collect();
        let gram = |x: &Host| {
            let scaled = x.map(|[matrix, ..], value| value.unscale(sizes[matrix]));
            scaled.adjoint().times(&scaled)
        };
        let expected = gram(&self.a);
        self.near("the Gram matrix of qr_r", &gram(&alone), &expected, |matrix| expected.size(matrix));
        Ok(())
    }

    pub(super) fn eigh(&self) -> Result<()> {
        let [given, whole] = self.hermitian(0.0);
        let (values, vectors) = given.solver().eigh().eval()?;
        let (values, vectors) = (Host::of_real::<T>(&values)?, Host::of(&vectors)?);
        assert!(values.values.chunks(self.a.shape[1]).all(|own| own.is_sorted_by_key(|value| value.re)));
        self.orthonormal("the eigenvectors", &vectors);
        self.near("eigh", &vectors.scaled(&values).times(&vectors.adjoint()), &whole.a, |matrix| values.size(matrix));
        let alone = Host::of_real::<T>(&given.solver().eigvalsh().eval()?)?;
        self.near("eigvalsh", &alone, &values, |matrix| values.size(matrix));
        Ok(())
    }

    pub(super) fn svd(&self, is_full: bool) -> Result<()> {
        let (u, values, vh) = if is_full { self.solver().svd_full() } else { self.solver().svd() }.eval()?;
        let (u, values, vh) = (Host::of(&u)?, Host::of_real::<T>(&values)?, Host::of(&vh)?);
        let [count, m, n] = self.a.shape;
        let k = m.min(n);
        assert_eq!(
            [u.shape, vh.shape],
            if is_full { [[count, m, m], [count, n, n]] } else { [[count, m, k], [count, k, n]] }
        );
        assert!(values.values.chunks(k).all(|own| own.is_sorted_by_key(|value| -value.re) && own[k - 1].re >= 0.0));
        self.orthonormal("the U", &u);
        self.orthonormal("the V", &vh.adjoint());
        let product = u.corner(m, k).scaled(&values).times(&vh.corner(k, n));
        self.near("svd", &product, &self.a, |matrix| values.size(matrix));
        let alone = Host::of_real::<T>(&self.solver().svdvals().eval()?)?;
        self.near("svdvals", &alone, &values, |matrix| values.size(matrix));
        Ok(())
    }

    /// For square matrices.
    pub(super) fn eliminations(&self) -> Result<()> {
        self.solve(3)?;
        self.inv()?;
        self.lu()?;
        self.cholesky()
    }

    pub(super) fn decompositions(&self, is_full: bool) -> Result<()> {
        self.qr(is_full)?;
        self.svd(is_full)?;
        if self.a.shape[1] == self.a.shape[2] { self.eigh() } else { Ok(()) }
    }
}

const TRIANGLES: [Triangle; 4] = [Triangle::Lower, Triangle::Upper, Triangle::UnitLower, Triangle::UnitUpper];

/// Matrices that are hard in one way each, at scales whose squares leave `T`'s range.
pub(super) fn hard<T: Kind>(count: usize, m: usize, n: usize) -> Host {
    let (random, far) = (Host::random::<T>([count, m, n]), if T::EPSILON > 1e-10 { 1e30 } else { 1e290 });
    random.map(|[matrix, i, j], value| match matrix % 9 {
        0 => value * far,
        1 => value / far,
        2 => (1.0 / (i + j + 1) as f64).into(),
        3 => C64::default(),
        4 => 1.0.into(),
        5 => random.at([matrix, i, 0]) * random.at([matrix, 0, j]),
        6 => value * far.powf(-((i + j) as f64) / (m + n) as f64),
        7 => f64::from(i == j).into(),
        _ => value * f64::from(i % 2 == 0 && j > 0),
    })
}

/// The matrices of `hard` that are not singular, and ones whose diagonal is no use as pivots.
pub(super) fn hard_to_solve<T: Kind>(count: usize, n: usize) -> Host {
    let (scaled, random) = (hard::<T>(2, n, n), Host::random::<T>([count, n, n]));
    random.map(|[matrix, i, j], value| match matrix % 4 {
        2 if i == j && n > 1 => value * T::EPSILON * T::EPSILON,
        2 => value,
        3 => value * T::EPSILON.powf(i as f64 / n as f64),
        _ => scaled.at([matrix % 2, i, j]),
    })
}

#[test]
fn sanitizer_tour_of_the_teams() -> Result<()> {
    for shape in [[5, 1, 1], [9, 7, 7], [5, 6, 6]] {
        Trial::<f64>::random(shape).eliminations()?;
        Trial::<f64>::random(shape).decompositions(false)?;
    }
    for (m, n, is_full) in [(7, 7, false), (8, 3, true), (3, 8, false)] {
        Trial::<f64>::new(hard::<f64>(9, m, n), false).decompositions(is_full)?;
    }
    let trial = Trial::<f64>::new(hard_to_solve::<f64>(4, 7), false);
    trial.solve(1).and(trial.inv())
}

#[test]
fn sanitizer_tour_of_the_recursion() -> Result<()> {
    let trial = Trial::<f64>::new(Host::random::<f64>([1, 83, 83]), true);
    trial.eliminations()?;
    TRIANGLES.into_iter().try_for_each(|triangle| trial.solve_triangular(triangle))?;
    [[1, 170, 40], [1, 40, 170]].into_iter().try_for_each(|shape| Trial::<f64>::random(shape).lu())
}

#[test]
fn sanitizer_tour_of_the_columns() -> Result<()> {
    Trial::<f64>::new(Host::random::<f64>([2, 79, 79]), true).decompositions(false)
}

#[test]
fn sanitizer_tour_of_the_registers() -> Result<()> {
    // A whole block and part of another. The first has one lane for a matrix, and the second several.
    Trial::<f32>::new(hard_to_solve::<f32>(133, 3), false).inv()?;
    let trial = Trial::<f32>::random([37, 11, 11]);
    trial.solve(2)?;
    trial.cholesky()?;
    Trial::<f32>::new(hard::<f32>(133, 3, 3), false).eigh()
}

#[test]
fn complex_matrices() -> Result<()> {
    let trial = Trial::<C32>::random([3, 5, 5]);
    trial.solve(2)?;
    trial.cholesky()?;
    Trial::<C32>::new(hard::<C32>(9, 5, 5), false).decompositions(false)
}

/// Every way of ours, by the sizes at which it changes.
fn sweep<T: Kind>(small: &[[usize; 2]], is_thorough: bool) -> Result<()> {
    let ours = |a: Host| Trial::<T>::new(a, true);
    for &[m, n] in small {
        let (count, is_square) = (if m * n < 100 { 261 } else { 37 }, m == n);
        let trial = ours(Host::random::<T>([count, m, n]));
        if is_square {
            trial.eliminations()?;
            ours(hard_to_solve::<T>(count, n)).solve(3)?;
            [TRIANGLES[n % 4], TRIANGLES[3 - n % 4]].into_iter().try_for_each(|own| trial.solve_triangular(own))?;
        } else {
            trial.lu()?;
        }
        ours(hard::<T>(count, m, n)).decompositions(m > n + 2)?;
    }
    let large = [[2, 45, 45], [1, 70, 70], [3, 101, 101], [1, 700, 9], [2, 9, 300]];
    for shape @ [_, m, n] in large.into_iter().step_by(if is_thorough { 1 } else { 3 }) {
        let trial = ours(Host::random::<T>(shape));
        if m == n { trial.eliminations().and(trial.solve(150)) } else { trial.lu() }?;
        trial.decompositions(false)?;
        ours(hard::<T>(9, m, n)).decompositions(false)?;
    }
    Ok(())
}

#[test]
#[ignore = "compiles many kernels"]
fn sweep_of_f32() -> Result<()> {
    sweep::<f32>(&[[1, 1], [2, 2], [4, 4], [8, 8], [16, 16], [32, 32], [5, 2], [3, 4], [19, 7]], true)
}

#[test]
#[ignore = "compiles many kernels"]
fn sweep_of_f64() -> Result<()> {
    sweep::<f64>(&[[3, 3], [21, 21], [6, 13]], false)
}

#[test]
#[ignore = "compiles many kernels"]
fn sweep_of_complex_f32() -> Result<()> {
    sweep::<C32>(&[[3, 3], [10, 10]], false)
}

#[test]
#[ignore = "compiles many kernels"]
fn sweep_of_complex_f64() -> Result<()> {
    sweep::<C64>(&[[2, 2], [5, 5], [3, 2]], true)
}
