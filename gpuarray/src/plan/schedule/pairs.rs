//! The skeleton for folds over all pairs of two sets, such as distances: tiles in shared memory and in registers.

use super::{Choice, Loads, Packing, Pairs, SHARED_BYTES, Scheduler, Skeleton, THREADS, count, floor_power_of_two};
use crate::dispatch::{Geometry, PACK_BYTES};
use crate::plan::BUILT_IN_EXTENT;
use crate::plan::affine::Var;
use crate::plan::kernel::Sharing;
use crate::plan::value::{Id, Kind};

const MIN_SET: usize = 8;
/// What the folds of a thread's pairs may hold: 64 registers.
const STATE_BYTES: usize = 256;
const MAX_STEP: usize = 16;
/// The threads across a block, and the columns of each, from the widest tile to the narrowest.
const WIDTHS: [(usize, usize); 5] = [(16, 8), (8, 8), (8, 4), (4, 4), (4, 2)];
/// Blocks that a multiprocessor holds, with the registers that a tile takes.
const BLOCKS: usize = 2;
/// Operations in the unrolled code of all of a thread's pairs.
const MAX_OPERATIONS: usize = 2048;

impl Scheduler<'_> {
    pub(super) fn pairs(&self) -> Option<Choice> {
        let (kernel, values) = (self.kernel, self.values);
        let (along, roots): (Var, Vec<Id>) = match (kernel.sharing, &kernel.reduced[..]) {
            (Sharing::None, _) if kernel.outputs[0].indexed.is_none() => (kernel.lane_var(), kernel.roots().collect()),
            (Sharing::Rows | Sharing::Columns, &[along]) => (along, self.totals.clone()),
            _ => return None,
        };
        let mut folds = values.reach(roots, |value| value.bound().is_empty());
        folds.retain(|&id| values.free(id).contains(&along));
        let is_long = |id: &&Id| matches!(values[**id].bound(), [term] if term.extent > BUILT_IN_EXTENT);
        let term = values[*folds.iter().find(is_long)?].bound()[0];
        folds.retain(|&id| values[id].bound() == [term]);
        let downs = kernel.kept.iter().filter(|&&down| down != along && down.extent.min(along.extent) >= MIN_SET);
        let split = downs.filter_map(|&down| Some((down, self.sides(&folds, down, along, term)?)));
        let (down, sides) = split.max_by_key(|(down, _)| down.extent)?;

        let sizes =
            sides.each_ref().map(|side| side.iter().map(|&id| self.size(id)).sum::<usize>().next_power_of_two());
        let state = |&id: &Id| match values[id].kind {
            Kind::Fold { reducer, .. } if reducer.finds_position || reducer.state_bytes > PACK_BYTES => {
                reducer.state_bytes
            }
            _ => self.size(id).max(4),
        };
        let most = (STATE_BYTES / folds.iter().map(state).sum::<usize>()).min(MAX_OPERATIONS / self.per_element.len());
        let most = floor_power_of_two(most);
        // Padding is wasted work, and a narrow tile loads more for each pair.
        let work = |&(threads, columns): &(usize, usize)| {
            along.extent.next_multiple_of(threads * columns) * (16 + 16 / columns + 16 / threads)
        };
        let (across, columns) = WIDTHS.into_iter().filter(|&(_, columns)| 2 * columns <= most).min_by_key(work)?;
        let tall = THREADS / across;
        let mut rows = (most / columns).min(THREADS / tall).min(8);
        let blocks = |rows: usize| count(&kernel.kept) / down.extent * down.extent.div_ceil(tall * rows);
        let tiles_along = along.extent.div_ceil(across * columns);
        let all_tiles =
            |rows: usize| blocks(rows) / if kernel.reduced.is_empty() { along.extent } else { 1 } * tiles_along;
        while rows > 1 && (all_tiles(rows) < self.multiprocessors * BLOCKS || tall * rows >= 2 * down.extent) {
            rows /= 2;
        }
        let slab = sizes[0] * tall * rows + sizes[1] * across * columns + 2 * PACK_BYTES;
        let step = floor_power_of_two(SHARED_BYTES / slab).min(MAX_STEP);
        if sizes.iter().any(|&size| size > PACK_BYTES) {
            return None;
        }

        let mut geometry = Geometry { grid: [all_tiles(rows), 1], block: [across, tall] };
        let split = (!kernel.reduced.is_empty()).then(|| {
            let (parts, span) = self.parts(blocks(rows), 4 * BLOCKS, along.extent, across * columns, 1);
            geometry.grid = [blocks(rows), parts];
            self.split(parts, span, Geometry { grid: [count(&kernel.kept).div_ceil(tall), 1], ..geometry })
        });
        let along_terms = [(&sides[0], down), (&sides[1], along)].map(|(side, line)| {
            values
                .dominant(side.iter().copied(), &[])
                .is_none_or(|at| at.finest_stride(&[term]) < at.finest_stride(&[line]))
        });
        let pairs =
            Pairs { down, folds, term, sides, along_terms, share: [rows, columns], step, blocks: BLOCKS, split };
        let loads =
            Loads { packing: Packing::Aligned, lanes: 1, unroll: 1, preloaded: Vec::new(), gathered: Vec::new() };
        Some((Skeleton::Pairs(Box::new(pairs)), loads, geometry))
    }

    /// The largest values in `folds` that do not depend on `along`, and those that do not depend on `down`. `None` if
    /// a load depends on both.
    fn sides(&self, folds: &[Id], down: Var, along: Var, term: Var) -> Option<[Vec<Id>; 2]> {
        let (values, mut sides) = (self.values, [Vec::new(), Vec::new()]);
        let mut pending: Vec<Id> = folds.iter().flat_map(|&fold| values[fold].operands.clone()).collect();
        let mut seen = foldhash::HashSet::default();
        while let Some(id) = pending.pop() {
            match [down, along, term].map(|var| values.free(id).contains(&var)) {
                _ if !seen.insert(id) => {}
                [false, false, false] => {}
                [_, false, _] => sides[0].push(id),
                [false, ..] => sides[1].push(id),
                _ if matches!(values[id].kind, Kind::Apply(_) | Kind::Cast) => pending.extend(&values[id].operands),
                _ => return None,
            }
        }
        // A fold that does not depend on the term would take the term's name for its own counter.
        let is_inside = |&id: &Id| values[id].bound().iter().all(|var| var.level > term.level);
        let is_regular = |id: &Id| self.size(*id).is_power_of_two() && values.all([*id]).iter().all(is_inside);
        sides.iter_mut().for_each(|side| side.sort_by_key(|&id| std::cmp::Reverse(self.size(id))));
        sides.iter().all(|side| !side.is_empty() && side.iter().all(is_regular)).then_some(sides)
    }
}
