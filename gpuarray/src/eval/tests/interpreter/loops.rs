//! Loops for the interpreter: in a thread, as launches, and as the fields of a stencil.

use super::{Interpreter, Thread, apply, indices, offset, wrapped};
use crate::dispatch::Place;
use crate::eval::loops::{Argument, Bound};
use crate::expr::{Body, Call, Instruction, Loop, Recorder, Statement, Tensor};
use crate::layout::count;
use crate::plan::stencil::{Rule, Stencil, Tap, Walk, stencil};
use crate::plan::{self, Id, Kind, Recurrence};
use foldhash::HashMap;

impl Thread<'_> {
    pub(super) fn recur(&mut self, id: Id, recurrence: &Recurrence) -> i64 {
        let (kernel, step, len) = (self.kernel, recurrence.step, recurrence.carried.len());
        let (first, rest) = kernel.values[id].operands.split_at(len);
        let (next, rest) = rest.split_at(len);
        let (condition, slices) = rest.split_at(recurrence.has_condition.into());
        let mut states: Vec<i64> = first.iter().map(|&id| self.value(id)).collect();
        for done in 0..recurrence.steps as i64 {
            self.vars.push((step, done));
            self.known.push((vec![step], HashMap::default()));
            self.carried.extend(recurrence.carried.iter().zip(&states).map(|(&number, &value)| (step, number, value)));
            let holds = condition.iter().all(|&id| self.value(id) != 0);
            for output in &kernel.outputs {
                let stored = &kernel.values[output.value];
                if let (Kind::Stacked(number), true) = (&stored.kind, stored.operands[..] == [id]) {
                    let (value, at) = (self.value(slices[*number]), self.address(&output.to));
                    self.interpreter.write(output.to.place, at, stored.dtype, value);
                }
            }
            if holds {
                states = next.iter().map(|&id| self.value(id)).collect();
            }
            self.carried.truncate(self.carried.len() - len);
            self.known.pop();
            self.vars.pop();
            if !holds {
                break;
            }
        }
        self.finals.push(states);
        self.finals.len() as i64 - 1
    }
}

impl Interpreter {
    /// Plans a part of a loop, and so runs it, with `value` in the next slot.
    fn run_part(&mut self, body: &Body, value: usize, arguments: &[Argument], targets: &[Tensor]) {
        let slot = Argument::Scalar { slot: self.scalars.len(), is_zero: None };
        let (bound, aligned) = (Bound::new(body, &[&[slot], arguments].concat(), targets), vec![0; self.inputs.len()]);
        let inputs = bound.places.iter().map(|&place| self.home(place)).collect();
        let outer = std::mem::replace(&mut self.inputs, inputs);
        self.scalars.push(value as i64);
        plan::plan(&bound.graph(&aligned), self).unwrap();
        self.scalars.pop();
        self.inputs = outer;
    }

    /// A loop of launches, with every state updated in place, or of a stencil.
    pub(super) fn run_loop(&mut self, looped: &Loop, call: &Call) {
        let mut first: Vec<Argument> = call.operands.iter().cloned().map(Argument::Array).collect();
        for &(number, slot, is_zero) in &call.scalars {
            first.insert(number, Argument::Scalar { slot, is_zero });
        }
        let operands = first.split_off(looped.states);
        let type_of = |(number, operand): (usize, &Argument)| match operand {
            Argument::Array(tensor) => (tensor.dtype, tensor.shape.clone()),
            Argument::Scalar { .. } => {
                let own = 1 + looped.states + number;
                let is_own =
                    |statement: &&Statement| matches!(statement.instruction, Instruction::Parameter(k) if k == own);
                (looped.body.statements.iter().find(is_own).unwrap().dtype, Default::default())
            }
        };
        let types: Vec<_> = operands.iter().enumerate().map(type_of).collect();
        let mut buffers = call.results.clone();
        for (dtype, shape) in &looped.buffers()[buffers.len()..] {
            buffers.push(Tensor::dense(self.allocate(count(shape) * dtype.size()).into(), *dtype, shape));
        }
        let all: Vec<Argument> = buffers.iter().cloned().map(Argument::Array).chain(operands).collect();
        self.run_part(&looped.start(&types, false), 0, &[&first, &all[first.len()..]].concat(), &buffers);
        let step = looped.step(&types, false);
        let is_grid = buffers.iter().all(|buffer| buffer.shape == buffers[0].shape);
        if !looped.has_condition
            && looped.stacked.is_empty()
            && is_grid
            && self.sweep(&step, looped.steps, &all, &buffers)
        {
            return;
        }
        for done in 0..looped.steps {
            if looped.has_condition && self.element(&buffers[looped.states + 1], &[]) == 0 {
                break;
            }
            self.run_part(&step, done, &all, &buffers);
        }
    }

