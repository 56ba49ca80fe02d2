//! Plans a loop that one kernel cannot run: its step is a plan of its own, whose launches repeat.

use super::steps::{Step, Steps, Work};
use crate::codegen::sweep::Pass;
use crate::dispatch::{Arguments, Dispatch, Failure, Geometry, Patch, Place, Pointer, Summary};
use crate::dtype::DType;
use crate::expr::{Body, Call, Entry, ExprOp, Graph, Instruction, Item, Loop, Recorder, Root, Tensor};
use crate::layout::{Shape, count};
use crate::plan::stencil::stencil;
use crate::{Result, codegen};
use smallvec::SmallVec;

/// The bytes that an H100 moves in the time of one launch in a graph.
const LAUNCH_BYTES: u64 = 3 << 20;
/// With more states than this, either all get two buffers or none does.
const MAX_TRIALS: usize = 6;
/// A conditional node holds every launch of a step, and adding each takes about 5 µs on an H200. Past this many,
/// waiting on the host at each step costs little by comparison.
const MAX_NODE_LAUNCHES: usize = 1024;
/// Copies of a short step in the body of a conditional node. They share the overhead of a round, about 4 µs on an H200.
const GUARDED_STEPS: usize = 4;
const MAX_GUARDED_LAUNCHES: usize = 6;
/// Leaves room for the guard among the 4,096 bytes that every driver takes.
const MAX_GUARDED_BYTES: usize = 4080;

/// What ends a loop.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Count,
    /// A conditional node, whose condition the kernels set.
    Device {
        /// The steps in its body.
        copies: usize,
    },
    /// The host, when the `bool` in this place is false.
    Host(Place),
}

/// A loop that runs as launches: `start` once, and then `step` repeatedly. Its memory is allocated before it.
pub(super) struct PlannedLoop<S> {
    pub(super) start: Vec<S>,
    pub(super) step: Vec<S>,
    /// The number of steps, or with a condition their limit.
    pub(super) steps: usize,
    pub(super) ending: Ending,
    /// Fresh places of one size that trade their memory after each step.
    pub(super) swaps: Vec<[Place; 2]>,
    /// The strategy in words, for `explain`.
    pub(super) means: String,
}

/// What a parameter of a body is.
#[derive(Clone)]
pub(super) enum Argument {
    Array(Tensor),
    Scalar { slot: usize, is_zero: Option<bool> },
}

/// A body on its arguments, with the strides that its graph borrows.
pub(super) struct Bound<'b> {
    body: &'b Body,
    /// With the targets of the results last.
    arguments: Vec<(Argument, SmallVec<[isize; 4]>)>,
    /// One for each input of the graph.
    pub(super) places: Vec<Place>,
}

impl<'b> Bound<'b> {
    pub(super) fn new(body: &'b Body, arguments: &[Argument], targets: &[Tensor]) -> Self {
        let mut bound = Self { body, arguments: Vec::new(), places: Vec::new() };
        for argument in arguments.iter().cloned().chain(targets.iter().cloned().map(Argument::Array)) {
            let mut strides = SmallVec::new();
            if let Argument::Array(Tensor { pointer, strides: own, .. }) = &argument {
                strides.extend(own.iter().map(|&stride| stride as isize));
                bound.places.extend((!bound.places.contains(&pointer.place)).then_some(pointer.place));
            }
            bound.arguments.push((argument, strides));
        }
        bound
    }

