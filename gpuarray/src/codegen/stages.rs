//! A kernel's totals in the order in which they need one another, and the code of each such stage.

use super::body::{Body, Known};
use super::scope::Scope;
use crate::plan::{Affine, Id, Kernel, Kind, Schedule, Skeleton};
use foldhash::HashMap;

/// A value, and the number in the name of the member that holds it.
type Numbered = (usize, Id);

#[derive(Default)]
pub(super) struct Stage {
    pub(super) totals: Vec<Numbered>,
    /// What is computed from them once for a row. Left to itself, the compiler would repeat inline PTX for each element.
    pub(super) rows: Vec<Numbered>,
    /// What is computed for each element on the way, and stays in a register if later code uses it.
    pub(super) elements: Vec<Numbered>,
}

pub(super) struct Stages(pub(super) Vec<Stage>);

impl Stages {
    pub(super) fn of(kernel: &Kernel, schedule: &Schedule) -> Self {
        let values = &kernel.values;
        let is_total = |id: Id| values[id].is_total();
        let all = values.all(kernel.roots());
        // For each value, how many stages must have run before it is known.
        let mut needs: HashMap<Id, usize> = HashMap::default();
        let mut rising = all.clone();
        rising.sort_unstable();
        for id in rising {
            let before = values[id].operands.iter().map(|operand| needs[operand]).max().unwrap_or(0);
            needs.insert(id, before + usize::from(is_total(id)));
        }
        let mut stages: Vec<Stage> = Vec::new();
        stages.resize_with(needs.values().copied().max().unwrap_or(0), Stage::default);
        let mut number = 0..;
        let mut numbered = |id: Id| (number.next().unwrap_or(0), id);
        for &id in all.iter().filter(|&&id| is_total(id)) {
            stages[needs[&id] - 1].totals.push(numbered(id));
        }
        if !kernel.crossed.is_empty() {
            stages.push(Stage { totals: kernel.crossed.iter().map(|&id| numbered(id)).collect(), ..Stage::default() });
        }
        if !matches!(schedule.skeleton, Skeleton::Resident { .. } | Skeleton::Passes { .. }) {
            return Self(stages);
        }

        // A total's own variables are bound in it, but still count as free.
        let varies = |id: Id| {
            let outside = values.reach([id], |value| !value.is_total());
            let mut vars = outside.iter().flat_map(|&id| values[id].affines()).flat_map(Affine::vars);
            vars.any(|var| kernel.reduced.contains(var))
        };
        let is_computed = |id: Id| {
            !is_total(id) && !values[id].operands.is_empty() && values.free(id).iter().all(|var| var.level == 0)
        };
        let (per_element, per_row): (Vec<Id>, Vec<Id>) =
            all.iter().filter(|&&id| is_computed(id)).partition(|&&id| varies(id));
        for &id in per_row.iter().filter(|id| needs[id] > 0) {
            stages[needs[&id] - 1].rows.push(numbered(id));
        }
        if matches!(schedule.skeleton, Skeleton::Resident { .. }) {
            let mut unclaimed = per_element;
            unclaimed.retain(|&id| values[id].kind != Kind::Cast);
            for stage in &mut stages {
                let operands = stage.totals.iter().flat_map(|&(_, total)| values[total].operands.iter().copied());
                let used = values.reach(operands, |value| !value.is_total());
                stage.elements.extend(unclaimed.extract_if(.., |id| used.contains(id)).map(&mut numbered));
            }
        }
        Self(stages)
    }
}

impl Body<'_> {
    /// Adds what the stage leaves behind to `known`, which is for code about one element, and `given`, about one row.
    pub(super) fn stage(&mut self, number: usize, stage: &Stage, known: &mut Known, given: &mut Known) -> String {
        let (values, totals) = (&self.kernel.values, &stage.totals);
        let reducers: Vec<String> = totals
            .iter()
            .map(|&(_, id)| match values[id].kind {
                Kind::Total(reducer) | Kind::CrossedTotal(reducer) => {
                    self.reducer_type(reducer, values[id].operands[0])
                }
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
        let symmetric = each(" && ", &mut |reducer, _, _| format!("{reducer}::SYMMETRIC"));
        let in_order = Affine::row_major(&self.kernel.reduced, 1);
        let appended = each(", ", &mut |reducer, n, id| {
            let position = values[id].operands.get(1).and_then(|&position| values[position].affine());
            let merge = if position == Some(&in_order) { "append" } else { "merge" };
            format!("{reducer}::{merge}(a.t{n}, b.t{n})")
        });
        let publish = each(" ", &mut |reducer, n, _| format!("given.t{n} = {reducer}::result(state.t{n});"));
        let mut scope = Scope::new(self, known.clone());
        let lifted =
            each(", ", &mut |reducer, _, id| format!("{reducer}::lift({})", scope.values(&values[id].operands)));
        for &(n, id) in &stage.elements {
            let value = scope.value(id);
            scope.line(&format!("in.e{n}.lane[k] = {value};"));
            known.insert(id, format!("in.e{n}.lane[k]"));
        }
        let statements = scope.code;

        let member = |&(n, id): &Numbered| (id, format!("given.t{n}"));
        given.extend(totals.iter().map(member));
        let mut scope = Scope::new(self, given.clone());
        for &(n, id) in &stage.rows {
            let value = scope.value(id);
            scope.line(&format!("given.t{n} = {value};"));
        }
        given.extend(stage.rows.iter().map(member));
        known.extend(given.clone());
        let derived = scope.code;
        format!(
            "template <>
struct Stage<{number}> {{
    static constexpr bool SYMMETRIC = {symmetric};
    struct State {{ {members} }};
    static DEVICE State identity() {{ return {{{identity}}}; }}
    static DEVICE State merge(const State& a, const State& b) {{ return {{{merged}}}; }}
    static DEVICE State append(const State& a, const State& b) {{ return {{{appended}}}; }}

    static DEVICE void publish(const Params& p, const Index* at, const State& state, Given& given) {{
        {publish}
{derived}    }}

    template <class In>
    static DEVICE State element(const Params& p, const Index* at, In& in, const Given& given, int k) {{
{statements}        return {{{lifted}}};
    }}
}};

"
        )
    }
}
