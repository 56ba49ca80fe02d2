//! From the cotangents of the views that an expression reads, to that of one array in the same memory.
//!
//! A view keeps no record of how it was made, so the map between two views is recovered from their strides.

use super::views::{self, line};
use crate::Result;
use crate::array::Strided;
use crate::dtype::{DType, class};
use crate::expr::{Term, derivative, table};
use crate::layout::{Layout, Order, Reindex, Shape, Source};
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// The lowest and highest offset of a layout that is not empty.
fn span(layout: &Layout) -> RangeInclusive<isize> {
    let reaches = || layout.shape.iter().zip(&layout.strides).map(|(&extent, stride)| (extent as isize - 1) * stride);
    let (down, up): (isize, isize) = (reaches().map(|by| by.min(0)).sum(), reaches().map(|by| by.max(0)).sum());
    layout.offset + down..=layout.offset + up
}

/// False only if two arrays of one storage have no byte in common.
pub(super) fn may_meet(a: &Strided, b: &Strided) -> bool {
    let bytes = |array: &Strided| {
        let (span, size) = (span(&array.layout), array.dtype.size() as isize);
        span.start() * size..(span.end() + 1) * size
    };
    a.layout.len() > 0 && b.layout.len() > 0 && bytes(a).start < bytes(b).end && bytes(b).start < bytes(a).end
}

/// The axes longer than 1: those whose indices can be recovered from an offset, by falling stride, and those that
/// overlap them.
fn nested(layout: &Layout) -> (Shape, Shape) {
    let mut axes: Shape = (0..layout.shape.len()).filter(|&axis| layout.shape[axis] > 1).collect();
    axes.sort_by_key(|&axis| (layout.strides[axis].unsigned_abs(), Reverse(layout.shape[axis])));
    let (mut digits, mut overlapping, mut reach) = (Shape::new(), Shape::new(), 0);
    for axis in axes {
        let stride = layout.strides[axis].unsigned_abs();
        if stride > reach {
            reach += stride * (layout.shape[axis] - 1);
            digits.insert(0, axis);
        } else {
            overlapping.push(axis);
        }
    }
    (digits, overlapping)
}

pub(super) fn repeats_elements(layout: &Layout) -> bool {
    layout.len() > 0 && !nested(layout).1.is_empty()
}

/// The cotangent of `variable`, from those of `reads`.
pub(super) fn gathered(variable: &Strided, reads: &[(&Strided, Term)]) -> Result<Option<Term>> {
    let mut parts = Vec::new();
    for (read, g) in reads.iter().filter(|(read, _)| may_meet(variable, read)) {
        if read.dtype == variable.dtype {
            parts.extend(moved(g, &read.layout, &variable.layout));
            continue;
        }
        if read.dtype.real() != variable.dtype.real() {
            return Err(derivative::no_rule("reinterpret"));
        }
        // One is complex, and the other is made of real and imaginary parts.
        let (real, zero) = (read.dtype.real(), Term::constant(0.0, read.dtype.real()));
        for (half, part) in [(0, &table::REAL), (1, &table::IMAG)] {
            parts.extend(if read.dtype.is(class::COMPLEX) {
                moved(&Term::apply(part, real, [g.clone()]), &read.layout.halves(half), &variable.layout)
            } else {
                moved(g, &read.layout, &variable.layout.halves(half)).map(|g| {
                    let both = if half == 0 { [g, zero.clone()] } else { [zero.clone(), g] };
                    Term::apply(&table::FROM_PARTS, variable.dtype, both)
                })
            });
        }
    }
    Ok(parts.into_iter().reduce(|sum, part| sum + part))
}

