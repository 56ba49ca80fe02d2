//! The untyped allocation under every buffer.

use super::{Download, FaultFlag, PinnedBuffer, bands};
use crate::context::Resource;
use crate::element::bytes_of;
use crate::error::check_mode;
use crate::state::Space;
use crate::transfer::Span;
use crate::{Context, Element, Error, Result, Stream};
use cuda_sys::Api;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A shared handle to one tracked, untyped allocation, for libraries that build their own array types.
///
/// Clones are the same memory. Every operation is ordered like a kernel, on this thread's current stream in the
/// memory's context. Offsets are in bytes and are checked.
///
/// # Safety of the methods that read and write
///
/// Nothing here keeps two handles from writing, or one from writing while another reads. The caller of an unsafe
/// method promises that its own types do, as `&` and `&mut` would.
#[derive(Clone)]
#[doc(alias = "DeviceAllocation")]
pub struct Memory(Arc<Allocation>);

struct Allocation {
    resource: Resource,
    address: u64,
    bytes: usize,
    banded: bool,
    fault_flag: OnceLock<FaultFlag>,
}

impl Memory {
    /// Takes memory from the context's pool. It is aligned to 256 bytes and holds arbitrary values. 0 bytes works.
    #[inline]
    #[doc(alias = "mem_alloc", alias = "cuMemAlloc")]
    pub fn allocate(context: &Context, bytes: usize) -> Result<Self> {
        if check_mode() && !context.is_capturing() {
            let (resource, address) = bands::allocate(context, bytes)?;
            return Ok(Self(Arc::new(Allocation {
                resource,
                address,
                bytes,
                banded: true,
                fault_flag: OnceLock::new(),
            })));
        }
        Self::pooled(context, Space::Device, bytes)
    }

    #[inline]
    pub(crate) fn pooled(context: &Context, space: Space, bytes: usize) -> Result<Self> {
        let (resource, address) = context.allocate(space, bytes)?;
        Ok(Self(Arc::new(Allocation { resource, address, bytes, banded: false, fault_flag: OnceLock::new() })))
    }

    /// Tracks memory, or any other thing that kernels use, which `release` frees once it is dropped and its work is
    /// done. `release` runs with the context current and must not own it. The context must be usable.
    pub(crate) fn foreign(
        context: &Context,
        address: u64,
        bytes: usize,
        release: impl FnOnce(&'static Api) + Send + 'static,
    ) -> Self {
        let resource = Resource::new(context, release);
        resource.weigh(bytes);
        Self(Arc::new(Allocation { resource, address, bytes, banded: false, fault_flag: OnceLock::new() }))
    }

    /// Works on memory that `owner` keeps alive. `owner` is dropped after the last handle, once our work on it is done.
    ///
    /// # Safety
    ///
    /// `bytes` bytes at `address` are valid in `context` while `owner` lives. Others' work on them is complete, or is
    /// ordered with [`Stream::wait_for`] and [`hand_to`](Self::hand_to).
    pub unsafe fn from_raw(context: &Context, address: u64, bytes: usize, owner: impl Send + 'static) -> Result<Self> {
        context.usable()?;
        if (address == 0 && bytes > 0) || address.checked_add(bytes as u64).is_none() {
            return Err(Error::argument(format!("there cannot be {bytes} bytes at address {address:#x}")));
        }
        context.limit_backlog()?;
        let is_borrowed = size_of_val(&owner) == 0;
        let memory = Self::foreign(context, address, bytes, move |_| drop(owner));
        if is_borrowed {
            memory.resource().weigh(0);
        }
        Ok(memory)
    }

    /// The context that the memory belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        self.0.resource.context()
    }

    /// The size that was asked for.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// The device address, for launches that list this memory. For any other use, call [`untrack`](Self::untrack).
    #[inline]
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Whether both handles are to the same allocation.
    #[inline]
    pub fn is_same(&self, other: &Memory) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Declares that work we know nothing of may use the memory, and returns its address.
    ///
    /// Once dropped, it is reused only after the whole context has been waited for.
    pub fn untrack(&self) -> Result<u64> {
        self.0.resource.untrack().map(|()| self.address())
    }

    /// [`untrack`](Self::untrack), and makes later work on `stream` wait for all our work on the memory.
    ///
    /// To take it back, call this again after the other library has submitted its work: ours then waits for that.
    pub fn hand_to(&self, stream: &Stream) -> Result<u64> {
        stream.queue("handing memory to another library")?.write(self.resource())?;
        self.untrack()
    }

