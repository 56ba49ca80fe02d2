//! The generated half of a kernel: the types and functions that a skeleton calls.
//!
//! | name | what it is |
//! | --- | --- |
//! | `Inputs<V>`, `load<V>` | `V` neighbouring elements of each preloaded operand |
//! | `Given` | what the skeleton hands to the arithmetic: totals, or the operands that came through a tile |
//! | `Stage<n>` | the totals that need only totals of lower stages |
//! | `Outputs<V>`, `compute<V>`, `store<V>` | `V` neighbouring elements of each output |

use super::functions::Functions;
use super::parameters::{IndexedOperation, Parameters};
use super::scope::{Scope, axis_name, from_stored};
use crate::expr::{Reducer, Scatter};
use crate::plan::{Access, Id, Kernel, Kind, Plan, Schedule, Skeleton};
use foldhash::HashMap;
use std::fmt::Write;

pub(super) struct Body<'a> {
    pub(super) plan: &'a Plan,
    pub(super) kernel: &'a Kernel,
    schedule: &'a Schedule,
    pub(super) parameters: Parameters,
    pub(super) functions: Functions,
    pub(super) stages: usize,
}

impl<'a> Body<'a> {
    pub(super) fn new(plan: &'a Plan, kernel: &'a Kernel, schedule: &'a Schedule) -> Self {
        let (parameters, functions) = (Parameters::new(schedule.wide), Functions::default());
        Self { plan, kernel, schedule, parameters, functions, stages: 0 }
    }

    pub(super) fn generate(&mut self) -> String {
        let (mut given, mut inputs) = (HashMap::default(), HashMap::default());
        let mut code = self.inputs(&mut inputs);
        let totals = self.totals();
        code += &self.given(&totals, &mut given);
        inputs.extend(given.clone());
        for stage in 0..self.stages {
            let members: Vec<(usize, Id)> = totals
                .iter()
                .enumerate()
                .filter(|(_, total)| total.1 == stage)
                .map(|(n, total)| (n, total.0))
                .collect();
            code += &self.stage(stage, &members, inputs.clone());
        }
        code + &self.outputs(if self.kernel.writes_elements() { inputs } else { given })
    }

    pub(super) fn reducer_type(&self, reducer: &Reducer, operand: Id) -> String {
        format!("reduce::{}<{}>", reducer.device, self.plan.values[operand].dtype.name())
    }

    /// The address of a preloaded element.
    fn address(&mut self, load: Id) -> String {
        let value = &self.plan.values[load];
        let access = value.access().expect("only loads are preloaded");
        let source = self.parameters.source(access, value.dtype);
        format!("{source} + ({})", self.parameters.offset(&access.at, value.dtype.size(), axis_name))
    }

    fn inputs(&mut self, known: &mut HashMap<Id, String>) -> String {
        let (mut members, mut loads) = (String::new(), Vec::new());
        for (number, &id) in self.schedule.preloaded.iter().enumerate() {
            let dtype = self.plan.values[id].dtype;
            let moves = self.plan.values.free(id).contains(&self.kernel.lane_var());
            let (lanes, lane) = if moves { ("V", "k") } else { ("1", "0") };
            let _ = writeln!(members, "    Pack<{}, {lanes}> x{number};", dtype.stored_name());
            loads.push(format!("\n        load_pack<{lanes}>({}),", self.address(id)));
            known.insert(id, from_stored(format!("in.x{number}.lane[{lane}]"), dtype));
        }
        let loads = loads.concat();
        format!(
            "template <int V>\nstruct Inputs {{\n{members}}};\n\n\
             template <int V>\nDEVICE Inputs<V> load(const Params& p, const Index* at) {{\n    return {{{loads}\n    }};\n}}\n\n"
        )
    }

    /// Each total with its stage, which is one past that of any total it needs.
    fn totals(&mut self) -> Vec<(Id, usize)> {
        let values = &self.plan.values;
        let totals_under = |roots: Vec<Id>| {
            values.all(roots).into_iter().filter(|&id| matches!(values[id].kind, Kind::Total(_))).collect::<Vec<_>>()
        };
        let totals = totals_under(self.kernel.roots().collect());
        let mut rising = totals.clone();
        rising.sort_unstable();
        let mut stage_of: HashMap<Id, usize> = HashMap::default();
        for id in rising {
            let stage = totals_under(values[id].operands.to_vec()).iter().map(|inner| stage_of[inner] + 1).max();
            stage_of.insert(id, stage.unwrap_or(0));
        }
        self.stages = stage_of.values().map(|stage| stage + 1).max().unwrap_or(0);
        totals.into_iter().map(|id| (id, stage_of[&id])).collect()
    }

