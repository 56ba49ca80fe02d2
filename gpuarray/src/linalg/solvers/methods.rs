//! The solvers and decompositions as methods of every form of array, and of a [`Solver`].

use super::derived::Truncated;
use super::job::{Routine, Triangle, Vectors};
use super::norms::Norm;
use super::terms::Options;
#[cfg(doc)]
use crate::Error;
use crate::dtype::DType;
use crate::expr::Term;
use crate::{Complex, Expr, Inexact, Part, Result};

/// Matrices with settings for a solver or a decomposition, from [`solver`](Expr::solver).
///
/// ```
/// use gpuarray::prelude::*;
/// let batch = GpuArray::from_shape_slice([3, 1, 1], &[2.0f32, 0.0, 4.0])?;
/// let inverses = batch.solver().or_nan().inv().to_vec()?;
/// assert!(inverses[0] == 0.5 && inverses[1].is_nan() && inverses[2] == 0.25);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it only holds settings"]
pub struct Solver<'a, T> {
    matrices: Expr<'a, T>,
    options: Options,
    rtol: Option<f64>,
}

/// # Settings
impl<'a, T: Inexact> Solver<'a, T> {
    /// A matrix that fails gives NaN in all its results, and no [error](crate::Error::LinearAlgebra).
    #[doc(alias = "solve_ex", alias = "inv_ex", alias = "cholesky_ex")]
    pub fn or_nan(self) -> Self {
        Self { options: Options { gives_nan: true, ..self.options }, ..self }
    }

    /// With this crate's own kernels at any size, which a graph can always record. Neither cuSOLVER nor cuBLAS is loaded.
    pub fn built_in(self) -> Self {
        Self { options: Options { is_built_in: true, ..self.options }, ..self }
    }

    /// For [`lstsq`](Self::lstsq), [`pinv`](Self::pinv) and [`matrix_rank`](Self::matrix_rank): singular values up to
    /// this fraction of the largest count as zero. By default it is the type's epsilon times the longer side.
    ///
    /// With one that is negative or NaN, they give [`Error::Argument`].
    #[doc(alias = "rcond")]
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol: Some(rtol), ..self }
    }

    /// What `rule` makes of the matrices and any `sides`, in `dtypes`.
    #[track_caller]
    fn several<const N: usize>(
        &self,
        name: &'static str,
        sides: Option<Term>,
        dtypes: [DType; N],
        rule: impl Fn(Options, &[Term]) -> Result<[Term; N]> + Send + Sync + 'static,
    ) -> [Term; N] {
        let (options, wide) = (Options { name, ..self.options }, DType::of::<T>().widened());
        let operands = [self.matrices.term()].into_iter().chain(sides).map(|term| term.cast(wide)).collect();
        let mut results = Term::shaped_several(&dtypes, operands, move |operands| {
            Ok(rule(options, &operands)?.into_iter().zip(dtypes).map(|(result, dtype)| result.cast(dtype)).collect())
        })
        .into_iter();
        std::array::from_fn(|_| results.next().expect("each dtype has one"))
    }

    #[track_caller]
    fn one<U: crate::Element>(
        &self,
        name: &'static str,
        sides: Option<Term>,
        rule: impl Fn(Options, &[Term]) -> Result<Term> + Send + Sync + 'static,
    ) -> Expr<'a, U> {
        let [result] = self.several(name, sides, [DType::of::<U>()], move |options, terms| Ok([rule(options, terms)?]));
        Expr::new(result)
    }

    #[track_caller]
    fn first<U: crate::Element>(&self, name: &'static str, routine: Routine) -> Expr<'a, U> {
        self.one(name, None, move |options, a| options.first(routine, &a[0]))
    }

    #[track_caller]
    fn both<U: crate::Element, V: crate::Element>(
        &self,
        name: &'static str,
        rule: impl Fn(Options, &Term) -> Result<Vec<Term>> + Send + Sync + 'static,
    ) -> (Expr<'a, U>, Expr<'a, V>) {
        let [first, second] = self.several(name, None, [DType::of::<U>(), DType::of::<V>()], move |options, a| {
            rule(options, &a[0]).map(|results| [results[0].clone(), results[1].clone()])
        });
        (Expr::new(first), Expr::new(second))
    }

    #[track_caller]
    fn q_and_r(&self, name: &'static str, vectors: Vectors) -> (Expr<'a, T>, Expr<'a, T>) {
        let (r, q) = self.both(name, move |options, a| options.run(Routine::Qr(vectors), a, None));
        (q, r)
    }

    #[track_caller]
    fn singular(&self, name: &'static str, vectors: Vectors) -> (Expr<'a, T>, Expr<'a, T::Real>, Expr<'a, T>) {
        let dtypes = [DType::of::<T>(), DType::of::<T::Real>(), DType::of::<T>()];
        let [u, values, vh] = self.several(name, None, dtypes, move |options, a| options.svd(&a[0], vectors));
        (Expr::new(u), Expr::new(values), Expr::new(vh))
    }
}

