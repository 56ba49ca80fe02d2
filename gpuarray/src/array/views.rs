//! Views of stored arrays.

use super::{GpuArray, Strided, View, ViewMut};
use crate::dtype::DType;
use crate::layout::{Index, Layout, Reindex, checked_reshape, checked_shape};
use crate::location::at_caller;
use crate::{Complex, Element, Error, Part, Result};
use bytemuck::AnyBitPattern;
use std::sync::Arc;

impl Strided {
    #[track_caller]
    fn view(&self, map: impl FnOnce(&[usize]) -> Result<Reindex>) -> Result<Arc<Self>> {
        let map = at_caller(map(&self.layout.shape))?;
        at_caller(checked_shape("broadcast", &map.shape, self.dtype.size()))?;
        Ok(self.reindexed(&map))
    }

    fn transposed(&self) -> Arc<Self> {
        self.reindexed(&Reindex::transpose(&self.layout.shape))
    }

    #[track_caller]
    fn reshaped(&self, operation: &str, shape: &[usize]) -> Result<Arc<Self>> {
        let Layout { shape: old, strides, .. } = &self.layout;
        let layout =
            self.layout.reshaped(&at_caller(checked_reshape(old, shape, self.dtype.size()))?).ok_or_else(|| {
                Error::shape(format!(
                    "{operation}: shape {old:?} with strides {strides:?} cannot be viewed as {shape:?}; \
                 `.expr().reshape(..)` copies where it must"
                ))
            });
        Ok(self.viewed_as(at_caller(layout)?, self.dtype))
    }

    fn complex_part(&self, part: isize) -> Arc<Self> {
        self.viewed_as(self.layout.halves(part), self.dtype.real())
    }
}

