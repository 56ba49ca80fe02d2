//! Sparse matrices in compressed rows, whose products are balanced for any row lengths.

mod product;
#[cfg(test)]
mod tests;

// In the order in which rustdoc shows their methods.
mod building;
#[cfg(feature = "npz")]
mod files;
mod conjugate_gradient;

pub use conjugate_gradient::{ConjugateGradient, Solution};

use crate::dtype::DType;
use crate::expr::Term;
use crate::{Error, Expr, GpuArray, Number, Result};
use product::Pieces;
use std::fmt;
use std::sync::Arc;

/// A sparse matrix in compressed rows. It never changes, so a clone shares its memory, and an expression that uses it
/// does not borrow it.
///
/// ```
/// use gpuarray::{Csr, prelude::*};
/// let (rows, columns) = (GpuArray::from_slice(&[1, 0, 1])?, GpuArray::from_slice(&[2, 0, 0])?);
/// let a = Csr::from_triplets([2, 3], &rows, &columns, GpuArray::from_slice(&[5.0, 2.0, 1.0])?)?;
/// assert_eq!(a.to_dense().to_vec()?, [2.0, 0.0, 0.0, 1.0, 0.0, 5.0]);
/// assert_eq!((a.matmul(Expr::full([3], 1.0)) + 1.0).to_vec()?, [3.0, 7.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[doc(alias = "csr_array", alias = "csr_matrix", alias = "sparse")]
#[derive(Clone)]
pub struct Csr<T> {
    pattern: Arc<Pattern>,
    values: Arc<GpuArray<T>>,
}

/// Where the entries lie. The offsets rise from 0 to the number of entries, and each column is in range.
struct Pattern {
    shape: [usize; 2],
    offsets: GpuArray<i64>,
    columns: GpuArray<i32>,
    /// How products with a vector, and with a matrix, share out their work.
    for_vectors: Pieces,
    for_matrices: Pieces,
}

/// The row of each of `entries`, whose rows start at `offsets`.
fn rows_of(offsets: Term, entries: usize) -> Expr<'static, i64> {
    Expr::<i64>::new(offsets).slice_axis(0, 1..).searchsorted_right(Expr::positions([entries]))
}

/// # Parts and operations
impl<T: Number> Csr<T> {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// Row `r` has the entries from `offsets[r]` up to `offsets[r + 1]`.
    #[doc(alias = "indptr", alias = "crow_indices")]
    pub fn offsets(&self) -> &GpuArray<i64> {
        &self.pattern.offsets
    }

    /// The column of each entry.
    #[doc(alias = "indices", alias = "col_indices")]
    pub fn columns(&self) -> &GpuArray<i32> {
        &self.pattern.columns
    }

    /// The value of each entry.
    #[doc(alias = "data")]
    pub fn values(&self) -> &GpuArray<T> {
        &self.values
    }

    /// The row of each entry.
    #[doc(alias = "tocoo")]
    pub fn rows<'a>(&self) -> Expr<'a, i64> {
        rows_of(self.offsets().term(), self.nnz())
    }

    /// A matrix with other values, of any type, at the same places. It shares the rest, and does not wait.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless `values` is one number, or a vector with one for each entry.
    pub fn with_values<'a, U: Number>(&self, values: impl Into<Expr<'a, U>>) -> Result<Csr<U>> {
        let values = self.pattern.one_for_each_entry("Csr::with_values", values.into().term)?;
        Ok(Csr {
            pattern: self.pattern.clone(),
            values: Arc::new(self.offsets().context().with(|| Expr::new(values).eval())?),
        })
    }

    /// The product with a vector, a matrix or a batch of matrices. It repeats bit for bit. Integers wrap, and halves
    /// add up in `f32`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless `dense` has as many rows as this matrix has columns.
    #[doc(alias = "spmv", alias = "spmm", alias = "dot")]
    #[track_caller]
    pub fn matmul<'a>(&self, dense: impl Into<Expr<'a, T>>) -> Expr<'a, T> {
        self.matmul_with(Expr::new(self.values.term()), dense)
    }

    /// [`matmul`](Self::matmul) with `values` in place of the matrix's own: an expression, which can depend on a
    /// function's inputs or a loop's state.
    #[track_caller]
    pub fn matmul_with<'a>(&self, values: impl Into<Expr<'a, T>>, dense: impl Into<Expr<'a, T>>) -> Expr<'a, T> {
        let (pattern, operands) = (self.pattern.clone(), [values.into().term, dense.into().term]);
        Expr::new(Term::shaped(DType::of::<T>(), operands, move |[values, dense]| {
            pattern.times(pattern.one_for_each_entry("Csr::matmul_with", values)?, dense)
        }))
    }

    /// The transpose, which is sorted out anew. It waits for the device.
    #[doc(alias = "T", alias = "t", alias = "tocsc")]
    pub fn transpose(&self) -> Result<Self> {
        let [rows, columns] = self.shape();
        Self::from_triplets([columns, rows], self.columns().cast::<i64>(), self.rows(), self.values())
    }

    /// A diagonal as a dense vector: the main one for `offset` 0, above it if positive, below if negative.
    pub fn diagonal<'a>(&self, offset: isize) -> Expr<'a, T> {
        let [rows, columns] = self.shape();
        let (down, right) = if offset < 0 { (offset.unsigned_abs(), 0) } else { (0, offset as usize) };
        let length = rows.saturating_sub(down).min(columns.saturating_sub(right));
        let is_on_it = (Expr::<i32>::new(self.columns().term()).cast::<i64>() - self.rows()).equal(offset as i64);
        let values = is_on_it.select(Expr::<T>::new(self.values.term()), T::ZERO);
        self.matmul_with(values, Expr::full([columns], T::ONE)).slice_axis(0, down.min(rows)..down.min(rows) + length)
    }

    /// With every element, zeros included.
    #[doc(alias = "toarray", alias = "todense")]
    #[track_caller]
    pub fn to_dense<'a>(&self) -> Expr<'a, T> {
        let [rows, columns] = self.shape();
        let places = self.rows() * columns as i64 + Expr::<i32>::new(self.columns().term()).cast::<i64>();
        Expr::<T>::new(self.values.term()).segment_sum(places, rows * columns).cast::<T>().reshape([rows, columns])
    }
}

impl Pattern {
    fn one_for_each_entry(&self, operation: &str, values: Term) -> Result<Term> {
        match (values.shape()?, self.columns.len()) {
            ([], entries) => Ok(values.broadcast(operation, &[entries])),
            (&[length], entries) if length == entries => Ok(values),
            (shape, entries) => Err(Error::shape(format!(
                "{operation}: the matrix has {entries} entries, and the values have shape {shape:?}"
            ))),
        }
    }
}

impl<T: Number> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Csr<{}> of shape {:?} with {} entries", DType::of::<T>(), self.shape(), self.nnz())
    }
}
