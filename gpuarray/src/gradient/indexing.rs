//! The rules of gathers and scatters.

use crate::Result;
use crate::expr::{Combine, ExprOp, Node, Scatter, Term, table};
use crate::layout::count;

/// Whether it takes one element of each line, as a loss does at each row's label.
pub(super) fn picks_one(node: &Node) -> bool {
    matches!(node.op, ExprOp::TakeAlong(axis) if node.shape[axis] == 1)
}

/// The transpose of such a gather, which fuses where a scatter would not.
pub(super) fn spread_one(g: &Term, axis: usize, indices: &Term, shape: &[usize]) -> Term {
    // The `take` counts a negative index from the end, and reports a bad one.
    let resolved = Term::position(&[shape[axis]]).take(0, indices.clone());
    g.only_where(&table::EQUAL.holds(&Term::index_along(shape, axis), resolved))
}

/// The cotangents of the old array, the indices and the values of the scatter `y`, whose own is `g`.
pub(super) fn unscattered(y: &Term, node: &Node, axis: usize, mode: Scatter, g: &Term) -> Result<Vec<Option<Term>>> {
    let [old, indices, values] = &node.operands[..] else { unreachable!("a scatter has three operands") };
    let read_at = match mode.blame.counts_from_end() {
        true => indices.clone(),
        false => table::LESS.holds(indices, 0.0).select(Term::scalar(i64::MAX), indices.clone()),
    };
    let shape = values.shape()?;
    let read = |from: &Term| match mode.is_along {
        true => Term::node(ExprOp::TakeAlong(axis), from.dtype(), shape, [from.clone(), read_at.clone()]),
        false => from.clone().take(axis, read_at.clone()),
    };
    // All values that equal the result share its cotangent, so it does not matter which was written last.
    let wins = || values.is_same_as(&read(y));
    let winners = |old: Term| {
        let (mode, wide) = (Scatter { combine: Combine::Add, ..mode }, node.dtype.real().widened());
        old.cast(wide).broadcast("grad", &node.shape).scatter(axis, mode, indices.clone(), wins().cast(wide))
    };
    let divided =
        |g: &Term, by: Term| (g.clone().cast(node.dtype.widened()) / by.cast(node.dtype.widened())).cast(node.dtype);
    let [of_old, of_values] = match mode.combine {
        Combine::Add => [g.clone(), read(g)],
        Combine::Overwrite => {
            let rest = g.clone().scatter(axis, mode, indices.clone(), Term::constant(0.0, node.dtype));
            let each_line = if mode.is_along { shape[axis] } else { count(indices.shape()?) };
            let shared = || divided(&read(g), read(&winners(Term::scalar(false)))).only_where(&wins());
            [rest, if each_line <= 1 { read(g) } else { shared() }]
        }
        Combine::Min | Combine::Max => {
            let stays = old.is_same_as(y);
            let share = divided(g, winners(stays.clone()));
            [share.only_where(&stays), read(&share).only_where(&wins())]
        }
    };
    Ok(vec![Some(of_old), None, Some(of_values)])
}
