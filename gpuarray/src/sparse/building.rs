//! Sparse matrices from their parts, which are checked.

use super::product::Pieces;
use super::{Csr, Pattern};
use crate::eval::context_of;
use crate::expr::Term;
use crate::{Edge, Error, Eval, Expr, GpuArray, Integer, Number, Result, s};
use std::sync::Arc;

/// Columns are `i32`, and a transpose makes columns of the rows.
const MAX_EXTENT: usize = i32::MAX as usize;

fn check_shape(operation: &str, shape: [usize; 2]) -> Result<()> {
    match shape.iter().all(|&extent| extent <= MAX_EXTENT) {
        true => Ok(()),
        false => Err(Error::shape(format!("{operation}: shape {shape:?} has more than {MAX_EXTENT} rows or columns"))),
    }
}

/// The length of `indices`, a vector, and a value for each of them.
fn one_for_each(operation: &str, indices: &Term, values: Term) -> Result<(usize, Term)> {
    match (indices.shape()?, values.shape()?) {
        (&[n], []) => Ok((n, values.broadcast(operation, &[n]))),
        (&[n], &[m]) if n == m => Ok((n, values)),
        (a, b) => Err(Error::shape(format!(
            "{operation}: the columns and the values must be vectors of one length, and have shapes {a:?} and {b:?}"
        ))),
    }
}

/// The position of the first true element of a vector. It waits.
fn first_of(mask: Expr<'_, bool>) -> Result<Option<usize>> {
    let length = mask.shape()?[0];
    if length == 0 {
        return Ok(None);
    }
    let first = mask.select(Expr::positions([length]), i64::MAX).min().item()?;
    Ok((first < i64::MAX).then_some(first as usize))
}

/// `indices` as a stored `i32` vector, if each is in `0..extent`. They are read once, so the result is what was checked.
fn checked<I: Integer>(operation: &str, what: &str, indices: &Expr<'_, I>, extent: usize) -> Result<GpuArray<i32>> {
    let wide = Expr::<i64>::new(indices.term().into_indices());
    let narrow = wide.clamp(-1, extent as i64).cast::<i32>().eval()?;
    let Some(entry) = first_of(narrow.less(0) | narrow.equal(extent as i32))? else { return Ok(narrow) };
    let index = indices.at(s![entry]).item()?;
    Err(Error::index(format!("{operation}: entry {entry} is in {what} {index:?}, and the matrix has {extent} {what}s")))
}

/// Runs `build` in the context of the arrays in `parts`, so that what it makes lies beside them.
fn beside<R>(parts: [&Term; 3], build: impl FnOnce() -> Result<R>) -> Result<R> {
    context_of(&parts.map(|part| (part, None)))?.with(build)
}

/// # Constructors
impl<T: Number> Csr<T> {
    /// From valid parts.
    fn new(shape: [usize; 2], offsets: GpuArray<i64>, columns: GpuArray<i32>, values: GpuArray<T>) -> Result<Self> {
        let [for_vectors, for_matrices] = Pieces::of(&offsets, columns.len())?;
        let pattern = Pattern { shape, offsets, columns, for_vectors, for_matrices };
        Ok(Self { pattern: Arc::new(pattern), values: Arc::new(values) })
    }

    /// From the rising row-major `positions` of the entries.
    fn at_positions(shape: [usize; 2], positions: &GpuArray<i64>, values: Expr<'_, T>) -> Result<Self> {
        let offsets = positions.searchsorted(Expr::positions([shape[0] + 1]) * shape[1] as i64);
        let (offsets, columns, values) = (offsets, (positions % shape[1] as i64).cast::<i32>(), values).eval()?;
        Self::new(shape, offsets, columns, values)
    }

