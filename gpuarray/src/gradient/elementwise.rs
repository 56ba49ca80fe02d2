//! Applies the derivative column of the operation table.

use crate::Result;
use crate::dtype::class;
use crate::expr::{ExprOp, Node, Operation, Partial, Term, Zeros, derivative, table};

/// As [`built_in`](super::reverse), for an elementwise node `y`. Each cotangent broadcasts to its operand.
pub(super) fn cotangents(
    operation: &'static Operation,
    y: &Term,
    node: &Node,
    g: &Term,
    wanted: &[bool],
    zeros: &mut Zeros,
) -> Result<Vec<Option<Term>>> {
    if operation == &table::REINTERPRET && node.dtype == node.operands[0].dtype() {
        return Ok(vec![Some(g.clone())]);
    }
    let rule = operation.derivative.ok_or_else(|| derivative::no_rule(name(operation, node)))?;
    // Halves are computed in `f32` and rounded once, as their values are.
    let widened = |term: &Term| term.clone().cast(term.dtype().widened());
    let at: Vec<Term> = node.operands.iter().chain([y, g]).map(widened).collect();
    let (wide, own_zeros) = (&at[at.len() - 1], *zeros);
    let scaled = |factor: Term, zeros: Zeros| match factor.conj() {
        factor if g.is_scalar(1.0) => factor,
        factor if factor.dtype().is(class::COMPLEX) => zeros.times(&wide.clone().cast(factor.dtype()), factor),
        factor => zeros.times(wide, factor),
    };
    if operation == &table::SELECT {
        *zeros = Zeros::Untaken;
    }
    let cotangent = |(number, operand): (usize, &Term)| {
        let part = match wanted[number].then(|| rule(&at, number)) {
            None | Some(Partial::Constant(0.0)) => return Ok(None),
            Some(Partial::Constant(1.0)) => g.clone(),
            Some(Partial::Constant(-1.0)) => -g,
            Some(Partial::Constant(factor)) => wide * factor,
            Some(Partial::Factor(factor)) => scaled(factor, own_zeros),
            Some(Partial::Share(factor)) => {
                *zeros = Zeros::Unread.max(*zeros);
                scaled(factor, Zeros::Unread)
            }
            Some(Partial::Cotangent(part)) => part,
        };
        let shape = operand.shape()?;
        let part = if shape == &node.shape[..] { part } else { part.broadcast("grad", &node.shape).sum_to(shape) };
        Ok(Some(part.cast(operand.dtype())))
    };
    node.operands.iter().enumerate().map(cotangent).collect()
}

/// A part of a `#[device]` function's tuple goes by the function's name.
fn name(operation: &'static Operation, node: &Node) -> &'static str {
    match &node.operands[0] {
        Term::Node(whole) if operation.rust.is_none() && whole.dtype.is(class::OPAQUE) => match whole.op {
            ExprOp::Apply(function) | ExprOp::ApplyWithArrays(function) => function.name,
            _ => operation.name,
        },
        _ => operation.name,
    }
}
