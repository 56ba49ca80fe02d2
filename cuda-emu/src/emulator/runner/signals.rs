//! Turns a signal that a kernel causes into the driver's error code. Every other signal goes where it went before.

use super::Fault;
use super::mapping::{GUARD, Mapping};
use super::scheduler::abandon_kernel;
use cuda_sys::*;
use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, c_int, c_void, sigaction, siginfo_t, stack_t};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

const SIGNALS: [c_int; 5] = [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP];
static EARLIER: OnceLock<[sigaction; SIGNALS.len()]> = OnceLock::new();

/// A stack for the handler, which a kernel that has run out of its own needs. Rust's threads come with one.
struct HandlerStack(Option<Mapping>);

pub(super) fn watch_this_thread() {
    thread_local! {
        static STACK: HandlerStack = HandlerStack::install();
    }
    // At thread exit it may be gone. Only a stack overflow then goes uncaught.
    let _ = STACK.try_with(|_| {});
    EARLIER.get_or_init(|| {
        // SAFETY: all zeros is an empty `sigaction`, and `handle` has the signature that SA_SIGINFO asks for.
        SIGNALS.map(|signal| unsafe {
            let (mut action, mut earlier): (sigaction, sigaction) = (zeroed(), zeroed());
            action.sa_sigaction = handle as *const () as usize;
            // The handler does not return from a kernel's fault, so it must leave no signal blocked.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            sigaction(signal, &action, &mut earlier);
            earlier
        })
    });
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let fault = match signal {
        SIGSEGV | SIGBUS => Fault::new(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
        SIGFPE => Fault::new(CUDA_ERROR_LAUNCH_FAILED, "integer division by zero or overflow"),
        _ => Fault::new(CUDA_ERROR_ILLEGAL_INSTRUCTION, "illegal instruction"),
    };
    // SAFETY: the system gives a valid `info`. A kernel's stack holds nothing to drop. An earlier handler has the
    // signature that its flags state.
    unsafe {
        // Other codes mean that a process sent the signal.
        let is_from_an_instruction = (*info).si_code > 0;
        if is_from_an_instruction {
            abandon_kernel(fault);
        }
        let index = SIGNALS.iter().position(|&known| known == signal);
        let earlier = EARLIER.get().zip(index).map_or(zeroed(), |(earlier, index)| earlier[index]);
        match earlier.sa_sigaction {
            libc::SIG_IGN if !is_from_an_instruction => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            address if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(address)(
                    signal, info, context,
                );
            }
            address => std::mem::transmute::<usize, extern "C" fn(c_int)>(address)(signal),
        }
    }
}

impl HandlerStack {
    fn install() -> Self {
        let mut present = stack_t { ss_sp: null_mut(), ss_flags: 0, ss_size: 0 };
        // SAFETY: only reads the setting into a local.
        unsafe { libc::sigaltstack(null(), &mut present) };
        let new = if present.ss_flags & libc::SS_DISABLE == 0 { None } else { Mapping::guarded(GUARD) };
        Self(new.map(|(mapping, end)| {
            let stack = stack_t { ss_sp: (end - GUARD) as *mut c_void, ss_flags: 0, ss_size: GUARD };
            // SAFETY: the memory stays until `drop` has withdrawn it.
            unsafe { libc::sigaltstack(&stack, null_mut()) };
            mapping
        }))
    }
}

impl Drop for HandlerStack {
    fn drop(&mut self) {
        if self.0.is_some() {
            let none = stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
            // SAFETY: withdraws the stack that `install` set on this thread.
            unsafe { libc::sigaltstack(&none, null_mut()) };
        }
    }
}
