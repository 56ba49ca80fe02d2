//! The untyped, lifetime-free inside of an expression.

use super::{Algorithm, Operation, Reducer};
use crate::array::Strided;
use crate::dtype::{DType, ScalarValue};
use crate::layout::{Reindex, Shape, broadcast_shapes, checked_shape};
use crate::{Error, Result, Scalar};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) enum Term {
    Array(Arc<Strided>),
    Scalar(ScalarValue),
    Node(Arc<Node>),
    /// Carried along until evaluation returns it.
    Failed(Arc<Error>),
}

/// An operation on operands, none of which has failed.
pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    pub(crate) operands: SmallVec<[Term; 2]>,
}

#[derive(Debug, Hash)]
pub(crate) enum Op {
    /// On operands that broadcast to the node's shape.
    Apply(&'static Operation),
    /// Converts to the node's dtype.
    Cast,
    /// Each element's index in row-major order, as `i64`.
    Position,
    View(Box<Reindex>),
    Reshape,
    /// Over these axes, in rising order, which leave the shape.
    Reduce(&'static Reducer, Box<[usize]>),
    /// Reads operand 0 with the `i64` indices of operand 1 along this axis. The indices' axes replace it.
    Take(usize, Bounds),
    /// Joins the operands along this axis.
    Concatenate(usize),
    /// Operand 0 with the values of operand 2 written or added at the `i64` indices of operand 1 along its first axis.
    Scatter(Scatter),
    Algorithm(Box<dyn Algorithm>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bounds {
    /// A negative index counts from the end, and one out of range is reported.
    Checked,
    /// Every index is known to be in range.
    Known,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scatter {
    Put,
    Add,
    /// Like `Add`, but an index is a label, so a negative one is bad.
    Count,
}

impl Drop for Node {
    /// Unlinks the operands in a loop: recursion would overflow the stack on a long chain.
    fn drop(&mut self) {
        let mut orphans: SmallVec<[Arc<Node>; 8]> = SmallVec::new();
        let adopt = |orphans: &mut SmallVec<_>, node: &mut Node| {
            while let Some(operand) = node.operands.pop() {
                if let Term::Node(operand) = operand {
                    orphans.push(operand);
                }
            }
        };
        adopt(&mut orphans, self);
        while let Some(orphan) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(orphan) {
                adopt(&mut orphans, &mut node);
            }
        }
    }
}

impl Term {
    pub(crate) fn scalar<T: Scalar>(value: T) -> Self {
        Self::Scalar(ScalarValue::new(value).expect("every number fits"))
    }

    /// Runs `build`, and carries its error.
    pub(crate) fn attempt(build: impl FnOnce() -> Result<Self>) -> Self {
        build().unwrap_or_else(|error| Self::Failed(Arc::new(error)))
    }

    /// A node, or the first error among its operands. `shape` must be right for `op`.
    pub(crate) fn node(op: Op, dtype: DType, shape: &[usize], operands: impl IntoIterator<Item = Self>) -> Self {
        Self::attempt(|| {
            let operands: SmallVec<[Self; 2]> = operands.into_iter().collect();
            for operand in &operands {
                operand.shape()?;
            }
            let shape = checked_shape(op.name(), shape, dtype.size())?;
            Ok(Self::Node(Arc::new(Node { op, dtype, shape, operands })))
        })
    }

    /// The shape, or the error that this term carries.
    pub(crate) fn shape(&self) -> Result<&[usize]> {
        match self {
            Self::Array(array) => Ok(&array.layout.shape),
            Self::Scalar(_) => Ok(&[]),
            Self::Node(node) => Ok(&node.shape),
            Self::Failed(error) => Err(Error::clone(error)),
        }
    }

    /// Arbitrary for a failed term.
    pub(crate) fn dtype(&self) -> DType {
        match self {
            Self::Array(array) => array.dtype,
            Self::Scalar(scalar) => scalar.dtype,
            Self::Node(node) => node.dtype,
            Self::Failed(_) => DType::F32,
        }
    }

    /// An elementwise operation that gives `dtype`.
    pub(crate) fn apply<const N: usize>(operation: &'static Operation, dtype: DType, operands: [Self; N]) -> Self {
        Self::attempt(|| {
            let mut shape = Shape::new();
            for operand in &operands {
                let other = operand.shape()?;
                shape = broadcast_shapes(&shape, other).ok_or_else(|| {
                    Error::shape(format!("{}: shapes {shape:?} and {other:?} do not broadcast", operation.name))
                })?;
            }
            Ok(Self::node(Op::Apply(operation), dtype, &shape, operands))
        })
    }

    /// An elementwise operation whose result has the dtype of `self`.
    pub(crate) fn with(self, operation: &'static Operation, other: Self) -> Self {
        Self::apply(operation, self.dtype(), [self, other])
    }

    pub(crate) fn cast(self, dtype: DType) -> Self {
        if self.dtype() == dtype {
            return self;
        }
        Self::attempt(|| Ok(Self::node(Op::Cast, dtype, self.shape()?, [self.clone()])))
    }

    pub(crate) fn position(shape: &[usize]) -> Self {
        Self::node(Op::Position, DType::I64, shape, [])
    }
}

impl Op {
    fn name(&self) -> &'static str {
        match self {
            Self::Apply(operation) => operation.name,
            Self::Cast => "cast",
            Self::Reshape => "reshape",
            Self::Take(..) => "take",
            Self::Concatenate(_) => "concatenate",
            _ => "expression",
        }
    }
}
