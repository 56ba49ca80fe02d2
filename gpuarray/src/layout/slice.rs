//! The `s![]` syntax, and what it selects.

use super::{Reindex, Shape, Source, checked_shape, resolve_axis};
use crate::{Error, Result};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// In [`s!`](crate::s), adds an axis of length 1.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "newaxis")]
pub struct NewAxis;

/// One entry of [`s!`](crate::s): an integer, a range with a step, [`NewAxis`] or an ellipsis.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    pick: Pick,
    step: isize,
}

#[derive(Clone, Copy, Debug)]
enum Pick {
    One(i128),
    Range { start: i128, end: End },
    NewAxis,
    Ellipsis,
}

#[derive(Clone, Copy, Debug)]
enum End {
    Open,
    Before(i128),
    Through(i128),
}

impl Index {
    /// `...`: the whole of every axis that the other entries leave.
    pub const ELLIPSIS: Self = Self { pick: Pick::Ellipsis, step: 1 };

    /// Takes every `step`th index of a range; from its last index backwards if `step` is negative.
    #[must_use]
    pub fn step(self, step: isize) -> Self {
        Self { step, ..self }
    }

    fn new(pick: Pick) -> Self {
        Self { pick, step: 1 }
    }

    fn range(start: i128, end: End) -> Self {
        Self::new(Pick::Range { start, end })
    }
}

impl From<NewAxis> for Index {
    fn from(_: NewAxis) -> Self {
        Self::new(Pick::NewAxis)
    }
}

impl From<RangeFull> for Index {
    fn from(_: RangeFull) -> Self {
        Self::range(0, End::Open)
    }
}

macro_rules! index_from {
    ($($int:ty),*) => {$(
        index_from!($int => |i| Self::new(Pick::One(i as i128)));
        index_from!(Range<$int> => |r| Self::range(r.start as i128, End::Before(r.end as i128)));
        index_from!(RangeFrom<$int> => |r| Self::range(r.start as i128, End::Open));
        index_from!(RangeTo<$int> => |r| Self::range(0, End::Before(r.end as i128)));
        index_from!(RangeInclusive<$int> => |r| Self::range(*r.start() as i128, End::Through(*r.end() as i128)));
        index_from!(RangeToInclusive<$int> => |r| Self::range(0, End::Through(r.end as i128)));
    )*};
    ($from:ty => |$value:ident| $index:expr) => {
        impl From<$from> for Index {
            fn from($value: $from) -> Self {
                $index
            }
        }
    };
}
index_from!(i32, i64, isize, usize);

/// Says which part of an array to take: one entry for each leading axis.
///
/// | entry | takes |
/// | --- | --- |
/// | `2`, `-1` | one index, and drops the axis; negative numbers count from the end |
/// | `..`, `1..`, `..-1`, `1..=3` | a range |
/// | `..;2` | every second index of the range |
/// | `1..4;-1` | the range backwards: 3, 2, 1 |
/// | `NewAxis` | adds an axis of length 1 |
/// | `...` | as many `..` as it takes for the entries after it to be for the last axes |
///
/// A bound outside the axis is an error.
///
/// ```
/// use gpuarray::prelude::*;
/// let m = GpuArray::from_shape_slice([2, 3], &[0, 1, 2, 3, 4, 5])?;
/// assert_eq!(m.slice(s![-1, ..;-2])?.to_vec()?, [5, 3]);
/// assert_eq!(m.slice(s![..., 0])?.to_vec()?, [0, 3]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    // One entry at a time, since `...` is no expression.
    (@[$($done:tt)*]) => { [$($done)*] };
    (@[$($done:tt)*] ... $(, $($rest:tt)*)?) => { $crate::s!(@[$($done)* $crate::Index::ELLIPSIS,] $($($rest)*)?) };
    (@[$($done:tt)*] $index:expr $(; $step:expr)? $(, $($rest:tt)*)?) => {
        $crate::s!(@[$($done)* {
            #[allow(clippy::reversed_empty_ranges)]
            let index = $crate::Index::from($index);
            index $(.step($step))?
        },] $($($rest)*)?)
    };
    (@$($rest:tt)*) => { ::core::compile_error!("`s![]` takes entries such as `1`, `2..`, `..;2` or `...`, with commas between") };
    ($($entries:tt)*) => { $crate::s!(@[] $($entries)*) };
}

impl Reindex {
    pub(crate) fn slice(shape: &[usize], indices: &[Index]) -> Result<Self> {
        let named = indices.iter().filter(|index| !matches!(index.pick, Pick::NewAxis | Pick::Ellipsis)).count();
        let Some(unnamed) = shape.len().checked_sub(named) else {
            return Err(Error::shape(format!("slice: {named} indices are too many for shape {shape:?}")));
        };
        let mut map = Self { shape: Shape::new(), sources: Default::default() };
        let (before, after) =
            match indices.iter().position(|index| matches!(index.pick, Pick::Ellipsis) && index.step == 1) {
                Some(ellipsis) => (&indices[..ellipsis], &indices[ellipsis + 1..]),
                None => (indices, &[][..]),
            };
        let whole = Index::from(..);
        for &Index { pick, step } in before.iter().chain(std::iter::repeat_n(&whole, unnamed)).chain(after) {
            let axis = map.sources.len();
            // `past` is 1 for a bound, which may lie one past the last index.
            let resolve = |index: i128, past: i128| {
                let extent = shape[axis] as i128;
                let resolved = if index < 0 { index + extent } else { index };
                (0..extent + past).contains(&resolved).then_some(resolved as usize).ok_or_else(|| {
                    Error::index(format!("slice: index {index} is out of range for axis {axis} of shape {shape:?}"))
                })
            };
            match pick {
                Pick::NewAxis if step == 1 => map.shape.push(1),
                Pick::One(index) if step == 1 => map.sources.push(Source::fixed(resolve(index, 0)?)),
                Pick::Range { start, end } if step != 0 => {
                    let start = resolve(start, 1)?;
                    let end = match end {
                        End::Open => shape[axis],
                        End::Before(end) => resolve(end, 1)?,
                        End::Through(last) => resolve(last, 0)? + 1,
                    };
                    let len = end.saturating_sub(start).div_ceil(step.unsigned_abs());
                    let start = if step < 0 { end.saturating_sub(1) } else { start };
                    // A step that is never taken may be too large to multiply by a stride.
                    let step = if len > 1 { step } else { 1 };
                    map.sources.push(Source { start, follows: Some((map.shape.len(), step)) });
                    map.shape.push(len);
                }
                Pick::Range { .. } => return Err(Error::argument(format!("slice: the step of axis {axis} is 0"))),
                Pick::Ellipsis if step == 1 => return Err(Error::argument("slice: there can be only one `...`")),
                _ => return Err(Error::argument(format!("slice: only a range can have a step, here {step}"))),
            }
        }
        checked_shape("slice", &map.shape, 1)?;
        Ok(map)
    }

    pub(crate) fn slice_axis(shape: &[usize], axis: isize, index: Index) -> Result<Self> {
        let mut indices = vec![Index::from(..); resolve_axis("slice_axis", axis, shape.len())?];
        indices.push(index);
        Self::slice(shape, &indices)
    }
}
