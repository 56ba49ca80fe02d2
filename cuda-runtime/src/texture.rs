//! Texture and surface objects.

use crate::error::{Check, Outcome, because};
use crate::reset::Kind;
use crate::runtime::{Runtime, address, functions, get, pointer, put, required};
use crate::types::structs;
use crate::*;
use cuda_sys::*;
use std::ffi::c_void;

structs! {
    /// The memory under a texture or surface. `resType` says which member of `res` counts.
    cudaResourceDesc { resType: cudaResourceType, res: cudaResource, flags: u32 }
    /// The members of [`cudaResourceDesc`]'s union.
    cudaResource {
        array: cudaResourceArray,
        mipmap: cudaResourceMipmap,
        linear: cudaResourceLinear,
        pitch2D: cudaResourcePitch2D,
    }
    /// For [`cudaResourceTypeArray`].
    cudaResourceArray { array: cudaArray_t }
    /// For [`cudaResourceTypeMipmappedArray`].
    cudaResourceMipmap { mipmap: cudaMipmappedArray_t }
    /// For [`cudaResourceTypeLinear`].
    cudaResourceLinear { devPtr: *mut c_void, desc: cudaChannelFormatDesc, sizeInBytes: usize }
    /// For [`cudaResourceTypePitch2D`].
    cudaResourcePitch2D {
        devPtr: *mut c_void,
        desc: cudaChannelFormatDesc,
        width: usize,
        height: usize,
        pitchInBytes: usize,
    }
    /// How a texture is sampled.
    cudaTextureDesc {
        addressMode: [cudaTextureAddressMode; 3],
        filterMode: cudaTextureFilterMode,
        readMode: cudaTextureReadMode,
        sRGB: i32,
        borderColor: [f32; 4],
        normalizedCoords: i32,
        maxAnisotropy: u32,
        mipmapFilterMode: cudaTextureFilterMode,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        disableTrilinearOptimization: i32,
        seamlessCubemap: i32,
    }
}

impl cudaResourceDesc {
    fn raw(&self) -> Outcome<CUDA_RESOURCE_DESC> {
        let mut raw = CUDA_RESOURCE_DESC { resType: self.resType, flags: self.flags, ..Default::default() };
        let cudaResource { array, mipmap, linear, pitch2D } = self.res;
        match self.resType {
            cudaResourceTypeArray => raw.res.array.hArray = array.array,
            cudaResourceTypeMipmappedArray => raw.res.mipmap.hMipmappedArray = mipmap.mipmap,
            cudaResourceTypeLinear => {
                (raw.res.linear.format, raw.res.linear.numChannels) = linear.desc.raw()?;
                (raw.res.linear.devPtr, raw.res.linear.sizeInBytes) = (address(linear.devPtr), linear.sizeInBytes);
            }
            cudaResourceTypePitch2D => {
                (raw.res.pitch2D.format, raw.res.pitch2D.numChannels) = pitch2D.desc.raw()?;
                (raw.res.pitch2D.devPtr, raw.res.pitch2D.pitchInBytes) =
                    (address(pitch2D.devPtr), pitch2D.pitchInBytes);
                (raw.res.pitch2D.width, raw.res.pitch2D.height) = (pitch2D.width, pitch2D.height);
            }
            other => return Err(because(cudaErrorInvalidValue, format!("{} is no resource type", other.0))),
        }
        Ok(raw)
    }

    fn from_raw(raw: &CUDA_RESOURCE_DESC) -> Outcome<Self> {
        let mut res = cudaResource::default();
        // SAFETY: the type says which member is set.
        unsafe {
            match raw.resType {
                cudaResourceTypeArray => res.array.array = raw.res.array.hArray,
                cudaResourceTypeMipmappedArray => res.mipmap.mipmap = raw.res.mipmap.hMipmappedArray,
                cudaResourceTypeLinear => {
                    let from = raw.res.linear;
                    let desc = cudaChannelFormatDesc::from_raw(from.format, from.numChannels)?;
                    res.linear =
                        cudaResourceLinear { devPtr: pointer(from.devPtr), desc, sizeInBytes: from.sizeInBytes };
                }
                _ => {
                    let from = raw.res.pitch2D;
                    let desc = cudaChannelFormatDesc::from_raw(from.format, from.numChannels)?;
                    let (width, height, pitchInBytes) = (from.width, from.height, from.pitchInBytes);
                    res.pitch2D =
                        cudaResourcePitch2D { devPtr: pointer(from.devPtr), desc, width, height, pitchInBytes };
                }
            }
        }
        Ok(Self { resType: raw.resType, res, flags: raw.flags })
    }
}

