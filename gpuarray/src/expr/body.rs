//! The body of a loop: expressions that are closed over their parameters, and laid flat.

use super::{ExprOp, Node, Term};
use crate::dtype::{DType, class};
use crate::layout::{Shape, count};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// A value is *expanded* if it has this many times the elements of its sources, and at least `MIN_EXPANDED_ELEMENTS`.
const MIN_EXPANSION: usize = 4;
const MIN_EXPANDED_ELEMENTS: usize = 1 << 16;
/// Fewer instructions than loading an element costs.
const CHEAP_INSTRUCTIONS: f64 = 16.0;
const MAX_STORED_BYTES: usize = 1 << 30;
const MAX_VISITS: usize = 64;

#[derive(Clone, Debug, Hash)]
pub(crate) enum Instruction {
    Parameter(usize),
    /// Its operands are earlier statements.
    Node(ExprOp, SmallVec<[u32; 4]>),
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Statement {
    pub(crate) instruction: Instruction,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
}

/// It holds no array and no scalar, so its hash tells all that a plan can depend on.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Body {
    pub(crate) statements: Vec<Statement>,
    pub(crate) results: Vec<u32>,
}

/// What tells a term from others, if anything does.
fn address(term: &Term) -> Option<usize> {
    match term {
        Term::Array(array) => Some(Arc::as_ptr(array).addr()),
        Term::Node(node) => Some(Arc::as_ptr(node).addr()),
        _ => None,
    }
}

/// Whether to recompute a loop-invariant node at each step, because it would take far more memory than its sources:
/// positions, a mask of them, an outer product.
fn is_better_inside(term: &Term, node: &Node) -> bool {
    let (elements, mut instructions, mut visits) = (count(&node.shape), 0.0, MAX_VISITS);
    let Some(largest) = largest_source(term, &mut instructions, &mut visits) else { return false };
    let is_cheap = instructions <= CHEAP_INSTRUCTIONS || elements * node.dtype.size() > MAX_STORED_BYTES;
    largest == 0 && instructions == 0.0
        || is_cheap && elements >= MIN_EXPANDED_ELEMENTS.max(largest.saturating_mul(MIN_EXPANSION))
}

/// The elements of the largest array or other operation from which elementwise work makes `term`. Adds that work to
/// `instructions`, and gives up when it has no `visits` left.
fn largest_source(term: &Term, instructions: &mut f64, visits: &mut usize) -> Option<usize> {
    *visits = visits.checked_sub(1)?;
    let Term::Node(node) = term else { return term.shape().ok().map(count) };
    *instructions += match node.op {
        ExprOp::Position => return Some(0),
        ExprOp::View(_) => 0.0,
        ExprOp::Cast => 1.0,
        ExprOp::Apply(operation) => operation.instructions(node.operands[0].dtype()),
        _ => return Some(count(&node.shape)),
    };
    node.operands
        .iter()
        .try_fold(0, |largest, operand| Some(largest_source(operand, instructions, visits)?.max(largest)))
}

struct Closing {
    body: Body,
    /// By address. `None` is a node that depends on no parameter, and that nothing has captured yet.
    statements: HashMap<usize, Option<u32>>,
    /// By statement.
    varies: Vec<bool>,
    parameters: usize,
    /// Whether the body computes such a node itself.
    is_inside: fn(&Term, &Node) -> bool,
    captured: Vec<Term>,
    copied: Vec<(u32, Term)>,
}

impl Closing {
    fn of(parameters: &[Term], results: &[Term], is_inside: fn(&Term, &Node) -> bool) -> Self {
        let (body, statements, varies, captured, copied) = Default::default();
        let mut closing = Self { body, statements, varies, parameters: parameters.len(), is_inside, captured, copied };
        for (number, parameter) in parameters.iter().enumerate() {
            closing.push(parameter, Instruction::Parameter(number), true);
        }
        for result in results {
            closing.visit(result);
            let statement = closing.statement(result);
            closing.body.results.push(statement);
        }
        closing
    }

    fn push(&mut self, term: &Term, instruction: Instruction, varies: bool) -> u32 {
        let (statement, shape) = (self.body.statements.len() as u32, term.shape().expect("no operand has failed"));
        self.body.statements.push(Statement { instruction, dtype: term.dtype(), shape: Shape::from_slice(shape) });
        self.varies.push(varies);
        self.statements.extend(address(term).map(|address| (address, Some(statement))));
        statement
    }

