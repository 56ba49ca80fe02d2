//! Texture and surface objects, and passing them to kernels.

use super::{CudaArray, Sampling, Texel};
use crate::error::call;
use crate::memory::Memory;
use crate::state::Access;
use crate::{ArgList, Args, Context, DeviceSlice, Error, PitchedBuffer, Result};
use cuda_sys::*;
use std::borrow::Cow;
use std::fmt;
use std::ptr::null;

/// A driver object and the memory that it shows.
struct Object {
    raw: u64,
    /// Stands for the object in the record of work, so that launches and graphs keep it.
    own: Memory,
    source: Memory,
}

impl Object {
    fn new(raw: u64, source: &Memory, destroy: unsafe fn(&Api, u64) -> CUresult) -> Self {
        // SAFETY: the object is ours, and all work with it is done (invariant 3).
        let own = Memory::foreign(source.context(), 0, 0, move |api| _ = unsafe { destroy(api, raw) });
        Self { raw, own, source: source.clone() }
    }

    fn append<'a>(&'a self, list: &mut ArgList<'a>, access: Access) {
        list.push_value(&self.raw);
        list.track(Cow::Borrowed(&self.own), Access::Read);
        list.track(Cow::Borrowed(&self.source), access);
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x} in {:?}", self.raw, self.own.context())
    }
}

fn array_resource<T: Texel>(array: &CudaArray<T>) -> CUDA_RESOURCE_DESC {
    let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_ARRAY, ..Default::default() };
    resource.res.array.hArray = array.as_raw();
    resource
}

/// Cached and filtered reads of an array or a buffer. Pass `&texture` for a `cudaTextureObject_t` parameter.
///
/// It keeps its source alive without borrowing it. A launch counts as a read of the source, and sees what was written
/// to it before; one kernel must not write the source and read the texture.
///
/// ```no_run
/// use cuda_safe::{CudaArray, Filter, Launch, Out, Sampling, SourceModule, Texture};
///
/// let texture = Texture::new(&CudaArray::from_slice([2], &[10.0f32, 20.0])?, Sampling::new().filter(Filter::Linear))?;
/// let module = SourceModule::new("__global__ void f(float *y, cudaTextureObject_t t) { *y = tex1D<float>(t, 1); }")?;
/// let mut y = [0.0f32];
/// // SAFETY: one thread writes one element, and the texture has one dimension of floats.
/// unsafe { module.kernel("f")?.launch(&Launch::new(1, 1), (Out(&mut y), &texture)) }?;
/// assert_eq!(y, [15.0]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "TextureReference", alias = "CUtexObject", alias = "cuTexObjectCreate")]
pub struct Texture(Object);

impl Texture {
    /// A texture of an array, for `tex1D`, `tex2D`, `tex3D` or their layered forms.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for settings that do not go together: normalized values of anything but 8- and 16-bit
    /// integers, a linear filter or a border colour for integers that are not normalized, or `Wrap` or `Mirror` without
    /// normalized coordinates.
    #[doc(alias = "set_array", alias = "bind_array_to_texref")]
    pub fn new<T: Texel>(array: &CudaArray<T>, sampling: Sampling) -> Result<Self> {
        Self::create(&array.memory, &array_resource(array), &sampling.descriptor::<T>()?)
    }

