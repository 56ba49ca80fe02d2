//! Texture and surface objects.

use super::array::limit;
use super::queue::drain_context;
use super::region::{ALIGNMENT, Region};
use super::state::{Handle, State, new_handle, state, this_thread};
use super::{Result, require, valid};
use crate::emulator::ffi::{Null, Out, exports};
use crate::emulator::lock;
use crate::emulator::runner::texture::{Format, Image, OBJECTS, Object};
use cuda_sys::*;
use std::mem::MaybeUninit;
use std::sync::{Arc, Weak};

pub(super) const PITCH_ALIGNMENT: usize = 32;

exports! {
    cuTexObjectCreate, cuTexObjectDestroy, cuTexObjectGetResourceDesc, cuTexObjectGetTextureDesc, cuSurfObjectCreate,
    cuSurfObjectDestroy, cuSurfObjectGetResourceDesc, cuDeviceGetTexture1DLinearMaxWidth,
}

/// A `CUDA_RESOURCE_DESC`, with the fields of its union laid over each other.
#[repr(C)]
#[derive(Clone, Copy)]
struct Resource {
    kind: CUresourcetype,
    /// An array, a mipmap or an address.
    handle: usize,
    // A caller need not have set the fields that its kind lacks.
    linear: MaybeUninit<Linear>,
    _reserved: MaybeUninit<[u32; 24]>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Linear {
    format: CUarray_format,
    channels: u32,
    /// In bytes for linear memory, and in texels for pitched memory.
    width: usize,
    height_and_pitch: MaybeUninit<[usize; 2]>,
}

const _: () = assert!(size_of::<Resource>() == size_of::<CUDA_RESOURCE_DESC>());

/// What the driver keeps of an object. The runner has the rest.
pub(super) struct Texture {
    pub(super) context: Handle,
    pub(super) maker: Handle,
    resource: Resource,
    sampling: Option<CUDA_TEXTURE_DESC>,
    handle: Handle,
}

impl Drop for Texture {
    fn drop(&mut self) {
        lock(&OBJECTS).remove(&(self.handle as u64));
    }
}

impl State {
    fn arrays_of(&mut self, arrays: &[Handle], context: Handle) -> Result<(Format, Vec<Image>)> {
        let first = self.arrays.get(arrays[0])?;
        require(first.context == context, CUDA_ERROR_INVALID_CONTEXT)?;
        let format = first.format;
        Ok((format, arrays.iter().map(|&array| Ok(self.arrays.get(array)?.image.clone())).collect::<Result<_>>()?))
    }

    fn memory_of(&self, resource: &Resource) -> Result<(Format, Vec<Image>)> {
        let within = |size: usize, attribute| size > 0 && limit(attribute).is_some_and(|limit| size <= limit as usize);
        // SAFETY: a caller sets these fields for both kinds of memory.
        let Linear { format, channels, width, height_and_pitch } = unsafe { resource.linear.assume_init() };
        let (format, start) = (Format::new(format, channels)?, resource.handle);
        let (extent, pitch) = if resource.kind == CU_RESOURCE_TYPE_LINEAR {
            valid(within(width / format.bytes(), CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH))?;
            ([width / format.bytes(), 1, 1], width)
        } else {
            // SAFETY: and these for pitched memory.
            let [height, pitch] = unsafe { height_and_pitch.assume_init() };
            valid(within(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH))?;
            valid(within(height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT))?;
            valid(within(pitch, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH))?;
            valid(pitch.is_multiple_of(PITCH_ALIGNMENT) && width * format.bytes() <= pitch)?;
            ([width, height, 1], pitch)
        };
        let region = self.region_at(start).ok_or(Null)?;
        let bytes = (extent[1] - 1) * pitch + extent[0] * format.bytes();
        valid(start.is_multiple_of(ALIGNMENT) && bytes <= region.end() - start)?;
        let memory: Weak<Region> = Arc::downgrade(region);
        Ok((format, vec![Image { memory, start, extent, pitch }]))
    }
}

fn create(out: Out<Handle>, resource: Resource, sampling: Option<CUDA_TEXTURE_DESC>) -> Result {
    let (out, mut state) = (out.required()?, state());
    let context = state.current()?;
    let (format, levels) = match resource.kind {
        CU_RESOURCE_TYPE_ARRAY => state.arrays_of(&[resource.handle], context)?,
        CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
            let levels = state.mipmaps.get(resource.handle)?.levels.clone();
            state.arrays_of(&levels, context)?
        }
        CU_RESOURCE_TYPE_LINEAR | CU_RESOURCE_TYPE_PITCH2D => state.memory_of(&resource)?,
        _ => return Err(CUDA_ERROR_INVALID_VALUE),
    };
    let (handle, is_linear) = (new_handle(), resource.kind == CU_RESOURCE_TYPE_LINEAR);
    let mut applied = sampling;
    if let Some(applied) = applied.as_mut().filter(|_| resource.kind == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        applied.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    }
    lock(&OBJECTS).insert(handle as u64, Arc::new(Object { format, levels, is_linear, sampling: applied }));
    state.textures.0.insert(handle, Texture { context, maker: this_thread(), resource, sampling, handle });
    out.set(handle)
}