/// For each element of `to`, the sum of `g` where `from` shows it. `None` if it surely shows none.
fn moved(g: &Term, from: &Layout, to: &Layout) -> Option<Term> {
    if from == to {
        return Some(g.clone());
    }
    let strides = [from, to].into_iter().flat_map(|layout| layout.strides.iter().zip(&layout.shape));
    let grain = strides.filter(|&(_, &extent)| extent > 1).fold(0, |all, (stride, _)| gcd(all, stride.unsigned_abs()));
    if gcd(grain, from.offset.abs_diff(to.offset)) != grain {
        return None;
    }
    if let Some(map) = as_view(from, to) {
        return Some(views::transposed(g, &map, &to.shape));
    }
    let (flat_from, flat_to) = (merged(from), merged(to));
    Some(match as_view(&flat_from, &flat_to) {
        Some(map) => views::transposed(&g.reshape(&flat_from.shape), &map, &flat_to.shape).reshape(&to.shape),
        None => by_offsets(g, from, to),
    })
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The same elements in the same order, on as few axes as strides allow.
fn merged(layout: &Layout) -> Layout {
    let mut merged = Layout { offset: layout.offset, ..Layout::dense(&[], Order::RowMajor) };
    for (&extent, &stride) in layout.shape.iter().zip(&layout.strides).filter(|&(&extent, _)| extent > 1) {
        let continues = merged.strides.last() == stride.checked_mul(extent as isize).as_ref();
        let outer = if continues { merged.strides.pop().and(merged.shape.pop()) } else { None };
        merged.shape.push(outer.unwrap_or(1) * extent);
        merged.strides.push(stride);
    }
    merged
}

/// The index at which `layout` has the element at `offset`. `digits` are all of its long axes, as [`nested`] gives them.
fn index_of(layout: &Layout, digits: &[usize], offset: isize) -> Option<Shape> {
    let mut index: Shape = layout.shape.iter().map(|_| 0).collect();
    let mut rest = usize::try_from(offset - span(layout).start()).ok()?;
    for &axis in digits {
        let (stride, last) = (layout.strides[axis], layout.shape[axis] - 1);
        let digit = Some(rest / stride.unsigned_abs()).filter(|&digit| digit <= last)?;
        rest %= stride.unsigned_abs();
        index[axis] = if stride < 0 { last - digit } else { digit };
    }
    (rest == 0).then_some(index)
}

/// `view` as a view of `whole`, if it is one that needs no reshape.
fn as_view(view: &Layout, whole: &Layout) -> Option<Reindex> {
    let digits = nested(whole).0;
    let first = index_of(whole, &digits, view.offset)?;
    let mut map = Reindex { shape: view.shape.clone(), sources: first.iter().copied().map(Source::fixed).collect() };
    for new in (0..view.shape.len()).filter(|&new| view.shape[new] > 1) {
        let second = index_of(whole, &digits, view.offset + view.strides[new])?;
        for axis in (0..first.len()).filter(|&axis| second[axis] != first[axis]) {
            let step = second[axis] as isize - first[axis] as isize;
            let last = first[axis].checked_add_signed(step.checked_mul(view.shape[new] as isize - 1)?)?;
            if last >= whole.shape[axis] || map.sources[axis].follows.replace((new, step)).is_some() {
                return None;
            }
        }
    }
    Some(map)
}

/// [`moved`] for any layouts: each element of `to` finds its index in `from` by division.
fn by_offsets(g: &Term, from: &Layout, to: &Layout) -> Term {
    let number = |value: isize| Term::scalar(value as i64);
    let (digits, overlapping) = nested(from);
    // Each index along an overlapping axis is tried, on new axes in front.
    let tried = overlapping.iter().map(|&axis| from.shape[axis]);
    let shape: Shape = tried.chain(to.shape.iter().copied()).collect();
    let dense = Layout::dense(&from.shape, Order::RowMajor).strides;
    let falling = digits.iter().filter(|&&axis| from.strides[axis] < 0);
    let lowest = from.offset + falling.map(|&axis| (from.shape[axis] as isize - 1) * from.strides[axis]).sum::<isize>();

    let (mut rest, mut position) = (number(to.offset - lowest), number(0));
    for (own, &axis) in overlapping.iter().enumerate() {
        rest = rest - line(&shape, own) * number(from.strides[axis]);
        position = position + line(&shape, own) * number(dense[axis]);
    }
    for (axis, &stride) in to.strides.iter().enumerate() {
        rest = rest + line(&shape, overlapping.len() + axis) * number(stride);
    }
    // A digit that is out of range is clamped, and so leaves a remainder.
    for axis in digits {
        let (stride, last) = (from.strides[axis], number(from.shape[axis] as isize - 1));
        let digit = Term::apply(&table::CLAMP, DType::I64, [&rest / number(stride.abs()), number(0), last.clone()]);
        rest = rest - &digit * number(stride.abs());
        position = position + if stride < 0 { last - digit } else { digit } * number(dense[axis]);
    }
    let found = g.flatten().take_in_range(0, position).only_where(&table::EQUAL.holds(&rest, 0.0));
    found.broadcast("grad", &shape).sum_over(&(0..overlapping.len()).collect::<Shape>())
}
