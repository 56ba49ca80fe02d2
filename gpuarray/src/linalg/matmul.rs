//! `matmul` as an expression.

use super::cublas;
use super::product::Product;
use crate::dtype::DType;
use crate::expr::{ExprOp, Term, table};
use crate::layout::{MAX_RANK, Reindex, broadcast_shapes, checked_shape, count};
use crate::{Complex, Error, Expr, Result, Scalar, bf16, f16};

/// Results of up to this many elements a matrix would leave nearly all of a tile idle.
pub(super) const TINY: usize = 16;

/// How [`matmul_with`](Expr::matmul_with) multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Matmul {
    /// In the full precision of the type, and in `f32` for halves. With cuBLAS where it is installed.
    #[default]
    Full,
    /// Lets cuBLAS round the factors of `f32` and `Complex<f32>` to 10 bits of mantissa, to use tensor cores.
    #[doc(alias = "allow_tf32")]
    Tf32,
    /// Like `Full`, with this crate's own kernels. cuBLAS is not loaded.
    BuiltIn,
}

fn matmul<T: Scalar>(left: Term, right: Term, method: Matmul) -> Result<Term> {
    let (left_shape, right_shape) = (left.shape()?, right.shape()?);
    let refuse = |cause: &str| Error::shape(format!("matmul: shapes {left_shape:?} and {right_shape:?} {cause}"));
    if left_shape.is_empty() || right_shape.is_empty() {
        return Err(refuse("include a scalar; multiply by it with `*`"));
    }
    let (left_batch, rows, depth) = match *left_shape {
        [ref batch @ .., rows, depth] => (batch, Some(rows), depth),
        _ => (&[][..], None, left_shape[0]),
    };
    let (right_batch, right_depth, columns) = match *right_shape {
        [ref batch @ .., depth, columns] => (batch, depth, Some(columns)),
        _ => (&[][..], right_shape[0], None),
    };
    if depth != right_depth {
        return Err(refuse(&format!("do not fit: rows of {depth} on the left, columns of {right_depth} on the right")));
    }
    let batch =
        broadcast_shapes(left_batch, right_batch).ok_or_else(|| refuse("have batches that do not broadcast"))?;
    let shape: Vec<usize> = batch.iter().copied().chain(rows).chain(columns).collect();
    checked_shape("matmul", &shape, size_of::<T>())?;

    let (m, n) = (rows.unwrap_or(1), columns.unwrap_or(1));
    // A matrix that is read once gains nothing from tiles. As a reduction, it fuses with what is around it.
    let reads_once = |length: usize, other: &[usize]| length == 1 && count(other) == count(&batch);
    let is_reduction = depth <= 1 || m * n <= TINY || reads_once(n, left_batch) || reads_once(m, right_batch);
    let left = if rows.is_some() { left.clone() } else { with_axis(&left, 0) };
    let right = if columns.is_some() { right.clone() } else { with_axis(&right, -1) };
    let matrices = if is_reduction && batch.len() + 3 <= MAX_RANK {
        as_reduction::<T>(&left, &right)
    } else {
        let product = ExprOp::algorithm(Product { method, library: cublas::for_device });
        Term::node(product, DType::of::<T>(), &[&batch[..], &[m, n]].concat(), [left, right])
    };
    Ok(if rows.and(columns).is_some() { matrices } else { matrices.reshape(&shape) })
}

impl Term {
    /// [`matmul_with`](Expr::matmul_with) of real or complex floats.
    #[track_caller]
    pub(crate) fn product(&self, other: &Self, method: Matmul) -> Self {
        let typed = match self.dtype() {
            DType::F16 => matmul::<f16>,
            DType::BF16 => matmul::<bf16>,
            DType::F32 => matmul::<f32>,
            DType::ComplexF32 => matmul::<Complex<f32>>,
            DType::ComplexF64 => matmul::<Complex<f64>>,
            _ => matmul::<f64>,
        };
        Self::shaped(self.dtype(), [self.clone(), other.clone()], move |[left, right]| typed(left, right, method))
    }
}

fn with_axis(term: &Term, axis: isize) -> Term {
    term.view(|shape| Reindex::insert_axis("matmul", shape, axis))
}

fn as_reduction<T: Scalar>(left: &Term, right: &Term) -> Term {
    let (dtype, widened) = (DType::of::<T>(), DType::of::<T>().widened());
    let columns = right.view(|shape| {
        let rank = shape.len();
        Ok(Reindex::keeping(shape, (0..rank - 2).chain([rank - 1, rank - 2])))
    });
    let multiply = if dtype == DType::Bool { &table::AND } else { &table::MULTIPLY };
    let products = with_axis(left, -2).cast(widened).with(multiply, with_axis(&columns, -3).cast(widened));
    match widened == dtype {
        true => Expr::<T>::new(products).sum_axis(-1).term.cast(dtype),
        false => Expr::<f32>::new(products).sum_axis(-1).term.cast(dtype),
    }
}

array_methods! {
    /// # Matrix and tensor products
    ///
    /// [`einsum`](crate::einsum) writes any sum of products, and [`dot`](Self::dot) is that of two vectors.
    impl[T: Scalar] for T {
        /// The matrix product, by the rules of NumPy's `@`.
        ///
        /// The last two axes of each side hold its matrices, and the others broadcast. A vector counts as a row on the
        /// left and as a column on the right, and its axis leaves the result. Transposed and sliced views are read
        /// where they lie. Halves are summed in `f32`, integers wrap, and `bool` gives the "or" of "and"s.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let a = GpuArray::from_shape_slice([2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        /// assert_eq!(a.matmul(a.t()).to_vec()?, [14.0, 32.0, 32.0, 77.0]);
        /// assert_eq!(a.matmul(GpuArray::ones([3])?).to_vec()?, [6.0, 15.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if a side has no axes, the inner lengths differ, or the batches do not broadcast.
        #[doc(alias = "gemm", alias = "gemv", alias = "mm", alias = "bmm", alias = "@")]
        pub fn matmul(&self, other: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            self.matmul_with(other, Matmul::Full)
        }

        /// [`matmul`](Self::matmul) in less precision, or without cuBLAS.
        pub fn matmul_with(&self, other: impl Into<Expr<'r, T>>, method: Matmul) -> Expr<'r, T> {
            let factors = [self.term(), other.into().term];
            Expr::new(Term::shaped(DType::of::<T>(), factors, move |[left, right]| matmul::<T>(left, right, method)))
        }
    }
}
