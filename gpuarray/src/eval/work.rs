//! The steps of a program with their kernels compiled, and how each runs.

use super::loops::{Ending, PlannedLoop};
use super::steps::{Step, Work, number};
use crate::dispatch::{Callout, Located, Patch, Place, Pointer};
use crate::dtype::ScalarValue;
use crate::expr::Bindings;
use crate::{Error, Result};
use cuda_safe::raw::{self, Memory, Routine};
use cuda_safe::{Context, Launch};
use smallvec::SmallVec;
use std::cell::RefCell;

pub(super) enum Compiled {
    Launch(Box<CompiledLaunch>),
    Callout(Box<Callout>),
    /// A fresh place, and its size.
    Clear(usize, usize),
    Loop(Box<PlannedLoop<Self>>),
}

pub(super) struct CompiledLaunch {
    pub(super) routine: Routine,
    launch: Launch,
    parameters: Vec<u8>,
    patches: Vec<(usize, Patch)>,
    reads: Vec<Place>,
    writes: Vec<Place>,
}

/// What a step runs on.
pub(super) struct Frame<'f, 'b> {
    pub(super) context: &'f Context,
    pub(super) bindings: &'f Bindings<'b>,
    pub(super) flag: Option<&'f Memory>,
    pub(super) fresh: &'f mut [Option<Memory>],
}

impl Compiled {
    /// `routines` has one for each of the work's [launches](Work::launches), and `sizes` are those of the fresh places.
    pub(super) fn new(work: Work, routines: &mut dyn Iterator<Item = Routine>, sizes: &[usize]) -> Self {
        match work {
            Work::Clear(fresh) => Self::Clear(fresh, sizes[fresh]),
            Work::Callout(callout) => Self::Callout(callout),
            Work::Launch(own) => {
                let [width, height] = own.geometry.grid;
                let launch = Launch::new((width, height, own.merged), <(_, _)>::from(own.geometry.block));
                Self::Launch(Box::new(CompiledLaunch {
                    routine: routines.next().expect("each launch has one"),
                    // SAFETY: every dispatched kernel calls `begin()`, which waits, before it touches memory.
                    launch: unsafe { launch.dependent() },
                    parameters: own.parameters,
                    patches: own.patches,
                    reads: own.reads,
                    writes: own.writes,
                }))
            }
            Work::Loop(planned) => {
                let PlannedLoop { start, step, steps, ending, swaps, means } = *planned;
                let compile =
                    |all: Vec<Step>| all.into_iter().map(|own| Self::new(own.work, routines, sizes)).collect();
                let [start, step] = [start, step].map(compile);
                Self::Loop(Box::new(PlannedLoop { start, step, steps, ending, swaps, means }))
            }
        }
    }

    /// Itself, and then any work inside it.
    pub(super) fn all(&self) -> Vec<&Self> {
        let Self::Loop(planned) = self else { return vec![self] };
        [self].into_iter().chain(planned.start.iter().chain(&planned.step).flat_map(Self::all)).collect()
    }
}

impl Frame<'_, '_> {
    #[inline]
    pub(super) fn run(&mut self, work: &Compiled) -> Result<()> {
        match work {
            // SAFETY: nothing else has a handle to fresh memory, and it has at least this size.
            &Compiled::Clear(number, bytes) => unsafe { self.memory(Place::Fresh(number)).fill(0, bytes, 0) },
            Compiled::Launch(compiled) => self.launch(compiled),
            Compiled::Callout(callout) => self.call_out(callout),
            Compiled::Loop(planned) => self.run_loop(planned),
        }
    }

    #[inline(always)]
    fn memory(&self, place: Place) -> &Memory {
        match place {
            Place::Input(input) => &self.bindings.inputs[input].0.memory,
            Place::Fresh(number) => self.fresh[number].as_ref().expect("allocated before its first use"),
            Place::IndexFlag => self.flag.expect("a program that checks indices gets a flag"),
        }
    }

    #[inline(always)]
    fn address(&self, Pointer { place, offset }: Pointer) -> u64 {
        let start = if let Place::Input(input) = place { self.bindings.inputs[input].1 as u64 } else { 0 };
        (self.memory(place).address() + start).wrapping_add_signed(offset)
    }