    /// Takes the steps as a stencil, if they are one. `arguments` start with `states`.
    fn sweep(&mut self, step: &Body, steps: usize, arguments: &[Argument], states: &[Tensor]) -> bool {
        let (slot, shape, aligned) = (self.scalars.len(), &states[0].shape, vec![0; self.inputs.len()]);
        let spare = |own: &Tensor| Tensor::dense(self.allocate(0).into(), own.dtype, shape);
        let spares: Vec<Tensor> = states.iter().map(spare).collect();
        let bound = Bound::new(step, &[&[Argument::Scalar { slot, is_zero: None }], arguments].concat(), &spares);
        let Ok((stencil, _)) = stencil(&bound.graph(&aligned), shape, slot, self.facts) else { return false };
        for step in 0..steps {
            let next = self.fields(&stencil, step as i64, &bound.places, states);
            for (state, values) in states.iter().zip(next) {
                for (index, value) in indices(shape).zip(values) {
                    self.write(state.pointer.place, offset(state, &index), state.dtype, value);
                }
            }
        }
        true
    }

    /// Each stream after one step, with every field computed on the whole torus.
    fn fields(&self, stencil: &Stencil, step: i64, places: &[Place], states: &[Tensor]) -> Vec<Vec<i64>> {
        let [height, width] = stencil.grid.map(|extent| extent as i64);
        let positions = || (0..height * width).map(|at| [at / width, at % width]);
        let read = |fields: &[Vec<i64>], tap: &Tap, [y, x]: [i64; 2]| {
            fields[tap.field][((y + tap.by[0]).rem_euclid(height) * width + (x + tap.by[1]).rem_euclid(width)) as usize]
        };
        let mut fields: Vec<Vec<i64>> = Vec::new();
        for field in &stencil.fields {
            let value = |at: [i64; 2]| {
                let operands: Vec<i64> = field.operands.iter().map(|tap| read(&fields, tap, at)).collect();
                let along = |walk: &Walk| -> i64 {
                    let own = walk.grid_indices.iter();
                    own.map(|own| (at[own.axis] - own.offset).clamp(0, own.extent as i64 - 1) * own.stride).sum()
                };
                let load = |input: usize, walk: &Walk, further: i64| {
                    self.read(
                        places[input],
                        walk.start + (along(walk) + further) * field.dtype.size() as i64,
                        field.dtype,
                    )
                };
                let value = match &field.rule {
                    &Rule::Swept(number) => match &stencil.swept[number].source {
                        Some((input, walk)) => load(*input, walk, 0),
                        None => self.element(&states[number], &at.map(|at| at as usize)),
                    },
                    Rule::Load(input, walk, stride) => load(*input, walk, operands.iter().sum::<i64>() * stride),
                    Rule::Position(walk) => walk.start + along(walk),
                    Rule::Scalar(slot) => self.scalars[*slot],
                    Rule::Step => step,
                    Rule::Within(axis, range) => range.contains(&at[*axis]).into(),
                    Rule::Index(extent, _) => operands[0].rem_euclid(*extent as i64),
                    Rule::Apply(operation) => apply(operation.name, &operands),
                    Rule::Cast => operands[0],
                };
                wrapped(value, field.dtype)
            };
            fields.push(positions().map(value).collect());
        }
        stencil.swept.iter().map(|array| positions().map(|at| read(&fields, &array.next, at)).collect()).collect()
    }
}
