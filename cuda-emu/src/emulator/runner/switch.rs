//! Switches between stacks.
//!
//! A coroutine library would do, but a barrier switches once for every thread, and must be quick in a debug build.
//! A fault also has to leave a stack for good from inside a signal handler.

use std::arch::naked_asm;

/// Saves the caller's state and stores its stack pointer in `from`, then resumes the state that `to` points at.
///
/// # Safety
///
/// `to` must hold a pointer that `switch` or `prepare` made on this thread and that has not been resumed since.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn switch(from: *mut usize, to: *const usize) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, [rsi]",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "sub sp, sp, #160",
        "stp x29, x30, [sp]; stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
        "mov x2, sp; str x2, [x0]",
        "ldr x2, [x1]; mov sp, x2",
        "ldp x29, x30, [sp]; ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]",
        "ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]",
        "ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]",
        "add sp, sp, #160",
        "ret",
    );
}

/// Gives a stack pointer that `switch` resumes by calling `entry`.
///
/// # Safety
///
/// `top` must be the 16-byte aligned end of a stack that nothing uses.
pub(super) unsafe fn prepare(top: usize, entry: unsafe extern "C" fn() -> !) -> usize {
    // On x86-64 a function expects a return address above its frame, here zero.
    const WORDS: usize = if cfg!(target_arch = "x86_64") { 8 } else { 20 };
    const RETURN_ADDRESS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 1 };
    let mut frame = [0; WORDS];
    frame[RETURN_ADDRESS] = entry as usize;
    let pointer = top - size_of_val(&frame);
    // SAFETY: the caller gave the stack.
    unsafe { *(pointer as *mut [usize; WORDS]) = frame };
    pointer
}
