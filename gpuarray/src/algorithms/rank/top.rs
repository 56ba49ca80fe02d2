//! The largest elements of each row, and partitions.

use super::split::Split;
use crate::algorithms::order::on_rows;
use crate::dtype::DType;
use crate::expr::Term;
use crate::{Error, Expr, Ordered, Result};

/// Up to this length, a row is selected from as it is.
const SHORT_ROW: usize = 8192;
const CHUNK_LENGTHS: [usize; 2] = [32, 1024];
/// Chunks pay if they leave at most one element in this many.
const MIN_THINNING: usize = 4;

/// The indices, in rising order, of the `k` largest elements of each row. Of equal elements the first count as larger.
///
/// Those elements lie in the `k` chunks that have the largest maxima, so one pass over a long row leaves two short ones.
fn largest<T: Ordered>(rows: Expr<'static, T>, k: usize) -> Result<Expr<'static, i64>> {
    let shape = rows.shape()?;
    let (batch, length) = (&shape[..shape.len() - 1], shape[shape.len() - 1]);
    let chunk = (length / k).isqrt().next_power_of_two().clamp(CHUNK_LENGTHS[0], CHUNK_LENGTHS[1]);
    if length <= SHORT_ROW || length / chunk / MIN_THINNING < k {
        return Ok(Expr::new(Split::Largest.at(rows.term(), length - k)?));
    }
    let (whole, shaped) = (length / chunk * chunk, |last: &[usize]| [batch, last].concat());
    let chunks = rows.slice_axis(-1, ..whole).reshape(shaped(&[length / chunk, chunk]));
    let best = largest(chunks.max_axis(-1), k)?;
    // The candidates are those chunks, and then the rest of the row.
    let index_of = |candidate: Expr<'static, i64>| {
        let (number, bits) = (&candidate >> i64::from(chunk.ilog2()), chunk as i64 - 1);
        let start = best.take_along_axis(-1, number.minimum(k as i64 - 1)) * chunk as i64;
        number.less(k as i64).select(start, whole as i64) + (candidate & bits)
    };
    let candidates = index_of(Expr::indices(shaped(&[k * chunk + length - whole]), -1));
    Ok(index_of(largest(rows.take_along_axis(-1, candidates), k)?))
}

#[track_caller]
fn top_k<'r, T: Ordered>(name: &'static str, values: Term, axis: isize, k: usize) -> (Expr<'r, T>, Expr<'r, i64>) {
    let indices = Expr::new(on_rows(name, DType::I64, values.clone(), axis, move |rows| {
        let (rows, shape) = (Expr::<T>::new(rows.clone()), rows.shape()?);
        let length = shape[shape.len() - 1];
        if k > length {
            return Err(Error::shape(format!(
                "{name}: axis {axis} has {length} elements, fewer than the {k} asked for"
            )));
        }
        if k == 0 || k == length {
            return Ok(rows.slice_axis(-1, ..k).argsort_descending().term);
        }
        let chosen = largest(rows.clone(), k)?;
        Ok(chosen.take_along_axis(-1, rows.take_along_axis(-1, &chosen).argsort_descending()).term)
    }));
    (Expr::new(values).take_along_axis(axis, &indices), indices)
}

#[track_caller]
fn argpartition<'r>(name: &'static str, values: Term, axis: isize, rank: usize) -> Expr<'r, i64> {
    Expr::new(on_rows(name, DType::I64, values, axis, move |rows| match rows.shape()?.last() {
        Some(&length) if rank >= length => {
            Err(Error::shape(format!("{name}: axis {axis} has {length} elements, so none has rank {rank}")))
        }
        _ => Split::Around.at(rows, rank),
    }))
}

array_methods! {
    /// # Largest values and partitions
    impl[T: Ordered] for T {
        /// The `k` largest values along the last axis, from the largest down, and their indices.
        ///
        /// NaN is larger than any number, and of equal values the first comes first, so this is the start of
        /// [`sort_descending`](Self::sort_descending). A long row is read once if `k` is small.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let scores = GpuArray::from_slice(&[4, 9, 1, 9, 7])?;
        /// let (best, at) = scores.top_k(3).eval()?;
        /// assert_eq!((best.to_vec()?, at.to_vec()?), (vec![9, 9, 7], vec![1, 3, 4]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the axis has fewer than `k` elements.
        #[doc(alias = "topk", alias = "nlargest")]
        pub fn top_k(&self, k: usize) -> (Expr<'r, T>, Expr<'r, i64>) {
            top_k("top_k", self.term(), -1, k)
        }

        /// [`top_k`](Self::top_k) along `axis`.
        pub fn top_k_axis(&self, axis: isize, k: usize) -> (Expr<'r, T>, Expr<'r, i64>) {
            top_k("top_k_axis", self.term(), axis, k)
        }

        /// The values along the last axis, with the one at index `rank` where [`sort`](Self::sort) would put it. Smaller
        /// ones come before it and larger ones after, each in the order that they had.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[8, 2, 5, 1, 7])?;
        /// assert_eq!(x.partition(2).to_vec()?, [2, 1, 5, 8, 7]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless `rank` is less than the length of the axis.
        #[doc(alias = "nth_element", alias = "select_nth_unstable", alias = "kthvalue")]
        pub fn partition(&self, rank: usize) -> Expr<'r, T> {
            self.take_along_axis(-1, argpartition("partition", self.term(), -1, rank))
        }

        /// [`partition`](Self::partition) along `axis`.
        pub fn partition_axis(&self, axis: isize, rank: usize) -> Expr<'r, T> {
            self.take_along_axis(axis, argpartition("partition_axis", self.term(), axis, rank))
        }

        /// For each element of [`partition`](Self::partition), the index along the last axis that it came from.
        pub fn argpartition(&self, rank: usize) -> Expr<'r, i64> {
            argpartition("argpartition", self.term(), -1, rank)
        }

        /// [`argpartition`](Self::argpartition) along `axis`.
        pub fn argpartition_axis(&self, axis: isize, rank: usize) -> Expr<'r, i64> {
            argpartition("argpartition_axis", self.term(), axis, rank)
        }
    }
}
