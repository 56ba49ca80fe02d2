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
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

/// No contraction, so that each operation rounds as it would alone. The last needs NVRTC 12.4, and saves 6 ms a kernel.
pub(super) const OPTIONS: &[&str] = &["--std=c++17", "--fmad=false", "--minimal"];

const PROGRAM_BYTES: usize = 32 << 20;
/// From the resident memory of 250,000 one-kernel programs.
pub(super) const BYTES_PER_STEP: usize = 1280;
const SOURCE_BYTES: usize = 32 << 20;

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

pub(super) fn routine(device: &Device, entry: &'static str, source: String) -> Result<Routine> {
    static ROUTINES: LazyLock<Bounded<(Device, &str, String), Routine>> = LazyLock::new(|| Bounded::new(SOURCE_BYTES));
    let key = (device.clone(), entry, source);
    let compile = || {
        let options = if device.nvrtc_version()? >= (12, 4) { OPTIONS } else { &OPTIONS[..OPTIONS.len() - 1] };
        Routine::compile(device, &key.2, entry, options)
    };
    ROUTINES.get_or_make(&key, compile, |_| Some(key.2.len()))
}

pub(super) fn facts(device: &Device) -> Result<DeviceFacts> {
    #[cfg(test)]
    if let Some(facts) = super::tests::planned_for() {
        return Ok(facts);
    }
    DeviceFacts::of(device)
}
