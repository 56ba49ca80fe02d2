//! CUDA arrays and mipmaps. Each array is dense rows in a region of device memory.

use super::memory::{allocate_region, release};
use super::region::{Kind, Region};
use super::state::{Handle, State, state};
use super::transfer::{Extent, Place};
use super::{Result, require, valid};
use crate::emulator::ffi::{Null, Out, exports};
use crate::emulator::runner::texture::{Format, Image};
use cuda_sys::*;
use std::sync::{Arc, Weak};

exports! {
    cuArrayCreate_v2, cuArray3DCreate_v2, cuArrayDestroy, cuArrayGetDescriptor_v2, cuArray3DGetDescriptor_v2,
    cuMipmappedArrayCreate, cuMipmappedArrayGetLevel, cuMipmappedArrayDestroy,
}

pub(super) struct Array {
    pub(super) context: Handle,
    pub(super) descriptor: CUDA_ARRAY3D_DESCRIPTOR,
    pub(super) format: Format,
    pub(super) image: Image,
    /// A mipmap's level goes with the mipmap.
    is_level: bool,
}

pub(super) struct Mipmap {
    pub(super) context: Handle,
    pub(super) levels: Vec<Handle>,
}

/// The largest textures and surfaces, as compute capability 7.5 has them.
pub(super) fn limit(attribute: CUdevice_attribute) -> Option<u32> {
    let name = attribute.name()?.strip_prefix("CU_DEVICE_ATTRIBUTE_MAXIMUM_")?;
    let (kind, rest) = name.split_at_checked("TEXTURE".len())?;
    Some(match (kind, rest) {
        (_, "CUBEMAP_LAYERED_LAYERS") => 2046,
        (_, "1D_LAYERED_LAYERS" | "2D_LAYERED_LAYERS" | "2D_ARRAY_NUMSLICES") => 2048,
        (_, "3D_WIDTH_ALTERNATE" | "3D_HEIGHT_ALTERNATE") => 8192,
        (_, "3D_WIDTH" | "3D_HEIGHT" | "3D_DEPTH") => 16384,
        (_, "1D_LINEAR_WIDTH") => 1 << 28,
        (_, "2D_LINEAR_HEIGHT") => 65000,
        (_, "2D_LINEAR_PITCH") => (1 << 21) - 32,
        (_, "2D_HEIGHT") => 65536,
        ("TEXTURE", "1D_WIDTH") | (_, "2D_WIDTH" | "2D_LINEAR_WIDTH") => 131072,
        _ => 32768,
    })
}

fn check_extent(descriptor: &CUDA_ARRAY3D_DESCRIPTOR, is_mipmap: bool) -> Result {
    let &CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Flags: flags, .. } = descriptor;
    let has = |flag| flags & flag != 0;
    let modelled =
        CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER;
    require(flags & !modelled == 0, CUDA_ERROR_NOT_SUPPORTED)?;
    let is_layered = has(CUDA_ARRAY3D_LAYERED);
    let largest = match (height, depth) {
        _ if has(CUDA_ARRAY3D_CUBEMAP) => {
            valid(width == height && depth > 0 && depth % 6 == 0)?;
            [32768, 32768, if is_layered { 2046 } else { 6 }]
        }
        (_, 1..) if is_layered => [32768, 32768, 2048],
        _ if is_layered => return Err(CUDA_ERROR_INVALID_VALUE),
        (0, _) => [if is_mipmap || has(CUDA_ARRAY3D_SURFACE_LDST) { 32768 } else { 131072 }, 0, 0],
        (_, 0) if is_mipmap || has(CUDA_ARRAY3D_TEXTURE_GATHER) => [32768, 32768, 0],
        (_, 0) => [131072, 65536, 0],
        _ if width.max(height) <= 8192 => [8192, 8192, 32768],
        _ => [16384; 3],
    };
    valid(!has(CUDA_ARRAY3D_TEXTURE_GATHER) || (height > 0 && depth == 0))?;
    valid(width > 0 && width <= largest[0] && height <= largest[1] && depth <= largest[2])
}

fn create(descriptor: CUDA_ARRAY3D_DESCRIPTOR, is_level: bool) -> Result<Handle> {
    let format = Format::new(descriptor.Format, descriptor.NumChannels)?;
    let extent = [descriptor.Width, descriptor.Height.max(1), descriptor.Depth.max(1)];
    let pitch = extent[0] * format.bytes();
    let region = allocate_region(pitch * extent[1] * extent[2], Kind::Device, 0)?;
    let memory: Weak<Region> = Arc::downgrade(&region);
    let image = Image { memory, start: region.start, extent, pitch };
    Ok(state().arrays.add(Array { context: region.context, descriptor, format, image, is_level }))
}

