//! A plan with its kernels compiled, ready to run on any arrays of the same structure.

use super::dry_run::DryRun;
use super::steps::{Step, Steps, Work};
use super::work::{Compiled, Frame};
use super::{cache, harvest};
use crate::Result;
use crate::dispatch::{Callout, Place};
use crate::expr::{Bindings, Graph, Item};
use cuda_safe::raw::{Memory, Routine};
use cuda_safe::{Context, Device};
use smallvec::SmallVec;

/// The memory of each fresh place, while it is in use.
pub(super) type Fresh = SmallVec<[Option<Memory>; 4]>;

/// A step of a plan, and the fresh places that are allocated before it and dropped after it.
struct CompiledStep {
    work: Compiled,
    allocates: Vec<usize>,
    releases: Vec<usize>,
}

pub(super) struct Program {
    steps: Vec<CompiledStep>,
    /// Those that run after an array has changed. Loading one can run out of memory, so that comes first.
    late_routines: Vec<Routine>,
    /// The step that first changes an array, if a later one has a callout.
    dry_run: Option<(usize, DryRun)>,
    fresh: Vec<usize>,
    results: Vec<usize>,
    /// The inputs whose values matter, as against those that are only overwritten.
    pub(super) inputs_read: Vec<usize>,
    pub(super) checks_indices: bool,
}

impl Program {
    pub(super) fn compile(device: &Device, graph: &Graph<'_>) -> Result<Self> {
        let facts = cache::facts(device)?;
        harvest::keep_kernels_of(graph, facts);
        let plan = Steps::plan(graph, facts)?;
        let launches: Vec<_> = plan.steps.iter().flat_map(|step| step.work.launches()).collect();
        let sources = launches.iter().map(|launch| (launch.entry, &launch.source));
        let mut routines = cache::routines(device, sources)?.into_iter();
        let checks_indices = plan.steps.iter().any(|step| step.work.places()[1].contains(&Place::IndexFlag));
        let first_change = plan.steps.iter().position(|step| step.work.writes_an_input());
        let calls_out_after = |&first: &usize| {
            plan.steps[first + 1..].iter().flat_map(|step| step.work.all()).any(|work| matches!(work, Work::Callout(_)))
        };
        let dry_run = first_change.filter(calls_out_after).map(|first| (first, DryRun::default()));
        let compiled_step = |Step { work, allocates, releases, .. }| CompiledStep {
            work: Compiled::new(work, &mut routines, &plan.fresh),
            allocates,
            releases,
        };
        let steps: Vec<CompiledStep> = plan.steps.into_iter().map(compiled_step).collect();
        let late_routines =
            routines_of(&steps[first_change.map_or(steps.len(), |first| first + 1)..]).cloned().collect();
        let (fresh, results) = (plan.fresh, plan.results);
        Ok(Self { steps, late_routines, dry_run, fresh, results, inputs_read: inputs_read(graph), checks_indices })
    }

    /// `bindings` must come from a graph that hashes as this program's did, and `flag` be there if it checks indices.
    pub(super) fn run(
        &self,
        context: &Context,
        bindings: &Bindings<'_>,
        flag: Option<&Memory>,
        fresh: &mut Fresh,
    ) -> Result<()> {
        self.late_routines.iter().try_for_each(|routine| routine.load(context))?;
        (0..self.fresh.len()).for_each(|_| fresh.push(None));
        for (time, step) in self.steps.iter().enumerate() {
            for &number in &step.allocates {
                fresh[number] = Some(Memory::allocate(context, self.fresh[number])?);
            }
            let mut frame = Frame { context, bindings, flag, fresh };
            if let Some((_, dry_run)) = self.dry_run.as_ref().filter(|(first_change, _)| *first_change == time) {
                let later = |captured| self.callouts(time + 1).filter(move |c| c.callee.can_be_captured() == captured);
                later(false).try_for_each(|callout| callout.callee.prepare(context))?;
                dry_run.once_in(context, || later(true).try_for_each(|callout| frame.call_out(callout)))?;
            }
            frame.run(&step.work)?;
            for &number in &step.releases {
                fresh[number] = None;
            }
        }
        Ok(())
    }

    fn callouts(&self, from: usize) -> impl Iterator<Item = &Callout> {
        self.steps[from..].iter().flat_map(|step| step.work.all()).filter_map(|work| match work {
            Compiled::Callout(callout) => Some(&**callout),
            _ => None,
        })
    }

    /// Loads all its kernels.
    pub(super) fn load(&self, context: &Context) -> Result<()> {
        routines_of(&self.steps).try_for_each(|routine| routine.load(context))
    }

    /// After a run, the memory of one of the new arrays.
    pub(super) fn take_result(&self, result: usize, context: &Context, fresh: &mut Fresh) -> Result<Memory> {
        let number = self.results[result];
        // No kernel touches an empty result, so it may have yet to be allocated.
        fresh[number].take().map_or_else(|| Memory::allocate(context, self.fresh[number]), Ok)
    }

    /// A rough measure of the host memory that it holds.
    pub(super) fn steps(&self) -> usize {
        self.steps.iter().map(|step| step.work.all().len()).sum()
    }
}

fn routines_of(steps: &[CompiledStep]) -> impl Iterator<Item = &Routine> {
    let all = steps.iter().flat_map(|step| step.work.all());
    all.filter_map(|work| if let Compiled::Launch(compiled) = work { Some(&compiled.routine) } else { None })
}

fn inputs_read(graph: &Graph<'_>) -> Vec<usize> {
    let operands = graph.entries.iter().flat_map(|entry| match &entry.item {
        Item::Node { operands, .. } => &operands[..],
        _ => &[],
    });
    let used = operands.copied().chain(graph.roots.iter().map(|root| root.value));
    let mut inputs: Vec<usize> = used
        .filter_map(|entry| match graph.entries[entry as usize].item {
            Item::Array { input, .. } => Some(input),
            _ => None,
        })
        .collect();
    inputs.sort_unstable();
    inputs.dedup();
    inputs
}
