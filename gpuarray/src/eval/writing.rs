//! Changing an array in place. Every form keeps its address, and acts as if the right side were evaluated first.

use super::{Plan, bad_index, making, overwrite};
use crate::array::Strided;
use crate::expr::{Combine, Indexing, Scatter, Term, converted, table};
use crate::layout::{Index, Order};
use crate::location::at_caller;
use crate::{Bits, Element, Error, Expr, GpuArray, Integer, Number, Operand, Ordered, Result, ViewMut};
use cuda_safe::PinnedBuffer;
use std::ops::{
    AddAssign, BitAndAssign, BitOrAssign, BitXorAssign, DivAssign, MulAssign, RemAssign, ShlAssign, ShrAssign,
    SubAssign,
};
use std::sync::Arc;

/// `target` must be uniquely borrowed, and `value` of its dtype.
#[track_caller]
fn assign(operation: &str, target: &Arc<Strided>, value: Term) -> Result<()> {
    overwrite(&[(&value.broadcast(operation, &target.layout.shape), Some(target))])
}

#[track_caller]
fn explain(operation: &str, target: &Arc<Strided>, value: Term) -> Result<Plan> {
    Plan::new(&[(&value.broadcast(operation, &target.layout.shape), Some(target))])
}

#[track_caller]
fn check_len(operation: &str, target: &Strided, len: usize) -> Result<()> {
    let (shape, needed) = (&target.layout.shape, target.layout.len());
    if len == needed {
        Ok(())
    } else {
        at_caller(Err(Error::shape(format!("{operation}: shape {shape:?} takes {needed} values, not {len}"))))
    }
}

mutable_methods! {
    /// # Writing in place
    ///
    /// The array keeps its address, and the right side sees only old values. `+=` and its kin work too, but panic on an
    /// error. [`Update`](crate::Update) writes several arrays at once.
    impl[T: Element] for T {
        /// Overwrites every element with `value`: a scalar, an array or an expression, broadcast to this shape.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut m = GpuArray::<i32>::zeros([2, 2])?;
        /// m.assign(GpuArray::from_slice(&[1, 2])?)?;
        /// assert_eq!(m.to_vec()?, [1, 2, 1, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `value` does not broadcast to this shape, and those of [`Expr::eval`].
        #[doc(alias = "copyto")]
        #[track_caller]
        pub fn assign<'e>(&mut self, value: impl Into<Expr<'e, T>>) -> Result<()> {
            assign("assign", &self.strided, value.into().term)
        }

        /// Overwrites every element with an expression of the old values.
        ///
        /// If each new element needs only the old one at its own index, nothing is allocated.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut x = GpuArray::from_slice(&[1, 2, 3])?;
        /// x.update(|x| &x * 10 + x.flip(0))?;
        /// assert_eq!(x.to_vec()?, [13, 22, 31]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// Those of [`assign`](Self::assign).
        #[track_caller]
        pub fn update<'e>(&'e mut self, new: impl FnOnce(Expr<'e, T>) -> Expr<'e, T>) -> Result<()> {
            assign("update", &self.strided, new(self.expr()).term)
        }

        /// [`update`](Self::update) with a closure that can fail. Then nothing changes.
        ///
        /// # Errors
        ///
        /// The closure's, and those of [`assign`](Self::assign).
        #[track_caller]
        pub fn try_update<'e, E: From<Error>>(
            &'e mut self,
            new: impl FnOnce(Expr<'e, T>) -> Result<Expr<'e, T>, E>,
        ) -> Result<(), E> {
            Ok(assign("update", &self.strided, new(self.expr())?.term)?)
        }

        /// What [`assign`](Self::assign) would run. Nothing is compiled or changed.
        ///
        /// # Errors
        ///
        /// Those of [`assign`](Self::assign).
        #[track_caller]
        pub fn explain_assign<'e>(&self, value: impl Into<Expr<'e, T>>) -> Result<Plan> {
            explain("assign", &self.strided, value.into().term)
        }

        /// What [`update`](Self::update) would run. Nothing is compiled or changed.
        ///
        /// # Errors
        ///
        /// Those of [`assign`](Self::assign).
        #[track_caller]
        pub fn explain_update<'e>(&'e self, new: impl FnOnce(Expr<'e, T>) -> Expr<'e, T>) -> Result<Plan> {
            explain("update", &self.strided, new(self.expr()).term)
        }

        /// Overwrites every element with `value`, which can be of any element type.
        pub fn fill(&mut self, value: T) -> Result<()> {
            let (array, bytes) = (&self.strided, bytemuck::bytes_of(&value));
            let is_dense = self.is_contiguous(Order::RowMajor) || self.is_contiguous(Order::ColumnMajor);
            if is_dense && bytes.iter().all(|&byte| byte == bytes[0]) {
                // SAFETY: the range is just this array's elements, which are uniquely borrowed.
                let fill = || unsafe { array.memory().fill(array.byte_offset(), array.bytes(), bytes[0]) };
                return bad_index::overwriting(array, fill);
            }
            assign("fill", array, making::element(self.context(), value)?)
        }

        /// Copies the part `from` of this array to its part `to`. They may overlap.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut x = GpuArray::from_slice(&[1, 2, 3, 4])?;
        /// x.copy_within(s![..3], s![1..])?;
        /// assert_eq!(x.to_vec()?, [1, 1, 2, 3]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// Those of [`slice`](Self::slice), and [`Error::Shape`] if the first part does not broadcast to the second.
        #[track_caller]
        pub fn copy_within(&mut self, from: impl AsRef<[Index]>, to: impl AsRef<[Index]>) -> Result<()> {
            assign("copy_within", &self.slice(to)?.strided, self.slice(from)?.term())
        }

        /// Overwrites every element with `values`, which are in row-major order.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the lengths differ.
        #[doc(alias = "set")]
        #[track_caller]
        pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
            let array = &self.strided;
            check_len("copy_from_slice", array, values.len())?;
            if !self.is_contiguous(Order::RowMajor) {
                let staged = GpuArray::uploaded("copy_from_slice", self.context(), self.shape(), Order::RowMajor, values)?;
                return self.assign(staged);
            }
            // SAFETY: the range is just this array's elements, which are uniquely borrowed.
            bad_index::overwriting(array, || unsafe { array.memory().upload(array.byte_offset(), values) })
        }

        /// [`copy_from_slice`](Self::copy_from_slice) that does not wait for the copy.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the lengths differ.
        #[doc(alias = "set_async")]
        #[track_caller]
        pub fn copy_from_pinned(&mut self, values: &PinnedBuffer<T>) -> Result<()> {
            let array = &self.strided;
            check_len("copy_from_pinned", array, values.len())?;
            if !self.is_contiguous(Order::RowMajor) {
                return self.assign(GpuArray::from_pinned(self.shape(), values)?);
            }
            // SAFETY: the range is just this array's elements, which are uniquely borrowed.
            bad_index::overwriting(array, || unsafe { array.memory().upload_pinned(array.byte_offset(), values) })
        }

        /// `self[indices] = values` along the first axis; `values` broadcasts to the shape of what is indexed.
        ///
        /// Where an index repeats, one of its values wins. A negative index counts from the end. One that is out of range
        /// writes nothing, and host reads return [`Error::Index`] until the whole array is overwritten.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut x = GpuArray::from_slice(&[1, 2, 3, 4])?;
        /// x.put(GpuArray::from_slice(&[-1, 0])?, GpuArray::from_slice(&[40, 10])?)?;
        /// assert_eq!(x.to_vec()?, [10, 2, 3, 40]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the array has no axes, or `values` does not broadcast.
        #[doc(alias = "scatter", alias = "index_put")]
        #[track_caller]
        pub fn put<'e, I: Integer>(&mut self, indices: impl Into<Expr<'e, I>>, values: impl Into<Expr<'e, T>>) -> Result<()> {
            let mode = Scatter::new(Combine::Overwrite, Indexing::Put);
            assign("put", &self.strided, self.term().scatter(0, mode, indices.into().term, values.into().term))
        }

        /// [`put`](Self::put) in each line along `axis`, at that line's own `indices`. They have as many axes as this
        /// array, and broadcast to its shape off `axis`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let mut one_hot = GpuArray::<i32>::zeros([2, 3])?;
        /// one_hot.put_along_axis(1, GpuArray::from_shape_slice([2, 1], &[2, 0])?, 1)?;
        /// assert_eq!(one_hot.to_vec()?, [0, 0, 1, 1, 0, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `indices` has another number of axes, or it or `values` does not broadcast.
        #[track_caller]
        pub fn put_along_axis<'e, I: Integer>(
            &mut self,
            axis: isize,
            indices: impl Into<Expr<'e, I>>,
            values: impl Into<Expr<'e, T>>,
        ) -> Result<()> {
            let new = self.term().put_along(Indexing::PutAlongAxis, axis, indices.into().term, values.into().term);
            assign("put_along_axis", &self.strided, new)
        }
    }
}

