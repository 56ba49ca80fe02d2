//! Rewrites an expression of single elements into one of whole arrays, whose axes go in front of each node's own.

use crate::expr::{ExprOp, Loop, Node, Term, Tracer, placeholder};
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
    let known = elements.map(|(element, array)| (element, array.clone().broadcast("map", batch)));
    Ok(lift_all(std::slice::from_ref(root), batch, known)?.remove(0))
}

/// [`lift`] for placeholders of any shape, whose arrays have the shape `batch` and then that.
fn lift_all<'t>(roots: &[Term], batch: &[usize], known: impl Iterator<Item = (&'t Term, Term)>) -> Result<Vec<Term>> {
    let address = |term: &Term| if let Term::Node(node) = term { Arc::as_ptr(node) } else { std::ptr::null() };
    // By address. `None` is a term that depends on no element.
    let mut lifted = HashMap::from_iter([(std::ptr::null(), None)]);
    lifted.extend(known.map(|(element, array)| (address(element), Some(array))));
    let mut outputs = HashMap::<_, Vec<Term>>::default();
    // A stack of its own, since a chain can be long.
    let mut pending: Vec<_> = roots.iter().map(|root| (root, false)).collect();
    while let Some((term, operands_done)) = pending.pop() {
        let Term::Node(node) = term else { continue };
        if operands_done {
            let operands: Vec<_> = node.operands.iter().map(|operand| lifted[&address(operand)].clone()).collect();
            let own = match &node.op {
                &ExprOp::Output(number) => outputs.get(&address(&node.operands[0])).map(|all| all[number].clone()),
                _ if operands.iter().all(Option::is_none) => None,
                // The longer loop's own outputs stand for it, and the shorter one runs by itself if it is used.
                ExprOp::Algorithm(bundle) if bundle.supersedes() => {
                    let values = node.operands.iter().zip(operands).take(node.operands.len() - 2);
                    let values = values.map(|(own, lifted)| lifted.map_or_else(|| repeated(own, batch), Ok));
                    outputs.insert(address(term), values.collect::<Result<_>>()?).and(None)
                }
                ExprOp::Algorithm(bundle) if bundle.is_transparent() => {
                    return Err(Error::unsupported(
                        "map: an operation with a gradient rule of its own cannot depend on an element; call \
                         `custom_gradient` outside, with the `map` as its forward pass",
                    ));
                }
                op => match if let ExprOp::Algorithm(algorithm) = op { algorithm.as_loop() } else { None } {
                    Some(looped) => outputs.insert(address(term), lift_loop(looped, node, batch, &operands)?).and(None),
                    None => Some(lift_node(node, batch, &operands)?),
                },
            };
            lifted.insert(address(term), own);
        } else if !node.has_element {
            lifted.insert(address(term), None);
        } else if !lifted.contains_key(&address(term)) {
            pending.push((term, true));
            pending.extend(node.operands.iter().map(|operand| (operand, false)));
        }
    }
    roots.iter().map(|root| lifted[&address(root)].clone().map_or_else(|| repeated(root, batch), Ok)).collect()
}

