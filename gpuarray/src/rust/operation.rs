//! A `#[device]` function as a row of the operation table, made at its first use.

use crate::dtype::{DType, class};
use crate::expr::{ExprOp, Operation, Term};
use crate::layout::{Shape, broadcast_shapes};
use crate::{Error, Result};
use cuda_safe::__rust::{Callee, Input, translate_function};
use cuda_safe::DeviceFunction;
use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A function, and the operations that pick each part if it returns a tuple.
type TableRows = (&'static Operation, &'static [Operation]);

/// An operation's address is its identity, so these live for good: one for each function that the program has.
fn rows(id: TypeId, callee: fn() -> Callee) -> Result<TableRows> {
    static KNOWN: Mutex<BTreeMap<TypeId, TableRows>> = Mutex::new(BTreeMap::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&rows) = known().get(&id) {
        return Ok(rows);
    }
    let function = &*Box::leak(Box::new(translate_function(callee(), true)?));
    let part = |&(offset, _): &(usize, usize)| Operation {
        code: vec![(class::SCALAR | class::OPAQUE, &*format!("tuple::part<R, {offset}>(a)").leak())].leak(),
        ..Operation::moving_bits(format!("part_at_{offset}").leak())
    };
    let operation = Operation { rust: Some(function), ..Operation::moving_bits(function.name) };
    Ok(*known()
        .entry(id)
        .or_insert((Box::leak(Box::new(operation)), Vec::leak(function.parts.iter().map(part).collect()))))
}

/// One term for each of `results`. Each operand comes with the size and the alignment of its elements.
#[track_caller]
pub(super) fn terms<F: DeviceFunction>(operands: Vec<(Term, (usize, usize))>, results: &[DType]) -> Vec<Term> {
    // No closure, which would hide the caller.
    let applied = match rows(TypeId::of::<F>(), F::callee) {
        Ok(rows) => applied(rows, operands, results),
        Err(error) => Err(error),
    };
    match applied {
        Ok(terms) => terms,
        Err(error) => vec![Term::attempt(|| Err(error)); results.len()],
    }
}

#[track_caller]
fn applied(
    (operation, parts): TableRows,
    operands: Vec<(Term, (usize, usize))>,
    results: &[DType],
) -> Result<Vec<Term>> {
    let function = operation.rust.expect("it was made from a function");
    let is_single = matches!(results, [only] if only.size() == function.size);
    let (operands, layouts): (Vec<Term>, Vec<_>) = operands.into_iter().unzip();
    // Memory safety rests on this, since anyone can implement the traits that tie the two together.
    if !function.inputs.iter().map(|input| input.layout).eq(layouts)
        || !is_single && !function.parts.iter().map(|part| part.1).eq(results.iter().map(|dtype| dtype.size()))
    {
        return Err(Error::argument(format!("apply: the types of `{}` do not have C's layout", function.name)));
    }
    let dtype = if is_single { results[0] } else { DType::Opaque(function.size) };
    let whole = Term::shaped_all(dtype, operands, move |operands| {
        let shape = shape(function.name, &function.inputs, &operands)?;
        let reads_arrays = function.inputs.iter().any(|input| input.extents.is_some());
        Ok(Term::node(
            if reads_arrays { ExprOp::ApplyWithArrays(operation) } else { ExprOp::Apply(operation) },
            dtype,
            &shape,
            operands,
        ))
    });
    if is_single {
        return Ok(vec![whole]);
    }
    let mut terms = Vec::new();
    for (part, &dtype) in parts.iter().zip(results) {
        terms.push(Term::apply(part, dtype, [whole.clone()]));
    }
    Ok(terms)
}

/// That of the operands which are not read whole.
fn shape(name: &str, inputs: &[Input], operands: &[Term]) -> Result<Shape> {
    let mut shape = Shape::new();
    for (position, (input, operand)) in (1..).zip(inputs.iter().zip(operands)) {
        let own = operand.shape()?;
        match input.extents {
            None => {
                let mismatch = || Error::shape(format!("{name}: shapes {shape:?} and {own:?} do not broadcast"));
                shape = broadcast_shapes(&shape, own).ok_or_else(mismatch)?;
            }
            Some(axes) if !input.is_flat && axes != own.len() => {
                return Err(Error::shape(format!(
                    "{name}: operand {position} needs {axes} axes, but has shape {own:?}"
                )));
            }
            Some(_) => {}
        }
    }
    Ok(shape)
}