    /// Copies `values` to the memory. It is done with the slice on return.
    ///
    /// # Safety
    ///
    /// The caller may write the range; see the [type](Self).
    pub unsafe fn upload<T: Element>(&self, offset: usize, values: &[T]) -> Result<()> {
        self.span_of::<T>(offset, values.len())?.upload(bytemuck::cast_slice(values))
    }

    /// Waits for the memory and copies `len` elements out. Bits that are no valid `T` are an [`Error::Data`].
    ///
    /// # Safety
    ///
    /// The caller may read the range; see the [type](Self).
    pub unsafe fn download<T: Element>(&self, offset: usize, len: usize) -> Result<Vec<T>> {
        self.span_of::<T>(offset, len)?.to_vec()
    }

    /// [`download`](Self::download) into a slice, which an error may leave partly changed.
    ///
    /// # Safety
    ///
    /// The caller may read the range; see the [type](Self).
    pub unsafe fn download_into<T: Element>(&self, offset: usize, into: &mut [T]) -> Result<()> {
        self.span_of::<T>(offset, into.len())?.download(into)
    }

    /// Starts a copy of `len` elements to the host, and returns a future for them.
    ///
    /// # Safety
    ///
    /// The caller may read the range; see the [type](Self).
    pub unsafe fn download_async<T: Element>(&self, offset: usize, len: usize) -> Result<Download<T>> {
        Download::start(self.span_of::<T>(offset, len)?, None)
    }

    /// Starts a copy from pinned memory, without waiting.
    ///
    /// # Safety
    ///
    /// The caller may write the range; see the [type](Self).
    pub unsafe fn upload_pinned<T: Element>(&self, offset: usize, values: &PinnedBuffer<T>) -> Result<()> {
        self.span_of::<T>(offset, values.len())?.copy_from(values.as_slice().span())
    }

    /// Starts a copy to pinned memory, without waiting. Reading `into` waits for it.
    ///
    /// # Safety
    ///
    /// The caller may read the range; see the [type](Self).
    pub unsafe fn download_pinned<T: Element>(&self, offset: usize, into: &mut PinnedBuffer<T>) -> Result<()> {
        into.as_slice().span().copy_from(self.span_of::<T>(offset, into.len())?)
    }

    /// Sets every byte of a range.
    ///
    /// # Safety
    ///
    /// The caller may write the range; see the [type](Self).
    pub unsafe fn fill(&self, offset: usize, bytes: usize, value: u8) -> Result<()> {
        self.span(offset, bytes)?.fill(&[value])
    }

    /// Copies from memory of any context or device. The ranges may overlap.
    ///
    /// # Safety
    ///
    /// The caller may write the one range and read the other; see the [type](Self).
    pub unsafe fn copy_from(&self, offset: usize, source: &Memory, source_offset: usize, bytes: usize) -> Result<()> {
        self.span(offset, bytes)?.copy_from(source.span(source_offset, bytes)?)
    }

    #[inline]
    pub(crate) fn resource(&self) -> &Resource {
        &self.0.resource
    }

    #[inline]
    pub(crate) fn fault_flag(&self) -> &OnceLock<FaultFlag> {
        &self.0.fault_flag
    }

    /// Whether no other handle and no graph keeps it. The context must be usable.
    pub(crate) fn is_unshared(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some() && self.context().state().slots[self.resource().slot()].holds == 1
    }

    /// Whether check mode put guard bands round it.
    pub(crate) fn is_banded(&self) -> bool {
        self.0.banded
    }

    #[inline]
    pub(crate) fn span(&self, offset: usize, bytes: usize) -> Result<Span<'_>> {
        if offset > self.bytes() || bytes > self.bytes() - offset {
            let size = self.bytes();
            return Err(Error::index(format!("{bytes} bytes at offset {offset} are outside an allocation of {size}")));
        }
        // SAFETY: the range is inside the allocation, which the resource keeps alive.
        Ok(unsafe { Span::new(self.resource(), self.address() + offset as u64, bytes) }.within(self.bytes()))
    }

    #[inline]
    pub(crate) fn span_of<T>(&self, offset: usize, len: usize) -> Result<Span<'_>> {
        self.span(offset, bytes_of::<T>(len)?)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Memory({} bytes at {:#x} in {:?})", self.bytes(), self.address(), self.context())
    }
}
