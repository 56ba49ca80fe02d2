// What the kernels of direct correlation share. A thread keeps the sums of RUN neighbouring results in registers, so an
// element that it reads from shared memory serves up to GROUP of them.

constexpr int GROUP = 8;
// In place of an offset. It stays below half of this when another is added.
constexpr i64 OUTSIDE = -(1ll << 62);

// The offset of index `at`, which may lie beyond the axis.
DEVICE i64 offset_along(const Params& p, const Axis& axis, i64 at) {
    const i64 n = axis.length;
    if (u64(at) >= u64(n)) {
        if (p.rule == CONSTANT) return OUTSIDE;
        const i64 repeats = p.rule == SYMMETRIC, period = p.rule == WRAP ? n : 2 * (n - 1 + repeats);
        at = p.rule == NEAREST ? (at < 0 ? 0 : n - 1) : num::mirror_index(at, n, period, repeats);
    }
    return at * axis.stride;
}

// The offsets that the outer axes add, for one of their results and one of their taps.
struct Outer {
    i64 from = 0, weights = 0, to = 0;
    bool is_outside = false;

    DEVICE Outer(const Params& p, u64 result, u64 tap) {
#pragma unroll
        for (int number = OUTER - 1; number >= 0; number--) {
            const Axis& axis = p.axes[2 + number];
            const i64 own_result = number ? result % axis.results : result, own_tap = number ? tap % axis.taps : tap;
            const i64 offset = offset_along(p, axis, own_result + own_tap - axis.before);
            is_outside |= offset == OUTSIDE;
            from += offset == OUTSIDE ? 0 : offset;
            weights += own_tap * axis.tap_stride;
            to += own_result * axis.result_stride;
            result /= axis.results, tap /= axis.taps;
        }
    }
};

// Adds to each sum the products of `taps` weights with the elements from its own on, which lie STEP apart. Both arrays
// can be read up to a multiple of GROUP taps.
template <int STEP>
DEVICE void slide(Sum (&sums)[RUN], const Sum* elements, const Sum* weights, int taps) {
#pragma unroll 1
    for (int first = 0; first < taps; first += GROUP) {
        const Pack<Sum, GROUP> group = load_pack<GROUP>(weights + first);
        Sum held[RUN + GROUP - 1];
#pragma unroll
        for (int k = 0; k < RUN + GROUP - 1; k++) held[k] = elements[(first + k) * STEP];
#pragma unroll
        for (int tap = 0; tap < GROUP; tap++) {
            // Padding with zeros would turn an infinity beyond the window into NaN.
            if (first + tap >= taps) break;
#pragma unroll
            for (int r = 0; r < RUN; r++) sums[r] = multiply_add(group.lane[tap], held[r + tap], sums[r]);
        }
    }
}
