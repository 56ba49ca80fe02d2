//! CUDA arrays, and copies to and from them.

use super::{ArrayShape, Texel};
use crate::context::Bound;
use crate::element::bytes_of;
use crate::error::call;
use crate::memory::{Memory, same_length};
use crate::process::Handle;
use crate::{Context, DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Placement, Result};
use cuda_sys::*;
use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::null_mut;

/// Elements in the layout that the texture unit reads fastest. A kernel reaches them through a
/// [`Texture`](crate::Texture) or a [`Surface`](crate::Surface), never by pointer.
///
/// Copies go to this thread's current stream, and are ordered against launches like those of any buffer.
///
/// ```no_run
/// use cuda_safe::CudaArray;
///
/// let image = CudaArray::from_slice([3, 2], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// assert_eq!(image.to_vec()?[3], 4.0); // x = 0, y = 1
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[doc(alias = "Array", alias = "CUarray", alias = "cuArray3DCreate")]
pub struct CudaArray<T> {
    /// Has no bytes of its own: it stands for the array in the record of work.
    pub(super) memory: Memory,
    raw: Handle<CUarray_st>,
    shape: ArrayShape,
    pub(super) allows_surfaces: bool,
    _element: PhantomData<T>,
}

/// One end of a copy.
enum End<'a, T> {
    Array(&'a CudaArray<T>, [usize; 3]),
    Linear(DeviceSlice<'a, T>, Placement),
}

impl<T: Texel> CudaArray<T> {
    /// An array of zeros in the current context.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if a size is zero or beyond the device's limit, which the message gives.
    pub fn zeros(shape: impl Into<ArrayShape>) -> Result<Self> {
        let mut array = Self::allocate(shape.into())?;
        array.copy_from(&DeviceBuffer::zeros(array.count())?)?;
        Ok(array)
    }

    /// An array in the current context, with a copy of `values`, in which `x` runs fastest.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is one value for each element, and those of [`zeros`](Self::zeros).
    #[doc(alias = "matrix_to_array", alias = "np_to_array", alias = "make_multichannel_2d_array")]
    pub fn from_slice(shape: impl Into<ArrayShape>, values: &[T]) -> Result<Self> {
        let shape = shape.into();
        same_length(shape.count()?, values.len())?;
        let mut array = Self::allocate(shape)?;
        array.copy_from_slice(values)?;
        Ok(array)
    }

    fn allocate(shape: ArrayShape) -> Result<Self> {
        let (bytes, context) = (bytes_of::<T>(shape.count()?)?, Context::current()?);
        let (bound, mut raw) = (context.bind()?, null_mut());
        let mut create = |flags| {
            let descriptor = shape.descriptor::<T>(flags);
            // SAFETY: the pointers are to live locals.
            context.allocate_unpooled(bytes, || unsafe { call!(bound, cuArray3DCreate(&mut raw, &descriptor)) })
        };
        // Surfaces have lower limits than textures, so the largest arrays do without.
        let is_invalid = |error: &Error| error.code() == Some(CUDA_ERROR_INVALID_VALUE);
        let allows_surfaces = match create(CUDA_ARRAY3D_SURFACE_LDST) {
            Err(error) if is_invalid(&error) => match create(0) {
                Err(error) if is_invalid(&error) => Err(beyond_limits(&bound, shape)),
                created => created.map(|()| false),
            },
            created => created.map(|()| true),
        }?;
        let raw = Handle::new(raw);
        // SAFETY: the array is ours, and all work on it is done (invariant 3).
        let memory = Memory::foreign(&context, 0, 0, move |api| _ = unsafe { api.cuArrayDestroy(raw.get()) });
        memory.resource().weigh(bytes);
        Ok(Self { memory, raw, shape, allows_surfaces, _element: PhantomData })
    }

    /// An array that something else owns, if `T` is its texel. The context of `memory` is current.
    ///
    /// # Safety
    ///
    /// `raw` is an array without layers that lasts for as long as `memory` accepts work.
    pub(crate) unsafe fn borrowing(memory: Memory, raw: CUarray, allows_surfaces: bool) -> Result<Self> {
        let mut found = CUDA_ARRAY3D_DESCRIPTOR::default();
        // SAFETY: the caller's promise, and the pointer is to a live local.
        unsafe { call!(memory.context(), cuArray3DGetDescriptor(&mut found, raw)) }?;
        let CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: depth,
            Format: format,
            NumChannels: channels,
            ..
        } = found;
        if (format, channels) != (T::FORMAT, T::CHANNELS) {
            let name = type_name::<T>();
            return Err(Error::argument(format!(
                "the image has {channels} channels of format {:#x}, unlike `{name}`",
                format.0
            )));
        }
        let shape = match (height, depth) {
            (0, _) => [width].into(),
            (_, 0) => [width, height].into(),
            _ => [width, height, depth].into(),
        };
        Ok(Self { memory, raw: Handle::new(raw), shape, allows_surfaces, _element: PhantomData })
    }

    /// The dimensions.
    #[doc(alias = "get_descriptor")]
    pub fn shape(&self) -> ArrayShape {
        self.shape
    }

    /// The context that the array belongs to.
    pub fn context(&self) -> &Context {
        self.memory.context()
    }

    /// The driver's handle, valid while this array lives.
    pub fn as_raw(&self) -> CUarray {
        self.raw.get()
    }

    /// Waits for the elements and copies them to the host.
    #[doc(alias = "memcpy_atoh")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut dense = DeviceBuffer::uninit_in(self.context(), self.count())?;
        self.copy_to(&mut dense)?;
        dense.to_vec()
    }

    /// Copies from a host slice with as many elements, and is done with it on return.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the numbers of elements differ.
    #[doc(alias = "memcpy_htoa")]
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        let mut dense = DeviceBuffer::uninit_in(self.context(), self.count())?;
        dense.copy_from_slice(values)?;
        self.copy_from(&dense)
    }

    /// Starts a copy from a device, pinned or managed buffer of the same context, with as many elements.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the numbers of elements differ.
    #[doc(alias = "memcpy_dtoa", alias = "gpuarray_to_array")]
    pub fn copy_from<'s>(&mut self, source: impl Into<DeviceSlice<'s, T>>) -> Result<()> {
        let source = source.into();
        same_length(self.count(), source.len())?;
        self.copy_box_from([0; 3], source, self.dense(), self.shape.extent())
    }

    /// Starts a copy to a device, pinned or managed buffer of the same context, with as many elements.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the numbers of elements differ.
    #[doc(alias = "memcpy_atod")]
    pub fn copy_to<'d>(&self, destination: impl Into<DeviceSliceMut<'d, T>>) -> Result<()> {
        let destination = destination.into();
        same_length(destination.len(), self.count())?;
        self.copy_box_to([0; 3], destination, self.dense(), self.shape.extent())
    }

    /// Starts a copy of a box of `[width, height, depth]` elements from a buffer to `origin` in this array.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] unless the box lies within both the source and the destination.
    #[doc(alias = "Memcpy2D", alias = "Memcpy3D")]
    pub fn copy_box_from<'s>(
        &mut self,
        origin: [usize; 3],
        source: impl Into<DeviceSlice<'s, T>>,
        from: Placement,
        extent: [usize; 3],
    ) -> Result<()> {
        copy(End::Array(self, origin), End::Linear(source.into(), from), extent)
    }

    /// Starts a copy of a box of `[width, height, depth]` elements from `origin` in this array to a buffer.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] unless the box lies within both the source and the destination.
    pub fn copy_box_to<'d>(
        &self,
        origin: [usize; 3],
        destination: impl Into<DeviceSliceMut<'d, T>>,
        to: Placement,
        extent: [usize; 3],
    ) -> Result<()> {
        copy(End::Linear(destination.into().into_slice(), to), End::Array(self, origin), extent)
    }

    /// Starts a copy of a box from `from` in another array of the same context to `origin` in this one.
    ///
    /// # Errors
    ///
    /// [`Error::Index`] unless the box lies within both the source and the destination.
    #[doc(alias = "memcpy_atoa")]
    pub fn copy_box_from_array(
        &mut self,
        origin: [usize; 3],
        source: &Self,
        from: [usize; 3],
        extent: [usize; 3],
    ) -> Result<()> {
        copy(End::Array(self, origin), End::Array(source, from), extent)
    }

    fn count(&self) -> usize {
        self.shape.extent().iter().product()
    }

    fn dense(&self) -> Placement {
        Placement::planes(self.shape.extent()[0], self.shape.extent()[1])
    }
}

