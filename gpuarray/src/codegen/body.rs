//! The generated half of a kernel: the types and functions that a skeleton calls.
//!
//! | name | what it is |
//! | --- | --- |
//! | `Inputs<V>`, `load<V>` | `V` neighbouring elements of each preloaded operand |
//! | `gather<V>` | then fetches what those operands index |
//! | `load_late<V>` | in a resident kernel, loads those that no total needs |
//! | `Given` | what the skeleton hands to the arithmetic: totals, the folds of a pair, or the operands that came through a tile |
//! | `Stage<n>` | the totals that need only totals of lower stages |
//! | `Outputs<V>`, `compute<V>`, `store<V>` | `V` neighbouring elements of each output |
//! | `settle` | turns a pack's number in its row into a place; see `ragged.cuh` |

use super::functions::Functions;
use super::parameters::Parameters;
use super::scope::from_stored;
use super::stages::Stages;
use crate::expr::Reducer;
use crate::plan::{Id, Kernel, Schedule, Skeleton};
use foldhash::HashMap;
use std::fmt::Write;

/// Values that are at hand, as C expressions.
pub(super) type Known = HashMap<Id, String>;

pub(super) struct Body<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) schedule: &'a Schedule,
    pub(super) parameters: Parameters,
    pub(super) functions: Functions,
    pub(super) stages: usize,
}

impl<'a> Body<'a> {
    pub(super) fn new(kernel: &'a Kernel, schedule: &'a Schedule) -> Self {
        let (parameters, functions) = (Parameters::new(schedule.wide), Functions::default());
        Self { kernel, schedule, parameters, functions, stages: 0 }
    }

    pub(super) fn generate(&mut self) -> String {
        let stages = Stages::of(self.kernel, self.schedule);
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
        format!("reduce::{}<{}>", reducer.device, self.kernel.values[operand].dtype.name())
    }

    fn given(&mut self, stages: &Stages, known: &mut Known) -> String {
        let (mut members, mut rest) = (String::new(), String::new());
        for &(number, id) in stages.0.iter().flat_map(|stage| stage.totals.iter().chain(&stage.rows)) {
            let _ = writeln!(members, "    {} t{number};", self.kernel.values[id].dtype.name());
        }
        if !stages.0.is_empty() {
            rest += "template <int NUMBER>\nstruct Stage;\n\n";
        }
        if let Skeleton::Tiles { crossed, .. } = &self.schedule.skeleton {
            let (mut loads, mut moves) = (Vec::new(), String::new());
            for (number, &id) in crossed.iter().enumerate() {
                let dtype = self.kernel.values[id].dtype;
                let (name, alignment) = (dtype.stored_name(), self.schedule.loads.lanes * dtype.size());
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
        if let Skeleton::Pairs(pairs) = &self.schedule.skeleton {
            for (number, &fold) in pairs.folds.iter().enumerate() {
                let _ = writeln!(members, "    {} f{number};", self.kernel.values[fold].dtype.name());
                known.insert(fold, format!("given.f{number}"));
            }
            rest += &self.pairs(pairs);
        }
        format!("struct Given {{\n{members}}};\n\n{rest}")
    }
}
