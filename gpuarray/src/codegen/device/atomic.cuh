// Atomic addition for every number type.

namespace atomic {

template <class T>
DEVICE T plus(T a, T b) { return T(widen(a) + widen(b)); }
DEVICE i32 plus(i32 a, i32 b) { return wrap(a) + wrap(b); }
DEVICE i64 plus(i64 a, i64 b) { return wrap(a) + wrap(b); }

DEVICE void add(f32* to, f32 value) { atomicAdd(to, value); }
DEVICE void add(f64* to, f64 value) { atomicAdd(to, value); }
DEVICE void add(u32* to, u32 value) { atomicAdd(to, value); }
DEVICE void add(u64* to, u64 value) { atomicAdd(to, value); }
DEVICE void add(i32* to, i32 value) { atomicAdd(to, value); }
DEVICE void add(i64* to, i64 value) { atomicAdd(reinterpret_cast<u64*>(to), u64(value)); }

// A narrow type is swapped together with its neighbours in the same word.
template <class T, class Update>
DEVICE void update_narrow(T* to, Update update) {
    const u32 byte = reinterpret_cast<u64>(to) % 4;
    u32* word = reinterpret_cast<u32*>(reinterpret_cast<char*>(to) - byte);
    typedef typename Word<sizeof(T)>::Type Bits;
    for (u32 seen = *word, expected = ~seen; seen != expected;) {
        expected = seen;
        const Bits old = Bits(seen >> 8 * byte), next = bit_cast<Bits>(update(bit_cast<T>(old)));
        seen = atomicCAS(word, expected, expected ^ (u32(old ^ next) << 8 * byte));
    }
}

template <class T>
DEVICE void add(T* to, T value) {
    if constexpr (sizeof(T) >= 8) {
        add(&to->re, value.re);
        add(&to->im, value.im);
    } else {
        update_narrow(to, [=](T old) { return plus(old, value); });
    }
}

template <class T>
DEVICE void add_shared(T* to, T value) { add(to, value); }

// Shared memory adds only 32 bits at a time without a loop. The halves agree again once every addition is done.
DEVICE void add_shared(u64* to, u64 value) {
    u32* halves = reinterpret_cast<u32*>(to);
    const u32 low = value, before = atomicAdd(halves, low), high = u32(value >> 32) + (before + low < low);
    if (high != 0) atomicAdd(halves + 1, high);
}
DEVICE void add_shared(i64* to, i64 value) { add_shared(reinterpret_cast<u64*>(to), u64(value)); }

// Addition as the rule of a scatter.
struct Add {
    template <class T>
    static DEVICE T neutral() { return T(0); }
    template <class T>
    static DEVICE T of(T a, T b) { return plus(a, b); }
    template <class T>
    static DEVICE void into(T* to, T value) { add(to, value); }
    template <class T>
    static DEVICE void into_shared(T* to, T value) { add_shared(to, value); }
};

}  // namespace atomic
