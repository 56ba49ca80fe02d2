//! Padded rows, and copies of rectangles and boxes.

use super::{DeviceBuffer, DeviceSlice, DeviceSliceMut, same_length, stands_for_slice};
use crate::element::bytes_of;
use crate::error::call;
use crate::{Context, Element, Error, Result};
use cuda_sys::*;

/// What `cuMemAllocPitch` aligns rows to, and enough for a texture.
const ROW_ALIGNMENT: usize = 512;

/// How a slice is cut into rows and planes, and where in it a rectangle or box starts. All counts are in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub(crate) row_pitch: usize,
    plane_rows: Option<usize>,
    origin: [usize; 3],
}

impl Placement {
    /// One plane, whose rows start `pitch` elements apart.
    pub fn rows(pitch: usize) -> Self {
        Self { row_pitch: pitch, plane_rows: None, origin: [0; 3] }
    }

    /// Planes of `rows` rows each, which start `pitch` elements apart.
    pub fn planes(pitch: usize, rows: usize) -> Self {
        Self { plane_rows: Some(rows), ..Self::rows(pitch) }
    }

    /// The same layout, starting at column `x` of row `y` in plane `z`.
    pub fn at(self, x: usize, y: usize, z: usize) -> Self {
        Self { origin: [x, y, z], ..self }
    }

    /// The first element and the rows in a plane, if a box that is not empty lies within `len` elements.
    pub(crate) fn locate(&self, extent: [usize; 3], len: usize) -> Result<(usize, usize)> {
        let fit = || {
            let [x, y, z] = [0, 1, 2].map(|axis| self.origin[axis].checked_add(extent[axis] - 1));
            let rows = self.plane_rows.or(y?.checked_add(1).filter(|_| z == Some(0)))?;
            let index = |[x, y, z]: [usize; 3]| {
                z.checked_mul(rows)?.checked_add(y)?.checked_mul(self.row_pitch)?.checked_add(x)
            };
            (x? < self.row_pitch && y? < rows && index([x?, y?, z?])? < len).then_some((index(self.origin)?, rows))
        };
        fit().ok_or_else(|| Error::index(format!("a box of {extent:?} at {self:?} is not within {len} elements")))
    }
}

impl<T: Element> DeviceSliceMut<'_, T> {
    /// Starts a copy of a box of `[width, height, depth]` elements, from a device, pinned or managed buffer of the same
    /// context. A rectangle has depth 1.
    ///
    /// ```
    /// use cuda_safe::{DeviceBuffer, Placement};
    ///
    /// let matrix = DeviceBuffer::from_slice(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
    /// let mut corner = DeviceBuffer::zeros(4)?;
    /// corner.as_mut_slice().copy_box_from(Placement::rows(2), &matrix, Placement::rows(3).at(1, 1, 0), [2, 2, 1])?;
    /// assert_eq!(corner.to_vec()?, [5, 6, 8, 9]);
    /// # Ok::<(), cuda_safe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Index`] if the box does not lie within both slices, or passes the end of a row or a plane.
    #[doc(alias = "Memcpy2D", alias = "Memcpy3D", alias = "cuMemcpy2D", alias = "cuMemcpy3D")]
    pub fn copy_box_from<'s>(
        &mut self,
        to: Placement,
        source: impl Into<DeviceSlice<'s, T>>,
        from: Placement,
        extent: [usize; 3],
    ) -> Result<()> {
        let (destination, source, size) = (self.as_slice(), source.into(), size_of::<T>());
        if extent.contains(&0) {
            return destination.context().usable();
        }
        let (to_start, to_rows) = to.locate(extent, destination.len())?;
        let (from_start, from_rows) = from.locate(extent, source.len())?;
        destination.memory().overwritten(0, Some(source.memory()))?;
        let copy = CUDA_MEMCPY3D {
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcDevice: source.device_ptr().address() + (from_start * size) as u64,
            srcPitch: bytes_of::<T>(from.row_pitch)?,
            srcHeight: from_rows,
            dstMemoryType: CU_MEMORYTYPE_UNIFIED,
            dstDevice: destination.device_ptr().address() + (to_start * size) as u64,
            dstPitch: bytes_of::<T>(to.row_pitch)?,
            dstHeight: to_rows,
            WidthInBytes: extent[0] * size,
            Height: extent[1],
            Depth: extent[2],
            ..Default::default()
        };
        let mut queue = destination.context().queue()?;
        queue.read(source.memory().resource())?;
        queue.write(destination.memory().resource())?;
        // SAFETY: both boxes are inside their slices, which are now stamped (invariant 2).
        unsafe { call!(queue, cuMemcpy3DAsync(&copy, queue.stream())) }
    }
}

/// A 2-D or 3-D buffer whose rows are padded so that each starts at a multiple of 512 bytes.
///
/// A kernel gets it as a pointer, and finds an element at `(z * height + y) * pitch + x`.
#[doc(alias = "mem_alloc_pitch", alias = "cuMemAllocPitch")]
pub struct PitchedBuffer<T> {
    buffer: DeviceBuffer<T>,
    extent: [usize; 3],
    pitch: usize,
}

impl<T: Element> PitchedBuffer<T> {
    /// A zeroed buffer of `[width, height, depth]` elements. An image has depth 1.
    pub fn zeros(extent: [usize; 3]) -> Result<Self> {
        let step = (ROW_ALIGNMENT >> bytes_of::<T>(1)?.trailing_zeros().min(ROW_ALIGNMENT.ilog2())).max(1);
        let pitch = extent[0].checked_next_multiple_of(step);
        let len = pitch.and_then(|pitch| pitch.checked_mul(extent[1])?.checked_mul(extent[2]));
        let (pitch, len) =
            pitch.zip(len).ok_or_else(|| Error::argument(format!("the size of {extent:?} overflows")))?;
        Ok(Self { buffer: DeviceBuffer::zeros(len)?, extent, pitch })
    }

    /// A copy of `values`, whose rows are not padded.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is one value for each element of `extent`.
    pub fn from_slice(extent: [usize; 3], values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeros(extent)?;
        same_length(extent.iter().product(), values.len())?;
        let (placement, dense) = (buffer.placement(), DeviceBuffer::from_slice(values)?);
        buffer.as_mut_slice().copy_box_from(placement, &dense, Placement::planes(extent[0], extent[1]), extent)?;
        Ok(buffer)
    }

    /// Waits for the elements and copies them to the host, without the padding.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut dense = DeviceBuffer::uninit_in(self.context(), self.extent.iter().product())?;
        let placement = Placement::planes(self.extent[0], self.extent[1]);
        dense.as_mut_slice().copy_box_from(placement, self, self.placement(), self.extent)?;
        dense.to_vec()
    }

    /// The context that the buffer belongs to.
    pub fn context(&self) -> &Context {
        self.buffer.context()
    }

    /// Width, height and depth.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// Elements from the start of one row to the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// The layout, for [`copy_box_from`](DeviceSliceMut::copy_box_from).
    pub fn placement(&self) -> Placement {
        Placement::planes(self.pitch, self.extent[1])
    }

    /// All elements with the padding, for reading.
    pub fn as_slice(&self) -> DeviceSlice<'_, T> {
        self.buffer.as_slice()
    }

    /// All elements with the padding, for writing.
    pub fn as_mut_slice(&mut self) -> DeviceSliceMut<'_, T> {
        self.buffer.as_mut_slice()
    }
}

stands_for_slice!(PitchedBuffer);