fn find(state: &mut State, object: Handle, is_surface: bool) -> Result<&mut Texture> {
    let found = state.textures.0.get_mut(&object);
    found.filter(|found| found.sampling.is_none() == is_surface).ok_or(CUDA_ERROR_INVALID_VALUE)
}

/// Kernels run late here, so those that were launched with the object must run first.
fn destroy(object: Handle, is_surface: bool) -> Result {
    if object == 0 {
        return Ok(());
    }
    let mut state = state();
    let context = find(&mut state, object, is_surface)?.context;
    drain_context(state, context).textures.remove(object).map(drop)
}

fn cuTexObjectCreate(
    texture: Out<Handle>,
    resource: Option<&Resource>,
    sampling: Option<&CUDA_TEXTURE_DESC>,
    view: usize,
) -> Result {
    let sampling = sampling.ok_or(Null)?;
    require(view == 0 && sampling.flags & CU_TRSF_SEAMLESS_CUBEMAP == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    valid(sampling.addressMode.iter().all(|mode| mode.0 <= CU_TR_ADDRESS_MODE_BORDER.0))?;
    valid(sampling.filterMode.0 <= CU_TR_FILTER_MODE_LINEAR.0)?;
    create(texture, *resource.ok_or(Null)?, Some(*sampling))
}

fn cuSurfObjectCreate(surface: Out<Handle>, resource: Option<&Resource>) -> Result {
    let resource = resource.filter(|resource| resource.kind == CU_RESOURCE_TYPE_ARRAY).ok_or(Null)?;
    create(surface, *resource, None)
}

fn cuTexObjectDestroy(texture: Handle) -> Result {
    destroy(texture, false)
}

fn cuSurfObjectDestroy(surface: Handle) -> Result {
    destroy(surface, true)
}

fn cuTexObjectGetResourceDesc(resource: Out<Resource>, texture: Handle) -> Result {
    resource.set(find(&mut state(), texture, false)?.resource)
}

fn cuSurfObjectGetResourceDesc(resource: Out<Resource>, surface: Handle) -> Result {
    resource.set(find(&mut state(), surface, true)?.resource)
}

fn cuTexObjectGetTextureDesc(sampling: Out<CUDA_TEXTURE_DESC>, texture: Handle) -> Result {
    sampling.set(find(&mut state(), texture, false)?.sampling.ok_or(Null)?)
}

fn cuDeviceGetTexture1DLinearMaxWidth(width: Out<usize>, format: CUarray_format, channels: u32, device: i32) -> Result {
    super::device::check(device).and(Format::new(format, channels))?;
    width.set(limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH).unwrap_or_default() as usize)
}
