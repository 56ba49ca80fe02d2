//! View operations on expressions. They cost nothing: the planner moves them onto the arrays that are read.

use super::{Expr, Op, Term, table};
use crate::dtype::DType;
use crate::layout::{Index, Reindex, checked_reshape, checked_shape, count, resolve_axis};
use crate::{Element, Error, Result, Scalar};
use bytemuck::AnyBitPattern;

impl Term {
    #[track_caller]
    pub(crate) fn view(&self, map: impl FnOnce(&[usize]) -> Result<Reindex>) -> Self {
        Self::attempt(|| {
            let map = map(self.shape()?)?;
            let shape = checked_shape("broadcast", &map.shape, self.dtype().size())?;
            Ok(match self {
                Self::Array(array) => Self::Array(array.reindexed(&map)),
                _ => Self::node(Op::View(Box::new(map)), self.dtype(), &shape, [self.clone()]),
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
            Ok(Self::node(Op::Reshape, self.dtype(), shape, [self.clone()]))
        })
    }

    /// The same values as a node of their own, which a gradient can tell from `self`.
    pub(crate) fn distinct(&self) -> Self {
        Self::attempt(|| Ok(Self::node(Op::Reshape, self.dtype(), self.shape()?, [self.clone()])))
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

impl<T: Scalar> Expr<'_, T> {
    /// `value` at every index of `shape`. Nothing is stored.
    #[track_caller]
    pub fn full(shape: impl AsRef<[usize]>, value: T) -> Self {
        Self::new(Term::scalar(value).broadcast("full", shape.as_ref()))
    }
}

impl Expr<'_, i64> {
    /// Each element's index along `axis`. Nothing is stored.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let (row, column) = (Expr::indices([2, 3], 0), Expr::indices([2, 3], 1));
    /// assert_eq!((10 * row + column).to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[doc(alias = "iota", alias = "fromfunction")]
    #[track_caller]
    pub fn indices(shape: impl AsRef<[usize]>, axis: isize) -> Self {
        let shape = shape.as_ref();
        Self::new(Term::attempt(|| Ok(Term::index_along(shape, resolve_axis("indices", axis, shape.len())?))))
    }

    /// Each element's position in row-major order: 0, 1, 2 and so on. Nothing is stored.
    #[track_caller]
    pub fn positions(shape: impl AsRef<[usize]>) -> Self {
        Self::new(Term::position(shape.as_ref()))
    }
}