/// Methods of [`Solver`], which arrays have too, with the default settings.
macro_rules! solver_methods {
    ($(#[$title:meta])* impl[$($generics:tt)*] {$(
        $(#[$meta:meta])*
        pub fn $name:ident(&$self:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block
    )*}) => {
        #[cfg(not(doctest))]
        methods_of!($(#[$title])* ['r, $($generics)*] Solver<'r, T>, [] {$(
            $(#[$meta])*
            pub fn $name(&$self $(, $argument: $type)*) -> $result $body
        )*});
        array_methods!($(#[$title])* impl[$($generics)*] for T {$(
            $(#[$meta])*
            pub fn $name(&self $(, $argument: $type)*) -> $result {
                self.solver().$name($($argument),*)
            }
        )*});
    };
}

solver_methods! {
    /// # Solvers and decompositions
    ///
    /// The last two axes hold matrices, and any others are a batch. Fewer axes, a matrix that should be square and is
    /// not, or right-hand sides that do not fit are an [`Error::Shape`]. A matrix that fails gives
    /// [`Error::LinearAlgebra`] when the result is read, unless [`Solver::or_nan`] asks for NaN.
    impl[T: Inexact] {
        /// The `x` for which `self.matmul(x)` is `sides`, by elimination with partial pivoting.
        ///
        /// The last two axes hold square matrices, and the others broadcast. `sides` is one vector, or has a right-hand
        /// side in each column. Reading the result gives [`Error::LinearAlgebra`] if a matrix is singular.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([2, 2], &[0.0f64, 2.0, 4.0, 1.0])?;
        /// assert_eq!(a.solve(GpuArray::from_slice(&[6.0, 11.0])?).to_vec()?, [2.0, 3.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "gesv")]
        pub fn solve(&self, sides: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            self.one("solve", Some(sides.into().term), |options, x| options.solve(Routine::Solve, &x[0], &x[1]))
        }

        /// [`solve`](Self::solve) for one triangle of each matrix. The rest is not read.
        ///
        /// ```
        /// use gpuarray::{Triangle, prelude::*};
        /// let a = GpuArray::from_shape_slice([2, 2], &[2.0f64, 99.0, 1.0, 4.0])?; // 99 is not read
        /// let b = GpuArray::from_slice(&[2.0, 9.0])?;
        /// assert_eq!(a.solve_triangular(&b, Triangle::Lower).to_vec()?, [1.0, 2.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "trsm")]
        pub fn solve_triangular(&self, sides: impl Into<Expr<'r, T>>, triangle: Triangle) -> Expr<'r, T> {
            let sides = Some(sides.into().term);
            self.one("solve_triangular", sides, move |options, x| options.substitute(&x[0], triangle, &x[1]))
        }

        /// [`solve`](Self::solve) for the matrices whose [`cholesky`](Self::cholesky) factors these are.
        #[doc(alias = "cho_solve", alias = "potrs")]
        pub fn cholesky_solve(&self, sides: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            self.one("cholesky_solve", Some(sides.into().term), |options, x| {
                options.with_sides(&x[0], &x[1], |sides, _| {
                    let half = options.substitute(&x[0], Triangle::Lower, sides)?;
                    options.substitute(&x[0].adjoint(), Triangle::Upper, &half)
                })
            })
        }

        /// The inverse of each square matrix. It fails as [`solve`](Self::solve) does, which is quicker and more
        /// accurate than a product with it.
        #[doc(alias = "inverse")]
        pub fn inv(&self) -> Expr<'r, T> {
            self.first("inv", Routine::Invert)
        }

        /// The determinant of each square matrix. It overflows only if the result does.
        #[doc(alias = "determinant")]
        pub fn det(&self) -> Expr<'r, T> {
            self.first("det", Routine::Det)
        }

        /// The sign of each determinant, and the logarithm of its magnitude: 0 and minus infinity for a singular matrix.
        #[doc(alias = "logdet")]
        pub fn slogdet(&self) -> (Expr<'r, T>, Expr<'r, T::Real>) {
            self.both("slogdet", |options, a| options.run(Routine::Slogdet, a, None))
        }

        /// `(rows, l, u)` for matrices of any size and rank: row `i` of `l.matmul(u)` is row `rows[i]` of the matrix.
        /// `l` is lower triangular with ones on its diagonal, and `u` upper triangular.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([2, 2], &[1.0f64, 3.0, 2.0, 4.0])?;
        /// let (rows, l, u) = a.lu().eval()?;
        /// assert_eq!(rows.to_vec()?, [1, 0]);
        /// assert_eq!((l.to_vec()?, u.to_vec()?), (vec![1.0, 0.0, 0.5, 1.0], vec![2.0, 4.0, 0.0, 1.0]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "getrf", alias = "lu_factor")]
        pub fn lu(&self) -> (Expr<'r, i64>, Expr<'r, T>, Expr<'r, T>) {
            let [rows, l, u] = self.several("lu", None, [DType::I64, DType::of::<T>(), DType::of::<T>()], |options, a| {
                let results = options.run(Routine::Lu, &a[0], None)?;
                let [l, u] = Options::lu_factors(&results[0]);
                Ok([results[1].clone(), l, u])
            });
            (Expr::new(rows), Expr::new(l), Expr::new(u))
        }

        /// The lower triangular `l` whose product with its conjugate transpose is the matrix, of which only the lower
        /// triangle is read. It [fails](crate::Error::LinearAlgebra) unless the matrix is positive definite.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([2, 2], &[4.0f64, 2.0, 2.0, 17.0])?;
        /// assert_eq!(a.cholesky().to_vec()?, [2.0, 0.0, 1.0, 4.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "potrf", alias = "cho_factor")]
        pub fn cholesky(&self) -> Expr<'r, T> {
            self.first("cholesky", Routine::Cholesky)
        }

        /// The conjugate transpose of [`cholesky`](Self::cholesky), from the upper triangle.
        pub fn cholesky_upper(&self) -> Expr<'r, T> {
            self.one("cholesky_upper", None, |options, a| {
                options.squares(&a[0])?;
                Ok(options.first(Routine::Cholesky, &a[0].adjoint())?.adjoint())
            })
        }

        /// `(q, r)`, whose product is the matrix: `q` has orthonormal columns, as many as the shorter side, and `r` is
        /// upper triangular.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (q, r) = GpuArray::from_shape_slice([2, 1], &[3.0f64, 4.0])?.qr().eval()?;
        /// assert_eq!(q.shape(), [2, 1]);
        /// assert!((r.item()?.abs() - 5.0).abs() < 1e-12); // the length of the column, with either sign
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "geqrf")]
        pub fn qr(&self) -> (Expr<'r, T>, Expr<'r, T>) {
            self.q_and_r("qr", Vectors::Thin)
        }

        /// [`qr`](Self::qr) with a square `q`.
        #[doc(alias = "qr_complete")]
        pub fn qr_full(&self) -> (Expr<'r, T>, Expr<'r, T>) {
            self.q_and_r("qr_full", Vectors::Full)
        }

        /// The `r` of [`qr`](Self::qr), in half the time.
        pub fn qr_r(&self) -> Expr<'r, T> {
            self.first("qr_r", Routine::Qr(Vectors::None))
        }

        /// The eigenvalues of each symmetric or Hermitian matrix in rising order, and its orthonormal eigenvectors as
        /// columns. Only the lower triangle is read. It [fails](crate::Error::LinearAlgebra) if that is not finite.
        ///
        /// Evaluate the two together, or the work is done twice.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([2, 2], &[2.0f64, 1.0, 1.0, 2.0])?;
        /// let (values, vectors) = a.eigh().eval()?;
        /// let (values, vectors) = (values.to_vec()?, vectors.to_vec()?);
        /// assert!((values[0] - 1.0).abs() < 1e-12 && (values[1] - 3.0).abs() < 1e-12);
        /// assert!((vectors[1] - vectors[3]).abs() < 1e-12); // the second column lies along (1, 1)
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "syevd", alias = "heevd")]
        pub fn eigh(&self) -> (Expr<'r, T::Real>, Expr<'r, T>) {
            self.both("eigh", |options, a| options.run(Routine::Eigh(Vectors::Thin), a, None))
        }

        /// The values of [`eigh`](Self::eigh), for less work.
        pub fn eigvalsh(&self) -> Expr<'r, T::Real> {
            self.first("eigvalsh", Routine::Eigh(Vectors::None))
        }

        /// `(u, s, vh)`, where `s` has the singular values in falling order, and `(u * s).matmul(vh)` is the matrix. The
        /// columns of `u` and the rows of `vh` are orthonormal, and as many as the shorter side. It
        /// [fails](crate::Error::LinearAlgebra) if the matrix is not finite.
        ///
        /// Evaluate the three together, or the work is done for each.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([3, 2], &[3.0f64, 0.0, 0.0, -4.0, 0.0, 0.0])?;
        /// let (u, s, vh) = a.svd().eval()?;
        /// assert_eq!((u.shape(), vh.shape()), (&[3, 2][..], &[2, 2][..]));
        /// let s = s.to_vec()?;
        /// assert!((s[0] - 4.0).abs() < 1e-12 && (s[1] - 3.0).abs() < 1e-12);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "gesvd")]
        pub fn svd(&self) -> (Expr<'r, T>, Expr<'r, T::Real>, Expr<'r, T>) {
            self.singular("svd", Vectors::Thin)
        }

        /// [`svd`](Self::svd) with square `u` and `vh`.
        #[doc(alias = "full_matrices")]
        pub fn svd_full(&self) -> (Expr<'r, T>, Expr<'r, T::Real>, Expr<'r, T>) {
            self.singular("svd_full", Vectors::Full)
        }

        /// The values of [`svd`](Self::svd), for less work.
        pub fn svdvals(&self) -> Expr<'r, T::Real> {
            self.one("svdvals", None, |options, a| options.singular_values(&a[0]))
        }

        /// The shortest `x` among those that bring `self.matmul(x)` nearest to `sides`, for matrices of any size and
        /// [rank](Solver::rtol). `sides` is as for [`solve`](Self::solve).
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// // The line c + m x nearest to (0, 0), (1, 3) and (2, 3).
        /// let a = GpuArray::from_shape_slice([3, 2], &[1.0f64, 0.0, 1.0, 1.0, 1.0, 2.0])?;
        /// let line = a.lstsq(GpuArray::from_slice(&[0.0, 3.0, 3.0])?).to_vec()?;
        /// assert!((line[0] - 0.5).abs() < 1e-12 && (line[1] - 1.5).abs() < 1e-12);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "least_squares")]
        pub fn lstsq(&self, sides: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            let rtol = self.rtol;
            self.one("lstsq", Some(sides.into().term), move |options, x| Truncated { options, rtol }.lstsq(&x[0], &x[1]))
        }

        /// The Moore-Penrose pseudo-inverse of matrices of any size and [rank](Solver::rtol).
        #[doc(alias = "pseudoinverse")]
        pub fn pinv(&self) -> Expr<'r, T> {
            let rtol = self.rtol;
            self.one("pinv", None, move |options, a| Truncated { options, rtol }.pinv(&a[0]))
        }

        /// How many singular values of each matrix are [not negligible](Solver::rtol).
        pub fn matrix_rank(&self) -> Expr<'r, i64> {
            let rtol = self.rtol;
            self.one("matrix_rank", None, move |options, a| Truncated { options, rtol }.rank(&a[0]))
        }

        /// A norm of each matrix in the last two axes.
        pub fn matrix_norm(&self, norm: Norm) -> Expr<'r, T::Real> {
            self.one("matrix_norm", None, move |options, a| options.matrix_norm(&a[0], norm))
        }

        /// The condition number of each matrix, which is infinite for a singular one. Only [`Norm::Two`] and
        /// [`Norm::MinusTwo`] take matrices that are not square.
        pub fn cond(&self, norm: Norm) -> Expr<'r, T::Real> {
            self.one("cond", None, move |options, a| options.cond(&a[0], norm))
        }
    }
}

