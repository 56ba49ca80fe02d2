//! How device code orders the elements of a dtype.

use super::kernel::Kernel;
use crate::codegen::Source;
use crate::dispatch::{Arguments, Dispatch, Geometry};
use crate::dtype::{DType, class};

/// A launch of `code`, which finds `Bits`, `Key` and `key_of` defined for `dtype`.
pub(super) fn launch_ordered(
    entry: &'static str,
    dtype: DType,
    constants: &[(&str, usize)],
    code: &[&str],
    geometry: Geometry,
    arguments: Arguments,
) -> Dispatch {
    let digits = match dtype {
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::BF16 => half::bf16::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F64 => f64::MANTISSA_DIGITS,
        _ => 1,
    };
    let of_dtype = [
        ("BYTES", dtype.size()),
        // The leading digit is not stored.
        ("MANTISSA", digits as usize - 1),
        ("IS_SIGNED", dtype.is(class::SIGNED).into()),
        ("IS_BOOL", dtype.is(class::BOOL).into()),
    ];
    let (constants, code) = ([&of_dtype, constants].concat(), [&[include_str!("order.cuh")], code].concat());
    Kernel { entry, source: Source::new([]), constants: &constants, code: &code }.launch(geometry, arguments)
}