    /// `misalignments` are those of the outer plan's inputs.
    pub(super) fn graph(&self, misalignments: &[u8]) -> Graph<'_> {
        let of = |place: &Place| if let Place::Input(input) = place { misalignments[*input] } else { 0 };
        let mut graph = Graph { misalignments: self.places.iter().map(of).collect(), ..Graph::default() };
        let mut entries = Vec::new();
        for statement in &self.body.statements {
            let item = match &statement.instruction {
                &Instruction::Parameter(number) => self.item(number, statement.dtype, &mut graph),
                Instruction::Node(op, operands) => {
                    Item::Node { op, operands: operands.iter().map(|&statement| entries[statement as usize]).collect() }
                }
            };
            entries.push(graph.entries.len() as u32);
            graph.entries.push(Entry { item, dtype: statement.dtype, shape: &statement.shape });
        }
        let first_target = self.arguments.len() - self.body.results.len();
        for (number, &result) in self.body.results.iter().enumerate() {
            let statement = self.body.result(number);
            let item = self.item(first_target + number, statement.dtype, &mut graph);
            graph.roots.push(Root { value: entries[result as usize], target: Some(graph.entries.len() as u32) });
            graph.entries.push(Entry { item, dtype: statement.dtype, shape: &statement.shape });
        }
        graph
    }

    fn item<'g>(&'g self, number: usize, dtype: DType, graph: &mut Graph<'g>) -> Item<'g> {
        match &self.arguments[number] {
            (Argument::Array(Tensor { pointer, .. }), strides) => {
                let input = self.places.iter().position(|&place| place == pointer.place).expect("all are listed");
                Item::Array { input, offset: pointer.offset, strides }
            }
            &(Argument::Scalar { slot, is_zero: Some(is_zero) }, _) => Item::Scalar { slot, is_zero },
            &(Argument::Scalar { slot, is_zero: None }, _) => {
                graph.entries.push(Entry { item: Item::Scalar { slot, is_zero: false }, dtype, shape: &[] });
                Item::Node { op: &ExprOp::Reshape, operands: [graph.entries.len() as u32 - 1][..].into() }
            }
        }
    }
}

/// A loop while it is planned.
pub(super) struct Parts<'l> {
    pub(super) looped: &'l Loop,
    /// The scalar slot that holds the step, or the handle of the condition.
    pub(super) slot: usize,
    pub(super) first: Vec<Argument>,
    /// The operands after the first states.
    operands: Vec<Argument>,
    pub(super) types: Vec<(DType, Shape)>,
    pub(super) buffers: Vec<Tensor>,
    /// A second buffer for each state.
    pub(super) spares: Vec<Tensor>,
}

impl Parts<'_> {
    fn swaps(&self, states: impl IntoIterator<Item = usize>) -> Vec<[Place; 2]> {
        states.into_iter().map(|state| [&self.buffers, &self.spares].map(|all| all[state].pointer.place)).collect()
    }

    /// For a body of the loop, if it reads `states` in place of the first buffers.
    pub(super) fn arguments(&self, states: &[Argument]) -> Vec<Argument> {
        let buffers = self.buffers[states.len()..].iter().cloned().map(Argument::Array);
        let first = Argument::Scalar { slot: self.slot, is_zero: None };
        [first].into_iter().chain(states.iter().cloned()).chain(buffers).chain(self.operands.iter().cloned()).collect()
    }
}

impl Steps {
    pub(super) fn record_loop(&mut self, looped: &Loop, call: &Call) -> Result<()> {
        let parts = self.parts(looped, call);
        let refusals = format!("Not in one kernel: {}", call.refusal);
        if !looped.has_condition {
            let Err(in_passes) = self.record_passes(&parts, &refusals) else { return Ok(()) };
            let mut planned = self.counted(&parts)?;
            let means = format!("{}: {} steps, replayed as graphs", looped.name, looped.steps);
            planned.means = format!("{means}. {refusals}. Not several steps to a pass: {in_passes}");
            self.push(Work::Loop(Box::new(planned)), Summary::default());
            return Ok(());
        }

        let holds = parts.buffers[looped.states + 1].pointer;
        let mut planned = self.conditional(&parts, self.facts().has_conditional_nodes, holds)?;
        let obstacle = match planned.ending {
            Ending::Host(_) => Some("conditional nodes need a driver for CUDA 12.4"),
            _ if !planned.start.iter().chain(&planned.step).all(|step| step.work.can_be_captured()) => {
                Some("a step waits for the device")
            }
            _ if planned.step.iter().any(|step| step.work.may_allocate()) => Some("a library in a step may allocate"),
            _ => (launches(&planned.step) > MAX_NODE_LAUNCHES).then_some("a step has too many launches for a node"),
        };
        if let (Some(_), Ending::Device { .. }) = (obstacle, planned.ending) {
            planned = self.conditional(&parts, false, holds)?;
        }
        if obstacle.is_none() {
            guard_steps(&mut planned, holds);
        }
        let means =
            obstacle.map_or("a conditional graph node".into(), |why| format!("tested on the host, since {why}"));
        planned.means = format!("{}: up to {} steps, {means}. {refusals}", looped.name, looped.steps);
        self.push(Work::Loop(Box::new(planned)), Summary::default());

        let mut arguments = Arguments::default();
        arguments.read("const u8* holds", Some(holds));
        arguments.read("const i64* done", Some(parts.buffers[looped.states].pointer));
        arguments.number("i64 limit", looped.steps as i64);
        arguments.may_fail(Failure::LoopLimit);
        let source = codegen::loop_limit_source(&arguments);
        self.summary = Summary { operations: vec![("checking the limit".into(), 1)], ..Summary::default() };
        self.dispatch(Dispatch { entry: "loop_limit", source, geometry: Geometry::linear(1, 1), arguments });
        Ok(())
    }

