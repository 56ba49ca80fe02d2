//! The shape rules of the factorisations. Every term here has a shape, and is not of halves.

use super::job::{Job, Routine, Triangle, Vectors};
use crate::dtype::{DType, class};
use crate::expr::{ExprOp, Term, table};
use crate::layout::{Reindex, Shape, broadcast_shapes, checked_shape, count};
use crate::{Error, Matmul, Result};

/// Kernels count rows and columns in 32 bits, with room to step past the end.
const MAX_SIDE: usize = 1 << 30;

/// How an operation was asked for.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Options {
    /// The public method, for errors.
    pub(super) name: &'static str,
    pub(super) gives_nan: bool,
    pub(super) is_built_in: bool,
}

/// Each element's column less its row.
fn offsets([rows, columns]: [usize; 2]) -> Term {
    Term::position(&[columns]) - Term::position(&[rows, 1])
}

pub(super) fn is_diagonal(size: [usize; 2]) -> Term {
    table::EQUAL.holds(&offsets(size), 0.0)
}

pub(super) fn identity(batch: &[usize], size: [usize; 2], dtype: DType) -> Term {
    is_diagonal(size).cast(dtype).broadcast("eye", &[batch, &size].concat())
}

/// The size of the matrices, or zeros for a term that has failed.
pub(super) fn size_of(matrices: &Term) -> [usize; 2] {
    matrices.shape().ok().and_then(|shape| shape.last_chunk().copied()).unwrap_or_default()
}

/// With zeros outside the triangle, and on the diagonal of a unit one.
pub(super) fn masked(matrices: &Term, triangle: Triangle) -> Term {
    let keeps = match triangle {
        Triangle::Lower => &table::LESS_EQUAL,
        Triangle::Upper => &table::GREATER_EQUAL,
        Triangle::UnitLower => &table::LESS,
        Triangle::UnitUpper => &table::GREATER,
    };
    matrices.only_where(&keeps.holds(&offsets(size_of(matrices)), 0.0))
}

pub(super) fn with_axis(term: &Term, axis: isize) -> Term {
    term.view(|shape| Reindex::insert_axis("insert_axis", shape, axis))
}

/// Part of the axis that has `after` axes after it.
pub(super) fn window(term: &Term, after: usize, range: std::ops::Range<usize>) -> Term {
    term.view(|shape| Ok(Reindex::window(shape, shape.len() - 1 - after, range.start, range.len())))
}

/// Without its last axis, which has length 1.
pub(super) fn unwrapped(term: &Term) -> Term {
    term.view(|shape| Reindex::squeeze_axis(shape, -1))
}

pub(super) fn is_nan(term: &Term) -> Term {
    Term::apply(&table::IS_NAN, DType::Bool, [term.clone()])
}

impl Options {
    pub(super) fn matmul(self) -> Matmul {
        if self.is_built_in { Matmul::BuiltIn } else { Matmul::Full }
    }

    pub(super) fn product(self, left: &Term, right: &Term) -> Term {
        left.product(right, self.matmul())
    }

    /// The batch, and the rows and columns.
    pub(super) fn matrices(self, a: &Term) -> Result<(&[usize], [usize; 2])> {
        let (name, shape) = (self.name, a.shape()?);
        match shape.split_last_chunk() {
            None => {
                Err(Error::shape(format!("{name}: shape {shape:?} has fewer than two axes, so it holds no matrix")))
            }
            Some((_, &[m, n])) if m.max(n) > MAX_SIDE => {
                Err(Error::shape(format!("{name}: shape {shape:?} has more than 2^30 rows or columns")))
            }
            Some((batch, &size)) => Ok((batch, size)),
        }
    }

    pub(super) fn squares(self, a: &Term) -> Result<(&[usize], usize)> {
        match self.matrices(a)? {
            (batch, [m, n]) if m == n => Ok((batch, n)),
            _ => Err(Error::shape(format!("{}: the matrices of shape {:?} are not square", self.name, a.shape()?))),
        }
    }

