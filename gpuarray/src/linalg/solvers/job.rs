//! One factorisation or solution of a batch, as a step of a plan.

use super::builder::Builder;
use super::matrices::Matrices;
use super::teams::Task;
use super::terms::Options;
use crate::Result;
use crate::dispatch::Failure;
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, Recorder, Term, Zeros};
use crate::layout::Shape;

/// The part of a matrix that [`solve_triangular`](crate::Expr::solve_triangular) reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
    /// What lies below the diagonal, which counts as ones.
    UnitLower,
    /// What lies above the diagonal, which counts as ones.
    UnitUpper,
}

impl Triangle {
    pub(super) fn is_lower(self) -> bool {
        matches!(self, Self::Lower | Self::UnitLower)
    }

    pub(super) fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    pub(super) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            Self::UnitLower => Self::UnitUpper,
            Self::UnitUpper => Self::UnitLower,
        }
    }
}

/// How many columns of an orthogonal factor are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Vectors {
    None,
    Thin,
    Full,
}

/// What is computed from a matrix, with the results in their order. Those in brackets come with [`Vectors`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Routine {
    /// The second operand has the right-hand sides.
    Solve,
    SolveTriangular(Triangle),
    Invert,
    Det,
    /// The sign, the logarithm.
    Slogdet,
    /// Both factors in one matrix, the order of the rows.
    Lu,
    Cholesky,
    /// R, (Q).
    Qr(Vectors),
    /// The values, (the vectors).
    Eigh(Vectors),
    /// The values, (U, Vᴴ). The matrix is not wider than tall.
    Svd(Vectors),
    /// The values, (the vectors). A real matrix has real and imaginary parts in the two columns of a conjugate pair.
    Eig(Vectors),
}

/// Its operands are not empty, and have one batch.
#[derive(Debug, Hash)]
pub(super) struct Job {
    pub(super) routine: Routine,
    pub(super) options: Options,
    pub(super) results: Vec<(DType, Shape)>,
}

impl Job {
    /// What its kernels report.
    pub(super) fn failure(&self) -> Option<Failure> {
        match self.routine {
            _ if self.options.gives_nan => None,
            Routine::SolveTriangular(triangle) if triangle.is_unit() => None,
            Routine::Solve | Routine::SolveTriangular(_) | Routine::Invert => Some(Failure::Singular),
            Routine::Cholesky => Some(Failure::Indefinite),
            Routine::Eigh(_) | Routine::Svd(_) | Routine::Eig(_) => Some(Failure::NoConvergence),
            Routine::Det | Routine::Slogdet | Routine::Lu | Routine::Qr(_) => None,
        }
    }
}

impl Algorithm for Job {
    fn name(&self) -> &str {
        self.options.name
    }

    fn outputs(&self) -> Vec<(DType, Shape)> {
        if self.results.len() > 1 { self.results.clone() } else { Vec::new() }
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let batch = call.operands[0].shape.len() - 2;
        let [operands, results] = [&call.operands, &call.results]
            .map(|arrays| arrays.iter().map(|array| Matrices::of(array, batch)).collect::<Vec<_>>());
        Builder { plan, job: self }.record(self.routine, operands[0], operands.get(1).copied(), &results)
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (cotangents, batch) = (self.options.gradient(self.routine, step)?, step.operands[0].shape()?.len() - 2);
        let kept = |own: Term| if step.zeros == Zeros::Untaken { step.without_unused(&own, batch) } else { own };
        Ok(cotangents.into_iter().map(|own| own.map(kept)).collect())
    }
}

impl Builder<'_> {
    /// All the matrices are row-major.
    fn record(&mut self, routine: Routine, a: Matrices, sides: Option<Matrices>, results: &[Matrices]) -> Result<()> {
        if self.in_registers(routine, a, sides, results) {
            return Ok(());
        }
        if let Routine::Svd(Vectors::None | Vectors::Thin) = routine
            && a.rows >= 2 * a.columns
            && !Task::new(routine, a, results).fits_on_chip()
        {
            return self.tall_svd(routine, a, results);
        }
        if let Some(library) = self.library(routine, a)? {
            self.on_library(library, routine, a, sides, results);
            return Ok(());
        }
        match routine {
            Routine::Solve | Routine::Invert => self.solve(a, sides, results[0]),
            Routine::SolveTriangular(triangle) => self.solve_triangular(a, triangle, sides, results[0]),
            Routine::Det | Routine::Slogdet => {
                let factors = self.row_major(a.dtype, a.shape());
                let pivots = self.lu(a, factors)?;
                self.determinants(factors, pivots, results);
                Ok(())
            }
            Routine::Lu => self.lu(a, results[0]).map(|pivots| self.row_order(pivots, results[1])),
            Routine::Cholesky => self.cholesky(a, results[0]),
            Routine::Qr(_) | Routine::Eigh(_) | Routine::Svd(_) => {
                let task = Task::new(routine, a, results);
                match routine {
                    _ if task.fits_on_chip() => self.by_teams(&task),
                    Routine::Qr(_) => self.qr_by_columns(a, results),
                    Routine::Eigh(_) => self.eigh_by_columns(a, results),
                    _ => self.svd_by_columns(a, results),
                }
                Ok(())
            }
            Routine::Eig(_) => unreachable!("it has the library or an error"),
        }
    }

    /// The sweeps go over R alone.
    fn tall_svd(&mut self, routine: Routine, a: Matrices, results: &[Matrices]) -> Result<()> {
        let square = [a.count, a.columns, a.columns];
        let r = self.row_major(a.dtype, square);
        let &[values, u, vh] = results else {
            self.record(Routine::Qr(Vectors::None), a, None, &[r])?;
            return self.record(routine, r, None, results);
        };
        let (q, inner) = (self.row_major(a.dtype, a.shape()), self.row_major(a.dtype, square));
        self.record(Routine::Qr(Vectors::Thin), a, None, &[r, q])?;
        self.record(routine, r, None, &[values, inner, vh])?;
        self.multiply(q, inner, u, false)
    }
}
