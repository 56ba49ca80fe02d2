//! Shifting, padding and indexing, with a rule for what lies beyond an array's edge.

use super::{Expr, ExprOp, Node, Operation, Term, table};
use crate::dtype::DType;
use crate::layout::{Reindex, resolve_axis};
use crate::{Element, Error, Integer, Result, Scalar};

/// What lies beyond the ends of an axis that holds `a b c`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Edge<T> {
    /// `k k | a b c | k k`
    Constant(T),
    /// `a a | a b c | c c`
    #[doc(alias = "clamp", alias = "edge", alias = "replicate")]
    Nearest,
    /// `b c | a b c | a b`
    #[doc(alias = "periodic", alias = "circular")]
    Wrap,
    /// `c b | a b c | b a`
    Reflect,
    /// `b a | a b c | c b`
    Symmetric,
}

/// An [`Edge`] that reads the array itself. Each is the struct of its name in `edge.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum EdgeRule {
    Nearest,
    Wrap,
    Reflect,
    Symmetric,
}

impl EdgeRule {
    /// For an index at any distance.
    pub(crate) fn operation(self) -> &'static Operation {
        match self {
            Self::Nearest => &NEAREST,
            Self::Wrap => &WRAP,
            Self::Reflect => &REFLECT,
            Self::Symmetric => &SYMMETRIC,
        }
    }
}

operations! {
    WITHIN = "within", { SIGNED => "wrap(a) < wrap(b)" }
    // Index `a` of an axis of length `b`, brought inside it.
    NEAREST = "edge_nearest", { SIGNED => "smaller(larger(a, T(0)), b - 1)" }
    WRAP = "edge_wrap", { SIGNED => "num::wrap_index(a, b)" }
    REFLECT = "edge_reflect", { SIGNED => "num::mirror_index(a, b, 2 * b - 2, 0)" }
    SYMMETRIC = "edge_symmetric", { SIGNED => "num::mirror_index(a, b, 2 * b, 1)" }
}

impl<T> Edge<T> {
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Edge<U> {
        match self {
            Self::Constant(value) => Edge::Constant(convert(value)),
            Self::Nearest => Edge::Nearest,
            Self::Wrap => Edge::Wrap,
            Self::Reflect => Edge::Reflect,
            Self::Symmetric => Edge::Symmetric,
        }
    }
}

/// Indices `-by..len - by` along `axis` of the source extended without end.
pub(super) fn window(name: &str, source: Term, axis: usize, by: i128, len: usize, edge: Edge<Term>) -> Result<Term> {
    let mut shape = source.shape()?.to_vec();
    let extent = std::mem::replace(&mut shape[axis], len);
    crate::layout::checked_shape(name, &shape, source.dtype().size().max(size_of::<i64>()))?;
    if extent == 0 {
        return match edge {
            Edge::Constant(value) => Ok(value.broadcast(name, &shape)),
            _ if len == 0 => Ok(source),
            _ => Err(Error::shape(format!("{name}: axis {axis} is empty, so only a constant can extend it"))),
        };
    }
    // The same window from a start so near that nothing on the device overflows.
    let n = extent as i128;
    let (rule, by) = match edge {
        Edge::Wrap => (EdgeRule::Wrap, by % n),
        Edge::Reflect => (EdgeRule::Reflect, by % (2 * n - 2).max(1)),
        Edge::Symmetric => (EdgeRule::Symmetric, by % (2 * n)),
        Edge::Nearest | Edge::Constant(_) => (EdgeRule::Nearest, by.clamp(-n, len as i128)),
    };
    let values = Term::node(ExprOp::Shift { axis, by: by as i64, rule }, source.dtype(), &shape, [source]);
    let Edge::Constant(outside) = edge else { return Ok(values) };
    let wanted = Term::position(&[len]).with(&table::SUBTRACT, Term::scalar(by as i64));
    let is_inside = Term::apply(&WITHIN, DType::Bool, [wanted, Term::scalar(extent as i64)]);
    let along_axis = is_inside.view(|_| {
        let mut line = vec![1; shape.len() - axis];
        line[0] = len;
        Ok(Reindex { shape: line.into(), ..Reindex::identity(&[len]) })
    });
    Ok(along_axis.select(values, outside))
}