stored_methods! {
    /// # Views
    ///
    /// A view shares the array's memory, and launches nothing. The same methods of an [`Expr`](crate::Expr#views)
    /// return no `Result`, so `x.expr().flip(0).insert_axis(1)` needs no `?`.
    impl[T: Element] for T {
        /// A view of the whole.
        pub fn view(&self) -> View<'r, T> {
            View::new(self.strided.clone())
        }

        /// The part that [`s!`](crate::s) selects.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 3], &[1, 2, 3, 4, 5, 6])?;
        /// assert_eq!(m.slice(s![.., 1..])?.shape(), [2, 2]);
        /// assert_eq!(m.slice(s![-1, ..2])?.to_vec()?, [4, 5]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Index`] for an index or a bound outside its axis. [`Error::Shape`] for more entries than axes.
        /// [`Error::Argument`] for a step of 0, a step on what is no range, or a second `...`.
        pub fn slice(&self, index: impl AsRef<[Index]>) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::slice(shape, index.as_ref())).map(View::new)
        }

        /// [`slice`](Self::slice) of one axis, by an index or a range.
        ///
        /// # Errors
        ///
        /// Those of [`slice`](Self::slice).
        #[doc(alias = "narrow", alias = "index_axis")]
        pub fn slice_axis(&self, axis: isize, index: impl Into<Index>) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::slice_axis(shape, axis, index.into())).map(View::new)
        }

        /// With two axes exchanged.
        #[doc(alias = "swapaxes", alias = "mT")]
        pub fn swap_axes(&self, first: isize, second: isize) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::swap_axes(shape, first, second)).map(View::new)
        }

        /// With axis `from` at position `to`, and the others in their order.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let image = GpuArray::<u8>::zeros([4, 5, 3])?;
        /// assert_eq!(image.move_axis(-1, 0)?.shape(), [3, 4, 5]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "moveaxis")]
        pub fn move_axis(&self, from: isize, to: isize) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::move_axis(shape, from, to)).map(View::new)
        }

        /// The axes in reverse order.
        #[doc(alias = "T", alias = "transpose")]
        pub fn t(&self) -> View<'r, T> {
            View::new(self.strided.transposed())
        }

        /// The axes in another order: new axis `k` is old axis `axes[k]`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::<u8>::zeros([2, 3, 4])?;
        /// assert_eq!(x.permute([1, 2, 0])?.shape(), [3, 4, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless `axes` names each axis once.
        pub fn permute(&self, axes: impl AsRef<[isize]>) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::permute(shape, axes.as_ref())).map(View::new)
        }

        /// The same elements, in row-major order, under another shape.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the number of elements differs, or the new shape would need a copy, as it can after a
        /// transpose. [`Expr::reshape`](crate::Expr::reshape) copies where it must.
        pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<View<'r, T>> {
            self.strided.reshaped("reshape", shape.as_ref()).map(View::new)
        }

        /// [`reshape`](Self::reshape) to one axis.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if that would need a copy. [`Expr::flatten`](crate::Expr::flatten) makes one.
        #[doc(alias = "ravel")]
        pub fn flatten(&self) -> Result<View<'r, T>> {
            self.strided.reshaped("flatten", &[self.len()]).map(View::new)
        }

        /// With a new axis of length 1 at position `axis`.
        #[doc(alias = "expand_dims", alias = "unsqueeze")]
        pub fn insert_axis(&self, axis: isize) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::insert_axis("insert_axis", shape, axis)).map(View::new)
        }

        /// Without the axes of length 1.
        pub fn squeeze(&self) -> View<'r, T> {
            View::new(self.strided.reindexed(&Reindex::squeeze(self.shape())))
        }

        /// Without `axis`.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless the axis has length 1.
        pub fn squeeze_axis(&self, axis: isize) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::squeeze_axis(shape, axis)).map(View::new)
        }

        /// Repeated along new leading axes and along axes of length 1, to fill `shape`.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let row = GpuArray::from_slice(&[1, 2, 3])?;
        /// assert_eq!(row.broadcast([2, 3])?.strides(), [0, 1]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if `shape` has fewer axes, or another length along an axis whose length is not 1.
        #[doc(alias = "broadcast_to")]
        pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Result<View<'r, T>> {
            self.strided.view(|old| Reindex::broadcast("broadcast", old, shape.as_ref())).map(View::new)
        }

        /// Reversed along `axis`.
        pub fn flip(&self, axis: isize) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::flip(shape, axis)).map(View::new)
        }

        /// A diagonal of the last two axes: the main one for `offset` 0, above it if positive, below if negative.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let m = GpuArray::from_shape_slice([2, 3], &[1, 2, 3, 4, 5, 6])?;
        /// assert_eq!(m.diagonal(1)?.to_vec()?, [2, 6]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are fewer than two axes.
        pub fn diagonal(&self, offset: isize) -> Result<View<'r, T>> {
            self.strided.view(|shape| Reindex::diagonal(shape, offset)).map(View::new)
        }

        /// The indices of `axis` before `at`, and the rest.
        ///
        /// # Errors
        ///
        /// [`Error::Index`] if `at` is past the end of the axis.
        pub fn split_at(&self, axis: isize, at: usize) -> Result<(View<'r, T>, View<'r, T>)> {
            let (head, tail) = at_caller(Reindex::split_at(self.shape(), axis, at))?;
            Ok((View::new(self.strided.reindexed(&head)), View::new(self.strided.reindexed(&tail))))
        }

        /// The same bytes as another type. If its size differs, the last axis must be contiguous, and changes length.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1.0f32])?;
        /// assert_eq!(x.reinterpret::<u32>()?.to_vec()?, [0x3f80_0000]);
        /// assert_eq!(x.reinterpret::<u8>()?.shape(), [4]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the last axis does not divide into aligned elements of `U`.
        #[doc(alias = "bitcast")]
        pub fn reinterpret[U: Element + AnyBitPattern](&self) -> Result<View<'r, U>> {
            // Another library's memory may be aligned only for `T`.
            let is_aligned = self.strided.memory().address().is_multiple_of(DType::of::<U>().alignment() as u64);
            let layout = self.strided.layout.resized(size_of::<T>(), size_of::<U>()).filter(|_| is_aligned).ok_or_else(|| {
                Error::shape(format!(
                    "reinterpret: shape {:?} with strides {:?} and elements of {} bytes does not divide into \
                     aligned elements of {} bytes along its last axis",
                    self.shape(), self.strides(), size_of::<T>(), size_of::<U>()
                ))
            });
            Ok(View::new(self.strided.viewed_as(at_caller(layout)?, DType::of::<U>())))
        }
    }
}

