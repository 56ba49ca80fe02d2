//! Borrowed ranges of memory that a device can reach.

use super::{DeviceBuffer, Memory};
use crate::transfer::Span;
use crate::{Context, DevicePtr, Download, Element, Error, Result};
use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

/// A shared borrow of part of a buffer: the device's `&[T]`.
pub struct DeviceSlice<'a, T> {
    memory: &'a Memory,
    /// In bytes. The range is inside `memory`, and `T` has a size.
    offset: usize,
    len: usize,
    _element: PhantomData<&'a [T]>,
}

/// An exclusive borrow of part of a buffer: the device's `&mut [T]`.
///
/// ```compile_fail,E0499
/// let mut buffer = cuda_safe::DeviceBuffer::<f32>::zeros(8)?;
/// let (mut first, mut second) = (buffer.slice_mut(..4)?, buffer.slice_mut(2..)?);
/// first.fill(1.0)?;
/// # Ok::<(), cuda_safe::Error>(())
/// ```
pub struct DeviceSliceMut<'a, T>(DeviceSlice<'a, T>);

impl<'a, T: Element> DeviceSlice<'a, T> {
    /// The first `len` elements, which the caller has checked to fit.
    pub(crate) fn whole(memory: &'a Memory, len: usize) -> Self {
        assert!(len <= memory.bytes() / size_of::<T>(), "a buffer's length fits its memory");
        Self { memory, offset: 0, len, _element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that the memory belongs to.
    pub fn context(&self) -> &'a Context {
        self.memory.context()
    }

    /// A part of this slice. A range out of bounds is an [`Error::Index`].
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let Range { start, end } = checked_range(range, self.len)?;
        Ok(Self { offset: self.offset + start * size_of::<T>(), len: end - start, ..self })
    }

    /// The elements before `middle`, and the rest.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] if `middle` is past the end.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        Ok((self.slice(..middle)?, self.slice(middle..)?))
    }

    /// The same bytes as elements of another type.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless they are a whole number of `U`s, and aligned for one.
    #[doc(alias = "cast")]
    pub fn reinterpret<U: Element>(self) -> Result<DeviceSlice<'a, U>> {
        let (bytes, address) = (self.len * size_of::<T>(), self.device_ptr().address());
        if bytes.checked_rem(size_of::<U>()) != Some(0) || !address.is_multiple_of(align_of::<U>() as u64) {
            let name = type_name::<U>();
            return Err(Error::argument(format!("{bytes} bytes at {address:#x} are not whole, aligned `{name}`s")));
        }
        Ok(DeviceSlice { memory: self.memory, offset: self.offset, len: bytes / size_of::<U>(), _element: PhantomData })
    }

    /// Waits for the elements and copies them to the host.
    ///
    /// # Errors
    ///
    /// [`Error::Data`] for bits that are no valid `T`.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.memory.check_fault()?;
        self.span().to_vec()
    }

    /// Starts a copy to the host, and returns a future for it.
    pub fn to_vec_async(&self) -> Result<Download<T>> {
        Download::start(self.span(), Some(self.memory))
    }

    /// Waits for the elements and copies them into a slice of the same length.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ, and those of [`to_vec`](Self::to_vec).
    pub fn copy_to_slice(&self, into: &mut [T]) -> Result<()> {
        same_length(into.len(), self.len)?;
        self.memory.check_fault()?;
        self.span().download(into)
    }

    /// A copy in a new buffer of `context`, which may be on another device.
    pub fn to_context(&self, context: &Context) -> Result<DeviceBuffer<T>> {
        let mut copy = DeviceBuffer::uninit_in(context, self.len)?;
        copy.copy_from(*self)?;
        Ok(copy)
    }

    /// The address of the first element, for a launch that also lists the memory with [`Uses`](crate::Uses).
    pub fn device_ptr(&self) -> DevicePtr<T> {
        DevicePtr::new(self.memory.address() + self.offset as u64)
    }

    pub(crate) fn memory(&self) -> &'a Memory {
        self.memory
    }

    #[inline]
    pub(crate) fn span(&self) -> Span<'a> {
        // SAFETY: the range is inside the memory.
        unsafe { Span::new(self.memory.resource(), self.device_ptr().address(), self.len * size_of::<T>()) }
            .within(self.memory.bytes())
    }
}

