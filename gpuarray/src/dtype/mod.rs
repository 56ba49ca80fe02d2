//! Element types: as traits for the type checker, and as values for the planner.

mod traits;

pub use traits::{Bits, Integer, Number, Ordered, Scalar};

use crate::{Complex, Element, bf16, f16};
use std::any::TypeId;
use std::fmt;

/// An element type, known at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`
    Bool,
    /// `i8`
    I8,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// `u8`
    U8,
    /// `u16`
    U16,
    /// `u32`
    U32,
    /// `u64`
    U64,
    /// [`f16`](struct@f16)
    F16,
    /// [`bf16`]
    BF16,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`, which NumPy calls `complex64`
    ComplexF32,
    /// `Complex<f64>`, which NumPy calls `complex128`
    ComplexF64,
    /// Any other element, of this many bytes. It can only be moved.
    Opaque(usize),
}

/// Sets of dtypes that share device code, as bit masks.
pub(crate) mod class {
    pub(crate) const BOOL: u8 = 1;
    pub(crate) const SIGNED: u8 = 2;
    pub(crate) const UNSIGNED: u8 = 4;
    pub(crate) const FLOAT: u8 = 8;
    pub(crate) const COMPLEX: u8 = 16;
    pub(crate) const OPAQUE: u8 = 32;
    /// The two 16-bit floats, which are `FLOAT` as well.
    pub(crate) const HALF: u8 = 64;
    pub(crate) const INTEGER: u8 = SIGNED | UNSIGNED;
    pub(crate) const INEXACT: u8 = FLOAT | COMPLEX;
    pub(crate) const ORDERED: u8 = BOOL | INTEGER | FLOAT;
    pub(crate) const SCALAR: u8 = ORDERED | COMPLEX;
}

macro_rules! describe {
    ($($variant:ident: $rust:ty, $device:literal, $class:ident;)*) => {
        impl DType {
            /// The dtype of `T`.
            #[inline]
            pub fn of<T: Element>() -> Self {
                $(if TypeId::of::<T>() == TypeId::of::<$rust>() {
                    return Self::$variant;
                })*
                Self::Opaque(size_of::<T>())
            }

            /// The size of an element in bytes.
            #[doc(alias = "itemsize")]
            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$rust>(),)*
                    Self::Opaque(size) => size,
                }
            }

            /// A byte that tells the number types apart.
            #[inline]
            pub(crate) fn number(self) -> Option<u8> {
                enum Numbered {
                    $($variant,)*
                }
                match self {
                    $(Self::$variant => Some(Numbered::$variant as u8),)*
                    Self::Opaque(_) => None,
                }
            }

            pub(crate) fn class(self) -> u8 {
                match self {
                    $(Self::$variant => class::$class,)*
                    Self::Opaque(_) => class::OPAQUE,
                }
            }

            /// The type's name in device code.
            pub(crate) fn name(self) -> String {
                match self {
                    $(Self::$variant => $device.into(),)*
                    Self::Opaque(size) => format!("bytes{size}"),
                }
            }
        }

        /// The name of the Rust type.
        impl fmt::Display for DType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.pad(stringify!($rust)),)*
                    Self::Opaque(size) => write!(f, "an element of {size} bytes"),
                }
            }
        }
    };
}

describe! {
    F32: f32, "f32", FLOAT;
    F64: f64, "f64", FLOAT;
    Bool: bool, "bool", BOOL;
    I8: i8, "i8", SIGNED;
    I16: i16, "i16", SIGNED;
    I32: i32, "i32", SIGNED;
    I64: i64, "i64", SIGNED;
    U8: u8, "u8", UNSIGNED;
    U16: u16, "u16", UNSIGNED;
    U32: u32, "u32", UNSIGNED;
    U64: u64, "u64", UNSIGNED;
    F16: f16, "f16", FLOAT;
    BF16: bf16, "bf16", FLOAT;
    ComplexF32: Complex<f32>, "c32", COMPLEX;
    ComplexF64: Complex<f64>, "c64", COMPLEX;
}

impl DType {
    pub(crate) fn is(self, classes: u8) -> bool {
        self.class() & classes != 0 || (classes & class::HALF != 0 && self.widened() != self)
    }

    /// The alignment that every element has on the device. Our memory starts at multiples of 16 bytes, and
    /// another library's is checked.
    pub(crate) fn alignment(self) -> usize {
        1 << self.size().trailing_zeros().min(4)
    }

    /// The name of the type as kernels read it from memory. A `bool` is read as a byte, which may hold anything.
    pub(crate) fn stored_name(self) -> String {
        if self == Self::Bool { Self::U8.name() } else { self.name() }
    }

    /// The type in which values are compared and accumulated: `f32` for halves.
    pub(crate) fn widened(self) -> Self {
        if matches!(self, Self::F16 | Self::BF16) { Self::F32 } else { self }
    }

    /// The complex type whose parts are `f32` or `f64`.
    pub(crate) fn complex(self) -> Self {
        if self == Self::F32 { Self::ComplexF32 } else { Self::ComplexF64 }
    }

    /// The type of a complex number's parts; any other type itself.
    pub(crate) fn real(self) -> Self {
        match self {
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            other => other,
        }
    }
}

/// One element, passed to kernels by value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScalarValue {
    pub(crate) dtype: DType,
    bits: [u8; 16],
}

impl ScalarValue {
    /// `None` if the element is larger than any number.
    #[inline]
    pub(crate) fn new<T: Element>(value: T) -> Option<Self> {
        let mut bits = [0; 16];
        bits.get_mut(..size_of::<T>())?.copy_from_slice(bytemuck::bytes_of(&value));
        Some(Self { dtype: DType::of::<T>(), bits })
    }

    /// Of a number type.
    pub(crate) fn zero(dtype: DType) -> Self {
        Self { dtype, bits: [0; 16] }
    }

    /// Of either sign, if it is a float. Anything that is not a number counts as zero only if all its bits are.
    #[inline]
    pub(crate) fn is_zero(&self) -> bool {
        let signs: u128 = match self.dtype {
            DType::F16 | DType::BF16 => 1 << 15,
            DType::F32 | DType::ComplexF32 => 1 << 31 | 1 << 63,
            DType::F64 | DType::ComplexF64 => 1 << 63 | 1 << 127,
            _ => 0,
        };
        u128::from_le_bytes(self.bits) & !signs == 0
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bits[..self.dtype.size()]
    }
}
