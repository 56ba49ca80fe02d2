//! Where a filter's window lies for each result, and what it finds beyond the array.

use super::first_of_last;
use crate::dtype::{DType, ScalarValue};
use crate::expr::{EdgeRule, Term};
use crate::layout::{Shape, checked_shape, count};
use crate::{Edge, Error, Result, Scalar};

/// Which results a convolution gives, with zeros beyond the array. `n` is the array's length, and `k` the weights'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "mode")]
#[non_exhaustive]
pub enum Overlap {
    /// Wherever the two overlap at all: `n + k - 1` results.
    Full,
    /// The middle `n` of those.
    Same,
    /// Wherever one lies wholly in the other: `|n - k| + 1` results.
    Valid,
}

/// What a convolution does at the array's ends: an [`Edge`], which keeps the shape, or an [`Overlap`].
pub trait Boundary<T>: sealed::Sealed<T> {}

impl<T: Scalar> Boundary<T> for Edge<T> {}
impl<T: Scalar> Boundary<T> for Overlap {}

pub(super) mod sealed {
    use super::{Edge, Overlap, Scalar};

    pub trait Sealed<T> {
        fn parts(self) -> (Edge<T>, Option<Overlap>);
    }

    impl<T: Scalar> Sealed<T> for Edge<T> {
        fn parts(self) -> (Edge<T>, Option<Overlap>) {
            (self, None)
        }
    }

    impl<T: Scalar> Sealed<T> for Overlap {
        fn parts(self) -> (Edge<T>, Option<Overlap>) {
            (Edge::Constant(T::ZERO), Some(self))
        }
    }
}

/// An [`Edge`] of any dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum UntypedEdge {
    Constant(ScalarValue),
    Rule(EdgeRule),
}

impl<T: Scalar> From<Edge<T>> for UntypedEdge {
    fn from(edge: Edge<T>) -> Self {
        match edge {
            Edge::Constant(value) => Self::Constant(ScalarValue::new(value).expect("every number fits")),
            Edge::Nearest => Self::Rule(EdgeRule::Nearest),
            Edge::Wrap => Self::Rule(EdgeRule::Wrap),
            Edge::Reflect => Self::Rule(EdgeRule::Reflect),
            Edge::Symmetric => Self::Rule(EdgeRule::Symmetric),
        }
    }
}

impl UntypedEdge {
    fn typed(self, dtype: DType) -> Edge<Term> {
        match self {
            Self::Constant(value) => Edge::Constant(Term::Scalar(value).cast(dtype)),
            Self::Rule(EdgeRule::Nearest) => Edge::Nearest,
            Self::Rule(EdgeRule::Wrap) => Edge::Wrap,
            Self::Rule(EdgeRule::Reflect) => Edge::Reflect,
            Self::Rule(EdgeRule::Symmetric) => Edge::Symmetric,
        }
    }
}

/// A window that slides over an array. Each list has an entry for every axis of the array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slide {
    pub(super) taps: Shape,
    /// How far before the array the first window starts.
    pub(super) before: Shape,
    pub(super) results: Shape,
    pub(super) edge: UntypedEdge,
}

impl Slide {
    /// A window of `sizes` over the last axes of `shape`. An even one reaches further back than ahead, unless it
    /// `leans_ahead`.
    pub(super) fn new(
        operation: &str,
        shape: &[usize],
        sizes: &[usize],
        (edge, overlap): (UntypedEdge, Option<Overlap>),
        leans_ahead: bool,
    ) -> Result<Self> {
        let first = first_of_last(operation, shape, sizes.len(), "window's sizes")?;
        if sizes.contains(&0) {
            return Err(Error::shape(format!("{operation}: a window of shape {sizes:?} has no elements")));
        }
        let taps = checked_shape(operation, &[&vec![1; first], sizes].concat(), 1)?;
        let pairs = || shape.iter().zip(&taps).filter(|&(&n, &k)| n > 0 && k > 1);
        if overlap == Some(Overlap::Valid) && pairs().any(|(n, k)| n < k) && pairs().any(|(n, k)| n > k) {
            return Err(Error::shape(format!(
                "{operation}: for `Overlap::Valid`, one of shapes {shape:?} and {sizes:?} must fit in the other"
            )));
        }
        let along = |(&n, &k): (&usize, &usize)| match overlap {
            _ if n == 0 => (0, 0),
            None => ((k - usize::from(leans_ahead)) / 2, n),
            Some(Overlap::Full) => (k - 1, n + k - 1),
            Some(Overlap::Same) => (k / 2, n),
            Some(Overlap::Valid) => (k.saturating_sub(n), n.abs_diff(k) + 1),
        };
        let (before, results): (Shape, Shape) = shape.iter().zip(&taps).map(along).unzip();
        // All that the windows cover. Neither the results nor a gradient's are more.
        let covered: Shape = results.iter().zip(&taps).map(|(n, k)| n.saturating_add(k - 1)).collect();
        checked_shape(operation, &covered, 1)?;
        Ok(Self { taps, before, results, edge })
    }

    pub(super) fn is_empty(&self) -> bool {
        count(&self.results) == 0
    }

    /// The leading axes, along which a window has one element.
    pub(super) fn batch_axes(&self) -> usize {
        self.taps.iter().take_while(|&&taps| taps == 1).count()
    }

    /// All that the windows cover, of `values` and beyond. There must be results.
    pub(super) fn covered(&self, values: Term) -> Result<Term> {
        let shape = values.shape()?;
        let width = |axis: usize| {
            (self.before[axis], self.results[axis] + self.taps[axis] - 1 - self.before[axis] - shape[axis])
        };
        let widths: Vec<_> = (0..shape.len()).map(width).collect();
        let edge = self.edge.typed(values.dtype());
        crate::expr::pad(values, &widths, &edge)
    }
}
