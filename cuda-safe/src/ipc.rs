//! Memory and events shared with other processes on the same machine.

use crate::context::{RawEvent, stack};
use crate::error::call;
use crate::memory::Memory;
use crate::state::{Access, Driver, Stamp};
use crate::{Context, DeviceBuffer, Element, Error, Result, Stream};
use bytemuck::{Pod, Zeroable, cast};
use cuda_sys::*;
use std::any::type_name;
use std::fmt;
use std::ptr::null_mut;

/// A handle as it travels.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
struct Wire {
    /// Tells the two kinds of handle from each other and from stray bytes.
    tag: [u8; 4],
    process: u32,
    /// The driver shares whole allocations, and these give the part that is meant.
    offset: u64,
    bytes: u64,
    driver: [u8; 64],
}

// SAFETY: integers only, and no padding.
unsafe impl Zeroable for Wire {}
// SAFETY: as above.
unsafe impl Pod for Wire {}

impl Wire {
    fn new(tag: [u8; 4], driver: [u8; 64]) -> Self {
        Self { tag, process: std::process::id(), offset: 0, bytes: 0, driver }
    }

    fn explain(&self, error: Error) -> Error {
        if error.is_sticky() || error.code() == Some(CUDA_ERROR_NOT_SUPPORTED) || self.process != std::process::id() {
            return error;
        }
        Error::argument(format!("{error}: an IPC handle cannot be opened by the process that made it"))
    }
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident $tag:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name(Wire);

        impl $name {
            /// The length of [`to_bytes`](Self::to_bytes).
            pub const BYTES: usize = size_of::<Wire>();
            const TAG: [u8; 4] = *$tag;

            /// The handle as bytes, to send through a pipe, a socket or a file.
            pub fn to_bytes(&self) -> [u8; Self::BYTES] {
                cast(self.0)
            }

            /// Reads what [`to_bytes`](Self::to_bytes) gave. Anything else is an [`Error::Data`].
            pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
                let wire = bytemuck::try_pod_read_unaligned(bytes).ok().filter(|wire: &Wire| wire.tag == Self::TAG);
                let refused = || Error::data(format!("these {} bytes are not an {}", bytes.len(), stringify!($name)));
                wire.map(Self).ok_or_else(refused)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}(from process {})", stringify!($name), self.0.process)
            }
        }
    };
}

handle! {
    /// Names device memory for another process. [`DeviceBuffer::ipc_handle`] makes one.
    #[doc(alias = "CUipcMemHandle", alias = "IPCMemoryHandle")]
    IpcMemoryHandle b"cuM1"
}

handle! {
    /// Names an [`IpcEvent`] for another process.
    #[doc(alias = "CUipcEventHandle")]
    IpcEventHandle b"cuE1"
}

impl Memory {
    /// See [`DeviceBuffer::ipc_handle`].
    pub fn ipc_handle(&self) -> Result<IpcMemoryHandle> {
        stack::refuse_in_capture("sharing memory with another process")?;
        if self.bytes() == 0 {
            return Err(Error::argument("empty memory cannot be shared with another process"));
        }
        let bound = self.context().bind()?;
        let (mut base, mut handle) = (0, CUipcMemHandle::default());
        // SAFETY: the pointers are to live locals, and the size is optional.
        unsafe {
            call!(bound, cuMemGetAddressRange(&mut base, null_mut(), self.address()))?;
            call!(bound, cuIpcGetMemHandle(&mut handle, base))?;
        }
        let (offset, bytes) = (self.untrack()? - base, self.bytes() as u64);
        // Readers count too: the other process may write at once, and a pool block's earlier owner may still be at work.
        self.context().wait_for_slot(self.resource().slot(), Access::Write)?;
        Ok(IpcMemoryHandle(Wire { offset, bytes, ..Wire::new(IpcMemoryHandle::TAG, cast(handle.reserved)) }))
    }

    /// Maps another process's memory into `context`, and unmaps it once it is dropped and its work is done.
    ///
    /// # Safety
    ///
    /// As for [`DeviceBuffer::open_ipc`].
    pub unsafe fn open_ipc(context: &Context, handle: &IpcMemoryHandle) -> Result<Self> {
        context.limit_backlog()?;
        let (bound, wire) = (context.bind()?, &handle.0);
        let (raw, mut base, mut size) = (CUipcMemHandle { reserved: cast(wire.driver) }, 0, 0);
        // SAFETY: the pointer is to a live local, and the caller vouches for the handle.
        unsafe { call!(bound, cuIpcOpenMemHandle(&mut base, raw, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)) }
            .map_err(|error| wire.explain(error))?;
        // SAFETY: undoes the opening above, once all work on the memory is done (invariant 3).
        let close = move |api: &Api| _ = unsafe { api.cuIpcCloseMemHandle(base) };
        let memory = Self::foreign(context, base.wrapping_add(wire.offset), wire.bytes as usize, close);
        // SAFETY: the pointer is to a live local, and the base is optional.
        unsafe { call!(bound, cuMemGetAddressRange(null_mut(), &mut size, base)) }?;
        if wire.offset.checked_add(wire.bytes).is_none_or(|end| end > size as u64) {
            return Err(Error::data(format!("{handle:?} is damaged: it reaches past its allocation of {size} bytes")));
        }
        Ok(memory)
    }
}

