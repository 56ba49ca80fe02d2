//! How a kernel indexes the result of a call along lines.

use crate::dispatch::Place;
use crate::expr::EdgeRule;
use crate::plan::affine::{Affine, Var, count};
use crate::plan::graph::{Node, Strides};
use crate::plan::kernel::Kernel;
use crate::plan::value::{Id, Kind};

pub(super) struct ResultAccess {
    /// The kernel's one load of the result.
    pub(super) load: Id,
    /// Each variable of the kernel, in terms of the result's axes. Those count from where a crop or a roll starts.
    pub(super) axes: Vec<(Var, Affine)>,
    pub(super) line: Var,
    /// Where the part of the line that is read starts, unless all is.
    pub(super) crop: Option<usize>,
    /// The axes that are rolled, each with the index that is read first.
    pub(super) rolls: Vec<(Var, usize)>,
}

/// `None` unless each index of the kernel reads an element of its own, and together they read the same part of every line.
/// The result of `call` lies in `place`, in row-major order.
pub(super) fn result_access(kernel: &Kernel, call: &Node<'_>, axis: usize, place: Place) -> Option<ResultAccess> {
    let values = &kernel.values;
    let mut reads = values.all(kernel.roots());
    reads.retain(|&id| match &values[id].kind {
        Kind::Address(access) => access.place == place,
        _ => values[id].access().is_some_and(|access| access.place == place),
    });
    let &[load] = &reads[..] else { return None };
    let Kind::Load(access) = &values[load].kind else { return None };
    let strides = Strides::row_major(&call.shape, call.dtype.size()).strides;
    let (mut unmatched, mut line) = (Var::all(&call.shape), Var::of(&call.shape, axis));
    let (mut axes, mut rolls) = (Vec::new(), Vec::new());
    for &var in kernel.kept.iter().chain(&kernel.reduced) {
        let stride = access.at.stride(var);
        let innermost = unmatched.iter().position(|own| strides[usize::from(own.axis)] == stride)?;
        if unmatched[innermost] == line && var.extent < line.extent {
            unmatched.remove(innermost);
            line.extent = var.extent;
            axes.push((var, Affine::var(line)));
            continue;
        }
        // After a reshape, one variable runs over several axes.
        let outermost =
            (0..=innermost).rev().find(|&outermost| count(&unmatched[outermost..=innermost]) == var.extent)?;
        let run: Vec<Var> = unmatched.drain(outermost..=innermost).collect();
        let inside = count(&run[1..]);
        (strides[usize::from(run[0].axis)] == stride * inside as i64).then_some(())?;
        for edge in access.edges_along(var) {
            let first = edge.index.offset.rem_euclid(var.extent as i64) as usize;
            let is_roll = (edge.rule, edge.extent, edge.stride) == (EdgeRule::Wrap, var.extent, stride);
            (is_roll && edge.index.terms() == [(var, 1)] && first.is_multiple_of(inside)).then_some(())?;
            rolls.push((run[0], first / inside));
        }
        axes.push((var, Affine::row_major(&run, 1)));
    }
    let offset = access.without_edges().at.offset;
    let start = usize::try_from(offset / strides[axis]).ok()?;
    let is_inside = offset == start as i64 * strides[axis] && start + line.extent <= call.shape[axis];
    let crop = (line.extent < call.shape[axis]).then_some(start);
    (unmatched.is_empty() && access.edges.len() == rolls.len() && is_inside).then_some(ResultAccess {
        load,
        axes,
        line,
        crop,
        rolls,
    })
}
