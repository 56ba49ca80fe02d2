//! A buffer that grows in place, on the driver's virtual memory.

use crate::context::{Bound, stack};
use crate::element::bytes_of;
use crate::error::call;
use crate::launch::passed_as_slices;
use crate::memory::{Memory, stands_for_slice};
use crate::process::lock;
use crate::state::Access;
use crate::{Context, DeviceSlice, DeviceSliceMut, Element, Error, Result};
use cuda_sys::*;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

/// The device's `Vec<T>`, except that growing copies nothing and never moves the elements.
///
/// It reserves addresses for its largest size at once, which costs no memory, and maps memory behind them as it grows,
/// in pages of the device's granularity (2 MiB). That memory does not come from the pool. Work in flight and graphs
/// stay valid as it grows. It is a kernel argument and a source of copies like any buffer.
///
/// ```no_run
/// let mut log = cuda_safe::GrowableBuffer::new()?;
/// log.extend_from_slice(&[1, 2])?;
/// log.resize(4, 9)?;
/// assert_eq!(log.to_vec()?, [1, 2, 9, 9]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[doc(alias = "cuMemAddressReserve", alias = "cuMemCreate", alias = "cuMemMap")]
pub struct GrowableBuffer<T> {
    /// The whole reservation. Only slices of the mapped part are ever made of it.
    memory: Memory,
    /// Where each mapping ends, in bytes. The release of `memory` unmaps them.
    ends: Arc<Mutex<Vec<usize>>>,
    granularity: usize,
    len: usize,
    max_len: usize,
    _element: PhantomData<T>,
}

impl<T: Element> GrowableBuffer<T> {
    /// An empty buffer in the current context, which can grow to the size of the device's memory.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the addresses have run out.
    pub fn new() -> Result<Self> {
        Self::with_max_len(Context::current()?.device().total_memory()? / bytes_of::<T>(1)?)
    }

    /// An empty buffer in the current context, which can grow to `max_len` elements. Programs with thousands of buffers
    /// need this, as addresses run out.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there are not enough addresses for it.
    pub fn with_max_len(max_len: usize) -> Result<Self> {
        let (context, bytes) = (Context::current()?, bytes_of::<T>(max_len)?);
        let (bound, mut granularity, mut address) = (context.bind()?, 0, 0);
        let option = CU_MEM_ALLOC_GRANULARITY_RECOMMENDED;
        // SAFETY: the pointers are to live locals.
        unsafe { call!(bound, cuMemGetAllocationGranularity(&mut granularity, &properties(&context), option)) }?;
        let reserved = bytes.max(1).next_multiple_of(granularity.max(1));
        // SAFETY: the pointer is to a live local.
        unsafe { call!(bound, cuMemAddressReserve(&mut address, reserved, 0, 0, 0)) }.map_err(|error| {
            match error.code() {
                Some(CUDA_ERROR_OUT_OF_MEMORY | CUDA_ERROR_INVALID_VALUE) => {
                    Error::argument(format!("there are no addresses for {reserved} bytes: give a lower max_len"))
                }
                _ => error,
            }
        })?;
        let ends = Arc::new(Mutex::new(Vec::new()));
        let mapped = Arc::clone(&ends);
        // SAFETY: the mappings and the reservation are ours, and all work on them is done (invariant 3). They belong to
        // no context, so nothing else would ever free them.
        let memory = Memory::foreign(&context, address, reserved, move |api| unsafe {
            unmap_beyond(api, address, &mut lock(&mapped), 0);
            api.cuMemAddressFree(address, reserved);
        });
        Ok(Self { memory, ends, granularity: granularity.max(1), len: 0, max_len, _element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of elements that the memory mapped so far holds.
    pub fn capacity(&self) -> usize {
        (self.mapped_bytes() / size_of::<T>()).min(self.max_len)
    }

    /// The length that it cannot grow past.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// The context that the buffer belongs to.
    pub fn context(&self) -> &Context {
        self.memory.context()
    }

    /// Maps memory for `additional` more elements. On failure the buffer is as it was.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], or [`Error::Argument`] past [`max_len`](Self::max_len).
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let (len, max_len) = (self.len, self.max_len);
        if additional > max_len - len {
            return Err(Error::argument(format!(
                "{len} + {additional} elements are past the buffer's max_len, {max_len}"
            )));
        }
        let (start, end) = (self.mapped_bytes(), bytes_of::<T>(len + additional)?.next_multiple_of(self.granularity));
        if end > start {
            // SAFETY: the range is the next part of our reservation, which has nothing mapped.
            unsafe { map(&self.context().bind()?, self.memory.address() + start as u64, end - start) }?;
            lock(&self.ends).push(end);
        }
        Ok(())
    }

    /// Grows with copies of `value`, or drops elements from the end.
    ///
    /// # Errors
    ///
    /// Those of [`reserve`](Self::reserve).
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        self.truncate(len);
        self.grow(len - self.len, |mut tail| tail.fill(value))
    }

    /// Appends a host slice, and is done with it on return.
    ///
    /// # Errors
    ///
    /// Those of [`reserve`](Self::reserve).
    pub fn extend_from_slice(&mut self, values: &[T]) -> Result<()> {
        self.grow(values.len(), |mut tail| tail.copy_from_slice(values))
    }

    /// Appends a device, pinned or managed buffer, without waiting.
    ///
    /// # Errors
    ///
    /// Those of [`reserve`](Self::reserve).
    pub fn extend_from<'s>(&mut self, source: impl Into<DeviceSlice<'s, T>>) -> Result<()> {
        let source = source.into();
        self.grow(source.len(), |mut tail| tail.copy_from(source))
    }

