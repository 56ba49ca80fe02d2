//! CUDA arrays and the formats of their texels.

use crate::error::{Check, Outcome, because};
use crate::reset::Kind;
use crate::runtime::{Runtime, address, functions, get, put, required};
use crate::types::structs;
use crate::*;
use cuda_sys::*;

structs! {
    /// The bits in each of a texel's channels, and their kind.
    cudaChannelFormatDesc { x: i32, y: i32, z: i32, w: i32, f: cudaChannelFormatKind }
}

/// Makes a [`cudaChannelFormatDesc`]. C++'s `cudaCreateChannelDesc<T>()` is [`cudaChannelFormatDesc::of`].
pub const fn cudaCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, f: cudaChannelFormatKind) -> cudaChannelFormatDesc {
    cudaChannelFormatDesc { x, y, z, w, f }
}

/// The driver's formats that take 1, 2 or 4 channels, with their kind and bits.
const PLAIN: [(CUarray_format, cudaChannelFormatKind, i32); 8] = [
    (CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8),
    (CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16),
    (CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32),
    (CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8),
    (CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16),
    (CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32),
    (CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16),
    (CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32),
];

/// Every format that has whole texels, with its count of channels.
fn formats() -> impl Iterator<Item = (CUarray_format, u32, cudaChannelFormatDesc)> {
    let describe = |format, channels: u32, kind, bits| {
        let [x, y, z, w] = [0, 1, 2, 3].map(|channel| if channel < channels { bits } else { 0 });
        (format, channels, cudaCreateChannelDesc(x, y, z, w, kind))
    };
    let plain =
        PLAIN.into_iter().flat_map(move |(format, kind, bits)| [1, 2, 4].map(|n| describe(format, n, kind, bits)));
    // Both lists have the twelve normalised formats in one order: unsigned and signed, 8 and 16 bits, 1, 2 and 4 channels.
    let normalized = (0..12).map(move |index| {
        let format = CUarray_format_enum(CU_AD_FORMAT_UNORM_INT8X1.0 + index);
        let kind = cudaChannelFormatKind(cudaChannelFormatKindUnsignedNormalized8X1.0 + index);
        describe(format, 1 << (index % 3), kind, 8 << (index / 3 % 2))
    });
    plain.chain(normalized)
}

impl cudaChannelFormatDesc {
    /// The format of a number or a [vector](cuda_safe::vector) of two or four.
    #[doc(alias = "cudaCreateChannelDesc")]
    pub fn of<T: cuda_safe::Texel>() -> Self {
        let (format, channels) = cuda_safe::runtime_support::texel::<T>();
        Self::from_raw(format, channels).unwrap_or_default()
    }

    pub(crate) fn from_raw(format: CUarray_format, channels: u32) -> Outcome<Self> {
        let found = formats().find(|known| (known.0, known.1) == (format, channels));
        let cause = || because(cudaErrorNotSupported, "block-compressed and video formats are not supported");
        found.map(|known| known.2).ok_or_else(cause)
    }

    pub(crate) fn raw(self) -> Outcome<(CUarray_format, u32)> {
        let key = |desc: Self| (desc.x, desc.y, desc.z, desc.w, desc.f);
        let found = formats().find(|known| key(known.2) == key(self));
        let cause = || format!("{self:?} is not 1, 2 or 4 equal channels of integers, halves or floats");
        found.map(|known| (known.0, known.1)).ok_or_else(|| because(cudaErrorInvalidChannelDescriptor, cause()))
    }

    pub(crate) fn element_bytes(self) -> usize {
        (self.x + self.y + self.z + self.w) as usize / 8
    }

    fn array(self, extent: cudaExtent, Flags: u32) -> Outcome<CUDA_ARRAY3D_DESCRIPTOR> {
        let ((Format, NumChannels), cudaExtent { width, height, depth }) = (self.raw()?, extent);
        Ok(CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Format, NumChannels, Flags })
    }
}

impl Runtime {
    /// # Safety
    ///
    /// The array is null or alive.
    pub(crate) unsafe fn array_info(&self, array: cudaArray_t) -> Outcome<(cudaChannelFormatDesc, cudaExtent, u32)> {
        let mut raw = CUDA_ARRAY3D_DESCRIPTOR::default();
        // SAFETY: the caller's promise; the other pointer is to a live local.
        unsafe { self.cuArray3DGetDescriptor(&mut raw, array) }.check()?;
        let format = cudaChannelFormatDesc::from_raw(raw.Format, raw.NumChannels)?;
        Ok((format, make_cudaExtent(raw.Width, raw.Height, raw.Depth), raw.Flags))
    }

    /// # Safety
    ///
    /// `array` is null or writable.
    unsafe fn create_array(&self, array: *mut cudaArray_t, descriptor: CUDA_ARRAY3D_DESCRIPTOR) -> Outcome {
        required(array)?;
        // SAFETY: the caller's promise.
        unsafe { self.cuArray3DCreate(array, &descriptor).check().map(|()| self.note(Kind::Array, address(*array))) }
    }
}

functions! {
    api = bound;

    /// Allocates an array of one dimension, where `height` is 0, or of two.
    fn cudaMallocArray(
        array: *mut cudaArray_t, desc: *const cudaChannelFormatDesc, width: usize, height: usize, flags: u32,
    ) {
        api.create_array(array, get(desc)?.array(make_cudaExtent(width, height, 0), flags)?)
    }

    /// Allocates an array of up to three dimensions, of layers, or a cubemap.
    fn cudaMalloc3DArray(array: *mut cudaArray_t, desc: *const cudaChannelFormatDesc, extent: cudaExtent, flags: u32) {
        api.create_array(array, get(desc)?.array(extent, flags)?)
    }

    /// Frees an array. A null handle is no error.
    fn cudaFreeArray(array: cudaArray_t) {
        if array.is_null() { Ok(()) } else { api.destroy(Kind::Array, address(array)).check() }
    }

    /// Allocates an array with levels of detail.
    fn cudaMallocMipmappedArray(
        mipmappedArray: *mut cudaMipmappedArray_t, desc: *const cudaChannelFormatDesc, extent: cudaExtent,
        numLevels: u32, flags: u32,
    ) {
        required(mipmappedArray)?;
        api.cuMipmappedArrayCreate(mipmappedArray, &get(desc)?.array(extent, flags)?, numLevels).check()?;
        api.note(Kind::MipmappedArray, address(*mipmappedArray));
        Ok(())
    }

    /// One level of detail, which its mipmapped array owns.
    fn cudaGetMipmappedArrayLevel(levelArray: *mut cudaArray_t, mipmappedArray: cudaMipmappedArray_t, level: u32) {
        api.cuMipmappedArrayGetLevel(levelArray, mipmappedArray, level).check()
    }

    /// Frees a mipmapped array. A null handle is no error.
    fn cudaFreeMipmappedArray(mipmappedArray: cudaMipmappedArray_t) {
        if mipmappedArray.is_null() { Ok(()) } else { api.destroy(Kind::MipmappedArray, address(mipmappedArray)).check() }
    }

    /// An array's format, size and flags. Each pointer may be null.
    fn cudaArrayGetInfo(desc: *mut cudaChannelFormatDesc, extent: *mut cudaExtent, flags: *mut u32, array: cudaArray_t) {
        let info = api.array_info(array)?;
        _ = (put(desc, info.0), put(extent, info.1), put(flags, info.2));
        Ok(())
    }

    /// An array's format.
    fn cudaGetChannelDesc(desc: *mut cudaChannelFormatDesc, array: cudaArray_t) { put(desc, api.array_info(array)?.0) }
}
