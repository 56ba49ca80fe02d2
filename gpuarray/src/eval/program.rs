//! A plan with its kernels compiled, ready to run on any arrays of the same structure.

use super::rehearsal::Rehearsal;
use super::steps::{Step, Steps, Work};
use super::{cache, harvest};
use crate::dispatch::{Callout, Located, Patch, Place, Pointer};
use crate::expr::{Bindings, Graph, Item};
use crate::{Error, Result};
use cuda_safe::raw::{Memory, Routine};
use cuda_safe::{Context, Device, Launch};
use smallvec::SmallVec;

/// The memory of each fresh place, while it is in use.
pub(super) type Fresh = SmallVec<[Option<Memory>; 4]>;

/// A step of a plan, and the fresh places that are allocated before it and dropped after it.
struct Timed {
    work: Compiled,
    allocates: Vec<usize>,
    releases: Vec<usize>,
}

enum Compiled {
    Launch(Box<Call>),
    Callout(Box<Callout>),
    Clear(usize),
}

struct Call {
    routine: Routine,
    launch: Launch,
    parameters: Vec<u8>,
    patches: Vec<(usize, Patch)>,
    reads: Vec<Place>,
    writes: Vec<Place>,
}

pub(super) struct Program {
    steps: Vec<Timed>,
    /// Those that run after an array has changed. Loading one can run out of memory, so that comes first.
    late_routines: Vec<Routine>,
    /// The step that first changes an array, if a later one calls out.
    rehearsal: Option<(usize, Rehearsal)>,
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
        let launches = plan
            .steps
            .iter()
            .filter_map(|step| if let Work::Launch(launch) = &step.work { Some(launch) } else { None });
        let mut routines = cache::routines(device, launches.map(|launch| (launch.entry, &launch.source)))?.into_iter();
        let first_change = plan.steps.iter().position(|step| step.work.writes_an_input());
        let calls_out_after =
            |&first: &usize| plan.steps[first + 1..].iter().any(|step| matches!(step.work, Work::Callout(_)));
        let rehearsal = first_change.filter(calls_out_after).map(|first| (first, Rehearsal::default()));
        let (mut steps, mut checks_indices) = (Vec::new(), false);
        let (mut late_routines, mut has_changed_an_array) = (Vec::new(), false);
        for Step { work, allocates, releases, .. } in plan.steps {
            let is_late = has_changed_an_array;
            has_changed_an_array |= work.writes_an_input();
            let work = match work {
                Work::Clear(fresh) => Compiled::Clear(fresh),
                Work::Callout(callout) => {
                    checks_indices |= callout.writes.iter().any(|to| to.place == Place::IndexFlag);
                    Compiled::Callout(callout)
                }
                Work::Launch(own) => {
                    checks_indices |= own.writes.contains(&Place::IndexFlag);
                    let [width, height] = own.geometry.grid;
                    let launch = Launch::new((width, height, own.batch), <(_, _)>::from(own.geometry.block));
                    let routine = routines.next().expect("each launch has one");
                    late_routines.extend(is_late.then(|| routine.clone()));
                    Compiled::Launch(Box::new(Call {
                        routine,
                        // SAFETY: every dispatched kernel calls `begin()`, which waits, before it touches memory.
                        launch: unsafe { launch.dependent() },
                        parameters: own.parameters,
                        patches: own.patches,
                        reads: own.reads,
                        writes: own.writes,
                    }))
                }
            };
            steps.push(Timed { work, allocates, releases });
        }
        let (fresh, results) = (plan.fresh, plan.results);
        Ok(Self { steps, late_routines, rehearsal, fresh, results, inputs_read: inputs_read(graph), checks_indices })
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
            let memory = |place: Place| match place {
                Place::Input(input) => &bindings.inputs[input].0.memory,
                Place::Fresh(number) => fresh[number].as_ref().expect("allocated before its first use"),
                Place::IndexFlag => flag.expect("a program that checks indices gets a flag"),
            };
            if let Some((_, rehearsal)) = self.rehearsal.as_ref().filter(|(first_change, _)| *first_change == time) {
                let later = |captured| self.callouts(time + 1).filter(move |c| c.callee.can_be_captured() == captured);
                later(false).try_for_each(|callout| callout.callee.prepare(context))?;
                rehearsal.once_in(context, || later(true).try_for_each(|c| call_out(c, context, bindings, memory)))?;
            }
            match &step.work {
                // SAFETY: nothing else has a handle to fresh memory.
                Compiled::Clear(number) => unsafe { memory(Place::Fresh(*number)).fill(0, self.fresh[*number], 0) }?,
                Compiled::Launch(call) => call.launch(context, bindings, memory)?,
                Compiled::Callout(callout) => call_out(callout, context, bindings, memory)?,
            }
            for &number in &step.releases {
                fresh[number] = None;
            }
        }
        Ok(())
    }

    fn callouts(&self, from: usize) -> impl Iterator<Item = &Callout> {
        self.steps[from..].iter().filter_map(|step| match &step.work {
            Compiled::Callout(callout) => Some(&**callout),
            _ => None,
        })
    }

    /// Whether a graph can record a run.
    #[allow(dead_code, reason = "until loops ask")]
    pub(super) fn can_be_captured(&self) -> bool {
        self.callouts(0).all(|callout| callout.callee.can_be_captured())
    }

    /// Loads all its kernels.
    pub(super) fn load(&self, context: &Context) -> Result<()> {
        self.steps.iter().try_for_each(|step| match &step.work {
            Compiled::Launch(call) => call.routine.load(context),
            _ => Ok(()),
        })
    }

    /// After a run, the memory of one of the new arrays.
    pub(super) fn take_result(&self, result: usize, context: &Context, fresh: &mut Fresh) -> Result<Memory> {
        let number = self.results[result];
        // No kernel touches an empty result, so it may have yet to be allocated.
        fresh[number].take().map_or_else(|| Memory::allocate(context, self.fresh[number]), Ok)
    }

    /// A rough measure of the host memory that it holds.
    pub(super) fn steps(&self) -> usize {
        self.steps.len()
    }
}

