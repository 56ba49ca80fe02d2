//! The transposes of views, shifts and joins. Each element of the result reads what it needs, so they fuse.

use crate::Result;
use crate::expr::{Combine, EdgeRule, Indexing, Scatter, Term, table};
use crate::layout::{Reindex, Shape, Source, count};

/// A padding that repeats its source more often than this sends its cotangent back by a scatter.
const MAX_PERIODS: i64 = 4;

fn number(value: impl TryInto<i64>) -> Term {
    Term::scalar(value.try_into().unwrap_or(i64::MAX))
}

/// Each index along `axis`, in a shape that broadcasts to `shape`.
pub(super) fn line(shape: &[usize], axis: usize) -> Term {
    let mut line = vec![1; shape.len() - axis];
    line[0] = shape[axis];
    Term::position(&line)
}

/// Whether the view reads every element of `old`.
pub(super) fn covers(map: &Reindex, old: &[usize]) -> bool {
    let followed = |axis: usize| map.sources.iter().any(|source| source.follows.is_some_and(|(new, _)| new == axis));
    let distinct = (0..map.shape.len()).filter(|&axis| followed(axis)).map(|axis| map.shape[axis]);
    distinct.product::<usize>() == count(old)
}

/// For each element of an array of shape `old`, the sum of `g` where the view `map` shows it.
pub(super) fn transposed(g: &Term, map: &Reindex, old: &[usize]) -> Term {
    if count(&map.shape) == 0 {
        return Term::zeros(old, g.dtype());
    }
    let follows = |axis: usize| map.sources[axis].follows.filter(|&(new, step)| map.shape[new] > 1 && step != 0);
    // The first old axis that a new one moves. Any others lie on a diagonal with it.
    let leader = |new: usize| (0..old.len()).find(|&axis| follows(axis).is_some_and(|(own, _)| own == new));
    let repeated: Shape = (0..map.shape.len()).filter(|&new| leader(new).is_none() && map.shape[new] > 1).collect();

    // The old axes in their order, each rising, and of length 1 unless it leads.
    let mut arranged = Reindex { shape: old.iter().map(|_| 1).collect(), sources: Default::default() };
    for new in (0..map.shape.len()).filter(|new| !repeated.contains(new)) {
        arranged.sources.push(match leader(new).and_then(|axis| Some((axis, follows(axis)?.1))) {
            Some((axis, step)) => {
                arranged.shape[axis] = map.shape[new];
                Source { start: if step < 0 { map.shape[new] - 1 } else { 0 }, follows: Some((axis, step.signum())) }
            }
            None => Source::fixed(0),
        });
    }
    let mut result = g.sum_over(&repeated).view(|_| Ok(arranged));

    let mut conditions = Vec::new();
    for axis in (0..old.len()).filter(|&axis| old[axis] > 1) {
        let start = map.sources[axis].start;
        let from_start = |axis: usize| line(old, axis) - number(map.sources[axis].start);
        let Some((new, step)) = follows(axis) else {
            conditions.push(table::EQUAL.holds(&line(old, axis), number(start)));
            continue;
        };
        let (last, spacing) = (map.shape[new] - 1, step.unsigned_abs());
        let lowest = if step < 0 { start - last * spacing } else { start };
        match leader(new).filter(|&leader| leader != axis).and_then(|leader| Some((leader, follows(leader)?.1))) {
            Some((leader, by)) => {
                conditions
                    .push(table::EQUAL.holds(&(from_start(axis) * number(by)), from_start(leader) * number(step)));
            }
            None if spacing == 1 => result = result.windowed(axis, lowest as i64, old[axis], 0.0),
            None => {
                let nearest = |index: Term| {
                    table::MINIMUM.of_two(
                        &table::MAXIMUM.of_two(&((index - number(lowest)) / number(spacing)), 0.0),
                        number(last),
                    )
                };
                result = result.take_in_range(axis, nearest(Term::position(&[old[axis]])));
                let shown = nearest(line(old, axis)) * number(spacing) + number(lowest);
                conditions.push(table::EQUAL.holds(&shown, line(old, axis)));
            }
        }
    }
    let condition = conditions.into_iter().reduce(|all, one| table::AND.holds(&all, one));
    condition.map_or_else(|| result.clone(), |condition| result.only_where(&condition)).broadcast("grad", old)
}

