//! A kernel that keeps lines in registers through several algorithms. Each section of elementwise work between them is
//! generated as a kernel's body is, in a namespace of its own.

use super::body::{Body, Known};
use super::functions::Functions;
use super::parameters::Parameters;
use super::scope::Scope;
use super::stages::Stages;
use super::{ENTRY, Source};
use crate::dispatch::{Dispatch, Geometry};
use crate::plan::{LineKernel, LineSchedule, Section};
use std::fmt::Write;

pub(crate) fn render_lines(kernel: &LineKernel, schedule: &LineSchedule) -> Dispatch {
    let is_wide = schedule.sections.iter().any(|section| section.wide);
    let (mut parameters, mut functions, mut code) = (Parameters::new(is_wide), Functions::default(), String::new());
    for (number, (section, own)) in kernel.sections.iter().zip(&schedule.sections).enumerate() {
        let step = kernel.steps.get(number);
        let mut body = Body { parameters, functions, ..Body::new(&section.kernel, own) };
        let _ = write!(
            code,
            "namespace link{number} {{\n\n{}\n{}\n}}\n\n\
             template <>\nstruct Chain<{number}> {{\n    typedef link{number}::Section Section;\n    {}\n}};\n\n",
            body.section(section, step.is_none(), kernel),
            step.map_or("", |step| &step.definition),
            step.map_or(String::new(), |_| format!("typedef link{number}::Step Step;")),
        );
        (parameters, functions) = (body.parameters, body.functions);
    }

    let (extents, partial_totals) = (kernel.teams(), kernel.partial_totals.as_ref());
    let (lines, last) = (extents.iter().product::<usize>(), kernel.last().kernel.lane_var());
    let folded = partial_totals.and_then(|partial_totals| partial_totals.axis);
    parameters.index("lines", lines as i64);
    parameters.index("start", kernel.crop.unwrap_or(0) as i64);
    parameters.index("length", last.extent as i64);
    parameters.index("folded", folded.map_or(1, |(axis, _)| kernel.batch[axis].extent) as i64);
    parameters.axes("axes", &extents);
    let mut rolls = String::new();
    for (axis, first) in kernel.rolls.iter().enumerate().filter_map(|(axis, first)| Some((axis, (*first)?))) {
        let (at, extent) = (format!("at[{axis}]"), extents.get(axis).unwrap_or(&last.extent));
        parameters.index(&format!("first{axis}"), first as i64);
        parameters.index(&format!("period{axis}"), *extent as i64);
        let _ = writeln!(rolls, "    {at} += ({at} < p.first{axis} ? p.period{axis} : 0) - p.first{axis};");
    }
    let _ = writeln!(code, "DEVICE void roll(const Params& p, Index* at) {{\n{rolls}}}");
    let (team, exchanged) = (kernel.steps[0].team, kernel.steps[0].exchanged);
    let constants = [
        ("RANK", extents.len() + 1),
        ("STEPS", kernel.steps.len()),
        ("TEAM", team),
        ("LINES", schedule.lines),
        ("LOADS_ACROSS", kernel.across[0].into()),
        ("STORES_ACROSS", kernel.across[1].into()),
        ("PITCH", schedule.pitch),
        ("PIECES", schedule.pieces),
        ("PIECE_BYTES", exchanged.size() / schedule.pieces),
        ("CROPPED", kernel.crop.is_some().into()),
        ("FOLDED", folded.map_or(extents.len(), |(axis, _)| axis)),
        ("FOLDS_LINE", partial_totals.is_some_and(|partial_totals| partial_totals.takes_line).into()),
        ("BLOCKS", schedule.blocks),
    ];

    let dtypes = kernel.sections.iter().flat_map(|Section { kernel, .. }| {
        kernel.values.all(kernel.roots()).into_iter().map(|id| kernel.values[id].dtype)
    });
    let mut source = Source::new(dtypes.chain([exchanged]));
    let (index, unsigned) = if is_wide { ("i64", "u64") } else { ("i32", "u32") };
    let constants = constants.map(|(name, value)| format!("{name} = {value}")).join(", ");
    source.push(&format!("typedef {index} Index;\ntypedef {unsigned} Unsigned;\nconstexpr int {constants};\n"));
    source.push(include_str!("device/space.cuh"));
    source.push(&parameters.arguments.declaration());
    source.push(functions.code());
    source.push(include_str!("device/team.cuh"));
    for (number, step) in kernel.steps.iter().enumerate() {
        if kernel.steps[..number].iter().all(|earlier| earlier.header != step.header) {
            source.push(step.header);
        }
    }
    source.push(&format!("template <int K>\nstruct Chain;\n\n{code}"));
    source.push(include_str!("device/lines.cuh"));
    source.push(&format!("{ENTRY} void __launch_bounds__(LINES * TEAM, BLOCKS) lines(const Params p) {{ run(p); }}\n"));
    let geometry = Geometry::linear(lines.div_ceil(schedule.lines), schedule.lines * team);
    Dispatch { entry: "lines", source: source.finish(), geometry, arguments: parameters.arguments }
}

