//! The typed, owning buffer in device memory.

use super::{DeviceSlice, DeviceSliceMut, Memory, stands_for_slice};
use crate::element::bytes_of;
use crate::{Context, DevicePtr, Download, Element, Error, Result, Stream};
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// Elements in device memory: the device's `Box<[T]>`.
///
/// It is made in the current context, from that context's pool. Operations go to this thread's current stream, and
/// only reads to the host wait. Dropping it never waits, and is safe while work still uses it.
///
/// ```
/// use cuda_safe::DeviceBuffer;
///
/// let mut buffer = DeviceBuffer::from_slice(&[1, 2, 3, 4])?;
/// buffer.slice_mut(2..)?.fill(0)?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 0, 0]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[doc(alias = "DeviceAllocation", alias = "mem_alloc", alias = "cuMemAlloc")]
pub struct DeviceBuffer<T> {
    memory: Memory,
    len: usize,
    _element: PhantomData<T>,
}

/// # Constructors
impl<T: Element> DeviceBuffer<T> {
    /// A buffer that holds arbitrary bits. Reading it is safe, since bits are checked on the way to the host.
    #[doc(alias = "empty")]
    pub fn uninit(len: usize) -> Result<Self> {
        Self::uninit_in(&Context::current()?, len)
    }

    pub(crate) fn uninit_in(context: &Context, len: usize) -> Result<Self> {
        Ok(Self { memory: Memory::allocate(context, bytes_of::<T>(len)?)?, len, _element: PhantomData })
    }

    /// A buffer whose bytes are all zero.
    pub fn zeros(len: usize) -> Result<Self> {
        let buffer = Self::uninit(len)?;
        buffer.as_slice().span().fill(&[0])?;
        Ok(buffer)
    }

    /// A buffer of `len` times `value`.
    pub fn full(len: usize, value: T) -> Result<Self> {
        let mut buffer = Self::uninit(len)?;
        buffer.fill(value)?;
        Ok(buffer)
    }

    /// A copy of a host slice. It is done with the slice on return.
    #[doc(alias = "to_device")]
    pub fn from_slice(values: &[T]) -> Result<Self> {
        let mut buffer = Self::uninit(values.len())?;
        buffer.copy_from_slice(values)?;
        Ok(buffer)
    }

    /// A buffer over all the whole elements that fit in `memory`, which must be aligned for them.
    ///
    /// With [`Memory::from_raw`] this adopts or borrows another library's pointer.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if it is not aligned.
    ///
    /// # Safety
    ///
    /// Other handles to `memory` are used only as a borrow of this buffer would allow.
    pub unsafe fn from_memory(memory: Memory) -> Result<Self> {
        let len = memory.bytes() / bytes_of::<T>(1)?;
        if !memory.address().is_multiple_of(align_of::<T>() as u64) {
            return Err(Error::argument(format!("{memory:?} is not aligned for `{}`", std::any::type_name::<T>())));
        }
        Ok(Self { memory, len, _element: PhantomData })
    }
}

/// # Properties
impl<T: Element> DeviceBuffer<T> {
    /// The allocation under this buffer.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that the buffer belongs to.
    pub fn context(&self) -> &Context {
        self.memory.context()
    }
}

/// # Slices
impl<T: Element> DeviceBuffer<T> {
    /// All elements, for reading.
    #[inline]
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        DeviceSlice::whole(&self.memory, self.len)
    }

    /// All elements, for writing.
    #[inline]
    pub fn as_mut_slice(&mut self) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut::exclusive(self.as_slice())
    }

    /// Some elements, for reading. A range out of bounds is an [`Error::Index`].
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>> {
        self.as_slice().slice(range)
    }

    /// Some elements, for writing. A range out of bounds is an [`Error::Index`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_, T>> {
        self.slice(range).map(DeviceSliceMut::exclusive)
    }

    /// The elements before `middle` and the rest, both for writing.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] if `middle` is past the end.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(DeviceSliceMut<'_, T>, DeviceSliceMut<'_, T>)> {
        self.as_mut_slice().split_at_mut(middle)
    }
}

/// # Copying and filling
impl<T: Element> DeviceBuffer<T> {
    /// Waits for the elements and copies them to the host. Bits that are no valid `T` are an [`Error::Data`].
    #[doc(alias = "from_device")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }

    /// Starts a copy to the host, and returns a future for it. Later writes to the buffer do not change the result.
    #[doc(alias = "memcpy_dtoh_async")]
    pub fn to_vec_async(&self) -> Result<Download<T>> {
        self.as_slice().to_vec_async()
    }

    /// Waits for the elements and copies them into a slice of the same length.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ, and those of [`to_vec`](Self::to_vec).
    #[doc(alias = "memcpy_dtoh", alias = "cuMemcpyDtoH")]
    pub fn copy_to_slice(&self, into: &mut [T]) -> Result<()> {
        self.as_slice().copy_to_slice(into)
    }

    /// Copies from a host slice of the same length, and is done with it on return.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    #[doc(alias = "memcpy_htod", alias = "cuMemcpyHtoD")]
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        self.as_mut_slice().copy_from_slice(values)
    }

    /// Starts a copy from a device, pinned or managed buffer of the same length, in any context.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    #[doc(alias = "memcpy_dtod", alias = "memcpy_htod_async", alias = "memcpy_peer", alias = "cuMemcpyAsync")]
    pub fn copy_from<'s>(&mut self, source: impl Into<DeviceSlice<'s, T>>) -> Result<()> {
        self.as_mut_slice().copy_from(source)
    }

    /// Sets every element.
    #[doc(alias = "memset_d8", alias = "memset_d32", alias = "cuMemsetD32")]
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.as_mut_slice().fill(value)
    }

    /// A copy in the same context.
    pub fn try_clone(&self) -> Result<Self> {
        self.to_context(self.context())
    }

    /// A copy in `context`, which may be on another device.
    pub fn to_context(&self, context: &Context) -> Result<Self> {
        self.as_slice().to_context(context)
    }
}

/// # Pointers and aliases
///
/// `&buffer` and `&mut buffer` are themselves [arguments](crate::Args) of a kernel.
impl<T: Element> DeviceBuffer<T> {
    /// The address of the first element, for a launch that also lists the buffer with [`Uses`](crate::Uses).
    pub fn device_ptr(&self) -> DevicePtr<T> {
        self.as_slice().device_ptr()
    }

    /// The address, for another library that works on `stream`; see [`Memory::hand_to`].
    pub fn hand_to(&self, stream: &Stream) -> Result<DevicePtr<T>> {
        self.memory.hand_to(stream).map(DevicePtr::new)
    }
}

stands_for_slice!(DeviceBuffer);
