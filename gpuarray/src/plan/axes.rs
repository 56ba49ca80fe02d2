//! Puts a kernel's axes in the order of memory, and merges those that every access walks as one.

use super::affine::{Affine, Var, Vars};
use super::kernel::{Kernel, Sharing};
use std::cmp::Reverse;

/// Afterwards the kernel has at least one kept axis, and its axes are numbered from the first.
pub(super) fn arrange(kernel: &mut Kernel) {
    let all = kernel.values.all(kernel.roots());
    let Kernel { values, kept, reduced, outputs, sharing, .. } = kernel;
    let totals = all.iter().copied().filter(|&id| values[id].is_total());
    let written = &outputs[0];
    let read = values.dominant(totals, kept).unwrap_or(&written.to.at);
    if written.indexed.is_none() {
        sort_by_stride(kept, if *sharing == Sharing::Columns { read } else { &written.to.at });
    }
    sort_by_stride(reduced, read);

    let stores = outputs.iter().map(|output| &output.to.at);
    let affines: Vec<&Affine> = all.iter().flat_map(|&id| values[id].affines()).chain(stores).collect();
    let mut substitution = Vec::new();
    *kept = merged(kept, 0, &affines, &mut substitution);
    if kept.is_empty() {
        kept.push(Var { level: 0, axis: 0, extent: 1 });
    }
    *reduced = merged(reduced, kept.len(), &affines, &mut substitution);
    for output in outputs {
        output.map_roots(|root| values.substitute(root, &substitution));
        output.to.substitute(&substitution);
    }
}

/// Sorts by falling stride in `guide`, with the axes of stride 0 first.
pub(super) fn sort_by_stride(vars: &mut Vars, guide: &Affine) {
    vars.sort_by_key(|&var| Reverse(guide.finest_stride(&[var])));
}

/// The merged axes, numbered from `first`. Adds to `substitution` what becomes of each old one.
pub(super) fn merged(vars: &[Var], first: usize, affines: &[&Affine], substitution: &mut Vec<(Var, Affine)>) -> Vars {
    let continues = |outer: &Var, inner: &Var| {
        affines.iter().all(|at| at.stride(*inner).checked_mul(inner.extent as i64) == Some(at.stride(*outer)))
    };
    let runs = vars.chunk_by(continues).enumerate();
    runs.map(|(number, run)| {
        let new = Var { level: 0, axis: (first + number) as u8, extent: run.iter().map(|var| var.extent).product() };
        // The innermost axis carries the whole run, at its own stride.
        let innermost = run[run.len() - 1];
        substitution.extend(run.iter().map(|&old| (old, Affine::new(0, (old == innermost).then_some((new, 1))))));
        new
    })
    .collect()
}
