//! C types as the compiler describes them, and the Rust types that match.

use crate::dtype::{DType, class};
use bytemuck::{Pod, Zeroable};

/// What `describe` in `device/describe.cuh` writes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct CType {
    kind: u32,
    size: u32,
    alignment: u32,
}

// SAFETY: three `u32`s with no padding.
unsafe impl Zeroable for CType {}
// SAFETY: as above.
unsafe impl Pod for CType {}

impl CType {
    pub(super) fn size(self) -> usize {
        self.size as usize
    }

    pub(super) fn alignment(self) -> usize {
        self.alignment as usize
    }

    pub(super) fn is_pointer(self) -> bool {
        self.kind == u32::from(b'p')
    }

    pub(super) fn accepts(self, dtype: DType) -> bool {
        self.size() == dtype.size()
            && match self.kind as u8 {
                b'b' => dtype == DType::Bool,
                // Of a Rust struct, only the size is known.
                _ if dtype.is(class::OPAQUE) => true,
                b'i' => dtype.is(class::SIGNED),
                b'u' => dtype.is(class::UNSIGNED),
                b'e' => dtype.is(class::INTEGER),
                b'f' => dtype.is(class::FLOAT),
                b'h' => dtype == DType::F16,
                b'B' => dtype == DType::BF16,
                b'z' => dtype.is(class::COMPLEX),
                // A struct of one's own may stand for a half or a complex number, but not for a plain number.
                _ => dtype.is(class::COMPLEX) || dtype.widened() != dtype,
            }
    }

    /// What a Rust caller should pass.
    pub(super) fn in_rust(self) -> String {
        let bits = 8 * self.size;
        match self.kind as u8 {
            b'b' => "`bool`".into(),
            kind @ (b'i' | b'u' | b'f') => format!("`{}{bits}`", kind as char),
            b'e' => format!("`i{bits}` or `u{bits}`"),
            b'h' => "`f16`".into(),
            b'B' => "`bf16`".into(),
            b'z' => format!("`Complex<f{}>`", bits / 2),
            _ => format!("a struct of {} bytes", self.size),
        }
    }
}

/// The name by which a user's code knows `dtype`, unless it is a struct of their own.
pub(super) fn c_name(dtype: DType) -> Option<String> {
    match dtype {
        DType::Opaque(_) => None,
        DType::Bool => Some("bool".into()),
        DType::F16 | DType::BF16 => Some(format!("::gpuarray::{}", dtype.name())),
        DType::ComplexF32 => Some("::gpuarray::complex<float>".into()),
        DType::ComplexF64 => Some("::gpuarray::complex<double>".into()),
        _ => Some(format!("::gpuarray::detail::{}", dtype.name())),
    }
}
