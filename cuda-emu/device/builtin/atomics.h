// Atomic functions. Each is a compare-and-swap loop that returns the old value.

#ifdef __EMU_VOLATILE
#define __EMU_UNINSTRUMENTED __attribute__((noinline, no_sanitize("thread")))
#else
#define __EMU_UNINSTRUMENTED inline
#endif

namespace __emu {

static __thread unsigned idle_atomics;

template <class T> __EMU_UNINSTRUMENTED T atomic_load(T *address) {
    if (size_t(address) % sizeof(T)) fail(MISALIGNED_ADDRESS, "misaligned atomic operation", nullptr, 0);
    T value;
    __atomic_load(address, &value, __ATOMIC_ACQUIRE);
    return value;
}

template <class T> __EMU_UNINSTRUMENTED bool atomic_replace(T *address, T *old, T next) {
    return __atomic_compare_exchange(address, old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

template <class T, class Update> inline T atomic(T *address, Update update) {
    T old = atomic_load(address), next;
    do next = update(old);
    while (!atomic_replace(address, &old, next));
    // A thread whose atomics change nothing may be waiting for another thread of its block.
    if (!__builtin_memcmp(&old, &next, sizeof old) && ++idle_atomics % 256 == 0) wait(YIELD);
    return old;
}

} // namespace __emu

#define __EMU_ATOMIC(name, block_name, system_name, next)                                  \
    template <class T> inline T name(T *address, __emu::Same<T> v) {                       \
        return __emu::atomic(address, [=](T old) -> T { return next; });                   \
    }                                                                                      \
    template <class T> inline T block_name(T *address, __emu::Same<T> v) { return name(address, v); } \
    template <class T> inline T system_name(T *address, __emu::Same<T> v) { return name(address, v); }

__EMU_ATOMIC(atomicAdd, atomicAdd_block, atomicAdd_system, old + v)
__EMU_ATOMIC(atomicSub, atomicSub_block, atomicSub_system, old - v)
__EMU_ATOMIC(atomicExch, atomicExch_block, atomicExch_system, v)
__EMU_ATOMIC(atomicMin, atomicMin_block, atomicMin_system, v < old ? v : old)
__EMU_ATOMIC(atomicMax, atomicMax_block, atomicMax_system, v > old ? v : old)
__EMU_ATOMIC(atomicAnd, atomicAnd_block, atomicAnd_system, old & v)
__EMU_ATOMIC(atomicOr, atomicOr_block, atomicOr_system, old | v)
__EMU_ATOMIC(atomicXor, atomicXor_block, atomicXor_system, old ^ v)
__EMU_ATOMIC(atomicInc, atomicInc_block, atomicInc_system, old >= v ? 0 : old + 1)
__EMU_ATOMIC(atomicDec, atomicDec_block, atomicDec_system, old == 0 || old > v ? v : old - 1)

template <class T> inline T atomicCAS(T *address, __emu::Same<T> expected, __emu::Same<T> v) {
    return __emu::atomic(address, [=](T old) { return old == expected ? v : old; });
}
template <class T> inline T atomicCAS_block(T *address, __emu::Same<T> expected, __emu::Same<T> v) {
    return atomicCAS(address, expected, v);
}
template <class T> inline T atomicCAS_system(T *address, __emu::Same<T> expected, __emu::Same<T> v) {
    return atomicCAS(address, expected, v);
}