macro_rules! assigning_operators {
    ($($trait:ident $method:ident $operation:ident $bounds:tt),*) => {$(
        assigning_operators!(@form GpuArray<T>, $trait $method $operation $bounds);
        assigning_operators!(@form ViewMut<'_, T>, $trait $method $operation $bounds);
        assigning_operators!(@expr $trait $method $operation $bounds);
    )*};
    (@expr $trait:ident $method:ident $operation:ident [$($bounds:tt)*]) => {
        /// Builds a longer expression, as the plain operator does. No array changes, and nothing runs.
        impl<'a, T: $($bounds)*, R: Operand<'a, T, Output = T>> $trait<R> for Expr<'a, T> {
            #[track_caller]
            fn $method(&mut self, right: R) {
                self.term = self.term().with(&table::$operation, converted::<T>(right));
            }
        }
    };
    (@form $form:ty, $trait:ident $method:ident $operation:ident [$($bounds:tt)*]) => {
        impl<'a, T: $($bounds)*, R: Operand<'a, T, Output = T>> $trait<R> for $form {
            /// # Panics
            ///
            /// On any error, such as shapes that do not broadcast. [`GpuArray::update`] returns it instead.
            #[track_caller]
            fn $method(&mut self, right: R) {
                let value = self.term().with(&table::$operation, converted::<T>(right));
                if let Err(error) = assign(stringify!($method), &self.strided, value) {
                    panic!("{error}");
                }
            }
        }
    };
}

assigning_operators! {
    AddAssign add_assign ADD [Number], SubAssign sub_assign SUBTRACT [Number], MulAssign mul_assign MULTIPLY [Number],
    DivAssign div_assign DIVIDE [Number], RemAssign rem_assign REMAINDER [Number + Ordered],
    BitAndAssign bitand_assign AND [Bits], BitOrAssign bitor_assign OR [Bits], BitXorAssign bitxor_assign XOR [Bits],
    ShlAssign shl_assign SHIFT_LEFT [Integer], ShrAssign shr_assign SHIFT_RIGHT [Integer]
}
