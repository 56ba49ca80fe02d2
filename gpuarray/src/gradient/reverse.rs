//! The backward pass. It visits each node once, with a stack of its own.

use super::{arrays, elementwise, indexing, reductions, views};
use crate::Result;
use crate::array::{Storage, Strided};
use crate::dtype::{DType, class};
use crate::expr::{Backward, Combine, ExprOp, Indexing, Node, Scatter, Term, Zeros, derivative, table};
use crate::layout::Layout;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use std::sync::Arc;

/// What tells a term from others. Equal views of an array are one, however they were made.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'t> {
    Node(*const Node),
    Array(*const Storage, DType, &'t Layout),
}

fn identity(term: &Term) -> Option<Identity<'_>> {
    match term {
        Term::Node(node) => Some(Identity::Node(Arc::as_ptr(node))),
        Term::Array(array) => Some(Identity::Array(Arc::as_ptr(&array.storage), array.dtype, &array.layout)),
        _ => None,
    }
}

/// The cotangent of a term, while its users add to it.
#[derive(Default)]
struct Sum {
    /// It broadcasts to the term's shape.
    dense: Option<Term>,
    /// The cotangents from gathers: an axis, how to add along it, indices and values. They are scattered last, into the
    /// sum of the rest.
    scattered: Vec<(usize, Scatter, Term, Term)>,
    zeros: Zeros,
}

impl Sum {
    fn add(&mut self, part: Term, zeros: Zeros) {
        self.dense = Some(match self.dense.take() {
            Some(sum) => sum + part,
            None => part,
        });
        self.zeros = self.zeros.max(zeros);
    }

    fn total(&mut self, of: &Term) -> Result<Option<Term>> {
        for (axis, mode, indices, values) in std::mem::take(&mut self.scattered) {
            let old = self.dense.take().unwrap_or_else(|| Term::constant(0.0, of.dtype()));
            self.dense = Some(old.broadcast("grad", of.shape()?).added_at(axis, mode, indices, values));
        }
        Ok(self.dense.clone())
    }
}

/// A term that depends on a variable.
struct Entry<'t> {
    term: &'t Term,
    sum: Sum,
    /// For an algorithm with several outputs, the entries of those that are used.
    outputs: Vec<usize>,
}

/// The terms between some results and the variables, each after its operands.
struct Pass<'t> {
    entries: Vec<Entry<'t>>,
    /// `None` for a term that depends on no variable.
    numbers: HashMap<Identity<'t>, Option<usize>>,
    /// The variables that are not arrays.
    nodes: HashSet<*const Node>,
}

/// For each variable, the sum of what the seeds give it, or `None` if nothing does.
///
/// A seed is a term and its cotangent, which broadcasts to it. No term is symbolic or has failed.
pub(crate) fn pull_back(seeds: &[(Term, Term)], variables: &[Term], zeros: Zeros) -> Result<Vec<Option<Term>>> {
    pull_back_to(seeds, variables, &[], zeros)
}

/// [`pull_back`] that does not look inside `constants`.
pub(super) fn pull_back_to(
    seeds: &[(Term, Term)],
    variables: &[Term],
    constants: &[Term],
    zeros: Zeros,
) -> Result<Vec<Option<Term>>> {
    let mut pass = Pass::new(seeds.iter().map(|seed| &seed.0), variables, constants);
    for (term, cotangent) in seeds {
        pass.send(term, cotangent.clone(), zeros)?;
    }
    for number in (0..pass.entries.len()).rev() {
        pass.step(number)?;
    }
    let mut reads = HashMap::<*const Storage, Vec<(&Strided, Term)>>::default();
    for Entry { term, sum, .. } in &pass.entries {
        if let (Term::Array(array), Some(cotangent)) = (term, &sum.dense) {
            let cotangent = cotangent.clone().broadcast("grad", &array.layout.shape);
            reads.entry(Arc::as_ptr(&array.storage)).or_default().push((array, cotangent));
        }
    }
    let gradient = |variable: &Term| match variable {
        Term::Array(array) => arrays::gathered(array, reads.get(&Arc::as_ptr(&array.storage)).map_or(&[], |all| all)),
        _ => {
            let (sum, shape) =
                (pass.number(variable).and_then(|at| pass.entries[at].sum.dense.clone()), variable.shape()?);
            Ok(sum.map(|sum| sum.broadcast("grad", shape)))
        }
    };
    variables.iter().map(gradient).collect()
}

/// The operands through which a derivative can flow.
fn inputs(node: &Node) -> SmallVec<[&Term; 3]> {
    match (&node.op, node.padded()) {
        (ExprOp::Apply(operation), _) if *operation == &derivative::STOP_GRADIENT => SmallVec::new(),
        (_, Some(shift)) => [&node.operands[0], &shift.operands[0], &node.operands[2]].into(),
        _ => node.operands.iter().collect(),
    }
}