impl Call {
    fn launch<'m>(
        &self,
        context: &Context,
        bindings: &Bindings<'_>,
        memory: impl Fn(Place) -> &'m Memory,
    ) -> Result<()> {
        let mut parameters: SmallVec<[u8; 256]> = SmallVec::from_slice(&self.parameters);
        for &(at, patch) in &self.patches {
            match patch {
                Patch::Address(pointer) => {
                    let address = address(pointer, memory(pointer.place), bindings);
                    parameters[at..at + 8].copy_from_slice(&address.to_le_bytes());
                }
                Patch::Scalar(slot) => {
                    let bytes = bindings.scalars[slot].bytes();
                    parameters[at..at + bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        let mut listed: SmallVec<[&Memory; 12]> = SmallVec::new();
        self.reads.iter().chain(&self.writes).for_each(|&place| listed.push(memory(place)));
        let (reads, writes) = listed.split_at(self.reads.len());
        // SAFETY: the struct was declared from the same list as these bytes. The kernel reaches only elements of the
        // layouts that it was planned for, which are in bounds, and writes only fresh memory and uniquely borrowed targets.
        unsafe { self.routine.launch(context, &self.launch, &parameters, reads, writes) }
    }
}

#[inline(always)]
fn address(Pointer { place, offset }: Pointer, memory: &Memory, bindings: &Bindings<'_>) -> u64 {
    let start = if let Place::Input(input) = place { bindings.inputs[input].1 as u64 } else { 0 };
    (memory.address() + start).wrapping_add_signed(offset)
}

// Out of line, to keep the loop that launches kernels small.
#[inline(never)]
fn call_out<'m>(
    Callout { name, reads, writes, callee }: &Callout,
    context: &Context,
    bindings: &Bindings<'_>,
    memory: impl Fn(Place) -> &'m Memory,
) -> Result<()> {
    if !callee.can_be_captured() && context.is_capturing() {
        return Err(Error::capture(format!("{name} waits for the device, so a graph cannot record it")));
    }
    let locate = |&pointer: &Pointer| {
        let memory = memory(pointer.place);
        Located { memory, address: address(pointer, memory, bindings) }
    };
    let located: SmallVec<[Located<'_>; 8]> = reads.iter().chain(writes).map(locate).collect();
    let (reads, writes) = located.split_at(reads.len());
    // SAFETY: these are the callout's own pointers, and the bindings have the layouts of the graph that was planned.
    unsafe { callee.call(context, reads, writes, &bindings.scalars) }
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
