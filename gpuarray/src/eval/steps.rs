//! A plan as a list of launches with their sources, and when each piece of memory is allocated and dropped.

use super::loops::{Ending, PlannedLoop};
use super::{horizontal_fusion, memory};
use crate::dispatch::{Callout, DeviceFacts, Dispatch, Geometry, Patch, Place, Summary};
use crate::expr::{Algorithm, Call, Graph, Item, Loop, Recorder};
use crate::plan::{self, Backend, Kernel, LineKernel, LineSchedule, Schedule};
use crate::{Result, codegen};
use foldhash::HashSet;
use std::sync::Arc;

/// A [`Dispatch`] that shares its source with others.
pub(super) struct Launch {
    pub(super) entry: &'static str,
    pub(super) source: Arc<str>,
    pub(super) geometry: Geometry,
    /// How many launches were merged into it. They are the third axis of its grid.
    pub(super) merged: usize,
    pub(super) parameters: Vec<u8>,
    pub(super) patches: Vec<(usize, Patch)>,
    pub(super) reads: Vec<Place>,
    pub(super) writes: Vec<Place>,
    /// Its skeleton allows horizontal fusion.
    pub(super) can_merge: bool,
    /// As in [`Backend::generate`].
    pub(super) fills_parts: bool,
}

pub(super) enum Work {
    Launch(Box<Launch>),
    Callout(Box<Callout>),
    Clear(usize),
    Loop(Box<PlannedLoop<Step>>),
}

impl Work {
    /// What it reads, and what it writes.
    pub(super) fn places(&self) -> [Vec<Place>; 2] {
        match self {
            Self::Launch(launch) => [launch.reads.clone(), launch.writes.clone()],
            Self::Callout(callout) => {
                [&callout.reads, &callout.writes].map(|all| all.iter().map(|to| to.place).collect())
            }
            Self::Clear(fresh) => [Vec::new(), vec![Place::Fresh(*fresh)]],
            Self::Loop(planned) => {
                let mut all = [HashSet::default(), planned.swaps.iter().flatten().copied().collect()];
                for step in planned.start.iter().chain(&planned.step) {
                    all.iter_mut().zip(step.work.places()).for_each(|(all, own)| all.extend(own));
                }
                all.map(Vec::from_iter)
            }
        }
    }

    /// Itself, and then any work inside it.
    pub(super) fn all(&self) -> Vec<&Self> {
        let Self::Loop(planned) = self else { return vec![self] };
        [self].into_iter().chain(planned.start.iter().chain(&planned.step).flat_map(|step| step.work.all())).collect()
    }

    pub(super) fn launches(&self) -> impl Iterator<Item = &Launch> + Clone {
        self.all().into_iter().filter_map(|work| if let Self::Launch(launch) = work { Some(&**launch) } else { None })
    }

    pub(super) fn can_be_captured(&self) -> bool {
        self.all().into_iter().all(|work| match work {
            Self::Callout(callout) => callout.callee.can_be_captured(),
            Self::Loop(planned) => !matches!(planned.ending, Ending::Host(_)),
            _ => true,
        })
    }

    pub(super) fn may_allocate(&self) -> bool {
        self.all().into_iter().any(|work| matches!(work, Self::Callout(callout) if callout.callee.may_allocate()))
    }

    /// Has it use `home(place)` for each place. A fresh one stays fresh.
    pub(super) fn rehouse(&mut self, home: &dyn Fn(Place) -> Place) {
        let rehouse = |place: &mut Place| *place = home(*place);
        match self {
            Self::Launch(launch) => {
                launch.reads.iter_mut().chain(&mut launch.writes).for_each(rehouse);
                for (_, patch) in &mut launch.patches {
                    if let Patch::Address(pointer) = patch {
                        rehouse(&mut pointer.place);
                    }
                }
            }
            Self::Callout(callout) => {
                callout.reads.iter_mut().chain(&mut callout.writes).for_each(|pointer| rehouse(&mut pointer.place));
            }
            Self::Clear(fresh) => *fresh = number(home(Place::Fresh(*fresh))),
            Self::Loop(planned) => {
                planned.start.iter_mut().chain(&mut planned.step).for_each(|step| step.work.rehouse(home));
                planned.swaps.iter_mut().flatten().for_each(rehouse);
                if let Ending::Host(place) = &mut planned.ending {
                    rehouse(place);
                }
            }
        }
    }

