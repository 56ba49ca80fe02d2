//! Reductions after an algorithm along lines. Each thread reduces its own elements, and an ordinary kernel does the rest.

use super::lower::{line_of, replace};
use super::{LineKernel, PartialTotals};

use crate::expr::Recorder;
use crate::plan::affine::{Access, Affine, Var, Vars, count};
use crate::plan::kernel::{Kernel, Output, Sharing};
use crate::plan::value::{Id, Kind};
use foldhash::HashMap;

/// Teams take several lines each until this many threads are left for each multiprocessor: two full waves. The power
/// spectrum of 131,072 lines of 1,024 on an H100: 322 µs in two waves, 366 in 4.1 waves, 478 with one line a team.
const THREADS_PER_MULTIPROCESSOR: usize = 1024;
/// The most lines that a team adds up in turn, so that small values are not lost against a large sum.
const MAX_ROUNDS: usize = 64;

fn totals(kernel: &Kernel) -> Vec<Id> {
    kernel.values.all(kernel.roots()).into_iter().filter(|&id| kernel.values[id].is_total()).collect()
}

/// Whether each of its totals can be computed by applying the same reducer to partial results.
pub(super) fn can_be_partial(kernel: &Kernel) -> bool {
    let is_plain = |id: Id| matches!(kernel.values[id].kind, Kind::Total(reducer) if reducer.merges_results());
    matches!(kernel.sharing, Sharing::Rows | Sharing::Columns) && totals(kernel).into_iter().all(is_plain)
}

/// Has the last section store partial results, and returns the kernel that makes its outputs from those.
pub(super) fn make_partial(whole: &mut LineKernel, recorder: &mut dyn Recorder) -> Kernel {
    let (team, section) = (whole.steps[0].team, &mut whole.sections[whole.steps.len()].kernel);
    let (mut after, line) = (section.clone(), line_of(section));
    let is_reduced = |var: &Var| after.outputs[0].to.at.stride(*var) == 0;
    let rounds = (count(&whole.batch) * team).div_ceil(recorder.facts().multiprocessors * THREADS_PER_MULTIPROCESSOR);
    let free = whole.batch.len() - usize::from(whole.steps[0].bundle.is_some());
    let longest = whole.batch[..free].iter().copied().filter(is_reduced).max_by_key(|var| var.extent);
    let axis = longest.filter(|_| rounds > 1).map(|var| (var.axis.into(), var.extent.div_ceil(rounds.min(MAX_ROUNDS))));
    let takes_line = is_reduced(&line);

    let mut vars = whole.batch.clone();
    if let Some((axis, parts)) = axis {
        vars[axis] = Var { extent: parts, ..vars[axis] };
    }
    let place = if whole.across[1] { 0 } else { vars.len() };
    vars.insert(place, if takes_line { Var { extent: team, ..line } } else { line });
    vars.retain(|var| var.extent > 1);
    let (reduced, kept): (Vars, Vars) = vars.iter().copied().partition(is_reduced);

    let (mut reducers, mut replaced) = (Vec::new(), HashMap::default());
    (section.outputs, section.sharing) = (Vec::new(), Sharing::None);
    for total in totals(&after) {
        let (value, dtype) = (after.values[total].operands[0], after.values[total].dtype);
        let Kind::Total(reducer) = after.values[total].kind else { unreachable!("it is a total") };
        let partials =
            Access::new(recorder.allocate(count(&vars) * dtype.size()), Affine::row_major(&vars, dtype.size()));
        let load = after.values.add(Kind::Load(partials.clone()), dtype, &[]);
        let rest = if reduced.is_empty() { load } else { after.values.add(Kind::Total(reducer), dtype, &[load]) };
        replaced.insert(total, rest);
        reducers.push(reducer);
        section.outputs.push(Output::new(value, partials));
    }
    replace(&mut after, replaced);
    after.sharing = match vars.last() {
        _ if reduced.is_empty() => Sharing::None,
        Some(innermost) if kept.contains(innermost) => Sharing::Columns,
        _ => Sharing::Rows,
    };
    (after.kept, after.reduced) = (kept, reduced);
    whole.partial_totals = Some(PartialTotals { reducers, axis, takes_line });
    after
}
