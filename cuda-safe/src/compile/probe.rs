//! Asking the compiler for a kernel's parameter types. `probe.cuh` has the other half.

use crate::element::Scalar;
use crate::launch::CType;

pub(super) const SOURCE: &str = include_str!("probe.cuh");

/// The probe goes last, so that the user's line numbers stay as they are.
pub(super) fn append_to(source: &str) -> String {
    format!("{source}\n\n{SOURCE}")
}

/// The name expression whose lowered name spells the types of `name`.
pub(super) fn expression(name: &str) -> String {
    format!("&__cs_signature<__cs_codes<decltype(&{name})>::__cs_type>")
}

/// Reads the `Lj<number>E` that stand for the template's arguments.
pub(crate) fn parse(lowered: &str) -> Option<Vec<CType>> {
    let (_, list) = lowered.rsplit_once("__cs_list")?;
    let parameter = |text: &str| {
        let code: u32 = text.split_once('E')?.0.parse().ok()?;
        Some(CType { scalar: Scalar::from_code(code & 31)?, pointer: code & 32 != 0, size: code >> 6 })
    };
    list.split("Lj").skip(1).map(parameter).collect()
}
