// Packs of up to 16 bytes that may start at any element.

namespace ragged {

// Reads the aligned words that hold the first and the last element. What else is in them lies on the same pages.
template <int V, class T>
DEVICE Pack<T, V> load(const T* from) {
    constexpr int BYTES = V * sizeof(T), WORDS = BYTES / 4;
    if constexpr (V == 1 || WORDS == 0 || sizeof(T) > 4) {
        return load_each<V>(from);
    } else {
        const u32 skew = u64(from) % BYTES;
        const u32* low = reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(from) - skew);
        const Pack<u32, WORDS> both[2] = {load_pack<WORDS>(low), load_pack<WORDS>(skew ? low + WORDS : low)};
        Pack<u32, 2 * WORDS> words = bit_cast<Pack<u32, 2 * WORDS>>(both);
#pragma unroll
        for (int step = WORDS / 2; step > 0; step /= 2) {
#pragma unroll
            for (int i = 0; i < WORDS + step; i++) words.lane[i] = skew & 4 * step ? words.lane[i + step] : words.lane[i];
        }
        if constexpr (sizeof(T) < 4) {
#pragma unroll
            for (int i = 0; i < WORDS; i++) words.lane[i] = __funnelshift_r(words.lane[i], words.lane[i + 1], 8 * skew);
        }
        return bit_cast<Pack<T, V>>(words);
    }
}

template <int V, class T>
DEVICE Pack<T, V> load_backwards(const T* from) {
    const Pack<T, V> forwards = load<V>(from - (V - 1));
    Pack<T, V> pack;
#pragma unroll
    for (int k = 0; k < V; k++) pack.lane[k] = forwards.lane[V - 1 - k];
    return pack;
}

// Turns `at` from a pack's number into its first element, so that it is aligned in `row`. A pack that would stick out
// of the row is moved inside, and this returns how far back. It owns only the lanes that it covered before.
template <int V, class T, class Index>
DEVICE int settle(const T* row, Index width, Index& at) {
    const Index wanted = at * V - Index(u64(row) / sizeof(T) % V);
    at = larger(smaller(wanted, width - V), Index(0));
    return wanted - at;
}

template <int V, class T>
DEVICE void store(T* to, const Pack<T, V>& pack, int shift) {
    if (shift == 0 && u64(to) % sizeof(pack) == 0) return store_pack(to, pack);
#pragma unroll
    for (int k = 0; k < V; k++) {
        if (u32(k - shift) < V) to[k] = pack.lane[k];
    }
}

}  // namespace ragged