impl Term {
    /// At length `len` along `axis`, with `edge` saying what follows the end.
    pub(crate) fn extended(self, axis: usize, len: usize, edge: Edge<Self>) -> Result<Self> {
        window("pad", self, axis, 0, len, edge)
    }
}

#[track_caller]
fn shift(name: &'static str, source: Term, axis: isize, by: isize, edge: Edge<Term>) -> Term {
    Term::shaped(source.dtype(), [source], move |[source]| {
        let axis = resolve_axis(name, axis, source.shape()?.len())?;
        let len = source.shape()?[axis];
        window(name, source, axis, by as i128, len, edge.clone())
    })
}

pub(crate) fn pad(mut source: Term, widths: &[(usize, usize)], edge: &Edge<Term>) -> Result<Term> {
    let shape = source.shape()?.to_vec();
    if widths.len() != shape.len() {
        return Err(Error::shape(format!("pad: shape {shape:?} needs one pair of widths an axis, not {widths:?}")));
    }
    for (axis, &(before, after)) in widths.iter().enumerate().filter(|&(_, &width)| width != (0, 0)) {
        let len = shape[axis].saturating_add(before).saturating_add(after);
        source = window("pad", source, axis, before as i128, len, edge.clone())?;
    }
    Ok(source)
}

fn take(name: &str, source: Term, axis: isize, indices: Term, edge: Edge<Term>) -> Result<Term> {
    let shape = source.shape()?.to_vec();
    let axis = resolve_axis(name, axis, shape.len())?;
    let (extent, result) = (shape[axis] as i64, [&shape[..axis], indices.shape()?, &shape[axis + 1..]].concat());
    if extent == 0 {
        return match edge {
            Edge::Constant(value) => Ok(value.broadcast(name, &result)),
            _ if result.contains(&0) => Ok(source.take(axis, indices)),
            _ => Err(Error::shape(format!("{name}: axis {axis} is empty, so only a constant can extend it"))),
        };
    }
    // The mirrors' periods must fit an `i64`.
    crate::layout::checked_shape(name, &shape[axis..=axis], size_of::<i64>())?;
    let (rule, period) = match edge {
        Edge::Wrap => (EdgeRule::Wrap, Some(extent)),
        Edge::Reflect => (EdgeRule::Reflect, Some((2 * extent - 2).max(1))),
        Edge::Symmetric => (EdgeRule::Symmetric, Some(2 * extent)),
        Edge::Nearest | Edge::Constant(_) => (EdgeRule::Nearest, None),
    };
    let indices = match (indices.dtype(), period) {
        (DType::U64, Some(period)) => indices.with(&table::REMAINDER, Term::scalar(period as u64)).cast(DType::I64),
        _ => indices.into_indices(),
    };
    let values = source.take_in_range(axis, indices.clone().with(rule.operation(), Term::scalar(extent)));
    let Edge::Constant(outside) = edge else { return Ok(values) };
    let is_inside = Term::apply(&WITHIN, DType::Bool, [indices, Term::scalar(extent)]);
    let is_inside = is_inside.view(|own| {
        Ok(Reindex { shape: [own, &vec![1; shape.len() - axis - 1]].concat().into(), ..Reindex::identity(own) })
    });
    Ok(is_inside.select(values, outside))
}

impl Term {
    /// `len` elements along `axis`: these from index `by` on, and `outside` around them.
    pub(crate) fn windowed(&self, axis: usize, by: i64, len: usize, outside: f64) -> Self {
        Self::attempt(|| match self.shape()?[axis] as i64 {
            extent if by <= 0 && len as i64 - by <= extent => {
                Ok(self.view(|shape| Ok(Reindex::window(shape, axis, -by as usize, len))))
            }
            _ => {
                window("pad", self.clone(), axis, by.into(), len, Edge::Constant(Self::constant(outside, self.dtype())))
            }
        })
    }

    pub(crate) fn rolled(&self, axis: usize, by: i64) -> Self {
        shift("roll_axis", self.clone(), axis as isize, by as isize, Edge::Wrap)
    }
}

impl Node {
    /// If this is the `select` with which [`window`] puts a constant beyond the edges, the shift under it.
    pub(crate) fn padded(&self) -> Option<&Self> {
        let (ExprOp::Apply(operation), [Term::Node(inside), Term::Node(shift), _]) = (&self.op, &self.operands[..])
        else {
            return None;
        };
        let is_within =
            |term: &Term| matches!(term, Term::Node(node) if matches!(node.op, ExprOp::Apply(it) if it == &WITHIN));
        let is_own_mask = matches!(inside.op, ExprOp::View(_)) && is_within(&inside.operands[0]);
        (*operation == &table::SELECT && is_own_mask && matches!(shift.op, ExprOp::Shift { .. })).then_some(shift)
    }
}