    /// The results of `routine`, in its order. `sides` have the batch of `a`.
    pub(super) fn run(self, routine: Routine, a: &Term, sides: Option<&Term>) -> Result<Vec<Term>> {
        if !matches!(routine, Routine::Lu | Routine::Qr(_) | Routine::Svd(_)) {
            self.squares(a)?;
        }
        let ((batch, [m, n]), dtype) = (self.matrices(a)?, a.dtype());
        let (real, k) = (dtype.real(), m.min(n));
        let width = |vectors| if vectors == Vectors::Full { m } else { k };
        let mut results = match routine {
            Routine::Solve | Routine::SolveTriangular(_) | Routine::Invert | Routine::Cholesky => {
                vec![(dtype, self.matrices(sides.unwrap_or(a))?.1.to_vec())]
            }
            Routine::Det => vec![(dtype, vec![])],
            Routine::Slogdet => vec![(dtype, vec![]), (real, vec![])],
            Routine::Lu => vec![(dtype, vec![m, n]), (DType::I64, vec![m])],
            Routine::Qr(vectors) => vec![(dtype, vec![width(vectors), n]), (dtype, vec![m, width(vectors)])],
            Routine::Eigh(_) => vec![(real, vec![n]), (dtype, vec![n, n])],
            Routine::Svd(vectors) => vec![(real, vec![n]), (dtype, vec![m, width(vectors)]), (dtype, vec![n, n])],
            Routine::Eig(_) => vec![(real.complex(), vec![n]), (dtype, vec![n, n])],
        };
        if let Routine::Qr(Vectors::None)
        | Routine::Eigh(Vectors::None)
        | Routine::Svd(Vectors::None)
        | Routine::Eig(Vectors::None) = routine
        {
            results.truncate(1);
        }
        let shaped = |(dtype, own): (DType, Vec<usize>)| {
            checked_shape(self.name, &[batch, &own].concat(), dtype.size()).map(|shape| (dtype, shape))
        };
        let results = results.into_iter().map(shaped).collect::<Result<Vec<_>>>()?;
        if count(sides.unwrap_or(a).shape()?) == 0 {
            let result = |(number, (dtype, shape)): (usize, &(DType, Shape))| match shape[batch.len()..] {
                [] => Term::constant(f64::from(number == 0), *dtype).broadcast(self.name, shape),
                [_] => Term::index_along(shape, batch.len()).cast(*dtype),
                [.., rows, columns] => identity(batch, [rows, columns], *dtype),
            };
            return Ok(results.iter().enumerate().map(result).collect());
        }
        let (operands, (dtype, shape), several) =
            ([a].into_iter().chain(sides).cloned(), results[0].clone(), results.len());
        let job = ExprOp::algorithm(Job { routine, options: self, results });
        Ok(match several {
            1 => vec![Term::node(job, dtype, &shape, operands)],
            _ => {
                let node = Term::node(job, DType::Bool, &[], operands);
                (0..several).map(|number| node.output(number)).collect()
            }
        })
    }

    /// The first result of a routine that takes one operand.
    pub(super) fn first(self, routine: Routine, a: &Term) -> Result<Term> {
        Ok(self.run(routine, a, None)?.swap_remove(0))
    }

    /// What `solve` makes of right-hand sides as matrices, which it gets with the batch that they share with `a`.
    pub(super) fn with_sides(
        self,
        a: &Term,
        sides: &Term,
        solve: impl FnOnce(&Term, &[usize]) -> Result<Term>,
    ) -> Result<Term> {
        let ((own, [m, _]), shape, other) = (self.matrices(a)?, a.shape()?, sides.shape()?);
        let refuse = |cause: &str| Error::shape(format!("{}: shapes {shape:?} and {other:?} {cause}", self.name));
        let (batch, rows) = match *other {
            [] => return Err(refuse("include a scalar, which is no right-hand side")),
            [rows] => (&[][..], rows),
            [ref batch @ .., rows, _] => (batch, rows),
        };
        if rows != m {
            return Err(refuse(&format!(
                "do not fit: {m} rows on the left, {rows} on the right; a batch of vectors needs `insert_axis(-1)`"
            )));
        }
        let batch = broadcast_shapes(own, batch).ok_or_else(|| refuse("have batches that do not broadcast"))?;
        if other.len() == 1 { Ok(unwrapped(&solve(&with_axis(sides, -1), &batch)?)) } else { solve(sides, &batch) }
    }

