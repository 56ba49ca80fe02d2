//! From a planned kernel to CUDA C. The loops are hand-written, in `device/`; generated code fills in what one element does.

mod body;
mod functions;
mod inputs;
mod lines;
mod loops;
mod outputs;
mod pairs;
mod parameters;
mod scope;
mod source;
mod stages;
pub(crate) mod sweep;

pub(crate) use lines::render_lines;
pub(crate) use source::Source;

use crate::dispatch::{Arguments, Dispatch, Geometry, Place};
use crate::plan::{Kernel, Packing, Schedule, Skeleton, Table, count};
use body::Body;

macro_rules! device {
    ($($name:literal),*) => {
        &[$(include_str!(concat!("device/", $name, ".cuh"))),*]
    };
}

/// How a generated source ends. What comes before defines `run`.
const ENTRY: &str = "extern \"C\" __global__";

/// The launches of a kernel: two of the same code if it is a split reduction, which then needs `partials`.
pub(crate) fn render(kernel: &Kernel, schedule: &Schedule, partials: Option<Place>) -> Vec<Dispatch> {
    let mut body = Body::new(kernel, schedule);
    let code = body.generate();
    let Body { mut parameters, functions, stages, .. } = body;

    let (loads, split) = (&schedule.loads, schedule.skeleton.split());
    let mut extents: Vec<usize> = kernel.kept.iter().chain(&kernel.reduced).map(|var| var.extent).collect();
    let (ragged, last) = (loads.packing == Packing::Ragged, extents.len() - 1);
    let mut constants = vec![
        ("RANK", extents.len()),
        ("KEPT", kernel.kept.len()),
        ("LANES", loads.lanes),
        ("UNROLL", loads.unroll),
        ("THREADS", schedule.skeleton.threads()),
        ("RAGGED", ragged.into()),
        ("FLAT", (loads.packing == Packing::Flat).into()),
    ];
    if matches!(schedule.skeleton, Skeleton::Columns { .. } | Skeleton::Cross { .. }) {
        constants.push(("ODD_PAIRS", (loads.lanes == 2 && count(&kernel.kept) % 2 == 1).into()));
    }
    parameters.index("rows", count(&kernel.kept) as i64);
    parameters.index("length", count(&kernel.reduced) as i64);
    parameters.index("width", kernel.lane_var().extent as i64);
    if stages > 0 {
        constants.extend([("STAGES", stages), ("WRITES_ELEMENTS", kernel.writes_elements().into())]);
        constants.push(("SERIAL", split.is_some_and(|split| split.is_serial).into()));
    }
    let mut blocks = None;
    let cross: Vec<&str>;
    let (entry, skeleton): (_, &[&str]) = match schedule.skeleton {
        Skeleton::Map { .. } | Skeleton::Strips | Skeleton::Loop { .. } => {
            let strips = matches!(schedule.skeleton, Skeleton::Strips);
            if ragged {
                extents[last] = loads.ragged_packs(extents[last]);
            }
            if strips {
                parameters.index("height", extents[last - 1] as i64);
                extents[last - 1] = extents[last - 1].div_ceil(loads.unroll);
            }
            let packs = extents.iter().product::<usize>() / if ragged { 1 } else { loads.lanes };
            parameters.index("packs", packs as i64);
            match schedule.skeleton {
                Skeleton::Strips => ("strips", device!("strips")),
                Skeleton::Loop { .. } => ("loop", device!("map")),
                _ => ("map", device!("map")),
            }
        }
        Skeleton::Tiles { across, height, width, blocks: wanted, .. } => {
            constants.extend([("ACROSS", across.axis.into()), ("HEIGHT", height), ("WIDTH", width)]);
            parameters.index("height", across.extent as i64);
            extents[usize::from(across.axis)] = across.extent.div_ceil(height);
            extents[last] = extents[last].div_ceil(width);
            blocks = wanted;
            ("tiles", device!("tiles"))
        }
        Skeleton::Scatter { table, span, combines_runs } => {
            let (is_dense, slots, capacity) = match table {
                Table::Dense { used, capacity } => (true, used, capacity),
                Table::Hashed { capacity } => (false, capacity, capacity),
            };
            constants.extend([
                ("DENSE", is_dense.into()),
                ("CAPACITY", capacity),
                ("COMBINES_RUNS", combines_runs.into()),
            ]);
            parameters.index("slots", slots as i64);
            parameters.index("span", span as i64);
            (if is_dense { "binned" } else { "scatter" }, device!("scatter"))
        }
        Skeleton::ScatterStrips { down, height } => {
            constants.push(("DOWN", down.axis.into()));
            extents[usize::from(down.axis)] = down.extent.div_ceil(height);
            parameters.index("height", down.extent as i64);
            parameters.index("span", height as i64);
            parameters.index("strips", extents.iter().product::<usize>() as i64);
            ("scatter_strips", device!("scatter_strips"))
        }
        Skeleton::Rows(_) => ("rows", device!("across_row", "accumulate", "split", "rows")),
        Skeleton::Columns { blocks: wanted, .. } => {
            blocks = wanted;
            ("columns", device!("accumulate", "split", "columns"))
        }
        Skeleton::Cross { row_partials, .. } => {
            parameters.arguments.write("void* row_partials", Some(row_partials.into()));
            const COLUMNS: &str = concat!("namespace of_columns {\n\n", include_str!("device/columns.cuh"), "\n}\n");
            cross = [device!("across_row", "accumulate", "split"), &[COLUMNS][..], device!("cross")].concat();
            ("cross", &cross)
        }
        Skeleton::Resident { .. } => ("resident", device!("across_row", "accumulate", "resident")),
        Skeleton::Passes { .. } => ("passes", device!("across_row", "accumulate", "passes")),
        Skeleton::Pairs(ref pairs) => {
            let ([across, tall], [rows, columns]) = (schedule.geometry.block, pairs.share);
            constants.extend([
                ("DOWN", pairs.down.axis.into()),
                ("ACROSS", across),
                ("ROWS", rows),
                ("COLUMNS", columns),
            ]);
            let [left, right] = pairs.along_terms.map(usize::from);
            constants.extend([("STEP", pairs.step), ("LEFT_ALONG_TERMS", left), ("RIGHT_ALONG_TERMS", right)]);
            let mut tiles = extents.clone();
            tiles[usize::from(pairs.down.axis)] = pairs.down.extent.div_ceil(tall * rows);
            tiles[last] = tiles[last].div_ceil(across * columns);
            parameters.axes("tiles", &tiles);
            parameters.index("terms", pairs.term.extent as i64);
            blocks = Some(pairs.blocks);
            match split {
                Some(_) => ("pairs", device!("across_row", "split", "pairs", "pairs_reduced")),
                None => ("pairs", device!("pairs", "pairs_stored")),
            }
        }
    };
    constants.push(("BLOCKS", blocks.unwrap_or(0)));
    parameters.axes("axes", &extents);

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
        if split.given.is_none() {
            launch(schedule.geometry, None, partials);
        }
        if let Some((_, combine)) = split.partials {
            launch(combine, partials, None);
        }
    } else {
        launches.push((schedule.geometry, parameters.arguments));
    }

    let (index, unsigned) = if schedule.wide { ("i64", "u64") } else { ("i32", "u32") };
    let constants: Vec<String> = constants.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let mut source = Source::new(kernel.values.all(kernel.roots()).into_iter().map(|id| kernel.values[id].dtype));
    source.push(&format!(
        "typedef {index} Index;\ntypedef {unsigned} Unsigned;\nconstexpr int {};\n",
        constants.join(", ")
    ));
    let (space, declaration) = (include_str!("device/space.cuh"), launches[0].1.declaration());
    [space, &declaration, functions.code(), &code].iter().chain(skeleton).for_each(|part| source.push(part));
    let bounds = if blocks.is_some() { "THREADS, BLOCKS" } else { "THREADS" };
    source.push(&format!("{ENTRY} void __launch_bounds__({bounds}) {entry}(const Params p) {{ run(p); }}\n"));
    let source = source.finish();
    launches
        .into_iter()
        .map(|(geometry, arguments)| Dispatch { entry, source: source.clone(), geometry, arguments })
        .collect()
}

