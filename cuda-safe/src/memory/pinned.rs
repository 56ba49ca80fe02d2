//! Page-locked host memory: pooled, or a `Vec` registered in place.

use super::host::HostVisible;
use super::{DeviceSlice, DeviceSliceMut, Memory, ReadGuard, WriteGuard, stands_for_slice};
#[cfg(doc)]
use crate::Error;
use crate::element::bytes_of;
use crate::error::call;
use crate::process::Handle;
use crate::state::Space;
use crate::{Context, Element, Result};
use cuda_sys::*;
use std::mem::ManuallyDrop;
use std::ops::RangeBounds;
use std::ptr::with_exposed_provenance_mut;

/// Page-locked host memory, which the device copies at the bus's speed while the host goes on.
///
/// It is also mapped: passed to a kernel, it is read and written in place. The host reaches it through
/// [`read`](Self::read) and [`write`](Self::write), which first wait for the device work that they conflict with.
///
/// ```
/// use cuda_safe::{DeviceBuffer, PinnedBuffer};
///
/// let mut host = PinnedBuffer::from_slice(&[1, 2, 3])?;
/// let mut device = DeviceBuffer::uninit(3)?;
/// device.copy_from(&host)?; // returns at once
/// host.write()?[2] = 9; // waits for the copy
/// assert_eq!(device.to_vec()?, [1, 2, 3]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
///
/// A guard borrows the buffer, so no copy can change it meanwhile:
///
/// ```compile_fail,E0502
/// # use cuda_safe::{DeviceBuffer, PinnedBuffer};
/// # let (mut host, device) = (PinnedBuffer::<u8>::zeros(3)?, DeviceBuffer::zeros(3)?);
/// let values = host.read()?;
/// host.copy_from(&device)?;
/// println!("{}", values[0]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[doc(alias = "pagelocked_empty", alias = "cuMemHostAlloc", alias = "mapped")]
pub struct PinnedBuffer<T>(HostVisible<T>);

impl<T: Element> PinnedBuffer<T> {
    /// The caller must have every byte written before the host reads any.
    pub(crate) fn uninit_in(context: &Context, len: usize) -> Result<Self> {
        let memory = Memory::pooled(context, Space::Pinned, bytes_of::<T>(len)?)?;
        let host = with_exposed_provenance_mut(memory.address() as usize);
        // SAFETY: a pinned block has the same address on the host, and this one is new.
        unsafe { HostVisible::new(memory, host, len) }.map(Self)
    }

    /// Zeroed memory from the current context's pinned pool.
    #[doc(alias = "pagelocked_zeros")]
    pub fn zeros(len: usize) -> Result<Self> {
        Self::uninit_in(&Context::current()?, len)?.0.initialize(None).map(Self)
    }

    /// A copy of `values`, in memory from the current context's pinned pool.
    pub fn from_slice(values: &[T]) -> Result<Self> {
        Self::uninit_in(&Context::current()?, values.len())?.0.initialize(Some(values)).map(Self)
    }

    /// Pins a vector's memory where it is, with no copy. Pinning is slow, so this pays for memory that is used often.
    #[doc(alias = "register_host_memory", alias = "cuMemHostRegister")]
    pub fn register(values: Vec<T>) -> Result<Self> {
        let (context, bytes) = (Context::current()?, bytes_of::<T>(values.len())?);
        if bytes == 0 {
            return Self::zeros(0);
        }
        let (bound, mut values) = (context.bind()?, values);
        let flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
        context.limit_backlog()?;
        // SAFETY: the range is the vector's, which is not freed before it is unregistered.
        let register = || unsafe { call!(bound, cuMemHostRegister(values.as_mut_ptr().cast(), bytes, flags)) };
        context.retry_when_full(register)?;
        let mut values = ManuallyDrop::new(values);
        let (host, len, capacity, mut address) = (Handle::new(values.as_mut_ptr()), values.len(), values.capacity(), 0);
        // SAFETY: the range was just registered, and the other pointer is to a live local.
        let mapped = unsafe { call!(bound, cuMemHostGetDevicePointer(&mut address, host.get().cast(), 0)) };
        // SAFETY: all work on it is done (invariant 3). These are the vector's own parts, less its elements, which the
        // device may have made invalid. If the driver keeps the pages locked, they are leaked.
        let memory = Memory::foreign(&context, address, bytes, move |api| unsafe {
            if api.cuMemHostUnregister(host.get().cast()) == CUDA_SUCCESS {
                drop(Vec::from_raw_parts(host.get(), 0, capacity));
            }
        });
        mapped?;
        // SAFETY: `memory` now owns the vector.
        unsafe { HostVisible::new(memory, host.get(), len) }.map(Self)
    }

    /// Waits for work that writes the memory, and lets the host read it.
    ///
    /// # Errors
    ///
    /// The fault of that work, [`Error::Data`] if it left bits that are no valid `T`, and [`Error::Capture`] if this
    /// thread is capturing.
    pub fn read(&self) -> Result<ReadGuard<'_, T>> {
        self.0.read()
    }

    /// Waits for all work that uses the memory, and lets the host change it. It fails as [`read`](Self::read) does.
    pub fn write(&mut self) -> Result<WriteGuard<'_, T>> {
        self.0.write()
    }

    /// [`read`](Self::read) for some elements. It does not wait for other streams' work on the rest.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] for a range out of bounds, and those of [`read`](Self::read).
    pub fn read_slice(&self, range: impl RangeBounds<usize>) -> Result<ReadGuard<'_, T>> {
        self.0.read_slice(range)
    }

    /// [`write`](Self::write) for some elements. It does not wait for other streams' work on the rest.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] for a range out of bounds, and those of [`read`](Self::read).
    pub fn write_slice(&mut self, range: impl RangeBounds<usize>) -> Result<WriteGuard<'_, T>> {
        self.0.write_slice(range)
    }

    /// [`read`](Self::read), copied to a vector.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// Starts a copy from a buffer of the same length, without waiting.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
    #[doc(alias = "memcpy_dtoh_async")]
    pub fn copy_from<'s>(&mut self, source: impl Into<DeviceSlice<'s, T>>) -> Result<()> {
        self.as_mut_slice().copy_from(source)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.as_slice().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The context that the buffer belongs to.
    pub fn context(&self) -> &Context {
        self.as_slice().context()
    }

    /// The memory as the device sees it, for copies and kernels that read it or a part of it.
    #[doc(alias = "get_device_pointer")]
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        self.0.as_slice()
    }

    /// The memory as the device sees it, for copies and kernels that write it or a part of it.
    pub fn as_mut_slice(&mut self) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut::exclusive(self.as_slice())
    }

    /// Some elements as the device sees them, for reading. A range out of bounds is an [`Error::Index`].
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>> {
        self.as_slice().slice(range)
    }

    /// Some elements as the device sees them, for writing.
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

stands_for_slice!(PinnedBuffer);
