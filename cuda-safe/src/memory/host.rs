//! What pinned and managed memory share: the host reaches them only through guards.

use super::{DeviceSlice, Memory};
use crate::context::{HostGuard, stack};
use crate::element::Bits;
use crate::process::Handle;
use crate::state::{Access, Part};
use crate::{Element, Error, Result, transfer};
use std::fmt;
use std::ops::{Deref, DerefMut, RangeBounds};

/// Elements that both the host and the device can reach.
pub(super) struct HostVisible<T> {
    memory: Memory,
    host: Handle<T>,
    len: usize,
}

impl<T: Element> HostVisible<T> {
    /// # Safety
    ///
    /// `host` is the host's address of `memory`, which has room for `len` elements and no other handle.
    pub(super) unsafe fn new(memory: Memory, host: *mut T, len: usize) -> Result<Self> {
        if !host.is_aligned() {
            return Err(Error::argument(format!("host memory cannot be aligned to {} bytes", align_of::<T>())));
        }
        memory.context().state().slots[memory.resource().slot()].host_visible = true;
        Ok(Self { memory, host: Handle::new(host), len })
    }

    /// Fills new memory with `values`, or with zeros. Unlike a guard, this is allowed in a capture.
    pub(super) fn initialize(self, values: Option<&[T]>) -> Result<Self> {
        let guard = self.memory.resource().guard(Access::Write, Part::WHOLE)?;
        // SAFETY: the guard shuts out the device, nobody else has the memory yet, and the count is at most its length.
        unsafe {
            match values {
                Some(values) => self.host.get().copy_from_nonoverlapping(values.as_ptr(), values.len().min(self.len)),
                None => self.host.get().write_bytes(0, self.len),
            }
        }
        drop(guard);
        Ok(self)
    }

    pub(super) fn as_slice(&self) -> DeviceSlice<'_, T> {
        DeviceSlice::whole(&self.memory, self.len)
    }

    fn guard(&self, access: Access, range: impl RangeBounds<usize>) -> Result<ReadGuard<'_, T>> {
        stack::refuse_in_capture("the host's access to memory")?;
        let slice = self.as_slice().slice(range)?;
        let (offset, len) = ((slice.device_ptr().address() - self.memory.address()) as usize, slice.len());
        let host = Handle::new(self.host.get().wrapping_byte_add(offset));
        let guard = self.memory.resource().guard(access, slice.span().extent())?;
        // SAFETY: the guard shuts out writes by the device (invariant 4), and the borrow those by the host.
        let bytes = unsafe { std::slice::from_raw_parts(host.get().cast(), len * size_of::<T>()) };
        Bits::of::<T>().check(bytes)?;
        Ok(ReadGuard { _guard: guard, host, len })
    }

    pub(super) fn read(&self) -> Result<ReadGuard<'_, T>> {
        self.read_slice(..)
    }

    pub(super) fn read_slice(&self, range: impl RangeBounds<usize>) -> Result<ReadGuard<'_, T>> {
        self.memory.check_fault()?;
        self.guard(Access::Read, range)
    }

    pub(super) fn to_vec(&self) -> Result<Vec<T>> {
        let (values, mut copy) = (self.read()?, transfer::vec_with_capacity(self.len)?);
        copy.extend_from_slice(&values);
        Ok(copy)
    }

    pub(super) fn write(&mut self) -> Result<WriteGuard<'_, T>> {
        self.write_slice(..)
    }

    pub(super) fn write_slice(&mut self, range: impl RangeBounds<usize>) -> Result<WriteGuard<'_, T>> {
        self.memory.check_fault()?;
        self.guard(Access::Write, range).map(WriteGuard)
    }
}

/// The host's view of pinned or managed memory. While it lives, device work that would write the memory is refused.
pub struct ReadGuard<'a, T> {
    _guard: HostGuard<'a>,
    // A pointer, since a reference would have to stay valid until after the guard has let the device back in.
    host: Handle<T>,
    len: usize,
}

/// The host's exclusive view of pinned or managed memory. While it lives, device work on the memory is refused.
pub struct WriteGuard<'a, T>(ReadGuard<'a, T>);

impl<T> Deref for ReadGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements were checked when the guard was taken, and it keeps the device from writing them.
        unsafe { std::slice::from_raw_parts(self.host.get(), self.len) }
    }
}

impl<T> Deref for WriteGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading; this guard borrows the buffer exclusively and shuts out all device work.
        unsafe { std::slice::from_raw_parts_mut(self.0.host.get(), self.0.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for ReadGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for WriteGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
