//! The dimensions of a CUDA array.

use super::Texel;
use crate::{Error, Result};
use cuda_sys::*;

/// The dimensions of a [`CudaArray`](crate::CudaArray): `[width]`, `[width, height]` or `[width, height, depth]`, or a
/// stack of layers.
///
/// Width comes first, as `x` does in a kernel, and runs fastest in host data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayShape {
    extent: [usize; 3],
    dimensions: usize,
    layered: bool,
}

impl ArrayShape {
    /// `layers` separate 1-D arrays, for `tex1DLayered`.
    pub fn layered_1d(width: usize, layers: usize) -> Self {
        Self { extent: [width, 1, layers], dimensions: 1, layered: true }
    }

    /// `layers` separate 2-D arrays, for `tex2DLayered`.
    pub fn layered_2d(width: usize, height: usize, layers: usize) -> Self {
        Self { extent: [width, height, layers], dimensions: 2, layered: true }
    }

    /// Width, height, and depth or layers. A dimension that the array lacks counts 1.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// The number of elements, unless it is zero or overflows.
    pub(super) fn count(&self) -> Result<usize> {
        let count = self.extent.iter().try_fold(1usize, |count, &size| count.checked_mul(size));
        let refused = || Error::shape(format!("a CUDA array cannot have the extent {:?}", self.extent));
        count.filter(|&count| count > 0).ok_or_else(refused)
    }

    /// The attributes that bound each of the three sizes.
    pub(super) fn limits(&self) -> [Option<CUdevice_attribute>; 3] {
        match (self.dimensions, self.layered) {
            (1, false) => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH), None, None],
            (1, true) => [
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH),
                None,
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS),
            ],
            (2, false) => [
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH),
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT),
                None,
            ],
            (2, true) => [
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH),
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT),
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS),
            ],
            _ => [
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH),
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT),
                Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH),
            ],
        }
    }

    /// The driver writes a missing dimension as 0.
    pub(super) fn descriptor<T: Texel>(&self, flags: u32) -> CUDA_ARRAY3D_DESCRIPTOR {
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: self.extent[0],
            Height: if self.dimensions > 1 { self.extent[1] } else { 0 },
            Depth: if self.dimensions > 2 || self.layered { self.extent[2] } else { 0 },
            Format: T::FORMAT,
            NumChannels: T::CHANNELS,
            Flags: if self.layered { flags | CUDA_ARRAY3D_LAYERED } else { flags },
        }
    }

    /// Fails unless a box of `size` at `origin` lies inside.
    pub(super) fn contains(&self, origin: [usize; 3], size: [usize; 3]) -> Result<()> {
        if (0..3).all(|axis| origin[axis].checked_add(size[axis]).is_some_and(|end| end <= self.extent[axis])) {
            return Ok(());
        }
        Err(Error::index(format!("a box of {size:?} at {origin:?} is not within a CUDA array of {:?}", self.extent)))
    }
}

impl From<[usize; 1]> for ArrayShape {
    fn from([width]: [usize; 1]) -> Self {
        Self { extent: [width, 1, 1], dimensions: 1, layered: false }
    }
}

impl From<[usize; 2]> for ArrayShape {
    fn from([width, height]: [usize; 2]) -> Self {
        Self { extent: [width, height, 1], dimensions: 2, layered: false }
    }
}

impl From<[usize; 3]> for ArrayShape {
    fn from(extent: [usize; 3]) -> Self {
        Self { extent, dimensions: 3, layered: false }
    }
}
