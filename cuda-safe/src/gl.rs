//! OpenGL's buffers and images as device memory, with no copy.
//!
//! Register an object once. Then map it whenever kernels are to use it, and drop the guard before GL does.
//!
//! ```no_run
//! use cuda_safe::gl::{RegisteredBuffer, Usage};
//!
//! # let vertices = 1;
//! // SAFETY: this thread's GL context stays current, and `vertices` is one of its buffers.
//! let mut shared = unsafe { RegisteredBuffer::new(vertices, Usage::WriteDiscard) }?;
//! let mut mapped = shared.map::<f32>()?;
//! mapped.fill(0.5)?; // or pass `&mut *mapped` to a kernel
//! drop(mapped); // GL's later work waits for the fill
//! # Ok::<(), cuda_safe::Error>(())
//! ```
//!
//! It works with any GL loader, since objects go by their numbers. It needs a GPU: the emulator has no GL.

use crate::context::stack;
use crate::error::call;
use crate::memory::Memory;
use crate::state::Target;
use crate::{Context, CudaArray, DeviceBuffer, Element, Error, Result, Stream, Texel, process};
use cuda_sys::*;
use std::ops::{Deref, DerefMut};
use std::ptr::null_mut;

/// What kernels do with an object. The driver can spare work where it is less than both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "graphics_map_flags")]
pub enum Usage {
    /// They read and write it.
    #[default]
    ReadWrite,
    /// They only read it. What they write may be lost.
    ReadOnly,
    /// They overwrite all of it. What it held before may be lost.
    WriteDiscard,
}

impl Usage {
    fn flags(self) -> u32 {
        match self {
            Self::ReadWrite => CU_GRAPHICS_REGISTER_FLAGS_NONE,
            Self::ReadOnly => CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY,
            Self::WriteDiscard => CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD,
        }
    }
}

/// A GL object that a context knows. The raw handle keeps it on its thread, where the GL context is.
#[derive(Debug)]
struct Registration {
    context: Context,
    raw: CUgraphicsResource,
    /// While it is mapped: the stream that mapped it, and the memory once that is known.
    mapping: Option<(Stream, Option<Memory>)>,
}

impl Registration {
    fn new(call: &'static str, register: impl FnOnce(&Api, &mut CUgraphicsResource) -> CUresult) -> Result<Self> {
        let (context, mut raw) = (Context::current()?, null_mut());
        if context.device().is_cpu() {
            return Err(Error::unsupported("sharing memory with OpenGL needs a GPU"));
        }
        let bound = context.bind()?;
        match register(bound.api(), &mut raw) {
            code @ (CUDA_ERROR_INVALID_GRAPHICS_CONTEXT
            | CUDA_ERROR_OPERATING_SYSTEM
            | CUDA_ERROR_INVALID_VALUE
            | CUDA_ERROR_UNKNOWN) => {
                let (code, device) = (code.name().unwrap_or_default(), context.device());
                return Err(Error::argument(format!(
                    "{call} failed with {code}: this thread needs a current GL context on {device}, \
                     and the object needs storage in a format of 1, 2 or 4 channels"
                )));
            }
            code => bound.check(call, code)?,
        }
        drop(bound);
        Ok(Self { context, raw, mapping: None })
    }

    /// Maps it on the current stream. `wrap` gives the value for the guard, and the memory that stands for it.
    fn map<V>(
        &mut self,
        wrap: impl FnOnce(&Context, CUgraphicsResource) -> Result<(V, Memory)>,
    ) -> Result<Mapped<'_, V>> {
        stack::refuse_in_capture("mapping a GL object")?;
        // The last guard may have been forgotten.
        self.unmap()?;
        let (context, mut raw) = (self.context.clone(), self.raw);
        let (bound, stream) = (context.bind()?, context.current_stream()?);
        let handle = stream.queue("mapping a GL object")?.stream();
        // SAFETY: the object is registered, and the stream is alive.
        unsafe { call!(bound, cuGraphicsMapResources(1, &mut raw, handle)) }?;
        self.mapping = Some((stream.clone(), None));
        let (value, memory) = wrap(&context, raw).inspect_err(|_| _ = self.unmap())?;
        self.mapping = Some((stream.clone(), Some(memory.clone())));
        let mapped = Mapped { value, registration: self };
        // Mapping counts as a write, so that other streams wait for GL too.
        stream.queue("mapping a GL object")?.write(memory.resource())?;
        Ok(mapped)
    }

    fn unmap(&mut self) -> Result<()> {
        let Some((stream, memory)) = self.mapping.take() else { return Ok(()) };
        process::usable()?;
        let ordered = memory.as_ref().map_or(Ok(()), |memory| {
            let queue = self.context.queue_on(Target { timeline: stream.timeline(), capturing: false });
            let ordered = queue.and_then(|mut queue| queue.after_every_use(memory.resource()));
            // The buffer may have been moved out of the guard, or recorded in a graph.
            self.context.state().slots[memory.resource().slot()].is_revoked = true;
            ordered
        });
        let (_bound, handle) = (self.context.bind_for_drop(), self.context.state().timelines.stream(stream.timeline()));
        // SAFETY: the object is mapped, the stream is alive, and no later work of ours reaches the memory.
        ordered.and(unsafe { call!(self.context, cuGraphicsUnmapResources(1, &mut self.raw, handle)) })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        _ = self.unmap();
        if let Some(bound) = process::may_call_driver().then(|| self.context.bind_for_drop()).flatten() {
            // SAFETY: it is registered and unmapped, and this runs once.
            unsafe { bound.api().cuGraphicsUnregisterResource(self.raw) };
        }
    }
}

