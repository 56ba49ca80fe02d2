//! Triangles and diagonals of matrices.

use super::edges::window;
use super::{Edge, Expr, Term, table};
use crate::dtype::DType;
use crate::layout::{Reindex, checked_shape};
use crate::{Error, Result, Scalar};

/// Each element's column less its row.
fn offsets(rows: usize, columns: usize) -> Term {
    Term::position(&[columns]).with(&table::SUBTRACT, Term::position(&[rows, 1]))
}

fn matrix_size(name: &str, shape: &[usize]) -> Result<[usize; 2]> {
    shape.last_chunk().copied().ok_or_else(|| Error::shape(format!("{name}: shape {shape:?} has fewer than two axes")))
}

#[track_caller]
fn triangle(matrices: Term, zero: Term, offset: isize, is_lower: bool) -> Term {
    let (name, keeps) = if is_lower { ("tril", &table::LESS_EQUAL) } else { ("triu", &table::GREATER_EQUAL) };
    Term::shaped(zero.dtype(), [matrices, zero], move |[matrices, zero]| {
        let [rows, columns] = matrix_size(name, matrices.shape()?)?;
        let is_kept = Term::apply(keeps, DType::Bool, [offsets(rows, columns), Term::scalar(offset as i64)]);
        Ok(is_kept.select(matrices, zero))
    })
}

fn embedded(name: &str, diagonals: Term, zero: Term, offset: isize) -> Result<Term> {
    let [batch @ .., len] = diagonals.shape()? else {
        return Err(Error::shape(format!("{name}: an array with no axes has no diagonal")));
    };
    let (axis, side) = (batch.len(), len.saturating_add(offset.unsigned_abs()));
    checked_shape(name, &[batch, &[side, side]].concat(), size_of::<i64>())?;
    // Each column holds one element of the diagonal.
    let by_column = match offset {
        0 => diagonals,
        _ => window(name, diagonals, axis, offset.max(0) as i128, side, Edge::Constant(zero.clone()))?,
    };
    let is_on = Term::apply(&table::EQUAL, DType::Bool, [offsets(side, side), Term::scalar(offset as i64)]);
    Ok(is_on.select(by_column.view(|shape| Reindex::insert_axis(name, shape, -2)), zero))
}

array_methods! {
    /// # Triangles and diagonals
    impl[T: Scalar] for T {
        /// The matrices in the last two axes, with zeros above a diagonal: the main one for `offset` 0, a higher one if it
        /// is positive.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([2, 2], &[1, 2, 3, 4])?;
        /// assert_eq!(a.tril(0).to_vec()?, [1, 0, 3, 4]);
        /// assert_eq!(a.triu(1).to_vec()?, [0, 2, 0, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are fewer than two axes.
        pub fn tril(&self, offset: isize) -> Expr<'r, T> {
            Expr::new(triangle(self.term(), Term::scalar(T::ZERO), offset, true))
        }

        /// Like [`tril`](Self::tril), with zeros below the diagonal.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are fewer than two axes.
        pub fn triu(&self, offset: isize) -> Expr<'r, T> {
            Expr::new(triangle(self.term(), Term::scalar(T::ZERO), offset, false))
        }

        /// Of a vector, [`diag_embed`](Self::diag_embed); of a matrix, its [`diagonal`](Self::diagonal).
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless there are one or two axes.
        pub fn diag(&self, offset: isize) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term()], move |[array]| match array.shape()? {
                [_] => embedded("diag", array, Term::scalar(T::ZERO), offset),
                [_, _] => Ok(array.view(|shape| Reindex::diagonal(shape, offset))),
                shape => Err(Error::shape(format!(
                    "diag: shape {shape:?} is no vector or matrix; `diag_embed` and `diagonal` take batches"
                ))),
            }))
        }

        /// Square matrices of zeros, with the lines of the last axis on their diagonals at `offset`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// assert_eq!(GpuArray::from_slice(&[1, 2])?.diag_embed(0).to_vec()?, [1, 0, 0, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are no axes.
        #[doc(alias = "diagflat")]
        pub fn diag_embed(&self, offset: isize) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term()], move |[diagonals]| {
                embedded("diag_embed", diagonals, Term::scalar(T::ZERO), offset)
            }))
        }

        /// The [`sum`](Self::sum) of the main diagonal of each matrix in the last two axes.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are fewer than two axes.
        pub fn trace(&self) -> Expr<'r, T::Sum> {
            let diagonals = Term::shaped(DType::of::<T>(), [self.term()], |[matrices]| {
                matrix_size("trace", matrices.shape()?)?;
                Ok(matrices.view(|shape| Reindex::diagonal(shape, 0)))
            });
            Expr::<T>::new(diagonals).sum_axis(-1)
        }
    }
}
