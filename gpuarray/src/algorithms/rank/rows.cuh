// What the kernels that select share: where a row lies, which rank is wanted, and how the answer is stored.

// The offset of element `index` in row-major order of N axes.
template <int N, class I>
DEVICE i64 offset_of(I index, const i64 (&lengths)[N], const i64 (&strides)[N]) {
    i64 offset = 0;
#pragma unroll
    for (int axis = N - 1; axis > 0; axis--) {
        const I outer = index / I(lengths[axis]);
        offset += i64(index - outer * I(lengths[axis])) * strides[axis];
        index = outer;
    }
    return offset + i64(index) * strides[0];
}

DEVICE const Bits* row_at(const Params& p, i64 row) {
    return static_cast<const Bits*>(p.from) + offset_of(u64(row), p.row_counts, p.row_strides);
}

DEVICE i64 rank_in(const Params& p, i64 row) {
    return p.ranks ? larger(smaller(p.ranks[row], p.length - 1), 0ll) : p.rank;
}

DEVICE void store(const Params& p, i64 row, Key found, Key next, bool has_nan) {
    const bool is_lost = MANTISSA > 0 && p.nan_wins && has_nan;
    static_cast<Bits*>(p.to)[row] = element_of(is_lost ? ONES : found);
    if constexpr (WITH_NEXT) static_cast<Bits*>(p.to)[p.rows + row] = element_of(is_lost ? ONES : next);
}
