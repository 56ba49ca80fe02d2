//! From a planned kernel to CUDA C. The loops are hand-written, in `device/`; generated code fills in what one element does.

mod body;
mod functions;
mod parameters;
mod scope;
mod source;
mod stages;

pub(crate) use parameters::IndexedOperation;
pub(crate) use source::Source;

use crate::dispatch::{Arguments, Dispatch, Geometry, Place};
use crate::plan::{Kernel, Packing, Plan, Schedule, Skeleton, count};
use body::Body;

macro_rules! device {
    ($name:literal) => {
        include_str!(concat!("device/", $name, ".cuh"))
    };
}

/// The launches of a kernel: two of the same code if it is a split reduction.
pub(crate) fn render(plan: &Plan, kernel: &Kernel, schedule: &Schedule) -> Vec<Dispatch> {
    let mut body = Body::new(plan, kernel, schedule);
    let code = body.generate();
    let Body { mut parameters, functions, stages, .. } = body;

    let mut extents: Vec<usize> = kernel.kept.iter().chain(&kernel.reduced).map(|var| var.extent).collect();
    let mut constants = vec![
        ("RANK", extents.len()),
        ("KEPT", kernel.kept.len()),
        ("LANES", schedule.lanes),
        ("UNROLL", schedule.unroll),
        ("THREADS", schedule.threads),
        ("BLOCKS", schedule.blocks.unwrap_or(0)),
    ];
    let (ragged, last) = (schedule.packing == Packing::Ragged, extents.len() - 1);
    constants.extend([("RAGGED", ragged.into()), ("FLAT", (schedule.packing == Packing::Flat).into())]);
    parameters.index("rows", count(&kernel.kept) as i64);
    parameters.index("length", count(&kernel.reduced) as i64);
    parameters.index("width", kernel.lane_var().extent as i64);
    if stages > 0 {
        constants.extend([("STAGES", stages), ("WRITES_ELEMENTS", kernel.writes_elements().into())]);
        constants.push(("SERIAL", plan.facts.serial.into()));
    }
    let (entry, skeleton, split): (_, &[&str], _) = match &schedule.skeleton {
        Skeleton::Map | Skeleton::Strips => {
            let strips = matches!(schedule.skeleton, Skeleton::Strips);
            if ragged {
                extents[last] = schedule.ragged_packs(extents[last]);
            }
            if strips {
                parameters.index("height", extents[last - 1] as i64);
                extents[last - 1] = extents[last - 1].div_ceil(schedule.unroll);
            }
            let packs = extents.iter().product::<usize>() / if ragged { 1 } else { schedule.lanes };
            parameters.index("packs", packs as i64);
            if strips { ("strips", &[device!("strips")], None) } else { ("map", &[device!("map")], None) }
        }
        &Skeleton::Bins { used, capacity } => {
            constants.push(("CAPACITY", capacity));
            parameters.index("bins", used as i64);
            ("binned", &[device!("bins")], None)
        }
        &Skeleton::Tiles { across, height, width, .. } => {
            constants.extend([("ACROSS", across.axis.into()), ("HEIGHT", height), ("WIDTH", width)]);
            parameters.index("height", across.extent as i64);
            extents[usize::from(across.axis)] = across.extent.div_ceil(height);
            extents[last] = extents[last].div_ceil(width);
            ("tiles", &[device!("tiles")], None)
        }
        Skeleton::Rows(split) => {
            ("rows", &[device!("across_row"), device!("accumulate"), device!("split"), device!("rows")], Some(split))
        }
        Skeleton::Columns(split) => {
            ("columns", &[device!("accumulate"), device!("split"), device!("columns")], Some(split))
        }
        Skeleton::Resident { .. } => {
            ("resident", &[device!("across_row"), device!("accumulate"), device!("resident")], None)
        }
        Skeleton::Passes => ("passes", &[device!("across_row"), device!("accumulate"), device!("passes")], None),
    };
    parameters.axes(&extents);

    let mut launches: Vec<(Geometry, Arguments)> = Vec::new();
    if let Some(split) = split {
        parameters.index("span", split.span as i64);
        parameters.arguments.number("i32 parts", schedule.geometry.grid[1] as i32);
        let mut launch = |geometry, from: Option<Place>, to: Option<Place>| {
            let mut arguments = parameters.arguments.clone();
            arguments.read("const void* partials_in", from.map(Into::into));
            arguments.write("void* partials_out", to.map(Into::into));
            launches.push((geometry, arguments));
        };
        launch(schedule.geometry, None, split.partials.map(|(place, _)| place));
        if let Some((place, combine)) = split.partials {
            launch(combine, Some(place), None);
        }
    } else {
        launches.push((schedule.geometry, parameters.arguments));
    }

    let (index, unsigned) = if schedule.wide { ("i64", "u64") } else { ("i32", "u32") };
    let constants: Vec<String> = constants.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let mut source = Source::new(plan.values.all(kernel.roots()).into_iter().map(|id| plan.values[id].dtype));
    source.push(&format!(
        "typedef {index} Index;\ntypedef {unsigned} Unsigned;\nconstexpr int {};\n",
        constants.join(", ")
    ));
    for part in [device!("space"), &launches[0].1.declaration(), functions.code(), &code] {
        source.push(part);
    }
    skeleton.iter().for_each(|part| source.push(part));
    let source = source.finish();
    launches
        .into_iter()
        .map(|(geometry, arguments)| Dispatch { entry, source: source.clone(), geometry, arguments })
        .collect()
}

/// The kernel that starts a bad-index flag, whose parameters are `fan_in` flags to read and one to write.
pub(crate) fn merge_flags_source(fan_in: usize) -> String {
    let mut source = Source::new([]);
    source.push(&format!("constexpr int FAN_IN = {fan_in};\n"));
    source.push(device!("merge_flags"));
    source.finish()
}
