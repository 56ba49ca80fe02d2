//! Which parts of a loop lie between a variable and the cost. No derivative is taken of the rest.

use crate::dtype::class;
use crate::expr::{Backward, Body, ExprOp, Instruction, Loop, Statement, derivative, table};

/// The statements from which a derivative can flow to this one.
fn sources(statement: &Statement) -> &[u32] {
    match &statement.instruction {
        Instruction::Parameter(_) => &[],
        Instruction::Node(ExprOp::Apply(operation), _) if *operation == &derivative::STOP_GRADIENT => &[],
        Instruction::Node(ExprOp::Algorithm(algorithm), operands) if !algorithm.outputs().is_empty() => operands,
        Instruction::Node(_, operands) if statement.dtype.is(class::INEXACT | class::OPAQUE) => operands,
        Instruction::Node(..) => &[],
    }
}

/// All that `edges` lead to from `starts`.
fn reached(edges: &[Vec<usize>], starts: impl Iterator<Item = usize>) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; edges.len()], Vec::from_iter(starts));
    while let Some(statement) = pending.pop() {
        if !std::mem::replace(&mut is_reached[statement], true) {
            pending.extend(&edges[statement]);
        }
    }
    is_reached
}

/// Whether each of the loop's operands is active at some step, and then each of its stacked outputs.
pub(super) fn active(looped: &Loop, step: &Backward<'_>) -> (Vec<bool>, Vec<bool>) {
    let Body { statements, results } = &looped.body;
    let mut operands = vec![0; step.operands.len()];
    let (mut down, mut up) = (vec![Vec::new(); statements.len()], vec![Vec::new(); statements.len()]);
    for (number, statement) in statements.iter().enumerate() {
        let mut from = sources(statement);
        if let Instruction::Parameter(parameter @ 1..) = statement.instruction {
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
    (operands.iter().map(|&statement| varies[statement] && matters[statement]).collect(), stacked.collect())
}

pub(super) fn has_select(body: &Body) -> bool {
    body.statements.iter().any(|statement| match &statement.instruction {
        Instruction::Node(ExprOp::Apply(operation), _) => {
            *operation == &table::SELECT && statement.dtype.is(class::INEXACT)
        }
        Instruction::Node(ExprOp::Algorithm(algorithm), _) => {
            algorithm.as_loop().is_some_and(|inner| has_select(&inner.body))
        }
        _ => false,
    })
}