    fn launch(&self, compiled: &CompiledLaunch) -> Result<()> {
        let mut parameters: SmallVec<[u8; 256]> = SmallVec::from_slice(&compiled.parameters);
        for &(at, patch) in &compiled.patches {
            match patch {
                Patch::Address(pointer) => parameters[at..at + 8].copy_from_slice(&self.address(pointer).to_le_bytes()),
                Patch::Scalar(slot) => {
                    let bytes = self.bindings.scalars[slot].bytes();
                    parameters[at..at + bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        let mut listed: SmallVec<[&Memory; 12]> = SmallVec::new();
        compiled.reads.iter().chain(&compiled.writes).for_each(|&place| listed.push(self.memory(place)));
        let (reads, writes) = listed.split_at(compiled.reads.len());
        // SAFETY: the struct was declared from the same list as these bytes. The kernel reaches only elements of the
        // layouts that it was planned for, which are in bounds, and writes only fresh memory and uniquely borrowed targets.
        unsafe { compiled.routine.launch(self.context, &compiled.launch, &parameters, reads, writes) }
    }

    // Out of line, to keep the loop that launches kernels small.
    #[inline(never)]
    pub(super) fn call_out(&self, Callout { name, reads, writes, callee }: &Callout) -> Result<()> {
        if !callee.can_be_captured() && self.context.is_capturing() {
            return Err(Error::capture(format!("{name} waits for the device, so a graph cannot record it")));
        }
        let locate =
            |&pointer: &Pointer| Located { memory: self.memory(pointer.place), address: self.address(pointer) };
        let located: SmallVec<[Located<'_>; 8]> = reads.iter().chain(writes).map(locate).collect();
        let (reads, writes) = located.split_at(reads.len());
        // SAFETY: these are the callout's own pointers, and the bindings have the layouts of the graph that was planned.
        unsafe { callee.call(self.context, reads, writes, &self.bindings.scalars) }
    }

    /// Runs a part of a loop, with `value` in the loop's slot.
    fn run_with(&mut self, value: i64, part: &[Compiled]) -> Result<()> {
        let (value, Bindings { inputs, scalars }) = (ScalarValue::new(value).expect("it is a number"), self.bindings);
        let scalars = scalars.iter().copied().chain([&value]).collect();
        let bindings = Bindings { inputs: SmallVec::from_slice(inputs), scalars };
        let mut frame = Frame { context: self.context, bindings: &bindings, flag: self.flag, fresh: self.fresh };
        part.iter().try_for_each(|work| frame.run(work))
    }

    #[inline(never)]
    fn run_loop(
        &mut self,
        PlannedLoop { start, step, steps, ending, swaps, means }: &PlannedLoop<Compiled>,
    ) -> Result<()> {
        let context = self.context;
        match *ending {
            Ending::Count => cuda_safe::batch(|| {
                self.run_with(0, start)?;
                (0..*steps as i64).try_for_each(|done| {
                    self.run_with(done, step)?;
                    swaps.iter().for_each(|&[a, b]| self.fresh.swap(number(a), number(b)));
                    Ok(())
                })
            }),
            Ending::Device { copies } => {
                let this = RefCell::new(self);
                let run = |handle: u64, part| this.borrow_mut().run_with(handle as i64, part);
                raw::repeat_while(
                    context,
                    |handle| run(handle, start),
                    |handle| (0..copies).try_for_each(|_| run(handle, step)),
                )
            }
            Ending::Host(_) if context.is_capturing() => {
                Err(Error::capture(format!("a graph cannot record this {means}")))
            }
            Ending::Host(holds) => {
                self.run_with(0, start)?;
                for _ in 0..*steps {
                    // SAFETY: any bits are a byte, and the copy is ordered against its writers.
                    if unsafe { self.memory(holds).download::<u8>(0, 1) }? == [0] {
                        break;
                    }
                    self.run_with(0, step)?;
                }
                Ok(())
            }
        }
    }
}
