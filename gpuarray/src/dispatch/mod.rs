//! Work for a device, described with no device at hand: kernel launches on memory that is named, not yet allocated.

mod arguments;
mod callout;
mod facts;
mod failure;
mod matrix_failure;
mod summary;

pub(crate) use arguments::{Arguments, Patch};
pub(crate) use callout::{Callee, Callout, Located};
pub(crate) use facts::{DeviceFacts, PACK_BYTES, WARP};
pub(crate) use failure::Failure;
pub(crate) use matrix_failure::matrix_operation;
pub(crate) use summary::Summary;

/// A piece of device memory that a plan works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// The storage of one of the arrays in the expression, from the first element that the expression names.
    Input(usize),
    /// Memory that the plan allocates: a result or a temporary. It starts at a multiple of 256 bytes.
    Fresh(usize),
    /// Where kernels report a bad index, or another [`Failure`].
    IndexFlag,
}

/// An address in bytes from the start of a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pointer {
    pub(crate) place: Place,
    pub(crate) offset: i64,
}

impl From<Place> for Pointer {
    fn from(place: Place) -> Self {
        Self { place, offset: 0 }
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub(crate) grid: [usize; 2],
    pub(crate) block: [usize; 2],
}

impl Geometry {
    pub(crate) fn linear(blocks: usize, threads: usize) -> Self {
        Self { grid: [blocks, 1], block: [threads, 1] }
    }

    pub(crate) fn blocks(&self) -> usize {
        self.grid[0] * self.grid[1]
    }
}

/// One kernel launch.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    /// The `extern "C"` kernel. It takes one `Params` by value and calls `begin()` before it touches memory.
    pub(crate) entry: &'static str,
    /// All of its CUDA C.
    pub(crate) source: String,
    pub(crate) geometry: Geometry,
    pub(crate) arguments: Arguments,
}
