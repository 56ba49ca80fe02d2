//! How the kernel that uses a call's result meets its elements.

use crate::dispatch::Place;
use crate::plan::affine::{Affine, Var};
use crate::plan::graph::{Node, Strides};
use crate::plan::kernel::Kernel;
use crate::plan::value::{Id, Kind};

pub(super) struct Meeting {
    /// The kernel's one load of the result.
    pub(super) load: Id,
    /// Each of the kernel's variables in those of the result's axes. That of the line counts from the start of the crop.
    pub(super) axes: Vec<(Var, Affine)>,
    pub(super) line: Var,
    /// Where the part of the line that is read starts, unless all is.
    pub(super) crop: Option<usize>,
}

/// `None` unless each index of the kernel reads an element of its own, and together they read the same part of every line.
/// The result of `call` lies in `place`, in row-major order.
pub(super) fn meeting(kernel: &Kernel, call: &Node<'_>, axis: usize, place: Place) -> Option<Meeting> {
    let values = &kernel.values;
    let mut reads = values.all(kernel.roots());
    reads.retain(|&id| match &values[id].kind {
        Kind::Address(access) => access.place == place,
        _ => values[id].access().is_some_and(|access| access.place == place),
    });
    let &[load] = &reads[..] else { return None };
    let Kind::Load(access) = &values[load].kind else { return None };
    let strides = Strides::row_major(&call.shape, call.dtype.size()).strides;
    let (mut unmet, mut line) = (Var::all(&call.shape), Var::of(&call.shape, axis));
    let (start, mut axes) = (usize::try_from(access.at.offset / strides[axis]).ok()?, Vec::new());
    for &var in kernel.kept.iter().chain(&kernel.reduced) {
        let innermost = unmet.iter().position(|own| strides[usize::from(own.axis)] == access.at.stride(var))?;
        if unmet[innermost] == line && var.extent < line.extent {
            unmet.remove(innermost);
            line.extent = var.extent;
            axes.push((var, Affine::var(line)));
            continue;
        }
        // After a reshape, one variable runs over several axes.
        let mut runs = (0..=innermost).rev().map(|outermost| outermost..=innermost);
        let run = runs.find(|run| crate::plan::count(&unmet[run.clone()]) == var.extent)?;
        let is_joined = |own: &Var| {
            let inside = crate::plan::count(&unmet[run.clone()]) / own.extent;
            strides[usize::from(own.axis)] == access.at.stride(var) * inside as i64
        };
        is_joined(&unmet[*run.start()]).then_some(())?;
        axes.push((var, Affine::row_major(&unmet[run.clone()], 1)));
        unmet.drain(run);
    }
    let is_inside = access.at.offset == start as i64 * strides[axis] && start + line.extent <= call.shape[axis];
    let crop = (line.extent < call.shape[axis]).then_some(start);
    (unmet.is_empty() && access.edges.is_empty() && is_inside).then_some(Meeting { load, axes, line, crop })
}
