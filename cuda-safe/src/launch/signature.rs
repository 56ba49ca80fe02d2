//! Holding arguments against a kernel's parameters.

use super::list::Argument;
use crate::element::Scalar;
use crate::{Error, Result};
use std::fmt;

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

/// As much as can be known about a kernel's parameters.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Signature {
    Types(Vec<CType>),
    /// For code that we did not compile.
    Sizes(Vec<usize>),
    /// For such code on a driver older than 12.4.
    Unknown,
}

impl Signature {
    #[inline]
    pub(super) fn check(&self, kernel: &str, arguments: &[Argument], address: impl Fn(&Argument) -> u64) -> Result<()> {
        let is_exact = |(&wanted, given): (&CType, &Argument)| {
            wanted == given.c_type && (!wanted.pointer || address(given).is_multiple_of(16))
        };
        match self {
            Self::Types(types) if types.len() == arguments.len() && types.iter().zip(arguments).all(is_exact) => Ok(()),
            _ => self.check_closely(kernel, arguments, address),
        }
    }

    #[inline(never)]
    fn check_closely(&self, kernel: &str, arguments: &[Argument], address: impl Fn(&Argument) -> u64) -> Result<()> {
        let count = match self {
            Self::Types(types) => types.len(),
            Self::Sizes(sizes) => sizes.len(),
            Self::Unknown => return Ok(()),
        };
        for (index, argument) in arguments.iter().enumerate().take(count) {
            let fits = match self {
                Self::Types(types) => {
                    let wanted = types[index];
                    if wanted.pointer
                        && wanted.accepts(argument.c_type)
                        && !address(argument).is_multiple_of(wanted.alignment())
                    {
                        let problem = format!("is not aligned to {} bytes", wanted.alignment());
                        return Err(self.mismatch(kernel, index, &format!("{argument} {problem}")));
                    }
                    wanted.accepts(argument.c_type)
                }
                Self::Sizes(sizes) => sizes[index] == argument.c_type.passed_size(),
                Self::Unknown => true,
            };
            if !fits && count == arguments.len() {
                return Err(self.mismatch(kernel, index, &format!("got {argument}")));
            }
        }
        if count == arguments.len() { Ok(()) } else { Err(self.miscount(kernel, count, arguments)) }
    }

    fn parameter(&self, index: usize) -> String {
        match self {
            Self::Types(types) => format!("`{}`", types[index]),
            Self::Sizes(sizes) => format!("of {} bytes", sizes[index]),
            Self::Unknown => "unknown".into(),
        }
    }

    #[cold]
    fn mismatch(&self, kernel: &str, index: usize, problem: &str) -> Error {
        let (position, parameter) = (index + 1, self.parameter(index));
        Error::argument(format!("kernel `{kernel}`, argument {position}: the parameter is {parameter}, but {problem}"))
    }

    #[cold]
    fn miscount(&self, kernel: &str, count: usize, arguments: &[Argument]) -> Error {
        let detail = match arguments.get(count) {
            Some(extra) => format!("argument {}, {extra}, has no parameter", count + 1),
            None => format!("argument {}, {}, is missing", arguments.len() + 1, self.parameter(arguments.len())),
        };
        Error::argument(format!("kernel `{kernel}` takes {count} arguments but got {}: {detail}", arguments.len()))
    }
}
