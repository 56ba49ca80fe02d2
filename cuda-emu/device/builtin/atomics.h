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

// The types that each function takes on a GPU. A class stands for the 16-bit floats.
template <class T, class... Allowed> constexpr bool is_among = (__is_same(T, Allowed) || ...);
template <class T> constexpr bool is_word = is_among<T, int, unsigned>;
template <class T> constexpr bool is_bits = is_word<T> || is_among<T, u64>;
template <class T> constexpr bool is_integer = is_bits<T> || is_among<T, long long>;
template <class T>
constexpr bool is_addable = is_bits<T> || is_among<T, float, double> || (__is_class(T) && sizeof(T) <= 4);

} // namespace __emu

#define __EMU_SCOPE(name, takes, next)                                                                  \
    template <class T, class = char[takes]> inline T name(T *address, __emu::Same<T> v) {               \
        return __emu::atomic(address, [=](T old) -> T { return next; });                                \
    }
#define __EMU_ATOMIC(name, takes, next) \
    __EMU_SCOPE(name, takes, next) __EMU_SCOPE(name##_block, takes, next) __EMU_SCOPE(name##_system, takes, next)

// Each name also stands for its forms that end in _block and _system.
__EMU_ATOMIC(atomicAdd, __emu::is_addable<T>, old + v)
__EMU_ATOMIC(atomicSub, __emu::is_word<T>, old - v)
__EMU_ATOMIC(atomicExch, __emu::is_bits<T> || __is_same(T, float), v)
__EMU_ATOMIC(atomicMin, __emu::is_integer<T>, v < old ? v : old)
__EMU_ATOMIC(atomicMax, __emu::is_integer<T>, v > old ? v : old)
__EMU_ATOMIC(atomicAnd, __emu::is_integer<T>, old & v)
__EMU_ATOMIC(atomicOr, __emu::is_integer<T>, old | v)
__EMU_ATOMIC(atomicXor, __emu::is_integer<T>, old ^ v)
__EMU_ATOMIC(atomicInc, __is_same(T, unsigned), old >= v ? 0 : old + 1)
__EMU_ATOMIC(atomicDec, __is_same(T, unsigned), old == 0 || old > v ? v : old - 1)

#define __EMU_SWAP(name)                                                               \
    template <class T, class = char[__emu::is_bits<T> || __is_same(T, unsigned short)]> \
    inline T name(T *address, __emu::Same<T> expected, __emu::Same<T> v) {             \
        return __emu::atomic(address, [=](T old) { return old == expected ? v : old; }); \
    }
__EMU_SWAP(atomicCAS) __EMU_SWAP(atomicCAS_block) __EMU_SWAP(atomicCAS_system)
