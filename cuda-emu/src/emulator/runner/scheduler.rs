//! Runs blocks on the calling OS thread, with a coroutine for each thread that has to wait.
//!
//! A coroutine runs the kernel's loop over threads. When a thread waits, the coroutine stays with it, and a new one
//! takes the loop up at the next thread. Coroutines reach the scheduler through a raw pointer, and hold no reference
//! to it across a switch.

use super::abi::{Access, Block, Run, Wait};
use super::mapping::{GUARD, Mapping};
use super::switch::{prepare, switch};
use super::texture::Bound;
use super::threads::{Request, Threads};
use super::{Fault, GARBAGE, Launch, MAX_THREADS, SHARED_LIMIT, report, write_unlocked};
use crate::emulator::lock;
use cuda_sys::*;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// A GPU gives a thread at most 512 KiB of local memory.
const STACK_BYTES: usize = (512 << 10) + 2 * GUARD;

thread_local! {
    /// The scheduler whose coroutine runs on this thread, if any.
    static ACTIVE: Cell<*mut Scheduler> = const { Cell::new(null_mut()) };
}

#[repr(C)]
pub(super) struct Scheduler {
    /// First, so that a kernel's pointer to it is also one to the scheduler.
    block: Block,
    run: Option<Run>,
    stopped: *const AtomicBool,
    threads: Threads,
    textures: Bound,
    thread_count: usize,
    /// The thread that runs, or the first thread of a coroutine that has not waited yet.
    current: usize,
    has_waited: bool,
    first_unstarted: usize,
    yields: u32,
    fault: Option<Fault>,
    /// Saved stack pointers: of each waiting thread, of the coroutine about to start, and of the OS thread.
    suspended: [usize; MAX_THREADS as usize],
    starting: usize,
    host: usize,
    stacks: Mapping,
    stack_tops: Vec<usize>,
    stacks_used: usize,
    dynamic_shared: (Mapping, usize),
}

// SAFETY: between launches its pointers are not used, and the memory that it owns belongs to no thread.
unsafe impl Send for Scheduler {}

impl Scheduler {
    pub(super) fn new() -> Option<Box<Self>> {
        let block = Block {
            index: 0,
            end: 0,
            grid: [0; 3],
            shape: [0; 3],
            arguments: null(),
            dynamic_shared: null_mut(),
            grid_barrier: null_mut(),
            dynamic_shared_bytes: 0,
            wait,
            fail,
            warn,
            print,
            texture,
            set_condition: super::condition::set,
        };
        Some(Box::new(Self {
            block,
            run: None,
            stopped: null(),
            threads: Threads::new(),
            textures: Bound::default(),
            thread_count: 0,
            current: 0,
            has_waited: false,
            first_unstarted: 0,
            yields: 0,
            fault: None,
            suspended: [0; MAX_THREADS as usize],
            starting: 0,
            host: 0,
            stacks: Mapping::reserve(MAX_THREADS as usize * STACK_BYTES)?,
            stack_tops: Vec::new(),
            stacks_used: 0,
            dynamic_shared: Mapping::guarded(SHARED_LIMIT)?,
        }))
    }

