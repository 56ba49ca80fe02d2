//! Horizontal fusion: merges small, independent launches of one kernel, as over a list of arrays. Steps are sorted into
//! buckets, and each bucket becomes one step.

use super::steps::{Launch, Step, Work};
use crate::codegen;
use crate::dispatch::Place;
use foldhash::HashMap;
use std::sync::Arc;

/// A launch of more blocks than this takes longer to run than to start.
const MAX_BLOCKS: usize = 1024;
/// The limit on a kernel's parameters that every driver allows.
const PARAMETER_BYTES: usize = 4096;
/// Each merged launch has the two sides of its grid among the parameters.
const GRID_BYTES: usize = 8;
const MAX_LAUNCHES: usize = 64;

fn capacity(launch: &Launch) -> usize {
    ((PARAMETER_BYTES - 16) / (launch.parameters.len() + GRID_BYTES)).min(MAX_LAUNCHES)
}

/// Whether the launch can join the bucket. All get the largest grid, so a wide one and a tall one together would start
/// mostly idle blocks.
fn has_room(bucket: &[Step], launch: &Launch) -> bool {
    let others =
        bucket.iter().filter_map(|step| if let Work::Launch(other) = &step.work { Some(&**other) } else { None });
    let side = |axis: usize| {
        others.clone().fold(launch.geometry.grid[axis], |side, other| side.max(other.geometry.grid[axis]))
    };
    bucket.len() < capacity(launch) && side(0) * side(1) <= MAX_BLOCKS
}

/// The first bucket that may read a place, and the first that may write it.
#[derive(Clone, Copy, Default)]
struct Earliest {
    reader: usize,
    writer: usize,
    /// The first that may write it with a launch that only fills a part.
    filler: usize,
}

pub(super) fn merged(steps: Vec<Step>) -> Vec<Step> {
    let mut buckets: Vec<Vec<Step>> = Vec::new();
    let (mut open, mut places) = (HashMap::<_, Vec<usize>>::default(), HashMap::<Place, Earliest>::default());
    for step in steps {
        let [reads, mut writes] = step.work.places();
        writes.retain(|&place| place != Place::IndexFlag);
        let launch = if let Work::Launch(launch) = &step.work { Some(launch) } else { None };
        let fills_parts = launch.is_some_and(|launch| launch.fills_parts);
        let of = |place: &Place| places.get(place).copied().unwrap_or_default();
        let as_writer = writes.iter().map(|place| if fills_parts { of(place).filler } else { of(place).writer });
        let earliest = reads.iter().map(|place| of(place).reader).chain(as_writer).max().unwrap_or(0);

        let mut time = buckets.len();
        if let Some(launch) = launch.filter(|launch| launch.can_merge && launch.geometry.blocks() <= MAX_BLOCKS) {
            let times = open.entry((Arc::as_ptr(&launch.source), launch.geometry.block)).or_default();
            let late_enough = &times[times.partition_point(|&time| time < earliest)..];
            match late_enough.iter().rev().take(2).rfind(|&&time| has_room(&buckets[time], launch)) {
                Some(&found) => time = found,
                None => times.push(time),
            }
        }
        for place in reads {
            let earliest = places.entry(place).or_default();
            (earliest.writer, earliest.filler) = (earliest.writer.max(time + 1), earliest.filler.max(time + 1));
        }
        for place in writes {
            let earliest = places.entry(place).or_default();
            (earliest.reader, earliest.writer) = (earliest.reader.max(time + 1), earliest.writer.max(time + 1));
            earliest.filler = earliest.filler.max(if fills_parts { 0 } else { time + 1 });
        }
        buckets.resize_with(buckets.len().max(time + 1), Vec::new);
        buckets[time].push(step);
    }
    let mut sources = HashMap::default();
    buckets.into_iter().map(|bucket| as_one(bucket, &mut sources)).collect()
}

/// `sources` caches the merged form of each source, by address.
fn as_one(bucket: Vec<Step>, sources: &mut HashMap<*const str, (Arc<str>, Arc<str>)>) -> Step {
    let mut steps = bucket.into_iter();
    let mut first = steps.next().expect("a bucket is made for a step");
    let (Work::Launch(all), 1..) = (&mut first.work, steps.len()) else { return first };
    let (capacity, size, mut grids) = (capacity(all), all.parameters.len(), vec![all.geometry.grid]);
    for Step { work, summary, .. } in steps {
        let Work::Launch(launch) = work else { unreachable!("only launches are merged") };
        all.patches.extend(launch.patches.iter().map(|&(at, patch)| (all.parameters.len() + at, patch)));
        all.parameters.extend_from_slice(&launch.parameters);
        all.geometry.grid = [0, 1].map(|axis| all.geometry.grid[axis].max(launch.geometry.grid[axis]));
        grids.push(launch.geometry.grid);
        for (places, more) in [(&mut all.reads, launch.reads), (&mut all.writes, launch.writes)] {
            more.into_iter().for_each(|place| places.extend((!places.contains(&place)).then_some(place)));
        }
        first.summary.bytes_read = first.summary.bytes_read.saturating_add(summary.bytes_read);
        first.summary.bytes_written = first.summary.bytes_written.saturating_add(summary.bytes_written);
    }
    all.merged = grids.len();
    all.parameters.resize(capacity * size, 0);
    all.parameters.extend(grids.as_flattened().iter().flat_map(|&side| (side as u32).to_le_bytes()));
    all.parameters.resize((capacity * (size + GRID_BYTES)).next_multiple_of(16), 0);
    // Holding the plain source keeps its address from being used again.
    let merged = || (all.source.clone(), codegen::merged(&all.source, capacity).into());
    all.source = sources.entry(Arc::as_ptr(&all.source)).or_insert_with(merged).1.clone();
    first
}