impl cudaTextureDesc {
    fn raw(&self, format: cudaChannelFormatDesc) -> Outcome<CUDA_TEXTURE_DESC> {
        let is_integer = matches!(format.f, cudaChannelFormatKindSigned | cudaChannelFormatKindUnsigned);
        let as_integer = is_integer && self.readMode == cudaReadModeElementType;
        if as_integer && self.filterMode == cudaFilterModeLinear {
            return Err(because(
                cudaErrorInvalidFilterSetting,
                "only texels that are read as floats can be interpolated",
            ));
        }
        if self.readMode == cudaReadModeNormalizedFloat && format.x == 32 {
            return Err(because(cudaErrorInvalidNormSetting, "only integers of 8 and 16 bits can be normalised"));
        }
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        Ok(CUDA_TEXTURE_DESC {
            addressMode: self.addressMode,
            filterMode: self.filterMode,
            flags: flag(as_integer, CU_TRSF_READ_AS_INTEGER)
                | flag(self.normalizedCoords != 0, CU_TRSF_NORMALIZED_COORDINATES)
                | flag(self.sRGB != 0, CU_TRSF_SRGB)
                | flag(self.disableTrilinearOptimization != 0, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION)
                | flag(self.seamlessCubemap != 0, CU_TRSF_SEAMLESS_CUBEMAP),
            maxAnisotropy: self.maxAnisotropy,
            mipmapFilterMode: self.mipmapFilterMode,
            mipmapLevelBias: self.mipmapLevelBias,
            minMipmapLevelClamp: self.minMipmapLevelClamp,
            maxMipmapLevelClamp: self.maxMipmapLevelClamp,
            borderColor: self.borderColor,
            ..Default::default()
        })
    }
}

impl Runtime {
    /// # Safety
    ///
    /// The resource's array, if it has one, is alive.
    unsafe fn format_of(&self, resource: &cudaResourceDesc) -> Outcome<cudaChannelFormatDesc> {
        let mut array = resource.res.array.array;
        // SAFETY: the caller's promise; the other pointer is to a live local.
        unsafe {
            match resource.resType {
                cudaResourceTypeLinear => return Ok(resource.res.linear.desc),
                cudaResourceTypePitch2D => return Ok(resource.res.pitch2D.desc),
                cudaResourceTypeArray => {}
                _ => self.cuMipmappedArrayGetLevel(&mut array, resource.res.mipmap.mipmap, 0).check()?,
            }
            Ok(self.array_info(array)?.0)
        }
    }
}

functions! {
    api = bound;

    /// Makes a texture, which a kernel takes as an argument. `pResViewDesc` may be null.
    fn cudaCreateTextureObject(
        pTexObject: *mut cudaTextureObject_t,
        pResDesc: *const cudaResourceDesc,
        pTexDesc: *const cudaTextureDesc,
        pResViewDesc: *const cudaResourceViewDesc,
    ) {
        required(pTexObject)?;
        let resource = get(pResDesc)?;
        let raw = resource.raw()?;
        // A view as halves, floats or compressed blocks gives floats, whatever the array holds.
        let format = match get(pResViewDesc).is_ok_and(|view| view.format.0 >= cudaResViewFormatHalf1.0) {
            true => cudaCreateChannelDesc(16, 0, 0, 0, cudaChannelFormatKindFloat),
            false => api.format_of(&resource)?,
        };
        api.cuTexObjectCreate(pTexObject, &raw, &get(pTexDesc)?.raw(format)?, pResViewDesc).check()?;
        api.note(Kind::Texture, *pTexObject);
        Ok(())
    }

    /// Destroys a texture. 0 is no error.
    fn cudaDestroyTextureObject(texObject: cudaTextureObject_t) {
        if texObject == 0 { Ok(()) } else { api.destroy(Kind::Texture, texObject).check() }
    }

    /// The memory under a texture.
    fn cudaGetTextureObjectResourceDesc(pResDesc: *mut cudaResourceDesc, texObject: cudaTextureObject_t) {
        let mut raw = CUDA_RESOURCE_DESC::default();
        api.cuTexObjectGetResourceDesc(&mut raw, texObject).check()?;
        put(pResDesc, cudaResourceDesc::from_raw(&raw)?)
    }

    /// Makes a surface over an array that was allocated with [`cudaArraySurfaceLoadStore`].
    fn cudaCreateSurfaceObject(pSurfObject: *mut cudaSurfaceObject_t, pResDesc: *const cudaResourceDesc) {
        required(pSurfObject)?;
        api.cuSurfObjectCreate(pSurfObject, &get(pResDesc)?.raw()?).check().map(|()| api.note(Kind::Surface, *pSurfObject))
    }

    /// Destroys a surface. 0 is no error.
    fn cudaDestroySurfaceObject(surfObject: cudaSurfaceObject_t) {
        if surfObject == 0 { Ok(()) } else { api.destroy(Kind::Surface, surfObject).check() }
    }

    /// The array under a surface.
    fn cudaGetSurfaceObjectResourceDesc(pResDesc: *mut cudaResourceDesc, surfObject: cudaSurfaceObject_t) {
        let mut raw = CUDA_RESOURCE_DESC::default();
        api.cuSurfObjectGetResourceDesc(&mut raw, surfObject).check()?;
        put(pResDesc, cudaResourceDesc::from_raw(&raw)?)
    }
}
