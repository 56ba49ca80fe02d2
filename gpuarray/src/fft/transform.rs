//! The node of a whole transform. Its second operand is the same result from our own kernels, which stands for it unless
//! cuFFT is there and quicker.

use super::Kind;
use super::compose::{Along, scaled};
use super::cufft::{self, Problem};
use crate::Result;
use crate::dispatch::DeviceFacts;
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, Op, Recorder, Term};
use crate::layout::{Shape, count};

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

    /// Each axis with its transform, in order. An inverse starts where a forward transform ends, so that they can fuse.
    fn steps(&self) -> Vec<(usize, Kind)> {
        let plain = if self.kind.is_inverse() { Kind::Inverse } else { Kind::Forward };
        let mut steps: Vec<_> =
            self.axes.iter().map(|&axis| (axis, if axis == self.last_axis() { self.kind } else { plain })).collect();
        if !self.kind.is_inverse() {
            steps.reverse();
        }
        steps
    }

    /// `x` has the shape and the type that the kind of transform takes.
    pub(super) fn of(self, x: Term) -> Result<Term> {
        let along = |own: Term, (axis, kind)| Along::new(&self.shape, axis).transform(own, kind, self.shape[axis]);
        let own = self.steps().into_iter().try_fold(x.clone(), along)?;
        Ok(Term::node(Op::algorithm(self), own.dtype(), own.shape()?, [x, own.clone()]))
    }

    /// The work for cuFFT, if it is the quicker.
    ///
    /// Where each axis takes us one pass, we are at the speed of memory too, and fuse. cuFFT needs a pass of its own for
    /// whatever comes before and after, and for a real inverse a copy too, since it destroys its operand.
    fn for_library(&self) -> Option<Problem> {
        let takes_more = |(axis, kind): (usize, Kind)| {
            let (along, len) = (Along::new(&self.shape, axis), self.shape[axis]);
            along.kernels(kind, len, self.complex) > 1
        };
        let is_wanted = !self.is_built_in && self.kind != Kind::ToReal && self.steps().into_iter().any(takes_more);
        let mut axes = self.axes.clone();
        axes.sort_unstable();
        let (first, last) = (axes[0], axes[axes.len() - 1]);
        let (outer, inner) = (count(&self.shape[..first]), count(&self.shape[last + 1..]));
        let lengths = Shape::from_slice(&self.shape[first..=last]);
        // A plan has up to three neighbouring axes, and one batch.
        let fits = lengths.len() == axes.len() && axes.len() <= 3 && outer.min(inner) == 1 && !lengths.contains(&1);
        let is_plain = !self.kind.is_real() || last == self.last_axis() && inner == 1;
        let is_small = count(&self.shape) < 1 << 31;
        let is_real = self.kind.is_real();
        (is_wanted && fits && is_plain && is_small).then_some(Problem {
            lengths,
            outer,
            inner,
            is_real,
            complex: self.complex,
        })
    }
}

impl Algorithm for Transform {
    fn name(&self) -> &str {
        self.kind.name()
    }

    fn prefers_composed(&self, facts: DeviceFacts) -> Option<bool> {
        Some(self.for_library().is_none() || matches!(cufft::for_device(facts), Ok(None)))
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
        let (Some(library), Some(problem)) = (cufft::for_device(plan.facts())?, self.for_library()) else {
            unreachable!("otherwise our kernels stand for it")
        };
        problem.record(library, self.kind, plan, call);
        Ok(())
    }
}