/// # Between processes
impl<T: Element> DeviceBuffer<T> {
    /// Waits for the work on this buffer, and returns a handle with which other processes can map it.
    ///
    /// Later work is not ordered against theirs: use an [`IpcEvent`], or wait and then tell them. Once dropped, the
    /// memory is reused only after the whole context has been waited for.
    ///
    /// The driver shares whole pages of 2 MiB. So the other process can also reach the allocations that lie in the same
    /// pages, and what earlier buffers left there, unless the size is a power of two of at least 2 MiB.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the buffer is empty.
    #[doc(alias = "mem_get_ipc_handle", alias = "cuIpcGetMemHandle")]
    pub fn ipc_handle(&self) -> Result<IpcMemoryHandle> {
        self.memory().ipc_handle()
    }

    /// Maps another process's buffer into the current context. On each device, only one context of a process can do so.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if this process made the handle, [`Error::Shape`] if the bytes are not a whole number of
    /// `T`s, and [`Error::Data`] if the handle reaches past its allocation.
    ///
    /// # Safety
    ///
    /// The handle came from [`ipc_handle`](Self::ipc_handle), and that buffer lives until this one has been dropped and
    /// its context waited for. While one process writes an element, no other reads or writes it.
    #[doc(alias = "cuIpcOpenMemHandle")]
    pub unsafe fn open_ipc(handle: &IpcMemoryHandle) -> Result<Self> {
        let bytes = handle.0.bytes;
        if !bytes.is_multiple_of(size_of::<T>() as u64) {
            return Err(Error::shape(format!("the {bytes} shared bytes are not whole `{}`s", type_name::<T>())));
        }
        // SAFETY: the caller's promise, and the new memory has no other handle.
        unsafe { Self::from_memory(Memory::open_ipc(&Context::current()?, handle)?) }
    }
}

/// An event through which streams of several processes wait for each other.
///
/// Unlike an [`Event`](crate::Event) it is recorded again and again. A wait is for the latest record at the time of
/// the call, and for nothing if there was none, so a process tells the others after it has recorded.
#[doc(alias = "CU_EVENT_INTERPROCESS")]
pub struct IpcEvent {
    raw: RawEvent,
    context: Context,
    handle: IpcEventHandle,
}

impl IpcEvent {
    /// A new event in the current context.
    pub fn new() -> Result<Self> {
        let context = Context::current()?;
        let raw = RawEvent::new(&context, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING)?;
        let (bound, mut handle) = (context.bind()?, CUipcEventHandle::default());
        // SAFETY: the event is alive, and the pointer is to a live local.
        unsafe { call!(bound, cuIpcGetEventHandle(&mut handle, raw.get())) }?;
        let handle = IpcEventHandle(Wire::new(IpcEventHandle::TAG, cast(handle.reserved)));
        Ok(Self { raw, context: context.clone(), handle })
    }

    /// Opens another process's event in the current context.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if this process made the handle.
    ///
    /// # Safety
    ///
    /// The handle came from [`handle`](Self::handle), and the event that was made with `new` outlives this one.
    #[doc(alias = "from_ipc_handle", alias = "cuIpcOpenEventHandle")]
    pub unsafe fn open(handle: &IpcEventHandle) -> Result<Self> {
        let context = Context::current()?;
        let (bound, mut event) = (context.bind()?, null_mut());
        // SAFETY: the pointer is to a live local, the caller vouches for the handle, and the opened event is ours.
        let raw = unsafe {
            call!(bound, cuIpcOpenEventHandle(&mut event, CUipcEventHandle { reserved: cast(handle.0.driver) }))
                .map_err(|error| handle.0.explain(error))?;
            RawEvent::owning(&context, event)
        };
        Ok(Self { raw, context: context.clone(), handle: *handle })
    }

    /// The handle with which other processes open this event.
    #[doc(alias = "ipc_handle", alias = "cuIpcGetEventHandle")]
    pub fn handle(&self) -> IpcEventHandle {
        self.handle
    }

    /// Marks the work that this thread's current stream in the event's context has now.
    pub fn record(&self) -> Result<()> {
        stack::refuse_in_capture("an IPC event")?;
        self.context.queue()?.record(&self.raw)
    }

    /// Makes the host wait for the latest record.
    pub fn synchronize(&self) -> Result<()> {
        stack::refuse_in_capture("waiting for an IPC event")?;
        self.raw.wait(Stamp::default())
    }

    /// Whether the work before the latest record is complete.
    #[doc(alias = "query")]
    pub fn is_done(&self) -> Result<bool> {
        let bound = self.context.bind()?;
        // SAFETY: the event is alive.
        bound.ready("cuEventQuery", unsafe { bound.api().cuEventQuery(self.raw.get()) })
    }

    /// The context that the event belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }
}

/// # Between processes
impl Stream {
    /// Makes later work on this stream wait for the latest record of an event of the same context.
    pub fn wait_for_ipc_event(&self, event: &IpcEvent) -> Result<()> {
        self.context().require_same(event.context())?;
        let queue = self.queue("waiting for an IPC event")?;
        // SAFETY: the stream and the event are alive.
        unsafe { call!(queue, cuStreamWaitEvent(queue.stream(), event.raw.get(), 0)) }
    }
}

impl fmt::Debug for IpcEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IpcEvent(from process {} in {:?})", self.handle.0.process, self.context)
    }
}