array_methods! {
    /// # Shifting and padding
    impl[T: Element] for T {
        /// Moved `by` places towards the end in row-major order; what leaves at one end comes in at the other. The shape
        /// stays as it is.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 2, 3, 4])?;
        /// assert_eq!(x.roll(1).to_vec()?, [4, 1, 2, 3]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn roll(&self, by: isize) -> Expr<'r, T> {
            Expr::new(Term::shaped(DType::of::<T>(), [self.term()], move |[source]| {
                Ok(shift("roll", source.flatten(), 0, by, Edge::Wrap).reshape(source.shape()?))
            }))
        }

        /// [`roll`](Self::roll) of each line along `axis`.
        pub fn roll_axis(&self, axis: isize, by: isize) -> Expr<'r, T> {
            Expr::new(shift("roll_axis", self.term(), axis, by, Edge::Wrap))
        }
    }
}

array_methods! {
    impl[T: Scalar] for T {
        /// Moved `by` places towards the end of `axis`, with `edge` saying what comes in.
        ///
        /// ```
        /// use gpuarray::{Edge, prelude::*};
        /// let x = GpuArray::from_slice(&[1, 2, 3])?;
        /// assert_eq!(x.shift(0, 1, Edge::Constant(0)).to_vec()?, [0, 1, 2]);
        /// assert_eq!(x.shift(0, -1, Edge::Nearest).to_vec()?, [2, 3, 3]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn shift(&self, axis: isize, by: isize, edge: Edge<T>) -> Expr<'r, T> {
            Expr::new(shift("shift", self.term(), axis, by, edge.map(Term::scalar)))
        }

        /// Extended by `(before, after)` elements along each axis, with `edge` saying what they are.
        ///
        /// ```
        /// use gpuarray::{Edge, prelude::*};
        /// let x = GpuArray::from_slice(&[1, 2, 3])?;
        /// assert_eq!(x.pad([(2, 1)], Edge::Reflect).to_vec()?, [3, 2, 1, 2, 3, 2]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless there is a pair of widths for each axis, or if an empty axis is extended by anything
        /// but a constant.
        pub fn pad(&self, widths: impl AsRef<[(usize, usize)]>, edge: Edge<T>) -> Expr<'r, T> {
            let edge = edge.map(Term::scalar);
            Expr::new(self.term().shaped_by(widths.as_ref(), move |source, widths| pad(source.clone(), widths, &edge)))
        }

        /// [`take`](Self::take) with `edge` saying what lies beyond the ends, so that no index is bad. A negative one is
        /// before the start.
        ///
        /// ```
        /// use gpuarray::{Edge, prelude::*};
        /// let (x, at) = (GpuArray::from_slice(&[1, 2, 3])?, GpuArray::from_slice(&[-1, 1, 4])?);
        /// assert_eq!(x.take_with(&at, Edge::Nearest).to_vec()?, [1, 2, 3]);
        /// assert_eq!(x.take_with(&at, Edge::Constant(0)).to_vec()?, [0, 2, 0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] for a read of an empty array, unless the edge is a constant.
        pub fn take_with[I: Integer](&self, indices: impl Into<Expr<'r, I>>, edge: Edge<T>) -> Expr<'r, T> {
            let (edge, operands) = (edge.map(Term::scalar), [self.term().flatten(), indices.into().term]);
            Expr::new(Term::shaped(DType::of::<T>(), operands, move |[source, indices]| {
                take("take_with", source, 0, indices, edge.clone())
            }))
        }

        /// [`take_with`](Self::take_with) along `axis`, which the axes of `indices` replace.
        pub fn take_axis_with[I: Integer](&self, axis: isize, indices: impl Into<Expr<'r, I>>, edge: Edge<T>) -> Expr<'r, T> {
            let (edge, operands) = (edge.map(Term::scalar), [self.term(), indices.into().term]);
            Expr::new(Term::shaped(DType::of::<T>(), operands, move |[source, indices]| {
                take("take_axis_with", source, axis, indices, edge.clone())
            }))
        }
    }
}
