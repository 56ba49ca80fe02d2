//! Holds a call's arguments against the parameters, and brings them into memory.

use super::arguments::{Argument, Passed};
use super::signature::{Parameter, Role, Signature};
use super::types::CType;
use super::walk::Walk;
use crate::array::Strided;
use crate::dtype::DType;
use crate::eval::{self, bad_index};
use crate::expr::{ExprOp, Term};
use crate::layout::{Order, Shape, broadcast_shapes, checked_shape};
use crate::{Error, Result};
use cuda_safe::Context;
use cuda_safe::raw::Memory;
use smallvec::SmallVec;
use std::sync::Arc;

/// A parameter list, with what the compiler said of its types.
pub(super) struct Interface<'a> {
    pub(super) kernel: &'static str,
    pub(super) signature: &'a Signature,
    pub(super) types: &'a [CType],
}

pub(super) enum Operand {
    Value(SmallVec<[u8; 16]>),
    Array { array: Arc<Strided>, written: bool },
}

/// A checked call.
///
/// Each operand has its parameter's type and lives in `context`. Written arrays are uniquely borrowed. Arrays that are
/// not raw broadcast to `shape`, and are not stretched if written. Those passed as pointers are row-major.
pub(super) struct CheckedCall {
    pub(super) context: Context,
    pub(super) shape: Shape,
    pub(super) operands: Vec<Operand>,
    /// Each row-major copy that the kernel writes, and the array that it stands for.
    copies: Vec<(Arc<Strided>, Arc<Strided>)>,
}

impl Interface<'_> {
    pub(super) fn bind(&self, arguments: Vec<Argument>) -> Result<CheckedCall> {
        self.check_types(&arguments)?;
        let shape = self.common_shape(&arguments)?;
        let term = |(position, argument): (usize, &Argument)| match &argument.passed {
            Passed::Array { term, .. } => Some(self.laid_out(position, term.clone(), &shape)),
            Passed::Value(_) => None,
        };
        let mut terms: SmallVec<[Option<Term>; 8]> = arguments.iter().enumerate().map(term).collect();
        let context = self.evaluate(&mut terms)?;

        let (mut operands, mut copies) = (Vec::with_capacity(arguments.len()), Vec::new());
        for (position, (argument, term)) in arguments.into_iter().zip(terms).enumerate() {
            operands.push(match (argument.passed, term) {
                (Passed::Value(bytes), _) => Operand::Value(bytes),
                (Passed::Array { term: given, .. }, Some(Term::Array(array))) => {
                    self.check_memory(position, &array, &context)?;
                    let written = !self.parameter(position).is_const;
                    if let Term::Array(given) = given
                        && written
                        && !Arc::ptr_eq(&given, &array)
                    {
                        copies.push((array.clone(), given));
                    }
                    Operand::Array { array, written }
                }
                _ => unreachable!("every array was evaluated"),
            });
        }
        Ok(CheckedCall { context, shape, operands, copies })
    }

    fn parameter(&self, position: usize) -> &Parameter {
        &self.signature.parameters[position]
    }

    fn problem(&self, position: usize, problem: &str) -> String {
        format!("{}, argument {}: `{}` {problem}", self.kernel, position + 1, self.parameter(position).declaration)
    }

    pub(super) fn check_types(&self, arguments: &[Argument]) -> Result<()> {
        let parameters = &self.signature.parameters;
        if arguments.len() != parameters.len() {
            let list: Vec<&str> = parameters.iter().map(|parameter| &*parameter.declaration).collect();
            let (kernel, list, wanted, given) = (self.kernel, list.join(", "), parameters.len(), arguments.len());
            return Err(Error::argument(format!("{kernel} `{list}` takes {wanted} arguments but got {given}")));
        }
        for (position, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
            let (c_type, wants_array) = (self.types[position], parameter.role != Role::Value);
            let is_array = matches!(argument.passed, Passed::Array { .. });
            let problem = if is_array != wants_array || !c_type.accepts(argument.dtype) {
                let form = |is_array| if is_array { "an array of " } else { "" };
                let (wanted, given) = (c_type.in_rust(), argument.type_name);
                let size = match argument.dtype {
                    DType::Opaque(size) => format!(" of {size} bytes"),
                    _ => String::new(),
                };
                format!("takes {}{wanted}, but got {}`{given}`{size}", form(wants_array), form(is_array))
            } else if !parameter.is_const && matches!(argument.passed, Passed::Array { writable: false, .. }) {
                "may be written, but got a read-only array: pass `&mut` or a `ViewMut`, or declare it const".into()
            } else {
                continue;
            };
            return Err(Error::argument(self.problem(position, &problem)));
        }
        Ok(())
    }

    fn common_shape(&self, arguments: &[Argument]) -> Result<Shape> {
        let mut shapes: SmallVec<[(usize, &[usize]); 8]> = SmallVec::new();
        for (position, argument) in arguments.iter().enumerate() {
            if let Passed::Array { term, .. } = &argument.passed {
                let shape = term.shape()?;
                shapes.extend(self.parameter(position).is_broadcast().then_some((position, shape)));
            }
        }
        let mut common = Shape::new();
        for &(position, shape) in &shapes {
            common = broadcast_shapes(&common, shape).ok_or_else(|| {
                let problem =
                    format!("has shape {shape:?}, which does not broadcast with {common:?} of those before it");
                Error::shape(self.problem(position, &problem))
            })?;
        }
        match shapes.iter().find(|&&(position, shape)| !self.parameter(position).is_const && *shape != *common) {
            None => checked_shape(self.kernel, &common, 1),
            Some(&(position, shape)) => {
                let problem = format!("may be written, so its shape {shape:?} cannot be broadcast to {common:?}");
                Err(Error::shape(self.problem(position, &problem)))
            }
        }
    }

    /// `term`, or where the code needs a real pointer and cannot have one, a node that evaluates to a row-major copy.
    fn laid_out(&self, position: usize, term: Term, shape: &[usize]) -> Term {
        let term = match self.parameter(position).role {
            Role::Pointer => term.broadcast(self.kernel, shape),
            Role::Raw => term,
            _ => return term,
        };
        match &term {
            Term::Array(array) if !array.layout.is_dense(Order::RowMajor) => {
                Term::node(ExprOp::Reshape, array.dtype, &array.layout.shape, [term.clone()])
            }
            _ => term,
        }
    }

    /// Makes an array of every term, in one evaluation so that they share work. Returns the context of the call.
    fn evaluate(&self, terms: &mut [Option<Term>]) -> Result<Context> {
        let is_lazy = |term: &Term| !matches!(term, Term::Array(_));
        let jobs: SmallVec<[_; 4]> =
            terms.iter().flatten().filter(|term| is_lazy(term)).map(|term| (term, None)).collect();
        let stored = terms.iter().flatten().find_map(|term| match term {
            Term::Array(array) => Some(array.memory().context().clone()),
            _ => None,
        });
        let context = stored.map_or_else(|| eval::context_of(&jobs), Ok)?;
        if !jobs.is_empty() {
            // An expression with no arrays of its own would run in the current context.
            let mut arrays = Vec::new();
            context.with(|| eval::evaluate(&jobs, &mut |array| arrays.push(array)))?;
            drop(jobs);
            for (term, array) in terms.iter_mut().flatten().filter(|term| is_lazy(term)).zip(arrays) {
                *term = Term::Array(array);
            }
        }
        Ok(context)
    }

    fn check_memory(&self, position: usize, array: &Strided, context: &Context) -> Result<()> {
        let (own, alignment) = (array.memory().context(), self.types[position].alignment());
        let problem = if own != context {
            format!("lives in {own:?}, but the call runs in {context:?}; `to_context` copies an array to another")
        } else if !(array.memory().address() + array.byte_offset() as u64).is_multiple_of(alignment as u64) {
            format!("is not aligned to {alignment} bytes")
        } else {
            return Ok(());
        };
        Err(Error::argument(self.problem(position, &problem)))
    }
}