impl Body<'_> {
    /// The struct `Section`, after the code that it calls. Only the last one stores.
    fn section(&mut self, section: &Section, is_last: bool, whole: &LineKernel) -> String {
        let (values, lanes, mut known) = (&self.kernel.values, self.schedule.loads.lanes, Known::default());
        let inputs = self.inputs(&Stages(Vec::new()), &mut known);
        known.extend(section.held.map(|held| (held, "given.held.lane[k]".into())));
        let held = section.held.map_or(String::new(), |id| format!("Pack<{}, {lanes}> held;", values[id].dtype.name()));
        let (outputs, members) = if is_last { self.last_outputs(known, whole) } else { self.handed_on(known) };
        format!(
            "{inputs}struct Given {{ {held} }};

{outputs}
struct Section {{
    static constexpr int LANES = {lanes};
    typedef Inputs<LANES> In;
    typedef Outputs<LANES> Out;
    typedef Given Handed;
    static DEVICE void fetch(const Params& p, const Index* at, In& in) {{ load<LANES>(p, at, in); }}
    static DEVICE Out work(const Params& p, const Index* at, const In& in, const Given& given) {{
        return compute<LANES>(p, at, in, given);
    }}
{members}}};
"
        )
    }

    /// `compute` for a section whose one value goes into a step.
    fn handed_on(&mut self, known: Known) -> (String, String) {
        let value = self.kernel.outputs[0].value;
        let name = self.kernel.values[value].dtype.name();
        let statements = Scope::new(self, known).for_lanes(|scope| {
            let value = scope.value(value);
            scope.assign("out.lane[k]", &value);
        });
        let signature = "compute(const Params& p, const Index* at, const In& in, const Given& given)";
        let outputs = format!("template <int V>\nusing Outputs = Pack<{name}, V>;\n");
        let body = format!("    Outputs<V> out;\n{statements}    return out;\n");
        (format!("{outputs}\ntemplate <int V, class In>\nDEVICE Outputs<V> {signature} {{\n{body}}}\n"), String::new())
    }

    /// `compute` and `store`, and the members with which the skeleton stores or reduces.
    fn last_outputs(&mut self, known: Known, whole: &LineKernel) -> (String, String) {
        let mut members = format!(
            "    static constexpr bool FOLDS = {};\n    \
             static DEVICE void put(const Params& p, const Index* at, const Out& out) {{ store<LANES>(p, at, out); }}\n",
            whole.partial_totals.is_some()
        );
        if let Some(partial_totals) = &whole.partial_totals {
            let (mut identity, mut merged) = (Vec::new(), Vec::new());
            for (n, (reducer, output)) in partial_totals.reducers.iter().zip(&self.kernel.outputs).enumerate() {
                let reducer = self.reducer_type(reducer, output.value);
                identity.push(format!("{{{{{reducer}::identity()}}}}"));
                merged.push(format!("{{{{{reducer}::merge(a.y{n}.lane[0], b.y{n}.lane[0])}}}}"));
            }
            let _ = write!(
                members,
                "    static DEVICE Out identity() {{ return {{{}}}; }}\n    \
                 static DEVICE Out merge(const Out& a, const Out& b) {{ return {{{}}}; }}\n",
                identity.join(", "),
                merged.join(", ")
            );
        }
        (self.outputs(known), members)
    }
}
