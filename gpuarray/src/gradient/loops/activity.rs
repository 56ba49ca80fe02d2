//! Which parts of a loop lie between a variable and the cost. No derivative is taken of the rest.

use crate::dtype::class;
use crate::expr::{Backward, Body, Instruction, Line, Loop, Op, derivative, table};

/// The lines from which a derivative can flow to this one.
fn sources(line: &Line) -> &[u32] {
    match &line.instruction {
        Instruction::Parameter(_) => &[],
        Instruction::Node(Op::Apply(operation), _) if *operation == &derivative::STOP_GRADIENT => &[],
        Instruction::Node(Op::Algorithm(algorithm), operands) if !algorithm.outputs().is_empty() => operands,
        Instruction::Node(_, operands) if line.dtype.is(class::INEXACT | class::OPAQUE) => operands,
        Instruction::Node(..) => &[],
    }
}

/// All that `edges` lead to from `starts`.
fn reached(edges: &[Vec<usize>], starts: impl Iterator<Item = usize>) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; edges.len()], Vec::from_iter(starts));
    while let Some(line) = pending.pop() {
        if !std::mem::replace(&mut is_reached[line], true) {
            pending.extend(&edges[line]);
        }
    }
    is_reached
}

/// Whether each of the loop's operands is active at some step, and then each of its stacked outputs.
pub(super) fn active(looped: &Loop, step: &Backward<'_>) -> (Vec<bool>, Vec<bool>) {
    let Body { lines, results } = &looped.body;
    let mut operands = vec![0; step.operands.len()];
    let (mut down, mut up) = (vec![Vec::new(); lines.len()], vec![Vec::new(); lines.len()]);
    for (number, line) in lines.iter().enumerate() {
        let mut from = sources(line);
        if let Instruction::Parameter(parameter @ 1..) = line.instruction {
            operands[parameter - 1] = number;
            // A state comes from the step before.
            from = if parameter <= looped.states { &results[parameter - 1..parameter] } else { from };
        }
        for &source in from {
            down[source as usize].push(number);
            up[number].push(source as usize);
        }
    }
    let varies = reached(&down, (0..operands.len()).filter(|&k| step.wanted[k]).map(|k| operands[k]));
    let outputs = (0..step.cotangents.len()).filter(|&k| step.cotangents[k].is_some());
    let matters = reached(&up, outputs.map(|k| if k < looped.states { operands[k] } else { results[k] as usize }));
    let stacked = (looped.states..results.len()).map(|k| varies[results[k] as usize] && step.cotangents[k].is_some());
    (operands.iter().map(|&line| varies[line] && matters[line]).collect(), stacked.collect())
}

pub(super) fn has_select(body: &Body) -> bool {
    body.lines.iter().any(|line| match &line.instruction {
        Instruction::Node(Op::Apply(operation), _) => *operation == &table::SELECT && line.dtype.is(class::INEXACT),
        Instruction::Node(Op::Algorithm(algorithm), _) => {
            algorithm.as_loop().is_some_and(|inner| has_select(&inner.body))
        }
        _ => false,
    })
}
