//! A batch of matrix products, as lengths and strides. Strides count elements.

use crate::dispatch::Pointer;
use crate::dtype::DType;
use crate::expr::{Dense, Spaced};

/// One factor's matrices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub(super) pointer: Pointer,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_stride: i64,
    pub(super) column_stride: i64,
}

impl Matrix {
    pub(super) fn of(operand: &Spaced) -> Self {
        let (&[.., rows, columns], &[.., row_stride, column_stride]) = (&operand.shape[..], &operand.strides[..])
        else {
            unreachable!("vectors were given a second axis")
        };
        Self { pointer: operand.pointer, rows, columns, row_stride, column_stride }
    }
}

/// An axis along which whole matrices follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BatchAxis {
    pub(super) extent: usize,
    /// In the left factor, the right factor and the result.
    pub(super) strides: [i64; 3],
}

impl BatchAxis {
    pub(super) const SINGLE: Self = Self { extent: 1, strides: [0; 3] };
}

pub(super) struct Problem {
    pub(super) dtype: DType,
    pub(super) left: Matrix,
    pub(super) right: Matrix,
    /// Row-major, and not empty.
    pub(super) result: Pointer,
    /// As few as the strides allow, outermost first.
    pub(super) batch: Vec<BatchAxis>,
}

impl Problem {
    pub(super) fn new(left: &Spaced, right: &Spaced, result: &Dense) -> Self {
        let (rank, dense) = (result.shape.len(), Spaced::from(result));
        let mut batch: Vec<BatchAxis> = Vec::new();
        for (axis, &extent) in result.shape[..rank - 2].iter().enumerate().filter(|&(_, &extent)| extent > 1) {
            let stride = |array: &Spaced| (axis + array.shape.len()).checked_sub(rank).map_or(0, |k| array.strides[k]);
            let strides = [left, right, &dense].map(stride);
            match batch.last_mut() {
                Some(outer) if outer.strides == strides.map(|stride| stride.saturating_mul(extent as i64)) => {
                    *outer = BatchAxis { extent: outer.extent * extent, strides };
                }
                _ => batch.push(BatchAxis { extent, strides }),
            }
        }
        // Matrices that lie one under the other and meet the same right factor are one tall matrix.
        let mut left = Matrix::of(left);
        if let Some(&BatchAxis { extent, strides: [stride, 0, _] }) = batch.last()
            && stride != 0
            && (left.rows == 1 || stride == left.row_stride.saturating_mul(left.rows as i64))
        {
            left = Matrix { rows: left.rows * extent, row_stride: stride / left.rows as i64, ..left };
            batch.pop();
        }
        Self { dtype: result.dtype, left, right: Matrix::of(right), result: result.pointer, batch }
    }

    /// The rows and columns of each result, and the length of each sum.
    pub(super) fn lengths(&self) -> [usize; 3] {
        [self.left.rows, self.right.columns, self.left.columns]
    }

    pub(super) fn matrices(&self) -> usize {
        self.batch.iter().map(|axis| axis.extent).product()
    }

    /// The multiplications for one matrix.
    pub(super) fn work(&self) -> usize {
        self.lengths().into_iter().fold(1, usize::saturating_mul)
    }
}