/// An opaque value may hold floats, and the dtype of an algorithm with several outputs means nothing.
fn can_vary(term: &Term) -> bool {
    term.dtype().is(class::INEXACT | class::OPAQUE)
        || matches!(term, Term::Node(node) if matches!(&node.op, ExprOp::Algorithm(it) if !it.outputs().is_empty()))
}

impl<'t> Pass<'t> {
    fn new(roots: impl Iterator<Item = &'t Term>, variables: &[Term], constants: &'t [Term]) -> Self {
        let (mut nodes, mut storages) = (HashSet::default(), HashMap::<_, Vec<&Strided>>::default());
        for variable in variables {
            match variable {
                Term::Node(node) => _ = nodes.insert(Arc::as_ptr(node)),
                Term::Array(array) => storages.entry(Arc::as_ptr(&array.storage)).or_default().push(array),
                _ => {}
            }
        }
        // Nothing shallower can hold a variable, so a step of an unrolled descent does not walk all earlier ones.
        let depth = |term: &Term| if let Term::Node(node) = term { node.depth } else { 0 };
        let least = variables.iter().map(depth).min().unwrap_or(u32::MAX);

        let numbers = constants.iter().filter_map(identity).map(|constant| (constant, None)).collect();
        let mut pass = Self { entries: Vec::new(), numbers, nodes };
        let mut pending: Vec<(&Term, bool)> = roots.map(|root| (root, false)).collect();
        while let Some((term, has_operands)) = pending.pop() {
            let Some(identity) = identity(term).filter(|identity| !pass.numbers.contains_key(identity)) else {
                continue;
            };
            let is_active = match term {
                Term::Node(node) if has_operands => {
                    pass.nodes.contains(&Arc::as_ptr(node))
                        || inputs(node).iter().any(|input| pass.number(input).is_some())
                }
                _ if depth(term) < least || !can_vary(term) => false,
                Term::Node(node) => {
                    pending.push((term, true));
                    pending.extend(inputs(node).into_iter().rev().map(|input| (input, false)));
                    continue;
                }
                Term::Array(array) => storages
                    .get(&Arc::as_ptr(&array.storage))
                    .is_some_and(|all| all.iter().any(|variable| arrays::may_meet(variable, array))),
                _ => false,
            };
            pass.numbers.insert(identity, is_active.then_some(pass.entries.len()));
            pass.entries.extend(is_active.then(|| Entry { term, sum: Sum::default(), outputs: Vec::new() }));
        }
        pass
    }

    fn number(&self, term: &'t Term) -> Option<usize> {
        *self.numbers.get(&identity(term)?)?
    }

    fn is_variable(&self, term: &Term) -> bool {
        let is_one = |term: &Term| matches!(term, Term::Node(node) if self.nodes.contains(&Arc::as_ptr(node)));
        is_one(term) || matches!(term, Term::Node(node) if matches!(node.op, ExprOp::Cast) && is_one(&node.operands[0]))
    }

    fn send(&mut self, to: &'t Term, cotangent: Term, zeros: Zeros) -> Result<()> {
        cotangent.shape()?;
        if let Some(number) = self.number(to) {
            debug_assert_eq!(cotangent.dtype(), to.dtype());
            self.entries[number].sum.add(cotangent, zeros);
        }
        Ok(())
    }

    /// Sends the cotangent of an entry, which is complete, to its operands.
    fn step(&mut self, number: usize) -> Result<()> {
        let Entry { term, ref mut sum, .. } = self.entries[number];
        let (total, mut zeros) = (sum.total(term)?, sum.zeros);
        let Term::Node(node) = term else { return Ok(()) };
        if total.is_none() && self.entries[number].outputs.is_empty() {
            return Ok(());
        }
        let inputs = inputs(node);
        let numbers: SmallVec<[Option<usize>; 3]> = inputs.iter().map(|input| self.number(input)).collect();
        let wanted: SmallVec<[bool; 3]> = numbers.iter().map(Option::is_some).collect();
        if !wanted.contains(&true) {
            return Ok(());
        }
        let cotangents = match (&node.op, total) {
            (ExprOp::Algorithm(algorithm), total) => {
                let (results, cotangents) = match total {
                    Some(total) => (vec![term.clone()], vec![Some(total.broadcast("grad", &node.shape))]),
                    None => self.outputs(number, &mut zeros)?,
                };
                let is_variable: SmallVec<[bool; 3]> = inputs.iter().map(|input| self.is_variable(input)).collect();
                let step = Backward {
                    operands: &node.operands,
                    wanted: &wanted,
                    is_variable: &is_variable,
                    results: &results,
                    cotangents: &cotangents,
                    zeros,
                };
                let cotangents = algorithm.gradient(&step)?;
                zeros = zeros.max(Zeros::Unread);
                cotangents
            }
            (ExprOp::Output(_), _) => {
                numbers[0].into_iter().for_each(|call| self.entries[call].outputs.push(number));
                return Ok(());
            }
            (&ExprOp::Take(axis, _) | &ExprOp::TakeAlong(axis), Some(total)) if !indexing::picks_one(node) => {
                let mode = Scatter {
                    is_along: matches!(node.op, ExprOp::TakeAlong(_)),
                    ..Scatter::new(Combine::Add, Indexing::Take)
                };
                let sum = &mut self.entries[numbers[0].expect("indices do not vary")].sum;
                sum.scattered.push((axis, mode, node.operands[1].clone(), total));
                sum.zeros = sum.zeros.max(zeros).max(Zeros::Unread);
                return Ok(());
            }
            (_, Some(total)) => built_in(term, node, total, &wanted, &mut zeros)?,
            (_, None) => unreachable!("only an algorithm has outputs"),
        };
        for (input, cotangent) in inputs.into_iter().zip(cotangents) {
            cotangent.map(|cotangent| self.send(input, cotangent, zeros)).transpose()?;
        }
        Ok(())
    }

