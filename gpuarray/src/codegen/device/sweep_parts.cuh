// What the generated half of a stencil's sweep is made of.

namespace sweep {

// For a position that is less than the extent away from the grid, and for any.
DEVICE i32 turned(i32 at, i32 extent) { return at < 0 ? at + extent : at >= extent ? at - extent : at; }
DEVICE i32 wrapped(i32 at, i32 extent) { return turned(at % extent, extent); }
DEVICE i32 clamped(i32 at, i32 extent) { return smaller(larger(at, 0), extent - 1); }

// The value of the lane so far to the right. Past the warp's ends it is arbitrary.
template <class T>
DEVICE T from_lane(T value, int distance) {
    constexpr int WORDS = (sizeof(T) + 3) / 4;
    Pack<u32, WORDS> words = {};
    memcpy(&words, &value, sizeof(T));
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        words.lane[i] = distance > 0 ? __shfl_down_sync(~0u, words.lane[i], distance) : __shfl_up_sync(~0u, words.lane[i], -distance);
    }
    return bit_cast<T>(words);
}

// Whether V elements from `first`, and from each row after it, can move as one pack.
template <int V, class T>
DEVICE bool is_aligned(const T* first, i64 row) {
    return (u64(first) | u64(row * sizeof(T))) % (V * sizeof(T) < 16 ? V * sizeof(T) : 16) == 0;
}

// An array that is read a row at a time: at (y, x) of the grid, its element (y - top, x - left) or the nearest.
template <class T>
struct Source {
    const T* first;
    i64 row, column;
    i32 top, left, height, width;

    template <int V>
    DEVICE bool is_packed(i32 x, i32 grid_width) const {
        const bool is_inside = x >= 0 && x >= left && x + V <= grid_width && x + V <= left + width;
        return is_inside && column == 1 && is_aligned<V>(first + (x - left), row);
    }

    // `xs` are the thread's columns, which may wrap.
    template <int V>
    DEVICE Pack<T, V> load(i32 y, const i32* xs, bool is_packed) const {
        const T* line = first + clamped(y - top, height) * row;
        if (is_packed) return load_pack<V>(line + (xs[0] - left));
        Pack<T, V> pack;
#pragma unroll
        for (int k = 0; k < V; k++) pack.lane[k] = line[clamped(xs[k] - left, width) * column];
        return pack;
    }
};

// The first `count` of a pack, to a row-major array that starts at a multiple of 16 bytes.
template <int V, class T>
DEVICE void store(T* first, i32 width, i32 y, i32 x, i32 count, const Pack<T, V>& pack) {
    T* to = first + (i64(y) * width + x);
    if (count == V && width % (V * sizeof(T) < 16 ? V : 16 / sizeof(T)) == 0) return store_pack(to, pack);
#pragma unroll
    for (int k = 0; k < V; k++) {
        if (k < count) to[k] = pack.lane[k];
    }
}

}  // namespace sweep
