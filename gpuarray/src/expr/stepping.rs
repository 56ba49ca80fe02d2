//! The work of a loop that runs as launches, as bodies that read and overwrite its buffers.
//!
//! | | in order |
//! | --- | --- |
//! | parameters | The step or the condition's handle, the buffers, the loop's operands after the first states |
//! | buffers | The states, the stacked arrays. With a condition: the steps done, whether it holds anywhere, and where if it has axes |
//! | results | A value for each buffer |

use super::{Body, Bounds, Combine, ExprOp, Indexing, Instruction, Loop, Scatter, Term, reducer, table};
use crate::dtype::DType;
use crate::expr::Algorithm;
use crate::layout::{Reindex, Shape, Source};

operations! {
    SET_CONDITION = "set_condition", { BOOL => "condition::set(a, b < c, d)" }
}

/// An `i64` that is no scalar of the expression.
fn constant(value: usize) -> Term {
    Term::position(&[value + 1])
        .view(|_| Ok(Reindex { shape: Shape::new(), sources: [Source::fixed(value)][..].into() }))
}

impl Loop {
    pub(crate) fn buffers(&self) -> Vec<(DType, Shape)> {
        let mut buffers = self.outputs();
        if self.has_condition {
            let shape = &self.body.result(self.states).shape;
            buffers.extend([(DType::I64, Shape::new()), (DType::Bool, Shape::new())]);
            buffers.extend((!shape.is_empty()).then(|| (DType::Bool, shape.clone())));
        }
        buffers
    }

    fn closed(&self, operands: &[(DType, Shape)], build: impl FnOnce(&Term, &[Term], &[Term]) -> Vec<Term>) -> Body {
        let (buffers, first) = (self.buffers(), [(DType::I64, Shape::new())]);
        let all = first.iter().chain(&buffers).chain(operands);
        let parameters: Vec<Term> = all.map(|(dtype, shape)| super::loops::placeholder(*dtype, shape)).collect();
        let (buffers, operands) = parameters[1..].split_at(buffers.len());
        Body::whole(&parameters, &build(&parameters[0], buffers, operands))
    }

    fn results(&self, step: &Term, states: &[Term], operands: &[Term]) -> Vec<Term> {
        let argument = |(number, operand): (usize, &Term)| match self.scanned.get(number) {
            Some(&axis) => operand.clone().gather(axis, step.clone(), Bounds::Known),
            None => operand.clone(),
        };
        let arguments = [step].into_iter().chain(states).cloned().chain(operands.iter().enumerate().map(argument));
        self.body.apply(&arguments.collect::<Vec<_>>())
    }

    /// `states`, and what the other buffers of a loop with a condition hold after `done` steps.
    fn tested(&self, mut states: Vec<Term>, done: Term, operands: &[Term], handle: Option<&Term>) -> Vec<Term> {
        let holds = self.results(&done, &states, operands).swap_remove(self.states);
        let axes: Box<[usize]> = (0..self.body.result(self.states).shape.len()).collect();
        let (mut anywhere, places) = match axes.is_empty() {
            true => (holds, None),
            false => (Term::node(ExprOp::Reduce(&reducer::ANY, axes), DType::Bool, &[], [holds.clone()]), Some(holds)),
        };
        if let Some(handle) = handle {
            anywhere = Term::apply(
                &SET_CONDITION,
                DType::Bool,
                [anywhere, done.clone(), constant(self.steps), handle.clone()],
            );
        }
        // Other kernels read the old value of a scalar state. Giving the new one its own node has it written last, with these.
        for state in states.iter_mut().filter(|state| state.shape().is_ok_and(<[usize]>::is_empty)) {
            *state = Term::apply(&table::REINTERPRET, state.dtype(), [state.clone()]);
        }
        states.extend([done, anywhere].into_iter().chain(places));
        states
    }

    /// What comes before the first step, if the parameters for the buffers of the states are the first states.
    /// `operands` describe those after them. With `sets_condition`, the loop is a conditional node.
    pub(crate) fn start(&self, operands: &[(DType, Shape)], sets_condition: bool) -> Body {
        self.closed(operands, |handle, buffers, operands| match self.has_condition {
            true => {
                self.tested(buffers[..self.states].to_vec(), constant(0), operands, sets_condition.then_some(handle))
            }
            false => buffers.to_vec(),
        })
    }

    pub(crate) fn step(&self, operands: &[(DType, Shape)], sets_condition: bool) -> Body {
        let mut body = self.closed(operands, |first, buffers, operands| {
            let (states, others) = buffers.split_at(self.states);
            if !self.has_condition {
                let mut results = self.results(first, states, operands);
                for ((slice, buffer), &axis) in results[self.states..].iter_mut().zip(others).zip(&self.stacked) {
                    let mode = Scatter::new(Combine::Overwrite, Indexing::WithIndex);
                    *slice = buffer.clone().scatter(axis, mode, first.clone(), slice.clone());
                }
                return results;
            }
            let (done, places) = (&others[0], others.get(2));
            let frozen = |(new, old): (Term, &Term)| match places {
                Some(places) => places.clone().select(new, old.clone()),
                None => new,
            };
            let next = self.results(done, states, operands).into_iter().zip(states).map(frozen).collect();
            self.tested(next, done.clone().with(&table::ADD, constant(1)), operands, sets_condition.then_some(first))
        });
        // Every step is an index of an axis that is at least as long as the loop.
        for number in (0..body.statements.len()).filter(|_| !self.has_condition) {
            let (earlier, rest) = body.statements.split_at_mut(number);
            if let Instruction::Node(ExprOp::Take(axis, bounds), operands) = &mut rest[0].instruction
                && operands[1] == 0
                && earlier[operands[0] as usize].shape[*axis] >= self.steps
            {
                *bounds = Bounds::Known;
            }
        }
        body
    }
}