    /// The outputs of an algorithm, and their cotangents.
    fn outputs(&self, call: usize, zeros: &mut Zeros) -> Result<(Vec<Term>, Vec<Option<Term>>)> {
        let Entry { term, outputs, .. } = &self.entries[call];
        let mut results = term.all_outputs();
        let mut sums: Vec<Sum> = results.iter().map(|_| Sum::default()).collect();
        for Entry { term, sum, .. } in outputs.iter().map(|&output| &self.entries[output]) {
            if let (Term::Node(node), Some(cotangent)) = (term, &sum.dense)
                && let ExprOp::Output(number) = node.op
            {
                results[number] = (*term).clone();
                sums[number].add(cotangent.clone().broadcast("grad", &node.shape), sum.zeros);
                *zeros = sum.zeros.max(*zeros);
            }
        }
        Ok((results, sums.into_iter().map(|sum| sum.dense).collect()))
    }
}

/// The cotangents of the [`inputs`] of `node`, whose own is `g`. `zeros` is that of `g`, and becomes theirs.
fn built_in(y: &Term, node: &Node, g: Term, wanted: &[bool], zeros: &mut Zeros) -> Result<Vec<Option<Term>>> {
    let first = &node.operands[0];
    let (old, full) = (first.shape()?, || g.clone().broadcast("grad", &node.shape));
    let mut leaves_out = |does: bool| *zeros = (*zeros).max(if does { Zeros::Unread } else { Zeros::None });
    if let Some(Node { op: ExprOp::Shift { axis, by, .. }, operands, .. }) = node.padded() {
        leaves_out(true);
        let inside = full().windowed(*axis, -by, operands[0].shape()?[*axis], 0.0);
        let outside = || full().only_where(&table::NOT.of(first)).sum_to(node.operands[2].shape().unwrap_or(&[]));
        return Ok(vec![None, Some(inside), wanted[2].then(outside)]);
    }
    let only = match &node.op {
        ExprOp::Apply(operation) | ExprOp::ApplyWithArrays(operation) => {
            return elementwise::cotangents(operation, y, node, &g, wanted, zeros);
        }
        ExprOp::Cast => g.cast(first.dtype()),
        ExprOp::Reshape if g.shape()?.is_empty() => g,
        ExprOp::Reshape => full().reshape(old),
        ExprOp::View(map) => {
            leaves_out(!views::covers(map, old));
            views::transposed(&full(), map, old)
        }
        &ExprOp::Shift { axis, by, rule } => {
            leaves_out(true);
            views::unshifted(&full(), axis, by, rule, old)?
        }
        &ExprOp::Windows(axis) => views::overlapped(&full(), axis, old)?,
        ExprOp::Reduce(reducer, axes) => reductions::cotangent(reducer, axes, first, y, &g, zeros)?,
        &ExprOp::Concatenate(axis) => return views::split(&full(), axis, &node.operands, wanted),
        ExprOp::Overwrite(part) => {
            leaves_out(true);
            let old = || full().overwritten((**part).clone(), Term::constant(0.0, node.dtype));
            return Ok(vec![wanted[0].then(old), wanted[1].then(|| full().view(|_| Ok((**part).clone())))]);
        }
        &ExprOp::TakeAlong(axis) => {
            leaves_out(true);
            indexing::spread_one(&g, axis, &node.operands[1], old)
        }
        &ExprOp::Scatter(axis, mode) => {
            leaves_out(mode.combine != Combine::Add);
            return indexing::unscattered(y, node, axis, mode, &full());
        }
        ExprOp::Position | ExprOp::Take(..) | ExprOp::Algorithm(_) | ExprOp::Output(_) => {
            unreachable!("the pass has dealt with it")
        }
    };
    Ok(vec![Some(only)])
}
