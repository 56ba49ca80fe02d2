//! From the device to the host, or to another device. Values come in row-major order, whatever the layout.

use super::bad_index;
use crate::array::{Storage, Strided};
use crate::expr::Term;
use crate::layout::{Layout, Order, count};
use crate::location::at_caller;
use crate::{Element, Error, GpuArray, Result};
use cuda_safe::raw::Memory;
use cuda_safe::{Context, Device, PinnedBuffer};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

impl Term {
    /// The values in row-major order: where they are, if they lie so.
    pub(crate) fn row_major(&self) -> Result<Arc<Strided>> {
        match self {
            Self::Array(array) if array.layout.is_dense(Order::RowMajor) => Ok(array.clone()),
            _ => self.eval(),
        }
    }

    pub(crate) fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let array = self.row_major()?;
        bad_index::check(&array)?;
        // SAFETY: the range is just the array's elements, which the caller has borrowed.
        unsafe { array.memory().download(array.byte_offset(), array.layout.len()) }
    }

    pub(super) fn check_single(&self) -> Result<()> {
        match self.shape()? {
            shape if count(shape) == 1 => Ok(()),
            shape => Err(Error::shape(format!("item: shape {shape:?} has {} elements, not one", count(shape)))),
        }
    }

    /// The values, for a destination that holds `len`.
    #[track_caller]
    fn row_major_of_len(&self, operation: &str, len: usize) -> Result<Arc<Strided>> {
        let shape = self.shape()?;
        if count(shape) != len {
            let message = format!("{operation}: shape {shape:?} has {} elements, not {len}", count(shape));
            return at_caller(Err(Error::shape(message)));
        }
        let array = self.row_major()?;
        bad_index::check(&array)?;
        Ok(array)
    }

    fn to_context(&self, context: &Context) -> Result<Arc<Strided>> {
        let array = self.row_major()?;
        let copy = |from: &Memory, offset: usize, bytes: usize| {
            let to = Memory::allocate(context, bytes)?;
            // SAFETY: nothing else has a handle to the new memory, and the caller has borrowed the source.
            unsafe { to.copy_from(0, from, offset, bytes) }.map(|()| to)
        };
        let flag = array.storage.index_flag().map(|flag| copy(&flag, 0, flag.bytes())).transpose()?;
        let storage = Storage::new(copy(array.memory(), array.byte_offset(), array.bytes())?, flag);
        Ok(Arc::new(Strided {
            storage,
            layout: Layout::dense(&array.layout.shape, Order::RowMajor),
            dtype: array.dtype,
        }))
    }
}

array_methods! {
    /// # Reading and transferring
    ///
    /// These evaluate what they must. A read to the host also returns any [error that was found on the
    /// device](crate#errors).
    impl[T: Element] for T {
        /// Waits for the values, and returns them in row-major order.
        ///
        /// # Errors
        ///
        /// Those of [`Expr::eval`](crate::Expr::eval), and any that was [found on the device](crate#errors) while the
        /// values were computed, such as [`Error::Index`].
        #[doc(alias = "get", alias = "tolist", alias = "asnumpy")]
        pub fn to_vec(&self) -> Result<Vec<T>> {
            self.term().to_vec()
        }

        /// Waits for the one element, and returns it.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless there is exactly one element, and those of [`to_vec`](Self::to_vec).
        pub fn item(&self) -> Result<T> {
            at_caller(self.term().check_single())?;
            Ok(self.to_vec()?[0])
        }

        /// [`to_vec`](Self::to_vec) into a slice of the same length.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the lengths differ, and those of [`to_vec`](Self::to_vec).
        pub fn copy_to_slice(&self, into: &mut [T]) -> Result<()> {
            let array = self.term().row_major_of_len("copy_to_slice", into.len())?;
            // SAFETY: the range is just the array's elements, which are borrowed.
            unsafe { array.memory().download_into(array.byte_offset(), into) }
        }

        /// Starts a copy into pinned memory of the same length; reading that waits for it. This waits only if indices
        /// from data went into the values, to report a bad one.
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if the lengths differ, and those of [`to_vec`](Self::to_vec).
        pub fn copy_to_pinned(&self, into: &mut PinnedBuffer<T>) -> Result<()> {
            let array = self.term().row_major_of_len("copy_to_pinned", into.len())?;
            // SAFETY: the range is just the array's elements, which are borrowed.
            unsafe { array.memory().download_pinned(array.byte_offset(), into) }
        }

        /// Starts [`to_vec`](Self::to_vec), and returns a future that needs no particular runtime.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 2, 3])?;
        /// let download = x.to_vec_async()?;
        /// assert_eq!(download.wait()?, [1, 2, 3]); // or `download.await?`
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// Those of [`Expr::eval`](crate::Expr::eval). An error that was found on the device comes from the
        /// [`Download`].
        #[doc(alias = "get_async")]
        pub fn to_vec_async(&self) -> Result<Download<T>> {
            let array = self.term().row_major()?;
            // SAFETY: any bits are a valid flag, and the copy is ordered against its writers.
            let flag = array.storage.index_flag().map(|flag| unsafe { flag.download_async(0, bad_index::WORDS) });
            // SAFETY: the range is just the array's elements, which are borrowed. Later writes are ordered after the copy.
            let values = unsafe { array.memory().download_async(array.byte_offset(), array.layout.len()) }?;
            Ok(Download { flag: flag.transpose()?, values })
        }

        /// A row-major copy in the primary context of `device`.
        pub fn to_device(&self, device: &Device) -> Result<GpuArray<T>> {
            self.to_context(&device.primary_context()?)
        }

        /// A row-major copy in `context`.
        pub fn to_context(&self, context: &Context) -> Result<GpuArray<T>> {
            self.term().to_context(context).map(GpuArray::new)
        }
    }
}

/// Values on their way to the host. Await it, or [`wait`](Self::wait) for it.
#[must_use = "the values are lost unless it is awaited"]
pub struct Download<T> {
    flag: Option<cuda_safe::Download<i64>>,
    values: cuda_safe::Download<T>,
}

impl<T: Element> Download<T> {
    /// Blocks until the values are there.
    ///
    /// # Errors
    ///
    /// Any that was [found on the device](crate#errors) while the values were computed.
    pub fn wait(self) -> Result<Vec<T>> {
        self.flag.map(|flag| bad_index::verdict(&flag.wait()?)).transpose()?;
        self.values.wait()
    }
}

impl<T: Element> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.fmt(f)
    }
}

impl<T: Element> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        if let Some(flag) = &mut self.flag {
            bad_index::verdict(&ready!(Pin::new(flag).poll(task))?)?;
            self.flag = None;
        }
        Pin::new(&mut self.values).poll(task)
    }
}