    fn parts<'l>(&mut self, looped: &'l Loop, call: &Call) -> Parts<'l> {
        let mut first: Vec<Argument> = call.operands.iter().cloned().map(Argument::Array).collect();
        call.scalars
            .iter()
            .for_each(|&(number, slot, is_zero)| first.insert(number, Argument::Scalar { slot, is_zero }));
        let operands = first.split_off(looped.states);
        let type_of = |(number, operand): (usize, &Argument)| match operand {
            Argument::Array(tensor) => (tensor.dtype, tensor.shape.clone()),
            Argument::Scalar { .. } => {
                let is_it = |statement: &&crate::expr::Statement| matches!(statement.instruction, Instruction::Parameter(own) if own == 1 + looped.states + number);
                (looped.body.statements.iter().find(is_it).expect("each operand has a statement").dtype, Shape::new())
            }
        };
        let types = operands.iter().enumerate().map(type_of).collect();
        // Memory that no step uses is never allocated.
        let mut allocate = |(dtype, shape): &(DType, Shape)| {
            Tensor::dense(self.allocate(count(shape) * dtype.size()).into(), *dtype, shape)
        };
        let (all, mut buffers) = (looped.buffers(), call.results.clone());
        buffers.extend(all[buffers.len()..].iter().map(&mut allocate));
        let spares = all[..looped.states].iter().map(allocate).collect();
        Parts { looped, slot: self.scalars, first, operands, types, buffers, spares }
    }

    fn conditional(&mut self, parts: &Parts<'_>, on_device: bool, holds: Pointer) -> Result<PlannedLoop<Step>> {
        let (looped, targets) = (parts.looped, &parts.buffers);
        let start = self.inline(&looped.start(&parts.types, on_device), &parts.arguments(&parts.first), targets)?;
        let step = self.inline(&looped.step(&parts.types, on_device), &parts.arguments(&[]), targets)?;
        let ending = if on_device { Ending::Device { copies: 1 } } else { Ending::Host(holds.place) };
        Ok(PlannedLoop { start, step, steps: looped.steps, ending, swaps: Vec::new(), means: String::new() })
    }

    /// Several steps for each pass over memory, or why not.
    fn record_passes(&mut self, parts: &Parts<'_>, refusals: &str) -> Result<(), &'static str> {
        let (looped, states) = (parts.looped, &parts.buffers);
        let array = |first: &Argument| if let Argument::Array(tensor) = first { Some(tensor.clone()) } else { None };
        let first: Vec<Tensor> = parts.first.iter().filter_map(array).collect();
        if !looped.stacked.is_empty() {
            return Err("it stacks outputs");
        } else if first.len() < states.len()
            || states.iter().any(|own| own.shape != states[0].shape || count(&own.shape) == 0)
        {
            return Err("the state is not one grid");
        }
        let body = looped.step(&parts.types, false);
        let bound = Bound::new(&body, &parts.arguments(&[]), &parts.spares);
        let (stencil, sweep) = stencil(&bound.graph(&self.misalignments), &states[0].shape, parts.slot, self.facts())?;

        let [bytes_read, bytes_written] = stencil.bytes().map(|bytes| (bytes * count(&states[0].shape)) as u64);
        let operations = vec![(format!("up to {} steps", sweep.steps).into(), 1)];
        let summary = Summary { shape: states[0].shape.clone(), operations, bytes_read, bytes_written };
        let mut pass = |from, to, done| {
            let pass = Pass { places: &bound.places, from, to, steps: looped.steps, done, slot: parts.slot };
            let work = Work::Launch(self.launch(codegen::sweep::render(&stencil, &sweep, &pass)));
            vec![Step { work, summary: summary.clone(), allocates: Vec::new(), releases: Vec::new() }]
        };
        let (start, passes) = (pass(&first, states, 0), looped.steps.div_ceil(sweep.steps));
        let (step, swaps) = match passes {
            1 => Default::default(),
            _ => (pass(states, &parts.spares, sweep.steps), parts.swaps(0..states.len())),
        };
        let means =
            format!("{}: {} steps, {} to each pass over memory. {refusals}", looped.name, looped.steps, sweep.steps);
        let planned = PlannedLoop { start, step, steps: passes - 1, ending: Ending::Count, swaps, means };
        self.push(Work::Loop(Box::new(planned)), Summary::default());
        Ok(())
    }

    /// Each state is updated in place, unless a second buffer saves a copy.
    fn counted(&mut self, parts: &Parts<'_>) -> Result<PlannedLoop<Step>> {
        let (looped, body) = (parts.looped, parts.looped.step(&parts.types, false));
        let mut attempt = |doubled: &[usize]| {
            let mut targets = parts.buffers.clone();
            doubled.iter().for_each(|&state| targets[state] = parts.spares[state].clone());
            self.inline(&body, &parts.arguments(&[]), &targets)
        };
        let (mut doubled, mut step) = (Vec::new(), attempt(&[])?);
        let all: Vec<usize> = (0..looped.states).filter(|&state| count(&parts.buffers[state].shape) > 0).collect();
        for more in all.chunks(if all.len() > MAX_TRIALS { all.len() } else { 1 }) {
            let other = attempt(&[&doubled, more].concat())?;
            if cost(&other) < cost(&step) {
                step = other;
                doubled.extend(more);
            }
        }
        let start = self.inline(&looped.start(&parts.types, false), &parts.arguments(&parts.first), &parts.buffers)?;
        let swaps = parts.swaps(doubled);
        Ok(PlannedLoop { start, step, steps: looped.steps, ending: Ending::Count, swaps, means: String::new() })
    }

    /// The steps that write the results of `body` to `targets`, on this plan's places.
    pub(super) fn inline(&mut self, body: &Body, arguments: &[Argument], targets: &[Tensor]) -> Result<Vec<Step>> {
        let bound = Bound::new(body, arguments, targets);
        let Steps { mut steps, fresh, .. } = self.plan_inside(&bound.graph(&self.misalignments))?;
        let homes: Vec<Place> = fresh.into_iter().map(|bytes| self.allocate(bytes)).collect();
        for step in &mut steps {
            step.work.rehouse(&|place| match place {
                Place::Input(input) => bound.places[input],
                Place::Fresh(fresh) => homes[fresh],
                Place::IndexFlag => place,
            });
        }
        Ok(steps)
    }
}