    /// Runs the blocks that `claim` hands out, until there are none, one faults, or `stopped` is set.
    pub(super) fn run(
        &mut self,
        launch: &Launch,
        grid_barrier: &AtomicU32,
        stopped: &AtomicBool,
        mut claim: impl FnMut() -> Option<Range<u64>>,
    ) -> Result<(), Fault> {
        super::signals::watch_this_thread();
        launch.library.spoil_shared_memory();
        // The buffer ends at a guard, so that running over it faults.
        let shared_bytes = (launch.dynamic_shared_bytes as usize).next_multiple_of(128).min(SHARED_LIMIT);
        self.block.dynamic_shared = (self.dynamic_shared.1 - shared_bytes) as *mut u8;
        // SAFETY: the last `SHARED_LIMIT` bytes before that address are open.
        unsafe { self.block.dynamic_shared.write_bytes(GARBAGE, shared_bytes) };
        self.block.dynamic_shared_bytes = launch.dynamic_shared_bytes;
        (self.block.grid, self.block.shape) = (launch.grid, launch.block);
        self.block.arguments = launch.arguments.as_ptr().cast();
        self.block.grid_barrier = if launch.is_cooperative { grid_barrier.as_ptr() } else { null_mut() };
        (self.run, self.stopped) = (Some(launch.kernel().run), stopped);
        self.thread_count = (launch.block[0] * launch.block[1] * launch.block[2]) as usize;

        while let Some(blocks) = claim() {
            (self.block.index, self.block.end) = (blocks.start, blocks.end);
            while self.block.index < self.block.end && !stopped.load(Ordering::Relaxed) {
                (self.first_unstarted, self.stacks_used) = (0, 0);
                let this = &raw mut *self;
                ACTIVE.set(this);
                // SAFETY: `next` gives a prepared stack, and the last coroutine switches back to `host`.
                unsafe { run_next(this, &raw mut (*this).host) };
                ACTIVE.set(null_mut());
                if let Some(fault) = self.fault.take() {
                    self.textures = Bound::default();
                    return Err(Fault { block: self.block.index, ..fault });
                }
                self.block.index += 1;
            }
        }
        self.textures = Bound::default();
        Ok(())
    }

    /// Threads start in order, and all have started before any goes on from a wait.
    fn next(&mut self) -> Next {
        if self.fault.is_some() {
            return Next::Host;
        }
        if self.first_unstarted < self.thread_count {
            let Some(top) = self.take_stack() else {
                self.fault = Some(Fault::new(CUDA_ERROR_LAUNCH_FAILED, "no memory for a thread's stack"));
                return Next::Host;
            };
            (self.current, self.has_waited) = (self.first_unstarted, false);
            // SAFETY: no coroutine of this block has had the stack.
            self.starting = unsafe { prepare(top, coroutine) };
            return Next::Start;
        }
        if let Some(thread) = self.threads.next_ready() {
            (self.current, self.has_waited) = (thread, true);
            return Next::Resume(thread);
        }
        if self.threads.live > 0 {
            let what = "deadlock: every thread waits at a barrier or warp operation that others never reach";
            self.fault = Some(Fault::new(CUDA_ERROR_LAUNCH_TIMEOUT, what));
        }
        Next::Host
    }

    fn take_stack(&mut self) -> Option<usize> {
        let index = self.stacks_used;
        if index == self.stack_tops.len() {
            let stack = self.stacks.open(index * STACK_BYTES + GUARD..(index + 1) * STACK_BYTES)?;
            // Staggered, or all the stacks would share a few cache sets.
            self.stack_tops.push(stack.end - index * 448 % (GUARD / 2));
        }
        self.stacks_used += 1;
        Some(self.stack_tops[index])
    }

    /// Notes that a new coroutine has run its threads up to `end` without waiting.
    fn passed(&mut self, end: usize) {
        if self.current == 0 {
            self.threads.begin_block(self.thread_count);
        }
        while self.current < end {
            self.threads.exit(self.current);
            self.current += 1;
        }
    }

    fn arrive(&mut self, thread: usize, request: Request) {
        if !self.has_waited {
            self.passed(thread);
            self.first_unstarted = thread + 1;
        }
        match request.wait {
            Wait::Shuffle | Wait::Ballot | Wait::Match if request.mask >> (thread % 32) & 1 == 0 => {
                let what = "a thread is not in the mask of its own warp operation";
                self.fault = Some(Fault::new(CUDA_ERROR_ILLEGAL_INSTRUCTION, what));
            }
            Wait::Yield => self.give_way(),
            _ => {}
        }
        self.threads.arrive(thread, request);
    }

    /// A thread that keeps yielding may be waiting for another block, which needs a core and may have faulted.
    fn give_way(&mut self) {
        self.yields = self.yields.wrapping_add(1);
        if self.yields.is_multiple_of(1 << 14) {
            std::thread::yield_now();
            // SAFETY: the flag outlives `run`.
            if unsafe { &*self.stopped }.load(Ordering::Relaxed) {
                self.fault = Some(Fault::new(CUDA_ERROR_LAUNCH_FAILED, "another block faulted"));
            }
        }
    }

