//! The order in which to contract factors, two at a time.

use super::Set;

/// Up to this many factors, every order is tried: about 3^n steps.
const MAX_SEARCHED: usize = 8;
/// Writing an element and reading it again takes as long as this many multiply-adds in a matrix product. An H100 moves
/// 0.75e12 `f32`s a second, and multiplies 25e12.
const STORING: f64 = 64.0;

fn size(labels: Set, extents: &[usize]) -> f64 {
    let (mut size, mut rest) = (1.0, labels);
    while rest != 0 {
        size *= extents[rest.trailing_zeros() as usize] as f64;
        rest &= rest - 1;
    }
    size
}

/// Pairs of factors. The second leaves the list, and their product takes the place of the first; no other place moves.
pub(super) fn order(factors: &[Set], output: Set, extents: &[usize]) -> Vec<(usize, usize)> {
    if factors.len() <= MAX_SEARCHED {
        return cheapest(factors, output, extents);
    }
    let [quick, frugal] = [false, true].map(|by_memory| greedy(factors, output, extents, by_memory));
    if quick.0 <= frugal.0 { quick.1 } else { frugal.1 }
}

/// By dynamic programming over the groups of factors, each of which is a bit mask.
fn cheapest(factors: &[Set], output: Set, extents: &[usize]) -> Vec<(usize, usize)> {
    let all = (1usize << factors.len()) - 1;
    let mut union = vec![0; all + 1];
    for group in 1..=all {
        union[group] = union[group & (group - 1)] | factors[group.trailing_zeros() as usize];
    }
    let kept = |group: usize| union[group] & (union[all ^ group] | output);
    // For each group, its cost and the part that lacks its first factor.
    let mut best = vec![(0.0, 0); all + 1];
    for group in (1..=all).filter(|group| !group.is_power_of_two()) {
        let others = group & (group - 1);
        let parts = std::iter::successors(Some(others), |part| Some((part - 1) & others).filter(|&part| part != 0));
        let cost = |part: usize| best[part].0 + best[group ^ part].0 + size(kept(part) | kept(group ^ part), extents);
        let least = parts.map(|part| (cost(part), part)).min_by(|a, b| a.0.total_cmp(&b.0));
        let (cost, part) = least.expect("a group has two factors or more");
        best[group] = (cost + STORING * size(kept(group), extents), part);
    }
    let (mut pairs, mut pending) = (Vec::new(), vec![all]);
    while let Some(group) = pending.pop() {
        if let (_, part @ 1..) = best[group] {
            pairs.push((group.trailing_zeros() as usize, part.trailing_zeros() as usize));
            pending.extend([part, group ^ part]);
        }
    }
    pairs.reverse();
    pairs
}

/// The cost and the pairs. Each step takes the cheapest pair, which suits chains, or the one that frees the most memory,
/// which suits networks. Outer products come last.
fn greedy(factors: &[Set], output: Set, extents: &[usize], by_memory: bool) -> (f64, Vec<(usize, usize)>) {
    let mut total = 0.0;
    let (mut left, mut pairs): (Vec<(usize, Set)>, _) = (factors.iter().copied().enumerate().collect(), Vec::new());
    while left.len() > 1 {
        let tally = |[once, twice, thrice]: [Set; 3], &(_, own): &(usize, Set)| {
            [once | own, twice | once & own, thrice | twice & own]
        };
        let [_, twice, thrice] = left.iter().fold([0; 3], tally);
        let kept = |a: Set, b: Set| (a | b) & output | (a ^ b) & twice | a & b & thrice;
        let cost = |a: Set, b: Set| size(a | b, extents) + STORING * size(kept(a, b), extents);
        let rank = |&(first, second): &(usize, usize)| {
            let (a, b) = (left[first].1, left[second].1);
            let growth = || size(kept(a, b), extents) - size(a, extents) - size(b, extents);
            (a & b == 0, if by_memory { growth() } else { cost(a, b) })
        };
        let candidates = (0..left.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let ranked = candidates.map(|pair| (rank(&pair), pair));
        let best = ranked.min_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (_, (first, second)) = best.expect("two factors are left");
        let (gone, labels) = left.remove(second);
        pairs.push((left[first].0, gone));
        total += cost(left[first].1, labels);
        left[first].1 = kept(left[first].1, labels);
    }
    (total, pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Matrices whose product has a row for label 0 and a column for label `count`.
    fn chain(count: usize) -> (Vec<Set>, Set) {
        ((0..count).map(|at| 3 << at).collect(), 1 | 1 << count)
    }

    #[test]
    fn a_chain_starts_at_its_thin_end() {
        for count in [3, MAX_SEARCHED, 20] {
            let ((factors, output), mut extents) = (chain(count), vec![500; count + 1]);
            extents[count] = 2;
            assert!(order(&factors, output, &extents).into_iter().eq((1..count).rev().map(|at| (at - 1, at))));
            extents.reverse();
            assert!(order(&factors, output, &extents).into_iter().eq((1..count).map(|at| (0, at))));
        }
    }

    #[test]
    fn a_narrow_middle_is_crossed_last() {
        let (factors, output) = chain(4);
        assert_eq!(order(&factors, output, &[500, 500, 2, 500, 500]).last(), Some(&(0, 2)));
    }
}
