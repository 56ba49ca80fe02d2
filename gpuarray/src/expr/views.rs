//! The shape of an expression, and its views. Those cost nothing: the planner moves them onto the arrays that are read.

use super::{Expr, ExprOp, Term, table};
use crate::dtype::DType;
use crate::layout::{Index, Reindex, checked_reshape, checked_shape, count};
use crate::{Element, Error, Result};
use bytemuck::AnyBitPattern;

impl Term {
    #[track_caller]
    pub(crate) fn view(&self, map: impl FnOnce(&[usize]) -> Result<Reindex>) -> Self {
        Self::attempt(|| {
            let map = map(self.shape()?)?;
            let shape = checked_shape("broadcast", &map.shape, self.dtype().size())?;
            Ok(match self {
                Self::Array(array) => Self::Array(array.reindexed(&map)),
                _ => Self::node(ExprOp::View(Box::new(map)), self.dtype(), &shape, [self.clone()]),
            })
        })
    }

    #[track_caller]
    pub(crate) fn broadcast(self, operation: &str, target: &[usize]) -> Self {
        if self.shape().is_ok_and(|shape| shape == target) {
            return self;
        }
        self.view(|shape| Reindex::broadcast(operation, shape, target))
    }

    pub(crate) fn transposed(&self) -> Self {
        self.view(|shape| Ok(Reindex::transpose(shape)))
    }

    #[track_caller]
    pub(crate) fn reshape(&self, shape: &[usize]) -> Self {
        Self::attempt(|| {
            checked_reshape(self.shape()?, shape, self.dtype().size())?;
            if let Self::Array(array) = self
                && let Some(layout) = array.layout.reshaped(shape)
            {
                return Ok(Self::Array(array.viewed_as(layout, array.dtype)));
            }
            Ok(Self::node(ExprOp::Reshape, self.dtype(), shape, [self.clone()]))
        })
    }

    /// The same values as a node of their own, which a gradient can tell from `self`.
    pub(crate) fn distinct(&self) -> Self {
        Self::attempt(|| Ok(Self::node(ExprOp::Reshape, self.dtype(), self.shape()?, [self.clone()])))
    }

    pub(crate) fn flatten(&self) -> Self {
        self.shaped_by::<()>(&[], |term, _| Ok(term.reshape(&[count(term.shape()?)])))
    }

    /// Each element's index along `axis`.
    pub(crate) fn index_along(shape: &[usize], axis: usize) -> Self {
        let mut line = vec![1; shape.len()];
        line[axis] = shape[axis];
        Self::position(&line).broadcast("indices", shape)
    }
}

/// # Shape
impl<T> Expr<'_, T> {
    /// The shape of the result, or the error that evaluation would return. A symbolic expression has none yet.
    pub fn shape(&self) -> Result<&[usize]> {
        self.term.shape()
    }

    /// The number of axes, or the error of [`shape`](Self::shape).
    #[doc(alias = "rank")]
    pub fn ndim(&self) -> Result<usize> {
        self.shape().map(<[usize]>::len)
    }
}

impl<'a, T: Element> Expr<'a, T> {
    /// The expression that `build` makes of this one and its shape: how a [`Function`](crate::Function) uses the shape of
    /// a symbolic input.
    ///
    /// `build` runs at once if the shape is known. Otherwise it runs when a call meets new shapes or layouts, and what it
    /// gives is kept for later calls, unless that holds an array which it made.
    ///
    /// ```
    /// use gpuarray::{Function, prelude::*};
    /// let pairs = Function::new(|x: Expr<'static, i32>| {
    ///     x.flatten().with_shape(|x, shape| x.reshape([shape[0] / 2, 2])).max_axis(1)
    /// })?;
    /// assert_eq!(pairs.call(&[1, 5, 7, 2])?.to_vec()?, [5, 7]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[track_caller]
    pub fn with_shape<U: Element>(
        &self,
        build: impl Fn(Self, &[usize]) -> Expr<'a, U> + Send + Sync + 'static,
    ) -> Expr<'a, U> {
        // `build` gets the symbol and not what is bound to it, so it cannot read the arguments of one call, or keep them.
        let own = self.term();
        let rule = move |[bound]: [Term; 1]| Ok(build(Expr::new(own.clone()), bound.shape()?).term);
        Expr::new(Term::shaped(DType::of::<U>(), [self.term()], rule))
    }
}

/// # Views
///
/// They have the errors of the [views of an array](crate::GpuArray#views), which come back from evaluation.
impl<'a, T: Element> Expr<'a, T> {
    #[track_caller]
    fn view(&self, map: impl Fn(&[usize]) -> Result<Reindex> + Send + Sync + 'static) -> Self {
        Self::new(self.term.shaped_by::<()>(&[], move |term, _| Ok(term.view(&map))))
    }

