//! The node of a whole transform. Its second operand is the same result from our own kernels, which stands for it unless
//! cuFFT is there and quicker.

use super::compose::{Along, Lines, scaled};
use super::cufft;
use super::{Kind, lengths};
use crate::Result;
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, ExprOp, Recorder, Term};
use crate::layout::{Order, Shape, count};

/// With fewer, a transform takes about as long as its launch.
const MANY_ELEMENTS: usize = 1 << 20;

/// With no scaling.
#[derive(Clone, Debug, Hash)]
pub(super) struct Transform {
    pub(super) kind: Kind,
    /// At least one. Only the last is real in a real transform.
    pub(super) axes: Shape,
    /// Of the signal, as against the half of a spectrum.
    pub(super) shape: Shape,
    pub(super) complex: DType,
    pub(super) is_built_in: bool,
}

impl Transform {
    pub(super) fn last_axis(&self) -> usize {
        self.axes[self.axes.len() - 1]
    }

    /// `x` has the shape and the type that the kind of transform takes.
    pub(super) fn of(mut self, x: Term) -> Result<Term> {
        let own = self.composed(x.clone())?;
        // Anything else costs cuFFT a pass, which takes longer than it can gain.
        let is_at_hand = matches!(&x, Term::Array(array) if array.layout.is_dense(Order::RowMajor));
        self.is_built_in |= !is_at_hand || !self.suits_library();
        Ok(Term::node(ExprOp::algorithm(self), own.dtype(), own.shape()?, [x, own.clone()]))
    }

    /// With our own kernels. An inverse starts with the axis at which a forward transform ends, so that they can fuse.
    pub(super) fn composed(&self, x: Term) -> Result<Term> {
        let (last, others) = (self.last_axis(), &self.axes[..self.axes.len() - 1]);
        let along = |x: Term, axis: usize, kind| Along::new(&self.shape, axis).transform(x, kind, self.shape[axis]);
        let plain = |x: Term, &axis: &usize| along(x, axis, self.kind.complex());
        let Some((next, others)) = others.split_last() else { return along(x, last, self.kind) };
        let last_two = |x: Term| {
            let rows = Lines { kind: self.kind, axis: last, len: self.shape[last] };
            Along::new(&self.shape, *next).with_rows(&x, self.shape[*next], rows).unwrap_or_else(|| {
                match self.kind.is_inverse() {
                    true => along(plain(x, next)?, last, self.kind),
                    false => plain(along(x, last, self.kind)?, next),
                }
            })
        };
        match self.kind.is_inverse() {
            true => last_two(others.iter().try_fold(x, plain)?),
            false => others.iter().rev().try_fold(last_two(x)?, plain),
        }
    }

    /// Whether cuFFT is the quicker on a stored array. On an H100 it is for long rows: 211 µs against 374 at 16,384
    /// points, and 275 against 293 at 2^24. So it is for many short rows that one thread each takes: 159 against 368 at 7.
    /// Elsewhere it ties or loses, and a real inverse would need a copy, since it destroys its operand.
    fn suits_library(&self) -> bool {
        let (len, elements) = (self.shape[self.last_axis()], count(&self.shape));
        let is_rows = self.axes.len() == 1 && count(&self.shape[self.last_axis()..]) == len;
        let held = if self.kind.is_real() && len.is_multiple_of(2) { len / 2 } else { len };
        let is_long = lengths::passes(held, self.complex, true).is_some_and(|passes| passes.len() > 1);
        let is_short = len < 16 && !len.is_power_of_two() && elements >= MANY_ELEMENTS;
        is_rows && self.kind != Kind::ToReal && (is_long || is_short) && elements < 1 << 31
    }
}

impl Algorithm for Transform {
    fn name(&self) -> &str {
        self.kind.name()
    }

    fn prefers_composed(&self, facts: DeviceFacts) -> Option<bool> {
        Some(self.is_built_in || matches!(cufft::for_device(facts), Ok(None)))
    }

    /// The adjoint is the transform back. Most elements of half a spectrum also stand for their mirror images.
    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (axis, cotangent) = (self.last_axis(), step.cotangent(0));
        let weighted = |half: &Term, weight: f64| {
            let is_single = Along::new(&self.shape, axis).is_own_mirror(self.shape[axis] / 2 + 1, self.shape[axis]);
            let [one, weight] = [1.0, weight].map(|value| Term::constant(value, self.complex.real()));
            scaled(half, &is_single.select(one, weight))
        };
        let back = |kind: Kind, x: Term| Self { kind, ..self.clone() }.of(x);
        let adjoint = match self.kind {
            Kind::Forward => back(Kind::Inverse, cotangent)?,
            Kind::Inverse => back(Kind::Forward, cotangent)?,
            Kind::FromReal => back(Kind::ToReal, weighted(&cotangent, 0.5))?,
            Kind::ToReal => weighted(&back(Kind::FromReal, cotangent)?, 2.0),
        };
        Ok(vec![Some(adjoint), None])
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let library = cufft::for_device(plan.facts())?.expect("otherwise our kernels stand for it");
        cufft::record(library, self, plan, call);
        Ok(())
    }
}
