//! An evaluation that is ready to run again on other arrays and scalars, with no expression to build or walk.

use super::key::Key;
use super::program::Program;
use super::{cache, run, two_contexts};
use crate::Result;
use crate::array::{Storage, Strided};
use crate::dtype::{DType, ScalarValue};
use crate::expr::{Algorithm, Bindings, ExprOp, Job, Node, Root, Structure, Term, flatten};
use crate::layout::Shape;
use cuda_safe::{Context, Device};
use std::hash::Hash;
use std::sync::Arc;

/// What changes from run to run.
#[derive(Clone, Copy)]
pub(crate) enum Given<'a> {
    Array(&'a Strided),
    Scalar(ScalarValue),
}

/// The first of `given` that lies in `storage`, and its number.
#[inline]
fn first_in<'a>(given: &[Given<'a>], storage: &Arc<Storage>) -> Option<(usize, &'a Strided)> {
    given.iter().enumerate().find_map(|(number, given)| match *given {
        Given::Array(array) if Arc::ptr_eq(&array.storage, storage) => Some((number, array)),
        _ => None,
    })
}

/// All that a plan can depend on: layouts, alignment, which arrays share memory and how far apart, and the device.
#[inline]
pub(crate) fn signature(device: &Device, given: &[Given<'_>]) -> Key {
    let mut key = Key::new();
    for (number, one) in given.iter().enumerate() {
        match *one {
            Given::Scalar(scalar) => key.scalar(number, scalar.dtype, false),
            Given::Array(array) => {
                let (input, first) = first_in(&given[..number], &array.storage).unwrap_or((number, array));
                key.input(((array.memory().address() + array.byte_offset() as u64) % 16) as u8);
                key.array(input, array.byte_offset() as i64 - first.byte_offset() as i64, array);
            }
        }
    }
    device.hash(&mut key);
    key
}

/// Terms that equal `given`, and that [`Prepared::new`] can tell from anything else in an expression.
pub(crate) fn stand_ins(given: &[Given<'_>]) -> Vec<Term> {
    let mut terms = Vec::new();
    for (number, one) in given.iter().enumerate() {
        terms.push(match *one {
            // Inside a node, a scalar has an address of its own, and the planner assumes nothing of its value.
            Given::Scalar(scalar) => Term::node(ExprOp::Reshape, scalar.dtype, &[], [Term::Scalar(scalar)]),
            Given::Array(array) => {
                let storage = match first_in(&given[..number], &array.storage).map(|(first, _)| &terms[first]) {
                    Some(Term::Array(first)) => first.storage.clone(),
                    _ => Storage::new(array.memory().clone(), None),
                };
                Term::Array(Arc::new(Strided { storage, layout: array.layout.clone(), dtype: array.dtype }))
            }
        });
    }
    terms
}

enum Input {
    /// The storage of the given array of this number, from this many bytes after its first element.
    Given(usize, isize),
    Held(Arc<Storage>, usize),
}

enum Scalar {
    Given(usize),
    Held(ScalarValue),
}

/// It holds none of the arrays that it was given.
pub(crate) struct Prepared {
    program: Arc<Program>,
    inputs: Vec<Input>,
    scalars: Vec<Scalar>,
    targets: Vec<Arc<Strided>>,
    results: Vec<(Shape, DType)>,
    /// The program does not keep the kernels of a user's operations alive.
    _algorithms: Vec<Arc<dyn Algorithm>>,
}

impl Prepared {
    /// `stand_ins` come from [`stand_ins`]. The targets of `jobs` must be shared variables.
    pub(crate) fn new(context: &Context, jobs: &[Job<'_>], stand_ins: &[Term]) -> Result<Self> {
        let (mut owners, mut bindings) = (Owners::default(), Bindings::default());
        flatten(jobs, &mut owners, &mut bindings)?;
        require_context(context, &bindings)?;
        let mut key = Key::new();
        flatten(jobs, &mut key, &mut Bindings::default())?;

        let input = |(storage, &(_, start)): (Arc<Storage>, &(&Storage, usize))| {
            let given = stand_ins.iter().enumerate().find_map(|(number, term)| match term {
                Term::Array(array) if Arc::ptr_eq(&array.storage, &storage) => {
                    Some(Input::Given(number, start as isize - array.byte_offset() as isize))
                }
                _ => None,
            });
            given.unwrap_or(Input::Held(storage, start))
        };
        let scalar = |&value: &&ScalarValue| {
            let holds_it = |term: &Term| match term {
                Term::Node(node) => matches!(&node.operands[..], [Term::Scalar(own)] if std::ptr::eq(own, value)),
                _ => false,
            };
            stand_ins.iter().position(holds_it).map_or(Scalar::Held(*value), Scalar::Given)
        };
        let result = |(value, _): &Job<'_>| Ok((Shape::from_slice(value.shape()?), value.dtype()));
        Ok(Self {
            program: cache::program(context.device(), key, jobs)?,
            inputs: owners.storages.into_iter().zip(&bindings.inputs).map(input).collect(),
            scalars: bindings.scalars.iter().map(scalar).collect(),
            targets: jobs.iter().filter_map(|(_, target)| target.cloned()).collect(),
            results: jobs.iter().filter(|(_, target)| target.is_none()).map(result).collect::<Result<_>>()?,
            _algorithms: owners.algorithms,
        })
    }

    /// As [`evaluate`](super::evaluate).
    ///
    /// # Safety
    ///
    /// `given` and the device of `context` have the [`signature`] of those that this was prepared for.
    #[inline]
    pub(crate) unsafe fn run(
        &self,
        context: &Context,
        given: &[Given<'_>],
        new_array: &mut dyn FnMut(Arc<Strided>),
    ) -> Result<()> {
        let mut bindings = Bindings::default();
        for input in &self.inputs {
            bindings.inputs.push(match *input {
                Input::Held(ref storage, start) => (storage, start),
                Input::Given(number, past) => {
                    let Given::Array(array) = given[number] else { unreachable!("the signature has an array here") };
                    (&array.storage, array.byte_offset().wrapping_add_signed(past))
                }
            });
        }
        for scalar in &self.scalars {
            bindings.scalars.push(match *scalar {
                Scalar::Held(ref value) => value,
                Scalar::Given(number) => {
                    let Given::Scalar(value) = &given[number] else { unreachable!("the signature has a scalar here") };
                    value
                }
            });
        }
        require_context(context, &bindings)?;
        let results = self.results.iter().map(|(shape, dtype)| Ok((&shape[..], *dtype)));
        run(&self.program, context, &bindings, self.targets.iter(), results, new_array)
    }

    /// Whether it reads an array that nothing else holds.
    pub(crate) fn owns_an_array(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input, Input::Held(storage, _) if Arc::strong_count(storage) == 1))
    }

    /// A rough measure of the host memory that it holds.
    pub(crate) fn bytes(&self) -> usize {
        let lists = size_of_val(&self.inputs[..]) + size_of_val(&self.scalars[..]) + size_of_val(&self.results[..]);
        size_of::<Self>() + lists + cache::BYTES_PER_STEP * self.program.steps()
    }
}

#[inline]
fn require_context(context: &Context, bindings: &Bindings<'_>) -> Result<()> {
    match bindings.inputs.iter().map(|(storage, _)| storage.memory.context()).find(|other| *other != context) {
        None => Ok(()),
        Some(other) => Err(two_contexts(context, other)),
    }
}

/// Collects what must outlive an expression for its program to run again.
#[derive(Default)]
struct Owners {
    /// One for each input.
    storages: Vec<Arc<Storage>>,
    algorithms: Vec<Arc<dyn Algorithm>>,
}

impl Structure<'_> for Owners {
    fn input(&mut self, _: u8) {}

    fn array(&mut self, input: usize, _: i64, array: &Strided) {
        if input == self.storages.len() {
            self.storages.push(array.storage.clone());
        }
    }

    fn scalar(&mut self, _: usize, _: DType, _: bool) {}

    fn node(&mut self, node: &Node, _: &[u32]) {
        if let ExprOp::Algorithm(algorithm) = &node.op {
            self.algorithms.push(algorithm.clone());
        }
    }

    fn root(&mut self, _: Root) {}
}
