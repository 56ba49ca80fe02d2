// A product with a vector. A block takes a piece. Neighbouring lanes multiply neighbouring entries, and then each
// thread adds up ITEMS products in a row, in a scan that starts again after the last entry of each row.

constexpr int TILE = THREADS * ITEMS, WARPS = THREADS / 32;
static_assert(ITEMS % 2 == 1, "so that a thread's run starts in a bank of its own");

// For what is read once, so that the cache keeps the vector.
template <class T>
DEVICE T streamed(const T* from) {
    return bit_cast<T>(__ldcs(reinterpret_cast<const typename Word<sizeof(T)>::Type*>(from)));
}

extern "C" __global__ void __launch_bounds__(THREADS) csr_vector(const Params p) {
    __shared__ Sum sums[TILE], warp_tails[WARPS];
    __shared__ u8 is_last[TILE], warp_has_end[WARPS];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
#pragma unroll
    for (int r = 0; r < ITEMS; r++) is_last[r * THREADS + threadIdx.x] = 0;
    __syncthreads();
    begin();

    const Piece piece(p, blockIdx.x);
    const u32 count = smaller(piece.end - piece.first, i64(TILE)), rows = piece.end_row - piece.first_row;
    u32 columns[ITEMS];
    Value values[ITEMS], factors[ITEMS];
#pragma unroll
    for (int r = 0; r < ITEMS; r++) {
        const u32 at = r * THREADS + threadIdx.x;
        columns[r] = at < count ? streamed(p.columns + piece.first + at) : 0;
        values[r] = at < count ? streamed(p.values + piece.first + at) : Value(0);
    }
    // The place of a row's last entry in the piece, or -1 if it has none there.
    const auto last_of = [&](u32 row) {
        const i64* offsets = p.offsets + piece.first_row + row;
        const i64 start = within(offsets[0], piece.first, piece.end), end = within(offsets[1], 0, piece.first + count);
        return end > start ? int(end - piece.first) - 1 : -1;
    };
    const int first_last = threadIdx.x < rows ? last_of(threadIdx.x) : -1;
#pragma unroll
    for (int r = 0; r < ITEMS; r++) {
        factors[r] = r * THREADS + threadIdx.x < count ? p.dense[smaller(columns[r], p.last_column)] : Value(0);
    }
    if (first_last >= 0) is_last[first_last] = 1;
    for (u32 row = THREADS + threadIdx.x; row < rows; row += THREADS) {
        if (const int last = last_of(row); last >= 0) is_last[last] = 1;
    }
#pragma unroll
    for (int r = 0; r < ITEMS; r++) sums[r * THREADS + threadIdx.x] = term_of(values[r]) * term_of(factors[r]);
    __syncthreads();

    // What follows the last end of a row: in this thread, then up to it in the warp.
    Sum tail = Sum(0);
    int first_end = -1;
#pragma unroll
    for (int r = 0; r < ITEMS; r++) {
        const int at = threadIdx.x * ITEMS + r;
        tail = tail + sums[at];
        if (is_last[at]) {
            sums[at] = tail;
            tail = Sum(0);
            first_end = first_end < 0 ? at : first_end;
        }
    }
    const u32 ends = __ballot_sync(~0u, first_end >= 0);
    const u32 reach = lane - (31 - __clz((ends | 1) & (~0u >> (31 - lane))));
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
        const Sum other = shuffled(tail, [&](u32 word) { return __shfl_up_sync(~0u, word, step); });
        if (step <= reach) tail = other + tail;
    }
    const Sum in_warp = shuffled(tail, [](u32 word) { return __shfl_up_sync(~0u, word, 1); });
    if (lane == 31) warp_tails[warp] = tail, warp_has_end[warp] = ends != 0;
    __syncthreads();

    Sum carried = Sum(0);
    for (u32 other = 0; other < warp; other++) carried = warp_has_end[other] ? warp_tails[other] : carried + warp_tails[other];
    if (p.heads && threadIdx.x == THREADS - 1) p.tails[blockIdx.x] = ends ? tail : carried + tail;
    if (first_end >= 0) {
        const Sum before = lane == 0 ? carried : ends & ((1u << lane) - 1) ? in_warp : carried + in_warp;
        sums[first_end] = before + sums[first_end];
    }
    __syncthreads();

    for (u32 row = threadIdx.x; row < rows; row += THREADS) {
        const int last = row < THREADS ? first_last : last_of(row);
        const Sum sum = last >= 0 ? sums[last] : Sum(0);
        if (p.heads && row == 0) {
            p.heads[blockIdx.x] = sum;
        } else {
            p.to[piece.first_row + row] = Value(sum);
        }
    }
}