    fn given(&mut self, totals: &[(Id, usize)], known: &mut HashMap<Id, String>) -> String {
        let (mut members, mut rest) = (String::new(), String::new());
        for (number, &(id, _)) in totals.iter().enumerate() {
            let _ = writeln!(members, "    {} t{number};", self.plan.values[id].dtype.name());
            known.insert(id, format!("given.t{number}"));
        }
        if !totals.is_empty() {
            rest += "template <int NUMBER>\nstruct Stage;\n\n";
        }
        if let Skeleton::Tiles { crossed, .. } = &self.schedule.skeleton {
            let mut loads = Vec::new();
            for (number, &id) in crossed.iter().enumerate() {
                let dtype = self.plan.values[id].dtype;
                let _ = writeln!(members, "    {} x{number};", dtype.stored_name());
                loads.push(format!("*({})", self.address(id)));
                known.insert(id, from_stored(format!("given.x{number}"), dtype));
            }
            let loads = loads.join(", ");
            rest = format!(
                "DEVICE Given load_crossed(const Params& p, const Index* at) {{\n    return {{{loads}}};\n}}\n\n"
            );
        }
        format!("struct Given {{\n{members}}};\n\n{rest}")
    }

    fn stage(&mut self, stage: usize, totals: &[(usize, Id)], known: HashMap<Id, String>) -> String {
        let values = &self.plan.values;
        let reducers: Vec<String> = totals
            .iter()
            .map(|&(_, id)| match values[id].kind {
                Kind::Total(reducer) => self.reducer_type(reducer, values[id].operands[0]),
                _ => unreachable!("a stage holds totals"),
            })
            .collect();
        let each = |separator: &str, part: &mut dyn FnMut(&str, usize, Id) -> String| {
            totals
                .iter()
                .zip(&reducers)
                .map(|(&(n, id), reducer)| part(reducer, n, id))
                .collect::<Vec<_>>()
                .join(separator)
        };
        let members = each(" ", &mut |reducer, n, _| format!("{reducer}::State t{n};"));
        let identity = each(", ", &mut |reducer, _, _| format!("{reducer}::identity()"));
        let merged = each(", ", &mut |reducer, n, _| format!("{reducer}::merge(a.t{n}, b.t{n})"));
        let publish = each(" ", &mut |reducer, n, _| format!("given.t{n} = {reducer}::result(state.t{n});"));
        let mut scope = Scope::new(self, known);
        let lifted =
            each(", ", &mut |reducer, _, id| format!("{reducer}::lift({})", scope.values(&values[id].operands)));
        let statements = scope.code;
        format!(
            "template <>
struct Stage<{stage}> {{
    struct State {{ {members} }};
    static DEVICE State identity() {{ return {{{identity}}}; }}
    static DEVICE State merge(const State& a, const State& b) {{ return {{{merged}}}; }}
    static DEVICE void publish(const State& state, Given& given) {{ {publish} }}

    template <class In>
    static DEVICE State element(const Params& p, const Index* at, const In& in, const Given& given, int k) {{
{statements}        return {{{lifted}}};
    }}
}};

"
        )
    }

    fn outputs(&mut self, known: HashMap<Id, String>) -> String {
        let (values, outputs) = (&self.plan.values, &self.kernel.outputs);
        let (mut members, mut stores) = (String::new(), String::new());
        let mut scope = Scope::new(self, known);
        for (n, output) in outputs.iter().enumerate() {
            let value = scope.value(output.value);
            scope.line(&format!("out.y{n}.lane[k] = {value};"));
            let _ = writeln!(members, "    Pack<{}, V> y{n};", values[output.value].dtype.stored_name());
            if let Some(indexed) = output.indexed {
                let operation = match indexed.mode {
                    Scatter::Put => IndexedOperation::Put,
                    Scatter::Add => IndexedOperation::ScatterAdd,
                    Scatter::Count => IndexedOperation::Count,
                };
                let index = scope.checked_index(indexed.index, indexed.extent, operation);
                scope.line(&format!("out.index{n} = {index};"));
                let _ = writeln!(members, "    i64 index{n};");
            }
        }
        let statements = scope.code;
        for (n, output) in outputs.iter().enumerate() {
            let (to @ Access { at, .. }, dtype) = (&output.to, values[output.value].dtype);
            let destination = self.parameters.destination(to, dtype);
            let address = format!("{destination} + ({})", self.parameters.offset(at, dtype.size(), axis_name));
            let _ = match output.indexed {
                None => writeln!(stores, "    store_pack({address}, out.y{n});"),
                Some(indexed) => {
                    let stride = self.parameters.number("stride", indexed.stride / dtype.size() as i64);
                    let (write, value) = match indexed.mode {
                        Scatter::Put => ("store_pack", format!("out.y{n}")),
                        Scatter::Add | Scatter::Count => ("atomic::add", format!("out.y{n}.lane[0]")),
                    };
                    writeln!(
                        stores,
                        "    if (out.index{n} >= 0) {write}({address} + out.index{n} * {stride}, {value});"
                    )
                }
            };
        }
        format!(
            "template <int V>
struct Outputs {{
{members}}};

template <int V, class In>
DEVICE Outputs<V> compute(const Params& p, const Index* at, const In& in, const Given& given) {{
    Outputs<V> out;
#pragma unroll
    for (int k = 0; k < V; k++) {{
{statements}    }}
    return out;
}}

template <int V>
DEVICE void store(const Params& p, const Index* at, const Outputs<V>& out) {{
{stores}}}
"
        )
    }
}
