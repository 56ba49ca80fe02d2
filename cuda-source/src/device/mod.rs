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
    /// Device code launches kernels or calls the runtime API. The options then make it relocatable, and it must be
    /// linked with the toolkit's device runtime.
    pub needs_device_runtime: bool,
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
    let calls = runtime_calls(&selection);
    let (source, missing) = write::write(unit, &selection, &required, !calls.is_empty());
    // The driver itself provides the functions for graphs and for dependent launches, but NVRTC 12 declares them only
    // for relocatable code.
    let is_in_library = |call: &&str| {
        !["cudaGraph", "cudaGetCurrentGraph", "cudaGrid", "cudaTrigger"].iter().any(|start| call.starts_with(start))
    };
    let needs_device_runtime =
        !settings.is_linked && calls.iter().any(|call| is_in_library(call) || target.version < 13_000);

    let mut options = settings.others.clone();
    // What stays without `__device__` is a constant, a `constexpr` function or a lambda.
    options.retain(|option| {
        !matches!(option.trim_matches([' ', '-']), "default-device" | "device-as-default-execution-space")
    });
    options.push("--device-as-default-execution-space".into());
    options.extend(needs_device_runtime.then(|| "--relocatable-device-code=true".into()));
    Ok(DeviceCode { source, options, kernels, missing, needs_device_runtime })
}

/// The functions of the runtime API that device code calls, with `<<<` for a launch.
fn runtime_calls<'a>(selection: &Selection<'_, '_, 'a>) -> Vec<&'a str> {
    const STARTS: &str = "<<< cudaDeviceGet cudaDeviceSync cudaEvent cudaFree cudaFuncGet cudaGet cudaGraph cudaGrid \
        cudaLaunch cudaMalloc cudaMemcpy cudaMemset cudaOccupancy cudaPeek cudaStream cudaTrigger";
    let outline = selection.outline;
    let is_call = |&at: &usize| outline.text(at) == "<<<" || outline.text(at + 1) == "(";
    let called = (0..outline.tokens.len()).filter(|&at| selection.kept[at]).filter(is_call).map(|at| outline.text(at));
    let is_runtime = |name: &&str| STARTS.split_whitespace().any(|start| name.starts_with(start));
    called
        .filter(|name| name.starts_with(['c', '<']) && !selection.usable.contains_key(name))
        .filter(is_runtime)
        .collect()
}