/// The transpose of [`ExprOp::Shift`](crate::expr::ExprOp::Shift), whose source has shape `old`.
pub(crate) fn unshifted(g: &Term, axis: usize, by: i64, rule: EdgeRule, old: &[usize]) -> Result<Term> {
    let shape = g.shape()?;
    let (len, extent) = (shape[axis] as i64, old[axis] as i64);
    let inside = |g: &Term, by: i64| g.windowed(axis, by, old[axis], 0.0);
    // The sum of a range of `g`, at one index.
    let at_end = |from: i64, to: i64, index: i64| {
        let part = g.view(|shape| Ok(Reindex::window(shape, axis, from as usize, (to - from) as usize)));
        let sum = part.sum_over(&[axis]).view(|shape| Reindex::insert_axis("grad", shape, axis as isize));
        sum.only_where(&table::EQUAL.holds(&line(old, axis), number(index)))
    };
    let (period, mirror) = match rule {
        _ if len == 0 => return Ok(Term::zeros(old, g.dtype())),
        _ if extent == 1 => return Ok(at_end(0, len, 0)),
        EdgeRule::Wrap if len == extent => return Ok(g.rolled(axis, -by)),
        EdgeRule::Nearest => {
            let ends = [(0, by.min(len), 0), ((extent + by).max(0), len, extent - 1)];
            let ends = ends.into_iter().filter(|(from, to, _)| from < to);
            return Ok(ends.fold(inside(g, -by), |sum, (from, to, index)| sum + at_end(from, to, index)));
        }
        EdgeRule::Wrap => (extent, None),
        EdgeRule::Reflect => (2 * extent - 2, Some(2 * extent - 2)),
        EdgeRule::Symmetric => (2 * extent, Some(2 * extent - 1)),
    };
    let periods = (-by).div_euclid(period)..=(len - 1 - by).div_euclid(period);
    if periods.end() - periods.start() >= MAX_PERIODS {
        let indices = rule.operation().of_two(&(Term::position(&[shape[axis]]) - number(by)), number(extent));
        return Ok(Term::zeros(old, g.dtype()).added_at(
            axis,
            Scatter::new(Combine::Add, Indexing::Take),
            indices,
            g.clone(),
        ));
    }
    let flipped = g.view(|shape| Reindex::flip(shape, axis as isize));
    let mut parts = Vec::new();
    // Index `j` of the source is at `start + j` of `g`, and in the mirror at `start + mirror - j`.
    for start in periods.map(|number| number * period + by) {
        parts.extend((start + extent > 0).then(|| inside(g, -start)));
        if let Some(mirror) = mirror.filter(|_| start + extent < len) {
            let part = inside(&flipped, start + mirror + 1 - len);
            // A reflection shows neither end twice.
            let index = line(old, axis);
            let is_inner =
                || table::AND.holds(&table::GREATER.holds(&index, 0.0), table::LESS.holds(&index, number(extent - 1)));
            parts.push(if rule == EdgeRule::Reflect { part.only_where(&is_inner()) } else { part });
        }
    }
    Ok(parts.into_iter().reduce(|sum, part| sum + part).expect("each index of `g` lies in a period"))
}

/// The transpose of [`ExprOp::Windows`](crate::expr::ExprOp::Windows): each element's sum over the windows that hold it.
pub(super) fn overlapped(g: &Term, axis: usize, old: &[usize]) -> Result<Term> {
    let (rank, size) = (old.len(), g.shape()?[old.len()]);
    let padded = g.windowed(axis, size as i64 - 1, old[axis] + size - 1, 0.0);
    let holders = Term::node(crate::expr::ExprOp::Windows(axis), g.dtype(), &[old, &[size, size]].concat(), [padded]);
    // The later a window starts, the earlier the element comes in it.
    let mut places = Reindex::identity(&[old, &[size]].concat());
    places.sources.push(Source { start: size - 1, follows: Some((rank, -1)) });
    Ok(holders.view(|_| Ok(places)).sum_over(&[rank]))
}

/// The cotangent of each of the `parts` that were joined along `axis`.
pub(super) fn split(g: &Term, axis: usize, parts: &[Term], wanted: &[bool]) -> Result<Vec<Option<Term>>> {
    let mut end = 0;
    let window = |(part, &wanted): (&Term, &bool)| {
        let len = part.shape()?[axis];
        end += len;
        Ok(wanted.then(|| g.view(|shape| Ok(Reindex::window(shape, axis, end - len, len)))))
    };
    parts.iter().zip(wanted).map(window).collect()
}
