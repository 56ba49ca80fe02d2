// cuBLASLt's rectifier can turn NaN into zero. A sum is NaN only if one of its factors, or the bias, is NaN or huge. So a
// block looks through LINES rows of the left factor or columns of the right one, and computes those again that have one.

constexpr int WARPS = 8, PACK = 16 / sizeof(Element);

// Below this, 2^31 products cannot add up to an infinity.
DEVICE bool is_suspect(Element x) { return !(fabs(to_sum(x)) < 1e14f); }

struct Lines {
    const Element* first;
    i64 line_stride, term_stride;
    int count, terms;
};

// These two give a bit for each line in which the thread has found a suspect. Each load takes V adjacent elements.
template <int V>
DEVICE u32 search_along(const Lines& lines) {
    u32 found = 0;
#pragma unroll 2
    for (u32 term = threadIdx.x % 32 * V; term < u32(lines.terms); term += 32 * V) {
#pragma unroll
        for (int turn = 0; turn < LINES / WARPS; turn++) {
            const int line = smaller(int(turn * WARPS + threadIdx.x / 32), lines.count - 1);
            const Pack<Element, V> pack = load_pack<V>(lines.first + line * lines.line_stride + term);
            bool has_one = false;
#pragma unroll
            for (int k = 0; k < V; k++) has_one |= is_suspect(pack.lane[k]);
            found |= u32(has_one) << line;
        }
    }
    return found;
}

template <int V>
DEVICE u32 search_across(const Lines& lines) {
    constexpr int WIDTH = LINES / V;
    const int line = threadIdx.x % WIDTH * V;
    if (line >= lines.count) return 0;
    u32 found = 0;
#pragma unroll 8
    for (u32 term = threadIdx.x / WIDTH; term < u32(lines.terms); term += 32 * WARPS / WIDTH) {
        const Pack<Element, V> pack = load_pack<V>(lines.first + line * lines.line_stride + term * lines.term_stride);
#pragma unroll
        for (int k = 0; k < V; k++) found |= u32(is_suspect(pack.lane[k])) << k;
    }
    return found << line;
}

// Neighbouring threads go the way in which elements lie closer.
DEVICE u32 search(const Lines& lines) {
    const auto packs = [&](i64 pitch, int length) { return u64(lines.first) % 16 == 0 && (pitch | length) % PACK == 0; };
    if (lines.term_stride == 1) {
        return packs(lines.line_stride, lines.terms) ? search_along<PACK>(lines) : search_along<1>(lines);
    }
    return lines.line_stride == 1 && packs(lines.term_stride, lines.count) ? search_across<PACK>(lines) : search_across<1>(lines);
}

extern "C" __global__ void __launch_bounds__(32 * WARPS) matmul_repair(const Params p) {
    __shared__ u32 suspects;
    const i64 down = (p.m + LINES - 1) / LINES, across = (p.n + LINES - 1) / LINES;
    const i64 matrix = blockIdx.x / (down + across), number = blockIdx.x % (down + across);
    const bool is_left = number < down;
    const Tile tile = find_tile<LINES, LINES>(p, matrix * down * across + (is_left ? number * across : number - down));
    const Lines lines = is_left ? Lines{p.left + tile.left, p.left_across, p.left_along, tile.rows, int(p.k)}
                                : Lines{p.right + tile.right, p.right_across, p.right_along, tile.columns, int(p.k)};
    if (threadIdx.x == 0) suspects = 0;
    __syncthreads();
    begin();

    u32 found = search(lines);
    if (!is_left && p.addend && threadIdx.x < lines.count) {
        found |= u32(is_suspect(p.addend[tile.addend + threadIdx.x * p.addend_across])) << threadIdx.x;
    }
    if (found) atomicOr(&suspects, found);
    __syncthreads();

    for (u32 left = suspects; left; left &= left - 1) {
        for (i64 other = threadIdx.x; other < (is_left ? p.n : p.m); other += 32 * WARPS) {
            const int line = __ffs(left) - 1, row = is_left ? line : other, column = is_left ? other : line;
            const Element *a = p.left + tile.left + row * p.left_across, *b = p.right + tile.right + column * p.right_across;
            Sum sum = 0;
            for (i64 term = 0; term < p.k && sum == sum; term++) {
                sum = multiply_add(to_sum(a[term * p.left_along]), to_sum(b[term * p.right_along]), sum);
            }
            finish(p, tile, row, column, sum);
        }
    }
}
