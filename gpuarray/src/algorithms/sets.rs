//! Distinct values and membership, by sorting. What has a length that depends on the data waits for it.

use crate::dtype::DType;
use crate::expr::Term;
use crate::{Edge, Eval, Expr, GpuArray, Ordered, Result};

/// `isin` compares with each element of a set that is no larger, which fuses, and searches a larger one.
const MAX_SCANNED_SET: usize = 32;

/// What [`GpuArray::unique_all`] gives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T: Ordered> {
    /// The distinct values in rising order.
    pub values: GpuArray<T>,
    /// The row-major position at which each value first occurs.
    pub indices: GpuArray<i64>,
    /// For each element, its index in `values`, in the shape of the array.
    pub inverse: GpuArray<i64>,
    /// How often each value occurs.
    pub counts: GpuArray<i64>,
}

/// Whether each element of a sorted vector is the first of its value.
fn firsts<T: Ordered>(sorted: &GpuArray<T>) -> Expr<'_, bool> {
    let previous = sorted.shift(0, 1, Edge::Nearest);
    // NaN is last, so only NaN follows one.
    Expr::positions(sorted.shape()).equal(0) | (sorted.not_equal(&previous) & previous.equal(&previous))
}

array_methods! {
    impl[T: Ordered] for T {
        /// The distinct values in rising order, as a vector. All NaNs count as one value, and so do both zeros. It
        /// waits for the device to count them.
        #[doc(alias = "dedup", alias = "unique_values")]
        pub fn unique(&self) -> Result<GpuArray<T>> {
            let sorted = Expr::<T>::new(self.term().flatten()).sort().eval()?;
            sorted.filter(firsts(&sorted))
        }

        /// [`unique`](Self::unique), and how often each value occurs.
        #[doc(alias = "value_counts")]
        pub fn unique_counts(&self) -> Result<(GpuArray<T>, GpuArray<i64>)> {
            let sorted = Expr::<T>::new(self.term().flatten()).sort().eval()?;
            let starts = firsts(&sorted).nonzero()?;
            let ends = starts.shift(0, -1, Edge::Constant(sorted.len() as i64));
            let values = Expr::new(sorted.term().take_in_range(0, starts.term()));
            Ok((values.eval()?, (ends - &starts).eval()?))
        }

        /// [`unique`](Self::unique), and for each element its index there, in the shape of this array.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (values, inverse) = GpuArray::from_slice(&[7, 3, 7, 5])?.unique_inverse()?;
        /// assert_eq!((values.to_vec()?, inverse.to_vec()?), (vec![3, 5, 7], vec![2, 0, 2, 1]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "factorize")]
        pub fn unique_inverse(&self) -> Result<(GpuArray<T>, GpuArray<i64>)> {
            let elements = Expr::<T>::new(Term::Array(self.term().row_major()?));
            let values = elements.unique()?;
            let inverse = values.searchsorted(elements).eval()?;
            Ok((values, inverse))
        }

        /// [`unique`](Self::unique), with where each value first occurs, the inverse and the counts.
        pub fn unique_all(&self) -> Result<Unique<T>> {
            let elements = Expr::<T>::new(Term::Array(self.term().row_major()?));
            let (sorted, order) = elements.flatten().sort_with_indices().eval()?;
            let starts = firsts(&sorted).nonzero()?;
            let ends = starts.shift(0, -1, Edge::Constant(sorted.len() as i64));
            let at_starts = |array: Term| array.take_in_range(0, starts.term());
            let (values, indices) = (Expr::<T>::new(at_starts(sorted.term())), Expr::new(at_starts(order.term())));
            let inverse = values.searchsorted(elements);
            let (values, indices, inverse, counts) = (values, indices, inverse, ends - &starts).eval()?;
            Ok(Unique { values, indices, inverse, counts })
        }

        /// Whether each element equals one of `set`, which has any shape. NaN equals nothing.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (x, set) = (GpuArray::from_slice(&[1, 2, 3])?, GpuArray::from_slice(&[3, 1, 8])?);
        /// assert_eq!(x.isin(&set).to_vec()?, [true, false, true]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "in1d", alias = "contains")]
        pub fn isin(&self, set: impl Into<Expr<'r, T>>) -> Expr<'r, bool> {
            Expr::new(Term::shaped(DType::Bool, [self.term(), set.into().term.flatten()], |[elements, set]| {
                let (length, elements, set) = (set.shape()?[0], Expr::<T>::new(elements), Expr::<T>::new(set));
                if length <= MAX_SCANNED_SET {
                    return Ok(elements.insert_axis(-1).equal(set).any_axis(-1).term);
                }
                let sorted = set.sort();
                let nearest = sorted.searchsorted(&elements).minimum(length as i64 - 1);
                Ok(elements.equal(Expr::<T>::new(sorted.term.take_in_range(0, nearest.term))).term)
            }))
        }
    }
}
