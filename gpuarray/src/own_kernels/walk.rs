//! How `i` finds an element of each array. Pure arithmetic.

use crate::layout::{Layout, Shape, Strides, count};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// The axes of a call after merging those that every array walks as one.
pub(super) struct Walk {
    pub(super) extents: Shape,
    /// For each parameter, a stride for each extent, or `None` where a plain pointer or value does.
    pub(super) strides: SmallVec<[Option<Strides>; 8]>,
}

/// All about a walk that is built into a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Variant {
    pub(super) strided: SmallVec<[bool; 16]>,
    pub(super) rank: usize,
    /// Finding an element takes 64-bit division.
    pub(super) wide: bool,
}

impl Variant {
    /// Every array is contiguous.
    pub(super) fn dense(parameters: usize) -> Self {
        Self { strided: SmallVec::from_elem(false, parameters), rank: 1, wide: false }
    }
}

impl Walk {
    /// Each of `layouts` broadcasts to `shape`. Axes are walked in the order of `leader`'s memory, or else row-major.
    pub(super) fn new(shape: &[usize], layouts: &[Option<&Layout>], leader: Option<&Layout>) -> Self {
        let stride = |layout: &Layout, axis: usize| match (axis + layout.shape.len()).checked_sub(shape.len()) {
            Some(own) if layout.shape[own] > 1 => layout.strides[own],
            _ => 0,
        };
        let is_empty = count(shape) == 0;
        let mut axes: Shape = (0..shape.len()).filter(|&axis| shape[axis] > 1 && !is_empty).collect();
        if let Some(leader) = leader {
            axes.sort_by_key(|&axis| Reverse(stride(leader, axis).unsigned_abs()));
        }
        // Each run of merged axes is known by its last.
        let (mut extents, mut runs) = (Shape::new(), Shape::new());
        for axis in axes {
            let continues = |outer: usize| {
                let span = |layout| stride(layout, axis).checked_mul(shape[axis] as isize);
                layouts.iter().flatten().all(|&layout| span(layout) == Some(stride(layout, outer)))
            };
            let outer_extent =
                runs.last().is_some_and(|&outer| continues(outer)).then(|| runs.pop().and(extents.pop()));
            extents.push(outer_extent.flatten().unwrap_or(1) * shape[axis]);
            runs.push(axis);
        }
        let dense = Layout::dense(&extents, crate::Order::RowMajor).strides;
        let strides_of = |layout| runs.iter().map(|&axis| stride(layout, axis)).collect::<Strides>();
        let strides = layouts.iter().map(|layout| layout.map(strides_of).filter(|strides| *strides != dense)).collect();
        Self { extents, strides }
    }

    pub(super) fn variant(&self) -> Variant {
        let rank = self.extents.len().max(1);
        let wide = rank > 1 && count(&self.extents) > i32::MAX as usize;
        Variant { strided: self.strides.iter().map(Option::is_some).collect(), rank, wide }
    }

    /// The bytes of an `Axis` of `space.cuh` for each axis of the variant.
    pub(super) fn axes(&self, wide: bool) -> impl Iterator<Item = u8> {
        let bits = if wide { 64 } else { 32 };
        let extents = if self.extents.len() > 1 { &self.extents[..] } else { &[1] };
        extents.iter().flat_map(move |&extent| {
            let shift = extent.next_power_of_two().ilog2();
            let magic = (((1u128 << shift) - extent as u128) << bits) / extent as u128 + 1;
            [extent as u64, magic as u64, shift.into()]
                .into_iter()
                .flat_map(move |n| n.to_le_bytes().into_iter().take(bits / 8))
        })
    }
}