solver_methods! {
    impl[R: Part, T: Inexact<Real = R>] {
        /// The eigenvalues of each square matrix, in no order, and its right eigenvectors as columns of length 1.
        ///
        /// It needs a GPU and cuSOLVER 11.7.1 (CUDA 12.6 update 2) or newer, and waits for the device.
        ///
        /// # Errors
        ///
        /// [`Error::Unsupported`] on the emulator, under [`Solver::built_in`], or for a matrix of 2<sup>31</sup>
        /// elements or more. [`Error::Library`] without that cuSOLVER.
        #[doc(alias = "geev")]
        pub fn eig(&self) -> (Expr<'r, Complex<R>>, Expr<'r, Complex<R>>) {
            let [values, vectors] = self.several("eig", None, [DType::of::<R>().complex(); 2], |options, a| {
                options.eig(&a[0]).map(|results| [results[0].clone(), results[1].clone()])
            });
            (Expr::new(values), Expr::new(vectors))
        }

        /// The values of [`eig`](Self::eig), for less work.
        pub fn eigvals(&self) -> Expr<'r, Complex<R>> {
            let [values] = self.several("eigvals", None, [DType::of::<R>().complex()], |options, a| {
                Ok([options.first(Routine::Eig(Vectors::None), &a[0])?])
            });
            Expr::new(values)
        }
    }
}

array_methods! {
    impl[T: Inexact] for T {
        /// These matrices with settings for a solver or a decomposition: NaN in place of an error, no libraries, or a
        /// tolerance for the rank.
        pub fn solver(&self) -> Solver<'r, T> {
            Solver { matrices: Expr::new(self.term()), options: Options::default(), rtol: None }
        }
    }
}