/// The outputs of one loop for all elements. With a condition, each element stops by itself.
fn lift_loop(looped: &Loop, node: &Node, batch: &[usize], lifted: &[Option<Term>]) -> Result<Vec<Term>> {
    let (looped, _) = looped.capturing(node.operands.len(), |_| true);
    let (states, given) = (looped.states, looped.states + looped.scanned.len());
    let shapes = node.operands[..states].iter().map(Term::shape).collect::<Result<Vec<_>>>()?;
    // The batch lines up from the front, and the condition must broadcast from the back.
    let rank = shapes.iter().map(|shape| shape.len()).max().filter(|_| looped.has_condition).unwrap_or(0);
    let padded = |term: &Term| {
        let own = &term.shape()?[batch.len()..];
        Ok(term.reshape(&[batch, &vec![1; rank.saturating_sub(own.len())], own].concat()))
    };
    let plain = |(term, shape): (&Term, &&[usize])| term.reshape(&[batch, shape].concat());

    let operands = || node.operands.iter().zip(lifted);
    let first =
        operands().take(states).map(|(own, lifted)| padded(&lifted.clone().map_or_else(|| repeated(own, batch), Ok)?));
    let scanned = operands().skip(states).zip(&looped.scanned).map(|((own, lifted), &axis)| match lifted {
        Some(lifted) => (lifted.clone(), (batch.len() + axis) as isize),
        None => (own.clone(), axis as isize),
    });
    let tracer = Tracer::new(looped.name, Some(looped.steps), first.collect::<Result<_>>()?, scanned.collect());

    let (mut arguments, mut known) = (vec![tracer.step.clone()], Vec::new());
    for (number, (own, lifted)) in operands().enumerate() {
        let (value, varies) = match number.checked_sub(states) {
            None => (plain((&tracer.states[number], &shapes[number])), true),
            Some(slice) if number < given => (tracer.slices[slice].clone(), lifted.is_some()),
            Some(_) => (lifted.clone().unwrap_or_else(|| own.clone()), lifted.is_some()),
        };
        if varies {
            let element = placeholder(own.dtype(), &value.shape()?[batch.len()..]);
            known.push((element.clone(), value));
            arguments.push(element);
        } else {
            arguments.push(value);
        }
    }
    let results = lift_all(&looped.body.apply(&arguments), batch, known.iter().map(|(own, all)| (own, all.clone())))?;
    let next = results[..states].iter().map(padded).collect::<Result<_>>()?;
    let stacked = results[states..]
        .iter()
        .zip(&looped.stacked)
        .map(|(slice, &axis)| (slice.clone(), (batch.len() + axis) as isize));
    let condition = results.last().filter(|_| looped.has_condition).map(padded).transpose()?;
    let outputs = tracer.finish(next, stacked.collect(), condition);
    Ok(outputs.iter().zip(&shapes).map(plain).chain(outputs[states..].iter().cloned()).collect())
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
    let rebuilt = |op: ExprOp, operands: Vec<Term>| Term::node(op, node.dtype, &shape, operands);
    let operands = || node.operands.iter().zip(lifted);
    let batched = |(own, lifted): (&Term, &Option<Term>)| lifted.clone().map_or_else(|| repeated(own, batch), Ok);
    let all_batched = || operands().map(batched).collect::<Result<_>>();
    Ok(match (&node.op, lifted) {
        (&ExprOp::Apply(operation) | &ExprOp::ApplyWithArrays(operation), _) => {
            let inputs = operation.rust.iter().flat_map(|function| &function.inputs);
            if inputs.zip(lifted).any(|(input, lifted)| input.extents.is_some() && lifted.is_some()) {
                let problem = "is read whole cannot depend on the element";
                return Err(crate::Error::unsupported(format!(
                    "map: an operand of `{}` that {problem}",
                    operation.name
                )));
            }
            let op = if let ExprOp::Apply(_) = node.op {
                ExprOp::Apply(operation)
            } else {
                ExprOp::ApplyWithArrays(operation)
            };
            let aligned = |(own, lifted): (&Term, &Option<Term>)| {
                let Some(lifted) = lifted else { return Ok(own.clone()) };
                let padded = |term: Term, _| term.view(|shape| Reindex::insert_axis("map", shape, rank as isize));
                Ok((own.shape()?.len()..node.shape.len()).fold(lifted.clone(), padded))
            };
            rebuilt(op, operands().map(aligned).collect::<Result<_>>()?)
        }
        (ExprOp::Cast, [Some(from)]) => from.clone().cast(node.dtype),
        (ExprOp::Reshape, [Some(from)]) => from.reshape(&shape),
        (ExprOp::View(map), [Some(from)]) => from.view(|_| Ok(for_each(batch, map))),
        (&ExprOp::Shift { axis, by, rule }, _) => {
            rebuilt(ExprOp::Shift { axis: rank + axis, by, rule }, all_batched()?)
        }
        (&ExprOp::Windows(axis), _) => rebuilt(ExprOp::Windows(rank + axis), all_batched()?),
        (ExprOp::Overwrite(part), _) => rebuilt(ExprOp::Overwrite(Box::new(for_each(batch, part))), all_batched()?),
        (ExprOp::Reduce(reducer, axes), [Some(values)]) => {
            rebuilt(ExprOp::Reduce(reducer, axes.iter().map(|axis| rank + axis).collect()), vec![values.clone()])
        }
        (&ExprOp::Concatenate(axis), _) => rebuilt(ExprOp::Concatenate(rank + axis), all_batched()?),
        (&ExprOp::TakeAlong(axis), _) => rebuilt(ExprOp::TakeAlong(rank + axis), all_batched()?),
        (&ExprOp::Take(axis, bounds), [Some(source), None]) => {
            rebuilt(ExprOp::Take(rank + axis, bounds), vec![source.clone(), node.operands[1].clone()])
        }
        (&ExprOp::Take(axis, bounds), [None, Some(indices)]) => {
            // The batch arrives where the indices' axes do, and is moved to the front.
            let taken = node.operands[0].clone().gather(axis, indices.clone(), bounds);
            let order = (axis..axis + rank).chain(0..axis).chain(axis + rank..shape.len());
            taken.view(|shape| Ok(Reindex::keeping(shape, order)))
        }
        (ExprOp::Take(..), _) => {
            return Err(Error::unsupported(
                "map: the array and the indices of a `take` cannot both depend on an element",
            ));
        }
        (op, _) => {
            let name = match op {
                ExprOp::Algorithm(algorithm) => algorithm.name(),
                ExprOp::Scatter(..) => "scatter",
                _ => "this operation",
            };
            return Err(Error::unsupported(format!(
                "map: `{name}` cannot depend on an element, nor can any sort, scan, scatter, solver, Fourier \
                 transform, matrix product or `Op`; apply it to the result, along an axis"
            )));
        }
    })
}
