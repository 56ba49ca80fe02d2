//! Shapes and axes: limits, broadcasting, negative axes.

use crate::{Error, Result};
use smallvec::SmallVec;

pub(crate) type Shape = SmallVec<[usize; 4]>;

/// The most axes that an array or expression can have.
pub const MAX_RANK: usize = 32;

/// The number of elements of a shape that passed [`checked_shape`].
pub(crate) fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// Refuses a shape whose rank, or size in bytes, is too large. Empty axes count as 1, so that no stride can overflow.
pub(crate) fn checked_shape(operation: &str, shape: &[usize], element_size: usize) -> Result<Shape> {
    if shape.len() > MAX_RANK {
        return Err(Error::shape(format!("{operation}: {} axes are more than the limit of {MAX_RANK}", shape.len())));
    }
    match shape.iter().try_fold(element_size.max(1), |bytes, &extent| bytes.checked_mul(extent.max(1))) {
        Some(bytes) if isize::try_from(bytes).is_ok() => Ok(Shape::from_slice(shape)),
        _ => Err(Error::shape(format!("{operation}: the size of shape {shape:?} overflows"))),
    }
}

/// The shape to which NumPy's rule stretches both.
pub(crate) fn broadcast_shapes(left: &[usize], right: &[usize]) -> Option<Shape> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = Shape::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match (*extent, other) {
            (1, _) => *extent = other,
            (a, b) if a == b || b == 1 => {}
            _ => return None,
        }
    }
    Some(shape)
}

/// An axis counted from the front; a negative `axis` counts from the back.
pub(crate) fn resolve_axis(operation: &str, axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    resolved
        .filter(|&resolved| resolved < rank)
        .ok_or_else(|| Error::shape(format!("{operation}: axis {axis} is out of range for an array of rank {rank}")))
}

/// [`resolve_axis`] for a list in which no axis may repeat.
pub(crate) fn resolve_axes(operation: &str, axes: &[isize], rank: usize) -> Result<Shape> {
    let mut resolved = Shape::new();
    for &axis in axes {
        let axis = resolve_axis(operation, axis, rank)?;
        if resolved.contains(&axis) {
            return Err(Error::shape(format!("{operation}: {axes:?} names axis {axis} twice")));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

/// [`checked_shape`] for a new shape that must hold as many elements as the old.
pub(crate) fn checked_reshape(old: &[usize], new: &[usize], element_size: usize) -> Result<Shape> {
    let shape = checked_shape("reshape", new, element_size)?;
    if count(old) != count(new) {
        let (old_count, new_count) = (count(old), count(new));
        return Err(Error::shape(format!("reshape: shape {old:?} has {old_count} elements, {new:?} has {new_count}")));
    }
    Ok(shape)
}

/// `Shape::from_slice` with no call to `memcpy`, which costs more than the copy.
#[inline]
pub(crate) fn copied(shape: &[usize]) -> Shape {
    match shape.len() {
        rank @ ..=4 => Shape::from_buf_and_len(std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(0)), rank),
        _ => Shape::from_slice(shape),
    }
}
