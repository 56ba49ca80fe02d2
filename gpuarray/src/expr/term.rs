//! The untyped, lifetime-free inside of an expression.

use super::symbol::{Symbol, UNBOUND};
use super::{Algorithm, Bounds, EdgeRule, Operation, Reducer, Scatter};
use crate::array::Strided;
use crate::dtype::{DType, ScalarValue};
use crate::layout::{Reindex, Shape, broadcast_shapes, checked_shape, copied};
use crate::location::{Caller, located};
use crate::{Error, Result, Scalar};
use std::panic::Location;
use std::sync::{Arc, LazyLock};

#[derive(Clone)]
pub(crate) enum Term {
    Array(Arc<Strided>),
    Scalar(ScalarValue),
    Node(Arc<Node>),
    /// Waits for the shapes of a function's inputs. No node has one as an operand.
    Symbolic(Arc<Symbol>),
    /// Carried along until evaluation returns it.
    Failed(Arc<Error>),
}

/// An operation on operands, none of which has failed, except in a [`placeholder`](Term::placeholder).
pub(crate) struct Node {
    pub(crate) op: ExprOp,
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    pub(crate) operands: Operands,
    /// The longest chain of nodes from here down, this one included.
    pub(crate) depth: u32,
    /// It is a [`placeholder`](Term::placeholder), or depends on one.
    pub(crate) has_element: bool,
}

/// Up to this depth, code may recurse into a node.
pub(super) const SHALLOW: u32 = 32;

/// Two operands or fewer need no allocation of their own.
pub(crate) enum Operands {
    One([Term; 1]),
    Two([Term; 2]),
    Any(Vec<Term>),
}

impl std::ops::Deref for Operands {
    type Target = [Term];

    #[inline]
    fn deref(&self) -> &[Term] {
        match self {
            Self::One(operands) => operands,
            Self::Two(operands) => operands,
            Self::Any(operands) => operands,
        }
    }
}

impl Operands {
    #[inline(always)]
    fn new<const N: usize>(operands: [Term; N]) -> Self {
        let mut operands = operands.into_iter();
        match (operands.next(), operands.next()) {
            (Some(a), None) => Self::One([a]),
            (Some(a), Some(b)) if N == 2 => Self::Two([a, b]),
            (a, b) => Self::Any(a.into_iter().chain(b).chain(operands).collect()),
        }
    }

    /// Their greatest depth, and whether any depends on a placeholder.
    #[inline]
    fn below(&self) -> (u32, bool) {
        self.iter().fold((0, false), |(depth, has_element), operand| match operand {
            Term::Node(node) => (depth.max(node.depth), has_element | node.has_element),
            _ => (depth, has_element | matches!(operand, Term::Failed(_))),
        })
    }
}

