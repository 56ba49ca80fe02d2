//! One buffer behind several arguments.

use super::{ArgList, Args};
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Element, Result};
use std::ops::RangeBounds;

/// An exclusive borrow that can be passed more than once, for a kernel whose input and output are the same memory.
///
/// The kernel may write through each copy. Such parameters must not be `__restrict__`.
///
/// ```
/// use cuda_safe::{DeviceBuffer, Launch, SourceModule};
///
/// let module = SourceModule::new("__global__ void twice(int *y, const int *x) { y[threadIdx.x] = 2 * x[threadIdx.x]; }")?;
/// let mut buffer = DeviceBuffer::from_slice(&[1, 2, 3])?;
/// let both = buffer.aliased();
/// // SAFETY: each of three threads reads its element and then writes it.
/// unsafe { module.kernel("twice")?.launch(&Launch::new(1, 3), (both, both)) }?;
/// assert_eq!(buffer.to_vec()?, [2, 4, 6]);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias = "in_place")]
pub struct Aliased<'a, T>(DeviceSlice<'a, T>);

impl<T: Element> Aliased<'_, T> {
    /// A part of it, which may overlap other parts. A range out of bounds is an [`Error::Index`](crate::Error::Index).
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }
}

impl<T: Element> Args for Aliased<'_, T> {
    #[inline]
    fn append<'a>(self, list: &mut ArgList<'a>)
    where
        Self: 'a,
    {
        list.push(DeviceSliceMut::exclusive(self.0));
    }
}

impl<'a, T: Element> DeviceSliceMut<'a, T> {
    /// This slice, for several arguments of one launch.
    pub fn aliased(self) -> Aliased<'a, T> {
        Aliased(self.into_slice())
    }
}

impl<T: Element> DeviceBuffer<T> {
    /// This buffer, for several arguments of one launch.
    pub fn aliased(&mut self) -> Aliased<'_, T> {
        self.as_mut_slice().aliased()
    }
}
