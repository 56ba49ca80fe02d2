//! The node of a loop, and how one is traced.

use super::{Algorithm, Backward, Body, Call, ExprOp, Instruction, Recorder, Role, Tensor, Term};
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::layout::{Reindex, Shape, resolve_axis};
use crate::{Error, Result};
use std::sync::{Arc, LazyLock};

/// Leaves room to number the steps with 8 bytes each.
const MAX_STEPS: usize = 1 << 59;

/// | | in order |
/// | --- | --- |
/// | operands | The first states, the scanned arrays, what the body captured, the originals of what it copied |
/// | the body's parameters | The step from 0 as an `i64`, the states, a slice of each scanned array, what it captured |
/// | the body's results | The next states, a slice of each stacked array, the condition |
/// | outputs | The last states, the stacked arrays |
#[derive(Clone, Debug, Hash)]
pub(crate) struct Loop {
    pub(crate) name: &'static str,
    /// The number of steps, or with a condition their limit.
    pub(crate) steps: usize,
    pub(crate) states: usize,
    /// For each such array, the axis along which the steps go.
    pub(crate) scanned: Vec<usize>,
    pub(crate) stacked: Vec<usize>,
    /// The condition is computed from the states before a step. The step changes only the elements for which it holds.
    pub(crate) has_condition: bool,
    pub(crate) body: Body,
    /// The statements that are copies of terms from outside. No plan reads the originals, but a gradient may be taken in one.
    pub(crate) copied: Vec<u32>,
}

impl Loop {
    /// The loop that captures the originals for which `is_taken` holds and has no others, and the numbers of its operands
    /// among the `operands` of this one. A body that is built anew from a copy has lost the original.
    pub(crate) fn capturing(&self, operands: usize, is_taken: impl Fn(usize) -> bool) -> (Self, Vec<usize>) {
        let (mut looped, first) = (Self { copied: Vec::new(), ..self.clone() }, operands - self.copied.len());
        let mut numbers = Vec::from_iter(0..first);
        for (number, &statement) in (first..).zip(&self.copied).filter(|&(number, _)| is_taken(number)) {
            numbers.push(number);
            looped.body.statements[statement as usize].instruction = Instruction::Parameter(numbers.len());
        }
        (looped, numbers)
    }
}

impl Algorithm for Loop {
    fn name(&self) -> &str {
        self.name
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        plan.add_loop(self, call)
    }

    fn outputs(&self) -> Vec<(DType, Shape)> {
        let output = |number: usize| {
            let (statement, axis) =
                (self.body.result(number), number.checked_sub(self.states).map(|k| self.stacked[k]));
            let mut shape = statement.shape.clone();
            axis.into_iter().for_each(|axis| shape.insert(axis, self.steps));
            (statement.dtype, shape)
        };
        (0..self.states + self.stacked.len()).map(output).collect()
    }

    fn accepts(&self, _: DeviceFacts, role: Role<'_>, _: &Tensor) -> bool {
        matches!(role, Role::Operand(..))
    }

    fn is_pure(&self) -> bool {
        self.body.statements.iter().all(|statement| match &statement.instruction {
            Instruction::Node(ExprOp::Algorithm(algorithm), _) => algorithm.is_pure(),
            _ => true,
        })
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        crate::gradient::loops::cotangents(self, step)
    }

    fn as_loop(&self) -> Option<&Loop> {
        Some(self)
    }
}

/// A loop whose body is yet to be built, from `step`, `states` and `slices`. Any term may be symbolic.
pub(crate) struct Tracer {
    name: &'static str,
    /// It has an element for each step.
    pub(crate) all_steps: Term,
    pub(crate) step: Term,
    pub(crate) states: Vec<Term>,
    pub(crate) slices: Vec<Term>,
    first: Vec<Term>,
    scanned: Vec<(Term, isize)>,
}

pub(crate) fn placeholder(dtype: DType, shape: &[usize]) -> Term {
    static ESCAPED: LazyLock<Arc<Error>> = LazyLock::new(|| {
        Arc::new(Error::argument("a loop's state and step have values only in what its closures return"))
    });
    Term::placeholder(dtype, shape, ESCAPED.clone())
}

impl Term {
    /// Stands for a value like this one in the body of a loop.
    #[track_caller]
    pub(crate) fn parameter(&self) -> Self {
        Self::shaped(self.dtype(), [self.clone()], |[model]| Ok(placeholder(model.dtype(), model.shape()?)))
    }
}

