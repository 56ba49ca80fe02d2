//! The rules of reductions.

use crate::dtype::DType;
use crate::expr::{Reducer, Term, Zeros, derivative, reducer};
use crate::layout::{Reindex, Shape, Source, count};
use crate::{Result, Running};

/// The cotangent of `x`, which reduces over `axes` to `y`, whose own is `g`. It broadcasts to `x`.
pub(super) fn cotangent(
    reducer: &'static Reducer,
    axes: &[usize],
    x: &Term,
    y: &Term,
    g: &Term,
    zeros: &mut Zeros,
) -> Result<Term> {
    let (shape, result) = (x.shape()?, y.shape()?);
    let kept = || (0..shape.len()).filter(|axis| !axes.contains(axis));
    let lined_up: Shape = (0..shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] }).collect();
    let spread = |term: &Term| match term.shape() {
        Ok([]) => term.clone(),
        _ => {
            let map = Reindex { shape: lined_up.clone(), sources: kept().map(Source::along).collect() };
            term.clone().broadcast("grad", result).view(|_| Ok(map))
        }
    };
    let length: usize = axes.iter().map(|&axis| shape[axis]).product();
    let is = |others: &[&Reducer]| others.contains(&reducer);
    Ok(if is(&[&reducer::SUM]) {
        spread(g)
    } else if is(&[&reducer::DEVIATIONS]) {
        zeros.times(&spread(&(g + g)), x - spread(&(x.sum_over(axes) / length as f64)))
    } else if is(&[&reducer::MIN, &reducer::MAX, &reducer::NAN_MIN, &reducer::NAN_MAX]) {
        *zeros = Zeros::Unread.max(*zeros);
        // Ties share it equally.
        let wins = x.is_same_as(&spread(y));
        let winners = wins.clone().cast(if length < 1 << 24 { x.dtype() } else { DType::F64 }).sum_over(axes);
        spread(&(g / winners.cast(x.dtype()))).only_where(&wins)
    } else if is(&[&reducer::PRODUCT]) {
        // The product of all others, with no division, so that zeros are right.
        let order: Shape = kept().chain(axes.iter().copied()).collect();
        let moved = x.view(|shape| Ok(Reindex::keeping(shape, order.iter().copied())));
        let rows = moved.reshape(&[count(result), length]);
        let others = rows.running_product(1, Running::Exclusive) * rows.running_product(1, Running::ReverseExclusive);
        let back =
            Reindex { shape: Shape::from_slice(shape), sources: order.iter().copied().map(Source::along).collect() };
        zeros.times(&spread(g), others.reshape(moved.shape()?).view(|_| Ok(back)).conj())
    } else {
        return Err(derivative::no_rule(reducer.name));
    })
}
