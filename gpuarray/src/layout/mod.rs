//! Where an array's elements lie in its memory. Pure arithmetic: nothing here touches a device.

mod reindex;
mod shape;
mod slice;
#[cfg(test)]
mod tests;

pub(crate) use reindex::{Reindex, Source};
pub use shape::MAX_RANK;
pub(crate) use shape::{
    Shape, broadcast_shapes, checked_reshape, checked_shape, copied, count, resolve_axes, resolve_axis,
};
pub use slice::{Index, NewAxis};

use smallvec::{SmallVec, smallvec};

pub(crate) type Strides = SmallVec<[isize; 4]>;

/// The order in which a dense array's elements lie in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// The last axis is contiguous, as in C.
    #[default]
    #[doc(alias = "C")]
    RowMajor,
    /// The first axis is contiguous, as in Fortran and cuBLAS.
    #[doc(alias = "F")]
    ColumnMajor,
}

/// Maps index `i` to element `offset + sum(i[k] * strides[k])`.
///
/// Kernels stay in bounds because of two invariants:
/// 1. The shape passed [`checked_shape`], so no product of extents or strides overflows.
/// 2. Every index inside the shape maps into the memory. [`Layout::dense`] starts so, and every other constructor
///    maps its indices to indices of the layout that it starts from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) strides: Strides,
    pub(crate) offset: isize,
}

impl Layout {
    #[inline]
    pub(crate) fn dense(shape: &[usize], order: Order) -> Self {
        let mut strides = match shape.len() {
            rank @ ..=4 => Strides::from_buf_and_len([0; 4], rank),
            rank => smallvec![0; rank],
        };
        let mut step = 1;
        for k in 0..shape.len() {
            let axis = if order == Order::RowMajor { shape.len() - 1 - k } else { k };
            strides[axis] = step;
            step *= shape[axis].max(1) as isize;
        }
        Self { shape: copied(shape), strides, offset: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        count(&self.shape)
    }

    /// Whether the elements follow one another in `order`, starting at the offset.
    pub(crate) fn is_dense(&self, order: Order) -> bool {
        let dense = Self::dense(&self.shape, order);
        self.len() == 0 || (0..self.shape.len()).all(|k| self.shape[k] == 1 || self.strides[k] == dense.strides[k])
    }

    pub(crate) fn reindexed(&self, map: &Reindex) -> Self {
        let mut strides: Strides = smallvec![0; map.shape.len()];
        let mut offset = self.offset;
        // An empty view may start past the end, so it keeps the old offset.
        if count(&map.shape) > 0 {
            for (source, stride) in map.sources.iter().zip(&self.strides) {
                offset += source.start as isize * stride;
                if let Some((axis, step)) = source.follows {
                    strides[axis] += step * stride;
                }
            }
        }
        Self { shape: map.shape.clone(), strides, offset }
    }

    /// The same elements in row-major order under another shape of equal size, if strides can express that.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut layout = Self { offset: self.offset, ..Self::dense(shape, Order::RowMajor) };
        if self.len() == 0 {
            return Some(layout);
        }
        let mut old = self.shape.iter().zip(&self.strides).rev().filter(|&(&extent, _)| extent != 1);
        // The run of evenly spaced elements that the next new axes divide up.
        let (mut left, mut step) = (1, 1);
        for (stride, &extent) in layout.strides.iter_mut().zip(shape).rev() {
            while left % extent != 0 {
                let (&old_extent, &old_stride) = old.next()?;
                if left == 1 {
                    step = old_stride;
                } else if step.checked_mul(left as isize) != Some(old_stride) {
                    return None;
                }
                left *= old_extent;
            }
            *stride = step;
            left /= extent;
            step = if left > 1 { step * extent as isize } else { step };
        }
        Some(layout)
    }

    /// The same bytes as elements of another size. Unless the sizes are equal, the last axis must be contiguous,
    /// and grows or shrinks.
    pub(crate) fn resized(&self, from: usize, to: usize) -> Option<Self> {
        if from == to {
            return Some(self.clone());
        }
        let convert = |elements: isize| {
            let bytes = elements.checked_mul(from as isize)?;
            (bytes.checked_rem(to as isize)? == 0).then(|| bytes / to as isize)
        };
        let last = self.shape.len().checked_sub(1)?;
        let mut shape = self.shape.clone();
        shape[last] = convert(shape[last] as isize)? as usize;
        let mut layout = Self::dense(&checked_shape("", &shape, to).ok()?, Order::RowMajor);
        if layout.len() == 0 {
            return Some(layout);
        }
        if self.shape[last] > 1 && self.strides[last] != 1 {
            return None;
        }
        layout.offset = convert(self.offset)?;
        for axis in (0..last).filter(|&axis| shape[axis] > 1) {
            layout.strides[axis] = convert(self.strides[axis])?;
        }
        Some(layout)
    }

    /// One of the two halves of each element: 0 for the real parts of complex numbers, 1 for the imaginary.
    pub(crate) fn halves(&self, half: isize) -> Self {
        let strides = self.strides.iter().map(|stride| 2 * stride).collect();
        let offset = 2 * self.offset + if self.len() > 0 { half } else { 0 };
        Self { shape: self.shape.clone(), strides, offset }
    }
}
