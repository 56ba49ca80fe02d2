//! View operations as maps between indices. Stored arrays and unevaluated expressions share them.

use super::{Shape, checked_shape, resolve_axes, resolve_axis};
use crate::{Error, Result};
use smallvec::SmallVec;

/// How the index along one old axis follows from the new index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(crate) start: usize,
    /// The new axis that moves this one, and by how much a step.
    pub(crate) follows: Option<(usize, isize)>,
}

impl Source {
    pub(crate) fn fixed(start: usize) -> Self {
        Self { start, follows: None }
    }

    pub(crate) fn along(axis: usize) -> Self {
        Self { start: 0, follows: Some((axis, 1)) }
    }
}

/// A map from the indices of a view to those of what it views.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reindex {
    pub(crate) shape: Shape,
    /// One for each old axis.
    pub(crate) sources: SmallVec<[Source; 4]>,
}

impl Reindex {
    pub(crate) fn identity(shape: &[usize]) -> Self {
        Self { shape: Shape::from_slice(shape), sources: (0..shape.len()).map(Source::along).collect() }
    }

    /// New axis `k` is old axis `kept[k]`; the others stay at index 0.
    pub(crate) fn keeping(shape: &[usize], kept: impl IntoIterator<Item = usize>) -> Self {
        let mut map = Self { shape: Shape::new(), sources: shape.iter().map(|_| Source::fixed(0)).collect() };
        for axis in kept {
            map.sources[axis] = Source::along(map.shape.len());
            map.shape.push(shape[axis]);
        }
        map
    }

    pub(crate) fn transpose(shape: &[usize]) -> Self {
        Self::keeping(shape, (0..shape.len()).rev())
    }

    pub(crate) fn permute(shape: &[usize], axes: &[isize]) -> Result<Self> {
        if axes.len() != shape.len() {
            return Err(Error::shape(format!("permute: {axes:?} must name each axis of shape {shape:?} once")));
        }
        Ok(Self::keeping(shape, resolve_axes("permute", axes, shape.len())?))
    }

    pub(crate) fn swap_axes(shape: &[usize], first: isize, second: isize) -> Result<Self> {
        let mut axes: Shape = (0..shape.len()).collect();
        axes.swap(resolve_axis("swap_axes", first, shape.len())?, resolve_axis("swap_axes", second, shape.len())?);
        Ok(Self::keeping(shape, axes))
    }

    pub(crate) fn move_axis(shape: &[usize], from: isize, to: isize) -> Result<Self> {
        let mut axes: Shape = (0..shape.len()).collect();
        let moved = axes.remove(resolve_axis("move_axis", from, shape.len())?);
        axes.insert(resolve_axis("move_axis", to, shape.len())?, moved);
        Ok(Self::keeping(shape, axes))
    }

    pub(crate) fn insert_axis(operation: &str, shape: &[usize], axis: isize) -> Result<Self> {
        let axis = resolve_axis(operation, axis, shape.len() + 1)?;
        let mut new = Shape::from_slice(shape);
        new.insert(axis, 1);
        let sources = (0..shape.len()).map(|old| Source::along(old + usize::from(old >= axis))).collect();
        Ok(Self { shape: checked_shape(operation, &new, 1)?, sources })
    }

    pub(crate) fn squeeze(shape: &[usize]) -> Self {
        Self::keeping(shape, (0..shape.len()).filter(|&axis| shape[axis] != 1))
    }

    pub(crate) fn squeeze_axis(shape: &[usize], axis: isize) -> Result<Self> {
        let dropped = resolve_axis("squeeze_axis", axis, shape.len())?;
        if shape[dropped] != 1 {
            return Err(Error::shape(format!("squeeze_axis: axis {axis} of shape {shape:?} does not have length 1")));
        }
        Ok(Self::keeping(shape, (0..shape.len()).filter(|&axis| axis != dropped)))
    }

    pub(crate) fn broadcast(operation: &str, shape: &[usize], target: &[usize]) -> Result<Self> {
        let mismatch = || Error::shape(format!("{operation}: shape {shape:?} does not broadcast to {target:?}"));
        let added = target.len().checked_sub(shape.len()).ok_or_else(mismatch)?;
        let source = |(axis, &extent): (usize, &usize)| match extent {
            _ if extent == target[added + axis] => Ok(Source::along(added + axis)),
            1 => Ok(Source::fixed(0)),
            _ => Err(mismatch()),
        };
        let sources = shape.iter().enumerate().map(source).collect::<Result<_>>()?;
        Ok(Self { shape: checked_shape(operation, target, 1)?, sources })
    }

    pub(crate) fn flip(shape: &[usize], axis: isize) -> Result<Self> {
        let axis = resolve_axis("flip", axis, shape.len())?;
        let mut map = Self::identity(shape);
        map.sources[axis] = Source { start: shape[axis].saturating_sub(1), follows: Some((axis, -1)) };
        Ok(map)
    }

    /// Indices `start..start + len` of one axis, which must hold them.
    pub(crate) fn window(shape: &[usize], axis: usize, start: usize, len: usize) -> Self {
        let mut map = Self::identity(shape);
        map.shape[axis] = len;
        map.sources[axis].start = start;
        map
    }

    pub(crate) fn split_at(shape: &[usize], axis: isize, at: usize) -> Result<(Self, Self)> {
        let axis = resolve_axis("split_at", axis, shape.len())?;
        let Some(rest) = shape[axis].checked_sub(at) else {
            return Err(Error::index(format!("split_at: {at} is past the end of axis {axis} of shape {shape:?}")));
        };
        Ok((Self::window(shape, axis, 0, at), Self::window(shape, axis, at, rest)))
    }

    /// The diagonal of the last two axes; a positive `offset` lies above the main one.
    pub(crate) fn diagonal(shape: &[usize], offset: isize) -> Result<Self> {
        let [batch @ .., rows, columns] = shape else {
            return Err(Error::shape(format!("diagonal: shape {shape:?} has fewer than two axes")));
        };
        let (row, column) = if offset < 0 { (offset.unsigned_abs(), 0) } else { (0, offset as usize) };
        let mut map = Self::identity(batch);
        map.shape.push(rows.saturating_sub(row).min(columns.saturating_sub(column)));
        map.sources.extend([row, column].map(|start| Source { start, follows: Some((batch.len(), 1)) }));
        Ok(map)
    }
}