    pub(super) fn writes_an_input(&self) -> bool {
        self.places()[1].iter().any(|place| matches!(place, Place::Input(_)))
    }
}

/// Some work, and the fresh places that are allocated before it and dropped after it.
pub(super) struct Step {
    pub(super) work: Work,
    pub(super) summary: Summary,
    pub(super) allocates: Vec<usize>,
    pub(super) releases: Vec<usize>,
}

pub(super) struct Steps {
    pub(super) steps: Vec<Step>,
    /// The size in bytes of each [`Place::Fresh`].
    pub(super) fresh: Vec<usize>,
    /// For each root that has no target, the fresh place that holds it in row-major order.
    pub(super) results: Vec<usize>,
    facts: DeviceFacts,
    /// Each input's address modulo 16.
    pub(super) misalignments: Vec<u8>,
    /// The first slot that no scalar has. A loop keeps its step there.
    pub(super) scalars: usize,
    sources: HashSet<Arc<str>>,
    /// Of the call that is being recorded.
    pub(super) summary: Summary,
}

impl Steps {
    pub(super) fn plan(graph: &Graph<'_>, facts: DeviceFacts) -> Result<Self> {
        let scalars = graph.entries.iter().filter(|entry| matches!(entry.item, Item::Scalar { .. })).count();
        let mut plan = Self::unplaced(graph, facts, scalars, HashSet::default())?;
        plan.place_allocations();
        Ok(plan)
    }

    /// The plan of a part of a loop, which allocates nothing itself.
    pub(super) fn plan_inside(&mut self, graph: &Graph<'_>) -> Result<Self> {
        let mut plan = Self::unplaced(graph, self.facts, self.scalars + 1, std::mem::take(&mut self.sources))?;
        self.sources = std::mem::take(&mut plan.sources);
        memory::share_after(0, &mut plan.steps, &plan.fresh, &plan.results);
        Ok(plan)
    }

    fn unplaced(graph: &Graph<'_>, facts: DeviceFacts, scalars: usize, sources: HashSet<Arc<str>>) -> Result<Self> {
        let ((steps, fresh, results, summary), misalignments) = (Default::default(), graph.misalignments.clone());
        let mut plan = Self { steps, fresh, results, facts, misalignments, scalars, sources, summary };
        plan.results = plan::plan(graph, &mut plan)?.into_iter().map(number).collect();
        plan.steps = horizontal_fusion::merged(memory::reordered(plan.steps, &plan.fresh, &plan.results));
        Ok(plan)
    }

    fn place_allocations(&mut self) {
        // Nothing is allocated once an array has changed, so running out of memory leaves all of them as they were.
        let first_change = self.steps.iter().position(|step| step.work.writes_an_input());
        if let Some(first) = first_change {
            memory::share_after(first, &mut self.steps, &self.fresh, &self.results);
        }
        let mut last_uses = Vec::new();
        for (fresh, lifetime) in memory::lifetimes(self.steps.iter(), self.fresh.len()).into_iter().enumerate() {
            if let Some((time, _)) = lifetime {
                self.steps[first_change.map_or(time, |first| first.min(time))].allocates.push(fresh);
            }
            last_uses.push(lifetime.map(|(_, last)| last));
        }
        for &result in &self.results {
            if let (None, Some(first)) = (last_uses[result].take(), first_change) {
                self.steps[first].allocates.push(result);
            }
        }
        for (fresh, time) in last_uses.into_iter().enumerate().filter_map(|(fresh, time)| Some((fresh, time?))) {
            self.steps[time].releases.push(fresh);
        }
    }