    /// `routine` is one that takes right-hand sides.
    pub(super) fn solve(self, routine: Routine, a: &Term, sides: &Term) -> Result<Term> {
        let (own, n) = self.squares(a)?;
        self.with_sides(a, sides, |sides, batch| {
            let (rank, k) = (batch.len(), size_of(sides)[1]);
            let sides = sides.clone().broadcast(self.name, &[batch, &[n, k]].concat());
            sides.shape()?;
            if own == batch {
                return Ok(self.run(routine, a, Some(&sides))?.swap_remove(0));
            }
            // All the sides that meet one matrix become its columns, so that it is factored once.
            let is_own = |&axis: &usize| (axis + own.len()).checked_sub(rank).is_some_and(|k| own[k] == batch[axis]);
            let (kept, shared): (Vec<usize>, Vec<usize>) = (0..rank).partition(is_own);
            let extents = |axes: &[usize]| axes.iter().map(|&axis| batch[axis]).collect::<Vec<_>>();
            let order = [&kept[..], &[rank], &shared, &[rank + 1]].concat();
            let gathered = sides.view(|shape| Ok(Reindex::keeping(shape, order.iter().copied())));
            let columns = gathered.reshape(&[&extents(&kept)[..], &[n, count(&extents(&shared)) * k]].concat());
            let a = a.reshape(&[&extents(&kept)[..], &[n, n]].concat());
            let solved = self.run(routine, &a, Some(&columns))?[0].reshape(gathered.shape()?);
            let back = (0..rank + 2).filter_map(|axis| order.iter().position(|&moved| moved == axis));
            Ok(solved.view(|shape| Ok(Reindex::keeping(shape, back))))
        })
    }

    pub(super) fn substitute(self, a: &Term, triangle: Triangle, sides: &Term) -> Result<Term> {
        self.solve(Routine::SolveTriangular(triangle), a, sides)
    }

    /// L and U, from the matrix that holds both.
    pub(super) fn lu_factors(packed: &Term) -> [Term; 2] {
        let [m, n] = size_of(packed);
        let lower = masked(&window(packed, 0, 0..m.min(n)), Triangle::UnitLower);
        let lower = is_diagonal(size_of(&lower)).select(Term::constant(1.0, packed.dtype()), lower);
        [lower, masked(&window(packed, 1, 0..m.min(n)), Triangle::Upper)]
    }

    /// U, the values and Vᴴ.
    pub(super) fn svd(self, a: &Term, vectors: Vectors) -> Result<[Term; 3]> {
        let [m, n] = self.matrices(a)?.1;
        if m < n {
            let [u, values, vh] = self.svd(&a.adjoint(), vectors)?;
            return Ok([vh.adjoint(), values, u.adjoint()]);
        }
        let results = self.run(Routine::Svd(if m == n { Vectors::Thin } else { vectors }), a, None)?;
        Ok([1, 0, 2].map(|number| results[number].clone()))
    }

    pub(super) fn singular_values(self, a: &Term) -> Result<Term> {
        let [m, n] = self.matrices(a)?.1;
        self.first(Routine::Svd(Vectors::None), &if m < n { a.adjoint() } else { a.clone() })
    }

    /// The values and the vectors, both complex.
    pub(super) fn eig(self, a: &Term) -> Result<Vec<Term>> {
        let mut results = self.run(Routine::Eig(Vectors::Thin), a, None)?;
        if a.dtype().is(class::COMPLEX) {
            return Ok(results);
        }
        let (packed, complex, last) = (results[1].clone(), a.dtype().complex(), a.shape()?.len() - 1);
        let imaginary = with_axis(&Term::apply(&table::IMAG, a.dtype(), [results[0].clone()]), -2);
        let [is_first, is_second] = [&table::GREATER, &table::LESS].map(|compare| compare.holds(&imaginary, 0.0));
        let [next, previous] = [-1, 1].map(|by| packed.rolled(last, by));
        let real = is_second.clone().select(previous, packed.clone());
        let imaginary = is_first.select(next, (-packed).only_where(&is_second));
        results[1] = Term::apply(&table::FROM_PARTS, complex, [real, imaginary]);
        Ok(results)
    }
}
