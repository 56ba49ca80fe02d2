//! Copies and fills as work: boxes of rows, checked against the memory that they lie in.

use super::region::{Kind, Region};
use super::state::State;
use super::{Result, valid};
use crate::emulator::ffi::Null;
use cuda_sys::*;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// In bytes.
    pub(super) width: usize,
    pub(super) rows: usize,
    pub(super) slices: usize,
}

/// One end of a copy, as the caller describes it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) memory: CUmemorytype,
    pub(super) address: usize,
    pub(super) row_pitch: usize,
    pub(super) slice_pitch: usize,
}

/// A place that has been checked. Pageable memory has no region, and the caller vouches for it.
pub(super) struct Side {
    pub(super) place: Place,
    pub(super) region: Option<Arc<Region>>,
    /// Holds the bytes, if they were copied out of pageable memory.
    _staged: Vec<u8>,
}

pub(super) struct Transfer {
    pub(super) to: Side,
    pub(super) from: Side,
    pub(super) extent: Extent,
}

pub(super) struct Fill {
    pub(super) to: Side,
    pub(super) extent: Extent,
    /// One element.
    pub(super) pattern: Vec<u8>,
}

impl Extent {
    pub(super) fn line(width: usize) -> Self {
        Self { width, rows: 1, slices: 1 }
    }

    pub(super) fn bytes(self) -> usize {
        self.width.saturating_mul(self.rows).saturating_mul(self.slices)
    }

    fn for_each_row(self, mut visit: impl FnMut(usize, usize)) {
        (0..self.slices).for_each(|slice| (0..self.rows).for_each(|row| visit(slice, row)));
    }
}

impl Place {
    pub(super) fn line(memory: CUmemorytype, address: usize) -> Self {
        Self { memory, address, row_pitch: 0, slice_pitch: 0 }
    }

    fn row(&self, slice: usize, row: usize) -> *mut u8 {
        (self.address + slice * self.slice_pitch + row * self.row_pitch) as *mut u8
    }

    /// `extent` must not be empty.
    pub(super) fn check(self, state: &State, extent: Extent, is_written: bool) -> Result<Side> {
        valid(self.address != 0 && (extent.rows == 1 || self.row_pitch >= extent.width))?;
        let slice = (extent.rows - 1).saturating_mul(self.row_pitch).saturating_add(extent.width);
        valid(extent.slices == 1 || self.slice_pitch >= slice)?;
        let span = (extent.slices - 1).saturating_mul(self.slice_pitch).saturating_add(slice);
        let end = self.address.checked_add(span).ok_or(Null)?;

        let region = state.region_at(self.address);
        valid(region.is_none_or(|region| end <= region.end()))?;
        match (self.memory, region.map(|region| region.kind)) {
            (_, Some(Kind::Variable { is_writable: false })) if is_written => Err(CUDA_ERROR_INVALID_VALUE),
            (CU_MEMORYTYPE_HOST, Some(Kind::Device | Kind::Variable { .. })) => Err(CUDA_ERROR_INVALID_VALUE),
            (CU_MEMORYTYPE_HOST | CU_MEMORYTYPE_UNIFIED, _) | (CU_MEMORYTYPE_DEVICE, Some(_)) => {
                Ok(Side { place: self, region: region.cloned(), _staged: Vec::new() })
            }
            _ => Err(CUDA_ERROR_INVALID_VALUE),
        }
    }
}

impl Side {
    pub(super) fn is_on_host(&self) -> bool {
        self.region.as_ref().is_none_or(|region| region.kind.is_on_host() || region.kind == Kind::Managed)
    }

    pub(super) fn is_live(&self, state: &State) -> bool {
        self.region.as_ref().is_none_or(|own| state.regions.get(&own.start).is_some_and(|known| known.id == own.id))
    }
}

impl Transfer {
    pub(super) fn execute(&self) {
        copy(self.to.place, self.from.place, self.extent);
    }

    /// Reads the source now, so that the caller may reuse it.
    pub(super) fn stage(&mut self) {
        let Extent { width, rows, .. } = self.extent;
        let mut bytes = vec![0u8; self.extent.bytes()];
        let address = bytes.as_mut_ptr() as usize;
        let place = Place { address, row_pitch: width, slice_pitch: width * rows, ..self.from.place };
        copy(place, self.from.place, self.extent);
        self.from = Side { place, region: None, _staged: bytes };
    }
}

fn copy(to: Place, from: Place, extent: Extent) {
    // SAFETY: each row lies in a region that the work keeps alive, or in host memory that the caller vouches for.
    extent.for_each_row(|slice, row| unsafe { to.row(slice, row).copy_from(from.row(slice, row), extent.width) });
}

impl Fill {
    pub(super) fn execute(&self) {
        let (pattern, width) = (&self.pattern, self.extent.width);
        let is_uniform = pattern.iter().all(|&byte| byte == pattern[0]);
        self.extent.for_each_row(|slice, row| {
            let start = self.to.place.row(slice, row);
            // SAFETY: the row lies in a region that the work keeps alive, and holds a whole number of elements.
            unsafe {
                if is_uniform {
                    return start.write_bytes(pattern[0], width);
                }
                start.copy_from(pattern.as_ptr(), pattern.len());
                let mut filled = pattern.len();
                while filled < width {
                    let more = filled.min(width - filled).min(1 << 16);
                    start.add(filled).copy_from(start, more);
                    filled += more;
                }
            }
        });
    }
}
