//! The derivatives of the built-in scans, and the transpose of a permutation.

use super::Scan;
use super::cumulative::{MAX, MIN, PRODUCT, SUM};
use crate::dtype::{DType, class};
use crate::expr::{Backward, Combine, Indexing, Operation, Scatter, Term, derivative};
use crate::{Result, Running};
use std::sync::Arc;

/// Two values as one, so that a scan can take them.
static PAIR: Operation =
    Operation { code: &[(class::INEXACT, "tuple::pair<R>(a, b)")], ..Operation::moving_bits("pair") };

impl Term {
    pub(crate) fn running_product(&self, axis: usize, running: Running) -> Self {
        PRODUCT.scan("cumprod", self.clone(), Some(axis as isize), running, self.dtype())
    }

    /// The transpose of `take_along_axis` from an array of `shape`.
    pub(crate) fn sent_along(self, axis: usize, indices: Self, shape: &[usize]) -> Self {
        let mode = Scatter::new(Combine::Add, Indexing::Take).along();
        Self::zeros(shape, self.dtype()).added_at(axis, mode, indices, self)
    }
}

fn running(exclusive: bool, reverse: bool) -> Running {
    match (exclusive, reverse) {
        (false, false) => Running::Inclusive,
        (true, false) => Running::Exclusive,
        (false, true) => Running::ReverseInclusive,
        (true, true) => Running::ReverseExclusive,
    }
}

/// Each element's predecessor in a scan's direction, and `first` for the one that has none.
fn previous(values: &Term, axis: usize, reverse: bool, first: f64) -> Term {
    Term::attempt(|| Ok(values.windowed(axis, if reverse { -1 } else { 1 }, values.shape()?[axis], first)))
}

/// `s[i] = factors[i] * s[i - 1] + terms[i]`, from zero. Its transpose is another.
fn recurrence(factors: Term, terms: Term, axis: usize, reverse: bool) -> Term {
    let (dtype, pair) = (terms.dtype(), DType::Opaque(2 * terms.dtype().size()));
    let (name, both) = (dtype.name(), pair.name());
    let scanner = format!("{}\ntypedef Recurrence<{both}, {name}> Scanner;\n", include_str!("recurrence.cuh"));
    let scan = Scan {
        scanner: scanner.into(),
        merge: None,
        around: None,
        // A merge holds two states and its products, so a thread must take fewer elements, or spill.
        state_bytes: 2 * pair.size(),
        exclusive: false,
        reverse,
        nested: false,
    };
    let value =
        scan.apply("grad", Term::apply(&PAIR, pair, [factors.clone(), terms.clone()]), Some(axis as isize), dtype);
    let rule = move |step: &Backward<'_>| {
        let carried = carried_back(&step.operands[0], step.cotangent(0), axis, reverse);
        let before = previous(&step.results[0], axis, reverse, 0.0);
        Ok(vec![Some(step.zeros.times(&carried, before.conj())), Some(carried)])
    };
    Term::with_rule(vec![value.stop_gradient()], &[factors, terms], Arc::new(rule)).remove(0)
}

/// The whole cotangent of each state of a recurrence: its own, and what later ones send it.
fn carried_back(factors: &Term, g: Term, axis: usize, reverse: bool) -> Term {
    recurrence(previous(factors, axis, !reverse, 0.0).conj(), g, axis, !reverse)
}

/// The cotangent of the operand of `scan` along `axis`.
pub(super) fn of_scan(scan: &Scan, axis: usize, step: &Backward<'_>) -> Result<Term> {
    let (x, y, g, reverse) = (&step.operands[0], &step.results[0], step.cotangent(0), scan.reverse);
    let (along, shape) = (Some(axis as isize), x.shape()?);
    let merge = scan.merge.ok_or_else(|| derivative::no_rule("ScanKernel"))?;
    if merge == SUM.name() {
        return Ok(SUM.scan("grad", g, along, running(scan.exclusive, !reverse), x.dtype()));
    }
    // That of the inclusive scan, of which the exclusive one is a shift.
    let g = if scan.exclusive { previous(&g, axis, !reverse, 0.0) } else { g };
    if merge == PRODUCT.name() {
        let wide = |term: &Term| term.clone().cast(x.dtype().widened());
        let before = if scan.exclusive { y.clone() } else { previous(y, axis, reverse, 1.0) };
        let carried = carried_back(&wide(x), wide(&g), axis, reverse);
        return Ok(step.zeros.times(&carried, wide(&before).conj()).cast(x.dtype()));
    }
    // Each result comes from the latest element that equals the extreme so far.
    let inclusive = running(false, reverse);
    let extreme = if merge == MIN.name() { MIN } else { MAX }.scan("grad", x.clone(), along, inclusive, x.dtype());
    let (latest, first) = if reverse { (MIN, shape[axis].saturating_sub(1)) } else { (MAX, 0) };
    let records = x.is_same_as(&extreme).select(Term::index_along(shape, axis), Term::scalar(first as i64));
    Ok(g.sent_along(axis, latest.scan("grad", records, along, inclusive, DType::I64), shape))
}
