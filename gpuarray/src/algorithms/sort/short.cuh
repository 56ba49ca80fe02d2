// Sorts rows so short that an element finds its place soonest by counting those that go before it.

constexpr int TILE = THREADS * ROUNDS;

extern "C" __global__ void __launch_bounds__(THREADS) sort_short(const Params p) {
    __shared__ Key keys[TILE];
    const i64 start = i64(blockIdx.x) * p.span;
    const u32 count = smaller(p.count - start, i64(p.span));
    const Bits* from = static_cast<const Bits*>(p.from) + start;
    begin();

    Bits bits[ROUNDS];
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) bits[r] = from[smaller(r * THREADS + threadIdx.x, count - 1)];
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) keys[r * THREADS + threadIdx.x] = key_of(bits[r]);
    __syncthreads();

#pragma unroll
    for (int r = 0; r < ROUNDS; r++) {
        const u32 at = r * THREADS + threadIdx.x;
        if (at >= count) break;
        const u32 own = at % p.length, row = at - own;
        const Key key = key_of(bits[r]);
        u32 slot = row;
#pragma unroll 4
        for (u32 other = 0; other < p.length; other++) {
            const Key rival = keys[row + other];
            if constexpr (BYTES < 8) {
                slot += (u64(rival) << 32 | other) < (u64(key) << 32 | own);
            } else {
                slot += (rival < key) | ((rival == key) & (other < own));
            }
        }
        if (p.indices) p.indices[start + slot] = own;
        if (p.to) static_cast<Bits*>(p.to)[start + slot] = bits[r];
    }
}
