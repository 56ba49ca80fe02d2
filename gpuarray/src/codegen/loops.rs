//! The statements of a loop that a thread runs with its state in registers.

use super::scope::{Scope, from_stored};
use crate::dispatch::Failure;
use crate::plan::{Id, Kind, Recurrence};

/// The steps whose loads a thread makes together, so that it waits for memory once for all of them.
const STEPS_AHEAD: usize = 8;
/// The steps between two tests of the limit.
const STEPS_UNCOUNTED: usize = 8;
/// A step of more values than this is not unrolled.
const LIGHT_STEP: usize = 64;

impl Scope<'_, '_> {
    /// Emits the loop, and returns the prefix of its states' names.
    pub(super) fn recurrence(&mut self, id: Id, recurrence: &Recurrence) -> String {
        let (values, states) = (&self.body.kernel.values, recurrence.carried.len());
        let ((first, rest), step) = (values[id].operands.split_at(states), recurrence.step);
        let ((next, rest), inside) = (rest.split_at(states), self.hoist(rest));
        let (condition, stacked) = rest.split_at(recurrence.has_condition.into());

        let (name, outer) = (self.variable(), self.known.clone());
        for (number, &first) in first.iter().enumerate() {
            let (value, state) = (self.value(first), self.state(&name, number));
            let lanes = if self.by_operation { "[V]" } else { "" };
            self.line(&format!("{} {name}_{number}{lanes};", values[first].dtype.name()));
            self.assign(&state, &value);
        }
        for &id in &inside {
            if let Kind::Carried(_, number) = values[id].kind
                && values.free(id) == [step]
                && let Ok(number) = recurrence.carried.binary_search(&number)
            {
                self.known.insert(id, self.state(&name, number));
            }
        }

        let steps = format!("Index({})", self.body.parameters.number("steps", recurrence.steps as i64));
        let i = self.open(step);
        let is_light = inside.len() <= LIGHT_STEP && inside.iter().all(|&id| values[id].bound().is_empty());
        let is_ahead = |&id: &Id| matches!(values[id].kind, Kind::Load(_)) && is_light && !self.by_operation;
        let ahead: Vec<Id> = inside.iter().copied().filter(is_ahead).collect();
        let start = self.code.len();
        if recurrence.has_condition {
            self.indent += 2 + usize::from(is_light);
            let holds = self.values(condition);
            self.line(&format!("if (!{holds}) {{ {name}_ended = true; break; }}"));
        } else if ahead.is_empty() {
            self.enter(&format!("for (Index {i} = 0; {i} < {steps}; {i}++)"));
        } else {
            self.load_ahead(&ahead, &i, &steps);
        }

        self.store_slices(id, stacked);
        // Every state is read before any changes.
        let mut new = Vec::new();
        for &id in next {
            let value = self.value(id);
            let is_state = matches!(values[id].kind, Kind::Carried(..));
            new.push(if is_state { self.bind(&values[id].dtype.name(), &value) } else { value });
        }
        for (number, value) in new.iter().enumerate() {
            self.assign(&self.state(&name, number), value);
        }
        if recurrence.has_condition {
            self.indent -= 2 + usize::from(is_light);
            let step = self.code.split_off(start);
            self.until_ended(&format!("{name}_ended"), &i, &steps, &step, is_light);
        } else {
            (0..=usize::from(!ahead.is_empty())).for_each(|_| self.leave());
        }
        self.close(outer);
        name
    }

    /// Repeats the statements `step`, which set `ended` and break if the condition fails. They run once more than the
    /// limit allows, to test the condition; the state that this extra step makes is never read.
    fn until_ended(&mut self, ended: &str, i: &str, limit: &str, step: &str, is_light: bool) {
        // A block of its own, since the loops of one level share the name of their counter.
        self.line("{");
        self.indent += 1;
        self.line(&format!("bool {ended} = false;"));
        self.line(&format!("Index {i} = 0;"));
        if is_light {
            self.line("#pragma unroll 1");
            self.enter(&format!("while ({i} <= {limit} - {})", STEPS_UNCOUNTED - 1));
            self.line("#pragma unroll");
            self.enter(&format!("for (int {i}_of = 0; {i}_of < {STEPS_UNCOUNTED}; {i}_of++, {i}++)"));
            self.code += step;
            self.leave();
            self.line(&format!("if ({ended}) break;"));
            self.leave();
        }
        self.line("#pragma unroll 1");
        self.enter(&format!("for (; !{ended} && {i} <= {limit}; {i}++)"));
        self.code += step;
        self.leave();
        let (flag, kind) = (self.body.parameters.flag(), Failure::LoopLimit as u32);
        self.line(&format!("if (!{ended}) indices::report({flag}, {kind}, {limit}, 0);"));
        self.leave();
    }

    pub(super) fn state(&self, name: &str, number: usize) -> String {
        format!("{name}_{number}{}", if self.by_operation { "[k]" } else { "" })
    }

    /// Opens a loop over groups of steps, makes the loads of a group, and opens a loop over its steps.
    fn load_ahead(&mut self, loads: &[Id], i: &str, steps: &str) {
        let values = &self.body.kernel.values;
        self.enter(&format!("for (Index {i}_first = 0; {i}_first < {steps}; {i}_first += {STEPS_AHEAD})"));
        let names: Vec<String> = loads.iter().map(|_| self.variable()).collect();
        for (&id, name) in loads.iter().zip(&names) {
            self.line(&format!("{} {name}[{STEPS_AHEAD}];", values[id].dtype.stored_name()));
        }
        let each = format!("for (int {i}_of = 0; {i}_of < {STEPS_AHEAD}; {i}_of++)");
        self.line("#pragma unroll");
        self.enter(&each);
        self.line(&format!("const Index {i} = smaller({i}_first + {i}_of, {steps} - 1);"));
        for (&id, name) in loads.iter().zip(&names) {
            let address = self.address(id);
            self.line(&format!("{name}[{i}_of] = *({address});"));
            self.known.insert(id, from_stored(format!("{name}[{i}_of]"), values[id].dtype));
        }
        self.leave();
        self.line("#pragma unroll");
        self.enter(&each);
        self.line(&format!("const Index {i} = {i}_first + {i}_of;"));
        self.line(&format!("if ({i} >= {steps}) break;"));
    }

    /// Stores this step's element of each stacked array that the kernel writes.
    fn store_slices(&mut self, id: Id, stacked: &[Id]) {
        let kernel = self.body.kernel;
        for output in &kernel.outputs {
            let value = &kernel.values[output.value];
            let (Kind::Stacked(number), true) = (&value.kind, value.operands[..] == [id]) else { continue };
            let (element, names) = (self.value(stacked[*number]), self.var_names());
            let destination = self.body.parameters.destination(&output.to, value.dtype);
            let offset = self.body.parameters.offset(&output.to.at, value.dtype.size(), names);
            self.line(&format!("{destination}[{offset}] = {element};"));
        }
    }
}
