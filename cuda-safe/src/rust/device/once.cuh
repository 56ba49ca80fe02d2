// Reads of memory that other threads may write. A plain load may be repeated, and then give two values.
#ifndef RUST_ONCE
#define RUST_ONCE

namespace rust {

template <class T> DEVICE T once(const T& x) {
#ifdef __CUDA_EMU__
    // There, `volatile` would switch threads at every access.
    T value;
    __atomic_load(&x, &value, __ATOMIC_RELAXED);
    return value;
#else
    return *(const volatile T*)&x;
#endif
}

// Where no branch or address depends on a float, a second load is harmless, and plain loads can be merged.
#ifdef RUST_FLOATS_ARE_ONLY_DATA
DEVICE f32 once(const f32& x) { return x; }
DEVICE f64 once(const f64& x) { return x; }
#endif

DEVICE Unit once(const Unit&) { return {}; }

template <class T, u64 N> DEVICE Array<T, N> once(const Array<T, N>& array) {
    Array<T, N> copy;
    for (u64 i = 0; i < N; i++) copy.at[i] = once(array.at[i]);
    return copy;
}

}  // namespace rust
#endif
