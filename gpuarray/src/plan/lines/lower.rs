//! A group with a chain of calls, as one kernel whose sections all have the axes of the first call.

use super::fuse::Chain;
use super::{LineKernel, Section, partial_totals};
use crate::dispatch::{Place, Summary};
use crate::expr::Recorder;
use crate::plan::affine::{Access, Affine, Substitution, Var, Vars};
use crate::plan::buffers::Buffers;
use crate::plan::graph::{Graph, PlanOp};
use crate::plan::kernel::{Kernel, Output, Sharing};
use crate::plan::overlap::Region;
use crate::plan::partition::Group;
use crate::plan::value::{Id, Kind};
use crate::plan::{axes, hazards, lower, summary};
use foldhash::HashMap;

/// The load that stands for a value already in a thread's registers. It has no address, so it affects no choice of layout.
fn held() -> Kind {
    Kind::Load(Access::new(Place::IndexFlag, Affine::default()))
}

/// The kernel, what it does in words, and the ordinary kernel that finishes its work, if one must.
pub(in crate::plan) fn lower(
    graph: &Graph<'_>,
    (group, chain): (&Group, &Chain),
    buffers: &Buffers,
    recorder: &mut dyn Recorder,
) -> (LineKernel, Summary, Option<Kernel>) {
    let first = &chain.links[0];
    let mut batch = Var::all(&graph[first.call].shape);
    batch.retain(|var| usize::from(var.axis) != first.code.axis);
    let line = |extent: usize| Var { level: 0, axis: first.code.axis as u8, extent };
    let kernels = chain.links.iter().map(|link| (link.lowered(graph, buffers), buffers));
    // A result that is stored unchanged may lie in a target, so its access is worked out on a provisional buffer.
    let call = chain.links[chain.links.len() - 1].call;
    let elsewhere = Buffers::provisional(graph, [call]);
    let last = if group.writes[0].owner() == call {
        (lower::copies(graph, &elsewhere, &[(call, buffers.location(graph, call))], vec![call]), &elsewhere)
    } else {
        (lower::lower(graph, &Group { loads: chain.loads.clone(), ..group.clone() }, buffers), buffers)
    };

    // The batch axes of the latest call, in those of the first.
    let mut latest: Vec<(Var, Affine)> = batch.iter().map(|&var| (var, Affine::var(var))).collect();
    let (mut sections, mut crop, mut rolls) = (Vec::new(), None, Vec::new());
    for (number, (mut kernel, buffers)) in kernels.chain([last]).enumerate() {
        let mut extent = graph[graph[first.call].operands[0]].shape[first.code.axis];
        if let Some(link) = chain.links[..number].last() {
            let result_access = link.accessed_by(&kernel, graph, buffers).expect("that is why they were joined");
            let stand_in = kernel.values.add(held(), graph[link.call].dtype, &[]);
            replace(&mut kernel, HashMap::from_iter([(result_access.load, stand_in)]));
            (extent, crop) = (result_access.line.extent, result_access.crop);
            latest.push((result_access.line, Affine::var(line(extent))));
            rolls
                .extend(result_access.rolls.iter().map(|&(var, first)| (Affine::var(var).substituted(&latest), first)));
            latest = result_access.axes.iter().map(|(var, own)| (*var, own.substituted(&latest))).collect();
            substitute(&mut kernel, &latest);
            latest.retain(|(_, own)| own.stride(line(extent)) == 0);
        }
        kernel.kept = batch.iter().copied().chain([line(extent)]).collect();
        kernel.reduced.clear();
        sections.push(Section { kernel, held: None });
    }

    let steps = chain.links.iter().map(|link| link.code.clone()).collect();
    let mut whole =
        LineKernel { steps, sections, batch, across: [false; 2], crop, rolls: Vec::new(), partial_totals: None };
    arrange(&mut whole, &rolls);
    let after = if whole.last().kernel.sharing == Sharing::None {
        guard(&mut whole, recorder)
    } else {
        Some(partial_totals::make_partial(&mut whole, recorder))
    };
    for Section { kernel, held: own } in &mut whole.sections {
        *own = kernel.values.all(kernel.roots()).into_iter().find(|&id| kernel.values[id].kind == held());
    }
    let summary = summarize(graph, &whole, chain, group);
    (whole, summary, after)
}

pub(super) fn line_of(section: &Kernel) -> Var {
    section.kept[section.kept.len() - 1]
}

pub(super) fn replace(kernel: &mut Kernel, mut replaced: HashMap<Id, Id>) {
    for output in &mut kernel.outputs {
        output.map_roots(|root| kernel.values.rewrite(root, &mut replaced, &|_, _| None, &mut |value| value));
    }
}

fn substitute(kernel: &mut Kernel, substitution: &Substitution) {
    for output in &mut kernel.outputs {
        output.map_roots(|root| kernel.values.substitute(root, substitution));
        output.to.substitute(substitution);
    }
}

