//! From a planned kernel to CUDA C. The loops are hand-written, in `device/`; generated code fills in what one element does.

mod body;
mod functions;
mod parameters;
mod scope;
mod source;

pub(crate) use parameters::IndexedOperation;
pub(crate) use source::Source;

use crate::dispatch::{Arguments, Dispatch, Geometry, Place};
use crate::plan::{Kernel, Plan, Schedule, Skeleton};
use body::Body;

/// The launches of a kernel: two of the same code if it is a split reduction.
pub(crate) fn render(plan: &Plan, kernel: &Kernel, schedule: &Schedule) -> Vec<Dispatch> {
    let mut body = Body::new(plan, kernel, schedule);
    let code = body.generate();
    let Body { mut parameters, functions, stages, .. } = body;

    let count = |vars: &[crate::plan::Var]| vars.iter().map(|var| var.extent).product::<usize>();
    let mut extents: Vec<usize> = kernel.kept.iter().chain(&kernel.reduced).map(|var| var.extent).collect();
    let mut constants = vec![
        ("RANK", extents.len()),
        ("KEPT", kernel.kept.len()),
        ("LANES", schedule.lanes),
        ("UNROLL", schedule.unroll),
        ("THREADS", schedule.threads),
    ];
    parameters.index("rows", count(&kernel.kept) as i64);
    parameters.index("length", count(&kernel.reduced) as i64);
    const ACROSS_ROW: &str = include_str!("device/across_row.cuh");
    const ACCUMULATE: &str = include_str!("device/accumulate.cuh");
    let (entry, skeleton, split): (_, &[&str], _) = match &schedule.skeleton {
        Skeleton::Map => ("map", &[include_str!("device/map.cuh")], None),
        Skeleton::Strips => {
            let down = extents.len() - 2;
            parameters.index("height", extents[down] as i64);
            extents[down] = extents[down].div_ceil(schedule.unroll);
            parameters.index("strip_elements", extents.iter().product::<usize>() as i64);
            ("strips", &[include_str!("device/strips.cuh")], None)
        }
        Skeleton::Tiles { across, side, .. } => {
            constants.extend([("ACROSS", across.axis.into()), ("SIDE", *side)]);
            for (name, var) in [("height", *across), ("width", kernel.lane_var())] {
                parameters.index(name, var.extent as i64);
                extents[usize::from(var.axis)] = var.extent.div_ceil(*side);
            }
            ("tiles", &[include_str!("device/tiles.cuh")], None)
        }
        Skeleton::Rows(split) => ("rows", &[ACROSS_ROW, ACCUMULATE, include_str!("device/rows.cuh")], Some(split)),
        Skeleton::Columns(split) => ("columns", &[ACCUMULATE, include_str!("device/columns.cuh")], Some(split)),
        Skeleton::Resident => {
            constants.extend([("STAGES", stages), ("WRITES_ELEMENTS", kernel.writes_elements().into())]);
            ("resident", &[ACROSS_ROW, include_str!("device/resident.cuh")], None)
        }
    };
    parameters.axes(&extents);

    let mut launches: Vec<(Geometry, Arguments)> = Vec::new();
    if let Some(split) = split {
        constants.push(("SERIAL", plan.facts.serial.into()));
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
    for part in [include_str!("device/space.cuh"), &launches[0].1.declaration(), functions.code(), &code] {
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
    source.push(include_str!("device/merge_flags.cuh"));
    source.finish()
}
