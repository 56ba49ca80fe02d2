//! The generated code that fetches a thread's operands before it computes.

use super::body::{Body, Known};
use super::scope::{Scope, axis_name, from_stored};
use super::stages::Stages;
use crate::dtype::DType;
use crate::plan::{Access, INDEX_ROOM, Id, Kind, Packing, Skeleton, Var};
use std::fmt::Write;

/// How far apart a stencil's loads may be, in rows or columns, for the distance to be built into its kernel.
const NEAR: i64 = 7;
/// A line that is read in packs has 16 elements or more, which must hold two.
const MAX_SKEWED_LANES: usize = 8;

impl<'a> Body<'a> {
    /// In strips, small shifts are built in, so that the compiler sees which loads of a thread are the same.
    fn built_in_shift(&self) -> i64 {
        if matches!(self.schedule.skeleton, Skeleton::Strips) { NEAR } else { 0 }
    }

    /// The address of a preloaded element.
    pub(super) fn address(&mut self, load: Id) -> String {
        let value = &self.kernel.values[load];
        let access = value.access().expect("only loads are preloaded");
        if !access.edges.is_empty() {
            return self.parameters.address(access, value.dtype, axis_name, None, self.built_in_shift());
        }
        let (base, rows, columns) = self.neighbour(access, value.dtype).unwrap_or((access, 0, 0));
        let down = self.kernel.kept.len().wrapping_sub(2);
        let name = |var: Var| match axis_name(var)? {
            name if rows != 0 && usize::from(var.axis) == down => Some(format!("({name} + {rows})")),
            name => Some(name),
        };
        let address = self.parameters.address(base, value.dtype, name, None, 0);
        if columns == 0 { address } else { format!("{address} + {columns}") }
    }

    /// In strips, the first load that `access` is a few rows and columns from, and how many.
    fn neighbour(&self, access: &Access, dtype: DType) -> Option<(&'a Access, i64, i64)> {
        let (Skeleton::Strips, &[.., down, _]) = (&self.schedule.skeleton, &self.kernel.kept[..]) else { return None };
        let (row, size, values) = (access.at.stride(down), dtype.size() as i64, &self.kernel.values);
        // The rows are added to a 32-bit index, which has only `INDEX_ROOM` to spare past the end.
        if !self.schedule.wide && row.abs() * NEAR / size >= INDEX_ROOM {
            return None;
        }
        let alike = self.schedule.loads.preloaded.iter().filter(|&&id| values[id].dtype == dtype);
        alike.filter_map(|&id| values[id].access()).filter(|base| base.edges.is_empty()).find_map(|base| {
            let apart = access.at.offset - base.at.offset;
            let rows = (-NEAR..=NEAR).min_by_key(|rows| ((apart - rows * row).abs(), rows.abs()))?;
            let rest = apart - rows * row;
            let in_step = base.place == access.place && base.at.terms() == access.at.terms();
            (in_step && rest % size == 0 && (rest / size).abs() <= NEAR).then_some((base, rows, rest / size))
        })
    }

    /// The statement that loads a pack into `member`, and the one that fixes it up if it can cross an edge.
    fn load(&mut self, id: Id, member: &str) -> (String, String) {
        let (value, along, loads) = (&self.kernel.values[id], self.kernel.lane_var(), &self.schedule.loads);
        let access = value.access().expect("only loads are preloaded");
        if let Some(edge) = access.edges_along(along).next().filter(|_| loads.lanes > 1) {
            let near = self.built_in_shift();
            let line = self.parameters.address(access, value.dtype, axis_name, Some(edge), near);
            let arguments = format!("{line}, {}", self.parameters.edge_arguments(edge, axis_name, near));
            let mend = format!("    edge::mend<edge::{:?}>({arguments}, {member});\n", edge.rule);
            // A compute-bound map is worth a separate kernel for each skew.
            let is_heavy = matches!(self.schedule.skeleton, Skeleton::Map { by_operation: true })
                && loads.lanes <= MAX_SKEWED_LANES;
            let size = value.dtype.size();
            let load =
                match self.kernel.skew(access, along, loads.lanes * size).filter(|skew| is_heavy && skew % size == 0) {
                    Some(skew) => format!("load_skewed<V, {}>", skew / size),
                    None => "load<V>".into(),
                };
            return (format!("    {member} = edge::{load}({arguments});\n"), mend);
        }
        let is_misaligned = loads.lanes > 1 && !self.kernel.is_aligned(access, along, loads.lanes * value.dtype.size());
        let load = match loads.packing {
            _ if !access.moves_along(along) => "load_pack<1>",
            Packing::Ragged if access.at.stride(along) < 0 => "ragged::load_backwards<V>",
            Packing::Ragged => "ragged::load<V>",
            Packing::Aligned if is_misaligned => "load_each<V>",
            _ => "load_pack<V>",
        };
        (format!("    {member} = {load}({});\n", self.address(id)), String::new())
    }