fn beyond_limits(bound: &Bound<'_>, shape: ArrayShape) -> Error {
    let device = bound.context().device();
    let limits = shape.limits().map(|limit| limit.and_then(|limit| device.attribute(limit).ok()).unwrap_or(1));
    Error::shape(format!("a CUDA array of {:?} is beyond the limit of {limits:?} on {device}", shape.extent()))
}

impl<'a, T: Texel> End<'a, T> {
    fn memory(&self) -> &'a Memory {
        match *self {
            Self::Array(array, _) => &array.memory,
            Self::Linear(slice, _) => slice.memory(),
        }
    }

    /// This end as the source fields of a copy, once the box is known to lie inside it.
    fn describe(&self, extent: [usize; 3]) -> Result<CUDA_MEMCPY3D> {
        let mut end = CUDA_MEMCPY3D::default();
        match *self {
            Self::Array(array, [x, y, z]) => {
                array.shape.contains([x, y, z], extent)?;
                (end.srcMemoryType, end.srcArray) = (CU_MEMORYTYPE_ARRAY, array.as_raw());
                (end.srcXInBytes, end.srcY, end.srcZ) = (x * size_of::<T>(), y, z);
            }
            Self::Linear(slice, placement) => {
                let (start, rows) = placement.locate(extent, slice.len())?;
                (end.srcMemoryType, end.srcDevice) =
                    (CU_MEMORYTYPE_UNIFIED, slice.slice(start..)?.device_ptr().address());
                (end.srcPitch, end.srcHeight) = (bytes_of::<T>(placement.row_pitch)?, rows);
            }
        }
        Ok(end)
    }
}

fn copy<T: Texel>(to: End<'_, T>, from: End<'_, T>, extent: [usize; 3]) -> Result<()> {
    let context = to.memory().context();
    if extent.contains(&0) {
        return context.usable();
    }
    let (destination, source) = (to.describe(extent)?, from.describe(extent)?);
    let copy = CUDA_MEMCPY3D {
        dstMemoryType: destination.srcMemoryType,
        dstArray: destination.srcArray,
        dstXInBytes: destination.srcXInBytes,
        dstY: destination.srcY,
        dstZ: destination.srcZ,
        dstDevice: destination.srcDevice,
        dstPitch: destination.srcPitch,
        dstHeight: destination.srcHeight,
        WidthInBytes: extent[0] * size_of::<T>(),
        Height: extent[1],
        Depth: extent[2],
        ..source
    };
    let mut queue = context.queue()?;
    queue.read(from.memory().resource())?;
    queue.write(to.memory().resource())?;
    // SAFETY: the box lies inside both ends, which are now stamped (invariant 2).
    unsafe { call!(queue, cuMemcpy3DAsync(&copy, queue.stream())) }
}

impl<T> fmt::Debug for CudaArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CudaArray<{}>({:?} in {:?})", type_name::<T>(), self.shape.extent(), self.memory.context())
    }
}