fn destroy(array: Handle) -> Result {
    let start = state().arrays.get(array)?.image.start;
    release(start, &[Kind::Device], CUDA_ERROR_INVALID_HANDLE)?;
    state().arrays.remove(array).map(drop)
}

impl State {
    /// A box of an array, as one end of a copy. The origin's first coordinate counts bytes.
    pub(super) fn place_in_array(&mut self, array: Handle, [x, y, z]: [usize; 3], extent: Extent) -> Result<Place> {
        let Array { image, format, .. } = self.arrays.get(array)?;
        let fits = |start: usize, count, size| start.saturating_add(count) <= size;
        valid(x.is_multiple_of(format.bytes()) && extent.width.is_multiple_of(format.bytes()))?;
        valid(fits(x, extent.width, image.pitch) && fits(y, extent.rows, image.extent[1]))?;
        valid(fits(z, extent.slices, image.extent[2]))?;
        let (row_pitch, slice_pitch) = (image.pitch, image.pitch * image.extent[1]);
        let address = image.start + x + y * row_pitch + z * slice_pitch;
        Ok(Place { memory: CU_MEMORYTYPE_DEVICE, address, row_pitch, slice_pitch })
    }
}

fn cuArrayCreate_v2(array: Out<Handle>, descriptor: Option<&CUDA_ARRAY_DESCRIPTOR>) -> Result {
    let &CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = descriptor.ok_or(Null)?;
    cuArray3DCreate_v2(array, Some(&CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth: 0, Format, NumChannels, Flags: 0 }))
}

fn cuArray3DCreate_v2(array: Out<Handle>, descriptor: Option<&CUDA_ARRAY3D_DESCRIPTOR>) -> Result {
    let (array, descriptor) = (array.required()?, descriptor.ok_or(Null)?);
    check_extent(descriptor, false)?;
    array.set(create(*descriptor, false)?)
}

fn cuArrayDestroy(array: Handle) -> Result {
    valid(!state().arrays.get(array)?.is_level)?;
    destroy(array)
}

fn cuArrayGetDescriptor_v2(descriptor: Out<CUDA_ARRAY_DESCRIPTOR>, array: Handle) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, .. } =
        state().arrays.get(array)?.descriptor;
    valid(Depth == 0)?;
    descriptor.set(CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
}

fn cuArray3DGetDescriptor_v2(descriptor: Out<CUDA_ARRAY3D_DESCRIPTOR>, array: Handle) -> Result {
    descriptor.set(state().arrays.get(array)?.descriptor)
}

fn cuMipmappedArrayCreate(mipmap: Out<Handle>, descriptor: Option<&CUDA_ARRAY3D_DESCRIPTOR>, count: u32) -> Result {
    let (mipmap, &first, context) = (mipmap.required()?, descriptor.ok_or(Null)?, state().current()?);
    check_extent(&first, true)?;
    // Layers and faces do not shrink.
    let is_volume = first.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) == 0;
    let longest = first.Width.max(first.Height).max(if is_volume { first.Depth } else { 0 });
    let mut levels = Vec::new();
    for level in 0..count.clamp(1, longest.ilog2() + 1) {
        let halve = |size: usize| (size >> level).max(size.min(1));
        let depth = if is_volume { halve(first.Depth) } else { first.Depth };
        let descriptor =
            CUDA_ARRAY3D_DESCRIPTOR { Width: halve(first.Width), Height: halve(first.Height), Depth: depth, ..first };
        let created = create(descriptor, true).inspect_err(|_| levels.iter().for_each(|&level| _ = destroy(level)))?;
        levels.push(created);
    }
    mipmap.set(state().mipmaps.add(Mipmap { context, levels }))
}

fn cuMipmappedArrayGetLevel(array: Out<Handle>, mipmap: Handle, level: u32) -> Result {
    array.set(*state().mipmaps.get(mipmap)?.levels.get(level as usize).ok_or(Null)?)
}

fn cuMipmappedArrayDestroy(mipmap: Handle) -> Result {
    let levels = state().mipmaps.get(mipmap)?.levels.clone();
    levels.into_iter().try_for_each(destroy)?;
    state().mipmaps.remove(mipmap).map(drop)
}