    pub(super) fn inputs(&mut self, stages: &Stages, known: &mut Known) -> String {
        let (values, mut members) = (&self.kernel.values, String::new());
        let late = if let Skeleton::Resident { late, .. } = &self.schedule.skeleton { Some(late) } else { None };
        // The loads and their fix-ups, first of `load` and then of `load_late`.
        let mut statements: [[String; 2]; 2] = Default::default();
        for (number, &id) in self.schedule.loads.preloaded.iter().enumerate() {
            let (lanes, lane) = if values.free(id).contains(&self.kernel.lane_var()) { ("V", "k") } else { ("1", "0") };
            let _ = writeln!(members, "    Pack<{}, {lanes}> x{number};", values[id].dtype.stored_name());
            let (load, mend) = self.load(id, &format!("in.x{number}"));
            let [loads, mends] = &mut statements[usize::from(late.is_some_and(|late| late.contains(&id)))];
            *loads += &load;
            *mends += &mend;
            known.insert(id, from_stored(format!("in.x{number}.lane[{lane}]"), values[id].dtype));
        }
        for &(number, id) in stages.0.iter().flat_map(|stage| &stage.elements) {
            let _ = writeln!(members, "    Pack<{}, V> e{number};", values[id].dtype.name());
        }
        let (gathers, [loads, late_loads]) =
            (self.gathers(&mut members, known), statements.map(|parts| parts.concat()));
        let function = |name: &str, body: &str| {
            format!(
                "template <int V>\nDEVICE void {name}(const Params& p, const Index* at, Inputs<V>& in) {{\n{body}}}\n\n"
            )
        };
        let late = late.map(|_| function("load_late", &late_loads)).unwrap_or_default();
        format!(
            "template <int V>\nstruct Inputs {{\n{members}}};\n\n{}{}{late}",
            function("load", &loads),
            function("gather", &gathers)
        )
    }

    /// The statements of `gather`. It leaves each pack in `Inputs`, and each index that it has checked.
    fn gathers(&mut self, members: &mut String, known: &mut Known) -> String {
        let (values, gathered) = (&self.kernel.values, &self.schedule.loads.gathered);
        if gathered.is_empty() {
            return String::new();
        }
        let mut scope = Scope::new(self, known.clone());
        scope.indent = 1;
        scope.line("constexpr int k = 0;");
        let mut needed = values.all(gathered.iter().copied());
        needed.sort_unstable();
        needed.retain(|id| gathered.contains(id) || matches!(values[*id].kind, Kind::Checked(_)));
        for (number, id) in needed.into_iter().enumerate() {
            let dtype = values[id].dtype;
            let (declaration, value, name) = match values[id].kind {
                Kind::Checked(_) => ("i64".into(), scope.value(id), format!("in.g{number}")),
                _ => {
                    let (pack, name) =
                        (format!("load_pack<V>({})", scope.address(id)), format!("in.g{number}.lane[k]"));
                    (format!("Pack<{}, V>", dtype.stored_name()), pack, from_stored(name, dtype))
                }
            };
            let _ = writeln!(members, "    {declaration} g{number};");
            scope.line(&format!("in.g{number} = {value};"));
            scope.known.insert(id, name.clone());
            known.insert(id, name);
        }
        scope.code
    }
}
