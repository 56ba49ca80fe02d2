//! CUDA's vector types, with the size and alignment that they have in a kernel.
//!
//! Each is a kernel argument and an [`Element`](crate::Element), and converts to and from an array.

use std::any::TypeId;

macro_rules! vectors {
    ($($name:ident $c:literal $align:literal [$scalar:ty; $lanes:literal] $($field:ident)+;)*) => {
        $(
            #[doc = concat!("CUDA's `", $c, "`.")]
            #[doc(alias = $c)]
            #[derive(Clone, Copy, Debug, Default, PartialEq)]
            #[repr(C, align($align))]
            pub struct $name {
                $(#[doc = concat!("The `", stringify!($field), "` component.")] pub $field: $scalar,)+
            }

            const _: () = assert!(size_of::<$name>() == size_of::<[$scalar; $lanes]>());
            // SAFETY: numbers only, and no padding, as asserted above.
            unsafe impl bytemuck::Zeroable for $name {}
            // SAFETY: as above.
            unsafe impl bytemuck::Pod for $name {}

            impl From<[$scalar; $lanes]> for $name {
                fn from([$($field),+]: [$scalar; $lanes]) -> Self {
                    Self { $($field),+ }
                }
            }

            impl From<$name> for [$scalar; $lanes] {
                fn from(vector: $name) -> Self {
                    [$(vector.$field),+]
                }
            }
        )*

        /// The type of each lane, if `id` is that of a vector.
        #[inline]
        pub(crate) fn lane_type(id: TypeId) -> Option<TypeId> {
            $(if id == TypeId::of::<$name>() { return Some(TypeId::of::<$scalar>()); })*
            None
        }
    };
}

vectors! {
    Char2 "char2" 2 [i8; 2] x y;
    Char3 "char3" 1 [i8; 3] x y z;
    Char4 "char4" 4 [i8; 4] x y z w;
    Uchar2 "uchar2" 2 [u8; 2] x y;
    Uchar3 "uchar3" 1 [u8; 3] x y z;
    Uchar4 "uchar4" 4 [u8; 4] x y z w;
    Short2 "short2" 4 [i16; 2] x y;
    Short3 "short3" 2 [i16; 3] x y z;
    Short4 "short4" 8 [i16; 4] x y z w;
    Ushort2 "ushort2" 4 [u16; 2] x y;
    Ushort3 "ushort3" 2 [u16; 3] x y z;
    Ushort4 "ushort4" 8 [u16; 4] x y z w;
    Int2 "int2" 8 [i32; 2] x y;
    Int3 "int3" 4 [i32; 3] x y z;
    Int4 "int4" 16 [i32; 4] x y z w;
    Uint2 "uint2" 8 [u32; 2] x y;
    Uint3 "uint3" 4 [u32; 3] x y z;
    Uint4 "uint4" 16 [u32; 4] x y z w;
    Longlong2 "longlong2" 16 [i64; 2] x y;
    Longlong3 "longlong3" 8 [i64; 3] x y z;
    Longlong4 "longlong4" 16 [i64; 4] x y z w;
    Ulonglong2 "ulonglong2" 16 [u64; 2] x y;
    Ulonglong3 "ulonglong3" 8 [u64; 3] x y z;
    Ulonglong4 "ulonglong4" 16 [u64; 4] x y z w;
    Float2 "float2" 8 [f32; 2] x y;
    Float3 "float3" 4 [f32; 3] x y z;
    Float4 "float4" 16 [f32; 4] x y z w;
    Double2 "double2" 16 [f64; 2] x y;
    Double3 "double3" 8 [f64; 3] x y z;
    Double4 "double4" 16 [f64; 4] x y z w;
}
