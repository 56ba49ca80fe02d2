//! Counts driver calls, injects failures and finds leaks.
//!
//! Everything here is about the calling thread alone, so tests can run in parallel. Functions are named without their
//! version suffix: `cuMemAlloc`, not `cuMemAlloc_v2`.
//!
//! ```
//! use cuda_emu::testing;
//! use cuda_sys::*;
//!
//! testing::fail_next("cuInit", CUDA_ERROR_UNKNOWN);
//! // SAFETY: takes no pointer.
//! let results = unsafe { [cuda_emu::driver().cuInit(0), cuda_emu::driver().cuInit(0)] };
//! assert_eq!(results, [CUDA_ERROR_UNKNOWN, CUDA_SUCCESS]);
//! assert_eq!(testing::calls("cuInit"), 2);
//! ```

use cuda_sys::{CUDA_ERROR_NOT_READY, CUDA_ERROR_OUT_OF_MEMORY, CUDA_SUCCESS, CUresult};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// How many refused calls are kept, so that a long-running program does not grow.
const REFUSALS_KEPT: usize = 1024;

#[derive(Default)]
struct Record {
    counts: Vec<(&'static str, u64)>,
    refused: Vec<(&'static str, CUresult)>,
    failure: Option<(Trigger, CUresult)>,
    /// How many more calls that need memory get it.
    memory_left: Option<u64>,
    ran_out: bool,
    spills: bool,
}

enum Trigger {
    After(u64),
    Named(String),
}

thread_local! {
    static RECORD: RefCell<Record> = RefCell::default();
}

/// Forgets the counts, the refused calls, any failure that has not struck yet, and the settings for memory.
pub fn reset() {
    RECORD.take();
}

/// How often `function` was called since [`reset`].
pub fn calls(function: &str) -> u64 {
    call_counts().get(unversioned(function)).copied().unwrap_or(0)
}

/// How often each function was called since [`reset`].
pub fn call_counts() -> BTreeMap<&'static str, u64> {
    let mut counts = BTreeMap::new();
    for (name, count) in RECORD.with_borrow(|record| record.counts.clone()) {
        *counts.entry(unversioned(name)).or_default() += count;
    }
    counts
}

/// How many driver calls were made since [`reset`]. Looking up an error's name or text does not count.
pub fn total_calls() -> u64 {
    call_counts().values().sum()
}

/// Makes one driver call fail with `code`: the next if `n` is 0, the one after it if 1, and so on.
///
/// The call has no effect, unless it frees, destroys, releases, pops or ends something. Then it does so and fails
/// anyway, since its caller has no other way to be rid of the thing.
///
/// # Panics
///
/// If `code` is `CUDA_SUCCESS`.
pub fn fail_nth_call(n: u64, code: CUresult) {
    inject(Trigger::After(n), code);
}

/// Makes the next call of `function` fail with `code`, as [`fail_nth_call`] describes.
///
/// # Panics
///
/// If `code` is `CUDA_SUCCESS`.
pub fn fail_next(function: &str, code: CUresult) {
    inject(Trigger::Named(unversioned(function).into()), code);
}

fn inject(trigger: Trigger, code: CUresult) {
    // The caller would trust a wait or an allocation that never happened.
    assert!(code != CUDA_SUCCESS, "CUDA_SUCCESS cannot be injected as a failure");
    RECORD.with_borrow_mut(|record| record.failure = Some((trigger, code)));
}

/// Lets `n` more calls that need memory succeed, and fails all later ones with `CUDA_ERROR_OUT_OF_MEMORY` until
/// [`reset`]. They are the calls that allocate, register, load, create or instantiate something.
pub fn run_out_of_memory_after(n: u64) {
    RECORD.with_borrow_mut(|record| (record.memory_left, record.ran_out) = (Some(n), false));
}

/// Until [`reset`], allocations succeed even where the device has no memory free, as they do on Windows and WSL.
pub fn spill_to_host() {
    RECORD.with_borrow_mut(|record| record.spills = true);
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing is allocated where the emulator cannot run"))]
pub(crate) fn spills() -> bool {
    RECORD.try_with(|record| record.borrow().spills).unwrap_or(false)
}

/// Whether an injected failure has yet to strike.
pub fn failure_pending() -> bool {
    RECORD.with_borrow(|record| record.failure.is_some() || (record.memory_left.is_some() && !record.ran_out))
}

/// The calls that the emulator itself refused since [`reset`]. A double free shows here even if `Drop` hid the error.
pub fn refused_calls() -> Vec<(&'static str, CUresult)> {
    RECORD.with_borrow(|record| record.refused.clone())
}

/// The resources that this thread made and that nobody has released, by themselves or with their context.
pub fn live_resources() -> Resources {
    crate::emulator::live_resources()
}

/// Counts of live resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Created contexts. The primary context is shared and does not count.
    pub contexts: usize,
    /// Device and managed allocations, and CUDA arrays.
    pub allocations: usize,
    /// The size of those allocations.
    pub bytes: usize,
    /// Pinned allocations and registered ranges.
    pub host_allocations: usize,
    /// Created streams.
    pub streams: usize,
    /// Texture and surface objects.
    pub textures: usize,
    /// Events.
    pub events: usize,
    /// Loaded modules.
    pub modules: usize,
    /// Graphs, executable graphs and captures that have not ended.
    pub graphs: usize,
}

fn unversioned(function: &str) -> &str {
    function.split_once("_v").map_or(function, |(name, _)| name)
}

impl Record {
    /// Counts a call, and gives the failure that is to strike it.
    fn count(&mut self, name: &'static str) -> Option<CUresult> {
        // Each function passes the same string every time, so comparing addresses is enough.
        match self.counts.iter().position(|entry| std::ptr::eq(entry.0, name)) {
            Some(index) => {
                self.counts[index].1 += 1;
                self.counts.swap(index, index / 2);
            }
            None => self.counts.push((name, 1)),
        }
        const NEED_MEMORY: [&str; 6] = ["Alloc", "HostRegister", "Load", "ModuleGetFunction", "Create", "Instantiate"];
        if let Some(left) = &mut self.memory_left
            && NEED_MEMORY.iter().any(|word| name.contains(word))
        {
            self.ran_out = *left == 0;
            *left = left.saturating_sub(1);
            if self.ran_out {
                return Some(CUDA_ERROR_OUT_OF_MEMORY);
            }
        }
        match &mut self.failure.as_mut()?.0 {
            Trigger::After(calls @ 1..) => *calls -= 1,
            Trigger::Named(wanted) if wanted != unversioned(name) => {}
            _ => return self.failure.take().map(|(_, code)| code),
        }
        None
    }
}

/// Runs one driver call. `call` is told whether it is going to be reported as failed.
pub(crate) fn observe(name: &'static str, call: impl FnOnce(bool) -> Result<(), CUresult>) -> CUresult {
    const RELEASES: [&str; 7] = ["Destroy", "Free", "Release", "Unload", "Unregister", "PopCurrent", "EndCapture"];
    // The record is gone while the thread exits, and calls still come from other destructors.
    let injected = RECORD.try_with(|record| record.borrow_mut().count(name)).ok().flatten();
    if let Some(code) = injected
        && !RELEASES.iter().any(|word| name.contains(word))
    {
        return code;
    }
    let code = call(injected.is_some()).err().unwrap_or(CUDA_SUCCESS);
    if code != CUDA_SUCCESS && code != CUDA_ERROR_NOT_READY {
        let _ = RECORD.try_with(|record| {
            let refused = &mut record.borrow_mut().refused;
            if refused.len() < REFUSALS_KEPT {
                refused.push((unversioned(name), code));
            }
        });
    }
    injected.unwrap_or(code)
}