/// A GL buffer that kernels can use.
#[derive(Debug)]
#[doc(alias = "cuGraphicsGLRegisterBuffer")]
pub struct RegisteredBuffer(Registration);

impl RegisteredBuffer {
    /// Makes a buffer known to the current context. That is slow, so do it once.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] on the emulator. [`Error::Argument`] if this thread has no GL context on the device, or
    /// the buffer has no storage.
    ///
    /// # Safety
    ///
    /// While the result lives, a GL context that has the buffer `name` is current on this thread, and the buffer is
    /// neither deleted nor given new storage. GL does not use it while it is mapped.
    pub unsafe fn new(name: u32, usage: Usage) -> Result<Self> {
        // SAFETY: the caller's promise.
        let register = |api: &Api, raw: &mut _| unsafe { api.cuGraphicsGLRegisterBuffer(raw, name, usage.flags()) };
        Registration::new("cuGraphicsGLRegisterBuffer", register).map(Self)
    }

    /// All the whole elements that fit in it. Work on them waits for GL's earlier work.
    #[doc(alias = "cuGraphicsMapResources", alias = "device_ptr_and_size")]
    pub fn map<T: Element>(&mut self) -> Result<Mapped<'_, DeviceBuffer<T>>> {
        self.0.map(|context, raw| {
            let (mut address, mut bytes) = (0, 0);
            // SAFETY: the object is mapped, and the pointers are to live locals.
            unsafe { call!(context, cuGraphicsResourceGetMappedPointer(&mut address, &mut bytes, raw)) }?;
            let memory = Memory::foreign(context, address, bytes, |_| {});
            // SAFETY: the other handle only ends the buffer's use.
            Ok((unsafe { DeviceBuffer::from_memory(memory.clone()) }?, memory))
        })
    }
}

/// A GL texture or renderbuffer that kernels can use.
#[derive(Debug)]
#[doc(alias = "cuGraphicsGLRegisterImage")]
pub struct RegisteredImage {
    registration: Registration,
    allows_surfaces: bool,
}

impl RegisteredImage {
    /// Makes an image known to the current context. `target` is GL's constant for its kind, such as `GL_TEXTURE_2D`.
    ///
    /// # Errors
    ///
    /// Those of [`RegisteredBuffer::new`], and [`Error::Argument`] unless the format has 1, 2 or 4 channels.
    ///
    /// # Safety
    ///
    /// As for [`RegisteredBuffer::new`].
    pub unsafe fn new(name: u32, target: u32, usage: Usage) -> Result<Self> {
        let allows_surfaces = usage != Usage::ReadOnly;
        let flags = usage.flags() | if allows_surfaces { CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST } else { 0 };
        // SAFETY: the caller's promise.
        let register = |api: &Api, raw: &mut _| unsafe { api.cuGraphicsGLRegisterImage(raw, name, target, flags) };
        Ok(Self { registration: Registration::new("cuGraphicsGLRegisterImage", register)?, allows_surfaces })
    }

    /// The image as an array, for copies, [`Texture`](crate::Texture)s and [`Surface`](crate::Surface)s. `T` must be its
    /// texel, such as `[u8; 4]` for `GL_RGBA8`.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `T` is another texel.
    pub fn map<T: Texel>(&mut self) -> Result<Mapped<'_, CudaArray<T>>> {
        self.map_part(0, 0)
    }

    /// [`map`](Self::map) for one layer or cube face, at one level of detail.
    #[doc(alias = "cuGraphicsSubResourceGetMappedArray")]
    pub fn map_part<T: Texel>(&mut self, layer: u32, level: u32) -> Result<Mapped<'_, CudaArray<T>>> {
        let allows_surfaces = self.allows_surfaces;
        self.registration.map(|context, raw| {
            let (mut array, memory) = (null_mut(), Memory::foreign(context, 0, 0, |_| {}));
            // SAFETY: the object is mapped, and the array lasts until that ends, when `memory` is revoked.
            unsafe {
                call!(context, cuGraphicsSubResourceGetMappedArray(&mut array, raw, layer, level))?;
                Ok((CudaArray::borrowing(memory.clone(), array, allows_surfaces)?, memory))
            }
        })
    }
}

/// A GL object while kernels may use it, as a [`DeviceBuffer`] or a [`CudaArray`].
///
/// Dropping it hands the object back, and GL's later work waits for ours. From then on, work through anything that was
/// made from it, such as a texture or a graph, is refused.
#[derive(Debug)]
#[doc(alias = "RegisteredMapping")]
pub struct Mapped<'r, V> {
    value: V,
    registration: &'r mut Registration,
}

impl<V> Mapped<'_, V> {
    /// Dropping, with its failure reported.
    pub fn unmap(self) -> Result<()> {
        self.registration.unmap()
    }
}

impl<V> Deref for Mapped<'_, V> {
    type Target = V;

    fn deref(&self) -> &V {
        &self.value
    }
}

impl<V> DerefMut for Mapped<'_, V> {
    fn deref_mut(&mut self) -> &mut V {
        &mut self.value
    }
}

impl<V> Drop for Mapped<'_, V> {
    fn drop(&mut self) {
        _ = self.registration.unmap();
    }
}