    fn known(&self, term: &Term) -> Option<u32> {
        *self.statements.get(&address(term)?)?
    }

    /// The term's statement. One that has none depends on no parameter, so it is captured.
    fn statement(&mut self, term: &Term) -> u32 {
        if let Some(statement) = self.known(term) {
            return statement;
        }
        let instruction = match term {
            Term::Node(node) if (self.is_inside)(term, node) => {
                let operands = node.operands.iter().map(|operand| self.statement(operand)).collect();
                self.copied
                    .extend(node.dtype.is(class::INEXACT).then(|| (self.body.statements.len() as u32, term.clone())));
                Instruction::Node(node.op.clone(), operands)
            }
            _ => {
                self.captured.push(term.clone());
                Instruction::Parameter(self.parameters + self.captured.len() - 1)
            }
        };
        self.push(term, instruction, false)
    }

    /// With a stack of its own, since a chain can be long.
    fn visit(&mut self, root: &Term) {
        let mut pending = vec![(root, false)];
        while let Some((term, has_operands)) = pending.pop() {
            let (Term::Node(node), Some(address)) = (term, address(term)) else { continue };
            if !has_operands {
                if node.has_element && !self.statements.contains_key(&address) {
                    pending.push((term, true));
                    pending.extend(node.operands.iter().rev().map(|operand| (operand, false)));
                }
            } else if node
                .operands
                .iter()
                .filter_map(|term| self.known(term))
                .any(|statement| self.varies[statement as usize])
            {
                let operands = node.operands.iter().map(|operand| self.statement(operand)).collect();
                self.push(term, Instruction::Node(node.op.clone(), operands), true);
            } else {
                self.statements.insert(address, None);
            }
        }
    }
}

impl Body {
    /// `results` as a function of `parameters`, which are [placeholders](Term::placeholder), and of the largest terms
    /// in them that depend on none. Those are returned, and are the body's further parameters. All terms have shapes.
    pub(crate) fn close(parameters: &[Term], results: &[Term]) -> (Self, Vec<Term>) {
        let Closing { body, captured, .. } = Closing::of(parameters, results, |_, _| false);
        (body, captured)
    }

    /// [`close`](Self::close), but what [is better inside](is_better_inside) is copied in. Also returns the copied terms
    /// that can have a gradient, each with its statement.
    pub(crate) fn close_copying(parameters: &[Term], results: &[Term]) -> (Self, Vec<Term>, Vec<(u32, Term)>) {
        let Closing { body, captured, copied, .. } = Closing::of(parameters, results, is_better_inside);
        (body, captured, copied)
    }

    /// [`close`](Self::close) for results that read no array and no scalar. All of their nodes are inside.
    pub(crate) fn whole(parameters: &[Term], results: &[Term]) -> Self {
        let Closing { body, captured, .. } = Closing::of(parameters, results, |_, _| true);
        assert!(captured.is_empty(), "only an array or a scalar is captured");
        body
    }

    /// The results for these arguments, which have the shapes and dtypes of the parameters.
    pub(crate) fn apply(&self, arguments: &[Term]) -> Vec<Term> {
        self.evaluate(
            |number| arguments[number].clone(),
            |statement, op, operands| {
                Term::node(op.clone(), statement.dtype, &statement.shape, operands.iter().cloned())
            },
        )
    }

    /// The results, where a value is whatever `parameter` and `node` make of it.
    pub(crate) fn evaluate<'b, V: Clone>(
        &'b self,
        parameter: impl Fn(usize) -> V,
        mut node: impl FnMut(&'b Statement, &'b ExprOp, &[V]) -> V,
    ) -> Vec<V> {
        let mut values: Vec<V> = Vec::with_capacity(self.statements.len());
        for statement in &self.statements {
            values.push(match &statement.instruction {
                &Instruction::Parameter(number) => parameter(number),
                Instruction::Node(op, operands) => {
                    let operands: SmallVec<[V; 4]> = operands.iter().map(|&k| values[k as usize].clone()).collect();
                    node(statement, op, &operands)
                }
            });
        }
        self.results.iter().map(|&statement| values[statement as usize].clone()).collect()
    }

    /// The statement of one of the parameters that were given to [`close`](Self::close).
    pub(crate) fn parameter(&self, number: usize) -> &Statement {
        &self.statements[number]
    }

    pub(crate) fn result(&self, number: usize) -> &Statement {
        &self.statements[self.results[number] as usize]
    }
}