    fn finish_coroutine(&mut self) {
        if self.has_waited {
            return self.threads.exit(self.current);
        }
        if self.current == 0 {
            // Nothing waited, so the kernel has run all the blocks that it was given.
            self.threads.begin_block(0);
        } else {
            self.passed(self.thread_count);
        }
        self.first_unstarted = self.thread_count;
    }
}

enum Next {
    Host,
    Start,
    Resume(usize),
}

/// Saves the running stack in `save` and goes on with whoever is next.
unsafe fn run_next(this: *mut Scheduler, save: *mut usize) {
    // SAFETY: the caller gave the active scheduler, and each of these slots holds a stack that waits to be resumed.
    unsafe {
        let to = match (*this).next() {
            Next::Host => &raw const (*this).host,
            Next::Start => &raw const (*this).starting,
            Next::Resume(thread) => &raw const (*this).suspended[thread],
        };
        switch(save, to);
    }
}

unsafe extern "C" fn coroutine() -> ! {
    let this = ACTIVE.get();
    // SAFETY: only the active scheduler starts coroutines. Whoever launched the kernel vouches for it.
    unsafe {
        if let Some(run) = (*this).run {
            run(this.cast(), (*this).current as u32);
        }
        (*this).finish_coroutine();
        run_next(this, &mut 0);
    }
    unreachable!("a finished coroutine is never resumed")
}

unsafe extern "C" fn wait(block: *mut Block, thread: u32, wait: Wait, mask: u32, value: u64, source: u32) -> u64 {
    let (this, thread) = (block.cast::<Scheduler>(), thread as usize);
    // SAFETY: a kernel passes the block that it was given, which is the active scheduler.
    unsafe {
        (*this).arrive(thread, Request { wait, mask, value, source });
        run_next(this, &raw mut (*this).suspended[thread]);
        (*this).threads.result(thread)
    }
}

unsafe extern "C" fn fail(_: *mut Block, code: u32, what: *const c_char, file: *const c_char, line: u32) {
    // SAFETY: a kernel passes string literals, or null for the file, and runs on a coroutine.
    unsafe {
        let mut fault = Fault::new(cudaError_enum(code), "");
        fault.what = CStr::from_ptr(what).to_string_lossy().into_owned().into();
        if !file.is_null() {
            fault.what = format!("{} at {}:{line}", fault.what, CStr::from_ptr(file).to_string_lossy()).into();
        }
        abandon_kernel(fault);
    }
}

unsafe extern "C" fn warn(what: *const c_char, file: *const c_char, line: u32) {
    // SAFETY: a kernel passes string literals.
    let [what, file] = [what, file].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let warning = format!("warning: {what} at {file}:{line} gives another result on a GPU");
    if lock(&GIVEN).insert(warning.clone()) {
        report(format_args!("{warning}"));
    }
}

unsafe extern "C" fn texture(block: *mut Block, access: *mut Access) -> *mut u8 {
    // SAFETY: a kernel passes the block that it was given, which is the active scheduler, and a local of its own.
    let (textures, access) = unsafe { (&mut (*block.cast::<Scheduler>()).textures, &mut *access) };
    let result = textures.get(access.object).and_then(|object| match access.bytes {
        0 => object.sample(access).map(|texel| access.texel = texel).map(|()| null_mut()),
        _ => object.locate(access),
    });
    result.unwrap_or_else(|fault| {
        // SAFETY: nothing here needs dropping.
        unsafe { abandon_kernel(fault) };
        null_mut()
    })
}

unsafe extern "C" fn print(text: *const u8, bytes: usize) {
    // SAFETY: the kernel passes the text that it has formatted.
    write_unlocked(libc::STDOUT_FILENO, unsafe { std::slice::from_raw_parts(text, bytes) });
}

/// If a kernel runs on this thread, leaves it for good with `fault`. Otherwise returns.
///
/// # Safety
///
/// Nothing on the running stack may need dropping.
pub(super) unsafe fn abandon_kernel(fault: Fault) {
    let this = ACTIVE.get();
    if !this.is_null() {
        // SAFETY: the active scheduler has saved the OS thread's stack in `host`.
        unsafe {
            (*this).fault = Some(fault);
            switch(&mut 0, &raw const (*this).host);
        }
    }
}
