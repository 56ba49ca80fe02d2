// The calls that the compiler's thread instrumentation makes. Yielding before each volatile access keeps a warp in
// lockstep, which warp-synchronous code relies on, and lets a thread spin on a flag that another one sets.

#define __EMU_HOOK(result, name, parameters)                                    \
    extern "C" result __emu_##name parameters asm("__tsan_" #name);             \
    __attribute__((used, no_sanitize("thread"))) result __emu_##name parameters

#define __EMU_ACCESS(access)                                                                \
    __EMU_HOOK(void, access, (void *)) {}                                                   \
    __EMU_HOOK(void, unaligned_##access, (void *)) {}                                       \
    __EMU_HOOK(void, volatile_##access, (void *)) { __emu::wait(__emu::YIELD); }            \
    __EMU_HOOK(void, unaligned_volatile_##access, (void *)) { __emu::wait(__emu::YIELD); }

#define __EMU_SIZE(bytes) __EMU_ACCESS(read##bytes) __EMU_ACCESS(write##bytes)
__EMU_SIZE(1) __EMU_SIZE(2) __EMU_SIZE(4) __EMU_SIZE(8) __EMU_SIZE(16)

__EMU_HOOK(void, init, ()) {}
__EMU_HOOK(void, read_range, (void *, size_t)) {}
__EMU_HOOK(void, write_range, (void *, size_t)) {}
__EMU_HOOK(void, vptr_read, (void *)) {}
__EMU_HOOK(void, vptr_update, (void *, void *)) {}
__EMU_HOOK(void, atomic_signal_fence, (int)) {}
__EMU_HOOK(void, atomic_thread_fence, (int)) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
