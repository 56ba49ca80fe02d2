//! What the operations that order rows share: keys for device code, and the choice of an axis.

use super::kernel::KernelTemplate;
use crate::Result;
use crate::codegen::Source;
use crate::dispatch::{Arguments, Dispatch, Geometry};
use crate::dtype::{DType, class};
use crate::expr::Term;
use crate::layout::{Reindex, resolve_axis};

/// Elements of a dtype, from the smallest unless `is_descending`.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    pub(super) dtype: DType,
    pub(super) is_descending: bool,
}

impl From<DType> for Keys {
    fn from(dtype: DType) -> Self {
        Self { dtype, is_descending: false }
    }
}

/// A launch of `code`, which finds `Bits`, `Key` and `key_of` defined for `keys`.
pub(super) fn launch_ordered(
    entry: &'static str,
    keys: impl Into<Keys>,
    constants: &[(&str, usize)],
    code: &[&str],
    geometry: Geometry,
    arguments: Arguments,
) -> Dispatch {
    let Keys { dtype, is_descending } = keys.into();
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
        ("IS_DESCENDING", is_descending.into()),
    ];
    let (constants, code) = ([&of_dtype, constants].concat(), [&[include_str!("order.cuh")], code].concat());
    KernelTemplate { entry, source: Source::new([]), constants: &constants, code: &code }.launch(geometry, arguments)
}

/// `rule`, which works along the last axis and gives `dtype`, applied along `axis`.
#[track_caller]
pub(super) fn on_rows(
    operation: &'static str,
    dtype: DType,
    values: Term,
    axis: isize,
    rule: impl Fn(Term) -> Result<Term> + Send + Sync + 'static,
) -> Term {
    Term::shaped(dtype, [values], move |[values]| {
        let rank = values.shape()?.len();
        let axis = resolve_axis(operation, axis, rank)?;
        // Both ways, since a swap undoes itself.
        let swapped = |term: Term| match axis + 1 == rank {
            true => term,
            false => term.view(|shape| Reindex::swap_axes(shape, axis as isize, -1)),
        };
        Ok(swapped(rule(swapped(values))?))
    })
}
