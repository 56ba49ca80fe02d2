//! Check mode's guard bands: a known pattern on both sides of each allocation.

use super::Memory;
use crate::context::Resource;
use crate::state::Space;
use crate::transfer::Span;
use crate::{Context, Result};

const BAND: usize = 16 << 10;
const PATTERN: u8 = 0xA5;

/// Returns the address between the bands.
#[cold]
pub(super) fn allocate(context: &Context, bytes: usize) -> Result<(Resource, u64)> {
    let (resource, start) = context.allocate(Space::Device, bytes.saturating_add(2 * BAND))?;
    let address = start + BAND as u64;
    // SAFETY: the block has room for both bands.
    unsafe { bands(&resource, address, bytes) }.iter().try_for_each(|band| band.fill(&[PATTERN]))?;
    Ok((resource, address))
}

/// # Safety
///
/// The three came from [`allocate`].
unsafe fn bands(resource: &Resource, address: u64, bytes: usize) -> [Span<'_>; 2] {
    // SAFETY: the caller's promise.
    [address - BAND as u64, address + bytes as u64].map(|start| unsafe { Span::new(resource, start, BAND) })
}

impl Memory {
    /// Says how far outside this memory something wrote, if anything did, and mends the bands.
    pub(crate) fn inspect_bands(&self) -> Result<Option<String>> {
        if !self.is_banded() {
            return Ok(None);
        }
        // SAFETY: banded memory comes from `allocate`.
        let [before, after] = unsafe { bands(self.resource(), self.address(), self.bytes()) };
        let changed = |byte: &u8| *byte != PATTERN;
        let under = before.to_vec::<u8>()?.iter().position(changed);
        let over = after.to_vec::<u8>()?.iter().rposition(changed);
        let damage = match (under, over) {
            (None, None) => return Ok(None),
            (_, Some(last)) => format!("{} bytes past the end", last + 1),
            (Some(first), None) => format!("{} bytes before the start", BAND - first),
        };
        [before, after].iter().try_for_each(|band| band.fill(&[PATTERN]))?;
        Ok(Some(damage))
    }
}
