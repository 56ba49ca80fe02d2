//! Products of a sparse matrix with dense ones, in equal pieces of its merge path.

use super::{Pattern, rows_of};
use crate::algorithms::{KernelTemplate, products, sum_of_products};
use crate::dispatch::{Arguments, Geometry, PACK_BYTES, Pointer, WARP};
use crate::expr::{Algorithm, Backward, Call, Combine, ExprOp, Indexing, Recorder, Scatter, Term};
use crate::layout::{Reindex, count};
use crate::{Error, Expr, GpuArray, Result, s, stack};

const THREADS: usize = 256;
/// Steps for each thread of a product with a vector, and with a matrix.
const VECTOR_ITEMS: usize = 7;
const MATRIX_ITEMS: usize = 128;
/// Pieces are moved to the starts of rows, which saves a launch, if no row is longer than this part of a piece.
const SHORT_ROW_SHARE: usize = 4;

/// The merge path, cut up.
pub(super) struct Pieces {
    /// The row and the entry at which each piece starts, and those at which the last one ends.
    starts: GpuArray<i64>,
    /// The length of a piece, if pieces start inside rows.
    step: Option<usize>,
}

impl Pieces {
    /// For products with vectors, and with matrices. It waits for the length of the longest row.
    pub(super) fn of(offsets: &GpuArray<i64>, entries: usize) -> Result<[Self; 2]> {
        let (rows, ends) = (offsets.len() - 1, offsets.at(s![1..]));
        let longest = if rows == 0 { 0 } else { (&ends - offsets.at(s![..-1])).max().item()? as usize };
        let path_ends = (ends + Expr::positions([rows]) + 1).eval()?;
        let cut = |capacity: usize| -> Result<Self> {
            let rows_are_whole = longest <= capacity / SHORT_ROW_SHARE;
            let step = if rows_are_whole { capacity - longest } else { capacity };
            let steps =
                (Expr::positions([(rows + entries).div_ceil(step) + 1]) * step as i64).minimum((rows + entries) as i64);
            let row = path_ends.searchsorted_right(&steps);
            let entry = if rows_are_whole { offsets.take(&row) } else { steps - &row };
            Ok(Self { starts: stack(1, [row, entry]).eval()?, step: (!rows_are_whole).then_some(step) })
        };
        Ok([cut(THREADS * VECTOR_ITEMS)?, cut(MATRIX_ITEMS)?])
    }
}

impl Pattern {
    /// The product with `dense`, of the matrix that has `values`.
    pub(super) fn times(&self, values: Term, dense: Term) -> Result<Term> {
        let ([rows, columns], shape) = (self.shape, dense.shape()?);
        let axis = shape.len().saturating_sub(2);
        if shape.get(axis) != Some(&columns) {
            return Err(Error::shape(format!(
                "Csr::matmul: a matrix of shape {:?} needs a vector of {columns} elements or matrices of {columns} rows, not \
                 shape {shape:?}",
                self.shape
            )));
        }
        // The matrices of a batch stand side by side.
        let others = [&shape[..axis], &shape[axis + 1..]].concat();
        let width = count(&others);
        let side_by_side = dense.view(|shape| Reindex::move_axis(shape, axis as isize, 0)).reshape(&[columns, width]);
        let pieces = if width == 1 { &self.for_vectors } else { &self.for_matrices };
        let product = if self.columns.is_empty() {
            Term::scalar(0).cast(values.dtype()).broadcast("Csr::matmul", &[rows, width])
        } else {
            let operands = [values, side_by_side, self.offsets.term(), self.columns.term(), pieces.starts.term()];
            Term::node(ExprOp::algorithm(Product { step: pieces.step }), dense.dtype(), &[rows, width], operands)
        };
        Ok(product.reshape(&[&[rows], &others[..]].concat()).view(|shape| Reindex::move_axis(shape, 0, axis as isize)))
    }
}

/// Its operands are the values, a dense matrix, the offsets, the columns, and the starts of [`Pieces`].
#[derive(Debug, Hash)]
pub(super) struct Product {
    pub(super) step: Option<usize>,
}

impl Algorithm for Product {
    fn name(&self) -> &str {
        "sparse matmul"
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let [values, dense, offsets, columns, _] = step.operands else { unreachable!("a product has five operands") };
        let (dtype, entries) = (values.dtype(), values.shape()?[0]);
        let wide = |term: Term| term.cast(dtype.widened());
        // A row of the cotangent for each entry.
        let g = wide(step.cotangent(0).take(0, rows_of(offsets.clone(), entries).term));
        let of_values = step.zeros.times(&g, wide(dense.conj().take(0, columns.clone()))).sum_over(&[1]);
        let terms = step.zeros.times(&g, wide(values.conj().reshape(&[entries, 1])));
        let mode = Scatter::new(Combine::Add, Indexing::Take);
        let of_dense = Term::zeros(dense.shape()?, dtype.widened()).added_at(0, mode, columns.clone(), terms);
        Ok(vec![Some(of_values.cast(dtype)), Some(of_dense.cast(dtype)), None, None, None])
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let ([values, dense, offsets, columns, starts], result) = (&call.operands[..], &call.results[0]) else {
            unreachable!("a product has five operands")
        };
        let (dtype, width, pieces) = (result.dtype, result.shape[1], starts.shape[0] - 1);
        let partial_bytes = (pieces * sum_of_products(dtype).size()).saturating_mul(width);
        let [heads, tails] = [(); 2].map(|()| self.step.map(|_| Pointer::from(plan.allocate(partial_bytes))));
        let mut arguments = Arguments::default();
        arguments.read("const Value* values", Some(values.pointer));
        arguments.read("const Value* dense", Some(dense.pointer));
        arguments.read("const i64* offsets", Some(offsets.pointer));
        arguments.read("const u32* columns", Some(columns.pointer));
        arguments.read("const i64* starts", Some(starts.pointer));
        arguments.write("Sum* heads", heads);
        arguments.write("Sum* tails", tails);
        arguments.write("Value* to", Some(result.pointer));
        arguments.number("i64 rows", result.shape[0] as i64);
        arguments.number("i64 entries", values.shape[0] as i64);
        arguments.number("i64 width", width as i64);
        arguments.number("i64 pieces", pieces as i64);
        arguments.number("i64 step", self.step.unwrap_or(0) as i64);
        arguments.number("u32 last_column", dense.shape[0] as u32 - 1);

        let mut launch = |entry, code: &str, constant: (&str, usize), threads: usize| {
            let (constants, code) = ([("THREADS", THREADS), constant], [include_str!("pieces.cuh"), code]);
            let kernel = KernelTemplate { entry, source: products(dtype), constants: &constants, code: &code };
            plan.dispatch(kernel.launch(Geometry::linear(threads.div_ceil(THREADS), THREADS), arguments.clone()));
        };
        if width == 1 {
            launch("csr_vector", include_str!("vector.cuh"), ("ITEMS", VECTOR_ITEMS), pieces * THREADS);
        } else {
            let widest = PACK_BYTES / sum_of_products(dtype).size();
            let pack = if width % widest == 0 { widest } else { 1 };
            launch("csr_matrix", include_str!("matrix.cuh"), ("V", pack), pieces * (width / pack));
        }
        if self.step.is_some() {
            launch("csr_join", include_str!("join.cuh"), ("FEW", 8), pieces.next_multiple_of(WARP) * width);
        }
        Ok(())
    }
}