    /// From the row, column and value of each entry, in any order. Entries at one place add up, in no fixed order, and
    /// each row is sorted by column. One number can stand for all the values. It waits for the device.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] for vectors of different lengths, or more than `i32::MAX` rows or columns. [`Error::Index`] for
    /// an index that is negative or out of range.
    #[doc(alias = "coo_array", alias = "coo_matrix", alias = "from_coo")]
    pub fn from_triplets<'a, I: Integer>(
        shape: [usize; 2],
        rows: impl Into<Expr<'a, I>>,
        columns: impl Into<Expr<'a, I>>,
        values: impl Into<Expr<'a, T>>,
    ) -> Result<Self> {
        const NAME: &str = "Csr::from_triplets";
        let (rows, columns) = (rows.into(), columns.into());
        check_shape(NAME, shape)?;
        let (entries, values) = one_for_each(NAME, &columns.term, values.into().term)?;
        if rows.shape()? != [entries] {
            return Err(Error::shape(format!(
                "{NAME}: there are {entries} columns, and the rows have shape {:?}",
                rows.shape()?
            )));
        }
        beside([&rows.term, &columns.term, &values], || {
            let (rows, columns) =
                (checked(NAME, "row", &rows, shape[0])?, checked(NAME, "column", &columns, shape[1])?);
            let (sorted, order) =
                (rows.cast::<i64>() * shape[1] as i64 + columns.cast::<i64>()).sort_with_indices().eval()?;
            drop((rows, columns));
            let is_new = sorted.not_equal(sorted.shift(0, 1, Edge::Constant(-1)));
            let (positions, values) = (sorted.filter(&is_new)?, Expr::<T>::new(values.clone()).take(&order));
            if positions.len() == entries {
                return Self::at_positions(shape, &positions, values);
            }
            Self::at_positions(shape, &positions, values.segment_sum(is_new.cumsum() - 1, positions.len()).cast())
        })
    }

    /// From the parts that [`offsets`](Self::offsets), [`columns`](Self::columns) and [`values`](Self::values) give,
    /// which are copied. A row's columns may come in any order, and repeat. It waits for the device.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is one more offset than rows and a value for each column index, or for more than
    /// `i32::MAX` rows or columns. [`Error::Argument`] unless the offsets start at 0, never fall and end at the number
    /// of entries. [`Error::Index`] for a column that is out of range.
    pub fn from_parts<'a, O: Integer, I: Integer>(
        shape: [usize; 2],
        offsets: impl Into<Expr<'a, O>>,
        columns: impl Into<Expr<'a, I>>,
        values: impl Into<Expr<'a, T>>,
    ) -> Result<Self> {
        const NAME: &str = "Csr::from_parts";
        let (offsets, columns) = (offsets.into().term, columns.into());
        check_shape(NAME, shape)?;
        let (entries, values) = one_for_each(NAME, &columns.term, values.into().term)?;
        let (rows, found) = (shape[0], offsets.shape()?);
        if found != [rows + 1] {
            return Err(Error::shape(format!("{NAME}: {rows} rows need {} offsets, not shape {found:?}", rows + 1)));
        }
        beside([&offsets, &columns.term, &values], || {
            let offsets = Expr::<i64>::new(offsets.clone().into_indices()).eval()?;
            let offset = |row: usize| offsets.at(s![row]).item();
            let (first, last) = (offset(0)?, offset(rows)?);
            if (first, last) != (0, entries as i64) {
                return Err(Error::argument(format!(
                    "{NAME}: the offsets must run from 0 to the {entries} entries, and run from {first} to {last}"
                )));
            }
            if let Some(row) = first_of(offsets.at(s![1..]).less(offsets.at(s![..-1])))? {
                let (start, end) = (offset(row)?, offset(row + 1)?);
                return Err(Error::argument(format!("{NAME}: the offsets fall from {start} to {end} in row {row}")));
            }
            Self::new(shape, offsets, checked(NAME, "column", &columns, shape[1])?, Expr::new(values.clone()).eval()?)
        })
    }

    /// From the elements of a matrix that are not zero. It waits for the device.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless `dense` has two axes, neither longer than `i32::MAX`.
    pub fn from_dense<'a>(dense: impl Into<Expr<'a, T>>) -> Result<Self> {
        const NAME: &str = "Csr::from_dense";
        let dense = dense.into();
        let &[rows, columns] = dense.shape()? else {
            return Err(Error::shape(format!("{NAME}: shape {:?} is not that of a matrix", dense.shape()?)));
        };
        check_shape(NAME, [rows, columns])?;
        let positions = dense.nonzero()?;
        Self::at_positions([rows, columns], &positions, dense.take(&positions))
    }
}