/// Chooses whether threads run along or across lines, sorts the batch axes by stride, and merges those that every
/// access walks as one. `rolls` has the index along each rolled axis; such an axis is never merged.
fn arrange(whole: &mut LineKernel, rolls: &[(Affine, usize)]) {
    let (first, last, mut batch) = (&whole.sections[0].kernel, &whole.last().kernel, whole.batch.clone());
    let is_across = |at: &Affine, line: Var| at.finest_stride(&batch) < at.finest_stride(&[line]);
    let (read, written) = (first.values.dominant(first.roots(), &[]), &last.outputs[0].to.at);
    // A gather along the line says nothing.
    let read = read.filter(|at| at.stride(line_of(first)) != 0);
    let loads = read.map(|at| is_across(at, line_of(first)));
    // Partial results lie as suits the threads.
    let stores = (last.sharing == Sharing::None).then(|| is_across(written, line_of(last)));
    let across = [loads.or(stores), stores.or(loads)].map(|across| across.unwrap_or(false));
    axes::sort_by_stride(&mut batch, read.filter(|_| stores.is_none() || across == [true, false]).unwrap_or(written));

    // The lines of a bundle are neighbours, along an axis of their own.
    let bundle = whole.steps[0].bundle.map(|(axis, extent)| Var { level: 0, axis: axis as u8, extent });
    batch.sort_by_key(|&var| Some(var) == bundle);
    let apart = bundle.map(Affine::var);

    let mut affines: Vec<&Affine> = last.outputs.iter().map(|output| &output.to.at).collect();
    for Section { kernel, .. } in &whole.sections {
        affines.extend(kernel.values.all(kernel.roots()).into_iter().flat_map(|id| kernel.values[id].affines()));
    }
    affines.extend(rolls.iter().map(|(index, _)| index).chain(&apart));
    let mut substitution = Vec::new();
    let mut batch: Vars = axes::merged(&batch, 0, &affines, &mut substitution);
    if batch.is_empty() {
        batch.push(Var { level: 0, axis: 0, extent: 1 });
    }
    let numbered = Var { axis: batch.len() as u8, ..line_of(last) };
    let all = [&substitution[..], &[(line_of(last), Affine::var(numbered))]].concat();
    let roll = |&var: &Var| Some(rolls.iter().find(|(index, _)| index.substituted(&all) == Affine::var(var))?.1);
    whole.rolls = batch.iter().chain([&numbered]).map(roll).collect();
    for Section { kernel, .. } in &mut whole.sections {
        let (old, line) = (line_of(kernel), Var { axis: batch.len() as u8, ..line_of(kernel) });
        substitute(kernel, &[&substitution[..], &[(old, Affine::var(line))]].concat());
        kernel.kept = batch.iter().copied().chain([line]).collect();
    }
    (whole.batch, whole.across) = (batch, across);
}

/// Sends the outputs that another team could still be reading to temporaries, and returns the kernel that copies those.
fn guard(whole: &mut LineKernel, recorder: &mut dyn Recorder) -> Option<Kernel> {
    let last = &whole.last().kernel;
    let values = whole.sections.iter().flat_map(|Section { kernel, .. }| {
        kernel.values.all(kernel.roots()).into_iter().map(move |id| &kernel.values[id])
    });
    let has_effects = values.clone().any(|value| value.has_effect());
    let changes_line = whole.rolls[..whole.batch.len()].iter().any(Option::is_some);
    let is_endangered = |output: &Output| {
        let size = last.values[output.value].dtype.size();
        values.clone().any(|value| match &value.kind {
            Kind::Gather { access, .. } | Kind::Address(access) => access.place == output.to.place,
            Kind::Load(access) if access.place != output.to.place => false,
            // A team has read all of its line before it stores any.
            Kind::Load(access) if *access == output.to && value.dtype.size() == size => has_effects || changes_line,
            Kind::Load(access) => {
                let read = Region::of_access(&access.at, value.dtype.size());
                !access.edges.is_empty() || read.overlaps(&Region::of_access(&output.to.at, size))
            }
            _ => false,
        })
    };
    let numbers: Vec<usize> = (0..last.outputs.len()).filter(|&number| is_endangered(&last.outputs[number])).collect();
    let last = &mut whole.sections[whole.steps.len()].kernel;
    (!numbers.is_empty()).then(|| hazards::divert(last, numbers.into_iter(), recorder))
}

fn summarize(graph: &Graph<'_>, whole: &LineKernel, chain: &Chain, group: &Group) -> Summary {
    let mut all = Summary { shape: group.shape.clone(), ..Summary::default() };
    for (number, Section { kernel, .. }) in whole.sections.iter().enumerate() {
        let own = summary::of_kernel(kernel, &group.shape);
        own.operations.iter().for_each(|(name, times)| (0..*times).for_each(|_| all.count(name)));
        let from_registers = chain.links[..number].last().map_or(0, |link| graph[link.call].dtype.size());
        all.bytes_read += own.bytes_read - from_registers as u64;
        all.bytes_written = own.bytes_written;
        if let Some(PlanOp::Call(callee, _)) = chain.links.get(number).map(|link| &graph[link.call].op) {
            all.count(callee.algorithm.name());
        }
    }
    if let Some(partial_totals) = &whole.partial_totals {
        partial_totals.reducers.iter().for_each(|reducer| all.count(reducer.name));
        let last = &whole.last().kernel;
        let bytes = |output: &Output| output.to.at.range().1 as u64 + last.values[output.value].dtype.size() as u64;
        all.bytes_written = last.outputs.iter().map(bytes).sum();
    }
    all
}
