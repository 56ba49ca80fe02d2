//! The derivatives of a correlation.

use super::boundary::{Slide, UntypedEdge};
use super::convolution::reversed;
use super::windows;
use crate::Result;
use crate::dtype::ScalarValue;
use crate::expr::{Backward, Term};
use crate::gradient::unshifted;

impl Slide {
    /// The cotangents of the values and of the weights.
    pub(super) fn cotangents(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (values, weights, g) = (&step.operands[0], &step.operands[1], step.cotangent(0));
        if self.is_empty() {
            return Ok(vec![None, None]);
        }
        let of_values = || self.transposed(g.clone(), reversed(weights.conj())?, values.shape()?);
        let of_weights = || {
            let (wide, rank, first) = (weights.dtype(), self.taps.len(), self.batch_axes());
            let all = windows("grad", self.covered(values.conj())?.cast(wide), &self.taps[first..])?;
            let g = g.clone().cast(wide).reshape(&[&self.results[..], &vec![1; rank - first]].concat());
            Ok(step.zeros.times(&g, all).sum_over(&(0..rank).collect::<Vec<_>>()).reshape(&self.taps))
        };
        [step.wanted[0].then(of_values), step.wanted[1].then(of_weights)].into_iter().map(Option::transpose).collect()
    }

    /// Sends each element of `g` back over its window, and from beyond the array to the element that was read there.
    fn transposed(&self, g: Term, reversed: Term, shape: &[usize]) -> Result<Term> {
        let reach = |axis: usize| self.taps[axis] - 1;
        let (axes, edge) = (0..shape.len(), UntypedEdge::Constant(ScalarValue::zero(g.dtype())));
        let UntypedEdge::Rule(rule) = self.edge else {
            let before = axes.map(|axis| reach(axis) - self.before[axis]).collect();
            return Self { taps: self.taps.clone(), before, results: shape.into(), edge }.correlate(g, reversed);
        };
        let (before, results) = axes.clone().map(|axis| (reach(axis), self.results[axis] + reach(axis))).unzip();
        let covered = Self { taps: self.taps.clone(), before, results, edge }.correlate(g, reversed)?;
        axes.filter(|&axis| reach(axis) > 0).try_fold(covered, |g, axis| {
            let mut old = g.shape()?.to_vec();
            old[axis] = shape[axis];
            unshifted(&g, axis, self.before[axis] as i64, rule, &old)
        })
    }
}