stored_methods! {
    impl[T: Part] for Complex<T> {
        /// The real parts, in place.
        pub fn real_view(&self) -> View<'r, T> {
            View::new(self.strided.complex_part(0))
        }

        /// The imaginary parts, in place.
        pub fn imag_view(&self) -> View<'r, T> {
            View::new(self.strided.complex_part(1))
        }
    }
}

mutable_methods! {
    /// # Writable views
    ///
    /// Each has the errors of the view that it is named after.
    impl[T: Element] for T {
        /// [`view`](Self::view), writable.
        pub fn view_mut(&mut self) -> ViewMut<'_, T> {
            ViewMut::new(self.strided.clone())
        }

        /// [`slice`](Self::slice), writable.
        #[track_caller]
        pub fn slice_mut(&mut self, index: impl AsRef<[Index]>) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.slice(index)?.strided))
        }

        /// [`slice_axis`](Self::slice_axis), writable.
        #[track_caller]
        pub fn slice_axis_mut(&mut self, axis: isize, index: impl Into<Index>) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.slice_axis(axis, index)?.strided))
        }

        /// [`swap_axes`](Self::swap_axes), writable.
        #[track_caller]
        pub fn swap_axes_mut(&mut self, first: isize, second: isize) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.swap_axes(first, second)?.strided))
        }

        /// [`move_axis`](Self::move_axis), writable.
        #[track_caller]
        pub fn move_axis_mut(&mut self, from: isize, to: isize) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.move_axis(from, to)?.strided))
        }

        /// [`t`](Self::t), writable.
        pub fn t_mut(&mut self) -> ViewMut<'_, T> {
            ViewMut::new(self.t().strided)
        }

        /// [`permute`](Self::permute), writable.
        #[track_caller]
        pub fn permute_mut(&mut self, axes: impl AsRef<[isize]>) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.permute(axes)?.strided))
        }

        /// [`reshape`](Self::reshape), writable.
        #[track_caller]
        pub fn reshape_mut(&mut self, shape: impl AsRef<[usize]>) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.reshape(shape)?.strided))
        }

        /// [`diagonal`](Self::diagonal), writable.
        #[track_caller]
        pub fn diagonal_mut(&mut self, offset: isize) -> Result<ViewMut<'_, T>> {
            Ok(ViewMut::new(self.diagonal(offset)?.strided))
        }

        /// [`split_at`](Self::split_at), with both parts writable at once.
        #[track_caller]
        pub fn split_at_mut(&mut self, axis: isize, at: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
            let (head, tail) = self.split_at(axis, at)?;
            Ok((ViewMut::new(head.strided), ViewMut::new(tail.strided)))
        }
    }
}

mutable_methods! {
    impl[T: Part] for Complex<T> {
        /// The real parts, writable.
        pub fn real_mut(&mut self) -> ViewMut<'_, T> {
            ViewMut::new(self.strided.complex_part(0))
        }

        /// The imaginary parts, writable.
        pub fn imag_mut(&mut self) -> ViewMut<'_, T> {
            ViewMut::new(self.strided.complex_part(1))
        }
    }
}

/// # Reshaping an owned array
impl<T: Element> GpuArray<T> {
    /// [`reshape`](Self::reshape) that keeps the memory. The array must be row-major.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the array is column-major, or the number of elements differs.
    #[track_caller]
    pub fn into_shape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        if !self.is_contiguous(crate::Order::RowMajor) {
            return at_caller(Err(Error::shape(
                "into_shape: the array is column-major; `.expr().reshape(..)` copies it",
            )));
        }
        self.strided.reshaped("into_shape", shape.as_ref()).map(Self::new)
    }

    /// [`t`](Self::t) that keeps the memory: a row-major array becomes column-major, and the reverse.
    pub fn into_t(self) -> Self {
        Self::new(self.strided.transposed())
    }
}

macro_rules! into_view {
    ($($form:ty => $view:ident),*) => {$(
        impl<'a, T> From<$form> for $view<'a, T> {
            fn from(array: $form) -> Self {
                Self::new(array.strided.clone())
            }
        }
    )*};
}
into_view!(&'a GpuArray<T> => View, &View<'a, T> => View, &'a ViewMut<'_, T> => View);
into_view!(&'a mut GpuArray<T> => ViewMut, &'a mut ViewMut<'_, T> => ViewMut);
