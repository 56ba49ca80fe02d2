//! Memory straight from the kernel, in which whatever has not been opened faults.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A multiple of every page size, and the width of a guard.
pub(in crate::emulator) const GUARD: usize = 64 << 10;

pub(in crate::emulator) struct Mapping {
    start: usize,
    bytes: usize,
}

/// Mappings lie 16 GiB apart, in a stretch that the system leaves empty, and an address comes back only after
/// thousands of others. So a wild index or a stale pointer faults, and hits neither a neighbour nor the host's data.
fn lonely_address() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    (1 << 44) + ((COUNT.fetch_add(1, Relaxed) % 4096) << 34)
}

impl Mapping {
    pub(in crate::emulator) fn reserve(bytes: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the address is only a hint, so the new mapping touches nothing that exists.
        let start = unsafe { libc::mmap(lonely_address() as *mut _, bytes, libc::PROT_NONE, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Self { start: start as usize, bytes })
    }

    /// Makes whole pages readable and writable, and gives their addresses.
    pub(in crate::emulator) fn open(&self, offsets: Range<usize>) -> Option<Range<usize>> {
        assert!(offsets.end <= self.bytes);
        let start = self.start + offsets.start;
        // SAFETY: the range lies in this mapping.
        let status = unsafe { libc::mprotect(start as *mut _, offsets.len(), libc::PROT_READ | libc::PROT_WRITE) };
        (status == 0).then_some(start..start + offsets.len())
    }

    /// At least `bytes` of memory between two guards. Gives the address at which the second guard begins.
    pub(in crate::emulator) fn guarded(bytes: usize) -> Option<(Self, usize)> {
        const HUGE_PAGE: usize = 2 << 20;
        // SAFETY: asks for a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let bytes = bytes.checked_next_multiple_of(page)?;
        let mapping = Self::reserve(bytes.checked_add(2 * GUARD)?)?;
        let open = mapping.open(GUARD..GUARD + bytes)?;
        if bytes >= 2 * HUGE_PAGE {
            // SAFETY: the advice changes no contents, and the range lies in the mapping.
            unsafe { libc::madvise(open.start as *mut _, bytes, libc::MADV_HUGEPAGE) };
        }
        Some((mapping, open.end))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whoever uses it keeps this value alive.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}
