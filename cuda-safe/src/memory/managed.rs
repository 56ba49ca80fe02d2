//! Managed memory, whose pages move to whoever touches them.

use super::host::HostVisible;
use super::{DeviceSlice, DeviceSliceMut, Memory, ReadGuard, WriteGuard, stands_for_slice};
use crate::context::stack;
use crate::element::bytes_of;
use crate::error::call;
use crate::{Context, Element, Error, Result};
use cuda_sys::*;
use std::ptr::with_exposed_provenance_mut;

/// A place where managed pages can live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// The host's memory.
    Host,
    /// The device of the buffer's context.
    Device,
}

/// A hint on how managed memory will be used. It changes speed only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "CUmem_advise")]
pub enum Advice {
    /// Whether each reader should keep a copy of its own.
    ReadMostly(bool),
    /// Where the pages should stay, if anywhere.
    PreferredLocation(Option<Location>),
    /// The pages should always be mapped for this side, so that it reaches them without a fault.
    AccessedBy(Location),
    /// Undoes [`AccessedBy`](Self::AccessedBy).
    NotAccessedBy(Location),
}

/// Memory that kernels and the host both use at their own speed, as the driver moves its pages between them.
///
/// The host reaches it through [`read`](Self::read) and [`write`](Self::write), which first wait for the device work
/// that they conflict with. It is not pooled.
#[doc(alias = "managed_empty", alias = "cuMemAllocManaged", alias = "unified")]
pub struct ManagedBuffer<T>(HostVisible<T>);

impl<T: Element> ManagedBuffer<T> {
    fn allocate(len: usize) -> Result<HostVisible<T>> {
        let (context, bytes, mut address) = (Context::current()?, bytes_of::<T>(len)?, 0);
        if context.device().attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? == 0 {
            return Err(Error::unsupported(
                "on this system the host crashes if it touches managed memory while any kernel runs: use a PinnedBuffer",
            ));
        }
        let bound = context.bind()?;
        // SAFETY: the pointer is to a live local.
        context.allocate_unpooled(bytes, || unsafe {
            call!(bound, cuMemAllocManaged(&mut address, bytes.max(1), CU_MEM_ATTACH_GLOBAL))
        })?;
        // SAFETY: the allocation is ours, and all work on it is done (invariant 3).
        let memory = Memory::foreign(&context, address, bytes, move |api| _ = unsafe { api.cuMemFree(address) });
        // SAFETY: managed memory has the same address on the host, and this is new.
        unsafe { HostVisible::new(memory, with_exposed_provenance_mut(address as usize), len) }
    }

    /// Zeroed memory in the current context.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] where the host and kernels cannot use managed memory at the same time, as on Windows.
    #[doc(alias = "managed_zeros")]
    pub fn zeros(len: usize) -> Result<Self> {
        Self::allocate(len)?.initialize(None).map(Self)
    }

    /// A copy of `values` in the current context. It fails as [`zeros`](Self::zeros) does.
    pub fn from_slice(values: &[T]) -> Result<Self> {
        Self::allocate(values.len())?.initialize(Some(values)).map(Self)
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

    /// Starts moving the pages, on the current stream, so that their next user meets no faults.
    #[doc(alias = "cuMemPrefetchAsync")]
    pub fn prefetch(&self, to: Location) -> Result<()> {
        stack::refuse_in_capture("a prefetch")?;
        let (memory, (location, device)) = (self.as_slice().memory(), self.locate(to));
        let (address, bytes) = (memory.address(), memory.bytes().max(1));
        let mut queue = self.context().queue()?;
        queue.read(memory.resource())?;
        // SAFETY: the range is this allocation, now stamped (invariant 2).
        unsafe {
            match self.takes_locations() {
                true => call!(queue, cuMemPrefetchAsync(address, bytes, location, 0, queue.stream())),
                false => call!(queue, cuMemPrefetchAsync_v1(address, bytes, device, queue.stream())),
            }
        }
    }

    /// Tells the driver how the memory will be used.
    #[doc(alias = "cuMemAdvise")]
    pub fn advise(&self, advice: Advice) -> Result<()> {
        let (advice, place) = match advice {
            Advice::ReadMostly(true) => (CU_MEM_ADVISE_SET_READ_MOSTLY, Location::Device),
            Advice::ReadMostly(false) => (CU_MEM_ADVISE_UNSET_READ_MOSTLY, Location::Device),
            Advice::PreferredLocation(Some(place)) => (CU_MEM_ADVISE_SET_PREFERRED_LOCATION, place),
            Advice::PreferredLocation(None) => (CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, Location::Device),
            Advice::AccessedBy(place) => (CU_MEM_ADVISE_SET_ACCESSED_BY, place),
            Advice::NotAccessedBy(place) => (CU_MEM_ADVISE_UNSET_ACCESSED_BY, place),
        };
        let (memory, (location, device)) = (self.as_slice().memory(), self.locate(place));
        let (bound, address, bytes) = (self.context().bind()?, memory.address(), memory.bytes().max(1));
        // SAFETY: the range is this allocation.
        unsafe {
            match self.takes_locations() {
                true => call!(bound, cuMemAdvise(address, bytes, advice, location)),
                false => call!(bound, cuMemAdvise_v1(address, bytes, advice, device)),
            }
        }
    }

    fn takes_locations(&self) -> bool {
        self.context().device().driver_version() >= (12, 2)
    }

    /// A place in the form that newer drivers take, and in the older.
    fn locate(&self, place: Location) -> (CUmemLocation, CUdevice) {
        let (mut location, device) = (CUmemLocation::default(), self.context().device().as_raw());
        if place == Location::Host {
            location.type_ = CU_MEM_LOCATION_TYPE_HOST;
            return (location, CU_DEVICE_CPU);
        }
        (location.type_, location.__bindgen_anon_1.id) = (CU_MEM_LOCATION_TYPE_DEVICE, device);
        (location, device)
    }

    /// [`read`](Self::read), copied to a vector.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// Starts a copy from a buffer of the same length.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the lengths differ.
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
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        self.0.as_slice()
    }

    /// The memory as the device sees it, for copies and kernels that write it or a part of it.
    pub fn as_mut_slice(&mut self) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut::exclusive(self.as_slice())
    }
}

stands_for_slice!(ManagedBuffer);
