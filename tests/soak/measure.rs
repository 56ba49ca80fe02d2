//! This process's memory, on the host and on the device.

use crate::MIB;
use cuda_safe::{Context, Result, raw::Memory};
use std::alloc::{GlobalAlloc, Layout, System};
use std::fmt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Counting(AtomicUsize);

#[global_allocator]
static HEAP: Counting = Counting(AtomicUsize::new(0));

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let memory = unsafe { System.alloc(layout) };
        self.0.fetch_add(if memory.is_null() { 0 } else { layout.size() }, Relaxed);
        memory
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn resident() -> Option<usize> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> i32;
        }
        // Freed memory that the allocator keeps would be noise.
        malloc_trim(0);
    }
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kib.parse::<usize>().ok()? << 10)
}

/// Where this process's share of the device is read. The card's free memory also moves with other processes.
pub(crate) enum DeviceMeter {
    /// Its device is this process's alone.
    Emulator,
    /// The driver's account of the process with this id, which in a container is not the id that we know.
    Process(String),
    /// The driver does not tell processes apart here, so the card must be ours alone.
    WholeCard,
}

/// The id and bytes of each process that uses a GPU. Some sandboxes give several processes one id: those are left out.
fn processes() -> Vec<(String, usize)> {
    let query = ["--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"];
    let output = Command::new("nvidia-smi").args(query).output().map(|output| output.stdout).unwrap_or_default();
    let row = |line: &str| {
        let (id, mib) = line.split_once(',')?;
        Some((id.trim().to_owned(), mib.trim().parse::<usize>().ok()? * MIB))
    };
    let rows: Vec<_> = String::from_utf8_lossy(&output).lines().filter_map(row).collect();
    rows.iter().filter(|row| rows.iter().filter(|other| other.0 == row.0).count() == 1).cloned().collect()
}

impl DeviceMeter {
    /// Allocates an odd amount, and sees which process grows by that.
    pub(crate) fn find(context: &Context) -> Result<Self> {
        if context.device().is_cpu() {
            return Ok(Self::Emulator);
        }
        for bytes in [214 * MIB, 166 * MIB] {
            context.trim_pool()?;
            let (before, _marker) = (processes(), Memory::allocate(context, bytes)?);
            let grew = |(id, now): &(String, usize)| {
                before.iter().any(|(known, then)| known == id && now.abs_diff(then + bytes) <= 4 * MIB)
            };
            if let Some((id, _)) = processes().into_iter().find(grew) {
                return Ok(Self::Process(id));
            }
        }
        println!("nvidia-smi shows no process that grows with ours: {:?}", processes());
        Ok(Self::WholeCard)
    }
}

impl fmt::Display for DeviceMeter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Emulator => write!(f, "device memory is the emulator's count"),
            Self::Process(id) => write!(f, "device memory is nvidia-smi's for process {id}"),
            Self::WholeCard => write!(f, "device memory is the whole card's"),
        }
    }
}

/// Bytes, with all threads at rest and the pools trimmed.
pub(crate) struct Sample {
    pub(crate) heap: usize,
    pub(crate) resident: Option<usize>,
    pub(crate) pools: usize,
    pub(crate) device: Option<usize>,
    /// What the pools had cached before they were trimmed.
    cached: usize,
    /// In use on the whole card, by any process.
    card: usize,
}

impl Sample {
    pub(crate) const HEADING: &str = "    heap  resident    in use    cached    device  whole card (MiB)";

    pub(crate) fn take(context: &Context, meter: &DeviceMeter) -> Result<Self> {
        let pools = || [context.pool_stats(), context.pinned_pool_stats()];
        let cached = pools().iter().map(|pool| pool.cached).sum();
        context.trim_pool()?;
        let card = context.memory_info().map(|info| info.total - info.free)?;
        let device = match meter {
            DeviceMeter::Emulator | DeviceMeter::WholeCard => Some(card),
            DeviceMeter::Process(id) => processes().into_iter().find(|row| row.0 == *id).map(|row| row.1),
        };
        let pools = pools().iter().map(|pool| pool.in_use + pool.cached).sum();
        Ok(Self { heap: HEAP.0.load(Relaxed), resident: resident(), pools, device, cached, card })
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns =
            [Some(self.heap), self.resident, Some(self.pools), Some(self.cached), self.device, Some(self.card)];
        columns.into_iter().try_for_each(|bytes| match bytes {
            Some(bytes) => write!(f, "{:8.2}  ", bytes as f64 / MIB as f64),
            None => write!(f, "{:>8}  ", "-"),
        })
    }
}
