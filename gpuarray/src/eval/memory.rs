//! Keeps down the temporary memory that a plan's steps hold at once.

use super::steps::{Step, Work, number};
use crate::dispatch::Place;
use foldhash::HashMap;
use std::collections::BTreeSet;

/// Reordering must save at least this many bytes, since more launches merge in the original order.
const MIN_SAVING: u128 = 64 << 20;

/// For each fresh place that is used, the first and the last of `steps` that does.
pub(super) fn lifetimes<'s>(steps: impl Iterator<Item = &'s Step>, places: usize) -> Vec<Option<(usize, usize)>> {
    let mut lifetimes = vec![None; places];
    for (time, step) in steps.enumerate() {
        for place in step.work.places().concat() {
            if let Place::Fresh(fresh) = place {
                lifetimes[fresh].get_or_insert((time, time)).1 = time;
            }
        }
    }
    lifetimes
}

/// The most bytes that are in use at once.
fn peak(steps: &[Step], order: &[usize], sizes: &[usize], results: &[usize]) -> u128 {
    let mut lifetimes = lifetimes(order.iter().map(|&step| &steps[step]), sizes.len());
    results.iter().for_each(|&result| lifetimes[result].iter_mut().for_each(|(_, last)| *last = steps.len() - 1));
    let mut changes = vec![0i128; steps.len() + 1];
    for (&(first, last), &size) in lifetimes.iter().zip(sizes).filter_map(|(life, size)| Some((life.as_ref()?, size))) {
        changes[first] += size as i128;
        changes[last + 1] -= size as i128;
    }
    changes.iter().fold((0, 0), |(live, most), change| (live + change, i128::max(most, live + change))).1 as u128
}

/// For each step, the earlier ones that it must follow, in rising order.
fn predecessors(steps: &[Step]) -> Vec<Vec<usize>> {
    // The last writer of each place, and the readers since.
    let mut users = HashMap::<Place, (Option<usize>, Vec<usize>)>::default();
    let of_step = |(time, step): (usize, &Step)| {
        let ([reads, writes], mut earlier) = (step.work.places(), Vec::new());
        for place in reads {
            let (writer, readers) = users.entry(place).or_default();
            earlier.extend(*writer);
            readers.push(time);
        }
        for place in writes.into_iter().filter(|&place| place != Place::IndexFlag) {
            let (writer, readers) = users.entry(place).or_default();
            earlier.extend(writer.replace(time).into_iter().chain(readers.drain(..)));
        }
        earlier.retain(|&other| other != time);
        earlier.sort_unstable();
        earlier.dedup();
        earlier
    };
    steps.iter().enumerate().map(of_step).collect()
}

/// Sethi-Ullman ordering: puts last, among each step's predecessors, the one whose peak memory most exceeds its results.
fn sort_by_need(waits_for: &mut [Vec<usize>], steps: &[Step], sizes: &[usize]) {
    let (mut leaves, mut needs) = (vec![0u128; steps.len()], Vec::<u128>::new());
    for (lifetime, &size) in lifetimes(steps.iter(), sizes.len()).into_iter().zip(sizes) {
        lifetime.filter(|(first, last)| first < last).into_iter().for_each(|(first, _)| leaves[first] += size as u128);
    }
    for (step, earlier) in waits_for.iter_mut().enumerate() {
        earlier.sort_by_key(|&other| needs[other] - leaves[other]);
        let (held, most) = (earlier.iter().rev())
            .fold((0, 0), |(held, most), &other| (held + leaves[other], u128::max(most, held + needs[other])));
        needs.push(most.max(held + leaves[step]));
    }
}

/// An order that finishes one branch before it starts the next.
fn depth_first(steps: &[Step], sizes: &[usize]) -> Vec<usize> {
    let (mut waits_for, mut is_met, mut order) = (predecessors(steps), vec![false; steps.len()], Vec::new());
    sort_by_need(&mut waits_for, steps, sizes);
    let mut is_last = vec![true; steps.len()];
    waits_for.iter().flatten().for_each(|&earlier| is_last[earlier] = false);
    for last in (0..steps.len()).filter(|&step| is_last[step]) {
        let mut path = vec![last];
        while let Some(&step) = path.last() {
            match waits_for[step].pop() {
                Some(earlier) => path.extend((!std::mem::replace(&mut is_met[earlier], true)).then_some(earlier)),
                None => order.extend(path.pop()),
            }
        }
    }
    order
}

/// The planner runs independent branches side by side. This runs them one after the other, if that saves much memory.
pub(super) fn reordered(steps: Vec<Step>, sizes: &[usize], results: &[usize]) -> Vec<Step> {
    let before = peak(&steps, &Vec::from_iter(0..steps.len()), sizes, results);
    let order = (before >= MIN_SAVING).then(|| depth_first(&steps, sizes));
    let Some(order) = order.filter(|order| peak(&steps, order, sizes, results) + MIN_SAVING <= before) else {
        return steps;
    };
    let mut steps: Vec<Option<Step>> = steps.into_iter().map(Some).collect();
    order.into_iter().map(|step| steps[step].take().expect("the order has each step once")).collect()
}

/// Has each temporary that is first used after step `start` reuse a dead one, where one is large enough.
pub(super) fn share_after(start: usize, steps: &mut [Step], sizes: &[usize], results: &[usize]) {
    let mut lifetimes = lifetimes(steps.iter(), sizes.len());
    results.iter().for_each(|&result| lifetimes[result] = None);
    // These trade their memory, so they must keep their one size.
    for work in steps.iter().flat_map(|step| step.work.all()) {
        if let Work::Loop(planned) = work {
            planned.swaps.iter().flatten().for_each(|&place| lifetimes[number(place)] = None);
        }
    }
    // By time, with what starts at a step before what ends there.
    let events = lifetimes.iter().enumerate().filter_map(|(fresh, life)| Some((fresh, (*life)?)));
    let mut events: Vec<_> = events.flat_map(|(n, (first, last))| [(first, false, n), (last, true, n)]).collect();
    events.sort_unstable();
    let (mut homes, mut free) = (Vec::from_iter(0..sizes.len()), BTreeSet::new());
    for (_, ends, fresh) in events.into_iter().filter(|event| event.0 >= start) {
        if ends {
            free.insert((sizes[homes[fresh]], homes[fresh]));
        } else if let Some(&smallest) = free.range((sizes[fresh], 0)..).next() {
            free.remove(&smallest);
            homes[fresh] = smallest.1;
        }
    }
    let home = |place| if let Place::Fresh(fresh) = place { Place::Fresh(homes[fresh]) } else { place };
    steps[start..].iter_mut().for_each(|step| step.work.rehouse(&home));
}
