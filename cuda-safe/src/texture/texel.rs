//! The element types that the texture unit knows.

use crate::Element;
use crate::vector::*;
use cuda_sys::*;
use half::f16;
use num_complex::Complex;

/// An element of a texture: one, two or four channels of an 8-, 16- or 32-bit integer, `f16` or `f32`.
///
/// That is such a scalar, an array of two or four of them, the [vector type](crate::vector) with those components, or
/// `Complex<f32>`. The hardware has no format with three channels, or of 64-bit numbers:
///
/// ```compile_fail,E0277
/// cuda_safe::CudaArray::<f64>::zeros([8]);
/// ```
pub trait Texel: Element + sealed::Format {}

pub(super) mod sealed {
    #[allow(unreachable_pub)]
    pub trait Format {
        const FORMAT: cuda_sys::CUarray_format;
        const CHANNELS: u32;
    }
}

macro_rules! texels {
    ($($format:ident: $scalar:ty, [$($two:ty),*], [$($four:ty),*];)*) => {$(
        texels!($format 1 $scalar);
        texels!($format 2 [$scalar; 2] $(, $two)*);
        texels!($format 4 [$scalar; 4] $(, $four)*);
    )*};
    ($format:ident $channels:literal $($type:ty),*) => {$(
        impl Texel for $type {}
        impl sealed::Format for $type {
            const FORMAT: CUarray_format = $format;
            const CHANNELS: u32 = $channels;
        }
    )*};
}

texels! {
    CU_AD_FORMAT_UNSIGNED_INT8: u8, [Uchar2], [Uchar4];
    CU_AD_FORMAT_UNSIGNED_INT16: u16, [Ushort2], [Ushort4];
    CU_AD_FORMAT_UNSIGNED_INT32: u32, [Uint2], [Uint4];
    CU_AD_FORMAT_SIGNED_INT8: i8, [Char2], [Char4];
    CU_AD_FORMAT_SIGNED_INT16: i16, [Short2], [Short4];
    CU_AD_FORMAT_SIGNED_INT32: i32, [Int2], [Int4];
    CU_AD_FORMAT_HALF: f16, [], [];
    CU_AD_FORMAT_FLOAT: f32, [Float2, Complex<f32>], [Float4];
}
