//! Programs by the exact structure of their expression, and kernels by their source. Neither holds a context.

use super::key::Key;
use super::program::Program;
use crate::Result;
use crate::dispatch::DeviceFacts;
use crate::expr::{Bindings, Graph, Job, flatten};
use cuda_safe::Device;
use cuda_safe::raw::Routine;
use foldhash::HashMap;
use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock};

/// No FMA contraction, so that each operation rounds as it would alone. `--minimal` needs NVRTC 12.4, and saves 6 ms of
/// compiling for each kernel.
pub(super) const OPTIONS: &[&str] = &["--std=c++17", "--fmad=false", "--minimal"];

const PROGRAM_BYTES: usize = 32 << 20;
/// Estimated from the resident memory of 250,000 one-kernel programs.
pub(super) const BYTES_PER_STEP: usize = 1280;
const SOURCE_BYTES: usize = 32 << 20;
/// What a main thread has on Linux. NVRTC recurses by the depth of an expression.
const COMPILER_STACK: usize = 8 << 20;

/// A map in two generations. When the young one is full the old one is dropped, so what is still in use survives.
pub(crate) struct Bounded<K, V> {
    generations: RwLock<Generations<K, V>>,
    capacity: usize,
}

struct Generations<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
    young_cost: usize,
}

impl<K: Hash + Eq, V: Clone> Bounded<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        let generations = Generations { young: HashMap::default(), old: HashMap::default(), young_cost: 0 };
        Self { generations: RwLock::new(generations), capacity }
    }

    fn holds(&self, key: &K) -> bool {
        let generations = self.generations.read().unwrap_or_else(PoisonError::into_inner);
        generations.young.contains_key(key) || generations.old.contains_key(key)
    }

    /// `make` runs with no lock held, so two threads may both run it. A value with no `cost` is not kept.
    pub(crate) fn get_or_make<Q>(
        &self,
        key: &Q,
        make: impl FnOnce() -> Result<V>,
        cost: impl FnOnce(&V) -> Option<usize>,
    ) -> Result<V>
    where
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        let aged = {
            let generations = self.generations.read().unwrap_or_else(PoisonError::into_inner);
            if let Some(value) = generations.young.get(key) {
                return Ok(value.clone());
            }
            generations.old.get(key).cloned()
        };
        let value = aged.map_or_else(make, Ok)?;
        let Some(cost) = cost(&value) else { return Ok(value) };
        let mut generations = self.generations.write().unwrap_or_else(PoisonError::into_inner);
        if generations.young_cost > self.capacity / 2 {
            generations.old = std::mem::take(&mut generations.young);
            generations.young_cost = 0;
        }
        generations.young_cost += cost;
        generations.young.insert(key.to_owned(), value.clone());
        Ok(value)
    }
}

/// `key` is the structure of `jobs`.
pub(super) fn program(device: &Device, mut key: Key, jobs: &[Job<'_>]) -> Result<Arc<Program>> {
    static PROGRAMS: LazyLock<Bounded<Vec<u64>, Arc<Program>>> = LazyLock::new(|| Bounded::new(PROGRAM_BYTES));
    device.hash(&mut key);
    #[cfg(test)]
    super::tests::planned_for().hash(&mut key);
    let compile = || {
        let mut graph = Graph::default();
        flatten(jobs, &mut graph, &mut Bindings::default())?;
        Program::compile(device, &graph).map(Arc::new)
    };
    let cost = |program: &Arc<Program>| Some(size_of_val(key.words()) + BYTES_PER_STEP * program.steps());
    PROGRAMS.get_or_make(key.words(), compile, cost)
}

type Routines = Bounded<(Device, &'static str, Arc<str>), Routine>;
static ROUTINES: LazyLock<Routines> = LazyLock::new(|| Bounded::new(SOURCE_BYTES));

pub(super) fn routine(device: &Device, entry: &'static str, source: &Arc<str>) -> Result<Routine> {
    let compile = || {
        let options = if device.nvrtc_version()? >= (12, 4) { OPTIONS } else { &OPTIONS[..OPTIONS.len() - 1] };
        Routine::compile(device, source, entry, options)
    };
    ROUTINES.get_or_make(&(device.clone(), entry, source.clone()), compile, |_| Some(source.len()))
}

/// The routine of each launch. Those that are new are compiled side by side.
pub(super) fn routines<'s>(
    device: &Device,
    launches: impl Iterator<Item = (&'static str, &'s Arc<str>)> + Clone,
) -> Result<Vec<Routine>> {
    // A plan holds equal sources at one address.
    let key = |&(entry, source): &(&'static str, &Arc<str>)| (entry, source.as_ptr() as usize);
    let mut distinct: Vec<_> = launches.clone().collect();
    distinct.sort_unstable_by_key(key);
    distinct.dedup_by_key(|launch| key(launch));
    let slots: Vec<OnceLock<Result<Routine>>> = distinct.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((&(entry, source), slot)) = distinct.iter().zip(&slots).nth(next.fetch_add(1, Ordering::Relaxed))
        {
            slot.get_or_init(|| routine(device, entry, source));
        }
    };
    let new =
        distinct.iter().filter(|&&(entry, source)| !ROUTINES.holds(&(device.clone(), entry, source.clone()))).count();
    let threads =
        if new > 1 { std::thread::available_parallelism().map_or(1, |cores| new.min(cores.get())) } else { 1 };
    std::thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        (1..threads)
            .for_each(|_| drop(std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work)));
        work();
    });
    let found = |launch| {
        slots[distinct.partition_point(|other| key(other) < key(&launch))].get().expect("all are done").clone()
    };
    launches.map(found).collect()
}

pub(super) fn facts(device: &Device) -> Result<DeviceFacts> {
    #[cfg(test)]
    if let Some(facts) = super::tests::planned_for() {
        let has_conditional_nodes = facts.has_conditional_nodes || DeviceFacts::of(device)?.has_conditional_nodes;
        return Ok(DeviceFacts { has_conditional_nodes, ..facts });
    }
    DeviceFacts::of(device)
}