impl<'a, T: Element> DeviceSliceMut<'a, T> {
    /// The caller borrows the owner of the memory exclusively.
    pub(crate) fn exclusive(slice: DeviceSlice<'a, T>) -> Self {
        Self(slice)
    }

    pub(crate) fn into_slice(self) -> DeviceSlice<'a, T> {
        self.0
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// The context that the memory belongs to.
    pub fn context(&self) -> &'a Context {
        self.0.context()
    }

    /// The address of the first element, for a launch that also lists the memory with [`Uses`](crate::Uses).
    pub fn device_ptr(&self) -> DevicePtr<T> {
        self.0.device_ptr()
    }

    /// The same elements, for reading.
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        self.0
    }

    /// A part of this slice. A range out of bounds is an [`Error::Index`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_, T>> {
        self.0.slice(range).map(DeviceSliceMut)
    }

    /// The elements before `middle`, and the rest. Work on the two may overlap on different streams.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] if `middle` is past the end.
    pub fn split_at_mut(self, middle: usize) -> Result<(Self, Self)> {
        self.0.split_at(middle).map(|(first, second)| (Self(first), Self(second)))
    }

    /// The same bytes as elements of another type.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] unless they are a whole number of `U`s, and aligned for one.
    #[doc(alias = "cast")]
    pub fn reinterpret<U: Element>(self) -> Result<DeviceSliceMut<'a, U>> {
        self.0.reinterpret().map(DeviceSliceMut)
    }

    /// Copies from a host slice of the same length, and is done with it on return.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        same_length(self.len(), values.len())?;
        self.0.span().upload(bytemuck::cast_slice(values))?;
        self.overwritten(None)
    }

    /// Starts a copy from a device, pinned or managed buffer of the same length, in any context.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    pub fn copy_from<'s>(&mut self, source: impl Into<DeviceSlice<'s, T>>) -> Result<()> {
        let source = source.into();
        same_length(self.len(), source.len)?;
        self.0.span().copy_from(source.span())?;
        self.overwritten(Some(source.memory))
    }

    /// Sets every element.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.0.span().fill(bytemuck::bytes_of(&value))?;
        self.overwritten(None)
    }

    #[inline]
    fn overwritten(&self, source: Option<&Memory>) -> Result<()> {
        self.0.memory.overwritten(self.len() * size_of::<T>(), source)
    }
}

pub(crate) fn checked_range(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return Err(Error::index(format!("the range {start}..{end} is not within {len} elements")));
    }
    Ok(start..end)
}

pub(crate) fn same_length(destination: usize, source: usize) -> Result<()> {
    if destination != source {
        return Err(Error::shape(format!("cannot copy {source} elements to {destination}: the lengths must agree")));
    }
    Ok(())
}

impl<T> Clone for DeviceSlice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DeviceSlice<'_, T> {}

impl<'a, T: Element> From<&'a DeviceSliceMut<'_, T>> for DeviceSlice<'a, T> {
    fn from(slice: &'a DeviceSliceMut<'_, T>) -> Self {
        slice.0
    }
}

impl<'a, T: Element> From<&'a mut DeviceSliceMut<'_, T>> for DeviceSliceMut<'a, T> {
    fn from(slice: &'a mut DeviceSliceMut<'_, T>) -> Self {
        Self(slice.0)
    }
}

impl<T> fmt::Debug for DeviceSlice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] at byte {} of {:?}", type_name::<T>(), self.len, self.offset, self.memory)
    }
}

impl<T> fmt::Debug for DeviceSliceMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Lets a buffer with `as_slice` and `as_mut_slice` stand wherever a slice can: in copies.
macro_rules! stands_for_slice {
    ($buffer:ident) => {
        impl<'a, T: $crate::Element> From<&'a $buffer<T>> for $crate::DeviceSlice<'a, T> {
            fn from(buffer: &'a $buffer<T>) -> Self {
                buffer.as_slice()
            }
        }

        impl<'a, T: $crate::Element> From<&'a mut $buffer<T>> for $crate::DeviceSliceMut<'a, T> {
            fn from(buffer: &'a mut $buffer<T>) -> Self {
                buffer.as_mut_slice()
            }
        }

        impl<T: $crate::Element> std::fmt::Debug for $buffer<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($buffer)).field(&self.as_slice()).finish()
            }
        }
    };
}
pub(crate) use stands_for_slice;
