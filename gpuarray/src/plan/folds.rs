//! Decides where each reduction in a kernel runs: across its threads, inside one thread, or in an earlier kernel.

use super::Plan;
use super::affine::{Var, Vars, renaming, volume};
use super::kernel::{Kernel, Sharing};
use super::value::{Id, Kind, Value};
use foldhash::{HashMap, HashSet};

/// The longest loop whose length is built into a kernel, which bounds the number of variants.
pub(crate) const BUILT_IN_EXTENT: usize = 16;
/// With fewer rows than this, threads share even a short row, so small arrays need no kernel for each length.
pub(super) const MANY_ROWS: f64 = 1024.0;
/// A fold is computed again for each of up to this many users, such as the 3 or 4 components of a vector.
const MAX_REPEATS: f64 = 4.0;
/// A long fold runs in one thread only if it has this many results, and more than it has terms. So the device is full, and
/// no sum is long enough to lose its small terms.
const MIN_OUTGROWN: f64 = (1 << 20) as f64;
/// A result that outgrows its inputs is computed again for any number of users, if storing it would take more than this.
const MAX_OUTGROWN_BYTES: f64 = (256 << 20) as f64;
/// Keeps the partial results of a block within shared memory.
const MAX_STATE_BYTES: usize = 128;
/// What a thread of a resident kernel holds: elements, and bytes. 1,024 threads have 256 bytes of registers each.
const RESIDENT_ITEMS: usize = 16;
const RESIDENT_BYTES: usize = 128;
pub(super) const RESIDENT_THREADS: usize = 1024;
/// A longer row is read again for each reduction. Up to this size, the L2 cache holds one for each multiprocessor.
const CACHED_ROW_BYTES: usize = 512 << 10;

pub(super) fn resident_items(bytes_per_element: usize) -> usize {
    1 << (RESIDENT_BYTES / bytes_per_element.max(1)).clamp(1, RESIDENT_ITEMS).ilog2()
}

/// Where a fold stands.
#[derive(Clone, Copy)]
struct Site {
    /// How often the code around it runs.
    iterations: f64,
    in_fold: bool,
    in_total: bool,
}

impl Plan {
    /// Leaves in the kernel only totals, and folds that are worth running in one thread.
    pub(super) fn place_folds(&mut self, kernel: &mut Kernel) {
        let site = Site { iterations: volume(&kernel.kept), in_fold: false, in_total: false };
        let mut outermost = self.outermost_folds(kernel.roots());
        if outermost.is_empty() {
            return;
        }
        outermost.retain(|&fold| !self.is_stored(fold));
        let mut totals = self.totals_reused_along_rows(kernel, &outermost);
        if totals.is_empty() {
            totals = self.totals_of_rows(kernel, &outermost, site);
        }

        let mut earlier = Vec::new();
        self.find_earlier(kernel.roots().collect(), site, kernel.sharing, &totals, &mut earlier);
        // Inner folds first, so that outer ones find them stored.
        let key = |&fold: &Id| (self.values.level(fold), extents(self.values[fold].bound()));
        let mut keyed: Vec<_> = earlier.iter().map(|fold| (key(fold), *fold)).collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut done = HashMap::default();
        for alike in keyed.chunk_by(|a, b| a.0 == b.0) {
            let folds: Vec<Id> = alike.iter().map(|(_, fold)| *fold).collect();
            done.extend(folds.iter().copied().zip(self.store_together(&folds)));
        }

        let reduced = &kernel.reduced;
        for output in &mut kernel.outputs {
            output.map_roots(|root| {
                self.values.rewrite(root, &mut done, &|_, _| None, &mut |values, old, value| match &value.kind {
                    Kind::Fold { reducer, vars } if totals.contains(&old) => {
                        let operands = value.operands.iter().map(|&id| values.substitute(id, &renaming(vars, reduced)));
                        Value { kind: Kind::Total(reducer), dtype: value.dtype, operands: operands.collect() }
                    }
                    _ => value,
                })
            });
        }
        // An earlier kernel may have taken over every total.
        if !self.values.all(kernel.roots()).iter().any(|&id| self.values[id].is_total()) {
            if kernel.writes_elements() {
                kernel.kept.extend_from_slice(&kernel.reduced);
            }
            kernel.reduced.clear();
            kernel.sharing = Sharing::None;
        }
    }

    fn outermost_folds(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut found = self.values.reach(roots, |value| value.bound().is_empty());
        found.retain(|&id| !self.values[id].bound().is_empty());
        found
    }

    fn is_stored(&mut self, fold: Id) -> bool {
        let compact = self.compact(fold).value;
        self.stored.contains_key(&compact)
    }

    /// Softmax's case: the outputs use a fold all along the row that it was made from.
    fn totals_reused_along_rows(&mut self, kernel: &mut Kernel, outermost: &[Id]) -> Vec<Id> {
        for &fold in outermost {
            let (kept, row): (Vars, Vars) =
                kernel.kept.iter().copied().partition(|var| self.values.free(fold).contains(var));
            let writes_rows = kernel.outputs.iter().all(|output| {
                output.indexed.is_none() && output.to.at.finest_stride(&row) < output.to.at.finest_stride(&kept)
            });
            if writes_rows
                && extents(&row) == extents(self.values[fold].bound())
                && volume(&row) > MAX_REPEATS
                && self.fits_block(kernel, fold, &row)
            {
                (kernel.kept, kernel.reduced) = (kept, row);
                kernel.sharing = Sharing::Resident { writes_elements: true };
                return self.folds_like(fold, kernel);
            }
        }
        Vec::new()
    }