impl Tracer {
    /// With no `steps`, there is one for each slice of the first scanned array.
    #[track_caller]
    pub(crate) fn new(name: &'static str, steps: Option<usize>, first: Vec<Term>, scanned: Vec<(Term, isize)>) -> Self {
        let all_steps = match (steps, scanned.first()) {
            (Some(steps @ ..=MAX_STEPS), _) => Term::position(&[steps]),
            (None, Some(&(ref array, axis))) => Term::shaped(DType::I64, [array.clone()], move |[array]| {
                let shape = array.shape()?;
                Ok(Term::position(&[shape[resolve_axis(name, axis, shape.len())?]]))
            }),
            _ => Term::attempt(|| {
                Err(Error::argument(match steps {
                    Some(steps) => format!("{name}: {steps} steps pass the limit of 2^{}", MAX_STEPS.ilog2()),
                    None => format!("{name}: there is no input to take the number of steps from"),
                }))
            }),
        };
        let (mut states, mut slices) = (Vec::new(), Vec::new());
        for state in &first {
            states.push(state.parameter());
        }
        for &(ref array, axis) in &scanned {
            slices.push(Term::shaped(array.dtype(), [array.clone()], move |[array]| {
                let mut shape = Shape::from_slice(array.shape()?);
                shape.remove(resolve_axis(name, axis, shape.len())?);
                Ok(placeholder(array.dtype(), &shape))
            }));
        }
        Self { name, all_steps, step: placeholder(DType::I64, &[]), states, slices, first, scanned }
    }

    /// The last states, and then each of `stacked` for all steps along its axis. `next` has a term for each state.
    #[track_caller]
    pub(crate) fn finish(self, next: Vec<Term>, stacked: Vec<(Term, isize)>, condition: Option<Term>) -> Vec<Term> {
        let Self { name, all_steps, step, states, slices, first, scanned } = self;
        let ((scanned, scanned_axes), (stacked, stacked_axes)): ((Vec<_>, _), (Vec<_>, _)) =
            (scanned.into_iter().unzip(), stacked.into_iter().unzip());
        let dtypes: Vec<DType> = first.iter().chain(&stacked).map(Term::dtype).collect();
        let signature = Signature { name, states: first.len(), scanned: scanned_axes, stacked: stacked_axes };
        let parts = [first, scanned, vec![all_steps, step], states, slices, next, stacked, Vec::from_iter(condition)];
        let node = Term::shaped_all(DType::Bool, parts.concat(), move |terms| signature.node(&terms));
        let mut outputs = Vec::new();
        for (number, dtype) in dtypes.into_iter().enumerate() {
            outputs.push(Term::shaped(dtype, [node.clone()], move |[node]| Ok(node.output(number))));
        }
        outputs
    }
}

/// What is known of a loop before its shapes are.
struct Signature {
    name: &'static str,
    states: usize,
    scanned: Vec<isize>,
    stacked: Vec<isize>,
}

impl Signature {
    /// `terms` are the operands but those captured, `all_steps`, the parameters and the results.
    fn node(&self, terms: &[Term]) -> Result<Term> {
        let (&Self { name, states, .. }, given) = (self, self.states + self.scanned.len());
        let shapes = terms.iter().map(Term::shape).collect::<Result<Vec<_>>>()?;
        let (steps, first_result) = (shapes[given][0], 2 * given + 2);
        let (next, rest) = shapes[first_result..].split_at(states);
        let (stacked, condition) = (&rest[..self.stacked.len()], rest.get(self.stacked.len()));
        for (number, (before, after)) in shapes.iter().zip(next).enumerate() {
            if before != after {
                return Err(Error::shape(format!(
                    "{name}: state {number} has shape {before:?}, and a step gives it {after:?}. A state keeps its \
                     shape; `Expr::full` and `broadcast` can give it the right one"
                )));
            }
            if let Some(condition) = condition.filter(|shape| Reindex::broadcast(name, shape, before).is_err()) {
                return Err(Error::shape(format!(
                    "{name}: the condition has shape {condition:?}, which does not broadcast to the shape {before:?} \
                     of state {number}"
                )));
            }
        }
        let scanned = shapes[states..].iter().zip(&self.scanned).map(|(shape, &axis)| {
            let axis = resolve_axis(name, axis, shape.len())?;
            if shape[axis] == steps {
                return Ok(axis);
            }
            Err(Error::shape(format!(
                "{name}: an input of shape {shape:?} has length {} along axis {axis}, but the first input gives the \
                 loop {steps} steps",
                shape[axis]
            )))
        });
        let scanned = scanned.collect::<Result<_>>()?;
        let stacked = stacked.iter().zip(&self.stacked).map(|(shape, &axis)| resolve_axis(name, axis, shape.len() + 1));
        let stacked = stacked.collect::<Result<_>>()?;

        let (body, captured, copied) = Body::close_copying(&terms[given + 1..first_result], &terms[first_result..]);
        let (copied, originals): (Vec<_>, Vec<_>) = copied.into_iter().unzip();
        let looped = Loop { name, steps, states, scanned, stacked, has_condition: condition.is_some(), body, copied };
        for (dtype, shape) in looped.outputs() {
            crate::layout::checked_shape(name, &shape, dtype.size())?;
        }
        let operands = terms[..given].iter().cloned().chain(captured).chain(originals);
        Ok(Term::node(ExprOp::algorithm(looped), DType::Bool, &[], operands))
    }
}
