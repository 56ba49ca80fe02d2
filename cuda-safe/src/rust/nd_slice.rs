//! Slices with several axes.

use crate::{Error, Result};
use std::ops::{Index, IndexMut};

/// A parameter of device code that reads an array of `N` axes and any strides, as `a[[row, column]]`.
///
/// Each index is checked against its own axis. At a launch it takes an array or a view of `gpuarray`, or a
/// [`Shaped`](crate::Shaped) buffer. On the host, [`new`](Self::new) makes one to call a `#[device]` function with.
///
/// ```
/// let table = cuda_safe::NdSlice::new(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// assert_eq!((table[[1, 0]], table.shape()), (4, [2, 3]));
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NdSlice<'a, T, const N: usize> {
    elements: &'a [T],
    shape: [usize; N],
}

/// An [`NdSlice`] that can be written.
#[derive(Debug)]
pub struct NdSliceMut<'a, T, const N: usize> {
    elements: &'a mut [T],
    shape: [usize; N],
}

/// Fails unless an array of `shape` has `len` elements.
pub(super) fn require_len(shape: &[usize], len: usize) -> Result<()> {
    match shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent)) == Some(len) {
        true => Ok(()),
        false => Err(Error::shape(format!("{len} elements do not have the shape {shape:?}"))),
    }
}

#[track_caller]
fn position<const N: usize>(shape: [usize; N], index: [usize; N]) -> usize {
    assert!((0..N).all(|axis| index[axis] < shape[axis]), "index {index:?} is out of range for shape {shape:?}");
    (0..N).fold(0, |position, axis| position * shape[axis] + index[axis])
}

macro_rules! common {
    ($name:ident, $elements:ty) => {
        impl<'a, T, const N: usize> $name<'a, T, N> {
            /// Elements in row-major order. A shape with another number of them is an [`Error::Shape`].
            pub fn new(elements: $elements, shape: [usize; N]) -> Result<Self> {
                require_len(&shape, elements.len()).map(|()| Self { elements, shape })
            }

            /// The length of each axis.
            pub fn shape(&self) -> [usize; N] {
                self.shape
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.elements.len()
            }

            /// Whether an axis has length 0.
            pub fn is_empty(&self) -> bool {
                self.elements.is_empty()
            }
        }

        impl<T, const N: usize> Index<[usize; N]> for $name<'_, T, N> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: [usize; N]) -> &T {
                &self.elements[position(self.shape, index)]
            }
        }
    };
}
common!(NdSlice, &'a [T]);
common!(NdSliceMut, &'a mut [T]);

impl<T, const N: usize> IndexMut<[usize; N]> for NdSliceMut<'_, T, N> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        &mut self.elements[position(self.shape, index)]
    }
}
