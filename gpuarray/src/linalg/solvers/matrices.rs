//! A batch of matrices in a plan's memory.

use crate::dispatch::{Arguments, Pointer};
use crate::dtype::DType;
use crate::expr::Tensor;
use crate::layout::{Shape, count};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(super) struct Matrices {
    pub(super) pointer: Pointer,
    pub(super) dtype: DType,
    pub(super) count: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// In elements: to the next matrix, row and column.
    pub(super) strides: [i64; 3],
}

impl Matrices {
    pub(super) fn row_major(pointer: Pointer, dtype: DType, [count, rows, columns]: [usize; 3]) -> Self {
        Self { pointer, dtype, count, rows, columns, strides: [(rows * columns) as i64, columns as i64, 1] }
    }

    /// A dense array whose first `batch` axes are the batch. Vectors and scalars become matrices of one row.
    pub(super) fn of(array: &Tensor, batch: usize) -> Self {
        let (batch, own) = array.shape.split_at(batch);
        let (rows, columns) = if let [rows, columns] = *own { (rows, columns) } else { (1, count(own)) };
        Self::row_major(array.pointer, array.dtype, [count(batch), rows, columns])
    }

    pub(super) fn shape(self) -> [usize; 3] {
        [self.count, self.rows, self.columns]
    }

    pub(super) fn area(self) -> usize {
        self.rows * self.columns
    }

    /// The length of the diagonal.
    pub(super) fn steps(self) -> usize {
        self.rows.min(self.columns)
    }

    pub(super) fn transposed(self) -> Self {
        let [matrix, row, column] = self.strides;
        Self { rows: self.columns, columns: self.rows, strides: [matrix, column, row], ..self }
    }

    pub(super) fn block(mut self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let elements = rows.start as i64 * self.strides[1] + columns.start as i64 * self.strides[2];
        self.pointer.offset += elements * self.dtype.size() as i64;
        Self { rows: rows.len(), columns: columns.len(), ..self }
    }

    pub(super) fn rows_in(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.columns)
    }

    pub(super) fn columns_in(self, columns: Range<usize>) -> Self {
        self.block(0..self.rows, columns)
    }

    pub(super) fn upside_down(self) -> Self {
        let [matrix, row, column] = self.strides;
        Self { rows: self.rows, strides: [matrix, -row, column], ..self.rows_in(self.rows - 1..self.rows) }
    }

    pub(super) fn tensor(self) -> Tensor {
        let strides = self.shape().into_iter().zip(self.strides).map(|(n, stride)| if n > 1 { stride } else { 0 });
        let shape = Shape::from_slice(&self.shape());
        Tensor { pointer: self.pointer, dtype: self.dtype, shape, strides: strides.collect() }
    }
}

/// The fields `name` and `name_strides` of a kernel's parameters. `None` is null.
impl Arguments {
    pub(super) fn read_matrices(&mut self, element: &str, name: &str, matrices: Option<Matrices>) {
        self.read(&format!("const {element}* {name}"), matrices.map(|matrices| matrices.pointer));
        self.strides(name, matrices);
    }

    pub(super) fn write_matrices(&mut self, element: &str, name: &str, matrices: Option<Matrices>) {
        self.write(&format!("{element}* {name}"), matrices.map(|matrices| matrices.pointer));
        self.strides(name, matrices);
    }

    fn strides(&mut self, name: &str, matrices: Option<Matrices>) {
        let strides = matrices.map_or([0; 3], |matrices| matrices.strides);
        self.field(&format!("Strides {name}_strides"), 8, bytemuck::bytes_of(&strides));
    }
}
