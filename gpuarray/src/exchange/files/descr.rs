//! NumPy's spellings of element types.

use super::literal::excerpt;
use crate::DType;
use std::ffi::{c_long, c_ulong};

/// For each of our types that NumPy has: the kind and size, which it writes, then the codes and names that it also reads.
const SPELLINGS: [(&str, DType); 14] = [
    ("b1 ? bool bool_", DType::Bool),
    ("i1 b int8 byte", DType::I8),
    ("i2 h int16 short", DType::I16),
    ("i4 i int32 intc", DType::I32),
    ("i8 q p n int64 longlong intp int int_", DType::I64),
    ("u1 B uint8 ubyte", DType::U8),
    ("u2 H uint16 ushort", DType::U16),
    ("u4 I uint32 uintc", DType::U32),
    ("u8 Q P N uint64 ulonglong uintp uint", DType::U64),
    ("f2 e float16 half", DType::F16),
    ("f4 f float32 single", DType::F32),
    ("f8 d float64 double float", DType::F64),
    ("c8 F complex64 csingle", DType::ComplexF32),
    ("c16 D complex128 cdouble complex", DType::ComplexF64),
];

/// The kind and size, such as `f4`.
pub(super) fn of(dtype: DType) -> Option<&'static str> {
    SPELLINGS.iter().find(|entry| entry.1 == dtype)?.0.split(' ').next()
}

/// The type that a `descr` names, and whether it is big-endian. `wanted` is the type that the caller expects.
pub(super) fn parse(descr: &[u8], wanted: Option<DType>) -> Result<(DType, bool), String> {
    let (big_endian, name) = match descr {
        [order @ (b'<' | b'>' | b'|' | b'='), name @ ..] => (*order == b'>', name),
        name => (false, name),
    };
    let known = match name {
        b"l" | b"long" => Some(DType::of::<c_long>()),
        b"L" | b"ulong" => Some(DType::of::<c_ulong>()),
        b"bfloat16" => Some(DType::BF16),
        // This is how ml_dtypes' bfloat16 is saved, but any other two bytes are too.
        b"V2" => wanted.filter(|&dtype| dtype == DType::BF16),
        _ => {
            SPELLINGS.iter().find(|entry| entry.0.split(' ').any(|known| known.as_bytes() == name)).map(|entry| entry.1)
        }
    };
    let meaning = match (known, name) {
        (Some(dtype), _) => return Ok((dtype, big_endian)),
        (_, [b'O', ..]) => "holds pickled Python objects",
        (_, [b'S' | b'U', ..]) => "holds strings",
        (_, [b'M' | b'm', ..]) => "holds dates or durations",
        (_, b"V2") => "holds raw bytes of no stated type (if they are ml_dtypes' bfloat16, load them as `bf16`)",
        (_, [b'V', ..]) => "holds raw bytes of no stated type",
        _ => "is unknown here",
    };
    Err(format!("dtype `{}` {meaning}; only bool, integers, floats and complex numbers load", excerpt(descr)))
}