/// A source from [`render`], changed to run up to `capacity` merged launches as one.
pub(crate) fn merged(source: &str, capacity: usize) -> String {
    let (code, entry) = source.split_at(source.rfind(ENTRY).expect("a generated source ends with its entry"));
    let (batch, entry) = (include_str!("device/batch.cuh"), entry.replace("const Params", "const Batch"));
    format!("{code}constexpr int BATCH = {capacity};\n\n{batch}\n{entry}")
}

/// A source from [`render`] with one more parameter, the address of a `bool`. The kernel runs only if that is true.
pub(crate) fn guarded(source: &str) -> String {
    let (code, entry) = source.split_at(source.rfind(ENTRY).expect("a generated source ends with its entry"));
    format!("{code}{}\n{}", include_str!("device/guard.cuh"), entry.replace("const Params", "const Guarded"))
}

/// The kernel that starts a bad-index flag, whose parameters are `fan_in` flags to read and one to write.
pub(crate) fn merge_flags_source(fan_in: usize) -> String {
    let mut source = Source::new([]);
    source.push(&format!("constexpr int FAN_IN = {fan_in};\n"));
    source.push(include_str!("device/merge_flags.cuh"));
    source.finish()
}

/// The kernel that ends a loop with a condition.
pub(crate) fn loop_limit_source(arguments: &Arguments) -> String {
    let mut source = Source::new([]);
    source.push(&arguments.declaration());
    source.push(include_str!("device/loop_limit.cuh"));
    source.finish()
}