    /// Drops the elements from `len` on, and keeps their memory.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Waits for the work on the buffer, and gives back each piece of memory that lies wholly past its length. A piece
    /// is what one call mapped. Nothing is given back while a graph or a texture holds the buffer.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        stack::refuse_in_capture("shrinking a buffer")?;
        self.context().usable()?;
        if self.memory.is_unshared() {
            let bound = self.context().bind()?;
            self.context().wait_for_slot(self.memory.resource().slot(), Access::Write)?;
            // SAFETY: no work uses the memory, and only this buffer, which is borrowed exclusively, can start any.
            unsafe {
                unmap_beyond(bound.api(), self.memory.address(), &mut lock(&self.ends), self.len * size_of::<T>())
            };
        }
        Ok(())
    }

    /// Waits for the elements and copies them to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }

    /// All elements, for reading.
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        DeviceSlice::whole(&self.memory, self.len)
    }

    /// All elements, for writing.
    pub fn as_mut_slice(&mut self) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut::exclusive(self.as_slice())
    }

    fn grow(&mut self, additional: usize, write: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<()>) -> Result<()> {
        self.reserve(additional)?;
        if self.len == 0 {
            self.memory.overwritten(self.memory.bytes(), None)?;
        }
        write(DeviceSliceMut::exclusive(DeviceSlice::whole(&self.memory, self.len + additional).slice(self.len..)?))?;
        self.len += additional;
        Ok(())
    }

    fn mapped_bytes(&self) -> usize {
        lock(&self.ends).last().copied().unwrap_or(0)
    }
}

stands_for_slice!(GrowableBuffer);
passed_as_slices!(GrowableBuffer);

fn properties(context: &Context) -> CUmemAllocationProp {
    let mut properties = CUmemAllocationProp { type_: CU_MEM_ALLOCATION_TYPE_PINNED, ..Default::default() };
    properties.location.type_ = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.__bindgen_anon_1.id = context.device().as_raw();
    properties
}

/// Puts new memory behind a range, or leaves it as it was.
///
/// # Safety
///
/// The range is reserved, has nothing mapped, and is aligned to the granularity.
unsafe fn map(bound: &Bound<'_>, address: u64, bytes: usize) -> Result<()> {
    let (context, mut handle) = (bound.context(), 0);
    let properties = properties(context);
    let access = CUmemAccessDesc { location: properties.location, flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
    // SAFETY: the caller's promise, and the pointers are to live locals. A mapping keeps its memory without the handle.
    unsafe {
        context.allocate_unpooled(bytes, || call!(bound, cuMemCreate(&mut handle, bytes, &properties, 0)))?;
        let mapped = call!(bound, cuMemMap(address, bytes, 0, handle, 0));
        bound.api().cuMemRelease(handle);
        mapped?;
        call!(bound, cuMemSetAccess(address, bytes, &access, 1))
            .inspect_err(|_| _ = bound.api().cuMemUnmap(address, bytes))
    }
}

/// Unmaps the mappings that start at or after `keep` bytes.
///
/// # Safety
///
/// `ends` describes the mappings at `address`, and nothing uses those any more.
unsafe fn unmap_beyond(api: &Api, address: u64, ends: &mut Vec<usize>, keep: usize) {
    while let Some(&end) = ends.last() {
        let start = ends.iter().rev().nth(1).copied().unwrap_or(0);
        if start < keep {
            break;
        }
        // SAFETY: the caller's promise.
        unsafe { api.cuMemUnmap(address + start as u64, end - start) };
        ends.pop();
    }
}
