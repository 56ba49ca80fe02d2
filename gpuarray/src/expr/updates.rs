//! Arrays with a part replaced, as values.

use super::{Combine, Expr, ExprOp, Indexing, Scatter, Term, converted};
#[cfg(doc)]
use crate::Error;
use crate::dtype::DType;
use crate::layout::{Index, Reindex, resolve_axis};
use crate::{Element, Integer, Operand, Scalar};

array_methods! {
    /// # Replacing a part
    ///
    /// These give a new value and leave the array as it is, so they also work in a loop, a function or a gradient.
    impl[T: Scalar] for T {
        /// The same elements, but with `value` in the part that [`s!`](crate::s) selects. `value` broadcasts to that part.
        ///
        /// Where nothing needs the old array afterwards, as in [`update`](crate::GpuArray::update), only the part is
        /// written. Otherwise the rest is copied.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut x = GpuArray::from_slice(&[1, 2, 3, 4])?;
        /// assert_eq!(x.with_slice(s![..2], 0).to_vec()?, [0, 0, 3, 4]);
        /// x.update(|x| x.with_slice(s![1..], x.at(s![..-1]) * 10))?;
        /// assert_eq!(x.to_vec()?, [1, 10, 20, 30]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// Those of [`GpuArray::slice`](crate::GpuArray::slice), and [`Error::Shape`] if `value` does not broadcast.
        #[doc(alias = "at.set", alias = "slice_scatter", alias = "dynamic_update_slice")]
        pub fn with_slice(&self, index: impl AsRef<[Index]>, value: impl Operand<'r, T, Output = T>) -> Expr<'r, T> {
            let index = smallvec::SmallVec::<[Index; 4]>::from_slice(index.as_ref());
            Expr::new(Term::shaped(DType::of::<T>(), [self.term(), converted::<T>(value)], move |[old, value]| {
                Ok(old.overwritten(Reindex::slice(old.shape()?, &index)?, value))
            }))
        }
    }
}

array_methods! {
    impl[T: Element] for T {
        /// The same elements, but with `values` where [`take_axis`](Self::take_axis) would read. `values` broadcasts to
        /// the shape that it would give.
        ///
        /// It costs what [`with_slice`](Self::with_slice) does. Where an index repeats, one of its values wins. A negative
        /// index counts from the end, and one that is out of range writes nothing and is reported as in `take`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[3, 9, 4])?;
        /// assert_eq!(x.with_index(0, x.argmax(), 0).to_vec()?, [3, 0, 4]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "index_copy", alias = "dynamic_update_index_in_dim")]
        pub fn with_index[I: Integer](
            &self,
            axis: isize,
            indices: impl Into<Expr<'r, I>>,
            values: impl Into<Expr<'r, T>>,
        ) -> Expr<'r, T> {
            let operands = [self.term(), indices.into().term, values.into().term];
            Expr::new(Term::shaped(DType::of::<T>(), operands, move |[old, indices, values]| {
                let axis = resolve_axis("with_index", axis, old.shape()?.len())?;
                Ok(old.scatter(axis, Scatter::new(Combine::Overwrite, Indexing::WithIndex), indices, values))
            }))
        }

        /// [`with_index`](Self::with_index) where [`take_along_axis`](Self::take_along_axis) would read. `indices` has as
        /// many axes as this array, and broadcasts to its shape off `axis`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_shape_slice([2, 2], &[3, 9, 4, 1])?;
        /// assert_eq!(x.with_along_axis(1, x.argmax_axis(1).insert_axis(1), 0).to_vec()?, [3, 0, 0, 1]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `indices` has another number of axes, or it or `values` does not broadcast.
        pub fn with_along_axis[I: Integer](
            &self,
            axis: isize,
            indices: impl Into<Expr<'r, I>>,
            values: impl Into<Expr<'r, T>>,
        ) -> Expr<'r, T> {
            Expr::new(self.term().put_along(Indexing::WithAlongAxis, axis, indices.into().term, values.into().term))
        }
    }
}

impl Term {
    #[track_caller]
    pub(crate) fn put_along(self, blame: Indexing, axis: isize, indices: Self, values: Self) -> Self {
        Self::shaped(self.dtype(), [self, indices, values], move |[old, indices, values]| {
            let axis = resolve_axis(blame.name(), axis, old.shape()?.len())?;
            Ok(old.scatter(axis, Scatter::new(Combine::Overwrite, blame).along(), indices, values))
        })
    }

    /// `part` must not name an element twice.
    #[track_caller]
    pub(crate) fn overwritten(&self, part: Reindex, value: Self) -> Self {
        Self::attempt(|| {
            let value = value.broadcast("with_slice", &part.shape);
            Ok(Self::node(ExprOp::Overwrite(Box::new(part)), self.dtype(), self.shape()?, [self.clone(), value]))
        })
    }
}