    /// A texture of a buffer, for `tex1Dfetch`, which gives zero outside it.
    ///
    /// Of the settings only [`normalized_values`](Sampling::normalized_values) applies. The first element must be at
    /// the device's texture alignment, 512 bytes, as that of a whole [`DeviceBuffer`](crate::DeviceBuffer) is.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] for any other setting, or a misaligned buffer. [`Error::Shape`] if it is empty, or beyond
    /// the device's limit.
    #[doc(alias = "set_address", alias = "bind_to_texref")]
    pub fn linear<'s, T: Texel>(source: impl Into<DeviceSlice<'s, T>>, sampling: Sampling) -> Result<Self> {
        let (source, descriptor) = (source.into(), sampling.descriptor::<T>()?);
        if !sampling.only_fetches() {
            return Err(Error::argument("a texture of a buffer is read by index: it has no filter or address mode"));
        }
        let limits = [(source.len(), CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH)];
        let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_LINEAR, ..Default::default() };
        resource.res.linear.devPtr = checked_address(source, &limits)?;
        resource.res.linear.format = T::FORMAT;
        resource.res.linear.numChannels = T::CHANNELS;
        resource.res.linear.sizeInBytes = source.len() * size_of::<T>();
        Self::create(source.memory(), &resource, &descriptor)
    }

    /// A texture of a pitched buffer of depth 1, for `tex2D`.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new), and [`Error::Shape`] if the buffer has another depth, is empty, or is beyond the
    /// device's limits.
    #[doc(alias = "set_address_2d")]
    pub fn pitched<T: Texel>(source: &PitchedBuffer<T>, sampling: Sampling) -> Result<Self> {
        let ([width, height, depth], descriptor) = (source.extent(), sampling.descriptor::<T>()?);
        if depth != 1 {
            return Err(Error::shape(format!(
                "a texture of a pitched buffer has depth 1, not {depth}: use a CudaArray"
            )));
        }
        let limits = [
            (width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH),
            (height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT),
        ];
        let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_PITCH2D, ..Default::default() };
        resource.res.pitch2D.devPtr = checked_address(source.as_slice(), &limits)?;
        resource.res.pitch2D.format = T::FORMAT;
        resource.res.pitch2D.numChannels = T::CHANNELS;
        resource.res.pitch2D.width = width;
        resource.res.pitch2D.height = height;
        resource.res.pitch2D.pitchInBytes = source.pitch() * size_of::<T>();
        Self::create(source.as_slice().memory(), &resource, &descriptor)
    }

    fn create(source: &Memory, resource: &CUDA_RESOURCE_DESC, sampling: &CUDA_TEXTURE_DESC) -> Result<Self> {
        let (bound, mut raw) = (source.context().bind()?, 0);
        // SAFETY: the pointers are to live values, and `resource` describes a part of `source`.
        unsafe { call!(bound, cuTexObjectCreate(&mut raw, resource, sampling, null())) }?;
        Ok(Self(Object::new(raw, source, Api::cuTexObjectDestroy)))
    }

    /// The context that the texture belongs to.
    pub fn context(&self) -> &Context {
        self.0.own.context()
    }

    /// The driver's handle, for a struct or a table. List the texture with [`Uses`](crate::Uses) in launches that read it.
    pub fn as_raw(&self) -> CUtexObject {
        self.0.raw
    }
}

/// The address of memory whose alignment and sizes suit a texture.
fn checked_address<T: Texel>(source: DeviceSlice<'_, T>, sizes: &[(usize, CUdevice_attribute)]) -> Result<u64> {
    if source.is_empty() {
        return Err(Error::shape("a texture cannot be empty"));
    }
    let (device, address) = (source.context().device(), source.device_ptr().address());
    for &(size, attribute) in sizes {
        let limit = device.attribute(attribute)?.unsigned_abs() as usize;
        if limit == 0 {
            // The device has no textures, and says so when asked for one.
            return Ok(address);
        }
        if size > limit {
            return Err(Error::shape(format!(
                "a texture {size} elements across is beyond the limit of {limit} on {device}"
            )));
        }
    }
    let alignment = device.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?.unsigned_abs();
    if !address.is_multiple_of(alignment.into()) {
        return Err(Error::argument(format!("a texture starts at a multiple of {alignment} bytes, not {address:#x}")));
    }
    Ok(address)
}

impl Args for &Texture {
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: 'a,
    {
        self.0.append(list, Access::Read);
    }
}

/// Reads and writes of a [`CudaArray`] from a kernel. For a `cudaSurfaceObject_t` parameter pass `&mut surface`, or
/// `&surface` if the kernel only reads.
///
/// It keeps its array alive without borrowing it. In `surf2Dwrite` and its kin, `x` counts bytes.
#[derive(Debug)]
#[doc(alias = "SurfaceReference", alias = "CUsurfObject", alias = "cuSurfObjectCreate")]
pub struct Surface(Object);

impl Surface {
    /// A surface of an array.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the array is beyond the device's `MAXIMUM_SURFACE` attributes.
    pub fn new<T: Texel>(array: &CudaArray<T>) -> Result<Self> {
        if !array.allows_surfaces {
            return Err(Error::shape(format!("{array:?} is beyond the device's limits for a surface")));
        }
        let (bound, mut raw) = (array.context().bind()?, 0);
        // SAFETY: the pointers are to live values, and the array is alive.
        unsafe { call!(bound, cuSurfObjectCreate(&mut raw, &array_resource(array))) }?;
        Ok(Self(Object::new(raw, &array.memory, Api::cuSurfObjectDestroy)))
    }

    /// The context that the surface belongs to.
    pub fn context(&self) -> &Context {
        self.0.own.context()
    }

    /// The driver's handle, for a struct or a table. List the surface with [`Uses`](crate::Uses) in launches that use it.
    pub fn as_raw(&self) -> CUsurfObject {
        self.0.raw
    }
}

impl Args for &Surface {
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: 'a,
    {
        self.0.append(list, Access::Read);
    }
}

impl Args for &mut Surface {
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: 'a,
    {
        self.0.append(list, Access::Write);
    }
}