    /// A plain reduction's case: each element of the outputs has a fold of its own.
    fn totals_of_rows(&mut self, kernel: &mut Kernel, outermost: &[Id], site: Site) -> Vec<Id> {
        let is_own = |&fold: &Id| self.values.free(fold).len() == kernel.kept.len() && !self.runs_inline(fold, site);
        let Some(first) = outermost.iter().copied().find(is_own) else { return Vec::new() };
        kernel.reduced = self.values[first].bound().iter().map(|&var| Var { level: u8::MAX, ..var }).collect();
        let alike = self.folds_like(first, kernel);
        let inner = self.outermost_folds(alike.iter().flat_map(|&fold| self.values[fold].operands.clone()));
        if inner.iter().any(|fold| alike.contains(fold)) && self.fits_block(kernel, first, &[]) {
            kernel.sharing = Sharing::Resident { writes_elements: false };
            return alike;
        }
        kernel.sharing = if self.reads_along_rows(first) { Sharing::Rows } else { Sharing::Columns };
        let mut bytes = 0;
        let fits = |&fold: &Id| {
            bytes += self.values[fold].state_bytes();
            bytes <= MAX_STATE_BYTES
        };
        alike.into_iter().filter(|fold| outermost.contains(fold)).take_while(fits).collect()
    }

    /// The kernel's folds, at any depth, that have the rows and the row length of `model`.
    fn folds_like(&mut self, model: Id, kernel: &Kernel) -> Vec<Id> {
        let outline = |plan: &Self, id: Id| (extents(plan.values[id].bound()), Vars::from_slice(plan.values.free(id)));
        let mut all = self.values.all(kernel.roots());
        all.retain(|&id| outline(self, id) == outline(self, model) && !self.is_stored(id));
        all
    }

    fn reads_along_rows(&self, fold: Id) -> bool {
        let (kept, row) = (self.values.free(fold), self.values[fold].bound());
        kept.is_empty()
            || self.values.dominant([fold], kept).is_some_and(|at| at.finest_stride(row) < at.finest_stride(kept))
    }

    /// Whether one block can keep at hand a row of all that the kernel reads along `fold`, and along the axes `row`.
    fn fits_block(&self, kernel: &Kernel, fold: Id, row: &[Var]) -> bool {
        let along = self.values.all(kernel.roots()).into_iter().filter_map(|id| {
            let Kind::Load(access) = &self.values[id].kind else { return None };
            let moves = access.at.vars().any(|var| var.level > 0 || row.contains(var));
            moves.then_some((access.place, access.at.offset, self.values[id].dtype.size()))
        });
        let bytes: usize = along.collect::<HashSet<_>>().iter().map(|(.., size)| size).sum();
        let fills_device = volume(self.values.free(fold)) >= self.facts.multiprocessors as f64;
        let cached = if fills_device { CACHED_ROW_BYTES / bytes.max(4) } else { 0 };
        let capacity = cached.max(RESIDENT_THREADS * resident_items(bytes)) as f64;
        !self.facts.serial && self.reads_along_rows(fold) && volume(self.values[fold].bound()) <= capacity
    }

    /// Whether a second fold over the same values would find them in registers.
    pub(super) fn is_cheap_to_repeat(&self, fold: Id) -> bool {
        let length = volume(self.values[fold].bound());
        length <= BUILT_IN_EXTENT as f64
            || (self.reads_along_rows(fold) && length <= (RESIDENT_THREADS * RESIDENT_ITEMS) as f64)
    }

    fn runs_inline(&self, fold: Id, site: Site) -> bool {
        let results = volume(self.values.free(fold));
        let few_repeats = site.iterations <= MAX_REPEATS * results;
        let short = volume(self.values[fold].bound()) <= BUILT_IN_EXTENT as f64;
        if short && few_repeats && (site.in_fold || site.iterations >= MANY_ROWS) {
            return true;
        }
        // All pairs of two sets, on their way into another reduction.
        let largest_input = self.values.dominant([fold], &[]).map_or(1.0, |at| volume(at.vars()));
        let bytes = results * self.values[fold].dtype.size() as f64;
        let outgrows = results > largest_input && results >= MIN_OUTGROWN.max(volume(self.values[fold].bound()));
        site.in_fold && outgrows && (few_repeats || bytes > MAX_OUTGROWN_BYTES)
    }

    /// Collects the folds under `roots` that an earlier kernel has to store.
    fn find_earlier(&mut self, roots: Vec<Id>, site: Site, sharing: Sharing, totals: &[Id], earlier: &mut Vec<Id>) {
        let resident = matches!(sharing, Sharing::Resident { .. });
        for fold in self.outermost_folds(roots) {
            let value = &self.values[fold];
            let (operands, extent) = (value.operands.to_vec(), volume(value.bound()));
            let inside = if totals.contains(&fold) {
                let iterations = volume(self.values.free(fold)) * extent;
                (resident || !site.in_total).then_some(Site { iterations, in_fold: true, in_total: true })
            } else {
                let inline = self.runs_inline(fold, site) && !self.is_stored(fold);
                inline.then_some(Site { iterations: site.iterations * extent, in_fold: true, ..site })
            };
            match inside {
                Some(inside) => {
                    for inner in self.outermost_folds(operands) {
                        // What does not depend on an inline loop is computed once, before it.
                        let depends = self.values.free(inner).iter().any(|var| self.values[fold].bound().contains(var));
                        let site = if depends || totals.contains(&fold) { inside } else { site };
                        self.find_earlier(vec![inner], site, sharing, totals, earlier);
                    }
                }
                None if earlier.contains(&fold) => {}
                None => earlier.push(fold),
            }
        }
    }
}

fn extents(vars: &[Var]) -> Vec<usize> {
    vars.iter().map(|var| var.extent).collect()
}