    /// The part that [`s!`](crate::s) selects. Only that part is computed.
    #[track_caller]
    pub fn slice(&self, index: impl AsRef<[Index]>) -> Self {
        Self::new(
            self.term.shaped_by(index.as_ref(), |term, index| Ok(term.view(|shape| Reindex::slice(shape, index)))),
        )
    }

    /// [`slice`](Self::slice) of one axis, by an index or a range.
    #[doc(alias = "narrow", alias = "index_axis")]
    #[track_caller]
    pub fn slice_axis(&self, axis: isize, index: impl Into<Index>) -> Self {
        let index = index.into();
        self.view(move |shape| Reindex::slice_axis(shape, axis, index))
    }

    /// With two axes exchanged.
    #[doc(alias = "swapaxes", alias = "mT")]
    #[track_caller]
    pub fn swap_axes(&self, first: isize, second: isize) -> Self {
        self.view(move |shape| Reindex::swap_axes(shape, first, second))
    }

    /// With axis `from` at position `to`, and the others in their order.
    #[doc(alias = "moveaxis")]
    #[track_caller]
    pub fn move_axis(&self, from: isize, to: isize) -> Self {
        self.view(move |shape| Reindex::move_axis(shape, from, to))
    }

    /// The axes in reverse order.
    #[doc(alias = "T", alias = "transpose")]
    pub fn t(&self) -> Self {
        Self::new(self.term.shaped_by::<()>(&[], |term, _| Ok(term.transposed())))
    }

    /// The axes in another order: new axis `k` is old axis `axes[k]`.
    #[track_caller]
    pub fn permute(&self, axes: impl AsRef<[isize]>) -> Self {
        Self::new(self.term.shaped_by(axes.as_ref(), |term, axes| Ok(term.view(|shape| Reindex::permute(shape, axes)))))
    }

    /// The same elements, in row-major order, under another shape. It goes through a temporary only where strides
    /// cannot express it.
    #[track_caller]
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Self {
        Self::new(self.term.shaped_by(shape.as_ref(), |term, shape| Ok(term.reshape(shape))))
    }

    /// [`reshape`](Self::reshape) to one axis.
    #[doc(alias = "ravel")]
    pub fn flatten(&self) -> Self {
        Self::new(self.term.flatten())
    }

    /// With a new axis of length 1 at position `axis`.
    #[doc(alias = "expand_dims", alias = "unsqueeze", alias = "keepdims")]
    #[track_caller]
    pub fn insert_axis(&self, axis: isize) -> Self {
        self.view(move |shape| Reindex::insert_axis("insert_axis", shape, axis))
    }

    /// Without the axes of length 1.
    pub fn squeeze(&self) -> Self {
        self.view(|shape| Ok(Reindex::squeeze(shape)))
    }

    /// Without `axis`, which must have length 1.
    #[track_caller]
    pub fn squeeze_axis(&self, axis: isize) -> Self {
        self.view(move |shape| Reindex::squeeze_axis(shape, axis))
    }

    /// Repeated along new leading axes and along axes of length 1, to fill `shape`.
    #[doc(alias = "broadcast_to")]
    #[track_caller]
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Self {
        Self::new(self.term.shaped_by(shape.as_ref(), |term, shape| Ok(term.clone().broadcast("broadcast", shape))))
    }

    /// Reversed along `axis`.
    #[track_caller]
    pub fn flip(&self, axis: isize) -> Self {
        self.view(move |shape| Reindex::flip(shape, axis))
    }

    /// A diagonal of the last two axes: the main one for `offset` 0, above it if positive, below if negative.
    #[track_caller]
    pub fn diagonal(&self, offset: isize) -> Self {
        self.view(move |shape| Reindex::diagonal(shape, offset))
    }

    /// Each element's bits as another type of the same size.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if the sizes differ.
    #[doc(alias = "bitcast", alias = "to_bits", alias = "from_bits")]
    #[track_caller]
    pub fn reinterpret<U: Element + AnyBitPattern>(&self) -> Expr<'a, U> {
        Expr::new(Term::attempt(|| match (size_of::<T>(), size_of::<U>()) {
            (from, to) if from == to => Ok(Term::apply(&table::REINTERPRET, DType::of::<U>(), [self.term()])),
            (from, to) => Err(Error::argument(format!(
                "reinterpret: elements of {from} bytes cannot become elements of {to}; a stored array's can"
            ))),
        }))
    }
}

array_methods! {
    /// # Views as expressions
    impl[T: Element] for T {
        /// [`slice`](Self::slice) as an expression, so that it needs no `?` on any form of array.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_slice(&[1, 4, 9])?;
        /// assert_eq!((x.at(s![1..]) - x.at(s![..-1])).to_vec()?, [3, 5]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        pub fn at(&self, index: impl AsRef<[Index]>) -> Expr<'r, T> {
            Expr::new(self.term()).slice(index)
        }
    }
}

stored_methods! {
    impl[T: Element] for T {
        /// This array as an expression. Its view operations need no `?`.
        pub fn expr(&self) -> Expr<'r, T> {
            Expr::new(self.term())
        }
    }
}
