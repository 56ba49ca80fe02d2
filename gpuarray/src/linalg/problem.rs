//! A batch of matrix products, as lengths and strides. Strides count elements.

use crate::dispatch::Pointer;
use crate::dtype::DType;
use crate::expr::{Call, Epilogue, Tensor};

/// The matrices of a factor, the result or the addend.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub(super) pointer: Pointer,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_stride: i64,
    pub(super) column_stride: i64,
}

impl Matrix {
    pub(super) fn of(operand: &Tensor) -> Self {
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
    /// In the left factor, the right factor, the result and the addend.
    pub(super) strides: [i64; 4],
}

impl BatchAxis {
    pub(super) const SINGLE: Self = Self { extent: 1, strides: [0; 4] };
}

pub(super) struct Problem {
    pub(super) dtype: DType,
    pub(super) left: Matrix,
    pub(super) right: Matrix,
    /// Not empty.
    pub(super) result: Matrix,
    pub(super) addend: Option<Matrix>,
    pub(super) epilogue: Epilogue,
    /// As few as the strides allow, outermost first.
    pub(super) batch: Vec<BatchAxis>,
}

impl Problem {
    pub(super) fn new(call: &Call) -> Self {
        let (result, rank) = (&call.results[0], call.results[0].shape.len());
        let arrays = [&call.operands[0], &call.operands[1], result, call.addend.as_ref().unwrap_or(result)];
        let mut batch: Vec<BatchAxis> = Vec::new();
        for (axis, &extent) in result.shape[..rank - 2].iter().enumerate().filter(|&(_, &extent)| extent > 1) {
            let stride = |array: &Tensor| (axis + array.shape.len()).checked_sub(rank).map_or(0, |k| array.strides[k]);
            let strides = arrays.map(stride);
            match batch.last_mut() {
                Some(outer) if outer.strides == strides.map(|stride| stride.saturating_mul(extent as i64)) => {
                    *outer = BatchAxis { extent: outer.extent * extent, strides };
                }
                _ => batch.push(BatchAxis { extent, strides }),
            }
        }
        // Matrices that lie one under the other and meet the same right factor are one tall matrix.
        let mut matrices = arrays.map(Matrix::of);
        let (rows, tall) = (matrices[0].rows, [0, 2, 3]);
        if let Some(&BatchAxis { extent, strides: strides @ [stride, 0, ..] }) = batch.last()
            && stride != 0
            && (rows == 1 || tall.iter().all(|&k| strides[k] == matrices[k].row_stride.saturating_mul(rows as i64)))
        {
            for k in tall {
                matrices[k] = Matrix { rows: rows * extent, row_stride: strides[k] / rows as i64, ..matrices[k] };
            }
            batch.pop();
        }
        let [left, right, own, addend] = matrices;
        let addend = call.addend.as_ref().map(|_| addend);
        Self { dtype: result.dtype, left, right, result: own, addend, epilogue: call.epilogue, batch }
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
