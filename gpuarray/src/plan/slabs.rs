//! What is left of an array around a box, so that only that is copied where the box is to be overwritten.

use super::affine::{Affine, Var};
use super::cost::{BYTE, LAUNCH};
use super::graph::span;
use super::kernel::Kernel;
use crate::dispatch::DeviceFacts;
use crate::layout::{Reindex, count};
use std::ops::Range;

/// A range for each axis.
type Slab = Vec<Range<usize>>;

/// Disjoint slabs that cover all but `part`, if that is a box and leaving it out pays for their launches.
pub(super) fn around(shape: &[usize], part: &Reindex, size: usize, facts: DeviceFacts) -> Option<Vec<Slab>> {
    let inside: Slab = (0..shape.len()).map(|axis| span(part, axis)).collect();
    let (mut rest, mut slabs): (Slab, _) = (shape.iter().map(|&extent| 0..extent).collect(), Vec::new());
    for (axis, own) in inside.iter().enumerate() {
        for side in [0..own.start, own.end..shape[axis]].into_iter().filter(|side| !side.is_empty()) {
            rest[axis] = side;
            slabs.push(rest.clone());
        }
        rest[axis] = own.clone();
    }
    let is_box = inside.iter().map(Range::len).product::<usize>() == count(&part.shape);
    let saved = 2.0 * count(&part.shape) as f64 * size as f64 * BYTE;
    (is_box && saved > 2.0 * (slabs.len() * facts.multiprocessors) as f64 * LAUNCH).then_some(slabs)
}

/// An elementwise kernel whose axes are yet to be arranged, for one slab of them.
pub(super) fn restricted(mut kernel: Kernel, slab: &Slab) -> Kernel {
    let range = |var: &Var| &slab[usize::from(var.axis)];
    let narrowed = |var: &Var| Var { extent: range(var).len(), ..*var };
    let moved = |var: &Var| (*var, Affine::new(range(var).start as i64, [(narrowed(var), 1)]));
    let substitution: Vec<_> = kernel.kept.iter().map(moved).collect();
    kernel.kept = kernel.kept.iter().map(narrowed).filter(|var| var.extent > 1).collect();
    for output in &mut kernel.outputs {
        output.map_roots(|root| kernel.values.substitute(root, &substitution));
        output.to.substitute(&substitution);
    }
    kernel
}
