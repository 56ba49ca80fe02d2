//! The shape of a launch.

mod sealed {
    pub trait Sealed {
        /// Saturates, which leaves the value as far out of any limit as it was.
        fn widen(self) -> i64;
    }
}

/// An integer that can give a grid's or block's extent. A value out of range is refused at launch.
pub trait Extent: Copy + sealed::Sealed {}

macro_rules! extents {
    ($($integer:ty)*) => {$(
        impl Extent for $integer {}

        impl sealed::Sealed for $integer {
            #[inline]
            fn widen(self) -> i64 {
                i64::try_from(self).unwrap_or(i64::MAX)
            }
        }
    )*};
}
extents!(i32 u32 i64 u64 usize);

/// Up to three extents, made from an integer or a tuple of two or three. Missing ones are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "dim3")]
pub struct Dim3(pub(crate) [i64; 3]);

impl<X: Extent> From<X> for Dim3 {
    #[inline]
    fn from(x: X) -> Self {
        Self([x.widen(), 1, 1])
    }
}

impl<X: Extent, Y: Extent> From<(X, Y)> for Dim3 {
    #[inline]
    fn from((x, y): (X, Y)) -> Self {
        Self([x.widen(), y.widen(), 1])
    }
}

impl<X: Extent, Y: Extent, Z: Extent> From<(X, Y, Z)> for Dim3 {
    #[inline]
    fn from((x, y, z): (X, Y, Z)) -> Self {
        Self([x.widen(), y.widen(), z.widen()])
    }
}

/// How many blocks and threads a kernel runs with, and in what manner. It is held against the limits at launch.
///
/// ```
/// use cuda_safe::Launch;
///
/// let tiles = Launch::new((8, 8), (16, 16)).shared_memory(4096);
/// assert_eq!(Launch::for_elements(1000), Launch::new(4, 256));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch {
    pub(super) grid: Dim3,
    pub(super) block: Dim3,
    pub(super) shared_memory: usize,
    pub(super) cluster: Option<Dim3>,
    pub(super) cooperative: bool,
    pub(super) dependent: bool,
    /// It is for no elements: checked like any other, and not run.
    pub(super) empty: bool,
}

impl Launch {
    /// `grid` blocks of `block` threads each.
    #[inline]
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        let (grid, block) = (grid.into(), block.into());
        Self { grid, block, shared_memory: 0, cluster: None, cooperative: false, dependent: false, empty: false }
    }

    /// At least one thread for each of `count` elements, in blocks of 256. The kernel must check its index. For
    /// no elements, the arguments are checked and the kernel does not run.
    #[inline]
    pub fn for_elements(count: usize) -> Self {
        Self { empty: count == 0, ..Self::new(count.div_ceil(256).max(1), 256) }
    }

    /// Gives each block this many bytes of `extern __shared__` memory. More than 48 KiB needs no further step.
    #[inline]
    #[doc(alias = "shared")]
    pub fn shared_memory(self, bytes: usize) -> Self {
        Self { shared_memory: bytes, ..self }
    }

    /// Runs all blocks at once, so that the kernel may synchronise its whole grid.
    #[doc(alias = "cuLaunchCooperativeKernel")]
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Groups the blocks into clusters of this shape, which must divide the grid. Needs compute capability 9.0.
    pub fn cluster(self, blocks: impl Into<Dim3>) -> Self {
        Self { cluster: Some(blocks.into()), ..self }
    }

    /// Lets the kernel start while the one before it on the stream is ending. Ignored where the device cannot.
    ///
    /// # Safety
    ///
    /// Compiled for compute capability 9.0 or later, the kernel runs `griddepcontrol.wait` before it touches global memory.
    #[inline]
    #[doc(alias = "programmatic_stream_serialization")]
    pub unsafe fn dependent(self) -> Self {
        Self { dependent: true, ..self }
    }

    #[inline]
    pub(crate) fn independent(self) -> Self {
        Self { dependent: false, ..self }
    }
}