#[derive(Clone, Debug, Hash)]
pub(crate) enum ExprOp {
    /// On operands that broadcast to the node's shape.
    Apply(&'static Operation),
    /// A `#[device]` function that reads some operands whole, as its `inputs` say. Only the others broadcast.
    ApplyWithArrays(&'static Operation),
    /// Converts to the node's dtype.
    Cast,
    /// Each element's index in row-major order, as `i64`.
    Position,
    View(Box<Reindex>),
    Reshape,
    /// Index `i` along the axis reads `i - by`, which the rule brings inside. The node may have another length there.
    Shift {
        axis: usize,
        by: i64,
        rule: EdgeRule,
    },
    /// Index `i` along this axis and `j` along a new last axis read `i + j`.
    Windows(usize),
    /// Over these axes, in rising order, which leave the shape.
    Reduce(&'static Reducer, Box<[usize]>),
    /// Reads operand 0 with the `i64` indices of operand 1 along this axis. The indices' axes replace it.
    Take(usize, Bounds),
    /// Reads each line of operand 0 along this axis at the `i64` indices in that line of operand 1. Off the axis, both
    /// have the node's shape.
    TakeAlong(usize),
    /// Joins the operands along this axis.
    Concatenate(usize),
    /// Operand 0 with the values of operand 2 written or combined at the `i64` indices of operand 1 along this axis.
    Scatter(usize, Scatter),
    /// Operand 0 with operand 1 in place of this view of it.
    Overwrite(Box<Reindex>),
    Algorithm(Arc<dyn Algorithm>),
    /// Output `n` of its operand, which is an algorithm that has several.
    Output(usize),
}

impl Drop for Node {
    #[inline]
    fn drop(&mut self) {
        if self.depth > SHALLOW {
            self.unlink();
        }
    }
}

impl Node {
    /// Drops the deep nodes below this one in a loop: recursion would overflow the stack on a long chain.
    fn unlink(&mut self) {
        let take = |node: &mut Self| {
            node.depth = 0;
            std::mem::replace(&mut node.operands, Operands::Any(Vec::new()))
        };
        let mut orphans = vec![take(self)];
        while let Some(operands) = orphans.pop() {
            let deep = |operand: &Term| match operand {
                Term::Node(node) if node.depth > SHALLOW => Some(node.clone()),
                _ => None,
            };
            let deep: Vec<Arc<Self>> = operands.iter().filter_map(deep).collect();
            drop(operands);
            orphans.extend(deep.into_iter().filter_map(Arc::into_inner).map(|mut node| take(&mut node)));
        }
    }
}

impl Term {
    pub(crate) fn scalar<T: Scalar>(value: T) -> Self {
        Self::Scalar(ScalarValue::new(value).expect("every number fits"))
    }

    /// Runs `build`, and carries its error, which names the caller.
    #[inline]
    #[track_caller]
    pub(crate) fn attempt(build: impl FnOnce() -> Result<Self>) -> Self {
        Self::carrying(build(), Location::caller())
    }

    #[inline]
    pub(super) fn carrying(built: Result<Self>, caller: Caller) -> Self {
        match built {
            Ok(Self::Failed(error)) => Self::Failed(Arc::new(located(Arc::unwrap_or_clone(error), caller))),
            Ok(term) => term,
            Err(error) => Self::Failed(Arc::new(located(error, caller))),
        }
    }

    /// A node, or the first error among its operands. `shape` must be right for `op`.
    #[track_caller]
    pub(crate) fn node(op: ExprOp, dtype: DType, shape: &[usize], operands: impl IntoIterator<Item = Self>) -> Self {
        Self::attempt(|| {
            let operands = Operands::Any(operands.into_iter().collect());
            for operand in operands.iter() {
                operand.shape()?;
            }
            let shape = checked_shape(op.name(), shape, dtype.size())?;
            Ok(Self::checked_node(op, dtype, shape, operands))
        })
    }

    #[inline(always)]
    fn checked_node(op: ExprOp, dtype: DType, shape: Shape, operands: Operands) -> Self {
        let (depth, has_element) = operands.below();
        Self::Node(Arc::new(Node { op, dtype, shape, operands, depth: depth.saturating_add(1), has_element }))
    }

    #[inline]
    fn own_shape(&self) -> Option<&Shape> {
        match self {
            Self::Array(array) => Some(&array.layout.shape),
            Self::Node(node) => Some(&node.shape),
            Self::Scalar(_) | Self::Symbolic(_) | Self::Failed(_) => None,
        }
    }

    /// The shape, or the error that this term carries.
    #[inline]
    pub(crate) fn shape(&self) -> Result<&[usize]> {
        match self {
            Self::Failed(error) => Err(Error::clone(error)),
            Self::Symbolic(_) => Err(UNBOUND.clone()),
            _ => Ok(self.own_shape().map_or(&[], |shape| shape)),
        }
    }

    /// Arbitrary for a failed term.
    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        match self {
            Self::Array(array) => array.dtype,
            Self::Scalar(scalar) => scalar.dtype,
            Self::Node(node) => node.dtype,
            Self::Symbolic(symbol) => symbol.dtype,
            Self::Failed(_) => DType::F32,
        }
    }

    /// An elementwise operation that gives `dtype`.
    #[track_caller]
    pub(crate) fn apply<const N: usize>(operation: &'static Operation, dtype: DType, operands: [Self; N]) -> Self {
        // Nearly always, one operand has the result's shape and size, and the others have it too or are scalars.
        if let Some(model) = operands.iter().find(|operand| operand.own_shape().is_some())
            && let Some(shape) = model.own_shape()
            && (dtype == model.dtype() || dtype.size() <= model.dtype().size())
            && operands.iter().all(|operand| match operand.own_shape() {
                Some(other) => other.iter().eq(shape),
                None => matches!(operand, Self::Scalar(_)),
            })
        {
            return Self::checked_node(ExprOp::Apply(operation), dtype, copied(shape), Operands::new(operands));
        }
        Self::apply_broadcasting(operation, dtype, operands.into())
    }

    #[track_caller]
    fn apply_broadcasting(operation: &'static Operation, dtype: DType, operands: Vec<Self>) -> Self {
        Self::shaped_all(dtype, operands, move |operands| {
            let mut shape = Shape::new();
            for operand in &operands {
                let other = operand.shape()?;
                shape = broadcast_shapes(&shape, other).ok_or_else(|| {
                    Error::shape(format!("{}: shapes {shape:?} and {other:?} do not broadcast", operation.name))
                })?;
            }
            Ok(Self::node(ExprOp::Apply(operation), dtype, &shape, operands))
        })
    }

    /// An elementwise operation whose result has the dtype of `self`.
    #[inline]
    #[track_caller]
    pub(crate) fn with(self, operation: &'static Operation, other: Self) -> Self {
        Self::apply(operation, self.dtype(), [self, other])
    }

    #[track_caller]
    pub(crate) fn cast(self, dtype: DType) -> Self {
        if self.dtype() == dtype {
            return self;
        }
        Self::shaped(dtype, [self], move |[from]| Ok(Self::node(ExprOp::Cast, dtype, from.shape()?, [from.clone()])))
    }

    /// Stands for any one element of an array, until `map` replaces it. Evaluating it is an error.
    pub(crate) fn element(dtype: DType) -> Self {
        static ESCAPED: LazyLock<Arc<Error>> =
            LazyLock::new(|| Arc::new(Error::argument("map: an element has a value only in what the closure returns")));
        Self::placeholder(dtype, &[], ESCAPED.clone())
    }

    /// Stands for a value while a closure is traced. Evaluating it gives `error`.
    pub(crate) fn placeholder(dtype: DType, shape: &[usize], error: Arc<Error>) -> Self {
        Self::checked_node(ExprOp::Reshape, dtype, Shape::from_slice(shape), Operands::One([Self::Failed(error)]))
    }

    #[track_caller]
    pub(crate) fn position(shape: &[usize]) -> Self {
        Self::node(ExprOp::Position, DType::I64, shape, [])
    }
}

impl ExprOp {
    fn name(&self) -> &'static str {
        match self {
            Self::Apply(operation) | Self::ApplyWithArrays(operation) => operation.name,
            Self::Cast => "cast",
            Self::Reshape => "reshape",
            Self::Take(..) => "take",
            Self::TakeAlong(_) => "take_along_axis",
            Self::Concatenate(_) => "concatenate",
            _ => "expression",
        }
    }
}
