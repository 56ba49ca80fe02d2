//! Rewrites an expression of single elements into one of whole arrays, whose axes go in front of each node's own.

use crate::expr::{Node, Op, Term};
use crate::layout::{Reindex, Source};
use crate::{Error, Result};
use foldhash::HashMap;
use std::sync::Arc;

/// `root` at each index of `batch`, with each element standing for its array there. The arrays broadcast to `batch`.
pub(super) fn lift<'t>(
    root: &Term,
    batch: &[usize],
    elements: impl Iterator<Item = (&'t Term, &'t Term)>,
) -> Result<Term> {
    let address = |term: &Term| if let Term::Node(node) = term { Arc::as_ptr(node) } else { std::ptr::null() };
    // By address. `None` is a term that depends on no element.
    let mut lifted = HashMap::from_iter([(std::ptr::null(), None)]);
    lifted.extend(elements.map(|(element, array)| (address(element), Some(array.clone().broadcast("map", batch)))));
    // A stack of its own, since a chain can be long.
    let mut pending = vec![(root, false)];
    while let Some((term, operands_done)) = pending.pop() {
        let Term::Node(node) = term else { continue };
        if operands_done {
            let operands: Vec<_> = node.operands.iter().map(|operand| lifted[&address(operand)].clone()).collect();
            let varies = operands.iter().any(Option::is_some);
            lifted.insert(address(term), varies.then(|| lift_node(node, batch, &operands)).transpose()?);
        } else if !node.has_element {
            lifted.insert(address(term), None);
        } else if !lifted.contains_key(&address(term)) {
            pending.push((term, true));
            pending.extend(node.operands.iter().map(|operand| (operand, false)));
        }
    }
    lifted[&address(root)].clone().map_or_else(|| repeated(root, batch), Ok)
}

/// The same values for each element.
fn repeated(term: &Term, batch: &[usize]) -> Result<Term> {
    Ok(term.clone().broadcast("map", &[batch, term.shape()?].concat()))
}

/// The same view of each element's array.
fn for_each(batch: &[usize], map: &Reindex) -> Reindex {
    let behind = |source: &Source| Source {
        start: source.start,
        follows: source.follows.map(|(axis, step)| (batch.len() + axis, step)),
    };
    let sources = (0..batch.len()).map(Source::along).chain(map.sources.iter().map(behind)).collect();
    Reindex { shape: [batch, &map.shape].concat().into(), sources }
}

/// `lifted` has the shape `batch` and then its own for each operand that depends on an element, as the result does.
fn lift_node(node: &Node, batch: &[usize], lifted: &[Option<Term>]) -> Result<Term> {
    let (rank, shape) = (batch.len(), [batch, &node.shape].concat());
    let rebuilt = |op: Op, operands: Vec<Term>| Term::node(op, node.dtype, &shape, operands);
    let operands = || node.operands.iter().zip(lifted);
    let batched = |(own, lifted): (&Term, &Option<Term>)| lifted.clone().map_or_else(|| repeated(own, batch), Ok);
    let all_batched = || operands().map(batched).collect::<Result<_>>();
    Ok(match (&node.op, lifted) {
        (&Op::Apply(operation) | &Op::ApplyWithArrays(operation), _) => {
            let inputs = operation.rust.iter().flat_map(|function| &function.inputs);
            if inputs.zip(lifted).any(|(input, lifted)| input.extents.is_some() && lifted.is_some()) {
                let problem = "is read whole cannot depend on the element";
                return Err(crate::Error::unsupported(format!(
                    "map: an operand of `{}` that {problem}",
                    operation.name
                )));
            }
            let op = if let Op::Apply(_) = node.op { Op::Apply(operation) } else { Op::ApplyWithArrays(operation) };
            let aligned = |(own, lifted): (&Term, &Option<Term>)| {
                let Some(lifted) = lifted else { return Ok(own.clone()) };
                let padded = |term: Term, _| term.view(|shape| Reindex::insert_axis("map", shape, rank as isize));
                Ok((own.shape()?.len()..node.shape.len()).fold(lifted.clone(), padded))
            };
            rebuilt(op, operands().map(aligned).collect::<Result<_>>()?)
        }
        (Op::Cast, [Some(from)]) => from.clone().cast(node.dtype),
        (Op::Reshape, [Some(from)]) => from.reshape(&shape),
        (Op::View(map), [Some(from)]) => from.view(|_| Ok(for_each(batch, map))),
        (&Op::Shift { axis, by, rule }, _) => rebuilt(Op::Shift { axis: rank + axis, by, rule }, all_batched()?),
        (&Op::Windows(axis), _) => rebuilt(Op::Windows(rank + axis), all_batched()?),
        (Op::Overwrite(part), _) => rebuilt(Op::Overwrite(Box::new(for_each(batch, part))), all_batched()?),
        (Op::Reduce(reducer, axes), [Some(values)]) => {
            rebuilt(Op::Reduce(reducer, axes.iter().map(|axis| rank + axis).collect()), vec![values.clone()])
        }
        (&Op::Concatenate(axis), _) => rebuilt(Op::Concatenate(rank + axis), all_batched()?),
        (&Op::TakeAlong(axis), _) => rebuilt(Op::TakeAlong(rank + axis), all_batched()?),
        (&Op::Take(axis, bounds), [Some(source), None]) => {
            rebuilt(Op::Take(rank + axis, bounds), vec![source.clone(), node.operands[1].clone()])
        }
        (&Op::Take(axis, bounds), [None, Some(indices)]) => {
            // The batch arrives where the indices' axes do, and is moved to the front.
            let taken = node.operands[0].clone().gather(axis, indices.clone(), bounds);
            let order = (axis..axis + rank).chain(0..axis).chain(axis + rank..shape.len());
            taken.view(|shape| Ok(Reindex::keeping(shape, order)))
        }
        (Op::Take(..), _) => {
            return Err(Error::unsupported(
                "map: the array and the indices of a `take` cannot both depend on an element",
            ));
        }
        _ => {
            return Err(Error::unsupported(
                "map: a sort, scan, scatter, matrix product or `Op` cannot depend on an element; apply it to the \
                 result, along an axis",
            ));
        }
    })
}
