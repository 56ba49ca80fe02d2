//! The device code of a file that was written for nvcc.
//!
//! The file and the user's headers are preprocessed and split into declarations. Those that kernels need are written out
//! again as they were, on their own lines.

mod instances;
pub(crate) mod libraries;
mod select;
mod write;

use crate::declarations::Outline;
use crate::standard::names;
use crate::target::{Settings, Target};
use crate::tokens::spell;
use select::Selection;
use typed_arena::Arena;

/// What [`device_code`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct DeviceCode {
    /// A source that includes none of the user's headers.
    pub source: String,
    /// The options to compile it with.
    pub options: Vec<String>,
    /// The kernels that have a name of their own, and the template instances that host code names.
    pub kernels: Vec<String>,
    /// The headers that were neither found nor known.
    pub missing: Vec<String>,
    /// Whether device code launches kernels.
    pub launches: bool,
}

/// Drops the host code of `source`.
///
/// # Errors
///
/// A message in the compiler's form, if the source cannot be preprocessed.
pub fn device_code(source: &str, target: &Target) -> Result<DeviceCode, String> {
    let (arena, settings) = (Arena::new(), Settings::new(target));
    let (unit, mut required) = settings.preprocess(&arena, source, target, names::NVCC)?;
    let unit = &unit;
    let outline = Outline::new(&unit.tokens);
    let mut selection = Selection::new(&outline, settings.is_linked);
    let instances = instances::find(&selection);
    required.extend(instances.iter().flatten());
    selection.require(&required);

    let mut kernels = outline.plain_kernels();
    kernels.extend(instances.iter().map(spell));
    let launches = unit.tokens.iter().zip(&selection.kept).any(|(token, &is_kept)| is_kept && token.text == "<<<");
    let (source, missing) = write::write(unit, &selection, &required);
    // What stays without `__device__` is a constant, a `constexpr` function or a lambda.
    let options = [&settings.others[..], &["--device-as-default-execution-space".into()]].concat();
    Ok(DeviceCode { source, options, kernels, missing, launches })
}
