//! The generated half of a kernel: the types and functions that a skeleton calls.
//!
//! | name | what it is |
//! | --- | --- |
//! | `Inputs<V>`, `load<V>` | `V` neighbouring elements of each preloaded operand |
//! | `load_late<V>` | in a resident kernel, loads those that no total needs |
//! | `Given` | what the skeleton hands to the arithmetic: totals, or the operands that came through a tile |
//! | `Stage<n>` | the totals that need only totals of lower stages |
//! | `Outputs<V>`, `compute<V>`, `store<V>` | `V` neighbouring elements of each output |
//! | `settle` | turns a pack's number in its row into a place; see `ragged.cuh` |

use super::functions::Functions;
use super::parameters::{IndexedOperation, Parameters};
use super::scope::{Scope, axis_name, from_stored};
use super::stages::Stages;
use crate::dtype::DType;
use crate::expr::{Reducer, Scatter};
use crate::plan::{Access, INDEX_ROOM, Id, Kernel, Packing, Plan, Schedule, Skeleton, Var};
use foldhash::HashMap;
use std::fmt::Write;

/// How far apart a stencil's loads may be, in rows or columns, for the distance to be built into its kernel.
const NEAR: i64 = 4;

pub(super) struct Body<'a> {
    pub(super) plan: &'a Plan,
    pub(super) kernel: &'a Kernel,
    pub(super) schedule: &'a Schedule,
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
        let stages = Stages::of(self.plan, self.kernel, self.schedule);
        self.stages = stages.0.len();
        let (mut given, mut known) = (HashMap::default(), HashMap::default());
        let mut code = self.inputs(&stages, &mut known) + &self.given(&stages, &mut given);
        known.extend(given.clone());
        for (number, stage) in stages.0.iter().enumerate() {
            code += &self.stage(number, stage, &mut known, &mut given);
        }
        code + &self.outputs(if self.kernel.writes_elements() { known } else { given }) + &self.settle()
    }

    pub(super) fn reducer_type(&self, reducer: &Reducer, operand: Id) -> String {
        format!("reduce::{}<{}>", reducer.device, self.plan.values[operand].dtype.name())
    }

    /// The address of a preloaded element.
    fn address(&mut self, load: Id) -> String {
        let value = &self.plan.values[load];
        let access = value.access().expect("only loads are preloaded");
        let (base, rows, columns) = self.neighbour(access, value.dtype).unwrap_or((access, 0, 0));
        let down = self.kernel.kept.len().wrapping_sub(2);
        let name = |var: Var| match axis_name(var)? {
            name if rows != 0 && usize::from(var.axis) == down => Some(format!("({name} + {rows})")),
            name => Some(name),
        };
        let (source, offset) =
            (self.parameters.source(base, value.dtype), self.parameters.offset(&access.at, value.dtype.size(), name));
        if columns == 0 { format!("{source} + ({offset})") } else { format!("{source} + ({offset}) + {columns}") }
    }

    /// In strips, the first load that `access` is a few rows and columns from, and how many. With those built in, the
    /// compiler sees which loads of a thread are the same.
    fn neighbour(&self, access: &Access, dtype: DType) -> Option<(&'a Access, i64, i64)> {
        let (Skeleton::Strips, &[.., down, _]) = (&self.schedule.skeleton, &self.kernel.kept[..]) else { return None };
        let (row, size, values) = (access.at.stride(down), dtype.size() as i64, &self.plan.values);
        // The rows are added to a 32-bit index, which has only so much room past the end.
        if !self.schedule.wide && row.abs() * NEAR / size >= INDEX_ROOM {
            return None;
        }
        let alike = self.schedule.preloaded.iter().filter(|&&id| values[id].dtype == dtype);
        alike.filter_map(|&id| values[id].access()).find_map(|base| {
            let apart = access.at.offset - base.at.offset;
            let rows = (-NEAR..=NEAR).min_by_key(|rows| ((apart - rows * row).abs(), rows.abs()))?;
            let rest = apart - rows * row;
            let in_step = base.place == access.place && base.at.terms() == access.at.terms();
            (in_step && rest % size == 0 && (rest / size).abs() <= NEAR).then_some((base, rows, rest / size))
        })
    }

    fn inputs(&mut self, stages: &Stages, known: &mut HashMap<Id, String>) -> String {
        let (mut members, mut loads, mut late_loads) = (String::new(), String::new(), String::new());
        let late = if let Skeleton::Resident { late } = &self.schedule.skeleton { Some(late) } else { None };
        for (number, &id) in self.schedule.preloaded.iter().enumerate() {
            let (value, address) = (&self.plan.values[id], self.address(id));
            let along = self.kernel.lane_var();
            let stride = value.affine().map_or(0, |at| at.stride(along));
            let bytes = self.schedule.lanes * value.dtype.size();
            let is_misaligned = self.schedule.lanes > 1
                && value.access().is_some_and(|access| !self.plan.is_aligned(access, along, bytes));
            let (lanes, lane, load) = match self.schedule.packing {
                _ if stride == 0 => ("1", "0", "load_pack"),
                Packing::Ragged if stride < 0 => ("V", "k", "ragged::load_backwards"),
                Packing::Ragged => ("V", "k", "ragged::load"),
                Packing::Aligned if is_misaligned => ("V", "k", "load_each"),
                _ => ("V", "k", "load_pack"),
            };
            let _ = writeln!(members, "    Pack<{}, {lanes}> x{number};", value.dtype.stored_name());
            let code = if late.is_some_and(|late| late.contains(&id)) { &mut late_loads } else { &mut loads };
            let _ = writeln!(code, "    in.x{number} = {load}<{lanes}>({address});");
            known.insert(id, from_stored(format!("in.x{number}.lane[{lane}]"), value.dtype));
        }
        for &(number, id) in stages.0.iter().flat_map(|stage| &stage.elements) {
            let _ = writeln!(members, "    Pack<{}, V> e{number};", self.plan.values[id].dtype.name());
        }
        let mut code = format!(
            "template <int V>\nstruct Inputs {{\n{members}}};\n\n\
             template <int V>\nDEVICE void load(const Params& p, const Index* at, Inputs<V>& in) {{\n{loads}}}\n\n"
        );
        if late.is_some() {
            code += "template <int V>\nDEVICE void load_late(const Params& p, const Index* at, Inputs<V>& in) ";
            let _ = writeln!(code, "{{\n{late_loads}}}\n");
        }
        code
    }

    /// Ragged packs are laid so that those of the first output are aligned.
    fn settle(&mut self) -> String {
        if self.schedule.packing != Packing::Ragged || !self.kernel.writes_elements() {
            return "\nDEVICE int settle(const Params& p, Index* at) { return 0; }\n".into();
        }
        let (output, along) = (&self.kernel.outputs[0], self.kernel.lane_var());
        let dtype = self.plan.values[output.value].dtype;
        let destination = self.parameters.destination(&output.to, dtype);
        let row = self.parameters.offset(&output.to.at, dtype.size(), |var| axis_name(var).filter(|_| var != along));
        format!(
            "\nDEVICE int settle(const Params& p, Index* at) {{\n    \
             return ragged::settle<LANES>({destination} + ({row}), p.width, at[RANK - 1]);\n}}\n"
        )
    }

    fn given(&mut self, stages: &Stages, known: &mut HashMap<Id, String>) -> String {
        let (mut members, mut rest) = (String::new(), String::new());
        for &(number, id) in stages.0.iter().flat_map(|stage| stage.totals.iter().chain(&stage.rows)) {
            let _ = writeln!(members, "    {} t{number};", self.plan.values[id].dtype.name());
        }
        if !stages.0.is_empty() {
            rest += "template <int NUMBER>\nstruct Stage;\n\n";
        }
        if let Skeleton::Tiles { crossed, .. } = &self.schedule.skeleton {
            let (mut loads, mut moves) = (Vec::new(), String::new());
            for (number, &id) in crossed.iter().enumerate() {
                let dtype = self.plan.values[id].dtype;
                let (name, alignment) = (dtype.stored_name(), self.schedule.lanes * dtype.size());
                let _ = writeln!(members, "    alignas({alignment}) Pack<{name}, LANES> x{number};");
                loads.push(format!("load_pack<LANES>({})", self.address(id)));
                let _ = writeln!(moves, "    to.x{number}.lane[k] = from.x{number}.lane[j];");
                known.insert(id, from_stored(format!("given.x{number}.lane[k]"), dtype));
            }
            let loads = loads.join(", ");
            rest = format!(
                "DEVICE Given load_crossed(const Params& p, const Index* at) {{\n    return {{{loads}}};\n}}\n\n\
                 DEVICE void move_lane(const Given& from, int j, Given& to, int k) {{\n{moves}}}\n\n"
            );
        }
        format!("struct Given {{\n{members}}};\n\n{rest}")
    }

    fn outputs(&mut self, known: HashMap<Id, String>) -> String {
        let (values, outputs) = (&self.plan.values, &self.kernel.outputs);
        let (mut members, mut stores) = (String::new(), String::new());
        let packing = self.schedule.packing;
        let stores_ragged = packing == Packing::Ragged && self.kernel.writes_elements();
        let statements = Scope::new(self, known).for_lanes(|scope| {
            if packing == Packing::Flat {
                scope.line("Index own[RANK];");
                scope.line("locate<RANK>(p.axes, at[RANK - 1] + k, own);");
            }
            for (n, output) in outputs.iter().enumerate() {
                let value = scope.value(output.value);
                scope.assign(&format!("out.y{n}.lane[k]"), &value);
                let _ = writeln!(members, "    Pack<{}, V> y{n};", values[output.value].dtype.stored_name());
                if let Some(indexed) = output.indexed {
                    let operation = match indexed.mode {
                        Scatter::Put => IndexedOperation::Put,
                        Scatter::Add => IndexedOperation::ScatterAdd,
                        Scatter::Count => IndexedOperation::Count,
                    };
                    let index = scope.checked_index(indexed.index, indexed.extent, operation);
                    scope.assign(&format!("out.index{n}"), &index);
                    let _ = writeln!(members, "    i64 index{n};");
                }
            }
        });
        let binned = matches!(self.schedule.skeleton, Skeleton::Bins { .. });
        let mut bins = String::new();
        for (n, output) in outputs.iter().enumerate() {
            let (to @ Access { at, .. }, dtype) = (&output.to, values[output.value].dtype);
            let destination = self.parameters.destination(to, dtype);
            let address = format!("{destination} + ({})", self.parameters.offset(at, dtype.size(), axis_name));
            if binned {
                bins = format!(
                    "\ntypedef {} Bin;\nDEVICE Bin*& bins(Params& p) {{ return {destination}; }}\n",
                    dtype.name()
                );
            }
            let _ = match output.indexed {
                None if stores_ragged => writeln!(stores, "    ragged::store({address}, out.y{n}, shift);"),
                None => writeln!(stores, "    store_pack({address}, out.y{n});"),
                Some(indexed) => {
                    let stride = self.parameters.number("stride", indexed.stride / dtype.size() as i64);
                    let (write, value) = match indexed.mode {
                        _ if binned => ("atomic::add_shared", format!("out.y{n}.lane[0]")),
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
{statements}    return out;
}}

template <int V>
DEVICE void store(const Params& p, const Index* at, const Outputs<V>& out, int shift = 0) {{
{stores}}}
{bins}"
        )
    }
}
