//! How Rust types correspond to C types.

use crate::vector;
use half::{bf16, f16};
use num_complex::Complex;
use std::any::TypeId;
use std::fmt;

/// The kind of number that a type is, or is a short vector of. `compile/probe.cuh` uses the same codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Scalar {
    /// A struct or anything else of which only the size is known.
    Opaque,
    Void,
    Pointer,
    Enum,
    Bool,
    /// C's plain `char`, whose sign depends on the platform.
    Char,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    pub(crate) fn from_code(code: u32) -> Option<Self> {
        use Scalar::*;
        let all = [Opaque, Void, Pointer, Enum, Bool, Char, I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64];
        all.get(code as usize).copied()
    }

    /// Folds to a constant in an optimised build.
    #[inline]
    pub(crate) fn of<T: 'static>() -> Self {
        let id = TypeId::of::<T>();
        Self::of_number(id).or_else(|| Self::of_number(vector::lane_type(id)?)).unwrap_or(Self::Opaque)
    }

    #[inline(always)]
    fn of_number(id: TypeId) -> Option<Self> {
        macro_rules! known {
            ($($rust:ty => $scalar:ident,)*) => { $(if id == TypeId::of::<$rust>() { return Some(Self::$scalar); })* };
        }
        known! {
            f32 => F32, f64 => F64, i32 => I32, u32 => U32, i64 => I64, u64 => U64, isize => I64, usize => U64,
            i8 => I8, u8 => U8, i16 => I16, u16 => U16, bool => Bool, f16 => F16, bf16 => Bf16,
            Complex<f32> => F32, Complex<f64> => F64,
        }
        None
    }
}

/// What is known of a parameter's or an argument's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct CType {
    pub scalar: Scalar,
    /// Whether it is a pointer to what the other two describe.
    pub pointer: bool,
    /// 0 for `void` and for an incomplete type.
    pub size: u32,
}

impl CType {
    #[inline]
    pub fn of<T: 'static>(pointer: bool) -> Self {
        Self { scalar: Scalar::of::<T>(), pointer, size: u32::try_from(size_of::<T>()).unwrap_or(u32::MAX) }
    }

    pub fn passed_size(self) -> usize {
        if self.pointer { 8 } else { self.size as usize }
    }

    /// Whether this parameter takes an argument of the given type.
    #[inline]
    pub fn accepts(self, given: CType) -> bool {
        self == given || self.accepts_other(given)
    }

    fn accepts_other(self, given: CType) -> bool {
        use Scalar::*;
        let same_size = self.size == given.size;
        self.pointer == given.pointer
            && match (self.scalar, given.scalar) {
                (Void, _) | (_, Void) => true,
                (Opaque, _) if self.pointer => same_size || self.size == 0,
                // A struct of one's own may stand for a half, a complex number or a vector, but not for a plain number.
                (Opaque, _) => same_size && (matches!(given.scalar, Opaque | F16 | Bf16) || given.lanes() > 1),
                (_, Opaque) | (Pointer, U64) | (Enum, I8 | U8 | I16 | U16 | I32 | U32 | I64 | U64) => same_size,
                (Char, I8 | U8) => same_size || self.pointer,
                // Arrays of numbers and of short vectors of them are read as one another all the time.
                (wanted, given) => wanted == given && (same_size || self.pointer),
            }
    }

    /// The C name of the scalar, the stem of its vector types, and its size.
    fn spelling(self) -> (&'static str, &'static str, u32) {
        match self.scalar {
            Scalar::Opaque => ("struct", "", 0),
            Scalar::Enum => ("enum", "", 0),
            Scalar::Void => ("void", "", 1),
            Scalar::Pointer => ("void *", "", 8),
            Scalar::Bool => ("bool", "", 1),
            Scalar::Char => ("char", "", 1),
            Scalar::I8 => ("signed char", "char", 1),
            Scalar::U8 => ("unsigned char", "uchar", 1),
            Scalar::I16 => ("short", "short", 2),
            Scalar::U16 => ("unsigned short", "ushort", 2),
            Scalar::I32 => ("int", "int", 4),
            Scalar::U32 => ("unsigned int", "uint", 4),
            Scalar::I64 => ("long long", "longlong", 8),
            Scalar::U64 => ("unsigned long long", "ulonglong", 8),
            Scalar::F16 => ("__half", "__half", 2),
            Scalar::Bf16 => ("__nv_bfloat16", "__nv_bfloat16", 2),
            Scalar::F32 => ("float", "float", 4),
            Scalar::F64 => ("double", "double", 8),
        }
    }

    fn lanes(self) -> u32 {
        self.size.checked_div(self.spelling().2).unwrap_or(1)
    }

    /// What the address of a pointee must be a multiple of, as far as is known.
    #[inline]
    pub fn alignment(self) -> u64 {
        match self.lanes() {
            2 | 4 => self.size.min(16).into(),
            _ => self.spelling().2.max(1).into(),
        }
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.spelling(), self.lanes()) {
            ((name, _, 0), _) => write!(f, "{name} of {} bytes", self.size)?,
            ((_, stem, _), lanes @ 2..) => write!(f, "{stem}{lanes}")?,
            ((name, ..), _) => f.write_str(name)?,
        }
        f.write_str(if self.pointer { " *" } else { "" })
    }
}
