// Counts the digits of every pass in each row, before any element moves, and notes which bytes vary within a row.

typedef Unsigned<COUNT_BYTES>::Bits Count;
constexpr int DIGITS = 256;

extern "C" __global__ void __launch_bounds__(THREADS) sort_histogram(const Params p) {
    __shared__ u32 counts[BYTES * DIGITS], varying;
    const i64 row = blockIdx.x / p.parts, first = blockIdx.x % p.parts * p.span;
    const u32 count = smaller(p.length - first, p.span);
    const Bits* from = static_cast<const Bits*>(p.from) + row * p.length + first;
    for (int i = threadIdx.x; i < BYTES * DIGITS; i += THREADS) counts[i] = 0;
    if (threadIdx.x == 0) varying = 0;
    __syncthreads();
    begin();

    const Key first_of_row = key_of(from[-first]);
    Key differences = 0;
    const auto tally = [&](Bits bits) {
        const Key key = key_of(bits);
        differences |= key ^ first_of_row;
#pragma unroll
        for (int pass = 0; pass < BYTES; pass++) atomicAdd(&counts[pass * DIGITS + (key >> 8 * pass) % DIGITS], 1u);
    };
    u32 at = threadIdx.x;
    for (; at + (ROUNDS - 1) * THREADS < count; at += ROUNDS * THREADS) {
        Bits bits[ROUNDS];
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) bits[r] = (from + at)[r * THREADS];
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) tally(bits[r]);
    }
    for (; at < count; at += THREADS) tally(from[at]);
    u32 bytes = 0;
#pragma unroll
    for (int pass = 0; pass < BYTES; pass++) bytes |= u32((differences >> 8 * pass) % DIGITS != 0) << pass;
    atomicOr(&varying, bytes);
    __syncthreads();

    if (threadIdx.x == 0) atomicOr(p.varying, varying);
    Count* histogram = static_cast<Count*>(p.histograms) + row * BYTES * DIGITS;
    for (int i = threadIdx.x; i < BYTES * DIGITS; i += THREADS) {
        if (counts[i]) atomicAdd(histogram + i, Count(counts[i]));
    }
}
