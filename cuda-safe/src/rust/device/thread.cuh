// The functions of `cuda_safe::thread`.
#ifndef RUST_THREAD
#define RUST_THREAD

namespace rust {
namespace thread {

#define RUST_POSITION(name, along)               \
    DEVICE u64 name() { return along(x); } \
    DEVICE Array<u64, 3> name##_3d() { return {{along(x), along(y), along(z)}}; }
#define RUST_INDEX(axis) u64(blockIdx.axis) * blockDim.axis + threadIdx.axis
#define RUST_INDEX_IN_BLOCK(axis) threadIdx.axis
#define RUST_BLOCK_INDEX(axis) blockIdx.axis
#define RUST_BLOCK_SIZE(axis) blockDim.axis
#define RUST_BLOCK_COUNT(axis) gridDim.axis
#define RUST_COUNT(axis) u64(gridDim.axis) * blockDim.axis
RUST_POSITION(index, RUST_INDEX) RUST_POSITION(index_in_block, RUST_INDEX_IN_BLOCK)
RUST_POSITION(block_index, RUST_BLOCK_INDEX) RUST_POSITION(block_size, RUST_BLOCK_SIZE)
RUST_POSITION(block_count, RUST_BLOCK_COUNT) RUST_POSITION(count, RUST_COUNT)
DEVICE u64 lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; }

#if defined(__CUDA_EMU__) || __CUDA_ARCH__ < 700
DEVICE void sync_block() { __syncthreads(); }
#else
// Unlike `__syncthreads`, this is defined when the threads of a warp reach it apart.
DEVICE void sync_block() { __barrier_sync(0); }
#endif
#ifdef __CUDA_EMU__
DEVICE bool is_local(const void*) { return false; }
#else
DEVICE bool is_local(const void* place) { return __isLocal(place); }
#endif
DEVICE void sync_warp() { __syncwarp(); }
DEVICE void fence() { __threadfence(); }

// `update` in one step, through `atomic` on the number's bits. A thread's own variables have no atomic instructions.
template <class T, class Update, class Atomic> DEVICE T in_one_step(T* place, Update update, Atomic atomic) {
    if (!is_local(place)) return atomic();
    const T old = *place;
    *place = update(old);
    return old;
}
template <class T> constexpr bool IS_FLOAT = T(0.5) > T(0);

template <class T, class Update> DEVICE T by_exchange(T* place, Update update) {
    Bits<T> expected = 0;
    for (Bits<T> old; (old = atomicCAS((Bits<T>*)place, expected, to_bits(update(from_bits<T>(expected))))) != expected;) {
        expected = old;
    }
    return from_bits<T>(expected);
}

template <class T> DEVICE T atomic_add(T* place, T value) {
    if constexpr (IS_FLOAT<T>) {
        return in_one_step(place, [=](T old) { return old + value; }, [=] { return atomicAdd(place, value); });
    } else {
        const auto update = [=](T old) { return wrapping_add(old, value); };
        return in_one_step(place, update, [=] { return T(atomicAdd((Bits<T>*)place, Bits<T>(value))); });
    }
}
template <class T> DEVICE T atomic_sub(T* place, T value) {
    if constexpr (IS_FLOAT<T>) return atomic_add(place, -value);
    else return atomic_add(place, wrapping_neg(value));
}

#define RUST_EXTREME(name, function, beats)                                                         \
    template <class T> DEVICE T name(T* place, T value) {                                           \
        const auto update = [=](T old) { return value beats old || old != old ? value : old; };     \
        if constexpr (IS_FLOAT<T>) return in_one_step(place, update, [=] { return by_exchange(place, update); }); \
        else return in_one_step(place, update, [=] { return function(place, value); });             \
    }
RUST_EXTREME(atomic_min, atomicMin, <) RUST_EXTREME(atomic_max, atomicMax, >)

#define RUST_ON_BITS(name, function, next)                                                        \
    template <class T> DEVICE T name(T* place, T value) {                                         \
        const auto atomic = [=] { return from_bits<T>(function((Bits<T>*)place, to_bits(value))); }; \
        return in_one_step(place, [=](T old) { return next; }, atomic);                           \
    }
RUST_ON_BITS(atomic_swap, atomicExch, value) RUST_ON_BITS(atomic_and, atomicAnd, old & value)
RUST_ON_BITS(atomic_or, atomicOr, old | value) RUST_ON_BITS(atomic_xor, atomicXor, old ^ value)

template <class T> DEVICE T atomic_compare_exchange(T* place, T expected, T value) {
    const auto atomic = [=] { return from_bits<T>(atomicCAS((Bits<T>*)place, to_bits(expected), to_bits(value))); };
    return in_one_step(place, [=](T old) { return to_bits(old) == to_bits(expected) ? value : old; }, atomic);
}

// Any value moves a word at a time.
#define RUST_SHUFFLE(name, function)                                          \
    template <class T> DEVICE T name(T value, u64 lane) {                     \
        u32 words[(sizeof(T) + 3) / 4] = {};                                  \
        memcpy(words, &value, sizeof value);                                  \
        for (u32& word : words) word = function(~0u, word, u32(lane % 32));   \
        memcpy(&value, words, sizeof value);                                  \
        return value;                                                         \
    }
RUST_SHUFFLE(shuffle, __shfl_sync) RUST_SHUFFLE(shuffle_up, __shfl_up_sync)
RUST_SHUFFLE(shuffle_down, __shfl_down_sync) RUST_SHUFFLE(shuffle_xor, __shfl_xor_sync)

DEVICE bool warp_any(bool vote) { return __any_sync(~0u, vote); }
DEVICE bool warp_all(bool vote) { return __all_sync(~0u, vote); }
DEVICE u32 ballot(bool vote) { return __ballot_sync(~0u, vote); }

}  // namespace thread
}  // namespace rust
#endif