impl CheckedCall {
    /// The arrays that the kernel may write, or the others.
    pub(super) fn arrays(&self, are_written: bool) -> impl Iterator<Item = &Strided> {
        self.operands.iter().filter_map(move |operand| match operand {
            Operand::Array { array, written } if *written == are_written => Some(&**array),
            _ => None,
        })
    }

    /// With `any_order`, it follows the memory of the first written array, or else of the first whole one.
    pub(super) fn walk(&self, signature: &Signature, any_order: bool) -> Walk {
        let layouts = signature.parameters.iter().zip(&self.operands).map(|(parameter, operand)| match operand {
            Operand::Array { array, .. } if parameter.is_broadcast() => Some(&array.layout),
            _ => None,
        });
        let layouts: SmallVec<[_; 8]> = layouts.collect();
        let whole = signature.parameters.iter().zip(&layouts).filter_map(|(parameter, layout)| {
            layout.filter(|layout| any_order && layout.shape == self.shape).map(|layout| (parameter.is_const, layout))
        });
        Walk::new(&self.shape, &layouts, whole.min_by_key(|&(is_const, _)| is_const).map(|(_, layout)| layout))
    }

    /// The flag that says whether a bad index went into any array of the call.
    pub(super) fn index_flag(&self) -> Result<Option<Memory>> {
        let storages = self.arrays(false).chain(self.arrays(true)).map(|array| &*array.storage);
        bad_index::inherited(&self.context, storages, false)
    }

    /// Runs `launch`, then writes the copies back and passes `flag` on. Whatever that needs is allocated and loaded
    /// first, so running out of memory leaves the arrays as they were.
    pub(super) fn write(&self, flag: Option<&Memory>, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let (mut marks, mut copies) = (Vec::new(), Vec::new());
        for array in self.arrays(true) {
            let copy = self.copies.iter().find(|(copy, _)| std::ptr::eq(&**copy, array));
            marks.extend(bad_index::Mark::prepare(copy.map_or(array, |(_, original)| original), flag)?);
        }
        for (copy, original) in &self.copies {
            copies.push(eval::PlainCopy::prepare(copy, original)?);
        }
        launch()?;
        copies.into_iter().try_for_each(eval::PlainCopy::run)?;
        marks.into_iter().try_for_each(bad_index::Mark::apply)
    }
}