/// Puts several steps in the body of a conditional node, if they are short and can be made to do nothing once `holds` is false.
fn guard_steps(planned: &mut PlannedLoop<Step>, holds: Pointer) {
    let last = planned.step.len() - 1;
    let can_guard = |(number, step): (usize, &Step)| {
        let Work::Launch(launch) = &step.work else { return false };
        // A step must not change the condition while some of its threads have yet to read it: those would exit, and
        // leave the others waiting.
        let sets_it = launch.writes.contains(&holds.place);
        (!sets_it || number == last && launch.geometry.blocks() == 1)
            && (launch.can_merge && launch.merged == 1 && launch.parameters.len() <= MAX_GUARDED_BYTES)
    };
    let is_short = last < MAX_GUARDED_LAUNCHES && cost(&planned.step) <= 2 * LAUNCH_BYTES * (last as u64 + 1);
    if !is_short || !planned.step.iter().enumerate().all(can_guard) {
        return;
    }
    planned.ending = Ending::Device { copies: GUARDED_STEPS };
    for step in &mut planned.step {
        let Work::Launch(launch) = &mut step.work else { continue };
        launch.source = codegen::guarded(&launch.source).into();
        launch.patches.push((launch.parameters.len(), Patch::Address(holds)));
        launch.parameters.extend([0; 16]);
        launch.reads.push(holds.place);
    }
}

/// Adds up what `each` gives for every launch that `steps` make.
fn total(steps: &[Step], each: &dyn Fn(&Step) -> u64) -> u64 {
    let own = |step: &Step| match &step.work {
        Work::Loop(planned) => {
            let times = if let Ending::Count = planned.ending { planned.steps as u64 } else { 1 };
            total(&planned.step, each).saturating_mul(times).saturating_add(total(&planned.start, each))
        }
        _ => each(step),
    };
    steps.iter().map(own).fold(0, u64::saturating_add)
}

fn launches(steps: &[Step]) -> usize {
    total(steps, &|_| 1).try_into().unwrap_or(usize::MAX)
}

fn cost(steps: &[Step]) -> u64 {
    total(steps, &|step| {
        step.summary.bytes_read.saturating_add(step.summary.bytes_written).saturating_add(LAUNCH_BYTES)
    })
}