    pub(super) fn push(&mut self, work: Work, summary: Summary) {
        self.steps.push(Step { work, summary, allocates: Vec::new(), releases: Vec::new() });
    }

    pub(super) fn launch(&mut self, Dispatch { entry, source, geometry, arguments }: Dispatch) -> Box<Launch> {
        let source = self.sources.get(&*source).cloned().unwrap_or_else(|| source.into());
        self.sources.insert(source.clone());
        let (parameters, patches, reads, writes) =
            (arguments.bytes(), arguments.patches, arguments.reads, arguments.writes);
        let (merged, can_merge, fills_parts) = (1, false, false);
        Box::new(Launch { entry, source, geometry, merged, parameters, patches, reads, writes, can_merge, fills_parts })
    }
}

pub(super) fn number(place: Place) -> usize {
    let Place::Fresh(number) = place else { unreachable!("the plan allocated it") };
    number
}

impl Recorder for Steps {
    fn facts(&self) -> DeviceFacts {
        self.facts
    }

    fn allocate(&mut self, bytes: usize) -> Place {
        self.fresh.push(bytes);
        Place::Fresh(self.fresh.len() - 1)
    }

    fn clear(&mut self, place: Place) {
        self.push(Work::Clear(number(place)), Summary::default());
    }

    fn dispatch(&mut self, dispatch: Dispatch) {
        // One of several launches of an algorithm moves its own part of the temporaries.
        let (launch, mut summary) = (self.launch(dispatch), self.summary.clone());
        for (places, bytes) in [(&launch.reads, &mut summary.bytes_read), (&launch.writes, &mut summary.bytes_written)]
        {
            let size =
                |place: &Place| if let Place::Fresh(fresh) = place { Some(self.fresh[*fresh] as u64) } else { None };
            *bytes =
                places.iter().map(size).try_fold(0u64, |sum, size| Some(sum.saturating_add(size?))).unwrap_or(*bytes);
        }
        self.push(Work::Launch(launch), summary);
    }

    fn add_loop(&mut self, looped: &Loop, call: &Call) -> Result<()> {
        self.record_loop(looped, call)
    }

    fn call_out(&mut self, callout: Callout) {
        self.push(Work::Callout(Box::new(callout)), self.summary.clone());
    }
}

impl Backend for Steps {
    fn call(&mut self, algorithm: &dyn Algorithm, call: &Call, summary: Summary) -> Result<()> {
        self.summary = summary;
        algorithm.record(self, call)
    }

    fn generate_lines(&mut self, kernel: &LineKernel, schedule: &LineSchedule, summary: Summary) {
        let launch = self.launch(codegen::render_lines(kernel, schedule));
        self.push(Work::Launch(launch), summary);
    }

    fn generate(&mut self, kernel: &Kernel, schedule: &Schedule, summary: Summary, fills_parts: bool) {
        let split = schedule.skeleton.split();
        let (partials, given) =
            (split.and_then(|split| split.partials).map(|(bytes, _)| bytes), split.and_then(|split| split.given));
        let place = given.or_else(|| partials.map(|bytes| self.allocate(bytes)));
        let summaries = match partials.map(|bytes| bytes as u64) {
            None => vec![summary],
            Some(bytes) => {
                let operations = vec![("merging partial results".into(), 1)];
                let merge = Summary { operations, bytes_read: bytes, ..summary.clone() };
                given
                    .is_none()
                    .then_some(Summary { bytes_written: bytes, ..summary })
                    .into_iter()
                    .chain([merge])
                    .collect()
            }
        };
        for (dispatch, summary) in codegen::render(kernel, schedule, place).into_iter().zip(summaries) {
            let launch = Launch { can_merge: true, fills_parts, ..*self.launch(dispatch) };
            self.push(Work::Launch(Box::new(launch)), summary);
        }
    }
}
