//! One step of a loop, backwards.

use super::activity::{active, has_select};
use crate::Result;
use crate::expr::{Backward, Body, ExprOp, Instruction, Loop, Term, Zeros, placeholder};
use crate::gradient::reverse::pull_back_to;
use crate::layout::{Shape, count};
use foldhash::HashMap;

pub(super) struct BackwardStep {
    /// The states whose cotangents it carries.
    pub(super) states: Vec<usize>,
    /// The captured operands whose cotangents it accumulates, carried after the states: each operand's number, and the
    /// operand in the shape and dtype of its sum.
    pub(super) sums: Vec<(usize, Term)>,
    /// The scanned arrays for whose slices it gives cotangents, after what it carries.
    pub(super) inputs: Vec<usize>,
    /// The stacked arrays that have cotangents.
    pub(super) outputs: Vec<usize>,
    /// The forward states that it reads, and the sequences of a [`Span`](super::Span).
    pub(super) reads: Vec<usize>,
    pub(super) sequences: Vec<usize>,
    /// Its parameters are the step, the forward states, a slice of each sequence, and what it carries.
    body: Body,
    /// For the body. Those that it reads are replaced.
    arguments: Vec<Term>,
    first_sequence: usize,
    first_carried: usize,
}

/// A value of the forward step, and the number of the active captured operand that it stands for.
type Value = (Term, Option<usize>);

/// The variables that stand for captured operands.
struct Sums<'s> {
    operands: &'s [Term],
    numbers: HashMap<(usize, Shape), usize>,
    variables: Vec<(usize, Term)>,
}

impl Sums<'_> {
    /// The value, whose cotangent is added up in `shape` if it is captured. Halves add up in `f32`.
    fn read(&mut self, (term, captured): &Value, shape: Option<&[usize]>) -> Term {
        let (&Some(operand), Ok(own)) = (captured, term.shape()) else { return term.clone() };
        let (shape, dtype) = (shape.unwrap_or(own), term.dtype());
        let number = *self.numbers.entry((operand, Shape::from_slice(shape))).or_insert_with(|| {
            let wide = self.operands[operand].clone().cast(dtype.widened());
            self.variables.push((operand, wide.broadcast("grad", shape).distinct()));
            self.variables.len() - 1
        });
        self.variables[number].1.clone().cast(dtype)
    }
}

impl BackwardStep {
    pub(super) fn new(looped: &Loop, step: &Backward<'_>) -> Result<Self> {
        let (is_active, has_cotangent) = active(looped, step);
        let chosen = |all: &[bool]| (0..all.len()).filter(|&k| all[k]).collect::<Vec<_>>();
        let given = looped.states + looped.scanned.len();
        let (states, inputs) = (chosen(&is_active[..looped.states]), chosen(&is_active[looped.states..given]));
        let outputs = chosen(&has_cotangent);

        let like_parameter =
            |number| placeholder(looped.body.parameter(number).dtype, &looped.body.parameter(number).shape);
        let mut parameters: Vec<Term> = (0..=given).map(like_parameter).collect();
        let largest = (1..=looped.states).map(|k| count(&looped.body.parameter(k).shape)).max().unwrap_or(0);
        let mut sums = Sums { operands: step.operands, numbers: HashMap::default(), variables: Vec::new() };
        let results: Vec<Value> = looped.body.evaluate(
            |number| match parameters.get(number) {
                Some(parameter) => (parameter.clone(), None),
                None => (step.operands[number - 1].clone(), is_active[number - 1].then_some(number - 1)),
            },
            |statement, op, operands| {
                // What is broadcast against the state has a sum for each element, so that no step reduces across them.
                let shape = (matches!(op, ExprOp::Apply(_)) && count(&statement.shape) <= largest)
                    .then_some(&statement.shape[..]);
                let operands: Vec<Term> = operands.iter().map(|operand| sums.read(operand, shape)).collect();
                (Term::node(op.clone(), statement.dtype, &statement.shape, operands), None)
            },
        );
        let results: Vec<Term> = results.iter().map(|result| sums.read(result, None)).collect();
        let sums = sums.variables;

        // A sum so far is one more seed of its variable, so that a gather's cotangent is added to it in place.
        let seeded = outputs.iter().map(|&k| looped.states + k).chain(states.iter().copied()).map(|k| &results[k]);
        let seeded = seeded.chain(sums.iter().map(|(_, variable)| variable));
        let seeds: Vec<(Term, Term)> = seeded.map(|term| (term.clone(), term.parameter())).collect();
        let mut variables: Vec<Term> = states.iter().map(|&k| parameters[1 + k].clone()).collect();
        variables.extend(sums.iter().map(|(_, variable)| variable.clone()));
        variables.extend(inputs.iter().map(|&k| parameters[1 + looped.states + k].clone()));
        // An element that one step does not read sends a zero cotangent to the step before.
        let zeros = step.zeros.max(if has_select(&looped.body) { Zeros::Untaken } else { Zeros::Unread });
        let cotangents = pull_back_to(&seeds, &variables, &step.operands[given..], zeros)?;
        let cotangents = crate::gradient::or_zeros(cotangents, &variables)?;

        parameters.extend(seeds.into_iter().map(|(_, cotangent)| cotangent));
        let (body, captured) = Body::close(&parameters, &cotangents);
        let mut is_read = vec![false; body.statements.len()];
        let operands = body.statements.iter().flat_map(|statement| match &statement.instruction {
            Instruction::Node(_, operands) => &operands[..],
            Instruction::Parameter(_) => &[],
        });
        operands.chain(&body.results).for_each(|&statement| is_read[statement as usize] = true);
        let (first_sequence, first_carried) = (1 + looped.states, 1 + given + outputs.len());
        let (reads, sequences) = (chosen(&is_read[1..first_sequence]), chosen(&is_read[first_sequence..first_carried]));
        let arguments = [parameters, captured].concat();
        Ok(Self { states, sums, inputs, outputs, reads, sequences, body, arguments, first_sequence, first_carried })
    }

    /// `slices` are those of `reads`, and then of `sequences`.
    pub(super) fn apply(&self, step: Term, slices: &[Term], carried: &[Term]) -> Vec<Term> {
        let mut arguments = self.arguments.clone();
        arguments[0] = step;
        let places = self.reads.iter().map(|k| 1 + k).chain(self.sequences.iter().map(|k| self.first_sequence + k));
        places.zip(slices).for_each(|(place, slice)| arguments[place] = slice.clone());
        arguments[self.first_carried..][..carried.len()].clone_from_slice(carried);
        self.body.apply(&arguments)
    }
}
